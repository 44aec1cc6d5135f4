"""Sparse conditional constant propagation (SCCP), after Wegman and Zadeck.

It finds which values are constant and which blocks can run, and it is optimistic about both. A
block does not run until a branch is seen to reach it, and a value is constant until it is seen to
vary. The lattice has three levels: not yet seen, one number, and VARIES.
"""

from collections.abc import Sequence

from ukernel.analysis.values.value_tracking import evaluate, is_on_integers
from ukernel.ir.nodes import Block, Constant, Function, Op, Value
from ukernel.ir.queries import numbers_for_ways, users_of_values, way_for
from ukernel.ir.traits import has_no_effects

# Undef and poison count as varying. A value that is found constant may still be poison at run time.
# To replace it is right all the same, since any number refines poison.
VARIES = None
State = int | None
_MANY_USES = 16


class ConstantPropagation:
    """The result for one function: the blocks that are `reached`, and the values' `states`."""

    def __init__(self, function: Function) -> None:
        self.reached: set[Block] = set()
        # A value is missing until something is seen to flow into it.
        self.states: dict[Value, State] = {}
        self._users = users_of_values(function)
        self._pending: list[Op] = []
        # An op that uses many values waits, so that one visit sees the changes to all of them.
        self._waiting: dict[Op, None] = {}
        self._crowded = {op for op in function.body.walk() if len([*op.used_values()]) > _MANY_USES}
        self._enter(function.body.entry, [VARIES] * len(function.arguments))
        while self._pending or self._waiting:
            op = self._pending.pop() if self._pending else self._waiting.popitem()[0]
            if op.block in self.reached and all(map(self._is_seen, op.used_values())):
                self._visit(op, self._states_of(op.operands))

    def ways(self, branch: Op) -> Sequence[int]:
        """The edges or regions that a branch may take. An op that is no branch has none."""
        return _ways(branch, self._states_of(branch.operands))

    def successors(self, block: Block) -> list[Block]:
        ways = self.ways(block.ops[-1]) or range(len(block.edges))
        return [block.edges[way].target for way in ways]

    def _visit(self, op: Op, operands: list[State]) -> None:
        match op.name, op.parent:
            case "if" | "index_switch", _:
                for way in _ways(op, operands):
                    if op.regions[way].blocks:
                        self._enter(op.regions[way].entry, [])
            case "for", _:
                self._enter(op.regions[0].entry, [VARIES, *operands[3:]])
                self._meet(op.results, operands[3:])
            case "while", _:
                self._enter(op.regions[0].entry, operands)
            case "yield", Op("if" | "index_switch") as parent:
                self._meet(parent.results, operands)
            case "yield", Op("for") as parent:
                self._enter(parent.regions[0].entry, [VARIES, *operands])
                self._meet(parent.results, operands)
            case "yield", Op("while") as parent:
                self._enter(parent.regions[0].entry, operands)
            case "condition", Op("while") as parent:
                if operands[0] != 0:
                    self._enter(parent.regions[1].entry, operands[1:])
                if operands[0] != 1:
                    self._meet(parent.results, operands[1:])
            case _ if op.edges:
                for way in _ways(op, operands) or range(len(op.edges)):
                    self._enter(op.edges[way].target, self._states_of(op.edges[way].arguments))
            case _:
                self._meet(op.results, _results(op, operands))
                for block in (block for region in op.regions for block in region.blocks):
                    self._enter(block, [VARIES] * len(block.arguments))

    def _enter(self, block: Block, arguments: Sequence[State]) -> None:
        self._meet(block.arguments, arguments)
        if block not in self.reached:
            self.reached.add(block)
            self._pending += reversed(block.ops)

    def _meet(self, values: Sequence[Value], states: Sequence[State]) -> None:
        """Meet each value's state with a new one. Where that changes it, revisit its users."""
        for value, state in zip(values, states, strict=True):
            if value not in self.states or self.states[value] not in (state, VARIES):
                self.states[value] = VARIES if value in self.states else state
                for user in self._users[value]:
                    if user in self._crowded:
                        self._waiting[user] = None
                    else:
                        self._pending.append(user)

    def _is_seen(self, value: Value) -> bool:
        return value.is_literal or value in self.states

    def _states_of(self, values: Sequence[Value]) -> list[State]:
        return [v.number if isinstance(v, Constant) else self.states.get(v) for v in values]


def _ways(branch: Op, operands: list[State]) -> Sequence[int]:
    numbers = numbers_for_ways(branch)
    if not numbers or operands[0] is None:
        return range(len(numbers))
    return [way_for(branch, operands[0])]


def _results(op: Op, operands: list[State]) -> Sequence[State]:
    numbers = [number for number in operands if number is not None]
    match op.name, operands:
        case "constant", _ if isinstance(op.result, Constant):
            return [op.result.number]
        case _ if not has_no_effects(op):
            pass
        case "select", [condition, if_true, if_false] if condition is not VARIES:
            return [if_true if condition else if_false]
        case ("select", [_, arm, other]) if arm == other:
            return [arm]
        case name, [value, *_] if name == "freeze" or op.traits.passes_on:
            return [value]
        case _ if is_on_integers(op) and numbers == operands:
            # A struct result holds several numbers, and the lattice has room for only one.
            results = evaluate(op, numbers)
            if isinstance(results, list) and len(results) == len(op.results):
                return results
    return [VARIES] * len(op.results)
