"""What the vector ops share: rules about shapes, and the lanes of a vector by their indices."""

from collections.abc import Sequence
from itertools import product

from ukernel.ir.errors import InvalidProgram
from ukernel.ir.nodes import Op, Value
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.rules import require
from ukernel.ir.types import Type, VectorType, parts_of
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.syntax.mlir.form import TypeLimit

VECTOR = Dialect(Language.MLIR, "vector")
A_VECTOR = TypeLimit("a vector", lambda type: isinstance(type, VectorType))

# A lane, by its index in each dimension.
Point = tuple[int, ...]


Shape = tuple[int, ...]


# In a position or a shuffle, this index asks for poison.
POISON_INDEX = -1


def vector_type(value: Value | SymbolicValue, op: Op) -> VectorType:
    if not isinstance(value.type, VectorType):
        raise InvalidProgram(f"{op.spelling} needs a vector here, not {value.type}.", op.position)
    return value.type


def require_result(op: Op, type: Type) -> None:
    message = f"this {op.spelling} gives {type}, not {op.result.type}."
    require(op.result.type == type, op, message)


def vector_or_number(shape: Sequence[int], element: Type) -> Type:
    """What is left of a vector when dimensions are taken away."""
    return VectorType(tuple(shape), element) if shape else element


def points_of(type: Type) -> list[Point]:
    """Every lane, in row-major order. A number counts as a vector with no dimensions."""
    if not isinstance(type, VectorType):
        return [()]
    parts_of(type)  # It refuses a vector that is too long.
    return list(product(*map(range, type.shape)))


def lanes_of(flow: Flow, value: SymbolicValue) -> dict[Point, SymbolicValue]:
    parts = flow.parts(value) if isinstance(value.type, VectorType) else [value]
    return dict(zip(points_of(value.type), parts, strict=True))
