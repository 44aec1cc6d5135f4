"""Refinement checks between programs."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

from ukernel.analysis.calls import reachable_from
from ukernel.api.obligations import Pair, Suspicion, obligations_of
from ukernel.api.program import Program
from ukernel.api.reports import Report
from ukernel.attributes.calling_conventions import require_comparable
from ukernel.engines.budget import Budget
from ukernel.engines.executable import Executable, on_equal_terms
from ukernel.engines.findings import Finding
from ukernel.engines.judge.closed_world import require_engine
from ukernel.engines.judge.stages import judge_pair
from ukernel.engines.limits import Reason
from ukernel.inputs.choices import InputChoice
from ukernel.ir.errors import (
    InvalidProgram,
    InvalidRequest,
    NotModeled,
    UkernelError,
    require_type,
    within_means,
)
from ukernel.ir.foreign import UnregisteredOp
from ukernel.ir.implied_calls import library_call
from ukernel.ir.nodes import Function
from ukernel.ir.registry import Language
from ukernel.ir.target.c_variables import ERRNO, ERRNO_LOCATION, SETS_ERRNO, provide
from ukernel.linking.interface import Mismatch, changed_signature
from ukernel.semantics.settings import Semantics

# A reader is waiting to hear whether the verdict rests on a choice of ours.
_SHARE_FOR_A_CHOICE = 1 / 8
# With a choice reversed, a small pair may fork without end, as on a loop whose bound is any number.
_SHARE_IF_SMALL, _FEW_INPUTS = 1 / 100, 5_000
# As in `--test-x` or `func.func(test-x)`. The option `test-convergence` is none.
_TEST_PASS = re.compile(r"(\s--?|[(,])test-")


def check(
    source: Program,
    target: Program | None = None,
    *,
    inputs: InputChoice = None,
    semantics: Semantics | str | None = None,
    target_semantics: Semantics | str | None = None,
    engine: str = "auto",
    effort: float = 1,
) -> Report:
    """Does the target refine the source? Given one program, does its @tgt refine its @src?

    Where there are several pairs, or several things that two programs must agree on, this is the
    worst of their reports. `semantics` is for both sides, unless the target is given its own.
    """
    options: dict[str, Any] = {"inputs": inputs, "engine": engine, "effort": effort}
    options |= {"semantics": semantics, "target_semantics": target_semantics}
    reports = list(reports_on(source, target, **options))
    report = worst(reports)
    if reports[1:]:
        subjects = dict.fromkeys(f"@{each._subject}" for each in reports[:9] if each._subject)
        names = ", ".join(subjects) + " and more" * bool(reports[9:])
        shown = f"@{report._subject}, shown here" if report._subject else "this"
        report._scope.append(f"The check covered {names}. None did worse than {shown}.")
    return report


def faults_first(reports: Iterable[Report]) -> list[Report]:
    """Wrong, then unknown, then refines: a reader takes the first for the whole answer."""
    return sorted(reports, key=lambda report: ["wrong", "unknown", "refines"].index(report.verdict))


def worst(reports: Iterable[Report]) -> Report:
    return faults_first(reports)[0]


def reports_on(source: Program, target: Program | None, **options: Any) -> Iterator[Report]:
    """As `each_report`, but the first error ends it. In a split text, that is only an unknown."""
    for outcome in each_report(source, target, **options):
        if isinstance(outcome, Report):
            yield outcome
        elif source._parts:
            where = f" at line {outcome.line}" if outcome.line else ""
            reason = f"a part fails{where}: {outcome.message.removesuffix('.')}"
            yield Report(source, target or source, Mismatch("", "unknown", reason))
        else:
            raise outcome


def each_report(
    source: Program,
    target: Program | None,
    *,
    inputs: InputChoice = None,
    own_inputs: Mapping[str, str] | None = None,
    by_name: bool = False,
    is_wanted: Callable[[Pair], bool] = lambda pair: True,
    semantics: Semantics | str | None = None,
    target_semantics: Semantics | str | None = None,
    engine: str = "auto",
    effort: float = 1,
) -> Iterator[Report | UkernelError]:
    """A report on each obligation, or the error that kept it from being decided.

    A pair that `is_wanted` turns down is passed over, as one that is known to hold.
    """
    if isinstance(source, Program) and source._parts:
        options: dict[str, Any] = {"inputs": inputs, "own_inputs": own_inputs, "by_name": by_name}
        options |= {"semantics": semantics, "target_semantics": target_semantics}
        options |= {"is_wanted": is_wanted, "engine": engine, "effort": effort}
        yield from _part_by_part(source, target, options)
        return
    with within_means():
        obligations = obligations_of(source, target, inputs, own_inputs, by_name=by_name)
    require_engine(engine)
    other, budget = target or source, Budget(effort)
    sides = (
        source._semantics(semantics, "source"),
        other._semantics(target_semantics or semantics, "target"),
    )

    def decided(pair: Pair) -> Report:
        report = _check_pair(pair.source, pair.target, pair.inputs, sides, engine, budget)
        report._scope += pair.notes
        if pair.sequel and report.verdict == "refines":
            return worst([report, decided(pair.sequel)])
        return report

    if not obligations:
        nothing = "the two programs have no function in common, so nothing was run"
        obligations = [Mismatch("", "unknown", nothing)]
    for each in obligations:
        try:
            match each:
                case Pair() if is_wanted(each):
                    yield decided(each)
                case Mismatch():
                    yield Report(source, other, each)
                case Suspicion(mismatch, clearance, probes):
                    if not clearance or decided(clearance).verdict != "refines":
                        yield _shown_by(map(decided, probes), mismatch, source, other)
        except UkernelError as error:
            yield error


def _part_by_part(
    source: Program, target: Program | None, options: dict[str, Any]
) -> Iterator[Report | UkernelError]:
    """Each part is compared with the target's of the same number, or else with all of that."""
    require_type(target, Program | None, "check takes programs (use ukernel.parse)")
    if target is None and not source._pairs:
        obligations_of(source, None)  # It says what a check needs.
    if target is not None and target._focus:
        yield from each_report(source[target._focus], target, **options)
        return
    for number, ours in source._parts.items():
        theirs = target._parts.get(number) if target is not None and target._parts else target
        try:
            for side in (ours, theirs):
                if isinstance(side, UkernelError):
                    raise side
            assert isinstance(ours, Program) and not isinstance(theirs, UkernelError)
            if target is not None and theirs is None:
                raise InvalidRequest(f"part {number} of the target is empty.")
            if ours.functions or ours._module.globals:
                yield from each_report(ours, theirs, **options)
        except UkernelError as error:
            yield error


def _shown_by(
    probes: Iterable[Report], doubt: Mismatch, source: Program, target: Program
) -> Report:
    """The first probe that shows the suspected difference as a fault, or else an unknown."""
    for report in probes:
        if report.verdict == "wrong":
            report._cause = doubt
            return report
    hedge = ". The first few calls show no difference, but a later one might"
    return Report(source, target, replace(doubt, reason=doubt.reason + hedge))


def _check_pair(
    source: Program,
    target: Program,
    inputs: InputChoice,
    sides: tuple[Semantics, Semantics],
    engine: str,
    budget: Budget,
) -> Report:
    try:
        ours, theirs = on_equal_terms(source._executable(sides[0]), target._executable(sides[1]))
        require_comparable(ours.function, theirs.function)
        with target._quoting():
            if change := changed_signature(ours.function, theirs.function):
                raise InvalidProgram(f"{change}.", theirs.function.position)
        _require_same_callees(ours.function, theirs.function)
        report = Report(source, target, judge_pair(ours, theirs, inputs, engine, budget))
        if report.verdict == "wrong" and any(map(_TEST_PASS.search, report._steps)):
            _require_same_unknown_ops(ours.function, theirs.function)
        if report.verdict == "refines" and any(map(_leaves_errno_out, (ours, theirs))):
            before, after = _with_errno(source), _with_errno(target)
            watched = _check_pair(before, after, inputs, sides, engine, budget)
            if watched.verdict != "refines":
                return watched
    except NotModeled as error:
        return Report(source, target, error)
    if source._caller is None:
        report._check_again = partial(_afresh, inputs, sides, budget.effort)
        report._find_excuse = partial(_excuse, report, inputs, sides, engine, budget)
    return report


def _leaves_errno_out(side: Executable) -> bool:
    """To keep tables plain, a module that never looks at errno has none. Its caller may look."""
    if side.function.runs_first or ERRNO_LOCATION in side.module.functions:
        return False
    return any((site := library_call(op)) and SETS_ERRNO.fullmatch(site.name) for op in side.ops())


def _with_errno(program: Program) -> Program:
    if ERRNO_LOCATION in program._module.functions:
        return program
    if program._module.language is not Language.LLVM or program._caller:
        raise NotModeled("the caller may look at errno, which this check cannot follow.")
    watched = Program(f"{program.text}\ndeclare ptr @{ERRNO_LOCATION}()\n")
    provide(ERRNO, watched._module)
    return watched[program.name]


def _excuse(
    report: Report,
    inputs: InputChoice,
    sides: tuple[Semantics, Semantics],
    engine: str,
    budget: Budget,
) -> str:
    from ukernel.api.excuses import excuse_for

    def recheck(source: Program, target: Program, other_inputs: InputChoice) -> str:
        chosen = inputs if other_inputs is None else other_inputs
        return _check_pair(source, target, chosen, sides, engine, budget).verdict

    return excuse_for(report.source, report.target, report._comparison, recheck)


def _afresh(
    inputs: InputChoice, sides: tuple[Semantics, Semantics], effort: float, report: Report
) -> str | None:
    """Checks once more, from the text on, since one of our choices has been reversed.

    Gives a clause that says how the outcome differs, if it does.
    """

    domain = report._comparison.domain
    is_small = report.method == "enumerate" and domain.is_scalar and domain.size <= _FEW_INPUTS
    budget = Budget(effort * (_SHARE_IF_SMALL if is_small else _SHARE_FOR_A_CHOICE))

    def checked(chosen: InputChoice, engine: str) -> Finding | None:
        with suppress(UkernelError):
            ours, theirs = (Program(p.text)[p.name] for p in (report.source, report.target))
            return _check_pair(ours, theirs, chosen, sides, engine, budget)._comparison.finding
        return None

    # Nearly always, the counterexample is still one.
    example = report.counterexample
    on_example = checked(example.input, "enumerate") if example else None
    if on_example and on_example.witness:
        return None
    whole = checked(inputs, "enumerate" if report.method == "enumerate" else "auto")
    if whole and (verdict := whole.verdict) != "unknown":
        return None if verdict == report.verdict else f'the verdict would be "{verdict}"'
    is_gone = on_example and (not on_example.limit or on_example.limit.reason is Reason.NOT_MODELED)
    return "this would be no counterexample, and no other is found" if is_gone else None


def _require_same_unknown_ops(source: Function, target: Function) -> None:
    """A pass that MLIR has for its tests may know what an op means that we do not."""
    ours, theirs = (
        {each.op_name for each in reachable_from(side) if isinstance(each, UnregisteredOp)}
        for side in (source, target)
    )
    for name in sorted(ours ^ theirs):
        did = "replaced" if name in ours else "added"
        raise NotModeled(f"a test pass has {did} {name}, and only that pass knows what it means.")


def _require_same_callees(source: Function, target: Function) -> None:
    """A call is an event on one side only if it is on the other."""
    for side, other in ((source, target), (target, source)):
        assert other.module is not None
        for callee in reachable_from(side):
            twin = other.module.functions.get(callee.name)
            if callee.is_declaration and twin is not None and not twin.is_declaration:
                raise NotModeled(f"one program defines {callee}, and the other only declares it.")
    ours, theirs = (
        {each.name: each for each in reachable_from(side) if isinstance(each, UnregisteredOp)}
        for side in (source, target)
    )
    for old, new in product(ours.values(), theirs.values()):
        is_altered = old.op_name == new.op_name and old.name not in theirs and new.name not in ours
        if is_altered and not (old.is_canonical and new.is_canonical):
            message = f"the two write the attributes of {old.op_name} differently. Whether they"
            raise NotModeled(f"{message} mean the same is not known.", old.position)
