"""Judges each step of a pipeline: does the module after it refine the one before?

A step is checked as any two modules are, public function by public function. But a function is
passed over if nothing that it can reach has changed, and so most steps cost one or two checks.
"""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

from ukernel.api.checking import Task, outcome_of, tasks_of
from ukernel.api.excuses import known_flaw
from ukernel.api.obligations import Pair
from ukernel.api.pair_check import Rules, check_pair
from ukernel.api.program import Program
from ukernel.api.reports import Report, Verdict
from ukernel.engines.budget import progress
from ukernel.engines.judge.comparison import Comparison
from ukernel.engines.limits import Remedy
from ukernel.frontends.optimizer import Dump
from ukernel.inputs.choices import InputChoice
from ukernel.ir.errors import NotModeled, UkernelError, within_means
from ukernel.linking.drivers import first_calls
from ukernel.linking.matching import public_state
from ukernel.linking.symbols import Linkage, symbols_of
from ukernel.phrases import Phrase, plain
from ukernel.pipeline.stages import Stage, read_stage
from ukernel.records import record
from ukernel.semantics.settings import Semantics
from ukernel.views.words import error_sentence

# A pipeline has dozens of steps, so each gets a share of the effort of one check. A function that
# has used up its share will most likely do so at the next step too, and so moves down this list.
_SHARES = (1 / 2, 1 / 8, 1 / 32, 1 / 32, 1 / 128)
_OTHERS_CODE = (
    "The step adds promises to functions that are only declared, from what LLVM knows of the C "
    "library. ukernel cannot confirm them all."
)
_PRIVATE_STATE = (
    "The step may rest on the values that the static {names} can ever hold. It is right on the "
    "first call, and later calls are not modeled."
)


@record
class Question:
    """What the user asked."""

    # The one function to judge, or None for all that the module offers.
    function: str | None
    inputs: InputChoice
    semantics: Semantics | str | None
    effort: float


@record(eq=False)
class Judgment:
    """The verdict on one step for one symbol. With a `doubt`, that stands in for the report."""

    symbol: str
    report: Report | None
    doubt: str = ""

    @property
    def verdict(self) -> Verdict:
        return self.report.verdict if self.report is not None else Verdict.UNKNOWN

    @property
    def ran_out(self) -> bool:
        """Whether it is unknown for want of effort."""
        outcome = self.report._outcome if self.report is not None else None
        limit = outcome.finding.limit if isinstance(outcome, Comparison) else None
        return limit is not None and limit.remedy is not Remedy.NONE

    @cached_property
    def known_flaw(self) -> str:
        """If it is wrong only in a way that LLVM is known to be, the sentences that say so."""
        outcome = self.report._outcome if self.report is not None else None
        return known_flaw(outcome) if isinstance(outcome, Comparison) else ""

    @cached_property
    def reason(self) -> Phrase:
        if self.report is None:
            return [self.doubt]
        found = self.report._reason_phrase
        is_said = self.known_flaw in plain(found)
        return found if is_said else [self.known_flaw, " As IR: ", *found]


@record(eq=False)
class JudgedStep:
    number: int
    before: Stage
    after: Stage
    changed: frozenset[str]
    # The worst comes first. There are none if the step touched nothing that can run.
    judgments: tuple[Judgment, ...]

    @property
    def name(self) -> str:
        return self.after.dump.pass_name

    @property
    def verdict(self) -> Verdict:
        return self.judgments[0].verdict if self.judgments else Verdict.REFINES

    @property
    def is_known_flaw(self) -> bool:
        wrong = [each for each in self.judgments if each.verdict == "wrong"]
        return bool(wrong) and all(each.known_flaw for each in wrong)


@record(eq=False)
class _Retold(Judgment):
    """What another process found, without the report, which cannot leave that process."""

    told: tuple[Verdict, bool, Phrase] = (Verdict.UNKNOWN, False, ())

    @property
    def verdict(self) -> Verdict:
        return self.told[0]

    @property
    def ran_out(self) -> bool:
        return self.told[1]

    @cached_property
    def reason(self) -> Phrase:
        return self.told[2]


# The place of a step's first stage, what it has changed, and how often each function has run out.
_Job = tuple[int, set[str], Counter[str]]
# The judgments, with any counts that they went by. Nothing, if they need their reports.
_Done = tuple[list[Judgment], Counter[str] | None] | None
# Does so many jobs in other processes, in order. The last argument is for a job that is lost.
Spread = Callable[
    [Callable[[_Job], _Done], Iterable[_Job], int, Callable[[_Job, str], _Done]], Generator[_Done]
]


def judged_steps(
    stages: Sequence[Stage], question: Question, spread: Spread | None = None
) -> list[JudgedStep]:
    """Those that change the meaning of the code, or that we cannot read.

    A step's effort depends on how the steps before it went, which another process can only guess.
    If it guessed wrong, the step is judged again here, and so `spread` changes no result.
    """
    changes, misses = dict(_changes(stages, question)), Counter[str]()
    jobs = ((at, changed, misses.copy()) for at, changed in changes.items())
    ahead: Generator[_Done] = (None for _ in changes)
    if spread and len(changes) > 1:
        ahead = spread(_Elsewhere(stages, question).judged, jobs, len(changes), _lost)
    steps: list[JudgedStep] = []
    with closing(ahead):
        for (at, changed), done in zip(changes.items(), ahead, strict=True):
            before, after = stages[at : at + 2]
            if done and _went_by(misses, *done):
                judgments = done[0]
            else:
                progress.get()("Judging each step", len(steps) / len(changes))
                judgments = _worst_first(before, after, changed, question, misses)
            misses.update(each.symbol for each in judgments if each.ran_out)
            step = JudgedStep(len(steps) + 1, before, after, frozenset(changed), (*judgments,))
            steps.append(step)
    return steps


def _changes(stages: Sequence[Stage], question: Question) -> Iterator[tuple[int, set[str]]]:
    for at, (before, after) in enumerate(pairwise(stages)):
        changed = after.changes_since(before)
        if before.program and after.program:
            if name := question.function:
                ours, theirs = (p._module.functions[name] for p in (before.program, after.program))
                changed &= before.needed_by(ours) | after.needed_by(theirs)
            if not changed:
                continue
        yield at, changed


@dataclass
class _Elsewhere:
    """Judges steps in another process. One that was not forked reads the stages that it needs."""

    stages: Sequence[Stage | Dump]
    question: Question

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        dumps = [each.dump if isinstance(each, Stage) else each for each in self.stages]
        return _Elsewhere, (dumps, self.question)

    def judged(self, job: _Job) -> _Done:
        at, changed, misses = job
        pair = self.stages[at : at + 2]
        before, after = (each if isinstance(each, Stage) else read_stage(each) for each in pair)
        # An error is raised again, where it can be told.
        with suppress(UkernelError), within_means():
            found = _worst_first(before, after, changed, self.question, misses)
            if (worst := found[0].verdict if found else None) != "wrong":
                return [_retold(each, worst) for each in found], misses
        return None


def _retold(judgment: Judgment, worst: Verdict | None) -> Judgment:
    """Only the reasons for the step's own verdict are ever shown."""
    reason = judgment.reason if judgment.verdict == worst else ()
    return _Retold(judgment.symbol, None, told=(judgment.verdict, judgment.ran_out, reason))


def _lost(job: _Job, trouble: str) -> _Done:
    return [Judgment("", None, f"The process that checked it {trouble}.")], None


def _went_by(misses: Counter[str], judgments: list[Judgment], guess: Counter[str] | None) -> bool:
    """Whether each function got the share of effort that it should have."""
    if guess is None:
        return True
    symbols = {each.symbol for each in judgments}
    # A judgment without a name may be about any function.
    names = misses.keys() if "" in symbols else symbols
    return all(_share(misses[name]) == _share(guess[name]) for name in names)


def _share(misses: int) -> float:
    return _SHARES[min(misses, len(_SHARES) - 1)]


def _worst_first(
    before: Stage, after: Stage, changed: set[str], question: Question, misses: Counter[str]
) -> list[Judgment]:
    return sorted(_judgments(before, after, changed, question, misses), key=_badness)


def _badness(judgment: Judgment) -> int:
    return [Verdict.WRONG, Verdict.UNKNOWN, Verdict.REFINES].index(judgment.verdict)


def _judgments(
    before: Stage, after: Stage, changed: set[str], question: Question, misses: Counter[str]
) -> Iterator[Judgment]:
    source, target = before.reading, after.reading
    if not isinstance(source, Program) or not isinstance(target, Program):
        when, error = ("after", target) if isinstance(target, UkernelError) else ("before", source)
        assert isinstance(error, UkernelError)
        yield Judgment("", None, f"The IR {when} it cannot be read. {error_sentence(error)}")
        return
    if question.function:
        source, target = source[question.function], target[question.function]

    def is_affected(pair: Pair) -> bool:
        sides = (before, pair.source), (after, pair.target)
        functions = (
            (stage, side._caller or side._module.functions[side.name]) for stage, side in sides
        )
        return any(changed & stage.needed_by(function) for stage, function in functions)

    def share_of(name: str) -> float:
        return _share(misses[name])

    for share in sorted({_SHARES[0], *map(share_of, misses)}, reverse=True):

        def is_wanted(pair: Pair, share: float = share) -> bool:
            return share_of(pair.source.name) == share and is_affected(pair)

        for outcome in _reports(source, target, question, share, is_wanted):
            if isinstance(outcome, UkernelError):
                yield Judgment("", None, error_sentence(outcome))
            elif outcome._cause and share != _SHARES[0]:
                continue  # It is about no one function, and so came with the first share too.
            elif outcome.verdict != "refines" and _are_declarations(changed, source, target):
                yield Judgment(outcome._subject, None, _OTHERS_CODE)
            elif outcome.verdict == "wrong" and not after.dump.functions:
                yield _in_a_reachable_state(outcome)
            else:
                yield Judgment(outcome._subject, outcome)


def _reports(
    source: Program,
    target: Program,
    question: Question,
    share: float,
    is_wanted: Callable[[Pair], bool],
) -> list[Report | UkernelError]:
    def is_due(task: Task | UkernelError) -> bool:
        pair = task.obligation if isinstance(task, Task) else None
        return not isinstance(pair, Pair) or is_wanted(pair)

    options: dict[str, Any] = {"inputs": question.inputs, "semantics": question.semantics}
    options |= {"effort": question.effort * share, "by_name": True}
    # The checks report progress of their own, which would hide that of the pipeline.
    listener = progress.set(lambda task, fraction: None)
    try:
        wanted = filter(is_due, tasks_of(source, target, **options))
        return [each for each in map(outcome_of, wanted) if each is not None]
    except UkernelError as error:
        return [error]
    finally:
        progress.reset(listener)


def _are_declarations(names: set[str], *programs: Program) -> bool:
    functions = (program._module.functions.get(name) for program in programs for name in names)
    return all(function and function.is_declaration for function in functions)


def _in_a_reachable_state(report: Report) -> Judgment:
    """A check lets a static variable hold anything. But a pass on the whole module sees every
    store to it, and may count on more. So such a fault is believed only if a first call shows it.
    """
    outcome, judgment = report._outcome, Judgment(report._subject, report)
    if not isinstance(outcome, Comparison):
        return judgment
    sides, symbols = (report.source, report.target), symbols_of(report.source._module)
    names = [
        f"@{buffer.symbol}"
        for buffer in outcome.domain.buffers
        if buffer.symbol in symbols and not buffer.is_fixed
        if symbols[buffer.symbol].linkage is Linkage.LOCAL
    ]
    if not names or outcome.source.function.runs_first:
        return judgment
    reads = public_state([(sides[0]._function, sides[1]._function)])
    try:
        ours, theirs = (p._called_by(first_calls(p._module, [p._function], reads)) for p in sides)
    except NotModeled as error:
        return Judgment(judgment.symbol, None, error_sentence(error))
    semantics = outcome.source.requested, outcome.target.requested
    first = check_pair(ours, theirs, None, Rules(semantics, outcome.engine, outcome.budget))
    if first.verdict != "refines":
        return replace(judgment, report=first)
    return Judgment(judgment.symbol, None, _PRIVATE_STATE.format(names=", ".join(names)))
