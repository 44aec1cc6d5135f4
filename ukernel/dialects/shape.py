"""MLIR's shape dialect: constraints, and witnesses that order other ops after them.

A constraint that fails aborts, with the message that its lowering to cf.assert has.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from itertools import combinations

from ukernel.dialects.common.control_forms import Handover
from ukernel.dialects.common.structured import BRANCHING, ends_region_of, require_region
from ukernel.ir import types as ir
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op, Value
from ukernel.ir.registry import Dialect, Language, Meaning
from ukernel.ir.rules import numbers_of, require, require_types, types_of
from ukernel.ir.traits import OPAQUE, PURE, PURE_COMMUTATIVE, WITHOUT_MEMREFS, Effects, Traits
from ukernel.semantics import formulas
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine, NumberFunction
from ukernel.semantics.memory.strided_views import View
from ukernel.syntax.mlir.directives import Attribute, Body, Boolean, ResultList, String
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.lexer import read_int64
from ukernel.syntax.mlir.literals import read_literal
from ukernel.syntax.mlir.reader import Reader

SHAPE = Dialect(Language.MLIR, "shape")
WITNESS = ir.WitnessType()

# Shapes


def _require_extents(op: Op, value: Value) -> None:
    type = value.type
    holds = isinstance(type, ir.TensorType) and len(type.shape) == 1 and type.element == ir.INDEX
    message = f"{op.spelling} needs !shape.shape or a tensor such as tensor<?xindex>, not {type}."
    require(holds, op, message)


def _extents(flow: Flow, sizes: Sequence[SymbolicValue]) -> SymbolicValue:
    return View.holding(flow, ir.TensorType((len(sizes),), ir.INDEX), sizes).whole(
        flow.op.result.type
    )


def _const_shape(op: Op) -> None:
    extents = numbers_of(op, "extents")
    if not isinstance(op.result.type, ir.ShapeType):
        wanted = ir.TensorType((len(extents),), ir.INDEX)
        require_types(op.results, [wanted], op, "these extents make a !shape.shape or a")


class _Extents(Attribute):
    """`[2, 3]`, and in a dictionary `dense<[2, 3]> : tensor<2xindex>`. Each is kept as its bits."""

    def parse(self, reader: Reader, draft: Draft) -> Hashable:
        extents = reader.tokens.bracketed("[", lambda: read_int64(reader.tokens))
        return tuple(extent % (1 << ir.INDEX.width) for extent in extents)

    def parse_entry(self, reader: Reader, draft: Draft) -> Hashable:
        value, type = read_literal(reader.values)
        if not isinstance(type, ir.TensorType) or type.element != ir.INDEX or len(type.shape) != 1:
            raise draft.invalid("needs a list of index as its shape.")
        rank = type.shape[0] or 0
        if rank > ir.MAX_ELEMENTS:
            raise NotModeled(f"a shape of rank {rank} is not modeled.", draft.position)
        return value if isinstance(value, tuple) else (value,) * rank

    def spell(self, value: Sequence[int]) -> str:
        return str([ir.as_signed(extent, ir.INDEX.width) for extent in value])


@SHAPE.op(
    "shape.const_shape",
    Format("-> result", "attr-dict $extents `:` type($result)", extents=_Extents("shape")),
    PURE,
    _const_shape,
    specimens="shape.const_shape [2] : !shape.shape",
)
def const_shape(flow: Flow, *, extents: tuple[int, ...]) -> SymbolicValue:
    """A list of sizes."""
    return _extents(flow, [flow.number(extent) for extent in extents])


def _shape_of(op: Op) -> None:
    type = op.operands[0].type
    message = f"{op.spelling} needs a tensor, a memref or a vector, not {type}."
    require(isinstance(type, ir.Shaped) and not isinstance(type, ir.ShapeType), op, message)
    _require_extents(op, op.result)
    assert isinstance(type, ir.Shaped) and isinstance(op.result.type, ir.TensorType)
    message = f"{type} has rank {len(type.shape)}, so its shape is no {op.result.type}."
    require(op.result.type.shape[0] in (None, len(type.shape)), op, message)


@SHAPE.op(
    "shape.shape_of",
    Format("value -> result", "$value attr-dict `:` type($value) `->` type($result)"),
    Traits(Effects.NONE, WITHOUT_MEMREFS),
    _shape_of,
    specimens="""
        shape.shape_of %d : tensor<?xi2> -> !shape.shape
        shape.shape_of %n : memref<?xi2> -> !shape.shape""",
)
def shape_of(flow: Flow, value: SymbolicValue) -> SymbolicValue:
    """The sizes of a tensor, a memref or a vector."""
    if isinstance(value.type, ir.VectorType):
        return _extents(flow, [flow.number(size) for size in value.type.shape])
    return _extents(flow, View.of(flow, value).sizes)


# Comparisons of shapes, and constraints on them


def _from_the_end(m: Machine, rank: Bits, index: Bits) -> Bits:
    return rank - 1 - index


def _can_stretch(m: Machine, a: Bits, b: Bits) -> Bits:
    return (a == b) | (a == 1) | (b == 1)


def _compare(
    flow: Flow, shapes: Sequence[SymbolicValue], fit: NumberFunction, same_rank: bool
) -> SymbolicValue:
    """Whether all extents fit that stand equally far from the ends of their shapes."""
    # A loop over a shape carries no values, so the answer so far is kept in memory.
    answer = View.holding(flow, ir.TensorType((), ir.I1), [flow.number(1, ir.I1)])

    def note(holds: SymbolicValue) -> None:
        answer.store(flow.compute(formulas.bitwise_and, [answer.load([]), holds], ir.I1)[0], [])

    for pair in combinations([View.of(flow, shape) for shape in shapes], 2):
        ranks = [view.sizes[0] for view in pair]
        comparable = flow.number(1, ir.I1)
        if same_rank:
            note(comparable := flow.compute(formulas.are_equal, ranks, ir.I1)[0])
        shared = flow.compute(formulas.unsigned_min, ranks, ir.INDEX)
        with flow.only_if(comparable), flow.each(shared) as at:
            extents = [v.load(flow.compute(_from_the_end, [*v.sizes, *at], ir.INDEX)) for v in pair]
            note(flow.compute(fit, extents, ir.I1)[0])
    return answer.load([])


class _Comparison(Format):
    def complete(self, reader: Reader, draft: Draft) -> None:
        if not draft.operands:
            raise NotModeled("to compare no shapes is not modeled.", draft.position)


def _comparison(
    spelling: str, result: ir.Type, traits: Traits, fewest: int = 1
) -> Callable[[Callable[..., SymbolicValue]], Meaning]:
    def rule(op: Op) -> None:
        require(len(op.operands) >= fewest, op, f"{op.spelling} needs at least {fewest} shapes.")
        for operand in op.operands:
            _require_extents(op, operand)

    form = _Comparison("shapes+ -> result", "$shapes attr-dict `:` type($shapes)", result=result)
    specimen = f"{spelling} %s, %s : tensor<2xindex>, tensor<2xindex>"
    return SHAPE.op(spelling, form, replace(traits, commutative=True), rule, specimens=specimen)


@_comparison("shape.shape_eq", ir.I1, PURE)
def are_equal(flow: Flow, *shapes: SymbolicValue) -> SymbolicValue:
    """Whether all the shapes are equal. It is poison if an extent that it compares is."""
    return _compare(flow, shapes, formulas.are_equal, same_rank=True)


@_comparison("shape.is_broadcastable", ir.I1, PURE)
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


@_comparison("shape.cstr_eq", WITNESS, OPAQUE)
def require_equal(flow: Flow, *shapes: SymbolicValue) -> SymbolicValue:
    """Abort unless all the shapes are equal, and give a witness. To compare a poison extent is
    UB."""
    return _constrain(flow, are_equal, shapes, "required equal shapes")


@_comparison("shape.cstr_broadcastable", WITNESS, OPAQUE, fewest=2)
def require_broadcastable(flow: Flow, *shapes: SymbolicValue) -> SymbolicValue:
    """Line the shapes up at their ends, and abort if two extents differ and neither is 1. Gives a
    witness. To compare a poison extent is UB."""
    return _constrain(flow, are_broadcastable, shapes, "required broadcastable shapes")


# Witnesses


@SHAPE.op(
    "shape.cstr_require",
    Format(
        "condition -> result",
        "$condition `,` $message attr-dict",
        condition=ir.I1,
        message=String("msg"),
        result=WITNESS,
    ),
    OPAQUE,
    specimens='shape.cstr_require %c, "failed"',
)
def require_true(flow: Flow, condition: SymbolicValue, *, message: str) -> SymbolicValue:
    """Abort with the message if the condition is false, and give a witness."""
    flow.abort_unless(condition, message)
    return flow.number(1, WITNESS)


class _Passing(Boolean):
    """The custom form also takes `1` and `0`."""

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.attributes[self.name] = bool(reader.values.number(ir.I1).unsigned)


@SHAPE.op(
    "shape.const_witness",
    Format("-> result", "$passing attr-dict", passing=_Passing(), result=WITNESS),
    PURE,
    specimens="shape.const_witness false",
)
def const_witness(flow: Flow, *, passing: bool) -> SymbolicValue:
    """A witness that rests on no check. A false one does nothing until it is assumed."""
    return flow.number(int(passing), WITNESS)


@SHAPE.op(
    "shape.assuming_all",
    Format("witnesses+ -> result", "$witnesses attr-dict", witnesses=WITNESS, result=WITNESS),
    PURE_COMMUTATIVE,
    specimens="shape.assuming_all %w, %w",
)
def assuming_all(flow: Flow, witness: SymbolicValue, *others: SymbolicValue) -> SymbolicValue:
    """One witness that stands for several."""
    for other in others:
        (witness,) = flow.compute(formulas.bitwise_and, [witness, other], WITNESS)
    return witness


_YIELD = "shape.assuming_yield"


def _assuming(op: Op) -> None:
    require_region(op, op.regions[0], [], types_of(op.results), ends_in=_YIELD)


@SHAPE.op(
    "shape.assuming",
    Format(
        "witness -> results*",
        "$witness (`->` $types^)? $body attr-dict",
        witness=WITNESS,
        types=ResultList(),
        body=Body(implied_end=_YIELD),
    ),
    BRANCHING,
    _assuming,
    specimens="shape.assuming %w -> i2 { shape.assuming_yield %x : i2 }",
)
def assuming(flow: Flow, witness: SymbolicValue) -> list[SymbolicValue]:
    """Run the region. It cannot move above the constraint that gave its witness. A witness that is
    false or poison is UB."""
    flow.require_number(witness, "an assumed witness is {}")
    flow.ub_unless(witness, "an assumed witness is false")
    return flow.run(flow.op.regions[0])


@SHAPE.op(_YIELD, Handover(), PURE, ends_region_of("shape.assuming"), ends_block=True)
def yield_values(flow: Flow, *values: SymbolicValue) -> None:
    """End the region of a shape.assuming, and give its results."""


SHAPE.declared_in_mlir_22("pure", "shape_of")
SHAPE.declared_in_mlir_22("opaque", "is_broadcastable")
