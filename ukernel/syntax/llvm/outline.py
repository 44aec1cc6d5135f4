"""Finds the top-level entities of a module, since any of them may refer to a later one."""

import re
from itertools import pairwise

from ukernel.ir.errors import InvalidProgram, suggestion
from ukernel.records import record
from ukernel.syntax.llvm.lexer import key_of
from ukernel.syntax.tokens import BRACKETS, Token, Tokens

_KEYWORDS = ("define", "declare", "attributes", "source_filename")
_KEYWORD_PAIRS = {("target", "datalayout"), ("target", "triple"), ("module", "asm")}
_FIRST_WORDS = {*_KEYWORDS, *(first for first, _ in _KEYWORD_PAIRS)}
_DEFINITION = re.compile(r"^[^;\n]*?\bdefine\s", re.MULTILINE)
_UNNAMED_INSTRUCTIONS = ("br", "call", "ret", "store", "switch", "tail", "unreachable")
_NAMED_KINDS = ("global", "node", "metadata", "comdat", "summary")


@record
class Entity:
    """A function, a variable, a type, and so on. `start` and `end` are indices of tokens.

    `kind` is its keyword, or else the kind of the token that names it.
    """

    kind: str
    first: Token
    start: int
    end: int


def outline(tokens: Tokens) -> list[Entity]:
    """Cut the text where an entity begins, as at `define` or `@g =`. Bodies need not be read for
    that, since no instruction begins like an entity."""
    is_bare = not _DEFINITION.search(tokens.text)
    if not (tokens.at_end or _beginning(tokens) or (is_bare and _begins_snippet(tokens, None))):
        raise stray_text(tokens)
    starts: list[tuple[str, Token, int]] = []
    for mark in range(tokens.last_mark) if is_bare else tokens.marks_of(_FIRST_WORDS, before="="):
        tokens.rewind(mark)
        if kind := _beginning(tokens):
            starts.append((kind, tokens.current, mark))
        elif is_bare and _begins_snippet(tokens, starts[-1][0] if starts else None):
            starts.append(("snippet", tokens.current, mark))
    tokens.rewind(tokens.last_mark)
    starts.append(("", tokens.current, tokens.mark()))
    return [Entity(*start, end) for start, (_, _, end) in pairwise(starts)]


def _beginning(tokens: Tokens) -> str | None:
    token = tokens.current
    if token.kind == "word":
        if token.text in _KEYWORDS:
            return token.text
        if token.text in _FIRST_WORDS and (token.text, tokens.peek(1).text) in _KEYWORD_PAIRS:
            return token.text
    elif token.kind == "local":
        if tokens.peek(2).text == "type" and tokens.peek(1).text == "=":
            return "type"
    elif token.kind in _NAMED_KINDS and tokens.peek(1).text == "=":
        return token.kind
    return None


def _begins_snippet(tokens: Tokens, current_kind: str | None) -> bool:
    token = tokens.current
    if current_kind == "snippet" or not tokens.at_line_start:
        return current_kind == "snippet" and tokens.at_arrow
    is_named = token.kind == "local" and tokens.peek(1).text == "="
    is_label = token.kind == "label" and current_kind not in ("node", "summary")
    return is_named or is_label or token.text in _UNNAMED_INSTRUCTIONS


def by_name(entities: list[Entity], kind: str) -> dict[str | int, Entity]:
    found: dict[str | int, Entity] = {}
    for entity in entities:
        if entity.kind == kind and found.setdefault(key_of(entity.first), entity) is not entity:
            raise entity.first.invalid(f"{entity.first.text} is defined twice.")
    return found


def stray_text(tokens: Tokens) -> InvalidProgram:
    advice = suggestion(tokens.current.text, _KEYWORDS)
    if tokens.current.kind == "local":
        advice = " An instruction must stand inside a function."
    elif not advice and tokens.at_line_start and tokens.current.kind in ("word", "label"):
        advice = " If this line is not code, put ; before it."
    return tokens.expected("'define' or 'declare'", advice)


def require_end(tokens: Tokens, entity: Entity) -> None:
    if tokens.mark() != entity.end:
        raise stray_text(tokens)


def skip_entity(tokens: Tokens, entity: Entity) -> None:
    """Pass over an entity that we do not interpret, but notice what is plainly wrong in it."""
    tokens.rewind(entity.start + 1)
    while tokens.mark() < entity.end:
        token = tokens.current
        if token.text in BRACKETS:
            tokens.skip_group()
            if tokens.mark() > entity.end:
                raise token.invalid(f"this {token} is never closed.")
        elif token.text in BRACKETS.values() or _is_misspelled_keyword(tokens):
            raise stray_text(tokens)
        else:
            tokens.next()


def _is_misspelled_keyword(tokens: Tokens) -> bool:
    token = tokens.current
    return tokens.at_line_start and token.kind == "word" and bool(suggestion(token.text, _KEYWORDS))
