"""The loop nest that every linalg op stands for: its type rule, its meaning and its traits.

An op's first `inputs` operands are its ins, and the rest are its outs. For each operand, its `maps`
say which element belongs to a point of the nest.

As in the lowering to loops, the last loop is the innermost, and at each point all elements are read
before any is written. MLIR does not promise that order, so this also finds where another matters.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ukernel.dialects.common import unspecified_order
from ukernel.dialects.common.affine_maps import apply_map
from ukernel.ir.affine import AffineMap, BinaryExpression, Dim, Expression
from ukernel.ir.nodes import Op, Value
from ukernel.ir.queries import ins_and_outs, is_array, maps_of
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.rules import require, require_types, types_of
from ukernel.ir.traits import COPIES_MEMORY, ON_A_MEMREF, Condition, on_memrefs, resources_read
from ukernel.ir.types import I1, Extent, MemRefType, TensorType, Type
from ukernel.semantics import formulas
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.memory.strided_views import View

LINALG = Dialect(Language.MLIR, "linalg")

# An operand's position, and one of its dimensions.
Axis = tuple[int, int]


def shape_of(type: Type) -> tuple[Extent, ...]:
    """That of a tensor or a memref. Any other type, even a vector, counts as one element."""
    return type.shape if isinstance(type, TensorType | MemRefType) and is_array(type) else ()


def element_in(type: Type) -> Type:
    return type.element if isinstance(type, TensorType | MemRefType) and is_array(type) else type


def elements_in(values: Sequence[Value]) -> list[Type]:
    return [element_in(value.type) for value in values]


def axes_of_loops(op: Op) -> list[list[Axis]]:
    """For each loop, the axes that it runs along. The size of the first is its trip count."""
    maps = maps_of(op)
    axes: list[list[Axis]] = [[] for _ in range(maps[0].dims if maps else 0)]
    for position, affine_map in enumerate(maps):
        for dimension, result in enumerate(affine_map.results):
            if isinstance(result, Dim):
                axes[result.position].append((position, dimension))
    return axes


def _size(op: Op, axis: Axis) -> Extent:
    return shape_of(op.operands[axis[0]].type)[axis[1]]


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
    """Like MLIR, check the indices only at the first and the last point, if sizes are static."""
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


def require_same_shapes(op: Op) -> None:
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


def run_nest(
    flow: Flow,
    operands: Sequence[SymbolicValue],
    reads: Sequence[bool],
    body: Callable[[list[SymbolicValue], Sequence[SymbolicValue]], list[SymbolicValue]],
) -> list[SymbolicValue]:
    """Run the loops, and give the op's results.

    At each point, `body` gets an element of each operand and the trip count of each loop, and gives
    an element for each out. `reads` says of each operand whether the body looks at its element.
    """
    op, maps, types = flow.op, maps_of(flow.op), elements_in(flow.op.operands)
    views = {at: View.of(flow, each) for at, each in enumerate(operands) if is_array(each.type)}
    trips = _trip_counts(flow, views)
    outs = range(len(ins_and_outs(op)[0]), len(operands))
    tensors = [at for at in outs if isinstance(operands[at].type, TensorType)]
    _forbid_conflicts(flow, views, trips)
    # A tensor never changes, so the nest works on a new one that starts as its outs.
    for at in tensors:
        if reads[at] or not _visits_each_element(maps[at]):
            views[at] = views[at].copied()
        else:
            views[at] = View.allocate(flow, types[at], views[at].sizes)

    def element(at: int, point: Sequence[SymbolicValue]) -> SymbolicValue:
        if not reads[at]:
            return flow.constant(types[at], "poison")
        return views[at].load(apply_map(flow, maps[at], point)) if at in views else operands[at]

    with flow.each(trips) as point:
        flow.context[op] = point
        yielded = body([element(at, point) for at in range(len(operands))], trips)
        for at, value in zip(outs, yielded, strict=True):
            views[at].store(value, apply_map(flow, maps[at], point))
    return [views[at].whole(operands[at].type) for at in tensors]


def _loops_that_revisit(op: Op, at: int) -> set[int]:
    """The loops along which the element of an operand may stay the same."""
    affine_map = maps_of(op)[at]
    return set(range(affine_map.dims)) - set(map(_loop_determined_by, affine_map.results))


def _loop_determined_by(index: Expression) -> int | None:
    """The loop i, if the index is like `2 * i + 1`: it differs in each iteration of just that."""
    match index:
        case Dim(loop):
            return loop
        case BinaryExpression("+" | "*", inner, int(number)) | BinaryExpression(
            "+" | "*", int(number), inner
        ):
            return _loop_determined_by(inner) if number else None
    return None


def _reduction_loops(op: Op) -> set[int]:
    """linalg.generic lists them. In any other op, they are the loops that revisit its out."""
    if isinstance(kinds := op.attributes.get("iterators"), tuple):
        return {loop for loop, kind in enumerate(kinds) if kind == "reduction"}
    return _loops_that_revisit(op, -1)


def reduced_along(op: Op, at: int, trips: Sequence[SymbolicValue]) -> list[SymbolicValue]:
    """The trip counts of the loops that accumulate into one element of this out."""
    return [trips[loop] for loop in sorted(_loops_that_revisit(op, at) & _reduction_loops(op))]


def _forbid_conflicts(flow: Flow, views: dict[int, View], trips: Sequence[SymbolicValue]) -> None:
    """Points may run in any order, so no two may touch what one of them writes."""
    op, maps = flow.op, maps_of(flow.op)
    outs = range(len(ins_and_outs(op)[0]), len(op.operands))
    on_memrefs = any(isinstance(operand.type, MemRefType) for operand in op.operands)
    for body in op.regions:
        may_read_outs = on_memrefs and any(map(resources_read, body.entry.ops))
        if may_read_outs or unspecified_order.has_effects(body):
            unspecified_order.forbid_several(flow, trips)
    for at in outs:
        revisiting = _loops_that_revisit(op, at)
        unspecified_order.forbid_several(
            flow, [trips[n] for n in sorted(revisiting - _reduction_loops(op))]
        )
        if isinstance(type := op.operands[at].type, MemRefType):
            if type.layout:
                unspecified_order.forbid_shared_places(views[at])
            for other in (other for other in views if other < at):
                in_step = maps[other] == maps[at] and not revisiting
                unspecified_order.forbid_overlap(views[at], views[other], may_coincide=in_step)


def _trip_counts(flow: Flow, views: dict[int, View]) -> list[SymbolicValue]:
    """How often each loop runs. All the axes that it runs along must be that long."""
    op, trips = flow.op, []
    for (at, dimension), *others in axes_of_loops(op):
        trips.append(views[at].sizes[dimension])
        for other, its_dimension in others:
            (fits,) = flow.compute(
                formulas.are_equal, [trips[-1], views[other].sizes[its_dimension]], I1
            )
            if flow.semantics.bounds == "abort":
                # The message is a behavior, so it must not change when a pass renames values.
                flow.abort_unless(fits, "the shapes of a linalg op do not fit")
            else:
                flow.ub_unless(
                    fits,
                    f"the shapes of {op.spelling} do not fit: dimension {dimension} of "
                    f"{op.operands[at]} differs from dimension {its_dimension} of "
                    f"{op.operands[other]}",
                )
    return trips


def _visits_each_element(affine_map: AffineMap) -> bool:
    loops = AffineMap.identity(affine_map.dims).results
    return len(affine_map.results) == len(loops) and set(affine_map.results) == set(loops)


def _sizes_must_fit(op: Op) -> bool:
    """Whether the types alone show that the nest stays within its operands."""
    sizes = [[_size(op, axis) for axis in axes] for axes in axes_of_loops(op)]
    is_plain = all(isinstance(each, Dim) for one in maps_of(op) for each in one.results)
    return is_plain and all(
        len(each) == 1 or (None not in each and len(set(each)) == 1) for each in sizes
    )


# MLIR 22 asks only that the op work on tensors, which lets its LICM add UB.
_IF_SHAPES_FIT = Condition(
    "if it works on tensors whose types show that they fit",
    lambda op: not ON_A_MEMREF.holds(op) and _sizes_must_fit(op),
)
NEST_TRAITS = replace(on_memrefs(COPIES_MEMORY), speculatable=_IF_SHAPES_FIT)
