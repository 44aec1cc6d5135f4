"""Turning control dependence into data dependence, with MLIR's shape dialect.

A `cf.assert` does not say which ops rely on it, so nothing may move across it. Each becomes a
`shape.cstr_require`, whose result is a *witness* that the condition held. An op that may rely on it
goes inside `shape.assuming` of that witness, and later passes see the dependence as a use.
"""

from collections.abc import Mapping

from ukernel.analysis.cfg.dominance import dominators
from ukernel.ir.nodes import Block, Function, Op, Region, Value
from ukernel.ir.traits import allocates, is_opaque, is_speculatable
from ukernel.ir.types import WitnessType
from ukernel.ir.wording import mention
from ukernel.passes.support.catalog import compiler_pass
from ukernel.rewriting.blocks import emit
from ukernel.rewriting.cloning import name_after
from ukernel.rewriting.ops import LITERALS, erase, insert_before, new_op, replace_uses
from ukernel.rewriting.remarks import did

# Each witness, with the values that its condition was computed from.
Witnesses = Mapping[Value, set[Value]]


@compiler_pass("guards-to-witnesses")
def turn_guards_into_witnesses(function: Function) -> None:
    """Make each cf.assert give a witness, and put under it each unsafe op on what it tested."""

    def visit(block: Block, outer: Witnesses) -> Witnesses:
        witnesses = dict(outer)
        for op in block.ops[:-1]:
            if op.name == "assert":
                witnesses[_constrain(op)] = _sources_of(op.operands[0])
            elif op.traits.is_branch or op.traits.is_loop:
                for inner in (inner for region in op.regions for inner in region.blocks):
                    visit(inner, {} if op.traits.isolated else witnesses)
            elif not (is_speculatable(op) or is_opaque(op) or allocates(op) or op.traits.tied):
                # Guess that an unsafe op relies on the guards that tested its operands. This
                # pass moves nothing, so only a later one can suffer from a wrong guess.
                used = {value for inner in op.walk() for value in inner.used_values()}
                if needed := [witness for witness, tested in witnesses.items() if tested & used]:
                    _assume(function, op, needed)
        return witnesses

    tree, known = dominators(function.body), dict[Block | None, Witnesses]()
    for block in tree.order:
        known[block] = visit(block, known.get(tree.parent.get(block), {}))


def _sources_of(condition: Value) -> set[Value]:
    """The values that a condition is computed from, directly or not."""
    sources, waiting = set[Value](), [condition]
    while waiting:
        value = waiting.pop()
        if value not in sources and value.meaning not in LITERALS:
            sources.add(value)
            waiting += value.operands
    return sources


def _constrain(guard: Op) -> Value:
    check = new_op(guard, "shape.cstr_require", guard.operands, [WitnessType()], guard.attributes)
    witness = emit(guard, check, name_after(guard.operands[0], "holds"))
    did(guard, f"made the assertion of {mention(guard.operands[0])} give a witness")
    erase(guard)
    return witness


def _assume(function: Function, op: Op, witnesses: list[Value]) -> None:
    did(op, f"put {mention(op)} under {' and '.join(map(mention, witnesses))}")
    if len(witnesses) > 1:
        witnesses = [emit(op, new_op(op, "shape.assuming_all", witnesses, [WitnessType()]))]
    region, types = Region(), [result.type for result in op.results]
    body = region.append(Block())
    assuming = new_op(op, "shape.assuming", witnesses, types, regions=[region])
    insert_before(op, assuming)
    replace_uses(function, dict(zip(op.results, assuming.results, strict=True)))
    for inner, outer in zip(op.results, assuming.results, strict=True):
        inner.name, outer.name = name_after(inner, "inner"), inner.name
    handover = new_op(op, "shape.assuming_yield", op.results)
    insert_before(body.append(handover), op)
