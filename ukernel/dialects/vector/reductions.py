"""The ops that combine the lanes of a vector. Lanes that a mask turns off take no part."""

from collections import defaultdict

from ukernel.dialects.common.combining_kinds import KINDS, combined, combiners, neutral
from ukernel.dialects.common.elements import result_of
from ukernel.dialects.common.fast_math import FAST_MATH, under_flags
from ukernel.dialects.common.forms import FastMath
from ukernel.dialects.vector import shapes
from ukernel.dialects.vector.masks import MASKABLE, Maskable, active_mask, is_off
from ukernel.dialects.vector.shapes import VECTOR, Point
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op
from ukernel.ir.our_choices import OurChoice
from ukernel.ir.rules import numbers_of, require, require_types
from ukernel.ir.traits import PURE
from ukernel.ir.types import I1, FloatType, Type, VectorType
from ukernel.semantics.bits import Bits
from ukernel.semantics.configurable_ub import compute_as_settled
from ukernel.semantics.floating_point.floats import FloatBits
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine
from ukernel.semantics.readings import reads_loosely
from ukernel.syntax.mlir.directives import Attribute, Boolean, Integer, Integers
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.lexer import read_choice
from ukernel.syntax.mlir.reader import Reader


class Kind(Attribute):
    """`<add>`"""

    def parse(self, reader: Reader, draft: Draft) -> str:
        reader.tokens.accept("#vector.kind")
        reader.tokens.expect("<")
        kind = read_choice(reader.tokens, KINDS, "a way to combine, such as add or maxsi")
        reader.tokens.expect(">")
        return kind

    def spell(self, value: str) -> str:
        return f"<{value}>"

    def spell_entry(self, value: str) -> str:
        return f"#vector.kind<{value}>"


def _active_lanes(flow: Flow, kind: str, vector: SymbolicValue) -> dict[Point, SymbolicValue]:
    """The lanes, with the neutral number in those that are off."""
    lanes = shapes.lanes_of(flow, flow.use(vector))
    masking = active_mask(flow)
    on = shapes.lanes_of(flow, flow.use(masking.on)) if masking else {}
    with flow.tied():
        for point, lane in lanes.items():
            lanes[point] = _with_fast_math(flow, lane, "operand")
            if on:
                lanes[point] = flow.select(on[point], lanes[point], neutral(flow, kind, lane.type))
    return lanes


def _with_fast_math(flow: Flow, number: SymbolicValue, role: str) -> SymbolicValue:
    if not flow.op.flags or not isinstance(number.type, FloatType):
        return number
    flags = sorted(flow.op.flags)

    def checked(m: Machine, bits: Bits) -> Bits:
        return under_flags(m, FloatBits(bits), flags, role).bits

    return compute_as_settled(flow, checked, [number], [number.type])[0]


_IN_ORDER = OurChoice("a reduction of floats goes from left to right", "any order would do")


def _may_round(m: Machine, bits: Bits, *, limit: int) -> Bits:
    """Small whole numbers give the same total in any order."""
    number = abs(FloatBits(bits))
    return ~((number.rounded("toward zero") >= number) & (number < number.like(limit)))


def _in_order(
    flow: Flow, kind: str, start: SymbolicValue, lanes: list[SymbolicValue]
) -> SymbolicValue:
    if isinstance(start.type, FloatType) and kind in ("add", "mul") and not _IN_ORDER.holds():
        for number in (start, *lanes):
            (rounds,) = flow.compute(_may_round, [number], I1, limit=64 if kind == "add" else 3)
            flow.give_up_if(rounds, "the order of a reduction may change how it rounds")
    return combined(flow, kind, start, lanes)


def _reduction(op: Op) -> None:
    type, kind = shapes.vector_type(op.operands[0], op), op.attributes["kind"]
    message = f"{op.spelling} takes one row, not {type}; vector.multi_reduction takes more."
    require(len(type.shape) <= 1, op, message)
    require(kind in combiners(type.element), op, f"<{kind}> does not work on {type.element}.")
    shapes.require_result(op, type.element)


def _implied_start(flow: Flow, kind: str, type: Type) -> SymbolicValue:
    start = neutral(flow, kind, type)
    if kind != "add" or not isinstance(type, FloatType):
        return start
    # MLIR lowers a sum of floats to start from 0.0, but folds it as if from the neutral -0.0.
    zero = flow.constant(type, 0)
    if reads_loosely(flow, "whether {} adds to 0.0 or to -0.0"):
        return flow.select(flow.any_bit(), zero, start)
    return zero


@VECTOR.op(
    "vector.reduction",
    Format(
        "vector, start? -> result",
        "$kind `,` $vector (`,` $start^)? $flags attr-dict `:` type($vector) `into` type($result)",
        kind=Kind(),
        flags=FastMath(),
        start="result",
    ),
    PURE,
    _reduction,
    flags=FAST_MATH,
    specimens="vector.reduction <add>, %v : vector<2xi2> into i2",
)
def reduction(
    flow: Flow,
    vector: SymbolicValue,
    start: SymbolicValue | None = None,
    *,
    kind: str,
    **fast_math: bool,
) -> SymbolicValue:
    """The lanes combined in order, after the second operand if there is one. Inside a vector.mask,
    only the lanes that are on. Poison in any of them gives poison."""
    type = flow.op.result.type
    lanes = list(_active_lanes(flow, kind, vector).values())
    if start:
        start = _with_fast_math(flow, flow.use(start), "operand")
    else:
        start = _implied_start(flow, kind, type)
        if len(lanes) == 1 and (masking := active_mask(flow)):
            # MLIR's folder gives that one lane even if it is off, but its lowering obeys the mask.
            (on,) = flow.parts(masking.on)
            flow.give_up_if(is_off(flow, on), "the only lane of a reduction is off")
    return _with_fast_math(flow, _in_order(flow, kind, start, lanes), "result")


def _multi_reduction(op: Op) -> None:
    type, dims = shapes.vector_type(op.operands[0], op), numbers_of(op, "dims")
    require(bool(type.shape), op, f"{type} has no dimension to reduce.")
    kept = [size for dim, size in enumerate(type.shape) if dim not in dims]
    shapes.require_result(op, shapes.vector_or_number(kept, type.element))


@VECTOR.op(
    "vector.multi_reduction",
    Format(
        "vector, start -> result",
        "$kind `,` $vector `,` $start attr-dict $dims `:` type($vector) `to` type($result)",
        kind=Kind(),
        dims=Integers("reduction_dims"),
        start="result",
    ),
    PURE,
    _multi_reduction,
    specimens="vector.multi_reduction <add>, %v, %x [0] : vector<2xi2> to i2",
)
def multi_reduction(
    flow: Flow, vector: SymbolicValue, start: SymbolicValue, *, kind: str, dims: tuple[int, ...]
) -> SymbolicValue:
    """The second operand, combined in order with the lanes along the listed dimensions. Inside a
    vector.mask, only with those that are on."""
    op, type = flow.op, shapes.vector_type(vector, flow.op)
    # MLIR's verifier lets these through, but they have no agreed meaning.
    if not dims or len(dims) != len(set(dims) & set(range(len(type.shape)))):
        raise NotModeled(f"reducing {type} along {list(dims)} is not modeled.", op.position)
    if kind not in combiners(type.element):
        raise NotModeled(f"<{kind}> on {type.element} is not modeled.", op.position)
    groups = defaultdict(list)
    for point, lane in _active_lanes(flow, kind, vector).items():
        groups[tuple(index for dim, index in enumerate(point) if dim not in dims)].append(lane)
    starts = shapes.lanes_of(flow, flow.use(start))
    totals = [_in_order(flow, kind, total, groups[point]) for point, total in starts.items()]
    return result_of(flow, totals) if isinstance(start.type, VectorType) else totals[0]


def _scan(op: Op) -> None:
    type, dim = shapes.vector_type(op.operands[0], op), op.attributes["dim"]
    require(dim in range(len(type.shape)), op, f"{type} has no dimension {dim}.")
    kept = tuple(size for at, size in enumerate(type.shape) if at != dim)
    require_types(op.operands[1:], [VectorType(kept, type.element)], op, "the start must be")
    kind = op.attributes["kind"]
    require(kind in combiners(type.element), op, f"<{kind}> does not work on {type.element}.")


@VECTOR.op(
    "vector.scan",
    Format(
        "vector, start -> sums, last",
        "$kind `,` $vector `,` $start attr-dict `:` type($vector) `,` type($start)",
        kind=Kind(),
        inclusive=Boolean(),
        dim=Integer("reduction_dim"),
        sums="vector",
        last="start",
    ),
    PURE,
    _scan,
    specimens=[
        "vector.scan <add>, %v, %w {inclusive = true, reduction_dim = 0 : i64} "
        ": vector<2xi2>, vector<i2>"
    ],
)
def scan(
    flow: Flow, vector: SymbolicValue, start: SymbolicValue, *, kind: str, inclusive: bool, dim: int
) -> list[SymbolicValue]:
    """The running totals along a dimension, and the last of each. An inclusive scan begins with
    the first lane. Any other begins with the second operand, and leaves each lane out of its own
    total."""
    lanes, starts = (shapes.lanes_of(flow, flow.use(each)) for each in (vector, start))
    sums, lasts = list[SymbolicValue](), dict[Point, SymbolicValue]()
    for point, lane in lanes.items():
        row = point[:dim] + point[dim + 1 :]
        if point[dim] == 0:
            lasts[row] = lane if inclusive else starts[row]
        else:
            term = lane if inclusive else lanes[*point[:dim], point[dim] - 1, *point[dim + 1 :]]
            lasts[row] = combined(flow, kind, flow.use(lasts[row]), [term])
        sums.append(lasts[row])
    return [flow.assemble(vector.type, sums), flow.use(flow.assemble(start.type, lasts.values()))]


MASKABLE[reduction] = MASKABLE[multi_reduction] = Maskable(
    lambda op: shapes.vector_type(op.operands[0], op).shape
)
