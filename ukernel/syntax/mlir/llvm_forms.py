"""The forms that only the llvm dialect has."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ukernel.ir.errors import InvalidProgram, NotModeled, Position
from ukernel.ir.nodes import Function, Module, Op, Value
from ukernel.ir.promises import as_tail_call
from ukernel.ir.registry import Language, definitions
from ukernel.ir.rules import require, types_of
from ukernel.ir.target.abi import convention_named, convention_of_call, set_convention
from ukernel.ir.types import (
    I1,
    ArrayType,
    IntegerType,
    StructType,
    TensorType,
    Type,
    VectorType,
    as_signed,
    leaf_widths,
    parts_of,
)
from ukernel.syntax.mlir.attributes import show_dictionary
from ukernel.syntax.mlir.control_forms import Call, Handover, callee_of
from ukernel.syntax.mlir.float_forms import FLAGS, read_fast_math
from ukernel.syntax.mlir.form import Draft, Form
from ukernel.syntax.mlir.functions import read_convention, take_convention
from ukernel.syntax.mlir.lexer import read_int64
from ukernel.syntax.mlir.literals import Literal, read_literal, show_literal
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.promises import (
    show_promised_results,
    show_promised_type,
    take_promises,
    whole_entries,
)
from ukernel.syntax.mlir.reader import Reader
from ukernel.syntax.mlir.types import show_type

_TAIL_KINDS = ("none", "tail", "notail", "musttail")


def value_as(literal: Literal, type: Type, position: Position | None) -> int | tuple[int, ...]:
    """The value of a constant, which may be written at another type than the one that it has."""
    value, written = literal
    if isinstance(written, IntegerType) and isinstance(type, IntegerType):
        # MLIR's translation cuts or extends the number.
        assert isinstance(value, int)
        return (value if written == I1 else as_signed(value, written.width)) % (1 << type.width)
    if written == type or (_as_tensor(written) == _as_tensor(type) and _as_tensor(type).shape):
        return value
    message = f"a value of {show_type(written)} cannot be one of {show_type(type)}."
    if isinstance(written, IntegerType) or _as_tensor(written).shape != _as_tensor(type).shape:
        raise InvalidProgram(message, position)
    raise NotModeled(f"{show_type(written)} as {show_type(type)} is not modeled.", position)


def _as_tensor(type: Type) -> TensorType:
    """Arrays of arrays are written as one tensor."""
    if isinstance(type, ArrayType):
        inner = _as_tensor(type.element)
        return TensorType((type.length, *inner.shape), inner.element)
    if isinstance(type, VectorType | TensorType):
        return TensorType(type.shape, type.element)
    return TensorType((), type)


class NumberInParentheses(Form):
    """`(5 : i8) : i8`, `(1.5 : f32) : f32` or `(dense<[1, 2]> : vector<2xi8>) : vector<2xi8>`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        reader.tokens.expect("(")
        draft.written_unsigned = reader.tokens.current.kind == "number"
        literal = read_literal(reader.values)
        reader.tokens.expect(")")
        reader.colon(draft)
        draft.result_types = [reader.types.read()]
        self._set_value(draft, literal)

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        self._set_value(draft, draft.need("value", lambda: read_literal(reader.values)))

    def _set_value(self, draft: Draft, literal: Literal) -> None:
        if len(draft.result_types) != 1:
            raise draft.invalid("must have 1 result.")
        (type,) = draft.result_types
        draft.attributes["value"] = value_as(literal, type, draft.position)
        draft.written_unsigned &= leaf_widths(literal.type) == leaf_widths(type)

    def show(self, printer: Printer, op: Op) -> str:
        type = op.result.type
        written = op
        if isinstance(type, ArrayType):
            written = Op(op.definition, (), [_as_tensor(type)], op.attributes)
        return f"{op.spelling}({show_literal(written)}) : {show_type(type)}"


class Intrinsic(Form):
    """`(%a, %b) : (i8, i8) -> i8`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        uses = reader.tokens.bracketed("(", reader.use)
        reader.colon(draft)
        types, draft.result_types = reader.types.read_signature()
        draft.operands = reader.resolve(uses, types)

    def show(self, printer: Printer, op: Op) -> str:
        return f"{op.spelling}({printer.values(op.operands)}) : {printer.signature(op)}"


class GenericOnly(Form):
    """An intrinsic with no custom form. It must give each of its flags as true or false."""

    def read(self, reader: Reader, draft: Draft) -> None:
        spelling = draft.definition.spelling
        raise draft.invalid(f'has only the generic form, which starts "{spelling}"(...).')

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        for flag in draft.definition.flags:
            if draft.need(flag, reader.values.boolean):
                draft.attributes[flag] = True

    def check(self, op: Op) -> None:
        require(len(op.results) == 1, op, f"{op.spelling} must have 1 result.")
        super().check(op)

    def entries(self, op: Op) -> list[str]:
        return [
            f"{flag} = {'true' if flag in op.flags else 'false'}" for flag in op.definition.flags
        ]

    def show(self, printer: Printer, op: Op) -> str:
        entries = f" <{{{', '.join(self.entries(op))}}}>" if self.entries(op) else ""
        return f'"{op.spelling}"({printer.values(op.operands)}){entries} : {printer.signature(op)}'


@dataclass(frozen=True)
class Hint(GenericOnly):
    """An intrinsic whose `properties` are kept only to be printed back."""

    properties: tuple[str, ...] = ()

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        numbers = ((name, draft.need(name, reader.values.number)) for name in self.properties)
        if notes := ", ".join(f"{name} = {n.unsigned} : {n.type}" for name, n in numbers):
            draft.attributes["notes"] = notes

    def check(self, op: Op) -> None:
        Form.check(self, op)

    def entries(self, op: Op) -> list[str]:
        return [str(op.attributes["notes"])] if self.properties else []


class Expectation(Form):
    """`%x, %expected, 0.9 : i32`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        uses = reader.uses(2)
        reader.tokens.expect(",")
        self._read_probability(reader, draft)
        reader.colon(draft)
        draft.result_types = [reader.types.read()]
        draft.operands = reader.resolve(uses, draft.result_types * 2)

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        draft.need("prob", lambda: self._read_probability(reader, draft))

    def _read_probability(self, reader: Reader, draft: Draft) -> str:
        draft.attributes["notes"] = text = reader.tokens.expect_kind("float", "a probability").text
        return text

    def show(self, printer: Printer, op: Op) -> str:
        operands = f"{printer.values(op.operands)}, {op.attributes['notes']}"
        return f"{op.spelling} {operands} : {show_type(op.result.type)}"


def take_fast_math(reader: Reader, draft: Draft) -> None:
    def read() -> None:
        reader.tokens.expect("#llvm.fastmath")
        read_fast_math(reader, draft)

    draft.properties.take("fastmathFlags", read)


def refuse_fast_math(reader: Reader, draft: Draft) -> None:
    take_fast_math(reader, draft)
    if any(flag in draft.attributes for flag in FLAGS):
        message = f"fast-math flags on {draft.definition.spelling} are not modeled."
        raise NotModeled(message, draft.position)


def _refuse_bundles(reader: Reader, draft: Draft) -> None:
    sizes = draft.properties.take("op_bundle_sizes", reader.values.array)
    if sizes or reader.tokens.at("["):
        raise NotModeled("operand bundles are not modeled.", draft.position)


class Assumption(Form):
    """`%c : i1`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        use = reader.use()
        _refuse_bundles(reader, draft)
        reader.colon()
        draft.operands = reader.resolve([use], [reader.types.read()])
        draft.properties.read_if_any()

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        _refuse_bundles(reader, draft)

    def show(self, printer: Printer, op: Op) -> str:
        return f"{op.spelling} {printer.typed(op.operands)}"


@dataclass(frozen=True)
class FieldAccess(Form):
    """`%s[0] : !llvm.struct<(i8, i1)>`, after the new field if it `inserts` one."""

    inserts: bool = False

    def read(self, reader: Reader, draft: Draft) -> None:
        uses = reader.uses(2 if self.inserts else 1)
        indices = reader.tokens.bracketed("[", lambda: read_int64(reader.tokens))
        draft.attributes["indices"] = tuple(indices)
        reader.colon(draft)
        struct = reader.types.read()
        field: Type = struct
        for index in indices:
            if not isinstance(field, StructType | ArrayType) or not 0 <= index < len(
                parts_of(field)
            ):
                raise draft.invalid(f"finds no field {index} in {show_type(field)}.")
            field = parts_of(field)[index]
        draft.operands = reader.resolve(uses[::-1], [struct, field][: len(uses)])
        draft.result_types = [struct if self.inserts else field]

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["indices"] = draft.need("position", reader.values.array)

    def show(self, printer: Printer, op: Op) -> str:
        indices = op.attributes["indices"]
        assert isinstance(indices, tuple)
        operands = printer.values(reversed(op.operands))
        return f"{op.spelling} {operands}{list(indices)} : {show_type(op.operands[0].type)}"


class LlvmReturn(Handover):
    """`%a : i8`, or nothing."""

    def check(self, op: Op) -> None:
        # MLIR allows this halfway through a lowering, and does not even compare the types.
        if isinstance(op.parent, Function) and op.parent.spelling != "llvm.func":
            raise NotModeled("llvm.return outside an llvm.func is not modeled.", op.position)


class LlvmCall(Call):
    """`fastcc tail @f(%a) : (i8) -> i8`."""

    def read(self, reader: Reader, draft: Draft) -> None:
        tokens = reader.tokens
        convention, kind = read_convention(reader), None
        if tokens.current.text in _TAIL_KINDS:
            kind = tokens.next().text
        if tokens.current.kind == "value":
            self._read_indirect(reader, draft, convention)
            self._take_tail_kind(draft, kind)
            return
        super().read(reader, draft)
        self._take_tail_kind(draft, kind)
        self._check_convention_later(reader, draft, convention)

    def _read_indirect(self, reader: Reader, draft: Draft, convention: str) -> None:
        """`%f(%a) : !llvm.ptr, (i8) -> i8`. The pointer becomes the last operand."""
        pointer = reader.use()
        uses = reader.tokens.bracketed("(", reader.use)
        self.read_after_operands(reader, draft)
        reader.colon(draft)
        type = reader.types.read()
        reader.tokens.expect(",")
        self.read_type(reader, draft, uses)
        draft.operands += reader.resolve([pointer], [type])
        _make_indirect(draft, convention)

    def read_after_operands(self, reader: Reader, draft: Draft) -> None:
        _refuse_bundles(reader, draft)
        if reader.tokens.at("vararg"):
            raise NotModeled("a variable number of arguments is not modeled.", draft.position)

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        properties, values = draft.properties, reader.values
        _refuse_bundles(reader, draft)
        is_indirect = "callee" not in properties and bool(draft.operands)
        if is_indirect:
            draft.operands = [*draft.operands[1:], draft.operands[0]]
            types = types_of(draft.operands[:-1])
            draft.promises = take_promises(properties, types, draft.result_types)
        else:
            super().complete_generic(reader, draft)
        if draft.need("operandSegmentSizes", values.array) != (len(draft.operands), 0):
            raise draft.invalid("has segment sizes that do not add up to its operands.")
        kind = properties.take(
            "TailCallKind", lambda: values.tagged("#llvm.tailcallkind", _TAIL_KINDS)
        )
        self._take_tail_kind(draft, kind)
        convention = take_convention(reader, properties) or "ccc"
        if is_indirect:
            _make_indirect(draft, convention)
        else:
            self._check_convention_later(reader, draft, convention)

    def complete(self, reader: Reader, draft: Draft) -> None:
        refuse_fast_math(reader, draft)

    def _take_tail_kind(self, draft: Draft, kind: str | None) -> None:
        if kind == "musttail":
            raise NotModeled("musttail is not modeled.", draft.position)
        if kind == "tail":
            draft.promises = as_tail_call(draft.promises)

    def _check_convention_later(self, reader: Reader, draft: Draft, convention: str) -> None:
        def check(module: Module) -> None:
            callee = module.functions.get(str(draft.attributes["callee"]))
            if callee and not callee.not_modeled:
                set_convention(draft.op, callee, convention)

        reader.later.append(check)

    def show(self, printer: Printer, op: Op) -> str:
        convention = convention_of_call(op, callee_of(op))
        words = [op.spelling] if convention == "ccc" else [op.spelling, convention]
        words.append(self.show_call(printer, op, whole_entries(op.promises.whole)))
        return f"{' '.join(words)} : {_show_call_type(op, op.operands)}"


def _make_indirect(draft: Draft, convention: str) -> None:
    draft.definition = definitions(Language.MLIR)["llvm.call ptr"]
    if convention_named(convention) != "ccc":
        draft.attributes["convention"] = convention_named(convention)


class IndirectCall(LlvmCall):
    """It is read as any call is."""

    def check(self, op: Op) -> None:
        Form.check(self, op)

    def show(self, printer: Printer, op: Op) -> str:
        *operands, pointer = op.operands
        words = ["llvm.call", *filter(None, [op.attributes.get("convention")])]
        call = f"{printer.values([pointer])}({printer.values(operands)})"
        call += show_dictionary(whole_entries(op.promises.whole))
        type = f"{show_type(pointer.type)}, {_show_call_type(op, operands)}"
        return f"{' '.join(map(str, words))} {call} : {type}"


def _show_call_type(op: Op, operands: Sequence[Value]) -> str:
    arguments = ", ".join(
        show_promised_type(operand.type, op.promises.of_argument(index))
        for index, operand in enumerate(operands)
    )
    return f"({arguments}) -> {show_promised_results(types_of(op.results), op.promises.result)}"
