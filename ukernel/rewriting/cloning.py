"""Cloning ops and blocks, and naming the clones after their originals."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import TypeVar, cast

from ukernel.ir.accesses import PointerEffect
from ukernel.ir.nodes import Block, Constant, Edge, Function, Op, Region, Value
from ukernel.ir.queries import is_marked, users_of
from ukernel.rewriting.work import spend

Part = TypeVar("Part", bound=Value | Op | Block)

# Passes that copy code stop before a function outgrows what a person could read.
MOST_OPS = 1000


class Clone:
    """One copy of some code. `clone[x]` is the twin of a value, an op or a block, or else x itself.

    `given` says what the copy uses in place of values that are defined outside the code.
    """

    def __init__(self, suffix: str, given: Mapping[Value, Value] | None = None) -> None:
        self.suffix = suffix
        self.values = dict(given or {})
        self._twins: dict[Op | Block, Op | Block] = {}

    def __getitem__(self, part: Part) -> Part:
        twin = self.values.get(part) if isinstance(part, Value) else self._twins.get(part)
        return cast("Part", twin or part)

    def of_ops(self, ops: Iterable[Op]) -> list[Op]:
        twins = [self._op(op) for op in ops]
        self._connect(twins)
        return twins

    def of_blocks(self, blocks: Iterable[Block]) -> list[Block]:
        twins = [self._block(block) for block in blocks]
        self._connect(op for block in twins for op in block.ops)
        return twins

    def _block(self, block: Block) -> Block:
        twin = self._twins[block] = Block(label_after(block, self.suffix), block.position)
        for argument in block.arguments:
            self.values[argument] = twin.add_argument(value_like(argument, self.suffix))
        for op in block.ops:
            twin.append(self._op(op))
        return twin

    def _op(self, op: Op) -> Op:
        spend()
        twin = self._twins[op] = Op(
            op.definition,
            op.operands,
            [result.type for result in op.results],
            op.attributes,
            edges=[Edge(edge.target, edge.arguments) for edge in op.edges],
            regions=[Region([*map(self._block, region.blocks)]) for region in op.regions],
            promises=op.promises,
            position=op.position,
        )
        twin.declared_scopes = op.declared_scopes
        for old, new in zip(op.results, twin.results, strict=True):
            self.values[old] = new
            stem, mark, number = (old.name or "").partition("#")
            new.name = _suffixed(stem, self.suffix, "v") + mark + number if stem else None
            if isinstance(old, Constant) and isinstance(new, Constant):
                new.written_unsigned = old.written_unsigned
        return twin

    def _connect(self, twins: Iterable[Op]) -> None:
        # A use may come before its definition in the text, so this waits until all twins exist.
        for op in (inner for twin in twins for inner in twin.walk()):
            op.operands = tuple(self[value] for value in op.operands)
            for edge in op.edges:
                edge.target = self[edge.target]
                edge.arguments = tuple(self[value] for value in edge.arguments)


# Every part is its own twin, so code can treat an original and its copies alike.
ORIGINAL = Clone("")


def value_like(value: Value, suffix: str) -> Value:
    return Value(value.type, name_after(value, suffix), value.position)


def name_after(value: Value, suffix: str) -> str | None:
    """`x.suffix` for %x."""
    return _suffixed(value.name.replace("#", "."), suffix, "v") if value.name else None


def label_after(block: Block, suffix: str) -> str:
    return _suffixed(repr(block), suffix, "bb")


def _suffixed(name: str, suffix: str, prefix: str) -> str:
    # In both languages, a name that starts with a digit must be all digits.
    return f"{prefix if name[0].isdigit() else ''}{name}.{suffix}"


def why_not_copy(ops: Sequence[Op], times: int = 1, *, into: Function | None = None) -> str | None:
    """Why the ops must not be cloned so many times, in their own function or `into` another."""
    if times > 0 and any(is_marked(op, "noduplicate") for op in ops):
        return "it has a call that is noduplicate"
    function, inside = into or ops[0].function, set(ops)
    allocas = (op.result for op in ops if op.name == "alloca" and op.function is function)
    others = (user for alloca in allocas for user in users_of(alloca) if user not in inside)
    if any(user.has(PointerEffect.MARKS_LIFETIME) for user in others):
        return "it has an alloca that a lifetime marker elsewhere must name"
    room = MOST_OPS - times * len(ops)
    if function and (room < 0 or any(islice(function.body.walk(), room, None))):
        return f"the function would grow beyond {MOST_OPS} ops"
    return None
