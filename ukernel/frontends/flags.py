"""The flags that a user may give to clang.

Only those on a list pass, since clang has many that write files, load plugins or start programs.
"""

import re
from collections.abc import Iterable

from ukernel.host import split_command
from ukernel.ir.errors import InvalidRequest, require_type, suggestion

LEVELS = ("-O0", "-O1", "-O2", "-O3", "-Os", "-Oz", "-Og", "-O")
_FEATURES = """
    wrapv wrapv-pointer strict-overflow strict-aliasing delete-null-pointer-checks finite-loops
    signed-char unsigned-char short-enums common builtin inline inline-functions unroll-loops
    vectorize slp-vectorize fast-math finite-math-only math-errno signed-zeros associative-math
    reciprocal-math unsafe-math-optimizations optimize-sibling-calls jump-tables gnu89-inline
    merge-all-constants pointer-tbaa omit-frame-pointer stack-protector
"""
NAMED = (
    *LEVELS,
    *(f"-f{no}{feature}" for feature in _FEATURES.split() for no in ("", "no-")),
    *("-ftrapv", "-ffreestanding", "-w", "-ansi", "-pedantic", "-pedantic-errors"),
    *(f"-ftrivial-auto-var-init={how}" for how in ("zero", "pattern", "uninitialized")),
    *(f"-ffp-contract={how}" for how in ("on", "off", "fast")),
    *(f"-std={c}{year}" for c in ("c", "gnu") for year in (89, 90, 99, 11, 17, 18, "2x", 23)),
)
# A warning's name has no comma, and so -Wl, -Wa, and -Wp, which pass options on, do not match.
_PATTERNS = re.compile(
    r"-D[A-Za-z_]\w*(\([\w, .]*\))?(=[^\n\r\0]*)?|-U[A-Za-z_]\w*|-W[a-z][-a-z0-9+=]*"
    r"|-fno-builtin-\w+|-fstrict-flex-arrays=[0-3]",
    re.ASCII,
)
# People type these from habit. They ask for what is done anyway.
_IMPLIED = ("-g", "-c", "-S", "-emit-llvm", "-lm", "-m64")

FlagChoice = str | Iterable[str]


def checked(flags: FlagChoice) -> tuple[str, ...]:
    """The flags as words, from a string such as "-O2 -fwrapv" or from a list."""
    require_type(flags, Iterable, "flags are a string, such as '-O2 -fwrapv'")
    try:
        words = split_command(flags) if isinstance(flags, str) else list(flags)
    except ValueError:
        raise InvalidRequest("a quotation mark in the flags is not closed.") from None
    result, rest = [], iter(words)
    for word in rest:
        require_type(word, str, "a flag is a string")
        flag = word + str(next(rest, "")) if word in ("-D", "-U") else word
        if flag in NAMED or _PATTERNS.fullmatch(flag):
            result.append(flag)
        elif flag not in _IMPLIED:
            hint = suggestion(flag, NAMED) or (
                " It takes -O0 to -O3, -D, -U, -W, -std=, and flags that change what C means, "
                "such as -fwrapv and -fno-strict-aliasing."
            )
            raise InvalidRequest(f"ukernel does not give {flag} to clang.{hint}")
    return tuple(result)
