"""Gives out ids, which are unique in a module, and declares the types and constants in use."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Sequence
from itertools import count, cycle

from ukernel.ir.dialect_types import SpirvArray, SpirvPointer, SpirvStruct
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op
from ukernel.ir.types import I1, I32, IntegerType, Type, VectorType, parts_of
from ukernel.syntax.lines import Line

_INTEGERS = {8: "uchar", 16: "ushort", 32: "uint", 64: "ulong"}


class Ids:
    """`wanted` are the user's names, which an id that we make up must leave free."""

    def __init__(self, wanted: set[str]) -> None:
        self.declarations: list[Line] = []
        self._wanted = wanted
        self._ids: dict[Hashable, str] = {}
        self._taken: set[str] = set()
        self._counters: dict[str, Iterator[int]] = {}

    def of(self, subject: Hashable, name: str | None, *, is_own: bool = True) -> str:
        """The subject's id: its name if that is free, else `x_1` for `x`, or a number."""
        if subject not in self._ids:
            id = stem = re.sub(r"[^A-Za-z0-9_]", "_", name or "")
            prefix = "" if stem.isdigit() or not stem else f"{stem}_"
            numbers = self._counters.setdefault(prefix, count(1))
            while (
                not id or id in self._taken or (id in self._wanted and not (is_own and id == name))
            ):
                id = f"{prefix}{next(numbers)}"
            self._taken.add(id)
            self._ids[subject] = f"%{id}"
        return self._ids[subject]

    def declare(self, text: str, name: str | None, subject: Op | None = None) -> str:
        """Equal declarations of one name are made once."""
        is_new = (key := (text, name)) not in self._ids
        id = self.of(key, name, is_own=subject is not None)
        if is_new:
            self.declarations.append(Line(f"{id} = {text}", 0, subject))
        return id

    def type(self, type: Type) -> str:
        """Named as spirv-dis names it."""
        match type:
            case IntegerType(1):
                return self.declare("OpTypeBool", "bool")
            case IntegerType(width) if width in _INTEGERS:
                return self.declare(f"OpTypeInt {width} 0", _INTEGERS[width])
            case VectorType((length,), element):
                inner = self.type(element)
                return self.declare(f"OpTypeVector {inner} {length}", f"v{length}{inner[1:]}")
            case SpirvArray(length, element):
                inner, size = self.type(element), self._number(length, I32)
                return self.declare(f"OpTypeArray {inner} {size}", f"_arr_{inner[1:]}_{size[1:]}")
            case SpirvStruct(fields):
                return self.declare(" ".join(["OpTypeStruct", *map(self.type, fields)]), "_struct")
            case SpirvPointer(pointee):
                inner = self.type(pointee)
                return self.declare(f"OpTypePointer Function {inner}", f"_ptr_{inner[1:]}")
        raise NotModeled(f"{type} is not modeled in SPIR-V assembly.")

    def result_type(self, types: Sequence[Type]) -> str:
        return self.type(types[0]) if types else self.declare("OpTypeVoid", "void")

    def signature(self, arguments: Sequence[Type], results: Sequence[Type]) -> str:
        types = [self.result_type(results), *map(self.type, arguments)]
        return self.declare(" ".join(["OpTypeFunction", *types]), "fn")

    def constant(self, op: Op) -> str:
        value, type = op.attributes["value"], op.result.type
        assert isinstance(value, int | tuple)
        if op.spelling == "OpConstantNull":
            text, name = f"OpConstantNull {self.type(type)}", "null"
        else:
            text, name = self._spell(cycle(value if isinstance(value, tuple) else [value]), type)
        return self.declare(text, op.result.name or name, op)

    def _number(self, number: int, type: Type) -> str:
        return self.declare(*self._spell(iter([number]), type))

    def _spell(self, numbers: Iterator[int], type: Type) -> tuple[str, str]:
        """The text of a constant, and a name for it."""
        id = self.type(type)
        if type == I1:
            truth = bool(next(numbers))
            return f"OpConstant{truth} {id}", str(truth).lower()
        if isinstance(type, IntegerType):
            number = next(numbers)
            return f"OpConstant {id} {number}", f"{id[1:]}_{number}"
        parts = [self.declare(*self._spell(numbers, part)) for part in parts_of(type)]
        return " ".join(["OpConstantComposite", id, *parts]), "composite"
