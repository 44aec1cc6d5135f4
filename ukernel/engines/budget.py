"""Limits on work. They count steps and not seconds, so that every machine gives the same answer.

A `Budget` says what one attempt may take, and a `Meter` counts it. A check makes many attempts, so
together they draw on one *allowance*.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from ukernel.engines.executable import Executable
from ukernel.ir.errors import InvalidRequest
from ukernel.records import record

# A front end may listen here, to show progress. It is told the task and the fraction done.
progress: ContextVar[Callable[[str, float], None]] = ContextVar(
    "progress", default=lambda task, fraction: None
)


@record
class Budget:
    """`effort` scales every limit."""

    effort: float = 1

    def __post_init__(self) -> None:
        if not isinstance(self.effort, int | float) or not 0 < self.effort <= 1e6:
            message = f"effort must be above 0 and at most 1000000, not {self.effort!r}."
            raise InvalidRequest(message)

    @property
    def total(self) -> int:
        """For all the attempts of one check or one run, in the solver's units."""
        return int(1.8e7 * self.effort)

    @property
    def enumeration(self) -> int:
        """Per program, in units of one step on one row."""
        return int(1e9 * self.effort)

    def sampling(self, *programs: Executable) -> int:
        """For a quick look at a few inputs: a share of `enumeration`.

        A program with memory gets more, since each access takes several steps. So does a wide
        group, which takes each step once for every lane.
        """
        width = max([4, *(each.semantics.lanes or 0 for each in programs)]) // 4
        share = 4 if any(each.uses_memory for each in programs) else 20
        return min(self.enumeration * width // share, self.enumeration)

    @property
    def solving(self) -> int:
        """In Z3's resource units, in which the work of writing formulas down is counted too."""
        return int(2e7 * self.effort)

    @property
    def term_building(self) -> int:
        """Per run of the solver, in uses of a value and picks of an undef."""
        return int(2e4 * self.effort)

    @property
    def unrolling(self) -> int:
        """The iterations of a loop that the solver follows: enough for a byte to count them."""
        return max(1, int(260 * self.effort))

    @property
    def open_trips(self) -> int:
        """The same over symbolic memory, counting only iterations that depend on the input."""
        return max(1, int(18 * self.effort))

    @property
    def call_depth(self) -> int:
        return max(1, int(500 * self.effort))


@dataclass
class Meter:
    """Counts work against a limit."""

    limit: int
    spent: int = 0
    # A meter for the larger job that this work is part of. When that runs out, so does this one.
    within: "Meter | None" = None

    def spend(self, work: int, overhead: int = 0) -> None:
        """`overhead` is time that only the larger job counts.

        So how far a program is followed does not depend on how slow each of its ops is, until
        the whole job has taken too long.
        """
        self.spent += work
        if self.within:
            self.within.spent += work + overhead

    @property
    def left(self) -> int:
        return 0 if self.within and not self.within.left else max(0, self.limit - self.spent)


# So many of the enumerator's units take as long as one of the solver's.
_ROWS_PER_UNIT = 200
# An attempt leaves a part of the allowance to those after it. The last still get a crumb, which is
# enough for an easy question.
_MOST_FOR_ONE, _CRUMB = 0.85, 1 / 64
_allowance: ContextVar[Meter | None] = ContextVar("allowance", default=None)


@contextmanager
def allowance(work: float) -> Iterator[Meter]:
    """The attempts that are made meanwhile share so much work, in the solver's units."""
    token = _allowance.set(meter := Meter(int(work)))
    try:
        yield meter
    finally:
        _allowance.reset(token)


def affordable(work: int, per_unit: int = 1) -> int:
    """As much of this work as one attempt may have now."""
    if (whole := _allowance.get()) is None:
        return work
    return min(work, int(per_unit * max(whole.left * _MOST_FOR_ONE, whole.limit * _CRUMB)))


@contextmanager
def attempt(work: int, per_unit: int = 1) -> Iterator[Meter]:
    """A meter for what is affordable of this work. What it counts is taken from the allowance."""
    meter = Meter(affordable(work, per_unit))
    try:
        yield meter
    finally:
        if whole := _allowance.get():
            whole.spend(meter.spent // per_unit)


def attempt_to_enumerate() -> AbstractContextManager[Meter]:
    """The meter that those of the programs are to be `within`."""
    return attempt(2**62, _ROWS_PER_UNIT)


@contextmanager
def part_of_allowance(work: float) -> Iterator[None]:
    """The attempts that are made meanwhile share no more than this much of the allowance."""
    whole = _allowance.get() or Meter(int(work))
    with allowance(min(work, max(whole.left, whole.limit * _CRUMB))) as part:
        try:
            yield
        finally:
            whole.spend(part.spent)
