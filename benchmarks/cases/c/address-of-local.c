// expect: ub
#include <stdio.h>
int *counter(void) {
  int count = 7;
  int *place = &count;
  return place;
}
int main(void) {
  int *p = counter();
  int seen = *p; /* here */
  printf("%d\n", seen);
}
