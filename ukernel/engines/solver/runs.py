"""What a run of the solver is made of, and what it leaves behind.

An undefined value is a term over *picks*: variables that every use replaces with fresh ones. The
value stands for the set of numbers that the term can be, and is poison if any picks make it so.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import z3

from ukernel.engines.budget import Meter
from ukernel.engines.limits import Limit
from ukernel.engines.solver.oracle import Oracle
from ukernel.engines.solver.terms import Formula, Term, Terms, same, substitute
from ukernel.ir.types import I8
from ukernel.records import record
from ukernel.semantics import output
from ukernel.semantics.behaviors import Aborts, Outline, RunsForever, UndefinedBehavior

# Where a pick began (an argument's place, or the op that made it), then each use it went through.
Trail = tuple[Hashable, ...]

# Where the picks begin that name a NaN, and that say whether to pass on an operand's instead.
NAN, PASSES_ON = "nan", "passes on"

# How some executions end. With a Limit, they go on unseen.
SolverEnding = Outline | Aborts | RunsForever | UndefinedBehavior | Limit

# The width of a pick that selects a member of one of the environment's sets.
MEMBER = 16

_ONE_BYTE = Outline((I8,))


class Member(NamedTuple):
    """The origin of a pick that selects a member of a set, rather than being the member."""

    of: Hashable
    # Tells apart the sets of one kind, such as those in memory. It need not be exact.
    which: Hashable = None


@record(eq=False)
class SolverValue:
    """A value in the solver: its bits, when it is poison, and the picks that those depend on."""

    bits: Term
    poison: Formula
    picks: tuple[Term, ...] = ()

    def over(self, old: Sequence[Term], new: tuple[Term, ...]) -> SolverValue:
        """The same value with other picks."""
        return SolverValue(substitute(self.bits, old, new), substitute(self.poison, old, new), new)


def picks_of(symbols: Sequence[SolverValue]) -> tuple[Term, ...]:
    return tuple({pick.get_id(): pick for symbol in symbols for pick in symbol.picks}.values())


def first_pick(symbol: SolverValue, term: Term | None = None) -> Term:
    """The value's bits, or another term over its picks, with every pick 0."""
    zeros = [z3.BitVecVal(0, pick.size(), pick.ctx) for pick in symbol.picks]
    return substitute(symbol.bits if term is None else term, symbol.picks, zeros)


class Agreement(NamedTuple):
    """Where the condition holds, each of the source's values must allow the target's."""

    condition: Formula
    source: Sequence[SolverValue]
    target: Sequence[SolverValue]


class SeenMemory(Protocol):
    """The memory at an event or a return, which knows how to compare itself with the target's."""

    def beside(self, target: Any) -> Iterable[Agreement]: ...


@record(eq=False)
class SolverEvent:
    """An event whose arguments are terms. `kind` is all that is known of it without solving."""

    kind: tuple[str, Outline]
    arguments: tuple[SolverValue, ...]
    will_return: bool
    # Two calls are alike only if their callees may do the same.
    powers: Hashable = None
    # What the callee sees, under each of some conditions.
    memory: tuple[tuple[Formula, SeenMemory], ...] = ()

    @property
    def lane(self) -> int | None:
        return self.kind[1].lane

    def spelled_out(self, terms: Terms) -> tuple[SolverEvent, ...]:
        """If it writes text that is known, an event for each byte. Otherwise the event itself."""
        written = output.written_by(self.kind[0])
        if not written or (self.arguments and written[1] == "%c"):
            return (self,)
        numbers = [z3.simplify(each.bits) for each in self.arguments]
        if not all(map(z3.is_bv_value, numbers)):
            return (self,)
        text = output.rendered(written[1], [each.as_long() for each in numbers])
        kind = output.writing(written[0], "%c"), _ONE_BYTE
        values = (SolverValue(terms.constant(ord(byte), 8), terms.false) for byte in text)
        return tuple(SolverEvent(kind, (value,), self.will_return) for value in values)


@record(eq=False)
class Outcome:
    """What the executions do that meet `guard`."""

    guard: Formula
    events: tuple[SolverEvent, ...]
    ending: SolverEnding
    values: tuple[SolverValue, ...] = ()
    memory: SeenMemory | None = None

    @property
    def shown(self) -> list[SolverValue]:
        return [*(argument for event in self.events for argument in event.arguments), *self.values]


@dataclass
class Run:
    """What the bundles of one run share, and what they leave behind."""

    oracle: Oracle
    meter: Meter
    assumptions: Formula
    unrolling: int
    # The trail of each pick, by its id.
    trails: dict[int, Trail]
    # Whether to write a set more simply where it can be, such as undef + x as one pick.
    absorbs: bool
    # If not 0, a lower limit for the trips that depend on the input. Over symbolic memory each
    # such trip makes every later load larger.
    most_open_trips: int = 0
    outcomes: list[Outcome] = field(default_factory=list)
    # The variables that are fixed by a freeze, by a test for UB, and by whoever sees a value.
    choices: list[Term] = field(default_factory=list)
    tested: dict[int, Term] = field(default_factory=dict)
    seen: list[Term] = field(default_factory=list)
    # Each freeze in order: when it runs, and what it gives.
    frozen: list[tuple[Formula, Term]] = field(default_factory=list)
    # For a choice of the source, the terms to try first; and what its choices must bring about.
    hints: dict[int, list[Term]] = field(default_factory=dict)
    obligations: list[Agreement] = field(default_factory=list)
    easy_steps: int = 0
    last_model: z3.ModelRef | None = None

    def pick(self, width: int, trail: Trail) -> Term:
        variable = self.oracle.variable(width)
        self.trails[variable.get_id()] = trail
        return variable

    @property
    def ub_condition(self) -> Formula:
        return self.oracle.terms.any(
            outcome.guard
            for outcome in self.outcomes
            if isinstance(outcome.ending, UndefinedBehavior) and not outcome.ending.after_noreturn
        )

    @property
    def allows_anything(self) -> bool:
        """Whether it is plain, without a question, that it has UB before any event."""
        is_silent = not any(outcome.events for outcome in self.outcomes)
        return is_silent and same(self.ub_condition, self.oracle.terms.true)

    @property
    def cuts(self) -> list[Limit]:
        return [outcome.ending for outcome in self.outcomes if isinstance(outcome.ending, Limit)]
