"""What a run of the solver is made of, and what it leaves behind.

An undefined value is a term over *picks*: variables that every use replaces with fresh ones. The
value stands for the set of numbers that the term can be, and is poison if any picks make it so.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import z3

from ukernel.engines.budget import Limit, Meter
from ukernel.engines.solver.oracle import Oracle
from ukernel.engines.solver.terms import Formula, Term
from ukernel.semantics.behaviors import Aborts, Outline, UndefinedBehavior

# Where a pick began (an argument's place, or the op that made it), then each use it went through.
Trail = tuple[Hashable, ...]


@dataclass(frozen=True, eq=False)
class Symbol:
    bits: Term
    poison: Formula
    picks: tuple[Term, ...] = ()


def picks_of(symbols: Sequence[Symbol]) -> tuple[Term, ...]:
    return tuple({pick.get_id(): pick for symbol in symbols for pick in symbol.picks}.values())


@dataclass(frozen=True, eq=False)
class Happening:
    """An event whose arguments are terms. `kind` is all that is known of it without solving."""

    kind: tuple[str, Outline]
    arguments: tuple[Symbol, ...]
    will_return: bool

    @property
    def lane(self) -> int | None:
        return self.kind[1].lane


@dataclass(frozen=True, eq=False)
class Outcome:
    """What the executions do that meet `guard`. With a Limit for an ending, they go on unseen."""

    guard: Formula
    events: tuple[Happening, ...]
    ending: Outline | Aborts | UndefinedBehavior | Limit
    values: tuple[Symbol, ...] = ()

    @property
    def shown(self) -> list[Symbol]:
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
    outcomes: list[Outcome] = field(default_factory=list)
    # The variables that are fixed by a freeze, by a test for UB, and by whoever sees a value.
    choices: list[Term] = field(default_factory=list)
    tested: dict[int, Term] = field(default_factory=dict)
    seen: list[Term] = field(default_factory=list)
    # Each freeze in order: when it runs, and what it gives.
    frozen: list[tuple[Formula, Term]] = field(default_factory=list)
    easy_steps: int = 0
    last_model: z3.ModelRef | None = None

    def pick(self, width: int, trail: Trail) -> Term:
        variable = self.oracle.variable(width)
        self.trails[variable.get_id()] = trail
        return variable

    @property
    def cuts(self) -> list[Limit]:
        return [outcome.ending for outcome in self.outcomes if isinstance(outcome.ending, Limit)]
