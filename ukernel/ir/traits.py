"""What an op declares about itself. Passes read these claims; the interpreter never does."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING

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


ALWAYS = Condition("always", lambda op: True)
NEVER = Condition("never", lambda op: False)


@dataclass(frozen=True)
class Traits:
    effects: Effects = Effects.UNKNOWN
    # When it may run although the program would not have run it: it has no UB, and it ends.
    speculatable: Condition = NEVER
    # When it is certain not to run forever. Ops inside it answer for themselves.
    ends: Condition = ALWAYS
    commutative: bool = False
    # Its regions may run many times.
    is_loop: bool = False
    # With Effects.LISTED, the names of the resources.
    reads: frozenset[str] = frozenset()
    writes: frozenset[str] = frozenset()
    # No value may be reused or moved across the edge of its regions.
    isolated: bool = False


OPAQUE = Traits()
CALLING = Traits(ends=NEVER)
NO_EFFECTS = Traits(Effects.NONE)
PURE = Traits(Effects.NONE, ALWAYS)
PURE_COMMUTATIVE = Traits(Effects.NONE, ALWAYS, commutative=True)


def has_no_effects(op: Op) -> bool:
    if op.traits.effects is Effects.NESTED:
        return all(has_no_effects(inner) for inner in op.children())
    return op.traits.effects is Effects.NONE


def only_reads(op: Op) -> bool:
    """It changes nothing, though its result may depend on a resource."""
    if op.traits.effects is Effects.NESTED:
        return all(map(only_reads, op.children()))
    return op.traits.effects is not Effects.UNKNOWN and not op.traits.writes


def may_write(op: Op, resources: frozenset[str]) -> bool:
    if op.traits.effects is Effects.NESTED:
        return any(may_write(inner, resources) for inner in op.children())
    return bool(resources if op.traits.effects is Effects.UNKNOWN else resources & op.traits.writes)


def is_speculatable(op: Op) -> bool:
    return op.traits.speculatable.holds(op) and all(map(is_speculatable, op.children()))


def always_ends(op: Op) -> bool:
    ends = op.traits.ends.holds(op) or op.traits.speculatable.holds(op)
    return ends and all(map(always_ends, op.children()))
