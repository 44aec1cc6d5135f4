"""Telling inputs: the few values of a wide domain on which faults are most likely to show."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, islice
from random import Random

from ukernel.ir.nodes import Function
from ukernel.semantics.inputs import Argument, Domain, constants_of
from ukernel.semantics.numbers import Numbers


@cache
def telling_numbers(width: int) -> tuple[int, ...]:
    """Small numbers and boundaries, the most telling first."""
    half = 1 << (width - 1)
    root = 1 << (width // 2)
    numbers = [0, 1, -1, half, half - 1, 2, 3, -2, half + 1, half // 2, width - 1, width]
    numbers += [4, 5, 6, 7, 8, -3, half - 2, -half // 2, root, root - 1, half // 3, width + 1]
    return tuple(dict.fromkeys(number % (2 * half) for number in numbers))


def sample(domain: Domain, functions: Sequence[Function], size: int) -> Domain:
    """A part of the domain with about `size` inputs, or with one number per argument if more."""
    constants = list(dict.fromkeys(number for number, _ in constants_of(functions)))
    arguments = list(domain.arguments)
    # Narrow arguments go first, and leave to the wide ones the room that they do not need.
    for done, index in enumerate(sorted(range(len(arguments)), key=lambda i: arguments[i].size)):
        room = max(1, int(size ** (1 / (len(arguments) - done)) + 1e-9))
        arguments[index] = _sample(arguments[index], constants, room, Random(index))
        size = max(1, size // arguments[index].size)
    return domain.with_arguments(arguments)


def _sample(argument: Argument, constants: list[int], room: int, random: Random) -> Argument:
    numbers, width = argument.numbers, argument.type.width
    if numbers is None or argument.size <= room:
        return argument
    others = argument.others if room >= 2 + len(argument.others) else ()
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
        islice(numbers, room),
    )
    members = dict.fromkeys(n for c in candidates if (n := c % (1 << width)) in numbers)
    chosen = Numbers.of(width, islice(members, room - len(others)))
    return replace(argument, numbers=chosen, others=others)
