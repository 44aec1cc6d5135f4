"""MLIR's bufferization dialect: the ops between tensors, which are values, and their buffers.

Here each of them copies. One-Shot Bufferize exists to leave out the copies that nobody can tell
from the real thing, so a check of its output is a check that it left out no others.
"""

from collections.abc import Iterator, Sequence, Sized
from dataclasses import replace

from ukernel.analysis.memory.dependence import may_write
from ukernel.dialects.common import unspecified_order
from ukernel.dialects.shaped import shapes
from ukernel.dialects.shaped.allocation import allocate_memref
from ukernel.dialects.shaped.casts import give_up_on_gaps
from ukernel.dialects.shaped.shapes import A_MEMREF, A_TENSOR
from ukernel.ir.accesses import ShapedUse
from ukernel.ir.nodes import Op, Region, Value
from ukernel.ir.our_choices import OurChoice
from ukernel.ir.queries import function_of, module_of, ops_of
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.rules import require, require_types
from ukernel.ir.slices import layout_of
from ukernel.ir.traits import (
    ALLOCATES,
    COPIES_MEMORY,
    MEMORY,
    OPAQUE,
    READS_MEMORY,
    WRITES_MEMORY,
    on_memrefs,
)
from ukernel.ir.types import I1, INDEX, MemRefType, TensorType
from ukernel.semantics import formulas
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory import access
from ukernel.semantics.memory.strided_views import View
from ukernel.semantics.objects import ObjectKind
from ukernel.semantics.readings import reads_loosely
from ukernel.syntax.mlir.directives import Attribute, Directive, Unit
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.reader import Reader

BUFFERIZATION = Dialect(Language.MLIR, "bufferization")


def _require_same_elements(op: Op) -> None:
    a, b = (shapes.shaped(each.type) for each in (*op.operands, *op.results)[:2])
    fits = a.element == b.element and shapes.may_agree(a.shape, b.shape)
    require(fits, op, f"{op.spelling} needs one shape and one element, but gets {a} and {b}.")


def _converting(op: Op) -> None:
    _require_same_elements(op)
    a, b = (shapes.shaped(each.type) for each in (op.operands[0], op.result))
    require(a.shape == b.shape, op, f"{op.spelling} needs one shape, but gets {a} and {b}.")


# From buffers to tensors

_PROMISES = "(`restrict` $restrict^)? (`writable` $writable^)?"


def _require_restricted(flow: Flow, buffer: Value) -> None:
    """UB if it overlaps the buffer of an earlier op that is `restrict` too."""
    op = flow.op
    assert op.block is not None
    for other in op.block.ops[: op.block.ops.index(op)]:
        if other.name.startswith("bufferization.") and other.attributes.get("restrict"):
            both = buffer, other.operands[-1]
            ours, theirs = (View.of(flow, flow.value(each)) for each in both)
            if any(shapes.as_memref(each.type).layout for each in both):
                # Views with gaps may lie between each other's elements.
                unspecified_order.forbid_overlap(ours, theirs, may_coincide=False)
            else:
                flow.compute(_require_apart, [*_extent(ours), *_extent(theirs)])


def _extent(view: View) -> list[SymbolicValue]:
    """Where a view without gaps begins, and how many bytes it has."""
    step = view.flow.number(access.layout_of(view.flow).size_of(view.element))
    return [view.base, *view.flow.compute(formulas.product, [step, *view.sizes], INDEX)]


def _require_apart(m: Machine, *extents: Bits) -> tuple[()]:
    one, start, size, other, other_start, other_size = extents
    meet = (other_start - start < size) | (start - other_start < other_size)
    are_filled = (size != 0) & (other_size != 0)
    m.ub_if((one == other) & are_filled & meet, "two buffers overlap, though both are restrict")
    return ()


@BUFFERIZATION.op(
    "bufferization.to_tensor",
    Format(
        "buffer -> result",
        f"$buffer {_PROMISES} attr-dict `:` type($buffer) `to` type($result)",
        buffer=A_MEMREF,
        restrict=Unit(),
        writable=Unit(),
        result=A_TENSOR,
    ),
    READS_MEMORY,
    _converting,
    shaped=ShapedUse(takes_any_layout=True),
    specimens="bufferization.to_tensor %m : memref<2xi2> to tensor<2xi2>",
)
def to_tensor(
    flow: Flow, buffer: SymbolicValue, *, restrict: bool = False, writable: bool = False
) -> SymbolicValue:
    """A tensor of what the buffer holds now. Under `writable`, ops on that tensor may work in the
    buffer, so it is left open what that holds from here on."""
    view = View.of(flow, buffer)
    if restrict:
        _require_restricted(flow, flow.op.operands[0])
    tensor = view.copied()
    if writable and reads_loosely(flow, "what a buffer holds once {} has made it writable"):
        with flow.each(view.sizes) as indices:
            view.store(
                flow.constant(view.element, "poison", "a writable buffer is reused"), indices
            )
    return tensor.whole(flow.op.result.type)


# From tensors to buffers


def _new_buffer(view: View, type: MemRefType) -> SymbolicValue:
    """A copy on the heap. Where the type leaves its layout open, this takes one of them."""
    flow, layout = view.flow, layout_of(type)
    shapes.require_as_typed(flow, view.sizes, type.shape, "a size")
    is_open = type.layout is not None and None in (layout.offset, *layout.strides)
    if is_shown := is_open and any(
        map(_shows_layout, ops_of(module_of(flow.op).functions.values()))
    ):
        flow.doubt_if(flow.number(1, I1), f"it matters which layout {flow.op.spelling} chooses")
    pairs = zip(layout.strides, layout_of(replace(type, layout=None)).strides, strict=True)
    if not is_shown and not layout.offset and all(own in (None, dense) for own, dense in pairs):
        made = View.allocate(flow, type.element, view.sizes, ObjectKind.HEAP)
    else:
        made = allocate_memref(flow, type, view.sizes, ObjectKind.HEAP, _with_gaps(view, type))
        give_up_on_gaps(made, type)
        unspecified_order.forbid_shared_places(made)
    made.copy_from(view)
    return made.whole(type)


def _with_gaps(view: View, type: MemRefType) -> list[SymbolicValue]:
    """A number for each `?` in the layout. It leaves gaps, which code for dense rows gets wrong."""
    flow, layout = view.flow, layout_of(type)
    axes = list(zip(view.sizes, layout.strides, strict=True))
    reach, strides = flow.number(2), list[SymbolicValue]()
    # The strides that are given come first, so that the others can step over all of them.
    given = [axis for axis in axes if axis[1] is not None]
    for size, stride in [*given, *(axis for axis in reversed(axes) if axis[1] is None)]:
        strides[:0] = [reach] * (stride is None)
        step = reach if stride is None else flow.number(stride)
        (reach,) = flow.compute(
            lambda m, so_far, n, each: so_far + n * each, [reach, size, step], INDEX
        )
    return [flow.number(1)] * (layout.offset is None) + strides


def _shows_layout(op: Op) -> bool:
    """Whether the op may behave differently on a memref with other strides, or another offset."""
    use, type = op.definition.meaning.shaped, op.operands[0].type if op.operands else None
    if not isinstance(type, MemRefType) or not type.layout:
        return False
    if use.is_cast:
        known, claimed = type.layout, layout_of(shapes.as_memref(op.result.type))
        pairs = zip((known.offset, *known.strides), (claimed.offset, *claimed.strides), strict=True)
        is_dense = shapes.as_memref(op.result.type).layout is None
        return is_dense or any(claim not in (None, each) for each, claim in pairs)
    if op.name == "memref.extract_strided_metadata":
        # Deallocation asks for the start of a buffer only to free it.
        users = (
            each for each in function_of(op).body.walk() if {*op.results} & {*each.used_values()}
        )
        return any(not user.name.endswith(".dealloc") for user in users)
    return use.may_stray or op.name in ("collapse_shape", "memref.assume_alignment")


def _sources(tensor: Value) -> Iterator[Op]:
    """The ops that the tensor is made by, back to where there are no tensors."""
    values, seen = [tensor], {tensor}
    for value in values:
        if value.op:
            yield value.op
            given = (each for op in value.op.walk() for each in op.operands)
            new = {each for each in given if isinstance(each.type, TensorType)} - seen
            values += new
            seen |= new


def _only_reads(user: Op, buffer: Value) -> bool:
    use = user.definition.meaning.shaped
    if use.writes is None:
        return use.takes_any_layout and "inputs" not in user.attributes
    return use.takes_any_layout and user.operands[use.writes] is not buffer


def _may_be_written(buffer: Value, body: Region) -> bool:
    """Whether an op may write to it, by way of any view. Where it is passed on, one may."""

    def is_writer(user: Op) -> bool:
        use, inputs = user.definition.meaning.shaped, user.attributes.get("inputs")
        if isinstance(inputs, int):
            return buffer in user.operands[inputs:]
        if use.writes is not None:
            return user.operands[use.writes] is buffer
        if user.is_terminator or user.regions or may_write(user) or user.attributes.get("writable"):
            return True
        views = (each for each in user.results if isinstance(each.type, MemRefType))
        return not use.takes_any_layout and any(_may_be_written(each, body) for each in views)

    return any(is_writer(op) for op in body.walk() if buffer in op.used_values())


_BUFFER_IS_A_COPY = OurChoice("bufferization.to_buffer makes a copy", "it gave the tensor's buffer")


@BUFFERIZATION.op(
    "bufferization.to_buffer",
    Format(
        "tensor -> buffer",
        "$tensor (`read_only` $read_only^)? attr-dict `:` type($tensor) `to` type($buffer)",
        tensor=A_TENSOR,
        read_only=Unit(),
        buffer=A_MEMREF,
    ),
    ALLOCATES,
    _converting,
    specimens="bufferization.to_buffer %t : tensor<2xi2> to memref<2xi2>",
)
def to_buffer(flow: Flow, tensor: SymbolicValue, *, read_only: bool = False) -> SymbolicValue:
    """A new buffer with the tensor's elements."""
    op, type = flow.op, shapes.as_memref(flow.op.result.type)
    view = View.of(flow, tensor)
    if _may_be_written(op.result, flow.function.body):
        if read_only:
            reason = f"a buffer that {op.spelling} calls read_only may be written"
            flow.doubt_if(flow.number(1, I1), reason)
        elif not _BUFFER_IS_A_COPY.holds():
            give_up_on_gaps(view, type)
            return view.whole(type)
    if any(each.name == "bufferization.to_tensor" for each in _sources(op.operands[0])):
        users = (each for each in flow.function.body.walk() if op.result in each.used_values())
        if not all(_only_reads(user, op.result) for user in users):
            reason = f"{op.spelling} may give the buffer that its tensor came from, or a copy"
            flow.doubt_if(flow.number(1, I1), reason)
    return _new_buffer(view, type)


def _materializing(op: Op) -> None:
    dest = op.operands[1].type
    require(isinstance(dest, TensorType | MemRefType), op, f"{op.spelling} cannot fill a {dest}.")
    _require_same_elements(op)
    is_buffer = isinstance(dest, MemRefType)
    require_types(op.results, [] if is_buffer else [dest], op, f"{op.spelling} must give")
    is_marked = "writable" in op.attributes if is_buffer else not op.attributes
    require(is_marked, op, "a buffer must be writable here, and a tensor takes no such word.")


@BUFFERIZATION.op(
    "bufferization.materialize_in_destination",
    Format(
        "source, dest -> result?",
        f"$source `in` {_PROMISES} $dest attr-dict `:` functional-type(operands, results)",
        source=A_TENSOR,
        restrict=Unit(),
        writable=Unit(),
    ),
    on_memrefs(WRITES_MEMORY),
    _materializing,
    shaped=ShapedUse(writes=1, takes_any_layout=True),
    specimens=[
        "bufferization.materialize_in_destination %t in writable %m"
        " : (tensor<2xi2>, memref<2xi2>) -> ()"
    ],
)
def materialize(
    flow: Flow, source: SymbolicValue, dest: SymbolicValue, *, restrict: bool = False, **_: bool
) -> list[SymbolicValue]:
    """Copy a tensor to a buffer. If the destination is a tensor too, give the first in its place.
    Shapes that differ are UB."""
    read, written = View.of(flow, source), View.of(flow, dest)
    written.require_sizes(read.sizes, f"{flow.op.spelling} gets two shapes that differ")
    if isinstance(dest.type, TensorType):
        return [read.whole(dest.type)]
    if restrict:
        _require_restricted(flow, flow.op.operands[1])
    if shapes.as_memref(dest.type).layout:
        unspecified_order.forbid_shared_places(written)
    written.copy_from(read)
    return []


# Making and freeing


class _Space(Attribute):
    """Any attribute, which is kept as its text."""

    def parse(self, reader: Reader, draft: Draft) -> str:
        start = reader.tokens.mark()
        reader.values.skip()
        return reader.tokens.text_since(start)


class _Segments(Directive):
    """Notes how many operands some names have, where nothing else in the op tells."""

    def __init__(self, *names: str) -> None:
        self.names = names

    def take(self, reader: Reader, draft: Draft) -> None:
        written: dict[str, Sized] = {**draft.named_uses, **draft.named_operands}
        sizes = tuple(len(written.get(name, ())) for name in self.names)
        if draft.is_generic:
            sizes = draft.properties.peek("operandSegmentSizes", reader.values.array) or ()
        if len(sizes) != len(self.names) or min(sizes) < 0:
            raise draft.invalid(f"needs {len(self.names)} segment sizes.")
        draft.attributes["segments"] = sizes


def _segment(op: Op | Draft, at: int) -> int:
    sizes = op.attributes["segments"]
    assert isinstance(sizes, tuple)
    return int(sizes[at])


def _making(op: Op) -> None:
    type = shapes.as_tensor(op.result.type)
    wanted = 0 if _segment(op, 1) else type.shape.count(None)
    message = f"{op.spelling} needs a tensor to copy, or else a size for each '?' of {type}."
    require(_segment(op, 0) == wanted, op, message)


@BUFFERIZATION.op(
    "bufferization.alloc_tensor",
    Format(
        "sizes*, copy?, hint? -> result",
        "`(` $sizes `)` (`copy` `(` $copy^ `)`)? (`size_hint` `=` $hint^)? "
        "attr-dict `:` type($result)",
        counts={"sizes": lambda op: _segment(op, 0), "copy": lambda op: _segment(op, 1)},
        segments=_Segments("sizes", "copy", "hint"),
        sizes=INDEX,
        copy="result",
        hint=INDEX,
        memory_space=_Space(optional=True),
        result=A_TENSOR,
    ),
    ALLOCATES,
    _making,
    specimens="""
        bufferization.alloc_tensor(%i) : tensor<?xi2>
        bufferization.alloc_tensor() copy(%t) : tensor<2xi2>""",
)
def alloc_tensor(
    flow: Flow, *operands: SymbolicValue, segments: Sequence[int], memory_space: str = ""
) -> SymbolicValue:
    """A tensor that is to get a buffer of its own: a copy, or else like tensor.empty."""
    type = shapes.as_tensor(flow.op.result.type)
    if segments[2]:
        raise flow.op.not_modeled("a size_hint, which is for sparse tensors, is not modeled.")
    if segments[1]:
        return operands[0]
    return View.allocate(flow, type.element, shapes.sizes_of_result(flow, operands)).whole(type)


@BUFFERIZATION.op(
    "bufferization.dealloc_tensor",
    Format("tensor ->", "$tensor attr-dict `:` type($tensor)", tensor=A_TENSOR),
    OPAQUE,
    specimens="bufferization.dealloc_tensor %t : tensor<2xi2>",
)
def dealloc_tensor(flow: Flow, tensor: SymbolicValue) -> None:
    """Says that the tensor's buffer is to be freed here. A value is none the worse for that."""
    ops, (freed,) = list(flow.function.body.walk()), flow.op.operands
    for later in ops[ops.index(flow.op) + 1 :]:
        for used in (each for each in later.used_values() if isinstance(each.type, TensorType)):
            if used is freed or any(freed in each.operands for each in _sources(used)):
                raise later.not_modeled(
                    "a use of a tensor whose buffer may be freed is not modeled."
                )


_CLONE_COPIES = OurChoice("bufferization.clone makes a copy", "it gave the same buffer")


@BUFFERIZATION.op(
    "bufferization.clone",
    Format(
        "input -> output",
        "$input attr-dict `:` type($input) `to` type($output)",
        input=A_MEMREF,
        output=A_MEMREF,
    ),
    replace(ALLOCATES, reads=MEMORY),
    _require_same_elements,
    shaped=ShapedUse(takes_any_layout=True),
    specimens="bufferization.clone %m : memref<2xi2> to memref<2xi2>",
)
def clone(flow: Flow, memref: SymbolicValue) -> SymbolicValue:
    """A new buffer with the same elements."""
    if memref.type == flow.op.result.type and not _CLONE_COPIES.holds():
        return memref
    return _new_buffer(View.of(flow, memref), shapes.as_memref(flow.op.result.type))


def _owns(m: Machine, which: Bits, *pairs: Bits) -> Bits:
    """Whether an object is among some, each of which comes with a condition that must hold."""
    found = which != which
    for other, condition in zip(pairs[::2], pairs[1::2], strict=True):
        found |= (other == which) & condition
    return found


def _freeing(op: Op) -> None:
    message = f"{op.spelling} needs a condition for each memref, and a result for each retained."
    fits = _segment(op, 0) == _segment(op, 1) and _segment(op, 2) == len(op.results)
    require(fits, op, message)


@BUFFERIZATION.op(
    "bufferization.dealloc",
    Format(
        "memrefs*, conditions*, retained* -> owned*",
        "(`(` $memrefs^ `:` type($memrefs) `)` `if` `(` $conditions `)`)? "
        "(`retain` `(` $retained^ `:` type($retained) `)`)? attr-dict",
        counts={"memrefs": lambda op: _segment(op, 0), "conditions": lambda op: _segment(op, 1)},
        segments=_Segments("memrefs", "conditions", "retained"),
        memrefs=A_MEMREF,
        conditions=I1,
        retained=A_MEMREF,
        owned=lambda draft: [I1] * _segment(draft, 2),
    ),
    COPIES_MEMORY,
    _freeing,
    specimens="bufferization.dealloc (%m : memref<2xi2>) if (%c)",
)
def dealloc(flow: Flow, *operands: SymbolicValue, segments: Sequence[int]) -> list[SymbolicValue]:
    """Free each buffer whose condition holds, once, unless it is retained. For each that is
    retained, give whether it would have been freed."""
    count, true = segments[0], flow.number(1, I1)
    views = [View.of(flow, each) for each in operands[:count]]
    kept = [View.of(flow, each).object for each in operands[2 * count :]]
    owned: list[SymbolicValue] = []
    for view, condition in zip(views, operands[count : 2 * count], strict=True):
        retained = (each for object in kept for each in (object, true))
        (is_spared,) = flow.compute(_owns, [view.object, *owned, *retained], I1)
        (is_free,) = flow.compute(formulas.are_equal, [is_spared, flow.number(0, I1)], I1)
        with flow.only_if(is_free), flow.only_if(condition):
            access.free(flow, view.base, "dealloc")
        owned += view.object, condition
    return [flow.compute(_owns, [object, *owned], I1)[0] for object in kept]


BUFFERIZATION.declared_in_mlir_22("pure", "to_buffer")
