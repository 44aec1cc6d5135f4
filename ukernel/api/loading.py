"""Programs from elsewhere than a text of IR: from a file, or compiled from C."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from ukernel.api.files import read_text
from ukernel.api.program import Program
from ukernel.ir.errors import InvalidRequest, require_type
from ukernel.syntax.recognition import declared_language, is_c_source, is_only_c

if TYPE_CHECKING:
    from ukernel.api.learner_code import RuleChoice
    from ukernel.frontends.flags import FlagChoice

_NOT_C = (".cpp", ".cc", ".cxx", ".hpp", ".ll", ".mlir")


def compile_c(source: str, flags: FlagChoice = (), *, name: str = "program") -> Program:
    """The LLVM IR that clang makes of a C program, for x86-64 Linux. Messages call it NAME.c.

    Unless `flags` name a level such as "-O2", this is the IR that the optimizer starts from.
    """
    require_type(source, str, "compile_c takes the text of a C program")
    require_type(name, str, "a name is a string")
    return _from_c(source, flags, f"{name.removesuffix('.c')}.c")


def _from_c(source: str, flags: FlagChoice, name: str, folder: Path | None = None) -> Program:
    from ukernel.frontends.c import compile_to_ir

    compiled = compile_to_ir(source, flags, name, folder)
    program = Program(compiled.ir)
    program._compiled = compiled
    return program


def load(
    path: str | os.PathLike[str], *, flags: FlagChoice = (), rules: RuleChoice = ()
) -> Program:
    """Read the program in a file, as `parse` does. A file of C is compiled with `flags`."""
    require_type(path, str | os.PathLike, "load takes the path of a file")
    place = Path(path)
    try:
        with place.open("rb") as file:
            text = read_text(file)
    except OSError as error:
        raise InvalidRequest(f"{path} cannot be read: {error.strerror}.") from None
    program = from_file(text, place, flags)
    return program._obeying(rules) if rules else program


def from_file(text: str, path: Path, flags: FlagChoice) -> Program:
    """The flags count only if the file is C, as its name or its text shows."""
    is_named_c = path.suffix.lower() == ".c" and (is_c_source(text) or not declared_language(text))
    if is_named_c or (path.suffix not in _NOT_C and is_only_c(text)):
        return _from_c(text, flags, path.name, path.resolve().parent)
    return Program(text)
