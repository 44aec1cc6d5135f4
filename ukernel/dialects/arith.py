"""MLIR's arith dialect."""

from __future__ import annotations

from ukernel.dialects.common import (
    arithmetic,
    bitwise,
    casts,
    comparisons,
    floats,
    overflow,
    whole_values,
)
from ukernel.dialects.common.arithmetic import SIGNED_DIVISION, UNSIGNED_DIVISION
from ukernel.dialects.common.fast_math import FAST_MATH
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.rules import require, types_of
from ukernel.ir.traits import PURE, PURE_COMMUTATIVE
from ukernel.ir.types import MemRefType
from ukernel.syntax.mlir.float_forms import FloatCast, FloatComparison, RoundingCast, SameFloats
from ukernel.syntax.mlir.form import Draft, Form
from ukernel.syntax.mlir.forms import Cast, Comparison, SameType, Selection
from ukernel.syntax.mlir.literals import read_literal, show_literal
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader
from ukernel.syntax.mlir.types import show_types


class TypedNumber(Form):
    """`5 : i8`, `true`, `1.5 : f32` or `dense<[1, 2]> : vector<2xi8>`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.properties.read_if_any()
        draft.written_unsigned = reader.tokens.current.kind == "number"
        draft.attributes["value"], type = read_literal(reader.values)
        draft.result_types = [type]
        if reader.tokens.at(":") and reader.tokens.previous.text in ("true", "false"):
            raise draft.invalid("takes true and false without a type.")

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["value"], type = draft.need("value", lambda: read_literal(reader.values))
        if draft.result_types != [type]:
            raise draft.invalid(f"has a value of type {type}, so that must be its result's type.")

    def show(self, printer: Printer, op: Op) -> str:
        return f"arith.constant {show_literal(op)}"


class WithCarry(Form):
    """`%a, %b : i8, i1`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        uses = reader.uses(2)
        reader.colon(draft)
        type = reader.types.read()
        reader.tokens.expect(",")
        draft.operands = reader.resolve(uses, [type, type])
        draft.result_types = [type, reader.types.read()]

    def check(self, op: Op) -> None:
        require(len(op.results) == 2, op, f"{op.spelling} must have 2 results.")

    def show(self, printer: Printer, op: Op) -> str:
        return f"{op.spelling} {printer.values(op.operands)} : {show_types(types_of(op.results))}"


class ElementCast(Cast):
    """A cast that MLIR allows of a memref too, without saying what that does."""

    def complete(self, reader: Reader, draft: Draft) -> None:
        if any(isinstance(type, MemRefType) for type in draft.result_types):
            message = f"{draft.definition.spelling} of a memref is not modeled."
            raise NotModeled(message, draft.position)


ARITH = Dialect(Language.MLIR, "arith")
BINARY, TWO_HALVES, CAST = SameType(), SameType(results=2), Cast()

ARITH.define("arith.constant", whole_values.constant, TypedNumber(), PURE)
ARITH.define("arith.select", whole_values.select, Selection(), PURE)
ARITH.define("arith.cmpi", comparisons.compare, Comparison(), PURE)

ARITH.define("arith.addi", arithmetic.add, BINARY, PURE_COMMUTATIVE, "nsw nuw")
ARITH.define("arith.subi", arithmetic.subtract, BINARY, PURE, "nsw nuw")
ARITH.define("arith.muli", arithmetic.multiply, BINARY, PURE_COMMUTATIVE, "nsw nuw")
ARITH.define("arith.minui", arithmetic.unsigned_min, BINARY, PURE_COMMUTATIVE)
ARITH.define("arith.maxui", arithmetic.unsigned_max, BINARY, PURE_COMMUTATIVE)
ARITH.define("arith.minsi", arithmetic.signed_min, BINARY, PURE_COMMUTATIVE)
ARITH.define("arith.maxsi", arithmetic.signed_max, BINARY, PURE_COMMUTATIVE)

ARITH.define("arith.divui", arithmetic.unsigned_divide, BINARY, UNSIGNED_DIVISION, "exact")
ARITH.define("arith.divsi", arithmetic.signed_divide, BINARY, SIGNED_DIVISION, "exact")
ARITH.define("arith.ceildivui", arithmetic.unsigned_divide_up, BINARY, UNSIGNED_DIVISION)
ARITH.define("arith.ceildivsi", arithmetic.signed_divide_up, BINARY, SIGNED_DIVISION)
# MLIR 22 declares these three Pure, which lets its LICM add UB. We declare the truth.
ARITH.define("arith.floordivsi", arithmetic.signed_divide_down, BINARY, SIGNED_DIVISION)
ARITH.define("arith.remui", arithmetic.unsigned_remainder, BINARY, UNSIGNED_DIVISION)
ARITH.define("arith.remsi", arithmetic.signed_remainder, BINARY, SIGNED_DIVISION)

ARITH.define("arith.addui_extended", overflow.unsigned_add_with_flag, WithCarry(), PURE_COMMUTATIVE)
ARITH.define("arith.mului_extended", overflow.unsigned_full_product, TWO_HALVES, PURE_COMMUTATIVE)
ARITH.define("arith.mulsi_extended", overflow.signed_full_product, TWO_HALVES, PURE_COMMUTATIVE)

ARITH.define("arith.andi", bitwise.bit_and, BINARY, PURE_COMMUTATIVE)
ARITH.define("arith.ori", bitwise.bit_or, BINARY, PURE_COMMUTATIVE)
ARITH.define("arith.xori", bitwise.bit_xor, BINARY, PURE_COMMUTATIVE)
ARITH.define("arith.shli", bitwise.shift_left, BINARY, PURE, "nsw nuw")
ARITH.define("arith.shrui", bitwise.shift_right, BINARY, PURE, "exact")
ARITH.define("arith.shrsi", bitwise.signed_shift_right, BINARY, PURE, "exact")

ARITH.define("arith.trunci", casts.truncate, CAST, PURE, "nsw nuw")
ARITH.define("arith.extui", casts.zero_extend, CAST, PURE)
ARITH.define("arith.extsi", casts.sign_extend, CAST, PURE)
ARITH.define("arith.bitcast", casts.reinterpret, ElementCast(), PURE)
ARITH.define("arith.index_cast", casts.signed_index_cast, ElementCast(), PURE)
ARITH.define("arith.index_castui", casts.unsigned_index_cast, ElementCast(), PURE)

FLOATS = SameFloats()
FLOAT_COMPARISON = FloatComparison(tuple(floats.PREDICATES))

ARITH.define("arith.addf", floats.add, FLOATS, PURE_COMMUTATIVE, FAST_MATH)
ARITH.define("arith.subf", floats.subtract, FLOATS, PURE, FAST_MATH)
ARITH.define("arith.mulf", floats.multiply, FLOATS, PURE_COMMUTATIVE, FAST_MATH)
ARITH.define("arith.divf", floats.divide, FLOATS, PURE, FAST_MATH)
ARITH.define("arith.remf", floats.remainder, FLOATS, PURE, FAST_MATH)
ARITH.define("arith.negf", floats.negate, SameFloats(1), PURE, FAST_MATH)
ARITH.define("arith.cmpf", floats.compare, FLOAT_COMPARISON, PURE, FAST_MATH)
ARITH.define("arith.minimumf", floats.minimum, FLOATS, PURE_COMMUTATIVE, FAST_MATH)
ARITH.define("arith.maximumf", floats.maximum, FLOATS, PURE_COMMUTATIVE, FAST_MATH)
ARITH.define("arith.minnumf", floats.min_number_or_either_zero, FLOATS, PURE_COMMUTATIVE, FAST_MATH)
ARITH.define("arith.maxnumf", floats.max_number_or_either_zero, FLOATS, PURE_COMMUTATIVE, FAST_MATH)

ARITH.define("arith.extf", floats.extend, FloatCast(), PURE, FAST_MATH)
ARITH.define("arith.truncf", floats.truncate, RoundingCast(), PURE, FAST_MATH)
ARITH.define("arith.uitofp", floats.from_unsigned, CAST, PURE)
ARITH.define("arith.sitofp", floats.from_signed, CAST, PURE)
ARITH.define("arith.fptoui", floats.to_unsigned, CAST, PURE)
ARITH.define("arith.fptosi", floats.to_signed, CAST, PURE)
