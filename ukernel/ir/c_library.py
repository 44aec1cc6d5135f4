"""What to do in C about a call to its library, which is not modeled."""

_ADVICE = {
    "printf puts putchar putc fputc fputs fprintf fwrite": (
        "To show a number, declare void print(int) and call that."
    ),
    "scanf __isoc99_scanf __isoc23_scanf getchar getc rand": "Make the value an argument instead.",
    "__assert_fail": "In place of assert(c), write if (!c) __builtin_trap().",
    "sqrt sqrtf fmod fmodf": "With -fno-math-errno, clang makes an op of it.",
    "strlen wcslen": "Define it, or if clang made the call from a loop, use -fno-builtin.",
}


def advice_on(callee: str) -> str:
    """A sentence with a space before it, or nothing."""
    return next((f" {text}" for names, text in _ADVICE.items() if callee in names.split()), "")
