// expect: ub
#include <limits.h>
int main(void) {
  int most = INT_MAX;
  return most + 1; /* here */
}
