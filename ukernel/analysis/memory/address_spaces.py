"""Which uses of address spaces other than 0 are modeled.

We treat their pointers like any others. That is wrong in two ways: an object may lie at null there,
as it may under `null_pointer_is_valid`, and only the target knows whether two spaces overlap. So
code that could tell the difference is refused.
"""

from ukernel.analysis.memory.points_to import PointsTo
from ukernel.ir.accesses import PointerEffect
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Function, Op, Value
from ukernel.ir.promises import find
from ukernel.ir.types import leaf_pointers

_ABOUT_NULL = ("nonnull", "dereferenceable_or_null")


def has_valid_null(function: Function) -> bool:
    return bool(function.body.blocks and find(function.promises.whole, "null_pointer_is_valid"))


def require_plain_pointers(points_to: PointsTo) -> None:
    """Raise NotModeled if the code could tell such a pointer from one of address space 0."""
    function = points_to.function
    ops = [each for op in points_to.ops for each in op.with_literals()]
    values = [*function.arguments, *(value for op in ops for value in op.results)]
    null_is_valid = any(map(has_valid_null, points_to.functions))
    if not null_is_valid and not any(map(_spaces_of, values)):
        return
    where = "under null_pointer_is_valid" if null_is_valid else "outside address space 0"

    def is_special(value: Value) -> bool:
        return bool(leaf_pointers(value.type) if null_is_valid else _spaces_of(value))

    for op in ops:
        held = op.operands[:1] if op.name == "store" else op.results if op.name == "load" else ()
        seen = (*op.operands, *op.results) if _may_meet_null(op) else ()
        if any(map(is_special, (*held, *seen))):
            what = "a pointer in memory" if held else op.name if op.operands else "null"
            raise NotModeled(f"{what} is not modeled {where}.", op.position)
    for promises in [*(op.promises for op in ops), *(f.promises for f in points_to.functions)]:
        for promise in (each for some in (promises.result, *promises.arguments) for each in some):
            if promise.name in _ABOUT_NULL:
                raise NotModeled(f"{promise.name} is not modeled {where}.", function.position)
    given = [*function.arguments, *(op.result for op in ops if op.name == "global")]
    _require_one_plain_space(points_to, given)


def _may_meet_null(op: Op) -> bool:
    """Whether it could make a null pointer, or show one."""
    return op.name in ("constant", "zero") or op.has(PointerEffect.USES_ADDRESSES)


def _spaces_of(value: Value) -> set[int]:
    return {pointer.space for pointer in leaf_pointers(value.type)} - {0}


def _require_one_plain_space(points_to: PointsTo, given: list[Value]) -> None:
    """On every GPU, space 1 is plain memory. The others have rules of their own.

    If no target is named, a pass must allow for any, and so for spaces that overlap.
    """
    spaces = {pointer.space for value in given for pointer in leaf_pointers(value.type)}
    position = points_to.function.position
    is_targeted = points_to.function.container or any(
        "triple" in text.replace('triple = ""', "") for text in points_to.module.other_text
    )
    if is_targeted and len(spaces) > 1:
        what = "arguments and globals in more than one address space of a target"
        raise NotModeled(f"{what} are not modeled.", position)
    if is_targeted and max(spaces, default=0) > 1:
        raise NotModeled(f"address space {max(spaces)} of this target is not modeled.", position)
