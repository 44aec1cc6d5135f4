"""The data layout: how many bytes a type takes in memory, and where its parts lie."""

from __future__ import annotations

import re
from functools import cached_property
from math import prod

from ukernel.ir import types as ir
from ukernel.ir.errors import InvalidProgram, NotModeled, Position
from ukernel.records import record

_DEFAULTS = "i8:8-i16:16-i32:32-i64:32:64-f16:16-f32:32-f64:64-v64:64-v128:128-a:0:64-p:64:64"
# Sizes and alignments; byte order; and what only a code generator or a cost model needs.
_ENTRY = re.compile(
    r"""([ifv][1-9]\d{0,6} | a0?) (:\d{1,5}){1,2}
    | p[ue]{0,2}\d{0,8} (\(\w+\))? :[1-9]\d{0,6} (:\d{1,5}){1,3}
    | [eE] | m:\w | [SPGA]\d+ | F[in]\d+ | n\d+(:\d+)* | ni(:\d+)+ | s.*""",
    re.VERBOSE | re.ASCII,
)
_SIZE_ENTRY = re.compile(r"([ifva]|p[ue]*)(\d*)(?:\(\w+\))?:([\d:]+)")


def parse_layout(text: str, position: Position) -> DataLayout:
    for entry in text.split("-") if text else ():
        if not _ENTRY.fullmatch(entry):
            message = f"this data layout has a malformed entry, {entry[:20]!r}."
            raise InvalidProgram(message, position)
    return DataLayout(text)


@record
class DataLayout:
    """`text` is that of LLVM's `target datalayout`. What it leaves out has LLVM's default."""

    text: str = ""
    # Of MLIR's `index`.
    index_width: int = 64
    # Why the layout is not known, if it is not. That stops only the code that depends on it.
    not_modeled: str = ""

    @cached_property
    def is_big_endian(self) -> bool:
        return [item for item in self.text.split("-") if item in ("e", "E")][-1:] == ["E"]

    @cached_property
    def _entries(self) -> dict[str, tuple[int, ...]]:
        """In bits: the ABI's and the preferred alignment; for a pointer, then its two widths."""
        entries = {}
        for item in f"{_DEFAULTS}-{self.text}".split("-"):
            if match := _SIZE_ENTRY.fullmatch(item):
                numbers = [int(number) for number in match[3].split(":")]
                widths = []
                if match[1][0] == "p":
                    size = numbers.pop(0)
                    # With flags, a pointer is more than an address. An index width of 0 marks that.
                    widths = [size, 0 if match[1] != "p" else [*numbers[2:], size][0]]
                entries[match[1][0] + match[2].lstrip("0")] = (numbers[0], numbers[:2][-1], *widths)
        return entries

    @cached_property
    def _alignments(self) -> dict[str, list[int]]:
        if self.not_modeled:
            raise NotModeled(self.not_modeled)
        return {name: [n // 8 for n in numbers[:2]] for name, numbers in self._entries.items()}

    def _pointer_entry(self, pointer: ir.PointerType) -> str:
        return f"p{pointer.space}" if f"p{pointer.space}" in self._entries else "p"

    @property
    def pointer_width(self) -> int:
        """In address space 0, which is also that of C's size_t."""
        return self._entries["p"][2]

    def width_of(self, pointer: ir.PointerType) -> int:
        _, _, width, index_width = self._entries[self._pointer_entry(pointer)]
        if self.not_modeled or width != index_width or width not in (16, 32, 64):
            plain = "a pointer is modeled only as a plain address of 16, 32 or 64 bits."
            raise NotModeled(self.not_modeled or plain)
        return width

    def agrees_with(self, other: DataLayout) -> bool:
        """Whether they differ in nothing but spelling, and entries that change no size."""
        if self.is_big_endian != other.is_big_endian:
            return False
        ours, theirs = ({"i1": each._entries["i8"]} | each._entries for each in (self, other))
        return all(ours[name] == theirs[name] for name in ours.keys() & theirs.keys())

    @cached_property
    def _integer_widths(self) -> list[int]:
        return sorted(int(name[1:]) for name in self._alignments if name[0] == "i")

    def require_modeled(self) -> None:
        self.width_of(ir.PointerType())

    def require_fit_for_a_vector(self, element: ir.Type) -> None:
        if isinstance(element, ir.PointerType) and self.width_of(element) != 64:
            raise NotModeled("a vector of pointers is modeled only if they have 64 bits.")

    def align_of(self, type: ir.Type, *, preferred: bool = False) -> int:
        """`preferred` is what an alloca or a global gets if it names no alignment."""
        entries, at = self._alignments, -1 if preferred else 0
        match type:
            case ir.IntegerType(width):
                listed = self._integer_widths
                numbers = entries[f"i{next((w for w in listed if w >= width), listed[-1])}"]
            case ir.FloatType(width):
                numbers = entries[f"f{width}"]
            case ir.VectorType(_, element):
                self.require_fit_for_a_vector(element)
                natural = 1 << (store_size(type) - 1).bit_length()
                numbers = entries.get(f"v{size_in_bits(type)}", [natural])
            case ir.ArrayType(_, element):
                return self.align_of(element, preferred=preferred)
            case ir.StructType(fields, packed):
                least = 0 if packed and not preferred else entries["a"][at]
                return max([1, least, *([] if packed else map(self.align_of, fields))])
            case ir.PointerType():
                numbers = entries[self._pointer_entry(type)]
            case _:
                numbers = entries["p"]
        return max(1, numbers[at])

    def size_of(self, type: ir.Type) -> int:
        """The distance from one value to the next in an array, padding included."""
        return _round_up(self.stored_size_of(type), self.align_of(type))

    def stored_size_of(self, type: ir.Type) -> int:
        """The bytes that a store may overwrite."""
        match type:
            case ir.ArrayType(length, element):
                return length * self.size_of(element)
            case ir.StructType(fields):
                end = self.offsets_of(type)[-1] + self.size_of(fields[-1]) if fields else 0
                return _round_up(end, self.align_of(type))
            case ir.PointerType():
                return self.width_of(type) // 8
        return store_size(type)

    def offsets_of(self, type: ir.StructType | ir.ArrayType) -> list[int]:
        offsets, end = [], 0
        for part in ir.parts_of(type):
            is_packed = isinstance(type, ir.StructType) and type.packed
            offsets.append(end if is_packed else _round_up(end, self.align_of(part)))
            end = offsets[-1] + self.size_of(part)
        return offsets

    def pieces_of(self, type: ir.Type, start: int = 0) -> list[tuple[int, ir.Type]]:
        """A value as memory holds it: numbers and pointers, each with its offset, and no padding.

        A vector whose elements are not whole bytes is one piece.
        """
        match type:
            case ir.StructType() | ir.ArrayType():
                places = zip(ir.parts_of(type), self.offsets_of(type), strict=True)
                return [piece for part, at in places for piece in self.pieces_of(part, start + at)]
            case ir.VectorType(_, element) if size_in_bits(element) % 8 == 0:
                step = store_size(element)
                return [(start + at * step, part) for at, part in enumerate(ir.parts_of(type))]
            case ir.PointerType():
                return [(start, ir.PointerType(space=type.space, width=self.width_of(type)))]
        return [(start, type)]


def size_in_bits(type: ir.Type) -> int:
    """The bits of a number, a pointer or a vector."""
    if isinstance(type, ir.VectorType):
        return prod(type.shape) * size_in_bits(type.element)
    return type.width if isinstance(type, ir.IntegerType | ir.FloatType | ir.PointerType) else 64


def store_size(type: ir.Type) -> int:
    """The bytes of a number, a pointer or a vector, as one of the pieces that a layout gives."""
    return (size_in_bits(type) + 7) // 8


def _round_up(size: int, align: int) -> int:
    return -(-size // align) * align
