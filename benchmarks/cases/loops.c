// Everyday loops. benchmarks/loops.py checks what real passes make of each.
#include <stddef.h>
void put(int); int get(void);
struct vec { int len; float *data; };
struct node { struct node *next; int key; };
int total;
int sum(const int *a, int n) { int s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }
void fill(int *a, int n, int v) { for (int i = 0; i < n; i++) a[i] = v; }
void copy(char *d, const char *s, size_t n) { for (size_t i = 0; i < n; i++) d[i] = s[i]; }
void rcopy(int *restrict d, const int *restrict s, int n) { for (int i = 0; i < n; i++) d[i] = s[i]; }
int find(const int *a, int n, int k) { for (int i = 0; i < n; i++) if (a[i] == k) return i; return -1; }
size_t length(const char *s) { size_t n = 0; while (s[n]) n++; return n; }
void scopy(char *d, const char *s) { while ((*d++ = *s++)) ; }
int compare(const char *a, const char *b) { while (*a && *a == *b) { a++; b++; } return *a - *b; }
int largest(const int *a, int n) { int m = a[0]; for (int i = 1; i < n; i++) if (a[i] > m) m = a[i]; return m; }
void scale(int *restrict a, const int *restrict k, int n) { for (int i = 0; i < n; i++) a[i] += *k; }
void accumulate(int *restrict out, const int *restrict a, int n) { for (int i = 0; i < n; i++) *out += a[i]; }
void clear(struct vec *v) { for (int i = 0; i < v->len; i++) v->data[i] = 0; }
void widen(long *d, const int *s, int n) { for (int i = 0; i < n; i++) d[i] = s[i]; }
void tally(const short *a, int n) { for (int i = 0; i < n; i++) total += a[i]; }
int count(struct node *p) { int n = 0; for (; p; p = p->next) n += p->key; return n; }
int grid(const int *a, int h, int w) { int s = 0; for (int y = 0; y < h; y++) for (int x = 0; x < w; x++) s ^= a[y * w + x]; return s; }
void zero2(int (*a)[8], int h) { for (int y = 0; y < h; y++) for (int x = 0; x < 8; x++) a[y][x] = 0; }
void choose(int *a, int n, int f) { for (int i = 0; i < n; i++) { if (f) a[i] = 1; else a[i] += 2; } }
int dead(int n) { int s = 0; for (int i = 0; i < n; i++) s += i; return n; }
int steps(int n) { int s = 0; for (int i = 0; i < n; i++) s += 3; return s; }
void show(int n, int a, int b) { for (int i = 0; i < n; i++) put(a * b + i); }
int drain(void) { int s = 0, c; while ((c = get()) != -1) s += c; return s; }
int bits(unsigned x) { int n = 0; while (x) { n += x & 1; x >>= 1; } return n; }
unsigned gcd(unsigned a, unsigned b) { while (b) { unsigned t = a % b; a = b; b = t; } return a; }
void reverse(int *a, int n) { for (int i = 0, j = n - 1; i < j; i++, j--) { int t = a[i]; a[i] = a[j]; a[j] = t; } }
int histogram(const unsigned char *s, int n) { int h[4] = {0}; for (int i = 0; i < n; i++) h[s[i] & 3]++; return h[1]; }
int search(const int *a, int n, int k) { int lo = 0, hi = n; while (lo < hi) { int m = lo + (hi - lo) / 2; if (a[m] < k) lo = m + 1; else hi = m; } return lo; }
float dot(const float *a, const float *b, int n) { float s = 0; for (int i = 0; i < n; i++) s += a[i] * b[i]; return s; }
unsigned hash(const char *s) { unsigned h = 5381; while (*s) h = h * 33 + *s++; return h; }
void both(int *restrict out, int *restrict d, int n) { for (int i = 0; i < n; i++) { d[i] = i; *out += i; } }
