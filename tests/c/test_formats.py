"""printf's conversions and the reading of numbers, against this machine's own C library."""

import ctypes
import platform
import random
from itertools import product

import pytest

from ukernel.ir.floats import bits_of, value_of
from ukernel.ir.target import c_scanning
from ukernel.semantics.output import Conversion

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="we follow glibc")

FIELDS = [
    "".join(parts)
    for parts in product(
        ["", "-", "+", " ", "#", "0", "-0", "+0", "#0", "+ ", "-#"],
        ["", "1", "7", "30"],
        ["", ".", ".0", ".1", ".5", ".20"],
    )
]
INTEGERS = [0, 1, -1, 8, 255, -4096, 10**10, 2**63 - 1, -(2**63)]
FLOATS = [0.0, -0.0, 0.5, 1.5, 2.5, -0.1, 9.9999995, 1e-5, 123456.0, 1e21, 5e-324, 1.97, 1.7e308]
_TEXTS = """0 -0 +7 12x x - 0x 0x1F 0X1g 017 089 1e3 1e 1e+ .5 5. . -.e1 1.5e-3z 0x1.8p1 0x.p1
    inf -Infinity infi nan 1e999 1e-999 zz 16777217 0.1"""
TEXTS = ["", *_TEXTS.split()]


def native_text(format, *arguments):
    room = ctypes.create_string_buffer(1024)
    ctypes.CDLL(None).snprintf(room, ctypes.c_size_t(len(room)), format.encode(), *arguments)
    return room.value.decode()


@pytest.mark.parametrize("letter", "diuoxX")
def test_integers_print_as_they_do_natively(letter):
    for field, number in product(FIELDS, INTEGERS):
        format = f"%{field}l{letter}"
        ours = Conversion.read(format).canonical().apply([number % 2**64])
        assert ours == native_text(format, ctypes.c_long(number)), (format, number)


@pytest.mark.parametrize("letter", "fFeEgGaA")
def test_floats_print_as_they_do_natively(letter):
    dice = random.Random(letter)
    patterns = [bits_of(each, 64) for each in (*FLOATS, float("inf"), float("nan"))]
    for field in FIELDS:
        for bits in (*patterns, dice.getrandbits(64), 2**64 - 1):
            format = f"%{field}{letter}"
            native = native_text(format, ctypes.c_double(value_of(bits, 64)))
            assert Conversion.read(format).canonical().apply([bits]) == native, (format, bits)


def test_a_star_may_be_negative():
    for width, precision in product([-6, 0, 6], [-1, 0, 3]):
        ours = Conversion.read("%0*.*d").apply([width % 2**32, precision % 2**32, 42])
        assert ours == native_text("%0*.*d", width, precision, 42)


def native_number(name, type, text, *more):
    function, room = getattr(ctypes.CDLL(None), name), ctypes.create_string_buffer(text.encode())
    function.restype, end = type, ctypes.c_void_p()
    return function(room, ctypes.byref(end), *more), end.value - ctypes.addressof(room)


def test_numbers_are_read_as_they_are_natively():
    for text, base in product(TEXTS, [0, 2, 8, 10, 16, 36]):
        native = native_number("strtol", ctypes.c_long, text, base)
        assert c_scanning.read_integer(text, base) == native, (text, base)
    for text, (name, type) in product(
        TEXTS, [("strtod", ctypes.c_double), ("strtof", ctypes.c_float)]
    ):
        width = 8 * ctypes.sizeof(type)
        number, length = native_number(name, type, text)
        assert c_scanning.read_float(text, width)[:2] == (bits_of(number, width), length), text
