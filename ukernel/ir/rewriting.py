"""Changing IR in place: building ops, moving them, and replacing values."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from functools import wraps

from ukernel.ir.nodes import Function, Op, Value
from ukernel.ir.registry import Definition, Language, definitions, dialect_of
from ukernel.ir.types import IntegerType, Type


class Builder:
    """Makes new ops just before `anchor`, in its dialect if that has them."""

    def __init__(self, anchor: Op) -> None:
        self.anchor = anchor

    def op(
        self, meaning: str, *operands: Value, type: Type | None = None, **attributes: Hashable
    ) -> Value:
        """An op with one result, of its last operand's type unless another is given."""
        definition = self._spell(meaning)
        op = Op(
            definition,
            operands,
            [type or operands[-1].type],
            attributes,
            position=self.anchor.position,
        )
        # LLVM IR writes its constants in place.
        if operands or definition.language is not Language.LLVM:
            insert_before(self.anchor, op)
        return op.result

    def add(self, a: Value, b: Value) -> Value:
        return self.op("add", a, b)

    def constant(self, number: int, type: Type) -> Value:
        assert isinstance(type, IntegerType)
        return self.op("constant", type=type, value=number % (1 << type.width))

    def poison(self, type: Type) -> Value:
        return self.op("poison", type=type)

    def _spell(self, meaning: str) -> Definition:
        # The index dialect's constant cannot be an integer, though its casts can give one.
        dialect = dialect_of(self.anchor.definition)
        own = None if (dialect.name, meaning) == ("index", "constant") else dialect.spell(meaning)
        others = definitions(self.anchor.definition.language).values()
        alike = [other for other in others if other.meaning.name == meaning]
        # MLIR's llvm dialect takes fewer types than the others, so it is the last resort.
        return own or min(alike, key=lambda other: dialect_of(other).name == "llvm")


def insert_before(anchor: Op, op: Op) -> None:
    """Put an op before the anchor, taking it from wherever it was."""
    assert anchor.block is not None
    if op.block is not None:
        op.block.ops.remove(op)
    op.block = anchor.block
    op.block.ops.insert(op.block.ops.index(anchor), op)


def erase(op: Op) -> None:
    assert op.block is not None
    op.block.ops.remove(op)


def substitute(op: Op, replacements: Mapping[Value, Value]) -> None:
    """Make one op use the replacements, and theirs in turn."""

    def current(value: Value) -> Value:
        while value in replacements:
            value = replacements[value]
        return value

    op.operands = tuple(map(current, op.operands))
    for edge in op.edges:
        edge.arguments = tuple(map(current, edge.arguments))


def replace_uses(function: Function, replacements: Mapping[Value, Value]) -> None:
    for op in function.body.walk():
        substitute(op, replacements)


def count_uses(function: Function) -> Counter[Value]:
    return Counter(value for op in function.body.walk() for value in op.used_values())


Rewrite = Callable[[Op, Builder], Value | None]


def rewrite(rule: Rewrite) -> Callable[[Function], None]:
    """Make a pass of a rule that offers a replacement for an op's one result, or None."""

    @wraps(rule)
    def run(function: Function) -> None:
        replacements: dict[Value, Value] = {}
        changed = True
        while changed:
            changed = False
            for op in list(function.body.walk()):
                substitute(op, replacements)
                new = rule(op, Builder(op)) if len(op.results) == 1 else None
                # Code that is never reached may define a value by itself.
                if new is not None and new is not op.result:
                    if new.name is None and not new.is_literal:
                        new.name = op.result.name
                    replacements[op.result], changed = new, True
                    erase(op)

    return run
