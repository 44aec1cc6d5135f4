"""The `build` that a learner's pass makes ops with. It refuses an invalid op on the spot."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import partialmethod

from ukernel.dialects.common.comparisons import PREDICATES
from ukernel.ir import rewriting
from ukernel.ir.errors import InvalidRequest, suggestion
from ukernel.ir.nodes import Op, Value
from ukernel.ir.registry import definitions
from ukernel.ir.types import I1, IntegerType, Type, element_of, leaf_widths, with_element

Operand = Value | int


class Builder:
    """Makes ops just before one op, in its language. A plain int takes the type beside it."""

    def __init__(self, anchor: Op, on_change: Callable[[], None] = lambda: None) -> None:
        self._anchor, self._on_change = anchor, on_change
        self._made: list[Op] = []

    def op(self, meaning: str, *operands: Operand, **flags: bool) -> Value:
        """Any op whose operands and result have one type, such as "umin" or "ctpop"."""
        type = self._type_of(*operands)
        return self._make(meaning, [self._value(each, type) for each in operands], type, flags)

    add = partialmethod(op, "add")
    sub = partialmethod(op, "sub")
    mul = partialmethod(op, "mul")
    udiv = partialmethod(op, "udiv")
    sdiv = partialmethod(op, "sdiv")
    urem = partialmethod(op, "urem")
    srem = partialmethod(op, "srem")
    shl = partialmethod(op, "shl")
    lshr = partialmethod(op, "lshr")
    ashr = partialmethod(op, "ashr")
    and_ = partialmethod(op, "and")
    or_ = partialmethod(op, "or")
    xor = partialmethod(op, "xor")
    freeze = partialmethod(op, "freeze")

    def icmp(self, predicate: str, a: Operand, b: Operand, **flags: bool) -> Value:
        if predicate not in PREDICATES:
            raise InvalidRequest(f"icmp starts with one of {', '.join(PREDICATES)}.")
        operands = [self._value(each, self._type_of(a, b)) for each in (a, b)]
        return self._make(
            "icmp", operands, with_element(operands[0].type, I1), flags, predicate=predicate
        )

    def select(self, condition: Operand, if_true: Operand, if_false: Operand) -> Value:
        type = self._type_of(if_true, if_false)
        arms = [self._value(arm, type) for arm in (if_true, if_false)]
        return self._make("select", [self._value(condition, I1), *arms], type, {})

    def _cast(self, meaning: str, value: Value, to: Type | int, **flags: bool) -> Value:
        operand = self._value(value, self._type_of(value))
        type = with_element(operand.type, _type(to)) if isinstance(to, int) else _type(to)
        return self._make(meaning, [operand], type, flags)

    zext = partialmethod(_cast, "zext")
    sext = partialmethod(_cast, "sext")
    trunc = partialmethod(_cast, "trunc")

    def constant(self, number: int, type: Type | int | None = None) -> Value:
        """It has the type of the op at hand, unless a type or a width is given. It wraps."""
        type = self._type_of() if type is None else _type(type)
        if not isinstance(number, int) or not rewriting.has_constants(type):
            raise InvalidRequest(f"{number!r} cannot be a constant of type {type}.")
        (width,) = leaf_widths(element_of(type))
        return self._make("constant", [], type, {}, value=number % (1 << width))

    def poison(self, type: Type | int | None = None) -> Value:
        return self._make("poison", [], self._type_of() if type is None else _type(type), {})

    def undef(self, type: Type | int | None = None) -> Value:
        return self._make("undef", [], self._type_of() if type is None else _type(type), {})

    def __getattr__(self, name: str) -> object:
        known = [each for each in dir(self) if not each.startswith("_")]
        hint = suggestion(name, known) or f" It has {', '.join(known)}."
        raise AttributeError(f"the builder has no {name}.{hint}")

    def _type_of(self, *operands: Operand) -> Type:
        values = [each for each in (*operands, *self._anchor.results) if isinstance(each, Value)]
        if not values:
            raise InvalidRequest("the type is not known here. Use build.constant(number, width).")
        return values[0].type

    def _value(self, given: object, type: Type) -> Value:
        if isinstance(given, int):
            return self.constant(given, type)
        return value_in(self._anchor, given)

    def _make(
        self,
        meaning: str,
        operands: list[Value],
        type: Type,
        flags: dict[str, bool],
        **attributes: Hashable,
    ) -> Value:
        language = self._anchor.definition.language
        known = {each.meaning.name for each in definitions(language).values()}
        if meaning not in known:
            hint = suggestion(str(meaning), known)
            raise InvalidRequest(f"{language.value} has no op that means {meaning!r}.{hint}")
        attributes |= {flag: True for flag, is_set in flags.items() if is_set}
        value = rewriting.Builder(self._anchor).op(meaning, *operands, type=type, **attributes)
        op = value.op
        assert op is not None
        self._made.append(op)
        for flag in flags:
            if flags[flag] and flag not in op.definition.flags:
                allowed = ", ".join(op.definition.flags) or "none"
                raise InvalidRequest(f"{op.spelling} has no flag {flag}. It takes {allowed}.")
        op.definition.meaning.type_rule(op)
        self._on_change()
        return value


def value_in(anchor: Op, given: object) -> Value:
    """The value that a learner means, if the anchor's function has it. An op means its result."""
    if isinstance(given, Op) and len(given.results) == 1:
        given = given.result
    if not isinstance(given, Value):
        raise InvalidRequest(f"a value or an int is needed here, not {given!r}.")
    if block := given.block:
        is_erased = given.op is not None and given.op not in block.ops
        if is_erased or block.ops[-1].function is not anchor.function:
            raise InvalidRequest(f"{given} has been erased, or belongs to another function.")
    return given


def _type(given: object) -> Type:
    if isinstance(given, int) and given > 0:
        return IntegerType(given)
    if not isinstance(given, Type):
        raise InvalidRequest(f"a type is a width such as 8, or x.type; not {given!r}.")
    return given
