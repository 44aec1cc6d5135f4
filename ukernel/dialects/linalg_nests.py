"""The loop nest that every linalg op stands for.

MLIR leaves the order of its points open. We follow the lowering to loops: the last loop is the
innermost, and at each point all elements are read before any is written.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ukernel.dialects.affine import apply_map
from ukernel.dialects.linalg_formulas import Formula, formula_of
from ukernel.dialects.linalg_rules import (
    axes_of_loops,
    elements_in,
    ins_and_outs,
    is_array,
    maps_of,
)
from ukernel.ir.affine import AffineMap
from ukernel.ir.registry import Language, definitions
from ukernel.ir.types import I1, TensorType
from ukernel.semantics import formulas
from ukernel.semantics.disputes import compute_as_settled
from ukernel.semantics.flow import Flow, Whole
from ukernel.semantics.strided_views import View


def run_body(flow: Flow, operands: Sequence[Whole]) -> list[Whole]:
    """Run the op's own region at each point."""
    body = flow.op.regions[0]
    used = {value for op in body.walk() for value in op.used_values()}
    reads = [argument in used for argument in body.entry.arguments]
    return _run_nest(flow, operands, reads, lambda elements: flow.run(body, *elements))


def run_formula(flow: Flow, operands: Sequence[Whole]) -> list[Whole]:
    """Run at each point the body that the op's name implies."""
    op = flow.op
    formula = formula_of(elements_in(op.operands), bool(op.attributes.get("unsigned")))
    assert formula is not None
    reads = [True, True, True] if len(operands) == 3 else [True, False]
    return _run_nest(flow, operands, reads, lambda elements: [_apply(flow, formula, elements)])


def _apply(flow: Flow, formula: Formula, elements: Sequence[Whole]) -> Whole:
    if isinstance(formula, int):
        return elements[formula]
    function = definitions(Language.MLIR)[formula.spelling].meaning.function
    operands = [_apply(flow, operand, elements) for operand in formula.operands]
    return compute_as_settled(flow, function, operands, [formula.type])[0]


def _run_nest(
    flow: Flow,
    operands: Sequence[Whole],
    reads: Sequence[bool],
    body: Callable[[list[Whole]], list[Whole]],
) -> list[Whole]:
    """`reads` says of each operand whether the body looks at its element."""
    op, maps, types = flow.op, maps_of(flow.op), elements_in(flow.op.operands)
    views = {at: View.of(flow, each) for at, each in enumerate(operands) if is_array(each.type)}
    trips = _trips(flow, views)
    outs = range(len(ins_and_outs(op)[0]), len(operands))
    tensors = [at for at in outs if isinstance(operands[at].type, TensorType)]
    # A tensor never changes, so the nest works on a new one that starts as its outs.
    for at in tensors:
        if reads[at] or not _visits_each_element(maps[at]):
            views[at] = views[at].copied()
        else:
            views[at] = View.allocate(flow, types[at], views[at].sizes)

    def element(at: int, point: Sequence[Whole]) -> Whole:
        if not reads[at]:
            return flow.constant(types[at], "poison")
        return views[at].load(apply_map(flow, maps[at], point)) if at in views else operands[at]

    with flow.each(trips) as point:
        flow.context[op] = point
        yielded = body([element(at, point) for at in range(len(operands))])
        for at, value in zip(outs, yielded, strict=True):
            views[at].store(value, apply_map(flow, maps[at], point))
    return [views[at].whole(operands[at].type) for at in tensors]


def _trips(flow: Flow, views: dict[int, View]) -> list[Whole]:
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
