"""SPIR-V's ops on integers and booleans. A meaning stands here only if it differs from LLVM's."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ukernel.dialects.common import arithmetic, bitwise, comparisons
from ukernel.dialects.common.arithmetic import SIGNED_DIVISION, UNSIGNED_DIVISION
from ukernel.dialects.common.forms import booleans_like
from ukernel.dialects.spirv.spellings import BOOLEANS, DIALECT, INTEGERS, define, having
from ukernel.ir import rules
from ukernel.ir.dialect_types import SpirvStruct, holds_integers
from ukernel.ir.nodes import Op
from ukernel.ir.registry import Meaning
from ukernel.ir.rules import BINARY, UNARY, require
from ukernel.ir.traits import PURE, PURE_COMMUTATIVE, Condition, Effects, Traits
from ukernel.ir.types import leaf_widths
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.machine import Machine, on_numbers
from ukernel.syntax.mlir.directives import Fixed, Unit
from ukernel.syntax.mlir.form import TypeLimit
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.spirv.form import InstructionDraft, InstructionForm, Scope
from ukernel.syntax.spirv.instructions import Operands


class _Syntax(NamedTuple):
    """How an op on numbers is written in MLIR: the parts of its format, then of its specimen."""

    signature: str
    text: str
    declarations: Mapping[str, Any]
    operands: str
    types: str


_ONE = _Syntax("a -> result", "$a attr-dict `:` type($a)", {"result": "a"}, "%a", "i8")
_TWO = _Syntax(
    "a, b -> result", "$a `,` $b attr-dict `:` type($a)", {"b": "a", "result": "a"}, "%a, %b", "i8"
)
_ONE_BOOLEAN = _ONE._replace(operands="%c", types="i1")
_TWO_BOOLEANS = _TWO._replace(operands="%c, %d", types="i1")
_DECORATIONS = {"nsw": "no_signed_wrap", "nuw": "no_unsigned_wrap"}
_ONLY_VALUES = InstructionForm()


def _define(
    name: str,
    meaning: Meaning,
    syntax: _Syntax,
    traits: Traits,
    flags: str = "",
    in_assembly: InstructionForm = _ONLY_VALUES,
    **options: Any,
) -> None:
    decorations = {flag: _DECORATIONS[flag] for flag in flags.split()}
    units: dict[str, Any] = {flag: Unit(word) for flag, word in decorations.items()}
    form = Format(syntax.signature, syntax.text, **syntax.declarations, **units)
    specimens = [
        f"%r = spirv.{name} {syntax.operands}{decoration} : {syntax.types}"
        for decoration in ("", *(f" {{{word}}}" for word in decorations.values()))
    ]
    takes = BOOLEANS if syntax.types == "i1" else INTEGERS
    define(
        name,
        meaning,
        traits,
        form,
        in_assembly,
        takes=takes,
        flags=flags,
        specimens=specimens,
        **options,
    )


# Arithmetic

_UNSIGNED_WRAP = "unsigned overflow under NoUnsignedWrap"
_SIGNED_WRAP = "signed overflow under NoSignedWrap"

MAY_WRAP = Traits(Effects.NONE, Condition("if it has no wrap decoration", lambda op: not op.flags))
MAY_WRAP_COMMUTATIVE = replace(MAY_WRAP, commutative=True)


@on_numbers("add", BINARY)
def add(m: Machine, a: Bits, b: Bits, *, nuw: bool = False, nsw: bool = False) -> Bits:
    """The sum, wrapped. Under NoUnsignedWrap or NoSignedWrap, such an overflow is UB."""
    if nuw:
        m.ub_if(arithmetic.unsigned_add_wraps(a, b), _UNSIGNED_WRAP)
    if nsw:
        m.needs_signed_max = True
        m.ub_if(arithmetic.signed_add_wraps(a, b), _SIGNED_WRAP)
    return a + b


@on_numbers("sub", BINARY)
def subtract(m: Machine, a: Bits, b: Bits, *, nuw: bool = False, nsw: bool = False) -> Bits:
    """The difference, wrapped. Under NoUnsignedWrap or NoSignedWrap, such an overflow is UB."""
    if nuw:
        m.ub_if(arithmetic.unsigned_subtract_wraps(a, b), _UNSIGNED_WRAP)
    if nsw:
        m.needs_signed_max = True
        m.ub_if(arithmetic.signed_subtract_wraps(a, b), _SIGNED_WRAP)
    return a - b


@on_numbers("mul", BINARY)
def multiply(m: Machine, a: Bits, b: Bits, *, nuw: bool = False, nsw: bool = False) -> Bits:
    """The product, wrapped. Under NoUnsignedWrap or NoSignedWrap, such an overflow is UB."""
    if nuw:
        m.ub_if(arithmetic.unsigned_multiply_wraps(a, b), _UNSIGNED_WRAP)
    if nsw:
        m.ub_if(arithmetic.signed_multiply_wraps(a, b), _SIGNED_WRAP)
    return a * b


@on_numbers("neg", UNARY, signed=True)
def negate(m: Machine, a: Bits, *, nsw: bool = False) -> Bits:
    """Zero minus the operand. Under NoSignedWrap, to negate the smallest number is UB."""
    if nsw:
        m.ub_if(a == a.signed_min, _SIGNED_WRAP)
    return -a


@on_numbers("smod", BINARY, signed=True)
def signed_modulo(m: Machine, a: Bits, b: Bits) -> Bits:
    """The remainder, with the sign of the divisor. It is UB wherever signed division is."""
    rest = arithmetic.signed_remainder.function(m, a, b)
    return choose((rest != 0) & (rest ^ b).is_negative, rest + b, rest)


DIALECT.declared_in_mlir_22("pure", "IAdd ISub IMul SNegate ShiftLeftLogical")
_define("IAdd", add, _TWO, MAY_WRAP_COMMUTATIVE, "nsw nuw")
_define("ISub", subtract, _TWO, MAY_WRAP, "nsw nuw")
_define("IMul", multiply, _TWO, MAY_WRAP_COMMUTATIVE, "nsw nuw")
_define("SNegate", negate, _ONE, MAY_WRAP, "nsw")
# Division by zero was not always UB in SPIR-V, and MLIR has not caught up.
DIALECT.declared_in_mlir_22("pure", "UDiv UMod SDiv SRem SMod")
_define("UDiv", arithmetic.unsigned_divide, _TWO, UNSIGNED_DIVISION)
_define("UMod", arithmetic.unsigned_remainder, _TWO, UNSIGNED_DIVISION)
_define("SDiv", arithmetic.signed_divide, _TWO, SIGNED_DIVISION)
_define("SRem", arithmetic.signed_remainder, _TWO, SIGNED_DIVISION)
_define("SMod", signed_modulo, _TWO, SIGNED_DIVISION)

# Arithmetic that gives a struct: the low half of the full result, and the high half


def _pair_of_halves(op: Op) -> None:
    rules.require_counts(op, 2, 1)
    rules.require_one_type(op, op.operands)
    half = op.operands[0].type
    rules.require_types(op.results, [SpirvStruct((half, half))], op, f"{op.spelling} gives")


@on_numbers("add.carry", _pair_of_halves)
def add_with_carry(m: Machine, a: Bits, b: Bits) -> tuple[Bits, Bits]:
    """The wrapped sum, and the carry as 0 or 1."""
    return a + b, arithmetic.unsigned_add_wraps(a, b).resize(a.width)


@on_numbers("sub.borrow", _pair_of_halves)
def subtract_with_borrow(m: Machine, a: Bits, b: Bits) -> tuple[Bits, Bits]:
    """The wrapped difference, and the borrow as 0 or 1."""
    return a - b, arithmetic.unsigned_subtract_wraps(a, b).resize(a.width)


unsigned_full_product = replace(arithmetic.unsigned_full_product, type_rule=_pair_of_halves)
signed_full_product = replace(arithmetic.signed_full_product, type_rule=_pair_of_halves)

_A_PAIR = TypeLimit(
    "a struct of two fields", lambda type: isinstance(type, SpirvStruct) and len(type.fields) == 2
)
_HALVES = _TWO._replace(
    text="$a `,` $b attr-dict `:` type($result)",
    declarations={"a": lambda result: result.fields[0], "b": "a", "result": _A_PAIR},
    types="!spirv.struct<(i8, i8)>",
)
_define("IAddCarry", add_with_carry, _HALVES, PURE_COMMUTATIVE)
_define("ISubBorrow", subtract_with_borrow, _HALVES, PURE)
_define("UMulExtended", unsigned_full_product, _HALVES, PURE_COMMUTATIVE)
_define("SMulExtended", signed_full_product, _HALVES, PURE_COMMUTATIVE)

# Bits and booleans


@on_numbers("not", UNARY)
def bit_not(m: Machine, a: Bits) -> Bits:
    """Every bit flipped."""
    return ~a


class _BitCount(InstructionForm):
    def read(self, scope: Scope, text: Operands, draft: InstructionDraft) -> None:
        super().read(scope, text, draft)
        if leaf_widths(draft.operands[0].type)[0] != leaf_widths(draft.result_types[0])[0]:
            raise text.instruction.not_modeled("with a result of another width")


_define("BitwiseAnd", bitwise.bit_and, _TWO, PURE_COMMUTATIVE)
_define("BitwiseOr", bitwise.bit_or, _TWO, PURE_COMMUTATIVE)
_define("BitwiseXor", bitwise.bit_xor, _TWO, PURE_COMMUTATIVE)
_define("Not", bit_not, _ONE, PURE)
_define("BitCount", bitwise.count_ones, _ONE, PURE, in_assembly=_BitCount(values=1))
_define("BitReverse", bitwise.reverse_bits, _ONE, PURE)
_define("LogicalAnd", bitwise.bit_and, _TWO_BOOLEANS, PURE_COMMUTATIVE)
_define("LogicalOr", bitwise.bit_or, _TWO_BOOLEANS, PURE_COMMUTATIVE)
_define("LogicalNot", bit_not, _ONE_BOOLEAN, PURE)

# Shifts


def _shift(op: Op) -> None:
    rules.require_counts(op, 2, 1)
    rules.require_one_type(op, op.operands[:1] + op.results)
    rules.require_one_shape(op, op.operands)


def _places(m: Machine, a: Bits, amount: Bits) -> Bits:
    """How far to shift, in the width of `a`. The amount may have another, so it is capped first."""
    too_far = amount >= a.width
    m.poison_if(too_far, "a shift by the width or more", setting="shift")
    return choose(too_far, a.like(a.width), amount.resize(a.width))


@on_numbers("shl", _shift)
def shift_left(m: Machine, a: Bits, amount: Bits, *, nuw: bool = False, nsw: bool = False) -> Bits:
    """Shift left. An amount of the width or more gives poison. Under NoUnsignedWrap or
    NoSignedWrap, such an overflow is UB."""
    places = _places(m, a, amount)
    shifted, loses_all = a << places, (places == a.width) & (a != 0)
    if nuw:
        m.ub_if(loses_all | (shifted >> places != a), _UNSIGNED_WRAP)
    if nsw:
        m.ub_if(loses_all | (shifted.signed_shift_right(places) != a), _SIGNED_WRAP)
    return shifted


@on_numbers("lshr", _shift)
def shift_right(m: Machine, a: Bits, amount: Bits) -> Bits:
    """Shift right, filling with zeros. An amount of the width or more gives poison."""
    return a >> _places(m, a, amount)


@on_numbers("ashr", _shift, signed=True)
def signed_shift_right(m: Machine, a: Bits, amount: Bits) -> Bits:
    """Shift right, filling with the sign bit. An amount of the width or more gives poison."""
    return a.signed_shift_right(_places(m, a, amount))


_SHIFT = _TWO._replace(
    text="$a `,` $b attr-dict `:` type($a) `,` type($b)",
    declarations={"result": "a"},
    types="i8, i8",
)
_define("ShiftLeftLogical", shift_left, _SHIFT, MAY_WRAP, "nsw nuw")
_define("ShiftRightLogical", shift_right, _SHIFT, PURE)
_define("ShiftRightArithmetic", signed_shift_right, _SHIFT, PURE)

# Comparisons. Each predicate has an op of its own.


def _define_comparison(name: str, predicate: str, syntax: _Syntax = _TWO) -> None:
    declarations = {"b": "a", "result": booleans_like, "predicate": Fixed(predicate)}
    syntax = syntax._replace(declarations=declarations)
    form, only = InstructionForm(implied={"predicate": predicate}), having("predicate", predicate)
    _define(name, comparisons.compare, syntax, PURE, in_assembly=form, only=only)


_define_comparison("LogicalEqual", "eq", _TWO_BOOLEANS)
_define_comparison("LogicalNotEqual", "ne", _TWO_BOOLEANS)
_define_comparison("IEqual", "eq")
_define_comparison("INotEqual", "ne")
for _sign in "SU":
    _define_comparison(f"{_sign}LessThan", f"{_sign.lower()}lt")
    _define_comparison(f"{_sign}LessThanEqual", f"{_sign.lower()}le")
    _define_comparison(f"{_sign}GreaterThan", f"{_sign.lower()}gt")
    _define_comparison(f"{_sign}GreaterThanEqual", f"{_sign.lower()}ge")

# Conversions


def _conversion(op: Op) -> None:
    rules.require_counts(op, 1, 1)
    rules.require_one_shape(op, op.operands + op.results)
    before, after = op.operands[0], op.result
    require(holds_integers(after.type), op, f"{op.spelling} gives integers, not {after.type}.")
    differ = rules.element_width_of(before, op) != rules.element_width_of(after, op)
    require(differ, op, f"{op.spelling} must change the width, which is that of {after.type}.")


@on_numbers("uconvert", _conversion)
def unsigned_convert(m: Machine, a: Bits) -> Bits:
    """To another width, dropping high bits or adding zeros."""
    return a.resize(m.result_width)


@on_numbers("sconvert", _conversion, signed=True)
def signed_convert(m: Machine, a: Bits) -> Bits:
    """To another width, dropping high bits or adding copies of the sign bit."""
    return a.signed_resize(m.result_width)


_CONVERSION = _ONE._replace(
    text="$a attr-dict `:` type($a) `to` type($result)", declarations={}, types="i8 to i16"
)
_define("UConvert", unsigned_convert, _CONVERSION, PURE)
_define("SConvert", signed_convert, _CONVERSION, PURE)
