"""The ops that make a new tensor or memref, and the one that frees a memref."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from math import prod

from ukernel.dialects.common.control_forms import Handover
from ukernel.dialects.common.structured import ends_region_of, require_region
from ukernel.dialects.shaped import shapes
from ukernel.dialects.shaped.shapes import A_MEMREF, A_TENSOR, MEMREF, TENSOR
from ukernel.ir.accesses import ShapedUse
from ukernel.ir.errors import InvalidProgram, NotModeled
from ukernel.ir.nodes import Constant, Op, Value
from ukernel.ir.our_choices import OurChoice
from ukernel.ir.registry import Meaning, TypeRule
from ukernel.ir.rules import require, require_counts, types_of
from ukernel.ir.slices import layout_of
from ukernel.ir.traits import ALLOCATES, MEMORY, PURE, WRITES_MEMORY, Effects, Traits
from ukernel.ir.types import I1, I64, INDEX, MemRefType, Strided
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory import access
from ukernel.semantics.memory.strided_views import View
from ukernel.semantics.objects import Filler, ObjectKind
from ukernel.syntax.mlir.directives import Body, Integer, MixedList, ResultList
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.reader import Reader

_NEW = ShapedUse(allocates=True)
_IF_SIZED = "if every size is a constant of 0 or more"


def _are_sizes(values: Sequence[Value]) -> bool:
    return all(isinstance(size, Constant) and size.signed >= 0 for size in values)


def _sized(others: int) -> TypeRule:
    """The rule of an op that takes its result's dynamic sizes, after so many other operands."""

    def rule(op: Op) -> None:
        type, sizes = shapes.shaped_type(op, op.result), op.operands[others:]
        shapes.require_indices(
            op, sizes, type.shape.count(None), f"each '?' in the shape of {type}"
        )

    return rule


_UNDEFINED = OurChoice("an element that was never written is undef", "it was poison")


def _fresh(flow: Flow) -> Filler | None:
    """What new elements hold, if not what the settings say. A report asks only about a value that
    no op fills, since nearly every program has one that is filled before it is read."""
    made = flow.op.results[0]
    users = (op for op in made.uses if isinstance(op, Op))
    is_filled = any(
        "inputs" in op.attributes or op.definition.meaning.shaped.writes is not None for op in users
    )
    is_ours = not is_filled and access.uninitialized(flow) == "undef"
    return "poison" if is_ours and not _UNDEFINED.holds() else None


# Tensors


class _Empty(Format):
    """It also reads the older `linalg.init_tensor [2, %n] : tensor<2x?xi8>`."""

    def read(self, reader: Reader, draft: Draft) -> None:
        if reader.tokens.previous.text != "linalg.init_tensor":
            return super().read(reader, draft)
        _INIT_TENSOR.read(reader, draft)
        if draft.attributes.pop("sizes") != shapes.shaped(draft.result_types[0]).shape:
            raise InvalidProgram("these sizes do not match the type of the tensor.", draft.position)
        return None


_INIT_TENSOR = Format(
    "sizes* -> result", "$sizes attr-dict `:` type($result)", sizes=MixedList(), result=A_TENSOR
)


@TENSOR.op(
    "tensor.empty",
    _Empty("sizes* -> result", "`(` $sizes `)` attr-dict `:` type($result)", sizes=INDEX),
    shapes.speculatable_if(_IF_SIZED, lambda op: _are_sizes(op.operands)),
    _sized(0),
    shaped=_NEW,
    specimens=["tensor.empty() : tensor<2xi2>", "tensor.empty(%i) : tensor<?xi2>"],
)
def empty(flow: Flow, *sizes: SymbolicValue) -> SymbolicValue:
    """A tensor whose elements are like uninitialized memory. A negative size is UB."""
    type = shapes.as_tensor(flow.op.result.type)
    given = shapes.sizes_of_result(flow, sizes)
    return View.allocate(flow, type.element, given, filler=_fresh(flow)).whole(type)


@TENSOR.op(
    "tensor.splat",
    Format(
        "element, sizes* -> result",
        "$element (`[` $sizes^ `]`)? attr-dict `:` type($result)",
        element=lambda result: result.element,
        sizes=INDEX,
        result=A_TENSOR,
    ),
    shapes.speculatable_if(_IF_SIZED, lambda op: _are_sizes(op.operands[1:])),
    _sized(1),
    shaped=_NEW,
    specimens=["tensor.splat %x : tensor<2xi2>", "tensor.splat %x[%i] : tensor<?xi2>"],
)
def splat(flow: Flow, element: SymbolicValue, *sizes: SymbolicValue) -> SymbolicValue:
    """A tensor with this value in every place. A negative size is UB."""
    view = View.generate(flow, element.type, shapes.sizes_of_result(flow, sizes), lambda _: element)
    return view.whole(flow.op.result.type)


def _listing(op: Op) -> None:
    type = shapes.shaped(op.result.type)
    require(None not in type.shape, op, f"{op.spelling} needs every size of {type}.")
    require_counts(op, prod(size or 0 for size in type.shape), 1)


@TENSOR.op(
    "tensor.from_elements",
    Format(
        "elements* -> result",
        "$elements attr-dict `:` type($result)",
        elements=lambda result: result.element,
        result=A_TENSOR,
    ),
    PURE,
    _listing,
    specimens="tensor.from_elements %x, %x : tensor<2xi2>",
)
def from_elements(flow: Flow, *elements: SymbolicValue) -> SymbolicValue:
    """A tensor of these elements, row after row."""
    type = shapes.as_tensor(flow.op.result.type)
    return View.holding(flow, type, elements).whole(type)


# Memrefs


def allocate_memref(
    flow: Flow,
    type: MemRefType,
    sizes: Sequence[SymbolicValue],
    kind: ObjectKind,
    symbols: Sequence[SymbolicValue] = (),
) -> View:
    """New memory, laid out as the type says. `symbols` stand for each `?` in its layout."""
    align = flow.op.attributes.get("alignment", 1)
    assert isinstance(align, int)
    if type.layout is None:
        return View.allocate(flow, type.element, sizes, kind, _fresh(flow), align)
    for number in (*sizes, *symbols):
        flow.require_number(number, f"an operand of {flow.op.spelling} is {{}}")
    numbers = (type.layout.offset, *type.layout.strides)
    offset, *strides = shapes.with_operands(flow, numbers, symbols)
    span, runs_backward = flow.compute(_span, [offset, *sizes, *strides], INDEX, I1)
    flow.give_up_if(runs_backward, "an allocation has a negative stride or offset")
    view = View.allocate(flow, type.element, [span], kind, _fresh(flow), align)
    return replace(view, offset=offset, sizes=sizes, strides=strides)


def _span(m: Machine, offset: Bits, *numbers: Bits) -> tuple[Bits, Bits]:
    """How many elements a layout spans, or more than any machine has; and whether any of its
    numbers is negative."""
    most = offset.like(access.LARGEST_OBJECT)
    span, is_vast, runs_backward = offset + 1, offset > most, offset.is_negative
    for size, stride in zip(
        numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :], strict=True
    ):
        m.ub_if(size.is_negative, "a size is negative")
        runs_backward |= stride.is_negative
        is_vast |= (size > 1) & (stride > most // (size - 1))
        span += choose(size == 0, size, (size - 1) * stride)
    return choose(is_vast, most + 1, span), runs_backward


def _allocate(flow: Flow, operands: Sequence[SymbolicValue], kind: ObjectKind) -> View:
    type, count = shapes.as_memref(flow.op.result.type), _unknowns_of_layout(flow.op)
    sizes = shapes.sizes_of_result(flow, operands[count:])
    return allocate_memref(flow, type, sizes, kind, operands[:count])


class _Alignment(Integer):
    def parse_entry(self, reader: Reader, draft: Draft) -> Hashable:
        number = reader.values.number()
        if number.type != I64 or number.unsigned.bit_count() != 1 or number.unsigned >> 63:
            raise draft.invalid("needs an alignment that is an i64 and a power of two.")
        return number.unsigned


def _unknowns_of_layout(op: Op | Draft) -> int:
    match op.result_types if isinstance(op, Draft) else types_of(op.results):
        case [MemRefType(layout=Strided(strides, offset))]:
            return (*strides, offset).count(None)
    return 0


class _Allocation(Format):
    """In brackets it takes a value for each `?` in its layout."""

    def complete(self, reader: Reader, draft: Draft) -> None:
        wanted = _unknowns_of_layout(draft)
        if not draft.is_generic and len(draft.named_operands.get("symbols", ())) != wanted:
            raise draft.invalid("needs a value in brackets for each '?' in its layout.")


_ALLOCATION = _Allocation(
    "sizes*, symbols* -> result",
    "`(` $sizes `)` (`[` $symbols^ `]`)? attr-dict `:` type($result)",
    order="symbols sizes",
    counts={"symbols": _unknowns_of_layout},
    sizes=INDEX,
    symbols=INDEX,
    alignment=_Alignment(optional=True),
)


def _allocation(spelling: str) -> Callable[[Callable[..., SymbolicValue]], Meaning]:
    specimen = f"{spelling}() : memref<2xi2>"
    twins = f"""
        %a = {specimen}
        %b = {specimen}
        %y = arith.constant 0 : i2
        memref.store %x, %a[%c0] : memref<2xi2>
        memref.store %y, %b[%c0] : memref<2xi2>
        %r = memref.load %a[%c0] : memref<2xi2>
        vector.print %r : i2"""

    def rule(op: Op) -> None:
        _sized(_unknowns_of_layout(op))(op)

    return MEMREF.op(
        spelling, _ALLOCATION, ALLOCATES, rule, shaped=_NEW, specimens=specimen, twins=twins
    )


@_allocation("memref.alloc")
def alloc(flow: Flow, *operands: SymbolicValue, alignment: int = 1) -> SymbolicValue:
    """Uninitialized memory on the heap. A negative size is UB."""
    return _allocate(flow, operands, ObjectKind.HEAP).whole(flow.op.result.type)


@_allocation("memref.alloca")
def alloca(flow: Flow, *operands: SymbolicValue, alignment: int = 1) -> SymbolicValue:
    """Uninitialized memory that lives until its function returns. A negative size is UB."""
    holder = flow.op.parent
    while isinstance(holder, Op):
        # MLIR says that an alloca in a loop dies with its iteration, but its lowering lets it live.
        if holder.name in ("for", "affine.for") and any(
            isinstance(r.type, MemRefType) for r in holder.results
        ):
            message = f"memref.alloca in an {holder.spelling} that yields a memref is not modeled."
            raise NotModeled(message, flow.op.position)
        holder = holder.parent
    return _allocate(flow, operands, ObjectKind.STACK).whole(flow.op.result.type)


def _scoping(op: Op) -> None:
    require_region(op, op.regions[0], [], types_of(op.results), "memref.alloca_scope.return")


@MEMREF.op(
    "memref.alloca_scope",
    Format(
        "-> results*",
        "(`->` $types^)? $body attr-dict",
        types=ResultList(),
        body=Body("memref.alloca_scope.return"),
    ),
    Traits(Effects.NESTED),
    _scoping,
    specimens=["memref.alloca_scope { %a = memref.alloca() : memref<2xi2> }"],
)
def alloca_scope(flow: Flow) -> list[SymbolicValue]:
    """Run the region. What it puts on the stack dies when it ends."""
    mark = access.allocate(flow, flow.number(0, I64), ObjectKind.STACK, align=1)
    results = flow.run(flow.op.regions[0])
    access.pop_stack(flow, mark)
    return results


@MEMREF.op(
    "memref.alloca_scope.return",
    Handover(),
    PURE,
    ends_region_of("memref.alloca_scope"),
    ends_block=True,
)
def leave_scope(flow: Flow, *results: SymbolicValue) -> None:
    """End the region of a memref.alloca_scope, and give its results."""


def _reallocation(op: Op) -> None:
    shapes.require_alike(op, op.operands[0], op.result, in_shape=False)
    for value in (op.operands[0], op.result):
        type = shapes.of_kind(op, value, MemRefType)
        is_plain = len(type.shape) == 1 and layout_of(type) == layout_of(MemRefType((1,), INDEX))
        require(is_plain, op, f"{op.spelling} needs one dimension and no gaps, but gets {type}.")
    _sized(1)(op)


def _bytes_in_both(m: Machine, a: Bits, b: Bits, *, step: int) -> Bits:
    return choose(a < b, a, b) * step


@MEMREF.op(
    "memref.realloc",
    Format(
        "old, size? -> result",
        "$old (`(` $size^ `)`)? attr-dict `:` type($old) `to` type($result)",
        size=INDEX,
        alignment=_Alignment(optional=True),
    ),
    replace(ALLOCATES, reads=MEMORY, writes=MEMORY),
    _reallocation,
    shaped=ShapedUse(allocates=True, frees=True),
    specimens="memref.realloc %m : memref<2xi2> to memref<2xi2>",
)
def realloc(
    flow: Flow, memref: SymbolicValue, *size: SymbolicValue, alignment: int = 1
) -> SymbolicValue:
    """New memory that starts with the old elements. The old is freed, so to use it is UB."""
    old = View.of(flow, memref)
    access.require_freeable(flow, old.base, "realloc")
    new = _allocate(flow, size, ObjectKind.HEAP)
    step = access.layout_of(flow).size_of(old.element)
    (kept,) = flow.compute(_bytes_in_both, [*old.sizes, *new.sizes], I64, step=step)
    access.copy(flow, new.base, old.base, kept, "a realloc")
    access.end_lifetime(flow, old.base)
    return new.whole(flow.op.result.type)


@MEMREF.op(
    "memref.dealloc",
    Format("memref ->", "$memref attr-dict `:` type($memref)", memref=A_MEMREF),
    WRITES_MEMORY,
    shaped=ShapedUse(writes=0, frees=True, takes_any_layout=True),
    specimens="memref.dealloc %m : memref<2xi2>",
)
def dealloc(flow: Flow, memref: SymbolicValue) -> None:
    """Free the memory behind a memref. To free it twice, or to free an alloca, is UB."""
    # MLIR says that a view should not be freed, but its lowering frees what lies under it.
    if flow.op.operands[0].meaning == "memref.subview":
        flow.give_up_if(flow.number(1, I1), "a subview is freed")
    access.free(flow, View.of(flow, memref).base, "dealloc")


TENSOR.declared_in_mlir_22("pure", "empty splat")
MEMREF.declared_in_mlir_22("reads:memory+allocates", "realloc")
