"""The functions of <math.h> whose last digit C leaves to the library, such as pow and sin.

A run computes them with this machine's library, as LLVM does when it folds one. A proof must hold
for any library, so a check treats them as unknown functions.
"""

import math
from collections.abc import Sequence

from ukernel.ir.floats import bits_of, value_of
from ukernel.ir.types import FloatType, Type

_NAMES = """
    sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp exp2 expm1 log log2 log10 log1p
    cbrt atan2 hypot pow
"""
_TAKE_TWO = "atan2", "hypot", "pow"


def is_computed(callee: str, takes: Sequence[Type], gives: Sequence[Type]) -> bool:
    """Whether it is one of these functions, declared as C declares it."""
    name = callee.removesuffix("f")
    type = FloatType(32 if callee.endswith("f") else 64)
    wanted = [type] * (2 if name in _TAKE_TWO else 1), [type]
    return name in _NAMES.split() and ([*takes], [*gives]) == wanted


def compute(callee: str, arguments: Sequence[int], width: int) -> tuple[int, bool]:
    """The bits of the result, and whether the call may have set errno."""
    name, numbers = callee.removesuffix("f"), [value_of(bits, width) for bits in arguments]
    try:
        result = getattr(math, name)(*numbers)
    except OverflowError:
        result = _infinity(name, *numbers)
    except ValueError:
        result = _infinity(name, *numbers) if _is_pole(name, numbers[0]) else math.nan
    bits = bits_of(result, width)
    rounded = value_of(bits, width)
    # log(1) is 0 with no error, but exp(-1000) is 0 because it is out of range.
    may_have_vanished = rounded == 0 and callee.startswith(("exp", "pow"))
    return bits, may_have_vanished or not math.isfinite(rounded)


# Python raises an error where C gives an infinity or a NaN.


def _is_pole(name: str, x: float) -> bool:
    if name == "atanh":
        return abs(x) == 1
    return x == (-1 if name == "log1p" else 0) and name.startswith(("log", "pow"))


def _infinity(name: str, x: float, y: float = 0) -> float:
    is_odd = name in ("sinh", "atanh") or (name == "pow" and y % 2 == 1)
    return -math.inf if name.startswith("log") else math.copysign(math.inf, x if is_odd else 1)
