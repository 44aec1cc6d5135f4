// expect: ub
#include <stdio.h>
#include <string.h>
int main(void) {
  char name[4];
  strcpy(name, "Barbara"); /* here */
  puts(name);
}
