"""Behaviors, traces and the stepper name the lines and the variables of C."""

import html
import re
from pathlib import Path

import pytest

import ukernel
from benchmarks.c_programs import PROGRAMS, is_as_expected
from tools import tool

WORDS = {
    "address-of-local": "read of `count` after its lifetime has ended",
    "before-the-start": "write before the start of `scores`, which has 3 elements",
    "double-free": "double free of the block allocated at double-free.c:5",
    "factorial": "signed overflow: 13 * 479001600 does not fit in 32 bits",
    "flag-never-set": "read of the uninitialized variable `ready`",
    "grown-and-forgotten": "which was freed at grown-and-forgotten.c:8",
    "literal-changed": "write to a string literal",
    "mask-of-all-bits": "shift by 32, in a type of 32 bits",
    "midpoint": "midpoint.c:5: signed overflow, which gives poison that is used at midpoint.c:6",
    "missing-return": "the function ends without returning a value",
    "neighbor-by-address": "write past the end of `left`",
    "one-past-the-list": "read past the end of `primes`, which has 5 elements",
    "silent-spin": "endless loop with no side effects",
    "sum-never-cleared": "read of the uninitialized variable `sum`",
    "test-after-use": "That is in `try_door`, called at test-after-use.c:14",
    "truth-never-set": "read of the uninitialized variable `open`",
    "two-types-one-place": "strict aliasing violation",
    "words-and-digits": "Only if an allocation fails\nundefined behavior (words-and-digits.c:8",
}
SHAPES = """\
struct point { int x; unsigned y; } corners[2];
int next(int n) { return n + 1; }
int main(void) {
  corners[1].y = -1;
  char letter = 'a';
  int most = 2147483647;
  if (next(most) > letter) return 1;
}
"""


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_a_lecture_program(path: Path):
    shown = repr(ukernel.load(path).behaviors())
    assert is_as_expected(path, shown), shown
    assert WORDS.get(path.stem, "") in shown


def test_a_trace_shows_variables_by_their_types():
    trace = ukernel.compile_c(SHAPES).trace()
    for note in ("corners[1].y = 4294967295", "letter = 'a'", "n = 2147483647", "returns poison"):
        assert note in repr(trace)
    assert "alloca" not in repr(trace)
    assert re.search("<details.*The LLVM IR.*alloca", trace._repr_html_(), re.DOTALL)


def test_c_stays_text_in_html():
    shown = ukernel.compile_c('int main(void) { return *"<b>"; } // </div>').trace()._repr_html_()
    assert "&lt;b&gt;" in shown and "// &lt;/div&gt;" in shown


@pytest.mark.parametrize("passes", ["dce", "inline", "inline,mem2reg"])
def test_lines_and_variables_outlast_passes(passes):
    after = ukernel.compile_c(SHAPES, name="s").apply(passes)["main"]
    assert "s.c:2: signed overflow: 2147483647 + 1" in repr(after.behaviors())
    assert "corners[1].y = 4294967295" in repr(after.trace())


def test_llvm_accepts_the_debug_info_that_we_print():
    after = (
        ukernel.compile_c(SHAPES, name="s").apply("inline").apply_tool(f"{tool('opt')} -S")["main"]
    )
    assert "letter = 'a'" in repr(after.trace())


def test_optimized_code_names_its_variables_and_what_was_inlined():
    source = (
        "static int share(int n) {\n  return 60 / n;\n}\nint f(int heads) { return share(heads); }"
    )
    shown = repr(ukernel.compile_c(source, "-O2").trace(0))
    assert "program.c:2: division by zero" in shown
    assert "That is in `share`, called at program.c:4" in shown


PASTED = """\
define i8 @f(i8 noundef %x) !dbg !3 {
  %sum = add nsw i8 %x, 1, !dbg !4
  %quotient = udiv i8 1, %sum, !dbg !5
  ret i8 %quotient, !dbg !9
}
!1 = distinct !DICompileUnit(language: LANGUAGE, file: !2)
!2 = !DIFile(filename: "src/f.x", directory: "/")
!3 = distinct !DISubprogram(name: "f", file: !2, line: 10, unit: !1)
!4 = !DILocation(line: 900, scope: !6, inlinedAt: !8)
!5 = !DILocation(line: 12, scope: !3)
!6 = distinct !DISubprogram(name: "add", file: !7, line: 899, unit: !1)
!7 = !DIFile(filename: "library.x", directory: "/")
!8 = !DILocation(line: 11, scope: !3)
"""


@pytest.mark.parametrize(
    ("language", "words"), [("C11", "signed overflow"), ("Rust", "signed overflow under nsw")]
)
def test_pasted_ir_names_both_lines(language, words):
    program = ukernel.parse(PASTED.replace("LANGUAGE", f"DW_LANG_{language}"))
    (behavior,) = program.behaviors()[127]
    assert f"(line 2, f.x:11: {words}, which gives poison that is used at line 3, f.x:12)" in str(
        behavior
    )


def test_debug_info_that_runs_in_circles_is_passed_over():
    text = PASTED.replace("line: 11, scope: !3", "line: 11, scope: !8, inlinedAt: !8")
    assert str(*ukernel.parse(text).behaviors()[0]) == "returns 1"


def test_the_stepper_goes_by_lines_or_by_ops():
    explorer = ukernel.explore(ukernel.compile_c(SHAPES), "steps")

    def current():
        text = html.unescape(re.sub(r"<[^>]*>", "", explorer._view.value))
        return next(line for line in text.split("\n") if "▸" in line)

    lines = []
    for _ in range(4):
        explorer._stepping.forward.click()
        lines.append(current().partition("▸")[0])
    assert lines == ["4", "5", "6", "7"]
    explorer._as_ir.value = True
    assert "call i32 @next" in current()
    explorer._as_ir.value = False
    assert current().startswith("7▸")


def test_waiting_for_a_volatile_variable_is_no_ub():
    source = "int main(void) {\n  volatile int done = 0;\n  while (!done);\n}"
    shown = repr(ukernel.compile_c(source).behaviors())
    assert "changes its volatile variables\nruns forever" in shown


def test_a_trace_gets_past_malloc_unless_it_is_told_to_fail():
    program = ukernel.compile_c("#include <stdlib.h>\nint main(void) { return !malloc(1); }")
    assert str(program.trace().behavior) == "returns 0"
    assert str(program.trace(choices=[0]).behavior) == "returns 1"


def test_a_name_is_code_in_html_and_between_backticks_in_text():
    program = ukernel.compile_c("int main(void) { int a[2] = {0}; int *p = a; return p[2]; }")
    for view in (program.behaviors(), program.trace()):
        assert "past the end of `a`" in repr(view)
        assert "`" not in view._repr_html_() and ">a</span>, which has" in view._repr_html_()


def test_the_text_of_a_behavior_has_the_sign_of_the_c_type():
    signed, unsigned = (
        ukernel.compile_c(f"{type} f({type} x) {{ return x - 5; }}") for type in ("int", "unsigned")
    )
    (negative,), (large,) = (each.behaviors("x=1")[1] for each in (signed, unsigned))
    assert (str(negative), str(large)) == ("returns -4", "returns 4294967292")
    assert negative == large and str(signed.trace(1).behavior) == "returns -4"
    report = ukernel.check(ukernel.compile_c("int f(int x) { return 0; }"), signed, inputs="x=1")
    assert str(report.counterexample.behavior) == "returns -4"
