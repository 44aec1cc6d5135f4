"""Checks what a pass has made of one program: quickly on some inputs, or in full."""

from dataclasses import replace
from enum import Enum, auto

from ukernel import syntax
from ukernel.engines.budget import Budget, progress
from ukernel.engines.enumerator.search import search
from ukernel.engines.executable import Executable, on_equal_terms, shared_domain
from ukernel.engines.findings import Finding
from ukernel.engines.judge.stages import judge_pair
from ukernel.engines.partial_undef import needing_sets, with_pairs
from ukernel.inputs.arguments import Argument
from ukernel.inputs.chosen_callees import ChosenCallees
from ukernel.inputs.domain import Domain
from ukernel.inputs.samples import sample, sample_at_every_pointer
from ukernel.ir.errors import InvalidRequest, NotModeled
from ukernel.ir.types import POINTER, MemRefType
from ukernel.semantics.settings import Semantics
from ukernel.semantics.values import Undefined

# A program that needs more work than this is left undecided: another is cheaper.
_QUICK, _FULL = Budget(0.002), Budget(0.02)
_MOST_INPUTS, _SAMPLE, _SAMPLE_WITH_MEMORY = 6000, 400, 16


class Outcome(Enum):
    WRONG = auto()
    # Right for every number, for poison and for undef.
    RIGHT = auto()
    # Right on some inputs, callers or callees.
    SAMPLED = auto()
    # The source has UB on every input that was run, so anything would have passed.
    VACUOUS = auto()
    UNDECIDED = auto()


class Oracle:
    """`work` counts what the checks have cost, in units of about a millisecond."""

    def __init__(self, sides: tuple[Semantics, Semantics], inputs: str = "") -> None:
        self.sides, self.inputs = sides, inputs
        self.work = 0.0

    def quickly(self, before: str, after: str) -> Outcome:
        """Runs the two. This needs no solver, and so takes a few milliseconds."""
        return self._outcome(before, after, None)

    def fully(self, before: str, after: str, *, is_final: bool = False) -> Outcome:
        """The whole check, for every caller and callee. A final one gets the usual effort."""
        return self._outcome(before, after, Budget() if is_final else _FULL)

    def _outcome(self, before: str, after: str, budget: Budget | None) -> Outcome:
        # The progress of one small check would hide that of the hunt.
        listener = progress.set(lambda task, fraction: None)
        try:
            functions = (syntax.read(text).functions["f"] for text in (before, after))
            source, target = on_equal_terms(*map(Executable, functions, self.sides))
            steps = (source.length + target.length) * (3 if source.has_loops else 1)
            self.work += 2 + steps / 12
            if budget is None:
                outcome, usual = self._run(source, target, steps), 4
            else:
                found = judge_pair(source, target, self.inputs, "auto", budget).finding
                outcome, usual = _outcome(found, is_whole=True), 50 + steps
                self.work += usual
            # A check that gave up has used all that it was allowed.
            self.work += 4 * usual * (outcome is Outcome.UNDECIDED)
            return outcome
        except (NotModeled, InvalidRequest):
            return Outcome.UNDECIDED
        finally:
            progress.reset(listener)

    def _run(self, source: Executable, target: Executable, steps: int) -> Outcome:
        def run(domain: Domain) -> Finding:
            self.work += steps * (
                min(domain.size, _MOST_INPUTS) ** 0.5 / 300 + 0.15 * len(domain.buffers)
            )
            return search(source, target, domain, _QUICK, _QUICK.enumeration)

        functions = [*source.plans, *target.plans]
        domain = shared_domain(source, target, self.inputs)
        if domain.buffers:
            offered = ChosenCallees(functions, domain.buffers, is_check=True).effects_on_offer()
            shared = tuple(b.contents for b in domain.buffers if not isinstance(b.type, MemRefType))
            writes = " ".join(f"{name}=[1]" for name in offered if name.startswith(shared))
            domain = shared_domain(source, target, f"{self.inputs} {writes}") if writes else domain
            return _outcome(run(_few_callers(domain, source, target)), False)
        is_whole = domain.size <= _MOST_INPUTS
        self.work += 0 if is_whole else 2
        # A wide undef has too many picks to run. The full check covers it.
        narrow = (
            a.without(Undefined) if max(a.widths, default=0) > 6 else a for a in domain.arguments
        )
        found = run(
            domain if is_whole else sample(domain.with_arguments(narrow), functions, _SAMPLE)
        )
        # An argument that only the target uses twice is also tried as a set of two numbers.
        # Where the source makes choices, nearly every argument would be.
        names = {*needing_sets(source, target, domain)} - {*needing_sets(source, source, domain)}
        if names and not found.witness and not source.makes_choices:
            pairs = with_pairs(domain, names)
            few = sample(pairs, functions, _SAMPLE // 8).arguments
            kept = (a if a.name not in names else _only_sets(pairs, a.name) for a in few)
            if (sets := domain.with_arguments(kept)).size <= _MOST_INPUTS and run(sets).witness:
                return Outcome.WRONG
        return _outcome(found, is_whole and all(call.is_plain_event for call in source.calls))


def _only_sets(pairs: Domain, name: str) -> Argument:
    return next(replace(each, numbers=None) for each in pairs.arguments if each.name == name)


def _few_callers(domain: Domain, source: Executable, target: Executable) -> Domain:
    """Each pointer has a buffer of its own, shares one or is null, as its first three values do."""
    few = sample_at_every_pointer(domain, [*source.plans, *target.plans], _SAMPLE_WITH_MEMORY)
    return few.with_arguments(
        replace(each, others=each.others[:3]) if each.type == POINTER else each
        for each in few.arguments
    )


def _outcome(finding: Finding, is_whole: bool) -> Outcome:
    if finding.witness:
        return Outcome.WRONG
    if finding.source_ub.on_all:
        return Outcome.VACUOUS
    if finding.limit:
        return Outcome.UNDECIDED
    return Outcome.RIGHT if is_whole else Outcome.SAMPLED
