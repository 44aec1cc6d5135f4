"""How C's library reads text: the formats of scanf, and the numbers of strtol and strtod.

Each character of a text stands for one byte.
"""

import re
import string
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from ukernel.ir.floats import bits_of, infinity, nan

SPACES = " \t\n\v\f\r"
END_OF_FILE = -1
_EVERY_BYTE = "".join(map(chr, range(256)))
_DIRECTIVE = re.compile(
    r"%(\*?)(\d{0,9})(hh|h|ll|l|j|z|t|L|)(\[\^?\]?[^\]]*\]|.?)|[^%]", re.DOTALL | re.ASCII
)
_INTEGER_WIDTHS = {"hh": 8, "h": 16, "": 32}
_BASES = {"d": 10, "u": 10, "i": 0, "o": 8, "x": 16, "X": 16}
_FLOAT = re.compile(
    r"""([-+]?) (?: (inf(?:inity)?) | (nan(?:\(\w*\))?)
        | 0x (?=\.?[\da-f]) ([\da-f]*) \.? ([\da-f]*) (?: p([-+]?\d+) )?
        | (?=\.?\d) (\d*) \.? (\d*) (?: e([-+]?\d+) )? )""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
# Beyond this, an exponent gives zero or infinity.
_LARGEST_EXPONENT = 5000


def after_spaces(text: str, start: int = 0) -> int:
    return len(text) - len(text[start:].lstrip(SPACES))


def read_integer(text: str, base: int) -> tuple[int, int]:
    """The integer at the start of the text, and its length there. That is 0 if there is none."""
    sign = text[:1] if text[:1] in ("-", "+") else ""
    start = len(sign)
    if base in (0, 16) and re.match("0[xX][0-9a-fA-F]", text[start:]):
        base, start = 16, start + 2
    base = base or (8 if text[start : start + 1] == "0" else 10)
    allowed = (string.digits + string.ascii_lowercase)[:base]
    digits = text[start:][: len(text[start:]) - len(text[start:].lstrip(allowed + allowed.upper()))]
    number = 0
    for digit in digits:
        number = number * base + int(digit, base)
    return -number if sign == "-" else number, start + len(digits) if digits else 0


def read_float(text: str, width: int) -> tuple[int, int, bool]:
    """The same for the bits of a float. It also says whether the number is out of range."""
    if not (found := _FLOAT.match(text)):
        return 0, 0, False
    sign, is_infinite, is_nan = (found[1] == "-") << width - 1, found[2], found[3]
    if is_infinite or is_nan:
        return sign | (nan(width) if is_nan else infinity(width)), found.end(), False
    base, radix, at = (10, 10, 7) if found[4] is None else (16, 2, 4)
    whole, fraction, power = found[at], found[at + 1], read_integer(found[at + 2] or "", 10)[0]
    scale = Fraction(radix) ** max(-_LARGEST_EXPONENT, min(power, _LARGEST_EXPONENT))
    exact = Fraction(read_integer(whole + fraction, base)[0], base ** len(fraction)) * scale
    bits = bits_of(exact, width)
    is_tiny = exact != 0 and not bits & infinity(width)
    return sign | bits, found.end(), is_tiny or bits == infinity(width)


class Directive(NamedTuple):
    """One part of a format: a character to match, or a conversion such as `%5ld`."""

    text: str
    # It is empty for a character, and "[" for a set.
    letter: str = ""
    length: str = ""
    most: int | None = None
    is_stored: bool = False

    @property
    def kind(self) -> str | None:
        """What it reads: "int", "long", "float", "double" or "char". None if we do not know."""
        if self.letter in _BASES and self.length != "L":
            return "int" if self.length in _INTEGER_WIDTHS else "long"
        if self.letter in tuple("aAeEfFgG"):
            return {"": "float", "l": "double"}.get(self.length)
        is_text = self.letter in ("c", "s") or (self.letter == "[" and self.text[-1] == "]")
        return "char" if is_text and not self.length else None

    @property
    def width(self) -> int:
        """The bits of the number that it stores."""
        return 32 if self.kind == "float" else _INTEGER_WIDTHS.get(self.length, 64)

    @property
    def members(self) -> str:
        """The characters that it takes, if it reads text."""
        listed = SPACES if self.letter == "s" else self.text.partition("[")[2][:-1]
        is_negated = self.letter != "[" or listed.startswith("^")
        listed = re.sub(
            r"(.)-(.)",
            lambda ends: _EVERY_BYTE[ord(ends[1]) : ord(ends[2]) + 1] or ends[0],
            listed.removeprefix("^"),
            flags=re.DOTALL,
        )
        return "".join(each for each in _EVERY_BYTE if (each in listed) != is_negated)


@lru_cache(256)
def directives_of(format: str) -> list[Directive]:
    found = []
    for each in _DIRECTIVE.finditer(format):
        if each[0] == "%%":
            found += [Directive(" "), Directive("%")]
        elif each[0].startswith("%"):
            letter = each[4][:1] or "?"
            most = int(each[2] or 0) or (1 if letter == "c" else None)
            found.append(Directive(each[0], letter, each[3], most, is_stored=not each[1]))
        else:
            found.append(Directive(each[0]))
    return found


class Scanned(NamedTuple):
    """What one call of scanf does."""

    result: int
    # The bits of each number, and each byte of a text. A text that is shorter than its field ends
    # in END_OF_FILE.
    numbers: tuple[int, ...]
    end: int
    # An integer did not fit in its variable, which is UB.
    overflows: bool = False


@lru_cache(256)
def scan(format: str, text: str, at: int = 0) -> Scanned:
    count, numbers = 0, list[int]()
    for directive in directives_of(format):
        if directive.text in SPACES or directive.letter not in ("", "c", "["):
            at = after_spaces(text, at)
        if directive.text in SPACES:
            continue
        if at == len(text):
            return Scanned(count or END_OF_FILE, tuple(numbers), at)
        own, length = _field(directive, text[at:][: directive.most])
        if not length:
            break
        at += length
        if directive.is_stored:
            size = 1 << directive.width
            highest = size // 2 if directive.letter in "di" else size
            if directive.letter in _BASES and not -highest <= own[0] < highest:
                return Scanned(count, tuple(numbers), at, overflows=True)
            count, numbers = count + 1, numbers + own
    return Scanned(count, tuple(numbers), at)


def _field(directive: Directive, text: str) -> tuple[list[int], int]:
    """The numbers for one directive, and how many bytes it takes. That is 0 if it fails."""
    if not directive.letter:
        return [], int(text.startswith(directive.text))
    if directive.letter in _BASES:
        number, length = read_integer(text, _BASES[directive.letter])
        return [number], length
    if directive.kind != "char":
        number, length, _ = read_float(text, directive.width)
        return [number], length
    length = len(text) - len(text.lstrip(directive.members))
    is_short = length != directive.most
    if is_short and directive.letter == "c":
        return [], 0
    return [*map(ord, text[:length]), *[END_OF_FILE] * is_short], length


def pack(text: str) -> int:
    """A string as one number, with its first byte highest."""
    return int.from_bytes(text.encode("latin-1"), "big")


def unpack(number: int) -> str:
    return number.to_bytes((number.bit_length() + 7) // 8, "big").decode("latin-1")
