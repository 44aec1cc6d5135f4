"""The answer to "does the target refine the source?"."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from ukernel.api.behaviors import BehaviorSet, is_in_c
from ukernel.engines import findings
from ukernel.engines.judge.comparison import BehaviorChanges, Comparison
from ukernel.inputs.domain import Input, one_input
from ukernel.inputs.notation import Notation
from ukernel.ir.errors import InvalidRequest, NotModeled
from ukernel.ir.nodes import Constant, Op
from ukernel.ir.our_choices import INDEX_WIDTH, RACE_IS_UB, OurChoice
from ukernel.ir.registry import Language
from ukernel.ir.types import element_of, is_index
from ukernel.linking.interface import Mismatch
from ukernel.phrases import Phrase, plain
from ukernel.rewriting.remarks import Remark
from ukernel.semantics.behaviors import Behavior
from ukernel.semantics.settings import Semantics
from ukernel.views import before_after
from ukernel.views.document import Document, Paragraph, prose
from ukernel.views.drawn import Drawn
from ukernel.views.source_code import WHAT_IS_JUDGED, has_source
from ukernel.views.style import verdict_banner
from ukernel.views.verdict import how, placement_notes, reason
from ukernel.views.words import caveat_sentences, caveats, domain_phrase, error_sentence, sentence

if TYPE_CHECKING:
    from ukernel.api.program import Program


T = TypeVar("T")

_RESTS_ON = (
    "This verdict rests on a choice of ours, where MLIR's documents {choice.documents}: "
    "{choice.rule}. If {choice.otherwise}, {change}."
)


class Verdict(StrEnum):
    """Each equals its text, as in `report.verdict == "wrong"`."""

    REFINES = "refines"
    WRONG = "wrong"
    UNKNOWN = "unknown"

    def __repr__(self) -> str:
        return repr(self.value)


def _set_of(behaviors: findings.BehaviorSet, comparison: Comparison) -> BehaviorSet:
    return BehaviorSet(behaviors, comparison.domain.signed, is_in_c(comparison.source))


class Counterexample(Drawn):
    """An input, and a behavior of the target on it that the source does not allow."""

    def __init__(self, comparison: Comparison, titles: tuple[str, str]) -> None:
        self._comparison = comparison
        self._titles = titles

    @property
    def input(self) -> Input:
        input, domain = self._comparison.witness.input, self._comparison.domain
        has_surroundings = domain.buffers or domain.scripts or domain.is_placed
        return Input(input.items(), domain) if has_surroundings else input

    @property
    def behavior(self) -> Behavior:
        is_signed = self._comparison.domain.signed and is_in_c(self._comparison.source)
        return self._comparison.witness.behavior._written_as(signed=is_signed)

    def _draw(self) -> Document:
        from ukernel.views.counterexamples import counterexample_view  # It loads tracing.

        return counterexample_view(self._comparison, self._titles)


class Report(Drawn):
    """What `check` found. `source` and `target` are the programs that it compared."""

    def __init__(
        self, source: Program, target: Program, outcome: Comparison | NotModeled | Mismatch
    ) -> None:
        self.source = source
        self.target = target
        self._outcome = outcome
        # Sentences on what the check covered, and what it left out.
        self._scope: list[str] = []
        # The difference between the modules that the counterexample brings to light.
        self._cause = outcome if isinstance(outcome, Mismatch) else None
        # Further checks, which rechecks.py supplies.
        self._change_without: Callable[[OurChoice], str | None] = lambda choice: None
        self._find_excuse: Callable[[], str] = str

    @property
    def verdict(self) -> Verdict:
        if isinstance(self._outcome, Comparison):
            return Verdict(self._outcome.finding.verdict)
        return Verdict(self._outcome.verdict if isinstance(self._outcome, Mismatch) else "unknown")

    @property
    def reason(self) -> str:
        """The verdict, explained in a sentence or two."""
        return plain(self._reason_phrase)

    @property
    def method(self) -> str | None:
        """How it was found: "enumerate", "sample", "solve", "induction" or "value numbering"."""
        return self._outcome.finding.method if isinstance(self._outcome, Comparison) else None

    @property
    def relation(self) -> list[str]:
        """What a proof by induction found to hold between the loops, a sentence for each fact."""
        loops = self._outcome.finding.loops if isinstance(self._outcome, Comparison) else ()
        return list(dict.fromkeys(fact for pair in loops for fact in pair.relation))

    @cached_property
    def rests_on(self) -> list[str]:
        """A sentence for each rule that we chose where MLIR's documents are silent, and without
        which the verdict would not stand."""
        if not isinstance(self._outcome, Comparison) or self.verdict == "unknown":
            return []
        sides, found = (self._comparison.source, self._comparison.target), dict[str, str]()
        choices = [choice for side in sides for choice in side.our_choices]
        choices += [INDEX_WIDTH] * any(_shows_index_width(op) for s in sides for op in s.ops())
        for choice in dict.fromkeys(each for each in choices if each is not RACE_IS_UB):
            if choice.rule not in found and (change := self._change_without(choice)):
                found[choice.rule] = _RESTS_ON.format(choice=choice, change=change)
        return list(found.values())

    @cached_property
    def _is_excused_by_a_race(self) -> bool:
        may_be = self.verdict == "refines" and RACE_IS_UB in self._comparison.source.our_choices
        return may_be and self._change_without(RACE_IS_UB) is not None

    @property
    def counterexample(self) -> Counterexample | None:
        """None unless the verdict is wrong. A change of linkage is wrong without one."""
        is_replayed = self.verdict == "wrong" and isinstance(self._outcome, Comparison)
        return Counterexample(self._comparison, self._titles) if is_replayed else None

    @cached_property
    def removed(self) -> Mapping[Input, BehaviorSet]:
        """By input, the source's behaviors that are gone or narrowed. For a wide program, only
        on a sample of the inputs."""
        sets = self._sets(lambda changes: [*changes.removed, *changes.narrowed])
        return _ByInput(self._comparison, sets)

    @cached_property
    def added(self) -> Mapping[Input, BehaviorSet]:
        """By input, the target's behaviors that the source does not allow. For a wide program,
        only on a sample of the inputs, which includes the counterexample's."""
        sets = self._sets(lambda changes: changes.added)
        if (example := self.counterexample) and example.input not in sets:
            only = findings.BehaviorSet([example.behavior])
            sets[example.input] = _set_of(only, self._comparison)
        return _ByInput(self._comparison, sets)

    def to_dict(self) -> dict[str, Any]:
        """The report as `ukernel check --json` prints it."""
        is_function = self._cause is None or self._subject in self.source._names.defined
        kind = "function" if is_function else "symbol"
        found: dict[str, Any] = {kind: self._subject} if self._subject else {}
        found |= {"verdict": str(self.verdict), "reason": self.reason}
        if isinstance(self._outcome, Mismatch):
            return found
        if isinstance(self._outcome, NotModeled):
            return found | ({"line": self._outcome.line} if self._outcome.line else {})
        comparison = self._outcome
        found |= {"method": self.method, "inputs": plain(domain_phrase(comparison.domain))}
        found["caveats"] = caveat_sentences(
            comparison.source.semantics, self._notes, comparison.target.semantics
        )
        found |= {"rests_on": self.rests_on} if self.rests_on else {}
        found |= {"relation": self.relation} if comparison.finding.loops else {}
        if example := self.counterexample:
            notation = Notation(comparison.domain.signed)
            input = {name: notation.argument(value).text for name, value in example.input.items()}
            behavior = plain(notation.explained(example.behavior))
            found["counterexample"] = {"input": input, "behavior": behavior}
        return found

    def __bool__(self) -> bool:
        raise InvalidRequest(
            'a report has three verdicts, so compare one: report.verdict == "refines".'
        )

    @property
    def _comparison(self) -> Comparison:
        if isinstance(self._outcome, NotModeled):
            raise self._outcome
        if isinstance(self._outcome, Mismatch):
            raise InvalidRequest(f"no behaviors were compared. {self.reason}")
        return self._outcome

    @property
    def _subject(self) -> str:
        """The name of the function or variable that it is about, if there is one."""
        return self._cause.symbol if self._cause else self.source.name

    def _sets(
        self, part: Callable[[BehaviorChanges], Iterable[Behavior]]
    ) -> dict[Input, BehaviorSet]:
        comparison = self._comparison
        index, changes = comparison.changes
        sets = [_set_of(findings.BehaviorSet(part(each)), comparison) for each in changes]
        grid = comparison.surveys[0].table.grid
        return {grid.input(at): sets[kind] for at, kind in enumerate(index.tolist()) if sets[kind]}

    @property
    def _steps(self) -> Sequence[str]:
        """The passes and tools that made the target of the source."""
        return _added(self.source._history, self.target._history)

    @property
    def _titles(self) -> tuple[str, str]:
        passes = ", ".join(self._steps)
        return "Source", f"Target, after {passes}" if passes else "Target"

    @property
    def _reason_phrase(self) -> Phrase:
        outcome, cause = self._outcome, [sentence(self._cause.reason)] if self._cause else []
        if not isinstance(outcome, Comparison):
            return [error_sentence(outcome)] if isinstance(outcome, NotModeled) else cause
        why = reason(outcome, is_excused_by_a_race=self._is_excused_by_a_race)
        found: Phrase = [*(f"{each} " for each in cause), *why]
        if not self._excuse:
            return found
        excuse = prose(self._excuse)
        return excuse if self.verdict == "unknown" else [*excuse, " As IR: ", *found]

    @cached_property
    def _excuse(self) -> str:
        """Why a compiler of C may be right all the same. Finding out takes further checks."""
        is_llvm = self.source._module.language is Language.LLVM
        is_needed = is_llvm and self.verdict != "refines"
        return self._find_excuse() if is_needed else ""

    @property
    def _remarks(self) -> Sequence[Remark]:
        shown = [None, *(function.name for function in self._comparison.source.plans)]
        new = _added(self.source.remarks, self.target.remarks)
        return [remark for remark in new if remark.function in shown]

    @property
    def _notes(self) -> list[str]:
        idle = _added(self.source._idle_steps, self.target._idle_steps)
        own, fixed = self.source._notes, []
        if isinstance(self._outcome, Comparison):
            own = self.source._notes_on(self._outcome.source)
            fixed = placement_notes(self._outcome.domain)
        return [*self.rests_on, *idle, *self._scope, *fixed, *own, *self.target._notes]

    def _verdict_parts(self) -> Document:
        banner, outcome = verdict_banner(self.verdict, self._reason_phrase), self._outcome
        if not isinstance(outcome, Comparison):
            return [banner, *caveats(Semantics(), self._notes)]
        return [
            banner,
            *caveats(outcome.source.semantics, self._notes, outcome.target.semantics),
            Paragraph(how(outcome), "note"),
            *before_after.relation_view(outcome.finding.loops),
        ]

    def _draw(self) -> Document:
        if not isinstance(self._outcome, Comparison):
            return self._verdict_parts()
        story = self.counterexample._document if self.counterexample else []
        code = before_after.code_view(self._outcome, self._titles)
        remarks = before_after.remarks_view(self._remarks)
        changes = before_after.changes_view(self._outcome)
        scope = [WHAT_IS_JUDGED] * any(map(has_source, self._outcome.source.plans))
        return [*self._verdict_parts(), *code, *remarks, *changes, *story, *scope]


class _ByInput(Mapping[Input, BehaviorSet]):
    """Takes the same indexes as Behaviors. An input that is not in it has the empty set."""

    def __init__(self, comparison: Comparison, sets: dict[Input, BehaviorSet]) -> None:
        self._comparison, self._sets = comparison, sets

    def __getitem__(self, given: object) -> BehaviorSet:
        domain = self._comparison.domain
        input = one_input(domain, given)
        if input not in self._sets and self._comparison.surveys[0].table.at(input) is None:
            raise InvalidRequest(
                "that input is not among those compared. Name it in check(inputs=...)."
            )
        return self._sets.get(input) or BehaviorSet(findings.BehaviorSet(), domain.signed)

    def __contains__(self, given: object) -> bool:
        try:
            return one_input(self._comparison.domain, given) in self._sets
        except InvalidRequest:
            return False

    def __iter__(self) -> Iterator[Input]:
        return iter(self._sets)

    def __len__(self) -> int:
        return len(self._sets)

    def __repr__(self) -> str:
        return repr(self._sets)


def _shows_index_width(op: Op) -> bool:
    """Sums, products and comparisons obey the same laws at every width. These need not."""
    types = [element_of(value.type) for value in (*op.operands, *op.results)]
    if not any(map(is_index, types)):
        return False
    if op.name == "constant":
        return any(isinstance(r, Constant) and abs(r.signed) >= 1 << 31 for r in op.results)
    words = ("cast", "shl", "shr", "sizeof", "ctlz", "cttz", "ctpop")
    return any(word in op.spelling for word in words)


def _added(earlier: tuple[T, ...], later: tuple[T, ...]) -> tuple[T, ...]:
    """What the target's record adds to the source's, if the target was made from the source."""
    return later[len(earlier) :] if later[: len(earlier)] == earlier else ()
