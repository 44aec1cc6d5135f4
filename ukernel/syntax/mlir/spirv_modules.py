"""The headers of spirv.module and spirv.func."""

from collections.abc import Sequence

from ukernel.ir.dialect_types import MarkedInteger, SpirvPointer, types_within
from ukernel.ir.errors import InvalidProgram, NotModeled
from ukernel.ir.nodes import Function, Module, Op
from ukernel.ir.registry import dialect_of
from ukernel.ir.types import FloatType, IntegerType, Type, VectorType
from ukernel.syntax import harmless, spirv_functions
from ukernel.syntax.mlir.attributes import AttributeReader, Properties
from ukernel.syntax.mlir.functions import open_generic, read_signature
from ukernel.syntax.mlir.lexer import quote, read_choice, read_string, read_symbol, show_symbol
from ukernel.syntax.mlir.reader import Reader
from ukernel.syntax.mlir.types import show_type
from ukernel.syntax.tokens import Token

_ADDRESSING = ("Logical", "Physical32", "Physical64", "PhysicalStorageBuffer64")
_MEMORY = ("Simple", "GLSL450", "OpenCL", "Vulkan")
_LINKAGES = ("Export", "Import", "LinkOnceODR")


def read_module_header(values: AttributeReader) -> tuple[str, list[Token], int | None]:
    """Gives its text, the tokens that it quotes, and for the generic form the mark of its body."""
    tokens, properties, quoted = values.tokens, Properties(values), []

    def read_requirements() -> str:
        start = tokens.mark()
        values.skip()
        quoted.extend(tokens.since(start))
        return tokens.text_since(start)

    body = None
    if (start := tokens.next()).kind == "string":
        body = open_generic(values, properties)
        name = properties.take_string("sym_name")
        models = [
            properties.take(key, lambda: values.tagged(f"#spirv.{key}", words))  # noqa: B023
            for key, words in (("addressing_model", _ADDRESSING), ("memory_model", _MEMORY))
        ]
        if None in models:
            message = "spirv.module needs the attributes addressing_model and memory_model."
            raise start.invalid(message)
        requires = properties.take("vce_triple", read_requirements)
    else:
        name = read_symbol(tokens) if tokens.current.kind == "symbol" else None
        models = [
            read_choice(tokens, _ADDRESSING, "an addressing model, such as Logical"),
            read_choice(tokens, _MEMORY, "a memory model, such as GLSL450"),
        ]
        requires = read_requirements() if tokens.accept("requires") else None
        properties.read_after_keyword()
    words = ["spirv.module", name and show_symbol(name), *models]
    words.append(requires and f"requires {requires}")
    properties.require_understood("spirv.module", harmless.OF_MODULES)
    if entries := list(properties.as_written()):
        words.append(f"attributes {{{', '.join(text for text, _ in entries)}}}")
        quoted += (token for _, written in entries for token in written)
    return " ".join(filter(None, words)), quoted, body


def foreigner_in(module: Module) -> InvalidProgram | None:
    """The complaint about the first thing that cannot stand in a spirv.module, if there is one."""
    for function in module.functions.values():
        others = [op for op in function.body.walk() if dialect_of(op.definition).name != "spirv"]
        for each in others if function.spelling == "spirv.func" else [function]:
            return InvalidProgram(f"a spirv.module cannot hold {each.spelling}.", each.position)
        is_imported = "Import" in function.modifiers or function.not_modeled
        if function.is_declaration and not is_imported:
            message = f"{function} has no body, so its linkage_attributes must say Import."
            return InvalidProgram(message, function.position)
    return None


def read_spirv_function(reader: Reader) -> Function:
    """`spirv.func @f(%x: i8) -> i8 "None" { ... }`"""
    tokens, properties = reader.tokens, Properties(reader.values)
    start = tokens.next()
    function = Function("", position=start.position, spelling="spirv.func")
    with reader.types.allowing_marks():
        if start.kind == "string":
            _read_generic(reader, function, properties)
        else:
            _read_custom(reader, function, properties)
    reader.values.skip_location()
    function.body.owner = function
    reader.scopes.finish(function.body)
    if len(function.result_types) > 1:
        raise InvalidProgram("a spirv.func has at most one result.", function.position)
    if function.body.blocks and [x.type for x in function.arguments] != function.argument_types:
        message = f"the body of {function} must name each of its arguments, as in (%x: i8)."
        raise InvalidProgram(message, function.position)
    spirv_functions.require_harmless_controls(function)
    return function


def _read_custom(reader: Reader, function: Function, properties: Properties) -> None:
    tokens = reader.tokens
    function.name = read_symbol(tokens)
    signature = read_signature(reader, named=True)
    function.argument_types = signature.argument_types
    function.result_types = signature.result_types
    for dictionary in (*signature.of_arguments, *signature.of_results):
        dictionary.require_understood(repr(function))
    control = tokens.expect_kind("string", 'the function\'s control, such as "None"')
    properties.read_after_keyword()
    _complete(reader, function, control.text[1:-1], properties)
    if tokens.at("{"):
        function.body = reader.region(signature.named_arguments)


def _read_generic(reader: Reader, function: Function, properties: Properties) -> None:
    tokens = reader.tokens

    def read_control() -> str:
        tokens.expect("#spirv.function_control")
        start = tokens.mark()
        tokens.skip_group()
        return "".join(token.text for token in tokens.since(start)[1:-1])

    body = open_generic(reader.values, properties)
    name = properties.take_string("sym_name")
    signature = properties.take("function_type", reader.types.read_signature)
    control = properties.take("function_control", read_control)
    if name is None or signature is None or control is None:
        message = "spirv.func needs the attributes sym_name, function_type and function_control."
        raise InvalidProgram(message, function.position)
    function.name, (function.argument_types, function.result_types) = name, signature
    _complete(reader, function, control, properties)
    function.body = reader.region_at(body)


def _complete(reader: Reader, function: Function, control: str, properties: Properties) -> None:
    tokens = reader.tokens

    def read_linkage() -> str:
        tokens.expect_all("#spirv.linkage_attributes", "<", "linkage_name", "=")
        if read_string(tokens) != function.name:
            message = "a function that has another name for the linker is not modeled."
            raise NotModeled(message, function.position)
        tokens.expect_all(",", "linkage_type", "=")
        tokens.accept("#spirv.linkage_type")
        tokens.expect("<")
        return read_choice(tokens, _LINKAGES, "a linkage, such as Export")

    for word in (words := control.replace(" ", "").split("|")):
        if word == "OptNoneEXT":
            raise NotModeled(f"the control {word} is not modeled.", function.position)
        if word not in ("None", *spirv_functions.FUNCTION_CONTROLS):
            raise InvalidProgram(f"{word[:40]!r} is no control of a function.", function.position)
    spirv_functions.set_controls(function, words)
    if linkage := properties.take("linkage_attributes", read_linkage):
        function.modifiers += (linkage,)
    properties.require_understood(repr(function))


def require_modeled_types(function: Function) -> None:
    """The spirv dialect is modeled on integers alone, and only it takes si32 and ui32."""
    for op in function.body.walk():
        for value in (*op.used_values(), *op.results):
            if type(value.type) is IntegerType:  # By far the most common, and never beyond.
                continue
            if any(_is_beyond(op, inner) for inner in types_within(value.type)):
                message = f"{op.spelling} on {show_type(value.type)} is not modeled."
                raise NotModeled(message, op.position)


def _is_beyond(op: Op, type: Type) -> bool:
    if dialect_of(op.definition).name != "spirv":
        return isinstance(type, MarkedInteger)
    if isinstance(type, VectorType):
        return len(type.shape) != 1
    return isinstance(type, FloatType) or (op.name == "repack" and isinstance(type, SpirvPointer))


def show_spirv_header(function: Function, argument_names: Sequence[str]) -> str:
    arguments = list(map(show_type, function.argument_types))
    if argument_names:
        arguments = [f"{n}: {type}" for n, type in zip(argument_names, arguments, strict=True)]
    text = f"spirv.func {show_symbol(function.name)}({', '.join(arguments)})"
    text += "".join(f" -> {show_type(type)}" for type in function.result_types)
    text += f' "{spirv_functions.controls_of(function)}"'
    for linkage in (word for word in function.modifiers if word in _LINKAGES):
        fields = f"linkage_name = {quote(function.name)}, linkage_type = <{linkage}>"
        text += f" attributes {{linkage_attributes = #spirv.linkage_attributes<{fields}>}}"
    return text
