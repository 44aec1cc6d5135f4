"""The rules that we chose because MLIR's documents are silent.

A meaning that follows such a rule asks whether it `holds`, and does something else that is
plausible if not. It always holds, except while a report repeats its check to learn whether the
verdict would be the same without it. If not, the report says that the verdict rests on our choice.

Where the documents do speak, and allow several outcomes, use semantics/readings.py instead.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ukernel.records import record


@record
class OurChoice:
    """Both are clauses: "an index has 64 bits", and "it had 32".

    For a rule with two alternatives, declare two choices with the same `rule`.
    """

    rule: str
    otherwise: str
    # Why there was a choice to make, as in "MLIR's documents are silent".
    documents: str = "are silent"
    # The rule makes something UB, and an execution without that UB is the same either way.
    makes_ub: bool = False
    # Otherwise there are too many executions to list, so that none can be shown to be missing.
    is_boundless: bool = False

    def holds(self) -> bool:
        """Ask while steps are written, and not in a meaning on numbers, whose result is cached.

        Each choice that was asked about may cost a report one more check. So ask only where the
        answer could matter.
        """
        if (asked := _ASKED.get()) is not None and self not in asked:
            asked.append(self)
        return self != _REVERSED.get()


_ASKED: ContextVar[list[OurChoice] | None] = ContextVar("asked", default=None)
_REVERSED: ContextVar[OurChoice | None] = ContextVar("reversed", default=None)

INDEX_WIDTH = OurChoice("an index has 64 bits", "it had 32")
# MLIR does settle this one. But a report that `refines` only by way of a race should say so first.
RACE_IS_UB = OurChoice("a data race in a parallel loop is UB", "it were not", makes_ub=True)


@contextmanager
def noting(asked: list[OurChoice]) -> Iterator[None]:
    """Add to the list each choice that is asked about in here."""
    token = _ASKED.set(asked)
    try:
        yield
    finally:
        _ASKED.reset(token)


@contextmanager
def reversing(choice: OurChoice) -> Iterator[None]:
    """In here, this one choice does not hold."""
    token = _REVERSED.set(choice)
    try:
        yield
    finally:
        _REVERSED.reset(token)
