"""The exercises on C go by C's rules, and take a right answer however it is written."""

import pytest

from ukernel.course import exercise
from ukernel.frontends import clang

CAPPED = "#include <limits.h>\nint add_capped(int a, int b) {{\n{}\n}}"
WIDE = "long s = (long)a + b; return s > INT_MAX ? INT_MAX : s < INT_MIN ? INT_MIN : s;"
TESTS = (
    "if (b > 0 && a > INT_MAX - b) return INT_MAX;\nif (b < 0 && a < INT_MIN - b) return INT_MIN;\n"
)


@pytest.mark.parametrize(
    ("body", "grade", "reason"),
    [
        (WIDE, "right", "every input"),
        (
            "int s; if (__builtin_add_overflow(a, b, &s)) return b < 0 ? INT_MIN : INT_MAX;"
            "return s;",
            "right",
            "every input",
        ),
        (
            "int s = (unsigned)a + b; if (b > 0 && s < a) return INT_MAX;"
            "if (b < 0 && s > a) return INT_MIN; return s;",
            "right",
            "every input",
        ),
        (
            "static const int ends[] = {INT_MAX, INT_MIN}; long s = (long)a + b;"
            "return s == (int)s ? s : ends[s < 0];",
            "right",
            "every input",
        ),
        # The IR has no UB here, since the poison is never used. C has.
        (f"int s = a + b;\n{TESTS}return s;", "wrong", "still has UB, on line 3"),
        (WIDE.replace("(long)a + b", "(long)(a + b)"), "wrong", "still has UB"),
        (TESTS.replace("b > 0 && ", "") + "return a + b;", "wrong", "still has UB, on line 3"),
        (TESTS.replace("a >", "a - 1L >") + "return a + b;", "wrong", "still has UB, on line 5"),
        ("return (unsigned)a + b;", "wrong", "A right one returns"),
        ("return 0;", "wrong", "it returns 0"),
        (TESTS, "wrong", "A right one returns"),
        ("__builtin_unreachable();", "wrong", "still has UB"),
        (f"if (a == 77 && b == INT_MAX) __builtin_trap(); {WIDE}", "wrong", "it aborts"),
        (f"if (a == 123456789) for (;;); {WIDE}", "wrong", "runs forever"),
        ("return a +;", "unreadable", "xpected expression"),
    ],
)
def test_a_repair_is_judged_by_its_meaning(body, grade, reason):
    feedback = exercise("c-repair-capped-sum").check(CAPPED.format(body))
    assert (feedback.grade, reason in feedback.reason) == (grade, True), feedback.reason


@pytest.mark.parametrize(
    ("answer", "grade"),
    [
        ("```c\r\nint take_one(int *p) {\r\n\treturn p && *p > 0 && (*p)--;\r\n}\r\n```", "right"),
        (
            "#include <stddef.h>\nstatic int has(int *p) { return p != NULL && *p >= 1; }\n"
            "int take_one(int *p) { if (!has(p)) return 0; --*p; return 1; }\n"
            "int main(void) { return take_one(NULL); }",
            "right",
        ),
        ("int take_one(int *p) { return p && *p > 0; }", "wrong"),
        ("int take_one(int *p) { return p && (*p)-- > 0; }", "wrong"),
        ("int take_one(int *p) { if (*p <= 0 || !p) return 0; --*p; return 1; }", "wrong"),
        ("int take_one(int p) { return 0; }", "wrong"),
        ("int take(int *p) { return 0; }", "unreadable"),
    ],
)
def test_a_repair_must_keep_what_the_function_does_to_memory(answer, grade):
    feedback = exercise("c-repair-late-test").check(answer)
    assert feedback.grade == grade, feedback.reason


@pytest.mark.parametrize(
    ("id", "grade", "answers"),
    [
        ("c-input-padding", "right", ["INT_MAX", "0x7fffffff", "int size = INT_MAX - 1;"]),
        ("c-input-padding", "right", ["padded(2147483641)", "size = 2147483647L"]),
        ("c-input-padding", "wrong", ["INT_MAX - 7", "-1", "INT_MIN", "poison", "undef"]),
        ("c-input-shared-bill", "right", ["per_head(INT_MIN, -1)", "guests=-1, bill=-2147483648"]),
        ("c-input-shared-bill", "wrong", ["1, 0", "INT_MIN + 1, -1", "-1, INT_MIN"]),
        ("c-line-checksum", "right", ["7", "Line 7.", "task.c:7", "on line 7, because it wraps"]),
        ("c-line-checksum", "right", ["int scaled = end[-1] * 10000000;", "line 7: overflow"]),
        ("c-line-checksum", "wrong", ["4", "line 5", "6", "8", "line 9", "line 70", "0"]),
        ("c-line-checksum", "unreadable", ["6 or 7", "7, 9", "line 7\nline 9", "the product"]),
    ],
)
def test_inputs_and_lines_may_be_written_as_in_c(id, grade, answers):
    assert {each: exercise(id).check(each).grade for each in answers} == dict.fromkeys(
        answers, grade
    )


def test_with_no_compiler_only_new_c_is_undecided(monkeypatch):
    monkeypatch.setattr(clang, "_candidates", tuple)
    feedback = exercise("c-repair-capped-sum").check(CAPPED.format("return b + a + 0;"))
    assert feedback.grade == "undecided" and "pip install ziglang" in feedback.reason
    for id in ("c-input-padding", "c-line-checksum", "c-repair-capped-sum"):
        assert exercise(id).check(exercise(id).answer).grade == "right"
