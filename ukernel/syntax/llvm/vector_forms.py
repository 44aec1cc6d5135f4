"""The shapes of the instructions that move the elements of vectors."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ukernel.ir.errors import InvalidProgram
from ukernel.ir.nodes import Constant, Op, Value
from ukernel.ir.registry import Definition
from ukernel.ir.types import I32, VectorType, element_of
from ukernel.syntax.llvm.forms import Form, read_operands, show_operands
from ukernel.syntax.llvm.names import Names
from ukernel.syntax.llvm.operands import OperandReader


@dataclass(frozen=True)
class Element(Form):
    """`extractelement <2 x i8> %v, i32 0`, and `insertelement <2 x i8> %v, i8 %a, i32 0`."""

    inserts: bool

    def read(self, source: OperandReader, definition: Definition) -> Op:
        operands = read_operands(source, 3 if self.inserts else 2)
        vector = operands[0].type
        return Op(definition, operands, [vector if self.inserts else element_of(vector)])

    def show(self, op: Op, names: Names) -> str:
        return f"{op.spelling} {show_operands(op, names)}"


class Shuffle(Form):
    """`shufflevector <2 x i8> %a, <2 x i8> %b, <2 x i32> <i32 3, i32 poison>`"""

    def read(self, source: OperandReader, definition: Definition) -> Op:
        operands = read_operands(source, 2)
        source.tokens.expect(",")
        position = source.tokens.current.position
        type = source.type()
        if not isinstance(type, VectorType) or type.element != I32:
            raise InvalidProgram(f"the mask must be a vector of i32, not {type}.", position)
        mask = _mask_of(source.literal(type), type.shape[0])
        result = replace(type, element=element_of(operands[0].type))
        return Op(definition, operands, [result], {"mask": mask})

    def show(self, op: Op, names: Names) -> str:
        mask = op.attributes["mask"]
        assert isinstance(mask, tuple)
        listed = ", ".join(f"i32 {'poison' if at < 0 else at}" for at in mask)
        written = f"<{listed}>" if any(mask) else "zeroinitializer"
        return f"shufflevector {show_operands(op, names)}, <{len(mask)} x i32> {written}"


def _mask_of(literal: Value, length: int) -> tuple[int, ...]:
    """An undef in a mask means the same as poison, and both become -1."""
    assert literal.op is not None
    if literal.operands:
        return tuple(at.number if isinstance(at, Constant) else -1 for at in literal.operands)
    numbers = literal.op.attributes.get("value", -1)
    assert isinstance(numbers, int | tuple)
    return numbers if isinstance(numbers, tuple) else (numbers,) * length
