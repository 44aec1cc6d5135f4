"""Dead code elimination (DCE): delete the ops whose results nothing uses.

Deleting an op takes away its uses of its operands, and those may then be dead too. So the pass
goes from the last op to the first, and keeps a worklist of the ops that have lost a use.
"""

from ukernel.ir.nodes import Function, Op
from ukernel.ir.traits import always_ends, changes_nothing
from ukernel.ir.wording import mention
from ukernel.passes.support.catalog import compiler_pass
from ukernel.rewriting.ops import erase
from ukernel.rewriting.remarks import declined, did, its_effects


@compiler_pass("dce")
def eliminate_dead_code(function: Function) -> None:
    """Delete each op whose results are unused, and which does nothing else."""
    worklist = list(function.body.walk())[::-1]
    for op in worklist:
        if op.is_placed and _is_unused(op) and is_removable(op):
            did(op, f"deleted {mention(op)}, which nothing uses")
            erase(op)
            worklist += [value.op for each in op.walk() for value in each.used_values() if value.op]
    # What is unused and still here had to stay. Say why.
    for op in function.body.walk():
        if op.results and _is_unused(op):
            why = "it may run forever" if changes_nothing(op) else its_effects(op)
            declined(op, f"kept {mention(op)}, though nothing uses it: {why}")


def _is_unused(op: Op) -> bool:
    return not any(result.uses for result in op.results)


def is_removable(op: Op) -> bool:
    # It may have UB, for taking UB away is allowed. An endless loop is a behavior, and must stay.
    return changes_nothing(op) and always_ends(op) and not op.is_terminator
