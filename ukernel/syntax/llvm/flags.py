"""The flags that follow the keyword of an instruction, such as nsw and nnan."""

from __future__ import annotations

from collections.abc import Hashable

from ukernel.ir.errors import InvalidProgram, suggestion
from ukernel.ir.nodes import Op
from ukernel.ir.registry import Definition
from ukernel.syntax.llvm import keywords
from ukernel.syntax.llvm.types import begins_type
from ukernel.syntax.tokens import Tokens

_FAST = keywords.FAST_MATH_FLAGS - {"fast"}


def keyword_of(definition: Definition) -> str:
    """Ops that share a keyword differ in a second word of their spelling, as `br i1` does."""
    return definition.spelling.partition(" ")[0]


def read_fast_math(tokens: Tokens) -> dict[str, Hashable]:
    flags: dict[str, Hashable] = {}
    while tokens.current.text in keywords.FAST_MATH_FLAGS:
        word = tokens.next().text
        flags |= dict.fromkeys(sorted(_FAST) if word == "fast" else [word], True)
    return flags


def read_flags(tokens: Tokens, definition: Definition) -> dict[str, Hashable]:
    takes_fast_math = _FAST.issubset(definition.flags)
    flags = read_fast_math(tokens) if takes_fast_math else {}
    while tokens.current.text in definition.flags:
        flag = tokens.next()
        if flag.text in flags:
            raise InvalidProgram(f"{flag.text} is written twice.", flag.position)
        flags[flag.text] = True
    token, keyword = tokens.current, keyword_of(definition)
    if token.text in keywords.FLAGS:
        allowed = f"only {' and '.join(definition.flags)}" if definition.flags else "no flags"
        if takes_fast_math:
            allowed = "only fast-math flags, such as nnan"
        message = f"{keyword} cannot have {token.text}: it takes {allowed}."
        raise InvalidProgram(message, token.position)
    is_predicate = token.text in keywords.PREDICATES | keywords.FLOAT_PREDICATES
    could_be_flag = token.kind == "word" and not is_predicate and not begins_type(token)
    if could_be_flag and (advice := suggestion(token.text, definition.flags)):
        raise InvalidProgram(f"{keyword} has no flag {token}.{advice}", token.position)
    return flags


def show_fast_math(op: Op) -> list[str]:
    flags = [flag for flag in op.definition.flags if flag in _FAST and op.attributes.get(flag)]
    return ["fast"] if len(flags) == len(_FAST) else flags


def heading(op: Op) -> str:
    """The keyword and the flags."""
    flags = [flag for flag in op.definition.flags if flag not in _FAST and op.attributes.get(flag)]
    return " ".join([keyword_of(op.definition), *flags, *show_fast_math(op)])
