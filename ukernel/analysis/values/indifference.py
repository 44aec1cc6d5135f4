"""Whether a program can tell some values of an int apart.

C fixes only the sign of what strcmp returns. A program that only compares that with zero does the
same for every positive result, so one of them can stand for all. This follows the value forward
through phis, locals and calls, and looks at each use.
"""

from collections.abc import Iterator, Sequence

from ukernel.analysis.calls import callee_of, promises_of_call, reachable_from
from ukernel.analysis.memory.locals import why_not_a_variable
from ukernel.ir.implied_calls import with_implied_calls
from ukernel.ir.nodes import Constant, Function, Op, Value
from ukernel.ir.promises import find
from ukernel.ir.types import IntegerType

# Ranges of signed numbers, each with both of its ends. None crosses from -1 to 0.
Group = Sequence[tuple[int, int]]
_Held = tuple[Value, tuple[tuple[int, int], ...]]


class _ToldApart(Exception):
    """Some use may depend on which number of the group it gets."""


def is_indifferent(value: Value, group: Group, entry: Function) -> bool:
    """Whether a call of `entry` does the same, whichever number of the group the value is."""
    ops = [op for function in reachable_from(entry) for op in with_implied_calls(function)]
    holders: list[_Held] = [(value, tuple(group))]
    try:
        for held in holders:
            if _has_range(held[0]):
                return False
            for user in (op for op in ops if held[0] in op.used_values()):
                holders += {*_passed_on(user, held, ops, entry)}.difference(holders)
    except _ToldApart:
        return False
    return True


def _has_range(value: Value) -> bool:
    """Whether some numbers may turn into poison where it is defined."""
    if value.op:
        said = promises_of_call(value.op) if value.op.name == "call" else value.op.promises
        return bool(find(said.result, "range"))
    function = value.block.region.owner if value.block and value.block.region else None
    if isinstance(function, Function) and value in function.arguments:
        return bool(find(function.promises_of(value), "range"))
    return False


def _passed_on(user: Op, held: _Held, ops: Sequence[Op], entry: Function) -> Iterator[_Held]:
    """The values that get the number from this op, each with the group that it then lies in."""
    value, group = held
    for edge in user.edges:
        pairs = zip(edge.arguments, edge.target.arguments, strict=True)
        yield from ((phi, group) for given, phi in pairs if given is value)
    if value not in user.operands:
        return
    if any(find(each, "range") for each in user.promises.arguments) or "samesign" in user.flags:
        raise _ToldApart
    match user:
        case Op("select" | "sext" | "freeze"):
            yield user.result, group
        case Op("sub", (Constant(0), _)):
            yield user.result, tuple((-high, -low) for low, high in group)
        case Op("icmp" | "scmp", (_, Constant(signed=bound)) | (Constant(signed=bound), _)):
            if not _compares_alike(user, value, group, bound):
                raise _ToldApart
        case Op("lshr" | "ashr", (_, Constant(31))) if len({low < 0 for low, _ in group}) == 1:
            pass
        case Op("store", (_, local)) if local.op and local.op.name == "alloca":
            users = [op for op in ops if local in op.used_values()]
            if why_not_a_variable(local.op, users):
                raise _ToldApart
            yield from ((op.result, group) for op in users if op.name == "load")
        case Op("ret") if user.function is not entry:
            calls = (op for op in ops if op.name == "call" and callee_of(op) is user.function)
            yield from ((call.result, group) for call in calls)
        case Op("call") if callee_of(user).body.blocks:
            pairs = zip(user.operands, callee_of(user).arguments, strict=False)
            yield from ((parameter, group) for given, parameter in pairs if given is value)
        case Op("call.indirect"):
            pass  # The calls that it implies are among the users.
        case _:
            raise _ToldApart


def _compares_alike(op: Op, value: Value, group: Group, bound: int) -> bool:
    assert isinstance(value.type, IntegerType)
    predicate, size = str(op.predicate or "scmp"), 1 << value.type.width

    def outcome(number: int) -> object:
        a, b = (number % size, bound % size) if predicate[0] == "u" else (number, bound)
        a, b = (a, b) if op.operands[0] is value else (b, a)
        outcomes = {"eq": a == b, "ne": a == b, "lt": a < b, "ge": a < b, "gt": a > b, "le": a > b}
        return outcomes.get(predicate[-2:], (a < b, a > b))

    telling = (n for low, high in group for n in (low, min(max(bound, low), high), high))
    return len(set(map(outcome, telling))) == 1
