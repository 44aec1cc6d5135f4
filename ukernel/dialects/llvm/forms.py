"""The forms that several of LLVM's ops share, in LLVM IR and in MLIR."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from ukernel.dialects.common import forms
from ukernel.dialects.common.forms import FAST_MATH_FLAGS, Cast, Flags, SameType
from ukernel.ir.errors import InvalidProgram, NotModeled, Position, suggestion
from ukernel.ir.nodes import Op, Value
from ukernel.ir.promises import find
from ukernel.ir.registry import Definition, Language, definitions
from ukernel.ir.rules import types_of
from ukernel.ir.signatures import Immediate, Signature
from ukernel.ir.types import I1, Type, with_element
from ukernel.records import record
from ukernel.syntax.mlir.directives import Attribute, Directive
from ukernel.syntax.mlir.form import NO_INDEX, Form
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.tokens import Tokens

if TYPE_CHECKING:
    from ukernel.syntax.llvm import form as llvm_syntax
    from ukernel.syntax.llvm.calls import CallSite
    from ukernel.syntax.llvm.form import InstructionPrinter, InstructionReader
    from ukernel.syntax.mlir.draft import Draft
    from ukernel.syntax.mlir.printer import Printer
    from ukernel.syntax.mlir.reader import Reader


class Forms(NamedTuple):
    """How an op is written. A literal has no form in LLVM IR, and MLIR lacks some ops."""

    in_ir: llvm_syntax.Form | None
    in_mlir: Form | None = None


def llvm_format(signature: str, text: str | None, **declarations: Any) -> Format:
    """An op of the llvm dialect takes only the types that LLVM IR has."""
    return Format(signature, text, limit=NO_INDEX, **declarations)


def constant(type: Type, number: int, position: Position) -> Value:
    """A literal of LLVM IR that the text only implies."""
    definition = definitions(Language.LLVM)["constant"]
    return Op(definition, (), [type], {"value": number}, position=position).result


# Instructions


@record
class Operands:
    """`select i1 %c, i8 %a, i8 %b`: so many operands, each with its type."""

    count: int
    # The types of the results, from those of the operands.
    results: Callable[[list[Type]], list[Type]] = lambda types: types[-1:]

    def read(self, source: InstructionReader, definition: Definition) -> Op:
        flags = source.flags(definition) if self.count else {}
        operands = source.operands(self.count)
        return Op(definition, operands, self.results(types_of(operands)), flags)

    def show(self, op: Op, printer: InstructionPrinter) -> str:
        return f"{printer.heading(op)} {printer.operands(op)}".rstrip()


@record
class Binary:
    """`add nsw i8 %a, %b`. A comparison has one of its `predicates` too: `icmp ult i8 %a, %b`."""

    predicates: Collection[str] = ()
    examples: str = ""

    def read(self, source: InstructionReader, definition: Definition) -> Op:
        attributes = source.flags(definition)
        if self.predicates:
            attributes["predicate"] = self._read_predicate(source.tokens)
        left = source.typed_value()
        source.tokens.expect(",")
        result = with_element(left.type, I1) if self.predicates else left.type
        return Op(definition, [left, source.value(left.type)], [result], attributes)

    def _read_predicate(self, tokens: Tokens) -> str:
        word = tokens.current.text
        if word in self.predicates:
            return tokens.next().text
        advice = suggestion(word, self.predicates)
        if f"s{word}" in self.predicates:
            advice = f" Did you mean s{word} (signed) or u{word} (unsigned)?"
        elif f"o{word}" in self.predicates:
            advice = f" Did you mean o{word} (false for a NaN) or u{word} (true for a NaN)?"
        raise tokens.expected(f"a comparison such as {self.examples}", advice)

    def show(self, op: Op, printer: InstructionPrinter) -> str:
        heading = printer.heading(op) + (f" {op.predicate}" if self.predicates else "")
        return f"{heading} {printer.typed(op.operands[0])}, {printer.value(op.operands[1])}"


class Conversion:
    """`zext nneg i8 %a to i16`"""

    def read(self, source: InstructionReader, definition: Definition) -> Op:
        flags = source.flags(definition)
        operand = source.typed_value()
        source.tokens.expect("to")
        return Op(definition, [operand], [source.type()], flags)

    def show(self, op: Op, printer: InstructionPrinter) -> str:
        return f"{printer.heading(op)} {printer.operands(op)} to {op.result.type}"


class FastMathFlags(Directive):
    """`{fastmathFlags = #llvm.fastmath<nnan>}`"""

    def take(self, reader: Reader, draft: Draft) -> None:
        def read() -> None:
            reader.tokens.expect("#llvm.fastmath")
            forms.read_fast_math(reader, draft)

        draft.properties.take("fastmathFlags", read)
        given = draft.attributes.keys() & FAST_MATH_FLAGS
        if not given.issubset(draft.definition.flags):
            message = f"fast-math flags on {draft.definition.spelling} are not modeled."
            raise NotModeled(message, draft.position)

    def entries(self, printer: Printer, op: Op) -> list[str]:
        flags = forms.show_fast_math(op)
        return [f"fastmathFlags = #llvm.fastmath{flags}"] if flags else []


class IfFastMath(FastMathFlags):
    """For a form that is shared with ops to which MLIR does not give that attribute."""

    def take(self, reader: Reader, draft: Draft) -> None:
        if "nnan" in draft.definition.flags:
            super().take(reader, draft)


class AliasMetadata(Directive):
    """`tbaa`, `alias_scopes` and `noalias_scopes`. Declare it after any other promises."""

    def take(self, reader: Reader, draft: Draft) -> None:
        from ukernel.syntax.mlir.aliasing import AliasingReader

        AliasingReader(reader.values).take_from(draft)


def same_type(count: int) -> Format:
    """`exact %a, %b : i8`"""
    return SameType(count, flags=Flags(words_first=True), fast_math=IfFastMath(), limit=NO_INDEX)


def comparison(predicates: Collection[str], examples: str, **declarations: Any) -> Forms:
    """`icmp ult i8 %a, %b` and `llvm.icmp "ult" %a, %b : i8`"""
    text = "$predicate $a `,` $b attr-dict `:` type($a)"
    in_mlir = llvm_format("a, b -> result", text, b="a", result=forms.booleans_like, **declarations)
    return Forms(Binary(predicates, examples), in_mlir)


UNARY = Forms(Operands(1), same_type(1))
BINARY = Forms(Binary(), same_type(2))
CAST = Forms(Conversion(), Cast(flags=Flags(words_first=True), limit=NO_INDEX))


# Intrinsics


def op_of_call(site: CallSite, definition: Definition, at: Position) -> Op:
    return Op(definition, site.arguments, site.result_types, promises=site.promises, position=at)


@record
class IntrinsicCall:
    """`call i8 @llvm.abs.i8(i8 %a, i1 true)`. The form of `call` reads it, and calls `build`."""

    signature: Signature
    upgrade: Callable[[CallSite], CallSite] | None = None
    # Operand bundles become further operands, with attributes that say the same.
    takes_bundles: bool = False

    def build(self, site: CallSite, definition: Definition, position: Position) -> Op:
        site = self.upgrade(site) if self.upgrade else site
        attributes = dict(site.flags)
        for immediate in reversed(self.signature.immediates):
            if number := _value_of(immediate, site, definition.spelling):
                attributes[immediate.name] = True if immediate.type == I1 else number
            site = site.without_argument(immediate.place)
        site.require_no_immarg()
        op = op_of_call(site, definition, position)
        op.attributes = attributes
        self.signature(op)
        if site.bundles:
            values, lists = zip(*site.bundles, strict=True)
            own = map(op.promises.of_argument, range(len(op.operands)))
            op.promises = replace(op.promises, arguments=(*own, *lists))
            op.operands += values
        return op

    def full_name(self, op: Op) -> str:
        return op.spelling + self.signature.suffix(op)

    def show(self, op: Op, printer: InstructionPrinter) -> str:
        count = self._count_arguments(op)
        arguments = printer.arguments(op)[:count]
        for each in self.signature.immediates:
            number = op.attributes.get(each.name, 0)
            assert isinstance(number, int)
            arguments.insert(each.place, f"{each.type} {printer.number(number, each.type)}")
        return printer.call(op, self.full_name(op), arguments) + printer.bundles(op, count)

    def declaration(self, op: Op) -> str:
        """LLVM knows the attributes of an intrinsic, so they need not be written."""
        types = [str(operand.type) for operand in op.operands[: self._count_arguments(op)]]
        for each in self.signature.immediates:
            types.insert(each.place, f"{each.type} immarg")
        result = op.result.type if op.results else "void"
        return f"declare {result} @{self.full_name(op)}({', '.join(types)})"

    def _count_arguments(self, op: Op) -> int:
        return len(self.signature.operands if self.takes_bundles else op.operands)


def _value_of(immediate: Immediate, site: CallSite, spelling: str) -> int:
    """An op holds an immediate as its bits, and leaves out one that is 0."""
    name, place = immediate.name, immediate.place
    given = site.arguments[place] if place < len(site.arguments) else None
    if not (given and given.op and given.meaning == "constant" and given.type == immediate.type):
        wanted = "i1 true or i1 false" if immediate.type == I1 else f"a constant {immediate.type}"
        raise InvalidProgram(
            f"argument {place + 1} of {spelling}, {name}, must be {wanted}.", site.position
        )
    if any(find(site.promises.of_argument(place), word) for word in ("range", "returned")):
        raise NotModeled(f"an attribute on {name} is not modeled.", site.position)
    number = given.op.attributes["value"]
    assert isinstance(number, int)
    return number


class ImmediateProperty(Attribute):
    """`is_zero_poison = true` or `rw = 0 : i32`: how MLIR writes an immediate."""

    def __init__(self, type: Type, mlir_name: str = "") -> None:
        super().__init__(mlir_name)
        self.type = type

    def parse(self, reader: Reader, draft: Draft) -> Hashable:
        number = reader.values.boolean() if self.type == I1 else reader.values.number().unsigned
        return number or None

    def entries(self, printer: Printer, op: Op) -> list[str]:
        value = op.attributes.get(self.name, 0)
        text = str(bool(value)).lower() if self.type == I1 else f"{value} : {self.type}"
        return [f"{self.mlir_name or self.name} = {text}"]


def generic_format(signature: Signature, **declarations: Any) -> Format:
    """`"llvm.intr.abs"(%a) <{is_int_min_poison = true}> : (i8) -> i8`"""
    immediates = sorted(signature.immediates, key=lambda each: each.name)
    declarations |= {
        each.name: ImmediateProperty(each.type)
        for each in immediates
        if each.name not in declarations
    }
    values = "arguments* ->" + " result" * bool(signature.results)
    return llvm_format(values, None, fast_math=IfFastMath(), **declarations)


_LIKE_A_CALL = llvm_format(
    "arguments* -> result",
    "`(` $arguments `)` attr-dict `:` functional-type(operands, results)",
    fast_math=IfFastMath(),
)


def intrinsic_format(signature: Signature) -> Format:
    """MLIR writes an intrinsic like a call if it gives one value and has no immediates."""
    is_plain = len(signature.results) == 1 and not signature.immediates
    return _LIKE_A_CALL if is_plain else generic_format(signature)
