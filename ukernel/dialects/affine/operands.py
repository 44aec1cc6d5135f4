"""The operands to which an affine op applies its maps: first the dimensions, and then the symbols.

MLIR limits them, so that its analyses can follow every index. A *symbol* is fixed for as long as
the loop nest runs. A *dimension* may also be the counter of an affine loop, or a map of those.
"""

from collections.abc import Sequence
from functools import reduce

from ukernel.dialects.common import arithmetic
from ukernel.ir.affine import AffineMap
from ukernel.ir.affine_values import is_dimension, is_symbol
from ukernel.ir.nodes import Op, Value
from ukernel.ir.rules import require, require_types
from ukernel.ir.types import INDEX
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader


def map_of(op: Op | Draft, name: str = "map") -> AffineMap:
    affine_map = op.attributes[name]
    assert isinstance(affine_map, AffineMap)
    return affine_map


def read_inputs(
    reader: Reader, draft: Draft, affine_map: AffineMap, is_exact: bool = True
) -> list[Value]:
    """`(%i, %j)[%n]`"""
    tokens = reader.tokens
    dims = tokens.bracketed("(", lambda: reader.operand(INDEX))
    symbols = tokens.bracketed("[", lambda: reader.operand(INDEX)) if tokens.at("[") else []
    if is_exact and len(dims) != affine_map.dims:
        raise draft.invalid("needs a value in parentheses for each dimension of its map.")
    if is_exact and len(symbols) != affine_map.symbols:
        raise draft.invalid("needs a value in square brackets for each symbol of its map.")
    return dims + symbols


def show_inputs(printer: Printer, affine_map: AffineMap, inputs: Sequence[Value]) -> str:
    dims, symbols = map(printer.values, (inputs[: affine_map.dims], inputs[affine_map.dims :]))
    return f"({dims})[{symbols}]" if symbols else f"({dims})"


def require_inputs(
    op: Op, affine_map: AffineMap, inputs: Sequence[Value], *, insists_on_symbols: bool = True
) -> None:
    require_types(inputs, [INDEX] * affine_map.inputs, op, f"a map of {op.spelling} takes")
    for at, value in enumerate(inputs):
        if insists_on_symbols and at >= affine_map.dims:
            message = f"{value} cannot be a symbol of {op.spelling}: it must be defined outside "
            message += "all loops and branches, or be computed from such indices."
            require(is_symbol(value), op, message)
        else:
            message = f"{value} cannot be a dimension of {op.spelling}: it must be the "
            message += "counter of an affine loop, a symbol, or an affine.apply of those."
            require(is_dimension(value), op, message)


def least(flow: Flow, indices: Sequence[SymbolicValue]) -> SymbolicValue:
    return reduce(lambda *two: flow.compute(arithmetic.signed_min.function, two, INDEX)[0], indices)


def greatest(flow: Flow, indices: Sequence[SymbolicValue]) -> SymbolicValue:
    return reduce(lambda *two: flow.compute(arithmetic.signed_max.function, two, INDEX)[0], indices)
