"""What clang makes of everyday C is read in full, and LLVM accepts what we print of it."""

import re
import subprocess
from pathlib import Path

import pytest

from tools import tool
from ukernel.analysis.verifier import verify
from ukernel.syntax.lines import join
from ukernel.syntax.llvm import lines, read

PROGRAMS = sorted((Path(__file__).parent / "c").glob("*.c"))


def run(name, *arguments, text):
    done = subprocess.run([tool(name), *arguments], input=text, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def code_of(text):
    """The instructions and variables as LLVM prints them, without what we may drop."""
    text = run("opt", "-S", "--strip-debug", text=text)
    text = re.sub(r", ![\w.]+ !\d+| #\d+|\btail | *;.*", "", text)
    return [line for line in text.splitlines() if line.startswith(("  ", "@", "define"))]


@pytest.mark.parametrize("options", ["-O0", "-O1", "-O2 -g"])
def test_compiled_c_comes_back_as_the_same_code(options):
    source = "".join(path.read_text() for path in PROGRAMS)
    target = "--target=x86_64-linux-gnu"
    text = run(
        "clang", "-xc", "-", "-S", "-emit-llvm", "-o-", target, *options.split(), text=source
    )
    module = read(text)
    verify(module)
    parts = [*module.functions.values(), *module.globals.values()]
    assert {part.name: str(part.not_modeled) for part in parts if part.not_modeled} == {}
    printed = join(lines(module))
    assert join(lines(read(printed))) == printed
    assert code_of(printed) == code_of(text)
