"""LLVM's literals, and its instructions that move a value as a whole."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

from ukernel.dialects.common import whole_values
from ukernel.dialects.common.fast_math import FAST_MATH, float_width_of, under_flags
from ukernel.dialects.common.forms import FAST_MATH_FLAGS, OnlyType
from ukernel.dialects.common.whole_values import select
from ukernel.dialects.llvm.family import Family
from ukernel.dialects.llvm.forms import UNARY, FastMathFlags, Forms, Operands, llvm_format
from ukernel.ir.errors import InvalidProgram, Position
from ukernel.ir.nodes import Op
from ukernel.ir.registry import Definition, Language, definitions
from ukernel.ir.rules import numbers_of, require_counts, require_one_type, require_types, types_of
from ukernel.ir.traits import PURE
from ukernel.ir.types import ArrayType, StructType, Type, leaf_widths, parts_of
from ukernel.records import record
from ukernel.semantics.bits import Bits
from ukernel.semantics.configurable_ub import compute_as_settled
from ukernel.semantics.elementwise import elementwise
from ukernel.semantics.floating_point.floats import FloatBits
from ukernel.semantics.flow import Flow, SymbolicValue, on_values, slots_of
from ukernel.semantics.machine import Machine
from ukernel.syntax.mlir.directives import Integers
from ukernel.syntax.mlir.form import NO_INDEX, Form

if TYPE_CHECKING:
    from ukernel.syntax.llvm.form import InstructionPrinter, InstructionReader
    from ukernel.syntax.mlir.draft import Draft
    from ukernel.syntax.mlir.literals import Literal
    from ukernel.syntax.mlir.printer import Printer
    from ukernel.syntax.mlir.reader import Reader

ops = Family(__name__)

# Literals. LLVM IR writes one where it is used (see syntax/llvm/literals.py), and MLIR as an op.


class _NumberInParentheses(Form):
    """`(5 : i8) : i8`, `(1.5 : f32) : f32` or `(dense<[1, 2]> : vector<2xi8>) : vector<2xi8>`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        reader.tokens.expect("(")
        draft.written_unsigned = reader.tokens.current.kind == "number"
        literal = self._read_literal(reader)
        reader.tokens.expect(")")
        reader.colon(draft)
        draft.result_types = [reader.types.read()]
        self._set_value(draft, literal)

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        self._set_value(draft, draft.need("value", lambda: self._read_literal(reader)))

    def _read_literal(self, reader: Reader) -> Literal:
        from ukernel.syntax.mlir.literals import read_literal

        return read_literal(reader.values)

    def _set_value(self, draft: Draft, literal: Literal) -> None:
        if len(draft.result_types) != 1:
            raise draft.invalid("must have 1 result.")
        (type,) = draft.result_types
        draft.attributes["value"] = literal.value_as(type, draft.position)
        draft.written_unsigned &= leaf_widths(literal.type) == leaf_widths(type)

    def show(self, printer: Printer, op: Op) -> str:
        from ukernel.syntax.mlir.literals import as_tensor, show_literal

        written = op
        if isinstance(op.result.type, ArrayType):
            written = Op(op.definition, (), [as_tensor(op.result.type)], op.attributes)
        return f"{op.spelling}({show_literal(written)}) : {printer.types(op.results)}"


@on_values("zero", lambda op: require_counts(op, 0, 1))
def zero(flow: Flow) -> SymbolicValue:
    """The number 0, null, or a value with 0 in every part."""
    return flow.constant(flow.op.result.type, 0)


def _fields(op: Op) -> None:
    require_counts(op, None, 1)
    require_types(op.operands, parts_of(op.result.type), op, "it holds")


@on_values("struct", _fields)
def struct(flow: Flow, *fields: SymbolicValue) -> SymbolicValue:
    """A struct, an array or a vector with these parts."""
    return SymbolicValue(flow.op.result.type, slots_of(fields))


_NUMBER = Forms(None, _NumberInParentheses(limit=NO_INDEX))
_ONLY_TYPE = Forms(None, OnlyType(limit=NO_INDEX))

ops.instruction("constant", whole_values.constant, PURE, _NUMBER, mlir_name="mlir.constant")
ops.instruction("undef", whole_values.undef, PURE, _ONLY_TYPE, mlir_name="mlir.undef")
ops.instruction("poison", whole_values.poison, PURE, _ONLY_TYPE, mlir_name="mlir.poison")
ops.instruction("struct", struct, PURE, Forms(None))
ops.in_mlir.define("llvm.mlir.zero", zero, _ONLY_TYPE.in_mlir, PURE)

# select and freeze


def _selection(op: Op) -> None:
    select.type_rule(op)
    float_width_of(op.result, op)


def _flagged(m: Machine, chosen: Bits, *, flags: tuple[str, ...]) -> Bits:
    return under_flags(m, FloatBits(chosen), list(flags), "result").bits


@on_values("fselect", _selection)
def select_float(flow: Flow, *operands: SymbolicValue, **flags: Hashable) -> SymbolicValue:
    """The arm that the condition chooses. The flags hold for that arm, and not for the other."""

    def apply(element: Sequence[SymbolicValue], types: Sequence[Type]) -> list[SymbolicValue]:
        return compute_as_settled(
            flow, _flagged, element, types, flags=tuple(filter(flags.get, flags))
        )

    chosen: SymbolicValue = select.function(flow, *operands)
    return elementwise(flow, apply, [chosen], [chosen.type])[0]


class _Select(Operands):
    """A select with fast-math flags is an op of its own, so that no rewrite overlooks them."""

    def read(self, source: InstructionReader, definition: Definition) -> Op:
        first = source.tokens.current
        if first.text not in (*FAST_MATH_FLAGS, "fast"):
            return super().read(source, definition)
        op = super().read(source, definitions(Language.LLVM)["select fast"])
        source.require_float_result(types_of(op.results), "select", first)
        return op


_SELECT = llvm_format(
    "condition, a, b -> result",
    "$condition `,` $a `,` $b attr-dict `:` type($condition) `,` type($result)",
    a="result",
    b="result",
    fast_math=FastMathFlags(),
)

ops.instruction("select", whole_values.select, PURE, Forms(_Select(3), _SELECT))
ops.instruction("select fast", select_float, PURE, Forms(_Select(3)), FAST_MATH)
ops.instruction("freeze", whole_values.freeze, PURE, UNARY)

# The fields of structs and arrays


def _field_of(type: Type, indices: Sequence[int], position: Position | None) -> tuple[Type, slice]:
    """The type of the field that the indices lead to, and where it lies among the leaves."""
    start = 0
    for index in indices:
        parts = parts_of(type) if isinstance(type, StructType | ArrayType) else ()
        if not 0 <= index < len(parts):
            raise InvalidProgram(f"{type} has no field {index}.", position)
        start += sum(len(leaf_widths(field)) for field in parts[:index])
        type = parts[index]
    return type, slice(start, start + len(leaf_widths(type)))


def _locate_field(op: Op) -> tuple[Type, slice]:
    indices = op.attributes.get("indices")
    if indices == () and op.definition.language is Language.MLIR:
        raise op.not_modeled(f"{op.spelling} of no field is not modeled.")
    if not isinstance(indices, tuple) or not indices:
        raise op.invalid(f"{op.spelling} needs the number of a field.")
    return _field_of(op.operands[0].type, indices, op.position)


def _extraction(op: Op) -> None:
    require_counts(op, 1, 1)
    require_types(op.results, [_locate_field(op)[0]], op, "the field is")


@on_values("extractvalue", _extraction)
def extract_field(flow: Flow, struct: SymbolicValue, *, indices: tuple[int, ...]) -> SymbolicValue:
    """One field of a struct."""
    type, leaves = _locate_field(flow.op)
    return SymbolicValue(type, struct.slots[leaves])


def _insertion(op: Op) -> None:
    require_counts(op, 2, 1)
    require_one_type(op, op.operands[:1] + op.results)
    require_types(op.operands[1:], [_locate_field(op)[0]], op, "the field is")


@on_values("insertvalue", _insertion)
def insert_field(
    flow: Flow, struct: SymbolicValue, field: SymbolicValue, *, indices: tuple[int, ...]
) -> SymbolicValue:
    """The struct with one field replaced."""
    slots = list(struct.slots)
    slots[_locate_field(flow.op)[1]] = flow.use(field).slots
    return SymbolicValue(struct.type, tuple(slots))


@record
class _FieldAccess:
    """`extractvalue { i8, i1 } %s, 0`, and with a second operand, `insertvalue`."""

    inserts: bool

    def read(self, source: InstructionReader, definition: Definition) -> Op:
        operands = source.operands(2 if self.inserts else 1)
        field, indices = operands[0].type, list[int]()
        while not indices or source.has_more():
            source.tokens.expect(",")
            indices.append(source.index("the number of a field"))
            field, _ = _field_of(field, indices[-1:], source.tokens.previous.position)
        result = operands[0].type if self.inserts else field
        return Op(definition, operands, [result], {"indices": tuple(indices)})

    def show(self, op: Op, printer: InstructionPrinter) -> str:
        indices = numbers_of(op, "indices")
        return f"{op.spelling} {', '.join([printer.operands(op), *map(str, indices)])}"


def _field_type(whole: Type, indices: Sequence[int], draft: Draft) -> Type:
    return _field_of(whole, indices, draft.position)[0]


_EXTRACT = llvm_format(
    "whole -> field",
    "$whole `` $indices attr-dict `:` type($whole)",
    indices=Integers("position"),
    field=_field_type,
)
_INSERT = llvm_format(
    "whole, field -> result",
    "$field `,` $whole `` $indices attr-dict `:` type($whole)",
    indices=Integers("position"),
    field=_field_type,
    result="whole",
)

ops.instruction(
    "extractvalue",
    extract_field,
    PURE,
    Forms(_FieldAccess(inserts=False), _EXTRACT),
    specimen="%r = extractvalue { i2, i1 } %s, 1",
)
ops.instruction(
    "insertvalue",
    insert_field,
    PURE,
    Forms(_FieldAccess(inserts=True), _INSERT),
    specimen="%r = insertvalue { i2, i1 } %s, i1 %c, 1",
)
