"""linalg's named ops, such as linalg.matmul. The name implies the loops and the body."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial

from ukernel.dialects.common import floats, unspecified_order
from ukernel.dialects.linalg import bodies, clauses, loop_nests
from ukernel.dialects.linalg.bodies import Formula, Operation, Recipe
from ukernel.dialects.linalg.loop_nests import LINALG, NEST_TRAITS
from ukernel.ir.accesses import ShapedUse
from ukernel.ir.affine import AffineMap
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op
from ukernel.ir.queries import is_array, maps_of
from ukernel.ir.rules import require, require_counts, show_types
from ukernel.ir.traits import Traits
from ukernel.records import record
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.form import Form
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader


def _formula_of(op: Op | Draft) -> Formula | None:
    elements, unsigned = loop_nests.elements_in(op.operands), bool(op.attributes.get("unsigned"))
    formula: Formula | None = op.definition.form.recipe_of(op)(elements, unsigned)
    return formula


def _run_formula(flow: Flow, operands: Sequence[SymbolicValue]) -> list[SymbolicValue]:
    """Run at each point the body that the op's name implies."""
    op, formula = flow.op, _formula_of(flow.op)
    assert formula is not None
    reads = [bodies.uses(formula, at) for at in range(len(operands))]

    def run(elements: list[SymbolicValue], trips: Sequence[SymbolicValue]) -> list[SymbolicValue]:
        total, along = (
            bodies.apply(flow, formula, elements),
            loop_nests.reduced_along(op, -1, trips),
        )
        if along and isinstance(formula, Operation) and formula.meaning is floats.add:
            summands = [bodies.apply(flow, operand, elements) for operand in formula.operands]
            total = unspecified_order.reduced_in_any_order(flow, total, along, summands)
        return [total]

    return loop_nests.run_nest(flow, operands, reads, run)


def _drop_body(draft: Draft) -> None:
    """The generic form spells out the body. MLIR would run any body, so we check that it is the
    implied one before we drop it."""
    if (formula := _formula_of(draft)) is None:
        elements = loop_nests.elements_in(draft.operands)
        raise draft.invalid(f"cannot work on elements of {show_types(elements)}.")
    regions = draft.regions
    if regions and not (len(regions) == 1 and bodies.spells_out(regions[0], formula)):
        message = f"a {draft.definition.spelling} with an unusual body is not modeled."
        raise NotModeled(message, draft.position)
    draft.regions = []


def _without_body(op: Op) -> None:
    require_counts(op, None, None)
    loop_nests.loop_nest(op)


named_op = partial(
    LINALG.op, traits=NEST_TRAITS, rule=_without_body, shaped=ShapedUse(takes_any_layout=True)
)
_CASTS = ("cast_signed", "cast_unsigned")


def _require_body(draft: Draft) -> None:
    if not draft.regions:
        raise draft.invalid("needs its body in the generic form.")


@record
class Named(Form):
    """`ins(...) outs(...) -> type`. Without `maps`, it copies its one input to its out."""

    maps: tuple[AffineMap, ...] = ()
    # Whether it takes the attribute `cast`, which can ask to convert its inputs as unsigned.
    casts: bool = False

    def recipe_of(self, op: Op | Draft) -> Recipe:
        return bodies.product_added if self.maps else bodies.copied

    def count_inputs(self, draft: Draft) -> int:
        return len(self.maps) - 1 if self.maps else 1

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

        clauses.require_operands(draft, self.count_inputs(draft), 1)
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


def read_own_maps(reader: Reader, draft: Draft) -> None:
    if reader.tokens.accept("indexing_maps"):
        reader.tokens.expect("=")
        draft.attributes["maps"] = clauses.read_maps(reader)


def own_maps(reader: Reader, draft: Draft) -> tuple[AffineMap, ...]:
    """Those that the op's text gives, if any."""
    written = draft.properties.take("indexing_maps", lambda: clauses.read_maps(reader))
    maps = draft.attributes.get("maps", written or ())
    assert isinstance(maps, tuple)
    return maps


def define(
    name: str, form: Named, summary: str, specimen: str, traits: Traits = NEST_TRAITS
) -> None:
    """Add one op of a family whose members differ only in their forms."""

    def meaning(flow: Flow, *operands: SymbolicValue, **loops: Hashable) -> list[SymbolicValue]:
        return _run_formula(flow, operands)

    meaning.__doc__ = f"{summary} Shapes that do not fit are UB."
    named_op(f"linalg.{name}", form, traits=traits, specimens=[f"linalg.{name} {specimen}"])(
        meaning
    )
    # MLIR looks into the body too, where it finds a division.
    if not name.startswith("div"):
        LINALG.declared_in_mlir_22("speculatable:on-tensors", name)


def specimen_of(ranks: Sequence[int], elements: Sequence[str] = ("i2",) * 4) -> str:
    """Operands of these ranks, each of one element."""
    types = [
        f"tensor<{'1x' * rank}{element}>" for rank, element in zip(ranks, elements, strict=False)
    ]
    ins = ", ".join(f"%in{at}" for at in range(len(types) - 1))
    return f"ins({ins} : {', '.join(types[:-1])}) outs(%out : {types[-1]}) -> {types[-1]}"


# Products


class _Matmul(Named):
    """It may be given maps that transpose its operands, or that repeat them along a loop."""

    def read(self, reader: Reader, draft: Draft) -> None:
        read_own_maps(reader, draft)
        super().read(reader, draft)

    def maps_for(self, reader: Reader, draft: Draft) -> tuple[AffineMap, ...]:
        maps, loops = own_maps(reader, draft) or self.maps, self.maps[0].dims
        if len(maps) != 3 or any(each.dims != loops for each in maps):
            count = "three" if loops == 3 else "four"
            raise draft.invalid(f"needs three maps, each of {count} dimensions.")
        for given, usual in zip(maps, self.maps, strict=True):
            if not set(given.results) <= set(usual.results):
                raise draft.invalid(f"cannot use {given} in place of {usual}.")
            is_whole = Counter(given.results) == Counter(usual.results)
            is_repeated = given == AffineMap.picking(loops, [loops - 1])
            if not (is_whole or is_repeated or given.results == usual.results[-2:]):
                spelling = draft.definition.spelling
                raise NotModeled(f"a {spelling} with {given} is not modeled.", draft.position)
        return maps

    def show_maps(self, op: Op) -> str:
        maps = maps_of(op)
        return "" if maps == self.maps else f" indexing_maps = {clauses.show_list(maps)}"


class _Contraction(_Matmul):
    """Its maps alone say which loops there are."""

    def recipe_of(self, op: Op | Draft) -> Recipe:
        return bodies.product_added

    def count_inputs(self, draft: Draft) -> int:
        return 2

    def maps_for(self, reader: Reader, draft: Draft) -> tuple[AffineMap, ...]:
        maps = own_maps(reader, draft)
        if len(maps) != 3 or len({each.dims for each in maps}) > 1:
            raise draft.invalid("needs three indexing_maps, all of the same loops.")
        a, b, out = (set(each.results) for each in maps)
        loops = set(AffineMap.identity(maps[0].dims).results)
        if any(len(set(each.results) & loops) < len(each.results) for each in maps):
            raise draft.invalid("needs maps that only pick some loops, each once.")
        if not loops - out or not loops - out <= a & b or not out <= a | b:
            raise draft.invalid("needs a loop to sum over, and each loop in two of its operands.")
        return maps


_UNIT, _ROW, _MATRIX = "tensor<1x1xi2>", "tensor<1x2xi2>", "tensor<?x?xi2>"
_PAIR, _LIST, _SCALAR = "tensor<2xi2>", "tensor<?xi2>", "tensor<i2>"


@named_op(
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


@named_op(
    "linalg.matvec",
    Named(_loops(2, (0, 1), (1,), (0,))),
    specimens=f"linalg.matvec ins(%matrix, %t : {_MATRIX}, {_PAIR}) outs(%t : {_PAIR}) -> {_PAIR}",
)
def matvec(flow: Flow, *operands: SymbolicValue, **loops: Hashable) -> list[SymbolicValue]:
    """Add the product of a matrix and a vector to outs. Shapes that do not fit are UB."""
    return _run_formula(flow, operands)


@named_op(
    "linalg.dot",
    Named(_loops(1, (0,), (0,), ())),
    specimens=f"""
        linalg.dot ins(%t, %t : {_PAIR}, {_PAIR}) outs(%z : {_SCALAR}) -> {_SCALAR}
        linalg.dot ins(%t, %d : {_PAIR}, {_LIST}) outs(%z : {_SCALAR}) -> {_SCALAR}""",
)
def dot(flow: Flow, *operands: SymbolicValue, **loops: Hashable) -> list[SymbolicValue]:
    """Add the dot product of two vectors to outs. Lengths that differ are UB."""
    return _run_formula(flow, operands)


for _name, _kind, _picks, _what in (
    ("vecmat", Named, "k kn n", "a vector and a matrix"),
    ("batch_matmul", _Matmul, "bmk bkn bmn", "two matrices, for each of a batch,"),
    ("batch_reduce_matmul", _Matmul, "bmk bkn mn", "two matrices, summed over a batch,"),
    ("batch_matvec", Named, "bmk bk bm", "a matrix and a vector, for each of a batch,"),
    ("batch_vecmat", Named, "bk bkn bn", "a vector and a matrix, for each of a batch,"),
    ("mmt4d", Named, "mkMK nkNK mnMN", "two tiled matrices, the second one transposed,"),
    ("batch_mmt4d", Named, "bmkMK bnkNK bmnMN", "two tiled matrices, for each of a batch,"),
):
    _letters = [letter for letter in "bmnkMNK" if letter in _picks]
    _maps = _loops(len(_letters), *(tuple(map(_letters.index, each)) for each in _picks.split()))
    _ranks = [len(each.results) for each in _maps]
    _summary = f"Add the product of {_what} to outs."
    define(_name, _kind(_maps, casts=_kind is _Matmul), _summary, specimen_of(_ranks))

define(
    "contract",
    _Contraction(casts=True),
    "Add the products of the elements that the maps pick to outs.",
    "indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>] "
    + specimen_of([1, 1, 0]),
)

# Copies


def _moves_elements(op: Op) -> None:
    _without_body(op)
    source, target = loop_nests.elements_in(op.operands)
    message = f"{op.spelling} cannot put an {source} into {op.operands[1].type}."
    require(source == target, op, message)


def _fills(op: Op) -> None:
    _moves_elements(op)
    require(not is_array(op.operands[0].type), op, f"{op.spelling} takes one element as its ins.")


@named_op(
    "linalg.fill",
    Named(),
    traits=replace(NEST_TRAITS, reads=frozenset()),
    rule=_fills,
    specimens=f"""
        linalg.fill ins(%x : i2) outs(%d : {_LIST}) -> {_LIST}
        linalg.fill ins(%x : i2) outs(%m : memref<2xi2>)""",
)
def fill(flow: Flow, *operands: SymbolicValue, **loops: Hashable) -> list[SymbolicValue]:
    """Put one value in every element of outs."""
    return _run_formula(flow, operands)


@named_op(
    "linalg.copy",
    Named(casts=True),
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

    def recipe_of(self, op: Op | Draft) -> Recipe:
        return bodies.copied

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


@named_op(
    "linalg.transpose",
    _Rearranging("permutation"),
    rule=_rearranges,
    specimens=f"linalg.transpose ins(%d : {_LIST}) outs(%e : {_LIST}) permutation = [0]",
)
def transpose(flow: Flow, *operands: SymbolicValue, **loops: Hashable) -> list[SymbolicValue]:
    """Copy with the dimensions in another order: dimension i of outs is permutation[i] of ins."""
    return _run_formula(flow, operands)


@named_op(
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
