"""Pointers of fewer than 64 bits, in terms of those that have 64.

An offset keeps its 64-bit slot, and holds the narrow number with its sign extended. So an op on
pointers has its usual meaning, once its indices are cut short and its result is wrapped around.
"""

from collections.abc import Sequence

from ukernel.analysis.calls import ALLOCATORS, callee_of, heap_function
from ukernel.analysis.memory.points_to import constant_offset, strides_of
from ukernel.ir import types
from ukernel.ir.accesses import PointerEffect
from ukernel.ir.errors import NotModeled
from ukernel.ir.layout import DataLayout
from ukernel.ir.types import I1, I64, OBJECT, IntegerType, PointerType, Type, VectorType
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory.addresses import is_distance
from ukernel.semantics.objects import ANY, NULL


def _layout(flow: Flow) -> DataLayout:
    assert flow.function.module is not None
    return flow.function.module.layout


def _width(flow: Flow, type: Type) -> int:
    """The width of a pointer type. Any other type counts as 64, which needs no narrowing."""
    if isinstance(type, VectorType):
        _layout(flow).require_fit_for_a_vector(type.element)
    return _layout(flow).width_of(type) if isinstance(type, PointerType) else 64


def wrapped(flow: Flow, value: SymbolicValue) -> SymbolicValue:
    """An argument or a result, with each offset in it brought into the range of its pointer."""
    widths = [_width(flow, pointer) for pointer in types.leaf_pointers(value.type)]
    if all(width == 64 for width in widths):
        return value
    leaves = flow.leaves(flow.use(value))
    offsets = [at + 1 for at, leaf in enumerate(leaves) if leaf.type == OBJECT]
    with flow.tied():
        for at, width in zip(offsets, widths, strict=True):
            (leaves[at],) = flow.compute(_wrapped, [leaves[at]], I64, width=width)
    return flow.assemble(value.type, leaves)


def _wrapped(m: Machine, offset: Bits, *, width: int) -> Bits:
    return offset.resize(width).signed_resize(64)


def narrowed_operands(flow: Flow, operands: list[SymbolicValue]) -> list[SymbolicValue]:
    """What to give to the current op's meaning. It gives up where 64 bits would differ."""
    op = flow.op
    if is_distance(op) and _width(flow, op.operands[0].operands[0].type) < 64:
        pointers = [flow.value(number.operands[0]) for number in op.operands]
        (are_apart,) = flow.compute(lambda m, a, at, b, bt: a != b, pointers, I1)
        flow.give_up_if(are_apart, "narrow pointers to two objects are subtracted")
    width = min((_width(flow, value.type) for value in (*op.operands, *op.results)), default=64)
    if width == 64:
        return operands
    is_cast = op.has(PointerEffect.EXPOSES)
    if (op.has(PointerEffect.READS_ADDRESS) and not is_cast) or "samesign" in op.flags:
        message = f"this {op.spelling} is not modeled with {width}-bit pointers."
        raise NotModeled(message, op.position)
    if op.name == "getelementptr":
        return [operands[0], *_indices(flow, operands, width)]
    if op.name == "icmp":
        (is_open,) = flow.compute(_may_wrap, operands, I1, predicate=str(op.predicate))
        flow.give_up_if(is_open, f"{width}-bit pointers are compared outside their objects")
    elif is_cast:
        _require_no_address(flow, operands[0], width)
    elif op.has(PointerEffect.MAKES_FROM_ADDRESS):
        (is_real,) = flow.compute(lambda m, number: number != 0, operands, I1)
        flow.give_up_if(is_real, f"an integer is turned into a {width}-bit pointer")
    elif heap_function(op) in ALLOCATORS and op.operands[-1].type == I64:
        message = f"{callee_of(op)} with a 64-bit size is not modeled with {width}-bit pointers."
        raise NotModeled(message, op.position)
    return operands


def narrowed_results(flow: Flow, results: Sequence[SymbolicValue]) -> list[SymbolicValue]:
    op, width = flow.op, _width(flow, results[0].type) if results else 64
    if width < 64 and op.name in ("alloca", "global"):
        (is_vast,) = flow.compute(_is_vast, results, I1, width=width)
        flow.give_up_if(is_vast, f"an object fills half of what {width}-bit pointers can reach")
    elif width < 64 and op.name == "getelementptr" and "inbounds" in op.flags:
        return flow.compute(_within_reach, results, results[0].type, width=width)
    return [wrapped(flow, result) for result in results]


def _is_vast(m: Machine, which: Bits, offset: Bits, *, width: int) -> Bits:
    return m.objects.size(which) >= 1 << width - 1


def _within_reach(m: Machine, which: Bits, offset: Bits, *, width: int) -> tuple[Bits, Bits]:
    m.poison_if(_wrapped(m, offset, width=width) != offset, "an inbounds pointer left its object")
    return which, offset


def _indices(flow: Flow, operands: Sequence[SymbolicValue], width: int) -> list[SymbolicValue]:
    flags, strides = flow.op.flags, strides_of(flow.op, _layout(flow))
    # The analyses of pointers take a constant step at its word.
    step = constant_offset(flow.op, _layout(flow)) or 0
    if any(size >> width - 1 for size in (abs(step), *(stride for _, stride in strides))):
        raise NotModeled(f"this step of a {width}-bit pointer is not modeled.", flow.op.position)
    if flags and "inbounds" not in flags:
        message = f"{min(flags)} without inbounds is not modeled with {width}-bit pointers."
        raise NotModeled(message, flow.op.position)
    checks = {"signed": bool(flags), "unsigned": "nuw" in flags}
    return [
        flow.compute(_truncated, [index], IntegerType(width), **checks)[0]
        if isinstance(index.type, IntegerType) and index.type.width > width
        else index
        for index in operands[1:]
    ]


def _truncated(m: Machine, index: Bits, *, signed: bool, unsigned: bool) -> Bits:
    short = index.resize(m.result_width)
    if signed:
        m.poison_if(short.signed_resize(index.width) != index, "an index is too wide for a pointer")
    if unsigned:
        m.poison_if(short.resize(index.width) != index, "an index is too wide for a pointer")
    return short


def _may_wrap(m: Machine, a: Bits, at: Bits, b: Bits, bt: Bits, *, predicate: str) -> Bits:
    """Whether a comparison's answer could depend on narrow addresses wrapping around."""
    in_bounds = (at <= m.objects.size(a)) & (bt <= m.objects.size(b))
    are_numbers = (a <= ANY) & (b <= ANY)
    if predicate not in ("eq", "ne"):
        return ~(are_numbers | in_bounds)
    with_null = ((a == NULL) & (at == 0)) | ((b == NULL) & (bt == 0))
    return ~(are_numbers | in_bounds | with_null | (a == b))


def _require_no_address(flow: Flow, pointer: SymbolicValue, width: int) -> None:
    """Gives up on a `ptrtoint`, since our addresses have 64 bits.

    It is fine if it is only used for a distance within one object.
    """
    number = flow.op.result
    users = [op for op in flow.function.body.walk() if number in op.used_values()]
    if not isinstance(number.type, IntegerType) or number.type.width > width:
        message = f"a {width}-bit pointer as an {number.type} is not modeled."
        raise NotModeled(message, flow.op.position)
    if (number.is_literal and not users) or not all(map(is_distance, users)):
        (is_real,) = flow.compute(lambda m, which, _: which > ANY, [pointer], I1)
        flow.give_up_if(is_real, f"a {width}-bit pointer is turned into an integer")
