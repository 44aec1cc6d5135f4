"""A *form* is how an op is written. The forms are in dialects/llvm, and use what is offered here.

They get it as methods of the reader and the printer that they are handed. So they need not import
this package, and an op's file can hold its MLIR form too, at no cost to those who read only MLIR.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Protocol

from ukernel.ir.errors import Position
from ukernel.ir.nodes import Op, Value
from ukernel.ir.registry import Definition
from ukernel.ir.rules import types_of
from ukernel.ir.types import Type
from ukernel.syntax.llvm.attributes import show_promises
from ukernel.syntax.llvm.calls import CallSite, read_call_site, show_bundle, show_signature
from ukernel.syntax.llvm.constants import show_number
from ukernel.syntax.llvm.flags import heading, read_flags, require_float_result, show_fast_math
from ukernel.syntax.llvm.lexer import read_alignment, read_index, spell_global
from ukernel.syntax.llvm.literals import ADDRESS_EXAMPLE
from ukernel.syntax.llvm.names import Names
from ukernel.syntax.llvm.operands import OperandReader
from ukernel.syntax.llvm.types import begins_type, of_a_value, read_address_space, show_result


class Form(Protocol):
    def read(self, source: InstructionReader, definition: Definition) -> Op:
        """Read an instruction from just after its keyword."""

    def show(self, op: Op, printer: InstructionPrinter) -> str:
        """The instruction, from its keyword on."""


class InstructionReader(OperandReader):
    # Where the instruction begins.
    start: Position
    require_float_result = staticmethod(require_float_result)

    def flags(self, definition: Definition) -> dict[str, Hashable]:
        return read_flags(self.tokens, definition)

    def operands(self, count: int) -> list[Value]:
        """`i8 %a, ptr %p`"""
        operands: list[Value] = []
        for _ in range(count):
            if operands:
                self.tokens.expect(",")
            operands.append(self.typed_value())
        return operands

    def at_type(self) -> bool:
        return begins_type(self.tokens.current)

    def has_more(self) -> bool:
        """Whether a comma follows that does not begin the metadata."""
        return self.tokens.at(",") and self.tokens.peek(1).kind != "metadata"

    def index(self, what: str) -> int:
        return read_index(self.tokens, what)

    def loaded_type(self, example: str) -> Type:
        position = self.tokens.current.position
        return of_a_value(self.context.types.read_accessed(example), position)

    def indexed_type(self) -> Type:
        return self.context.types.read_accessed(ADDRESS_EXAMPLE)

    def alignment(self) -> dict[str, Hashable]:
        """`, align 4`, if that is here."""
        if not self.has_more() or self.tokens.peek(1).text == "addrspace":
            return {"align": None}
        self.tokens.next()
        self.tokens.expect("align")
        return {"align": read_alignment(self.tokens)}

    def address_space(self) -> int:
        """`, addrspace(1)`, if that is here."""
        is_here = self.tokens.peek(1).text == "addrspace" and self.tokens.accept(",")
        return read_address_space(self.tokens) if is_here else 0

    def call_site(self) -> CallSite:
        return read_call_site(self)

    def refuse(self, definition: Definition, *words: str) -> None:
        """Stop at any of these words: they are valid here, but are not modeled."""
        if (token := self.tokens.current).text in words:
            raise token.not_modeled(f"{definition.spelling} {token.text} is not modeled.")


class InstructionPrinter(Names):
    heading = staticmethod(heading)
    number = staticmethod(show_number)
    function_type = staticmethod(show_signature)

    def operands(self, op: Op) -> str:
        return ", ".join(map(self.typed, op.operands))

    def alignment(self, op: Op) -> str:
        return f", align {op.attributes['align']}" if op.attributes.get("align") else ""

    def arguments(self, op: Op) -> list[str]:
        """Each operand as an argument of a call: `ptr noundef %p`."""
        arguments = []
        for index, operand in enumerate(op.operands):
            promises = show_promises(op.promises.of_argument(index), [operand.type])
            arguments.append(" ".join([str(operand.type), *promises, self.value(operand)]))
        return arguments

    def bundles(self, op: Op, start: int) -> str:
        """The operands from `start` on, as operand bundles."""
        operands = list(enumerate(op.operands))[start:]
        bundles = [
            show_bundle(self.typed(each), op.promises.of_argument(at)) for at, each in operands
        ]
        return f" [ {', '.join(bundles)} ]" if bundles else ""

    def call(
        self,
        op: Op,
        callee: str | Value,
        arguments: Sequence[str],
        convention: str = "ccc",
        function_type: str | None = None,
    ) -> str:
        called = spell_global(callee) if isinstance(callee, str) else self.value(callee)
        results = types_of(op.results)
        words = [
            "call",
            *show_fast_math(op),
            *([] if convention == "ccc" else [convention]),
            *show_promises(op.promises.result, results),
            function_type or show_result(results),
            f"{called}({', '.join(arguments)})",
            *show_promises(op.promises.whole),
        ]
        return " ".join(words)
