"""Traits: what an op declares about its effects and about speculation, as MLIR's interfaces do.

Passes read these claims and the interpreter never does. So a false claim shows as a miscompilation.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from enum import Enum
from typing import Any, Protocol, Self

from ukernel.ir.types import MemRefType
from ukernel.records import record


class HasTraits(Protocol):
    """What the questions below need of an `Op`, which is defined in terms of this file."""

    @property
    def traits(self) -> Traits: ...

    def children(self) -> Iterator[Self]: ...


class Effects(Enum):
    NONE = "no side effects"
    LISTED = "only reads and writes the resources that it names"
    NESTED = "the side effects of the ops inside it"
    UNKNOWN = "may have side effects"


@record
class Condition:
    """A claim that holds for some instances of an op, with words that say which."""

    words: str
    # It is given the Op.
    holds: Callable[[Any], bool]


ALWAYS = Condition("always", lambda op: True)
NEVER = Condition("never", lambda op: False)
ON_A_MEMREF = Condition(
    "if it is given a memref", lambda op: any(isinstance(v.type, MemRefType) for v in op.operands)
)
WITHOUT_MEMREFS = Condition("if it is given no memref", lambda op: not ON_A_MEMREF.holds(op))
IF_VOLATILE = Condition(
    "if it is volatile or atomic",
    lambda op: bool(op.attributes.get("volatile") or op.attributes.get("ordering")),
)


@record
class Traits:
    effects: Effects = Effects.UNKNOWN
    # When it may run although the program would not have run it: it has no UB, and it ends.
    speculatable: Condition = NEVER
    # When it is certain not to run forever. Ops inside it answer for themselves.
    ends: Condition = ALWAYS
    commutative: bool = False
    # Its result is its first operand.
    passes_on: bool = False
    # Its regions may run many times. A pass may hoist loop-invariant ops out of them.
    is_loop: bool = False
    # It is a loop whose trips are settled when it begins, and whose one region is its body.
    is_counted: bool = False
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
    # On a GPU: its result is the lane's own number. LLVM calls that a source of divergence.
    divergent: bool = False
    # When all the lanes of a subgroup that run it together get one result, whatever they give it.
    uniform: Condition = NEVER


MEMORY = frozenset({"memory"})
# An op that writes this is convergent: it matters which lanes come to it together.
LANES = frozenset({"lanes"})
# The results that an scf.forall is putting together.
SHARED_OUTS = frozenset({"shared_outs"})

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


def _acting_parts(op: HasTraits) -> Iterator[HasTraits]:
    """The op, and the ops inside it whose effects it declares as its own."""
    yield op
    if op.traits.effects is Effects.NESTED:
        for inner in op.children():
            yield from _acting_parts(inner)


def is_opaque(op: HasTraits) -> bool:
    """Whether it may have any side effect, or holds an op that may."""
    return any(
        part.traits.effects is Effects.UNKNOWN or part.traits.opaque.holds(part)
        for part in _acting_parts(op)
    )


def _touching_parts(op: HasTraits) -> list[Traits]:
    return [part.traits for part in _acting_parts(op) if part.traits.touches.holds(part)]


def resources_read(op: HasTraits) -> frozenset[str]:
    return frozenset(name for traits in _touching_parts(op) for name in traits.reads)


def resources_written(op: HasTraits) -> frozenset[str]:
    return frozenset(name for traits in _touching_parts(op) for name in traits.writes)


def allocates(op: HasTraits) -> bool:
    return any(part.traits.allocates for part in _acting_parts(op))


def has_no_effects(op: HasTraits) -> bool:
    return only_reads(op) and not resources_read(op)


def changes_nothing(op: HasTraits) -> bool:
    """Nobody can tell that it ran, except by its results."""
    return not is_opaque(op) and not resources_written(op)


def only_reads(op: HasTraits) -> bool:
    """It changes nothing and makes no object, though its result may depend on a resource."""
    return changes_nothing(op) and not allocates(op)


def may_write(op: HasTraits, resources: frozenset[str]) -> bool:
    return bool(resources if is_opaque(op) else resources & resources_written(op))


def is_speculatable(op: HasTraits) -> bool:
    return op.traits.speculatable.holds(op) and all(map(is_speculatable, op.children()))


def may_run_early(op: HasTraits) -> bool:
    """Whether it may be hoisted to where the program might not have run it."""
    return has_no_effects(op) and is_speculatable(op) and not op.traits.tied


def always_ends(op: HasTraits) -> bool:
    ends = op.traits.ends.holds(op) or op.traits.speculatable.holds(op)
    return ends and all(map(always_ends, op.children()))
