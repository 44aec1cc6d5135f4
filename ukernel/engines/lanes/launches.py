"""The groups in which functions can be launched, as far as their ops and attributes tell."""

from collections.abc import Iterator
from math import prod

from ukernel.analysis.calls import reachable_from
from ukernel.analysis.convergence.convergent_ops import involves_the_block, lane_op_name
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Constant, Function, Op
from ukernel.ir.promises import find
from ukernel.ir.target.gpu_launch import Extents, block_promises, subgroup_sizes
from ukernel.ir.types import leaf_widths
from ukernel.semantics.group_shape import DIMENSIONS, MOST_LANES, SMALL_GROUP, GroupShape
from ukernel.semantics.settings import Semantics

# The subgroups that are tried where nothing names the GPU.
_USUAL_SIZES = (8, 32, 64)
_LONG_ROW = 128
_ABOUT_THE_BLOCK = ("thread_id", "block_dim", "subgroup_id", "num_subgroups")


class Launches:
    """The shapes of group on which to check a function, or a pair.

    Only the source's bounds rule a group out. A bound that the target adds is a claim to be
    checked. A bound in code that never runs promises nothing, so a subgroup that breaks one is
    still tried. If the op does run, its own meaning prevents a false counterexample.
    """

    def __init__(self, source: Function, target: Function | None = None) -> None:
        self.source = source
        ours = reachable_from(source)
        both = [*ours, *(reachable_from(target) if target else ())]
        self._ours = [op for function in ours for op in function.body.walk()]
        self._ops = [op for function in both for op in function.body.walk()]
        self._promises = [promise for function in ours for promise in block_promises(function)]
        self._has_promises = any(map(block_promises, both))
        named = [set(sizes) for sizes in map(subgroup_sizes, both) if sizes]
        self._named = sorted(set.intersection(*named)) if named else None
        self._fewest = max(map(_lanes_needed, self._ops), default=1)
        bounds = [self._bound("lane_id", "subgroup_size"), *map(_lanes_voting, self._ops)]
        self._most = min(bounds)

    def first(self, semantics: Semantics) -> GroupShape:
        """The group that the user chose, or else the smallest that suits the functions."""
        if block := semantics._block:
            largest = max(self._named or _USUAL_SIZES)
            is_row = not semantics.block and prod(block) < largest
            subgroup = prod(block) if is_row or not self._named else largest
            return GroupShape(block, semantics.subgroup or min(subgroup, largest))
        shapes = [GroupShape(self._fitted((size, 1, 1)), size) for size in self._sizes()]
        if self._named is None and self._fitted(SMALL_GROUP.block) == SMALL_GROUP.block:
            shapes.insert(0, SMALL_GROUP)
        shape = next(filter(self.suits, shapes), shapes[0])
        if shape.lanes > MOST_LANES:
            message = f"a block of more than {MOST_LANES} lanes is not modeled."
            raise NotModeled(message, self.source.position)
        return shape

    def real(self) -> list[GroupShape]:
        """Groups that real GPUs have, smallest first."""
        sizes = self._sizes()
        shapes = [GroupShape(self._fitted((size, 1, 1)), size) for size in sizes]
        size = next((each.subgroup for each in shapes if self.suits(each)), None)
        if size:
            shapes += [GroupShape(self._fitted(block), size) for block in self._blocks(size)]
        # Lanes could not be told apart by a @lane_id that is too narrow for their numbers.
        numbered = min(map(_lanes_numbered, self._ops), default=MOST_LANES)
        fitting = (s for s in shapes if s.subgroup <= numbered and s.lanes <= MOST_LANES)
        return list(dict.fromkeys(fitting))

    def suits(self, shape: GroupShape) -> bool:
        """Whether the subgroup is large enough for every op, and within every bound."""
        return self._fewest <= shape.subgroup <= self._most

    def _sizes(self) -> list[int]:
        if self._named == []:
            message = "these functions are for GPUs whose subgroups differ in size."
            raise NotModeled(message, self.source.position)
        most = min([self._most, *map(_lanes_numbered, self._ops)])
        return self._named or sorted({*_USUAL_SIZES, *([16] if 16 <= most < 32 else [])})

    def _blocks(self, size: int) -> Iterator[Extents]:
        """Blocks of several subgroups and rows, if the functions can tell them from one row."""
        asked = {_dimension(op) for op in self._ops if op.name.startswith(_ABOUT_THE_BLOCK)}
        if asked or self._has_promises or any(map(involves_the_block, self._ops)):
            yield 2 * size, 1, 1
        if asked or self._has_promises:
            # The extents all differ, and a row is shorter than a subgroup.
            yield size // 2, 3, 2
            yield _LONG_ROW, 1, 1
        if "y" in asked:
            yield 1, 64, 1
        if "z" in asked:
            yield 1, 1, 64

    def _fitted(self, block: Extents) -> Extents:
        """The block, or one near it that the source allows."""
        x, y, z = (
            min(extent, self._bound("thread_id", "block_dim", dimension=dimension))
            for extent, dimension in zip(block, DIMENSIONS, strict=True)
        )
        block = x, y, z
        for promise in self._promises:
            if not promise.allows(block):
                lanes = max(promise.fewest, min(prod(block), promise.most))
                block = promise.extents or (lanes, 1, 1)
        return block

    def _bound(self, *names: str, dimension: str = "x") -> int:
        """The least of the bounds that the source's ops of these names put on an extent."""
        ops = (op for op in self._ours if op.name.partition(".")[0] in names)
        bounds = (_upper_bound(op) for op in ops if _dimension(op) == dimension)
        return min((bound for bound in bounds if bound > 0), default=1 << 32)


def _dimension(op: Op) -> str:
    return str(op.attributes.get("dimension") or op.name.partition(".")[2] or "x")


def _upper_bound(op: Op) -> int:
    """MLIR's `upper_bound`, or the same from the end of an LLVM `range`. 0 if there is none."""
    promise = find(op.promises.result, "range")
    if promise and isinstance(promise.detail, tuple) and promise.detail[0] < promise.detail[-1]:
        return promise.detail[-1] - ("_id" not in op.name)
    bound = op.attributes.get("upper_bound", 0)
    assert isinstance(bound, int)
    return bound


def _lanes_needed(op: Op) -> int:
    """The smallest subgroup on which the op makes sense."""
    if op.name == "gpu.shuffle" and isinstance(width := op.operands[2], Constant):
        return width.number
    if op.name == "subgroup_reduce":
        size, stride = op.attributes.get("size", 1), op.attributes.get("stride", 1)
        assert isinstance(size, int) and isinstance(stride, int)
        return (size - 1) * stride + 1
    return 1


def _lanes_voting(op: Op) -> int:
    """The most lanes that a ballot has bits for."""
    return leaf_widths(op.result.type)[0] if op.name == "ballot" else MOST_LANES


def _lanes_numbered(op: Op) -> int:
    """The most lanes that a lane id's type can tell apart."""
    is_number = lane_op_name(op) == "lane_id"
    return 1 << min(leaf_widths(op.result.type)[0], 8) if is_number else MOST_LANES
