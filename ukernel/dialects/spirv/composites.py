"""SPIR-V's ops on composites, which are vectors, arrays and structs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import and_, or_

from ukernel.dialects.common import elements
from ukernel.dialects.common.elements import length_of, result_of
from ukernel.dialects.spirv import spellings
from ukernel.dialects.spirv.spellings import BOOLEANS, COMPOSITES, INTEGERS, ONE_INTEGER, spelled
from ukernel.ir import rules
from ukernel.ir.dialect_types import Composite, holds_booleans, part_at
from ukernel.ir.nodes import Op
from ukernel.ir.rules import require
from ukernel.ir.traits import NO_EFFECTS, PURE
from ukernel.ir.types import I1, I32, Type, VectorType, as_signed, element_of, parts_of
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory import access
from ukernel.syntax.mlir.directives import Attribute
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.reader import Reader
from ukernel.syntax.spirv.form import InstructionForm

# In a shuffle, this index asks for an undefined element.
_NO_SOURCE = 0xFFFFFFFF
# With a vector of two i8 as an argument, a specimen would have too many inputs to try them all.
_GIVEN_V = "%v = spirv.Constant dense<[1, 2]> : vector<2xi8>\n%r = "


class _Indices(Attribute):
    """`[0 : i32, 1 : i32]`"""

    def parse(self, reader: Reader, draft: Draft) -> tuple[int, ...]:
        start, numbers = reader.tokens.current, reader.tokens.bracketed("[", reader.values.number)
        if any(number.type != I32 for number in numbers):
            raise start.invalid("each number here must be an i32, as in [0 : i32].")
        return tuple(number.unsigned for number in numbers)

    def spell(self, value: Sequence[int]) -> str:
        return f"[{', '.join(f'{as_signed(index, 32)} : i32' for index in value)}]"


def _construction(op: Op) -> None:
    rules.require_counts(op, None, 1)
    type, given = op.result.type, [operand.type for operand in op.operands]
    require(isinstance(type, Composite), op, f"{op.spelling} gives a composite, not {type}.")
    if isinstance(type, VectorType) and len(given) > 1:
        given = [part for each in given for part in _element_types(each)]
    wanted, found = rules.show_types(parts_of(type)), rules.show_types(given)
    message = f"{type} holds {wanted}, but here it gets {found}."
    require(tuple(given) == parts_of(type), op, message)


def _element_types(type: Type) -> tuple[Type, ...]:
    return parts_of(type) if isinstance(type, VectorType) else (type,)


@spelled(
    "CompositeConstruct",
    PURE,
    Format("parts* -> result", "$parts attr-dict `:` functional-type(operands, results)"),
    specimens=["%r = spirv.CompositeConstruct %a, %a : (i8, i8) -> vector<2xi8>"],
)
@on_values("struct", _construction)
def construct(flow: Flow, *parts: SymbolicValue) -> SymbolicValue:
    """A composite with these parts. A vector may also be joined from shorter ones."""
    return flow.assemble(flow.op.result.type, map(flow.use, parts))


def _part(op: Op) -> tuple[Type, slice]:
    return part_at(op.operands[0].type, rules.numbers_of(op, "indices"), op.position)


def _extraction(op: Op) -> None:
    rules.require_counts(op, 1, 1)
    rules.require_types(op.results, [_part(op)[0]], op, "that part is")


@spelled(
    "CompositeExtract",
    PURE,
    Format(
        "composite -> result",
        "$composite `` $indices `:` type($composite)",
        indices=_Indices(),
        result=lambda composite, indices, draft: part_at(composite, indices, draft.position)[0],
    ),
    InstructionForm(values=1, numbers="indices"),
    takes=COMPOSITES,
    specimens=["%r = spirv.CompositeExtract %mask[0 : i32] : vector<2xi1>"],
)
@on_values("extractvalue", _extraction)
def extract(flow: Flow, composite: SymbolicValue, *, indices: tuple[int, ...]) -> SymbolicValue:
    """One part of a composite."""
    type, leaves = _part(flow.op)
    return SymbolicValue(type, composite.slots[leaves])


def _insertion(op: Op) -> None:
    rules.require_counts(op, 2, 1)
    rules.require_one_type(op, op.operands[:1] + op.results)
    rules.require_types(op.operands[1:], [_part(op)[0]], op, "that part is")


@spelled(
    "CompositeInsert",
    PURE,
    Format(
        "part, composite -> result",
        "$part `,` $composite `` $indices `:` type($part) `into` type($composite)",
        order="composite, part",
        indices=_Indices(),
        result="composite",
    ),
    InstructionForm(values=2, numbers="indices", swapped=True),
    specimens=[_GIVEN_V + "spirv.CompositeInsert %a, %v[0 : i32] : i8 into vector<2xi8>"],
)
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


_AT_INDEX = "$vector `[` $index `]` attr-dict `:` type($vector) `,` type($index)"
spellings.DIALECT.declared_in_mlir_22("pure", "VectorExtractDynamic VectorInsertDynamic")


@spelled(
    "VectorExtractDynamic",
    NO_EFFECTS,
    Format("vector, index -> result", _AT_INDEX, result=lambda vector: element_of(vector)),
    takes=ONE_INTEGER,
    specimens=[_GIVEN_V + "spirv.VectorExtractDynamic %v[%a] : vector<2xi8>, i8"],
)
@on_values("extractelement", elements.extract_element.type_rule)
def extract_dynamic(flow: Flow, vector: SymbolicValue, index: SymbolicValue) -> SymbolicValue:
    """The element at an index. An index that may lie beyond the end is UB."""
    _require_inside(flow, vector, index)
    element: SymbolicValue = elements.extract_element.function(flow, vector, index)
    return element


@spelled(
    "VectorInsertDynamic",
    NO_EFFECTS,
    Format(
        "vector, element, index -> result",
        f"$element `,` {_AT_INDEX}",
        element=lambda vector: element_of(vector),
        result="vector",
    ),
    takes=ONE_INTEGER,
    specimens=[_GIVEN_V + "spirv.VectorInsertDynamic %a, %v[%a] : vector<2xi8>, i8"],
)
@on_values("insertelement", elements.insert_element.type_rule)
def insert_dynamic(
    flow: Flow, vector: SymbolicValue, element: SymbolicValue, index: SymbolicValue
) -> SymbolicValue:
    """The vector with one element replaced. An index that may lie beyond the end is UB."""
    _require_inside(flow, vector, index)
    changed: SymbolicValue = elements.insert_element.function(flow, vector, element, index)
    return changed


def _shuffling(op: Op) -> None:
    rules.require_counts(op, 2, 1)
    count = sum(length_of(vector, op) for vector in op.operands)
    for at in rules.numbers_of(op, "indices"):
        require(at < count or at == _NO_SOURCE, op, f"there is no element {at} among {count}.")
    for vector in op.operands:
        wanted = VectorType((len(rules.numbers_of(op, "indices")),), element_of(vector.type))
        rules.require_types(op.results, [wanted], op, "this shuffle gives")


@spelled(
    "VectorShuffle",
    PURE,
    Format(
        "a, b -> result",
        "attr-dict $indices $a `,` $b `:` type(operands) `->` type($result)",
        indices=_Indices("components"),
    ),
    InstructionForm(values=2, numbers="indices"),
    takes=COMPOSITES,
    specimens=[
        _GIVEN_V + "spirv.VectorShuffle [0 : i32, 3 : i32] %v, %v "
        ": vector<2xi8>, vector<2xi8> -> vector<2xi8>"
    ],
)
@on_values("shuffle", _shuffling)
def shuffle(
    flow: Flow, first: SymbolicValue, second: SymbolicValue, *, indices: tuple[int, ...]
) -> SymbolicValue:
    """The elements that the indices name, counting through both vectors."""
    if _NO_SOURCE in indices:
        raise flow.op.not_modeled("an element with no source is not modeled.")
    lanes = [*flow.parts(flow.use(first)), *flow.parts(flow.use(second))]
    return result_of(flow, (lanes[at] for at in indices))


def _on_a_vector(op: Op) -> None:
    rules.require_counts(op, 1, 1)
    length_of(op.operands[0], op)
    rules.require_types(op.results, [I1], op, f"{op.spelling} gives")


@on_values("any", _on_a_vector)
def any_true(flow: Flow, vector: SymbolicValue) -> list[SymbolicValue]:
    """Whether any element is true."""
    return flow.compute(lambda m, *lanes: reduce(or_, lanes), [vector], I1)


@on_values("all", _on_a_vector)
def all_true(flow: Flow, vector: SymbolicValue) -> list[SymbolicValue]:
    """Whether every element is true."""
    return flow.compute(lambda m, *lanes: reduce(and_, lanes), [vector], I1)


for _name, _meaning in (("Any", any_true), ("All", all_true)):
    _specimen = spellings.assembly_specimen(
        f"%r = Op{_name} %bool %a", takes="%v2bool", gives="%bool"
    )
    spellings.define(_name, _meaning, PURE, None, takes=BOOLEANS, specimens=[_specimen])


def _repacking(op: Op) -> None:
    rules.require_counts(op, 1, 1)
    type = op.result.type
    require(not holds_booleans(type), op, f"{op.spelling} cannot give {type}.")
    elements.repack.type_rule(op)


class _Bitcast(Format):
    """Unlike the assembly, the dialect has no cast that changes nothing."""

    def check(self, op: Op) -> None:
        super().check(op)
        require(op.operands[0].type != op.result.type, op, f"{op.spelling} must change the type.")


spellings.define(
    "Bitcast",
    replace(elements.repack, type_rule=_repacking),
    PURE,
    _Bitcast("source -> result", "$source attr-dict `:` type($source) `to` type($result)"),
    takes=INTEGERS,
    specimens=[_GIVEN_V + "spirv.Bitcast %v : vector<2xi8> to i16"],
)
