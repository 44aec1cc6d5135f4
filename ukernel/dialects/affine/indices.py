"""The ops that compute an index."""

from collections.abc import Sequence

from ukernel.dialects.affine.operands import greatest, least, map_of, read_inputs, show_inputs
from ukernel.dialects.common import arithmetic
from ukernel.dialects.common.affine_maps import apply_map, divide
from ukernel.ir.affine import AffineMap, divides_by_symbol
from ukernel.ir.nodes import Op
from ukernel.ir.our_choices import OurChoice
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.rules import numbers_of, require, require_counts
from ukernel.ir.traits import PURE, Condition, Effects, Traits
from ukernel.ir.types import INDEX, Extent
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine
from ukernel.syntax.mlir.directives import Directive, Map, MixedList, Output, Unit
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.form import ONLY_INDEX
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader

AFFINE = Dialect(Language.MLIR, "affine", __name__)

# Applying a map


def _on_indices(op: Op) -> None:
    require_counts(op, map_of(op).inputs, 1)
    require(bool(map_of(op).results), op, f"the map of {op.spelling} must give a result.")


def _gives_one_index(op: Op) -> None:
    _on_indices(op)
    require(len(map_of(op).results) == 1, op, f"the map of {op.spelling} must give one result.")


class _DimsAndSymbols(Directive):
    """`(%i)[%n]`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        # affine.min and affine.max do not insist on which of the operands are the symbols.
        is_exact = draft.definition.meaning is apply
        draft.named_operands["inputs"] = read_inputs(reader, draft, map_of(draft), is_exact)

    def show(self, printer: Printer, op: Op) -> str:
        return show_inputs(printer, map_of(op), op.operands)


APPLICATION = Format(
    "inputs* -> result",
    "$map `` custom<DimsAndSymbols>($inputs) attr-dict",
    map=Map(),
    DimsAndSymbols=_DimsAndSymbols(),
    inputs=INDEX,
    result=INDEX,
)
_IF_SAFE = Traits(
    Effects.NONE,
    Condition(
        "if it divides only by numbers",
        lambda op: not any(map(divides_by_symbol, map_of(op).results)),
    ),
)


@AFFINE.op(
    "affine.apply",
    APPLICATION,
    _IF_SAFE,
    _gives_one_index,
    specimens=[
        "affine.apply affine_map<(i) -> (i * 2 mod 3)>(%i)",
        "affine.apply affine_map<()[s] -> (4 mod s)>()[%i]",
    ],
)
def apply(flow: Flow, *inputs: SymbolicValue, map: AffineMap) -> SymbolicValue:
    """What the map gives. A sum wraps, and a product that overflows as signed is poison. A divisor
    that is not positive is UB."""
    return apply_map(flow, map, inputs)[0]


@AFFINE.op(
    "affine.min",
    APPLICATION,
    _IF_SAFE,
    _on_indices,
    specimens="affine.min affine_map<(i) -> (i, 2)>(%i)",
)
def minimum(flow: Flow, *inputs: SymbolicValue, map: AffineMap) -> SymbolicValue:
    """The smallest of the map's results, read as signed."""
    return least(flow, apply_map(flow, map, inputs))


@AFFINE.op(
    "affine.max",
    APPLICATION,
    _IF_SAFE,
    _on_indices,
    specimens="affine.max affine_map<(i) -> (i, 2)>(%i)",
)
def maximum(flow: Flow, *inputs: SymbolicValue, map: AffineMap) -> SymbolicValue:
    """The largest of the map's results, read as signed."""
    return greatest(flow, apply_map(flow, map, inputs))


# One index for several, and back. The basis gives the size of each dimension, though it may leave
# out the first, which is called the outer bound.

_OUTER_BOUND = OurChoice("an index outside an outer bound gives poison", "the bound were ignored")
_OVERFLOW = OurChoice(
    "an overflow in affine.linearize_index is poison, since the op is declared pure",
    "it were UB, as the op's description has it",
    documents="disagree",
)


class _Disjoint(Unit):
    """The generic form has it as `disjoint`, or else as `disjoint = false`."""

    def take(self, reader: Reader, draft: Draft) -> None:
        written = dict(draft.properties.as_written())
        if "disjoint = false" in written:
            draft.properties.take("disjoint", reader.values.boolean)
        super().take(reader, draft)


class _Indices(Directive):
    """`[%i, %j]`, after a space."""

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.named_uses["indices"] = reader.tokens.bracketed("[", reader.use)

    def write(self, out: Output) -> None:
        out.add(f"[{out.printer.values(out.values['indices'])}]")


def _require_basis(op: Op, indices: int) -> None:
    sizes = len(numbers_of(op, "basis"))
    message = f"{op.spelling} needs a size for each of its {indices} indices, or for all but one."
    require(indices - sizes in (0, 1), op, message)


def _sizes(
    flow: Flow, basis: Sequence[Extent], dynamic: Sequence[SymbolicValue]
) -> list[SymbolicValue]:
    given = iter(dynamic)
    return [next(given) if size is None else flow.number(size) for size in basis]


def _strides(m: Machine, sizes: Sequence[Bits]) -> list[Bits]:
    """The product of the sizes from each one on. If that overflows, it is poison."""
    strides = list(sizes[-1:])
    for size in reversed(sizes[:-1]):
        strides.insert(0, arithmetic.multiply.function(m, size, strides[0], nsw=True))
    return strides


def _linearize(m: Machine, *numbers: Bits, count: int, disjoint: bool, is_pure: bool) -> Bits:
    indices, sizes = numbers[:count], numbers[count:]
    *outer, total = indices
    for index, stride in zip(outer, _strides(m, sizes[len(sizes) - len(outer) :]), strict=True):
        term = arithmetic.multiply.function(m, index, stride, nsw=True)
        total = arithmetic.add.function(m, total, term, nsw=True)
    if not is_pure:
        m.passes_poison_on = True
        m.ub += m.poison
    for at, size in enumerate(sizes if disjoint else (), count - len(sizes)):
        is_inside = indices[at] < size if at else indices[at].signed_less(size)
        m.poison_if(size.is_negative | ~is_inside, "an index is outside its size, under disjoint")
    return total


@AFFINE.op(
    "affine.linearize_index",
    Format(
        "indices+, basis* -> result",
        "(`disjoint` $disjoint^)? custom<Indices>($indices) `by` $basis "
        "attr-dict `:` type($result)",
        disjoint=_Disjoint(),
        Indices=_Indices(),
        indices=INDEX,
        basis=MixedList("static_basis", brackets="()"),
        limit=ONLY_INDEX,
    ),
    PURE,
    lambda op: _require_basis(op, len(op.operands) - numbers_of(op, "basis").count(None)),
    specimens="affine.linearize_index disjoint [%i, %j] by (2, 3) : index",
)
def linearize(
    flow: Flow, *operands: SymbolicValue, basis: tuple[Extent, ...], disjoint: bool = False
) -> list[SymbolicValue]:
    """The place of an element in row-major order. An overflow is poison. With `disjoint`, so is an
    index that is not below its size, or a negative one after the first."""
    count = len(operands) - basis.count(None)
    numbers = [*operands[:count], *_sizes(flow, basis, operands[count:])]
    is_pure = count == 1 or _OVERFLOW.holds()
    return flow.compute(_linearize, numbers, INDEX, count=count, disjoint=disjoint, is_pure=is_pure)


def _delinearization(op: Op) -> None:
    _require_basis(op, len(op.results))
    is_positive = all(size is None or size > 0 for size in numbers_of(op, "basis"))
    require(is_positive, op, f"the sizes of {op.spelling} must be positive.")


def _require_positive(m: Machine, *sizes: Bits) -> tuple[()]:
    product = sizes[0].like(1)
    for size in reversed(sizes):
        m.ub_if((size == 0) | size.is_negative, "a size in the basis is not positive")
        m.ub_if(
            arithmetic.signed_multiply_wraps(size, product), "the product of the sizes overflows"
        )
        product = size * product
    return ()


def _delinearize(m: Machine, index: Bits, *sizes: Bits, count: int) -> tuple[Bits, ...]:
    strides = _strides(m, sizes)
    if len(sizes) == count:
        m.poison_if(index >= strides.pop(0), "an index is outside the outer bound")
    indices = []
    for stride in strides:
        indices.append(divide("floordiv", index, stride))
        index = divide("mod", index, stride)
    return *indices, index


@AFFINE.op(
    "affine.delinearize_index",
    Format(
        "index, basis* -> indices+",
        "$index `into` $basis attr-dict `:` type(results)",
        index=INDEX,
        basis=MixedList("static_basis", brackets="()"),
        limit=ONLY_INDEX,
    ),
    Traits(Effects.NONE, Condition("if its sizes are numbers", lambda op: len(op.operands) == 1)),
    _delinearization,
    specimens=[
        "%a, %b = affine.delinearize_index %i into (2, 4) : index, index",
        "%a, %b = affine.delinearize_index %i into (%n) : index, index",
    ],
)
def delinearize(
    flow: Flow, index: SymbolicValue, *dynamic: SymbolicValue, basis: tuple[Extent, ...]
) -> list[SymbolicValue]:
    """The indices of the element at this place in row-major order. The sizes and their product must
    be positive, or it is UB. If the first index has a size too, a place outside is poison."""
    count, sizes = len(flow.op.results), _sizes(flow, basis, dynamic)
    if dynamic:
        flow.compute(_require_positive, sizes)
    if len(sizes) == count and not _OUTER_BOUND.holds():
        del sizes[0]
    return flow.compute(_delinearize, [index, *sizes], *[INDEX] * count, count=count)


AFFINE.declared_in_mlir_22("pure", "apply min max delinearize_index")
