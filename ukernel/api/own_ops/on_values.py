"""The meaning of a user's op on floats, shaped values or memory: steps, as for `tensor.extract`.

Integers stay `Term`s until one is stored, tested or returned. Then one step computes it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from inspect import signature
from math import prod

from ukernel.api.own_ops import terms
from ukernel.api.own_ops.on_numbers import Call, Outcome, OwnMachine, integer_result, one_for_each
from ukernel.api.own_ops.signatures import Signature
from ukernel.api.own_ops.terms import Term, as_condition, as_term
from ukernel.api.own_ops.values import Array, Held, Real
from ukernel.ir.errors import InvalidRequest
from ukernel.ir.floats import bits_of
from ukernel.ir.rules import types_of
from ukernel.ir.types import (
    I1,
    INDEX,
    MAX_ELEMENTS,
    FloatType,
    IntegerType,
    Shaped,
    TensorType,
    Type,
    VectorType,
    element_of,
)
from ukernel.semantics.bits import Bits
from ukernel.semantics.elementwise import elementwise
from ukernel.semantics.flow import Flow, SymbolicValue, slots_of
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory.strided_views import View
from ukernel.semantics.steps import Jump, Node

# A loop with a known count up to this is unrolled, which the solver prefers.
_MOST_UNROLLED = 64
# Each value that may be poison triples the work of trying numbers in its place.
_MOST_TRIED = 3


@dataclass(eq=False)
class _Scope:
    """The run of the user's function, or of one that it gave to `when`, `loop` or `generate`."""

    # For each leaf that a condition has tested, a number that it may be, even if it is poison.
    numbers: dict[int, SymbolicValue]
    # The conditions so far. If one is poison, so are the results.
    tested: list[SymbolicValue] = field(default_factory=list)
    exits: list[_Exit] = field(default_factory=list)
    is_open: bool = True


@dataclass
class _Exit:
    """A way out of a scope. Its values are written last, when their types are known."""

    node: Node
    scope: _Scope
    tested: list[SymbolicValue]
    returned: object = None
    outcome: Outcome | None = None
    reason: str = ""


class _StepWriter(OwnMachine):
    def __init__(self, flow: Flow, types: Sequence[Type], signed: bool) -> None:
        # The type of a Python number that has nothing beside it to tell.
        self._usual = element_of(types[0]) if types else INDEX
        assert isinstance(self._usual, IntegerType | FloatType)
        super().__init__(self._usual.width)
        self._flow, self._types, self._signed = flow, types, signed
        self._scope = _Scope({})
        self._leaves: dict[int, SymbolicValue] = {}
        self._homes: dict[SymbolicValue, _Scope] = {}
        # The sizes of each tensor among the results, where the operands tell them.
        self._result_sizes: dict[int, Sequence[SymbolicValue]] = {}

    # What the user calls

    def choose(self, condition: object, if_true: object, if_false: object) -> object:
        """One of two values. Both are computed, but only the chosen one's poison counts."""
        type = self._type_among([if_true, if_false])
        if isinstance(type, IntegerType):
            return super().choose(condition, if_true, if_false)
        if isinstance(type, Shaped) and not isinstance(type, VectorType):
            raise InvalidRequest(f"m.choose takes no {type}. Use m.when.")
        arms = [self._value(arm, type) for arm in (if_true, if_false)]
        return self._wrap(self._flow.select(self._value(as_condition(condition), I1), *arms))

    def when(
        self, condition: object, then: object, otherwise: object = lambda: None
    ) -> object | None:
        """A branch: it runs one of two functions, and gives what that returns."""
        flow, yes, no = self._flow, Node(), Node()
        _branch(flow, self._settled(as_condition(condition), I1), yes, no)
        flow.node = yes
        first = self._run(then)
        flow.node = no
        second = self._run(otherwise)
        returned = [each[-1].returned for each in (first, second)]
        count = max(len(r) if isinstance(r, tuple) else r is not None for r in returned)
        columns = list(zip(*(one_for_each(each, count) for each in returned), strict=True))
        values = self._join([*first, *second], list(map(self._type_among, columns)))
        return _packed(list(map(self._wrap_like, values, columns)))

    def loop(self, count: object, body: object, *initial: object) -> object | None:
        """Run `body(i, *carried)` for each i below the count. It returns what to carry on."""
        flow, types = self._flow, [self._type_among([each]) for each in initial]
        values = list(map(self._value, initial, types))

        def trip(index: object, carried: Sequence[SymbolicValue]) -> list[SymbolicValue]:
            return self._join(self._run(body, index, *map(self._wrap_like, carried, own)), types)

        own = [[each] for each in initial]
        if isinstance(count, int) and count <= _MOST_UNROLLED:
            for index in range(count):
                values = trip(terms.constant(index, INDEX.width), values)
            return _packed(list(map(self._wrap_like, values, own)))
        end = self._index(count)
        with flow.loop(flow.number(0), *values) as loop:
            at, *values = loop.values
            loop.leave_unless(flow.compute(_is_before, [at, end], I1)[0])
            loop.repeat(*flow.compute(_next, [at], INDEX), *trip(self._size(at), values))
        return _packed(list(map(self._wrap_like, values, own)))

    def generate(self, shape: object, element_at: object) -> object:
        """A vector or a tensor of this shape, whose elements are `element_at(*indices)`."""
        sizes = [*shape] if isinstance(shape, tuple | list) else [shape]
        static = [size for size in sizes if isinstance(size, int)]
        shaped = [each for each in self._types if isinstance(each, Shaped)]
        element = shaped[0].element if shaped else self._usual

        def make(*indices: object) -> SymbolicValue:
            return self._join(self._run(element_at, *indices), [element])[0]

        def nested(*indices: int) -> object:
            if len(indices) == len(sizes):
                return self._wrap(make(*(terms.constant(at, INDEX.width) for at in indices)))
            return [nested(*indices, at) for at in range(static[len(indices)])]

        most = MAX_ELEMENTS if shaped and isinstance(shaped[0], VectorType) else _MOST_UNROLLED
        if len(static) == len(sizes) and prod(static) <= most:
            return nested()
        numbers = [self._index(size) for size in sizes]
        view = View.generate(self._flow, element, numbers, lambda at: make(*map(self._size, at)))
        known = tuple(size if isinstance(size, int) else None for size in sizes)
        return self._wrap(view.whole(TensorType(known, element)))

    def _leave_if(self, outcome: Outcome, condition: Term, reason: str) -> None:
        flow, scope, leaves = self._flow, self._scope, terms.leaves_of(condition)
        if outcome == "ub" and 0 < len(leaves) <= _MOST_TRIED:
            holds = terms.evaluator([condition], leaves)
            flow.compute(partial(_ub_where, holds, reason), list(map(self._number_for, leaves)))
            if terms.tests_only_extremes(condition):
                return None
        # Poison may do whatever some number in its place would. So try them all.
        for leaf in leaves:
            if leaf._serial not in scope.numbers:
                scope.numbers[leaf._serial] = flow.freeze(self._slots_for(leaf))
        if outcome == "ub":
            return flow.ub_if(self._settled(condition, I1), reason)
        scope.tested.append(self._value(condition, I1))
        leaving, rest = Node(), Node()
        _branch(flow, self._settled(condition, I1), leaving, rest)
        if outcome == "abort":
            flow.node = leaving
            flow.abort(reason)
        else:
            scope.exits.append(_Exit(leaving, scope, [*scope.tested], None, outcome, reason))
        flow.node = rest
        return None

    # From slots to what the user sees

    def _wrap(self, value: SymbolicValue, signed: bool | None = None) -> object:
        self._homes[value] = self._scope
        if not isinstance(value.type, IntegerType):
            return (Real if isinstance(value.type, FloatType) else Array)(self, value)
        has_sign = self._signed and value.type.width > 1 if signed is None else signed
        leaf = Term(value.type.width, signed=has_sign)
        self._leaves[leaf._serial] = value
        return leaf

    def _wrap_like(self, value: SymbolicValue, sources: Sequence[object]) -> object:
        signs = [each._is_signed for each in sources if isinstance(each, Term)]
        return self._wrap(value, any(signs) if signs else None)

    def _size(self, value: SymbolicValue) -> Term:
        term = self._wrap(self._flow.use(value), signed=False)
        assert isinstance(term, Term)
        return term

    # And back

    def _in_reach(self, value: SymbolicValue | None) -> SymbolicValue:
        if value not in self._homes or not self._homes[value].is_open:
            raise InvalidRequest(
                "this uses a value from inside a function that has ended. A function that is "
                "given to m.loop, m.when or m.generate must return what it computes."
            )
        return value

    def _slots_for(self, leaf: Term) -> SymbolicValue:
        return self._in_reach(self._leaves.get(leaf._serial))

    def _number_for(self, leaf: Term) -> SymbolicValue:
        return self._scope.numbers.get(leaf._serial) or self._slots_for(leaf)

    def _computed(
        self, term: Term, type: Type, slots_for: Callable[[Term], SymbolicValue]
    ) -> SymbolicValue:
        """One formula, but for the choices in it: only a select can stop poison."""
        flow, selected = self._flow, dict[int, SymbolicValue]()

        def formula(term: Term, type: Type) -> SymbolicValue:
            if term._number is not None:
                return flow.number(term._number, type)
            sources = terms.sources_of(term)
            operands = [selected.get(each._serial) or slots_for(each) for each in sources]
            return flow.compute(partial(_only, terms.evaluator([term], sources)), operands, type)[0]

        for choice in terms.choices_in(term):
            parts = (formula(part, IntegerType(part.width)) for part in choice._parts)
            selected[choice._serial] = flow.select(*parts)
        return formula(term, type)

    def _settled(self, term: Term, type: Type) -> SymbolicValue:
        """For a branch or an index, which must agree with the conditions that came before."""
        return self._computed(term, type, self._number_for)

    def _index(self, given: object) -> SymbolicValue:
        return self._settled(as_term(given, INDEX.width).resize(INDEX.width), INDEX)

    def _type_among(self, values: Sequence[object]) -> Type:
        for each in values:
            if isinstance(each, Term | Held):
                return IntegerType(each.width) if isinstance(each, Term) else each._held.type
        is_list = any(isinstance(each, list) for each in values)
        return self._types[0] if is_list and self._types else self._usual

    def _value(self, given: object, type: Type) -> SymbolicValue:
        flow = self._flow
        if isinstance(type, IntegerType):
            return self._computed(integer_result(given, type.width), type, self._slots_for)
        if isinstance(type, FloatType) and isinstance(given, int | float):
            return flow.constant(type, bits_of(given, type.width))
        if isinstance(given, Held) and _is_alike(given._held.type, type):
            held = self._in_reach(given._held)
            if held.type != type and isinstance(type, TensorType):
                view = View.of(flow, held)
                sizes = zip(type.shape, view.sizes, strict=True)
                wanted = [own if size is None else flow.number(size) for size, own in sizes]
                view.require_sizes(wanted, f"the result of {flow.op.spelling} is no {type}")
            return SymbolicValue(type, held.slots)
        if isinstance(type, VectorType | TensorType) and not isinstance(given, Held):
            shape, elements = _flattened(given, type)
            parts = [self._value(each, type.element) for each in elements]
            if isinstance(type, VectorType):
                return flow.assemble(type, parts)
            return View.holding(flow, TensorType(shape, type.element), parts).whole(type)
        raise InvalidRequest(f"a value of type {type} is needed here, not {given!r}.")

    # Scopes

    def _run(self, function: object, *arguments: object) -> list[_Exit]:
        """Write the steps of a function. Its last exit is the one by which it returns."""
        try:
            signature(function).bind(*arguments)  # type: ignore[arg-type]
        except TypeError:
            names = ", ".join("ijklmnop"[: len(arguments)])
            example = f"lambda {names}: ..." if names else "lambda: ..."
            raise InvalidRequest(f"this needs a function such as {example}") from None
        assert callable(function)
        outer, self._scope = self._scope, _Scope(dict(self._scope.numbers))
        exits = self._exits_after(function(*arguments))
        self._scope.is_open, self._scope = False, outer
        return exits

    def _exits_after(self, returned: object) -> list[_Exit]:
        scope = self._scope
        return [*scope.exits, _Exit(self._flow.node, scope, scope.tested, returned)]

    def _join(self, exits: Sequence[_Exit], types: Sequence[Type]) -> list[SymbolicValue]:
        flow, results = self._flow, [self._flow.fresh(type) for type in types]
        joined = Node(slots_of(results))
        for exit in exits:
            flow.node, exit.scope.is_open = exit.node, True
            if exit.outcome is None:
                values = list(map(self._value, one_for_each(exit.returned, len(types)), types))
            else:
                values = [self._filled(at, type, exit) for at, type in enumerate(types)]
            values = [self._spoiled(value, exit.tested) for value in values]
            exit.scope.is_open = False
            if len(exits) == 1:
                return values
            flow._continue_at(joined, values)
        return results

    def _filled(self, at: int, type: Type, exit: _Exit) -> SymbolicValue:
        flow = self._flow

        def filler(type: Type) -> SymbolicValue:
            poison = flow.constant(type, "poison", exit.reason)
            return poison if exit.outcome == "poison" else flow.freeze(poison)

        if not isinstance(type, TensorType):
            return filler(type)
        sizes = self._result_sizes.get(at) if exit.scope is self._scope else None
        if sizes is None and None in type.shape:
            raise InvalidRequest(
                f"m.{exit.outcome}_if does not know the sizes of a {type}. In the op's types, "
                "give each the name of an operand's size, as in tensor<NxT>."
            )
        sizes = sizes or [flow.number(size or 0) for size in type.shape]
        return View.generate(flow, type.element, sizes, lambda _: filler(type.element)).whole(type)

    def _spoiled(self, value: SymbolicValue, tested: Sequence[SymbolicValue]) -> SymbolicValue:
        flow, type = self._flow, value.type
        if tested and isinstance(type, TensorType):
            view = View.of(flow, value)

            def element(indices: Sequence[SymbolicValue]) -> SymbolicValue:
                return self._spoiled(view.load(indices), tested)

            return View.generate(flow, type.element, view.sizes, element).whole(type)
        for condition in tested:
            value = flow.select(condition, value, value)
        return value


def _branch(flow: Flow, condition: SymbolicValue, yes: Node, no: Node) -> None:
    flow._switch(condition, {1: Jump(yes)}, Jump(no))


def _packed(values: Sequence[object]) -> object | None:
    return None if not values else values[0] if len(values) == 1 else tuple(values)


def _is_alike(given: Type, wanted: Type) -> bool:
    if not (isinstance(given, TensorType) and isinstance(wanted, TensorType)):
        return given == wanted
    sizes = zip(given.shape, wanted.shape, strict=False)
    is_near = (given.element, len(given.shape)) == (wanted.element, len(wanted.shape))
    return is_near and all(a == b or None in (a, b) for a, b in sizes)


def _flattened(given: object, type: Shaped) -> tuple[tuple[int, ...], list[object]]:
    """The shape and the elements of nested lists."""
    shape, level = [], [given]
    for size in type.shape:
        rows = [row for row in level if isinstance(row, list)]
        length = (len(rows[0]) if rows else 0) if size is None else size
        if len(rows) < len(level) or any(len(row) != length for row in rows):
            sizes = " x ".join("?" if each is None else str(each) for each in type.shape)
            raise InvalidRequest(f"a {type} needs a list of {sizes} elements, not {given!r}.")
        shape.append(length)
        level = [each for row in rows for each in row]
    return tuple(shape), level


Evaluator = Callable[[Sequence[Bits]], list[Bits]]


def _only(evaluate: Evaluator, m: Machine, *leaves: Bits) -> Bits:
    return evaluate(leaves)[0]


def _ub_where(evaluate: Evaluator, reason: str, m: Machine, *leaves: Bits) -> tuple[()]:
    m.ub_if(evaluate(leaves)[0], reason)
    return ()


def _is_before(m: Machine, index: Bits, end: Bits) -> Bits:
    return index.signed_less(end)


def _next(m: Machine, index: Bits) -> Bits:
    return index + 1


def write_steps(
    call: Call, types: Signature, signed: bool, flow: Flow, operands: Sequence[SymbolicValue]
) -> list[SymbolicValue]:
    """The steps of the op that the flow is at."""

    def once(operands: Sequence[SymbolicValue], wanted: Sequence[Type]) -> list[SymbolicValue]:
        writer = _StepWriter(flow, wanted, signed)
        results: list[SymbolicValue] = []
        writer._result_sizes = _result_sizes(flow, types, operands)

        def finish(returned: object) -> None:
            results.extend(writer._join(writer._exits_after(returned), wanted))

        call(writer, list(map(writer._wrap, operands)), flow.op.attributes, finish)
        return results

    wanted = types_of(flow.op.results)
    return elementwise(flow, once, operands, wanted) if types.is_scalar else once(operands, wanted)


def _result_sizes(
    flow: Flow, types: Signature, operands: Sequence[SymbolicValue]
) -> dict[int, Sequence[SymbolicValue]]:
    """Sizes that have one name must agree, or the op is UB. A result's size may have one too."""
    named: dict[str, SymbolicValue] = {}
    for pattern, operand in zip(types.operands_for(len(operands)), operands, strict=True):
        for axis, name in pattern.open_sizes(operand.type).items():
            size = View.of(flow, operand).sizes[axis]
            if name in named:
                (differ,) = flow.compute(_differ, [named[name], size], I1)
                flow.ub_if(differ, f"the operands of {flow.op.spelling} differ in shape")
            named.setdefault(name, size)
    found: dict[int, Sequence[SymbolicValue]] = {}
    for at, (pattern, result) in enumerate(zip(types.results, flow.op.results, strict=True)):
        if isinstance(result.type, TensorType) and pattern.kind:
            names = pattern.open_sizes(result.type)
            sizes = [
                named.get(names.get(axis, "")) if size is None else flow.number(size)
                for axis, size in enumerate(result.type.shape)
            ]
            if all(sizes):
                found[at] = list(filter(None, sizes))
    return found


def _differ(m: Machine, a: Bits, b: Bits) -> Bits:
    return a != b
