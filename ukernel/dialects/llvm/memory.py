"""LLVM's ops that make an object on the stack, start and end its life, load and store."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ukernel.analysis.memory.accesses import VALID_POINTER, alignment_of, starts_dead
from ukernel.dialects.llvm.family import Family
from ukernel.dialects.llvm.forms import AliasMetadata, Forms, constant, llvm_format
from ukernel.ir import types as ir
from ukernel.ir.accesses import PointerEffect, reads, writes
from ukernel.ir.dialect_types import is_llvm_type
from ukernel.ir.errors import NotModeled, suggestion
from ukernel.ir.implied_calls import atomic_call
from ukernel.ir.layout import size_in_bits
from ukernel.ir.nodes import Constant, Op, Value
from ukernel.ir.promises import Promise, Promises, find
from ukernel.ir.registry import Definition
from ukernel.ir.rules import require, require_counts, width_of
from ukernel.ir.signatures import Signature
from ukernel.ir.traits import ALLOCATES, OPAQUE, READS_MEMORY, WRITES_MEMORY, unless_volatile
from ukernel.records import record
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.memory import access
from ukernel.semantics.memory import volatile as volatiles
from ukernel.semantics.memory.offsets import byte_count
from ukernel.semantics.objects import ObjectKind
from ukernel.syntax.mlir.directives import Directive, Integer, TypeAttribute, Unit
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.tokens import Tokens

if TYPE_CHECKING:
    from ukernel.syntax.llvm.calls import CallSite
    from ukernel.syntax.llvm.form import InstructionPrinter, InstructionReader
    from ukernel.syntax.mlir.draft import Draft
    from ukernel.syntax.mlir.printer import Printer
    from ukernel.syntax.mlir.reader import Reader

ops = Family(__name__)


def require_pointer(op: Op, value: Value) -> None:
    require(value.type == ir.POINTER, op, f"{op.spelling} needs a pointer, not {value.type}.")


def _require_alignment(op: Op) -> None:
    align = op.attributes.get("align")
    if isinstance(align, int):
        is_valid = align.bit_count() == 1 and 0 < align <= 1 << 32
        require(is_valid, op, f"an alignment is a power of two up to 2^32, which {align} is not.")


class _Alignment(Integer):
    """`{alignment = 4 : i64}`. To MLIR, 0 is the same as none."""

    def __init__(self) -> None:
        super().__init__("alignment", optional=True)

    def parse_entry(self, reader: Reader, draft: Draft) -> Hashable:
        align = super().parse_entry(reader, draft)
        assert isinstance(align, int)
        if align.bit_count() > 1 or align > 1 << 32:
            message = "this alignment is not modeled: LLVM IR has none like it."
            raise NotModeled(message, draft.position)
        return align or None


class TypeInMemory(TypeAttribute):
    def parse(self, reader: Reader, draft: Draft) -> Hashable:
        start, type = reader.tokens.current, reader.types.read()
        if not is_llvm_type(type):
            raise start.not_modeled(f"{self.spell(type)} in memory is not modeled.")
        return type


class _Refused(Directive):
    """Words that are valid at this place, but are not modeled."""

    def __init__(self, phrase: str, *words: str) -> None:
        self.phrase, self.words = phrase, words

    def read(self, reader: Reader, draft: Draft) -> None:
        if (word := reader.tokens.current.text) in self.words:
            raise NotModeled(f"{self.phrase.format(word)} is not modeled.", draft.position)


# alloca


def _allocation(op: Op) -> None:
    require_counts(op, 1, 1)
    width_of(op.operands[0], op)
    require_pointer(op, op.result)
    _require_alignment(op)


@on_values("alloca", _allocation)
def alloca(
    flow: Flow, count: SymbolicValue, *, allocated: ir.Type, align: int | None = None
) -> SymbolicValue:
    """A new, uninitialized object on the stack. It dies when the function returns."""
    each = flow.number(access.layout_of(flow).size_of(allocated), ir.I64)
    align = alignment_of(flow.op, allocated, preferred=True)
    pointer = access.allocate(flow, byte_count(flow, count, each), ObjectKind.STACK, align)
    if starts_dead(flow.op):
        access.end_lifetime(flow, pointer)
    return pointer


class _Alloca:
    """`alloca [4 x i8], i32 %count, align 4`"""

    def read(self, source: InstructionReader, definition: Definition) -> Op:
        tokens = source.tokens
        source.refuse(definition, "inalloca", "swifterror")
        count = constant(ir.I32, 1, tokens.current.position)
        allocated = source.context.types.read()
        if source.has_more() and tokens.peek(1).text not in ("align", "addrspace"):
            tokens.next()
            count = source.typed_value()
        attributes = {"allocated": allocated, **source.alignment()}
        return Op(definition, [count], [ir.PointerType(space=source.address_space())], attributes)

    def show(self, op: Op, printer: InstructionPrinter) -> str:
        (count,) = op.operands
        is_single = isinstance(count, Constant) and count.type == ir.I32 and count.number == 1
        counted = "" if is_single else f", {printer.typed(count)}"
        space = str(op.result.type).removeprefix("ptr").replace(" ", ", ")
        return f"alloca {op.attributes['allocated']}{counted}{printer.alignment(op)}{space}"


_ALLOCA = llvm_format(
    "count -> pointer",
    "$refused $count `x` $allocated attr-dict `:` functional-type(operands, results)",
    refused=_Refused("{}", "inalloca"),
    allocated=TypeInMemory("elem_type"),
    align=_Alignment(),
)

ops.instruction("alloca", alloca, ALLOCATES, Forms(_Alloca(), _ALLOCA), specimen="alloca i8, i8 %k")

# What atomic loads and stores share with the instructions of atomics.py

_ORDERINGS = ("unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst")


def read_ordering(tokens: Tokens) -> dict[str, Hashable]:
    """`syncscope("agent") acquire`"""
    found: dict[str, Hashable] = {}
    if tokens.accept("syncscope"):
        tokens.expect("(")
        if scope := tokens.expect_kind("string", "a name in quotation marks").text[1:-1]:
            found["scope"] = scope
        tokens.expect(")")
    if tokens.current.text not in _ORDERINGS:
        advice = suggestion(tokens.current.text, _ORDERINGS)
        raise tokens.expected("an ordering such as seq_cst", advice)
    return found | {"ordering": tokens.next().text}


def show_ordering(op: Op) -> str:
    scope = f' syncscope("{op.attributes["scope"]}")' if "scope" in op.attributes else ""
    return f"{scope} {op.attributes['ordering']}" if "ordering" in op.attributes else ""


def require_atomic(op: Op, type: ir.Type, *barred: str) -> None:
    """An atomic access has a size that a machine can move at once, and not every ordering."""
    size, ordering = size_in_bits(type), op.attributes.get("ordering")
    element = ir.element_of(type)
    fits = element == ir.POINTER or isinstance(element, ir.IntegerType | ir.FloatType)
    message = f"an atomic access needs 8, 16, 32 or more bits, as a power of two, not {type}."
    require(fits and size >= 8 and size.bit_count() == 1, op, message)
    require(ordering not in barred, op, f"{op.spelling} cannot be {ordering}.")


def synchronize(flow: Flow, *pointer: SymbolicValue) -> None:
    """If the op is atomic: the event at which other threads may use memory."""
    if flow.op.attributes.get("ordering"):
        flow.perform(atomic_call(flow.op), pointer)


# load and store


def _loading(op: Op) -> None:
    require_counts(op, 1, 1)
    require_pointer(op, op.operands[0])
    _require_alignment(op)
    if "ordering" in op.attributes:
        require_atomic(op, op.result.type, "release", "acq_rel")
    if any(each.name.startswith("dereferenceable") for each in op.promises.result):
        require(op.result.type == ir.POINTER, op, "only a pointer can be dereferenceable.")


@on_values("load", _loading, accesses=[reads(0)])
def load(
    flow: Flow,
    pointer: SymbolicValue,
    *,
    align: int | None = None,
    volatile: bool = False,
    **atomic: str,
) -> SymbolicValue:
    """The value that was stored there, whole; undef if none was. It is UB unless the pointer is
    aligned, and points to enough bytes of an object that has not been freed."""
    synchronize(flow, pointer)
    type, read = flow.op.result.type, volatiles.load if volatile else access.load
    return read(flow, pointer, type, alignment_of(flow.op, type))


def _storing(op: Op) -> None:
    require_counts(op, 2, 0)
    require_pointer(op, op.operands[1])
    _require_alignment(op)
    if "ordering" in op.attributes:
        require_atomic(op, op.operands[0].type, "acquire", "acq_rel")


@on_values("store", _storing, accesses=[writes(1, value=0)])
def store(
    flow: Flow,
    value: SymbolicValue,
    pointer: SymbolicValue,
    *,
    align: int | None = None,
    volatile: bool = False,
    **atomic: str,
) -> None:
    """Put a value in memory, whole: undef and poison may be stored. It is UB unless the pointer is
    aligned, and points to enough bytes of a live object that is not a constant."""
    synchronize(flow, pointer)
    write = volatiles.store if volatile else access.store
    write(flow, value, pointer, alignment_of(flow.op, value.type))


@record
class _Access:
    """`load atomic volatile i8, ptr %p acquire, align 1` or `store i8 %a, ptr %p, align 1`"""

    loads: bool

    def read(self, source: InstructionReader, definition: Definition) -> Op:
        atomic = source.tokens.accept("atomic")
        attributes = source.flags(definition)
        results = [source.loaded_type("load i8, ptr %p")] if self.loads else []
        operands = source.operands(1 if self.loads else 2)
        attributes |= (read_ordering(source.tokens) if atomic else {}) | source.alignment()
        if atomic and not attributes["align"]:
            raise atomic.invalid("an atomic load or store must state its alignment.")
        return Op(definition, operands, results, attributes)

    def show(self, op: Op, printer: InstructionPrinter) -> str:
        words = [op.spelling, *["atomic"] * ("ordering" in op.attributes), *op.flags]
        words += [f"{result.type}," for result in op.results]
        return " ".join([*words, printer.operands(op)]) + show_ordering(op) + printer.alignment(op)


class _NotAtomic(_Refused):
    def __init__(self) -> None:
        super().__init__("an {} access", "atomic", "invariant_group")

    def take(self, reader: Reader, draft: Draft) -> None:
        ordering = draft.properties.take("ordering", reader.values.number)
        if ordering and ordering.unsigned:
            raise NotModeled("an atomic access is not modeled.", draft.position)


class _LoadPromises(Directive):
    """`invariant dereferenceable<bytes = 4>`: what LLVM IR says with metadata."""

    def read(self, reader: Reader, draft: Draft) -> None:
        tokens = reader.tokens
        whole = (Promise("invariant.load"),) if tokens.accept("invariant") else ()
        result = (self._read_size(reader, draft),) if tokens.accept("dereferenceable") else ()
        draft.promises = Promises(whole, result)

    def take(self, reader: Reader, draft: Draft) -> None:
        def read_size() -> Promise:
            reader.tokens.expect("#llvm.dereferenceable")
            return self._read_size(reader, draft)

        if draft.is_generic:
            whole = (Promise("invariant.load"),) if draft.properties.take_flag("invariant") else ()
            size = draft.properties.take("dereferenceable", read_size)
            draft.promises = Promises(whole, (size,) if size else ())

    def _read_size(self, reader: Reader, draft: Draft) -> Promise:
        fields = reader.values.dictionary("<")
        size = fields.take("bytes", lambda: reader.values.number(ir.I64).unsigned)
        may_be_null = fields.take("mayBeNull", reader.values.boolean)
        fields.require_understood("dereferenceable")
        if size is None:
            raise draft.invalid("must say how many bytes are dereferenceable.")
        return Promise("dereferenceable_or_null" if may_be_null else "dereferenceable", str(size))

    def show(self, printer: Printer, op: Op) -> str:
        words = ["invariant"] if find(op.promises.whole, "invariant.load") else []
        for promise in op.promises.result:
            or_null = ", mayBeNull = true" if promise.name.endswith("null") else ""
            words.append(f"dereferenceable<bytes = {promise.detail}{or_null}>")
        return " ".join(words)


def _access_format(signature: str, text: str, **declarations: Any) -> Format:
    return llvm_format(
        signature,
        f"(`volatile` $volatile^)? {text}",
        **declarations,
        volatile=Unit("volatile_"),
        atomic=_NotAtomic(),
        align=_Alignment(),
        aliasing=AliasMetadata(),
    )


_LOAD = _access_format(
    "pointer -> value",
    "$pointer $atomic $promises attr-dict `:` type($pointer) `->` type($value)",
    promises=_LoadPromises(),
)
_STORE = _access_format(
    "value, pointer ->", "$value `,` $pointer $atomic attr-dict `:` type(operands)"
)
_WRITES = unless_volatile(WRITES_MEMORY)
_READS = unless_volatile(replace(READS_MEMORY, speculatable=VALID_POINTER))
_TWINS = "%a = load i8, ptr %p\nstore i8 0, ptr %p\n%b = load i8, ptr %p\nstore i8 %b, ptr %p"

ops.instruction(
    "load",
    load,
    _READS,
    Forms(_Access(loads=True), _LOAD),
    "volatile",
    specimen="load i8, ptr %p",
    twins=_TWINS,
)
ops.instruction(
    "store",
    store,
    _WRITES,
    Forms(_Access(loads=False), _STORE),
    "volatile",
    specimen="store i8 %k, ptr %p",
)

# The lives of allocas

_ON_A_POINTER = Signature("void (anyptr)")


@on_values("lifetime.start", _ON_A_POINTER, pointer_effects=PointerEffect.STARTS_LIFETIME)
def lifetime_start(flow: Flow, pointer: SymbolicValue) -> None:
    """From here on an alloca is alive, and uninitialized. Until here it was dead."""
    if _marks_an_alloca(flow.op):
        access.begin_lifetime(flow, pointer)


@on_values("lifetime.end", _ON_A_POINTER, pointer_effects=PointerEffect.ENDS_LIFETIME)
def lifetime_end(flow: Flow, pointer: SymbolicValue) -> None:
    """From here on an alloca is dead: a load from it gives poison, and a store to it is UB."""
    if _marks_an_alloca(flow.op):
        access.end_lifetime(flow, pointer)


def _marks_an_alloca(op: Op) -> bool:
    if op.operands[0].meaning not in ("alloca", "poison"):
        raise op.not_modeled(f"{op.spelling} of anything but an alloca is not modeled.")
    return op.operands[0].meaning == "alloca"


def _drop_the_size(site: CallSite) -> CallSite:
    """Before LLVM 22 a size came first. LLVM now ignores it, and so do we."""
    if len(site.arguments) != 2 or not isinstance(site.arguments[0], Constant):
        return site
    pointer = site.arguments[1]
    # Typed pointers needed a bitcast to i8*.
    if pointer.meaning == "repack":
        (pointer,) = pointer.operands
    if pointer.meaning != "alloca":
        message = f"{site.spelling} is modeled only for the result of an alloca."
        raise NotModeled(message, site.position)
    return replace(site.without_argument(0), arguments=[pointer])


_MARKER_FORMAT = llvm_format("pointer ->", "$pointer attr-dict `:` type($pointer)")

for _meaning in (lifetime_start, lifetime_end):
    ops.intrinsic(
        _meaning.name,
        _meaning,
        _WRITES,
        in_mlir=_MARKER_FORMAT,
        upgrade=_drop_the_size,
        specimen=f"%p = alloca i8\ncall void @llvm.{_meaning.name}(ptr %p)",
        mlir_specimen="%p = llvm.alloca %k x i8 : (i8) -> !llvm.ptr\n"
        f"llvm.intr.{_meaning.name} %p : !llvm.ptr",
    )


@on_values("stacksave", Signature("anyptr ()"))
def save_stack(flow: Flow) -> SymbolicValue:
    """A mark on the stack. C makes one before each array of variable length."""
    return access.allocate(flow, flow.number(0, ir.I64), ObjectKind.STACK, align=1)


@on_values("stackrestore", _ON_A_POINTER)
def restore_stack(flow: Flow, mark: SymbolicValue) -> None:
    """Every alloca that was made since the mark is dead from here on."""
    access.pop_stack(flow, mark)


ops.intrinsic("stacksave", save_stack, OPAQUE, in_mlir=False)
ops.intrinsic("stackrestore", restore_stack, OPAQUE, in_mlir=False)
