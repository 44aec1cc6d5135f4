"""Output: the bytes that a program writes to stdout and stderr, and printf's conversions.

In a behavior each byte is one event. So it does not matter which calls wrote the text, and all that
holds of events holds of output too. A step may write more at once: a piece of text, or a number
with its conversion. The solver keeps such a number whole, and never works out its digits.
"""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache

from ukernel.ir.floats import value_of
from ukernel.ir.types import as_signed
from ukernel.records import record

# No function's name holds a zero byte.
_MARK = "\0"


def writing(stream: str, text: str) -> str:
    """The name of an event that writes. If it has arguments, `text` is their conversion."""
    return f"{_MARK}{stream}{_MARK}{text}"


def written_by(callee: str) -> tuple[str, str] | None:
    """The stream and the text in such a name. Each character of the text stands for a byte."""
    if not callee.startswith(_MARK):
        return None
    _, stream, text = callee.split(_MARK, 2)
    return stream, text


CONVERSION = re.compile(r"%([-+ #0']*)(\*|\d*)(\.\*|\.\d*|)(hh|h|ll|l|j|z|t|L|)(.?)", re.DOTALL)
_INTEGER_LETTERS = "diuoxXbB"


@record
class Conversion:
    """A directive such as `%-8.3lf`. The width and the precision are digits, `*` or empty."""

    flags: str
    width: str
    precision: str
    length: str
    letter: str

    @staticmethod
    @lru_cache(1024)
    def read(text: str) -> Conversion:
        found = CONVERSION.fullmatch(text)
        assert found
        flags, width, precision, length, letter = found.groups()
        return Conversion(flags, width, precision and (precision[1:] or "0"), length, letter)

    def __str__(self) -> str:
        precision = self.precision and f".{self.precision}"
        return f"%{self.flags}{self.width}{precision}{self.length}{self.letter}"

    @property
    def is_integer(self) -> bool:
        return self.letter in tuple(_INTEGER_LETTERS)

    @property
    def is_float(self) -> bool:
        return self.letter in tuple("aAeEfFgG")

    @property
    def is_signed(self) -> bool:
        return self.letter in ("d", "i")

    @property
    def base(self) -> int:
        return {"o": 8, "x": 16, "b": 2}.get(self.letter.lower(), 10)

    @property
    def stars(self) -> int:
        return (self.width == "*") + (self.precision == "*")

    def canonical(self) -> Conversion:
        """One spelling for all that print alike, once an integer has been widened to 64 bits."""
        flags = "".join(flag for flag in "-+ #0" if flag in self.flags)
        return replace(self, flags=flags, length="", letter=self.letter.replace("i", "d"))

    def apply(self, numbers: Sequence[int]) -> str:
        """The text that glibc prints. `numbers` are the bits for each `*`, then of the value."""
        *stars, bits = numbers
        sizes = (as_signed(each, 32) for each in stars)
        width = next(sizes) if self.width == "*" else int(self.width or 0)
        precision = next(sizes) if self.precision == "*" else int(self.precision or -1)
        if self.letter == "c":
            prefix, digits, takes_zeros = "", chr(bits), False
        elif self.letter == "p":
            prefix, digits, takes_zeros = "", f"{bits:#x}" if bits else "(nil)", False
        elif self.is_float:
            prefix, digits, takes_zeros = self._float(bits, precision)
        else:
            prefix, digits, takes_zeros = self._integer(bits, precision)
        if "-" in self.flags or width < 0:
            return (prefix + digits).ljust(abs(width))
        if "0" in self.flags and takes_zeros:
            return prefix + digits.rjust(width - len(prefix), "0")
        return (prefix + digits).rjust(width)

    def sign(self, is_negative: bool) -> str:
        return "-" if is_negative else "+" if "+" in self.flags else " " * (" " in self.flags)

    def _integer(self, bits: int, precision: int) -> tuple[str, str, bool]:
        """What comes before any padding with zeros, what comes after, and whether it is allowed."""
        number = as_signed(bits, 64) if self.is_signed else bits
        digits = format(abs(number), "d" if self.base == 10 else self.letter.replace("B", "b"))
        digits = (digits if number or precision else "").zfill(precision)
        prefix = self.sign(number < 0) if self.is_signed else ""
        if "#" in self.flags and self.base == 8:
            digits = "0" + digits.removeprefix("0")
        elif "#" in self.flags and self.base != 10 and number:
            prefix = f"0{self.letter}"
        return prefix, digits, precision < 0

    def _float(self, bits: int, precision: int) -> tuple[str, str, bool]:
        size, prefix = abs(value_of(bits, 64)), self.sign(bits >> 63 == 1)
        letter, has_point = self.letter.lower(), "#" in self.flags
        if not math.isfinite(size):
            digits = str(size)
        elif letter == "a":
            prefix, digits = prefix + "0x", _hexadecimal(size, precision, has_point)
        else:
            digits = f"%{'#' * has_point}.{6 if precision < 0 else precision}{letter}" % size
        if self.letter.isupper():
            prefix, digits = prefix.upper(), digits.upper()
        return prefix, digits, math.isfinite(size)


def _hexadecimal(size: float, precision: int, has_point: bool) -> str:
    mantissa, exponent = size.hex().removeprefix("0x").split("p")
    whole, fraction = mantissa.split(".")
    if precision < 0:
        fraction = fraction.rstrip("0")
    else:
        exact = Fraction(int(whole + fraction, 16), 16 ** len(fraction))
        digits = f"{round(exact * 16**precision):0{precision + 1}x}"
        whole, fraction = digits[0], digits[1:]
    return f"{whole}{'.' * (has_point or bool(fraction))}{fraction}p{exponent}"


def rendered(text: str, numbers: Sequence[int]) -> str:
    """What an event writes, given the text in its name and its arguments."""
    return Conversion.read(text).apply(numbers) if numbers else text


def quoted(text: str) -> str:
    """As a string in C. Bytes that spell a printable character in UTF-8 are shown as that."""
    escapes = {"\n": r"\n", "\t": r"\t", "\r": r"\r", "\0": r"\0", "\\": r"\\", '"': r"\""}

    def shown(character: str) -> str:
        codes = "".join(f"\\x{byte:02x}" for byte in character.encode(errors="surrogateescape"))
        return escapes.get(character) or (character if character.isprintable() else codes)

    return f'"{"".join(map(shown, text.encode("latin-1").decode(errors="surrogateescape")))}"'
