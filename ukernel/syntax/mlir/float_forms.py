"""The forms of the ops of arith and math that take fast-math flags."""

from __future__ import annotations

from dataclasses import dataclass

from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op
from ukernel.ir.types import I1, with_element
from ukernel.syntax.mlir.form import Draft
from ukernel.syntax.mlir.forms import Cast, Flagged, SameType
from ukernel.syntax.mlir.lexer import read_choice
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader
from ukernel.syntax.mlir.types import show_type

# Each in the order in which MLIR numbers them.
FLAGS = ("reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn")
_ROUNDINGS = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")


def read_fast_math(reader: Reader, draft: Draft) -> None:
    """`<nnan, ninf>`"""
    tokens = reader.tokens
    tokens.expect("<")
    if tokens.at(">"):
        raise tokens.expected("a fast-math flag, such as nnan")
    for _ in tokens.until(">"):
        word = read_choice(tokens, (*FLAGS, "fast", "none"), "a fast-math flag, such as nnan")
        draft.attributes |= {flag: True for flag in FLAGS if word in (flag, "fast")}


def show_fast_math(op: Op) -> str:
    """`<nnan,ninf>`, or nothing."""
    flags = tuple(flag for flag in FLAGS if op.attributes.get(flag))
    return f"<{'fast' if flags == FLAGS else ','.join(flags)}>" if flags else ""


class FastMath(Flagged):
    """A form whose operands may be followed by `fastmath<nnan>`."""

    def read_flags(self, reader: Reader, draft: Draft, before_operands: bool) -> None:
        if not before_operands and reader.tokens.accept("fastmath"):
            read_fast_math(reader, draft)
        elif reader.tokens.current.text in (*FLAGS, "fast"):
            flag = reader.tokens.current.text
            raise draft.invalid(f"takes this flag after its operands, as fastmath<{flag}>.")
        super().read_flags(reader, draft, before_operands)

    def complete(self, reader: Reader, draft: Draft) -> None:
        def read_attribute() -> None:
            reader.tokens.expect("#arith.fastmath")
            read_fast_math(reader, draft)

        draft.properties.take("fastmath", read_attribute)

    def show_operands(self, printer: Printer, op: Op) -> str:
        flags = show_fast_math(op)
        return super().show_operands(printer, op) + (flags and f" fastmath{flags}")


class SameFloats(FastMath, SameType):
    """`%a, %b fastmath<nnan> : f32`"""


class FloatCast(FastMath, Cast):
    """`%a fastmath<nnan> : f16 to f32`"""


class RoundingCast(FloatCast):
    """`%a to_nearest_even : f32 to f16`. That is also how it rounds where it does not say."""

    def read_flags(self, reader: Reader, draft: Draft, before_operands: bool) -> None:
        if not before_operands and reader.tokens.current.text in _ROUNDINGS:
            _require_nearest(draft, reader.tokens.next().text)
        super().read_flags(reader, draft, before_operands)

    def complete(self, reader: Reader, draft: Draft) -> None:
        if number := draft.properties.take("roundingmode", reader.values.number):
            if number.unsigned >= len(_ROUNDINGS):
                raise draft.invalid(f"has no rounding mode {number.unsigned}.")
            _require_nearest(draft, _ROUNDINGS[number.unsigned])
        super().complete(reader, draft)


def _require_nearest(draft: Draft, rounding: str) -> None:
    if rounding != "to_nearest_even":
        raise NotModeled(f"the rounding mode {rounding} is not modeled.", draft.position)


@dataclass(frozen=True)
class FloatComparison(FastMath):
    """`olt, %a, %b fastmath<nnan> : f32`"""

    # In the order in which the generic form numbers them.
    predicates: tuple[str, ...]

    def read(self, reader: Reader, draft: Draft) -> None:
        what = "a comparison of floats, such as oeq or ult"
        draft.attributes["predicate"] = read_choice(reader.tokens, self.predicates, what)
        reader.tokens.expect(",")
        uses = reader.uses(2)
        self.read_flags(reader, draft, before_operands=False)
        reader.colon(draft)
        type = reader.types.read()
        draft.operands = reader.resolve(uses, [type, type])
        draft.result_types = [with_element(type, I1)]

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["predicate"] = draft.need(
            "predicate", lambda: reader.values.numbered(self.predicates, "a predicate")
        )

    def show(self, printer: Printer, op: Op) -> str:
        name, operands = self.show_operands(printer, op).split(" ", 1)
        type = show_type(op.operands[0].type)
        return f"{name} {op.attributes['predicate']}, {operands} : {type}"
