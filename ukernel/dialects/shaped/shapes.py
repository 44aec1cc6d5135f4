"""What the ops on tensors and memrefs share: rules about shapes, and checks of them at run time."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from ukernel.ir.errors import InvalidProgram
from ukernel.ir.nodes import Op, Value
from ukernel.ir.our_choices import OurChoice
from ukernel.ir.registry import Dialect, Language, dialect_of
from ukernel.ir.rules import require
from ukernel.ir.traits import Condition, Effects, Traits
from ukernel.ir.types import I1, INDEX, Extent, MemRefType, TensorType, Type
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory import access
from ukernel.semantics.memory.strided_views import View
from ukernel.syntax.mlir.form import TypeLimit

TENSOR = Dialect(Language.MLIR, "tensor")
MEMREF = Dialect(Language.MLIR, "memref")

# A !shape.shape is held as a subclass of TensorType, but is no tensor.
A_TENSOR = TypeLimit("a tensor", lambda found: type(found) is TensorType)
A_MEMREF = TypeLimit("a memref", lambda found: type(found) is MemRefType)

OUT_OF_BOUNDS = OurChoice(
    "an index or a slice outside a tensor is UB", "it gave poison", makes_ub=True
)

Kind = TypeVar("Kind", TensorType, MemRefType)


def shaped(type: Type) -> TensorType | MemRefType:
    assert isinstance(type, TensorType | MemRefType)
    return type


def as_tensor(type: Type) -> TensorType:
    assert isinstance(type, TensorType)
    return type


def as_memref(type: Type) -> MemRefType:
    assert isinstance(type, MemRefType)
    return type


# Type rules. They reject what MLIR's verifier rejects.


def of_kind(op: Op, value: Value, kind: type[Kind]) -> Kind:
    if type(value.type) is not kind:
        noun = "tensor" if kind is TensorType else "memref"
        raise InvalidProgram(f"{op.spelling} needs a {noun} here, not {value.type}.", op.position)
    assert isinstance(value.type, kind)
    return value.type


def shaped_type(op: Op, value: Value) -> TensorType | MemRefType:
    """The value's type, which must be of the kind that the op's dialect is named after."""
    if dialect_of(op.definition) == TENSOR:
        return of_kind(op, value, TensorType)
    return of_kind(op, value, MemRefType)


def require_indices(op: Op, values: Sequence[Value], wanted: int, one_for: str) -> None:
    message = f"{op.spelling} needs an index for {one_for}: {wanted}, not {len(values)}."
    require(len(values) == wanted, op, message)


def may_agree(ours: Sequence[Extent], theirs: Sequence[Extent]) -> bool:
    pairs = zip(ours, theirs, strict=False)
    return len(ours) == len(theirs) and all(a == b or None in (a, b) for a, b in pairs)


def require_alike(
    op: Op, first: Value, second: Value, *, in_shape: bool = True, in_space: bool = True
) -> None:
    a, b = shaped_type(op, first), shaped_type(op, second)
    start = f"{op.spelling} cannot go from {a} to {b}"
    require(a.element == b.element, op, f"{start}: the elements differ.")
    spaces = {each.space for each in (a, b) if isinstance(each, MemRefType)}
    require(not in_space or len(spaces) < 2, op, f"{start}: the memory spaces differ.")
    require(not in_shape or may_agree(a.shape, b.shape), op, f"{start}: the shapes differ.")


# At run time


def with_operands(
    flow: Flow, numbers: Sequence[Extent], operands: Sequence[SymbolicValue]
) -> list[SymbolicValue]:
    """The numbers, with an operand in place of each that is dynamic."""
    given = iter(operands)
    return [next(given) if number is None else flow.number(number) for number in numbers]


def sizes_of_result(flow: Flow, dynamic: Sequence[SymbolicValue]) -> list[SymbolicValue]:
    return with_operands(flow, shaped(flow.op.result.type).shape, dynamic)


def require_as_typed(
    flow: Flow,
    values: Sequence[SymbolicValue],
    claims: Sequence[Extent],
    noun: str,
    *,
    aborts: bool = False,
) -> None:
    """UB, or an abort, unless each value is the number that the result's type gives for it."""
    for value, claim in zip(values, claims, strict=True):
        if claim is not None:
            (holds,) = flow.compute(_equals, [value], I1, number=claim % (1 << INDEX.width))
            if aborts:
                flow.abort_unless(holds, "a type makes a false claim")
            else:
                flow.ub_unless(holds, f"{noun} is not the {claim} that {flow.op.spelling} claims")


def _equals(m: Machine, value: Bits, *, number: int) -> Bits:
    return value == number


def require_size(flow: Flow, size: SymbolicValue) -> None:
    flow.compute(_not_negative, [size])


def _not_negative(m: Machine, size: Bits) -> tuple[()]:
    m.ub_if(size.is_negative, "a size is negative")
    return ()


def tensor_if_inside(
    flow: Flow,
    inside: SymbolicValue,
    what: str,
    sizes: Sequence[SymbolicValue],
    make: Callable[[], View],
) -> SymbolicValue:
    """The tensor that `make` gives, if the op stays in bounds. Otherwise the setting `bounds`
    decides: it may ask for a tensor of these sizes that is full of poison."""
    type = as_tensor(flow.op.result.type)

    def made() -> list[SymbolicValue]:
        return [make().whole(type)]

    def poison() -> list[SymbolicValue]:
        return [View.allocate(flow, type.element, sizes, filler="poison").whole(type)]

    is_ours = flow.semantics.bounds == "ub" and not flow.op.traits.speculatable.holds(flow.op)
    if flow.semantics.bounds == "poison" or (is_ours and not OUT_OF_BOUNDS.holds()):
        return flow.either(inside, made, poison)[0]
    reason = f"{what} of {flow.op.spelling} is out of bounds"
    return access.within_bounds(flow, inside, reason, made)[0]


def speculatable_if(words: str, holds: Callable[[Op], bool]) -> Traits:
    """For an op without side effects that may be UB. MLIR 22 declares most such ops Pure."""
    return Traits(Effects.NONE, Condition(words, holds))
