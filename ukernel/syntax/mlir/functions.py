"""The header of a func.func or an llvm.func: reading it, passing over it and printing it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ukernel.ir.dialect_types import is_llvm_type
from ukernel.ir.errors import InvalidProgram, NotModeled
from ukernel.ir.nodes import Function
from ukernel.ir.promises import Promises
from ukernel.ir.rules import show_types, types_of
from ukernel.ir.target.gpu_launch import MLIR_ATTRIBUTES
from ukernel.ir.types import Type, is_index
from ukernel.syntax import harmless
from ukernel.syntax.mlir.attributes import AttributeReader, Properties
from ukernel.syntax.mlir.lexer import read_choice, read_symbol, show_dictionary, show_symbol
from ukernel.syntax.mlir.promises import (
    show_promised_results,
    show_promised_type,
    take_promises,
    whole_entries,
)
from ukernel.syntax.mlir.reader import Argument, Reader
from ukernel.syntax.tokens import Token, Tokens

FUNCTION_OPS = ("func.func", "llvm.func", "spirv.func", "gpu.func")

_SYMBOL_VISIBILITIES = ("public", "private", "nested")
LINKAGES = (
    *("external", "private", "internal", "available_externally", "linkonce", "weak", "common"),
    *("appending", "extern_weak", "linkonce_odr", "weak_odr"),
)
_VISIBILITIES = ("default", "hidden", "protected")
ADDRESS_KINDS = ("", "local_unnamed_addr", "unnamed_addr")
CONVENTIONS = ("ccc", "fastcc", "coldcc", "tailcc", "swiftcc", "preserve_mostcc", "preserve_allcc")
_ATTRIBUTIONS = ("workgroup", "private")
_GPU_WORDS = (*_ATTRIBUTIONS, "kernel")
_DEFAULTS = ("", "public", "external", "default", "ccc")
# Modifiers that MLIR writes among the attributes.
_MODIFIER_ATTRIBUTES = ("dso_local", "llvm.emit_c_interface")

_OF_FUNC = ("sym_name", "function_type", "sym_visibility", "arg_attrs", "res_attrs", "no_inline")


@dataclass
class Signature:
    """`(%x: i8 {llvm.noundef}) -> i8`, of a function or a call. The names may be left out."""

    names: list[Token] = field(default_factory=list)
    argument_types: list[Type] = field(default_factory=list)
    result_types: list[Type] = field(default_factory=list)
    of_arguments: list[Properties] = field(default_factory=list)
    of_results: list[Properties] = field(default_factory=list)
    has_arrow: bool = False

    @property
    def named_arguments(self) -> list[Argument]:
        return list(zip(self.names, self.argument_types, strict=False))

    def take_promises(self, properties: Properties) -> Promises:
        return take_promises(
            properties, self.argument_types, self.result_types, self.of_arguments, self.of_results
        )


def read_signature(reader: Reader, named: bool) -> Signature:
    tokens, signature = reader.tokens, Signature()

    def read_type(types: list[Type], dictionaries: list[Properties]) -> None:
        _refuse_dots(tokens)
        types.append(reader.types.read())
        dictionaries.append(Properties(reader.values))
        dictionaries[-1].read_if_any()

    tokens.expect("(")
    named = named and tokens.current.kind == "value"
    for _ in tokens.until(")"):
        if named and not tokens.at("..."):
            signature.names.append(reader.new_name())
            reader.colon()
        read_type(signature.argument_types, signature.of_arguments)
        reader.values.skip_location()
    if tokens.accept("->"):
        signature.has_arrow = True
        if tokens.accept("("):
            for _ in tokens.until(")"):
                read_type(signature.result_types, signature.of_results)
        else:
            signature.result_types.append(reader.types.read())
    return signature


def _refuse_dots(tokens: Tokens) -> None:
    if tokens.at("..."):
        raise tokens.current.not_modeled("a variable number of arguments is not modeled.")


def read_convention(reader: Reader) -> str:
    """A calling convention, if one is written here."""
    token = reader.tokens.current
    if token.text in CONVENTIONS:
        return reader.tokens.next().text
    if token.kind == "word" and (token.text.endswith("cc") or token.text.startswith("cc_")):
        raise token.not_modeled(f"the calling convention {token.text} is not modeled.")
    return "ccc"


def take_convention(reader: Reader, properties: Properties) -> str | None:
    def read() -> str:
        reader.tokens.expect("#llvm.cconv")
        return reader.tokens.enclosed("<", lambda: read_convention(reader))

    return properties.take("CConv", read)


def read_function(reader: Reader) -> Function:
    start = reader.tokens.next()
    function = Function("", position=start.position, spelling=start.text.strip('"'))
    properties = Properties(reader.values)
    if function.spelling == "func.func":
        properties.inherent = _OF_FUNC
    if start.kind == "string":
        _read_generic(reader, function, properties)
    else:
        _read_custom(reader, function, properties)
    reader.values.skip_location()
    function.body.owner = function
    reader.scopes.finish(function.body)
    is_old = not reader.tokens.text.startswith(start.text, start.offset)
    if is_old and function.spelling == "func.func" and function.is_declaration:
        function.modifiers = function.modifiers or ("private",)  # It once went without saying.
    _check(function)
    return function


def _read_custom(reader: Reader, function: Function, properties: Properties) -> None:
    tokens = reader.tokens
    is_llvm = function.spelling == "llvm.func"
    choices = [LINKAGES, _VISIBILITIES, ADDRESS_KINDS[1:]] if is_llvm else [_SYMBOL_VISIBILITIES]
    modifiers = [tokens.next().text for words in choices if tokens.current.text in words]
    if is_llvm:
        modifiers.append(read_convention(reader))
    function.name = read_symbol(tokens)
    signature = read_signature(reader, named=True)
    while is_llvm and tokens.current.text in ("vscale_range", "comdat"):
        tokens.next()
        tokens.skip_group()
    if function.spelling == "gpu.func":
        if tokens.current.text in _ATTRIBUTIONS:
            message = f"{tokens.current.text} memory of a gpu.func is not modeled."
            raise tokens.current.not_modeled(message)
        modifiers += ["kernel"] if tokens.accept("kernel") else []
    properties.read_after_keyword()
    _complete_header(reader, function, signature, modifiers, properties)
    if tokens.at("{"):
        opening = tokens.current
        function.body = reader.region(signature.named_arguments)
        if not function.body.blocks:
            raise opening.invalid("the body of a function cannot be empty.")


def _read_generic(reader: Reader, function: Function, properties: Properties) -> None:
    body = open_generic(reader.values, properties)
    name = properties.take_string("sym_name")
    signature = properties.take("function_type", lambda: _read_type(reader, function.spelling))
    if name is None or signature is None:
        message = f"{function.spelling} needs the attributes sym_name and function_type."
        raise InvalidProgram(message, function.position)
    function.name = name
    _complete_header(reader, function, signature, [], properties)
    function.body = reader.region_at(body)


def open_generic(values: AttributeReader, properties: Properties) -> int:
    """Pass over `() <{...}> ({...}) {...} : () -> ()`. Gives the mark of the region."""
    tokens = values.tokens
    tokens.expect_all("(", ")")
    properties.read_inherent()
    if not tokens.at("("):
        raise tokens.expected("'(' and a region")
    region = tokens.mark() + 1
    tokens.skip_group()
    properties.read_if_any()
    tokens.expect_all(":", "(", ")", "->", "(", ")")
    return region


def _read_type(reader: Reader, spelling: str) -> Signature:
    """`(i8) -> i1`, or `!llvm.func<i1 (i8)>`"""
    if spelling != "llvm.func":
        return Signature([], *reader.types.read_signature())
    tokens = reader.tokens
    tokens.expect_all("!llvm.func", "<")
    results = [] if tokens.accept("void") else [reader.types.read_within_llvm()]

    def argument() -> Type:
        _refuse_dots(tokens)
        return reader.types.read_within_llvm()

    arguments = tokens.bracketed("(", argument)
    tokens.expect(">")
    return Signature([], arguments, results)


def _complete_header(
    reader: Reader,
    function: Function,
    signature: Signature,
    modifiers: list[str],
    properties: Properties,
) -> None:
    values = reader.values
    visibility = properties.take(
        "sym_visibility", lambda: read_choice(values.tokens, _SYMBOL_VISIBILITIES, "a visibility")
    )
    if function.spelling == "llvm.func":
        found = [
            properties.take("linkage", lambda: values.tagged("#llvm.linkage", LINKAGES)),
            properties.take("visibility_", lambda: values.numbered(_VISIBILITIES, "a visibility")),
            properties.take("unnamed_addr", lambda: values.numbered(ADDRESS_KINDS, "this")),
            take_convention(reader, properties),
        ]
        modifiers += filter(None, found)
        if visibility and visibility != "public":
            modifiers.append(f'sym_visibility = "{visibility}"')
    elif visibility and not modifiers:
        modifiers.append(visibility)
    if function.spelling == "gpu.func":
        if properties.take("workgroup_attributions", lambda: values.number().unsigned):
            raise NotModeled("workgroup memory of a gpu.func is not modeled.", function.position)
        if properties.take_flag("gpu.kernel") and "kernel" not in modifiers:
            modifiers.append("kernel")
    for name in MLIR_ATTRIBUTES[function.spelling != "gpu.func" :]:
        if extents := properties.take(name, values.array):
            if len(extents) != 3:
                raise InvalidProgram(f"{name} needs three numbers.", function.position)
            modifiers.append(f"{name} = array<i32: {', '.join(map(str, extents))}>")
    modifiers += filter(properties.take_flag, _MODIFIER_ATTRIBUTES)
    function.modifiers = tuple(word for word in modifiers if word not in _DEFAULTS)
    function.argument_types = signature.argument_types
    function.result_types = signature.result_types
    function.promises = signature.take_promises(properties)
    properties.require_understood(show_symbol(function.name), harmless.OF_FUNCTIONS)


def _check(function: Function) -> None:
    def require(holds: bool, message: str) -> None:
        if not holds:
            raise InvalidProgram(message, function.position)

    modifiers = {word for word in function.modifiers if not word.startswith(MLIR_ATTRIBUTES)}
    if function.spelling == "llvm.func":
        types = [*function.argument_types, *function.result_types]
        foreign = next((type for type in types if not is_llvm_type(type)), None)
        what = "an index" if foreign and is_index(foreign) else f"a {foreign}"
        require(foreign is None, f"an llvm.func cannot take or return {what}.")
        require(len(function.result_types) <= 1, "an llvm.func has at most one result.")
        require("common" not in modifiers, "a function cannot have common linkage.")
        is_external = not (modifiers - {"extern_weak"}) & set(LINKAGES)
        message = f"{function} has no body, so its linkage must be external."
        require(is_external or not function.is_declaration, message)
    elif function.spelling == "gpu.func":
        require(not function.is_declaration, "a gpu.func needs a body.")
        require(modifiers <= {"kernel"}, "a gpu.func takes no visibility.")
        require(not (modifiers and function.result_types), "a kernel cannot return a value.")
        if len(function.arguments) > len(function.argument_types):
            raise NotModeled("private memory of a gpu.func is not modeled.", function.position)
    elif function.is_declaration:
        message = f"{function} has no body, so it must be declared as func.func private."
        require(bool(modifiers & set(_SYMBOL_VISIBILITIES)), message)
    if not function.is_declaration:
        wanted, found = list(function.argument_types), types_of(function.arguments)
        message = f"{function} takes {show_types(wanted)}, but its body takes {show_types(found)}."
        if not found:
            message = f"{function} has a body, so its arguments need names, as in (%x: i8)."
        require(found == wanted, message)


def skip_function(values: AttributeReader) -> tuple[Function, bool]:
    """Pass over a function that cannot be read. Gives its outline, and whether it has a body."""
    tokens = values.tokens
    start = tokens.next()
    if start.kind == "string":
        properties = Properties(values)
        with values.visiting(open_generic(values, properties)):
            has_body = tokens.peek(1).text != "}"
        name = properties.take_string("sym_name") or ""
        linkage = properties.take("linkage", lambda: values.tagged("#llvm.linkage", LINKAGES))
        words = [linkage or "", properties.take_string("sym_visibility") or ""]
    else:
        words = []
        while tokens.current.kind == "word":
            words.append(tokens.next().text)
        name = read_symbol(tokens)
        tokens.skip_group()
        if tokens.accept("->"):
            values.types.skip()
        tokens.accept_kind("string")  # The control of a spirv.func.
        while tokens.current.text in ("vscale_range", "comdat", "attributes", *_GPU_WORDS):
            if tokens.next().text != "kernel":
                tokens.skip_group()
        if has_body := tokens.at("{"):
            tokens.skip_group()
    values.skip_location()
    spelling = start.text.strip('"')
    modifiers = tuple(word for word in words if word not in _DEFAULTS)
    return Function(name, position=start.position, spelling=spelling, modifiers=modifiers), has_body


def show_header(function: Function, argument_names: Sequence[str]) -> str:
    promises = function.promises
    arguments = [
        show_promised_type(type, promises.of_argument(index))
        for index, type in enumerate(function.argument_types)
    ]
    if argument_names:
        arguments = [f"{n}: {type}" for n, type in zip(argument_names, arguments, strict=True)]
    entries = [word for word in function.modifiers if word in _MODIFIER_ATTRIBUTES or "=" in word]
    keywords = [word for word in function.modifiers if word not in (*entries, "kernel")]
    spelling = function.spelling or "func.func"
    if spelling == "func.func" and function.is_declaration and not keywords:
        keywords = ["private"]
    text = " ".join([spelling, *keywords, f"{show_symbol(function.name)}({', '.join(arguments)})"])
    if function.result_types:
        text += f" -> {show_promised_results(function.result_types, promises.result)}"
    if "kernel" in function.modifiers:
        text += " kernel"
    if entries := sorted(entries + whole_entries(promises.whole)):
        text += f" attributes{show_dictionary(entries)}"
    return text
