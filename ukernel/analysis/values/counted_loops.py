"""Where a loop that only counts will stand when it is nearly done, found without running it.

Suppose that each variable moves by a fixed stride in a trip. Then so does each sum that the trip
computes. As long as no value changes its sign bit and no comparison its outcome, every trip goes
the same way and none overflows, so all of those trips are one multiplication.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from math import inf
from typing import NamedTuple

from ukernel.analysis.cfg.dominance import dominators
from ukernel.analysis.cfg.loops import loops_of
from ukernel.ir.nodes import Block, Constant, Edge, Function, Op, Value
from ukernel.ir.types import IntegerType, as_signed

# A shorter loop is simply run, so that a trace shows all of it.
_FEWEST_TRIPS = 2_000
_MOST_PHASES, _MOST_BLOCKS = 24, 40
_OUTCOMES = {"eq": [0], "ne": [-1, 1], "lt": [-1], "le": [-1, 0], "gt": [1], "ge": [0, 1]}

# The number in each argument of the loop's header, and in each local that is known by its alloca.
State = dict[Value, int]


class _Moving(NamedTuple):
    """A value in one trip, as a signed number, and what each further trip adds to it."""

    number: int
    stride: int = 0


class _NotCounting(Exception):
    """The trip leaves the loop, makes poison, or does more than count."""


def skipped_states(function: Function, calls: Sequence[Op] = ()) -> dict[Op, State]:
    """For the jump into each long counted loop: a state in which its header is reached later.

    The trips up to there do nothing but change those variables, so the jump may as well set them.
    `calls` are all that can reach the function, if they are known.
    """
    tree, found = dominators(function.body), {}
    counting = _Counting(function, calls)
    for loop in loops_of(tree):
        entries = [block for block in tree.predecessors[loop.header] if block not in loop.blocks]
        if len(entries) != 1 or len((jump := entries[0].ops[-1]).edges) != 1:
            continue
        before = entries[:1]
        while len(earlier := tree.predecessors[before[0]]) == 1:
            before[:0] = earlier
        start = counting.stored_by(op for block in before for op in block.ops)
        passed = zip(loop.header.arguments, jump.edges[0].arguments, strict=True)
        start |= {own: given.signed for own, given in passed if isinstance(given, Constant)}
        if start and start.keys() >= {*loop.header.arguments}:
            state, trips = counting.skip(loop.blocks, start)
            if trips >= _FEWEST_TRIPS:
                found[jump] = state
    return found


class _Counting:
    def __init__(self, function: Function, calls: Sequence[Op]) -> None:
        self.ops = list(function.body.walk())
        # The arguments for which every call passes the same constant.
        self.fixed: State = {}
        for at, argument in enumerate(function.arguments):
            given = (call.operands[at] for call in calls)
            numbers = {each.signed if isinstance(each, Constant) else None for each in given}
            if len(numbers) == 1 and (number := numbers.pop()) is not None:
                self.fixed[argument] = number

    @cached_property
    def locals(self) -> set[Value]:
        """The allocas of one integer that only plain loads and stores can reach."""
        found = {op.result for op in self.ops if op.name == "alloca"}
        for op in self.ops:
            found -= {argument for edge in op.edges for argument in edge.arguments}
            for at, operand in enumerate(op.operands):
                if operand in found and not _is_plain_use(op, at):
                    found.remove(operand)
        return found

    def stored_by(self, ops: Iterable[Op]) -> State:
        """The constants that some ops in a row leave in the locals."""
        known = dict(self.fixed)
        for op in (op for op in ops if op.operands and op.operands[-1] in self.locals):
            source, to = op.operands[0], op.result if op.name == "load" else op.operands[-1]
            number = source.signed if isinstance(source, Constant) else known.get(source)
            known.pop(to, None)
            if op.name in ("load", "store") and number is not None:
                known[to] = number
        return {local: number for local, number in known.items() if local in self.locals}

    def skip(self, blocks: tuple[Block, ...], start: State) -> tuple[State, int]:
        """The state before the first trip that does more than count, and the trips before it."""
        state, trips = start, 0
        for _ in range(_MOST_PHASES):
            try:
                after = _Trip(self.locals, blocks, state, {}).run()
            except _NotCounting:
                return {k: n for k, n in state.items() if _is_news(k, n, start)}, trips
            strides = {key: each.number - state.get(key, 0) for key, each in after.items()}
            trip = _Trip(self.locals, blocks, state, strides)
            is_steady = all(each.stride == strides[key] for key, each in trip.run().items())
            if is_steady and trip.horizon == inf:
                break
            more = int(trip.horizon) if is_steady else 0
            state = {key: each.number + more * strides[key] for key, each in after.items()}
            trips += 1 + more
        return start, 0


def _is_news(variable: Value, number: int, start: State) -> bool:
    return variable.op is None or start.get(variable) != number


def _is_plain_use(op: Op, at: int) -> bool:
    alloca = op.operands[at].op
    if op.name.startswith("lifetime."):
        return True
    if op.name not in ("load", "store") or at != len(op.operands) - 1 or alloca is None:
        return False
    type = (op.results or op.operands)[0].type
    is_bytes = isinstance(type, IntegerType) and type.width % 8 == 0
    is_whole = is_bytes and type == alloca.attributes["allocated"]
    is_single = all(isinstance(count, Constant) and count.number for count in alloca.operands)
    is_plain = op.attributes.keys() <= {"align"} and all(
        promise.name == "tbaa" for promise in (*op.promises.whole, *op.promises.result)
    )
    is_aligned = op.attributes.get("align") == alloca.attributes.get("align")
    return is_whole and is_single and is_plain and is_aligned


class _Trip:
    """One trip from the header back to it. `horizon` counts the further trips that go alike."""

    def __init__(
        self, locals: set[Value], blocks: tuple[Block, ...], state: State, strides: State
    ) -> None:
        self.locals, self.blocks, self.horizon = locals, blocks, inf
        self.state = state
        self.values = {key: _Moving(number, strides.get(key, 0)) for key, number in state.items()}

    def run(self) -> dict[Value, _Moving]:
        block = header = self.blocks[0]
        for argument in header.arguments:
            self.values[argument] = self._wrapped(self.values[argument], argument)
        for _ in range(_MOST_BLOCKS):
            for op in block.ops[:-1]:
                self._take(op)
            edge = self._way_out(block.ops[-1])
            if (block := edge.target) not in self.blocks:
                break
            self.values.update(zip(block.arguments, [*self._read(edge.arguments)], strict=True))
            if block is header:
                kept = self.locals.union(header.arguments)
                return {key: each for key, each in self.values.items() if key in kept}
        raise _NotCounting

    def _read(self, values: Iterable[Value]) -> Iterator[_Moving]:
        for value in values:
            if not isinstance(value, Constant) and value not in self.values:
                raise _NotCounting
            yield _Moving(value.signed) if isinstance(value, Constant) else self.values[value]

    def _way_out(self, branch: Op) -> Edge:
        if branch.name == "br":
            return branch.edges[0]
        if branch.name not in ("cond_br", "switch"):
            raise _NotCounting
        (value,) = self._read(branch.operands)
        if value.stride:
            self.horizon = 0
        if branch.name == "cond_br":
            return branch.edges[not value.number]
        cases, number = branch.attributes["cases"], _unsigned(value, branch.operands[0])
        assert isinstance(cases, tuple)
        return branch.edges[1 + cases.index(number) if number in cases else 0]

    def _take(self, op: Op) -> None:
        local = op.operands[-1] if op.operands and op.operands[-1] in self.locals else None
        if local and op.name == "load":
            self.values[op.result] = self._wrapped(next(self._read([local])), op.result)
        elif local and op.name == "store":
            self.values[local] = next(self._read(op.operands))
        elif local and local not in self.state:
            # Its lifetime begins or ends.
            self.values.pop(local, None)
        elif op.name in ("add", "sub"):
            self.values[op.result] = self._sum(op, *self._read(op.operands))
        elif op.name == "icmp" and not op.flags:
            self.values[op.result] = self._comparison(op, *self._read(op.operands))
        elif op.name in ("sext", "zext", "trunc") and not op.flags:
            (value,) = self._read(op.operands)
            whole = _unsigned(value, op.operands[0]) if op.name == "zext" else value.number
            self.values[op.result] = self._wrapped(_Moving(whole, value.stride), op.result)
        else:
            raise _NotCounting

    def _sum(self, op: Op, a: _Moving, b: _Moving) -> _Moving:
        """The sign bits of the operands and of the result settle whether it overflows."""
        sign = 1 if op.name == "add" else -1
        whole = _Moving(a.number + sign * b.number, a.stride + sign * b.stride)
        result = self._wrapped(whole, op.result)
        ours, theirs, both = (_unsigned(each, op.result) for each in (a, b, result))
        wraps = {"nsw": result.number != whole.number, "nuw": both != ours + sign * theirs}
        if any(wraps[flag] for flag in op.flags):
            raise _NotCounting
        return result

    def _comparison(self, op: Op, a: _Moving, b: _Moving) -> _Moving:
        predicate, operand = str(op.predicate), op.operands[0]
        gap, stride = a.number - b.number, a.stride - b.stride
        if predicate.startswith("u"):
            gap = _unsigned(a, operand) - _unsigned(b, operand)
        if stride and gap * stride <= 0:
            self.horizon = min(self.horizon, max(0, abs(gap) - 1) // abs(stride))
        return _Moving(-((gap > 0) - (gap < 0) in _OUTCOMES[predicate[-2:]]))

    def _wrapped(self, whole: _Moving, result: Value) -> _Moving:
        """In the type of a result. The horizon ends where its sign bit changes."""
        width = _width(result)
        number, half = as_signed(whole.number % (1 << width), width), 1 << width - 1
        if whole.stride:
            room = half - 1 - number % half if whole.stride > 0 else number % half
            self.horizon = min(self.horizon, room // abs(whole.stride))
        return _Moving(number, whole.stride)


def _unsigned(value: _Moving, like: Value) -> int:
    return value.number % (1 << _width(like))


def _width(value: Value) -> int:
    if not isinstance(value.type, IntegerType):
        raise _NotCounting
    return value.type.width
