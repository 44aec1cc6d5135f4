"""Narrowing: the same code on fewer bits, so that every input can be shown.

Constants keep their roles: the largest i32 becomes the largest i4. The result is another program,
which proves nothing about the original.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

from ukernel.ir import types as ir
from ukernel.ir.errors import InvalidRequest
from ukernel.ir.nodes import Function, Module, Op, Value
from ukernel.ir.promises import PromiseList, Promises
from ukernel.ir.queries import values_in
from ukernel.ir.rules import types_of
from ukernel.rewriting.ops import OpBuilder

_SHIFTS = {"shl", "lshr", "ashr", "fshl", "fshr", "ushl.sat", "sshl.sat"}


def narrow(module: Module, bits: int) -> str:
    """Narrow the module in place, and say which widths became which."""
    narrowing = _Narrowing(module, bits)
    changes = ", ".join(f"i{old} to i{new}" for old, new in narrowing.widths.items() if old != new)
    functions = narrowing.functions
    if any(ir.holds_pointers(value.type) for f in functions for value in _values_in(f)):
        why = "its pointers count bytes, which would not shrink; mem2reg may remove them"
    elif changes:
        narrowing.run()
        return changes
    elif any(ir.is_index(type) for f in functions for type in f.argument_types):
        why = f"an index always has {module.layout.index_width}"
    else:
        why = "its integers are no wider than that"
    raise InvalidRequest(f"this program cannot be narrowed to {bits} bits: {why}.")


class _Narrowing:
    """The widest argument gets `bits` bits, and the other integer types shrink in proportion."""

    def __init__(self, module: Module, bits: int) -> None:
        self.functions = list(module.functions.values())
        types = [value.type for function in self.functions for value in _values_in(function)]
        arguments = [type for function in self.functions for type in function.argument_types]
        scale = max(_widths(arguments) - {1} or _widths(types), default=1)
        self.widths = {1: 1}
        # A cast must still widen or narrow, so distinct widths stay distinct and in order.
        for width in sorted(_widths(types + arguments) - {1}):
            share = round(width * min(bits, scale) / scale)
            self.widths[width] = min(width, max(share, max(self.widths.values()) + 1))

    def run(self) -> None:
        for function in self.functions:
            for op in list(function.body.walk()):
                self._narrow_amount(op)
            for op in _ops_in(function):
                self._narrow_numbers(op)
            function.promises = self._promises(
                function.promises, function.argument_types, function.result_types
            )
            function.argument_types = tuple(map(self._type, function.argument_types))
            function.result_types = tuple(map(self._type, function.result_types))
            for value in _values_in(function):
                value.type = self._type(value.type)

    def _type(self, type: ir.Type) -> ir.Type:
        if isinstance(type, ir.StructType):
            return replace(type, fields=tuple(map(self._type, type.fields)))
        if isinstance(type, ir.ArrayType | ir.Shaped):
            return replace(type, element=self._type(type.element))
        if isinstance(type, ir.IndexType) or not isinstance(type, ir.IntegerType):
            return type
        return ir.IntegerType(self.widths.get(type.width, type.width))

    def _narrow_amount(self, op: Op) -> None:
        """A shift amount names a bit's position, so it shrinks unlike other constants."""
        amount = op.operands[-1] if op.name in _SHIFTS else None
        if amount is None or amount.op is None or amount.meaning != "constant":
            return
        if type(lane := ir.element_of(amount.type)) is ir.IntegerType:
            written = amount.op.attributes["value"]
            places = _each(written, lambda at, number: self._place(number, lane.width))
            if places != _each(written, lambda at, number: self._number(number, lane)):
                own = OpBuilder(op).op("constant", type=amount.type, value=places)
                op.operands = (*op.operands[:-1], own)

    def _narrow_numbers(self, op: Op) -> None:
        if op.name == "constant" and (leaves := ir.leaf_types(ir.element_of(op.result.type))):
            op.attributes["value"] = _each(
                op.attributes["value"], lambda at, n: self._number(n, leaves[at % len(leaves)])
            )
        if isinstance(cases := op.attributes.get("cases"), tuple):
            tested = op.operands[0].type
            op.attributes["cases"] = tuple(self._number(case, tested) for case in cases)
        op.promises = self._promises(op.promises, types_of(op.operands), types_of(op.results))

    def _place(self, place: int, width: int) -> int:
        """The position of a bit in the narrow type. One past the top stays past the top."""
        bits = self.widths[width]
        if place >= width - 1:
            return bits - (place < width)
        if place in self.widths:
            return min(self.widths[place], bits - 1)
        if place <= bits // 2:
            return place
        return min(max(round(place * bits / width), bits // 2), bits - 1)

    def _number(self, number: int, type: ir.Type) -> int:
        if not isinstance(type, ir.IntegerType) or isinstance(type, ir.IndexType):
            return number
        width, bits = type.width, self.widths[type.width]
        value, size = ir.as_signed(number, width), 1 << bits
        if -size // 2 <= value < size // 2 or value == bits:
            return value % size
        # The extremes, masks and single bits are all a power of two, give or take a little.
        for sign, offset in ((s, o) for o in (0, -1, 1, -2) for s in (1, -1)):
            power = sign * (value - offset)
            if power > 0 and power.bit_count() == 1:
                return ((sign << self._place(power.bit_length() - 1, width)) + offset) % size or 1
        magnitude = abs(value) % (size // 2) or size // 2 - 1
        return (magnitude if value > 0 else -magnitude) % size

    def _promises(
        self, promises: Promises, arguments: Sequence[ir.Type], results: Sequence[ir.Type]
    ) -> Promises:
        def narrowed(some: PromiseList, type: ir.Type) -> PromiseList:
            kept = []
            for promise in some:
                if isinstance(promise.detail, tuple):
                    low, high = (self._number(end, ir.element_of(type)) for end in promise.detail)
                    kept += [replace(promise, detail=(low, high))] if low != high else []
                else:
                    kept.append(promise)
            return tuple(kept)

        result = narrowed(promises.result, results[0]) if results else ()
        return Promises(promises.whole, result, tuple(map(narrowed, promises.arguments, arguments)))


def _each(numbers: Hashable, change: Callable[[int, int], int]) -> Hashable:
    """A constant has one number, or one for each element. `change` takes its place too."""
    if isinstance(numbers, tuple):
        return tuple(change(at, number) for at, number in enumerate(numbers))
    assert isinstance(numbers, int)
    return change(0, numbers)


def _ops_in(function: Function) -> list[Op]:
    """Every op, literals included."""
    ops = list(function.body.walk())
    for op in ops:
        ops += [value.op for value in op.used_values() if value.op and value.is_literal]
    return list(dict.fromkeys(ops))


def _values_in(function: Function) -> list[Value]:
    results = (result for op in _ops_in(function) for result in op.results)
    return list(dict.fromkeys([*values_in(function.body), *results]))


def _widths(types: Sequence[ir.Type]) -> set[int]:
    """Of the integers in these types. A float or an index keeps its width."""
    widths = set()
    for each in types:
        if isinstance(each, ir.StructType):
            widths |= _widths(each.fields)
        elif isinstance(each, ir.ArrayType | ir.Shaped):
            widths |= _widths([each.element])
        elif isinstance(each, ir.IntegerType) and not isinstance(each, ir.IndexType):
            widths.add(each.width)
    return widths
