"""SPIR-V on integers and booleans, twice: as MLIR's spirv dialect, and as SPIR-V's own assembly."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

from ukernel.dialects import spirv_composites as composites
from ukernel.dialects import spirv_control as constructs
from ukernel.dialects import spirv_integers as integers
from ukernel.dialects import spirv_variables as variables
from ukernel.dialects.common import arithmetic, bitwise, comparisons, control, whole_values
from ukernel.dialects.common.arithmetic import SIGNED_DIVISION, UNSIGNED_DIVISION
from ukernel.dialects.spirv_integers import MAY_WRAP, MAY_WRAP_COMMUTATIVE
from ukernel.ir.dialect_types import Composite, holds_booleans, holds_integers, is_spirv_type
from ukernel.ir.nodes import Op
from ukernel.ir.registry import Dialect, Language, Meaning, Suits
from ukernel.ir.rules import require
from ukernel.ir.traits import (
    ALLOCATES,
    CALLING,
    NO_EFFECTS,
    OPAQUE,
    PURE,
    PURE_COMMUTATIVE,
    READS_MEMORY,
    WRITES_MEMORY,
    Traits,
)
from ukernel.ir.types import I1, IntegerType, Type
from ukernel.syntax.mlir import control_forms, forms
from ukernel.syntax.mlir import spirv_composite_forms as of_composites
from ukernel.syntax.mlir import spirv_control_forms as of_control
from ukernel.syntax.mlir import spirv_forms as of_values
from ukernel.syntax.mlir.form import Form
from ukernel.syntax.spirv import forms as text

DIALECT = Dialect(Language.MLIR, "spirv")
ASSEMBLY = Dialect(Language.SPIRV, "spirv")


@dataclass(frozen=True)
class Takes:
    """What an op's last operand must be; for an op that has none, its result."""

    words: str
    allows: Callable[[Type], bool]


ANYTHING = Takes("anything", lambda type: True)
INTEGERS = Takes("integers of 8, 16, 32 or 64 bits", holds_integers)
BOOLEANS = Takes("booleans", holds_booleans)
ONE_INTEGER = Takes("one integer", lambda type: isinstance(type, IntegerType) and type != I1)
COMPOSITES = Takes("a vector, an array or a struct", lambda type: isinstance(type, Composite))


def _within_spirv(meaning: Meaning, takes: Takes) -> Meaning:
    """The same meaning, on no other types than SPIR-V has."""

    def rule(op: Op) -> None:
        for value in (*op.results, *op.used_values()):
            advice = " Its integers have 8, 16, 32 or 64 bits." * holds_integers(value.type)
            require(is_spirv_type(value.type), op, f"SPIR-V has no type {value.type}.{advice}")
        values = op.results + op.operands
        for value in values if meaning.name in ("shl", "lshr", "ashr") else values[-1:]:
            message = f"{op.spelling} takes {takes.words} here, not {value.type}."
            require(takes.allows(value.type), op, message)
        meaning.type_rule(op)

    return replace(meaning, type_rule=rule)


def define(
    name: str,
    meaning: Meaning,
    takes: Takes,
    traits: Traits,
    in_mlir: Form | None,
    in_assembly: text.Form | None = text.OPERANDS,
    flags: str = "",
    only: Suits = lambda types, attributes: True,
) -> None:
    """Define spirv.NAME and OpNAME, or just the one that has a form."""

    def suits(types: Sequence[Type], attributes: Mapping[str, Hashable]) -> bool:
        has_flags = {key for key, value in attributes.items() if value is True} <= {*flags.split()}
        has_types = all(map(is_spirv_type, types)) and all(map(takes.allows, types[-1:]))
        return has_flags and has_types and only(types, attributes)

    meaning = _within_spirv(meaning, takes)
    if in_mlir:
        DIALECT.define(f"spirv.{name}", meaning, in_mlir, traits, flags, suits)
    if in_assembly:
        ASSEMBLY.define(f"Op{name}", meaning, in_assembly, traits, flags, suits)


def _with(name: str, wanted: Hashable) -> Suits:
    return lambda types, attributes: attributes.get(name) == wanted


def define_comparison(name: str, predicate: str, takes: Takes = INTEGERS) -> None:
    in_mlir, in_assembly = of_values.Comparison(predicate=predicate), text.Comparison(predicate)
    only = _with("predicate", predicate)
    define(name, comparisons.compare, takes, PURE, in_mlir, in_assembly, only=only)


ONE, TWO = of_values.Operands(1), of_values.Operands(2)
SHIFT, HALVES, CAST = of_values.Shift(), of_values.Halves(), forms.Cast()
CONSTANT, WRAPS = whole_values.constant, "nsw nuw"

define("Constant", CONSTANT, ANYTHING, PURE, of_values.Literal(), None)
define("Constant", CONSTANT, ONE_INTEGER, PURE, None, text.CONSTANT)
define("ConstantComposite", CONSTANT, COMPOSITES, PURE, None, text.CONSTANT)
define("ConstantTrue", CONSTANT, BOOLEANS, PURE, None, text.CONSTANT, only=_with("value", 1))
define("ConstantFalse", CONSTANT, BOOLEANS, PURE, None, text.CONSTANT, only=_with("value", 0))
define("ConstantNull", CONSTANT, ANYTHING, PURE, None, text.CONSTANT, only=_with("value", 0))
define("Undef", whole_values.undef, ANYTHING, PURE, forms.OnlyType())
# From the extension SPV_KHR_poison_freeze, which MLIR 22 lacks.
define("PoisonKHR", whole_values.poison, ANYTHING, PURE, None)
define("FreezeKHR", whole_values.freeze, ANYTHING, PURE, None)
define("CopyObject", composites.copy, ANYTHING, PURE, None)
define("Select", whole_values.select, ANYTHING, PURE, of_values.Selection())

define("IAdd", integers.add, INTEGERS, MAY_WRAP_COMMUTATIVE, TWO, flags=WRAPS)
define("ISub", integers.subtract, INTEGERS, MAY_WRAP, TWO, flags=WRAPS)
define("IMul", integers.multiply, INTEGERS, MAY_WRAP_COMMUTATIVE, TWO, flags=WRAPS)
define("SNegate", integers.negate, INTEGERS, MAY_WRAP, ONE, flags="nsw")
# MLIR 22 declares these five Pure, as they were before division by zero became UB.
define("UDiv", arithmetic.unsigned_divide, INTEGERS, UNSIGNED_DIVISION, TWO)
define("UMod", arithmetic.unsigned_remainder, INTEGERS, UNSIGNED_DIVISION, TWO)
define("SDiv", arithmetic.signed_divide, INTEGERS, SIGNED_DIVISION, TWO)
define("SRem", arithmetic.signed_remainder, INTEGERS, SIGNED_DIVISION, TWO)
define("SMod", integers.signed_modulo, INTEGERS, SIGNED_DIVISION, TWO)
define("IAddCarry", integers.add_with_carry, INTEGERS, PURE_COMMUTATIVE, HALVES)
define("ISubBorrow", integers.subtract_with_borrow, INTEGERS, PURE, HALVES)
define("UMulExtended", integers.unsigned_full_product, INTEGERS, PURE_COMMUTATIVE, HALVES)
define("SMulExtended", integers.signed_full_product, INTEGERS, PURE_COMMUTATIVE, HALVES)

define("BitwiseAnd", bitwise.bit_and, INTEGERS, PURE_COMMUTATIVE, TWO)
define("BitwiseOr", bitwise.bit_or, INTEGERS, PURE_COMMUTATIVE, TWO)
define("BitwiseXor", bitwise.bit_xor, INTEGERS, PURE_COMMUTATIVE, TWO)
define("Not", integers.bit_not, INTEGERS, PURE, ONE)
define("BitCount", bitwise.count_ones, INTEGERS, PURE, ONE, text.BitCount())
define("BitReverse", bitwise.reverse_bits, INTEGERS, PURE, ONE)
define("ShiftLeftLogical", integers.shift_left, INTEGERS, MAY_WRAP, SHIFT, flags=WRAPS)
define("ShiftRightLogical", integers.shift_right, INTEGERS, PURE, SHIFT)
define("ShiftRightArithmetic", integers.signed_shift_right, INTEGERS, PURE, SHIFT)

define("LogicalAnd", bitwise.bit_and, BOOLEANS, PURE_COMMUTATIVE, TWO)
define("LogicalOr", bitwise.bit_or, BOOLEANS, PURE_COMMUTATIVE, TWO)
define("LogicalNot", integers.bit_not, BOOLEANS, PURE, ONE)
define("Any", composites.any_true, BOOLEANS, PURE, None)
define("All", composites.all_true, BOOLEANS, PURE, None)

define_comparison("LogicalEqual", "eq", BOOLEANS)
define_comparison("LogicalNotEqual", "ne", BOOLEANS)
define_comparison("IEqual", "eq")
define_comparison("INotEqual", "ne")
for _sign in "SU":
    define_comparison(f"{_sign}LessThan", f"{_sign.lower()}lt")
    define_comparison(f"{_sign}LessThanEqual", f"{_sign.lower()}le")
    define_comparison(f"{_sign}GreaterThan", f"{_sign.lower()}gt")
    define_comparison(f"{_sign}GreaterThanEqual", f"{_sign.lower()}ge")

define("UConvert", integers.unsigned_convert, INTEGERS, PURE, CAST)
define("SConvert", integers.signed_convert, INTEGERS, PURE, CAST)
define("Bitcast", composites.repack, INTEGERS, PURE, of_values.Bitcast())

DYNAMIC, ACCESS = of_composites.DynamicAccess(), of_composites.Access()
EXTRACT = of_composites.Extraction(), text.Indexed(1)
INSERT = of_composites.Insertion(), text.Indexed(2, swapped=True)
SHUFFLE = of_composites.Shuffle(), text.Indexed(2)

define("CompositeConstruct", composites.construct, ANYTHING, PURE, of_composites.Construction())
define("CompositeExtract", composites.extract, COMPOSITES, PURE, *EXTRACT)
define("CompositeInsert", composites.insert, ANYTHING, PURE, *INSERT)
define("VectorShuffle", composites.shuffle, COMPOSITES, PURE, *SHUFFLE)
# An index out of range is UB, though MLIR 22 declares these three Pure.
define("VectorExtractDynamic", composites.extract_dynamic, ONE_INTEGER, NO_EFFECTS, DYNAMIC)
define("VectorInsertDynamic", composites.insert_dynamic, ONE_INTEGER, NO_EFFECTS, DYNAMIC)
define("AccessChain", variables.access_chain, ANYTHING, NO_EFFECTS, of_composites.AccessChain())
define("InBoundsAccessChain", variables.access_chain, ANYTHING, NO_EFFECTS, None)

define("Variable", variables.variable, ANYTHING, ALLOCATES, of_composites.Variable(), text.VARIABLE)
define("Load", variables.load, ANYTHING, READS_MEMORY, ACCESS, text.Access(1))
define("Store", variables.store, ANYTHING, WRITES_MEMORY, ACCESS, text.Access(2))

GOTO = control_forms.Branch(), text.Branch()
BRANCH = of_control.ConditionalBranch(), text.ConditionalBranch()
SWITCH = control_forms.Switch(cases_attribute="literals"), text.Switch()
RETURN = of_control.Return(0), text.Return(0)
RETURN_VALUE = of_control.Return(1), text.Return(1)
SELECTION = of_control.Construct("selection_control", ("Flatten", "DontFlatten"))
LOOP = of_control.Construct("loop_control", ("Unroll", "DontUnroll"))

define("Branch", control.goto, ANYTHING, OPAQUE, *GOTO)
define("BranchConditional", control.branch, BOOLEANS, OPAQUE, *BRANCH)
define("Switch", control.switch, ONE_INTEGER, OPAQUE, *SWITCH)
define("Return", constructs.give_back, ANYTHING, OPAQUE, *RETURN, only=lambda t, _: not t)
define("ReturnValue", constructs.give_back, ANYTHING, OPAQUE, *RETURN_VALUE)
define("Unreachable", control.unreachable, ANYTHING, OPAQUE, Form(), text.Return(0))
define("FunctionCall", control.call, ANYTHING, CALLING, of_control.Call(), text.Call())
define("mlir.selection", constructs.selection, ANYTHING, constructs.SELECTION, SELECTION, None)
define("mlir.loop", constructs.loop, ANYTHING, constructs.LOOP, LOOP, None)
define("mlir.merge", constructs.merge, ANYTHING, OPAQUE, control_forms.Handover(), None)
