// A program with one behavior, which prints what it computes in many kinds of memory.
typedef unsigned long size_t;
void *malloc(size_t);
void *calloc(size_t, size_t);
void *realloc(void *, size_t);
void free(void *);
void print(long);

struct node { int value; struct node *next; };
struct record { char tag; double weight; short parts[3]; };
typedef int four __attribute__((vector_size(16)));

static int grid[3][3] = {{2, 7, 6}, {9, 5, 1}, {4, 3, 8}};
static const char *const words[] = {"undef", "poison", "freeze"};
int seed = 12345;

#define APART __attribute__((noinline)) static

APART int next(void) { return seed = (seed * 75 + 74) % 65537; }

APART void sort(int *a, int n) {
  for (int i = 1; i < n; i++)
    for (int j = i; j > 0 && a[j - 1] > a[j]; j--) {
      int t = a[j];
      a[j] = a[j - 1];
      a[j - 1] = t;
    }
}

APART void arrays(void) {
  int a[6];
  for (int i = 0; i < 6; i++) a[i] = next();
  sort(a, 6);
  __builtin_memmove(a + 1, a, 3 * sizeof *a);
  for (int *p = a; p != a + 6; p++) print(*p);
  print(grid[seed % 3][next() % 3]);
  const char *word = words[seed % 3];
  print(word[0] + word[4]);
}

APART struct record heavier(struct record r) {
  r.weight *= 1.5;
  r.parts[1] -= r.tag;
  return r;
}

APART void structs(void) {
  struct record r = {3, next(), {10, 20, 30}}, s = heavier(r);
  print(s.parts[1] + r.parts[1]);
  print((long)(s.weight - r.weight));
}

APART void heap(void) {
  struct node *list = 0;
  for (int i = 0; i < 3; i++) {
    struct node *n = malloc(sizeof *n);
    n->value = next();
    n->next = list;
    list = n;
  }
  while (list) {
    struct node *rest = list->next;
    print(list->value);
    free(list);
    list = rest;
  }
  short *s = calloc(2, sizeof *s);
  s[1] = -4;
  s = realloc(s, 4 * sizeof *s);
  __builtin_memset(s + 2, 1, 4);
  print(s[seed & 1] + s[2 + (seed & 1)]);
  free(s);
}

APART void numbers(void) {
  float f = next() / 7.0f;
  unsigned bits;
  __builtin_memcpy(&bits, &f, sizeof bits);
  print(bits);
  four v = {next(), -2, 3, 4}, w = (v >> 1) + __builtin_shufflevector(v, v, 3, 2, 1, 0);
  print(w[0] + w[1] + w[seed & 3]);
}

int main(void) {
  arrays();
  structs();
  heap();
  numbers();
}
