static const int primes[6] = {2, 3, 5, 7, 11, 13};
int grid[3][4] = {{1, 2}, {3}};
static short sparse[64] = {1, 2};
int *corner = &grid[2][3];

int prime(unsigned i) { return i < 6 ? primes[i] : 0; }
int bump(int i) { return ++sparse[i & 63] + *corner; }
int days(int month) {
  switch (month) { case 1: return 31; case 2: return 28; case 3: return 31; case 4: return 30; }
  return -1;
}
int local(int i) {
  int zeros[16] = {0}, some[4] = {9, 8, 7, 6};
  zeros[i & 15] = some[i & 3];
  return zeros[3];
}
void swap(int *a, int *b) { int old = *a; *a = *b; *b = old; }
long distance(int *from, int *to) { return to - from; }
int polled(volatile int *flag) { while (!*flag) {} return *flag; }
