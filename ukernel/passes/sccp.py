"""Sparse conditional constant propagation (SCCP), after Wegman and Zadeck.

The analysis assumes that no block runs and every value is a constant, until it is shown otherwise.
So unlike folding, it ignores what a phi gets from a dead block, and finds constants that go around
loops. This pass puts those constants in place. simplify-cfg deletes the branches that they decide.
"""

from ukernel.analysis.values.constant_propagation import ConstantPropagation
from ukernel.ir.nodes import Constant, Function, Value
from ukernel.ir.queries import block_of, region_of
from ukernel.ir.wording import mention, sketch
from ukernel.passes.dce import is_removable
from ukernel.passes.support.catalog import compiler_pass
from ukernel.rewriting.blocks import erase_arguments
from ukernel.rewriting.ops import OpBuilder, erase, replace_uses
from ukernel.rewriting.remarks import did


@compiler_pass("sccp")
def propagate_constants(function: Function) -> None:
    """Replace each value that is the same number on every path that can be taken."""
    replacements: dict[Value, Value] = {}
    for value, number in ConstantPropagation(function).states.items():
        if number is not None and value.uses and not isinstance(value, Constant):
            assert value.block is not None
            build = OpBuilder(value.op or value.block.ops[0])
            constant = replacements[value] = build.named_constant(number, value.type)
            assert constant.op is not None
            did(value, f"replaced {mention(value)} by {sketch(constant.op)}, its only value")
    replace_uses(replacements)
    for value, constant in replacements.items():
        if _may_go(value):
            constant.name = None if constant.is_literal else value.name
            if value.op:
                erase(value.op)
    for block in {block_of(phi) for phi in replacements if not phi.op and _may_go(phi)}:
        erase_arguments(block, replacements)
    # A new constant is unused if all the users of the value that it replaced were erased.
    for constant in replacements.values():
        if constant.op and not constant.is_literal and not constant.uses:
            erase(constant.op)


def _may_go(value: Value) -> bool:
    """Whether the op or the phi that defines an unused value has nothing more to do."""
    if op := value.op:
        return len(op.results) == 1 and not op.regions and is_removable(op)
    return value.block is not region_of(block_of(value)).entry
