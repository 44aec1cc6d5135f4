// expect: ub
#include <stdlib.h>
static void release(char *text) { free(text); } /* here */
int main(void) {
  char *text = malloc(8);
  release(text);
  release(text);
}
