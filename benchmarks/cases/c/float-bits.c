// expect: ub
#include <stdio.h>
int main(void) {
  float one = 1.0f;
  unsigned bits = *(unsigned *)&one; /* here */
  printf("%x\n", bits);
}
