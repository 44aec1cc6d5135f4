"""What the ops mean by which a lane knows its place in a group, and trades with the other lanes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from ukernel.dialects.vector_reductions import KINDS, combined, combiners, neutral
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op
from ukernel.ir.registry import Meaning
from ukernel.ir.rules import (
    require,
    require_condition,
    require_counts,
    require_one_type,
    require_types,
    same_in_and_out,
    width_of,
)
from ukernel.ir.traits import LANES, MEMORY, Condition, Effects, Traits
from ukernel.ir.types import I1, I32, FloatType, IntegerType, Type, VectorType, element_of
from ukernel.semantics import steps
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.flow import Flow, Whole, on_wholes
from ukernel.semantics.lanes import Meeting, meet, own_lane
from ukernel.semantics.machine import Machine

SHUFFLES = ("xor", "up", "down", "idx")
REDUCTIONS = KINDS


def _one_number(op: Op) -> None:
    require_counts(op, 0, 1)
    width_of(op.result, op)


def _result_type(flow: Flow) -> IntegerType:
    assert isinstance(flow.op.result.type, IntegerType)
    return flow.op.result.type


def _extent(flow: Flow, dimension: str, upper_bound: int | None) -> int:
    """The lanes stand in one row, along x, and are a whole workgroup."""
    extent = flow.semantics._group_size if dimension == "x" else 1
    if upper_bound is not None and extent > upper_bound:
        flow.ub(f"the group has {extent} lanes, but the upper bound is {upper_bound}")
    return extent


@on_wholes("lane_id", _one_number)
def lane_id(flow: Flow, *, dimension: str = "x", upper_bound: int | None = None) -> Whole:
    """The number of this lane, from 0. Along y and z it is 0. More lanes than a bound are UB."""
    own = own_lane(flow, _result_type(flow))
    return own if _extent(flow, dimension, upper_bound) > 1 else flow.number(0, own.type)


@on_wholes("lane_count", _one_number)
def lane_count(flow: Flow, *, dimension: str = "x", upper_bound: int | None = None) -> Whole:
    """How many lanes the group has. Along y and z it is 1. More lanes than a bound are UB."""
    own = own_lane(flow, _result_type(flow))
    return flow.number(_extent(flow, dimension, upper_bound), own.type)


def _barrier(fences: bool, meeting: Meeting) -> list[list[Whole]]:
    meeting.require_all("a barrier")
    if fences:
        meeting.flow.write(steps.Fence(meeting.flow.current, (), ()))
    return []


@on_wholes("barrier", lambda op: require_counts(op, 0, 0))
def barrier(flow: Flow) -> None:
    """Wait for all lanes, and see what they have written. UB unless all come here together."""
    meet(flow, partial(_barrier, True), [])


@on_wholes("bare_barrier", lambda op: require_counts(op, 0, 0))
def bare_barrier(flow: Flow) -> None:
    """Wait for all lanes, with no effect on memory. UB unless all come here together."""
    meet(flow, partial(_barrier, False), [])


def _votes(op: Op) -> None:
    require_counts(op, 1, 1)
    require_condition(op)
    width_of(op.result, op)


@on_wholes("ballot", _votes)
def ballot(flow: Flow, vote: Whole) -> Whole:
    """A number with a 1 for each lane that is here and votes true. Poison if any vote is."""
    type = _result_type(flow)

    def exchange(meeting: Meeting) -> list[list[Whole]]:
        flow = meeting.flow
        total = no = flow.number(0, type)
        for lane in meeting.lanes[: type.width]:
            own = flow.select(meeting.operands[lane][0], flow.number(1 << lane, type), no)
            own = flow.select(meeting.has(lane), own, no)
            (total,) = flow.compute(lambda m, a, b: a | b, [total, own], type)
        return [[total] for _ in meeting.lanes]

    return meet(flow, exchange, [vote], type)[0]


@on_wholes("active_lanes", _one_number)
def active_lanes(flow: Flow) -> Whole:
    """A number with a 1 for each lane that is here."""
    result: Whole = ballot.function(flow, flow.number(1, I1))
    return result


def _traded(op: Op) -> Type:
    """The type of the elements of the first operand, which the first result shares."""
    require_one_type(op, [op.operands[0], op.results[0]])
    type = op.operands[0].type
    is_row = isinstance(type, VectorType) and len(type.shape) == 1
    is_number = isinstance(element_of(type) if is_row else type, IntegerType | FloatType)
    require(is_number, op, f"{op.spelling} takes a number or a row of numbers, not {type}.")
    return element_of(type)


@on_wholes("first_lane", same_in_and_out)
def first_lane(flow: Flow, value: Whole) -> Whole:
    """The value as the lowest of the lanes that are here has it."""
    return meet(flow, lambda m: [[m.first(0)]] * len(m.lanes), [value], value.type)[0]


def _reduction(op: Op) -> None:
    require_counts(op, 1, 1)
    element, kind = _traded(op), op.attributes["kind"]
    require(kind in combiners(element), op, f"{kind} does not work on {element}.")
    size, stride = op.attributes.get("size"), op.attributes.get("stride", 1)
    require(size is not None or stride == 1, op, "a cluster with a stride needs a size.")
    for name, number in (("size", 1 if size is None else size), ("stride", stride)):
        assert isinstance(number, int)
        require(number.bit_count() == 1, op, f"the {name} of a cluster must be a power of two.")


@on_wholes("subgroup_reduce", _reduction)
def subgroup_reduce(
    flow: Flow,
    value: Whole,
    *,
    kind: str,
    uniform: bool = False,
    size: int | None = None,
    stride: int = 1,
) -> Whole:
    """The values of the lanes that are here, combined in order within each cluster. Poison if any
    of them is. With `uniform`, it is UB unless all lanes are here."""
    count = flow.semantics._group_size
    if size and (size - 1) * stride >= count:
        message = f"a cluster that spans more than the group's {count} lanes is not modeled."
        raise NotModeled(message, flow.op.position)
    clusters = [(lane // ((size or count) * stride), lane % stride) for lane in range(count)]

    def exchange(meeting: Meeting) -> list[list[Whole]]:
        if uniform:
            meeting.require_all("a uniform reduction")
        totals = {
            cluster: _total(meeting, kind, [n for n in meeting.lanes if clusters[n] == cluster])
            for cluster in dict.fromkeys(clusters)
        }
        return [[totals[cluster]] for cluster in clusters]

    return meet(flow, exchange, [value], value.type)[0]


def _total(meeting: Meeting, kind: str, lanes: Sequence[int]) -> Whole:
    flow, type = meeting.flow, meeting.operands[0][0].type
    none = neutral(flow, kind, element_of(type))
    nothing = flow.assemble(type, [none] * len(meeting.operands[0][0].slots))
    shares = [flow.select(meeting.has(n), meeting.operands[n][0], nothing) for n in lanes]
    columns = zip(*map(flow.leaves, shares), strict=True)
    return flow.assemble(type, [combined(flow, kind, first, rest) for first, *rest in columns])


def wave_reduction(kind: str) -> Meaning:
    def rule(op: Op) -> None:
        require_counts(op, 2, 1)
        require_one_type(op, [op.operands[0], op.result])
        width_of(op.result, op)
        is_constant = op.operands[1].type == I32 and op.operands[1].meaning == "constant"
        require(is_constant, op, f"the strategy of {op.spelling} must be an i32 constant.")

    def reduce(flow: Flow, value: Whole, strategy: Whole) -> Whole:
        result: Whole = subgroup_reduce.function(flow, value, kind=kind)
        return result

    reduce.__doc__ = f"The values of the lanes that are here, combined by {kind}."
    return on_wholes(f"wave_reduce.{kind}", rule)(reduce)


def _shuffle(op: Op) -> None:
    require_counts(op, 3, 2)
    _traded(op)
    require_types(op.operands[1:], [I32, I32], op, f"the offset and width of {op.spelling} are")
    require_types(op.results[1:], [I1], op, f"the second result of {op.spelling} is")


_SOURCES: dict[str, Callable[[Bits, Bits], Bits]] = {
    "xor": lambda lane, offset: lane ^ offset,
    "up": lambda lane, offset: lane - offset,
    "down": lambda lane, offset: lane + offset,
    "idx": lambda lane, offset: offset,
}


@on_wholes("gpu.shuffle", _shuffle)
def shuffle(flow: Flow, value: Whole, offset: Whole, width: Whole, *, mode: str) -> list[Whole]:
    """The value as another lane has it, and true; or poison and false, if either lane is not among
    the first `width`. It is UB unless all of those are here, and agree on the width."""
    flow.require_number(offset, "the offset of a shuffle is {}")
    flow.require_number(width, "the width of a shuffle is {}")

    def source(m: Machine, lane: Bits, offset: Bits, width: Bits) -> tuple[Bits, Bits]:
        other = _SOURCES[mode](lane, offset)
        is_valid = (lane < width) & (other < width)
        return choose(is_valid, other, -1), is_valid

    other, is_valid = flow.compute(source, [own_lane(flow, I32), offset, width], I32, I1)
    count = flow.semantics._group_size
    (is_beyond,) = flow.compute(lambda m, n: (n >= count) & (n != -1), [other], I1)
    flow.give_up_if(is_beyond, f"a shuffle reads from beyond the group's {count} lanes")
    return [*meet(flow, _shuffled_within_width, [value, other, width], value.type), is_valid]


def _shuffled_within_width(meeting: Meeting) -> list[list[Whole]]:
    flow, width = meeting.flow, meeting.first(2)
    for lane in meeting.lanes:
        own = flow.select(meeting.has(lane), meeting.operands[lane][2], width)
        flow.compute(_check_width, [meeting.has(lane), own, width], lane=lane)
    return _shuffled(meeting)


def _check_width(m: Machine, is_here: Bits, own: Bits, width: Bits, *, lane: int) -> tuple[()]:
    m.ub_if(own != width, "the lanes disagree on the width of a shuffle")
    m.ub_if(~is_here & (width > lane), f"lane {lane} is within a shuffle's width, but is not there")
    return ()


def read_lane(flow: Flow, value: Whole, other: Whole) -> Whole:
    """The value as the given lane has it. Poison if that lane is not here."""
    flow.require_number(other, "the lane that a shuffle reads is {}")
    return meet(flow, _shuffled, [value, other], value.type)[0]


def _shuffled(meeting: Meeting) -> list[list[Whole]]:
    flow = meeting.flow
    missing = flow.constant(meeting.operands[0][0].type, "poison")
    offers = [flow.select(meeting.has(n), meeting.operands[n][0], missing) for n in meeting.lanes]
    results = []
    for _, wanted, *_ in meeting.operands:
        result = missing
        for lane, offer in enumerate(offers):
            (is_it,) = flow.compute(_is_lane, [wanted], I1, lane=lane)
            result = flow.select(is_it, offer, result)
        results.append([result])
    return results


def _is_lane(m: Machine, number: Bits, *, lane: int) -> Bits:
    return number.resize(max(number.width, 8)) == lane


def _has_no_bound(op: Op) -> bool:
    return "upper_bound" not in op.attributes


def _needs_no_lane(op: Op) -> bool:
    return not op.attributes.get("uniform")


KNOWS_ITS_PLACE = Traits(Effects.NONE, Condition("if it has no upper bound", _has_no_bound))
# To trade with other lanes is an effect, so a pass that knows nothing of lanes leaves it alone.
TRADES = Traits(Effects.LISTED, reads=LANES, writes=LANES)
TRADES_SAFELY = Traits(
    Effects.LISTED, Condition("unless it is uniform", _needs_no_lane), reads=LANES, writes=LANES
)
SYNCHRONIZES = Traits(Effects.LISTED, reads=LANES | MEMORY, writes=LANES | MEMORY)
