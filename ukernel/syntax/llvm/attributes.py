"""Attributes, to promises and back. What a promise means is for the engines to judge."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ukernel.ir.errors import InvalidProgram, Position, suggestion
from ukernel.ir.promises import TAIL, Promise, PromiseList, Promises, find
from ukernel.ir.target.abi import CONVENTION
from ukernel.ir.target.gpu_launch import LLVM_ATTRIBUTE
from ukernel.ir.types import POINTER, IntegerType, Type, as_signed, element_of
from ukernel.syntax import harmless
from ukernel.syntax.llvm import keywords
from ukernel.syntax.llvm.lexer import key_of, read_alignment, read_index, read_number, read_size
from ukernel.syntax.llvm.outline import Entity, require_end
from ukernel.syntax.llvm.types import (
    TypeReader,
    begins_type,
    holds_floats,
    read_address_space,
    show_result,
)
from ukernel.syntax.tokens import Token, Tokens

_CONFLICTS = (
    ("signext", "zeroext"),
    ("noext", "signext"),
    ("noext", "zeroext"),
    ("alwaysinline", "noinline"),
    ("minsize", "optnone"),
    ("optnone", "optsize"),
    ("optdebug", "optnone"),
    ("readnone", "readonly"),
    ("readnone", "writeonly"),
    ("readonly", "writeonly"),
    ("readnone", "writable"),
    ("readonly", "writable"),
    ("byval", "sret"),
)
_FIT_VOID = keywords.ANY_TYPE_ATTRIBUTES - {"immarg", "noundef"}
# Before LLVM 16, these said what memory(...) says now.
_OLD_ACCESSES = {"readnone": "none", "readonly": "read", "writeonly": "write"}
_OLD_LOCATIONS = {
    "argmemonly": {"argmem"},
    "inaccessiblememonly": {"inaccessiblemem"},
    "inaccessiblemem_or_argmemonly": {"argmem", "inaccessiblemem"},
}


class AttributeReader:
    def __init__(self, tokens: Tokens, types: TypeReader) -> None:
        self.tokens = tokens
        self.types = types
        self.details = DetailReader(types)
        self.groups: dict[str | int, PromiseList] = {}

    def read_group(self, entity: Entity) -> None:
        """`attributes #0 = { ... }`"""
        tokens = self.tokens
        tokens.rewind(entity.start + 1)
        key = key_of(tokens.expect_kind("group", "the number of a group, such as #0"))
        tokens.expect_all("=", "{")
        promises = self.of_function()
        self.reject_word(keywords.FUNCTION_ATTRIBUTES)
        tokens.expect("}")
        require_end(tokens, entity)
        self.groups[key] = self.groups.get(key, ()) + promises

    def of_function(self) -> PromiseList:
        """The attributes after the arguments of a function or a call."""
        tokens, first = self.tokens, self.tokens.current
        promises: list[Promise] = []
        while True:
            if tokens.current.kind == "group":
                # LLVM takes a group that is never defined to be empty.
                promises += self.groups.get(key_of(tokens.next()), ())
            elif tokens.current.text in keywords.FUNCTION_ATTRIBUTES:
                promises.append(self.details.promise(tokens.next().text))
            elif tokens.accept("align"):
                # Where the code lies in memory has no bearing on what it does.
                tokens.accept("=")
                read_index(tokens, "an alignment")
            elif tokens.current.kind == "string":
                promises += self._string()
            else:
                return _settled(_modernized(promises), first)

    def of_argument(self, type: Type) -> PromiseList:
        """The attributes between the type of an argument and its name or value."""
        first = self.tokens.current
        found = self._of_value(keywords.ARGUMENT_ATTRIBUTES, "an argument")
        return _checked(found, [type], first)

    def with_result(self, also_expected: Iterable[str] = ()) -> tuple[PromiseList, list[Type]]:
        """The attributes of a result, and then its type."""
        first = self.tokens.current
        found = self._of_value(keywords.RESULT_ATTRIBUTES, "a result")
        read_address_space(self.tokens)  # In a call, that of the callee's code.
        if not begins_type(self.tokens.current) and self.tokens.peek(1).kind != "global":
            self.reject_word([*keywords.RESULT_ATTRIBUTES, *also_expected])
        types = self.types.read_result()
        return _checked(found, types, first), types

    def reject_word(self, expected: Iterable[str]) -> None:
        """Complain about a word that stands where only an attribute could."""
        token = self.tokens.current
        if token.kind != "word":
            return
        if token.text in keywords.ATTRIBUTES:
            message = f"{token.text} describes a value, so it must stand next to that value's type."
        elif token.text in expected:
            message = f"{token.text} is out of order here."
        else:
            message = f"no attribute is called {token}.{suggestion(token.text, expected)}"
        raise token.invalid(message)

    def _of_value(self, allowed: frozenset[str], noun: str) -> list[_Found]:
        found: list[_Found] = []
        while True:
            if (token := self.tokens.current).kind == "string":
                found += [(promise, token, None) for promise in self._string()]
                continue
            if token.text not in keywords.ATTRIBUTES:
                return found
            if self.tokens.next().text not in allowed:
                raise token.invalid(f"{token.text} cannot describe {noun}.")
            if token.text == "range":
                type, bounds = self.details.range()
                found.append((Promise("range", bounds), token, type))
            else:
                found.append((self.details.promise(token.text), token, None))

    def _string(self) -> PromiseList:
        """`"name"="value"`. Unless it is harmless, all that text becomes a promise's name."""
        tokens = self.tokens
        name = tokens.next().text
        value = tokens.expect_kind("string", "a string").text if tokens.accept("=") else ""
        whole = f"{name}={value}" if value else name
        is_harmless = harmless.is_string_attribute(name[1:-1], value[1:-1])
        return () if is_harmless and not LLVM_ATTRIBUTE.fullmatch(whole) else (Promise(whole),)


# A promise, where it was written, and the type that it names if it is a range.
_Found = tuple[Promise, Token, Type | None]


def _checked(found: list[_Found], types: Sequence[Type], first: Token) -> PromiseList:
    for promise, token, range_type in found:
        if token.kind == "string":
            continue
        if not (_fits(promise.name, types[0]) if types else promise.name in _FIT_VOID):
            raise token.invalid(f"{promise.name} cannot describe {show_result(types)}.")
        if range_type not in (None, *map(element_of, types)):
            raise token.invalid(f"this range is of {range_type}, but the value is of {types[0]}.")
    return _settled([promise for promise, _, _ in found], first)


def _fits(name: str, type: Type) -> bool:
    if name == "nofpclass":
        return holds_floats(type)
    if name in keywords.INTEGER_ATTRIBUTES:
        return isinstance(element_of(type) if name == "range" else type, IntegerType)
    if name == "align":
        return element_of(type) == POINTER
    return name in keywords.ANY_TYPE_ATTRIBUTES or type == POINTER


def _settled(promises: Sequence[Promise], first: Token) -> PromiseList:
    """As in LLVM, the last attribute of a name replaces the earlier ones."""
    if len(promises) < 2:
        return tuple(promises)
    named = {promise.name: promise for promise in promises}
    for one, other in _CONFLICTS:
        if one in named and other in named:
            raise first.invalid(f"{one} and {other} contradict each other.")
    return tuple(named.values())


def _modernized(promises: list[Promise]) -> list[Promise]:
    accesses = {_OLD_ACCESSES[each.name] for each in promises if each.name in _OLD_ACCESSES}
    limits = [_OLD_LOCATIONS[each.name] for each in promises if each.name in _OLD_LOCATIONS]
    if not accesses and not limits:
        return promises
    detail = "none" if len(accesses) > 1 else next(iter(accesses), "readwrite")
    if limits and detail != "none":
        locations = sorted(set.intersection(*limits))
        detail = ", ".join(f"{location}: {detail}" for location in locations) or "none"
    kept = [each for each in promises if each.name not in _OLD_ACCESSES | _OLD_LOCATIONS]
    return [*kept, Promise("memory", detail)]


def gather(whole: PromiseList, result: PromiseList, arguments: Sequence[PromiseList]) -> Promises:
    return Promises(whole, result, tuple(arguments) if any(arguments) else ())


def check_returned(
    promises: Promises, arguments: Sequence[Type], results: Sequence[Type], position: Position
) -> None:
    lists = zip(arguments, promises.arguments, strict=False)
    returned = [type for type, own in lists if find(own, "returned")]
    if returned and returned != list(results):
        message = "only one argument can be marked returned, and it must have the result's type."
        raise InvalidProgram(message, position)


def check_immediates(promises: Promises, position: Position) -> None:
    if any(find(argument, "immarg") for argument in promises.arguments):
        message = "immarg can only describe an argument that an intrinsic needs to be a constant."
        raise InvalidProgram(message, position)


def show_promises(promises: PromiseList, types: Sequence[Type] = ()) -> list[str]:
    """`types` holds the type of the value that they describe, if they describe one."""
    written = (each for each in promises if each.name not in (TAIL.name, CONVENTION))
    return [_show(each, types) for each in written if not each.is_metadata]


def _show(promise: Promise, types: Sequence[Type]) -> str:
    if isinstance(promise.detail, tuple):
        (type,) = map(element_of, types)
        assert isinstance(type, IntegerType)
        lower, upper = (as_signed(bound, type.width) for bound in promise.detail)
        return f"{promise.name}({type} {lower}, {upper})"
    if promise.name == "align":
        return f"align {promise.detail}"
    return promise.name if promise.detail is None else f"{promise.name}({promise.detail})"


class DetailReader:
    """Reads what an attribute holds between its parentheses."""

    def __init__(self, types: TypeReader) -> None:
        self.tokens = types.tokens
        self.types = types

    def promise(self, name: str) -> Promise:
        """The attribute whose name was just taken. A range is read by `range`."""
        if name == "nocapture":
            return Promise("captures", "none")
        if name not in keywords.ATTRIBUTES_WITH_A_TYPE:
            return Promise(name, self._detail(name))
        if not self.tokens.at("("):
            advice = f" Today {name} names the type that is pointed to, as in {name}(i32)."
            raise self.tokens.expected("'('", advice)
        type = self.tokens.enclosed("(", self.types.read)
        return Promise(name, str(type), type)

    def _detail(self, name: str) -> str | None:
        tokens = self.tokens
        if name == "memory":
            return tokens.enclosed("(", self._memory)
        if name == "align" and not tokens.at("("):
            return str(read_alignment(tokens))
        if name == "alignstack" and tokens.accept("="):
            return str(read_index(tokens, "an alignment"))
        if not tokens.at("("):
            if name in keywords.ATTRIBUTES_WITH_DETAIL:
                raise tokens.expected(f"'(' after {name}")
            return None
        if name not in keywords.ATTRIBUTES_WITH_DETAIL and name not in ("align", "uwtable"):
            raise tokens.current.invalid(f"{name} takes nothing in parentheses.")
        mark = tokens.mark()
        tokens.next()
        if (detail := self._inside(name)) is not None:
            tokens.expect(")")
            return detail
        tokens.rewind(mark)
        tokens.skip_group()
        return tokens.text_since(mark)[1:-1].strip()

    def _inside(self, name: str) -> str | None:
        """The detail in LLVM's own spacing, or None if it is kept as it was written."""
        tokens = self.tokens
        match name:
            case "align":
                return str(read_alignment(tokens))
            case "dereferenceable" | "dereferenceable_or_null":
                if size := read_size(tokens, "a number of bytes"):
                    return str(size)
                raise tokens.previous.invalid(f"{name} needs at least one byte.")
            case "allockind":
                return tokens.expect_kind("string", 'a kind such as "alloc"').text
            case "captures":
                return ", ".join(tokens.separated(self._captured_part))
            case "initializes":
                return self._intervals()
            case "nofpclass" if tokens.current.kind == "number":
                raise tokens.current.not_modeled("nofpclass with a number is not modeled.")
            case "nofpclass":
                classes: list[str] = []
                while not classes or not tokens.at(")"):
                    classes.append(self._one_of(keywords.FLOAT_CLASSES, "a class such as nan"))
                return " ".join(classes)
        return None

    def _captured_part(self) -> str:
        way = "ret: " if self.tokens.accept("ret:") else ""
        return way + self._one_of(keywords.CAPTURED_PARTS, "none, address or provenance")

    def _intervals(self) -> str:
        tokens, end = self.tokens, None
        parts: list[str] = []
        while not parts or tokens.accept(","):
            position = tokens.current.position
            bounds = tokens.bracketed("(", lambda: read_number(tokens))
            if len(bounds) != 2 or bounds[0] >= bounds[1] or (end is not None and bounds[0] <= end):
                message = "initializes needs intervals that rise, such as (0, 4), (8, 12)."
                raise InvalidProgram(message, position)
            end = bounds[1]
            parts.append(f"({bounds[0]}, {end})")
        return ", ".join(parts)

    def _memory(self) -> str:
        tokens, parts = self.tokens, list[str]()
        while not parts or tokens.accept(","):
            location = ""
            if tokens.current.kind == "label" or tokens.peek(1).text == ":":
                location = self._one_of(keywords.MEMORY_LOCATIONS, "a location such as argmem")
                location += ": "
                tokens.accept(":")
            elif parts and ":" in parts[-1]:
                raise tokens.expected("a location, since the default access must come first")
            access = self._one_of(keywords.MEMORY_ACCESSES, "none, read, write or readwrite")
            parts.append(location + access)
        return ", ".join(parts)

    def _one_of(self, words: frozenset[str], what: str) -> str:
        word = self.tokens.current.text.removesuffix(":")
        if word not in words:
            raise self.tokens.expected(what, suggestion(word, words))
        self.tokens.next()
        return word

    def range(self) -> tuple[Type, tuple[int, int]]:
        tokens = self.tokens
        position = tokens.expect("(").position
        type = self.types.read()
        if not isinstance(type, IntegerType):
            raise InvalidProgram(f"a range needs an integer type, not {type}.", position)
        lower = self._bound(type)
        tokens.expect(",")
        upper = self._bound(type)
        tokens.expect(")")
        if lower == upper != 0:
            raise InvalidProgram("the bounds of a range must differ, unless both are 0.", position)
        return type, (lower, upper)

    def _bound(self, type: IntegerType) -> int:
        token = self.tokens.current
        number = read_number(self.tokens)
        if not -(1 << type.width - 1) <= number < 1 << type.width:
            raise token.invalid(f"the bound {token} does not fit in {type}.")
        return number % (1 << type.width)
