"""SPIR-V's constants and undefined values, and the ops that pass on a value of any type."""

from collections.abc import Iterator
from itertools import cycle

from ukernel.dialects.common import whole_values
from ukernel.dialects.common.forms import OnlyType
from ukernel.dialects.spirv import spellings
from ukernel.dialects.spirv.spellings import BOOLEANS, COMPOSITES, ONE_INTEGER, define, spelled
from ukernel.ir import types as ir
from ukernel.ir.dialect_types import MarkedInteger, SpirvArray
from ukernel.ir.nodes import Constant, Op
from ukernel.ir.rules import same_in_and_out
from ukernel.ir.traits import PURE
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.form import Form
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.literals import read_literal
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import MAX_DEPTH, Reader


class _Constant(Form):
    """`5 : i8`, `dense<1> : vector<2xi8>` or `[1 : i8, 2 : i8] : !spirv.array<2 x i8>`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.written_unsigned = reader.tokens.current.kind == "number"
        numbers, type = _read_value(reader)
        if isinstance(type, ir.TensorType | SpirvArray):
            reader.colon()
            draft.result_types = [reader.types.read()]
        else:
            draft.result_types = [type]
        self._set_value(draft, numbers, type)

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        self._set_value(draft, *draft.need("value", lambda: _read_value(reader)))

    def _set_value(self, draft: Draft, numbers: list[int], type: ir.Type) -> None:
        if len(draft.result_types) != 1:
            raise draft.invalid("must have 1 result.")
        (wanted,) = draft.result_types
        if isinstance(type, ir.TensorType) and isinstance(wanted, SpirvArray):
            fits = ir.leaf_types(wanted) == (type.element,) * len(numbers)
        else:
            fits = type == wanted
        if not fits:
            raise draft.invalid(f"has a value of type {type}, which does not fit {wanted}.")
        is_splat = isinstance(type, ir.VectorType) and len(set(numbers)) == 1
        is_one_number = is_splat or not ir.parts_of(type)
        draft.attributes["value"] = numbers[0] if is_one_number else tuple(numbers)

    def show(self, printer: Printer, op: Op) -> str:
        value, type = op.attributes["value"], op.result.type
        assert isinstance(value, int | tuple)
        unsigned = isinstance(op.result, Constant) and op.result.written_unsigned
        text = _show_value(cycle(value if isinstance(value, tuple) else [value]), type, unsigned)
        return f"{op.spelling} {text}" + (f" : {type}" if isinstance(type, SpirvArray) else "")


def _read_value(reader: Reader, depth: int = 0) -> tuple[list[int], ir.Type]:
    """A number for each integer in the value."""
    start = reader.tokens.current
    if start.text != "[":
        value, type = read_literal(reader.values)
        shape = tuple(size or 0 for size in type.shape) if isinstance(type, ir.TensorType) else None
        laid_out = type if shape is None else ir.VectorType(shape, ir.element_of(type))
        count = len(ir.leaf_types(laid_out))
        return list(value) if isinstance(value, tuple) else [value] * count, type
    if depth > MAX_DEPTH:
        raise start.not_modeled("lists nested this deep are not modeled.")
    items = reader.tokens.bracketed("[", lambda: _read_value(reader, depth + 1))
    if len({type for _, type in items}) != 1:
        raise start.invalid("an array needs elements, all of one type.")
    if isinstance(items[0][1], ir.TensorType):
        raise start.not_modeled("a list of tensors is not modeled.")
    return [n for numbers, _ in items for n in numbers], SpirvArray(len(items), items[0][1])


def _show_value(numbers: Iterator[int], type: ir.Type, unsigned: bool) -> str:
    if isinstance(type, SpirvArray):
        return f"[{', '.join(_show_value(numbers, part, unsigned) for part in ir.parts_of(type))}]"
    texts = [_show_number(next(numbers), leaf, unsigned) for leaf in ir.leaf_types(type)]
    if isinstance(type, ir.VectorType):
        listed = texts[0] if len(set(texts)) == 1 else f"[{', '.join(texts)}]"
        return f"dense<{listed}> : {type}"
    return texts[0] if type == ir.I1 else f"{texts[0]} : {type}"


def _show_number(number: int, type: ir.Type, unsigned: bool) -> str:
    assert isinstance(type, ir.IntegerType)
    if type == ir.I1:
        return "true" if number else "false"
    signed = type.signed if isinstance(type, MarkedInteger) else not unsigned
    return str(ir.as_signed(number, type.width) if signed else number)


# In assembly a constant stands outside the functions, where it is read and printed with the types.
_CONSTANT, _ONE = whole_values.constant, ["%r = spirv.Constant 1 : i8"]
define("Constant", _CONSTANT, PURE, _Constant(), None, specimens=_ONE)
define("Constant", _CONSTANT, PURE, None, takes=ONE_INTEGER, specimens=_ONE)
define("ConstantComposite", _CONSTANT, PURE, None, takes=COMPOSITES)
define("ConstantTrue", _CONSTANT, PURE, None, takes=BOOLEANS, only=spellings.having("value", 1))
define("ConstantFalse", _CONSTANT, PURE, None, takes=BOOLEANS, only=spellings.having("value", 0))
define("ConstantNull", _CONSTANT, PURE, None, only=spellings.having("value", 0))
define("Undef", whole_values.undef, PURE, OnlyType(), specimens=["%r = spirv.Undef : i8"])

# These two are from the extension SPV_KHR_poison_freeze, which MLIR 22 lacks.
_POISON = spellings.assembly_specimen("%r = OpPoisonKHR %uchar")
_FREEZE = spellings.assembly_specimen("%r = OpFreezeKHR %uchar %a")
define("PoisonKHR", whole_values.poison, PURE, None, specimens=[_POISON])
define("FreezeKHR", whole_values.freeze, PURE, None, specimens=[_FREEZE])


_COPY = spellings.assembly_specimen("%r = OpCopyObject %uchar %a")


@spelled("CopyObject", PURE, None, specimens=[_COPY])
@on_values("copy_object", same_in_and_out)
def copy(flow: Flow, value: SymbolicValue) -> SymbolicValue:
    """The operand. A copy of an undefined value is just as undefined."""
    return value


define(
    "Select",
    whole_values.select,
    PURE,
    Format(
        "condition, a, b -> result",
        "$condition `,` $a `,` $b attr-dict `:` type($condition) `,` type($a)",
        b="a",
        result="a",
    ),
    specimens=["%r = spirv.Select %c, %a, %b : i1, i8"],
)
