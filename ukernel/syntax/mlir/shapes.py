"""The sizes and the layout in the type of a vector, a tensor or a memref."""

from __future__ import annotations

import re

from ukernel.ir.types import Extent, Strided
from ukernel.syntax.mlir.lexer import read_number
from ukernel.syntax.tokens import Token, Tokens

_GAP = r"(?:\s|//[^\n]*\n)*"
_SIZE = re.compile(rf"([0-9]+|\?){_GAP}x{_GAP}")
_HEAD = re.compile(r"!?[\w$.]+")
_MOST_DIMENSIONS = 32


def read_sizes(tokens: Tokens, kind: str) -> tuple[tuple[Extent, ...], Token]:
    """`2x?x`, and the first token of the element's type, which is taken too.

    This reads characters, since the tokens fall elsewhere: `0xf32` looks like one number.
    """
    start = tokens.current
    sizes: list[Extent] = []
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


def read_layout(tokens: Tokens, rank: int) -> Strided | None:
    """`, strided<[2, ?], offset: 1>`, or nothing."""
    layout = None
    while tokens.accept(","):
        start = tokens.current
        if tokens.accept("0"):  # The default memory space.
            break
        if start.text == "affine_map" or start.kind == "hash":
            message = "of a memref's attributes, only a strided<...> written in place is modeled."
            raise start.not_modeled(message)
        if start.kind in ("number", "string") or start.text == "{":
            raise start.not_modeled("memory spaces are not modeled.")
        if start.text == "offset":
            message = "this layout is from an older MLIR. Today it is strided<[1], offset: ?>."
            raise start.invalid(message)
        layout = _read_strided(tokens)
        if len(layout.strides) != rank:
            raise start.invalid(f"this memref needs as many strides as sizes: {rank}.")
    return layout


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
