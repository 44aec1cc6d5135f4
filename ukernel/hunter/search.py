"""The hunt: which program to try next, what to learn from it, and when to stop."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import count
from random import Random

from ukernel.engines.budget import progress
from ukernel.hunter.drafts import (
    END,
    Draft,
    Fate,
    Line,
    arguments_of,
    is_pointer,
    lines_of,
    pruned,
    size_of,
    uses_in,
    widths_of,
)
from ukernel.hunter.lowering import text_of
from ukernel.hunter.mutations import Mutations, in_turn
from ukernel.hunter.observer import Observation
from ukernel.hunter.oracle import Oracle, Outcome
from ukernel.hunter.random_programs import Scene, expression, single_ops
from ukernel.hunter.shrinking import shrink, smaller
from ukernel.hunter.situations import situations
from ukernel.hunter.trial import Trial
from ukernel.hunter.vocabulary import Vocabulary, Word
from ukernel.ir.errors import InvalidProgram, InvalidRequest
from ukernel.rewriting.work import PassStopped

# In the units of `Oracle.work`.
USUAL_WORK = 3200
# The shares of the work for reaching new code, for breaking it, for scenes and for expressions.
_SHARES, _SHARES_FOR_A_PEEPHOLE = (0.15, 0.37, 0.42, 0.06), (0.3, 0.52, 0.05, 0.13)
# For each reason to make a full check: the work that it may take at first, and its share after.
_FULL_AT_FIRST, _FULL_SHARE = 200, 0.05
_MOST_LINES = 12
# A pass that fails on some programs may miscompile others, and that is the more telling fault.
_MOST_FAILURES = 10


@dataclass
class Tally:
    """What a search has done so far. A pass *fires* on a program if it changes it."""

    tried: int = 0
    # How the checks came out, of the programs on which the passes fired.
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    # Those programs without their constants, flags and widths; and the widths.
    shapes: set[Hashable] = field(default_factory=set)
    widths: set[int] = field(default_factory=set)
    # The spellings of the ops in the programs that were tried.
    written: set[str] = field(default_factory=set)
    # The first program that was miscompiled, after shrinking.
    found: str | None = None

    @property
    def fired(self) -> int:
        return self.outcomes.total()

    @property
    def undecided(self) -> int:
        return self.outcomes[Outcome.UNDECIDED]


@dataclass(eq=False)
class _Find:
    """A program that is kept, as the simplest that has been seen to do certain things."""

    complexity: float
    rank: float = 0
    asked: tuple[Word, ...] = ()
    # Those things. Once simpler programs do them all, its neighbors are of no more interest.
    features: set[Hashable] = field(default_factory=set)


@dataclass(order=True)
class _Job:
    """Programs that wait their turn. The job of the lowest rank goes next, or else the newest."""

    rank: float
    age: int
    # Each program that it gives adds this to its rank.
    pace: float = field(compare=False)
    drafts: Iterator[Draft] = field(compare=False)
    origin: _Find | None = field(compare=False)


class Search:
    def __init__(self, trial: Trial, oracle: Oracle, vocabulary: Vocabulary, seed: int = 0) -> None:
        self.trial, self.oracle, self.vocabulary = trial, oracle, vocabulary
        self.random, self.tally = Random(seed), Tally()
        # The neighbors of the programs that the passes changed, and of those that they did not.
        self._breaking: list[_Job] = []
        self._reaching: list[_Job] = []
        self._ages = count(0, -1)
        self._seen: set[str] = set()
        self._finds: dict[Hashable, _Find] = {}
        # How many programs have been kept that took the same steps through the code.
        self._kept: Counter[frozenset[int]] = Counter()
        self._checked_fully: set[Hashable] = set()
        self._failures: list[tuple[Draft, InvalidRequest]] = []
        self._own_work = 0.0
        self._work_in_full: dict[str, float] = defaultdict(float)

    @property
    def _work(self) -> float:
        return self._own_work + self.oracle.work

    def run(self, *, programs: int | None = None, work: float = USUAL_WORK) -> Tally:
        """Tries so many programs, or else does so much work.

        Raises InvalidRequest if the passes fail on a program, and miscompile none.
        """
        words, random = self.vocabulary, self.random
        self._add(self._reaching, -2, 0, single_ops(words))
        scenes = iter(lambda: Scene(words, random).draft(), None)
        if not words.is_peephole:
            # Three of the known situations for each random scene, while they last.
            known = situations(words)
            scenes = in_turn(known, known, known, scenes)
        turns: list[Callable[[], object]] = [
            lambda: self._take_turn(self._reaching or self._breaking),
            lambda: self._take_turn(self._breaking or self._reaching),
            lambda: self._try(next(scenes)),
            lambda: self._try(expression(words, random)),
        ]
        shares = _SHARES_FOR_A_PEEPHOLE if words.is_peephole else _SHARES
        # Single ops and their neighbors make the plainest examples, so they get a head start.
        spent = [-min(programs or work, work) / 50, 0, 0, 0]
        while not self.tally.found and len(self._failures) < _MOST_FAILURES:
            if (done := self.tally.tried / programs if programs else self._work / work) >= 1:
                break
            progress.get()("Hunting", done)
            at, before = min(range(len(turns)), key=lambda at: spent[at] / shares[at]), self._work
            self._own_work += 0.1
            turns[at]()
            spent[at] += self._work - before
        if self._failures and not self.tally.found:
            raise self._smallest_failure()
        return self.tally

    def _add(
        self,
        jobs: list[_Job],
        rank: float,
        pace: float,
        drafts: Iterable[Draft],
        origin: _Find | None = None,
    ) -> None:
        heapq.heappush(jobs, _Job(rank, next(self._ages), pace, iter(drafts), origin))

    def _take_turn(self, jobs: list[_Job]) -> None:
        while jobs:
            job = heapq.heappop(jobs)
            if (job.origin is None or job.origin.features) and (draft := next(job.drafts, None)):
                # A program that gets further inherits most of what its parent had to offer.
                job.rank += job.pace * (10 if self._try(draft) else 1)
                heapq.heappush(jobs, job)
                return

    def _try(self, draft: Draft) -> bool:
        """Whether the program took the code of the passes somewhere new."""
        draft = pruned(draft)
        size = size_of(draft)
        self._own_work += 0.08 * size
        text = text_of(draft, self.vocabulary.language) if size <= _MOST_LINES else None
        if text is None or text in self._seen:
            return False
        self._seen.add(text)
        self._own_work += 0.12 * text.count("\n")
        try:
            after, observation = self.trial.run(text)
        except InvalidProgram:
            return False
        except PassStopped as error:
            # Each further try could take the pass's whole budget, so the hunt ends here.
            raise PassStopped(f"{error}\nIt happened on:\n{text}".rstrip()) from None
        except InvalidRequest as error:
            self._failures.append((draft, error))
            after, observation = text, Observation()
        self.tally.tried += 1
        self.tally.written.update(x.definition.spelling for x in lines_of(draft) if x.definition)
        change = _change(text, after)
        if after != text:
            self._own_work += 0.1 * text.count("\n")
            self._check(draft, text, after, change)
        return self._learn(draft, size, observation, change if after != text else None)

    # Learning from a run.

    def _learn(self, draft: Draft, size: int, seen: Observation, change: "_Change | None") -> bool:
        """Keep a program that does something new, or something known more simply."""
        is_further = any(step not in self._finds for step in seen.steps)
        telling: list[Hashable] = [*seen.steps, *([("adds", change[1])] if change else [])]
        lesser: list[Hashable] = [*seen.paths]
        lesser += [change, (change[1], *widths_of(draft))] if change else []
        # Of two programs of one size, the one with more arguments is the more general.
        find = _Find(_unshared_size(draft, size) - len(arguments_of(draft)) / 10, asked=seen.asked)
        won, also = (
            {x for x in some if x not in self._finds or self._finds[x].complexity > find.complexity}
            for some in (telling, lesser)
        )
        if not (won or also):
            return False
        find.features = won or also
        find.rank = 0.3 * max(0, size - 3) + (0 if is_further else 0.3 if won else 1.5)
        # A pass that treats all ops alike would otherwise be explored once for each.
        find.rank += min(2, 0.3 * self._kept[seen.steps])
        losers = [old for x in won | also if (old := self._finds.get(x)) and x in old.features]
        for old in losers:
            old.features -= won | also
        for old in sorted({old for old in losers if not old.features}, key=lambda x: repr(x.asked)):
            find.rank, find.asked = min(find.rank, old.rank), find.asked + old.asked
        self._kept[seen.steps] += all(old.features for old in losers)
        self._finds.update(dict.fromkeys(won | also, find))
        self._plan(draft, find, has_fired=change is not None)
        return is_further

    def _plan(self, draft: Draft, find: _Find, *, has_fired: bool) -> None:
        """Queue the neighbors of a program. If the pass has not fired, the aim is to make it. If
        it has, the aim is to vary all that it may have failed to look at."""

        @cache
        def near() -> Mutations:
            return Mutations(draft, self.vocabulary, self.random)

        def add(later: float, turns: int, make: Callable[[Mutations], Iterable[Draft]]) -> None:
            """The job's rank grows by 1 in so many turns."""

            def drafts() -> Iterator[Draft]:
                """Most jobs never get a turn, so nothing is made before the first."""
                yield from make(near())

            jobs = self._breaking if has_fired else self._reaching
            self._add(jobs, find.rank + later, 1 / turns, drafts(), find)

        # An expression is left as it is at first. Any other program is about its surroundings.
        is_expression = all(_is_computation(line) for line in lines_of(draft))
        idle = 0 if has_fired else 1
        inside, around = (idle, idle + 3) if is_expression else (idle + 1, idle)
        everything = self.vocabulary.everything
        add(0.6 if has_fired else 0, 24, lambda m: m.answers(find.asked))
        add(inside, 24, Mutations.swept)
        add(inside, 12, Mutations.decorated)
        add(inside + 0.3, 10, Mutations.at_other_widths)
        add(inside + 0.5, 24, Mutations.with_ops_together)
        add(inside + 0.8, 8, Mutations.with_odd_operands)
        add(inside + 1, 40, Mutations.swept_together)
        add(inside + 0.2 + idle, 10, lambda m: m.with_other_ops(everything))
        add(inside + 2, 16, lambda m: m.grown(everything))
        add(around, 16, lambda m: in_turn(m.with_other_accesses(), m.with_effects()))
        add(around + 0.3, 10, Mutations.rearranged)
        add(idle + 2.5, 8, self._at_random)
        if has_fired:
            add(0, 12, Mutations.generalized)
        if size_of(draft) > 2:
            add(-1.5 if has_fired else -0.5, 8, lambda _: smaller(draft))

    def _at_random(self, near: Mutations) -> Iterator[Draft]:
        while True:
            self._own_work += 0.8
            yield Mutations(pruned(near.at_random()), self.vocabulary, self.random).at_random()

    # Checking.

    def _check(self, draft: Draft, text: str, after: str, change: "_Change") -> None:
        outcome = self.oracle.quickly(text, after)
        needs_solver = False
        if outcome in (Outcome.SAMPLED, Outcome.UNDECIDED) and (gap := _gap(draft, change)):
            # A full check costs as much as twenty quick ones, so each gap gets just one.
            is_due = self._work_in_full[gap[0]] <= _FULL_AT_FIRST + _FULL_SHARE * self._work
            if needs_solver := is_due and gap not in self._checked_fully:
                self._checked_fully.add(gap)
                before, full = self._work, self.oracle.fully(text, after)
                self._work_in_full[gap[0]] += self._work - before
                outcome = outcome if full is Outcome.UNDECIDED else full
        if outcome is Outcome.WRONG:
            self.tally.found = self._confirmed(draft, needs_solver)
            outcome = outcome if self.tally.found else Outcome.UNDECIDED
        self.tally.outcomes[outcome] += 1
        self.tally.shapes.add(_shape(draft))
        self.tally.widths.update(widths_of(draft) or [1])

    def _confirmed(self, draft: Draft, needs_solver: bool) -> str | None:
        """The program, shrunk, if the check that a user would run finds it miscompiled too."""
        progress.get()("Shrinking the program", 0)
        check = self.oracle.fully if needs_solver else self.oracle.quickly

        @cache
        def fails(text: str | None, is_final: bool = False) -> bool:
            try:
                if text is None or (after := self.trial.run(text)[0]) == text:
                    return False
            except (InvalidProgram, InvalidRequest):
                return False
            found = (
                self.oracle.fully(text, after, is_final=True) if is_final else check(text, after)
            )
            return found is Outcome.WRONG

        language = self.vocabulary.language
        small = shrink(draft, lambda each: fails(text_of(each, language)))
        texts = (text_of(each, language) for each in (small, draft))
        return next((text for text in texts if fails(text, is_final=True)), None)

    def _smallest_failure(self) -> InvalidRequest:
        draft, first = self._failures[0]
        errors = {text_of(draft, self.vocabulary.language): first}

        def fails(other: Draft) -> bool:
            try:
                if text := text_of(other, self.vocabulary.language):
                    self.trial.run(text)
            except InvalidProgram:
                return False
            except InvalidRequest as error:
                errors[text] = error
            return text in errors

        text = text_of(shrink(draft, fails), self.vocabulary.language)
        shown = InvalidRequest(f"{errors[text].message}\nIt happened on:\n{text}".rstrip())
        # A notebook looks there for a name that another cell defines.
        shown.__context__ = errors[text]
        return shown


# The kinds of line that a pass took out of a program, and those that it put in.
_Change = tuple[frozenset[str], frozenset[str]]
_DETAILS = re.compile(r".*@use.*|[%^][\w.]+|-?\b\d+\b|\b(true|false|i\d+)\b")


def _change(before: str, after: str) -> _Change:
    """A line that has moved to another block counts as both."""

    def lines(text: str) -> set[tuple[str, str]]:
        found, block = set(), ""
        for line in map(str.strip, text.splitlines()):
            block = line if line.endswith((":", "{")) else block
            found.add((block, line))
        return found

    def kinds(some: set[tuple[str, str]]) -> frozenset[str]:
        return frozenset(_DETAILS.sub("", line) for _, line in some)

    old, new = (lines(before), lines(after)) if before != after else (set(), set())
    return kinds(old - new), kinds(new - old)


def _is_computation(line: Line) -> bool:
    is_plain = line.kind not in ("load", "read_element") and line.fate is Fate.DROPPED
    return line.kind == END or bool(line.definition and line.result and is_plain)


def _shape(draft: Draft) -> Hashable:
    return tuple(line.kind for line in lines_of(draft))


def _unshared_size(draft: Draft, size: int) -> int:
    """A result counts once for each use, since a program that shares one is a special case."""
    results = {line.result for line in lines_of(draft) if line.definition and line.operands}
    uses = [use for use in uses_in(draft) if use in results]
    return size + len(uses) - len(set(uses))


def _gap(draft: Draft, change: _Change) -> tuple[str, Hashable] | None:
    """What a quick check of this change leaves out: wide numbers, or some callers and callees."""
    lines = list(lines_of(draft))
    if all(map(_is_computation, lines)):
        widths = tuple(widths_of(draft))
        return ("numbers", (change[1], widths[-1:])) if change[1] else None
    touched = frozenset(x for x in change[0] | change[1] if re.search("load|store|call", x))
    if not touched or any(line.kind == "loop" for line in lines):
        return None
    calls = frozenset((x.attributes["callee"], len(x.operands)) for x in lines if x.kind == "call")
    if any(line.kind.endswith("alloca") for line in lines):
        # The order matters, since a callee can reach a local only once it has escaped.
        escapes = any(is_pointer(u.type) for x in lines if x.kind == "call" for u in x.operands)
        return ("locals", (touched, calls, _shape(draft))) if escapes else None
    return "callees" if calls else "callers", (touched, calls)
