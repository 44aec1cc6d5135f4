"""SPIR-V's ops on the variables of a function. No other storage class is modeled."""

from typing import Any

from ukernel.dialects.spirv.spellings import DIALECT, assembly_specimen, define, spelled
from ukernel.ir.accesses import reads, writes
from ukernel.ir.dialect_types import SpirvArray, SpirvPointer, SpirvStruct, holds_integers, part_at
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Constant, Op, Value
from ukernel.ir.rules import require, require_counts, require_types
from ukernel.ir.traits import ALLOCATES, NO_EFFECTS, READS_MEMORY, WRITES_MEMORY
from ukernel.ir.types import I1, I64, IntegerType, Type, VectorType, parts_of
from ukernel.semantics import formulas
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory import access
from ukernel.semantics.objects import ObjectKind
from ukernel.syntax.mlir.directives import Directive
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.form import TypeLimit
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.lexer import read_string
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader
from ukernel.syntax.spirv.form import InstructionDraft, InstructionForm, Scope
from ukernel.syntax.spirv.instructions import Operands

# An offset that lies outside every object, and stays so whatever is added to it.
_FAR_OUT = 2 * access.LARGEST_OBJECT

_POINTER, _VECTOR_POINTER = "!spirv.ptr<i8, Function>", "!spirv.ptr<vector<2xi8>, Function>"


def _pointee(pointer: Value, op: Op) -> Type:
    if not isinstance(pointer.type, SpirvPointer):
        raise op.invalid(f"{op.spelling} needs a pointer, not {pointer.type}.")
    return pointer.type.pointee


def _variable(op: Op) -> None:
    require_counts(op, min(len(op.operands), 1), 1)
    held = [_pointee(op.result, op)] * len(op.operands)
    require_types(op.operands, held, op, "the variable holds")


@on_values("variable", _variable)
def variable(flow: Flow, *initial: SymbolicValue) -> SymbolicValue:
    """A pointer to a new variable, which lives until its function returns. Without an initializer
    it holds what the setting `uninitialized` says."""
    type = _pointee(flow.op.result, flow.op)
    size = flow.number(access.layout_of(flow).size_of(type), I64)
    pointer = access.allocate(flow, size, ObjectKind.STACK)
    for value in initial:
        access.write(flow, value, pointer)
    return SymbolicValue(flow.op.result.type, pointer.slots)


class _LocalStorage(Directive):
    """The storage class, which only the generic form names. A local has no binding either."""

    def read(self, reader: Reader, draft: Draft) -> None:
        if reader.tokens.current.text in ("bind", "built_in"):
            raise draft.invalid("stands in a function, so it cannot be bound to anything.")

    def take(self, reader: Reader, draft: Draft) -> None:
        if draft.is_generic:
            tag = "#spirv.storage_class"
            draft.need("storage_class", lambda: reader.values.tagged(tag, ("Function",)))


class _Variable(Format):
    def check(self, op: Op) -> None:
        super().check(op)
        is_constant = all(operand.meaning == "constant" for operand in op.operands)
        require(is_constant, op, f"{op.spelling} can only start out with a constant.")


class _VariableInstruction(InstructionForm):
    """`Function %initial`. The printer writes it, since all variables must come first."""

    def read(self, scope: Scope, text: Operands, draft: InstructionDraft) -> None:
        if text.word("a storage class, such as Function") != "Function":
            raise text.instruction.invalid("needs the storage class Function in a function.")
        if text:
            draft.operands = [scope.constant(text.id())]


define(
    "Variable",
    variable,
    ALLOCATES,
    _Variable(
        "initial? -> result",
        "(`init` `(` $initial^ `)`)? $storage attr-dict `:` type($result)",
        storage=_LocalStorage(),
        initial=lambda result: result.pointee,
        result=TypeLimit("a !spirv.ptr", lambda type: isinstance(type, SpirvPointer)),
    ),
    _VariableInstruction(),
    specimens=[f"spirv.Variable : {_POINTER}"],
)


class _StorageClass(Directive):
    def read(self, reader: Reader, draft: Draft) -> None:
        if (storage := read_string(reader.tokens)) != "Function":
            raise NotModeled(f"{storage[:40]} storage is not modeled.", draft.position)

    def show(self, printer: Printer, op: Op) -> str:
        return '"Function"'


class _MemoryOperands(Directive):
    def read(self, reader: Reader, draft: Draft) -> None:
        if reader.tokens.at("["):
            message = "memory operands, such as Volatile and Aligned, are not modeled."
            raise reader.tokens.current.not_modeled(message)


class _AccessInstruction(InstructionForm):
    """Memory operands may follow the values. Only `None` is modeled."""

    def read(self, scope: Scope, text: Operands, draft: InstructionDraft) -> None:
        super().read(scope, text, draft)
        if text:
            text.controls()


_ACCESS: dict[str, Any] = {
    "storage": _StorageClass(),
    "options": _MemoryOperands(),
    "pointer": lambda value: SpirvPointer(value),
}
_GIVEN_P = f"%p = spirv.Variable : {_POINTER}\n"


def _loading(op: Op) -> None:
    require_counts(op, 1, 1)
    require_types(op.results, [_pointee(op.operands[0], op)], op, "the pointer leads to")


@spelled(
    "Load",
    READS_MEMORY,
    Format(
        "pointer -> value",
        "$storage $pointer $options attr-dict `:` type($value) attr-dict",
        **_ACCESS,
    ),
    _AccessInstruction(values=1),
    specimens=[_GIVEN_P + '%r = spirv.Load "Function" %p : i8'],
)
@on_values("load", _loading, accesses=[reads(0)])
def load(flow: Flow, pointer: SymbolicValue) -> SymbolicValue:
    """The value that was stored, whole: an undefined one is still undefined."""
    return access.load(flow, pointer, flow.op.result.type)


def _storing(op: Op) -> None:
    require_counts(op, 2, 0)
    require_types(op.operands[:1], [_pointee(op.operands[1], op)], op, "the pointer leads to")


@spelled(
    "Store",
    WRITES_MEMORY,
    Format(
        "pointer, value ->",
        "$storage $pointer `,` $value $options attr-dict `:` type($value) attr-dict",
        order="value, pointer",
        **_ACCESS,
    ),
    _AccessInstruction(values=2, swapped=True, has_result=False),
    specimens=[_GIVEN_P + 'spirv.Store "Function" %p, %a : i8'],
)
@on_values("store", _storing, accesses=[writes(1, value=0)])
def store(flow: Flow, value: SymbolicValue, pointer: SymbolicValue) -> None:
    """Put a value in a variable, whole."""
    access.store(flow, value, pointer)


def _types_on_the_way(op: Op) -> list[Type]:
    """What the pointer leads to at first, and after each index."""
    types = [_pointee(op.operands[0], op)]
    for index in op.operands[1:]:
        is_number = isinstance(index.type, IntegerType) and holds_integers(index.type)
        require(is_number, op, f"an index is an integer, not {index.type}.")
        if isinstance(types[-1], SpirvStruct):
            require(isinstance(index, Constant), op, "the index into a struct must be a constant.")
            assert isinstance(index, Constant)
            types.append(part_at(types[-1], [index.number], op.position)[0])
        elif isinstance(types[-1], SpirvArray | VectorType):
            types.append(types[-1].element)
        else:
            raise op.invalid(f"{types[-1]} has no parts to index.")
    return types


def _chain(op: Op) -> None:
    require_counts(op, max(len(op.operands), 1), 1)
    require_types(op.results, [SpirvPointer(_types_on_the_way(op)[-1])], op, "the indices give")


def _is_inside(m: Machine, index: Bits, *, length: int) -> Bits:
    return index.signed_resize(I64.width) < length


def _to_element(m: Machine, offset: Bits, index: Bits, *, length: int, step: int) -> Bits:
    moved = offset + index.signed_resize(I64.width) * step
    return choose(_is_inside(m, index, length=length), moved, _FAR_OUT)


DIALECT.declared_in_mlir_22("opaque", "Variable Load Store")
DIALECT.declared_in_mlir_22("pure", "AccessChain")


@spelled(
    "AccessChain",
    NO_EFFECTS,
    Format(
        "base, indices+ -> result",
        "$base `[` $indices `]` attr-dict `:` type(operands) `->` type($result)",
    ),
    specimens=[
        f"""
        %p = spirv.Variable : {_VECTOR_POINTER}
        spirv.AccessChain %p[%a] : {_VECTOR_POINTER}, i8 -> {_POINTER}"""
    ],
)
@on_values("access_chain", _chain)
def access_chain(flow: Flow, pointer: SymbolicValue, *indices: SymbolicValue) -> SymbolicValue:
    """A pointer to a part of a variable. An index that may lie outside its array is UB."""
    op, layout = flow.op, access.layout_of(flow)
    which, offset = flow.parts(pointer)
    for type, written, index in zip(_types_on_the_way(op), op.operands[1:], indices, strict=False):
        if isinstance(type, SpirvStruct):
            assert isinstance(written, Constant)
            distance = layout.offsets_of(type)[written.number]
            (offset,) = flow.compute(formulas.plus, [offset], I64, number=distance)
            continue
        parts = parts_of(type)
        if isinstance(type, VectorType) and type.element == I1:
            raise op.not_modeled("a pointer into a vector of booleans is not modeled.")
        if flow.semantics.bounds != "poison":
            (inside,) = flow.compute(_is_inside, [index], I1, length=len(parts))
            access.within_bounds(flow, inside, "an index lies outside its array", lambda: None)
        step = layout.size_of(parts[0])
        (offset,) = flow.compute(_to_element, [offset, index], I64, length=len(parts), step=step)
    return flow.assemble(op.result.type, [which, offset])


_IN_BOUNDS = assembly_specimen("""
        %p = OpVariable %ptr_v2uchar Function
        %q = OpInBoundsAccessChain %ptr_uchar %p %a
        %r = OpCopyObject %uchar %a""")
define("InBoundsAccessChain", access_chain, NO_EFFECTS, None, specimens=[_IN_BOUNDS])
