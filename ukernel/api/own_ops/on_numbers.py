"""The meaning of a user's op on integers: one formula, as for `arith.addi`.

So a pass can fold the op, and the engines lift it to undef, poison, vectors and tensors.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Literal

from ukernel.api.own_ops import terms
from ukernel.api.own_ops.terms import Term, as_condition, as_term
from ukernel.ir.errors import InvalidRequest, suggestion
from ukernel.ir.types import I1, IntegerType, Type
from ukernel.records import record
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine

Outcome = Literal["ub", "poison", "unspecified", "abort"]
Attributes = Mapping[str, Hashable]
# Runs the user's function on a machine, operands and attributes. What it returns goes to the last
# argument, and a complaint from that is blamed on the line that returned.
Call = Callable[["OwnMachine", Sequence[object], Attributes, Callable[[object], None]], None]


class OwnMachine:
    """The `m` of a user's meaning. Each `..._if` is an early return: the first that holds wins."""

    def __init__(self, result_width: int) -> None:
        self.result_width = result_width

    def ub_if(self, condition: object, reason: str = "") -> None:
        """The op has undefined behavior where the condition holds."""
        self._leave_if("ub", as_condition(condition), _words(reason, "an operand is not allowed"))

    def poison_if(self, condition: object, reason: str = "") -> None:
        """The op gives poison where the condition holds."""
        words = _words(reason, "an operand is not allowed")
        self._leave_if("poison", as_condition(condition), words)

    def unspecified_if(self, condition: object, reason: str = "") -> None:
        """The op gives some number where the condition holds: any, but the same at every use."""
        words = _words(reason, "the result is unspecified")
        self._leave_if("unspecified", as_condition(condition), words)

    def abort_if(self, condition: object, reason: str = "") -> None:
        """The program stops with this message where the condition holds."""
        self._leave_if("abort", as_condition(condition), _words(reason, "a check failed"))

    def choose(self, condition: object, if_true: object, if_false: object) -> object:
        """One of two values. Both are computed."""
        known = [each.width for each in (if_true, if_false) if isinstance(each, Term)]
        width = known[0] if known else self.result_width
        a, b = as_term(if_true, width), as_term(if_false, width)
        return terms.chosen(as_condition(condition), a, b)

    def constant(self, number: int, width: int) -> Term:
        """Needed only where nothing else tells the width of a Python int."""
        return as_term(number, width, wraps=True)

    def _leave_if(self, outcome: Outcome, condition: Term, reason: str) -> None:
        raise NotImplementedError

    def __getattr__(self, name: str) -> object:
        known = [each for each in dir(self) if not each.startswith("_")]
        if name in ("loop", "when", "generate"):
            raise InvalidRequest(f"an op on integers has m.{name} only with strict=False.")
        hint = suggestion(name, known) or f" It has {', '.join(known)}."
        raise AttributeError(f"m has no {name}.{hint}")


def _words(reason: object, default: str) -> str:
    if not isinstance(reason, str):
        raise InvalidRequest(f'a reason is text, such as "division by zero"; not {reason!r}.')
    return reason or default


def one_for_each(returned: object, count: int) -> list[object]:
    """What a function returned, as a list of so many values."""
    is_tuple = isinstance(returned, tuple)
    values = [*returned] if isinstance(returned, tuple) else [] if returned is None else [returned]
    if len(values) != count:
        wanted = ["nothing", "one value", f"a tuple of {count} values"][min(count, 2)]
        found = f"a tuple of {len(values)}" if is_tuple else "one" if values else "nothing"
        raise InvalidRequest(f"by its types this must return {wanted}, but it returns {found}.")
    return values


def integer_result(given: object, width: int) -> Term:
    term = as_term(given, width)
    if term.width != width:
        raise InvalidRequest(
            f"an i{width} is wanted, but this gives an i{term.width}. Change the op's types, or "
            "the width of the value, with .resize(width)."
        )
    return term


@record
class _Exit:
    outcome: Outcome
    # It holds only where no earlier one does.
    condition: Term
    reason: str
    # Whether the engines need help to find out if poison may set it off.
    needs_search: bool


class _Recorder(OwnMachine):
    """One run of the user's function, for operands of some widths."""

    def __init__(self, operands: Sequence[Term], result_widths: Sequence[int]) -> None:
        super().__init__(result_widths[0])
        self._operands, self._result_widths = operands, result_widths
        self._exits: list[_Exit] = []

    def _leave_if(self, outcome: Outcome, condition: Term, reason: str) -> None:
        # UB hides whatever else happens, so no later condition need exclude it.
        for earlier in self._exits:
            if earlier.outcome != "ub":
                condition &= ~earlier.condition
        needs_search = outcome == "ub" and not terms.tests_only_extremes(condition)
        self._exits.append(_Exit(outcome, condition, reason, needs_search))

    def _finish(self, returned: object) -> None:
        given = one_for_each(returned, len(self._result_widths))
        results = list(map(integer_result, given, self._result_widths))
        conditions = [each.condition for each in self._exits]
        self._evaluate = terms.evaluator([*conditions, *results], self._operands)

    def _formula(self, m: Machine, *operands: Bits) -> tuple[Bits, ...]:
        values = self._evaluate(operands)
        for exit, holds in zip(self._exits, values, strict=False):
            if exit.outcome == "ub":
                m.ub_if(holds, exit.reason)
            elif exit.outcome == "poison":
                m.poison_if(holds, exit.reason)
        return tuple(values[len(self._exits) :])

    def _holds(self, which: int, m: Machine, *operands: Bits) -> Bits:
        return self._evaluate(operands)[which]


class OnNumbers:
    """`widths_of` gives the widths of all results, from those of the operands and the first."""

    def __init__(
        self, call: Call, widths_of: Callable[[Sequence[int], int], Sequence[int]], signed: bool
    ) -> None:
        @lru_cache(256)
        def recorded(
            widths: tuple[int, ...], result_width: int, attributes: tuple[tuple[str, Hashable], ...]
        ) -> _Recorder:
            operands = [Term(width, signed=signed and width > 1) for width in widths]
            recorder = _Recorder(operands, widths_of(widths, result_width))
            call(recorder, operands, dict(attributes), recorder._finish)
            return recorder

        self._recorded = recorded

    def formula(self, m: Machine, /, *operands: Bits, **attributes: Hashable) -> tuple[Bits, ...]:
        """What a folder sees. For an unspecified result, that is one of those allowed."""
        widths = tuple(each.width for each in operands)
        return self._recorded(widths, m.result_width, (*attributes.items(),))._formula(m, *operands)

    def steps(
        self, flow: Flow, operands: Sequence[SymbolicValue], types: Sequence[Type]
    ) -> list[SymbolicValue]:
        """The formula, and then the outcomes that a formula cannot state."""
        widths = tuple(_width(each.type) for each in operands)
        recorder = self._recorded(widths, _width(types[0]), (*flow.op.attributes.items(),))
        results = flow.compute(recorder._formula, operands, *types)
        frozen: dict[int, SymbolicValue] = {}

        def with_numbers(condition: Term) -> list[SymbolicValue]:
            """Poison may do whatever some number in its place would. So try them all."""
            tested = {leaf._serial for leaf in terms.leaves_of(condition)}
            pairs = list(zip(recorder._operands, operands, strict=True))
            for leaf, operand in pairs:
                if leaf._serial in tested and leaf._serial not in frozen:
                    frozen[leaf._serial] = flow.freeze(operand)
            return [frozen.get(leaf._serial) or flow.number(0, each.type) for leaf, each in pairs]

        for which, exit in enumerate(recorder._exits):
            holds = partial(recorder._holds, which)
            if exit.needs_search:
                flow.ub_if(flow.compute(holds, with_numbers(exit.condition), I1)[0], exit.reason)
            elif exit.outcome == "abort":
                (fails,) = flow.compute(holds, with_numbers(exit.condition), I1)
                with flow.only_if(fails):
                    flow.abort(exit.reason)
            elif exit.outcome == "unspecified":
                (is_open,) = flow.compute(holds, operands, I1)
                results = [_any_number_if(flow, is_open, result) for result in results]
        return results


def _width(type: Type) -> int:
    assert isinstance(type, IntegerType)
    return type.width


def _any_number_if(flow: Flow, is_open: SymbolicValue, usual: SymbolicValue) -> SymbolicValue:
    """The execution forks over all numbers only where it has to."""
    anything, zero = flow.constant(usual.type, "poison"), flow.constant(usual.type, 0)
    some = flow.freeze(flow.select(is_open, anything, zero))
    return flow.select(is_open, some, usual)
