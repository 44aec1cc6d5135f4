"""Chooses a valid name for each value and block, and spells operands with those names."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import count

from ukernel.ir.nodes import Block, Edge, Function, Value
from ukernel.syntax.llvm.constants import is_written_inline, show_literal
from ukernel.syntax.llvm.lexer import is_numbered, spell_local

Named = Value | Block


def choose_names(function: Function) -> dict[Named, str]:
    wanted = {
        item: (item.label if isinstance(item, Block) else item.name) or ""
        for item in _in_text_order(function)
    }
    numbered = [(item, int(name)) for item, name in wanted.items() if is_numbered(name)]
    holders = {wanted[item]: item for item in _longest_rising(numbered)}
    for item, name in wanted.items():
        if name and not is_numbered(name):
            holders.setdefault(name, item)
    chosen = {item: name for name, item in holders.items()}
    # Items that want the same name share an iterator over %x, %x.1, %x.2, so none is tried twice.
    streams: dict[tuple[str, str], Iterator[str]] = {}
    for item, name in wanted.items():
        if item not in chosen:
            prefix = "v" if isinstance(item, Value) else "bb"
            if not name and item is function.body.entry:
                name = "entry"
            stream = streams.setdefault((prefix, name), _candidates(prefix, name))
            chosen[item] = next(candidate for candidate in stream if candidate not in holders)
            holders[chosen[item]] = item
    return chosen


def _candidates(prefix: str, name: str) -> Iterator[str]:
    if not name:
        yield from (f"{prefix}{number}" for number in count())
    stem = prefix + name if is_numbered(name) else name
    yield stem
    yield from (f"{stem}.{number}" for number in count(1))


def _in_text_order(function: Function) -> Iterator[Named]:
    for block in function.body.blocks:
        if block is function.body.entry:
            yield from block.arguments
            yield block
        else:
            yield block
            yield from block.arguments
        for op in block.ops:
            if not is_written_inline(op):
                yield from op.results


def _longest_rising(numbered: list[tuple[Named, int]]) -> list[Named]:
    """LLVM wants numbers to rise. Keeping the longest such run renames only what a pass moved."""
    # For each length, the run found so far that ends in the lowest number.
    ends: list[tuple[Named, int]] = []
    before: dict[Named, Named | None] = {}
    for item, number in numbered:
        length = bisect_left(ends, number, key=lambda end: end[1])
        if length == len(ends) or number < ends[length][1]:
            before[item] = ends[length - 1][0] if length else None
            ends[length : length + 1] = [(item, number)]
    run = []
    last = ends[-1][0] if ends else None
    while last is not None:
        run.append(last)
        last = before[last]
    return run


class Names:
    """How the operands of one function are written. It leaves the function as it is."""

    def __init__(self, function: Function) -> None:
        self._chosen = choose_names(function)

    def bare(self, item: Named) -> str:
        # A faulty pass may leave a use of something that it erased. That must still print.
        own = item.label if isinstance(item, Block) else item.name
        return spell_local(self._chosen.get(item) or own or "<erased>")

    def value(self, value: Value) -> str:
        op = value.op
        if op is None or not is_written_inline(op):
            return f"%{self.bare(value)}"
        return show_literal(value, self.value)

    def typed(self, value: Value) -> str:
        return f"{value.type} {self.value(value)}"

    def edge(self, edge: Edge) -> str:
        return f"label %{self.bare(edge.target)}"
