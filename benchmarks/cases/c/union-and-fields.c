// expect: prints "3f800000 5 2.50"
#include <stdio.h>
struct flags { unsigned low : 3, high : 5; };
struct point { double x, y; };
static struct point halved(struct point p) { return (struct point){p.x / 2, p.y / 2}; }
int main(void) {
  union { float number; unsigned bits; } both = {1.0f};
  struct flags f;
  f.low = 5;
  printf("%x %d %.2f\n", both.bits, f.low, halved((struct point){5, 1}).x);
}
