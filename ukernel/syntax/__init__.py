"""LLVM, MLIR and SPIR-V text, to IR and back, with positions."""

from __future__ import annotations

import re
from importlib import import_module
from typing import Protocol, cast

from ukernel.ir.errors import InvalidProgram, Position
from ukernel.ir.nodes import Function, Module
from ukernel.ir.registry import Language
from ukernel.syntax.lines import Line, join

BITCODE_MAGIC = (b"BC\xc0\xde", b"ML\xefR")
SPIRV_MAGIC = (b"\x03\x02\x23\x07", b"\x07\x23\x02\x03")

# How a line can begin in one language, but not in the other nor in Python.
_OPENINGS = {
    Language.LLVM: r"""(define|declare)[ \t]+[\w%{<\[@"]|target[ \t]+(datalayout|triple)\b""",
    Language.MLIR: r"""\w+\.(func|module)\b[ \t]*[\w@]|module[ \t]*(\{|@|attributes\b)"""
    r"""|"(builtin\.module|\w+\.func|spirv\.module)"[ \t]*\(""",
    Language.SPIRV: r"""Op(Capability|MemoryModel)[ \t]+\w|%\w+[ \t]*=[ \t]*Op[A-Z]""",
}
_CHOICES = "|".join(f"(?P<{language.name}>{opening})" for language, opening in _OPENINGS.items())
_OPENING = re.compile(rf"^[ \t]*(?:{_CHOICES})", re.MULTILINE)


class Syntax(Protocol):
    def read(self, text: str) -> Module: ...

    def lines(self, printed: Module | Function) -> list[Line]: ...


def syntax_of(language: Language) -> Syntax:
    return cast(Syntax, import_module(f"ukernel.syntax.{language.name.lower()}"))


def language_of(text: str) -> Language | None:
    """The language of the first line that could be in only one."""
    match = _OPENING.search(text)
    return Language[str(match.lastgroup)] if match else None


def read(text: str) -> Module:
    language = language_of(text)
    if language is None:
        raise InvalidProgram(
            "there is no function here. One starts with `define` in LLVM IR, and with `func.func` "
            "in MLIR.",
            _first_words(text),
        )
    return syntax_of(language).read(text)


def write(module: Module) -> str:
    return join(syntax_of(module.language).lines(module))


def lines_of(function: Function) -> list[Line]:
    assert function.module is not None
    return syntax_of(function.module.language).lines(function)


def _first_words(text: str) -> Position | None:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() and not line.lstrip().startswith((";", "//")):
            return Position(number, len(line) - len(line.lstrip()) + 1)
    return None
