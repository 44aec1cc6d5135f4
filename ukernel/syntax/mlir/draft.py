"""An op while it is being read: its form fills in a draft, and the reader builds the op from it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from ukernel.ir.errors import InvalidProgram, Position
from ukernel.ir.nodes import NO_PROMISES, Constant, Edge, Op, Region, Value
from ukernel.ir.promises import Promises
from ukernel.ir.registry import Definition
from ukernel.ir.types import Type
from ukernel.syntax import harmless

if TYPE_CHECKING:
    from ukernel.syntax.mlir.attributes import Properties
    from ukernel.syntax.mlir.scopes import Use

T = TypeVar("T")


@dataclass
class Draft:
    """An op that is being read. `properties` are in MLIR's terms, and `attributes` in ours."""

    definition: Definition
    position: Position
    properties: Properties
    operands: list[Value] = field(default_factory=list)
    result_types: list[Type] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    regions: list[Region] = field(default_factory=list)
    attributes: dict[str, Hashable] = field(default_factory=dict)
    promises: Promises = NO_PROMISES
    written_unsigned: bool = False
    is_generic: bool = False
    # What a format has read so far, under its names. A use becomes an operand once it has a type.
    named_uses: dict[str, list[Use]] = field(default_factory=dict)
    named_types: dict[str, list[Type]] = field(default_factory=dict)
    named_operands: dict[str, list[Value]] = field(default_factory=dict)
    # What it became, for the checks that wait until the whole module is read.
    op: Op = field(init=False)

    def invalid(self, complaint: str) -> InvalidProgram:
        return InvalidProgram(f"{self.definition.spelling} {complaint}", self.position)

    def need(self, name: str, read_value: Callable[[], T]) -> T:
        """A property that the op cannot do without."""
        value = self.properties.take(name, read_value)
        if value is None:
            raise self.invalid(f"needs the attribute {name}.")
        return value

    def give_to_edges(self, kept: int, successors: int) -> None:
        """The generic form lists the arguments of all edges after the op's own `kept` operands."""
        sizes = (*[1] * kept, len(self.operands) - kept)
        if successors > 1:
            sizes = self.need("operandSegmentSizes", self.properties.values.array)
            if len(sizes) != kept + successors or sizes[:kept] != (1,) * kept:
                raise self.invalid("needs a segment size for each operand and each successor.")
        self.split_among_edges(kept, sizes[kept:])

    def split_among_edges(self, kept: int, sizes: Sequence[int]) -> None:
        if len(sizes) != len(self.edges):
            raise self.invalid(f"has the wrong number of successors: it needs {len(sizes)}.")
        if min(sizes) < 0 or kept + sum(sizes) != len(self.operands):
            raise self.invalid("has segment sizes that do not add up to its operands.")
        start = kept
        for edge, size in zip(self.edges, sizes, strict=True):
            edge.arguments = tuple(self.operands[start : start + size])
            start += size
        del self.operands[kept:]

    def build(self) -> Op:
        self.properties.require_understood(self.definition.spelling, harmless.OF_OPS)
        op = self.op = Op(
            self.definition,
            self.operands,
            self.result_types,
            self.attributes,
            edges=self.edges,
            regions=self.regions,
            promises=self.promises,
            position=self.position,
        )
        for result in op.results:
            if isinstance(result, Constant):
                result.written_unsigned = self.written_unsigned
        return op
