"""The forms of the ops on tensors and memrefs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ukernel.ir.errors import InvalidProgram, NotModeled
from ukernel.ir.nodes import Op, Value
from ukernel.ir.slices import Slice
from ukernel.ir.types import I64, INDEX, Extent, MemRefType, TensorType, as_signed
from ukernel.syntax.mlir.attributes import show_dictionary
from ukernel.syntax.mlir.form import Draft, Form
from ukernel.syntax.mlir.lexer import read_number
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader
from ukernel.syntax.mlir.types import show_type

# Among numbers, the mark of an operand's place.
_DYNAMIC = -(1 << 63)


def _read_indices(reader: Reader, opening: str = "[") -> list[Value]:
    return reader.tokens.bracketed(opening, lambda: reader.operand(INDEX))


def read_shaped(reader: Reader, draft: Draft) -> TensorType | MemRefType:
    """The colon, and a type of the kind that the op's dialect is named after."""
    reader.colon(draft)
    start, type = reader.tokens.current, reader.types.read()
    if not isinstance(type, TensorType | MemRefType):
        spelling = draft.definition.spelling
        message = f"{spelling} needs a {spelling.partition('.')[0]} here, not {show_type(type)}."
        raise InvalidProgram(message, start.position)
    return type


def _take_alignment(reader: Reader, draft: Draft) -> None:
    if number := draft.properties.take("alignment", reader.values.number):
        if number.type != I64 or number.unsigned.bit_count() != 1 or number.unsigned >> 63:
            raise draft.invalid("needs an alignment that is an i64 and a power of two.")
        draft.attributes["alignment"] = number.unsigned


def _show_alignment(op: Op) -> str:
    alignment = op.attributes.get("alignment")
    return show_dictionary([f"alignment = {alignment} : i64"] if alignment else [])


def require_segments(reader: Reader, draft: Draft, *sizes: int) -> None:
    if draft.need("operandSegmentSizes", reader.values.array) != sizes:
        raise draft.invalid(f"needs the segment sizes {', '.join(map(str, sizes))}.")


def read_mixed(reader: Reader, draft: Draft) -> tuple[Extent, ...]:
    """`[%i, 2]`. A value joins the op's operands, and None stands in its place."""

    def entry() -> Extent:
        start = reader.tokens.current
        if start.kind == "value":
            draft.operands.append(reader.operand(INDEX))
            return None
        number = read_number(reader.tokens, "a number or a value")
        if not _DYNAMIC < number < -_DYNAMIC:
            raise InvalidProgram("this number must fit in 64 bits.", start.position)
        return number

    return tuple(reader.tokens.bracketed("[", entry))


def take_mixed(reader: Reader, draft: Draft, name: str) -> tuple[Extent, ...]:
    """The same list, as the generic form has it."""
    signed = (as_signed(number % (1 << 64), 64) for number in draft.need(name, reader.values.array))
    return tuple(None if each == _DYNAMIC else each for each in signed)


def show_mixed(op: Op, name: str, operands: Iterator[str]) -> str:
    entries = op.attributes[name]
    assert isinstance(entries, tuple)
    return f"[{', '.join(next(operands) if each is None else str(each) for each in entries)}]"


class Empty(Form):
    """`(%n) : tensor<?x2xi8>`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.operands = _read_indices(reader, "(")
        draft.result_types = [read_shaped(reader, draft)]

    def show(self, printer: Printer, op: Op) -> str:
        sizes = printer.values(op.operands)
        return f"{op.spelling}({sizes}){_show_alignment(op)} : {op.result.type}"


class Allocation(Empty):
    """`(%n) {alignment = 64} : memref<?x2xi8>`. The unknowns of a layout follow in brackets."""

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.operands = _read_indices(reader, "(")
        symbols = _read_indices(reader) if reader.tokens.at("[") else []
        draft.result_types = [read_shaped(reader, draft)]
        self._refuse_symbols(draft, len(symbols))

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        sizes = draft.need("operandSegmentSizes", reader.values.array)
        if len(sizes) != 2 or sum(sizes) != len(draft.operands):
            raise draft.invalid("needs two segment sizes that add up to its operands.")
        self._refuse_symbols(draft, sizes[1])

    def _refuse_symbols(self, draft: Draft, given: int) -> None:
        match draft.result_types:
            case [MemRefType(layout=layout)]:
                wanted = (*layout.strides, layout.offset).count(None) if layout else 0
                if given != wanted:
                    raise draft.invalid("needs a value in brackets for each '?' in its layout.")
                if given:
                    message = "an allocation with a dynamic layout is not modeled."
                    raise NotModeled(message, draft.position)

    def complete(self, reader: Reader, draft: Draft) -> None:
        _take_alignment(reader, draft)


class Reallocation(Form):
    """`%m(%n) : memref<2xi8> to memref<?xi8>`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        use, sizes = reader.use(), []
        if reader.tokens.accept("("):
            sizes = [reader.operand(INDEX)]
            reader.tokens.expect(")")
        draft.operands = [*reader.resolve([use], [read_shaped(reader, draft)]), *sizes]
        reader.tokens.expect("to")
        draft.result_types = [reader.types.read()]

    def complete(self, reader: Reader, draft: Draft) -> None:
        _take_alignment(reader, draft)

    def show(self, printer: Printer, op: Op) -> str:
        old, *sizes = op.operands
        head = printer.value(old) + (f"({printer.values(sizes)})" if sizes else "")
        return f"{op.spelling} {head}{_show_alignment(op)} : {old.type} to {op.result.type}"


class Release(Form):
    """`%m : memref<2xi8>`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.operands = reader.resolve([reader.use()], [read_shaped(reader, draft)])

    def show(self, printer: Printer, op: Op) -> str:
        return f"{op.spelling} {printer.typed(op.operands)}"


class Splat(Form):
    """`%x[%n] : tensor<?x2xi8>`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        use = reader.use()
        sizes = _read_indices(reader) if reader.tokens.at("[") else []
        type = read_shaped(reader, draft)
        draft.operands = [*reader.resolve([use], [type.element]), *sizes]
        draft.result_types = [type]

    def show(self, printer: Printer, op: Op) -> str:
        element, *sizes = op.operands
        head = printer.value(element) + (f"[{printer.values(sizes)}]" if sizes else "")
        return f"{op.spelling} {head} : {op.result.type}"


class Elements(Form):
    """`%a, %b : tensor<2xi8>`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        uses = reader.uses() if reader.tokens.current.text not in (":", "{") else []
        type = read_shaped(reader, draft)
        draft.operands = reader.resolve(uses, [type.element] * len(uses))
        draft.result_types = [type]

    def show(self, printer: Printer, op: Op) -> str:
        head = f"{op.spelling} {printer.values(op.operands)}".rstrip()
        return f"{head} : {op.result.type}"


@dataclass(frozen=True)
class Access(Form):
    """`%t[%i] : tensor<2xi8>`. To write, `%x into %t[%i] : ...` or `%x, %m[%i] : ...`."""

    # What follows the element that is written, if one is.
    link: str = ""

    def read(self, reader: Reader, draft: Draft) -> None:
        uses = [reader.use()]
        if self.link:
            reader.tokens.expect(self.link.strip())
            uses.append(reader.use())
        indices = _read_indices(reader)
        type = read_shaped(reader, draft)
        draft.operands = reader.resolve(uses, [type.element, type][-len(uses) :]) + indices
        if not self.link:
            draft.result_types = [type.element]
        elif isinstance(type, TensorType):
            draft.result_types = [type]

    def show(self, printer: Printer, op: Op) -> str:
        whole, *indices = op.operands[bool(self.link) :]
        element = printer.value(op.operands[0]) + self.link if self.link else ""
        place = f"{printer.value(whole)}[{printer.values(indices)}]"
        return f"{op.spelling} {element}{place} : {whole.type}"


class Dimension(Form):
    """`%t, %i : tensor<?xi8>`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.properties.read_if_any()
        uses = reader.uses(2)
        draft.operands = reader.resolve(uses, [read_shaped(reader, draft), INDEX])
        draft.result_types = [INDEX]

    def show(self, printer: Printer, op: Op) -> str:
        return f"{op.spelling} {printer.values(op.operands)} : {op.operands[0].type}"


class Copy(Form):
    """`%from, %to : memref<2xi8> to memref<?xi8>`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        uses, source = reader.uses(2), read_shaped(reader, draft)
        reader.tokens.expect("to")
        draft.operands = reader.resolve(uses, [source, reader.types.read()])

    def show(self, printer: Printer, op: Op) -> str:
        source, target = op.operands
        return f"{op.spelling} {printer.values(op.operands)} : {source.type} to {target.type}"


@dataclass(frozen=True)
class Slicing(Form):
    """`%t[%i] [2] [1] : tensor<8xi8> to tensor<2xi8>`, or with `inserts`, `%s into %t[...`."""

    inserts: bool = False
    # The words before each of the three lists.
    labels: Sequence[str] = ("", " ", " ")

    def read(self, reader: Reader, draft: Draft) -> None:
        tokens, uses = reader.tokens, [reader.use()]
        if self.inserts:
            tokens.expect("into")
            uses.append(reader.use())
        for name, label in zip(Slice._fields, self.labels, strict=True):
            for word in label.replace(":", " :").split():
                tokens.expect(word)
            draft.attributes[name] = read_mixed(reader, draft)
        first = read_shaped(reader, draft)
        tokens.expect("into" if self.inserts else "to")
        draft.result_types = [reader.types.read()]
        draft.operands[:0] = reader.resolve(uses, [first, *draft.result_types][: len(uses)])

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        for name in Slice._fields:
            draft.attributes[name] = take_mixed(reader, draft, f"static_{name}")
        dynamic = (numbers.count(None) for numbers in Slice.of(draft.attributes))
        require_segments(reader, draft, *[1] * (1 + self.inserts), *dynamic)

    def show(self, printer: Printer, op: Op) -> str:
        names = map(printer.value, op.operands)
        text = " into ".join(next(names) for _ in range(1 + self.inserts))
        for label, name in zip(self.labels, Slice._fields, strict=True):
            text += label + show_mixed(op, name, names)
        link = "into" if self.inserts else "to"
        return f"{op.spelling} {text} : {op.operands[0].type} {link} {op.result.type}"
