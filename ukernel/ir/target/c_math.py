"""The functions of <math.h> whose last digit C leaves to the library, such as pow and sin.

A run computes them with this machine's library, as LLVM does when it folds one. A proof must hold
for any library, so a check treats them as unknown functions.
"""

import math
import re
from collections.abc import Callable, Sequence

import numpy as np

from ukernel.ir.floats import bits_of, value_of
from ukernel.ir.types import FloatType, Type

_NAMES = """
    sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh
    exp exp2 expm1 log log2 log10 log1p pow cbrt hypot
"""
# Python raises an error where C gives an infinity or a NaN. NumPy gives those.
_FUNCTIONS: dict[str, tuple[Callable[..., float], np.ufunc]] = {
    name: (getattr(math, name), getattr(np, re.sub("^a", "arc", name).replace("pow", "power")))
    for name in _NAMES.split()
}


def is_computed(callee: str, takes: Sequence[Type], gives: Sequence[Type]) -> bool:
    """Whether it is one of these functions, declared as C declares it."""
    if (found := _FUNCTIONS.get(callee.removesuffix("f"))) is None:
        return False
    type = FloatType(32 if callee.endswith("f") else 64)
    return [*takes] == [type] * found[1].nin and [*gives] == [type]


def compute(callee: str, arguments: Sequence[int], width: int) -> tuple[int, bool]:
    """The bits of the result, and whether the call may have set errno."""
    exact, total = _FUNCTIONS[callee.removesuffix("f")]
    numbers = [value_of(bits, width) for bits in arguments]
    try:
        result = exact(*numbers)
    except (ValueError, OverflowError):
        with np.errstate(all="ignore"):
            result = float(total(*numbers))
    bits = bits_of(result, width)
    rounded = value_of(bits, width)
    # log(1) is 0 with no error, but exp(-1000) is 0 because it is out of range.
    may_have_vanished = rounded == 0 and callee.startswith(("exp", "pow"))
    return bits, may_have_vanished or not math.isfinite(rounded)
