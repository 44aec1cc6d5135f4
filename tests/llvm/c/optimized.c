// Small functions, each of which is compiled at -O0 and at -O2 and then compared.
typedef unsigned char u8;
typedef unsigned long size_t;
void *malloc(size_t);
void *calloc(size_t, size_t);
void free(void *);
void exit(int);

struct pair { u8 tag; short value; };
struct big { long a, b, c; };
u8 counter;
static const u8 squares[4] = {0, 1, 4, 9};

void swap(u8 *a, u8 *b) { u8 t = *a; *a = *b; *b = t; }
u8 store_twice(u8 *a, u8 *b) { *a = 1; *b = 2; return *a; }
u8 store_apart(u8 *restrict a, u8 *restrict b) { *a = 1; *b = 2; return *a; }
u8 or_default(const u8 *p) { return p ? *p : 7; }
u8 *larger(u8 *a) { return a[0] > a[1] ? a : a + 1; }
u8 look_up(u8 i) { return squares[i & 3]; }
u8 count(u8 by) { counter += by; return counter; }
void set_pair(struct pair *p, u8 tag) { p->tag = tag; p->value = -1; }
short local_pair(u8 x) { struct pair p = {x, 300}, q = p; return q.tag + q.value; }
int sum_three(const u8 *p) { int s = 0; for (int i = 0; i < 3; i++) s += p[i]; return s; }
void clear(u8 *p) { for (int i = 0; i < 4; i++) p[i] = 0; }
u8 pick(u8 i, u8 x) { u8 a[4] = {x, 1, 2, 3}; a[i & 3] = 9; return a[0]; }
struct big make(u8 x) { struct big b = {x, 2, 3}; return b; }
long middle(struct big b) { b.b += 1; return b.b; }

u8 boxed(u8 x) {
  u8 *p = malloc(1);
  if (!p) return 0;
  *p = x;
  u8 r = *p;
  free(p);
  return r;
}

u8 zeroed(u8 i) {
  u8 *p = calloc(4, 1);
  if (!p) return 1;
  u8 r = p[i & 3];
  free(p);
  return r;
}

u8 *fresh(u8 x) {
  u8 *p = malloc(1);
  if (p) *p = x;
  return p;
}

int variable_length(u8 n) {
  int sum = 0;
  for (int k = 1; k <= (n & 3); k++) {
    int a[k];
    a[k - 1] = k;
    sum += a[k - 1];
  }
  return sum;
}

long position(char c) {
  static const char letters[] = "abcdef";
  const char *p = letters;
  while (p != letters + 6 && *p != c) p++;
  return p - letters;
}

char spelled(u8 k) {
  static const char *const names[] = {"zero", "one", "someone" + 4};
  return names[k % 3][1];
}

int classified(double x) { return __builtin_isnormal(x) + 2 * !!__builtin_signbit(x); }

int leaving(int x) {
  if (x < 0) exit(1);
  return x / 2;
}

void xor_swap(u8 *a, u8 *b) {
  *a ^= *b;
  *b ^= *a;
  *a ^= *b;
}
