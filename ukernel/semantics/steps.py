"""The few primitive steps that every op comes down to, and all that an engine has to run.

A slot holds one integer value: poison, or a set of numbers. A struct takes a slot per field.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from ukernel.ir.nodes import Function, Op
from ukernel.semantics.behaviors import Aborts, UndefinedBehavior
from ukernel.semantics.machine import Formula
from ukernel.semantics.values import Cause

Slot = int
Slots = tuple[Slot, ...]


@dataclass(eq=False)
class Step:
    """`op` is what the step is part of: an op, or a function for its attributes on entry."""

    op: Op | Function
    reads: Slots
    writes: Slots

    def cause(self, reason: str) -> Cause:
        return Cause(reason, self.op.position)


@dataclass(eq=False)
class Load(Step):
    """Write a constant."""

    value: int | Literal["undef", "poison"]
    width: int


@dataclass(eq=False)
class Copy(Step):
    """Write the values read. Each use of the copy picks apart from the original."""


@dataclass(eq=False)
class Compute(Step):
    """Write the image of a formula over every pick of the operands."""

    formula: Formula


@dataclass(eq=False)
class Select(Step):
    """Reads a condition, the slots to write if it is 1, then those to write if it is 0."""


@dataclass(eq=False)
class Freeze(Step):
    """Fork once for each number that the value may be. The fields of a struct freeze together."""


@dataclass(eq=False)
class RequireNumber(Step):
    """UB unless the value is a single number. `reason` has a {} for what it is instead."""

    reason: str


@dataclass(eq=False)
class RequireSame(Step):
    """UB unless two values are both poison, or the same set."""

    reason: str


@dataclass(eq=False)
class Emit(Step):
    """An event. `sizes` says how many slots each argument takes."""

    callee: str
    sizes: tuple[int, ...]
    will_return: bool


@dataclass(eq=False)
class Node:
    """Straight-line steps with one way out, which is set when the node is complete."""

    parameters: Slots = ()
    steps: list[Step] = field(default_factory=list)
    exit: Exit = field(init=False)


@dataclass(eq=False)
class Jump:
    target: Node
    arguments: Slots = ()


@dataclass(eq=False)
class Exit:
    op: Op | Function
    reads: Slots
    jumps: tuple[Jump, ...]


@dataclass(eq=False)
class Switch(Exit):
    """Take the jump of the case that equals the number read, or else the last jump."""

    cases: tuple[int, ...] = ()
    must_progress: bool = False


@dataclass(eq=False)
class Call(Exit):
    """Run a defined function; its results become the parameters of the one jump's target."""

    callee: Function
    will_return: bool


@dataclass(eq=False)
class Return(Exit):
    sizes: tuple[int, ...]


@dataclass(eq=False)
class Stop(Exit):
    ending: Aborts | UndefinedBehavior
