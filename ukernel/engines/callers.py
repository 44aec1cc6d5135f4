"""Looks beyond the default buffers, before a check of a function with pointer arguments ends."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from ukernel.engines.budget import Limit
from ukernel.engines.findings import Finding
from ukernel.engines.judge import Judge
from ukernel.semantics.arrangements import Arrangements
from ukernel.semantics.inputs import Domain


def decide_for_any_caller(
    judge: Judge, engine: str, chosen: Collection[str]
) -> tuple[Domain, Finding]:
    """The finding, and the domain that it is about. `chosen` are the inputs that a user named."""
    domain = judge.domain
    if any(b.name in chosen or b.contents in chosen for b in domain.buffers):
        return domain, judge.decide(engine)
    arrangements = Arrangements(domain, judge.source.function, judge.target.function)
    for other in arrangements.domains():
        if found := replace(judge, domain=other).glance():
            # A counterexample in the default domain is easier to read.
            return (domain, judge.decide(engine)) if judge.glance() else (other, found)
    finding = judge.decide(engine)
    if finding.verdict == "refines" and (doubt := arrangements.doubt(finding.source_ub.on_all)):
        finding = replace(finding, limit=Limit(f"there is no counterexample, but {doubt}"))
    return domain, finding
