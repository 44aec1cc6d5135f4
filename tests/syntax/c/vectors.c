typedef int four __attribute__((vector_size(16)));

int sum(const int *a, int n) { int all = 0; for (int i = 0; i < n; i++) all += a[i]; return all; }
void add(int *a, const int *b, int n) { for (int i = 0; i < n; i++) a[i] += b[i]; }
void scale(float *restrict a, const float *restrict b, float k) {
  for (int i = 0; i < 64; i++) a[i] = k * b[63 - i] + 1;
}
unsigned char most(const unsigned char *a) {
  unsigned char best = 0;
  for (int i = 0; i < 32; i++) best = a[i] > best ? a[i] : best;
  return best;
}
four mixed(four a, four b, int i) {
  a[i & 3] = b[1];
  return __builtin_shufflevector(a, b, 0, 7, -1, 2) + (a < b);
}
