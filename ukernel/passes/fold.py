"""Constant folding: an op's own meaning works out its result ahead of time."""

from __future__ import annotations

from ukernel.ir import remarks
from ukernel.ir.nodes import Constant, Op, Value
from ukernel.ir.rewriting import Builder, rewrite
from ukernel.ir.traits import has_no_effects
from ukernel.ir.types import IntegerType
from ukernel.ir.wording import mention, sketch
from ukernel.passes.catalog import compiler_pass
from ukernel.semantics.foresight import evaluate


@compiler_pass("fold")
@rewrite
def fold_constants(op: Op, build: Builder) -> Value | None:
    """Replace an op on constants by its result; an undef operand may be any number, so take 0."""
    type = op.result.type
    if not has_no_effects(op) or not isinstance(type, IntegerType):
        return None
    match op:
        case Op("select", (Constant(condition), if_true, if_false)):
            return if_true if condition else if_false
        case Op("freeze", (Constant() as number,)):
            return number
        case Op("freeze", (operand,)) if _is_known(operand):
            return build.constant(0, type)
    if not op.definition.meaning.on_numbers or not all(map(_is_known, op.operands)):
        return None
    numbers = [operand.number if isinstance(operand, Constant) else 0 for operand in op.operands]
    outcome = evaluate(op, numbers)
    if outcome == "UB":
        remarks.declined(op, f"did not fold {mention(op)}: {sketch(op)} may be UB, not a value")
        return None
    if outcome == "poison" or any(_made_by(operand, "poison") for operand in op.operands):
        return build.poison(type)
    return build.constant(outcome[0], type)


def _is_known(value: Value) -> bool:
    return _made_by(value, "constant", "undef", "poison")


def _made_by(value: Value, *meanings: str) -> bool:
    return value.op is not None and value.op.name in meanings
