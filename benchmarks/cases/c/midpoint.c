// expect: ub
#include <stdio.h>
int main(void) {
  int low = 2000000000, high = 2100000000;
  int middle = (low + high) / 2; /* here */
  printf("%d\n", middle);
}
