// expect: prints "5"
#include <stdio.h>
volatile int total = 10;
int main(void) {
  volatile int heads = 2;
  printf("%d\n", total / heads);
}
