"""How one definition serves both spellings of an op: `spirv.IAdd` in MLIR, `OpIAdd` in assembly."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ukernel.ir.dialect_types import Composite, holds_booleans, holds_integers, is_spirv_type
from ukernel.ir.nodes import Op
from ukernel.ir.registry import Dialect, Language, Meaning, Suits
from ukernel.ir.rules import require
from ukernel.ir.traits import Traits
from ukernel.ir.types import I1, IntegerType, Type
from ukernel.syntax.mlir.form import Form, TypeLimit
from ukernel.syntax.spirv.form import InstructionForm

DIALECT = Dialect(Language.MLIR, "spirv")
ASSEMBLY = Dialect(Language.SPIRV, "spirv")

# What the last operand of an op must be; for an op that has none, its result.
_ANYTHING = TypeLimit("anything", lambda type: True)
INTEGERS = TypeLimit("integers of 8, 16, 32 or 64 bits", holds_integers)
BOOLEANS = TypeLimit("booleans", holds_booleans)
ONE_INTEGER = TypeLimit("one integer", lambda type: isinstance(type, IntegerType) and type != I1)
COMPOSITES = TypeLimit("a vector, an array or a struct", lambda type: isinstance(type, Composite))

_ONLY_VALUES = InstructionForm()


def _within_spirv(meaning: Meaning, takes: TypeLimit) -> Meaning:
    """The same meaning, on no other types than SPIR-V has."""

    def rule(op: Op) -> None:
        for value in (*op.results, *op.used_values()):
            advice = " Its integers have 8, 16, 32 or 64 bits." * holds_integers(value.type)
            require(is_spirv_type(value.type), op, f"SPIR-V has no type {value.type}.{advice}")
        values = op.results + op.operands
        # The operands of a shift may differ in type, so the last does not speak for the others.
        for value in values if meaning.name in ("shl", "lshr", "ashr") else values[-1:]:
            message = f"{op.spelling} takes {takes.words} here, not {value.type}."
            require(takes.allows(value.type), op, message)
        meaning.type_rule(op)

    return replace(meaning, type_rule=rule)


def define(
    name: str,
    meaning: Meaning,
    traits: Traits,
    in_mlir: Form | None,
    in_assembly: InstructionForm | None = _ONLY_VALUES,
    *,
    takes: TypeLimit = _ANYTHING,
    flags: str = "",
    only: Suits = lambda types, attributes: True,
    specimens: Sequence[str] = (),
) -> None:
    """Define spirv.NAME and OpNAME, or just the one that has a form.

    Several ops may share a meaning. A pass builds the first that allows its types and flags, and
    for which `only` holds. Specimens are written in MLIR, and serialized for the assembly.
    """

    def suits(types: Sequence[Type], attributes: Mapping[str, Hashable]) -> bool:
        has_flags = {key for key, value in attributes.items() if value is True} <= {*flags.split()}
        has_types = all(map(is_spirv_type, types)) and all(map(takes.allows, types[-1:]))
        return has_flags and has_types and only(types, attributes)

    meaning = _within_spirv(meaning, takes)
    for dialect, prefix, form in ((DIALECT, "spirv.", in_mlir), (ASSEMBLY, "Op", in_assembly)):
        if form:
            dialect.define(prefix + name, meaning, form, traits, flags, suits, specimens=specimens)


def spelled(name: str, *how: Any, **options: Any) -> Callable[[Meaning], Meaning]:
    """`define`, as a decorator on the op's meaning."""

    def declare(meaning: Meaning) -> Meaning:
        define(name, meaning, *how, **options)
        return meaning

    return declare


def having(attribute: str, wanted: Hashable) -> Suits:
    return lambda types, attributes: attributes.get(attribute) == wanted


def assembly_specimen(body: str, takes: str = "%uchar", gives: str = "%uchar") -> str:
    """For an op that MLIR's dialect lacks. The body makes %r from the argument %a."""
    return f"""
        %bool = OpTypeBool
        %uchar = OpTypeInt 8 0
        %v2bool = OpTypeVector %bool 2
        %v2uchar = OpTypeVector %uchar 2
        %ptr_uchar = OpTypePointer Function %uchar
        %ptr_v2uchar = OpTypePointer Function %v2uchar
        %signature = OpTypeFunction {gives} {takes}
        %f = OpFunction {gives} None %signature
        %a = OpFunctionParameter {takes}
        %entry = OpLabel
        {body}
        OpReturnValue %r
        OpFunctionEnd"""
