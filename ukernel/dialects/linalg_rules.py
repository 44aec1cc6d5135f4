"""The type rules of linalg ops.

Each is a nest of loops. Its first `inputs` operands are its ins and the rest its outs, and its
`maps` say which element of each belongs to a point of the nest.
"""

from __future__ import annotations

from collections.abc import Sequence

from ukernel.dialects.common.structured import require_region
from ukernel.ir.affine import AffineMap, Dim
from ukernel.ir.nodes import Op, Value
from ukernel.ir.rules import require, require_counts, require_types, types_of
from ukernel.ir.types import INDEX, Extent, MemRefType, ShapeType, TensorType, Type

# An operand's position, and one of its dimensions.
Axis = tuple[int, int]


def is_array(type: Type) -> bool:
    return isinstance(type, TensorType | MemRefType) and not isinstance(type, ShapeType)


def shape_of(type: Type) -> tuple[Extent, ...]:
    """Any other type, even a vector, counts as one element."""
    return type.shape if isinstance(type, TensorType | MemRefType) and is_array(type) else ()


def element_in(type: Type) -> Type:
    return type.element if isinstance(type, TensorType | MemRefType) and is_array(type) else type


def elements_in(values: Sequence[Value]) -> list[Type]:
    return [element_in(value.type) for value in values]


def maps_of(op: Op) -> tuple[AffineMap, ...]:
    maps = op.attributes["maps"]
    assert isinstance(maps, tuple)
    return maps


def ins_and_outs(op: Op) -> tuple[Sequence[Value], Sequence[Value]]:
    inputs = op.attributes["inputs"]
    assert isinstance(inputs, int)
    return op.operands[:inputs], op.operands[inputs:]


def axes_of_loops(op: Op) -> list[list[Axis]]:
    """For each loop, the axes that it runs along. The first gives it its number of trips."""
    maps = maps_of(op)
    axes: list[list[Axis]] = [[] for _ in range(maps[0].dims if maps else 0)]
    for position, affine_map in enumerate(maps):
        for dimension, result in enumerate(affine_map.results):
            if isinstance(result, Dim):
                axes[result.position].append((position, dimension))
    return axes


def _size(op: Op, axis: Axis) -> Extent:
    return shape_of(op.operands[axis[0]].type)[axis[1]]


def sizes_must_fit(op: Op) -> bool:
    """Whether the types alone show that the nest stays within its operands."""
    sizes = [[_size(op, axis) for axis in axes] for axes in axes_of_loops(op)]
    is_plain = all(isinstance(each, Dim) for one in maps_of(op) for each in one.results)
    return is_plain and all(
        len(each) == 1 or (None not in each and len(set(each)) == 1) for each in sizes
    )


def loop_nest(op: Op) -> None:
    """What holds for every linalg op that has ins and outs."""
    (_, outs), maps = ins_and_outs(op), maps_of(op)
    for out in outs:
        require(is_array(out.type), op, f"outs must be tensors or memrefs, not {out.type}.")
    kinds = {type(value.type) for value in op.operands if is_array(value.type)}
    require(len(kinds) <= 1, op, f"{op.spelling} cannot mix tensors and memrefs.")
    tensors = [type for type in types_of(outs) if isinstance(type, TensorType)]
    require_types(op.results, tensors, op, f"with these outs, {op.spelling} must give")
    require(len(maps) == len(op.operands), op, f"{op.spelling} needs one map for each operand.")
    for value, affine_map in zip(op.operands, maps, strict=True):
        rank = len(affine_map.results)
        message = f"{op.spelling} needs {value} to have rank {rank}, but it is {value.type}."
        require(len(shape_of(value.type)) == rank, op, message)
    for loop, axes in enumerate(axes_of_loops(op)):
        message = f"no map gives d{loop} by itself, so nothing says how often that loop runs."
        require(bool(axes), op, message)
    _require_static_fit(op)


def _require_static_fit(op: Op) -> None:
    """Like MLIR, look only at the first and the last point, and only if both are known."""
    trips = [_size(op, axes[0]) for axes in axes_of_loops(op)]
    last = [count - 1 for count in trips if count is not None]
    if len(last) < len(trips):
        return
    for value, affine_map in zip(op.operands, maps_of(op), strict=True):
        ends = zip(affine_map([0] * len(last)), affine_map(last), strict=True)
        for dimension, (size, reach) in enumerate(zip(shape_of(value.type), ends, strict=True)):
            if not size:
                continue
            where = f"dimension {dimension} of {value}"
            require(min(reach) >= 0, op, f"{op.spelling} would index {where} below 0.")
            needed, is_plain = max(reach) + 1, isinstance(affine_map.results[dimension], Dim)
            bound = "" if is_plain else "at least "
            message = f"the shapes do not fit: {where} must be {bound}{needed}, not {size}."
            require(size == needed or (size > needed and not is_plain), op, message)


def with_body(op: Op) -> None:
    require_counts(op, None, None, regions=1)
    loop_nest(op)
    takes, gives = elements_in(op.operands), elements_in(ins_and_outs(op)[1])
    require_region(op, op.regions[0], takes, gives, ends_in="linalg.yield")


def _require_same_shapes(op: Op) -> None:
    """Some ops want a size to be `?` in every operand or in none."""
    for value in op.operands:
        require(is_array(value.type), op, f"{op.spelling} takes tensors or memrefs, not {value}.")
    for first, *others in axes_of_loops(op):
        for other in others:
            a, b = (op.operands[axis[0]] for axis in (first, other))
            message = (
                f"the shapes do not fit: dimension {first[1]} of {a}, which is {a.type}, "
                f"must be the same as dimension {other[1]} of {b}, which is {b.type}."
            )
            require(_size(op, first) == _size(op, other), op, message)


def with_body_and_same_shapes(op: Op) -> None:
    with_body(op)
    _require_same_shapes(op)


def without_body(op: Op) -> None:
    require_counts(op, None, None)
    loop_nest(op)


def moves_elements(op: Op) -> None:
    without_body(op)
    source, target = elements_in(op.operands)
    message = f"{op.spelling} cannot put an {source} into {op.operands[1].type}."
    require(source == target, op, message)


def rearranges(op: Op) -> None:
    moves_elements(op)
    _require_same_shapes(op)


def fills(op: Op) -> None:
    moves_elements(op)
    require(not is_array(op.operands[0].type), op, f"{op.spelling} takes one element as its ins.")


def holder_of(op: Op) -> Op:
    holder = op.parent
    message = f"{op.spelling} must stand directly in the body of a linalg op, such as linalg.map."
    require(isinstance(holder, Op) and holder.name.startswith("linalg."), op, message)
    assert isinstance(holder, Op)
    return holder


def ends_body(op: Op) -> None:
    require_counts(op, None, 0)
    holder_of(op)


def names_a_loop(op: Op) -> None:
    require_counts(op, 0, 1)
    require_types(op.results, [INDEX], op, f"{op.spelling} gives")
    holder, loop = holder_of(op), op.attributes["loop"]
    count = len(axes_of_loops(holder))
    message = f"there is no loop {loop}: this {holder.spelling} has {count}, numbered from 0."
    require(loop in range(count), op, message)
