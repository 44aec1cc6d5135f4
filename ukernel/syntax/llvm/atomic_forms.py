"""The shapes of atomicrmw, cmpxchg and fence."""

from __future__ import annotations

from dataclasses import dataclass

from ukernel.ir.errors import suggestion
from ukernel.ir.nodes import Op
from ukernel.ir.registry import Definition
from ukernel.ir.types import I1, StructType
from ukernel.syntax.llvm.flags import heading, read_flags
from ukernel.syntax.llvm.forms import Form, read_operands, show_operands
from ukernel.syntax.llvm.memory_forms import (
    read_align,
    read_ordering,
    refuse,
    show_align,
    show_ordering,
)
from ukernel.syntax.llvm.names import Names
from ukernel.syntax.llvm.operands import OperandReader


@dataclass(frozen=True)
class ReadModifyWrite(Form):
    """`atomicrmw add ptr %p, i8 1 seq_cst, align 1`"""

    operations: tuple[str, ...]

    def read(self, source: OperandReader, definition: Definition) -> Op:
        tokens = source.tokens
        refuse(tokens, definition, "volatile")
        if (operation := tokens.current.text) not in self.operations:
            advice = suggestion(operation, self.operations)
            raise tokens.expected("an operation such as add or xchg", advice)
        tokens.next()
        operands = read_operands(source, 2)
        attributes = {"operation": operation, **read_ordering(tokens), **read_align(tokens)}
        return Op(definition, operands, [operands[1].type], attributes)

    def show(self, op: Op, names: Names) -> str:
        operands = f"{op.attributes['operation']} {show_operands(op, names)}"
        return f"atomicrmw {operands}{show_ordering(op)}{show_align(op)}"


class Exchange(Form):
    """`cmpxchg weak ptr %p, i8 %old, i8 %new acq_rel monotonic, align 1`"""

    def read(self, source: OperandReader, definition: Definition) -> Op:
        tokens = source.tokens
        attributes = read_flags(tokens, definition)
        refuse(tokens, definition, "volatile")
        operands = read_operands(source, 3)
        attributes |= read_ordering(tokens)
        attributes |= {"failure": read_ordering(tokens)["ordering"], **read_align(tokens)}
        return Op(definition, operands, [StructType((operands[1].type, I1))], attributes)

    def show(self, op: Op, names: Names) -> str:
        orderings = f"{show_ordering(op)} {op.attributes['failure']}"
        return f"{heading(op)} {show_operands(op, names)}{orderings}{show_align(op)}"


class Fence(Form):
    """`fence syncscope("singlethread") acquire`"""

    def read(self, source: OperandReader, definition: Definition) -> Op:
        return Op(definition, attributes=read_ordering(source.tokens))

    def show(self, op: Op, names: Names) -> str:
        return f"fence{show_ordering(op)}"
