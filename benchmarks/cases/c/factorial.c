// expect: ub
#include <stdio.h>
int factorial(int n) {
  return n < 2 ? 1 : n * factorial(n - 1); /* here */
}
int main(void) {
  for (int n = 10; n < 15; n++)
    printf("%d! = %d\n", n, factorial(n));
}
