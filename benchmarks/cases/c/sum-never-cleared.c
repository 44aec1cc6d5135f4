// expect: ub
#include <stdio.h>
int total(const int *values, int count) {
  int sum;
  for (int k = 0; k < count; k++)
    sum += values[k]; /* here */
  return sum;
}
int main(void) {
  int values[] = {1, 2, 3};
  printf("%d\n", total(values, 3));
}
