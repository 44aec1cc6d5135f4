"""The sums of products: vector.outerproduct, and vector.contract, which generalizes a matmul."""

from functools import partial
from itertools import product
from math import prod
from typing import cast

from ukernel.dialects.common import casts, floats
from ukernel.dialects.common.combining_kinds import combined, combiners
from ukernel.dialects.common.elements import result_of
from ukernel.dialects.vector.masks import MASKABLE, Maskable, active_mask
from ukernel.dialects.vector.reductions import Kind
from ukernel.dialects.vector.shapes import VECTOR, Point, Shape, lanes_of, vector_type
from ukernel.ir.affine import AffineMap, Dim
from ukernel.ir.nodes import Op
from ukernel.ir.rules import require, require_counts
from ukernel.ir.traits import PURE
from ukernel.ir.types import MAX_ELEMENTS, FloatType, IntegerType, Type, VectorType, element_of
from ukernel.semantics.configurable_ub import compute_as_settled
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.readings import reads_loosely
from ukernel.syntax.mlir.affine import read_affine_map
from ukernel.syntax.mlir.directives import Directive
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.lexer import read_choice
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader

_ITERATORS = ("parallel", "reduction")


def _accumulated(
    flow: Flow, kind: str, total: SymbolicValue | None, a: SymbolicValue, b: SymbolicValue
) -> SymbolicValue:
    """The total, combined with a * b. A sum of floats is rounded only once."""
    if total and kind == "add" and isinstance(a.type, FloatType):
        fused = floats.fused_multiply_add.function
        return compute_as_settled(flow, fused, [a, b, total], [a.type])[0]
    term = combined(flow, "mul", a, [b])
    return combined(flow, kind, total, [term]) if total else term


def _lanes_that_are_on(flow: Flow) -> dict[Point, SymbolicValue]:
    masking = active_mask(flow)
    return lanes_of(flow, masking.on) if masking else {}


def _require_kind(op: Op) -> None:
    kind, element = op.attributes.get("kind", "add"), element_of(op.result.type)
    require(kind in combiners(element), op, f"<{kind}> does not work on {element}.")


def _outer_type(a: Type, b: Type) -> Type:
    if not isinstance(a, VectorType):
        return a
    return VectorType((*a.shape, *(b.shape if isinstance(b, VectorType) else ())), a.element)


def _outer_product(op: Op) -> None:
    a, b = vector_type(op.operands[0], op), op.operands[1].type
    fits = len(a.shape) == 1 and element_of(b) == a.element and len(getattr(b, "shape", [1])) == 1
    require(fits, op, f"{op.spelling} takes a row, and a row or a number of the same element type.")
    _require_kind(op)


@VECTOR.op(
    "vector.outerproduct",
    Format(
        "a, b, start? -> result",
        "$a `,` $b (`,` $start^)? attr-dict `:` type($a) `,` type($b)",
        kind=Kind(optional=True),
        start=_outer_type,
        result=_outer_type,
    ),
    PURE,
    _outer_product,
    specimens="vector.outerproduct %v, %x : vector<2xi2>, i2",
)
def outer_product(
    flow: Flow,
    a: SymbolicValue,
    b: SymbolicValue,
    start: SymbolicValue | None = None,
    *,
    kind: str = "add",
) -> SymbolicValue:
    """Each lane of the first times each of the second, combined with the third if there is one. A
    lane that a vector.mask turns off keeps what the third has."""
    on, starts = _lanes_that_are_on(flow), lanes_of(flow, start) if start else {}
    if on and not start:
        raise flow.op.not_modeled("a masked outer product with no accumulator is not modeled.")
    lanes = []
    for (row, x), (column, y) in product(lanes_of(flow, a).items(), lanes_of(flow, b).items()):
        total = starts.get(row + column)
        lane = _accumulated(flow, kind, total and flow.use(total), flow.use(x), flow.use(y))
        lanes.append(flow.select(on[row + column], lane, total) if on and total else lane)
    return result_of(flow, lanes)


class _Trait(Directive):
    """`{indexing_maps = [...], iterator_types = [...]}`, or an alias of that."""

    def read(self, reader: Reader, draft: Draft) -> None:
        with reader.values.visiting(reader.values.skip()):
            draft.properties.read()

    def take(self, reader: Reader, draft: Draft) -> None:
        tokens, values = reader.tokens, reader.values

        def iterator() -> str:
            if tokens.current.kind == "string":
                return read_choice(tokens, _ITERATORS, '"parallel" or "reduction"')
            return values.tagged("#vector.iterator_type", _ITERATORS)

        for name, read in (
            ("indexing_maps", lambda: read_affine_map(values)),
            ("iterator_types", iterator),
        ):
            draft.attributes[name] = tuple(draft.need(name, partial(tokens.bracketed, "[", read)))

    def show(self, printer: Printer, op: Op) -> str:
        maps = ", ".join(map(str, _maps_of(op)))
        iterators = ", ".join(f'"{each}"' for each in _iterators_of(op))
        return f"{{indexing_maps = [{maps}], iterator_types = [{iterators}]}}"


class _MoreTypes(Directive):
    """MLIR reads a list of types here, and looks only at the first two."""

    def read(self, reader: Reader, draft: Draft) -> None:
        while reader.tokens.accept(","):
            reader.types.skip()


def _maps_of(op: Op) -> tuple[AffineMap, ...]:
    return cast("tuple[AffineMap, ...]", op.attributes["indexing_maps"])


def _iterators_of(op: Op) -> tuple[str, ...]:
    return cast("tuple[str, ...]", op.attributes["iterator_types"])


def _dims_of(affine_map: AffineMap) -> list[int]:
    return [each.position for each in affine_map.results if isinstance(each, Dim)]


def _iteration_space(op: Op) -> Shape:
    """How far each loop runs, by the operands that it indexes."""
    require_counts(op, 3, 1)
    maps, loops, sizes = _maps_of(op), len(_iterators_of(op)), dict[int, int]()
    require(len(maps) == 3, op, f"{op.spelling} needs a map for each of its three operands.")
    for affine_map, operand in zip(maps, op.operands, strict=True):
        dims = _dims_of(affine_map)
        shape = operand.type.shape if isinstance(operand.type, VectorType) else ()
        fits = affine_map.dims == loops and len({*dims}) == len(affine_map.results) == len(shape)
        require(fits, op, f"the map of {operand} must name one loop for each of its dimensions.")
        for dim, size in zip(dims, shape, strict=True):
            message = f"the operands of {op.spelling} disagree about the size of loop {dim}."
            require(sizes.setdefault(dim, size) == size, op, message)
    if len(sizes) < loops:
        raise op.not_modeled(f"a loop of {op.spelling} that indexes nothing is not modeled.")
    return tuple(sizes[dim] for dim in range(loops))


def _contraction(op: Op) -> None:
    _iteration_space(op)
    _require_kind(op)


def _promoted(flow: Flow, number: SymbolicValue, type: Type) -> SymbolicValue:
    narrow = number.type
    if narrow == type:
        return flow.use(number)
    assert isinstance(narrow, IntegerType | FloatType) and isinstance(type, IntegerType | FloatType)
    if isinstance(narrow, FloatType) != isinstance(type, FloatType) or narrow.width > type.width:
        raise flow.op.not_modeled(f"a contraction of {narrow} into {type} is not modeled.")
    extend = floats.extend if isinstance(type, FloatType) else casts.sign_extend
    return compute_as_settled(flow, extend.function, [number], [type])[0]


@VECTOR.op(
    "vector.contract",
    Format(
        "a, b, start -> result",
        "$trait $a `,` $b `,` $start attr-dict `:` "
        "type($a) `,` type($b) $more `into` type($result)",
        trait=_Trait(),
        more=_MoreTypes(),
        kind=Kind(optional=True),
        start="result",
    ),
    PURE,
    _contraction,
    specimens=[
        "vector.contract {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, "
        'affine_map<(i) -> ()>], iterator_types = ["reduction"]} %v, %v, %x '
        ": vector<2xi2>, vector<2xi2> into i2"
    ],
)
def contract(
    flow: Flow,
    a: SymbolicValue,
    b: SymbolicValue,
    start: SymbolicValue,
    *,
    indexing_maps: tuple[AffineMap, ...],
    iterator_types: tuple[str, ...],
    kind: str = "add",
) -> SymbolicValue:
    """At each point of the loops, combine the third operand with the product of the first two.
    Narrower integers are extended with their sign. The order of the points is left open, and so is
    whether a product of floats is rounded before it is added."""
    op, space, type = flow.op, _iteration_space(flow.op), element_of(start.type)
    if prod(space) > MAX_ELEMENTS:
        raise op.not_modeled(f"a contraction of over {MAX_ELEMENTS:,} products is not modeled.")
    is_rounded = isinstance(type, FloatType) and kind in ("add", "mul")
    if is_rounded and reads_loosely(flow, "the order and the rounding of the sums of {}"):
        return flow.constant(start.type, "poison")
    on, dims = _lanes_that_are_on(flow), list(map(_dims_of, indexing_maps))
    left, right, totals = lanes_of(flow, a), lanes_of(flow, b), lanes_of(flow, flow.use(start))
    for point in product(*map(range, space)):
        i, j, k = (tuple(point[dim] for dim in own) for own in dims)
        x, y = _promoted(flow, left[i], type), _promoted(flow, right[j], type)
        total = _accumulated(flow, kind, totals[k], x, y)
        totals[k] = flow.select(on[point], total, totals[k]) if on else total
    return result_of(flow, totals.values()) if isinstance(start.type, VectorType) else totals[()]


MASKABLE[outer_product] = Maskable(lambda op: vector_type(op.result, op).shape)
MASKABLE[contract] = Maskable(_iteration_space)
