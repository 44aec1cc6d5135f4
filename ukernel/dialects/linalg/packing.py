"""linalg.pack and linalg.unpack, which cut a tensor into tiles and put it together again.

A packed tensor has the outer dimensions first, which count the tiles, and then those of one tile.
"""

from collections.abc import Sequence
from typing import Any

from ukernel.dialects.linalg.loop_nests import LINALG
from ukernel.dialects.shaped import shapes
from ukernel.dialects.shaped.shapes import A_TENSOR
from ukernel.ir.nodes import Op, Value
from ukernel.ir.rules import numbers_of, require, require_types
from ukernel.ir.slices import constant_in, shape_of
from ukernel.ir.types import I1, INDEX, Extent
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory.strided_views import PerAxis, View
from ukernel.syntax.mlir.directives import Integers, MixedList
from ukernel.syntax.mlir.format import Format

_TILING = (
    "(`outer_dims_perm` `=` $outer^)? `inner_dims_pos` `=` $tiled `inner_tiles` `=` $tiles "
    "`into` $dest attr-dict `:` type($source) `->` type($dest)"
)
_PARTS: dict[str, Any] = {
    "source": A_TENSOR,
    "dest": A_TENSOR,
    "outer": Integers("outer_dims_perm", optional=True),
    "tiled": Integers("inner_dims_pos"),
    "tiles": MixedList("static_inner_tiles"),
    "result": "dest",
}
_IF_STATIC = shapes.speculatable_if(
    "if its shapes and its tiles are static",
    lambda op: (
        None not in (*numbers_of(op, "tiles"), *shape_of(op.operands[0]), *shape_of(op.result))
    ),
)


def _order(op: Op, rank: int) -> Sequence[int]:
    """For each outer dimension, the one of the plain tensor that it runs along."""
    return numbers_of(op, "outer") or range(rank)


def _require_tiling(op: Op, plain: Value, packed: Value) -> None:
    ours, theirs = shapes.shaped(plain.type), shapes.shaped(packed.type)
    require(ours.element == theirs.element, op, f"{ours} and {theirs} differ in their elements.")
    rank, tiled, tiles = len(ours.shape), numbers_of(op, "tiled"), numbers_of(op, "tiles")
    are_axes = len(set(tiled) & set(range(rank))) == len(tiled) == len(tiles)
    require(are_axes, op, f"{op.spelling} needs one tile for each of some dimensions of {ours}.")
    require(all(tile is None or tile > 0 for tile in tiles), op, "a tile must be 1 or larger.")
    is_order = sorted(_order(op, rank)) == list(range(rank))
    require(is_order, op, f"outer_dims_perm must be a permutation of all {rank} dimensions.")
    outer: list[Extent] = list(ours.shape)
    for axis, tile in zip(tiled, tiles, strict=True):
        size = ours.shape[axis]
        outer[axis] = None if size is None or tile is None else -(-size // tile)
    wanted = (*(outer[axis] for axis in _order(op, rank)), *tiles)
    shown = "x".join("?" if size is None else str(size) for size in wanted)
    message = f"these tiles give {ours} the packed shape {shown}, but here it is {theirs}."
    require(shapes.may_agree(wanted, theirs.shape), op, message)
    given = iter(op.operands[len(op.operands) - tiles.count(None) :])
    for tile, size in zip(tiles, theirs.shape[rank:], strict=True):
        known = constant_in(next(given)) if tile is None else tile
        require(size in (None, known), op, f"a tile must be the {size} that {theirs} says.")


def _tiles_of(
    flow: Flow, plain: View, packed: View, operands: Sequence[SymbolicValue]
) -> dict[int, SymbolicValue]:
    """The tile of each dimension that has one. UB unless the packed shape is the right one."""
    op, rank = flow.op, len(plain.sizes)
    for operand in operands:
        flow.require_number(operand, f"a tile of {op.spelling} is {{}}")
    sizes = shapes.with_operands(flow, numbers_of(op, "tiles"), operands)
    tiles = dict(zip(numbers_of(op, "tiled"), sizes, strict=True))
    outer = [
        flow.compute(_count_tiles, [plain.sizes[axis], tiles[axis]], INDEX)[0]
        if axis in tiles
        else plain.sizes[axis]
        for axis in _order(op, rank)
    ]
    packed.require_sizes([*outer, *sizes], f"the shapes of {op.spelling} do not fit its tiles")
    return tiles


def _count_tiles(m: Machine, size: Bits, tile: Bits) -> Bits:
    m.ub_if((tile == 0) | tile.is_negative, "a tile is not positive")
    return choose(size % tile == 0, size // tile, size // tile + 1)


def _require_whole_tiles(m: Machine, size: Bits, tile: Bits) -> tuple[()]:
    m.ub_if(size % tile != 0, "a tile is left incomplete, and there is no padding_value")
    return ()


def _untiled(m: Machine, so_far: Bits, *numbers: Bits) -> tuple[Bits, Bits]:
    outer, tile, inner, size = numbers
    return so_far & (outer * tile + inner < size), outer * tile + inner


def _packing(op: Op) -> None:
    source, dest = op.operands[:2]
    _require_tiling(op, source, dest)
    tiles, shape = numbers_of(op, "tiles"), shape_of(source)
    padding = op.operands[2 : len(op.operands) - tiles.count(None)]
    require_types(padding, [shapes.shaped(dest.type).element][: len(padding)], op, "the padding is")
    for axis, tile in zip(numbers_of(op, "tiled"), tiles, strict=True):
        message = (
            f"{tile} does not divide dimension {axis}, so {op.spelling} needs a padding_value."
        )
        require(bool(padding) or not tile or not (shape[axis] or 0) % tile, op, message)


@LINALG.op(
    "linalg.pack",
    Format(
        "source, dest, padding?, tiles* -> result",
        f"$source (`padding_value` `(` $padding^ `:` type($padding) `)`)? {_TILING}",
        **_PARTS,
    ),
    _IF_STATIC,
    _packing,
    specimens=[
        f"linalg.pack {source} inner_dims_pos = [0] inner_tiles = [2] into %row"
        f" : {type} -> tensor<1x2xi2>"
        for source, type in (("%t", "tensor<2xi2>"), ("%d padding_value(%x : i2)", "tensor<?xi2>"))
    ],
)
def pack(
    flow: Flow,
    source: SymbolicValue,
    dest: SymbolicValue,
    *operands: SymbolicValue,
    tiles: tuple[Extent, ...],
    **_: object,
) -> SymbolicValue:
    """The elements of the source, tile by tile. The padding completes the last tiles; without one,
    an incomplete tile is UB. So is a destination of another shape."""
    plain, packed = View.of(flow, source), View.of(flow, dest)
    count, rank = len(operands) - tiles.count(None), len(plain.sizes)
    padding, sizes = operands[:count], _tiles_of(flow, plain, packed, operands[count:])
    for axis in () if padding else sizes:
        flow.compute(_require_whole_tiles, [plain.sizes[axis], sizes[axis]])

    def element(at: PerAxis) -> SymbolicValue:
        place, inside = dict(zip(_order(flow.op, rank), at, strict=False)), flow.number(1, I1)
        for (axis, tile), inner in zip(sizes.items(), at[rank:], strict=True):
            numbers = [inside, place[axis], tile, inner, plain.sizes[axis]]
            inside, place[axis] = flow.compute(_untiled, numbers, I1, INDEX)
        indices = [place[axis] for axis in range(rank)]
        if not padding:
            return plain.load(indices)
        return flow.either(inside, lambda: [plain.load(indices)], lambda: padding)[0]

    return View.generate(flow, plain.element, packed.sizes, element).whole(dest.type)


def _divided(m: Machine, index: Bits, tile: Bits) -> tuple[Bits, Bits]:
    return index // tile, index % tile


@LINALG.op(
    "linalg.unpack",
    Format("source, dest, tiles* -> result", f"$source {_TILING}", **_PARTS),
    _IF_STATIC,
    lambda op: _require_tiling(op, op.operands[1], op.operands[0]),
    specimens=[
        f"linalg.unpack %row inner_dims_pos = [0] inner_tiles = [2] into {dest}"
        f" : tensor<1x2xi2> -> {type}"
        for dest, type in (("%t", "tensor<2xi2>"), ("%d", "tensor<?xi2>"))
    ],
)
def unpack(
    flow: Flow, source: SymbolicValue, dest: SymbolicValue, *operands: SymbolicValue, **_: object
) -> SymbolicValue:
    """The elements of the tiles, in the shape of the destination and without any padding. Tiles
    that do not fit that shape are UB."""
    packed, plain = View.of(flow, source), View.of(flow, dest)
    sizes = _tiles_of(flow, plain, packed, operands)

    def element(at: PerAxis) -> SymbolicValue:
        outer, inner = list(at), []
        for axis, tile in sizes.items():
            outer[axis], within = flow.compute(_divided, [at[axis], tile], INDEX, INDEX)
            inner.append(within)
        return packed.load([*(outer[axis] for axis in _order(flow.op, len(at))), *inner])

    return View.generate(flow, plain.element, plain.sizes, element).whole(dest.type)


LINALG.declared_in_mlir_22("pure", "pack unpack")
