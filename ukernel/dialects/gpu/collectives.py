"""The ops that the lanes of a group run together, to vote, reduce, shuffle and wait."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from ukernel.dialects.common.combining_kinds import KINDS, combined, combiners, neutral
from ukernel.dialects.gpu.places import one_number, result_type
from ukernel.dialects.llvm.family import Family
from ukernel.ir import rules
from ukernel.ir.nodes import Constant, Op
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.rules import require
from ukernel.ir.signatures import Signature
from ukernel.ir.traits import ALWAYS, LANES, MEMORY, Condition, Effects, Traits
from ukernel.ir.types import I1, I32, INDEX, FloatType, IntegerType, Type, VectorType, element_of
from ukernel.semantics import steps
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.lane_primitives import Meeting, by_lane, meet
from ukernel.semantics.machine import Machine
from ukernel.syntax.mlir.directives import Choice, Integer, Unit
from ukernel.syntax.mlir.form import NO_INDEX, Form, TypeLimit
from ukernel.syntax.mlir.format import Format

if TYPE_CHECKING:
    from ukernel.syntax.mlir.draft import Draft
    from ukernel.syntax.mlir.reader import Reader

GPU, ROCDL = Dialect(Language.MLIR, "gpu", __name__), Dialect(Language.MLIR, "rocdl", __name__)
_define_intrinsic = partial(Family(__name__).intrinsic, in_mlir=False)

# To trade with other lanes is an effect, so a pass that knows nothing of lanes leaves it alone.
_TRADES = Traits(Effects.LISTED, reads=LANES, writes=LANES)
_SHARES = replace(_TRADES, speculatable=ALWAYS, uniform=ALWAYS)
_REDUCES = replace(
    _TRADES,
    uniform=Condition("unless it has clusters", lambda op: "size" not in op.attributes),
    speculatable=Condition("unless it is uniform", lambda op: not op.attributes.get("uniform")),
)
_NO_INDEX = TypeLimit("no index", lambda type: element_of(type) != INDEX)


def _give_up(flow: Flow, reason: str) -> None:
    """Only in the executions that come here: the op may be in code for another size of group."""
    flow.give_up_if(flow.number(1, I1), reason)


def _traded(op: Op) -> Type:
    """The type of the elements of the first operand, which the first result shares."""
    rules.require_one_type(op, [op.operands[0], op.results[0]])
    type = op.operands[0].type
    is_row = isinstance(type, VectorType) and len(type.shape) == 1
    is_number = isinstance(element_of(type) if is_row else type, IntegerType | FloatType)
    require(is_number, op, f"{op.spelling} takes a number or a row of numbers, not {type}.")
    return element_of(type)


# Votes


def _votes(op: Op) -> None:
    rules.require_counts(op, 1, 1)
    rules.require_condition(op)
    rules.width_of(op.result, op)


@on_values("ballot", _votes)
def ballot(flow: Flow, vote: SymbolicValue) -> SymbolicValue:
    """A number with a 1 for each lane that is here and votes true. Poison if any vote is."""
    type, size = result_type(flow), flow.semantics._shape.subgroup
    # LLVM cannot compile AMDGPU's ballot of 32 bits for a wave of 64. Our own @ballot is cut short.
    if flow.op.name != "call" and type.width < size:
        _give_up(flow, f"a ballot of {type.width} bits has no room for {size} lanes")

    def exchange(meeting: Meeting) -> list[list[SymbolicValue]]:
        flow = meeting.flow
        total = no = flow.number(0, type)
        for lane in meeting.lanes[: type.width]:
            own = flow.select(meeting.operands[lane][0], flow.number(1 << lane, type), no)
            own = flow.select(meeting.has(lane), own, no)
            (total,) = flow.compute(lambda m, a, b: a | b, [total, own], type)
        return [[total] for _ in meeting.lanes]

    return meet(flow, exchange, [vote], type)[0]


@on_values("active_lanes", one_number)
def active_lanes(flow: Flow) -> SymbolicValue:
    """A number with a 1 for each lane that is here."""
    result: SymbolicValue = ballot.function(flow, flow.number(1, I1))
    return result


@on_values("first_lane", rules.same_in_and_out)
def first_lane(flow: Flow, value: SymbolicValue) -> SymbolicValue:
    """The value as the lowest of the lanes that are here has it."""
    return meet(flow, lambda m: [[m.first(0)]] * len(m.lanes), [value], value.type)[0]


_BALLOT = Format("vote -> mask", "$vote attr-dict `:` type($mask)", vote=I1, limit=NO_INDEX)

ROCDL.define("rocdl.ballot", ballot, _BALLOT, _SHARES, specimens="rocdl.ballot %c : i32")
_define_intrinsic(
    "amdgcn.ballot",
    ballot,
    _SHARES,
    Signature("iN (i1)"),
    specimen="call i32 @llvm.amdgcn.ballot(i1 true)",
)
_define_intrinsic("nvvm.activemask", active_lanes, _SHARES, Signature("i32 ()"))
_define_intrinsic("amdgcn.readfirstlane", first_lane, _SHARES, Signature("any ($0)"))

# Reductions


def _reduction(op: Op) -> None:
    element, kind = _traded(op), op.attributes["kind"]
    require(kind in combiners(element), op, f"{kind} does not work on {element}.")
    size, stride = op.attributes.get("size"), op.attributes.get("stride", 1)
    require(size is not None or stride == 1, op, "a cluster with a stride needs a size.")
    for name, number in (("size", 1 if size is None else size), ("stride", stride)):
        assert isinstance(number, int)
        require(number.bit_count() == 1, op, f"the {name} of a cluster must be a power of two.")


def _total(meeting: Meeting, kind: str, lanes: Sequence[int]) -> SymbolicValue:
    flow, type = meeting.flow, meeting.operands[0][0].type
    none = neutral(flow, kind, element_of(type))
    nothing = flow.assemble(type, [none] * len(meeting.operands[0][0].slots))
    shares = [flow.select(meeting.has(n), meeting.operands[n][0], nothing) for n in lanes]
    columns = zip(*map(flow.leaves, shares), strict=True)
    return flow.assemble(type, [combined(flow, kind, first, rest) for first, *rest in columns])


class _Stride(Integer):
    """A stride of 1 is the same as none."""

    def take(self, reader: Reader, draft: Draft) -> None:
        super().take(reader, draft)
        if draft.attributes.get(self.name) == 1:
            del draft.attributes[self.name]


_REDUCE = Format(
    "value -> result",
    "$kind $value (`uniform` $uniform^)?"
    " (`cluster` `(` `size` `=` $size^ (`,` `stride` `=` $stride^)? `)`)?"
    " attr-dict `:` functional-type(operands, results)",
    kind=Choice(KINDS, "a kind, such as add", "op", tag="#gpu<all_reduce_op"),
    uniform=Unit(),
    size=Integer("cluster_size", type=I32, optional=True),
    stride=_Stride("cluster_stride", type=I32, optional=True),
    limit=_NO_INDEX,
)


@GPU.op(
    "gpu.subgroup_reduce",
    _REDUCE,
    _REDUCES,
    _reduction,
    name="subgroup_reduce",
    specimens="gpu.subgroup_reduce add %x : (i2) -> i2",
)
def subgroup_reduce(
    flow: Flow,
    value: SymbolicValue,
    *,
    kind: str,
    uniform: bool = False,
    size: int | None = None,
    stride: int = 1,
) -> SymbolicValue:
    """The values of the lanes that are here, combined in order within each cluster. Poison if any
    of them is. With `uniform`, it is UB unless all lanes are here."""
    count = flow.semantics._shape.subgroup
    if size and (size - 1) * stride >= count:
        _give_up(flow, f"a cluster spans more than the subgroup's {count} lanes")
    clusters = [(lane // ((size or count) * stride), lane % stride) for lane in range(count)]

    def exchange(meeting: Meeting) -> list[list[SymbolicValue]]:
        if uniform:
            meeting.require_all("a uniform reduction")
        totals = {
            cluster: _total(meeting, kind, [n for n in meeting.lanes if clusters[n] == cluster])
            for cluster in dict.fromkeys(clusters[: len(meeting.lanes)])
        }
        return [[totals[clusters[lane]]] for lane in meeting.lanes]

    return meet(flow, exchange, [value], value.type)[0]


def _define_wave_reduction(word: str, kind: str) -> None:
    def reduce(flow: Flow, value: SymbolicValue, *, strategy: int = 0) -> SymbolicValue:
        result: SymbolicValue = subgroup_reduce.function(flow, value, kind=kind)
        return result

    reduce.__doc__ = f"The values of the lanes that are here, combined by {kind}."
    meaning = on_values(f"wave_reduce.{kind}", Signature("iN ($0, immarg i32 strategy)"))(reduce)
    _define_intrinsic(f"amdgcn.wave.reduce.{word}", meaning, _SHARES)


for _word in ("add", "and", "or", "xor"):
    _define_wave_reduction(_word, _word)
for _word, _kind in {"umin": "minui", "umax": "maxui", "min": "minsi", "max": "maxsi"}.items():
    _define_wave_reduction(_word, _kind)

# Shuffles


_SOURCES: dict[str, Callable[[Any, Any], Any]] = {
    "xor": lambda lane, offset: lane ^ offset,
    "up": lambda lane, offset: lane - offset,
    "down": lambda lane, offset: lane + offset,
    "idx": lambda lane, offset: offset,
}


def _source(m: Machine, lane: Bits, offset: Bits, width: Bits, *, mode: str) -> tuple[Bits, ...]:
    """The lane to read, or -1; whether the shuffle is valid; whether its value is unspecified."""
    other = _SOURCES[mode](lane, offset)
    takes_part, finds_one = lane < width, (lane < width) & (other < width)
    if mode in ("up", "down"):
        return choose(finds_one, other, -1), finds_one, ~takes_part
    return choose(finds_one, other, -1), takes_part, ~finds_one


def _require_the_width(meeting: Meeting) -> None:
    flow, width, count = meeting.flow, meeting.first(2), len(meeting.lanes)
    widths = [flow.select(meeting.has(n), meeting.operands[n][2], width) for n in meeting.lanes]
    for own in widths:
        flow.compute(_check_agreement, [own, width])
    (is_too_wide,) = flow.compute(lambda m, width: width > count, [width], I1)
    flow.give_up_if(is_too_wide, f"a shuffle is wider than the subgroup's {count} lanes")
    for lane in meeting.lanes:
        flow.compute(_check_width, [meeting.has(lane), width], lane=lane, start=meeting.start)


def _check_agreement(m: Machine, own: Bits, width: Bits) -> tuple[()]:
    m.ub_if(own != width, "the lanes disagree on the width of a shuffle")
    return ()


def _check_width(m: Machine, is_here: Bits, width: Bits, *, lane: int, start: int) -> tuple[()]:
    reason = f"lane {start + lane} is within a shuffle's width, but is not there"
    m.ub_if(~is_here & (width > lane), reason)
    return ()


def read_lane(flow: Flow, value: SymbolicValue, other: SymbolicValue) -> SymbolicValue:
    """The value as the given lane has it. Poison if that lane is not here."""
    flow.require_number(other, "the lane that a shuffle reads is {}")
    return meet(flow, _shuffled, [value, other], value.type)[0]


def _shuffled(meeting: Meeting, sources: Sequence[Sequence[int]] = ()) -> list[list[SymbolicValue]]:
    """`sources` has, for each lane, the only lanes that it may want."""
    flow = meeting.flow
    missing = flow.constant(meeting.operands[0][0].type, "poison")
    offers = [flow.select(meeting.has(n), meeting.operands[n][0], missing) for n in meeting.lanes]
    results = []
    for own, (_, wanted, *_) in enumerate(meeting.operands):
        result = missing
        for lane in sources[own] if sources else meeting.lanes:
            (is_it,) = flow.compute(_is_lane, [wanted], I1, lane=lane)
            result = flow.select(is_it, offers[lane], result)
        results.append([result])
    return results


def _is_lane(m: Machine, number: Bits, *, lane: int) -> Bits:
    return number.resize(max(number.width, 8)) == lane


_SHUFFLE = Format(
    "value, offset, width -> result, is_valid",
    "$mode $value `,` $offset `,` $width attr-dict `:` type($value)",
    mode=Choice(_SOURCES, "a mode, such as xor", tag="#gpu<shuffle_mode"),
    offset=I32,
    width=I32,
    result="value",
    is_valid=I1,
    limit=_NO_INDEX,
)

GPU.declared_in_mlir_22("pure", "shuffle")


@GPU.op(
    "gpu.shuffle", _SHUFFLE, _TRADES, _traded, specimens="gpu.shuffle xor %x, %word, %word : i2"
)
def shuffle(
    flow: Flow, value: SymbolicValue, offset: SymbolicValue, width: SymbolicValue, *, mode: str
) -> list[SymbolicValue]:
    """The value as another lane has it, and true. A lane beyond the first `width` gets some number
    and false; one that looks up or down past them, poison and false. It is UB unless all of those
    are here, and agree on the width."""
    flow.require_number(offset, "the offset of a shuffle is {}")
    flow.require_number(width, "the width of a shuffle is {}")
    size, (_, fixed_offset, fixed_width) = flow.semantics._shape.subgroup, flow.op.operands
    own = by_lane(flow, lambda lane: lane % size, I32)
    other, is_valid, is_unspecified = flow.compute(
        _source, [own, offset, width], I32, I1, I1, mode=mode
    )
    # With a constant offset, each lane has just one other to look at.
    sources = []
    if isinstance(fixed_offset, Constant):
        sources = [_SOURCES[mode](lane, fixed_offset.number) % (1 << 32) for lane in range(size)]

    def exchange(meeting: Meeting) -> list[list[SymbolicValue]]:
        _require_the_width(meeting)
        return _shuffled(meeting, [[n] if n in meeting.lanes else [] for n in sources])

    (moved,) = meet(flow, exchange, [value, other, width], value.type)
    is_whole = isinstance(fixed_width, Constant) and fixed_width.number >= size
    if is_whole and (mode in ("up", "down") or max(sources, default=size) < size):
        return [moved, is_valid]
    # Unlike poison, an unspecified value is a number, and the same at every use.
    poison, zero = flow.constant(value.type, "poison"), flow.constant(value.type, 0)
    some = flow.freeze(flow.select(is_unspecified, poison, zero))
    return [flow.select(is_unspecified, some, moved), is_valid]


# Barriers


def _barrier(fences: bool, meeting: Meeting) -> list[list[SymbolicValue]]:
    meeting.require_all("a barrier")
    if fences:
        meeting.flow.write(steps.Fence(meeting.flow.current, (), ()))
    return []


@on_values("barrier", Signature("void ()"))
def barrier(flow: Flow) -> None:
    """Wait for the whole block, and see what it has written. UB unless all come together."""
    meet(flow, partial(_barrier, True), [], block=True)


@on_values("bare_barrier", Signature("void ()"))
def bare_barrier(flow: Flow) -> None:
    """Wait for the whole block, with no effect on memory. UB unless all come together."""
    meet(flow, partial(_barrier, False), [], block=True)


@on_values("numbered_barrier", Signature("void (i32)"))
def numbered_barrier(flow: Flow, number: SymbolicValue) -> None:
    """Wait for the whole block, and see what it has written. UB unless all come together."""
    if not isinstance(which := flow.op.operands[0], Constant) or which.number > 15:
        message = "a barrier whose number is not a constant from 0 to 15 is not modeled."
        raise flow.op.not_modeled(message)
    barrier.function(flow)


_SYNCHRONIZES = Traits(Effects.LISTED, reads=LANES | MEMORY, writes=LANES | MEMORY)

GPU.define("gpu.barrier", barrier, Form(), _SYNCHRONIZES)
_define_intrinsic("nvvm.barrier0", barrier, _SYNCHRONIZES)
_define_intrinsic("amdgcn.s.barrier", bare_barrier, _SYNCHRONIZES)
_define_intrinsic(
    "nvvm.barrier.cta.sync.aligned.all",
    numbered_barrier,
    _SYNCHRONIZES,
    specimen="call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)",
)
