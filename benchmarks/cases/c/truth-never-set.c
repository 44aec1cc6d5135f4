// expect: ub
#include <stdbool.h>
#include <stdio.h>
int main(void) {
  bool open;
  if (open) puts("open"); /* here */
}
