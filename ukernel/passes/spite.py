"""An adversarial pass: it does the worst that the declared traits allow.

An op that is declared free of effects and speculatable can be run anywhere, on anything. So for
each kind of op in the function, this pass inserts a copy at the start, on the operands most likely
to be UB, as in `udiv x, 0`. If that adds a behavior, the declaration is false.
"""

from itertools import islice, product

from ukernel.analysis.values.value_tracking import evaluate, is_on_integers
from ukernel.ir.dialect_types import OnlyInSpirv
from ukernel.ir.nodes import Constant, Function, Op, Value
from ukernel.ir.traits import may_run_early
from ukernel.ir.types import IntegerType, TensorType, Type
from ukernel.ir.wording import sketch
from ukernel.passes.support.catalog import compiler_pass
from ukernel.rewriting.ops import LITERALS, OpBuilder, with_operands, would_hold
from ukernel.rewriting.remarks import declined, did, why_it_must_wait
from ukernel.rewriting.ssa import fixed_operands
from ukernel.semantics.machine import extremes

# An op such as tensor.from_elements has too many operands to try all their combinations.
_MOST_CASES = 1000


@compiler_pass("spite")
def insert_pure_ops(function: Function) -> None:
    """Run each kind of op that is declared pure, first thing and on the worst operands."""
    build = OpBuilder(function.body.entry.ops[0])
    kinds = {_kind(op): op for op in function.body.walk() if _is_worth_trying(op)}
    types = dict.fromkeys(operand.type for op in kinds.values() for operand in op.operands)
    nasty = {type: _nasty_values(type, build, function) for type in types}
    for model in kinds.values():
        fixed = fixed_operands(model)
        choices = [
            [_twin(operand, build)] if at in fixed else nasty[operand.type]
            for at, operand in enumerate(model.operands)
        ]
        if not all(choices):
            declined(model, f"inserted no {model.spelling}: an operand is not to be had")
            continue
        cases = islice(product(*choices), _MOST_CASES)
        allowed = [with_operands(model, c) for c in cases if would_hold(may_run_early, model, c)]
        if not allowed:
            declined(model, f"inserted no {model.spelling}: {why_it_must_wait(model)}")
            continue
        worst = max(allowed, key=_has_ub)
        did(model, f"inserted {sketch(worst)}, which is declared safe to run anywhere")
        for operand in worst.operands:
            if operand.op and operand.is_literal and operand not in model.operands:
                build.place(operand.op)
        for result in build.place(worst).results:
            result.name = "spite" if len(worst.results) == 1 else None


def _is_worth_trying(op: Op) -> bool:
    return not op.is_terminator and not op.regions and op.name not in LITERALS


def _kind(op: Op) -> object:
    types = tuple(value.type for value in op.operands + op.results)
    return op.definition, frozenset(op.attributes.items()), op.promises, types


def _twin(fixed: Value, build: OpBuilder) -> Value:
    """The same constant, for use at the start of the function."""
    if fixed.is_literal or not isinstance(fixed, Constant):
        return fixed
    return build.draft("constant", type=fixed.type, value=fixed.number).result


def _nasty_values(type: Type, build: OpBuilder, function: Function) -> list[Value]:
    """Poison comes first: of equally bad operands, it is taken. Some types have none."""
    if isinstance(type, OnlyInSpirv) or (isinstance(type, TensorType) and None in type.shape):
        return [argument for argument in function.arguments if argument.type == type]
    numbers = sorted({1, *extremes(type.width)}) if isinstance(type, IntegerType) else []
    constants = [build.draft("constant", type=type, value=number) for number in numbers]
    return [op.result for op in (build.draft("poison", type=type), *constants)]


def _has_ub(op: Op) -> bool:
    """The declarations say what may be inserted. Only the choice among those looks at meaning."""
    numbers = [operand.number for operand in op.operands if isinstance(operand, Constant)]
    known = is_on_integers(op) and len(numbers) == len(op.operands)
    return known and evaluate(op, numbers) == "UB"
