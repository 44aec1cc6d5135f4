"""Turning control dependence into data dependence, with MLIR's shape dialect.

A `cf.assert` does not say which ops rely on it, so nothing may move across it. Each becomes a
`shape.cstr_require`, whose result is a *witness* that the condition held. An op that may rely on it
goes inside `shape.assuming` of that witness, and later passes see the dependence as a use.
"""

from collections.abc import Iterable

from ukernel.analysis.cfg.dominance import dominators
from ukernel.analysis.cfg.graph import closure
from ukernel.analysis.cfg.scoped_table import ScopedTable, descend
from ukernel.ir.nodes import Block, Function, Op, Region, Value
from ukernel.ir.traits import allocates, is_opaque, is_speculatable
from ukernel.ir.types import WitnessType
from ukernel.ir.wording import mention
from ukernel.passes.support.catalog import compiler_pass
from ukernel.rewriting.blocks import emit
from ukernel.rewriting.cloning import name_after
from ukernel.rewriting.ops import LITERALS, erase, insert_before, new_op, replace_uses
from ukernel.rewriting.remarks import did
from ukernel.rewriting.work import spend


@compiler_pass("guards-to-witnesses")
def turn_guards_into_witnesses(function: Function) -> None:
    """Make each cf.assert give a witness, and put under it each unsafe op on what it tested."""
    guards = _Guards()

    def visit(block: Block, guards: _Guards) -> None:
        for op in block.ops[:-1]:
            if op.name == "assert":
                guards.add(op.operands[0], _constrain(op))
            elif op.traits.is_branch or op.traits.is_loop:
                for inner in (inner for region in op.regions for inner in region.blocks):
                    with guards.witnesses.scope():
                        visit(inner, _Guards() if op.traits.isolated else guards)
            elif guards.witnesses and _is_unsafe(op):
                # Guess that an unsafe op relies on the guards that tested its operands. This
                # pass moves nothing, so only a later one can suffer from a wrong guess.
                used = [value for inner in op.walk() for value in inner.used_values()]
                if needed := guards.testing(used):
                    _assume(op, needed)

    for block in descend(dominators(function.body), guards.witnesses):
        visit(block, guards)


def _is_unsafe(op: Op) -> bool:
    return not (is_speculatable(op) or is_opaque(op) or allocates(op) or op.traits.tied)


class _Guards:
    """The guards that have certainly passed, and what their conditions are computed from."""

    def __init__(self) -> None:
        self.witnesses: ScopedTable[Value, tuple[Value, ...]] = ScopedTable()
        # For each value that goes into a condition, the values of that kind that use it.
        self._feeds: dict[Value, list[Value]] = {}
        self._age: dict[Value, int] = {}

    def add(self, condition: Value, witness: Value) -> None:
        self._age[witness] = len(self._age)
        self.witnesses[condition] = (*self.witnesses.get(condition, ()), witness)
        pending: list[tuple[Value, list[Value]]] = [(condition, [])]
        for value, users in pending:
            if value.meaning not in LITERALS:
                if value not in self._feeds:
                    pending += [(operand, [value]) for operand in value.operands]
                self._feeds.setdefault(value, []).extend(users)

    def testing(self, values: Iterable[Value]) -> list[Value]:
        """The witnesses of the conditions that any of these values goes into, oldest first."""
        fed = closure(filter(self._feeds.__contains__, values), self._feeds.__getitem__)
        spend(len(fed))
        found = (witness for value in fed for witness in self.witnesses.get(value, ()))
        return sorted(found, key=self._age.__getitem__)


def _constrain(guard: Op) -> Value:
    check = new_op(guard, "shape.cstr_require", guard.operands, [WitnessType()], guard.attributes)
    witness = emit(guard, check, name_after(guard.operands[0], "holds"))
    did(guard, f"made the assertion of {mention(guard.operands[0])} give a witness")
    erase(guard)
    return witness


def _assume(op: Op, witnesses: list[Value]) -> None:
    did(op, f"put {mention(op)} under {' and '.join(map(mention, witnesses))}")
    if len(witnesses) > 1:
        witnesses = [emit(op, new_op(op, "shape.assuming_all", witnesses, [WitnessType()]))]
    region, types = Region(), [result.type for result in op.results]
    body = region.append(Block())
    assuming = new_op(op, "shape.assuming", witnesses, types, regions=[region])
    insert_before(op, assuming)
    replace_uses(dict(zip(op.results, assuming.results, strict=True)))
    for inner, outer in zip(op.results, assuming.results, strict=True):
        inner.name, outer.name = name_after(inner, "inner"), inner.name
    handover = new_op(op, "shape.assuming_yield", op.results)
    insert_before(body.append(handover), op)
