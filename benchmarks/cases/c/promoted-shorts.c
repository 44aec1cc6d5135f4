// expect: ub
#include <stdint.h>
#include <stdio.h>
int main(void) {
  uint16_t a = 65535, b = 65535;
  uint32_t product = a * b; /* here */
  printf("%u\n", product);
}
