"""Invalid LLVM IR. Each case in the tables is a line, a caret under the fault, and a message."""

import subprocess
from pathlib import Path

import pytest

from tools import tool
from ukernel.analysis.verifier import verify
from ukernel.ir.errors import InvalidProgram, Position
from ukernel.syntax.llvm import read


def table(name, before, after):
    for case in (Path(__file__).parent / "llvm" / name).read_text().split("\n\n"):
        line, remark = case.splitlines()
        indent, message = remark.split("^ ", 1)
        yield pytest.param(f"{before}\n{line}\n{after}", len(indent) + 1, message, id=line)


CASES = [
    *table("bad_instructions.txt", "define i8 @f(i8 %x) {", "ret i8 0\n}"),
    *table("bad_modules.txt", "; A comment.", ""),
]


@pytest.mark.parametrize(("text", "column", "message"), CASES)
def test_the_error_says_where_and_why(text, column, message):
    with pytest.raises(InvalidProgram) as caught:
        verify(read(text))
    assert (caught.value.position, caught.value.message) == (Position(2, column), message)


@pytest.mark.parametrize("text", [pytest.param(case.values[0], id=case.id) for case in CASES])
def test_llvm_rejects_it_too(text):
    command = [tool("llvm-as"), "-disable-output"]
    assert subprocess.run(command, input=text, text=True, capture_output=True).returncode == 1
