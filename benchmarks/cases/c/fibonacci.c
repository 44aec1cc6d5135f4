// expect: prints "fib(15) = 610"
#include <stdio.h>
long fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
int main(int argc, char **argv) {
  printf("fib(15) = %ld\n", fib(15));
  return 0;
}
