"""LLVM's ops that move, reinterpret or combine the elements of vectors."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ukernel.dialects.common import arithmetic, bitwise, casts, elements, floats
from ukernel.dialects.common.fast_math import FAST_MATH, float_width_of
from ukernel.dialects.common.forms import Cast
from ukernel.dialects.llvm.family import Family
from ukernel.dialects.llvm.forms import Conversion, Forms, Operands, generic_format, llvm_format
from ukernel.ir.dialect_types import keeps_elements
from ukernel.ir.errors import InvalidProgram
from ukernel.ir.nodes import Constant, Op, Value
from ukernel.ir.registry import Definition, Language, Meaning, definitions
from ukernel.ir.rules import element_width_of, numbers_of, types_of
from ukernel.ir.signatures import Signature
from ukernel.ir.traits import PURE
from ukernel.ir.types import I32, POINTER, Type, VectorType, element_of
from ukernel.semantics.configurable_ub import compute_as_settled
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.syntax.mlir.directives import Integers
from ukernel.syntax.mlir.form import NO_INDEX

if TYPE_CHECKING:
    from ukernel.syntax.llvm.form import InstructionPrinter, InstructionReader
    from ukernel.syntax.mlir.draft import Draft
    from ukernel.syntax.mlir.printer import Printer
    from ukernel.syntax.mlir.reader import Reader

ops = Family(__name__)

_EXTRACT = llvm_format(
    "vector, index -> element",
    "$vector `[` $index `:` type($index) `]` attr-dict `:` type($vector)",
    element=lambda vector: element_of(vector),
)
_INSERT = llvm_format(
    "vector, element, index -> result",
    "$element `,` $vector `[` $index `:` type($index) `]` attr-dict `:` type($vector)",
    element=lambda vector: element_of(vector),
    result="vector",
)

ops.instruction(
    "extractelement",
    elements.extract_element,
    PURE,
    Forms(Operands(2, lambda types: [element_of(types[0])]), _EXTRACT),
    specimen="extractelement <2 x i2> %v, i2 %x",
)
ops.instruction(
    "insertelement",
    elements.insert_element,
    PURE,
    Forms(Operands(3, lambda types: types[:1]), _INSERT),
    specimen="insertelement <2 x i2> %v, i2 %x, i2 %x",
)


class _Shuffle:
    """`shufflevector <2 x i8> %a, <2 x i8> %b, <2 x i32> <i32 3, i32 poison>`"""

    def read(self, source: InstructionReader, definition: Definition) -> Op:
        operands = source.operands(2)
        source.tokens.expect(",")
        position = source.tokens.current.position
        type = source.type()
        if not isinstance(type, VectorType) or type.element != I32:
            raise InvalidProgram(f"the mask must be a vector of i32, not {type}.", position)
        mask = _mask_of(source.literal(type), type.shape[0])
        result = replace(type, element=element_of(operands[0].type))
        return Op(definition, operands, [result], {"mask": mask})

    def show(self, op: Op, printer: InstructionPrinter) -> str:
        mask = numbers_of(op, "mask")
        listed = ", ".join(f"i32 {'poison' if at < 0 else at}" for at in mask)
        written = f"<{listed}>" if any(mask) else "zeroinitializer"
        return f"shufflevector {printer.operands(op)}, <{len(mask)} x i32> {written}"


def _mask_of(literal: Value, length: int) -> tuple[int, ...]:
    """An undef in a mask means the same as poison, and both become -1."""
    assert literal.op is not None
    if literal.operands:
        return tuple(at.number if isinstance(at, Constant) else -1 for at in literal.operands)
    numbers = literal.op.attributes.get("value", -1)
    assert isinstance(numbers, int | tuple)
    return numbers if isinstance(numbers, tuple) else (numbers,) * length


def _shuffled_type(a: Type, mask: Sequence[int], draft: Draft) -> Type:
    if not mask:
        raise draft.invalid("needs at least one number in its mask.")
    return VectorType((len(mask),), element_of(a))


_SHUFFLE = llvm_format(
    "a, b -> result",
    "$a `,` $b $mask attr-dict `:` type($a)",
    mask=Integers(),
    b="a",
    result=_shuffled_type,
)

ops.instruction(
    "shufflevector",
    elements.shuffle,
    PURE,
    Forms(_Shuffle(), _SHUFFLE),
    specimen="shufflevector <2 x i2> %v, <2 x i2> %v, <2 x i32> <i32 3, i32 poison>",
)

# A bitcast that does not go element by element is an op of its own, `bitcast across`.


class _Bitcast(Conversion):
    def read(self, source: InstructionReader, definition: Definition) -> Op:
        op = super().read(source, definition)
        types = types_of(op.operands + op.results)
        if all(element_of(type) == POINTER for type in types) and types != [POINTER, POINTER]:
            message = "a bitcast of a vector of pointers is not modeled."
            raise source.tokens.previous.not_modeled(message)
        if not keeps_elements(*types):
            op.definition = definitions(Language.LLVM)["bitcast across"]
        return op


class _MlirBitcast(Cast):
    def complete(self, reader: Reader, draft: Draft) -> None:
        types = [*types_of(draft.operands), *draft.result_types]
        if len(types) == 2 and not keeps_elements(*types):
            draft.definition = definitions(Language.MLIR)["llvm.bitcast across"]

    def show(self, printer: Printer, op: Op) -> str:
        return super().show(printer, op).replace(op.spelling, "llvm.bitcast", 1)


_BITCAST = Forms(_Bitcast(), _MlirBitcast(limit=NO_INDEX))

ops.instruction("bitcast", casts.reinterpret, PURE, _BITCAST)
ops.instruction(
    "bitcast across", elements.repack, PURE, _BITCAST, specimen="%r = bitcast <2 x i2> %v to i4"
)

# Reductions


def _define_reduction(name: str, step: Meaning, noun: str, *, has_start: bool = False) -> None:
    """The op that combines all the elements of a vector with `step`."""
    signature = Signature(f"element($0) ({'element($0), ' * has_start}anyvector)")
    on_floats = name.startswith("f")

    def rule(op: Op) -> None:
        signature(op)
        (float_width_of if on_floats else element_width_of)(op.operands[-1], op)

    def reduce(flow: Flow, *operands: SymbolicValue, **flags: Hashable) -> SymbolicValue:
        *start, vector = map(flow.use, operands)
        total, *others = *start, *flow.parts(vector)
        if flags and not others:
            raise flow.op.not_modeled("flags on a reduction of one element are not modeled.")
        with flow.tied():
            for lane in others:
                (total,) = compute_as_settled(
                    flow, step.function, [total, lane], [total.type], **flags
                )
        return total

    what = "the first operand and all elements, in order" if has_start else "all elements"
    reduce.__doc__ = f"The {noun} of {what}. It is poison if any of them is."
    meaning = on_values(f"reduce.{step.name}", rule)(reduce)
    in_mlir = generic_format(signature) if has_start or not on_floats else True
    ops.intrinsic(
        f"vector.reduce.{name}", meaning, PURE, signature, FAST_MATH * on_floats, in_mlir=in_mlir
    )


_define_reduction("add", arithmetic.add, "sum")
_define_reduction("mul", arithmetic.multiply, "product")
_define_reduction("and", bitwise.bit_and, "bitwise and")
_define_reduction("or", bitwise.bit_or, "bitwise or")
_define_reduction("xor", bitwise.bit_xor, "bitwise exclusive or")
_define_reduction("umin", arithmetic.unsigned_min, "unsigned minimum")
_define_reduction("umax", arithmetic.unsigned_max, "unsigned maximum")
_define_reduction("smin", arithmetic.signed_min, "signed minimum")
_define_reduction("smax", arithmetic.signed_max, "signed maximum")
_define_reduction("fadd", floats.add, "sum", has_start=True)
_define_reduction("fmul", floats.multiply, "product", has_start=True)
_define_reduction("fmin", floats.min_number, "minnum")
_define_reduction("fmax", floats.max_number, "maxnum")
_define_reduction("fminimum", floats.minimum, "minimum")
_define_reduction("fmaximum", floats.maximum, "maximum")
