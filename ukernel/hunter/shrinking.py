"""Shrinks a program until no single edit leaves it both smaller and still miscompiled."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import count, islice
from string import digits

from ukernel import syntax
from ukernel.hunter.edits import edited, simplifications
from ukernel.ir.nodes import Constant, Op, Value
from ukernel.ir.types import Type
from ukernel.rewriting.ops import erase, replace_uses


def shrink(text: str, still_fails: Callable[[str], bool]) -> str:
    rejected = {text}
    at, changed = 0, False
    while True:
        # An edit changes its module in place, so each gets a fresh one.
        module = syntax.read(text)
        edit = next(islice(simplifications(module), at, None), None)
        if edit is None and not changed:
            renamed = _renamed(text)
            return renamed if still_fails(renamed) else text
        if edit is None:
            at, changed = 0, False
            continue
        smaller = edited(module, edit)
        if smaller and smaller not in rejected:
            rejected.add(smaller)
            if _size(smaller) < _size(text) and still_fails(smaller):
                text, changed = smaller, True
                continue
        at += 1


def _renamed(text: str) -> str:
    """With names in the order of the text, and each constant written once."""
    module = syntax.read(text)
    for function in (f for f in module.functions.values() if f.body.blocks):
        constants: dict[tuple[int, Type], Value] = {}
        for op in list(function.body.entry.ops):
            if op.results and isinstance(number := op.results[0], Constant):
                number.name = f"c{number.number}"
                first = constants.setdefault((number.number, number.type), number)
                if first is not number:
                    replace_uses(function, {number: first})
                    erase(op)
        numbers = count(1)
        for block in function.body.blocks:
            block.label = block.label and block.label.rstrip(digits)
            inner = [value for op in block.ops for value in _defined_by(op)]
            for value in (block.arguments if block is not function.body.entry else []) + inner:
                value.name = value.name if isinstance(value, Constant) else f"v{next(numbers)}"
    return syntax.write(module)


def _defined_by(op: Op) -> Iterator[Value]:
    for each in op.walk():
        yield from each.results
        for region in each.regions:
            yield from (argument for block in region.blocks for argument in block.arguments)


def _size(text: str) -> tuple[int, int, int]:
    """Its ops and phis, then its arguments, then its length."""
    functions = [f for f in syntax.read(text).functions.values() if f.body.blocks]
    ops = sum(op.name != "constant" for f in functions for op in f.body.walk())
    phis = sum(len(block.arguments) for f in functions for block in f.body.blocks[1:])
    branches = sum(len(block.edges) for f in functions for block in f.body.blocks)
    return ops + phis + branches, sum(len(f.arguments) for f in functions), len(text)
