"""Says in C's words why something is undefined, given the reason in the words of the IR.

A reason that no rule matches is already plain enough, as "division by zero" is, and stays.
"""

import re
from functools import lru_cache

_VERBS = {"load": "read", "store": "write"}
# Each rule is a pattern that must match a whole reason, and what to say in its place.
_RULES = (
    (r"signed overflow under nsw|the magnitude of the smallest number .*", "signed overflow"),
    (r"the smallest number divided by -1", "signed overflow: the smallest number divided by -1"),
    (r"a shift by the width or more", "shift count out of range"),
    (r"the float does not fit in the (\w+) integer", r"a float is out of range for its \1 type"),
    (r"the (leading|trailing) zeros of 0 .*", r"counting the \1 zeros of 0"),
    (r"an inbounds pointer left its object", "pointer arithmetic out of bounds"),
    (r"an offset wrapped around.*", "pointer arithmetic out of bounds"),
    (r"a call through a null pointer", "null pointer dereference: a call of a null function"),
    (r"an? (.*) through a null pointer", r"null pointer dereference in a \1"),
    (r"an? (.*) through a pointer to no object", r"\1 through a pointer to no object"),
    (r"an? (.*) outside the bounds of (?:its|an) object", r"out-of-bounds \1"),
    (r"an? (.*) (?:to|from) memory that was freed", r"use after free in a \1"),
    (
        r"an? (.*) (to|from) stack memory outside its lifetime",
        r"\1 \2 a local whose life has ended",
    ),
    (r"an? (.*) to a constant", r"\1 to a string literal or a const object"),
    (r"an? (.*) at an address that is not aligned to (.*)", r"misaligned \1, which needs \2"),
    (r"a free of memory that was freed already", "double free"),
    (r"a realloc of memory that was freed already", "use after free in a realloc"),
    (r"a (\w+) of (?:stack memory|memory that is not on .*)", r"\1 of memory not from malloc"),
    (r"(one place is accessed as .*), which !tbaa rules out", r"strict aliasing violation: \1"),
    (r"memory is changed, .* the noalias %?(\S+) and otherwise", r"restrict is violated for `\1`"),
    (r"a silent endless loop under mustprogress", "endless loop with no side effects"),
    (r"the constant poison", "an undefined constant expression, such as 1 << 32 or 1 / 0"),
    (
        r"a value lies outside its promised range",
        "an invalid value, such as a bool that is not 0 or 1",
    ),
    (r"unreachable was reached", "code that was promised to be unreachable is reached"),
    (r"a branch on (poison|an undefined value)", r"a condition is \1"),
    (
        r"(.*?)(?:a|the) noundef (argument|result).*( is (?:poison|an undefined value))",
        r"\1the \2\3",
    ),
)
_UNDEFINED = "an undefined value"


@lru_cache(256)
def in_c_words(reason: str) -> str:
    reason, is_maybe, _ = reason.partition(", since an operand is undefined or poison")
    for pattern, words in _RULES:
        if match := re.fullmatch(pattern, reason):
            reason = match.expand(words)
            break
    reason = re.sub(r"(?<![%@])\b(load|store)\b", lambda verb: _VERBS[verb[0]], reason)
    reason = reason.replace(f"that is {_UNDEFINED}", "that is uninitialized")
    reason = reason.replace(f"is {_UNDEFINED}", "depends on an uninitialized value")
    reason = re.sub(r"@([A-Za-z_]\w*)", r"`\1`", reason)
    return reason + ", since an operand is uninitialized or poison" * bool(is_maybe)
