"""LLVM's intrinsics that copy or fill many bytes, and its loads and stores under a mask."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ukernel.analysis.memory.accesses import number_in
from ukernel.dialects.llvm.family import Family
from ukernel.dialects.llvm.forms import AliasMetadata, ImmediateProperty, generic_format
from ukernel.dialects.llvm.memory import synchronize
from ukernel.ir.accesses import PointerEffect, reads, writes
from ukernel.ir.errors import InvalidProgram, NotModeled
from ukernel.ir.layout import size_in_bits
from ukernel.ir.nodes import Constant, Op
from ukernel.ir.registry import Meaning
from ukernel.ir.rules import require, types_of
from ukernel.ir.signatures import Signature
from ukernel.ir.traits import COPIES_MEMORY, OPAQUE, READS_MEMORY, WRITES_MEMORY, unless_volatile
from ukernel.ir.types import I1, I64, POINTER, Type, element_of, with_element
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory import access
from ukernel.semantics.memory import volatile as volatiles
from ukernel.semantics.memory.offsets import advance, byte_count
from ukernel.syntax.mlir.directives import Directive
from ukernel.syntax.mlir.form import Form

if TYPE_CHECKING:
    from ukernel.syntax.llvm.calls import CallSite
    from ukernel.syntax.mlir.draft import Draft
    from ukernel.syntax.mlir.printer import Printer
    from ukernel.syntax.mlir.reader import Reader

ops = Family(__name__)

_COPY = Signature("void (anyptr, anyptr, iN, immarg i1 volatile)")
_FILL = Signature("void (anyptr, i8, iN, immarg i1 volatile)")


@on_values(
    "memcpy",
    _COPY,
    pointer_effects=PointerEffect.FORBIDS_OVERLAP,
    accesses=[reads(1, length=2), writes(0, length=2)],
)
def copy(
    flow: Flow, to: SymbolicValue, source: SymbolicValue, length: SymbolicValue, **flags: bool
) -> None:
    """Copy bytes, undef and poison included. It is UB if the two ranges overlap in part."""
    _transfer(flow, to, source, length, partial(access.copy, what="a memcpy"))


@on_values("memmove", _COPY, accesses=[reads(1, length=2), writes(0, length=2)])
def move(
    flow: Flow, to: SymbolicValue, source: SymbolicValue, length: SymbolicValue, **flags: bool
) -> None:
    """Copy bytes, undef and poison included. The two ranges may overlap."""
    _transfer(flow, to, source, length, partial(access.copy, what="a memmove", may_overlap=True))


@on_values("memset", _FILL, accesses=[writes(0, value=1, length=2)])
def fill(
    flow: Flow, to: SymbolicValue, byte: SymbolicValue, length: SymbolicValue, **flags: bool
) -> None:
    """Store one byte so many times."""
    _transfer(flow, to, byte, length, partial(access.fill, what="a memset"))


def _transfer(
    flow: Flow,
    to: SymbolicValue,
    given: SymbolicValue,
    length: SymbolicValue,
    act: Callable[..., None],
) -> None:
    size = byte_count(flow, length)
    if "volatile" in flow.op.flags:
        volatiles.transfer(flow, [to, given], size, lambda: act(flow, to, given, size))
    else:
        act(flow, to, given, size)


def _alignment_as_attributes(site: CallSite) -> CallSite:
    """Before LLVM 7, the fourth of five arguments was the alignment of all the pointers."""
    if len(site.arguments) != 5:
        return site
    align, site = site.arguments[3], site.without_argument(3)
    if not isinstance(align, Constant) or align.number.bit_count() > 1 or align.number >> 32:
        raise InvalidProgram(
            f"the alignment of {site.spelling} must be 0 or a power of two.", site.position
        )
    for index, argument in enumerate(site.arguments):
        if argument.type == POINTER and align.number:
            site = site.with_alignment(index, align.number)
    return site


class _ArgumentAttributes(Directive):
    """`arg_attrs = [{llvm.align = 4}, {}, {}]`"""

    def take(self, reader: Reader, draft: Draft) -> None:
        from ukernel.syntax.mlir.promises import take_promises

        draft.promises = take_promises(draft.properties, types_of(draft.operands), [])

    def entries(self, printer: Printer, op: Op) -> list[str]:
        from ukernel.syntax.mlir.promises import listed_entries

        return listed_entries(op.promises, types_of(op.operands), [])


_TRANSFER = generic_format(
    _COPY,
    promises=_ArgumentAttributes(),
    volatile=ImmediateProperty(I1, "isVolatile"),
    aliasing=AliasMetadata(),
)


def _define_transfer(name: str, meaning: Meaning, in_mlir: Form | bool = _TRANSFER) -> None:
    traits = unless_volatile(COPIES_MEMORY if meaning.copies else WRITES_MEMORY)
    given = "ptr %q" if meaning.copies else "i8 %k"
    specimen = f"call void @llvm.{name}(ptr %p, {given}, i8 %k, i1 false)"
    ops.intrinsic(
        name, meaning, traits, in_mlir=in_mlir, upgrade=_alignment_as_attributes, specimen=specimen
    )


_define_transfer("memcpy", copy)
_define_transfer("memmove", move)
_define_transfer("memset", fill)
# These differ only in that the code generator may not call a library.
_define_transfer("memcpy.inline", copy, in_mlir=False)
_define_transfer("memset.inline", fill, in_mlir=False)


def _define_atomic_transfer(plain: Meaning) -> None:
    """The same, with an unordered atomic access for each element of `element_size` bytes."""
    name, given = f"{plain.name}.element.unordered.atomic", "anyptr" if plain.copies else "i8"
    signature = Signature(f"void (anyptr, {given}, iN, immarg i32 element_size)")

    def rule(op: Op) -> None:
        signature(op)
        size = op.attributes.get("element_size", 0)
        assert isinstance(size, int)
        require(size.bit_count() == 1, op, "the size of an element must be a power of two.")
        for use in plain.accesses:
            is_aligned = number_in(op.promises.of_argument(use.pointer), "align") >= size
            require(is_aligned, op, f"each pointer needs an align of {size} or more.")

    def transfer(flow: Flow, *operands: SymbolicValue, element_size: int, ordering: str) -> None:
        flow.require_number(operands[2], "the length of an atomic access is {}")
        length = byte_count(flow, operands[2])
        (is_empty,) = flow.compute(_is_empty, [length], I1, step=element_size)
        # The LangRef calls this UB, but LLVM's passes take it to do nothing.
        flow.give_up_if(is_empty, f"an atomic {plain.name} has a length of 0")
        synchronize(flow, *(operands[use.pointer] for use in plain.accesses))
        plain.function(flow, *operands)

    def as_atomic(site: CallSite) -> CallSite:
        return replace(site, flags={"ordering": "unordered"})

    transfer.__doc__ = (
        f"As {plain.name}, after an event for other threads. It is UB unless the length is a"
        " multiple of the size of an element."
    )
    meaning = replace(plain, name=f"atomic{plain.name}", function=transfer, type_rule=rule)
    source = "ptr align 1 %q" if plain.copies else "i8 %k"
    specimen = f"call void @llvm.{name}(ptr align 1 %p, {source}, i8 1, i32 1)"
    ops.intrinsic(
        name, meaning, OPAQUE, signature, in_mlir=False, upgrade=as_atomic, specimen=specimen
    )


def _is_empty(m: Machine, length: Bits, *, step: int) -> Bits:
    m.ub_if(length % step != 0, "the length of an atomic access is no multiple of its elements")
    return length == 0


for _meaning in (copy, move, fill):
    _define_atomic_transfer(_meaning)

# Under a mask, each lane is an access of its own, behind a branch. A gather and a scatter have a
# pointer for each lane.


def _masked(op: Op) -> None:
    """Two intrinsics share each meaning, so its rule is the op's own signature."""
    op.definition.form.signature(op)
    vector, pointer = (op.result, op.operands[0]) if op.results else op.operands[:2]
    if op.spelling.endswith(("gather", "scatter")):
        wanted = with_element(vector.type, POINTER)
        require(pointer.type == wanted, op, f"{op.spelling} needs a {wanted}, not {pointer.type}.")


def _addresses(
    flow: Flow, pointer: SymbolicValue, mask: SymbolicValue, element: Type
) -> list[SymbolicValue]:
    """One for each lane."""
    flow.require_number(mask, "a bit of a mask is {}")
    if pointer.type != POINTER:
        return flow.parts(pointer)
    if size_in_bits(element) % 8:
        raise flow.op.not_modeled(f"{flow.op.spelling} of {element} is not modeled.")
    step = access.layout_of(flow).stored_size_of(element)
    lanes = range(len(mask.slots))
    return [advance(flow, pointer, [(flow.number(at, I64), step)]) for at in lanes]


@on_values("masked.load", _masked, accesses=[reads(0, is_partial=True)])
def masked_load(
    flow: Flow, pointer: SymbolicValue, mask: SymbolicValue, others: SymbolicValue
) -> SymbolicValue:
    """Load the lanes that the mask has set, and take the rest from the last operand. Those are
    not accessed. A mask that is poison or undef is UB."""
    element = element_of(others.type)

    def lane(address: SymbolicValue, is_on: SymbolicValue, other: SymbolicValue) -> SymbolicValue:
        loading = partial(access.load, flow, address, element)
        return flow.either(is_on, lambda: [loading()], lambda: [other])[0]

    addresses = _addresses(flow, pointer, mask, element)
    lanes = map(lane, addresses, flow.parts(mask), flow.parts(flow.use(others)))
    return flow.assemble(others.type, list(lanes))


@on_values("masked.store", _masked, accesses=[writes(1, value=0, is_partial=True)])
def masked_store(
    flow: Flow, vector: SymbolicValue, pointer: SymbolicValue, mask: SymbolicValue
) -> None:
    """Store the lanes that the mask has set, from the first to the last. The rest are not
    accessed. A mask that is poison or undef is UB."""
    addresses = _addresses(flow, pointer, mask, element_of(vector.type))
    for value, address, is_on in zip(flow.parts(vector), addresses, flow.parts(mask), strict=True):
        with flow.only_if(is_on):
            access.store(flow, value, address)


def _alignment_as_attribute(site: CallSite) -> CallSite:
    """Before LLVM 22, the alignment was an argument that followed the pointer."""
    if len(site.arguments) != 4:
        return site
    pointer = 0 if site.result_types else 1
    align = site.arguments[pointer + 1]
    if not isinstance(align, Constant) or align.number.bit_count() != 1:
        raise NotModeled(f"this alignment of {site.spelling} is not modeled.", site.position)
    return site.without_argument(pointer + 1).with_alignment(pointer, align.number)


def _define_masked(load: str, store: str, pointer: str, example: str) -> None:
    define = partial(ops.intrinsic, in_mlir=False, upgrade=_alignment_as_attribute)
    loading = Signature(f"anyvector ({pointer}, bits($0), $0)")
    specimen = f"call <1 x i8> @llvm.{load}({example}, <1 x i1> %mask, <1 x i8> poison)"
    define(load, masked_load, READS_MEMORY, loading, specimen=specimen)
    storing = Signature(f"void (anyvector, {pointer}, bits($0))")
    specimen = f"call void @llvm.{store}(<1 x i8> <i8 0>, {example}, <1 x i1> %mask)"
    define(store, masked_store, WRITES_MEMORY, storing, specimen=specimen)


_define_masked("masked.load", "masked.store", "anyptr", "ptr %p")
_define_masked("masked.gather", "masked.scatter", "anyptrs", "<1 x ptr> <ptr null>")
