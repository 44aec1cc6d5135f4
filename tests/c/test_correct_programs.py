"""A correct C program is not told that it has UB, and no output of it is made up."""

import pytest

import ukernel

HEADERS = "".join(
    f"#include <{name}.h>\n" for name in ["errno", "limits", "math", "stdio", "stdlib", "string"]
)
ACCESSORS = """
void put_int(int *p) { *p = 1; }
void put_float(float *p) { *p = 2; }
int get_int(int *p) { return *p; }
float get_float(float *p) { return *p; }
"""


def program(body: str, before: str = "", flags: str = "") -> ukernel.Program:
    return ukernel.compile_c(f"{HEADERS}{before}\nint main(void) {{ {body} }}", flags)


def outcome(body: str, before: str = "", flags: str = "") -> str:
    (only,) = program(body, before, flags).behaviors(semantics="allocation=succeeds")[()]
    return str(only)


@pytest.mark.parametrize(
    "memory",
    [
        "void *p = malloc(4);",
        "union { int i; float f; } u; void *p = &u;",
        "static _Alignas(4) char pool[8]; void *p = pool;",
    ],
)
def test_a_write_gives_a_new_type_to_memory_that_has_no_declared_one(memory: str):
    reused = "put_int(p); int n = get_int(p); put_float(p); return n + get_float(p);"
    assert outcome(memory + reused, ACCESSORS) == "returns 3"
    punned = "put_int(p); put_float(p); return get_int(p);"
    assert "strict aliasing" in outcome(memory + punned, ACCESSORS)


def test_a_copy_gives_a_new_type_too():
    body = "float f = 7; void *p = malloc(4); put_int(p); memcpy(p, &f, 4); return get_float(p);"
    assert outcome(body, ACCESSORS) == "returns 7"


def test_a_variable_keeps_its_type_where_the_same_store_retypes_the_heap():
    body = "int n = 0; put_float(malloc(4)); put_float((float *)&n);"
    assert "strict aliasing" in outcome(body, ACCESSORS)


def test_a_run_computes_the_functions_of_math_h():
    body = 'printf("%g %.4f %.4f %g", pow(2, 10), sin(1), expf(1), log(0));'
    assert outcome(body) == 'prints "1024 0.8415 2.7183 -inf", then returns 0'


def test_a_compiler_that_folds_pow_is_not_blamed():
    folded = ukernel.check_pipeline(program('double x = 2; printf("%f", pow(x, 3));'))
    assert folded.verdict != "wrong"
    assert [each.stdout for each in folded.outcomes[0].optimized] == ["8.000000"]
    assert [each.stdout for each in folded.outcomes[0].unoptimized] == ["8.000000"]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("atexit(bye);", "atexit is not modeled"),
        ('printf("%d", 42); tmpfile();', 'prints "42", then unknown'),
        ('puts(getenv("HOME"));', "getenv is not modeled"),
        ("log(-1); return errno;", "how log sets errno is not modeled"),
    ],
)
def test_a_run_stops_at_what_the_library_lacks(body: str, words: str):
    behaviors = program(body, 'void bye(void) { puts("bye"); }').behaviors()
    assert not behaviors.is_exact and not behaviors[()]
    assert words in repr(behaviors)


def test_a_program_may_turn_buffering_off():
    body = 'setbuf(stderr, 0); puts("a"); return setvbuf(stdout, 0, _IONBF, 0);'
    assert outcome(body) == 'prints "a\\n", then returns 0'


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ("sqrt(a);", "", "wrong"),
        ("sqrt(a); sqrt(b);", "sqrt(a);", "wrong"),
        ("sqrt(a);", "sqrt(b);", "wrong"),
        ("sqrt(a); sqrt(a);", "sqrt(a);", "refines"),
        ("sqrt(4);", "", "refines"),
    ],
)
def test_the_caller_may_look_at_errno(before: str, after: str, verdict: str):
    source, target = (
        ukernel.compile_c(f"{HEADERS}void f(double a, double b) {{ {body} }}")
        for body in (before, after)
    )
    report = ukernel.check(source, target)
    assert report.verdict == verdict
    assert verdict == "refines" or "errno" in report.reason


def test_errno_is_not_shown_with_a_fault_that_is_not_about_it():
    source, target = (
        ukernel.compile_c(f"{HEADERS}float f(float a) {{ return {result}; }}")
        for result in ("sqrtf(a)", "sqrtf(a) + 1")
    )
    report = ukernel.check(source, target)
    assert report.verdict == "wrong"
    assert "errno" not in repr(report)


def test_the_answers_of_an_undefined_function_are_called_made_up():
    shown = repr(program('printf("%d", sensor());', "int sensor(void);").behaviors())
    assert "ukernel has no code for sensor" in shown


@pytest.mark.parametrize(
    ("body", "flags", "expected"),
    [
        ("int i = 1; while (i > 0) i++;", "", "undefined behavior (program.c:8: signed overflow)"),
        ("int i = 1; while (i > 0) i++; return i == INT_MIN;", "-fwrapv", "returns 1"),
        ("int n = 0; for (int i = 0; i < 999999; i += 7) n++; return n;", "", "returns 142857"),
        ("int n = 0; for (unsigned i = -1; i != 5; i--) n--; return n;", "-fwrapv", "returns 6"),
        ("int n = 0; for (int i = -99999; i < 99999; i++) n += i < 7u; return n;", "", "returns 7"),
        ("int n = 0; for (short i = 9; i != 8; i++) n += 2; return n;", "", "returns 131070"),
        (
            "int i = 0; while (1) { int j = i + 3; if (j < i) break; i = j; } return i;",
            "-fwrapv",
            "returns 2147483646",
        ),
    ],
)
def test_a_long_counted_loop_is_run_to_its_end(body: str, flags: str, expected: str):
    assert outcome(body, flags=flags) == expected


def test_a_counted_loop_may_take_its_bound_from_the_only_call():
    count = "int count(int to) { int n = 0; for (int i = 0; i < to; i++) n++; return n; }"
    assert outcome("return count(INT_MAX);", count) == "returns 2147483647"
    assert outcome("if (count(3) < 5) return 7; return count(INT_MAX);", count) == "returns 7"


def test_swapping_pointers_byte_by_byte_is_not_called_undefined():
    body = """char *p = "a", *q = "b", *x = (char *)&p, *y = (char *)&q;
        for (int i = 0; i < 8; i++) { char t = x[i]; x[i] = y[i]; y[i] = t; }
        puts(p);"""
    assert "undefined behavior" not in repr(program(body).behaviors())


def test_a_table_names_the_parameters_as_c_does():
    shown = repr(ukernel.compile_c("int half(int n) { return 8 / n; }").behaviors())
    assert "n = 0" in shown and "%n" not in shown
