// expect: ub
#include <stdio.h>
int main(void) {
  _Alignas(8) char bytes[8] = {0};
  int *word = (int *)(bytes + 1);
  printf("%d\n", *word); /* here */
}
