"""Pairs whose first line gives the verdict. For an invalid program, the second gives the line."""

import re
from pathlib import Path

import pytest

import ukernel

CASES = sorted((Path(__file__).parent / "cases").iterdir())


def expected(case):
    return re.search(r"expect: (\w+)", case.read_text())[1]


@pytest.mark.parametrize("case", [c for c in CASES if expected(c) != "error"], ids=lambda c: c.name)
def test_verdict(case):
    report = ukernel.check(ukernel.load(case))
    assert report.verdict == expected(case), report.reason
    assert repr(report).lower().startswith(expected(case))


@pytest.mark.parametrize("case", [c for c in CASES if expected(c) == "error"], ids=lambda c: c.name)
def test_an_invalid_program_gets_its_line_and_a_caret(case):
    text = case.read_text()
    line = int(re.search(r"Line (\d+):", text)[1])
    with pytest.raises(ukernel.InvalidProgram) as caught:
        ukernel.parse(text)
    heading, quoted, caret = str(caught.value).split("\n")
    assert heading.startswith(f"line {line}: ")
    assert quoted == "    " + text.split("\n")[line - 1]
    assert caret.strip() == "^"
