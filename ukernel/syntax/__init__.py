"""LLVM, MLIR and SPIR-V text, to IR and back, with positions."""

import re
from importlib import import_module
from typing import Protocol, cast

from ukernel.ir.errors import InvalidProgram, NotModeled, Position
from ukernel.ir.nodes import Function, Module
from ukernel.ir.registry import Language
from ukernel.syntax.lines import Line, join
from ukernel.syntax.pasted import code_in
from ukernel.syntax.recognition import is_c_source, is_comment, language_of

__all__ = ["language_of", "lines_of", "read", "syntax_of", "write"]

# The second is the wrapper that Apple's tools put around it.
LLVM_BITCODE_MAGIC = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
BITCODE_MAGIC = (*LLVM_BITCODE_MAGIC, b"ML\xefR")
SPIRV_MAGIC = (b"\x03\x02\x23\x07", b"\x07\x23\x02\x03")
MAX_CHARACTERS = 8_000_000


class Syntax(Protocol):
    def read(self, text: str) -> Module: ...

    def lines(self, printed: Module | Function) -> list[Line]: ...


def syntax_of(language: Language) -> Syntax:
    return cast(Syntax, import_module(f"ukernel.syntax.{language.name.lower()}"))


def read(text: str) -> Module:
    """Read a text as people bring it. Positions refer to that text."""
    if len(text) > MAX_CHARACTERS:
        raise too_long()
    code = code_in(text)
    language = language_of(code)
    if language is None:
        raise _no_program(text)
    return syntax_of(language).read(code)


def too_long() -> NotModeled:
    return NotModeled(
        f"a text of over {MAX_CHARACTERS:,} characters is too long to read. Take out the "
        "functions that matter, as llvm-extract does."
    )


def write(module: Module) -> str:
    return join(syntax_of(module.language).lines(module))


def lines_of(function: Function) -> list[Line]:
    assert function.module is not None
    return syntax_of(function.module.language).lines(function)


def _no_program(text: str) -> InvalidProgram:
    start = _first_words(text)
    advice = "A function starts with `define` in LLVM IR, and with `func.func` in MLIR."
    if is_c_source(text):
        message = (
            "this looks like C or C++. For C, use ukernel.compile_c, %%c, or a file named *.c. "
            "For C++, run `clang++ -S -emit-llvm -g -O1 file.cpp`, and give the file.ll."
        )
    elif language_of(re.sub(r"(?m)^[ \t]*+(?:[0-9]++[ \t]*+[:|]?|[-+])", "", text)):
        message = "the lines begin with numbers, or with the signs of a diff. Take those away."
    elif not text.strip():
        message = f"the text is empty. {advice}"
    elif start is None:
        message = f"the text holds only comments. {advice}"
    else:
        message = f"there is no function here. {advice}"
    return InvalidProgram(message, start)


def _first_words(text: str) -> Position | None:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() and not is_comment(line):
            return Position(number, len(line) - len(line.lstrip()) + 1)
    return None
