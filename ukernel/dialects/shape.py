"""MLIR's shape dialect: constraints, and witnesses that order other ops after them.

A constraint that fails aborts, with the message that its lowering to cf.assert has.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from ukernel.dialects import shape_forms as forms
from ukernel.dialects.common.structured import BRANCHING, require_region
from ukernel.ir.nodes import Op, Value
from ukernel.ir.registry import Dialect, Language, Meaning, TypeRule
from ukernel.ir.rules import require, require_condition, require_counts, require_types, types_of
from ukernel.ir.traits import OPAQUE, PURE, PURE_COMMUTATIVE, WITHOUT_MEMREFS, Effects, Traits
from ukernel.ir.types import (
    I1,
    INDEX,
    Shaped,
    ShapeType,
    TensorType,
    Type,
    VectorType,
    WitnessType,
)
from ukernel.semantics import formulas
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.machine import Machine, NumberFunction
from ukernel.semantics.memory.strided_views import View
from ukernel.syntax.mlir.control_forms import Handover

WITNESS = WitnessType()


def _require_extents(op: Op, value: Value) -> None:
    type = value.type
    holds = isinstance(type, TensorType) and len(type.shape) == 1 and type.element == INDEX
    message = f"{op.spelling} needs !shape.shape or a tensor such as tensor<?xindex>, not {type}."
    require(holds, op, message)


def _extents(flow: Flow, sizes: Sequence[SymbolicValue]) -> SymbolicValue:
    return View.holding(flow, TensorType((len(sizes),), INDEX), sizes).whole(flow.op.result.type)


def _const_shape(op: Op) -> None:
    require_counts(op, 0, 1)
    if not isinstance(op.result.type, ShapeType):
        wanted = TensorType((len(forms.extents_of(op)),), INDEX)
        require_types(op.results, [wanted], op, "these extents make a !shape.shape or a")


@on_values("shape.const_shape", _const_shape)
def const_shape(flow: Flow, *, extents: tuple[int, ...]) -> SymbolicValue:
    """A list of sizes."""
    return _extents(flow, [flow.number(extent) for extent in extents])


def _shape_of(op: Op) -> None:
    require_counts(op, 1, 1)
    type = op.operands[0].type
    message = f"{op.spelling} needs a tensor, a memref or a vector, not {type}."
    require(isinstance(type, Shaped) and not isinstance(type, ShapeType), op, message)
    _require_extents(op, op.result)
    assert isinstance(type, Shaped) and isinstance(op.result.type, TensorType)
    message = f"{type} has rank {len(type.shape)}, so its shape is no {op.result.type}."
    require(op.result.type.shape[0] in (None, len(type.shape)), op, message)


@on_values("shape.shape_of", _shape_of)
def shape_of(flow: Flow, value: SymbolicValue) -> SymbolicValue:
    """The sizes of a tensor, a memref or a vector."""
    if isinstance(value.type, VectorType):
        return _extents(flow, [flow.number(size) for size in value.type.shape])
    return _extents(flow, View.of(flow, value).sizes)


def _gives_witness(op: Op, operands: int | None) -> None:
    require_counts(op, operands, 1)
    require_types(op.results, [WITNESS], op, f"{op.spelling} gives")


def _on_shapes(fewest: int, result: Type = WITNESS) -> TypeRule:
    def rule(op: Op) -> None:
        require_counts(op, None, 1)
        require_types(op.results, [result], op, f"{op.spelling} gives")
        require(len(op.operands) >= fewest, op, f"{op.spelling} needs at least {fewest} shapes.")
        for operand in op.operands:
            _require_extents(op, operand)

    return rule


def _from_the_end(m: Machine, rank: Bits, index: Bits) -> Bits:
    return rank - 1 - index


def _can_stretch(m: Machine, a: Bits, b: Bits) -> Bits:
    return (a == b) | (a == 1) | (b == 1)


def _compare(
    flow: Flow, shapes: Sequence[SymbolicValue], fit: NumberFunction, same_rank: bool
) -> SymbolicValue:
    """Whether all extents fit that stand equally far from the ends of their shapes."""
    # A loop over a shape carries no values, so the answer so far is kept in memory.
    answer = View.holding(flow, TensorType((), I1), [flow.number(1, I1)])

    def note(holds: SymbolicValue) -> None:
        answer.store(flow.compute(formulas.bitwise_and, [answer.load([]), holds], I1)[0], [])

    for pair in combinations([View.of(flow, shape) for shape in shapes], 2):
        ranks = [view.sizes[0] for view in pair]
        comparable = flow.number(1, I1)
        if same_rank:
            note(comparable := flow.compute(formulas.are_equal, ranks, I1)[0])
        shared = flow.compute(formulas.unsigned_min, ranks, INDEX)
        with flow.only_if(comparable), flow.each(shared) as at:
            extents = [v.load(flow.compute(_from_the_end, [*v.sizes, *at], INDEX)) for v in pair]
            note(flow.compute(fit, extents, I1)[0])
    return answer.load([])


@on_values("shape.shape_eq", _on_shapes(0, I1))
def are_equal(flow: Flow, *shapes: SymbolicValue) -> SymbolicValue:
    """Whether all the shapes are equal. It is poison if an extent that it compares is."""
    return _compare(flow, shapes, formulas.are_equal, same_rank=True)


@on_values("shape.is_broadcastable", _on_shapes(0, I1))
def are_broadcastable(flow: Flow, *shapes: SymbolicValue) -> SymbolicValue:
    """Line the shapes up at their ends: whether any two extents are equal, or one of them is 1. It
    is poison if an extent that it compares is."""
    return _compare(flow, shapes, _can_stretch, same_rank=False)


def _constrain(
    flow: Flow, test: Meaning, shapes: Sequence[SymbolicValue], message: str
) -> SymbolicValue:
    holds = test.function(flow, *shapes)
    flow.require_number(holds, f"an extent for {flow.op.spelling} is {{}}")
    flow.abort_unless(holds, message)
    return flow.number(1, WITNESS)


@on_values("shape.cstr_eq", _on_shapes(1))
def require_equal(flow: Flow, *shapes: SymbolicValue) -> SymbolicValue:
    """Abort unless all the shapes are equal, and give a witness. To compare a poison extent is
    UB."""
    return _constrain(flow, are_equal, shapes, "required equal shapes")


@on_values("shape.cstr_broadcastable", _on_shapes(2))
def require_broadcastable(flow: Flow, *shapes: SymbolicValue) -> SymbolicValue:
    """Line the shapes up at their ends, and abort if two extents differ and neither is 1. Gives a
    witness. To compare a poison extent is UB."""
    return _constrain(flow, are_broadcastable, shapes, "required broadcastable shapes")


def _on_a_condition(op: Op) -> None:
    _gives_witness(op, 1)
    require_condition(op)


@on_values("shape.cstr_require", _on_a_condition)
def require_true(flow: Flow, condition: SymbolicValue, *, message: str) -> SymbolicValue:
    """Abort with the message if the condition is false, and give a witness."""
    flow.abort_unless(condition, message)
    return flow.number(1, WITNESS)


@on_values("shape.const_witness", lambda op: _gives_witness(op, 0))
def const_witness(flow: Flow, *, passing: bool) -> SymbolicValue:
    """A witness that rests on no check. A false one does nothing until it is assumed."""
    return flow.number(int(passing), WITNESS)


def _on_witnesses(op: Op) -> None:
    _gives_witness(op, None)
    require_types(op.operands, [WITNESS] * max(len(op.operands), 1), op, f"{op.spelling} takes")


@on_values("shape.assuming_all", _on_witnesses)
def assuming_all(flow: Flow, witness: SymbolicValue, *others: SymbolicValue) -> SymbolicValue:
    """One witness that stands for several."""
    for other in others:
        (witness,) = flow.compute(formulas.bitwise_and, [witness, other], WITNESS)
    return witness


def _assuming(op: Op) -> None:
    require_counts(op, 1, None, regions=1)
    require_types(op.operands, [WITNESS], op, f"{op.spelling} takes")
    require_region(op, op.regions[0], [], types_of(op.results), ends_in=forms.YIELD)


@on_values("shape.assuming", _assuming)
def assuming(flow: Flow, witness: SymbolicValue) -> list[SymbolicValue]:
    """Run the region. It cannot move above the constraint that gave its witness. A witness that is
    false or poison is UB."""
    flow.require_number(witness, "an assumed witness is {}")
    flow.ub_unless(witness, "an assumed witness is false")
    return flow.run(flow.op.regions[0])


def _inside_assuming(op: Op) -> None:
    require_counts(op, None, 0)
    inside = isinstance(op.parent, Op) and op.parent.name == "shape.assuming"
    require(inside, op, f"{op.spelling} can only end the region of a shape.assuming.")


@on_values(forms.YIELD, _inside_assuming, ends_block=True)
def yield_values(flow: Flow, *values: SymbolicValue) -> None:
    """End the region of a shape.assuming, and give its results."""


_WITNESSING = forms.OnShapes(WITNESS)
_CONSTRAINT = replace(OPAQUE, commutative=True)
# A memref may be poison, and then has no sizes to give.
_MEASURING = Traits(Effects.NONE, WITHOUT_MEMREFS)

SHAPE = Dialect(Language.MLIR, "shape")

SHAPE.define("shape.const_shape", const_shape, forms.Extents(), PURE)
SHAPE.define("shape.shape_of", shape_of, forms.ShapeOf(), _MEASURING)
SHAPE.define("shape.shape_eq", are_equal, forms.OnShapes(I1), PURE_COMMUTATIVE)
SHAPE.define("shape.is_broadcastable", are_broadcastable, forms.OnShapes(I1), PURE_COMMUTATIVE)
SHAPE.define("shape.cstr_eq", require_equal, _WITNESSING, _CONSTRAINT)
SHAPE.define("shape.cstr_broadcastable", require_broadcastable, _WITNESSING, _CONSTRAINT)
SHAPE.define("shape.cstr_require", require_true, forms.Requirement(), OPAQUE)
SHAPE.define("shape.const_witness", const_witness, forms.KnownWitness(), PURE)
SHAPE.define("shape.assuming_all", assuming_all, forms.OnWitnesses(), PURE_COMMUTATIVE)
SHAPE.define("shape.assuming", assuming, forms.Assuming(), BRANCHING)
SHAPE.define(forms.YIELD, yield_values, Handover(), PURE)
