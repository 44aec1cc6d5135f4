// expect: ub
#include <stdint.h>
#include <stdlib.h>
int main(void) {
  int *old = malloc(sizeof *old);
  uintptr_t address = (uintptr_t)old;
  free(old);
  int *new = malloc(sizeof *new);
  if ((uintptr_t)new == address)
    *old = 1; /* here */
}
