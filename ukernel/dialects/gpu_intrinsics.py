"""The intrinsics of LLVM's NVPTX and AMDGPU targets that the lane model covers."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ukernel.dialects.common import group_ops
from ukernel.dialects.llvm_ir import PURE_CALL, define
from ukernel.ir.errors import InvalidProgram, NotModeled
from ukernel.ir.nodes import Constant, Op
from ukernel.ir.registry import Definition
from ukernel.ir.rules import require_counts, require_types, types_of
from ukernel.ir.types import I32
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.group_shape import DIMENSIONS
from ukernel.syntax.llvm.call_forms import INTRINSIC, PLAIN_INTRINSIC, Intrinsic
from ukernel.syntax.llvm.calls import CallSite


@dataclass(frozen=True)
class Register(Intrinsic):
    """`call i32 @llvm.nvvm.read.ptx.sreg.laneid()`"""

    def build(self, site: CallSite, definition: Definition) -> Op:
        if site.result_types != [I32]:
            raise InvalidProgram(f"{definition.spelling} returns i32.", site.callee.position)
        return super().build(site, definition)


def _names_a_barrier(op: Op) -> None:
    require_counts(op, 1, 0)
    require_types(op.operands, [I32], op, f"{op.spelling} takes")


@on_values("numbered_barrier", _names_a_barrier)
def numbered_barrier(flow: Flow, number: SymbolicValue) -> None:
    """Wait for the whole block, and see what it has written. UB unless all come together."""
    if not isinstance(which := flow.op.operands[0], Constant) or which.number > 15:
        message = "a barrier whose number is not a constant from 0 to 15 is not modeled."
        raise NotModeled(message, flow.op.position)
    group_ops.barrier.function(flow)


_REGISTER = Register(lambda op: [])
_TRADES = replace(group_ops.TRADES, speculatable=PURE_CALL.speculatable)

define("llvm.nvvm.read.ptx.sreg.laneid", group_ops.lane_id, _REGISTER, PURE_CALL)
define("llvm.nvvm.read.ptx.sreg.warpsize", group_ops.subgroup_size, _REGISTER, PURE_CALL)
define("llvm.nvvm.activemask", group_ops.active_lanes, _REGISTER, _TRADES)
define("llvm.nvvm.barrier0", group_ops.barrier, PLAIN_INTRINSIC, group_ops.SYNCHRONIZES)
define(
    "llvm.nvvm.barrier.cta.sync.aligned.all",
    numbered_barrier,
    PLAIN_INTRINSIC,
    group_ops.SYNCHRONIZES,
)

for _dimension in DIMENSIONS:
    _place, _extent = (
        group_ops.along(_dimension, m) for m in (group_ops.thread_id, group_ops.block_dim)
    )
    define(f"llvm.nvvm.read.ptx.sreg.tid.{_dimension}", _place, _REGISTER, PURE_CALL)
    define(f"llvm.nvvm.read.ptx.sreg.ntid.{_dimension}", _extent, _REGISTER, PURE_CALL)
    define(f"llvm.amdgcn.workitem.id.{_dimension}", _place, _REGISTER, PURE_CALL)

define("llvm.amdgcn.wavefrontsize", group_ops.subgroup_size, _REGISTER, PURE_CALL)
define("llvm.amdgcn.mbcnt.lo", group_ops.lanes_below("lo"), PLAIN_INTRINSIC, PURE_CALL)
define("llvm.amdgcn.mbcnt.hi", group_ops.lanes_below("hi"), PLAIN_INTRINSIC, PURE_CALL)
define("llvm.amdgcn.s.barrier", group_ops.bare_barrier, PLAIN_INTRINSIC, group_ops.SYNCHRONIZES)
define("llvm.amdgcn.ballot", group_ops.ballot, Intrinsic(lambda op: types_of(op.results)), _TRADES)
define("llvm.amdgcn.readfirstlane", group_ops.first_lane, INTRINSIC, _TRADES)

_KINDS = {"umin": "minui", "umax": "maxui", "min": "minsi", "max": "maxsi"}
for _word in ("add", "and", "or", "xor", *_KINDS):
    _meaning = group_ops.wave_reduction(_KINDS.get(_word, _word))
    define(f"llvm.amdgcn.wave.reduce.{_word}", _meaning, INTRINSIC, _TRADES)
