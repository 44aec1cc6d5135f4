"""Which value or block a name stands for, while a function is being read."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ukernel.ir.errors import InvalidProgram, suggestion
from ukernel.ir.nodes import Block, Region, Value
from ukernel.ir.types import Type, is_same_type
from ukernel.syntax.mlir.types import show_type
from ukernel.syntax.tokens import Token


class Use(NamedTuple):
    """`%r` or `%r#1`, before its type is known."""

    token: Token
    number: int = 0


@dataclass
class _Scope:
    value_names: list[str] = field(default_factory=list)
    blocks: dict[str, Block] = field(default_factory=dict)


class Scopes:
    """A name is visible to the end of its region, and may be used before it is defined."""

    def __init__(self) -> None:
        self._open: list[_Scope] = []
        self._visible: dict[str, list[Value]] = {}
        self._out_of_sight: set[str] = set()
        # Uses that came before their definition, each with the value that stands in for it.
        self._early: dict[str, list[tuple[Use, Value]]] = {}
        self._stood_for: dict[Value, Value] = {}

    @property
    def depth(self) -> int:
        return len(self._open)

    def enter(self) -> None:
        self._open.append(_Scope())

    def leave(self) -> None:
        scope = self._open.pop()
        for label, block in scope.blocks.items():
            if block.region is None:
                known = [name for name, other in scope.blocks.items() if other.region]
                message = f"there is no block {label} in this region.{suggestion(label, known)}"
                raise InvalidProgram(message, block.position)
        for name in scope.value_names:
            del self._visible[name]
        self._out_of_sight.update(scope.value_names)

    def block(self, label: Token) -> Block:
        blocks = self._open[-1].blocks
        if label.text not in blocks:
            blocks[label.text] = Block(label.text[1:], label.position)
        return blocks[label.text]

    def define_block(self, label: Token, region: Region) -> Block:
        block = self.block(label)
        if block.region is not None:
            raise label.invalid(f"the block {label.text} is defined twice.")
        block.position = label.position
        return region.append(block)

    def define(self, name: Token, values: list[Value]) -> None:
        if name.text in self._visible:
            first = self._visible[name.text][0].position
            assert first is not None
            message = f"{name.text} is already defined on line {first.line}; choose another name."
            raise name.invalid(message)
        for number, value in enumerate(values):
            value.name = name.text[1:] if len(values) == 1 else f"{name.text[1:]}#{number}"
            value.position = name.position
        self._visible[name.text] = values
        self._open[-1].value_names.append(name.text)
        for use, stand_in in self._early.pop(name.text, ()):
            self._stood_for[stand_in] = self.value(use, stand_in.type)

    def value(self, use: Use, type: Type) -> Value:
        name = use.token.text
        if name not in self._visible:
            stand_in = Value(type)
            self._early.setdefault(name, []).append((use, stand_in))
            return stand_in
        values = self._visible[name]
        if use.number >= len(values):
            message = f"{name} has no result #{use.number}; the last is #{len(values) - 1}."
            raise use.token.invalid(message)
        value = values[use.number]
        if not is_same_type(value.type, type):
            message = f"{value} is {show_type(value.type)}, but here it must be {show_type(type)}."
            raise use.token.invalid(message)
        return value

    def define_free_names(self) -> list[Value]:
        """Those that were used and never defined, which bare ops take as arguments."""
        firsts = [uses[0] for name, uses in self._early.items() if name not in self._out_of_sight]
        free = []
        for use, stand_in in sorted(firsts, key=lambda first: first[0].token.offset):
            free.append(Value(stand_in.type))
            self.define(use.token, free[-1:])
        return free

    def finish(self, body: Region) -> None:
        """Put the real values in place of their stand-ins."""
        if self._early:
            token = min((uses[0][0].token for uses in self._early.values()), key=lambda t: t.offset)
            message = f"{token.text} is visible only inside the region that defines it."
            if token.text not in self._out_of_sight:
                message = f"{token.text} is never defined."
                message += suggestion(token.text, self._out_of_sight)
            raise token.invalid(message)
        if self._stood_for:
            for op in body.walk():
                op.operands = self._real(op.operands)
                for edge in op.edges:
                    edge.arguments = self._real(edge.arguments)

    def _real(self, values: tuple[Value, ...]) -> tuple[Value, ...]:
        return tuple(self._stood_for.get(value, value) for value in values)
