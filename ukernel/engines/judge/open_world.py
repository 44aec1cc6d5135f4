"""Compares a pair for all that the environment may choose.

That is any caller, any callee, and whether allocations fail. A quick look at a few small inputs
comes first, and then a proof over symbolic memory.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from ukernel.attributes.callee_powers import UnknownCall
from ukernel.engines.budget import Budget
from ukernel.engines.executable import Executable, is_further_group
from ukernel.engines.findings import Finding, Lead, Need, Needs, Witness
from ukernel.engines.judge.any_shape import for_any_shape
from ukernel.engines.judge.closed_world import Judge
from ukernel.engines.judge.comparison import Comparison
from ukernel.engines.judge.doubts import about_a_fault, about_a_proof
from ukernel.engines.judge.fault_conditions import values_among, without
from ukernel.engines.judge.loops import decide_loops, suits_induction
from ukernel.engines.judge.shrinking import shrunk
from ukernel.engines.limits import Limit, Reason
from ukernel.engines.partial_undef import needing_sets
from ukernel.inputs.arguments import Special
from ukernel.inputs.domain import Domain, takes_no_undef
from ukernel.ir.target.c_library import ENDING_THE_PROGRAM
from ukernel.ir.types import POINTER, MemRefType, TensorType, holds_pointers
from ukernel.records import record
from ukernel.semantics import steps
from ukernel.semantics.values import Undefined


@record
class OpenWorld:
    """What the environment may do in one check."""

    domain: Domain
    engine: str
    # What the environment is kept from doing, to learn whether a fault needs it.
    ruled_out: Collection[Need] = ()

    def without(self, needs: Collection[Need]) -> OpenWorld | None:
        """The world without these. Nothing, if the user has chosen only inputs that have them."""
        domain = without(self.domain, needs)
        return OpenWorld(domain, self.engine, tuple(needs)) if domain.size else None

    def compare(self, source: Executable, target: Executable, budget: Budget) -> Comparison:
        """The target must refine where every allocation succeeds, and also where each may fail."""
        if not (source.may_fail_to_allocate or target.may_fail_to_allocate):
            return self._in_one_world(source, target, budget)
        first = self._in_one_world(source.never_failing(), target.never_failing(), budget)
        if first.finding.witness:
            return first
        second = self._in_one_world(source, target, budget)
        if second.finding.witness:
            needs = Needs((Need.FAILED_ALLOCATION,), first.finding.verdict == "refines")
            return replace(second, finding=replace(second.finding, needs=needs))
        return replace(second, finding=second.finding if second.finding.limit else first.finding)

    def _in_one_world(self, source: Executable, target: Executable, budget: Budget) -> Comparison:
        judge = Judge(source, target, self.domain, budget)
        is_open = self._is_open(judge)
        decide = self._for_any_caller if is_open else self._for_domain
        if decided := self._for_any_shape(judge):
            domain, finding = decided
        elif is_open and (whole := self._as_whole_program(judge)):
            domain, finding = judge.domain, whole
        elif self.engine != "enumerate" and suits_induction(judge, is_open):
            domain, finding = decide_loops(
                judge, decide, self._excluded(judge), self.domain.chosen, is_open, self.ruled_out
            )
        else:
            domain, finding = decide(judge)
        if finding.witness:
            limit = about_a_fault(source, target, domain, finding)
            finding = Finding(finding.method, limit=limit) if limit else finding
        elif not finding.limit:
            finding = replace(finding, limit=about_a_proof(source, target))
        domain = domain if finding.witness else self.domain
        return Comparison(source, target, domain, budget, self.engine, finding)

    def _as_whole_program(self, judge: Judge) -> Finding | None:
        """A program with no input has one run to compare, unless an address turns out to matter."""
        domain, sides = judge.domain, (judge.source, judge.target)
        if self.engine == "solve" or not domain.process.is_whole_program or domain.arguments:
            return None
        if any(_has_effects(call, side, domain) for side in sides for call in side.calls):
            return None
        found = judge.decide("enumerate")
        return None if found.verdict == "unknown" else found

    @property
    def _has_chosen_memory(self) -> bool:
        tensors = (a.name for a in self.domain.arguments if isinstance(a.type, TensorType))
        buffers = (name for each in self.domain.buffers for name in (each.name, each.contents))
        return any(name in self.domain.chosen for name in (*buffers, *tensors))

    def _for_any_shape(self, judge: Judge) -> tuple[Domain, Finding] | None:
        has_chosen_answers = not set(self.domain.chosen) <= set(self.domain.parameters)
        if self.engine == "enumerate" or self._has_chosen_memory or has_chosen_answers:
            return None
        return for_any_shape(judge, self.engine, self._excluded(judge), self.ruled_out)

    def _is_open(self, judge: Judge) -> bool:
        """Whether the environment has more to choose than the domain lists."""
        sides = judge.source, judge.target
        answers = (name for script in self.domain.scripts for name in script.inputs)
        has_chosen = self.domain.process.chosen or any(n in self.domain.chosen for n in answers)
        if self._has_chosen_memory or has_chosen:
            return False
        return bool(self.domain.buffers) or any(map(_depends_on_environment, sides))

    def _excluded(self, judge: Judge) -> list[Special]:
        function = judge.source.function
        is_defined = takes_no_undef(function) and POINTER not in function.argument_types
        excluded = *self.domain.excluded, *values_among(self.ruled_out)
        return [*excluded, *([Undefined] if is_defined else [])]

    def _for_domain(self, judge: Judge) -> tuple[Domain, Finding]:
        """Decides on the domain's own inputs, and then on partly undefined arguments."""
        domain, finding = judge.domain, judge.decide(self.engine)
        if finding.verdict != "refines":
            return domain, finding
        if domain.process.chosen and domain.buffers and not self._has_chosen_memory:
            return domain, replace(finding, limit=Limit(Reason.CALLERS_ONLY_SAMPLED))
        for call in (*judge.source.calls, *judge.target.calls):
            if _has_effects(call, judge.source, domain) and not self._has_chosen_answers(call):
                untried = Limit(Reason.CALLEE_ONLY_SAMPLED, (call.callee,))
                return domain, replace(finding, limit=untried)
        names = needing_sets(judge.source, judge.target, domain)
        if names := [name for name in names if name not in self.domain.chosen]:
            found = judge.decide_for_sets(names)
            if found.witness:
                return domain, replace(found, needs=Needs((Need.PARTLY_UNDEFINED,)))
            return domain, replace(finding, limit=found.limit)
        return domain, finding

    def _has_chosen_answers(self, call: UnknownCall) -> bool:
        scripts = (script for script in self.domain.scripts if script.callee == call.callee)
        inputs = [name for script in scripts for name in script.inputs]
        is_caller_given = not self.domain.buffers or self._has_chosen_memory
        return bool(inputs) and set(inputs) <= set(self.domain.chosen) and is_caller_given

    def _for_any_caller(self, judge: Judge) -> tuple[Domain, Finding]:
        from ukernel.engines.solver.open_world.search import search  # Z3 is loaded only if needed.
        from ukernel.engines.solver.separate_buffers import stand_for_all

        if self.engine != "solve" and (found := self._at_first_try(judge)):
            return judge.domain, found
        glance = judge.glance() if self.engine != "solve" else Finding("sample")
        if judge.domain.is_open and self.engine != "solve" and not glance.witness:
            glance = judge.decide(self.engine)  # It samples more shapes than a glance does.
        if glance.witness:
            return judge.domain, glance
        if is_further_group(judge.source, judge.target):
            # Symbolic memory grows with the square of the lanes, and this is only a search.
            domain, found = (judge.domain, glance) if glance.limit else self._for_domain(judge)
            if found.verdict == "refines":
                found = replace(found, limit=Limit(Reason.CALLERS_ONLY_SAMPLED))
            return domain, found
        sides, depth = (judge.source, judge.target), glance.depth_seen
        apart = judge.domain.with_memrefs_apart()
        if stand_for_all(*sides, apart, judge.budget):
            found = replace(judge, domain=apart).decide(self.engine)
            return apart, replace(found, is_for_any_caller=found.verdict == "refines")
        excluded = self._excluded(judge)
        found = search(*sides, judge.domain, judge.budget, excluded, depth, self.ruled_out)
        if found.limit and glance.limit and (judge.domain.is_open or judge.source.semantics.lanes):
            return judge.domain, glance  # It says how many shapes were tried, or which lanes race.
        if found.lead is None:
            return judge.domain, replace(found, is_for_any_caller=True)
        return self._replay_lead(judge, found.lead)

    def _at_first_try(self, judge: Judge) -> Finding | None:
        """Most pairs without loops fail for the plainest caller, or are proved by one question."""
        sides, domain = (judge.source, judge.target), judge.domain
        has_loops = any(side.has_loops for side in sides)
        has_memrefs = any(isinstance(buffer.type, MemRefType) for buffer in domain.buffers)
        if has_loops or has_memrefs or domain.is_open or judge.source.semantics.lanes:
            return None
        peek = judge.peek()
        if not peek.witness and not peek.source_ub.on_all:
            from ukernel.engines.solver.open_world.search import search

            excluded, ruled_out = self._excluded(judge), self.ruled_out
            found = search(*sides, domain, judge.budget, excluded, 0, ruled_out, is_first_try=True)
            return None if found.limit else replace(found, is_for_any_caller=True)
        # If it takes poison or undef, another caller may show the fault more plainly.
        if not peek.witness or _has_special_values(peek.witness, domain):
            return None
        brief = judge.glance(is_brief=True)
        return brief if brief.witness and not _has_special_values(brief.witness, domain) else None

    def _replay_lead(self, judge: Judge, lead: Lead) -> tuple[Domain, Finding]:
        """The solver's counterexample counts only once it has been run as an ordinary input."""
        judge = replace(judge, domain=lead.domain)
        finding = judge.decide("auto")
        if finding.witness:
            judge, finding = shrunk(judge, finding)
        elif lead.is_exact:
            finding = judge.take_on_trust() or finding
        if not finding.witness:
            doubt = lead.left_out and Limit(Reason.DOUBTFUL_COUNTEREXAMPLE, cause=lead.left_out)
            limit = doubt or finding.limit or Limit(Reason.UNCONFIRMED)
            return self.domain, Finding("solve", limit=limit)
        return judge.domain, replace(finding, method="solve")


def _has_special_values(witness: Witness, domain: Domain) -> bool:
    return bool(domain.complexity(witness.input.values())[0])


def _depends_on_environment(side: Executable) -> bool:
    """Whether an address, a pointer that is given away or an unknown function plays a part."""
    if any(map(holds_pointers, side.function.result_types)):
        return True
    uses_addresses = any(step.goes_on for step in side.steps_of(steps.GiveUpIf))
    return uses_addresses or any(_has_effects(call, side, None) for call in side.calls)


def _has_effects(call: UnknownCall, side: Executable, domain: Domain | None) -> bool:
    """Whether the callee may answer or use memory, beyond being shown some numbers."""
    if domain and not domain.process.asks(call.callee):
        return False
    # Only a function that was given to atexit could see what main leaves behind.
    if side.function.runs_first and call.callee in ENDING_THE_PROGRAM and call.is_plain_event:
        return False
    has_memory = side.has_public_globals or bool(domain and domain.buffers)
    may_reach_it = bool(call.powers.other or call.powers.sees_other)
    return not call.is_plain_event or (has_memory and may_reach_it)
