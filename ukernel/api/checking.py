"""Refinement checks between programs."""

from __future__ import annotations

from collections.abc import Hashable

from ukernel.api.program import Program
from ukernel.api.reports import Report, Verdict
from ukernel.engines.budget import Budget
from ukernel.engines.callers import decide_for_any_caller
from ukernel.engines.comparison import Comparison
from ukernel.engines.group_search import compare_on_groups
from ukernel.engines.judge import Judge, require_engine
from ukernel.engines.license_bounds import minding_licenses
from ukernel.engines.open_questions import under_every_reading
from ukernel.engines.plan import Executable, on_equal_terms
from ukernel.ir.errors import InvalidProgram, InvalidRequest, NotModeled, require_type, within_means
from ukernel.ir.nodes import Function
from ukernel.ir.rules import show_types
from ukernel.ir.types import MemRefType, TensorType, Type, leaf_widths
from ukernel.semantics.attributes import reachable_functions
from ukernel.semantics.choices import read_choice
from ukernel.semantics.conventions import require_comparable
from ukernel.semantics.inputs import InputChoice, domain_of
from ukernel.semantics.settings import Semantics

_PRIVATE = {"internal", "private"}
_WORST_FIRST = [Verdict.WRONG, Verdict.UNKNOWN, Verdict.REFINES]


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

    Where two programs have several public functions in common, this is the worst of their reports.
    `semantics` is for both sides, unless the target is given its own.
    """
    pairs = pairs_in(source, target, inputs)
    sides = (
        source._semantics(semantics, "source"),
        (target or source)._semantics(target_semantics or semantics, "target"),
    )
    report = worst([_check_pair(*pair, inputs, sides, engine, Budget(effort)) for pair in pairs])
    if pairs[1:]:
        name = report.source.name
        report._scope = [
            f"{len(pairs)} functions were checked. None did worse than @{name}, shown here."
        ]
    return report


def worst(reports: list[Report]) -> Report:
    return min(reports, key=lambda report: _WORST_FIRST.index(report.verdict))


def pairs_in(
    source: Program, target: Program | None, inputs: InputChoice = None
) -> list[tuple[Program, Program]]:
    """The functions to compare, main ones first. Inputs chosen by name are for those alone."""
    for given in (source, target or source):
        require_type(given, Program, "check takes programs (use ukernel.parse)")
    if target is None:
        if not {"src", "tgt"} <= set(source.functions):
            raise InvalidRequest("a check needs two functions, @src and @tgt, or two programs.")
        return [(source["src"], source["tgt"])]
    if source._focus is None and target._focus is None:
        # A pass may change a private function as it likes, if the callers come out right.
        functions, roots = source._module.functions, source._roots
        public = [name for name in source.functions if not _PRIVATE & {*functions[name].modifiers}]
        by_name = "=" in inputs if isinstance(inputs, str) else bool(inputs)
        names = [name for name in roots if name in public] or roots
        names = names + [name for name in public if name not in names and not by_name]
        if shared := [name for name in names if name in target.functions]:
            return [(source[name], target[name]) for name in shared]
    focus = source._focus or target._focus
    source, target = (
        p[focus] if p._focus is None and focus in p.functions else p[p.name]
        for p in (source, target)
    )
    return [(source, target)]


def _check_pair(
    source: Program,
    target: Program,
    inputs: InputChoice,
    sides: tuple[Semantics, Semantics],
    engine: str,
    budget: Budget,
) -> Report:
    require_engine(engine)
    try:
        ours, theirs = on_equal_terms(source._executable(sides[0]), target._executable(sides[1]))
        require_comparable(ours.function, theirs.function)
        with target._quoting():
            _require_same_signature(ours.function, theirs.function)
        _require_same_callees(ours.function, theirs.function)
        # A target that makes a number of an undef argument is covered by the numbers.
        of_inputs = sides[1] if sides[1].undef in ("frozen", "zero") else sides[0]
        domain = domain_of([*ours.plans, *theirs.plans], of_inputs, inputs, theirs.function)

        @minding_licenses
        def compare(ours: Executable, theirs: Executable, budget: Budget) -> Comparison:
            judge = Judge(ours, theirs, domain, budget)
            covered, finding = decide_for_any_caller(judge, engine, read_choice(inputs)[0])
            return Comparison(ours, theirs, covered, budget, engine, finding)

        with within_means():
            usual = compare_on_groups(ours, theirs, budget, compare)
            return Report(source, target, under_every_reading(usual, compare))
    except NotModeled as error:
        return Report(source, target, error)


def _require_same_callees(source: Function, target: Function) -> None:
    """A call is an event on one side only if it is on the other."""
    for side, other in ((source, target), (target, source)):
        assert other.module is not None
        for callee in reachable_functions(side):
            twin = other.module.functions.get(callee.name)
            if callee.is_declaration and twin is not None and not twin.is_declaration:
                raise NotModeled(f"one program defines {callee}, and the other only declares it.")


def _interface(type: Type) -> Hashable:
    """What a caller must agree on. The languages name their types differently."""
    return type if isinstance(type, TensorType | MemRefType) else leaf_widths(type)


def _require_same_signature(source: Function, target: Function) -> None:
    for verb, ours, theirs in (
        ("takes", source.argument_types, target.argument_types),
        ("returns", source.result_types, target.result_types),
    ):
        if list(map(_interface, ours)) != list(map(_interface, theirs)):
            message = (
                f"the target {verb} {show_types(theirs)}, but the source {verb} {show_types(ours)}."
            )
            raise InvalidProgram(message, target.position)
