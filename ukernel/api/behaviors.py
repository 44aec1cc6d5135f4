"""Behavior sets as values."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from ukernel.engines import findings
from ukernel.engines.executable import Executable
from ukernel.engines.judge.survey import Survey
from ukernel.inputs.domain import Input, one_input
from ukernel.inputs.notation import Notation
from ukernel.ir.errors import InvalidRequest, require_type
from ukernel.phrases import plain
from ukernel.semantics.behaviors import Behavior
from ukernel.semantics.refinement import allows
from ukernel.views.document import Document
from ukernel.views.drawn import Drawn
from ukernel.views.limits import limit_clause
from ukernel.views.source_code import has_source
from ukernel.views.words import caveat_sentences, caveats


def is_in_c(executable: Executable) -> bool:
    return any(map(has_source, executable.plans))


class BehaviorSet(Drawn, Set[Behavior]):
    """What a function can do on one input."""

    def __init__(self, behaviors: findings.BehaviorSet, signed: bool, is_c: bool = False) -> None:
        self._set = behaviors
        self._signed, self._is_c = signed, is_c

    @property
    def is_exact(self) -> bool:
        """False if a limit was reached, so that behaviors may be missing or too many."""
        return self._set.is_exact

    @property
    def count(self) -> int:
        """The number of behaviors. It exceeds `len` where a OneOf stands for many."""
        return self._set.count

    def allows(self, behavior: Behavior) -> bool:
        """Whether one of these behaviors allows that one."""
        require_type(behavior, Behavior, "this takes a Behavior")
        return any(allows(own, behavior) for own in self)

    def __iter__(self) -> Iterator[Behavior]:
        return (each._written_as(signed=self._signed and self._is_c) for each in self._set)

    def __len__(self) -> int:
        return len(self._set)

    def __contains__(self, behavior: object) -> bool:
        return behavior in self._set

    def _from_iterable(self, behaviors: Iterable[Behavior]) -> BehaviorSet:  # type: ignore[override]
        found = findings.BehaviorSet(behaviors, self._set.limit, self._set.inexact)
        return BehaviorSet(found, self._signed, self._is_c)

    def _draw(self) -> Document:
        from ukernel.views.behaviors import set_view

        return set_view(self._set, Notation(self._signed), "A set of")


class Behaviors(Drawn, Mapping[Input, BehaviorSet]):
    """The behavior set of each input.

    Index it with a value for each argument: `[3]`, `[3, "undef"]`, `[{"x": 3}]`, or `[()]` if there
    are none. Iterating gives the inputs that it shows, which are a sample if `is_sample`.
    """

    def __init__(self, survey: Survey, notes: Collection[str]) -> None:
        self._survey = survey
        self._notes = notes

    @property
    def is_sample(self) -> bool:
        return self._survey.is_sample

    @property
    def is_exact(self) -> bool:
        """Whether the set of every input that it shows is exact."""
        return all(behaviors.is_exact for behaviors in self._survey.table.sets_in_use)

    @cached_property
    def _usual_case(self) -> Survey | None:
        """For a program in C, what its view shows first."""
        if not is_in_c(self._survey.executable):
            return None
        from ukernel.engines.judge.scenarios import usual_case

        return usual_case(self._survey)

    @property
    def _is_shown_exactly(self) -> bool:
        survey = self._usual_case or self._survey
        return all(behaviors.is_exact for behaviors in survey.table.sets_in_use)

    def to_dict(self) -> dict[str, Any]:
        """The behaviors as `ukernel run --json` prints them."""
        survey, notation = self._survey, Notation(self._survey.domain.signed)
        table, names = survey.table, [argument.name for argument in survey.domain.arguments]
        sets = [
            {"behaviors": [plain(notation.explained(b)) for b in each], "exact": each.is_exact}
            | ({"reason": limit_clause(each.limit)} if each.limit else {})
            | ({"stdout": [b.stdout for b in each]} if any(b.stdout for b in each) else {})
            | ({"stderr": [b.stderr for b in each]} if any(b.stderr for b in each) else {})
            for each in table.sets
        ]
        inputs = product(*([notation.argument(v).text for v in axis] for axis in table.values))
        rows = zip(inputs, table.index.ravel().tolist(), strict=True)
        function = survey.executable.function
        return {
            "function": "main" if function.is_startup else function.name,
            "sample": self.is_sample,
            "caveats": caveat_sentences(survey.executable.semantics, self._notes),
            "sets": [
                {"input": dict(zip(names, input, strict=True))} | sets[at] for input, at in rows
            ],
        }

    def __getitem__(self, input: object) -> BehaviorSet:
        domain = self._survey.domain
        found = self._survey.at(one_input(domain, input))
        return BehaviorSet(found, domain.signed, is_in_c(self._survey.executable))

    def __contains__(self, input: object) -> bool:
        domain = self._survey.domain
        try:
            values = one_input(domain, input).values()
        except InvalidRequest:
            return False
        return all(
            value in argument for argument, value in zip(domain.arguments, values, strict=True)
        )

    def __iter__(self) -> Iterator[Input]:
        return map(self._survey.table.grid.input, range(len(self)))

    def __len__(self) -> int:
        return self._survey.shown.size

    def __eq__(self, other: object) -> bool:
        """Whether the sets are the same on every input. Raises if that cannot be told."""
        if not isinstance(other, Behaviors):
            return NotImplemented
        ours, theirs = self._survey, other._survey
        if [a.range for a in ours.domain.arguments] != [a.range for a in theirs.domain.arguments]:
            return False
        alike = Survey(theirs.executable, ours.domain, ours.shown, theirs.budget, theirs.engine)
        mine, yours = ours.table, alike.table
        places = np.unique(np.stack([mine.index.ravel(), yours.index.ravel()], 1), axis=0).tolist()
        pairs = [(mine.sets[a], yours.sets[b]) for a, b in places]
        if any(a.is_exact and b.is_exact and a != b for a, b in pairs):
            return False
        if self.is_sample or not all(a.is_exact and b.is_exact for a, b in pairs):
            raise InvalidRequest(
                "these behaviors agree as far as they are known, but they are not known on every "
                "input. Choose fewer inputs, or use ukernel.check."
            )
        return True

    def _draw(self) -> Document:
        executable = self._survey.executable
        if self._usual_case:
            from ukernel.views.source_behaviors import c_behaviors_view

            return c_behaviors_view(self._survey, self._usual_case, self._notes)
        from ukernel.views.behaviors import behaviors_view

        return [*caveats(executable.semantics, self._notes), *behaviors_view(self._survey)]
