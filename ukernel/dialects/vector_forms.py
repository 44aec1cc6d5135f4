"""How the vector ops that touch no memory are written."""

from __future__ import annotations

from dataclasses import dataclass

from ukernel.dialects.vector_lanes import numbers_of
from ukernel.dialects.vector_reductions import KINDS
from ukernel.ir.errors import InvalidProgram, NotModeled
from ukernel.ir.nodes import Op
from ukernel.ir.rules import types_of
from ukernel.ir.traits import PURE
from ukernel.ir.types import Type, VectorType, parts_of
from ukernel.syntax.mlir.attributes import show_dictionary
from ukernel.syntax.mlir.float_forms import FastMath
from ukernel.syntax.mlir.form import Draft, Form
from ukernel.syntax.mlir.lexer import quote, read_choice, read_int64, read_string
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader
from ukernel.syntax.mlir.types import show_results, show_type, show_types

_PUNCTUATION = ("no_punctuation", "newline", "comma", "open", "close")


def read_vector_type(reader: Reader) -> VectorType:
    start, type = reader.tokens.current, reader.types.read()
    if not isinstance(type, VectorType):
        raise InvalidProgram(f"this must be a vector type, not {show_type(type)}.", start.position)
    return type


@dataclass(frozen=True)
class Listing(Form):
    """A form with a list of numbers, which MLIR calls `theirs` and the meaning calls `ours`."""

    theirs: str
    ours: str

    def read_list(self, reader: Reader, draft: Draft) -> list[int]:
        numbers = reader.tokens.bracketed("[", lambda: read_int64(reader.tokens))
        draft.attributes[self.ours] = tuple(numbers)
        return numbers

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        draft.attributes[self.ours] = draft.need(self.theirs, reader.values.array)

    def show_list(self, op: Op) -> str:
        return str(list(numbers_of(op, self.ours)))


class Shuffle(Listing):
    """`%a, %b [0, 5] : vector<4xi8>, vector<4xi8>`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        uses = reader.uses(2)
        length = len(self.read_list(reader, draft))
        reader.colon(draft)
        first = read_vector_type(reader)
        reader.tokens.expect(",")
        draft.operands = reader.resolve(uses, [first, reader.types.read()])
        draft.result_types = [VectorType((length, *first.shape[1:]), first.element)]

    def show(self, printer: Printer, op: Op) -> str:
        operands, types = printer.values(op.operands), show_types(types_of(op.operands))
        return f"{op.spelling} {operands} {self.show_list(op)} : {types}"


class Transpose(Listing):
    """`%a, [1, 0] : vector<2x4xi8> to vector<4x2xi8>`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        use = reader.use()
        reader.tokens.expect(",")
        self.read_list(reader, draft)
        reader.colon(draft)
        before, after = read_two_types(reader, "to")
        draft.operands, draft.result_types = reader.resolve([use], [before]), [after]

    def show(self, printer: Printer, op: Op) -> str:
        operand, types = printer.values(op.operands), _show_two_types(op, "to")
        return f"{op.spelling} {operand}, {self.show_list(op)} : {types}"


class ConstantMask(Listing):
    """`[1, 3] : vector<2x4xi1>`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        self.read_list(reader, draft)
        reader.colon(draft)
        draft.result_types = [reader.types.read()]

    def show(self, printer: Printer, op: Op) -> str:
        return f"{op.spelling} {self.show_list(op)} : {show_type(op.result.type)}"


def read_two_types(reader: Reader, between: str) -> tuple[Type, Type]:
    first = reader.types.read()
    reader.tokens.expect(between)
    return first, reader.types.read()


def _show_two_types(op: Op, between: str) -> str:
    return f"{show_type(op.operands[0].type)} {between} {show_type(op.result.type)}"


@dataclass(frozen=True)
class FromNumbers(Form):
    """`%a, %b : vector<2xi8>`. The operands are of the type `implied`, or else are elements."""

    implied: Type | None = None

    def read(self, reader: Reader, draft: Draft) -> None:
        uses = reader.uses()
        reader.colon(draft)
        type = read_vector_type(reader)
        draft.operands = reader.resolve(uses, [self.implied or type.element] * len(uses))
        draft.result_types = [type]

    def show(self, printer: Printer, op: Op) -> str:
        return f"{op.spelling} {printer.values(op.operands)} : {show_type(op.result.type)}"


class ToElements(Form):
    """`%v : vector<2xi8>`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        use = reader.use()
        reader.colon(draft)
        type = read_vector_type(reader)
        draft.operands, draft.result_types = reader.resolve([use], [type]), list(parts_of(type))

    def show(self, printer: Printer, op: Op) -> str:
        return f"{op.spelling} {printer.typed(op.operands)}"


class Weaving(Form):
    """`%a, %b : vector<2xi8> -> vector<4xi8>`, or with one operand, the type of each half."""

    def read(self, reader: Reader, draft: Draft) -> None:
        uses = reader.uses()
        reader.colon(draft)
        before, after = read_two_types(reader, "->")
        draft.operands = reader.resolve(uses, [before] * len(uses))
        draft.result_types = [after] * (2 if len(uses) == 1 else 1)

    def show(self, printer: Printer, op: Op) -> str:
        before, after = show_type(op.operands[0].type), show_type(op.results[0].type)
        return f"{op.spelling} {printer.values(op.operands)} : {before} -> {after}"


@dataclass(frozen=True)
class Block(Form):
    """`%v {offsets = [1], ...} : vector<4xi8> to vector<2xi8>`; or `%a, %v {...} : ... into ...`"""

    link: str
    lists: tuple[str, ...]

    def read(self, reader: Reader, draft: Draft) -> None:
        uses = reader.uses(2 if self.link == "into" else 1)
        reader.colon(draft)
        types = read_two_types(reader, self.link)
        draft.operands, draft.result_types = reader.resolve(uses, types[: len(uses)]), [types[1]]

    def complete(self, reader: Reader, draft: Draft) -> None:
        draft.attributes |= {name: draft.need(name, reader.values.numbers) for name in self.lists}

    def show(self, printer: Printer, op: Op) -> str:
        lists = show_dictionary([f"{name} = {list(numbers_of(op, name))}" for name in self.lists])
        head = f"{op.spelling} {printer.values(op.operands)}{lists}"
        return f"{head} : {_show_two_types(op, self.link)}"


def _read_kind(reader: Reader) -> str:
    reader.tokens.accept("#vector.kind")
    reader.tokens.expect("<")
    kind = read_choice(reader.tokens, KINDS, "a way to combine, such as add or maxsi")
    reader.tokens.expect(">")
    return kind


class Reduction(FastMath):
    """`<add>, %v, %start fastmath<nnan> : vector<4xf32> into f32`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["kind"] = _read_kind(reader)
        reader.tokens.expect(",")
        uses = [reader.use()]
        if reader.tokens.accept(","):
            uses.append(reader.use())
        self.read_flags(reader, draft, before_operands=False)
        reader.colon(draft)
        types = read_two_types(reader, "into")
        draft.operands, draft.result_types = reader.resolve(uses, types[: len(uses)]), [types[1]]

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["kind"] = draft.need("kind", lambda: _read_kind(reader))

    def show(self, printer: Printer, op: Op) -> str:
        operands = self.show_operands(printer, op).removeprefix(op.spelling)
        return f"{op.spelling} <{op.attributes['kind']}>,{operands} : {_show_two_types(op, 'into')}"


class MultiReduction(Listing):
    """`<add>, %v, %start [1] : vector<2x4xi8> to vector<2xi8>`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["kind"] = _read_kind(reader)
        reader.tokens.expect(",")
        uses = reader.uses(2)
        draft.properties.read_if_any()
        self.read_list(reader, draft)
        reader.colon()
        types = read_two_types(reader, "to")
        draft.operands, draft.result_types = reader.resolve(uses, types), [types[1]]

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        super().complete_generic(reader, draft)
        draft.attributes["kind"] = draft.need("kind", lambda: _read_kind(reader))

    def show(self, printer: Printer, op: Op) -> str:
        head = f"{op.spelling} <{op.attributes['kind']}>, {printer.values(op.operands)}"
        return f"{head} {self.show_list(op)} : {_show_two_types(op, 'to')}"


class Mask(Form):
    """`%on, %passthru { ... } : vector<4xi1> -> i8`. The op inside need not name its result."""

    def read(self, reader: Reader, draft: Draft) -> None:
        tokens, uses = reader.tokens, [reader.use()]
        if tokens.accept(","):
            uses.append(reader.use())
        draft.regions = [reader.region(implied_end="vector.yield")]
        *inside, end = draft.regions[0].entry.ops
        if inside and end.position == tokens.previous.position:
            end.operands = inside[0].results
        reader.colon(draft)
        types = [reader.types.read()]
        if tokens.accept("->"):
            # MLIR prints several types without the parentheses that it needs to read them.
            several = reader.types.read_results if tokens.at("(") else reader.types.read_several
            draft.result_types = several()
        if len(uses) == 2 and not draft.result_types:
            raise draft.invalid("has a passthru, so it needs a result.")
        draft.operands = reader.resolve(uses, (types + draft.result_types)[: len(uses)])

    def write(self, printer: Printer, op: Op) -> None:
        head = f"{op.spelling} {printer.values(op.operands)} {{"
        arrow = f" -> {show_results(types_of(op.results))}" if op.results else ""
        tail = f"}} : {show_type(op.operands[0].type)}{arrow}"
        first, *rest = op.regions[0].entry.ops
        implied = [end.operands for end in rest] in ([], [first.results])
        # An op that may be UB gets a line of its own, so that a trace can point at it.
        is_plain = first.definition.traits is PURE and not any(
            result.name for result in first.results
        )
        if implied and is_plain:
            printer.heading(op, f"{head} {first.definition.form.show(printer, first)} {tail}")
        else:
            printer.heading(op, head)
            printer.region(op.regions[0], implied_end=not first.results)
            printer.line(tail, op)


class Print(Form):
    """`%a : i8` or `str "hello"`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.operands = reader.typed_operands()
        if reader.tokens.accept("punctuation"):
            self._require_newline(reader, draft)
        if reader.tokens.accept("str"):
            draft.attributes["text"] = read_string(reader.tokens)
        draft.properties.read_if_any()

    def complete(self, reader: Reader, draft: Draft) -> None:
        def read_punctuation() -> None:
            reader.tokens.expect("#vector.punctuation")
            self._require_newline(reader, draft)

        def read_text() -> str:
            return read_string(reader.tokens)

        draft.properties.take("punctuation", read_punctuation)
        if (text := draft.properties.take("stringLiteral", read_text)) is not None:
            draft.attributes["text"] = text
        if bool(draft.operands) == ("text" in draft.attributes):
            raise NotModeled(
                "vector.print of nothing, or of two things, is not modeled.", draft.position
            )

    def _require_newline(self, reader: Reader, draft: Draft) -> None:
        reader.tokens.expect("<")
        if read_choice(reader.tokens, _PUNCTUATION, "a kind of punctuation") != "newline":
            raise NotModeled("vector.print with punctuation is not modeled.", draft.position)
        reader.tokens.expect(">")

    def show(self, printer: Printer, op: Op) -> str:
        if "text" in op.attributes:
            return f"{op.spelling} str {quote(str(op.attributes['text']))}"
        return f"{op.spelling} {printer.typed(op.operands)}"
