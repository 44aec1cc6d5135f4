"""MLIR's spelling of types."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from ukernel.ir import dialect_types
from ukernel.ir import types as ir
from ukernel.ir.errors import InvalidProgram, NotModeled, suggestion
from ukernel.syntax.mlir.lexer import read_int64
from ukernel.syntax.tokens import Token, Tokens

_INTEGER = re.compile(r"([su]?)i0*([0-9]+)")
_FLOAT = re.compile(r"f(16|32|64|80|128)|bf16|tf32|f[468]E[0-9]M[0-9][A-Z0-9]*")
_SHAPED = ("tensor", "memref", "vector")
_UNMODELED = ("complex", "tuple", "none")
_OF_LLVM = (
    *("ptr", "struct", "array", "func", "void", "target", "token", "label", "metadata"),
    *("ppc_fp128", "x86_amx"),
)
_WIDEST_VALID = (1 << 24) - 1
_NAMED: dict[str, ir.Type] = {
    "index": ir.INDEX,
    "f16": ir.FloatType(16),
    "f32": ir.FloatType(32),
    "f64": ir.FloatType(64),
    "!shape.shape": ir.ShapeType(),
    "!shape.witness": ir.WitnessType(),
}
_MARKED_INTEGERS = {
    str(type): type
    for width in dialect_types.WIDTHS
    for type in (
        dialect_types.MarkedInteger(width, True),
        dialect_types.MarkedInteger(width, False),
    )
}


class TypeReader:
    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        # The types that one token spells: aliases, and the integers seen so far.
        self._known: dict[str, ir.Type] = dict(_NAMED)
        self._unmodeled_aliases: dict[str, str] = {}
        self._depth = 0
        self.index = ir.INDEX
        # These are attributes, whose reader needs this one. The module's reader ties the knot.
        self.read_layout_and_space: Callable[[int], tuple[ir.Strided | None, str]]

    def set_index_width(self, width: int) -> None:
        """The aliases stand above the module that says this, and so are mended."""
        self.index = self._known["index"] = ir.IndexType(width)
        for name, type in self._known.items():
            if name[0] == "!" and "." not in name and ir.is_index(ir.element_of(type)):
                self._known[name] = ir.with_element(type, self.index)

    def read(self) -> ir.Type:
        if self.tokens.current.kind not in ("word", "bang"):
            raise self._refusal(self.tokens.current)
        return self.starting_with(self.tokens.next())

    def read_within_llvm(self) -> ir.Type:
        """Inside one of its own types, the llvm dialect may leave out `!llvm.`."""
        if self.tokens.current.text in _OF_LLVM:
            word = self.tokens.next()
            return self.starting_with(replace(word, kind="bang", text=f"!llvm.{word.text}"))
        return self.read()

    def read_several(self) -> list[ir.Type]:
        """`i8, i1`"""
        return self.tokens.separated(self.read)

    def read_results(self) -> list[ir.Type]:
        """What follows an arrow: `i8`, `(i8, i1)` or `()`."""
        return self.tokens.bracketed("(", self.read) if self.tokens.at("(") else [self.read()]

    def read_signature(self) -> tuple[list[ir.Type], list[ir.Type]]:
        """`(i8, i8) -> i1`"""
        arguments = self.tokens.bracketed("(", self.read)
        self.tokens.expect("->")
        return arguments, self.read_results()

    def read_alias(self) -> None:
        """`!byte = i8`"""
        name = self.tokens.next()
        if name.text in self._known or name.text in self._unmodeled_aliases:
            raise name.invalid(f"the alias {name.text} is defined twice.")
        self.tokens.expect("=")
        if self.tokens.accept("type"):  # It once had to be written.
            self.tokens.is_standard = False
        start = self.tokens.mark()
        try:
            self._known[name.text] = self.read()
        except NotModeled as reason:
            self._unmodeled_aliases[name.text] = reason.message
            self.tokens.rewind(start)
            self.skip()

    @contextmanager
    def allowing_marks(self) -> Iterator[None]:
        """In here, si32 and ui32 are read. They are modeled only within a spirv.func."""
        self._known |= _MARKED_INTEGERS
        try:
            yield
        finally:
            for name in _MARKED_INTEGERS:
                del self._known[name]

    def skip(self) -> None:
        """Pass over any type, modeled or not."""
        tokens = self.tokens
        while tokens.at("("):
            tokens.skip_group()
            if not tokens.accept("->"):
                return
        if tokens.current.kind not in ("word", "bang"):
            raise tokens.expected("a type, such as i8")
        tokens.next()
        if tokens.at("<"):
            tokens.skip_group()

    def starting_with(self, head: Token) -> ir.Type:
        """The type whose first token has just been taken."""
        if head.text in self._known:
            return self._known[head.text]
        if self._depth > ir.MAX_NESTING:
            raise ir.too_large(head.position)
        self._depth += 1
        try:
            match head.text:
                case "vector" | "tensor" | "memref":
                    return self._shaped(head)
                case "!llvm.struct":
                    return ir.limited(self._struct(head), head.position)
                case "!llvm.array":
                    return ir.limited(self._array(), head.position)
                case "!llvm.ptr":
                    return self._pointer(head)
                case "!spirv.array" | "!spirv.struct" | "!spirv.ptr":
                    return ir.limited(self._spirv(head), head.position)
            return self._known.setdefault(head.text, self._integer(head))
        finally:
            self._depth -= 1

    def _integer(self, token: Token) -> ir.Type:
        match = _INTEGER.fullmatch(token.text)
        if not match:
            raise self._refusal(token)
        if len(match[2]) > 8 or int(match[2]) > _WIDEST_VALID:
            raise token.invalid(f"an integer has at most {_WIDEST_VALID} bits.")
        if match[1]:
            message = f"integer types with a sign, such as {token.text}, are not modeled."
            raise token.not_modeled(message)
        if not 0 < int(match[2]) <= ir.MAX_WIDTH:
            message = f"{token.text} is not modeled: integers have 1 to {ir.MAX_WIDTH} bits here."
            raise token.not_modeled(message)
        return ir.IntegerType(int(match[2]))

    def _refusal(self, token: Token) -> InvalidProgram | NotModeled:
        name, position = token.text, token.position
        if name in self._unmodeled_aliases:
            return NotModeled(self._unmodeled_aliases[name], position)
        if _FLOAT.fullmatch(name):
            return NotModeled(f"{name} is not modeled, only f16, f32 and f64.", position)
        if name in _UNMODELED:
            return NotModeled(f"{name} types are not modeled.", position)
        if name == "(":
            return NotModeled("a function as a value is not modeled.", position)
        if token.kind != "bang":
            advice = suggestion(name, ("index", *_SHAPED)) if token.kind == "word" else ""
            message = f"expected a type, such as i8, but found {token}.{advice}"
            return InvalidProgram(message, position)
        if name == "!llvm" and self.tokens.peek(1).kind == "string":
            message = "this is from an older MLIR. Today the types are i32, !llvm.ptr and so on."
            return InvalidProgram(message, position)
        if "." in name or self.tokens.at("<"):
            return NotModeled(f"the type {name} is not modeled.", position)
        return InvalidProgram(f"the type {name} is not defined.", position)

    def _shaped(self, head: Token) -> ir.Type:
        tokens = self.tokens
        tokens.expect("<")
        shape, start = read_sizes(tokens, head.text)
        element = self.starting_with(start)
        if not isinstance(element, ir.IntegerType | ir.FloatType):
            raise _bad_element(head.text, element, start)
        type: ir.Type
        if head.text == "vector":
            if not all(shape):
                raise head.invalid("each size of a vector must be a number above 0.")
            type = ir.VectorType(tuple(size for size in shape if size), element)
        elif head.text == "memref":
            type = ir.MemRefType(shape, element, *self.read_layout_and_space(len(shape)))
        elif tokens.at(","):
            raise head.not_modeled("a tensor with an encoding is not modeled.")
        else:
            type = ir.TensorType(shape, element)
        tokens.expect(">")
        return type

    def _pointer(self, head: Token) -> ir.Type:
        if self.tokens.accept("<"):
            if self.tokens.current.kind in ("word", "bang"):
                message = (
                    "a pointer that names what it points to is from before MLIR 18. Today it is "
                    "just !llvm.ptr, and the op names the type: llvm.load %p : !llvm.ptr -> i8."
                )
                raise head.invalid(message)
            space = read_int64(self.tokens, "the number of an address space")
            self.tokens.expect(">")
            return ir.PointerType(space=space)
        return ir.POINTER

    def _array(self) -> ir.Type:
        tokens = self.tokens
        tokens.expect("<")
        if tokens.current.kind != "number":
            raise tokens.expected("the length of the array")
        length = read_int64(tokens)
        tokens.expect("x")
        element = self._member()
        tokens.expect(">")
        return ir.ArrayType(length, element)

    def _struct(self, head: Token) -> ir.Type:
        tokens = self.tokens
        tokens.expect("<")
        if tokens.current.kind == "string":
            raise head.not_modeled("a struct with a name is not modeled in MLIR.")
        packed = bool(tokens.accept("packed"))
        fields = tokens.bracketed("(", self._member)
        tokens.expect(">")
        return ir.StructType(tuple(fields), packed)

    def _member(self) -> ir.Type:
        start, type = self.tokens.current, self.read_within_llvm()
        if not dialect_types.is_llvm_type(type):
            raise start.not_modeled(f"a struct or an array that holds {type} is not modeled.")
        return type

    def _spirv(self, head: Token) -> ir.Type:
        """An array, a struct or a pointer of the spirv dialect."""
        tokens = self.tokens

        def refuse(what: str) -> NotModeled:
            return head.not_modeled(f"a {head.text} {what} is not modeled.")

        def member(first: Token | None = None) -> ir.Type:
            type = self.starting_with(first) if first else self.read()
            if isinstance(type, dialect_types.SpirvPointer):
                raise refuse("that holds a pointer")
            if not dialect_types.is_spirv_type(type):
                raise head.invalid(f"SPIR-V has no type {type}.")
            if tokens.at("["):
                raise refuse("with a layout or decorations")
            return type

        tokens.expect("<")
        type: ir.Type
        if head.text == "!spirv.ptr":
            type = dialect_types.SpirvPointer(member())
            tokens.expect(",")
            storage = tokens.expect_kind("word", "a storage class, such as Function")
            if storage.text != "Function":
                raise refuse(f"to {storage.text} storage")
        elif head.text == "!spirv.array":
            sizes, first = read_sizes(tokens, "array")
            if len(sizes) != 1 or not sizes[0]:
                raise head.invalid("an array has one length, which is above 0.")
            type = dialect_types.SpirvArray(sizes[0], member(first))
        elif tokens.current.kind == "word":
            raise refuse("with a name")
        else:
            type = dialect_types.SpirvStruct(tuple(tokens.bracketed("(", member)))
        if tokens.at(","):
            raise refuse("with a layout or decorations")
        tokens.expect(">")
        return type


def _bad_element(kind: str, element: ir.Type, at: Token) -> InvalidProgram | NotModeled:
    is_valid = {
        "vector": isinstance(element, ir.PointerType),
        "memref": isinstance(element, ir.VectorType | ir.MemRefType),
        "tensor": type(element) not in (ir.TensorType, ir.MemRefType),
    }
    if is_valid[kind]:
        return at.not_modeled(f"a {kind} of {show_type(element)} is not modeled.")
    return at.invalid(f"a {kind} cannot hold {show_type(element)}.")


def show_type(type: ir.Type) -> str:
    if isinstance(type, (ir.IntegerType, dialect_types.OnlyInSpirv)):
        return str(type)
    of_llvm = isinstance(type, ir.StructType | ir.ArrayType | ir.PointerType)
    return ("!llvm." if of_llvm else "") + _show_within_llvm(type)


def _show_within_llvm(type: ir.Type) -> str:
    match type:
        case ir.StructType(fields, packed):
            listed = ", ".join(map(_show_within_llvm, fields))
            return f"struct<{'packed ' if packed else ''}({listed})>"
        case ir.ArrayType(length, element):
            return f"array<{length} x {_show_within_llvm(element)}>"
        case ir.PointerType(space=space) if space:
            return f"ptr<{space}>"
    return str(type)


def show_types(types: Iterable[ir.Type]) -> str:
    return ", ".join(map(show_type, types))


def show_results(types: Sequence[ir.Type]) -> str:
    return show_type(types[0]) if len(types) == 1 else f"({show_types(types)})"


# The sizes in the type of a vector, a tensor or a memref


_GAP = r"(?:\s|//[^\n]*\n)*"
_SIZE = re.compile(rf"([0-9]+|\?){_GAP}x{_GAP}")
_HEAD = re.compile(r"!?[\w$.]+")
_MOST_DIMENSIONS = 32


def read_sizes(tokens: Tokens, kind: str) -> tuple[tuple[ir.Extent, ...], Token]:
    """`2x?x`, and the first token of the element's type, which is taken too.

    This reads characters, since the tokens fall elsewhere: `0xf32` looks like one number.
    """
    start = tokens.current
    sizes: list[ir.Extent] = []
    offset = start.offset
    while match := _SIZE.match(tokens.text, offset):
        digits = match[1].lstrip("0") or "0"
        if digits != "?" and (len(digits) > 19 or int(digits) >= 1 << 63):
            raise start.invalid("a size must fit in 63 bits.")
        sizes.append(None if digits == "?" else int(digits))
        offset = match.end()
    while tokens.current.end <= offset and not tokens.at_end:
        tokens.next()
    token = tokens.current
    if token.text == "*" and kind != "vector" and not sizes:
        raise token.not_modeled(f"a {kind} of unknown rank is not modeled.")
    if token.text == "[" and kind == "vector":
        raise token.not_modeled("a scalable vector is not modeled.")
    if len(sizes) > _MOST_DIMENSIONS:
        raise start.not_modeled(f"more than {_MOST_DIMENSIONS} dimensions are not modeled.")
    if not (match := _HEAD.match(tokens.text, offset)):
        raise tokens.expected(f"sizes and a type, as in {kind}<2x3xi8>")
    while tokens.current.end <= match.end() and not tokens.at_end:
        tokens.next()
    column = token.column + offset - token.offset
    word = "bang" if match[0].startswith("!") else "word"
    return tuple(sizes), Token(word, match[0], token.line, column, offset)
