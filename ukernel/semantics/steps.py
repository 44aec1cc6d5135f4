"""Steps: the small IR that every op is lowered to, and all that an engine has to run.

A function becomes a control-flow graph of `Node`s, each a list of steps and an exit. Steps read and
write *slots*, which are like virtual registers. A slot holds one integer value: poison, or a set of
numbers. A struct takes a slot per field, a vector one per lane, and a pointer two: its object and
its offset.
"""

from __future__ import annotations

from dataclasses import field
from typing import ClassVar, Literal

from ukernel.host import IN_BROWSER
from ukernel.ir.nodes import Function, Op
from ukernel.ir.promises import Exits
from ukernel.ir.types import Type
from ukernel.records import mutable
from ukernel.semantics.behaviors import Aborts, Outline, UndefinedBehavior
from ukernel.semantics.machine import Formula
from ukernel.semantics.objects import Filler, ObjectKind
from ukernel.semantics.values import Cause

Slot = int
Slots = tuple[Slot, ...]


@mutable
class Step:
    """`op` is the op that it was lowered from; or the function, for checks of its arguments."""

    op: Op | Function
    reads: Slots
    writes: Slots
    # In the plan of a group: which of its lanes takes the step, if only one does.
    lane: int | None = field(default=None, kw_only=True)

    def cause(self, reason: str) -> Cause:
        return Cause(reason, self.op.position)


@mutable
class WriteConstant(Step):
    value: int | Literal["undef", "poison"]
    width: int
    # Why it is poison, if the program did not write it so.
    reason: str | None = None


class Copy(Step):
    """Write the values read. If they are undefined, the copy picks independently of them."""


@mutable
class Compute(Step):
    """Write the image of a formula over every pick of the operands."""

    formula: Formula
    # It is one lane of an op on vectors, and so no new use of its operands. See `Flow.tied`.
    tied: bool = False
    # Which of the slots that it reads name an object.
    objects: Slots = ()


@mutable
class Select(Step):
    """Reads a condition, the slots to write if it is 1, then those to write if it is 0."""

    tied: bool = False


class Freeze(Step):
    """Fork once for each number that the value may be. The fields of a struct freeze together."""


@mutable
class RequireNumber(Step):
    """UB unless the value is a single number. `reason` has a {} for what it is instead."""

    reason: str


@mutable
class RequireSame(Step):
    """UB unless two values are both poison, or the same set."""

    reason: str


@mutable
class Emit(Step):
    """An event."""

    callee: str
    outline: Outline
    exits: Exits


@mutable
class GiveUpIf(Step):
    """Follow no further the executions in which the bit may be 1: what comes is not modeled."""

    reason: str
    # Follow them all the same. What they do is real, though there may be other outcomes.
    goes_on: bool = False


class Expose(Step):
    """Reads an object. From now on, `inttoptr` may give a pointer into it."""


class Collective(Step):
    """A step that involves other lanes. engines/lanes replaces it before anything is run."""


class Gather(Step):
    """Has no effect. For traces, it reads the mask of the lanes that meet, and their operands."""


class Concrete(Step):
    """A step that needs its first `needs` operands as Python ints. They must be plain numbers.

    An engine that runs many executions at once splits them into groups, one for each combination of
    those numbers.
    """

    needs: ClassVar[int]


@mutable
class Pin(Concrete):
    """Write the number read. The groups stay apart for as long as the slot written is live."""

    needs = 1
    width: int


class Fence(Concrete):
    """A barrier for memory: from here on, every lane sees what the others have written so far."""

    needs = 0


@mutable
class Allocate(Concrete):
    """Reads a size in bytes, and writes a new object.

    If that is to hold the elements of a view, it also reads the view's sizes and its strides.
    """

    needs = 1
    name: str
    kind: ObjectKind
    align: int
    filler: Filler
    element: Type | None = None


@mutable
class Locate(Concrete):
    """Write the object of a global."""

    needs = 0
    symbol: str


class Release(Concrete):
    """The object read is dead from now on."""

    needs = 1


class Pop(Concrete):
    """The stack objects that were made after the object read are dead from now on."""

    needs = 1


@mutable
class Renew(Concrete):
    """The object read is alive from now on, and holds nothing but the filler."""

    needs = 1
    filler: Filler


@mutable
class Read(Concrete):
    """Reads a pointer. `pieces` are the types of what it writes, each with its further offset."""

    needs = 2
    pieces: tuple[tuple[int, Type], ...]
    # What the address is known to be a multiple of.
    align: int = 1


@mutable
class Write(Concrete):
    """Reads a pointer, then the values of the pieces to put behind it."""

    needs = 2
    pieces: tuple[tuple[int, Type], ...]
    align: int = 1


class Move(Concrete):
    """Reads a pointer to copy to, one to copy from, and a number of bytes."""

    needs = 5


@mutable
class Clear(Concrete):
    """Reads a pointer, and a number of bytes that are to hold the filler."""

    needs = 3
    filler: Filler


class Fill(Concrete):
    """Reads a pointer, a number of bytes, and the value that each of them is to hold."""

    needs = 3


@mutable
class Node:
    """A basic block of steps. Jumps give values to its parameters. `exit` is set last."""

    parameters: Slots = ()
    steps: list[Step] = field(default_factory=list)
    # It is the head of a loop that is certain to end soon.
    is_bounded: bool = False
    # Or of one that is certain to end, however late, as a walk along an object is.
    is_finite: bool = False
    # The loops over the elements of a shape that begin here.
    nest: Nest | None = None
    exit: Exit = field(init=False)

    def __post_init__(self) -> None:
        if IN_BROWSER:
            # Python frees a chain of nodes by recursion, and a browser's stack is too small for
            # a long one. A node that refers to itself waits for the collector instead.
            self._itself = self


@mutable
class Nest:
    """Where the parts of a loop nest are, for an engine that runs its body without its loops."""

    sizes: Slots
    indices: Slots
    # The head of the innermost loop, its body, and what follows the outermost.
    head: Node
    body: Node
    after: Node


@mutable
class Jump:
    target: Node
    arguments: Slots = ()


@mutable
class Exit:
    """A node's terminator."""

    op: Op | Function
    reads: Slots
    jumps: tuple[Jump, ...]


@mutable
class Switch(Exit):
    """Take the jump of the case that equals the number read, or else the last jump."""

    cases: tuple[int, ...] = ()
    must_progress: bool = False


@mutable
class Call(Exit):
    """Run a defined function; its results become the parameters of the one jump's target."""

    callee: Function
    exits: Exits


class Return(Exit):
    """Hand the values read to the caller."""


@mutable
class Stop(Exit):
    ending: Aborts | UndefinedBehavior
