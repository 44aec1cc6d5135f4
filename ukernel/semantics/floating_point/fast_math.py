"""The fast-math flags that license rewrites: reassoc, arcp, contract and afn.

The LangRef says which rewrites they allow, and not which results one op may give. So we know only
two bounds: the op may give its IEEE result, and at most any float that its other flags allow.
engines/judge/fast_math.py checks a pair under those bounds.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Literal

from ukernel.ir.types import I1
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.floating_point.floats import FloatBits
from ukernel.semantics.machine import Machine

if TYPE_CHECKING:
    from ukernel.semantics.value_flow import SymbolicValue, ValueFlow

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


def other_results(flag: str) -> str:
    return f"the fast-math flag {flag} allows other results, which are not modeled"


def under_license(flow: ValueFlow, result: SymbolicValue, flags: tuple[str, ...]) -> SymbolicValue:
    """`result` is that of the op as written. With no bound, one execution goes on with it, and one
    that stands for all the others is given up."""
    match _bound.get():
        case "any float":
            # One number, unless the result is undefined: then any set.
            (varies,) = flow.compute(_differ, [flow.use(result), flow.use(result)], I1)
            undef = flow.constant(result.type, "undef")
            anything = flow.select(varies, undef, flow.freeze(undef))
            return flow.compute(_if_allowed, [result, anything], result.type, flags=flags)[0]
        case None:
            flag = next(flag for flag in flags if flag in LICENSES)
            flow.give_up_if(flow.freeze(flow.constant(I1, "poison")), other_results(flag))
    return result


def _differ(m: Machine, a: Bits, b: Bits) -> Bits:
    return a != b


def _if_allowed(m: Machine, written: Bits, other: Bits, *, flags: tuple[str, ...]) -> Bits:
    value = FloatBits(other)
    is_ruled_out = value.is_nan & ("nnan" in flags) | value.is_infinite & ("ninf" in flags)
    return choose(is_ruled_out, written, other)
