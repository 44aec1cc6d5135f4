"""What stands for an MLIR op that we do not know, inside a function or beside one."""

from dataclasses import dataclass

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
