struct point { int x, y; };
struct large { long values[5]; char tag; };
struct __attribute__((packed)) tight { char c; int n; };
struct flags { unsigned low : 3; int high : 9; };
struct node { struct node *next; int value; };
union either { float real; unsigned bits; };
struct tight one = {1, 2};
struct node ring = {&ring, 1};
union either chosen = {.bits = 7};

struct point moved(struct point p, int by) { p.x += by; return p; }
struct large tagged(struct large given) { given.tag = one.n; return given; }
void copy(struct large *to, const struct large *from) { *to = *from; }
int set(struct flags *f, int n) { f->high = n; return f->low; }
int total(const struct node *n) { int sum = 0; for (; n; n = n->next) sum += n->value; return sum; }
unsigned bits(float x) { union either e = {x}; return e.bits; }
_Bool both(_Bool *a, _Bool *b) { return *a & *b; }
