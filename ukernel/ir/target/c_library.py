"""The functions of C's library, of which LLVM knows more than their declarations say."""

import re

_LIBRARY = re.compile(
    r"""_* (isoc\d+_)? (
        (str|stp|wcs|w?mem)[a-z]+ | b(copy|cmp|zero) | \w*(printf|scanf) | f?(put|get)(s|c|char)
        | f(open|close|read|write|flush|seek|tell|eof|error) | open | read | write | qsort | getenv
        | ato(i|l|ll|f) | l{0,2}abs | (ffs|fls)l{0,2} | is(ascii|digit) | toascii | [hn]to[hn][sl]
        | (m|c|re|v|aligned_)alloc(f|array)? | (posix_)?memalign | free | Z(n[wa]|d[la])\w+
        | cxa_\w+
        | (a?(sin|cos|tan)h? | atan2 | sincos | (exp|log)(2|10|m1|1p|b)? | pow | (sq|cb)rt | hypot
           | erf | [tl]gamma | c?abs | f(abs|mod|min|max|dim|ma) | floor | ceil | trunc | ilogb
           | l{0,2}r(ound|int) | roundeven | nearbyint | copysign | ldexp | frexp | modf | scalbl?n
           | rem(ainder|quo) | nan | nextafter | nexttoward) [fl]?
    ) (_chk | _unlocked | _finite)?""",
    re.VERBOSE,
)

# LLVM knows that these free nothing, and says so when it optimizes their callers.
ENDING_THE_PROGRAM = "abort", "exit", "_Exit"

_ADVICE = {
    "printf puts putchar putc fputc fputs fprintf fwrite": (
        "To show a number, declare void print(int) and call that."
    ),
    "scanf __isoc99_scanf __isoc23_scanf": "Make the value an argument instead.",
    "__assert_fail": "In place of assert(c), write if (!c) __builtin_trap().",
    "sqrt sqrtf fmod fmodf": "With -fno-math-errno, clang makes an op of it.",
    "strlen wcslen": "Define it, or if clang made the call from a loop, use -fno-builtin.",
}


def is_library_function(name: str) -> bool:
    return bool(_LIBRARY.fullmatch(name))


def advice_on(callee: str) -> str:
    """A sentence with a space before it, or nothing."""
    return next((f" {text}" for names, text in _ADVICE.items() if callee in names.split()), "")
