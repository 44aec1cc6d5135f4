"""Chooses the engines for a check, and accepts a counterexample only once it has been replayed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ukernel.engines.budget import Budget, Limit, Remedy
from ukernel.engines.enumerator import search as enumeration
from ukernel.engines.enumerator.replay import replay
from ukernel.engines.enumerator.sets import MOST_MEMBERS
from ukernel.engines.enumerator.table import tabulate
from ukernel.engines.findings import Finding, SourceUB, Witness, with_causes
from ukernel.engines.plan import Executable
from ukernel.engines.samples import sample
from ukernel.ir.errors import InvalidRequest, suggestion
from ukernel.ir.nodes import Function
from ukernel.semantics.attributes import promises_about_the_unseen
from ukernel.semantics.inputs import Domain
from ukernel.semantics.refinement import allows
from ukernel.semantics.values import Undefined

ENGINES = ("auto", "enumerate", "solve")

# A domain of at most this many inputs is run without looking at a sample first.
_SMALL_DOMAIN = 1 << 17
_SAMPLE = 1 << 11
# A counterexample whose numbers have no greater magnitude than this needs no simplifying.
_SMALL_NUMBER = 6


def require_engine(engine: str) -> None:
    if engine not in ENGINES:
        hint = suggestion(str(engine), ENGINES)
        raise InvalidRequest(f"the engine can be {', '.join(ENGINES)}; not {engine}.{hint}")


@dataclass(frozen=True)
class Judge:
    source: Executable
    target: Executable
    domain: Domain
    budget: Budget

    def decide(self, engine: str) -> Finding:
        limited = None
        for finding in self._attempts(engine):
            if finding.witness:
                finding = self._confirmed(finding, finding.witness)
            if finding.witness:
                return finding
            if not finding.limit:
                return replace(finding, limit=self._promise_added())
            if limited is None or limited.limit is None or limited.limit.remedy is Remedy.SOLVER:
                limited = finding
        assert limited is not None
        return limited

    def _attempts(self, engine: str) -> Iterator[Finding]:
        """The cheapest first. Each is made only if those before it left the question open."""
        affordable = self.domain.size * self._length <= self.budget.enumeration
        enumerates = engine == "enumerate" or (engine == "auto" and not self._has_wide_undef)
        if engine != "solve" and self.domain.size > _SMALL_DOMAIN:
            sampled = self._enumerate(
                sample(self.domain, self._functions, _SAMPLE), self.budget.sampling
            )
            if sampled.witness:
                yield self._simplified(sampled, sampled.witness, engine, affordable)
        if affordable and (enumerates or self.domain.size <= _SMALL_DOMAIN) and engine != "solve":
            yield self._enumerate(self.domain, self.budget.enumeration)
        elif engine == "enumerate":
            reason = f"there are {self.domain.size:,} inputs, too many to run them all"
            yield Finding("enumerate", limit=Limit(reason, Remedy.SOLVER))
        if engine != "enumerate":
            yield self._solve(self.domain, self.budget.solving)

    @property
    def _functions(self) -> list[Function]:
        return [*self.source.plans, *self.target.plans]

    @property
    def _length(self) -> int:
        return max(self.source.length, self.target.length)

    @property
    def _has_wide_undef(self) -> bool:
        others = (other for argument in self.domain.arguments for other in argument.others)
        return any(isinstance(o, Undefined) and o.numbers.count > MOST_MEMBERS for o in others)

    def _enumerate(self, domain: Domain, work: int) -> Finding:
        return enumeration.search(self.source, self.target, domain, self.budget, work)

    def _solve(self, domain: Domain, work: int) -> Finding:
        from ukernel.engines.solver.search import search  # Z3 is loaded only when it is needed.

        return search(self.source, self.target, domain, self.budget, work)

    def _simplified(
        self, sampled: Finding, witness: Witness, engine: str, affordable: bool
    ) -> Finding:
        """A sample may have skipped a simpler counterexample, such as one with plain numbers."""
        found = [Finding("sample", witness)]
        special, _, largest, _ = self.domain.complexity(witness.input.values())
        plain = self.domain.with_arguments(replace(a, others=()) for a in self.domain.arguments)
        if (special or largest > _SMALL_NUMBER) and plain.size:
            if affordable:
                found.append(
                    replace(self._enumerate(plain, self.budget.enumeration), source_ub=SourceUB())
                )
            elif engine == "auto":
                found.append(self._solve(plain, self.budget.solving // 10))
        ranked = [
            (self.domain.complexity(f.witness.input.values()), i)
            for i, f in enumerate(found)
            if f.witness
        ]
        return found[min(ranked)[1]]

    def _confirmed(self, finding: Finding, witness: Witness) -> Finding:
        """Run the target's execution again, and the source on its input, apart from the search."""
        input, work = self.domain.only(witness.input), self.budget.enumeration
        if witness.hints:
            work = self.budget.sampling
        replayed = replay(
            self.target, input, witness.choices, dict(witness.hints), self.budget, work
        )
        shown = next((b for b in replayed if allows(b, witness.behavior)), None)
        (ours,) = tabulate(self.source, input, self.budget, self.budget.sampling).sets
        if shown is None or (not ours.inexact and any(allows(b, witness.behavior) for b in ours)):
            reason = "a counterexample was found, but could not be confirmed by running it again"
            return replace(finding, witness=None, limit=Limit(reason))
        if not replayed.is_exact:
            # Its sets are mere samples, so show only the numbers that make the point.
            shown = with_causes(witness.behavior, shown)
        return replace(finding, witness=replace(witness, behavior=shown))

    def _promise_added(self) -> Limit | None:
        ours = promises_about_the_unseen(self.source.function)
        for callee, routes in promises_about_the_unseen(self.target.function).items():
            if callee in ours:
                added = frozenset.union(*routes) - frozenset.intersection(*ours[callee])
                if names := sorted(promise.name for promise in added):
                    reason = f"the target newly promises {names[0]} of a call to @{callee}, whose code is not given"
                    return Limit(reason)
        return None
