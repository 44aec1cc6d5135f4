// expect: prints "46 primes below 200"
#include <stdbool.h>
#include <stdio.h>
int main(void) {
  bool crossed[200] = {false};
  int found = 0;
  for (int n = 2; n < 200; n++) {
    if (crossed[n]) continue;
    found++;
    for (int k = n * n; k < 200; k += n) crossed[k] = true;
  }
  printf("%d primes below 200\n", found);
}
