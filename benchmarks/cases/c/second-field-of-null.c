// expect: ub
#include <stddef.h>
struct pair { int first, second; };
int main(void) {
  struct pair *p = NULL;
  p->second = 1; /* here */
}
