"""The budget of a pass, and how a pass reaches a fixed point within it.

Work is counted in steps, so a pass stops at the same place on every machine. A step is to visit,
make, move or erase an op, or to leave a remark. The tools in this package count their own.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ukernel.ir.errors import InvalidRequest
from ukernel.ir.nodes import Module
from ukernel.ir.queries import ops_of

Part = TypeVar("Part", bound=Hashable)
Answer = TypeVar("Answer")

SPARE_STEPS, STEPS_PER_OP = 200_000, 100
# Of a learner's own Python.
STEPS_PER_LINE = 0.1
# A sweep over all is still cheap if it has at most so many parts for each that needs a visit.
_FULL_SWEEP_FACTOR = 50


class OutOfWork(BaseException):
    """It is no Exception, so that an `except Exception` in a learner's loop does not swallow it."""


class PassStopped(InvalidRequest):
    """What the user gets in place of OutOfWork."""


@dataclass
class _Run:
    budget: int
    spent: float = 0
    remembered: dict[Hashable, Any] = field(default_factory=dict)


_run: ContextVar[_Run | None] = ContextVar("the running pass", default=None)


@contextmanager
def budget_for(module: Module) -> Iterator[None]:
    ops = sum(1 for _ in ops_of(module.functions.values()))
    token = _run.set(_Run(SPARE_STEPS + STEPS_PER_OP * ops))
    try:
        yield
    finally:
        _run.reset(token)


def spend(steps: float = 1) -> None:
    if run := _run.get():
        run.spent += steps
        if run.spent > run.budget:
            limit = "which is all that a pass gets for a program of this size"
            raise OutOfWork(f"it had not finished after {run.budget:,} steps of work, {limit}.")


def once_per_pass(analysis: Callable[[Module], Answer], module: Module) -> Answer:
    """For what a pass learns of the whole module, so as not to learn it anew in each function."""
    known = run.remembered if (run := _run.get()) else {}
    if (analysis, module) not in known:
        known[analysis, module] = analysis(module)
    answer: Answer = known[analysis, module]
    return answer


def sweep_until_settled(
    everything: Callable[[], Sequence[Part]],
    sweep: Callable[[Sequence[Part], bool], Sequence[Part]],
) -> None:
    """Sweep over ops or blocks until a sweep over all of them changes nothing.

    `sweep(parts, is_full)` gives the parts at or near its changes. If those are few, they are the
    worklist of the next sweep. So a long chain of changes, each of which makes room for the next,
    does not take a sweep over all for each link.
    """
    while True:
        spend(len(parts := everything()))
        if not (nearby := sweep(parts, True)):
            return
        while 0 < len(nearby := [*dict.fromkeys(nearby)]) * _FULL_SWEEP_FACTOR < len(parts):
            spend(len(nearby))
            nearby = sweep(nearby, False)
