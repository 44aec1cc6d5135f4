"""What an engine reports of a pair of programs, and of one program on one input."""

from collections.abc import Iterable, Iterator, Set
from enum import Enum, auto
from math import prod

from ukernel.engines.limits import Limit
from ukernel.inputs.domain import Domain, Input
from ukernel.records import record
from ukernel.semantics.behaviors import Aborts, Behavior, Returns, RunsForever, UndefinedBehavior
from ukernel.semantics.values import Number, OneOf, Poison, Scalar


class BehaviorSet(Set[Behavior]):
    """The behaviors of a program on one input, simplest first.

    With a `limit`, some may be missing. If `inexact`, some of those listed may not be real.
    """

    def __init__(
        self, behaviors: Iterable[Behavior] = (), limit: Limit | None = None, inexact: bool = False
    ) -> None:
        self._behaviors = dict.fromkeys(sorted(behaviors, key=simplicity))
        self.limit = limit
        self.inexact = inexact

    @property
    def is_exact(self) -> bool:
        return self.limit is None and not self.inexact

    @property
    def count(self) -> int:
        """How many behaviors there are, with each "one of" counted in full."""
        families = ([s for s in behavior._scalars() if isinstance(s, OneOf)] for behavior in self)
        return sum(prod(choice.numbers.count for choice in family) for family in families)

    def __iter__(self) -> Iterator[Behavior]:
        return iter(self._behaviors)

    def __contains__(self, behavior: object) -> bool:
        return behavior in self._behaviors

    def __len__(self) -> int:
        return len(self._behaviors)

    def __hash__(self) -> int:
        return hash(frozenset(self._behaviors))


_ENDINGS = [Returns, Aborts, RunsForever, UndefinedBehavior]


def simplicity(behavior: Behavior) -> tuple[int, int, list[tuple[int, ...]], list[str]]:
    """A sort key that puts the behaviors first that are easiest to read."""
    values = [_rank(scalar) for scalar in behavior._scalars()]
    names = [event.callee for event in behavior.events] + [getattr(behavior.ending, "message", "")]
    return _ENDINGS.index(type(behavior.ending)), len(behavior.events), values, names


def _rank(value: Scalar) -> tuple[int, ...]:
    if isinstance(value, Number):
        return 0, value
    if isinstance(value, Poison):
        return (3,)
    return 1 if isinstance(value, OneOf) else 2, value.numbers.count, value.numbers.spans[0][0]


def is_family(behavior: Behavior) -> bool:
    """Whether it stands for several behaviors, by having a "one of" in it."""
    return any(isinstance(scalar, OneOf) for scalar in behavior._scalars())


def with_causes(behavior: Behavior, replayed: Behavior) -> Behavior:
    """The behavior, with its poison and its UB as a replay of it found and explained them."""
    if isinstance(replayed.ending, UndefinedBehavior):
        behavior = Behavior(behavior.events[: len(replayed.events)], replayed.ending)
    if len(behavior._scalars()) != len(replayed._scalars()):
        return behavior
    pairs = zip(behavior._scalars(), replayed._scalars(), strict=True)
    return behavior._with_scalars(real if isinstance(real, Poison) else own for own, real in pairs)


@record
class Witness:
    """A counterexample as an engine reports it. The judge believes it only after a replay."""

    input: Input
    behavior: Behavior
    # What each freeze gave, in order.
    choices: tuple[int, ...] = ()
    # By width, the numbers that its undefs picked, where the sets are too large to try in full.
    hints: tuple[tuple[int, frozenset[int]], ...] = ()
    # The behavior with no more numbers in its sets than the engine needed to find it wrong.
    point: Behavior | None = None


@record
class SourceUB:
    """On how many inputs the source may have UB. `count` is None if it is not known."""

    on_all: bool = False
    on_some: bool = False
    count: int | None = None


@record
class Lead:
    """A domain of one input, on which the solver believes the target to be wrong."""

    domain: Domain
    # The solver tried every choice of the source, such as where its locals lie.
    is_exact: bool
    # What the solver had a callee do that the input leaves out, since no script can say it.
    left_out: Limit | None = None


@record
class PairedLoops:
    """A loop of each side, and what holds each time that both are there, as in "%i = %j"."""

    source: str
    target: str
    relation: tuple[str, ...]


class Need(Enum):
    """Something unusual that the environment may do."""

    POISON = auto()
    UNDEF = auto()
    PARTLY_UNDEFINED = auto()
    OVERLAP = auto()
    RACE = auto()
    FREEING_CALLEE = auto()
    FAILED_ALLOCATION = auto()


@record
class Needs:
    """Every counterexample found has one of these. If `is_proved`, there is none without."""

    any_of: tuple[Need, ...]
    is_proved: bool = True


@record
class Finding:
    """With a witness the target is wrong; else with a limit it is unknown; else it refines."""

    method: str
    witness: Witness | None = None
    limit: Limit | None = None
    source_ub: SourceUB = SourceUB()
    # The most iterations of a loop, or nested calls, that the source was seen to reach.
    depth_seen: int = 0
    # The source's behaviors on the input of a confirmed witness, as far as running it tells.
    source_at_fault: BehaviorSet | None = None
    needs: Needs | None = None
    lead: Lead | None = None
    # It holds for every caller and callee, and not only for the few that the domain lists.
    is_for_any_caller: bool = False
    # The invariants, if it is a proof by induction.
    loops: tuple[PairedLoops, ...] = ()

    @property
    def verdict(self) -> str:
        return "wrong" if self.witness else "unknown" if self.limit else "refines"
