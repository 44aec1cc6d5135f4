"""Reads literals. Each is the result of an op that stands in no block."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial

from ukernel.ir import types as ir
from ukernel.ir.dialect_types import keeps_elements
from ukernel.ir.errors import InvalidProgram, NotModeled, suggestion
from ukernel.ir.nodes import Constant, Op, Value
from ukernel.ir.registry import Language, definitions
from ukernel.syntax.llvm import keywords
from ukernel.syntax.llvm.constants import ARITHMETIC, RELATIVE, float_bits
from ukernel.syntax.llvm.flags import read_flags
from ukernel.syntax.llvm.lexer import bytes_of, name_of, read_number
from ukernel.syntax.llvm.types import TypeReader, begins_type
from ukernel.syntax.tokens import Token

ADDRESS_EXAMPLE = "getelementptr i8, ptr %p, i64 1"
LITERAL_WORDS = ("true", "false", "undef", "poison", "zeroinitializer", "null")


class LiteralReader:
    """It calls `use_global` for each @name, which raises if that is undefined or not modeled."""

    def __init__(self, types: TypeReader, use_global: Callable[[Token], None]) -> None:
        self.tokens = types.tokens
        self.types = types
        self.use_global = use_global

    def read(self, type: ir.Type, depth: int = 0) -> Value:
        tokens, token = self.tokens, self.tokens.current
        may_nest = depth < ir.MAX_NESTING
        match token.text, type:
            case _, ir.IntegerType(width) if token.kind == "number":
                # LLVM drops the bits that do not fit.
                number = read_number(tokens)
                constant = literal("constant", type, token, value=number % (1 << width))
                assert isinstance(constant, Constant)
                constant.written_unsigned = number >= 0
                return constant
            case _, ir.FloatType() if token.kind == "float":
                return literal("constant", type, token, value=float_bits(tokens.next(), type))
            case "true" | "false", _ if type == ir.I1:
                return literal("constant", type, tokens.next(), value=int(token.text == "true"))
            case "undef" | "poison", _:
                return literal(token.text, type, tokens.next())
            case "zeroinitializer", _:
                return _zero(type, tokens.next())
            case "{", ir.StructType(packed=False):
                return self._aggregate(type, "}", type.fields, depth)
            case "<", ir.StructType(packed=True):
                tokens.next()
                tokens.require("{")
                packed = self._aggregate(type, "}", type.fields, depth)
                tokens.expect(">")
                return packed
            case "[", ir.ArrayType(length, element):
                return self._aggregate(type, "]", [element], depth, length)
            case "<", ir.VectorType((length,), element):
                return self._aggregate(type, ">", [element], depth, length)
            case "splat", ir.VectorType((length,), element):
                tokens.next()
                part = tokens.enclosed("(", partial(self._typed, element, depth))
                return _assembled(type, token, [part] * length)
            case "c", ir.ArrayType() if tokens.peek(1).kind == "string":
                return self._string(type)
            case "bitcast", ir.IntegerType() | ir.FloatType() | ir.VectorType() if may_nest:
                return self._cast(type, depth)
            case "trunc", ir.IntegerType(32) if depth and (entry := self._relative(type, depth)):
                return entry
            case "ptrtoint" | "ptrtoaddr" | "trunc", ir.IntegerType() if may_nest:
                return self._cast(type, depth)
            case "inttoptr", ir.PointerType() if may_nest:
                return self._cast(type, depth)
            case word, ir.IntegerType() if word in ARITHMETIC and may_nest:
                return self._arithmetic(type, depth)
        if type == ir.POINTER:
            return self._pointer(type, depth)
        raise self._refusal(type)

    def _typed(self, wanted: ir.Type, depth: int) -> Value:
        position = self.tokens.current.position
        if (found := self.types.read()) != wanted:
            raise InvalidProgram(f"this must be of type {wanted}, not {found}.", position)
        return self.read(wanted, depth + 1)

    def _aggregate(
        self, type: ir.Type, closing: str, cycle: Sequence[ir.Type], depth: int, repeats: int = 1
    ) -> Value:
        """The types of its parts are those of `cycle`, `repeats` times over."""
        opening, count = self.tokens.next(), len(cycle) * repeats
        noun = "fields" if isinstance(type, ir.StructType) else "elements"
        mismatch = InvalidProgram(f"these {noun} do not match the type {type}.", opening.position)
        parts = []
        for index in self.tokens.until(closing):
            if index >= count or self.types.read() != cycle[index % len(cycle)]:
                raise mismatch
            parts.append(self.read(cycle[index % len(cycle)], depth + 1))
        if len(parts) != count:
            raise mismatch
        return _assembled(type, opening, parts)

    def _string(self, type: ir.ArrayType) -> Value:
        token = self.tokens.next()
        data = bytes_of(self.tokens.next().text[1:-1])
        if type != (written := ir.ArrayType(len(data), ir.I8)):
            raise token.invalid(f"this string is a {written}, not a {type}.")
        return literal("constant", type, token, value=tuple(data) if any(data) else 0)

    def _cast(self, type: ir.Type, depth: int) -> Value:
        token = self.tokens.next()
        self.tokens.expect("(")
        operand = self.read(self.types.read_of_value(), depth + 1)
        self.tokens.expect("to")
        if self.types.read() != type:
            raise token.invalid(f"this {token.text} must give {type}.")
        self.tokens.expect(")")
        is_across = token.text == "bitcast" and not keeps_elements(operand.type, type)
        op = literal("bitcast across" if is_across else token.text, type, token, [operand]).op
        assert op is not None
        op.definition.meaning.type_rule(op)
        return op.result

    def _arithmetic(self, type: ir.Type, depth: int) -> Value:
        tokens, token = self.tokens, self.tokens.next()
        flags = read_flags(tokens, definitions(Language.LLVM)[token.text])
        tokens.expect("(")
        left = self._typed(type, depth)
        tokens.expect(",")
        right = self._typed(type, depth)
        tokens.expect(")")
        return literal(token.text, type, token, [left, right], **flags)

    def _relative(self, type: ir.Type, depth: int) -> Value | None:
        """An entry of a table that says how far a global lies from it. None for any other trunc."""
        tokens, first, mark = self.tokens, self.tokens.current, self.tokens.mark()
        pointers = []
        for word in RELATIVE.replace("(", " ( ").replace(")", " ) ").replace(",", " ,").split():
            if word == "{}":
                pointers.append(self._typed(ir.POINTER, depth))
            elif not tokens.accept(word):
                tokens.rewind(mark)
                return None
        return literal("trunc sub ptrtoint", type, first, pointers)

    def _pointer(self, type: ir.Type, depth: int) -> Value:
        tokens, token = self.tokens, self.tokens.current
        if token.text == "null":
            return _zero(type, tokens.next())
        if token.kind == "global":
            self.use_global(token)
            return literal("global", type, tokens.next(), symbol=name_of(token))
        if token.text not in ("getelementptr", "bitcast"):
            raise self._refusal(ir.POINTER)
        if depth > 2 * ir.MAX_NESTING:
            raise token.not_modeled("so deep a constant expression is not modeled.")
        if tokens.accept("bitcast"):  # A relic of typed pointers, which changes nothing.
            tokens.expect("(")
            pointer = self._typed(ir.POINTER, depth)
            tokens.expect("to")
            if self.types.read() != ir.POINTER:
                raise token.invalid("a bitcast of a pointer must give a pointer.")
            tokens.expect(")")
            return pointer
        definition = definitions(Language.LLVM)[tokens.next().text]
        attributes = read_flags(tokens, definition)
        if tokens.at("inrange"):
            raise tokens.current.not_modeled("inrange is not modeled.")
        tokens.expect("(")
        attributes["element"] = self.types.read_accessed(ADDRESS_EXAMPLE)
        operands: list[Value] = []
        while not operands or not tokens.accept(")"):
            if operands:
                tokens.expect(",")
            if isinstance(own := self.types.read(), ir.VectorType):
                raise token.not_modeled("vectors in a constant getelementptr are not modeled.")
            operands.append(self.read(own, depth + 1))
        op = Op(definition, operands, [type], attributes, position=token.position)
        # The verifier does not visit what lies deep in a literal or in an initializer.
        definition.meaning.type_rule(op)
        return op.result

    def _refusal(self, type: ir.Type) -> InvalidProgram | NotModeled:
        token, following = self.tokens.current, self.tokens.peek(1)
        if token.text in keywords.CONSTANT_EXPRESSIONS and following.text in ("(", "nuw", "nsw"):
            return token.not_modeled(f"{token.text} as a constant is not modeled.")
        if token.text == "getelementptr" and isinstance(type, ir.VectorType):
            return token.not_modeled("vectors in a constant getelementptr are not modeled.")
        if token.text in keywords.CODE_ADDRESSES and type == ir.POINTER:
            return token.not_modeled("pointers to code are not modeled.")
        if token.kind == "local":
            return self.tokens.expected("a constant")
        return self.tokens.expected(f"a value of type {type}", self._advice(type))

    def _advice(self, type: ir.Type) -> str:
        token = self.tokens.current
        if token.text in keywords.OLD_CONSTANT_EXPRESSIONS:
            return f" Today {token.text} cannot be a constant: give it an instruction of its own."
        if token.text in ("true", "false"):
            return " Only an i1 can be true or false."
        if token.text == "null" or token.kind == "global":
            return " That is a ptr."
        if token.kind == "number" and isinstance(type, ir.FloatType):
            return " A float needs a point, as in 1.0."
        if token.kind == "number" and type == ir.POINTER:
            return " The pointer to nothing is null."
        if token.kind in ("number", "float") and isinstance(type, ir.VectorType):
            return f" For the same in each element, write splat ({type.element} {token.text[:20]})."
        if token.text.startswith("0x"):
            return f" A hexadecimal integer begins with u0x, as in u{token.text[:20]}."
        if token.kind != "word" or token.line != self.tokens.previous.line:
            return ""
        if begins_type(token):
            return " The type is not repeated here."
        return suggestion(token.text, LITERAL_WORDS) or " A name begins with %."


def literal(
    spelling: str, type: ir.Type, token: Token, parts: Sequence[Value] = (), **attributes: Hashable
) -> Value:
    definition = definitions(Language.LLVM)[spelling]
    return Op(definition, parts, [type], attributes, position=token.position).result


def _zero(type: ir.Type, token: Token) -> Value:
    if isinstance(type, ir.StructType):
        return literal("struct", type, token, [_zero(field, token) for field in type.fields])
    return literal("constant", type, token, value=0)


def _assembled(type: ir.Type, token: Token, parts: Sequence[Value]) -> Value:
    """One constant for a row of plain numbers, however it was written; else a `struct`."""
    numbers = tuple(
        part.op.attributes["value"]
        for part in parts
        if part.op
        and part.meaning == "constant"
        and isinstance(part.type, ir.IntegerType | ir.FloatType)
    )
    if isinstance(type, ir.StructType) or len(numbers) < len(parts):
        return literal("struct", type, token, parts)
    if not any(numbers):
        return _zero(type, token)
    is_splat = isinstance(type, ir.VectorType) and len(set(numbers)) == 1
    return literal("constant", type, token, value=numbers[0] if is_splat else numbers)
