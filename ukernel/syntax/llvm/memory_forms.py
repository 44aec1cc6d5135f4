"""The shapes of the instructions that make, follow and move pointers."""

from __future__ import annotations

from collections.abc import Hashable

from ukernel.ir.errors import InvalidProgram, NotModeled, suggestion
from ukernel.ir.nodes import Constant, Op
from ukernel.ir.registry import Definition
from ukernel.ir.types import I32, POINTER, PointerType, VectorType, with_element
from ukernel.syntax.llvm.flags import heading, read_flags
from ukernel.syntax.llvm.forms import Form, has_more, read_operands, show_operands
from ukernel.syntax.llvm.keywords import ORDERINGS
from ukernel.syntax.llvm.lexer import read_alignment
from ukernel.syntax.llvm.literals import ADDRESS_EXAMPLE, literal
from ukernel.syntax.llvm.names import Names
from ukernel.syntax.llvm.operands import OperandReader
from ukernel.syntax.llvm.types import of_a_value, read_address_space
from ukernel.syntax.tokens import Token, Tokens


def read_align(tokens: Tokens) -> dict[str, Hashable]:
    if not has_more(tokens) or tokens.peek(1).text == "addrspace":
        return {"align": None}
    tokens.next()
    tokens.expect("align")
    return {"align": read_alignment(tokens)}


def show_align(op: Op) -> str:
    return f", align {op.attributes['align']}" if op.attributes.get("align") else ""


def read_ordering(tokens: Tokens) -> dict[str, Hashable]:
    """`syncscope("agent") acquire`"""
    found: dict[str, Hashable] = {}
    if tokens.accept("syncscope"):
        tokens.expect("(")
        if scope := tokens.expect_kind("string", "a name in quotation marks").text[1:-1]:
            found["scope"] = scope
        tokens.expect(")")
    if tokens.current.text not in ORDERINGS:
        advice = suggestion(tokens.current.text, ORDERINGS)
        raise tokens.expected("an ordering such as seq_cst", advice)
    return found | {"ordering": tokens.next().text}


def show_ordering(op: Op) -> str:
    scope = f' syncscope("{op.attributes["scope"]}")' if "scope" in op.attributes else ""
    return f"{scope} {op.attributes['ordering']}" if "ordering" in op.attributes else ""


def _read_ending(tokens: Tokens, atomic: Token | None) -> dict[str, Hashable]:
    attributes = (read_ordering(tokens) if atomic else {}) | read_align(tokens)
    if atomic and not attributes["align"]:
        raise InvalidProgram("an atomic load or store must state its alignment.", atomic.position)
    return attributes


def _show_access(op: Op, operands: str) -> str:
    words = [op.spelling, *["atomic"] * ("ordering" in op.attributes), *op.flags, operands]
    return " ".join(words) + show_ordering(op) + show_align(op)


def refuse(tokens: Tokens, definition: Definition, *words: str) -> None:
    token = tokens.current
    if token.text in words:
        raise NotModeled(f"{definition.spelling} {token.text} is not modeled.", token.position)


class Alloca(Form):
    """`alloca [4 x i8], i32 %count, align 4`"""

    def read(self, source: OperandReader, definition: Definition) -> Op:
        tokens = source.tokens
        refuse(tokens, definition, "inalloca", "swifterror")
        count = literal("constant", I32, tokens.current, value=1)
        allocated = source.context.types.read()
        if has_more(tokens) and tokens.peek(1).text not in ("align", "addrspace"):
            tokens.next()
            count = source.typed_value()
        attributes = {"allocated": allocated, **read_align(tokens)}
        has_space = tokens.peek(1).text == "addrspace" and tokens.accept(",")
        pointer = PointerType(space=read_address_space(tokens) if has_space else 0)
        return Op(definition, [count], [pointer], attributes)

    def show(self, op: Op, names: Names) -> str:
        (count,) = op.operands
        is_single = isinstance(count, Constant) and count.type == I32 and count.number == 1
        counted = "" if is_single else f", {names.typed(count)}"
        space = str(op.result.type).removeprefix("ptr").replace(" ", ", ")
        return f"alloca {op.attributes['allocated']}{counted}{show_align(op)}{space}"


class Load(Form):
    """`load volatile i8, ptr %p, align 1`"""

    def read(self, source: OperandReader, definition: Definition) -> Op:
        tokens = source.tokens
        atomic = tokens.accept("atomic")
        flags = read_flags(tokens, definition)
        position = tokens.current.position
        type = of_a_value(source.context.types.read_accessed("load i8, ptr %p"), position)
        return Op(definition, [source.typed_value()], [type], flags | _read_ending(tokens, atomic))

    def show(self, op: Op, names: Names) -> str:
        return _show_access(op, f"{op.result.type}, {show_operands(op, names)}")


class Store(Form):
    """`store volatile i8 %a, ptr %p, align 1`"""

    def read(self, source: OperandReader, definition: Definition) -> Op:
        atomic = source.tokens.accept("atomic")
        flags = read_flags(source.tokens, definition)
        operands = read_operands(source, 2)
        return Op(definition, operands, [], flags | _read_ending(source.tokens, atomic))

    def show(self, op: Op, names: Names) -> str:
        return _show_access(op, show_operands(op, names))


class Address(Form):
    """`getelementptr inbounds [4 x i8], ptr %p, i64 0, i64 %i`"""

    def read(self, source: OperandReader, definition: Definition) -> Op:
        tokens = source.tokens
        attributes = read_flags(tokens, definition)
        attributes["element"] = source.context.types.read_accessed(ADDRESS_EXAMPLE)
        operands = [source.typed_value()]
        while has_more(tokens):
            tokens.next()
            operands.append(source.typed_value())
        base = operands[0].type if operands[0].type == POINTER else POINTER
        shape = next((each.type for each in operands if isinstance(each.type, VectorType)), base)
        if shape != base and isinstance(base, PointerType) and base.space:
            raise NotModeled(f"vectors of {base} are not modeled.", tokens.previous.position)
        return Op(definition, operands, [with_element(shape, base)], attributes)

    def show(self, op: Op, names: Names) -> str:
        return f"{heading(op)} {op.attributes['element']}, {show_operands(op, names)}"
