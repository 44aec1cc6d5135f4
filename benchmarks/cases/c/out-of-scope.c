// expect: ub
#include <stdio.h>
int main(void) {
  int *p;
  { int inner = 3; p = &inner; }
  *p = 4; /* here */
  puts("done");
}
