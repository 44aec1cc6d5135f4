"""The pattern that a learner's `match` is written in."""

from __future__ import annotations

from ukernel.ir import nodes


class _MatchesResultsToo(type):
    def __instancecheck__(cls, subject: object) -> bool:
        return isinstance(subject.op if isinstance(subject, nodes.Value) else subject, nodes.Op)


class Op(metaclass=_MatchesResultsToo):
    """Matches an op by its meaning, in any language, or a value that such an op makes:

    case Op("sub", (Op("add", (x, y)), z)) if z is y: ...
    case Op("icmp", (x, Constant(0)), predicate="eq"): ...
    """

    __match_args__ = ("meaning", "operands")

    def __init__(self, *arguments: object, **attributes: object) -> None:
        raise TypeError("Op(...) is a pattern for `case`. To make an op, write build.add(x, y)")
