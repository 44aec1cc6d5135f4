"""LLVM's ops that compute pointers, and that go between pointers and addresses."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ukernel.analysis.memory.points_to import PointsTo, Root, relative_targets, strides_of
from ukernel.dialects.llvm.family import Family
from ukernel.dialects.llvm.forms import CAST, Conversion, Forms, constant, llvm_format
from ukernel.dialects.llvm.memory import TypeInMemory, require_pointer
from ukernel.ir import types as ir
from ukernel.ir.accesses import PointerEffect
from ukernel.ir.errors import InvalidProgram
from ukernel.ir.layout import DataLayout
from ukernel.ir.nodes import Constant, Global, Module, Op, Value
from ukernel.ir.registry import Definition, Language, TypeRule, definitions
from ukernel.ir.rules import element_width_of, require, require_counts, require_one_shape
from ukernel.ir.signatures import Signature
from ukernel.ir.traits import OPAQUE, PURE
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.elementwise import elementwise
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory import access, addresses
from ukernel.semantics.memory.offsets import advance
from ukernel.semantics.objects import NULL
from ukernel.syntax.mlir.directives import Symbol
from ukernel.syntax.mlir.form import NO_INDEX, Form
from ukernel.syntax.mlir.lexer import read_choice

if TYPE_CHECKING:
    from ukernel.syntax.llvm.calls import CallSite
    from ukernel.syntax.llvm.form import InstructionPrinter, InstructionReader
    from ukernel.syntax.mlir.draft import Draft
    from ukernel.syntax.mlir.printer import Printer
    from ukernel.syntax.mlir.reader import Reader

ops = Family(__name__)


def _in_each_lane(
    flow: Flow, apply: Callable[..., SymbolicValue], *operands: SymbolicValue
) -> SymbolicValue:
    """If the result is a vector, an operand that is none stands in every lane."""
    type = flow.op.result.type

    def spread(operand: SymbolicValue) -> SymbolicValue:
        if not isinstance(type, ir.VectorType) or isinstance(operand.type, ir.VectorType):
            return operand
        lanes = [flow.use(operand) for _ in ir.parts_of(type)]
        return flow.assemble(ir.with_element(type, operand.type), lanes)

    return elementwise(flow, lambda lane, _: [apply(*lane)], [*map(spread, operands)], [type])[0]


# getelementptr


def _addressing(op: Op) -> None:
    require_counts(op, None, 1)
    require(bool(op.operands), op, f"{op.spelling} needs a pointer.")
    base, *indices = op.operands
    is_pointer = ir.element_of(base.type) == ir.POINTER
    require(is_pointer, op, f"{op.spelling} needs a pointer, not {base.type}.")
    for index in indices:
        element_width_of(index, op)
    vectors = [operand for operand in op.operands if isinstance(operand.type, ir.VectorType)]
    if vectors:
        require_one_shape(op, [*vectors, op.result])
    else:
        require_pointer(op, op.result)
    strides_of(op, DataLayout())


@on_values("getelementptr", _addressing)
def element_pointer(
    flow: Flow,
    pointer: SymbolicValue,
    *indices: SymbolicValue,
    element: ir.Type,
    inbounds: bool = False,
    nusw: bool = False,
    nuw: bool = False,
) -> SymbolicValue:
    """A pointer into the same object, at another offset. It reads no memory and is never UB.
    With inbounds it is poison to leave the object, and with nusw or nuw to wrap around."""
    strides = strides_of(flow.op, access.layout_of(flow))

    def move(pointer: SymbolicValue, *indices: SymbolicValue) -> SymbolicValue:
        moves = [
            (flow.number(1, ir.I64) if index is None else whole, stride)
            for whole, (index, stride) in zip(indices, strides, strict=True)
            if index is not None or stride
        ]
        return advance(flow, pointer, moves, inbounds=inbounds, nusw=nusw or inbounds, nuw=nuw)

    return _in_each_lane(flow, move, pointer, *indices)


class _Address:
    """`getelementptr inbounds [4 x i8], ptr %p, i64 0, i64 %i`"""

    def read(self, source: InstructionReader, definition: Definition) -> Op:
        tokens = source.tokens
        attributes = source.flags(definition)
        attributes["element"] = source.indexed_type()
        operands = [source.typed_value()]
        while source.has_more():
            tokens.next()
            operands.append(source.typed_value())
        base = operands[0].type if operands[0].type == ir.POINTER else ir.POINTER
        shape = next((each.type for each in operands if isinstance(each.type, ir.VectorType)), base)
        if shape != base and isinstance(base, ir.PointerType) and base.space:
            raise tokens.previous.not_modeled(f"vectors of {base} are not modeled.")
        return Op(definition, operands, [ir.with_element(shape, base)], attributes)

    def show(self, op: Op, printer: InstructionPrinter) -> str:
        return f"{printer.heading(op)} {op.attributes['element']}, {printer.operands(op)}"


# What the generic form of getelementptr has where an index is an operand.
_AN_OPERAND = -(1 << 31)
_WRAP_BITS = {"inbounds": 1, "nusw": 2, "nuw": 4}
_ELEMENT = TypeInMemory()


class _MlirAddress(Form):
    """`inbounds %p[%i, 1] : (!llvm.ptr, i64) -> !llvm.ptr, i32`.

    A number among the indices becomes an operand too: a literal, as in LLVM IR.
    """

    def read(self, reader: Reader, draft: Draft) -> None:
        tokens, words = reader.tokens, [*_WRAP_BITS, "none"]
        has_flag = tokens.current.kind == "word"
        while has_flag:
            draft.attributes[read_choice(tokens, words, "inbounds, nusw or nuw")] = True
            has_flag = bool(tokens.accept("|"))
        draft.attributes.pop("none", None)
        uses = [reader.use()]

        def read_index() -> int:
            if tokens.current.kind != "value":
                return reader.values.number(ir.I32).unsigned
            uses.append(reader.use())
            return _AN_OPERAND

        numbers = tuple(tokens.bracketed("[", read_index))
        reader.colon(draft)
        types, draft.result_types = reader.types.read_signature()
        tokens.expect(",")
        draft.attributes["element"] = _ELEMENT.parse(reader, draft)
        draft.operands = reader.resolve(uses, types)
        self._add_literals(draft, numbers)

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["element"] = draft.need("elem_type", lambda: _ELEMENT.parse(reader, draft))
        if bits := draft.properties.take("noWrapFlags", reader.values.number):
            draft.attributes |= {flag: True for flag, bit in _WRAP_BITS.items() if bits[0] & bit}
        self._add_literals(draft, draft.need("rawConstantIndices", reader.values.array))

    def _add_literals(self, draft: Draft, numbers: tuple[int, ...]) -> None:
        if numbers.count(_AN_OPERAND) != len(draft.operands) - 1:
            raise draft.invalid("needs a pointer, and an operand for each index that is no number.")
        number_op = definitions(Language.MLIR)["llvm.mlir.constant"]
        for at, number in enumerate(numbers, 1):
            if number != _AN_OPERAND:
                literal = Op(number_op, (), [ir.I32], {"value": number % (1 << 32)})
                draft.operands.insert(at, literal.result)
        if draft.attributes.get("inbounds"):
            draft.attributes.pop("nusw", None)

    def check(self, op: Op) -> None:
        super().check(op)
        type: object = op.attributes["element"]
        for index in op.operands[2:]:
            if isinstance(type, ir.ArrayType | ir.VectorType):
                type = type.element
            elif isinstance(type, ir.StructType):
                message = "a field of a struct is chosen by a number, as in %p[0, 1]."
                require(index.is_literal, op, message)
                assert isinstance(index, Constant)
                type = type.fields[index.number] if index.number < len(type.fields) else None

    def show(self, printer: Printer, op: Op) -> str:
        base, *indices = op.operands
        listed = (
            str(i.signed) if isinstance(i, Constant) and i.is_literal else printer.value(i)
            for i in indices
        )
        flags = "|".join(flag for flag in _WRAP_BITS if flag in op.flags)
        place = f"{flags} {printer.value(base)}[{', '.join(listed)}]".lstrip()
        named = [each for each in op.operands if not each.is_literal]
        types = printer.functional_type(named, [base])
        return f"{op.spelling} {place} : {types}, {_ELEMENT.spell(op.attributes['element'])}"


ops.instruction(
    "getelementptr",
    element_pointer,
    PURE,
    Forms(_Address(), _MlirAddress(limit=NO_INDEX)),
    "inbounds nusw nuw",
    specimen="getelementptr inbounds i8, ptr %p, i8 %k",
)

# The address of a global. In LLVM IR it is a literal.


@on_values("global", Signature("anyptr ()"))
def global_address(flow: Flow, *, symbol: str) -> SymbolicValue:
    """A pointer to a global variable, or to a function."""
    assert flow.function.module is not None
    if (found := flow.function.module.object_named(symbol)) is None:
        raise flow.op.not_modeled(f"the address of @{symbol} is not modeled.")
    if found.not_modeled:
        raise found.not_modeled
    if merged := flow.merged_constants.get(symbol):
        return flow.use(merged)
    return access.address_of(flow, symbol)


class _GlobalName(Symbol):
    def parse(self, reader: Reader, draft: Draft) -> Hashable:
        def check(module: Module) -> None:
            if name not in module.globals and name not in module.functions:
                raise InvalidProgram(f"there is no global called @{name}.", draft.position)

        name = super().parse(reader, draft)
        reader.later.append(check)
        return name


_ADDRESS_OF = llvm_format(
    "-> pointer", "$symbol attr-dict `:` type($pointer)", symbol=_GlobalName("global_name")
)

ops.instruction(
    "global", global_address, PURE, Forms(None, _ADDRESS_OF), mlir_name="mlir.addressof"
)

# Addresses


def _cast(signature: Signature) -> TypeRule:
    """A vector of pointers goes with as many integers."""

    def rule(op: Op) -> None:
        signature(op)
        require_one_shape(op, op.operands + op.results)

    return rule


_MASK = Signature("anyptrs ($0, anyint)")
_TO_INTEGER = _cast(Signature("anyint (anyptrs)"))
_TO_POINTER = _cast(Signature("anyptrs (anyint)"))


@on_values(
    "ptrtoint", _TO_INTEGER, pointer_effects=PointerEffect.READS_ADDRESS | PointerEffect.EXPOSES
)
def pointer_to_integer(flow: Flow, pointer: SymbolicValue) -> SymbolicValue:
    """The address. From here on the object is exposed: `inttoptr` may lead back to it."""
    users = [op for op in flow.function.body.walk() if flow.op.result in op.used_values()]
    # A difference of two addresses looks at the pointers themselves.
    is_read = (flow.op.block is None and not users) or not all(map(addresses.is_distance, users))
    type = ir.element_of(flow.op.result.type)
    convert = partial(addresses.to_integer, flow, type=type, is_read=is_read)
    return _in_each_lane(flow, convert, pointer)


@on_values("ptrtoaddr", _TO_INTEGER, pointer_effects=PointerEffect.READS_ADDRESS)
def pointer_to_address(flow: Flow, pointer: SymbolicValue) -> SymbolicValue:
    """The address. The object is not exposed, so `inttoptr` does not lead back to it."""
    _require_a_whole_address(flow.op, flow.op.result)
    return _in_each_lane(flow, lambda lane: addresses.number_for(flow, lane, ir.I64)[0], pointer)


@on_values(
    "ptrmask", _cast(_MASK), pointer_effects=PointerEffect.READS_ADDRESS | PointerEffect.MOVES
)
def mask_pointer(flow: Flow, pointer: SymbolicValue, mask: SymbolicValue) -> SymbolicValue:
    """A pointer into the same object, whose address has only the bits that the mask has too."""
    _require_a_whole_address(flow.op, flow.op.operands[1])
    return _in_each_lane(flow, partial(addresses.masked, flow), pointer, mask)


def _require_a_whole_address(op: Op, number: Value) -> None:
    if ir.element_of(number.type) != ir.I64:
        raise op.not_modeled(f"{op.spelling} is modeled only for 64 bits.")


@on_values("inttoptr", _TO_POINTER, pointer_effects=PointerEffect.MAKES_FROM_ADDRESS)
def integer_to_pointer(flow: Flow, address: SymbolicValue) -> SymbolicValue:
    """A pointer with that address, into the exposed object that holds it. 0 gives null."""
    is_constant = flow.op.operands[0].meaning == "constant"
    convert = partial(addresses.to_pointer, flow, is_constant=is_constant)
    return _in_each_lane(flow, convert, address)


ops.instruction("ptrtoint", pointer_to_integer, PURE, CAST, specimen="ptrtoint ptr %p to i64")
ops.instruction(
    "ptrtoaddr", pointer_to_address, PURE, Forms(Conversion()), specimen="ptrtoaddr ptr %p to i64"
)
ops.instruction("inttoptr", integer_to_pointer, PURE, CAST, specimen="inttoptr i8 %k to ptr")
ops.intrinsic(
    "ptrmask",
    mask_pointer,
    PURE,
    _MASK,
    in_mlir=False,
    specimen="call ptr @llvm.ptrmask(ptr %p, i64 -4)",
)


_OBJECT_SIZE = Signature("iN (anyptr, immarg i1 min, immarg i1 nullunknown, immarg i1 dynamic)")


@on_values("objectsize", _OBJECT_SIZE, pointer_effects=PointerEffect.READS_ADDRESS)
def object_size(flow: Flow, pointer: SymbolicValue, **flags: bool) -> SymbolicValue:
    """A bound that the compiler chooses on the bytes from the pointer to its object's end: at most
    so many with `min`, else at least. It is modeled for allocas and for globals defined here."""
    roots, type = PointsTo(flow.function).roots(flow.op.operands[0]), flow.op.result.type
    if not all(map(_has_a_stated_size, roots)):
        message = f"{flow.op.spelling} is modeled only for an alloca or a defined global."
        raise flow.op.not_modeled(message)
    choice = flow.freeze(flow.constant(type, "poison"))
    is_min, null_is_unknown = "min" in flags, "nullunknown" in flags
    return flow.compute(
        _size_bound, [pointer, choice], type, is_min=is_min, null_is_unknown=null_is_unknown
    )[0]


def _has_a_stated_size(root: Root) -> bool:
    if isinstance(root, Global):
        return root.definitive_initializer is not None
    return isinstance(root, Op) and root.name == "alloca"


def _size_bound(
    m: Machine, which: Bits, offset: Bits, choice: Bits, *, is_min: bool, null_is_unknown: bool
) -> Bits:
    size = m.objects.size(which)
    left = choose(offset > size, size.like(0), size - offset)
    room = choose(left.resize(choice.width).resize(64) == left, left.resize(choice.width), -1)
    if is_min:
        return choose(choice < room, choice, room)
    bound = choose(choice > room, choice, room)
    return choose(which == NULL, choice.like(-1), bound) if null_is_unknown else bound


def _add_missing_flags(site: CallSite) -> CallSite:
    """Before LLVM 9 there were fewer."""
    missing = [constant(ir.I1, 0, site.position) for _ in range(len(site.arguments), 4)]
    return replace(site, arguments=site.arguments + missing) if len(missing) < 3 else site


ops.intrinsic(
    "objectsize",
    object_size,
    OPAQUE,
    in_mlir=False,
    upgrade=_add_missing_flags,
    specimen="%p = alloca i16\ncall i8 @llvm.objectsize(ptr %p, i1 0, i1 0, i1 0)",
)

# In position-independent code, a table of pointers holds the distance from itself to each target.

_ENTRY_SIZE = 4


@on_values("relative", lambda op: require_counts(op, 2, 1))
def entry(flow: Flow, target: SymbolicValue, table: SymbolicValue) -> SymbolicValue:
    """The distance from a table to a global, which only llvm.load.relative can read."""
    raise flow.op.not_modeled("the distance between two globals is not modeled.")


@on_values("load.relative", Signature("ptr (ptr, iN)"))
def load_relative(flow: Flow, table: SymbolicValue, offset: SymbolicValue) -> SymbolicValue:
    """The pointer that the entry at an offset stands for. Outside the table it is UB."""
    if not (targets := relative_targets(flow.op)):
        message = f"{flow.op.spelling} is modeled only for a constant table of distances."
        raise flow.op.not_modeled(message)
    flow.require_number(offset, "the offset into a table is {}")
    count = len(targets)
    is_askew, *hits = flow.compute(_entries, [offset], ir.I1, *[ir.I1] * count, count=count)
    flow.give_up_if(is_askew, "a table of distances is read between its entries")
    found = flow.value(targets[0])
    for is_hit, target in zip(hits, targets, strict=True):
        found = flow.select(is_hit, flow.value(target), found)
    return found


def _entries(m: Machine, written: Bits, *, count: int) -> tuple[Bits, ...]:
    offset = written.signed_resize(64)
    m.ub_if(offset > _ENTRY_SIZE * (count - 1), "a load outside the bounds of its table")
    return offset % _ENTRY_SIZE != 0, *(offset == _ENTRY_SIZE * at for at in range(count))


ops.instruction("trunc sub ptrtoint", entry, PURE, Forms(None))
ops.intrinsic("load.relative", load_relative, OPAQUE, in_mlir=False)
