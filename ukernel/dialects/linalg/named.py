"""linalg's named ops, such as linalg.matmul. The name implies the loops and the body."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ukernel.dialects.common import arithmetic, bitwise, casts, floats, unspecified_order
from ukernel.dialects.linalg import clauses, loop_nests
from ukernel.dialects.linalg.loop_nests import LINALG, NEST_TRAITS
from ukernel.ir.accesses import ShapedUse
from ukernel.ir.affine import AffineMap
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op, Region, Value
from ukernel.ir.queries import is_array, maps_of
from ukernel.ir.registry import Meaning
from ukernel.ir.rules import require, require_counts, show_types
from ukernel.ir.types import I1, INDEX, FloatType, IntegerType, Type
from ukernel.records import record
from ukernel.semantics.configurable_ub import compute_as_settled
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.form import Form
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader


class Operation(NamedTuple):
    meaning: Meaning
    operands: tuple[Formula, ...]
    type: Type


# A number stands for the element of the operand at that position.
Formula = int | Operation


def _formula_of(elements: Sequence[Type], unsigned: bool) -> Formula | None:
    """With one input it is copied, and with two their product is added to the output. Inputs
    are first converted to the type of the output. None if the types allow no such body."""
    *inputs, type = elements
    converted = [_converted(at, each, type, unsigned) for at, each in enumerate(inputs)]
    factors = tuple(each for each in converted if each is not None)
    if len(factors) < len(inputs):
        return None
    if len(factors) == 1:
        return factors[0]
    if type == INDEX or not isinstance(type, IntegerType | FloatType):
        return None
    times, plus = arithmetic.multiply, arithmetic.add
    if type == I1:
        times, plus = bitwise.bit_and, bitwise.bit_or
    elif isinstance(type, FloatType):
        times, plus = floats.multiply, floats.add
    return Operation(plus, (2, Operation(times, factors, type)), type)


def _converted(position: int, before: Type, after: Type, unsigned: bool) -> Formula | None:
    if before == after:
        return position
    match before, after:
        case _ if after == INDEX:
            return None
        case IntegerType(), IntegerType() if before == INDEX:
            cast = casts.signed_index_cast
        case IntegerType(old), IntegerType(new):
            extend = casts.zero_extend if unsigned else casts.sign_extend
            cast = extend if new > old else casts.truncate
        case FloatType(old), FloatType(new):
            cast = floats.extend if new > old else floats.truncate
        case FloatType(), IntegerType():
            cast = floats.to_unsigned if unsigned else floats.to_signed
        case IntegerType(), FloatType() if before != INDEX:
            cast = floats.from_unsigned if unsigned else floats.from_signed
        case _:
            return None
    return Operation(cast, (position,), after)


def _spells_out(body: Region, formula: Formula) -> bool:
    """Whether a body computes just this formula, and does nothing else."""
    if len(body.blocks) != 1 or not body.entry.ops:
        return False
    *ops, last = body.entry.ops
    unmatched: set[Op] = set(ops)

    def matches(value: Value, part: Formula) -> bool:
        if isinstance(part, int):
            return value in body.entry.arguments[part : part + 1]
        op = value.op
        if op is None or op not in unmatched or op.attributes:
            return False
        unmatched.remove(op)
        outline = (op.definition.meaning, len(op.operands), value.type)
        return outline == (part.meaning, len(part.operands), part.type) and all(
            map(matches, op.operands, part.operands)
        )

    is_yield = last.spelling == "linalg.yield" and len(last.operands) == 1
    return is_yield and matches(last.operands[0], formula) and not unmatched


def _run_formula(flow: Flow, operands: Sequence[SymbolicValue]) -> list[SymbolicValue]:
    """Run at each point the body that the op's name implies."""
    op = flow.op
    formula = _formula_of(loop_nests.elements_in(op.operands), bool(op.attributes.get("unsigned")))
    assert formula is not None
    reads = [True, True, True] if len(operands) == 3 else [True, False]

    def run(elements: list[SymbolicValue], trips: Sequence[SymbolicValue]) -> list[SymbolicValue]:
        total, along = _apply(flow, formula, elements), loop_nests.reduced_along(op, -1, trips)
        if along and isinstance(formula, Operation) and isinstance(formula.type, FloatType):
            summands = [_apply(flow, operand, elements) for operand in formula.operands]
            total = unspecified_order.reduced_in_any_order(flow, total, along, summands)
        return [total]

    return loop_nests.run_nest(flow, operands, reads, run)


def _apply(flow: Flow, formula: Formula, elements: Sequence[SymbolicValue]) -> SymbolicValue:
    if isinstance(formula, int):
        return elements[formula]
    operands = [_apply(flow, operand, elements) for operand in formula.operands]
    return compute_as_settled(flow, formula.meaning.function, operands, [formula.type])[0]


def _drop_body(draft: Draft) -> None:
    """The generic form spells out the body. MLIR would run any body, so we check that it is the
    implied one before we drop it."""
    elements = loop_nests.elements_in(draft.operands)
    formula = _formula_of(elements, bool(draft.attributes.get("unsigned")))
    if formula is None:
        raise draft.invalid(f"cannot work on elements of {show_types(elements)}.")
    if draft.regions and not (len(draft.regions) == 1 and _spells_out(draft.regions[0], formula)):
        message = f"a {draft.definition.spelling} with an unusual body is not modeled."
        raise NotModeled(message, draft.position)
    draft.regions = []


def _without_body(op: Op) -> None:
    require_counts(op, None, None)
    loop_nests.loop_nest(op)


_named_op = partial(
    LINALG.op, traits=NEST_TRAITS, rule=_without_body, shaped=ShapedUse(takes_any_layout=True)
)
_CASTS = ("cast_signed", "cast_unsigned")


def _require_body(draft: Draft) -> None:
    if not draft.regions:
        raise draft.invalid("needs its body in the generic form.")


@record
class _Named(Form):
    """`ins(...) outs(...) -> type`. Without `maps`, it copies its one input to its out."""

    maps: tuple[AffineMap, ...] = ()
    # Whether it takes the attribute `cast`, which can ask to convert its inputs as unsigned.
    casts: bool = False

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.properties.read_if_any()
        clauses.read_operands(reader, draft)
        draft.properties.read_if_any()
        clauses.read_arrow(reader, draft)

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        clauses.take_segments(reader, draft)
        _require_body(draft)

    def complete(self, reader: Reader, draft: Draft) -> None:
        def read_cast() -> str:
            return reader.values.tagged("#linalg.type_fn", _CASTS)

        clauses.require_operands(draft, len(self.maps) - 1 if self.maps else 1, 1)
        draft.attributes["maps"] = self.maps_for(reader, draft)
        if self.casts and draft.properties.take("cast", read_cast) == "cast_unsigned":
            draft.attributes["unsigned"] = True
        _drop_body(draft)

    def maps_for(self, reader: Reader, draft: Draft) -> tuple[AffineMap, ...]:
        source, target = (len(loop_nests.shape_of(each.type)) for each in draft.operands[-2:])
        whole = AffineMap.identity(target)
        return self.maps or (whole if source else AffineMap(target, ()), whole)

    def show(self, printer: Printer, op: Op) -> str:
        cast = " {cast = #linalg.type_fn<cast_unsigned>}" if op.attributes.get("unsigned") else ""
        rest = cast + clauses.show_operands(printer, op) + clauses.show_arrow(op)
        return op.spelling + self.show_maps(op) + rest

    def show_maps(self, op: Op) -> str:
        return ""


def _loops(count: int, *picks: tuple[int, ...]) -> tuple[AffineMap, ...]:
    """The maps of a nest of so many loops. Each pick lists the loops that index one operand."""
    return tuple(AffineMap.picking(count, each) for each in picks)


# Products


class _Matmul(_Named):
    """It may be given maps that transpose its operands, or that repeat a vector as a matrix."""

    def read(self, reader: Reader, draft: Draft) -> None:
        if reader.tokens.accept("indexing_maps"):
            reader.tokens.expect("=")
            draft.attributes["maps"] = clauses.read_maps(reader)
        super().read(reader, draft)

    def maps_for(self, reader: Reader, draft: Draft) -> tuple[AffineMap, ...]:
        written = draft.properties.take("indexing_maps", lambda: clauses.read_maps(reader))
        maps = draft.attributes.get("maps", written or self.maps)
        assert isinstance(maps, tuple)
        if len(maps) != 3 or any(each.dims != 3 for each in maps):
            raise draft.invalid("needs three maps, each of three dimensions.")
        for given, usual in zip(maps, self.maps, strict=True):
            if not set(given.results) <= set(usual.results):
                raise draft.invalid(f"cannot use {given} in place of {usual}.")
            is_repeated = given == AffineMap.picking(3, [2])
            if given.results not in (usual.results, usual.results[::-1]) and not is_repeated:
                raise NotModeled(f"a linalg.matmul with {given} is not modeled.", draft.position)
        return maps

    def show_maps(self, op: Op) -> str:
        maps = maps_of(op)
        return "" if maps == self.maps else f" indexing_maps = {clauses.show_list(maps)}"


_UNIT, _ROW, _MATRIX = "tensor<1x1xi2>", "tensor<1x2xi2>", "tensor<?x?xi2>"
_PAIR, _LIST, _SCALAR = "tensor<2xi2>", "tensor<?xi2>", "tensor<i2>"


@_named_op(
    "linalg.matmul",
    _Matmul(_loops(3, (0, 2), (2, 1), (0, 1)), casts=True),
    specimens=f"""
        linalg.matmul ins(%unit, %row : {_UNIT}, {_ROW}) outs(%row : {_ROW}) -> {_ROW}
        linalg.matmul ins(%unit, %matrix : {_UNIT}, {_MATRIX}) outs(%unit : {_UNIT}) -> {_UNIT}""",
)
def matmul(flow: Flow, *operands: SymbolicValue, **loops: Hashable) -> list[SymbolicValue]:
    """Add the product of two matrices to outs. Their elements are first converted to its type, as
    signed numbers unless it says otherwise. Shapes that do not fit are UB."""
    return _run_formula(flow, operands)


@_named_op(
    "linalg.matvec",
    _Named(_loops(2, (0, 1), (1,), (0,))),
    specimens=f"linalg.matvec ins(%matrix, %t : {_MATRIX}, {_PAIR}) outs(%t : {_PAIR}) -> {_PAIR}",
)
def matvec(flow: Flow, *operands: SymbolicValue, **loops: Hashable) -> list[SymbolicValue]:
    """Add the product of a matrix and a vector to outs. Shapes that do not fit are UB."""
    return _run_formula(flow, operands)


@_named_op(
    "linalg.dot",
    _Named(_loops(1, (0,), (0,), ())),
    specimens=f"""
        linalg.dot ins(%t, %t : {_PAIR}, {_PAIR}) outs(%z : {_SCALAR}) -> {_SCALAR}
        linalg.dot ins(%t, %d : {_PAIR}, {_LIST}) outs(%z : {_SCALAR}) -> {_SCALAR}""",
)
def dot(flow: Flow, *operands: SymbolicValue, **loops: Hashable) -> list[SymbolicValue]:
    """Add the dot product of two vectors to outs. Lengths that differ are UB."""
    return _run_formula(flow, operands)


# Copies


def _moves_elements(op: Op) -> None:
    _without_body(op)
    source, target = loop_nests.elements_in(op.operands)
    message = f"{op.spelling} cannot put an {source} into {op.operands[1].type}."
    require(source == target, op, message)


def _fills(op: Op) -> None:
    _moves_elements(op)
    require(not is_array(op.operands[0].type), op, f"{op.spelling} takes one element as its ins.")


@_named_op(
    "linalg.fill",
    _Named(),
    traits=replace(NEST_TRAITS, reads=frozenset()),
    rule=_fills,
    specimens=f"""
        linalg.fill ins(%x : i2) outs(%d : {_LIST}) -> {_LIST}
        linalg.fill ins(%x : i2) outs(%m : memref<2xi2>)""",
)
def fill(flow: Flow, *operands: SymbolicValue, **loops: Hashable) -> list[SymbolicValue]:
    """Put one value in every element of outs."""
    return _run_formula(flow, operands)


@_named_op(
    "linalg.copy",
    _Named(casts=True),
    specimens=f"linalg.copy ins(%d : {_LIST}) outs(%t : {_PAIR}) -> {_PAIR}",
)
def copy(flow: Flow, *operands: SymbolicValue, **loops: Hashable) -> list[SymbolicValue]:
    """Copy each element to outs, and convert it to that type. Shapes that differ are UB."""
    return _run_formula(flow, operands)


def _rearranges(op: Op) -> None:
    _moves_elements(op)
    loop_nests.require_same_shapes(op)


@record
class _Rearranging(Form):
    """`ins(...) outs(...) permutation = [1, 0]`, or `dimensions = [1]` for those that are added."""

    keyword: str

    def read(self, reader: Reader, draft: Draft) -> None:
        clauses.read_operands(reader, draft)
        clauses.imply_results(draft)
        clauses.read_numbers(reader, draft, self.keyword)
        draft.properties.read_if_any()

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["inputs"] = 1
        draft.attributes[self.keyword] = draft.need(self.keyword, reader.values.array)
        _require_body(draft)

    def complete(self, reader: Reader, draft: Draft) -> None:
        clauses.require_operands(draft, 1, 1)
        rank = len(loop_nests.shape_of(draft.operands[1].type))
        numbers = clauses.distinct_dimensions(draft, self.keyword, rank)
        if self.keyword == "dimensions":
            source = clauses.leaving_out(numbers, rank)
        elif len(numbers) == rank:
            source = AffineMap.picking(rank, map(numbers.index, range(rank)))
        else:
            raise draft.invalid(f"needs a permutation of all {rank} dimensions.")
        draft.attributes["maps"] = (source, AffineMap.identity(rank))
        _drop_body(draft)

    def show(self, printer: Printer, op: Op) -> str:
        numbers = clauses.show_list(op.attributes[self.keyword])
        return f"{op.spelling}{clauses.show_operands(printer, op)} {self.keyword} = {numbers}"


@_named_op(
    "linalg.transpose",
    _Rearranging("permutation"),
    rule=_rearranges,
    specimens=f"linalg.transpose ins(%d : {_LIST}) outs(%e : {_LIST}) permutation = [0]",
)
def transpose(flow: Flow, *operands: SymbolicValue, **loops: Hashable) -> list[SymbolicValue]:
    """Copy with the dimensions in another order: dimension i of outs is permutation[i] of ins."""
    return _run_formula(flow, operands)


@_named_op(
    "linalg.broadcast",
    _Rearranging("dimensions"),
    rule=_rearranges,
    specimens=f"""
        linalg.broadcast ins(%z : {_SCALAR}) outs(%d : {_LIST}) dimensions = [0]
        linalg.broadcast ins(%d : {_LIST}) outs(%matrix : {_MATRIX}) dimensions = [0]""",
)
def broadcast(flow: Flow, *operands: SymbolicValue, **loops: Hashable) -> list[SymbolicValue]:
    """Copy to outs, again and again along the dimensions that only outs has."""
    return _run_formula(flow, operands)


LINALG.declared_in_mlir_22("speculatable:on-tensors", "matmul matvec dot copy transpose broadcast")
