"""Which values MLIR lets an affine op take as a symbol, and which as a dimension."""

from collections.abc import Callable

from ukernel.ir.nodes import Function, Op, Value
from ukernel.ir.traits import has_no_effects
from ukernel.ir.types import is_index

_LOOPS = ("affine.for", "affine.parallel")
_ACCESSES = ("load", "store", "vector_load", "vector_store", "prefetch")
_LIMITED = (*_LOOPS, "affine.if", *(f"affine.{name}" for name in _ACCESSES))
_ON_DIMENSIONS = ("affine.apply", "affine.linearize_index", "affine.delinearize_index")


def is_symbol(value: Value) -> bool:
    """It is defined at the top level of its function, or computed from indices that are."""

    def is_computed(value: Value) -> bool:
        return bool(value.op and has_no_effects(value.op))

    return _is_made_of(value, _is_fixed, is_computed)


def is_dimension(value: Value) -> bool:
    """It is a symbol, an argument of an affine loop, or an affine function of those."""

    def is_plain(value: Value) -> bool:
        return is_symbol(value) or (not value.op and getattr(_holder(value), "name", "") in _LOOPS)

    return _is_made_of(value, is_plain, lambda value: value.meaning in _ON_DIMENSIONS)


def serving_affine_ops(function: Function) -> set[Value]:
    """The indices that an affine op takes, and those that they are computed from."""
    pending = [v for op in function.body.walk() if limits_its_operands(op) for v in op.operands]
    found = set()
    while pending:
        if is_index((value := pending.pop()).type) and value not in found:
            found.add(value)
            pending += value.operands
    return found


def limits_its_operands(op: Op) -> bool:
    return op.name in _LIMITED


def _holder(value: Value) -> object:
    return value.block.region.owner if value.block and value.block.region else None


def _is_fixed(value: Value) -> bool:
    return isinstance(_holder(value), Function | None) or value.meaning == "dim"


def _is_made_of(
    value: Value, is_leaf: Callable[[Value], bool], is_inner: Callable[[Value], bool]
) -> bool:
    """Whether it is a tree of indices with such leaves and such inner nodes."""
    pending, seen = [value], set[Value]()
    while pending:
        if (value := pending.pop()) not in seen:
            seen.add(value)
            if not is_index(value.type):
                return False
            if not is_leaf(value):
                if not is_inner(value):
                    return False
                pending += value.operands
    return True
