"""What debug info says about the source code that some IR was compiled from.

It hangs on positions, so whatever has a position, such as an op or a cause of UB, knows its line.
None of it bears on what a program means.
"""

from __future__ import annotations

import re
from functools import cached_property
from typing import Literal

from ukernel.records import record

TypeKind = Literal["signed", "unsigned", "char", "other", "array", "struct"]


@record(eq=False)
class SourceFile:
    path: str
    # Only if the IR embeds it, as that of `compile_c` does.
    text: str | None
    is_c: bool

    @property
    def name(self) -> str:
        return re.split(r"[/\\]", self.path)[-1]

    @cached_property
    def lines(self) -> list[str]:
        return (self.text or "").split("\n")

    def line(self, number: int) -> str:
        return self.lines[number - 1].rstrip() if 0 < number <= len(self.lines) else ""


@record(eq=False)
class SourceType:
    """An array has its element as its only part. `size` and offsets are in bytes."""

    kind: TypeKind
    size: int
    # The offset, the name and the type of each.
    parts: tuple[tuple[int, str, SourceType], ...] = ()

    def part_at(self, offset: int, size: int) -> tuple[str, SourceType | None]:
        """The smallest part that holds these bytes, as in "[2].next", and its type."""
        for start, name, type in self.parts:
            if self.kind == "array" and type.size:
                start, name = offset - offset % type.size, f"[{offset // type.size}]"
            elif name:
                name = f".{name}"
            if start <= offset and offset + size <= start + type.size:
                rest, innermost = type.part_at(offset - start, size)
                return name + rest, innermost
        return "", self if (offset, size) == (0, self.size) else None


@record(eq=False)
class Variable:
    name: str
    type: SourceType | None
    # Whether the value that stands for it is its address, and not what it holds.
    is_in_memory: bool


@record(eq=False)
class SourceLocation:
    """`line` is 0 for code that belongs to no one line, and `column` if it is not known."""

    file: SourceFile
    line: int
    column: int = 0
    function: str = ""
    # The call that the code was inlined at.
    inlined_at: SourceLocation | None = None
    # For a value or a global, the variable that it stands for.
    variable: Variable | None = None
    # For a function, the type of its result.
    result: SourceType | None = None

    def __str__(self) -> str:
        if self.line:
            return f"{self.file.name}:{self.line}"
        return f"{self.file.name}, in {self.function}" if self.function else self.file.name
