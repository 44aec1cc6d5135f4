"""An op on numbers, applied to vectors lane by lane and to tensors element by element."""

from collections.abc import Callable, Sequence

from ukernel.ir.types import StructType, TensorType, Type, VectorType, element_of
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.memory.strided_views import View

# It is given one element of each operand, and the type of one element of each result.
OnElements = Callable[[Sequence[SymbolicValue], Sequence[Type]], Sequence[SymbolicValue]]


def elementwise(
    flow: Flow, apply: OnElements, operands: Sequence[SymbolicValue], types: Sequence[Type]
) -> list[SymbolicValue]:
    """The operands must be all vectors, all tensors or all scalars, and of one shape."""
    match operands[0].type if operands else None:
        case VectorType():
            return _on_vectors(flow, apply, operands, types)
        case TensorType():
            return _on_tensors(flow, apply, operands, types)
    return list(apply(operands, types))


def _on_vectors(
    flow: Flow, apply: OnElements, operands: Sequence[SymbolicValue], types: Sequence[Type]
) -> list[SymbolicValue]:
    if len(types) == 1 and isinstance(types[0], StructType):
        return [flow.assemble(types[0], _on_vectors(flow, apply, operands, types[0].fields))]
    lanes = zip(*(flow.parts(flow.use(operand)) for operand in operands), strict=True)
    with flow.tied():
        results = [apply(lane, list(map(element_of, types))) for lane in lanes]
    return [flow.assemble(t, [lane[at] for lane in results]) for at, t in enumerate(types)]


def _on_tensors(
    flow: Flow, apply: OnElements, operands: Sequence[SymbolicValue], types: Sequence[Type]
) -> list[SymbolicValue]:
    first, *others = views = [View.of(flow, operand) for operand in operands]
    for other in others:
        other.require_sizes(first.sizes, f"the operands of {flow.op.spelling} differ in shape")
    elements = list(map(element_of, types))
    results = [View.allocate(flow, element, first.sizes) for element in elements]
    with flow.each(first.sizes) as indices:
        values = apply([view.load(indices) for view in views], elements)
        for result, value in zip(results, values, strict=True):
            result.store(value, indices)
    return [result.whole(type) for result, type in zip(results, types, strict=True)]
