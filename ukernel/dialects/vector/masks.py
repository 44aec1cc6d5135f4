"""Masks: the ops that make one, and vector.mask, which changes the meaning of the op inside it."""

from collections.abc import Callable
from functools import reduce
from itertools import product
from operator import and_
from typing import NamedTuple

from ukernel.dialects.common.control_forms import Handover
from ukernel.dialects.common.elements import result_of
from ukernel.dialects.common.structured import ends_region_of
from ukernel.dialects.vector.shapes import VECTOR, Shape, points_of, vector_type
from ukernel.ir.errors import InvalidProgram, NotModeled
from ukernel.ir.nodes import Op, Value
from ukernel.ir.registry import Meaning
from ukernel.ir.rules import numbers_of, require, require_counts, require_types, types_of
from ukernel.ir.traits import PURE, Effects, Traits
from ukernel.ir.types import I1, INDEX, VectorType, with_element
from ukernel.semantics.bits import Bits
from ukernel.semantics.elementwise import elementwise
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine
from ukernel.syntax.mlir.directives import Integers
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.form import Form
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader
from ukernel.syntax.mlir.types import show_results, show_type


def mask_shape(value: Value, op: Op) -> Shape:
    type = vector_type(value, op)
    require(type.element == I1, op, f"a mask is a vector of i1, not {type}.")
    return type.shape


def is_off(flow: Flow, lane: SymbolicValue) -> SymbolicValue:
    return flow.compute(lambda m, is_on: ~is_on, [lane], I1)[0]


def _bounded_shape(op: Op, bounds: int) -> Shape:
    """A mask with no dimensions takes one bound all the same."""
    shape = mask_shape(op.result, op) or (1,)
    require(bounds == len(shape), op, f"{op.spelling} needs one bound for each dimension.")
    return shape


def _constant_mask(op: Op) -> None:
    bounds = numbers_of(op, "bounds")
    for bound, size in zip(bounds, _bounded_shape(op, len(bounds)), strict=True):
        require(0 <= bound <= size, op, f"this bound must be from 0 to {size}, not {bound}.")
    require(all(bounds) or not any(bounds), op, "if one bound of a mask is 0, all must be.")


@VECTOR.op(
    "vector.constant_mask",
    Format("-> result", "$bounds attr-dict `:` type($result)", bounds=Integers("mask_dim_sizes")),
    PURE,
    _constant_mask,
    specimens="vector.constant_mask [1] : vector<2xi1>",
)
def constant_mask(flow: Flow, *, bounds: tuple[int, ...]) -> SymbolicValue:
    """True in the lanes whose every index is below its bound."""

    def is_on(point: tuple[int, ...]) -> bool:
        return all(index < bound for index, bound in zip(point or (0,), bounds, strict=True))

    points = points_of(flow.op.result.type)
    return result_of(flow, (flow.number(int(is_on(point)), I1) for point in points))


def _below(m: Machine, *bounds: Bits, shape: Shape) -> tuple[Bits, ...]:
    axes = [
        [bound.like(index).signed_less(bound) for index in range(size)]
        for bound, size in zip(bounds, shape, strict=True)
    ]
    return tuple(reduce(and_, lane) for lane in product(*axes))


@VECTOR.op(
    "vector.create_mask",
    Format("bounds+ -> result", "$bounds attr-dict `:` type($result)", bounds=INDEX),
    PURE,
    lambda op: _bounded_shape(op, len(op.operands)),
    specimens="vector.create_mask %i : vector<2xi1>",
)
def create_mask(flow: Flow, *bounds: SymbolicValue) -> SymbolicValue:
    """True in the lanes whose every index is below its bound, which may be negative or too large.
    A poison bound poisons every lane."""
    type = vector_type(flow.op.result, flow.op)
    return flow.compute(_below, bounds, type, shape=type.shape or (1,))[0]


class Maskable(NamedTuple):
    """What an op declares so that it may stand in a vector.mask: MLIR's MaskableOpInterface."""

    mask_shape: Callable[[Op], Shape]
    takes_passthru: bool = False


# Each such meaning enters itself here, and calls `active_mask` to learn which lanes are on.
MASKABLE: dict[Meaning, Maskable] = {}


class ActiveMask(NamedTuple):
    """What a vector.mask hands to the op inside it."""

    on: SymbolicValue
    passthru: SymbolicValue | None


def active_mask(flow: Flow) -> ActiveMask | None:
    parent = flow.op.parent
    handed = flow.context.get(parent) if isinstance(parent, Op) else None
    return handed if isinstance(handed, ActiveMask) else None


def _mask(op: Op) -> None:
    require_counts(op, min(len(op.operands), 2) or 1, None, regions=1)
    on, *passthru = op.operands
    require(bool(mask_shape(on, op)), op, f"the mask of {op.spelling} needs a dimension.")
    blocks = op.regions[0].blocks
    message = f"the region of {op.spelling} must be one block, with no arguments."
    require(len(blocks) == 1 and not blocks[0].arguments, op, message)
    *inside, end = blocks[0].ops
    require(end.name == "vector.yield", end, f"{op.spelling} must end in vector.yield.")
    require(len(inside) <= 1, op, f"{op.spelling} can hold only one op.")
    require_types(end.operands, types_of(op.results), op, f"{op.spelling} gives")
    if passthru:
        require_types(passthru, types_of(op.results), op, "the passthru must be")
    for masked in inside:
        maskable = MASKABLE.get(masked.definition.meaning)
        if maskable is None:
            message = f"{masked.spelling} cannot be masked; reductions and transfers can."
            raise InvalidProgram(message, op.position)
        message = f"{op.spelling} must yield the results of the op inside it."
        require(end.operands == masked.results, end, message)
        message = f"{masked.spelling} has no use for a passthru."
        require(not passthru or maskable.takes_passthru, op, message)
        masked.definition.meaning.type_rule(masked)
        wanted = VectorType(maskable.mask_shape(masked), I1)
        require_types([on], [wanted], op, f"the mask of this {masked.spelling} must be")


class _MaskForm(Form):
    """`%on, %passthru { ... } : vector<4xi1> -> i8`. The op inside need not name its result."""

    def read(self, reader: Reader, draft: Draft) -> None:
        tokens, uses = reader.tokens, [reader.use()]
        if tokens.accept(","):
            uses.append(reader.use())
        draft.regions = [reader.region(implied_end="vector.yield")]
        *inside, end = draft.regions[0].entry.ops
        if inside and end.position == tokens.previous.position:
            end.operands = inside[0].results
        reader.colon(draft)
        types = [reader.types.read()]
        if tokens.accept("->"):
            # MLIR prints several types without the parentheses that it needs to read them.
            several = reader.types.read_results if tokens.at("(") else reader.types.read_several
            draft.result_types = several()
        if len(uses) == 2 and not draft.result_types:
            raise draft.invalid("has a passthru, so it needs a result.")
        draft.operands = reader.resolve(uses, (types + draft.result_types)[: len(uses)])

    def write(self, printer: Printer, op: Op) -> None:
        head = f"{op.spelling} {printer.values(op.operands)} {{"
        arrow = f" -> {show_results(types_of(op.results))}" if op.results else ""
        tail = f"}} : {show_type(op.operands[0].type)}{arrow}"
        first, *rest = op.regions[0].entry.ops
        implied = [end.operands for end in rest] in ([], [first.results])
        # An op that may be UB gets a line of its own, so that a trace can point at it.
        is_plain = first.definition.traits is PURE and not any(
            result.name for result in first.results
        )
        if implied and is_plain:
            printer.heading(op, f"{head} {first.definition.form.show(printer, first)} {tail}")
        else:
            printer.heading(op, head)
            printer.region(op.regions[0], implied_end=not first.results)
            printer.line(tail, op)


_SUM = "vector.reduction <add>, %v : vector<2xi2> into i2"
_MASKED_SUM = f"vector.mask %mask {{ {_SUM} }} : vector<2xi1> -> i2"
# Without `isolated`, CSE takes a masked op for the same op unmasked.
VECTOR.declared_in_mlir_22("not-isolated", "mask")


@VECTOR.op(
    "vector.mask",
    _MaskForm(),
    Traits(Effects.NESTED, isolated=True),
    _mask,
    specimens=_MASKED_SUM,
    twins=f"%a = {_SUM}\n%b = {_MASKED_SUM}\nvector.print %b : i2",
)
def mask(
    flow: Flow, on: SymbolicValue, passthru: SymbolicValue | None = None
) -> list[SymbolicValue]:
    """Run the op inside on only the lanes that are on. So that op does not mean what the same op
    means outside. With no op inside, values pass through as they are."""
    op = flow.op
    flow.context[op] = ActiveMask(flow.use(on), passthru)
    results = flow.run(op.regions[0])
    if passthru is None or len(op.regions[0].entry.ops) > 1:
        return list(map(flow.use, results))
    if with_element(passthru.type, I1) != on.type:
        raise NotModeled("a passthru of another shape than its mask is not modeled.", op.position)
    return elementwise(
        flow, lambda lane, _: [flow.select(*lane)], [on, *results, passthru], [passthru.type]
    )


@VECTOR.op("vector.yield", Handover(), PURE, ends_region_of("vector.mask"), ends_block=True)
def yield_values(flow: Flow, *values: SymbolicValue) -> None:
    """End the region of a vector.mask, and give its results."""
