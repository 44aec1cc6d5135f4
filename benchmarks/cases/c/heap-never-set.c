// expect: ub
#include <stdio.h>
#include <stdlib.h>
int main(void) {
  int *counts = malloc(4 * sizeof *counts);
  if (!counts) return 1;
  if (counts[2] > 0) puts("some"); /* here */
  free(counts);
}
