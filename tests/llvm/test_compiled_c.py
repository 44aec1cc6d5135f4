"""What clang makes of C: the same numbers as under lli, and no miscompilation at -O2."""

import re
import subprocess
from functools import cache
from pathlib import Path

import pytest

import ukernel
from machine_code import printed_by_lli
from tools import tool

SOURCES = Path(__file__).parent / "c"
NAMES = re.findall(r"^\w[^(\n]*?(\w+)\(.*\) {", (SOURCES / "optimized.c").read_text(), re.MULTILINE)
PRINT = """
@format = private constant [5 x i8] c"%ld\\0A\\00"
declare i32 @printf(ptr, ...)
define void @print(i64 %n) {
  call i32 (ptr, ...) @printf(ptr @format, i64 %n)
  ret void
}
"""


@cache
def compiled(name, *flags):
    command = [tool("clang"), *flags, "-S", "-emit-llvm", "-o", "-", SOURCES / name]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("level", ["-O0", "-O1", "-O2"])
def test_a_deterministic_program_prints_what_it_does_under_lli(level):
    text = compiled("deterministic.c", level)
    linked = re.sub(r"^declare void @print\(.*$", lambda _: PRINT, text, flags=re.MULTILINE)
    printed = printed_by_lli(linked)
    behaviors = ukernel.parse(text)["main"].behaviors(semantics="allocation=1000")[()]
    (behavior,) = behaviors
    assert behaviors.is_exact
    assert isinstance(behavior.ending, ukernel.Returns)
    assert [str(event.arguments[0].signed) for event in behavior.events] == printed.split()


@pytest.mark.parametrize("name", NAMES)
def test_optimized_code_refines_plain_code(name):
    plain, optimized = (
        ukernel.parse(compiled("optimized.c", level, "-fno-strict-aliasing"))[name]
        for level in ("-O0", "-O2")
    )
    # With undef in both bytes, a swap by xor is more than the solver's budget allows.
    report = ukernel.check(plain, optimized, inputs="no-undef" if name == "xor_swap" else None)
    assert report.verdict == "refines", report.reason


def test_the_report_names_the_promise_that_plain_code_leaves_out():
    report = ukernel.check(
        *(ukernel.parse(compiled("optimized.c", level))["swap"] for level in ("-O0", "-O2"))
    )
    assert report.verdict == "unknown"
    assert "The source is from -O0, where clang leaves out the promise" in report.reason
