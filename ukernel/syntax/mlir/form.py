"""What every form has in common. A form is how an op is written: it reads and prints that op."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from ukernel.ir.errors import InvalidProgram, Position
from ukernel.ir.llvm_types import is_llvm_type
from ukernel.ir.nodes import NO_PROMISES, Constant, Edge, Op, Region, Value
from ukernel.ir.promises import Promises
from ukernel.ir.registry import Definition
from ukernel.ir.types import IntegerType, Type, is_index
from ukernel.syntax import harmless
from ukernel.syntax.mlir.attributes import Properties
from ukernel.syntax.mlir.types import show_type

if TYPE_CHECKING:
    from ukernel.syntax.mlir.printer import Printer
    from ukernel.syntax.mlir.reader import Reader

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


@dataclass(frozen=True)
class TypeLimit:
    """The types that one dialect's op takes, where its shared meaning would take more."""

    words: str
    allows: Callable[[Type], bool]


ONLY_INDEX = TypeLimit("only index", is_index)
NO_INDEX = TypeLimit("no index, nor any other type that LLVM IR lacks", is_llvm_type)
INTEGERS = TypeLimit("only integers", lambda type: isinstance(type, IntegerType))


@dataclass(frozen=True, kw_only=True)
class Form:
    """By itself, the form of an op that is only its name, such as `ub.unreachable`."""

    limit: TypeLimit | None = None

    def read(self, reader: Reader, draft: Draft) -> None:
        """Read the custom form, from just after the op's name."""
        draft.properties.read_if_any()

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        """Take from the properties what the custom form says in its own syntax."""

    def complete(self, reader: Reader, draft: Draft) -> None:
        """Take the properties that either form may have."""

    def check(self, op: Op) -> None:
        """Enforce what the dialect adds to the meaning's type rule, once all has been read."""
        if self.limit:
            for value in (*op.used_values(), *op.results):
                self.check_type(op, value.type)

    def check_type(self, op: Op, type: Type) -> None:
        if self.limit and not self.limit.allows(type):
            message = f"{op.spelling} takes {self.limit.words}, but gets {show_type(type)}."
            raise InvalidProgram(message, op.position)

    def show(self, printer: Printer, op: Op) -> str:
        """The op's first line, from its name on."""
        return op.spelling

    def write(self, printer: Printer, op: Op) -> None:
        """Print the whole op. One that has regions needs more than `show`."""
        printer.heading(op, self.show(printer, op))
