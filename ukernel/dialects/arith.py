"""MLIR's arith dialect, on integers."""

from __future__ import annotations

from ukernel.dialects import arithmetic, bitwise, casts, comparisons, overflow, whole_values
from ukernel.dialects.arithmetic import SIGNED_DIVISION, UNSIGNED_DIVISION
from ukernel.ir.nodes import Constant, Op
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.rules import require, types_of
from ukernel.ir.traits import PURE, PURE_COMMUTATIVE
from ukernel.syntax.mlir.attributes import show_number
from ukernel.syntax.mlir.form import Draft, Form
from ukernel.syntax.mlir.forms import Cast, Comparison, SameType, Selection
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader
from ukernel.syntax.mlir.types import show_types


class TypedNumber(Form):
    """`5 : i8` or `true`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.properties.read_if_any()
        draft.written_unsigned = reader.tokens.current.kind == "number"
        draft.attributes["value"], type = reader.values.number()
        draft.result_types = [type]
        if reader.tokens.at(":") and reader.tokens.previous.text in ("true", "false"):
            raise draft.invalid("takes true and false without a type.")

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["value"], type = draft.need("value", reader.values.number)
        if draft.result_types != [type]:
            raise draft.invalid(f"has a value of type {type}, so that must be its result's type.")

    def show(self, printer: Printer, op: Op) -> str:
        assert isinstance(op.result, Constant)
        return f"arith.constant {show_number(op.result)}"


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
ARITH.define("arith.bitcast", casts.reinterpret, CAST, PURE)
ARITH.define("arith.index_cast", casts.signed_index_cast, CAST, PURE)
ARITH.define("arith.index_castui", casts.unsigned_index_cast, CAST, PURE)
