"""The ops of MLIR's affine dialect that compute an index, which many passes leave behind."""

from collections.abc import Sequence
from functools import reduce

from ukernel.dialects.common import arithmetic
from ukernel.dialects.common.affine_maps import apply_map
from ukernel.ir.affine import AffineMap, divides_by_symbol
from ukernel.ir.nodes import Op
from ukernel.ir.registry import Dialect, Language, Meaning
from ukernel.ir.rules import require, require_counts
from ukernel.ir.traits import Condition, Effects, Traits
from ukernel.ir.types import INDEX
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.syntax.mlir.directives import Directive, Map
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader


def _map_of(op: Op | Draft) -> AffineMap:
    affine_map = op.attributes["map"]
    assert isinstance(affine_map, AffineMap)
    return affine_map


def _on_indices(op: Op) -> None:
    affine_map = _map_of(op)
    require_counts(op, affine_map.dims + affine_map.symbols, 1)
    require(bool(affine_map.results), op, f"the map of {op.spelling} must give a result.")


def _gives_one_index(op: Op) -> None:
    _on_indices(op)
    require(len(_map_of(op).results) == 1, op, f"the map of {op.spelling} must give one result.")


def _fold(flow: Flow, pick: Meaning, values: Sequence[SymbolicValue]) -> SymbolicValue:
    return reduce(lambda a, b: flow.compute(pick.function, [a, b], INDEX)[0], values)


class _DimsAndSymbols(Directive):
    """`(%i)[%n]`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        tokens = reader.tokens
        dims = tokens.bracketed("(", lambda: reader.operand(INDEX))
        symbols = tokens.bracketed("[", lambda: reader.operand(INDEX)) if tokens.at("[") else []
        # Only affine.apply insists on which of the operands are the symbols.
        if len(dims) != _map_of(draft).dims and draft.definition.meaning is apply:
            raise draft.invalid("needs a value in parentheses for each dimension of its map.")
        draft.named_operands["inputs"] = dims + symbols

    def show(self, printer: Printer, op: Op) -> str:
        count = _map_of(op).dims
        dims, symbols = printer.values(op.operands[:count]), printer.values(op.operands[count:])
        return f"({dims})[{symbols}]" if symbols else f"({dims})"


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
        lambda op: not any(map(divides_by_symbol, _map_of(op).results)),
    ),
)

AFFINE = Dialect(Language.MLIR, "affine")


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
    return _fold(flow, arithmetic.signed_min, apply_map(flow, map, inputs))


@AFFINE.op(
    "affine.max",
    APPLICATION,
    _IF_SAFE,
    _on_indices,
    specimens="affine.max affine_map<(i) -> (i, 2)>(%i)",
)
def maximum(flow: Flow, *inputs: SymbolicValue, map: AffineMap) -> SymbolicValue:
    """The largest of the map's results, read as signed."""
    return _fold(flow, arithmetic.signed_max, apply_map(flow, map, inputs))


AFFINE.declared_in_mlir_22("pure", "apply min max")
