"""Freeze insertion: make all the uses of a value agree.

If x is undef, `x - x` may be any number. After `f = freeze x`, `f - f` is 0. That only narrows a
choice, so it is always allowed, and it makes rewrites that duplicate a use safe.
"""

from collections.abc import Iterator

from ukernel.analysis.values.value_tracking import WellDefinedValues
from ukernel.ir.nodes import Function, Op, Value
from ukernel.ir.promises import find
from ukernel.ir.queries import number_of_uses
from ukernel.ir.wording import mention
from ukernel.passes.support.catalog import compiler_pass
from ukernel.rewriting.ops import OpBuilder, can_freeze, substitute
from ukernel.rewriting.remarks import declined, did


@compiler_pass("insert-freeze")
def insert_freezes(function: Function) -> None:
    """Freeze each argument and each undef that is used more than once."""
    well_defined = WellDefinedValues()
    for value, next_op in list(_sources_of_undef(function)):
        count, uses = number_of_uses(value), list(value.uses)
        if count < 2:
            continue
        if why := _why_not(value, function, well_defined):
            declined(value, f"did not freeze {mention(value)}: {why}")
            continue
        frozen = OpBuilder(next_op).freeze(value)
        well_defined.reconsider(value)
        for use in uses:
            substitute(use, {value: frozen})
        did(value, f"froze {mention(value)}, so that its {count} uses agree")


def _sources_of_undef(function: Function) -> Iterator[tuple[Value, Op]]:
    """Each value that may bring undef into the function, and the first op that could use it."""
    for argument in function.arguments:
        yield argument, function.body.entry.ops[0]
    # LLVM IR spells out an undef at each use, so what is shared is a phi or a result made of it.
    for op in function.body.walk():
        if op.name == "undef" or any(map(_is_literal_undef, op.operands)):
            assert op.block is not None
            for result in op.results:
                yield result, op.block.ops[op.block.ops.index(op) + 1]
    for block in function.body.blocks:
        for index, phi in enumerate(block.arguments):
            if any(_is_literal_undef(edge.arguments[index]) for edge in block.arrivals):
                yield phi, block.ops[0]


def _is_literal_undef(value: Value) -> bool:
    return value.is_literal and value.op is not None and value.op.name == "undef"


def _why_not(value: Value, function: Function, well_defined: WellDefinedValues) -> str | None:
    if value in well_defined:
        return "it cannot be undef or poison"
    if not can_freeze(value):
        return f"MLIR has no freeze for {value.type}"
    if any(find(promises, "returned") for promises in function.promises.arguments):
        return "the function promises to return an argument just as it came"
    return None
