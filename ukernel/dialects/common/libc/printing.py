"""printf, puts and their kin.

A format is taken apart when the steps are written. A call first checks all its arguments and only
then writes, so a call that has UB prints nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial

from ukernel.analysis.calls import promises_of_call
from ukernel.dialects.common.libc.call import NOT_NEGATIVE, Call, V, defines
from ukernel.ir.promises import Exits
from ukernel.ir.queries import module_of
from ukernel.ir.target.c_library import string_in
from ukernel.ir.target.c_scanning import pack
from ukernel.ir.target.c_variables import ALL_MESSAGES, ERRNO, ERROR_MESSAGES, MESSAGES
from ukernel.ir.types import I1, I8, I32, I64, POINTER, FloatType, Type
from ukernel.records import record
from ukernel.semantics import formulas
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory import access, addresses
from ukernel.semantics.output import CONVERSION, Conversion, rendered, writing

_WIDEST_FIELD = 4095
_TYPE_NAMES = {I32: "an int", I64: "a long", FloatType(64): "a double", POINTER: "a pointer"}
_NARROW = {"hh": 8, "h": 16}


# The pieces of what a call writes


@record
class Text:
    """Literal text; or a conversion, if it has operands."""

    text: str
    operands: Sequence[V] = ()


@record
class Run:
    """So many bytes from memory; or so many spaces, if there is no pointer."""

    count: V
    pointer: V | None = None
    # The most bytes that were read to find the count, if a precision limits them.
    limit: V | None = None


Piece = Text | Run


def string(c: Call, pointer: V) -> Piece:
    text = c.constant_text(pointer)
    return Run(c.length(pointer), pointer) if text is None else Text(text)


def write(c: Call, pieces: Sequence[Piece], stream: str) -> V:
    """Prints the pieces, and gives the number of bytes as an int."""
    # Output may block for good, so later UB does not erase it.
    exits = Exits.NO_UNWIND | Exits.of(promises_of_call(c.site.op).whole)
    for piece in pieces:
        if isinstance(piece, Run):
            with c.each(piece.count) as index:
                c.flow.emit(writing(stream, "%c"), [_byte(c, piece, index)], exits)
        elif piece.text:
            c.flow.emit(writing(stream, piece.text), piece.operands, exits)
    return c.resize(_total(c, pieces), I32)


def _write_to_memory(c: Call, pieces: Sequence[Piece], to: V, size: V | None) -> V:
    """Stores the pieces as a string, cut to fit in `size` bytes. Gives their whole length."""
    total = _total(c, pieces)
    with c.flow.only_if(c.test(formulas.is_nonzero, size or c.number(1))):
        kept = c.least(total, c.add(size, -1)) if size else total
        c.require(to, c.add(kept, 1), writes=True)
        for piece in pieces:
            if isinstance(piece, Run) and piece.pointer:
                c.require_apart(
                    to, c.add(kept, 1), piece.pointer, c.bytes_read(piece.count, piece.limit)
                )
        start = c.number(0)
        for piece in pieces:
            length = _length(c, piece)
            count = c.least(length, c.subtract(kept, start))
            with c.counting(limits=[length, count]) as loop:
                (index,) = loop.values
                c.store(_byte(c, piece, index), c.at(to, c.add(start, index)))
                loop.repeat(c.add(index, 1))
            start = c.add(start, count)
        c.store(c.number(0, I8), c.at(to, kept))
    return c.resize(total, I32)


def _byte(c: Call, piece: Piece, index: V) -> V:
    if isinstance(piece, Run):
        return c.load(piece.pointer, index) if piece.pointer else c.number(ord(" "), I8)
    if piece.text == "%c" and piece.operands:
        return piece.operands[0]
    return c.in_python(partial(_byte_of, piece.text), [index, *piece.operands], I8)[0]


@lru_cache(256)
def _byte_of(text: str, index: int, *numbers: int) -> list[int]:
    return [pack(rendered(text, numbers)[index : index + 1])]


def _total(c: Call, pieces: Sequence[Piece]) -> V:
    total = c.number(0)
    for piece in pieces:
        total = c.add(total, _length(c, piece))
    return total


def _length(c: Call, piece: Piece) -> V:
    if isinstance(piece, Run):
        return piece.count
    if not piece.operands:
        return c.number(len(piece.text))
    conversion = Conversion.read(piece.text)
    if conversion.letter == "c" and not conversion.stars:
        return c.number(len(conversion.apply([0])))
    if conversion.is_integer and not conversion.stars:
        return c.compute(I64, _length_of_integer, *piece.operands, conversion=conversion)
    return c.in_python(lambda *each: [len(conversion.apply(each))], piece.operands, I64)[0]


def _length_of_integer(m: Machine, number: Bits, *, conversion: Conversion) -> Bits:
    """It depends only on the sign and the number of digits, so the solver can follow it."""
    length = number.like(len(conversion.apply([0])))
    for sign in (1, -1) if conversion.is_signed else (1,):
        size, power = number * sign, 1
        has_sign = number.is_negative == int(sign < 0) if conversion.is_signed else number != 0
        while power < 1 << 64 - conversion.is_signed:
            own = len(conversion.apply([sign * power % (1 << 64)]))
            length = choose(has_sign & (size >= power), length.like(own), length)
            power *= conversion.base
    return length


# Formats


class BadFormat(Exception):
    """The format and the arguments do not fit. That is UB, unless we only do not model them."""

    def __init__(self, reason: str, *, is_ub: bool = True) -> None:
        self.reason, self.is_ub = reason, is_ub


def with_format(c: Call, pointer: V, act: Callable[[str], V], otherwise: Callable[[], V]) -> V:
    """Acts on the text of a format, which gives an int.

    A format that is no literal is compared with each string of the module that could be one.
    """
    flow = c.flow

    def checked(format: str) -> V:
        try:
            return act(format)
        except BadFormat as bad:
            (flow.ub_if if bad.is_ub else flow.give_up_if)(c.number(1, I1), bad.reason)
            return c.number(0, I32)

    if (text := c.constant_text(pointer)) is not None:
        return checked(text)
    strings = filter(None, map(string_in, module_of(c.site.op).globals.values()))
    formats = sorted({each[:-1].decode("latin-1") for each in strings if b"%" in each})
    packed = c.packed(pointer, 1 + max(map(len, formats))) if formats else None

    def among(formats: Sequence[str]) -> V:
        if not formats or not packed:
            return otherwise()
        is_it = c.test(formulas.are_equal, packed, c.number(pack(formats[0]), packed.type))
        return flow.either(is_it, lambda: [checked(formats[0])], lambda: [among(formats[1:])])[0]

    return among(formats)


def _formatted(c: Call, format: V, given: Sequence[V], use: Callable[[Sequence[Piece]], V]) -> V:
    def without_conversions() -> V:
        count = c.length(format)
        sign = c.first(lambda at: c.test(lambda m, b: b == ord("%"), c.load(format, at)), count)
        has_one = c.test(lambda m, sign, count: sign < count, sign, count)
        c.flow.give_up_if(has_one, f"the format of {c.name} is made while the program runs")
        return use([Run(count, format)])

    def convert(text: str) -> V:
        return use(list(_pieces(c, text, iter(given))))

    return with_format(c, format, convert, without_conversions)


def _pieces(c: Call, format: str, given: Iterator[V]) -> Iterator[Piece]:
    end = 0
    for found in CONVERSION.finditer(format):
        yield Text(format[end : found.start()])
        end = found.end()
        if found[0] == "%%":
            yield Text("%")
        else:
            yield from _converted(c, Conversion.read(found[0]), given)
    yield Text(format[end:])


def _converted(c: Call, conversion: Conversion, given: Iterator[V]) -> Iterator[Piece]:
    wanted = _type_for(c, conversion)
    *stars, value = [_next(c, conversion, given, t) for t in [I32] * conversion.stars + [wanted]]
    too_wide = f"a field of {c.name} is over {_WIDEST_FIELD:,} bytes wide"
    sizes = (size for size in (conversion.width, conversion.precision) if size.isdigit())
    if any(len(size) > 9 or int(size) > _WIDEST_FIELD for size in sizes):
        raise BadFormat(too_wide, is_ub=False)
    for star in stars[: 1 if conversion.width == "*" else 0] if conversion.letter == "s" else stars:
        c.flow.give_up_if(
            c.test(lambda m, n: n + _WIDEST_FIELD > 2 * _WIDEST_FIELD, star), too_wide
        )
    if conversion.letter == "s":
        yield from _padded(c, conversion, stars, value)
        return
    if conversion.letter == "p":
        value = addresses.to_integer(c.flow, value, I64)
    elif conversion.letter == "c":
        value = c.resize(value, I8)
    elif conversion.is_integer:
        bits = _NARROW.get(conversion.length, 64)
        value = c.compute(I64, _widened, value, bits=bits, signed=conversion.is_signed)
    yield Text(str(conversion.canonical()), [*stars, value])


def _widened(m: Machine, number: Bits, *, bits: int, signed: bool) -> Bits:
    low = number.resize(min(bits, number.width))
    return low.signed_resize(64) if signed else low.resize(64)


def _type_for(c: Call, conversion: Conversion) -> Type:
    letter, length = conversion.letter, conversion.length
    if letter + length in ("cl", "sl") or letter in tuple("$nmCSq") or length == "L":
        raise BadFormat(f"{c.name} is given the conversion {conversion}", is_ub=False)
    if conversion.is_integer:
        return I32 if length in ("", *_NARROW) else I64
    if conversion.is_float and length in ("", "l"):
        return FloatType(64)
    if letter in ("c", "s", "p") and not length:
        return I32 if letter == "c" else POINTER
    raise BadFormat(f"the format of {c.name} has {conversion}, which is no conversion")


def _next(c: Call, conversion: Conversion, given: Iterator[V], wanted: Type) -> V:
    if (value := next(given, None)) is None:
        raise BadFormat(f"{c.name} has no argument for {conversion}")
    if value.type != wanted:
        names = (
            _TYPE_NAMES[wanted],
            _TYPE_NAMES.get(value.type, f"an argument of type {value.type}"),
        )
        raise BadFormat(f"{conversion} in {c.name} needs {names[0]}, but is given {names[1]}")
    if conversion.letter == "p" and c.site.prototype.rest and not c.site.given_away:
        raise BadFormat(f"{c.name} has %p in a format that is no literal", is_ub=False)
    c.flow.require_number(value, f"the argument for {conversion} in {c.name} is {{}}")
    return value


def _padded(c: Call, conversion: Conversion, stars: Sequence[V], pointer: V) -> list[Piece]:
    """The pieces of a %s. With a precision, the array need not hold a zero."""
    text, is_left = c.constant_text(pointer), "-" in conversion.flags
    if text is not None and not stars:
        pad = str.ljust if is_left else str.rjust
        return [
            Text(pad(text[: int(conversion.precision or len(text))], int(conversion.width or 0)))
        ]
    limit = c.number(int(conversion.precision)) if conversion.precision.isdigit() else None
    # A negative precision counts as none, and so becomes a limit that is never reached.
    limit = c.resize(stars[-1], I64, signed=True) if conversion.precision == "*" else limit
    run = Run(c.length(pointer, limit), pointer, limit)
    if not conversion.width:
        return [run]
    width = stars[0] if conversion.width == "*" else c.number(int(conversion.width), I32)
    before, after = c.flow.compute(_padding, [width, run.count], I64, I64, is_left=is_left)
    if conversion.width == "*":
        return [Run(before), run, Run(after)]
    return [run, Run(after)] if is_left else [Run(before), run]


def _padding(m: Machine, width: Bits, count: Bits, *, is_left: bool) -> tuple[Bits, Bits]:
    size = choose(width.is_negative, -width, width).resize(64)
    spaces, follow = choose(size > count, size - count, 0), width.is_negative | int(is_left)
    return choose(~follow, spaces, 0), choose(follow, spaces, 0)


# The functions


@defines("printf")
def printf(c: Call, format: V, *given: V) -> V:
    return _formatted(c, format, given, lambda pieces: write(c, pieces, "stdout"))


def _write_to_file(c: Call, file: V, pieces: Sequence[Piece]) -> V:
    c.require_stream(file, ["stdout", "stderr"])
    is_usual = c.is_stream(file, ["stdout"])
    ways = (lambda: [write(c, pieces, "stdout")]), (lambda: [write(c, pieces, "stderr")])
    return c.flow.either(is_usual, *ways)[0]


@defines("fprintf")
def fprintf(c: Call, file: V, format: V, *given: V) -> V:
    return _formatted(c, format, given, partial(_write_to_file, c, file))


@defines("sprintf")
def sprintf(c: Call, to: V, format: V, *given: V) -> V:
    return _formatted(c, format, given, lambda pieces: _write_to_memory(c, pieces, to, None))


@defines("snprintf")
def snprintf(c: Call, to: V, size: V, format: V, *given: V) -> V:
    if room := c.argument("room"):
        c.require_room(size, room)
    return _formatted(c, format, given, lambda pieces: _write_to_memory(c, pieces, to, size))


@defines("puts")
def puts(c: Call, text: V) -> V:
    return c.unspecified(write(c, [string(c, text), Text("\n")], "stdout"), NOT_NEGATIVE)


@defines("fputs")
def fputs(c: Call, text: V, file: V) -> V:
    return c.unspecified(_write_to_file(c, file, [string(c, text)]), NOT_NEGATIVE)


@defines("putchar putc fputc")
def putc(c: Call, character: V, file: V | None = None) -> V:
    byte = c.resize(character, I8)
    if file:
        _write_to_file(c, file, [Text("%c", [byte])])
    else:
        write(c, [Text("%c", [byte])], "stdout")
    return c.resize(byte, I32)


@defines("fwrite")
def fwrite(c: Call, source: V, each: V, count: V, file: V) -> V:
    size = c.compute(I64, formulas.product, each, count)
    if each in c.constants and count in c.constants:
        size = c.number(c.constants[each] * c.constants[count])
    text = c.constant_text(source)
    if text is not None and size in c.constants and c.constants[size] <= len(text):
        _write_to_file(c, file, [Text(text[: c.constants[size]])])
    else:
        with c.each(size) as index:
            c.load(source, index)
        _write_to_file(c, file, [Run(size, source)])
    return c.flow.select(c.test(formulas.is_nonzero, size), count, size)


# Errors


@defines("errno_location")
def errno_location(c: Call) -> V:
    return access.address_of(c.flow, ERRNO)


@defines("strerror")
def strerror(c: Call, error: V) -> V:
    start = c.compute(I64, _start_of_message, error)
    is_unknown = c.test(lambda m, start: start.is_negative, start)
    c.flow.give_up_if(is_unknown, f"{c.name} needs the message of a rare error")
    return c.at(access.address_of(c.flow, MESSAGES), start)


def _start_of_message(m: Machine, error: Bits) -> Bits:
    start = error.resize(64) | -1
    for number, message in ERROR_MESSAGES.items():
        start = choose(error == number, start.like(ALL_MESSAGES.index(message)), start)
    return start


@defines("perror")
def perror(c: Call, prefix: V) -> None:
    flow = c.flow
    message = string(c, strerror(c, c.load(errno_location(c), c.number(0), I32)))
    (count,) = flow.either(c.is_null(prefix), lambda: [c.number(0)], lambda: [c.length(prefix)])
    with flow.only_if(c.test(formulas.is_nonzero, count)):
        write(c, [Run(count, prefix), Text(": ")], "stderr")
    write(c, [message, Text("\n")], "stderr")
