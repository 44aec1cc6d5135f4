"""The functions of <string.h>. Each reads no further than C lets it, and all else is UB."""

from ukernel.dialects.common import heap
from ukernel.dialects.common.libc.call import ANY_BUT_ZERO, SAME_SIGN, Call, V, defines, is_zero
from ukernel.ir.target.c_variables import NEXT_TOKEN
from ukernel.ir.types import I8, I32, I64, POINTER
from ukernel.semantics import formulas
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory import access

# Copying


@defines("memcpy mempcpy memmove")
def memcpy(c: Call, to: V, source: V, size: V) -> V:
    if c.name != "memmove":
        c.require_apart(to, size, source, size)
    c.move(to, source, size)
    return c.at(to, size) if c.name == "mempcpy" else to


@defines("memset")
def memset(c: Call, to: V, byte: V, size: V) -> V:
    c.fill(to, c.resize(byte, I8), size)
    return to


@defines("bzero")
def bzero(c: Call, to: V, size: V) -> None:
    c.fill(to, c.number(0, I8), size)


@defines("strcpy stpcpy")
def strcpy(c: Call, to: V, source: V) -> V:
    length = c.length(source)
    memcpy(c, to, source, c.add(length, 1))
    return c.at(to, length) if c.name == "stpcpy" else to


@defines("strncpy stpncpy")
def strncpy(c: Call, to: V, source: V, size: V) -> V:
    """It writes just `size` bytes, so a long string is left without its zero."""
    length = c.length(source, size)
    c.require_apart(to, size, source, c.bytes_read(length, size))
    c.move(to, source, length)
    c.fill(c.at(to, length), c.number(0, I8), c.subtract(size, length))
    return c.at(to, length) if c.name == "stpncpy" else to


@defines("strcat strncat")
def strcat(c: Call, to: V, source: V, limit: V | None = None) -> V:
    start, length = c.length(to), c.length(source, limit)
    end = c.add(start, length)
    c.require_apart(to, c.add(end, 1), source, c.bytes_read(length, limit))
    c.move(c.at(to, start), source, length)
    c.store(c.number(0, I8), c.at(to, end))
    return to


@defines("strdup strndup")
def strdup(c: Call, source: V, limit: V | None = None) -> V:
    length = c.length(source, limit)
    (copy,) = heap.malloc(c.flow, c.add(length, 1))
    with c.flow.only_if(c.test(is_zero, c.is_null(copy))):
        c.move(copy, source, length)
        c.store(c.number(0, I8), c.at(copy, length))
    return copy


# Comparing


def lowered(m: Machine, character: Bits) -> Bits:
    return choose(character - ord("A") < 26, character + 32, character)


def _difference(c: Call, a: V, b: V, limit: V | None, *, ends_at_zero: bool) -> V:
    """The first two bytes that differ, subtracted; or 0."""
    limits = [limit, *map(c.size_if_literal, (a, b) if ends_at_zero else ())]
    with c.counting(c.number(0, I32), c.number(1, I8), limits=limits) as loop:
        index, difference, last = loop.values
        loop.leave_unless(c.test(lambda m, d, last: (d == 0) & (last != 0), difference, last))
        pair = [c.load(each, index) for each in (a, b)]
        pair = [c.compute(I8, lowered, byte) for byte in pair] if "case" in c.name else pair
        apart = c.compute(I32, lambda m, a, b: a.resize(32) - b.resize(32), *pair)
        loop.repeat(c.add(index, 1), apart, pair[0] if ends_at_zero else last)
    return difference


@defines("strcmp strncmp strcoll strcasecmp strncasecmp")
def strcmp(c: Call, a: V, b: V, limit: V | None = None) -> V:
    return c.unspecified(_difference(c, a, b, limit, ends_at_zero=True), SAME_SIGN)


@defines("memcmp bcmp")
def memcmp(c: Call, a: V, b: V, size: V) -> V:
    """Both must have all of the bytes, even if the first ones differ."""
    with c.flow.only_if(c.test(formulas.is_nonzero, size)):
        c.require(a, size)
        c.require(b, size)
    difference = _difference(c, a, b, size, ends_at_zero=False)
    return c.unspecified(difference, SAME_SIGN if c.name == "memcmp" else ANY_BUT_ZERO)


# Searching


@defines("strlen strnlen")
def strlen(c: Call, string: V, limit: V | None = None) -> V:
    return c.length(string, limit)


@defines("wcslen")
def wcslen(c: Call, string: V) -> V:
    return c.first(lambda at: c.is_end(string, c.compute(I64, lambda m, at: at * 4, at), I32))


def _is_below(c: Call, index: V, limit: V) -> V:
    return c.test(lambda m, index, limit: index < limit, index, limit)


@defines("memchr")
def memchr(c: Call, start: V, character: V, size: V) -> V:
    byte = c.resize(character, I8)
    index = c.first(lambda at: c.test(formulas.are_equal, c.load(start, at), byte), size)
    return c.at_if(_is_below(c, index, size), start, index)


@defines("memrchr")
def memrchr(c: Call, start: V, character: V, size: V) -> V:
    byte, last = c.resize(character, I8), c.add(size, -1)

    def is_it(back: V) -> V:
        return c.test(formulas.are_equal, c.load(start, c.subtract(last, back)), byte)

    back = c.first(is_it, size)
    return c.at_if(_is_below(c, back, size), start, c.subtract(last, back))


@defines("strchr")
def strchr(c: Call, string: V, character: V) -> V:
    """The terminating zero can be found too."""
    byte = c.resize(character, I8)
    index = c.first(
        lambda at: c.test(lambda m, a, b: (a == b) | (a == 0), c.load(string, at), byte),
        c.size_if_literal(string),
    )
    return c.at_if(c.test(formulas.are_equal, c.load(string, index), byte), string, index)


@defines("strrchr")
def strrchr(c: Call, string: V, character: V) -> V:
    return memrchr(c, string, character, c.add(c.length(string), 1))


def span(c: Call, string: V, members: V, *, are_in: bool) -> V:
    """How many bytes at the start of a string all are among the members, or all are not."""
    count = c.length(members)

    def ends_it(index: V) -> V:
        byte = c.load(string, index)
        place = c.first(lambda at: c.test(formulas.are_equal, c.load(members, at), byte), count)
        is_in = _is_below(c, place, count)
        return c.test(lambda m, byte, is_in: (byte == 0) | (is_in != int(are_in)), byte, is_in)

    return c.first(ends_it)


@defines("strspn strcspn")
def strspn(c: Call, string: V, members: V) -> V:
    return span(c, string, members, are_in=c.name == "strspn")


@defines("strpbrk")
def strpbrk(c: Call, string: V, members: V) -> V:
    index = span(c, string, members, are_in=False)
    return c.at_if(c.test(formulas.is_nonzero, c.load(string, index)), string, index)


@defines("strstr")
def strstr(c: Call, string: V, part: V) -> V:
    size = c.length(part)

    def begins_at(index: V) -> V:
        return c.test(is_zero, _difference(c, c.at(string, index), part, size, ends_at_zero=True))

    def ends_search(index: V) -> V:
        return c.test(
            lambda m, hit, byte: hit | (byte == 0), begins_at(index), c.load(string, index)
        )

    index = c.first(ends_search)
    return c.at_if(begins_at(index), string, index)


@defines("strtok")
def strtok(c: Call, string: V, separators: V) -> V:
    """With null, it goes on where it stopped."""
    flow, state = c.flow, access.address_of(c.flow, NEXT_TOKEN)
    rest = flow.select(c.is_null(string), access.read(flow, state, POINTER, 8), string)
    flow.require_number(rest, "strtok goes on in a string that is {}")
    token = c.at(rest, span(c, rest, separators, are_in=True))
    length = span(c, token, separators, are_in=False)
    is_cut = c.test(formulas.is_nonzero, c.load(token, length))
    with flow.only_if(is_cut):
        c.store(c.number(0, I8), c.at(token, length))
    access.write(flow, c.at(token, c.add(length, c.resize(is_cut, I64))), state, 8)
    return flow.select(c.test(formulas.is_nonzero, length), token, c.null())
