"""What every form has in common. A form is how an op is written: it reads and prints that op."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from ukernel.ir.dialect_types import is_llvm_type
from ukernel.ir.errors import InvalidProgram
from ukernel.ir.nodes import Op
from ukernel.ir.types import IntegerType, Type, is_index
from ukernel.records import record

if TYPE_CHECKING:
    from ukernel.syntax.mlir.draft import Draft
    from ukernel.syntax.mlir.printer import Printer
    from ukernel.syntax.mlir.reader import Reader

IS_GENERIC = ContextVar("is_generic", default=False)


@contextmanager
def in_generic_form() -> Iterator[None]:
    """In here the user's ops are printed so that a tool can read them without knowing them."""
    token = IS_GENERIC.set(True)
    try:
        yield
    finally:
        IS_GENERIC.reset(token)


@record
class TypeLimit:
    """The types that one dialect's op takes, where its shared meaning would take more."""

    words: str
    allows: Callable[[Type], bool]

    def enforce(self, op: Op, type: Type) -> None:
        if not self.allows(type):
            from ukernel.syntax.mlir.types import show_type

            message = f"{op.spelling} takes {self.words}, but gets {show_type(type)}."
            raise InvalidProgram(message, op.position)


ONLY_INDEX = TypeLimit("only index", is_index)
NO_INDEX = TypeLimit("no index, nor any other type that LLVM IR lacks", is_llvm_type)
INTEGERS = TypeLimit("only integers", lambda type: isinstance(type, IntegerType))


@record(kw_only=True)
class Form:
    """By itself, the form of an op that is only its name, such as `ub.unreachable`.

    Most forms are a `Format`. Write a subclass only for what that cannot describe.
    """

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
                self.limit.enforce(op, value.type)

    def verify(self, op: Op) -> None:
        """Enforce the counts and types that the form states, for an op of `Dialect.op`."""

    def show(self, printer: Printer, op: Op) -> str:
        """The op's first line, from its name on."""
        return op.spelling

    def write(self, printer: Printer, op: Op) -> None:
        """Print the whole op. One that has regions needs more than `show`."""
        printer.heading(op, self.show(printer, op))
