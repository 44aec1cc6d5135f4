// expect: ub
#include <stdio.h>
int sign(int n) {
  if (n > 0) return 1;
  if (n < 0) return -1;
} /* here */
int main(void) { printf("%d\n", sign(0)); }
