"""How the operands of an instruction are written, after its name and the type of its result."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from ukernel.ir.nodes import Block, Edge, Op, Value
from ukernel.ir.types import Type
from ukernel.records import record
from ukernel.syntax.spirv.instructions import Operands
from ukernel.syntax.tokens import Token

# The flags of a meaning, as the decorations that stand for them.
DECORATIONS = {"nsw": "NoSignedWrap", "nuw": "NoUnsignedWrap"}


class Scope(Protocol):
    """What the ids stand for in the function that is being read."""

    def value(self, id: Token) -> Value: ...

    def constant(self, id: Token) -> Value: ...

    def block(self, label: Token) -> Block: ...

    def callee(self, id: Token) -> str: ...


class Names(Protocol):
    """The ids in the module that is being printed."""

    def value(self, value: Value) -> str: ...

    def edge(self, edge: Edge) -> str: ...

    def function_id(self, name: str) -> str: ...


@dataclass
class InstructionDraft:
    """An op that is being read."""

    result_types: list[Type] = field(default_factory=list)
    operands: list[Value] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    attributes: dict[str, Hashable] = field(default_factory=dict)


@record
class InstructionForm:
    """Values, then labels, then numbers. By default `%x = OpName %type %a %b`, with only values."""

    # None takes all the operands that there are.
    values: int | None = None
    labels: int = 0
    # The attribute that holds the numbers, if it takes any.
    numbers: str = ""
    has_result: bool = True
    # Its type may be void. Then its result has an id, but is no value.
    may_be_void: bool = False
    # The meaning takes the values in the other order.
    swapped: bool = False
    # Attributes that its name implies.
    implied: Mapping[str, Hashable] = field(default_factory=dict)

    def read(self, scope: Scope, text: Operands, draft: InstructionDraft) -> None:
        while text if self.values is None else len(draft.operands) < self.values:
            draft.operands.append(scope.value(text.id()))
        if self.swapped:
            draft.operands.reverse()
        for _ in range(self.labels):
            draft.edges.append(read_edge(scope, text))
        if self.numbers:
            numbers = []
            while text:
                numbers.append(text.number())
            draft.attributes[self.numbers] = tuple(numbers)
        draft.attributes |= self.implied

    def show(self, names: Names, op: Op) -> list[str]:
        values = op.operands[::-1] if self.swapped else op.operands
        numbers = op.attributes.get(self.numbers, ())
        assert isinstance(numbers, tuple)
        return [*map(names.value, values), *map(names.edge, op.edges), *map(str, numbers)]


def read_edge(scope: Scope, text: Operands) -> Edge:
    return Edge(scope.block(text.id("a label, such as %next")))
