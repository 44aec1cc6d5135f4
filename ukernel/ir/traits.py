"""What an op declares about itself. Passes read these claims; the interpreter never does."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import Enum
from typing import TYPE_CHECKING

from ukernel.ir.types import MemRefType

if TYPE_CHECKING:
    from ukernel.ir.nodes import Op


class Effects(Enum):
    NONE = "no side effects"
    LISTED = "only reads and writes the resources that it names"
    NESTED = "the side effects of the ops inside it"
    UNKNOWN = "may have side effects"


@dataclass(frozen=True)
class Condition:
    """A claim that holds for some instances of an op, with words that say which."""

    words: str
    holds: Callable[[Op], bool]


def _has_memref(op: Op) -> bool:
    return any(isinstance(operand.type, MemRefType) for operand in op.operands)


def _is_volatile(op: Op) -> bool:
    return bool(op.attributes.get("volatile") or op.attributes.get("ordering"))


ALWAYS = Condition("always", lambda op: True)
NEVER = Condition("never", lambda op: False)
ON_A_MEMREF = Condition("if it is given a memref", _has_memref)
WITHOUT_MEMREFS = Condition("if it is given no memref", lambda op: not _has_memref(op))
IF_VOLATILE = Condition("if it is volatile or atomic", _is_volatile)


@dataclass(frozen=True)
class Traits:
    effects: Effects = Effects.UNKNOWN
    # When it may run although the program would not have run it: it has no UB, and it ends.
    speculatable: Condition = NEVER
    # When it is certain not to run forever. Ops inside it answer for themselves.
    ends: Condition = ALWAYS
    commutative: bool = False
    # Its regions may run many times, and what they use may as well be computed before it.
    is_loop: bool = False
    # It runs at most one of its regions, once, just as if the ops stood in its place.
    is_branch: bool = False
    # With Effects.LISTED or NESTED, the resources that it touches itself, and when it does.
    reads: frozenset[str] = frozenset()
    writes: frozenset[str] = frozenset()
    touches: Condition = ALWAYS
    # With Effects.LISTED: each run gives a new object, so two runs never give the same.
    allocates: bool = False
    # When it may have any side effect, whatever else it declares.
    opaque: Condition = NEVER
    # No value may be reused or moved across the edge of its regions.
    isolated: bool = False
    # Its result depends on the op that holds it, as if that were one more operand.
    tied: bool = False


MEMORY = frozenset({"memory"})
# An op that writes this is convergent: it matters which lanes come to it together.
LANES = frozenset({"lanes"})

OPAQUE = Traits()
CALLING = Traits(ends=NEVER)
NO_EFFECTS = Traits(Effects.NONE)
PURE = Traits(Effects.NONE, ALWAYS)
PURE_COMMUTATIVE = Traits(Effects.NONE, ALWAYS, commutative=True)
ALLOCATES = Traits(Effects.LISTED, allocates=True)
READS_MEMORY = Traits(Effects.LISTED, reads=MEMORY)
# To free an object, or to start or end its life, counts as writing it.
WRITES_MEMORY = Traits(Effects.LISTED, writes=MEMORY)
COPIES_MEMORY = Traits(Effects.LISTED, reads=MEMORY, writes=MEMORY)


def unless_volatile(traits: Traits) -> Traits:
    return replace(traits, opaque=IF_VOLATILE)


def on_memrefs(traits: Traits) -> Traits:
    """For an op that also takes tensors, which are values and so are not read or written."""
    return replace(traits, touches=ON_A_MEMREF)


def acting_parts(op: Op) -> Iterator[Op]:
    """The op, and the ops inside it whose effects it declares as its own."""
    yield op
    if op.traits.effects is Effects.NESTED:
        for inner in op.children():
            yield from acting_parts(inner)


def is_opaque(op: Op) -> bool:
    return any(
        part.traits.effects is Effects.UNKNOWN or part.traits.opaque.holds(part)
        for part in acting_parts(op)
    )


def _touching_parts(op: Op) -> list[Traits]:
    return [part.traits for part in acting_parts(op) if part.traits.touches.holds(part)]


def resources_read(op: Op) -> frozenset[str]:
    return frozenset(name for traits in _touching_parts(op) for name in traits.reads)


def resources_written(op: Op) -> frozenset[str]:
    return frozenset(name for traits in _touching_parts(op) for name in traits.writes)


def allocates(op: Op) -> bool:
    return any(part.traits.allocates for part in acting_parts(op))


def has_no_effects(op: Op) -> bool:
    return only_reads(op) and not resources_read(op)


def changes_nothing(op: Op) -> bool:
    """Nobody can tell that it ran, except by its results."""
    return not is_opaque(op) and not resources_written(op)


def only_reads(op: Op) -> bool:
    """It changes nothing and makes no object, though its result may depend on a resource."""
    return changes_nothing(op) and not allocates(op)


def may_write(op: Op, resources: frozenset[str]) -> bool:
    return bool(resources if is_opaque(op) else resources & resources_written(op))


def is_speculatable(op: Op) -> bool:
    return op.traits.speculatable.holds(op) and all(map(is_speculatable, op.children()))


def may_run_early(op: Op) -> bool:
    """It may be moved to where the program would not have run it, or not so often."""
    return has_no_effects(op) and is_speculatable(op) and not op.traits.tied


def always_ends(op: Op) -> bool:
    ends = op.traits.ends.holds(op) or op.traits.speculatable.holds(op)
    return ends and all(map(always_ends, op.children()))
