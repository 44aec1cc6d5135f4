"""Reads an llvm.mlir.global. No pass changes one, so it is printed back as it was written."""

from ukernel.ir.dialect_types import is_llvm_type
from ukernel.ir.errors import InvalidProgram, NotModeled
from ukernel.ir.nodes import Global, Op
from ukernel.ir.registry import Language, definitions
from ukernel.ir.types import I8, ArrayType, Type
from ukernel.syntax import harmless
from ukernel.syntax.mlir.attributes import AttributeReader, Properties
from ukernel.syntax.mlir.functions import ADDRESS_KINDS, LINKAGES, open_generic
from ukernel.syntax.mlir.lexer import read_string, read_symbol
from ukernel.syntax.mlir.literals import Literal, read_literal

_MODIFIERS = (*LINKAGES, "hidden", "protected", "unnamed_addr", "local_unnamed_addr")


def read_global(values: AttributeReader) -> Global:
    """It may stop short of the end of a global that is not modeled."""
    tokens, properties = values.tokens, Properties(values)
    start = tokens.next()
    found = Global("", I8, position=start.position)
    try:
        read = _read_generic if start.kind == "string" else _read_custom
        value = read(values, found, properties)
        _complete(values, found, properties, value)
    except NotModeled as reason:
        found.not_modeled = reason
    return found


def _read_custom(values: AttributeReader, found: Global, properties: Properties) -> Literal | None:
    """`internal constant @g(5 : i32) {alignment = 4} : i32`"""
    tokens, words = values.tokens, []
    while tokens.current.kind == "word":
        words.append(tokens.next().text)
    found.name = read_symbol(tokens)
    found.is_constant = "constant" in words
    found.modifiers = tuple(word for word in words if word != "constant")
    if not set(found.modifiers) <= set(_MODIFIERS):
        raise NotModeled(f"a global that is {' '.join(words)} is not modeled.", found.position)
    tokens.expect("(")
    value = None if tokens.at(")") else _read_value(values)
    tokens.expect(")")
    if tokens.accept("comdat"):
        tokens.skip_group()
    properties.read_if_any()
    if value and isinstance(value.type, ArrayType) and not tokens.at(":"):
        found.type = value.type
    else:
        tokens.expect(":")
        found.type = values.types.read()
    if tokens.at("{"):
        raise _computed(found)
    return value


def _read_generic(values: AttributeReader, found: Global, properties: Properties) -> Literal | None:
    tokens = values.tokens
    region = open_generic(values, properties)
    found.name = properties.take_string("sym_name") or ""
    type: Type | None = properties.take("global_type", values.types.read)
    linkage = properties.take("linkage", lambda: values.tagged("#llvm.linkage", LINKAGES))
    if not (found.name and type and linkage):
        message = "a global needs the attributes sym_name, global_type and linkage."
        raise InvalidProgram(message, found.position)
    with values.visiting(region):
        if tokens.peek(1).text != "}":
            raise _computed(found)
    found.type, found.is_constant = type, properties.take_flag("constant")
    address = properties.take("unnamed_addr", lambda: values.numbered(ADDRESS_KINDS, "this"))
    found.modifiers = (linkage, address) if address else (linkage,)
    return properties.take("value", lambda: _read_value(values))


def _computed(found: Global) -> NotModeled:
    return NotModeled("a global whose value a region computes is not modeled.", found.position)


def _read_value(values: AttributeReader) -> Literal:
    if values.tokens.current.kind in ("hash", "symbol") and not values.at_alias:
        raise values.tokens.current.not_modeled("this kind of value is not modeled.")
    if values.tokens.current.kind != "string":
        return read_literal(values)
    text = read_string(values.tokens).encode()
    return Literal(tuple(text), ArrayType(len(text), I8))


def _complete(
    values: AttributeReader, found: Global, properties: Properties, value: Literal | None
) -> None:
    # Each llvm.mlir.addressof repeats the address space in its type.
    properties.take("addr_space", values.number)
    if not is_llvm_type(found.type):
        raise NotModeled("a global of this type is not modeled.", found.position)
    if align := properties.take("alignment", values.number):
        if align.unsigned.bit_count() != 1:
            raise InvalidProgram("an alignment must be a power of two.", found.position)
        found.align = align.unsigned
    if properties.take_flag("externally_initialized"):
        found.modifiers += ("externally_initialized",)
    properties.require_understood(f"@{found.name}", harmless.OF_GLOBALS)
    for linkage in {"appending", "extern_weak"} & {*found.modifiers}:
        raise NotModeled(f"a global with {linkage} linkage is not modeled.", found.position)
    ops = definitions(Language.MLIR)
    if value is not None:
        try:
            attributes = {"value": value.value_as(found.type, found.position)}
        except InvalidProgram as error:  # MLIR does not verify this of a global.
            raise NotModeled(error.message, found.position) from None
        found.initializer = Op(ops["llvm.mlir.constant"], (), [found.type], attributes).result
    elif set(found.modifiers) & set(LINKAGES) - {"external"}:
        found.initializer = Op(ops["llvm.mlir.undef"], (), [found.type]).result
