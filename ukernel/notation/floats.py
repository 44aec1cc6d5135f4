"""Sets of floats in words. NaNs are many and alike, so they are not listed one by one."""

from __future__ import annotations

from itertools import islice, takewhile

from ukernel.ir.floats import infinity, show_float
from ukernel.notation.phrases import amount
from ukernel.semantics.behaviors import Behavior
from ukernel.semantics.numbers import Numbers
from ukernel.semantics.values import OneOf

_MOST_LISTED = 8


def floats_in_words(numbers: Numbers) -> str:
    """As in "1.0, ±nan", where a NaN is there with both signs."""
    width, sign = numbers.width, 1 << (numbers.width - 1)

    def word(bits: int) -> str:
        is_pair = _is_nan(bits, width) and bits ^ sign in numbers
        return "±" + show_float(bits & ~sign, width) if is_pair else show_float(bits, width)

    some = list(islice(numbers, 2 * _MOST_LISTED + 1))
    words = list(dict.fromkeys(map(word, some)))
    if len(some) == numbers.count and len(words) <= _MOST_LISTED:
        return ", ".join(words)
    words = list(map(word, takewhile(lambda n: not _is_nan(n, width), some[:_MOST_LISTED])))
    words += ["NaNs"] * (len(words) < _MOST_LISTED)
    return f"{', '.join(words)}, … ({amount(numbers.count, 'number')})"


def is_computed_nan(value: OneOf) -> bool:
    """Whether it is only a choice among a few NaNs, which a reader sees as one outcome."""
    numbers = value.numbers
    is_few = value.is_float and numbers.count <= 2 * _MOST_LISTED
    return is_few and all(_is_nan(bits, numbers.width) for bits in numbers)


def differs_only_in_nans(family: Behavior) -> bool:
    return all(is_computed_nan(each) for each in family._scalars() if isinstance(each, OneOf))


def _is_nan(bits: int, width: int) -> bool:
    return bits & ((1 << width - 1) - 1) > infinity(width)
