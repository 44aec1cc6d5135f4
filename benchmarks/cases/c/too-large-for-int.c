// expect: ub
#include <stdio.h>
int main(void) {
  double debt = 3e12;
  int rounded = debt; /* here */
  printf("%d\n", rounded);
}
