"""What SPIR-V's ops on vectors, arrays and structs mean."""

from __future__ import annotations

from dataclasses import replace
from functools import reduce
from operator import and_, or_

from ukernel.dialects.common import elements
from ukernel.dialects.common.elements import length_of
from ukernel.dialects.vector_lanes import result_of
from ukernel.ir.dialect_types import Composite, holds_booleans, part_at
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op
from ukernel.ir.rules import (
    require,
    require_counts,
    require_one_type,
    require_types,
    same_in_and_out,
    show_types,
)
from ukernel.ir.types import I1, Type, VectorType, element_of, parts_of
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory import access

# In a shuffle, it stands for an element that comes from nowhere.
_NO_SOURCE = 0xFFFFFFFF


def _construction(op: Op) -> None:
    require_counts(op, None, 1)
    type, given = op.result.type, [operand.type for operand in op.operands]
    require(isinstance(type, Composite), op, f"{op.spelling} gives a composite, not {type}.")
    if isinstance(type, VectorType) and len(given) > 1:
        given = [part for each in given for part in _lanes(each)]
    message = f"{type} holds {show_types(parts_of(type))}, but here it gets {show_types(given)}."
    require(tuple(given) == parts_of(type), op, message)


def _lanes(type: Type) -> tuple[Type, ...]:
    return parts_of(type) if isinstance(type, VectorType) else (type,)


@on_values("struct", _construction)
def construct(flow: Flow, *parts: SymbolicValue) -> SymbolicValue:
    """A composite with these parts. A vector may also be joined from shorter ones."""
    return flow.assemble(flow.op.result.type, map(flow.use, parts))


def _indices(op: Op) -> tuple[int, ...]:
    indices = op.attributes.get("indices", ())
    assert isinstance(indices, tuple)
    return indices


def _part(op: Op) -> tuple[Type, slice]:
    return part_at(op.operands[0].type, _indices(op), op.position)


def _extraction(op: Op) -> None:
    require_counts(op, 1, 1)
    require_types(op.results, [_part(op)[0]], op, "that part is")


@on_values("extractvalue", _extraction)
def extract(flow: Flow, composite: SymbolicValue, *, indices: tuple[int, ...]) -> SymbolicValue:
    """One part of a composite."""
    type, leaves = _part(flow.op)
    return SymbolicValue(type, composite.slots[leaves])


def _insertion(op: Op) -> None:
    require_counts(op, 2, 1)
    require_one_type(op, op.operands[:1] + op.results)
    require_types(op.operands[1:], [_part(op)[0]], op, "that part is")


@on_values("insertvalue", _insertion)
def insert(
    flow: Flow, composite: SymbolicValue, part: SymbolicValue, *, indices: tuple[int, ...]
) -> SymbolicValue:
    """The composite with one part replaced."""
    slots = list(flow.use(composite).slots)
    slots[_part(flow.op)[1]] = flow.use(part).slots
    return SymbolicValue(composite.type, tuple(slots))


def _is_below(m: Machine, index: Bits, *, length: int) -> Bits:
    return index < length


def _require_inside(flow: Flow, vector: SymbolicValue, index: SymbolicValue) -> None:
    if flow.semantics.bounds != "poison":
        (inside,) = flow.compute(_is_below, [index], I1, length=len(vector.slots))
        reason = "an index lies beyond the end of the vector"
        access.within_bounds(flow, inside, reason, lambda: None)


@on_values("extractelement", elements.extract_element.type_rule)
def extract_dynamic(flow: Flow, vector: SymbolicValue, index: SymbolicValue) -> SymbolicValue:
    """The element at an index. An index that may lie beyond the end is UB."""
    _require_inside(flow, vector, index)
    element: SymbolicValue = elements.extract_element.function(flow, vector, index)
    return element


@on_values("insertelement", elements.insert_element.type_rule)
def insert_dynamic(
    flow: Flow, vector: SymbolicValue, element: SymbolicValue, index: SymbolicValue
) -> SymbolicValue:
    """The vector with one element replaced. An index that may lie beyond the end is UB."""
    _require_inside(flow, vector, index)
    changed: SymbolicValue = elements.insert_element.function(flow, vector, element, index)
    return changed


def _shuffling(op: Op) -> None:
    require_counts(op, 2, 1)
    count = sum(length_of(vector, op) for vector in op.operands)
    for at in _indices(op):
        require(at < count or at == _NO_SOURCE, op, f"there is no element {at} among {count}.")
    for vector in op.operands:
        wanted = VectorType((len(_indices(op)),), element_of(vector.type))
        require_types(op.results, [wanted], op, "this shuffle gives")


@on_values("shuffle", _shuffling)
def shuffle(
    flow: Flow, first: SymbolicValue, second: SymbolicValue, *, indices: tuple[int, ...]
) -> SymbolicValue:
    """The elements that the indices name, counting through both vectors."""
    if _NO_SOURCE in indices:
        raise NotModeled("an element with no source is not modeled.", flow.op.position)
    lanes = [*flow.parts(flow.use(first)), *flow.parts(flow.use(second))]
    return result_of(flow, (lanes[at] for at in indices))


def _vote(op: Op) -> None:
    require_counts(op, 1, 1)
    length_of(op.operands[0], op)
    require_types(op.results, [I1], op, f"{op.spelling} gives")


@on_values("any", _vote)
def any_true(flow: Flow, vector: SymbolicValue) -> list[SymbolicValue]:
    """Whether any element is true."""
    return flow.compute(lambda m, *lanes: reduce(or_, lanes), [vector], I1)


@on_values("all", _vote)
def all_true(flow: Flow, vector: SymbolicValue) -> list[SymbolicValue]:
    """Whether every element is true."""
    return flow.compute(lambda m, *lanes: reduce(and_, lanes), [vector], I1)


def _repacking(op: Op) -> None:
    require_counts(op, 1, 1)
    type = op.result.type
    require(not holds_booleans(type), op, f"{op.spelling} cannot give {type}.")
    elements.repack.type_rule(op)


repack = replace(elements.repack, type_rule=_repacking)


@on_values("copy_object", same_in_and_out)
def copy(flow: Flow, value: SymbolicValue) -> SymbolicValue:
    """The operand. A copy of an undefined value is just as undefined."""
    return value
