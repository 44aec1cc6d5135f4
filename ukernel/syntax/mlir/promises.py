"""The llvm dialect's attributes on functions and calls, to promises and back."""

import re
from collections.abc import Iterator, Sequence

from ukernel.ir.errors import NotModeled
from ukernel.ir.promises import TAIL, Promise, PromiseList, Promises
from ukernel.ir.target.abi import CONVENTION
from ukernel.ir.types import POINTER, IntegerType, Type, as_signed, element_of
from ukernel.syntax import harmless
from ukernel.syntax.mlir.attributes import AttributeReader, Properties
from ukernel.syntax.mlir.lexer import quote, read_choice, read_number, read_string, show_dictionary
from ukernel.syntax.mlir.types import show_type

# From LLVM IR's names to MLIR's. Any other promise of a function is listed in `passthrough`.
_FLAGS = {
    "alwaysinline": "always_inline",
    "convergent": "convergent",
    "inlinehint": "inline_hint",
    "noinline": "no_inline",
    "nounwind": "no_unwind",
    "optnone": "optimize_none",
    "willreturn": "will_return",
}
_VALUE_FLAGS = ("inreg", "noundef", "returned", "signext", "zeroext")
_POINTER_FLAGS = ("noalias", "nocapture", "nofree", "nonnull", "readnone", "readonly", "writeonly")
_POINTER_NUMBERS = ("align", "dereferenceable", "dereferenceable_or_null")
_POINTER_TYPES = ("byval", "sret")
_LOCATIONS = {
    "argmem": "argMem",
    "inaccessiblemem": "inaccessibleMem",
    "errnomem": "errnoMem",
    "target_mem0": "targetMem0",
    "target_mem1": "targetMem1",
}
_ACCESSES = ("none", "read", "write", "readwrite")
# What these say was said by memory_effects from LLVM 16 on.
_OLD_MEMORY = re.compile(r"memory|read(none|only)|writeonly|.*memonly")


def take_promises(
    properties: Properties,
    argument_types: Sequence[Type],
    result_types: Sequence[Type],
    of_arguments: Sequence[Properties] = (),
    of_results: Sequence[Properties] = (),
) -> Promises:
    """The custom form writes `of_arguments` and `of_results` beside the types."""
    values = properties.values

    def of_each(
        name: str, beside: Sequence[Properties], types: Sequence[Type]
    ) -> list[PromiseList]:
        def read_list() -> list[Properties]:
            start = values.tokens.current
            found = values.tokens.bracketed("[", values.dictionary)
            if len(found) != len(types):
                raise start.invalid(f"{name} needs one entry for each type.")
            return found

        dictionaries = properties.take(name, read_list) or beside
        return [_of_value(each, type) for each, type in zip(dictionaries, types, strict=False)]

    arguments = of_each("arg_attrs", of_arguments, argument_types)
    results = of_each("res_attrs", of_results, result_types)
    if len(results) > 1 and any(results):
        message = "an attribute on one of several results is not modeled."
        raise values.tokens.previous.not_modeled(message)
    result = results[0] if results else ()
    return Promises(_of_whole(properties), result, tuple(arguments) if any(arguments) else ())


def _of_value(properties: Properties, type: Type) -> PromiseList:
    promises = [Promise(name) for name in _VALUE_FLAGS if properties.take_flag(f"llvm.{name}")]
    if bounds := properties.take("llvm.range", lambda: _read_range(properties.values, type)):
        promises.append(Promise("range", bounds))
    if type == POINTER:
        promises += _of_pointer(properties)
    for token in properties:
        if "." not in token.text:
            advice = f" Did you mean llvm.{token.text}?" if token.text in _VALUE_FLAGS else ""
            message = f"an attribute of an argument or a result must name its dialect.{advice}"
            raise token.invalid(message)
    properties.require_understood("an argument or a result", harmless.OF_ARGUMENTS)
    return tuple(promises)


def _of_pointer(properties: Properties) -> Iterator[Promise]:
    values = properties.values
    yield from (Promise(name) for name in _POINTER_FLAGS if properties.take_flag(f"llvm.{name}"))
    for name in _POINTER_NUMBERS:
        if number := properties.take(f"llvm.{name}", values.number):
            if name == "align" and number.unsigned.bit_count() != 1:
                message = "an alignment that is not a power of two is not modeled."
                raise values.tokens.previous.not_modeled(message)
            yield Promise(name, str(number.unsigned))
    for name in _POINTER_TYPES:
        if type := properties.take(f"llvm.{name}", values.types.read):
            yield Promise(name, str(type), type)


def _read_range(values: AttributeReader, type: Type) -> tuple[int, int]:
    """`#llvm.constant_range<i8, 0, 10>`"""
    tokens = values.tokens
    position = tokens.expect("#llvm.constant_range").position
    tokens.expect("<")
    written = values.types.read()
    if written != element_of(type) or not isinstance(written, IntegerType):
        message = f"a range of {show_type(written)} on {show_type(type)} is not modeled."
        raise NotModeled(message, position)
    tokens.expect(",")
    lower = read_number(tokens) % (1 << written.width)
    tokens.expect(",")
    upper = read_number(tokens) % (1 << written.width)
    tokens.expect(">")
    if lower == upper != 0:
        raise NotModeled("a range with equal bounds other than 0 is not modeled.", position)
    return lower, upper


def _of_whole(properties: Properties) -> PromiseList:
    values = properties.values
    names = {name for name, flag in _FLAGS.items() if properties.take_flag(flag)}
    names.update(properties.take("passthrough", lambda: _read_passthrough(values)) or ())
    promises = [Promise(name) for name in sorted(names)]
    if memory := properties.take("memory_effects", lambda: _read_memory(values)):
        promises.append(Promise("memory", memory))
    return tuple(promises)


def _read_passthrough(values: AttributeReader) -> list[str]:
    """`["mustprogress", ["target-cpu", "x86-64"]]`"""
    tokens, names = values.tokens, []
    tokens.expect("[")
    for _ in tokens.until("]"):
        start = tokens.current
        has_value = tokens.accept("[")
        name, value = read_string(tokens), ""
        if has_value:
            tokens.expect(",")
            value = read_string(tokens)
            tokens.expect("]")
        if harmless.is_string_attribute(name, value):
            continue
        if has_value or _OLD_MEMORY.fullmatch(name):
            raise start.not_modeled(f"{quote(name)} in passthrough is not modeled.")
        # No keyword of LLVM has a dash, so that is a string attribute.
        names.append(quote(name) if "-" in name else name)
    return names


def _read_memory(values: AttributeReader) -> str:
    """`#llvm.memory_effects<other = none, argMem = read, ...>`, as LLVM IR would say it."""
    tokens = values.tokens
    start = tokens.expect("#llvm.memory_effects")
    fields = values.dictionary("<")

    def access(field: str) -> str:
        found = fields.take(field, lambda: read_choice(tokens, _ACCESSES, "a kind of access"))
        if found is None:
            raise start.invalid(f"these memory effects lack {field}.")
        return found

    other = access("other")
    accesses = {location: access(field) for location, field in _LOCATIONS.items()}
    fields.require_understood(start.text)
    parts = [f"{location}: {found}" for location, found in accesses.items() if found != other]
    return ", ".join(parts if parts and other == "none" else [other, *parts])


def show_promised_type(type: Type, promises: PromiseList) -> str:
    """`i8 {llvm.noundef}`"""
    return show_type(type) + show_dictionary(_value_entries(promises, type))


def show_promised_results(types: Sequence[Type], promises: PromiseList) -> str:
    shown = ", ".join(show_promised_type(type, promises) for type in types)
    return shown if len(types) == 1 and not promises else f"({shown})"


def _value_entries(promises: PromiseList, type: Type) -> list[str]:
    def entry(promise: Promise) -> str:
        if promise.type:
            return f"llvm.{promise.name} = {show_type(promise.type)}"
        if promise.name in _POINTER_NUMBERS:
            return f"llvm.{promise.name} = {promise.detail} : i64"
        if not isinstance(promise.detail, tuple):
            return f"llvm.{promise.name}"
        element = element_of(type)
        assert isinstance(element, IntegerType)
        lower, upper = (as_signed(bound, element.width) for bound in promise.detail)
        return f"llvm.range = #llvm.constant_range<i{element.width}, {lower}, {upper}>"

    return [entry(promise) for promise in promises]


def whole_entries(promises: PromiseList) -> list[str]:
    entries, passed_through = [], []
    for promise in promises:
        if promise.name in _FLAGS:
            entries.append(_FLAGS[promise.name])
        elif promise.name == "memory":
            entries.append(f"memory_effects = {_show_memory(str(promise.detail))}")
        elif promise.name not in (TAIL.name, CONVENTION):
            is_quoted = promise.name.startswith('"')
            passed_through.append(promise.name if is_quoted else quote(promise.name))
    if passed_through:
        entries.append(f"passthrough = [{', '.join(passed_through)}]")
    return sorted(entries)


def _show_memory(detail: str) -> str:
    parts = (part.rpartition(": ") for part in detail.split(", "))
    accesses = {location: access for location, _, access in parts}
    other = accesses.get("", "none")
    fields = (f"{field} = {accesses.get(place, other)}" for place, field in _LOCATIONS.items())
    return f"#llvm.memory_effects<other = {other}, {', '.join(fields)}>"


def listed_entries(
    promises: Promises, argument_types: Sequence[Type], result_types: Sequence[Type]
) -> list[str]:
    """`arg_attrs = [{llvm.noundef}, {}]` and `res_attrs`, for where they cannot follow a type."""

    def listed(lists: Sequence[PromiseList], types: Sequence[Type]) -> str:
        entries = map(_value_entries, lists, types)
        return "[" + ", ".join("{" + ", ".join(each) + "}" for each in entries) + "]"

    arguments = [promises.of_argument(index) for index in range(len(argument_types))]
    entries = [f"arg_attrs = {listed(arguments, argument_types)}"] if any(arguments) else []
    if promises.result:
        entries.append(f"res_attrs = {listed([promises.result], result_types)}")
    return entries
