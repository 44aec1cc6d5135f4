"""When a counterexample may be due only to how we model the calls that an op implies."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ukernel.analysis.memory.accesses import accesses_of
from ukernel.analysis.memory.globals import globals_of
from ukernel.engines.limits import Limit, Reason
from ukernel.engines.planning.plan import Executable
from ukernel.inputs.domain import Domain
from ukernel.ir.implied_calls import ATOMIC, INDIRECT, VOLATILE
from ukernel.semantics.behaviors import Behavior, RunsForever
from ukernel.semantics.refinement import allows

_COPIES = (f"{VOLATILE}memcpy", f"{VOLATILE}memmove")


def doubts_about_implied_calls(
    source: Executable, target: Executable, domain: Domain, behaviors: Sequence[Behavior]
) -> Iterator[Limit]:
    """The first behavior is the target's, and the rest are the source's on the same input."""

    def having(prefix: str | tuple[str, ...]) -> list[bool]:
        return [any(c.callee.startswith(prefix) for c in side.calls) for side in (source, target)]

    if any(having(ATOMIC)) and not _is_a_fault_on_one_thread(domain, behaviors):
        yield Limit(Reason.ORDER_OF_ATOMICS)
    if all(having(_COPIES)):
        yield Limit(Reason.VOLATILE_COPY)
    if all(having(f"{VOLATILE}load")) and _plain_reads(target) < _plain_reads(source):
        yield Limit(Reason.VOLATILE_LOAD_REUSED)
    ours, theirs = map(_functions_named_by, (source, target))
    if all(having(INDIRECT)) and ours != theirs:
        yield Limit(Reason.CALLEE_KNOWN_TO_ONE_SIDE, (min(ours ^ theirs),))
    private = [
        {name for name in names if {"internal", "private"} & _modifiers(side, name)}
        for side, names in ((source, ours - theirs), (target, theirs - ours))
    ]
    if all(private) and source.function.module is not target.function.module:
        yield Limit(Reason.CALLEE_RENAMED, (min(private[0]), min(private[1])))


def _is_a_fault_on_one_thread(domain: Domain, behaviors: Sequence[Behavior]) -> bool:
    scripts = (script for script in domain.scripts if script.callee.startswith(ATOMIC))
    if any(answer.effects for script in scripts for answer in script.answers):
        return False
    if any(isinstance(behavior.ending, RunsForever) for behavior in behaviors):
        return False
    theirs, *ours = (
        replace(each, events=tuple(e for e in each.events if not e.callee.startswith(ATOMIC)))
        for each in behaviors
    )
    return bool(ours) and not any(allows(each, theirs) for each in ours)


def _plain_reads(side: Executable) -> int:
    ops = (op for function in side.plans for op in function.body.walk() if not op.flags)
    return sum(not access.writes for op in ops for access in accesses_of(op))


def _functions_named_by(side: Executable) -> set[str]:
    return {name for name, each in globals_of(side.plans).items() if each.is_code}


def _modifiers(side: Executable, name: str) -> set[str]:
    assert side.function.module is not None
    return {*side.function.module.functions[name].modifiers}
