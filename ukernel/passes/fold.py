"""Constant folding: `2 + 3` becomes 5.

The pass has no arithmetic of its own. It runs the op's meaning on the constants, once for each lane
of a vector. It may take 0 for undef, since to narrow a choice is allowed.
"""

from ukernel.analysis.values.value_tracking import evaluate
from ukernel.ir.nodes import Constant, Op, Value
from ukernel.ir.traits import has_no_effects
from ukernel.ir.types import IntegerType, VectorType, leaf_types
from ukernel.ir.wording import mention, sketch
from ukernel.passes.support.catalog import compiler_pass
from ukernel.rewriting.ops import OpBuilder, rewrite
from ukernel.rewriting.remarks import declined


@compiler_pass("fold")
@rewrite
def fold_constants(op: Op, build: OpBuilder) -> Value | None:
    """Replace an op on constants by its result; an undef operand may be any number, so take 0."""
    type = op.result.type
    if not has_no_effects(op) or not _holds_integers(op.result):
        return None
    match op:
        case Op("select", (Constant(condition), if_true, if_false)):
            return if_true if condition else if_false
        case Op("freeze", (operand,)) if _is_known(operand):
            return operand if operand.meaning == "constant" else build.constant(0, type)
    if not op.definition.meaning.on_numbers or not all(map(_is_known, op.operands)):
        return None
    outcomes = [evaluate(op, numbers) for numbers in zip(*map(_lanes, op.operands), strict=True)]
    if "UB" in outcomes:
        declined(op, f"did not fold {mention(op)}: {sketch(op)} may be UB, not a value")
        return None
    # Poison spreads through every op that gets this far.
    has_poison_operand = any(operand.meaning == "poison" for operand in op.operands)
    if has_poison_operand or all(outcome == "poison" for outcome in outcomes):
        return build.poison(type)
    # Any number will do for a lane that is poison.
    lanes = tuple(outcome[0] if isinstance(outcome, list) else 0 for outcome in outcomes)
    return build.op("constant", type=type, value=lanes[0] if len(set(lanes)) == 1 else lanes)


def _holds_integers(value: Value) -> bool:
    type = value.type
    return isinstance(type.element if isinstance(type, VectorType) else type, IntegerType)


def _is_known(value: Value) -> bool:
    return _holds_integers(value) and value.meaning in ("constant", "undef", "poison")


def _lanes(known: Value) -> tuple[int, ...]:
    assert known.op is not None
    numbers = known.op.attributes.get("value", 0)
    assert isinstance(numbers, int | tuple)
    return numbers if isinstance(numbers, tuple) else (numbers,) * len(leaf_types(known.type))
