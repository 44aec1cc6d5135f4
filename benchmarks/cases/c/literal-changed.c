// expect: ub
#include <stdio.h>
int main(void) {
  char *name = "kernel";
  name[0] = 'K'; /* here */
  puts(name);
}
