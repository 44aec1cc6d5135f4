"""Reads the header of a function: all that stands before its body."""

import re
from collections.abc import Callable
from typing import TypeVar

from ukernel.ir.errors import InvalidProgram, suggestion
from ukernel.ir.nodes import Function
from ukernel.ir.promises import PromiseList, find
from ukernel.ir.types import IntegerType, Type
from ukernel.records import record
from ukernel.syntax.llvm import keywords
from ukernel.syntax.llvm.attributes import AttributeReader, check_immediates, check_returned, gather
from ukernel.syntax.llvm.lexer import name_of, read_index
from ukernel.syntax.llvm.metadata import MetadataReader
from ukernel.syntax.llvm.outline import Entity
from ukernel.syntax.llvm.types import begins_type, read_address_space
from ukernel.syntax.tokens import Token, Tokens

T = TypeVar("T")

# At most one word of each set may stand before the result, and in this order.
MODIFIERS = (
    keywords.LINKAGES,
    keywords.PREEMPTIONS,
    keywords.VISIBILITIES,
    keywords.STORAGE_CLASSES,
)
_BEFORE_RESULT = keywords.CALLING_CONVENTIONS.union(*MODIFIERS)
_NUMBERED_CONVENTION = re.compile("cc ?[0-9]+")
_DEMANGLED = re.compile(r"\([^()%\n]*\)\(")
_NOT_MODELED = {
    "gc": "garbage collection is not modeled.",
    "prefix": "prefix data is not modeled.",
    "prologue": "prologue data is not modeled.",
    "personality": "exceptions are not modeled.",
}


@record
class Parameter:
    type: Type
    promises: PromiseList
    first: Token
    name: Token | None


def read_convention(tokens: Tokens) -> str | None:
    if tokens.accept("cc"):
        return f"cc {read_index(tokens, 'the number of a calling convention')}"
    word = tokens.current.text
    if word not in keywords.CALLING_CONVENTIONS and not _NUMBERED_CONVENTION.fullmatch(word):
        return None
    mark = tokens.mark()
    if tokens.next().text == "riscv_vls_cc" and tokens.at("("):
        tokens.skip_group()
    return tokens.text_since(mark)


def read_up_to_dots(tokens: Tokens, read: Callable[[], T]) -> tuple[list[T], bool]:
    """`(ptr, i32, ...)`: the items, and whether more may follow."""
    items: list[T] = []
    tokens.expect("(")
    for _ in tokens.until(")"):
        if tokens.accept("..."):
            tokens.expect(")")
            return items, True
        items.append(read())
    return items, False


def skip_placement(tokens: Tokens) -> bool:
    """Where a linker puts a function or a variable has no bearing on what the program does."""
    if tokens.accept("section") or tokens.accept("partition"):
        tokens.expect_kind("string", "a name in quotation marks")
    elif not tokens.accept("comdat"):
        return False
    elif tokens.at("("):
        tokens.enclosed("(", lambda: tokens.expect_kind("comdat", "a name such as $f"))
    return True


class HeaderReader:
    def __init__(self, attributes: AttributeReader, metadata: MetadataReader) -> None:
        self.tokens = attributes.tokens
        self.attributes = attributes
        self.metadata = metadata

    def read(self, entity: Entity) -> tuple[Function, list[Parameter]]:
        tokens = self.tokens
        keyword = tokens.next()
        is_definition = keyword.text == "define"
        if not is_definition:
            self._skip_attachments()
        modifiers = self._modifiers(is_definition)
        result, result_types = self.attributes.with_result(_BEFORE_RESULT)
        name = name_of(tokens.expect_kind("global", "the function's name, such as @f"))
        self._refuse_demangled()
        parameters, is_variadic = read_up_to_dots(tokens, self._parameter)
        if is_variadic and (is_definition or name.startswith("llvm.")):
            message = "a variable number of arguments is modeled only for a declared function."
            raise keyword.not_modeled(message)
        if tokens.current.text in keywords.UNNAMED_ADDRESSES:
            modifiers.append(tokens.next().text)
        read_address_space(tokens)  # Where the code lies has no bearing on what it does.
        whole = self.attributes.of_function()
        self._skip_placement()
        if is_definition:
            self._skip_attachments()
        if tokens.mark() < entity.end and tokens.current.line == tokens.previous.line:
            self.attributes.reject_word(keywords.FUNCTION_ATTRIBUTES | keywords.UNNAMED_ADDRESSES)
        function = Function(
            name,
            [parameter.type for parameter in parameters],
            result_types,
            gather(whole, result, [parameter.promises for parameter in parameters]),
            keyword.position,
            modifiers=tuple(modifiers),
            is_variadic=is_variadic,
        )
        _check(function, keyword)
        return function, parameters

    def _refuse_demangled(self) -> None:
        """Compiler Explorer may show a C++ function as `@square(int)(i32 %x)`."""
        tokens = self.tokens
        if _DEMANGLED.match(tokens.text, tokens.previous.end):
            message = 'this name is demangled. Put it in quotation marks, as in @"f(int)".'
            raise tokens.previous.invalid(message)

    def _modifiers(self, is_definition: bool) -> list[str]:
        tokens, first = self.tokens, self.tokens.current
        if first.text in keywords.LINKAGES and first.text != "external":
            fits = is_definition != (first.text == "extern_weak")
            if not fits or first.text in ("appending", "common"):
                noun = "definition" if is_definition else "declaration"
                raise first.invalid(f"a function {noun} cannot be {first.text}.")
        modifiers = [tokens.next().text for words in MODIFIERS if tokens.current.text in words]
        convention = read_convention(tokens)
        return [*modifiers, convention] if convention else modifiers

    def _parameter(self) -> Parameter:
        first = self.tokens.current
        type = self.attributes.types.read_of_value()
        promises = self.attributes.of_argument(type)
        word = self.tokens.current
        if word.kind == "word" and not begins_type(word):
            if suggestion(word.text, keywords.ARGUMENT_ATTRIBUTES):
                self.attributes.reject_word(keywords.ARGUMENT_ATTRIBUTES)
            raise self.tokens.expected("a name or an attribute", " A name begins with %.")
        return Parameter(type, promises, first, self.tokens.accept_kind("local"))

    def _skip_placement(self) -> None:
        tokens = self.tokens
        while True:
            if tokens.accept("align"):
                read_index(tokens, "an alignment")
            elif tokens.current.text in _NOT_MODELED:
                raise tokens.current.not_modeled(_NOT_MODELED[tokens.current.text])
            elif not skip_placement(tokens):
                return

    def _skip_attachments(self) -> None:
        while self.metadata.skip_attachment():
            pass


def _check(function: Function, keyword: Token) -> None:
    promises, position = function.promises, keyword.position
    check_returned(promises, function.argument_types, function.result_types, position)
    if find(promises.whole, "optnone") and not find(promises.whole, "noinline"):
        raise InvalidProgram("a function with optnone also needs noinline.", position)
    if find(promises.whole, "builtin"):
        raise InvalidProgram("builtin can describe a call, but not a function.", position)
    for index, argument in enumerate(promises.arguments):
        if find(argument, "sret") and (index > 1 or function.result_types):
            message = "sret is for the first or second argument of a function that returns void."
            raise InvalidProgram(message, position)
    if allocsize := find(promises.whole, "allocsize"):
        types = enumerate(function.argument_types)
        integers = {str(index) for index, type in types if isinstance(type, IntegerType)}
        if not integers.issuperset(map(str.strip, str(allocsize.detail).split(","))):
            raise InvalidProgram("allocsize needs the places of integer arguments.", position)
    if not function.name.startswith("llvm."):
        check_immediates(promises, position)
    elif keyword.text == "define":
        message = "names that begin with llvm. are for intrinsics, which cannot be defined."
        raise InvalidProgram(message, position)
