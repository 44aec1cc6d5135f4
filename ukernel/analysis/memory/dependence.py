"""Dependence analysis: whether the text alone shows that a loop's iterations are independent.

If it does, a parallel loop needs no checks as it runs. The test is the simplest in the books, that
for a single induction variable (SIV): `A[2 * i + 1]` is another element in each iteration.

The answers serve the interpreter, so they rest on what each dialect declares of its ops, and not
on the traits that a learner may have changed, or given to an op of their own.
"""

from collections.abc import Sequence
from itertools import product

from ukernel.ir.affine import AffineMap, AffineSymbol, BinaryExpression, Dim, Expression
from ukernel.ir.nodes import Function, Op, Value
from ukernel.ir.traits import MEMORY, SHARED_OUTS, Effects
from ukernel.ir.types import MemRefType, TensorType, Type, holds_pointers

# A sum of multiples of values. The constant term has the key None.
Linear = dict[Value | None, int]


def touches_memory(op: Op) -> bool:
    """Whether it reads or writes through an operand. A tensor is a value, and does not count."""
    if not may_write(op) and not MEMORY & op.definition.traits.reads:
        return False
    types = [operand.type for operand in op.operands]
    return any(isinstance(type, MemRefType) or _is_pointer_like(type) for type in types)


def is_plain_access(op: Op) -> bool:
    """Whether it can be part of a data race. Two atomic updates may meet, and then take turns."""
    return touches_memory(op) and not _is_atomic(op)


def _is_atomic(op: Op) -> bool:
    return "atomic" in op.name or bool(op.attributes.get("ordering"))


def _is_pointer_like(type: Type) -> bool:
    return not isinstance(type, TensorType) and holds_pointers(type)


def order_may_show(loop: Op) -> bool:
    """Whether the body may print, call, abort, run forever or make an atomic update."""
    for op in loop.regions[0].walk():
        traits = op.definition.traits
        is_opaque = traits.effects is Effects.UNKNOWN and not op.is_terminator
        if is_opaque or traits.opaque.holds(op) or not traits.ends.holds(op):
            return True
        if traits.writes - MEMORY - SHARED_OUTS or _is_atomic(op):
            return True
    return False


def may_race(loop: Op, counters: Sequence[Value]) -> bool:
    """Whether two iterations may touch one byte, which at least one of them writes."""
    inside = set(loop.walk())
    accesses = [op for op in loop.regions[0].walk() if touches_memory(op) and op.name != "call"]
    # Memory that an iteration has allocated is its own.
    accesses = [
        op
        for op in accesses
        if any(_root(v).op not in inside or not _is_new(_root(v)) for v in _memories(op))
    ]
    stores = [op for op in accesses if may_write(op)]
    return not all(_are_independent(*pair, counters, inside) for pair in product(stores, accesses))


def may_write(op: Op) -> bool:
    traits = op.definition.traits
    return op.definition.is_own or traits.effects is Effects.UNKNOWN or bool(MEMORY & traits.writes)


def _memories(op: Op) -> list[Value]:
    return [v for v in op.operands if isinstance(v.type, MemRefType) or _is_pointer_like(v.type)]


def _root(memref: Value) -> Value:
    """The memref of which it is a view."""
    while memref.op and (memref.op.definition.meaning.shaped.is_view):
        memref = memref.operands[0]
    return memref


def _is_new(memref: Value) -> bool:
    return bool(memref.op and memref.op.definition.meaning.shaped.allocates)


def _are_distinct(one: Value, other: Value) -> bool:
    """Whether two memrefs lie in different objects."""

    def is_known(root: Value) -> bool:
        owner = root.block.region.owner if root.block and root.block.region else None
        return _is_new(root) or (isinstance(owner, Function) and root in owner.arguments)

    roots = {_root(one), _root(other)}
    return len(roots) == 2 and all(map(is_known, roots)) and any(map(_is_new, roots))


def _are_independent(store: Op, access: Op, counters: Sequence[Value], inside: set[Op]) -> bool:
    if all(_are_distinct(*pair) for pair in product(_memories(store), _memories(access))):
        return True
    (memref, ours), (other, theirs) = _element(store), _element(access)

    def varies(value: Value) -> bool:
        return bool(value.block and value.block.region and value.block.region.owner in inside)

    if memref is None or memref is not other or varies(memref):
        return False
    # Under a layout, two elements may share one place.
    if not isinstance(memref.type, MemRefType) or memref.type.layout:
        return False
    shared = [a for a, b in zip(ours, theirs, strict=True) if a is not None and a == b]
    varying = [[value for value in index if value and varies(value)] for index in shared]
    return all([counter] in varying for counter in counters)


def _element(op: Op) -> tuple[Value | None, list[Linear | None]]:
    """The memref of which the op reaches one element, if it does, and the indices of that."""
    shaped, affine_map = op.definition.meaning.shaped, op.attributes.get("map")
    if shaped.indexes is not None:
        memref, *indices = op.operands[shaped.indexes :]
        return memref, [_linear(Dim(0), [index], 1) for index in indices]
    if op.name in ("affine.load", "affine.store") and isinstance(affine_map, AffineMap):
        memref, *inputs = op.operands[shaped.writes or 0 :]
        return memref, [_linear(each, inputs, affine_map.dims) for each in affine_map.results]
    return None, []


def _linear(expression: Expression, inputs: Sequence[Value], dims: int) -> Linear | None:
    """An index with one multiple of each value. Since a product that overflows is poison, such an
    index is different for each number that one of its values may be."""
    match expression:
        case int(number):
            return {None: number}
        case Dim(position):
            return {inputs[position]: 1}
        case AffineSymbol(position):
            return {inputs[dims + position]: 1}
        case BinaryExpression("*", Dim() as left, int(factor)):
            return {inputs[left.position]: factor}
        case BinaryExpression("+", left, right):
            a, b = _linear(left, inputs, dims), _linear(right, inputs, dims)
            return None if a is None or b is None or a.keys() & b.keys() else a | b
    return None
