// expect: ub
#include <stdio.h>
int main(void) {
  int mask = 1 << 32; /* here */
  printf("%d\n", mask);
}
