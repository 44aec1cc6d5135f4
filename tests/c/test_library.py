"""C's library: its undefined behavior, its inputs, and what a pass may do to calls of it."""

import json
import re
import shutil
import subprocess

import pytest

import ukernel
from tools import tool

HEADERS = "".join(
    f"#include <{name}.h>\n" for name in ["assert", "ctype", "limits", "stdio", "stdlib", "string"]
)
DECLARATIONS = """
@stdout = external global ptr
@stderr = external global ptr
declare i32 @printf(ptr, ...)
declare i32 @fprintf(ptr, ptr, ...)
declare i32 @puts(ptr)
declare i32 @putchar(i32)
declare i32 @fflush(ptr)
declare i32 @getchar()
declare i32 @rand()
declare i32 @strcmp(ptr, ptr)
declare i64 @strlen(ptr)
declare i32 @peek() memory(read) willreturn nounwind
"""
STRINGS = {
    "d": "%d",
    "i": "%i",
    "u": "%u",
    "dd": "%d%d",
    "hi": "hi",
    "hin": "hi\n",
    "sn": "%s\n",
}


def outcomes(function, **options):
    behaviors = function.behaviors(semantics="allocation=succeeds", **options)
    return {str(behavior) for each in behaviors.values() for behavior in each}


def main(body, **options):
    return outcomes(ukernel.compile_c(f"{HEADERS}int main(void) {{\n{body}\n}}"), **options)


# Undefined behavior

UNDEFINED = {
    'printf("%d")': "printf has no argument for %d",
    'printf("%d", 1L)': "%d in printf needs an int, but is given a long",
    'printf("%f", 1)': "%f in printf needs a double, but is given an int",
    'printf("%s", 1)': "%s in printf needs a pointer",
    'printf("%y", 1)': "%y, which is no conversion",
    'printf("50%")': "which is no conversion",
    'printf("x%s", raw)': "printf reads outside the bounds",
    'printf("%s", (char *)0)': "null pointer dereference in a read by printf",
    "puts(fresh)": "puts reads a byte that is uninitialized",
    'fputs("a", NULL)': "fputs is given a null stream",
    'sprintf(s, "%d", 12345678)': "sprintf writes outside the bounds",
    'sprintf(s, "%s!", s)': "sprintf copies between bytes that overlap",
    'strcpy(s, "12345678")': "strcpy writes outside the bounds",
    'sprintf(s + 3, "%s", s)': "sprintf copies between bytes that overlap",
    "strcpy(s + 1, s)": "strcpy copies between bytes that overlap",
    'strcpy("literal", s)': "to a string literal",
    'strcat(s, "45678")': "strcat writes outside the bounds",
    'strncpy(s, "a", 9)': "strncpy writes outside the bounds",
    "return strlen(raw)": "strlen reads outside the bounds",
    'return !memcmp(raw, "xyz", 3)': "memcmp reads outside the bounds",
    "char *p = strdup(s); free(p); puts(p)": "use after free in a read by puts",
    "int n = INT_MIN; return labs(n) + div(n, -1).rem": "divided by -1",
    "int n = INT_MIN; int (*f)(int) = abs; return f(n)": "abs of the most negative number",
    "s[0] = -23; return !isalpha(s[0])": "neither an unsigned char nor EOF",
    'return atoi("9999999999")': "does not fit",
    'sscanf("123456789", "%s", s)': "sscanf writes outside the bounds",
    'scanf("%d", 5)': "needs a pointer",
    "qsort(s, 9, 1, 0)": "qsort writes outside the bounds",
}


@pytest.fixture(scope="module")
def undefined():
    """One function for each case, on the line of that number."""
    start = 'char s[8] = "abc", raw[2] = "ab", fresh[4];'
    functions = (
        f"int f{at}(void) {{ {start} {body}; return 0; }}\n" for at, body in enumerate(UNDEFINED, 1)
    )
    return ukernel.compile_c(f"{HEADERS}#line 1\n{''.join(functions)}", "-w")


@pytest.mark.parametrize(("line", "body"), list(enumerate(UNDEFINED, 1)))
def test_ub_in_the_library_is_reported_at_the_call(undefined, line, body):
    (only,) = outcomes(undefined[f"f{line}"])
    assert only.startswith(f"undefined behavior (program.c:{line}: ") and UNDEFINED[body] in only


# What a run shows


def test_output_before_ub_is_shown_as_text():
    (only,) = main('int z = 0; puts("a"); putchar(98); fputs("é", stderr); return 1 / z;')
    assert only.startswith('prints "a\\nb", prints "é" on stderr, then undefined behavior')


def test_a_program_may_exit_fail_an_assertion_or_print_forever():
    assert main('puts("a"); exit(3);') == {'prints "a\\n", then exits with 3'}
    assert main('puts("a"); for (;;) puts("b");') == {
        'prints "a\\n", then repeats forever printing "b\\n"'
    }
    (failed,) = main("assert(1 > 2);")
    assert "main: Assertion `1 > 2' failed." in failed and "aborts" in failed


def test_only_the_sign_of_a_comparison_is_fixed():
    start = 'char a[] = "a", b[] = "c"; int order = strcmp(a, b);'
    assert main(f"{start} return order < 0;") == {"returns 1"}
    assert main(f"{start} return order == -2;") == {"returns 0", "returns 1"}


def test_the_user_chooses_what_is_read():
    body = 'int a, b; if (scanf("%d %d", &a, &b) < 2) return 1; printf("%d", a - b);'
    expected = {'prints "5", then returns 0'}
    assert main(body, inputs='stdin="9\\n4"') == expected
    assert main(body, inputs="scanf#1=2 scanf.int#1=9 scanf.int#2=4") == expected
    with pytest.raises(ukernel.InvalidRequest, match="quotation mark is left open"):
        main(body, inputs='stdin="9')
    assert main(body, inputs='stdin="9 x"') == {"returns 1"}
    assert main("return rand() % 6;", inputs="rand#1=7") == {"returns 1"}
    assert main("int n = 0; while (getchar() != EOF) n++; return n;") >= {"returns 0", "returns 2"}


def test_a_function_that_is_not_modeled_still_returns_a_plain_number():
    found = main('double pow(double, double); double x = 3; printf("%.0f", pow(x, x));')
    assert found and not any("undefined" in each for each in found)


def test_main_gets_a_command_line():
    program = ukernel.compile_c(
        f"{HEADERS}int main(int n, char **v) {{ puts(v[n - 1]); return n; }}"
    )
    assert outcomes(program) == {'prints "a.out\\n", then returns 1'}
    assert outcomes(program, inputs="""args="x 'y z'" """) == {'prints "y z\\n", then returns 3'}


def test_json_and_html_have_the_text():
    behaviors = ukernel.compile_c(
        f'{HEADERS}int main(void) {{ puts("<b>"); puts("2"); }}'
    ).behaviors()
    assert json.loads(json.dumps(behaviors.to_dict()))["sets"][0]["stdout"] == ["<b>\n2\n"]
    assert "&lt;b&gt;" in behaviors._repr_html_() and "<b>\\n" not in behaviors._repr_html_()


# Refinement


def pair(source, target, declarations=DECLARATIONS):
    """Each body has its instructions in one line. It takes %x and %p, if it names them."""
    result = re.search(r"ret (\w+)", source)
    taken = [each for each in ("i32 noundef %x", "ptr noundef %p") if each[-2:] in source + target]
    lines = [declarations]
    for name, text in STRINGS.items():
        type, spelled = f"[{len(text) + 1} x i8]", text.replace("\n", r"\0A")
        lines.append(f'@{name} = private constant {type} c"{spelled}\\00"')
    for name, body in (("src", source), ("tgt", target)):
        lines.append(f"define {result[1] if result else 'void'} @{name}({', '.join(taken)}) {{")
        lines += [*body.split("; "), "}" if result else "ret void }"]
    return ukernel.parse("\n".join(lines))


def printf(*arguments):
    return f"call i32 (ptr, ...) @printf(ptr {', '.join(arguments)}); "


def number(format, value="%x"):
    return printf(format, f"i32 {value}")


def fprintf(stream):
    return f"%s = load ptr, ptr @{stream}; " + number("%s, ptr @d").replace(
        "...) @printf", "ptr, ...) @fprintf"
    )


def below(bound):
    return f"%n = {number('@d')}%c = icmp ult i32 %n, {bound}; ret i1 %c"


def not_negative(function):
    call = f"%r = call i32 @{function}(); "
    return call + "%c = icmp sge i32 %r, 0; ret i1 %c", call + "ret i1 true"


PUTS = "call i32 @puts(ptr @hi); "
DIVIDE = "%q = udiv i32 1, %x; "
ORDER = "%r = call i32 @strcmp(ptr @d, ptr @u); ret i32 %r"
EMPTY = "%n = call i64 @strlen(ptr %p); %c = icmp eq i64 %n, 0; ret i1 %c"
PAIRS = {
    "printf as puts": ("refines", printf("@hin"), PUTS),
    "a newline too many": ("wrong", printf("@hi"), PUTS),
    "any string": ("refines", printf("@sn", "ptr %p"), "call i32 @puts(ptr %p); "),
    "another string": ("wrong", printf("@sn", "ptr %p"), PUTS),
    "any number": (
        "refines",
        "%y = mul i32 %x, 2; " + number("@d", "%y"),
        "%y = shl i32 %x, 1; " + number("@i", "%y"),
    ),
    "another conversion": ("wrong", number("@d"), number("@u")),
    "another number": ("wrong", number("@d"), "%y = and i32 %x, 1048575; " + number("@d", "%y")),
    "a known digit": (
        "refines",
        printf("@dd", "i32 7", "i32 %x"),
        "call i32 @putchar(i32 55); " + number("@d"),
    ),
    "the same digits of other numbers": (
        "unknown",
        "%y = and i32 %x, 7; " + printf("@dd", "i32 1", "i32 %y"),
        "%y = and i32 %x, 7; %z = add i32 %y, 10; " + number("@d", "%z"),
    ),
    "digits that the source may choose": (
        "unknown",
        "%y = freeze i32 poison; " + number("@d", "%y"),
        printf("@dd", "i32 1234", "i32 56789"),
    ),
    "the same stream": ("refines", fprintf("stdout"), number("@d")),
    "another stream": ("wrong", fprintf("stderr"), number("@d")),
    "UB before output": ("wrong", PUTS + DIVIDE, DIVIDE + PUTS),
    "UB after output": ("refines", DIVIDE + PUTS, PUTS + DIVIDE),
    "no flush": ("unknown", "call i32 @fflush(ptr null); ", ""),
    "a look at the output": (
        "unknown",
        f"%r = call i32 @peek(); {PUTS}ret i32 %r",
        f"{PUTS}%r = call i32 @peek(); ret i32 %r",
    ),
    "a read less": ("wrong", "call i32 @getchar(); ", ""),
    "the longest int": ("refines", below(12), number("@d") + "ret i1 true"),
    "a shorter int": ("wrong", below(11), number("@d") + "ret i1 true"),
    "what puts returns": ("wrong", f"%n = {printf('@hin')}ret i32 %n", f"%n = {PUTS}ret i32 %n"),
    "any of that sign": ("refines", ORDER, "ret i32 -12345"),
    "the other sign": ("wrong", ORDER, "ret i32 1"),
    "no fixed difference": ("wrong", "ret i32 -17", ORDER),
    "reading further": ("wrong", "%b = load i8, ptr %p; %c = icmp eq i8 %b, 0; ret i1 %c", EMPTY),
    "a byte that cannot be zero": (
        "refines",
        "ret i64 1",
        "%s = alloca i16; %b = or i8 undef, 1; store i16 0, ptr %s; store i8 %b, ptr %s; "
        "%n = call i64 @strlen(ptr %s); ret i64 %n",
    ),
    "the range of rand": ("refines", *not_negative("rand")),
    "EOF": ("wrong", *not_negative("getchar")),
}


@pytest.mark.parametrize("name", PAIRS)
def test_a_pair_gets_its_verdict(name):
    verdict, source, target = PAIRS[name]
    report = ukernel.check(pair(source, target))
    assert report.verdict == verdict, report.reason


def test_a_counterexample_shows_the_text_and_what_was_read():
    read = "%c = call i32 @getchar(); "
    wrong = pair(read + number("@d", "%c"), read + number("@u", "%c"))
    reason = ukernel.check(wrong).reason
    assert reason.startswith('With getchar#1 = -1, the target can print "4294967295" and then')
    assert ukernel.check(wrong, inputs='stdin="a"').reason.endswith('given stdin = "a".')


@pytest.mark.parametrize(
    ("declaration", "attribute", "expected"),
    [
        ("define i32 @puts(ptr %p) { ret i32 7 }", "", "returns 7"),
        ("declare i32 @puts(ptr)", "nobuiltin", "puts("),
        ("declare i32 @puts(ptr, ...)", "", "puts("),
    ],
)
def test_a_function_need_not_be_the_librarys(declaration, attribute, expected):
    type = "(ptr, ...)" * ("..." in declaration)
    body = f"%r = call i32 {type} @puts(ptr @hi) {attribute}; ret i32 %r"
    assert all(
        each.startswith(expected) for each in outcomes(pair(body, body, declaration + "\n")["src"])
    )


def test_what_the_library_reads_counts_toward_restrict():
    program = ukernel.compile_c(f"""{HEADERS}
        static int f(char *restrict a, char *b) {{ *a = 'x'; return strlen(b); }}
        int apart(void) {{ char s[] = "ab"; return f(s, s + 1); }}
        int together(void) {{ char s[] = "ab"; return f(s + 1, s); }}""")
    assert outcomes(program["apart"]) == {"returns 1"}
    assert "restrict is violated" in outcomes(program["together"]).pop()


@pytest.mark.parametrize(
    "declaration", ["i64 @strlen(ptr) memory(none)", "i64 @strlen(ptr writeonly)"]
)
def test_a_false_promise_about_the_library_is_not_believed(declaration):
    body = "%n = call i64 @strlen(ptr %p); ret i64 %n"
    report = ukernel.check(pair(body, body, f"declare {declaration}\n"))
    assert report.verdict == "unknown" and "does not keep the promise" in report.reason


STEPS = """
void greet(int n) { printf("hi\\n"); printf("%c", n); fprintf(stderr, "no"); printf("%d", n * 2); }
void count(int n) { for (int i = 0; i < n; i++) printf("%d\\n", i * 2); }
int order(const char *a, const char *b) { return strcmp(a, b); }
void echo(const char *s) { printf("%s\\n", s); }
int length(void) { char s[8]; strcpy(s, "abc"); strcat(s, "d"); return strlen(s); }
int is_vowel(char c) { return strchr("aeiou", c) != NULL; }
int is_same(const int *a, const int *b) { return memcmp(a, b, 4) == 0; }
int is_empty(const char *s) { return !strcmp(s, ""); }
int is_digit(int c) { return isdigit(c) ? atoi("12") : abs(c); }
void copy(char *to, const char *from) { strcpy(to, from); }
void name(char *to) { sprintf(to, "%s", "ab"); }
void half(double x) { printf("%f", x * 2); }
int leave(int n) { if (n < 0) { fputs("no", stderr); exit(1); } return n + 0; }
int checked(int n) { assert(n > 0); return n > 0; }
int sum(void) { int a, b; return scanf("%d %d", &a, &b) == 2 ? a + b + 0 : rand() < 0; }
"""


@pytest.fixture(scope="module")
def optimized():
    before = ukernel.compile_c(HEADERS + STEPS)
    command = [tool("opt"), "-S", "-passes=inferattrs,sroa,instcombine,function-attrs"]
    after = subprocess.run(command, input=before.text, capture_output=True, text=True, check=True)
    return before, ukernel.parse(after.stdout)


@pytest.mark.parametrize(
    "name", [line.split()[1].split("(")[0] for line in STEPS.strip().split("\n")]
)
def test_what_llvm_does_to_library_calls_refines(optimized, name):
    report = ukernel.check(*(program[name] for program in optimized))
    assert report.verdict == "refines", report.reason


# Rust

RUST = """
#[no_mangle] pub fn add(a: u8, b: u8) -> u8 { a + b }
#[no_mangle] pub fn share(a: i8, b: i8) -> i8 { a / b }
#[no_mangle] pub fn pick(i: u8) -> u8 { [4, 5, 6][i as usize] }
#[no_mangle] pub fn less(a: u8) -> u8 { a.checked_sub(1).unwrap() }
#[no_mangle] pub fn claim(a: u8) -> u8 { assert!(a > 3, "small: {}", a); a }
"""


@pytest.mark.skipif(not shutil.which("rustc"), reason="rustc is not installed")
@pytest.mark.parametrize("level", ["0", "2"])
def test_a_panic_of_rusts_is_an_abort(level):
    flags = f"--crate-type=lib --emit=llvm-ir -Copt-level={level} -Coverflow-checks=on -o - -"
    command = ["rustc", *flags.split()]
    program = ukernel.parse(subprocess.check_output(command, input=RUST, text=True))
    for name, given, expected in [
        ("add", (200, 55), "returns 255"),
        ("add", (200, 56), "attempt to add with overflow"),
        ("share", (1, 0), "attempt to divide by zero"),
        ("pick", 3, "index out of bounds"),
        ("less", 0, "`Option::unwrap()` on a `None` value"),
        ("claim", 2, 'aborts with "panic"'),
    ]:
        (only,) = program[name].behaviors()[given]
        assert expected in str(only).replace("returns -1", "returns 255")
