"""Constant folding, and where undef and poison can be, as in LLVM's ValueTracking."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

from ukernel.ir.nodes import Constant, Function, Op, Value
from ukernel.ir.promises import find
from ukernel.ir.queries import block_of, region_of
from ukernel.ir.rules import width_of
from ukernel.ir.types import I64, FloatType, IntegerType, PointerType, Type, element_of
from ukernel.semantics.algebra import INTS
from ukernel.semantics.machine import Formula, formula_for

# The ops on whole values that give only numbers, or parts of their operands.
_HARMLESS = {"constant", "zero", "select", "struct", "extractvalue", "insertvalue"}


def evaluate(op: Op, numbers: Sequence[int]) -> list[int] | Literal["poison", "UB"]:
    """Constant folding: what an op on plain numbers gives for these operands."""
    results, machine = _formula(op, flags=True).evaluate(INTS, numbers)
    if any(held for held, _ in machine.ub):
        return "UB"
    return "poison" if any(held for held, _ in machine.poison) else results


def is_on_integers(op: Op) -> bool:
    """Whether `evaluate` can fold it: no float, vector or pointer is involved."""
    is_plain = all(isinstance(value.type, IntegerType) for value in (*op.operands, *op.results))
    return op.definition.meaning.on_numbers and is_plain


def keeps_numbers(op: Op, *, flags: bool = True) -> bool:
    """Whether plain operands give a plain result. LLVM asks `canCreateUndefOrPoison`.

    With `flags=False` the answer is for the op without its flags, such as nsw.
    """
    if any(find(part, "range") for part in (op.promises.result, *op.promises.arguments)):
        return False
    if not op.definition.meaning.on_numbers:
        return op.name in _HARMLESS or op.traits.passes_on
    # The sign of a zero and the bits of a NaN may be left open.
    if any(isinstance(lane, FloatType) for lane in _element_types([*op.operands, *op.results])):
        return False
    # Count the conditions under which its meaning gives poison. A small shift rules one out.
    risks = len(_formula(op, flags).conditions.poison)
    match op:
        case Op("shl" | "lshr" | "ashr", (_, Constant(amount))) if amount < width_of(op.result, op):
            risks -= 1
    return risks == 0


def is_well_defined(value: Value) -> bool:
    """Whether it is certain to be one number: LLVM's isGuaranteedNotToBeUndefOrPoison."""
    pending, seen = [value], {value}
    for each in pending:
        if (sources := _sources(each)) is None:
            return False
        # A loop that is entered with numbers, and makes numbers of them, holds only numbers.
        pending += [source for source in dict.fromkeys(sources) if source not in seen]
        seen.update(sources)
    return True


class WellDefinedValues:
    """`value in it` is `is_well_defined(value)`, for a pass that asks about many: each value is
    looked at once. A pass only refines values, so a yes stays true while it runs."""

    def __init__(self) -> None:
        self._known: dict[Value, bool] = {}
        self._dependents: dict[Value, list[Value]] = defaultdict(list)

    def __contains__(self, value: Value) -> bool:
        pending, doubtful = [value], []
        for each in pending:
            if each not in self._known:
                self._known[each] = True
                sources = _sources(each)
                if sources is None or not all(self._known.get(s, True) for s in sources):
                    doubtful.append(each)
                for source in sources or ():
                    self._dependents[source].append(each)
                    pending.append(source)
        for each in doubtful:
            if self._known.get(each):
                self._known[each] = False
                doubtful += self._dependents[each]
        return self._known[value]

    def reconsider(self, value: Value) -> None:
        """The value is about to change or be replaced, so a no that rests on it may not hold."""
        pending = [value]
        for each in pending:
            if self._known.get(each) is False:
                del self._known[each]
                pending += self._dependents.pop(each, ())


def _sources(value: Value) -> Sequence[Value] | None:
    """Values such that, if all are well defined, this one is. None if it may fail by itself."""
    if op := value.op:
        if op.name == "freeze" or find(op.promises.result, "noundef"):
            return []
        if op.name in ("if", "index_switch"):
            return [region.entry.ops[-1].operands[op.results.index(value)] for region in op.regions]
        return op.operands if keeps_numbers(op) else None
    block = block_of(value)
    index, owner = block.arguments.index(value), region_of(block).owner
    if block is not region_of(block).entry:
        return [edge.arguments[index] for edge in block.arrivals]
    promised = isinstance(owner, Function) and find(owner.promises.of_argument(index), "noundef")
    return [] if promised else None


def _formula(op: Op, flags: bool) -> Formula:
    attributes = {k: v for k, v in op.attributes.items() if flags or k not in op.definition.flags}
    function = op.definition.meaning.function
    operands, results = _element_types(op.operands), _element_types(op.results)
    return formula_for(function, attributes, operands, results)


def _element_types(values: Sequence[Value]) -> list[Type]:
    """The types that a meaning on numbers sees. Pointers are compared as numbers."""
    elements = [element_of(value.type) for value in values]
    return [I64 if isinstance(element, PointerType) else element for element in elements]
