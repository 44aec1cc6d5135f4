"""The flags that follow the keyword of an instruction, such as nsw and nnan."""

from collections.abc import Hashable, Sequence

from ukernel.ir.errors import suggestion
from ukernel.ir.nodes import Op
from ukernel.ir.registry import Definition
from ukernel.ir.types import FloatType, Type, element_of
from ukernel.syntax.llvm import keywords
from ukernel.syntax.llvm.types import begins_type, holds_floats
from ukernel.syntax.tokens import Token, Tokens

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
    flags = read_fast_math(tokens) if _FAST.issubset(definition.flags) else {}
    while tokens.current.text in definition.flags:
        flag = tokens.next()
        if flag.text in flags:
            raise flag.invalid(f"{flag.text} is written twice.")
        flags[flag.text] = True
    token, keyword = tokens.current, keyword_of(definition)
    if token.text in keywords.FLAGS:
        raise token.invalid(f"{keyword} cannot have {token.text}: it takes {_allowed(definition)}.")
    is_predicate = token.text in keywords.PREDICATES | keywords.FLOAT_PREDICATES
    could_be_flag = token.kind == "word" and not is_predicate and not begins_type(token)
    if could_be_flag and (advice := suggestion(token.text, definition.flags)):
        raise token.invalid(f"{keyword} has no flag {token}.{advice}")
    return flags


def _allowed(definition: Definition) -> str:
    if _FAST.issubset(definition.flags):
        return "only fast-math flags, such as nnan"
    if not definition.flags:
        return "no flags"
    *others, last = definition.flags
    return f"only {', '.join(others)} and {last}" if others else f"only {last}"


def require_float_result(results: Sequence[Type], keyword: str, flag: Token) -> None:
    """For a call, a select or a phi that has a fast-math flag."""
    if not results or not holds_floats(results[0]):
        raise flag.invalid(f"only a {keyword} that gives a float can have {flag.text}.")
    if not isinstance(element_of(results[0]), FloatType):
        raise flag.not_modeled(f"fast-math flags on a {results[0]} are not modeled.")


def show_fast_math(op: Op) -> list[str]:
    flags = [flag for flag in op.definition.flags if flag in _FAST and op.attributes.get(flag)]
    return ["fast"] if len(flags) == len(_FAST) else flags


def heading(op: Op) -> str:
    """The keyword and the flags."""
    flags = [flag for flag in op.definition.flags if flag not in _FAST and op.attributes.get(flag)]
    return " ".join([keyword_of(op.definition), *flags, *show_fast_math(op)])
