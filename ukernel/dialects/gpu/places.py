"""The ops by which a lane knows its own number, and the size of its subgroup and its block."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from ukernel.dialects.common.bitwise import count_ones
from ukernel.dialects.llvm.family import Family
from ukernel.ir.nodes import Op
from ukernel.ir.registry import Dialect, Language, Meaning
from ukernel.ir.rules import require_counts, width_of
from ukernel.ir.signatures import Signature
from ukernel.ir.traits import ALWAYS, PURE, Condition, Effects, Traits
from ukernel.ir.types import I1, I32, INDEX, IntegerType
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.group_shape import DIMENSIONS
from ukernel.semantics.lane_primitives import by_lane
from ukernel.semantics.machine import Machine
from ukernel.syntax.mlir.directives import Choice, Integer
from ukernel.syntax.mlir.form import ONLY_INDEX
from ukernel.syntax.mlir.format import Format

GPU, ops = Dialect(Language.MLIR, "gpu", __name__), Family(__name__)


def one_number(op: Op) -> None:
    require_counts(op, 0, 1)
    width_of(op.result, op)


def result_type(flow: Flow) -> IntegerType:
    assert isinstance(flow.op.result.type, IntegerType)
    return flow.op.result.type


def _bounded(
    flow: Flow, number: Callable[[int], int], count: int, upper_bound: int | None, what: str
) -> SymbolicValue:
    """The `number` of each lane. It is UB if the `count` of `what` exceeds the bound."""
    own = by_lane(flow, number, result_type(flow))
    if upper_bound is not None and count > upper_bound:
        flow.ub(f"{what.format(count)}, but the upper bound is {upper_bound}")
    return own


@on_values("lane_id", one_number)
def lane_id(flow: Flow, *, upper_bound: int | None = None) -> SymbolicValue:
    """The number of this lane in its subgroup, from 0. More lanes than a bound are UB."""
    size = flow.semantics._shape.subgroup
    return _bounded(flow, lambda lane: lane % size, size, upper_bound, "the subgroup has {} lanes")


@on_values("subgroup_size", one_number)
def subgroup_size(flow: Flow, *, upper_bound: int | None = None) -> SymbolicValue:
    """How many lanes a full subgroup has. More than a bound are UB."""
    size = flow.semantics._shape.subgroup
    return _bounded(flow, lambda lane: size, size, upper_bound, "the subgroup has {} lanes")


@on_values("subgroup_id", one_number)
def subgroup_id(flow: Flow, *, upper_bound: int | None = None) -> SymbolicValue:
    """The number of this lane's subgroup in the block. More subgroups than a bound are UB."""
    shape, what = flow.semantics._shape, "the block has {} subgroups"
    size, count = shape.subgroup, len(shape.subgroups)
    return _bounded(flow, lambda lane: lane // size, count, upper_bound, what)


@on_values("num_subgroups", one_number)
def num_subgroups(flow: Flow, *, upper_bound: int | None = None) -> SymbolicValue:
    """How many subgroups the block has. More than a bound are UB."""
    count = len(flow.semantics._shape.subgroups)
    return _bounded(flow, lambda lane: count, count, upper_bound, "the block has {} subgroups")


@on_values("thread_id", one_number)
def thread_id(flow: Flow, *, dimension: str = "x", upper_bound: int | None = None) -> SymbolicValue:
    """This lane's place in the block along a dimension, from 0. UB if it is not below a bound."""
    place = partial(flow.semantics._shape.coordinate, dimension=dimension)
    if upper_bound is not None:
        is_below = by_lane(flow, lambda lane: place(lane) < upper_bound, I1)
        flow.ub_unless(is_below, f"a thread id is not below its upper bound of {upper_bound}")
    return by_lane(flow, place, result_type(flow))


@on_values("block_dim", one_number)
def block_dim(flow: Flow, *, dimension: str = "x", upper_bound: int | None = None) -> SymbolicValue:
    """How many lanes the block has along a dimension. More than a bound are UB."""
    extent = flow.semantics._shape.extent(dimension)
    what = f"the block has {{}} lanes along {dimension}"
    return _bounded(flow, lambda lane: extent, extent, upper_bound, what)


# MLIR

_KNOWS_ITS_PLACE = Traits(
    Effects.NONE,
    Condition("if it has no upper bound", lambda op: "upper_bound" not in op.attributes),
)


def _place_format(text: str, **declarations: Any) -> Format:
    text = text.format(bound="(`upper_bound` $upper_bound^)? attr-dict")
    bound = Integer(type=INDEX, optional=True)
    return Format("-> place", text, upper_bound=bound, limit=ONLY_INDEX, **declarations)


_DIMENSION = Choice(DIMENSIONS, "x, y or z", tag="#gpu<dim")
_ALONG = _place_format("$dimension {bound}", dimension=_DIMENSION, place=INDEX)
_TYPED = _place_format("{bound} `:` type($place)")

GPU.declared_in_mlir_22("pure", "lane_id thread_id block_dim subgroup_size")
_OWN_NUMBER = replace(_KNOWS_ITS_PLACE, divergent=True)
_PLAIN = _place_format("{bound}", place=INDEX)
_BOTH_WAYS = ["gpu.lane_id", "gpu.lane_id upper_bound 2"]

GPU.define("gpu.lane_id", lane_id, _PLAIN, _OWN_NUMBER, specimens=_BOTH_WAYS)
GPU.define("gpu.thread_id", thread_id, _ALONG, _OWN_NUMBER, specimens="gpu.thread_id x")
GPU.define("gpu.block_dim", block_dim, _ALONG, _KNOWS_ITS_PLACE, specimens="gpu.block_dim x")
GPU.define("gpu.subgroup_size", subgroup_size, _TYPED, _KNOWS_ITS_PLACE)
GPU.define("gpu.subgroup_id", subgroup_id, _TYPED, replace(_KNOWS_ITS_PLACE, uniform=ALWAYS))
GPU.define("gpu.num_subgroups", num_subgroups, _TYPED, _KNOWS_ITS_PLACE)

# LLVM IR

_DIVERGENT = replace(PURE, divergent=True)
_define_register = partial(ops.intrinsic, signature=Signature("i32 ()"), in_mlir=False)


def _along(dimension: str, meaning: Meaning) -> Meaning:
    """LLVM has an intrinsic for each dimension."""

    def place(flow: Flow) -> SymbolicValue:
        result: SymbolicValue = meaning.function(flow, dimension=dimension)
        return result

    place.__doc__ = f"As gpu.{meaning.name} {dimension}."
    return on_values(f"{meaning.name}.{dimension}", one_number)(place)


_define_register("nvvm.read.ptx.sreg.laneid", lane_id, _DIVERGENT)
_define_register("nvvm.read.ptx.sreg.warpsize", subgroup_size, PURE)
_define_register("amdgcn.wavefrontsize", subgroup_size, PURE)
for _dimension in DIMENSIONS:
    _place = _along(_dimension, thread_id)
    _define_register(f"nvvm.read.ptx.sreg.tid.{_dimension}", _place, _DIVERGENT)
    _define_register(f"nvvm.read.ptx.sreg.ntid.{_dimension}", _along(_dimension, block_dim), PURE)
    _define_register(f"amdgcn.workitem.id.{_dimension}", _place, _DIVERGENT)


def _define_mbcnt(half: str, start: int) -> None:
    """AMDGPU's way to a lane's number: with a mask of ones, its two halves add up to that."""

    def count(flow: Flow, mask: SymbolicValue, base: SymbolicValue) -> SymbolicValue:
        size = flow.semantics._shape.subgroup
        below = by_lane(flow, lambda lane: ((1 << lane % size) - 1) >> start, I32)
        return flow.compute(_count_below, [mask, below, base], I32)[0]

    count.__doc__ = (
        f"The second operand, plus how many of the lanes {start} to {start + 31} are below this"
        " one and have their bit set in the first."
    )
    meaning = on_values(f"lanes_below.{half}", Signature("i32 (i32, i32)"))(count)
    specimen = f"call i32 @llvm.amdgcn.mbcnt.{half}(i32 -1, i32 0)"
    ops.intrinsic(f"amdgcn.mbcnt.{half}", meaning, _DIVERGENT, in_mlir=False, specimen=specimen)


def _count_below(m: Machine, mask: Bits, below: Bits, base: Bits) -> Bits:
    ones: Bits = count_ones.function(m, mask & below)
    return base + ones


_define_mbcnt("lo", 0)
_define_mbcnt("hi", 32)
