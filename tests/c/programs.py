"""Random C programs that have no undefined behavior, read no input, and print what they compute.

Each is safe by construction. Signed operands are first made small, divisors odd, shifts short and
indices inside their arrays. Expressions have no effects, so their order does not matter.

    python tests/c/programs.py SEED
"""

import random
import sys

_HEAD = """\
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
struct pair { int key; unsigned char tag; long weight; };
"""
_ORDER = """\
static int ascending(const void *a, const void *b) {
  int x = *(const int *)a, y = *(const int *)b;
  return (x > y) - (x < y);
}
"""
_TYPES = ["int", "int", "unsigned", "long", "short", "unsigned char", "unsigned long"]
_WORDS = ["", "a", "fig", "pear", "Plum", "42", "-17 kg", "a b,c", "banana"]
_NUMBERS = [0, 1, 2, 3, 5, 7, 10, 31, 100, 255, -1, -8, 1000, 65536, 2147483647]
_CELLS, _ROOM = 4, 16


def program(seed: int, statements: int = 8, *, callbacks: bool = True) -> str:
    """`statements` is the number in main. Without `callbacks`, qsort is left out."""
    return _Writer(random.Random(seed), callbacks).program(statements)


class _Writer:
    def __init__(self, dice: random.Random, callbacks: bool) -> None:
        self.dice, self.pick, self.callbacks = dice, dice.choice, callbacks
        self.functions: list[str] = []
        # What an expression may read. The counters of loops and recursions are never assigned.
        self.variables: list[str] = []
        self.counters: list[str] = []
        self.has_memory = False

    def program(self, statements: int) -> str:
        helpers = [self.helper(f"f{at}") for at in range(self.dice.randint(1, 2))]
        self.variables, self.counters = [], []
        lines = [self.declaration(name) for name in "xyz"]
        cells = ", ".join(self.literal() for _ in range(_CELLS))
        lines += [
            f"int a[{_CELLS}] = {{{cells}}};",
            f"struct pair p = {{{self.literal()}, 7, {self.literal()}}}, q = p;",
            f"char s[{_ROOM}] = {self.word()};",
        ]
        self.variables += ["p.key", "p.tag", "p.weight", "q.key", "total"]
        self.has_memory = True
        lines += self.block(statements, 2)
        lines.append('printf("%ld %u %d %s\\n", (long)x, total, a[0] ^ q.key, s);')
        main = _function("int main(void)", [*lines, f"return {self.expression(1)} & 63;"])
        order = _ORDER * ("ascending" in main)
        return "".join([_HEAD, "unsigned total;\n", order, *helpers, main])

    def helper(self, name: str) -> str:
        """A function with no effects. It may call itself, to a small depth."""
        self.variables, self.counters = ["m"], ["n"]
        lines = [self.declaration("r"), *self.block(self.dice.randint(1, 2), 1)]
        if self.dice.random() < 0.3:
            lines.append(f"if ((n & 3) > 0) return {name}({self.expression(1)}, (n & 3) - 1) ^ r;")
        lines.append(f"return {self.expression(2)};")
        self.functions.append(name)
        return _function(f"{self.pick(['', 'static '])}int {name}(int m, unsigned n)", lines)

    def declaration(self, name: str) -> str:
        line = f"{self.pick(_TYPES)} {name} = {self.expression(1)};"
        self.variables.append(name)
        return line

    # Expressions

    def literal(self) -> str:
        return str(self.pick(_NUMBERS))

    def word(self) -> str:
        return f'"{self.pick(_WORDS)}"'

    def place(self) -> str:
        if self.has_memory and self.dice.random() < 0.25:
            return f"a[{self.pick(self.counters + self.variables)} & {_CELLS - 1}]"
        return self.pick(self.variables)

    def expression(self, depth: int) -> str:
        if not self.variables:
            return self.literal()
        if depth == 0:
            return self.pick([self.literal(), self.place(), self.place(), *self.counters[-1:]])
        a, b, c = (self.expression(self.dice.randrange(depth)) for _ in range(3))
        forms = [
            f"((unsigned){a} {self.pick('+-*')} (unsigned){b})",
            f"((int){a} % 1000 {self.pick('+-*')} ((int){b} % 1000))",
            f"({a} {self.pick(['&', '|', '^', '<', '>=', '==', '!=', '&&', '||'])} {b})",
            f"((int){a} {self.pick('/%')} (int)({b} & 14 | 1))",
            f"((unsigned){a} {self.pick(['<<', '>>'])} ({b} & 31))",
            f"({a} ? {b} : {c})",
            f"(({self.pick(_TYPES)}){self.pick('~!')}{a})",
            self.pick([f"abs((short){a})", f"toupper({a} & 127)", f"!!isalpha({a} & 127)"]),
            *(f"{name}({a}, {b})" for name in self.functions[-1:]),
        ]
        return self.pick(forms + [self.about_text()] * 2 * self.has_memory)

    def about_text(self) -> str:
        word = self.word()
        return self.pick([
            "(int)strlen(s)",
            f"(strcmp(s, {word}) {self.pick(['<', '==', '>'])} 0)",
            f"!strncmp(s, {word}, 2)",
            "(strchr(s, 'a') != NULL)",
            f"(strstr(s, {word}) != NULL)",
            f"(int)strcspn(s, {word})",
            "(memcmp(a, a + 2, 8) == 0)",
            f"atoi({word})",
        ])  # fmt: skip

    # Statements

    def block(self, count: int, depth: int) -> list[str]:
        return [line for _ in range(count) for line in self.statement(depth)]

    def statement(self, depth: int) -> list[str]:
        kinds = [self.assignment] * 2 + [self.output, self.output, self.on_memory] * self.has_memory
        nested = [self.condition, self.loop, self.loop, self.switch]
        if depth and self.dice.random() < 0.35:
            return self.pick(nested)(depth - 1)
        return [self.pick(kinds)()]

    def inner(self, depth: int) -> list[str]:
        return [f"  {line}" for line in self.block(self.dice.randint(1, 2), depth)]

    def assignment(self) -> str:
        return f"{self.place()} {self.pick(['=', '=', '^=', '|='])} {self.expression(2)};"

    def condition(self, depth: int) -> list[str]:
        otherwise = ["} else {", *self.inner(depth)] if self.dice.random() < 0.5 else []
        return [f"if ({self.expression(2)}) {{", *self.inner(depth), *otherwise, "}"]

    def switch(self, depth: int) -> list[str]:
        lines = [f"switch ({self.expression(1)} & 3) {{"]
        for label in ("case 0:", "case 2:", "default:"):
            lines += [label, *self.inner(0), *["  break;"] * (self.dice.random() < 0.7)]
        return [*lines, "}"]

    def loop(self, depth: int) -> list[str]:
        i = f"i{len(self.counters)}"
        bound = self.pick(["3", "4", f"(int)({self.expression(1)} & 3)"])
        up, down = f"int {i} = 0; {i} < 5 && {i} < {bound}; {i}++", f"int {i} = {bound}; {i}; {i}--"
        self.counters.append(i)
        early = f"  if ({self.expression(1)}) {self.pick(['break', 'continue'])};"
        body = [early] * (self.dice.random() < 0.25) + self.inner(depth)
        self.counters.pop()
        return [f"for ({self.pick([up, down])}) {{", *body, "}"]

    def output(self) -> str:
        value = self.expression(1)
        field = self.pick(["", "", "5", "-4", "08", ".3"])
        return self.pick([
            f'printf("%{field}{self.pick("diuxo")}\\n", (int){value});',
            f'printf("[%{field}ld|%c]", (long){value}, 97 + (int)({self.expression(0)} & 15));',
            f'printf("%{field}{self.pick("feg")} ", (short){value} / 8.0);',
            f'printf("%{self.pick(["", "8", "-8", ".2"])}s\\n", s);',
            f'printf("{self.pick(_WORDS)}\\n");',
            f"puts({value} ? s : {self.word()});",
            f"putchar(48 + ({value} & 7));",
            f"fputs({self.word()}, stdout);",
            f'fprintf({self.pick(["stdout", "stderr"])}, "<%d>", (int){value});',
        ])  # fmt: skip

    def on_memory(self) -> str:
        """Each leaves a string in s, and all of its bytes initialized."""
        word, value = self.word(), self.expression(1)
        return self.pick([
            f"strcpy(s, {word});",
            f"if (strlen(s) < 8) strcat(s, {word});",
            f"strncpy(s, {word}, 3);",
            f'snprintf(s, 7, "%d:%s", (int){value}, {word});',
            "for (char *c = s; *c; c++) *c = toupper((unsigned char)*c);",
            f"memset(a, {value}, 2 * sizeof *a);",
            f"memmove(a + 1, a, {_CELLS - 1} * sizeof *a);",
            f"q = p, p.key = {value};",
            "{ int *h = malloc(8); if (!h) abort(); memcpy(h, a, 8); total += h[1]; free(h); }",
            *[f"qsort(a, {_CELLS}, sizeof *a, ascending);"] * self.callbacks,
        ])  # fmt: skip


def _function(header: str, lines: list[str]) -> str:
    return "".join([f"{header} {{\n", *(f"  {line}\n" for line in lines), "}\n"])


if __name__ == "__main__":
    print(program(int(sys.argv[1])), end="")
