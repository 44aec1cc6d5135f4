"""The forms of the llvm dialect's ops on memory and pointers."""

from __future__ import annotations

from dataclasses import dataclass

from ukernel.ir.dialect_types import is_llvm_type
from ukernel.ir.errors import InvalidProgram, NotModeled
from ukernel.ir.nodes import Constant, Module, Op, Value
from ukernel.ir.promises import Promise, Promises, find
from ukernel.ir.registry import Language, definitions
from ukernel.ir.rules import require, types_of
from ukernel.ir.types import (
    I32,
    I64,
    POINTER,
    ArrayType,
    StructType,
    Type,
    VectorType,
)
from ukernel.syntax.mlir.attributes import Properties, read_integer, show_dictionary
from ukernel.syntax.mlir.form import Draft, Form
from ukernel.syntax.mlir.lexer import read_choice, read_symbol, show_symbol
from ukernel.syntax.mlir.llvm_forms import GenericOnly
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.promises import listed_entries, take_promises
from ukernel.syntax.mlir.reader import Reader
from ukernel.syntax.mlir.scopes import Use
from ukernel.syntax.mlir.types import show_type, show_types

# What the generic form of getelementptr has where an index is an operand.
_AN_OPERAND = -(1 << 31)
_WRAP_BITS = {"inbounds": 1, "nusw": 2, "nuw": 4}


def _read_llvm_type(reader: Reader) -> Type:
    start, type = reader.tokens.current, reader.types.read()
    if not is_llvm_type(type):
        raise NotModeled(f"{show_type(type)} in memory is not modeled.", start.position)
    return type


def _take_alignment(reader: Reader, draft: Draft) -> None:
    if align := draft.properties.take("alignment", reader.values.number):
        if align.type != I64:
            raise draft.invalid("needs an i64 for its alignment.")
        if align.unsigned.bit_count() > 1 or align.unsigned > 1 << 32:
            raise NotModeled(
                "this alignment is not modeled: LLVM IR has none like it.", draft.position
            )
        if align.unsigned:
            draft.attributes["align"] = align.unsigned


def _show_alignment(op: Op) -> str:
    align = op.attributes.get("align")
    return show_dictionary([f"alignment = {align} : i64"] if align else [])


class Alloca(Form):
    """`%n x i32 {alignment = 4} : (i64) -> !llvm.ptr`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        if reader.tokens.at("inalloca"):
            raise NotModeled("inalloca is not modeled.", draft.position)
        count = reader.use()
        reader.tokens.expect("x")
        draft.attributes["allocated"] = _read_llvm_type(reader)
        reader.colon(draft)
        types, draft.result_types = reader.types.read_signature()
        draft.operands = reader.resolve([count], types)

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["allocated"] = draft.need("elem_type", lambda: _read_llvm_type(reader))

    def complete(self, reader: Reader, draft: Draft) -> None:
        _take_alignment(reader, draft)

    def show(self, printer: Printer, op: Op) -> str:
        allocated = op.attributes["allocated"]
        assert isinstance(allocated, Type)
        what = f"{printer.values(op.operands)} x {show_type(allocated)}{_show_alignment(op)}"
        return f"{op.spelling} {what} : {printer.signature(op)}"


class _Access(Form):
    def read_operands(self, reader: Reader, draft: Draft, count: int) -> list[Use]:
        if reader.tokens.accept("volatile"):
            draft.attributes["volatile"] = True
        uses = reader.uses(count)
        if (word := reader.tokens.current.text) in ("atomic", "invariant_group"):
            raise NotModeled(f"an {word} access is not modeled.", draft.position)
        return uses

    def complete(self, reader: Reader, draft: Draft) -> None:
        _take_alignment(reader, draft)
        if draft.properties.take_flag("volatile_"):
            draft.attributes["volatile"] = True
        if (ordering := draft.properties.take("ordering", reader.values.number)) and ordering[0]:
            raise NotModeled("an atomic access is not modeled.", draft.position)

    def show_operands(self, printer: Printer, op: Op) -> str:
        return " ".join([op.spelling, *op.flags, printer.values(op.operands)])


class Load(_Access):
    """`volatile %p invariant dereferenceable<bytes = 4> {alignment = 4} : !llvm.ptr -> i32`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        tokens, uses = reader.tokens, self.read_operands(reader, draft, 1)
        whole = (Promise("invariant.load"),) if tokens.accept("invariant") else ()
        result = (self._read_size(reader, draft),) if tokens.accept("dereferenceable") else ()
        draft.promises = Promises(whole, result)
        reader.colon(draft)
        draft.operands = reader.resolve(uses, [reader.types.read()])
        tokens.expect("->")
        draft.result_types = [reader.types.read()]

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        def read_size() -> Promise:
            reader.tokens.expect("#llvm.dereferenceable")
            return self._read_size(reader, draft)

        whole = (Promise("invariant.load"),) if draft.properties.take_flag("invariant") else ()
        size = draft.properties.take("dereferenceable", read_size)
        draft.promises = Promises(whole, (size,) if size else ())

    def _read_size(self, reader: Reader, draft: Draft) -> Promise:
        fields = Properties(reader.values)
        fields.read("<")
        size = fields.take("bytes", lambda: read_integer(reader.tokens, I64))
        may_be_null = fields.take("mayBeNull", reader.values.boolean)
        fields.require_understood("dereferenceable")
        if size is None:
            raise draft.invalid("must say how many bytes are dereferenceable.")
        return Promise("dereferenceable_or_null" if may_be_null else "dereferenceable", str(size))

    def check(self, op: Op) -> None:
        super().check(op)
        is_fitting = not op.promises.result or types_of(op.results) == [POINTER]
        require(is_fitting, op, "only a pointer can be dereferenceable.")

    def show(self, printer: Printer, op: Op) -> str:
        text = self.show_operands(printer, op)
        text += " invariant" if find(op.promises.whole, "invariant.load") else ""
        for promise in op.promises.result:
            or_null = ", mayBeNull = true" if promise.name.endswith("null") else ""
            text += f" dereferenceable<bytes = {promise.detail}{or_null}>"
        types = " -> ".join(show_type(value.type) for value in (*op.operands, op.result))
        return f"{text}{_show_alignment(op)} : {types}"


class Store(_Access):
    """`volatile %x, %p {alignment = 4} : i32, !llvm.ptr`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        uses = self.read_operands(reader, draft, 2)
        reader.colon(draft)
        draft.operands = reader.resolve(uses, reader.types.read_several())

    def show(self, printer: Printer, op: Op) -> str:
        types = show_types(types_of(op.operands))
        return f"{self.show_operands(printer, op)}{_show_alignment(op)} : {types}"


class Address(Form):
    """`inbounds %p[%i, 1] : (!llvm.ptr, i64) -> !llvm.ptr, i32`. A number in it is a literal."""

    def read(self, reader: Reader, draft: Draft) -> None:
        tokens, words = reader.tokens, [*_WRAP_BITS, "none"]
        if tokens.current.kind == "word":
            draft.attributes[read_choice(tokens, words, "inbounds, nusw or nuw")] = True
            while tokens.accept("|"):
                draft.attributes[read_choice(tokens, words, "inbounds, nusw or nuw")] = True
            draft.attributes.pop("none", None)
        uses = [reader.use()]

        def read_index() -> int:
            if tokens.current.kind != "value":
                return read_integer(tokens, I32)
            uses.append(reader.use())
            return _AN_OPERAND

        numbers = tuple(tokens.bracketed("[", read_index))
        reader.colon(draft)
        types, draft.result_types = reader.types.read_signature()
        tokens.expect(",")
        draft.attributes["element"] = _read_llvm_type(reader)
        draft.operands = reader.resolve(uses, types)
        self._add_literals(draft, numbers)

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["element"] = draft.need("elem_type", lambda: _read_llvm_type(reader))
        if bits := draft.properties.take("noWrapFlags", reader.values.number):
            draft.attributes |= {flag: True for flag, bit in _WRAP_BITS.items() if bits[0] & bit}
        self._add_literals(draft, draft.need("rawConstantIndices", reader.values.array))

    def _add_literals(self, draft: Draft, numbers: tuple[int, ...]) -> None:
        if numbers.count(_AN_OPERAND) != len(draft.operands) - 1:
            raise draft.invalid("needs a pointer, and an operand for each index that is no number.")
        constant = definitions(Language.MLIR)["llvm.mlir.constant"]
        for at, number in enumerate(numbers, 1):
            if number != _AN_OPERAND:
                literal = Op(constant, (), [I32], {"value": number % (1 << 32)})
                draft.operands.insert(at, literal.result)
        if draft.attributes.get("inbounds"):
            draft.attributes.pop("nusw", None)

    def check(self, op: Op) -> None:
        super().check(op)
        for index in self._fields(op):
            require(
                index.is_literal, op, "a field of a struct is chosen by a number, as in %p[0, 1]."
            )

    def _fields(self, op: Op) -> list[Value]:
        type, fields = op.attributes["element"], []
        for index in op.operands[2:]:
            if isinstance(type, ArrayType | VectorType):
                type = type.element
            elif isinstance(type, StructType):
                fields.append(index)
                is_known = isinstance(index, Constant) and index.number < len(type.fields)
                type = type.fields[index.number] if is_known else None  # type: ignore[attr-defined]
        return fields

    def show(self, printer: Printer, op: Op) -> str:
        base, *indices = op.operands
        element = op.attributes["element"]
        assert isinstance(element, Type)
        listed = (
            str(i.signed) if isinstance(i, Constant) and i.is_literal else printer.value(i)
            for i in indices
        )
        flags = "|".join(flag for flag in _WRAP_BITS if flag in op.flags)
        place = f"{flags} {printer.value(base)}[{', '.join(listed)}]".lstrip()
        types = show_types(operand.type for operand in op.operands if not operand.is_literal)
        return f"{op.spelling} {place} : ({types}) -> {show_type(base.type)}, {show_type(element)}"


class AddressOf(Form):
    """`@g : !llvm.ptr`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["symbol"] = read_symbol(reader.tokens)
        reader.colon(draft)
        draft.result_types = [reader.types.read()]

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["symbol"] = draft.need("global_name", lambda: read_symbol(reader.tokens))

    def complete(self, reader: Reader, draft: Draft) -> None:
        def check(module: Module) -> None:
            name = str(draft.attributes["symbol"])
            if name not in module.globals and name not in module.functions:
                raise InvalidProgram(f"there is no global called @{name}.", draft.position)

        reader.later.append(check)

    def show(self, printer: Printer, op: Op) -> str:
        symbol = show_symbol(str(op.attributes["symbol"]))
        return f"{op.spelling} {symbol} : {show_type(op.result.type)}"


class Marker(Form):
    """`%p : !llvm.ptr`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        use = reader.use()
        reader.colon(draft)
        draft.operands = reader.resolve([use], [reader.types.read()])

    def show(self, printer: Printer, op: Op) -> str:
        return f"{op.spelling} {printer.typed(op.operands)}"


@dataclass(frozen=True)
class Transfer(GenericOnly):
    """`"llvm.intr.memcpy"(%to, %from, %n) <{isVolatile = false}> : (...) -> ()`"""

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        if draft.need("isVolatile", reader.values.boolean):
            draft.attributes["volatile"] = True
        draft.promises = take_promises(draft.properties, types_of(draft.operands), [])

    def check(self, op: Op) -> None:
        Form.check(self, op)

    def entries(self, op: Op) -> list[str]:
        volatile = f"isVolatile = {'true' if op.flags else 'false'}"
        return [*listed_entries(op.promises, types_of(op.operands), []), volatile]
