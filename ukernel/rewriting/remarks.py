"""Optimization remarks: a pass says what it did, and what it declined to do and why."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ukernel.ir import traits
from ukernel.ir.nodes import Block, Function, Op, Value
from ukernel.records import record
from ukernel.rewriting.work import spend


@record
class Remark:
    """`line` is in the program that the pass was given."""

    pass_name: str
    function: str | None
    done: bool
    line: int | None
    text: str


_listener: ContextVar[tuple[str, list[Remark]] | None] = ContextVar("remarks", default=None)


@contextmanager
def collected(pass_name: str) -> Iterator[list[Remark]]:
    remarks: list[Remark] = []
    token = _listener.set((pass_name, remarks))
    try:
        yield remarks
    finally:
        _listener.reset(token)


def did(where: Op | Block | Value, text: str) -> None:
    """`text` is a clause, such as "hoisted %t out of the loop"."""
    _note(where, True, text)


def declined(where: Op | Block | Value, text: str) -> None:
    """`text` is a clause with the reason, such as "left %q in the loop: it may divide by zero"."""
    _note(where, False, text)


def _note(where: Op | Block | Value, done: bool, text: str) -> None:
    spend()
    if listener := _listener.get():
        name, remarks = listener
        line = where.position.line if where.position else None
        remarks.append(Remark(name, _function_of(where), done, line, text))


def _function_of(where: Op | Block | Value | None) -> str | None:
    if isinstance(where, Value):
        return _function_of(where.owner)
    owner = where.region.owner if isinstance(where, Block) and where.region else where
    function = owner.function if isinstance(owner, Op) else owner
    return function.name if isinstance(function, Function) else None


def its_effects(op: Op) -> str:
    """What an op that is not free of side effects declares: "udiv writes flags"."""
    if traits.is_opaque(op):
        return f"{op.spelling} may have side effects"
    if written := traits.resources_written(op):
        return f"{op.spelling} writes {' and '.join(sorted(written))}"
    if traits.allocates(op):
        return f"{op.spelling} makes a new object each time"
    return f"{op.spelling} reads {' and '.join(sorted(traits.resources_read(op)))}"


def its_tie(op: Op) -> str:
    return f"{op.spelling} is tied to the op that holds it"


def why_it_must_wait(op: Op) -> str:
    """Which declaration keeps an op from running where the program might not have run it."""
    if not traits.has_no_effects(op):
        return its_effects(op)
    if op.traits.tied:
        return its_tie(op)
    condition = op.traits.speculatable
    if condition is traits.NEVER:
        return f"{op.spelling} has no side effects, but is not declared safe to run early"
    if condition.holds(op):
        return f"an op inside {op.spelling} is not safe to run early"
    only = "only " if condition.words.startswith("if") else ""
    return f"{op.spelling} has no side effects, but is safe to run early {only}{condition.words}"
