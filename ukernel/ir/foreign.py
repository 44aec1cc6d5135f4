"""What stands for an MLIR op that we do not know, inside a function or beside one."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from ukernel.ir.errors import InvalidProgram, NotModeled
from ukernel.ir.nodes import Function


@dataclass(eq=False, repr=False)
class UnregisteredOp(Function):
    """The declared function that an op of an unregistered dialect is taken to call.

    There is one for each combination of the op's name, types and attributes, which all go into the
    function's name. The op itself is a `func.call`, and prints as it was written.
    """

    op_name: str = ""
    # What follows the operands in the generic form, such as ` {size = 3 : i64}`.
    attributes: str = ""
    # Its attributes have only one spelling here, so that two texts mean two values.
    is_canonical: bool = True


@dataclass(eq=False, repr=False)
class ForeignOp(Function):
    """An op beside the functions, such as `llvm.mlir.alias`, that is kept as text.

    It counts as a declaration that is not modeled, so whatever names it is `unknown`.
    """

    words: tuple[str, ...] = ()


class Misread(NotModeled):
    """We take a function to be invalid, but a real tool is there to say whether it is."""

    def __init__(self, error: InvalidProgram) -> None:
        message = f"the tool accepts this, but ukernel cannot read it: {error.message}"
        super().__init__(message, error.position)
        self.error = error


_IS_VALID = ContextVar("is_valid", default=False)


@contextmanager
def known_to_be_valid() -> Iterator[None]:
    """In here, an MLIR function that seems invalid is only not modeled, and rejects no other."""
    token = _IS_VALID.set(True)
    try:
        yield
    finally:
        _IS_VALID.reset(token)


@contextmanager
def perhaps_misreading() -> Iterator[None]:
    try:
        yield
    except InvalidProgram as error:
        if _IS_VALID.get():
            raise Misread(error) from None
        raise
