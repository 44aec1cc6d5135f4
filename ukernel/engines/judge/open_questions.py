"""Keeps a verdict from resting on our reading of what a specification leaves open.

`wrong` stands if even the loosest source does not allow the strictest target. `refines` stands if
it holds with both sides read strictly, and with both read loosely. Else the verdict is `unknown`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, replace

from ukernel.engines.budget import Budget
from ukernel.engines.findings import Finding
from ukernel.engines.judge.comparison import Comparison
from ukernel.engines.limits import Limit, Reason
from ukernel.engines.planning.plan import Executable, on_equal_terms
from ukernel.semantics.readings import Loose, OpenQuestion, Strict
from ukernel.semantics.refinement import allows

Compare = Callable[[Executable, Executable, Budget], Comparison]


def under_every_reading(usual: Comparison, compare: Compare) -> Comparison:
    """The comparison that was made under the usual readings, or what must take its place."""
    source, target = usual.source, usual.target

    def reread(ours: type[Strict | Loose], theirs: type[Strict | Loose]) -> Comparison:
        return compare(*on_equal_terms(_read(source, ours), _read(target, theirs)), usual.budget)

    if usual.finding.witness:
        if at_stake := _questions(source, Strict) + _questions(target, Loose):
            other = reread(Loose, Strict)
            if not other.finding.witness:
                return _left_open(usual, at_stake, other.finding)
            return usual if _bears_out(other, usual) else other
    elif not usual.finding.limit:
        # A looser source or a stricter target can only help, so neither needs a check.
        for reading, at_stake in (
            (Strict, _questions(source, Loose)),
            (Loose, _questions(target, Strict)),
        ):
            if at_stake and (finding := reread(reading, reading).finding).verdict != "refines":
                return _left_open(usual, at_stake, finding)
    return usual


def _questions(side: Executable, reading: type[Strict | Loose]) -> list[OpenQuestion]:
    """Those that got this reading."""
    steps = (step for plan in side.plans.values() for step in plan.steps())
    return [s for s in steps if isinstance(s, OpenQuestion) and s.is_loose == (reading is Loose)]


def _read(side: Executable, reading: type[Strict | Loose]) -> Executable:
    return Executable(side.function, reading(**asdict(side.semantics)))


def _bears_out(other: Comparison, usual: Comparison) -> bool:
    """Whether the usual counterexample, which tables can show, is one under any reading."""
    allowed = other.finding.source_at_fault or ()
    return other.witness.input == usual.witness.input and not any(
        allows(behavior, usual.witness.behavior) for behavior in allowed
    )


def _left_open(usual: Comparison, questions: list[OpenQuestion], other: Finding) -> Comparison:
    topics = " or ".join(list(dict.fromkeys(question.words for question in questions))[:3])
    is_wrong = usual.finding.witness is not None
    reason = Reason.WRONG_UNDER_ONE_READING if is_wrong else Reason.REFINES_UNDER_ONE_READING
    limit = Limit(reason, (topics,), cause=other.limit)
    finding = replace(usual.finding, witness=None, source_at_fault=None, limit=limit)
    return replace(usual, finding=finding)
