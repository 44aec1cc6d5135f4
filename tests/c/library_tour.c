/* Calls each function of the library without UB. It is run natively too, and must print the same. */
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int sign(int n) { return (n > 0) - (n < 0); }
static long place(const char *found, const char *start) { return (found ? found + 1 : start) - start; }
struct entry { int key; char tag; };
static int by_key(const void *a, const void *b) {
  return ((const struct entry *)a)->key - ((const struct entry *)b)->key;
}
static void show(const char *format, int n) { printf(format, n); }

static void printing(void) {
  char s[24] = "text", raw[3] = {'a', 'b', 'c'};
  printf("%d ", printf("%5d|%-5u|%+.3d|%#x|%#o|%c|%%|%p\n", -42, 7u, 5, 255, 8, 'q', NULL));
  printf("%hhd %hu %lld %zu %*d %-*d|%.*f\n", 300, 70000, -1LL << 40, sizeof s, 4, 1, -3, 2, 2, 3.14159);
  printf("%d\n", printf("[%s|%8s|%-8s|%.2s|%*s|%.3s|%6.2s|%3c]", s, s, s, s, -6, s, raw, "lit", 'z'));
  printf("%d\n", printf("%g %e %a %08.2f", 1e-5, 12345.678, 1.5, -2.5));
  show("<%d>", 1), show("<%04x>\n", 171), printf(s), printf(s[0] ? "%d!\n" : "%i?\n", 3);
  printf("%d %zu\n", putchar(256 + 'A'), fwrite(raw, 1, 3, stdout));
  fputs(s, stderr), fputc('\n', stderr), putc('-', stdout), puts(s), fflush(stdout);
  printf("%d ", snprintf(s, 6, "%s-%d", "abc", 12345)), puts(s);
  printf("%d ", snprintf(NULL, 0, "%f", 1.0));
  printf("%d ", sprintf(s, "%c%5.1f|%-3s|", 'x', 2.25, "y")), puts(s);
}

static void strings(void) {
  char s[32] = "hello, world", t[32] = "help", *copy;
  printf("%zu %zu %zu %zu\n", strlen(s), strnlen(s, 4), strspn(s, "leh"), strcspn(s, " ,"));
  printf("%d %d %d %d\n", sign(strcmp(s, t)), strncmp(s, t, 3) == 0, sign(memcmp(t, s, 4)),
         !strcasecmp(t, "HELP"));
  printf("%ld %ld %ld %ld ", place(strchr(s, 'o'), s), place(strrchr(s, 'o'), s),
         place(strchr(s, 0), s), place(strchr(s, 'z'), s));
  printf("%ld %ld %ld %ld %ld\n", place(strstr(s, "wor"), s), place(strstr(s, ""), s),
         place(strstr(s, "worlds"), s), place(strpbrk(s, "w,"), s), place(memchr(s, 'l', 3), s));
  puts(strncat(strcat(strcpy(t, "a"), s + 7), s, 2));
  strncpy(t, "xy", 4), printf("%s %d %c %ld\n", t, t[3], t[4], place(stpcpy(t + 8, "abc"), t));
  copy = strndup(s, 5), puts(copy), free(copy), copy = strdup(s);
  for (char *word = strtok(copy, ", "); word; word = strtok(NULL, ", ")) printf("(%s)", word);
  for (int c = -1; c < 256; c += 11)
    printf(" %d%d%d%d%d%d:%d", !isalpha(c), !isdigit(c), !isspace(c), !ispunct(c), !isxdigit(c),
           !iscntrl(c), toupper(c) + tolower(c));
}

static void numbers(void) {
  char text[] = "  -0x1Fz 99999999999999999999 2.5e1", *end, word[8], letter;
  struct entry all[] = {{3, 'a'}, {1, 'b'}, {3, 'c'}, {0, 'd'}, {1, 'e'}}, key = {0};
  int n = 0, m = -7;
  double x = 2.5;
  printf("\n%ld ", strtol(text, &end, 0)), printf("%ld %d\n", end - text, atoi(text + 6));
  errno = 0, printf("%lu ", strtoul(end + 1, &end, 10)), perror("strtoul");
  printf("%g %d %ld %d %ld\n", strtod(end, NULL), abs(m), labs(m), div(m, 2).rem, ldiv(m, 2).quot);
  printf("%g %g %g %g %g\n", sqrt(x), floor(-x), round(x), fmod(x, 2), fmax(x, 3));
  qsort(all, 5, sizeof *all, by_key);
  for (int k = 0; k < 5; k++) putchar(all[k].tag);
  printf(" %c", ((struct entry *)bsearch(&key, all, 5, sizeof *all, by_key))->tag);
  key.key = 2, printf(" %d\n", !bsearch(&key, all, 5, sizeof *all, by_key));
  printf("%d ", sscanf("7,ab c 1.5", "%d,%s %c%lf%d", &n, word, &letter, &x, &m));
  printf("%d %s %c %g %d\n", n, word, letter, x, m);
}

static void reading(void) {
  char line[8], word[4];
  short small;
  long large;
  float ratio;
  printf("%d ", scanf("%hd %*d %lx %f", &small, &large, &ratio));
  printf("%d %ld %g %d\n", small, large, ratio, getchar());
  printf("%d ", scanf("%3s%[^,],", word, line)), printf("%s %s\n", word, line);
  printf("%d\n", scanf("%ld", &large));
  while (fgets(line, sizeof line, stdin)) printf("[%s]", line);
  printf("%d %d\n", getc(stdin), scanf("%ld", &large));
}

int main(void) { printing(), strings(), numbers(), reading(); }
