"""The functions that read: from the world, as getchar and rand do, or from a string.

What comes from the world is the answer to a call that ir/implied_calls.py makes up. So it is an
input, the same for both sides of a check.
"""

from collections.abc import Callable, Sequence
from functools import partial

from ukernel.dialects.common.heap import set_errno
from ukernel.dialects.common.libc.call import LONGEST_PARSED, Call, V, defines, is_zero
from ukernel.dialects.common.libc.printing import BadFormat, with_format
from ukernel.ir.implied_calls import WORLD_TYPES, world_call
from ukernel.ir.target import c_scanning as scanning
from ukernel.ir.target.c_scanning import END_OF_FILE, Directive, pack, unpack
from ukernel.ir.target.c_variables import ERANGE
from ukernel.ir.types import I1, I8, I32, I64, POINTER, IntegerType, Type, leaf_widths
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.machine import Machine


def _ask(c: Call, name: str, *operands: V) -> list[V]:
    return c.flow.perform(world_call(c.site.op, name), operands)


@defines("rand")
def rand(c: Call) -> V:
    return _ask(c, "rand")[0]


@defines("srand")
def srand(c: Call, seed: V) -> None:
    _ask(c, "srand", seed)


@defines("time")
def time(c: Call, to: V) -> V:
    (now,) = _ask(c, "time")
    with c.flow.only_if(c.test(is_zero, c.is_null(to))):
        c.store(now, to)
    return now


@defines("fflush")
def fflush(c: Call, file: V) -> V:
    """Output is never held back, so this shows nothing. But a pass must not drop it."""
    with c.flow.only_if(c.test(is_zero, c.is_null(file))):
        c.require_stream(file, ["stdout", "stderr"])
    _ask(c, "fflush")
    return c.number(0, I32)


@defines("setbuf setvbuf")
def setvbuf(c: Call, file: V, buffer: V, mode: V | None = None, size: V | None = None) -> V | None:
    """Demonstrations of UB turn buffering off, so that a crash loses no output. Ours is off."""
    c.require_stream(file, ["stdout", "stderr"])
    c.flow.give_up_if(c.test(is_zero, c.is_null(buffer)), f"{c.name} is given a buffer")
    if mode:
        c.flow.give_up_if(c.test(lambda m, mode: mode > 2, mode), "setvbuf is given no known mode")
    _ask(c, "fflush")
    return c.number(0, I32) if mode else None


@defines("getchar getc fgetc")
def getchar(c: Call, file: V | None = None) -> V:
    if file:
        c.require_stream(file, ["stdin"])
    return _ask(c, "getchar")[0]


@defines("fgets gets")
def fgets(c: Call, to: V, size: V | None = None, file: V | None = None) -> V:
    """gets drops the newline, and knows no limit."""
    flow = c.flow
    if size and file:
        c.require_stream(file, ["stdin"])
        is_small = c.test(lambda m, size: size.signed_less(2), size)
        flow.give_up_if(is_small, "fgets is given room for less than one character")
    with c.counting(c.number(0, I32)) as loop:
        count, last = loop.values
        loop.leave_unless(c.test(lambda m, last: (last != 10) & (last != END_OF_FILE), last))
        if size:
            loop.leave_unless(c.test(lambda m, n, size: n + 1 < size.resize(64), count, size))
        byte = getchar(c)
        ends = (END_OF_FILE, END_OF_FILE if size else ord("\n"))
        is_kept = c.test(lambda m, byte: (byte != ends[0]) & (byte != ends[1]), byte)
        with flow.only_if(is_kept):
            c.store(c.resize(byte, I8), c.at(to, count))
        loop.repeat(c.add(count, c.resize(is_kept, I64)), byte)
    has_line = c.test(lambda m, count, last: (count != 0) | (last != END_OF_FILE), count, last)
    with flow.only_if(has_line):
        c.store(c.number(0, I8), c.at(to, count))
    return flow.select(has_line, to, c.null())


# scanf


@defines("scanf")
def scanf(c: Call, format: V, *pointers: V) -> V:
    if c.constant_text(format) is None:
        raise c.site.op.not_modeled(f"{c.name} with a format that is no literal is not modeled.")

    def read(text: str) -> V:
        stored = _stored_by(c, text, pointers)
        (answer,) = _ask(c, "scanf", c.number(pack(text), IntegerType(8 * len(text) + 8)))
        most = c.number(len(stored), I32)
        count = c.compute(
            I32, lambda m, n, most: choose(n.signed_less(most), n, most), answer, most
        )
        _assign(c, stored, count, lambda kind, index: _ask(c, f"scanf.{kind}")[0])
        return count

    return with_format(c, format, read, c.null)


@defines("fscanf")
def fscanf(c: Call, file: V, format: V, *pointers: V) -> V:
    c.require_stream(file, ["stdin"])
    return scanf(c, format, *pointers)


@defines("sscanf")
def sscanf(c: Call, string: V, format: V, *pointers: V) -> V:
    packed = c.packed(string)

    def read(text: str) -> V:
        def outcome(packed: int) -> list[int]:
            scanned = scanning.scan(text, unpack(packed))
            return [scanned.result, scanned.overflows, scanned.end >= LONGEST_PARSED]

        def number(packed: int, index: int) -> Sequence[int]:
            return scanning.scan(text, unpack(packed)).numbers[index : index + 1] or [0]

        def next_number(kind: str, index: V) -> V:
            return c.in_python(number, [packed, index], WORLD_TYPES[f"scanf.{kind}"])[0]

        stored = _stored_by(c, text, pointers)
        count, overflows, is_long = c.in_python(outcome, [packed], I32, I1, I1)
        _require_short(c, is_long)
        c.flow.ub_if(overflows, "sscanf reads a number that does not fit in its variable")
        _assign(c, stored, count, next_number)
        return count

    def give_up() -> V:
        c.flow.give_up_if(c.number(1, I1), "the format of sscanf is made while the program runs")
        return c.number(0, I32)

    return with_format(c, format, read, give_up)


def _stored_by(c: Call, format: str, pointers: Sequence[V]) -> list[tuple[Directive, V]]:
    directives = scanning.directives_of(format)
    for each in directives:
        if each.letter and not each.kind:
            raise BadFormat(f"{c.name} is given the conversion {each.text}", is_ub=False)
    stored = [each for each in directives if each.is_stored]
    for each in stored[len(pointers) :]:
        raise BadFormat(f"{c.name} has no argument for {each.text}")
    for each, pointer in zip(stored, pointers, strict=False):
        if pointer.type != POINTER:
            raise BadFormat(f"{each.text} in {c.name} needs a pointer, but is given a number")
    return list(zip(stored, pointers, strict=False))


def _assign(
    c: Call, stored: Sequence[tuple[Directive, V]], count: V, next_number: Callable[[str, V], V]
) -> None:
    """Fills the first `count` variables. `next_number` is told how many it has given so far."""

    def fill(directive: Directive, pointer: V, taken: V) -> list[V]:
        c.flow.require_number(pointer, f"the argument for {directive.text} in {c.name} is {{}}")
        if directive.kind == "char":
            return [_fill_text(c, directive, pointer, taken, partial(next_number, "char"))]
        value = next_number(str(directive.kind), taken)
        is_narrow = directive.width < leaf_widths(value.type)[0]
        c.store(c.resize(value, IntegerType(directive.width)) if is_narrow else value, pointer)
        return [c.add(taken, 1)]

    taken = c.number(0)
    for at, each in enumerate(stored):
        is_read = c.test(lambda m, at, count: at.signed_less(count), c.number(at, I32), count)
        (taken,) = c.flow.either(is_read, partial(fill, *each, taken), partial(list, [taken]))


def _fill_text(c: Call, field: Directive, to: V, taken: V, next_byte: Callable[[V], V]) -> V:
    """Stores bytes up to the first that the field does not take. There is at least one."""
    members = sum(1 << ord(each) for each in field.members)
    usual = ord("a" if "a" in field.members else field.members[:1] or "a")
    with c.counting(taken, c.number(1, I1)) as loop:
        count, taken, goes_on = loop.values
        loop.leave_unless(goes_on)
        if field.most:
            loop.leave_unless(c.test(lambda m, n, most: n < most, count, c.number(field.most)))
        is_due = c.number(1, I1) if field.letter == "c" else c.test(is_zero, count)
        flags = {"members": members, "usual": usual}
        byte, is_member = c.flow.compute(_as_member, [next_byte(taken), is_due], I8, I1, **flags)
        with c.flow.only_if(is_member):
            c.store(byte, c.at(to, count))
        loop.repeat(c.add(count, c.resize(is_member, I64)), c.add(taken, 1), is_member)
    if field.letter != "c":
        c.store(c.number(0, I8), c.at(to, count))
    return taken


def _as_member(
    m: Machine, byte: Bits, is_due: Bits, *, members: int, usual: int
) -> tuple[Bits, ...]:
    """Where the field cannot have ended, an answer that it does not take counts as `usual`."""
    wide = byte.resize(8).resize(256)
    is_member = (byte < 256) & (wide.like(members) >> wide).resize(1)
    return choose(is_member, byte, usual).resize(8), is_member | is_due


# Numbers in strings


def _require_short(c: Call, is_long: V) -> None:
    c.flow.give_up_if(is_long, f"{c.name} reads over {LONGEST_PARSED} bytes")


def _parse(
    c: Call, read: Callable[..., tuple[int, int, bool]], type: Type, string: V, *more: V
) -> list[V]:
    """The number after any spaces, where it ends, and whether it is out of range."""

    def outcome(packed: int, *more: int) -> list[int]:
        text = unpack(packed)
        start = scanning.after_spaces(text)
        number, length, is_beyond = read(text[start:], *more)
        # Up to three more bytes decide where a number ends, as in 1e+5.
        return [number, length and start + length, is_beyond, start + length + 8 > LONGEST_PARSED]

    *results, is_long = c.in_python(outcome, [c.packed(string), *more], type, I64, I1, I1)
    _require_short(c, is_long)
    return results


def _read_integer(lowest: int, highest: int, text: str, base: int = 10) -> tuple[int, int, bool]:
    number, length = scanning.read_integer(text, base if base <= 36 else 10)
    if lowest == 0:
        return (number if abs(number) <= highest else highest), length, abs(number) > highest
    return min(max(number, lowest), highest), length, not lowest <= number <= highest


@defines("atoi atol atoll")
def atoi(c: Call, string: V) -> V:
    type = I32 if c.name == "atoi" else I64
    half = 1 << type.width - 1
    number, _, is_beyond = _parse(c, partial(_read_integer, -half, half - 1), type, string)
    c.flow.ub_if(is_beyond, f"{c.name} reads a number that does not fit in its result")
    return number


@defines("strtol strtoll strtoul strtoull")
def strtol(c: Call, string: V, end: V, base: V) -> V:
    is_odd = c.test(lambda m, base: (base == 1) | (base > 36), base)
    c.flow.give_up_if(is_odd, f"{c.name} is given a base that C does not know")
    bounds = (0, 2**64 - 1) if "u" in c.name else (-(2**63), 2**63 - 1)
    read = partial(_read_integer, *bounds)
    return _finish(c, string, end, *_parse(c, read, I64, string, base))


@defines("atof strtod strtof")
def strtod(c: Call, string: V, end: V | None = None) -> V:
    type = c.site.op.result.type
    read = partial(scanning.read_float, width=leaf_widths(type)[0])
    return _finish(c, string, end or c.null(), *_parse(c, read, type, string))


def _finish(c: Call, string: V, end: V, number: V, length: V, is_beyond: V) -> V:
    with c.flow.only_if(c.test(is_zero, c.is_null(end))):
        c.store(c.at(string, length), end)
    set_errno(c.flow, ERANGE, only_if=is_beyond)
    return number
