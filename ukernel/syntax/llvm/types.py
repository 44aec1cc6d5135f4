"""Reads types. One that is valid but has no place in our IR yet raises NotModeled."""

import re
from collections.abc import Sequence

from ukernel.ir import types as ir
from ukernel.ir.errors import InvalidProgram, NotModeled, Position, suggestion
from ukernel.records import record
from ukernel.syntax.llvm.keywords import OTHER_TYPES
from ukernel.syntax.llvm.lexer import key_of, read_index, read_size, spell_local
from ukernel.syntax.llvm.outline import Entity, require_end
from ukernel.syntax.tokens import Token, Tokens

LLVM_MAX_WIDTH = 2**23

_INTEGER = re.compile("i([0-9]+)")
_FLOATS = [ir.FloatType(width, in_llvm_ir=True) for width in (16, 32, 64)]
_SCALARS: list[ir.Type] = [*map(ir.IntegerType, range(1, 129)), *_FLOATS, ir.POINTER]
_COMMON = {str(type): type for type in _SCALARS}


@record
class NamedStructType(ir.StructType):
    """`%pair = type { i8, i8 }` is a type of its own, not another name for `{ i8, i8 }`."""

    name: str = ""

    def __str__(self) -> str:
        return f"%{spell_local(self.name)}"


def begins_type(token: Token) -> bool:
    return (
        token.text in _COMMON
        or token.text in OTHER_TYPES
        or token.text in ("void", "{", "[", "<")
        or token.kind == "local"
        or bool(_INTEGER.fullmatch(token.text))
    )


def show_result(types: Sequence[ir.Type]) -> str:
    return str(types[0]) if types else "void"


def holds_floats(type: ir.Type) -> bool:
    """What LLVM counts as a floating-point type, where it allows flags and classes."""
    if isinstance(type, ir.ArrayType):
        return holds_floats(type.element)
    fields = type.fields if isinstance(type, ir.StructType) else [type]
    return len(set(fields)) == 1 and isinstance(ir.element_of(fields[0]), ir.FloatType)


def read_address_space(tokens: Tokens) -> int:
    """`addrspace(1)`, if that is here."""
    if not (keyword := tokens.accept("addrspace")):
        return 0
    tokens.expect("(")
    if tokens.current.kind == "string":
        raise keyword.not_modeled("an address space with a name is not modeled.")
    space = read_index(tokens, "the number of an address space")
    tokens.expect(")")
    return space


def of_a_value(type: ir.Type, position: Position) -> ir.Type:
    """Refuse a type with too many elements for a value, though a variable in memory may have it."""
    try:
        ir.leaf_types(type)
    except NotModeled as reason:
        raise NotModeled(reason.message, position) from None
    return type


class TypeReader:
    def __init__(self, tokens: Tokens, definitions: dict[str | int, Entity]) -> None:
        self.tokens = tokens
        self._definitions = definitions
        self._named: dict[str | int, ir.Type | NotModeled] = {}

    def read_result(self) -> list[ir.Type]:
        """What a function returns: one type, or none for `void`."""
        if self.tokens.at("void") and not self._at_function_pointer(1):
            self.tokens.next()
            return []
        return [self.read_of_value()]

    def read_of_value(self) -> ir.Type:
        position = self.tokens.current.position
        return of_a_value(self.read(), position)

    def read_accessed(self, example: str) -> ir.Type:
        """The `i8,` of `load i8, ptr %p`. Before LLVM 3.7 it was `load i8* %p`, and then the
        pointer's type is left to be read."""
        tokens, start = self.tokens, self.tokens.mark()
        type = self.read()
        if tokens.accept(","):
            return type
        if tokens.previous.text != "*":
            advice = f" A {example.split()[0]} names two types, as in {example}."
            raise tokens.expected("','", advice)
        last_star = tokens.mark() - 1
        tokens.rewind(start)
        type = self.read(end=last_star)
        tokens.rewind(start)
        tokens.is_standard = False
        return type

    def read(self, depth: int = 0, end: int | None = None) -> ir.Type:
        """Stop at the token `end`, if given: a `*` that is not to be part of the type."""
        tokens, first = self.tokens, self.tokens.current
        is_starred = first.kind == "local" and tokens.peek(1).text == "*"
        if is_starred and tokens.mark() + 1 != end and key_of(first) in self._definitions:
            # `%node*` is a pointer. Leave %node unread: it may be opaque, or contain this pointer.
            tokens.next()
            type: ir.Type = ir.POINTER
        elif first.text == "void" and self._at_function_pointer(1):
            tokens.next()
            type = ir.POINTER
        else:
            type = _COMMON[tokens.next().text] if first.text in _COMMON else self._other(depth)
        if first.text == "ptr":
            type = ir.PointerType(space=read_address_space(tokens))
        elif tokens.at("addrspace") and read_address_space(tokens):
            raise first.not_modeled("a typed pointer with an address space is not modeled.")
        # LLVM still reads `i8*`, the old way to write `ptr`.
        while tokens.mark() != end and (tokens.at("*") or self._at_function_pointer(0)):
            if tokens.at("("):
                tokens.skip_group()
            elif first.text == "ptr":
                raise tokens.current.invalid("a pointer to a pointer is just ptr.")
            tokens.next()
            type = ir.POINTER
        return type

    def _at_function_pointer(self, ahead: int) -> bool:
        """Whether the rest of a type such as `i8 (i8)*` follows."""
        tokens, mark = self.tokens, self.tokens.mark()
        if tokens.peek(ahead).text != "(":
            return False
        tokens.rewind(mark + ahead)
        tokens.skip_group()
        found = tokens.at("*")
        tokens.rewind(mark)
        return found

    def _other(self, depth: int) -> ir.Type:
        tokens, first = self.tokens, self.tokens.current
        if depth > ir.MAX_NESTING:
            raise ir.too_large(first.position)
        if self._at_struct():
            return ir.StructType(*self._struct(depth))
        if first.text == "[":
            return ir.limited(ir.ArrayType(*self._sequence("]", depth)), first.position)
        if first.text == "<":
            return self._vector(depth)
        if first.kind == "local":
            return self._look_up(tokens.next(), depth)
        if match := _INTEGER.fullmatch(first.text):
            return _integer(match[1].lstrip("0") or "0", tokens.next())
        raise self._refusal()

    def _refusal(self) -> InvalidProgram | NotModeled:
        token = self.tokens.current
        if token.text in OTHER_TYPES:
            kind = ", such as convergence tokens," * (token.text == "token")
            return token.not_modeled(f"values of type {token.text}{kind} are not modeled.")
        if token.text == "void":
            return token.invalid("no value can have the type void.")
        advice = ""
        if re.fullmatch("[usI][0-9]{1,4}", token.text):
            advice = f" Did you mean i{token.text[1:]}?"
        elif named := [type for type in _FLOATS if token.text == f"f{type.width}"]:
            advice = f" Did you mean {named[0]}?"
        elif token.kind == "word":
            advice = suggestion(token.text, ["void", "ptr", "float", "double"])
        return self.tokens.expected("a type such as i8", advice)

    def _sequence(self, closing: str, depth: int) -> tuple[int, ir.Type]:
        """`[4 x i8]` or `<4 x i8>`"""
        self.tokens.next()
        length = read_size(self.tokens, "the number of elements")
        self.tokens.expect("x")
        element = self.read(depth + 1)
        self.tokens.expect(closing)
        return length, element

    def _vector(self, depth: int) -> ir.VectorType:
        position = self.tokens.current.position
        if self.tokens.peek(1).text == "vscale":
            raise NotModeled("scalable vectors are not modeled.", position)
        length, element = self._sequence(">", depth)
        if not 0 < length < 1 << 32:
            raise InvalidProgram(f"a vector cannot have {length} elements.", position)
        if isinstance(element, ir.PointerType) and element.space:
            raise NotModeled(f"vectors of {element} are not modeled.", position)
        if not isinstance(element, ir.IntegerType | ir.FloatType | ir.PointerType):
            raise InvalidProgram(f"a vector cannot hold a {element}.", position)
        if length > ir.MAX_ELEMENTS:
            raise NotModeled(
                f"vectors of over {ir.MAX_ELEMENTS:,} elements are not modeled.", position
            )
        return ir.VectorType((length,), element, in_llvm_ir=True)

    def _at_struct(self) -> bool:
        return self.tokens.at("{") or (self.tokens.at("<") and self.tokens.peek(1).text == "{")

    def _struct(self, depth: int) -> tuple[tuple[ir.Type, ...], bool]:
        """Its fields, and whether it is packed."""
        opening = self.tokens.current
        packed = bool(self.tokens.accept("<"))
        fields = tuple(self.tokens.bracketed("{", lambda: self.read(depth + 1)))
        if packed:
            self.tokens.expect(">")
        ir.limited(ir.StructType(fields), opening.position)
        return fields, packed

    def _look_up(self, token: Token, depth: int) -> ir.Type:
        key = key_of(token)
        if key not in self._definitions:
            message = f"expected a type such as i8 before {token.text}."
            if self._definitions:
                known = [entity.first.text for entity in self._definitions.values()]
                message = f"no type is called {token.text}.{suggestion(token.text, known)}"
            raise token.invalid(message)
        if key not in self._named:
            # This stands for the type while it is being read, in case it contains itself.
            self._named[key] = NotModeled("a struct that contains itself is not modeled.")
            mark = self.tokens.mark()
            try:
                self._named[key] = self._definition(self._definitions[key], str(key), depth)
            except NotModeled as reason:
                self._named[key] = reason
            self.tokens.rewind(mark)
        type = self._named[key]
        if isinstance(type, NotModeled):
            raise token.not_modeled(type.message)
        return type

    def _definition(self, entity: Entity, name: str, depth: int) -> ir.Type:
        self.tokens.rewind(entity.start + len(["%name", "=", "type"]))
        if self.tokens.at("opaque"):
            raise NotModeled("opaque structs are not modeled.")
        is_struct = self._at_struct()
        type = NamedStructType(*self._struct(depth), name) if is_struct else self.read(depth + 1)
        require_end(self.tokens, entity)
        return type


def _integer(digits: str, token: Token) -> ir.IntegerType:
    if len(digits) > len(str(LLVM_MAX_WIDTH)) or not 1 <= int(digits) <= LLVM_MAX_WIDTH:
        raise token.invalid(f"an integer has from 1 to {LLVM_MAX_WIDTH} bits.")
    if int(digits) > ir.MAX_WIDTH:
        raise token.not_modeled(f"integers of over {ir.MAX_WIDTH} bits are not modeled.")
    return ir.IntegerType(int(digits))
