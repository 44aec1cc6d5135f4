// expect: ub
#include <stdio.h>
int both(int *restrict a, int *restrict b) {
  *a = 1;
  *b = 2; /* here */
  return *a;
}
int main(void) {
  int n;
  printf("%d\n", both(&n, &n));
}
