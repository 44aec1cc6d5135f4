"""Decides a pair on the inputs that a domain lists, by the enumerator, the solver or both.

An engine's counterexample is accepted only once it has been replayed.
"""

from collections.abc import Collection, Iterator
from dataclasses import field, replace
from functools import cached_property

from ukernel.engines.budget import Budget, allowance
from ukernel.engines.enumerator import search as enumeration
from ukernel.engines.enumerator.batches import ReducedDomain
from ukernel.engines.enumerator.grid import InputGrid
from ukernel.engines.enumerator.replay import replay
from ukernel.engines.enumerator.sets import MOST_MEMBERS
from ukernel.engines.enumerator.table import tabulate
from ukernel.engines.executable import Executable
from ukernel.engines.findings import BehaviorSet, Finding, Witness, with_causes
from ukernel.engines.judge.simulation import simulates
from ukernel.engines.judge.structure import have_one_structure
from ukernel.engines.limits import Limit, Reason, Remedy
from ukernel.engines.partial_undef import (
    largest_sets,
    with_any_set,
    with_every_set,
    with_pairs,
    with_two_members,
)
from ukernel.inputs.arguments import Argument, CompoundArgument
from ukernel.inputs.domain import Domain, Input
from ukernel.inputs.samples import sample, sample_at_every_pointer, small_numbers
from ukernel.ir.errors import InvalidRequest, suggestion
from ukernel.ir.nodes import Function
from ukernel.ir.types import POINTER, IntegerType
from ukernel.records import record
from ukernel.semantics import steps
from ukernel.semantics.numbers import Numbers
from ukernel.semantics.refinement import allows, is_allowed_in_some_lane
from ukernel.semantics.values import Undefined

ENGINES = ("auto", "enumerate", "solve")

# A domain of at most this many inputs is run without looking at a sample first.
_SMALL_DOMAIN = 1 << 17
# A domain of more than this is first run on its small numbers.
_MANY = 1 << 14
_SAMPLE, _FIRST_LOOK, _GLANCE = 1 << 11, 16, 64
# A counterexample whose numbers have no greater magnitude than this needs no simplifying.
_SMALL_NUMBER = 6
_FEW_TRIPS = 10
# In the solver's units.
_EASY_QUESTION = 300_000


def require_engine(engine: str) -> None:
    if engine not in ENGINES:
        hint = suggestion(str(engine), ENGINES)
        raise InvalidRequest(f"the engine can be {', '.join(ENGINES)}; not {engine}.{hint}")


@record
class Judge:
    source: Executable
    target: Executable
    domain: Domain
    budget: Budget
    # The glances so far. A judge that is made from this one, with another budget, shares them.
    _glances: dict[Domain, Finding] = field(default_factory=dict, compare=False, repr=False)

    def decide(self, engine: str) -> Finding:
        """The first verdict that an attempt gives, or else the most telling limit."""
        limited = None
        for finding in self._attempts(engine):
            if (finding := self.confirmed(finding)).verdict != "unknown":
                return finding
            # The first limit is the one to report, unless it only says to ask the solver, or a
            # later one says how far there is no fault.
            earlier, later = limited and limited.limit, finding.limit
            if (
                not earlier
                or earlier.remedy is Remedy.SOLVER
                or (later and later.tells_trips_covered)
            ):
                limited = finding
        assert limited is not None
        return limited

    def decide_for_sets(self, names: Collection[str]) -> Finding:
        """These arguments are partly undefined. The others may be numbers, poison or undef."""
        sides = self.source, self.target
        if simulates(*sides, self.domain) or have_one_structure(*sides):
            return Finding("structure")
        sizes = largest_sets(self.source, self.target, self.domain)
        every = with_every_set(self.domain, {name: sizes[name] for name in names})
        listed = replace(self, domain=every) if every else None
        if not listed or not listed.is_affordable:
            return self._fault_on_pairs(names) or self._solve_for_sets(names, self.budget.solving)
        if listed._size > _MANY:
            if fault := self._fault_on_pairs(names):
                return fault
            # The solver is quicker on most, but much slower on the few that it finds hard.
            work = min(_EASY_QUESTION + listed._size // 2, self.budget.solving)
            if not (found := self._solve_for_sets(names, work)).limit:
                return found
        found = listed.decide("enumerate")
        if found.verdict != "refines" and (fault := self._fault_on_pairs(names)):
            return fault
        return self._solve_for_sets(names, self.budget.solving) if found.limit else found

    def _fault_on_pairs(self, names: Collection[str]) -> Finding | None:
        pairs = with_pairs(self.domain, names)
        few = sample(pairs, self._functions, _SAMPLE // 4)
        few = few.with_arguments(map(_with_others, few.arguments, pairs.arguments))
        found = self._enumerate(few, self._sampling // 10) if few.size <= _MANY else None
        return self.confirmed(found) if found and found.witness else None

    def _solve_for_sets(self, names: Collection[str], work: int) -> Finding:
        found = self.confirmed(self._solve(with_any_set(self.domain, names), work))
        if not found.witness:
            return found
        # The solver has a member for each pick, where two are mostly enough to show the fault.
        exact = self.domain.only(found.witness.input)
        pairs = exact.with_arguments(map(with_two_members, exact.arguments))
        if pairs == exact or pairs.size > _SAMPLE:
            return found
        simpler = self.confirmed(self.suspect(pairs))
        return replace(simpler, method=found.method) if simpler.witness else found

    def glance(self, *, is_brief: bool = False) -> Finding:
        """Runs a small sample. Only a counterexample means anything; no proof comes of it."""
        domain = self._with_plainest_pointers if is_brief else self.domain
        if domain not in self._glances:
            telling = sample_at_every_pointer(domain, self._functions, _GLANCE)
            self._glances[domain] = replace(self.confirmed(self.suspect(telling)), method="sample")
        return self._glances[domain]

    def peek(self) -> Finding:
        """A brief glance at buffers of one length, since each length is run on its own."""
        telling = sample_at_every_pointer(self._with_plainest_pointers, self._functions, _GLANCE)
        few = telling.with_arguments(
            each.in_first_form() if isinstance(each, CompoundArgument) else each
            for each in telling.arguments
        )
        return self.glance(is_brief=True) if few == telling else self.suspect(few)

    def suspect(self, few: Domain) -> Finding:
        """Runs a few inputs. A counterexample among them has yet to be confirmed."""
        return self._enumerate(few, self._sampling // 8)

    @property
    def _with_plainest_pointers(self) -> Domain:
        return self.domain.with_arguments(
            each.only(each.others[0]) if each.type == POINTER and each.others else each
            for each in self.domain.arguments
        )

    def refute_within(self, work: int) -> Finding:
        """Runs the inputs for so much work, in search of a counterexample."""
        return self.confirmed(self._enumerate(self.domain, work))

    def take_on_trust(self) -> Finding | None:
        """Takes the target's first behavior as the counterexample, on a domain of one input.

        The enumerator cannot try every address for the source's locals. This is for when the solver
        has, and found that none allows that behavior. It is still replayed.
        """
        if self.target.makes_choices:
            return None
        (theirs,) = tabulate(self.target, self.domain, self.budget, self._sampling).sets
        input = InputGrid.whole(self.domain).input(0)
        found = (Finding("solve", Witness(input, each)) for each in theirs)
        return next((self.confirmed(each, is_guess=True) for each in found), None)

    def _attempts(self, engine: str) -> Iterator[Finding]:
        """The cheapest first. Each is made only if those before it left the question open."""
        depth_seen, tried = 0, None
        is_large = self._size > _SMALL_DOMAIN or self.domain.is_open
        # Tensors are sampled first even if all could be run. The simplest counterexample would be
        # mostly zeros, and a sample's distinct elements show a fault better.
        if engine != "solve" and (is_large or self._has_many_elements):
            size = _SAMPLE if is_large else _FIRST_LOOK
            telling = sample(self.domain, self._functions, size)
            sampled = self._enumerate(telling, self._sampling)
            depth_seen = sampled.depth_seen
            if sampled.witness:
                yield self._simplified(sampled.witness, engine)
            elif is_large and not self.domain.is_scalar:
                tried = Finding("sample", limit=sampled.limit or self._only_sampled(telling))
        elif engine != "solve" and self._size > _MANY:
            yield from self._on_small_numbers()
        if tried and self.domain.is_open:
            yield tried
            return
        for finding in self._in_full(engine, depth_seen):
            if self.domain.is_open and not finding.witness:
                yield replace(finding, limit=finding.limit or self._only_sampled(self.domain))
            else:
                is_hard = finding.limit and finding.limit.remedy is not Remedy.NONE
                yield tried if tried and is_hard and not finding.witness else finding

    def _on_small_numbers(self) -> Iterator[Finding]:
        """A fault that shows on these has no simpler counterexample among the rest."""
        are_integers = all(isinstance(each.type, IntegerType) for each in self.domain.arguments)
        if are_integers and (small := small_numbers(self.domain, _SMALL_NUMBER)).size:
            found = self._enumerate(small, self._sampling // 10)
            if found.witness:
                yield Finding(found.method, found.witness)

    def _only_sampled(self, tried: Domain) -> Limit:
        reason = Reason.SHAPES_ONLY_SAMPLED if self.domain.is_open else Reason.ONLY_SAMPLED
        return Limit(reason, count=tried.size)

    def _in_full(self, engine: str, depth_seen: int) -> Iterator[Finding]:
        """The engines that cover the whole domain: first the enumerator, unless undefs are wide."""
        order = ["solve", "enumerate"] if self._has_wide_undef else ["enumerate", "solve"]
        for each in order if engine == "auto" else [engine]:
            if each == "solve":
                found = self._solve(self.domain, self.budget.solving, depth_seen)
                if found.limit and depth_seen > self.budget.unrolling:
                    found = replace(found, limit=replace(found.limit, inputs=self._shorter_loops()))
                yield found
            elif self.is_affordable:
                yield self._enumerate(self.domain, self.budget.enumeration)
            elif engine == "enumerate":
                limit = Limit(Reason.TOO_MANY_INPUTS, count=self.domain.size)
                yield Finding("enumerate", limit=limit)

    def _shorter_loops(self) -> str:
        """A choice for one argument with which the loops of a sample end early, if there is one."""
        for argument in self.domain.arguments:
            is_count = isinstance(argument.type, IntegerType) and argument.width > 8
            few = Numbers.within(argument.width, [(0, _FEW_TRIPS)]) if is_count else None
            if few and argument.numbers and few <= argument.numbers:
                domain = self.domain.with_argument(replace(argument, numbers=few, others=()))
                found = self._enumerate(sample(domain, self._functions, 256), self._sampling // 2)
                is_cut_short = found.limit and found.limit.remedy is Remedy.MORE_EFFORT
                if not is_cut_short and found.depth_seen <= self.budget.unrolling:
                    return f"{argument.name}=0..{_FEW_TRIPS}"
        return ""

    @cached_property
    def _size(self) -> int:
        """How many inputs it takes to cover the domain."""
        return ReducedDomain.of(self.domain, [self.source, self.target]).domain.size

    @property
    def _sampling(self) -> int:
        return self.budget.sampling(self.source, self.target)

    @property
    def _functions(self) -> list[Function]:
        return [*self.source.plans, *self.target.plans]

    @property
    def _has_many_elements(self) -> bool:
        return any(len(argument.widths) > 3 for argument in self.domain.arguments)

    @property
    def is_affordable(self) -> bool:
        length = max(self.source.length, self.target.length)
        return self._size * length <= self.budget.enumeration

    @property
    def _has_wide_undef(self) -> bool:
        arguments = [lane for argument in self.domain.arguments for lane in argument.scalar_parts]
        others = (other for argument in arguments for other in argument.others)
        return any(isinstance(o, Undefined) and o.numbers.count > MOST_MEMBERS for o in others)

    def _enumerate(self, domain: Domain, work: int) -> Finding:
        return enumeration.search(self.source, self.target, domain, self.budget, work)

    def _solve(
        self, domain: Domain, work: int, depth_seen: int = 0, known: Input | None = None
    ) -> Finding:
        from ukernel.engines.solver.search import search  # Z3 is loaded only when it is needed.

        return search(self.source, self.target, domain, self.budget, work, depth_seen, known)

    def _simplified(self, witness: Witness, engine: str) -> Finding:
        """A sample may have skipped a simpler counterexample, such as one with plain numbers."""
        sampled = Finding("sample", witness)
        complexity = self.domain.complexity(witness.input.values())
        special, _, largest, _ = complexity
        plain = self.domain.with_arguments(argument.plain for argument in self.domain.arguments)
        is_simple = largest <= _SMALL_NUMBER or not self.domain.is_scalar
        if not plain.size or self.domain.is_open or (not special and is_simple):
            return sampled
        if self.is_affordable:
            other = self._enumerate(plain, self.budget.enumeration)
        elif engine == "auto":
            known = None if special else witness.input
            other = self._solve(plain, self.budget.solving // 10, known=known)
        else:
            other = sampled
        # The simpler one may fail its replay, and the sample's must not be lost then.
        other = self.confirmed(other)
        if other.witness and self.domain.complexity(other.witness.input.values()) < complexity:
            return other
        return sampled

    def confirmed(self, finding: Finding, *, is_guess: bool = False) -> Finding:
        """Replays a finding's counterexample, if it has one, apart from the search that found it.

        The target must show the behavior again, and no behavior of the source may allow it.
        Otherwise the finding becomes a limit.

        Mostly the search has ruled out all that the source can do, so a run of the source that is
        cut short does no harm. It does if the behavior is a guess, or if lanes have events: no
        search asks how far the other lanes get before UB.
        """
        if not (witness := finding.witness):
            return finding
        input, hints = self.domain.only(witness.input), dict(witness.hints)
        work = self._sampling if hints else self.budget.enumeration
        replayed = replay(self.target, input, witness.choices, hints, self.budget, work)
        shown = next((b for b in replayed if allows(b, witness.behavior)), None)
        (ours,) = tabulate(self.source, input, self.budget, self._sampling).sets
        lanes = self.source.semantics.lanes or 0
        if _is_cut_short(ours) and (is_guess or (lanes and any(self.source.steps_of(steps.Emit)))):
            with allowance(self.budget.total):
                (ours,) = tabulate(self.source, input, self.budget, self.budget.enumeration).sets
            if _is_cut_short(ours):
                return replace(finding, witness=None, limit=ours.limit)
        if shown is None or (not ours.inexact and any(allows(b, witness.behavior) for b in ours)):
            return replace(finding, witness=None, limit=Limit(Reason.UNCONFIRMED))
        if any(is_allowed_in_some_lane(each, witness.behavior, lanes) for each in ours):
            return replace(finding, witness=None, limit=Limit(Reason.LANES_BEFORE_UB))
        point = with_causes(witness.behavior, shown)
        # Where the replay's sets are mere samples, show only the numbers that make the point.
        behavior = shown if replayed.is_exact else point
        witness = replace(witness, behavior=behavior, point=point)
        return replace(finding, witness=witness, source_at_fault=ours)


def _is_cut_short(behaviors: BehaviorSet) -> bool:
    return behaviors.limit is not None and behaviors.limit.remedy is Remedy.MORE_EFFORT


def _with_others(some: Argument, all: Argument) -> Argument:
    return some if isinstance(some, CompoundArgument) else replace(some, others=all.others)
