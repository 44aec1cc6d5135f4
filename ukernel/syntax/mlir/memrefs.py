"""Reads what MLIR says of memrefs outside any op: a layout, a memory space, a memref.global."""

from ukernel.ir.affine import AffineMap, AffineSymbol, BinaryExpression, Dim, Expression
from ukernel.ir.errors import InvalidProgram, NotModeled
from ukernel.ir.nodes import Global, Op
from ukernel.ir.registry import Language, definitions
from ukernel.ir.slices import as_array
from ukernel.ir.types import (
    I8,
    MAX_ELEMENTS,
    ArrayType,
    Extent,
    MemRefType,
    Strided,
    TensorType,
    Type,
)
from ukernel.syntax.mlir.affine import read_affine_map
from ukernel.syntax.mlir.attributes import AttributeReader, Properties
from ukernel.syntax.mlir.lexer import read_choice, read_number, read_symbol
from ukernel.syntax.mlir.literals import read_dense_elements, read_literal
from ukernel.syntax.tokens import Token, Tokens

# Layouts and memory spaces


def read_layout_and_space(values: AttributeReader, rank: int) -> tuple[Strided | None, str]:
    """`, strided<[2, ?], offset: 1>, 3`. Either part may be missing, or named by an alias."""
    tokens, layout, space = values.tokens, None, ""
    while tokens.accept(","):
        if (start := tokens.current).text == "offset":
            message = "this layout is from an older MLIR. Today it is strided<[1], offset: ?>."
            raise start.invalid(message)
        if space:
            raise start.invalid("the memory space must come last in the type of a memref.")
        with values.visiting(values.skip()):
            if tokens.at("strided"):
                layout = _read_strided(tokens)
                if len(layout.strides) != rank:
                    raise start.invalid(f"this memref needs as many strides as sizes: {rank}.")
            elif tokens.at("affine_map"):
                layout = _as_strided(read_affine_map(values, True), rank, start)
            else:
                space = _read_space(values)
    return layout, "" if space == "0" else space


def _read_space(values: AttributeReader) -> str:
    """A number, a string or an attribute of some dialect. We only tell whether two are alike."""
    tokens, start = values.tokens, values.tokens.current
    if start.kind == "number":
        return str(values.number().unsigned)
    if start.kind not in ("string", "hash") and start.text != "{":
        raise tokens.expected("a layout such as strided<[1]>, or a memory space such as 1")
    mark = tokens.mark()
    values.skip()
    if any(each.kind == "hash" and "." not in each.text for each in tokens.since(mark)[1:]):
        raise start.not_modeled("a memory space that holds an alias is not modeled.")
    return tokens.text_since(mark)


def _read_strided(tokens: Tokens) -> Strided:
    def extent() -> Extent:
        start = tokens.current
        if tokens.accept("?"):
            return None
        number = read_number(tokens, "a number or '?'")
        if abs(number) >= 1 << 63:
            raise start.invalid("this number must fit in 64 bits.")
        return number

    tokens.expect_all("strided", "<")
    strides = tuple(tokens.bracketed("[", extent))
    offset: Extent = 0
    if tokens.accept(","):
        tokens.expect_all("offset", ":")
        offset = extent()
    tokens.expect(">")
    return Strided(strides, offset)


def _as_strided(affine_map: AffineMap, rank: int, at: Token) -> Strided | None:
    """The layout that a map such as `(i, j)[s] -> (i * s + j + 4)` stands for."""
    if affine_map.dims != rank:
        raise at.invalid(f"this memref needs a map with a dimension for each size: {rank}.")
    if affine_map.results == AffineMap.identity(rank).results:
        return None
    refusal = at.not_modeled("a layout that is more than an offset and strides is not modeled.")
    if len(affine_map.results) != 1:
        raise refusal
    # The factor of each dimension, and under None the offset.
    factors: dict[Dim | None, int | AffineSymbol] = {}
    for summand in _summands(affine_map.results[0]):
        match summand:
            case int() | AffineSymbol() if None not in factors:
                factors[None] = summand
            case Dim() if summand not in factors:
                factors[summand] = 1
            case BinaryExpression(
                "*", Dim() as axis, int() | AffineSymbol() as factor
            ) | BinaryExpression("*", AffineSymbol() as factor, Dim() as axis) if (
                axis not in factors
            ):
                factors[axis] = factor
            case _:
                raise refusal
    numbers = [factors.get(each, 0) for each in (None, *map(Dim, range(rank)))]
    # An allocation gives its symbols in this order.
    symbols = [each.position for each in numbers if isinstance(each, AffineSymbol)]
    if symbols != list(range(affine_map.symbols)):
        raise refusal
    offset, *strides = (each if isinstance(each, int) else None for each in numbers)
    return Strided(tuple(strides), offset)


def _summands(expression: Expression) -> list[Expression]:
    if isinstance(expression, BinaryExpression) and expression.operator == "+":
        return _summands(expression.left) + _summands(expression.right)
    return [expression]


# Globals. No pass changes one, so it is printed back as it was written.

_VISIBILITIES = ("public", "private", "nested")
_Contents = int | tuple[int, ...] | str | None


def read_memref_global(values: AttributeReader) -> Global:
    """To the engines it is a variable that holds nested arrays. This may stop short of the end of
    a global that is not modeled."""
    start, properties = values.tokens.next(), Properties(values)
    found = Global("", I8, position=start.position)
    try:
        read = _read_generic if start.kind == "string" else _read_custom
        _complete(values, found, properties, read(values, found, properties))
    except NotModeled as reason:
        found.not_modeled = reason
    return found


def _read_custom(values: AttributeReader, found: Global, properties: Properties) -> _Contents:
    """`"private" constant @g : memref<2xi8> = dense<[1, 2]> {alignment = 4}`"""
    tokens, contents = values.tokens, None
    if tokens.current.kind == "string":
        _take_visibility(tokens, found)
    found.is_constant = bool(tokens.accept("constant"))
    found.name = read_symbol(tokens)
    tokens.expect(":")
    form = _take_type(values, found)
    if tokens.accept("="):
        contents = "undef" if tokens.accept("uninitialized") else _read_elements(values, form)
    properties.read_if_any()
    return contents


def _read_elements(values: AttributeReader, form: TensorType) -> _Contents:
    tokens, start = values.tokens, values.tokens.current
    if start.text in ("sparse", "dense_resource"):
        raise start.not_modeled(f"a {start.text} initial value is not modeled.")
    if not tokens.accept("dense"):
        raise tokens.expected("dense<...> or uninitialized")
    tokens.require("<")
    inside = tokens.mark() + 1
    tokens.skip_group()
    return read_dense_elements(values, inside, form, start)


def _read_generic(values: AttributeReader, found: Global, properties: Properties) -> _Contents:
    tokens = values.tokens
    tokens.expect_all("(", ")")
    properties.read_inherent()
    properties.read_if_any()
    tokens.expect_all(":", "(", ")", "->", "(", ")")
    found.name = properties.take_string("sym_name") or ""
    properties.take("sym_visibility", lambda: _take_visibility(tokens, found))
    found.is_constant = properties.take_flag("constant")
    form = properties.take("type", lambda: _take_type(values, found))
    if not found.name or form is None:
        raise InvalidProgram("a global needs the attributes sym_name and type.", found.position)
    written = [words for _, words in properties.as_written() if words[0].text == "initial_value"]
    if written and written[0][-1].text in ("initial_value", "unit"):
        properties.take_flag("initial_value")
        return "undef"
    literal = properties.take("initial_value", lambda: read_literal(values))
    if literal and literal.type != form:
        raise InvalidProgram(f"the initial value must be a {form}.", found.position)
    return literal.value if literal else None


def _take_visibility(tokens: Tokens, found: Global) -> None:
    visibility = read_choice(tokens, _VISIBILITIES, '"private", "public" or "nested"')
    found.modifiers = ("private",) * (visibility == "private")


def _take_type(values: AttributeReader, found: Global) -> TensorType:
    """Gives the type of its initial value."""
    start, type = values.tokens.current, values.types.read()
    if not isinstance(type, MemRefType) or None in type.shape:
        raise start.invalid(f"a memref.global needs a memref of a static shape, not {type}.")
    if type.layout:
        raise start.not_modeled("a memref.global with a layout is not modeled.")
    found.type = as_array(type)
    return TensorType(type.shape, type.element)


def _complete(
    values: AttributeReader, found: Global, properties: Properties, contents: _Contents
) -> None:
    if align := properties.take("alignment", values.number):
        if align.unsigned.bit_count() != 1:
            raise InvalidProgram("an alignment must be a power of two.", found.position)
        found.align = align.unsigned
    properties.require_understood(f"@{found.name}")
    ops = definitions(Language.MLIR)
    if contents is None:
        # Another module defines it, even if it is called private here.
        found.modifiers = ()
    elif contents == "undef":
        found.initializer = Op(ops["llvm.mlir.undef"], (), [found.type]).result
    elif contents and _count(found.type) > MAX_ELEMENTS:
        what = f"a global that starts with over {MAX_ELEMENTS:,} elements other than 0"
        raise NotModeled(f"{what} is not modeled.", found.position)
    else:
        constant = Op(ops["llvm.mlir.constant"], (), [found.type], {"value": contents})
        found.initializer = constant.result


def _count(type: Type) -> int:
    return type.length * _count(type.element) if isinstance(type, ArrayType) else 1
