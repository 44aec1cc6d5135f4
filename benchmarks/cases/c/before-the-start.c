// expect: ub
#include <stdio.h>
int main(void) {
  int scores[3] = {1, 2, 3};
  for (int k = 2; k >= -1; k--)
    scores[k] = 0; /* here */
  printf("%d\n", scores[0]);
}
