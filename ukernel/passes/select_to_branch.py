"""The reverse of if-conversion, as a back end does it when a branch is easy to predict.

A select on poison only gives poison, but a branch on poison is UB. So the condition is frozen.
"""

from ukernel.analysis.values.value_tracking import WellDefinedValues
from ukernel.ir.nodes import Block, Edge, Function, Op, Value
from ukernel.ir.queries import block_of
from ukernel.ir.registry import dialect_of
from ukernel.ir.types import I1
from ukernel.passes.support.catalog import compiler_pass
from ukernel.passes.support.freezing import frozen
from ukernel.rewriting.blocks import goto, place_after, replace_op, split_after, yielding
from ukernel.rewriting.cloning import name_after
from ukernel.rewriting.loops import reshapes_control_flow
from ukernel.rewriting.ops import new_op
from ukernel.rewriting.remarks import declined, did
from ukernel.rewriting.spelling import spell


@compiler_pass(
    "select-to-branch",
    unsound_options={"no-freeze": "Turn each select into a branch on its condition as it is."},
)
@reshapes_control_flow
def select_to_branch(function: Function, *, no_freeze: bool = False) -> None:
    """Turn each select into a branch on its frozen condition."""
    well_defined = WellDefinedValues()
    for select in [op for op in function.body.walk() if op.name == "select"]:
        original = select.operands[0]
        if original.type != I1:
            declined(select, f"kept the select {select.result}: each element has its own condition")
            continue
        condition = original if no_freeze else frozen(original, select, well_defined)
        well_defined.reconsider(select.result)
        freezing = "" if condition is original else ", and froze its condition"
        did(select, f"turned the select {select.result} into a branch{freezing}")
        if select.parent is function and _has_a_branch_in_its_dialect(select):
            _branch_to_blocks(select, condition)
        else:
            _branch_to_regions(select, condition)


def _has_a_branch_in_its_dialect(select: Op) -> bool:
    return dialect_of(spell(select, "cond_br", [I1])) == dialect_of(select.definition)


def _branch_to_regions(select: Op, condition: Value) -> None:
    arms = [yielding(select, [], [value]) for value in select.operands[1:]]
    replace_op(select, new_op(select, "if", [condition], [select.result.type], regions=arms))


def _branch_to_blocks(select: Op, condition: Value) -> None:
    *labels, last = (name_after(select.result, word) or word for word in ("true", "false", "join"))
    join = split_after(select, last)
    arms = [Block(label, select.position) for label in labels]
    for arm, value in zip(arms, select.operands[1:], strict=True):
        arm.append(goto(select, join, [value]))
    place_after(block_of(select), *arms)
    replace_op(select, new_op(select, "cond_br", [condition], edges=map(Edge, arms)))
