"""What a call to @lane_id, @barrier, @ballot, @shuffle or @subgroup_add and the like means.

The lessons declare these functions, so that a program in LLVM IR can use lanes without a target.
"""

from collections.abc import Sequence

from ukernel.analysis.convergence.convergent_ops import REDUCTIONS
from ukernel.attributes.calling_conventions import require_fitting_call
from ukernel.attributes.coverage import require_known
from ukernel.attributes.on_values import hold_to
from ukernel.dialects.gpu import collectives, places
from ukernel.ir.nodes import Function
from ukernel.semantics.flow import Flow, SymbolicValue

_MEANINGS = {
    "lane_id": places.lane_id.function,
    "barrier": collectives.barrier.function,
    "ballot": collectives.ballot.function,
    "shuffle": collectives.read_lane,
}


def call_lane_function(
    flow: Flow, callee: Function, arguments: Sequence[SymbolicValue]
) -> list[SymbolicValue]:
    require_fitting_call(flow)
    promises = callee.promises
    false = {"noreturn", "returned", *(["memory"] if callee.name == "barrier" else [])}
    for part in (flow.op.promises.whole, promises.whole, promises.result, *promises.arguments):
        require_known(part, flow.op.position)
        for name in sorted(false.intersection(promise.name for promise in part)):
            raise flow.op.not_modeled(f"{name} on {callee} is not modeled.")
    arguments = [
        hold_to(flow, argument, promises.of_argument(index), "a noundef argument")
        for index, argument in enumerate(arguments)
    ]
    if callee.name in REDUCTIONS:
        kind = REDUCTIONS[callee.name]
        result = collectives.subgroup_reduce.function(flow, *arguments, kind=kind)
    else:
        result = _MEANINGS[callee.name](flow, *arguments)
    return [hold_to(flow, result, promises.result, "a noundef result")] if result else []
