"""Samples of a wide domain: boundary values, the program's constants, and seeded random numbers.

We call a value *telling* if faults are likely to show on it. A sample can find a fault or fill a
table, but never proves anything.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, islice, starmap
from random import Random

from ukernel.inputs.arguments import Argument, CompoundArgument, Product
from ukernel.inputs.domain import Domain, Input, constants_of
from ukernel.inputs.process import telling_answers
from ukernel.ir.floats import bits_of, infinity
from ukernel.ir.nodes import Function
from ukernel.ir.types import POINTER, FloatType
from ukernel.semantics.numbers import Numbers
from ukernel.semantics.values import Aggregate, Datum, Number, Scalar, scalars_of, typed

# Each combination of shapes is run on its own.
_MOST_SHAPES = 256
# In all the values that are listed for one argument.
_MOST_ELEMENTS = 1 << 13
_CONTENTS = 16


@cache
def telling_numbers(width: int) -> tuple[int, ...]:
    """Small numbers and boundaries, the most telling first."""
    half = 1 << (width - 1)
    root = 1 << (width // 2)
    numbers = [0, 1, -1, half, half - 1, 2, 3, -2, half + 1, half // 2, width - 1, width]
    numbers += [4, 5, 6, 7, 8, -3, half - 2, -half // 2, root, root - 1, half // 3, width + 1]
    return tuple(dict.fromkeys(number % (2 * half) for number in numbers))


@cache
def telling_floats(width: int) -> tuple[int, ...]:
    values = [0.0, 1.0, -0.0, math.nan, math.inf, -1.0, 2.0, 0.1, -math.inf, 3.0, 0.5, 1e4, -2.5]
    largest, sign = infinity(width) - 1, 1 << (width - 1)
    return *(bits_of(value, width) for value in values), largest, 1, largest + sign


def _seeded_float(width: int, random: Random) -> int:
    return bits_of(random.uniform(-1, 1) * 10 ** random.randint(-3, width // 4), width)


def sample(domain: Domain, functions: Sequence[Function], size: int) -> Domain:
    """A part of the domain with about `size` inputs, or with one number per argument if more."""
    constants = list(dict.fromkeys(number for number, _ in constants_of(functions)))
    arguments = list(domain.arguments)
    varied = sum(isinstance(each, CompoundArgument) and len(each.forms) > 1 for each in arguments)
    shapes = max(2, int(_MOST_SHAPES ** (1 / max(1, varied))))
    # Narrow arguments go first, and leave to the wide ones the room that they do not need.
    for done, index in enumerate(sorted(range(len(arguments)), key=lambda i: arguments[i].size)):
        room = max(1, int(size ** (1 / (len(arguments) - done)) + 1e-9))
        if isinstance(argument := arguments[index], CompoundArgument):
            arguments[index] = _sample_compound(argument, room, shapes, index)
        else:
            arguments[index] = _sample(argument, constants, room, Random(index))
        size = max(1, size // arguments[index].size)
    return domain.with_arguments(arguments)


def sample_at_every_pointer(domain: Domain, functions: Sequence[Function], size: int) -> Domain:
    """A sample with every pointer, `size` values of the other arguments, and a few of memory."""
    given = [a for a in domain.arguments if a.name in domain.parameters and a.type != POINTER]
    held = [a for a in domain.arguments if a.name not in domain.parameters]
    sampled = {
        argument.name: argument
        for part, room in ((given, size), (held, _CONTENTS))
        for argument in sample(domain.with_arguments(part), functions, room).arguments
    }
    for place, argument in enumerate(held):
        for value in _striped(argument, place):
            sampled[argument.name] = sampled[argument.name].including(value)
    return domain.with_arguments(sampled.get(a.name, a) for a in domain.arguments)


def _striped(contents: Argument, place: int) -> Iterator[Aggregate]:
    """Poison in every other element, which shows when a load or a store takes in a neighbor."""
    for box in contents.boxes[:1] if isinstance(contents, CompoundArgument) else ():
        for odd in (0, 1):
            lanes = zip(box.lanes, _value_in(box, 0, place, Random(place)), strict=True)
            scalars = (
                scalars_of(lane.others[0])[0] if lane.others and at % 2 == odd else number
                for at, (lane, number) in enumerate(lanes)
            )
            yield Aggregate(scalars, box.type)


def small_numbers(domain: Domain, most: int) -> Domain:
    """The inputs made of plain numbers with at most this magnitude. There may be none."""

    def small(argument: Argument) -> Argument:
        size, all = 1 << argument.width, argument.numbers or ()
        near = {number % size for number in range(-most, most + 1)}
        kept = [n for n in near if n in all and domain.magnitude(n, argument.width) <= most]
        numbers = Numbers.of(argument.width, kept) if kept else None
        return replace(argument, numbers=numbers, others=())

    return domain.with_arguments(map(small, domain.arguments))


def telling_input(domain: Domain) -> Input:
    """One input in which the elements are all different, as far as the domain has one."""

    def value(place: int, argument: Argument) -> Datum:
        if isinstance(argument, CompoundArgument) and argument.boxes:
            return _value_in(argument.boxes[0], 0, place, Random(place))
        if argument.numbers is None:
            return argument.others[0]
        one = bits_of(1, argument.width) if isinstance(argument.type, FloatType) else 1
        number = one if one in argument.numbers else argument.numbers.spans[0][0]
        return typed(Number(number, argument.width), argument.type)

    return domain.input(starmap(value, enumerate(domain.arguments)))


def _sample(argument: Argument, constants: list[int], room: int, random: Random) -> Argument:
    """At most `room` of a scalar argument's values, the most telling first."""
    numbers, width = argument.numbers, argument.width
    if numbers is None or argument.size <= room:
        return argument
    others = argument.others if room >= 2 + len(argument.others) else ()
    if isinstance(argument.type, FloatType):
        floats = chain(telling_floats(width), (_seeded_float(width, random) for _ in range(room)))
        chosen = _first_members(numbers, floats, room - len(others))
        return replace(argument, numbers=chosen, others=others)
    answers = [n % (1 << width) for n in telling_answers(argument.name, numbers.spans[0][1])]
    if answers := [each for each in answers if each in numbers][:room]:
        return replace(argument, numbers=Numbers.of(width, answers), others=others)
    telling = telling_numbers(width)
    seeded = (
        random.getrandbits(random.randint(1, width)) * random.choice((1, -1))
        for _ in range(4 * room)
    )
    candidates: Iterable[int] = chain(
        telling[:6],
        constants[: room // 4],
        (end for span in numbers.spans[:8] for end in span),
        telling[6:],
        (constant + offset for constant in constants[: room // 8] for offset in (-1, 1)),
        seeded,
    )
    chosen = _first_members(numbers, (c % (1 << width) for c in candidates), room - len(others))
    return replace(argument, numbers=chosen, others=others)


def _first_members(numbers: Numbers, wanted: Iterable[int], count: int) -> Numbers:
    """So many members of the set: those that are wanted, and if need be its least."""
    chosen: set[int] = set()
    for member in chain(filter(numbers.__contains__, wanted), numbers):
        chosen.add(member)
        if len(chosen) == count:
            break
    return Numbers.of(numbers.width, chosen)


def _sample_compound(argument: CompoundArgument, room: int, shapes: int, place: int) -> Argument:
    if argument.size <= room and len(argument.forms) <= shapes:
        return argument
    if not argument.boxes:
        return replace(argument, others=argument.others[: max(room, 3)])
    boxes, random = argument.boxes[:shapes], Random(place)
    count = min(room, max(4 * len(boxes), _MOST_ELEMENTS // max(1, len(boxes[0].lanes))))
    places = (divmod(n, len(boxes)) for n in range(count))
    values = (_value_in(boxes[at], round, place, random) for round, at in places)
    return replace(argument, boxes=(), others=tuple(dict.fromkeys(values)))


def _value_in(box: Product, round: int, place: int, random: Random) -> Aggregate:
    """The value for one round of sampling. `place` is the index of the argument.

    Round 0 counts 1, 2, 3 and so on, so that a misplaced element shows. Later rounds have random
    numbers, all zeros, all ones and extremes, and every fourth has one element poison or undef.
    """
    count = len(box.lanes)
    numbers = [at + 1 + place * count for at in range(count)]
    if round:
        numbers = random.sample(range(-2 * count - 2, 2 * count + 3), count)
    scalars: list[Scalar] = []
    for lane, number in zip(box.lanes, numbers, strict=True):
        assert lane.numbers is not None
        width, is_float = lane.width, isinstance(lane.type, FloatType)
        bits = bits_of(number, width) if is_float else number % (1 << width)
        if round in (3, 4):
            bits = telling_floats(width)[round - 3] if is_float else round - 3
        elif round > 4 and random.random() < round % 3 / 2:
            telling = telling_floats(width) if is_float else telling_numbers(width)
            seeded = _seeded_float(width, random) if is_float else random.getrandbits(width)
            bits = random.choice([random.choice(telling), seeded])
        members = [bits] if bits in lane.numbers else list(islice(lane.numbers, 16))
        scalars.append(Number(members[bits % len(members)], width))
    if count and round % 4 == 2 and (others := box.lanes[at := random.randrange(count)].others):
        scalars[at] = scalars_of(others[round // 4 % len(others)])[0]
    return Aggregate(scalars, box.type)
