"""Constant expressions mean what the instructions of the same names do."""

import pytest

import ukernel as uk
from ukernel import syntax

GLOBALS = """
@g = internal global i8 0
@slot = constant ptr inttoptr (i64 16 to ptr)
@address = constant i64 ptrtoint (ptr @g to i64)
"""
ADDRESS = "i64 ptrtoint (ptr @g to i64)"
REBUILT = """
  %word = alloca i64
  store i64 600, ptr %word
  %address = ptrtoint ptr %word to i64
  %past = add i64 %address, 8
  %same = getelementptr i8, ptr inttoptr (i64 -8 to ptr), i64 %past
  store i64 250, ptr %word
  %r = load i64, ptr %same
  ret i64 %r"""


@pytest.mark.parametrize(
    ("source", "target", "verdict"),
    [
        (f"ret i64 sub (i64 add ({ADDRESS}, i64 3), {ADDRESS})", "ret i64 3", "refines"),
        (f"ret i64 xor ({ADDRESS}, i64 1)", f"ret {ADDRESS}", "wrong"),
        ("%r = load i64, ptr @address\nret i64 %r", f"ret {ADDRESS}", "refines"),
        (
            "%p = load ptr, ptr @slot\n%r = ptrtoint ptr %p to i64\nret i64 %r",
            "ret i64 16",
            "refines",
        ),
        (REBUILT, "ret i64 250", "refines"),
        (REBUILT, "ret i64 600", "wrong"),
    ],
)
def test_verdict(source, target, verdict):
    text = f"{GLOBALS}define i64 @src() {{\n{source}\n}}\ndefine i64 @tgt() {{\n{target}\n}}"
    assert uk.check(uk.parse(text)).verdict == verdict


def test_they_are_printed_back():
    constant = f"i8 trunc (i64 add nuw ({ADDRESS}, i64 1) to i8)"
    text = syntax.write(syntax.read(f"{GLOBALS}define i8 @f() {{\nret {constant}\n}}"))
    assert constant in text
    assert "ptr inttoptr (i64 16 to ptr)" in text
