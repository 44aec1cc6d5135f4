"""The loop nest that every linalg op stands for.

As in the lowering to loops, the last loop is the innermost, and at each point all elements are read
before any is written. MLIR leaves the order open, so this also finds where another would show.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ukernel.dialects.affine import apply_map
from ukernel.dialects.common import open_order
from ukernel.dialects.linalg_formulas import Applied, Formula, formula_of
from ukernel.dialects.linalg_rules import (
    axes_of_loops,
    elements_in,
    ins_and_outs,
    is_array,
    maps_of,
)
from ukernel.ir.affine import AffineMap, BinaryExpression, Dim, Expression
from ukernel.ir.nodes import Op, Region
from ukernel.ir.registry import Language, definitions
from ukernel.ir.traits import resources_read
from ukernel.ir.types import I1, FloatType, MemRefType, TensorType
from ukernel.semantics import formulas
from ukernel.semantics.configurable_ub import compute_as_settled
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.memory.strided_views import View


def run_body(flow: Flow, operands: Sequence[SymbolicValue]) -> list[SymbolicValue]:
    """Run the op's own region at each point."""
    body = flow.op.regions[0]
    used = {value for op in body.walk() for value in op.used_values()}
    reads = [argument in used for argument in body.entry.arguments]

    def run(elements: list[SymbolicValue], trips: Sequence[SymbolicValue]) -> list[SymbolicValue]:
        yielded = flow.run(body, *elements)
        for out, value in enumerate(yielded):
            along = _reduced_along(flow.op, len(operands) - len(yielded) + out, trips)
            combiner = _combiner(body, out) if along else None
            if along and not (combiner and open_order.combines_in_any_order(combiner)):
                is_sum = combiner and combiner.spelling == "arith.addf" and not combiner.flags
                summands = list(map(flow.value, combiner.operands)) if combiner and is_sum else []
                yielded[out] = open_order.reduced_in_any_order(flow, value, along, summands)
        return yielded

    return _run_nest(flow, operands, reads, run)


def _combiner(body: Region, out: int) -> Op | None:
    """The op that takes the element of an out and gives the new one, if nothing else sees them."""
    yielded = body.entry.ops[-1].operands
    old, new = body.entry.arguments[out - len(yielded)], yielded[out]
    uses = [value for op in body.walk() for value in op.used_values()]
    is_direct = new.op is not None and old in new.op.operands
    return new.op if is_direct and uses.count(old) == uses.count(new) == 1 else None


def run_formula(flow: Flow, operands: Sequence[SymbolicValue]) -> list[SymbolicValue]:
    """Run at each point the body that the op's name implies."""
    op = flow.op
    formula = formula_of(elements_in(op.operands), bool(op.attributes.get("unsigned")))
    assert formula is not None
    reads = [True, True, True] if len(operands) == 3 else [True, False]

    def run(elements: list[SymbolicValue], trips: Sequence[SymbolicValue]) -> list[SymbolicValue]:
        total, along = _apply(flow, formula, elements), _reduced_along(op, -1, trips)
        if along and isinstance(formula, Applied) and isinstance(formula.type, FloatType):
            summands = [_apply(flow, operand, elements) for operand in formula.operands]
            total = open_order.reduced_in_any_order(flow, total, along, summands)
        return [total]

    return _run_nest(flow, operands, reads, run)


def _apply(flow: Flow, formula: Formula, elements: Sequence[SymbolicValue]) -> SymbolicValue:
    if isinstance(formula, int):
        return elements[formula]
    function = definitions(Language.MLIR)[formula.spelling].meaning.function
    operands = [_apply(flow, operand, elements) for operand in formula.operands]
    return compute_as_settled(flow, function, operands, [formula.type])[0]


def _run_nest(
    flow: Flow,
    operands: Sequence[SymbolicValue],
    reads: Sequence[bool],
    body: Callable[[list[SymbolicValue], Sequence[SymbolicValue]], list[SymbolicValue]],
) -> list[SymbolicValue]:
    """`reads` says of each operand whether the body looks at its element."""
    op, maps, types = flow.op, maps_of(flow.op), elements_in(flow.op.operands)
    views = {at: View.of(flow, each) for at, each in enumerate(operands) if is_array(each.type)}
    trips = _trips(flow, views)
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
    return set(range(affine_map.dims)) - set(map(_loop_told_by, affine_map.results))


def _loop_told_by(index: Expression) -> int | None:
    """The loop whose every trip gives another index, if the index depends on nothing else."""
    match index:
        case Dim(loop):
            return loop
        case BinaryExpression("+" | "*", inner, int(number)) | BinaryExpression(
            "+" | "*", int(number), inner
        ):
            return _loop_told_by(inner) if number else None
    return None


def _reduction_loops(op: Op) -> set[int]:
    """A named op reduces along every loop that revisits its out."""
    if isinstance(kinds := op.attributes.get("iterators"), tuple):
        return {loop for loop, kind in enumerate(kinds) if kind == "reduction"}
    return _loops_that_revisit(op, -1)


def _reduced_along(op: Op, at: int, trips: Sequence[SymbolicValue]) -> list[SymbolicValue]:
    return [trips[loop] for loop in sorted(_loops_that_revisit(op, at) & _reduction_loops(op))]


def _forbid_conflicts(flow: Flow, views: dict[int, View], trips: Sequence[SymbolicValue]) -> None:
    op, maps = flow.op, maps_of(flow.op)
    outs = range(len(ins_and_outs(op)[0]), len(op.operands))
    on_memrefs = any(isinstance(operand.type, MemRefType) for operand in op.operands)
    for body in op.regions:
        may_read_outs = on_memrefs and any(map(resources_read, body.entry.ops))
        if may_read_outs or open_order.has_effects(body):
            open_order.forbid_several(flow, trips)
    for at in outs:
        revisiting = _loops_that_revisit(op, at)
        open_order.forbid_several(
            flow, [trips[n] for n in sorted(revisiting - _reduction_loops(op))]
        )
        if isinstance(type := op.operands[at].type, MemRefType):
            if type.layout:
                open_order.forbid_shared_places(views[at])
            for other in (other for other in views if other < at):
                in_step = maps[other] == maps[at] and not revisiting
                open_order.forbid_overlap(views[at], views[other], may_coincide=in_step)


def _trips(flow: Flow, views: dict[int, View]) -> list[SymbolicValue]:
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
