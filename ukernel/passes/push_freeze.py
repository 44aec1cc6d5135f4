"""Pushing a freeze toward the source of the poison: `freeze (x + 1)` becomes `(freeze x) + 1`.

The add then sees only numbers, and other rewrites can look through it. It must not make poison of
its own, so it loses flags such as nsw. A freeze may never be duplicated: each copy would choose a
number of its own.
"""

from ukernel.analysis.cfg.dominance import dominators
from ukernel.analysis.values.value_tracking import WellDefinedValues, keeps_numbers
from ukernel.ir.nodes import Function, Op
from ukernel.ir.queries import users_in_order
from ukernel.ir.traits import has_no_effects
from ukernel.ir.wording import mention
from ukernel.passes.support.catalog import compiler_pass
from ukernel.rewriting.ops import OpBuilder, can_freeze, drop_flags, erase, replace_uses
from ukernel.rewriting.remarks import declined, did, its_effects


@compiler_pass(
    "push-freeze",
    unsound_options={
        "keep-flags": "Push a freeze through an op, and leave flags such as nsw on it.",
        "duplicate": "Push freezes, and then give each use a freeze of its own.",
    },
)
def push_freezes(function: Function, *, keep_flags: bool = False, duplicate: bool = False) -> None:
    """Turn the freeze of an op's result into freezes of its operands."""
    pending, well_defined = _freezes(function), WellDefinedValues()
    while pending:
        freeze = pending.pop()
        (value,) = freeze.operands
        if (op := value.op) is None or value.is_literal or not op.operands:
            continue
        if why := _why_not(freeze, op, well_defined):
            declined(freeze, f"left the freeze of {mention(value)} where it is: {why}")
            continue
        # An operand that is there twice is frozen once.
        doubtful = [operand for operand in op.operands if operand not in well_defined]
        frozen = {operand: OpBuilder(op).freeze(operand) for operand in dict.fromkeys(doubtful)}
        op.operands = tuple(frozen.get(operand, operand) for operand in op.operands)
        pending += [each.op for each in frozen.values() if each.op]
        # A flag could make new poison, and no freeze is left to stop it.
        dropped = [] if keep_flags else drop_flags(op)
        well_defined.reconsider(value)
        replace_uses({freeze.result: value})
        erase(freeze)
        onto = " and ".join(map(mention, frozen)) or "its operands, which need none"
        cost = f", and dropped {' and '.join(dropped)}" if dropped else ""
        did(freeze, f"pushed the freeze of {mention(value)} onto {onto}{cost}")
    for freeze in _freezes(function) if duplicate else ():
        _duplicate(freeze)


def _freezes(function: Function) -> list[Op]:
    # Code that is never reached may compute in a circle, around which a freeze would go forever.
    reached = (op for block in dominators(function.body).order for op in block.ops)
    return [op for outer in reached for op in outer.walk() if op.name == "freeze"]


def _why_not(freeze: Op, op: Op, well_defined: WellDefinedValues) -> str | None:
    if not has_no_effects(freeze) or not has_no_effects(op):
        return its_effects(op if has_no_effects(freeze) else freeze)
    if op.name == "freeze":
        return "that is frozen already"
    if not keeps_numbers(op, flags=False):
        return f"{op.spelling} may give poison even if its operands are numbers"
    if len(freeze.operands[0].uses) > 1:
        return "other ops use that value too"
    for operand in op.operands:
        if not can_freeze(operand) and operand not in well_defined:
            return f"MLIR has no freeze for {operand.type}"
    return None


def _duplicate(freeze: Op) -> None:
    ops = users_in_order(freeze.result)
    uses = [(op, at) for op in ops for at, value in enumerate(op.operands) if value.op is freeze]
    for user, at in uses[1:]:
        own = OpBuilder(user).freeze(freeze.operands[0])
        user.operands = (*user.operands[:at], own, *user.operands[at + 1 :])
        did(user, f"gave {mention(user)} a copy of the freeze {mention(freeze)}")
