"""MLIR's arith dialect."""

from ukernel.dialects.common import arithmetic, bitwise, casts, comparisons, floats, whole_values
from ukernel.dialects.common.arithmetic import SIGNED_DIVISION, UNSIGNED_DIVISION
from ukernel.dialects.common.fast_math import FAST_MATH
from ukernel.dialects.common.forms import Cast, Elementwise, FastMath, SameType, booleans_like
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.traits import PURE, PURE_COMMUTATIVE
from ukernel.ir.types import I1, MemRefType
from ukernel.syntax.mlir.directives import Attribute, Choice, Directive
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.form import Form
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.literals import read_literal, show_literal
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader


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


class _SelectTypes(Directive):
    """`vector<2xi1>, vector<2xi8>`. The condition's type may be left out if it is i1."""

    def read(self, reader: Reader, draft: Draft) -> None:
        first = reader.types.read()
        condition, result = (
            (first, reader.types.read()) if reader.tokens.accept(",") else (I1, first)
        )
        draft.named_types |= {"condition": [condition], "result": [result]}

    def show(self, printer: Printer, op: Op) -> str:
        condition = op.operands[0]
        return printer.types([op.result] if condition.type == I1 else [condition, op.result])


class _Rounding(Attribute):
    """Only `to_nearest_even` is modeled, which is also how an op rounds that does not say."""

    # In the order in which the generic form numbers them.
    MODES = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")

    def parse(self, reader: Reader, draft: Draft) -> None:
        if reader.tokens.current.text in self.MODES:
            self._require_nearest(draft, reader.tokens.next().text)

    def parse_entry(self, reader: Reader, draft: Draft) -> None:
        number = reader.values.number().unsigned
        if number >= len(self.MODES):
            raise draft.invalid(f"has no rounding mode {number}.")
        self._require_nearest(draft, self.MODES[number])

    def _require_nearest(self, draft: Draft, mode: str) -> None:
        if mode != "to_nearest_even":
            raise NotModeled(f"the rounding mode {mode} is not modeled.", draft.position)


class ElementCast(Cast):
    """A cast that MLIR allows of a memref too, without saying what that does."""

    def complete(self, reader: Reader, draft: Draft) -> None:
        if any(isinstance(type, MemRefType) for type in draft.result_types):
            message = f"{draft.definition.spelling} of a memref is not modeled."
            raise NotModeled(message, draft.position)


def _comparison(predicate: Choice, flags: FastMath | None = None) -> Format:
    return Elementwise(
        "a, b -> result",
        "$predicate `,` $a `,` $b $flags attr-dict `:` type($a)",
        flags,
        predicate=predicate,
        b="a",
        result=booleans_like,
    )


BINARY, CAST = SameType(2), Cast()
COMPARISON = _comparison(Choice(comparisons.PREDICATES, "a comparison, such as eq or slt"))
SELECT = Format(
    "condition, a, b -> result",
    "$condition `,` $a `,` $b attr-dict `:` custom<Types>(type($condition), type($result))",
    Types=_SelectTypes(),
    a="result",
    b="result",
)
WITH_CARRY = Format(
    "a, b -> sum, carry", "$a `,` $b attr-dict `:` type($sum) `,` type($carry)", a="sum", b="sum"
)
TWO_HALVES = Elementwise(
    "a, b -> low, high", "$a `,` $b $flags attr-dict `:` type($a)", b="a", low="a", high="a"
)

ARITH = Dialect(Language.MLIR, "arith")

ARITH.define("arith.constant", whole_values.constant, TypedNumber(), PURE)
ARITH.define("arith.select", whole_values.select, SELECT, PURE)
ARITH.define("arith.cmpi", comparisons.compare, COMPARISON, PURE)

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
# These three may be UB, so to call them pure lets LICM add UB.
ARITH.declared_in_mlir_22("pure", "floordivsi remui remsi")
ARITH.define("arith.floordivsi", arithmetic.signed_divide_down, BINARY, SIGNED_DIVISION)
ARITH.define("arith.remui", arithmetic.unsigned_remainder, BINARY, UNSIGNED_DIVISION)
ARITH.define("arith.remsi", arithmetic.signed_remainder, BINARY, SIGNED_DIVISION)

ARITH.define(
    "arith.addui_extended", arithmetic.unsigned_add_with_flag, WITH_CARRY, PURE_COMMUTATIVE
)
ARITH.define("arith.mului_extended", arithmetic.unsigned_full_product, TWO_HALVES, PURE_COMMUTATIVE)
ARITH.define("arith.mulsi_extended", arithmetic.signed_full_product, TWO_HALVES, PURE_COMMUTATIVE)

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

FLOATS = SameType(2, flags=FastMath())
FLOAT_COMPARISON = _comparison(
    Choice(floats.PREDICATES, "a comparison of floats, such as oeq or ult"), FastMath()
)
ROUNDING_CAST = Elementwise(
    "a -> result",
    "$a $roundingmode $flags attr-dict `:` type($a) `to` type($result)",
    FastMath(),
    roundingmode=_Rounding(optional=True),
)

ARITH.define("arith.addf", floats.add, FLOATS, PURE_COMMUTATIVE, FAST_MATH)
ARITH.define("arith.subf", floats.subtract, FLOATS, PURE, FAST_MATH)
ARITH.define("arith.mulf", floats.multiply, FLOATS, PURE_COMMUTATIVE, FAST_MATH)
ARITH.define("arith.divf", floats.divide, FLOATS, PURE, FAST_MATH)
ARITH.define("arith.remf", floats.remainder, FLOATS, PURE, FAST_MATH)
ARITH.define("arith.negf", floats.negate, SameType(1, flags=FastMath()), PURE, FAST_MATH)
ARITH.define("arith.cmpf", floats.compare, FLOAT_COMPARISON, PURE, FAST_MATH)
ARITH.define("arith.minimumf", floats.minimum, FLOATS, PURE_COMMUTATIVE, FAST_MATH)
ARITH.define("arith.maximumf", floats.maximum, FLOATS, PURE_COMMUTATIVE, FAST_MATH)
ARITH.define("arith.minnumf", floats.min_number_or_either_zero, FLOATS, PURE_COMMUTATIVE, FAST_MATH)
ARITH.define("arith.maxnumf", floats.max_number_or_either_zero, FLOATS, PURE_COMMUTATIVE, FAST_MATH)

ARITH.define("arith.extf", floats.extend, Cast(flags=FastMath()), PURE, FAST_MATH)
ARITH.define("arith.truncf", floats.truncate, ROUNDING_CAST, PURE, FAST_MATH)
ARITH.define("arith.uitofp", floats.from_unsigned, CAST, PURE)
ARITH.define("arith.sitofp", floats.from_signed, CAST, PURE)
ARITH.define("arith.fptoui", floats.to_unsigned, CAST, PURE)
ARITH.define("arith.fptosi", floats.to_signed, CAST, PURE)
