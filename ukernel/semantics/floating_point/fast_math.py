"""The fast-math flags that license rewrites: reassoc, arcp, contract and afn.

The LangRef says which rewrites they allow, and not which results one op may give. So we know only
two bounds: the op may give its IEEE result, and at most any float that its other flags allow.
engines/judge/underspecified.py checks a pair under those bounds.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.floating_point.floats import FloatBits
from ukernel.semantics.machine import Machine

LICENSES = ("reassoc", "arcp", "contract", "afn")

Bound = Literal["as written", "any float"]
_bound: ContextVar[Bound | None] = ContextVar("bound", default=None)


@contextmanager
def bounded_by(bound: Bound) -> Iterator[None]:
    """In the steps that are written in here, an op with such a flag has this bound for results."""
    token = _bound.set(bound)
    try:
        yield
    finally:
        _bound.reset(token)


def current_bound() -> Bound | None:
    return _bound.get()


def other_results(flag: str) -> str:
    return f"the fast-math flag {flag} allows other results, which are not modeled"


def if_allowed(m: Machine, written: Bits, other: Bits, *, flags: tuple[str, ...]) -> Bits:
    """The other float, unless nnan or ninf rules it out: then the result as written."""
    value = FloatBits(other)
    is_ruled_out = value.is_nan & ("nnan" in flags) | value.is_infinite & ("ninf" in flags)
    return choose(is_ruled_out, written, other)
