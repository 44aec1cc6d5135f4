typedef unsigned long size_t;
void *malloc(size_t), *calloc(size_t, size_t), *realloc(void *, size_t), free(void *);
void *memmove(void *, const void *, size_t), *memset(void *, int, size_t);
char greeting[] = "say \"hi\"\n\\";

size_t length(const char *s) { const char *end = s; while (*end) end++; return end - s; }
char digit(int n) { return "0123456789abcdef"[n & 15]; }
void shift(char *s, size_t n) { memmove(s + 1, s, n); memset(s, ' ', 1); }
int *grown(size_t n) {
  int *old = calloc(n, sizeof(int)), *fresh = realloc(old, 2 * n * sizeof(int));
  if (!fresh) free(old);
  return fresh;
}
int boxed(int n) { int *p = malloc(4); *p = n; n = *p; free(p); return n; }
