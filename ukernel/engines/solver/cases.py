"""Case splitting: cuts a domain into cases, each an easier question than the whole."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, product
from math import prod
from operator import ne

from ukernel.inputs.arguments import AnySet, Argument, CompoundArgument
from ukernel.inputs.domain import Domain
from ukernel.ir.types import POINTER
from ukernel.semantics.objects import FIRST_OBJECT
from ukernel.semantics.values import Datum, Number, Poison, Undefined, scalars_of

# Past this many mixtures of defined and undefined arguments, they are asked about all at once.
_MOST_CASES = 16
_MOST_PLACEMENTS = 600


def cases_of(domain: Domain) -> Iterator[Domain]:
    """Domains that together cover this one, from plain numbers to undefined values.

    Each is easier to ask about than the whole, and a fault shows first in the simplest.
    """
    lanes = (lane for argument in domain.arguments for lane in argument.scalar_parts)
    if any(isinstance(other, AnySet) for lane in lanes for other in lane.others):
        yield domain
        return
    defined = domain.with_arguments(argument.without(Undefined) for argument in domain.arguments)
    if any(argument.type == POINTER for argument in domain.arguments):
        # To tell poison from plain numbers would follow every placement anew, which costs the most.
        yield from [defined] if defined.size else []
        yield from _placements(domain) if defined != domain else []
        return
    plain = defined.with_arguments(argument.without(Poison) for argument in defined.arguments)
    # With memory, each case is slow to write down, however easy it is to decide.
    first = [defined] if domain.buffers else [plain, defined]
    yield from (case for case in dict.fromkeys(first) if case.size)
    ways = [
        [argument]
        if isinstance(argument, CompoundArgument)
        else [base] * bool(base.size)
        + [base.only(o) for o in argument.others if isinstance(o, Undefined)]
        for argument, base in zip(domain.arguments, defined.arguments, strict=True)
    ]
    if prod(map(len, ways)) > _MOST_CASES:
        yield domain
        return
    for way in sorted(product(*ways), key=lambda way: sum(map(ne, way, defined.arguments))):
        if way != defined.arguments:
            yield domain.with_arguments(way)


def _placements(domain: Domain) -> list[Domain]:
    """One for each place of the pointers and length of the buffers.

    Which pick of the target a pick of the source should follow differs from one to the next.
    """
    for is_coarse in (False, True):
        places = product(*(_places(argument, is_coarse) for argument in domain.arguments))
        each = (way for placed in places for way in _lengths(domain, placed))
        if len(ways := list(islice(each, _MOST_PLACEMENTS + 1))) <= _MOST_PLACEMENTS:
            return list(map(domain.with_arguments, ways))
    return [domain]


def _places(argument: Argument, is_coarse: bool) -> list[Argument]:
    if argument.type != POINTER:
        return [argument]
    apart = [each for each in argument.others if not is_coarse or _host(each) is not None]
    rest = tuple(each for each in argument.others if each not in apart)
    return [*map(argument.only, apart), *[replace(argument, others=rest)] * bool(rest)]


def _lengths(domain: Domain, placed: Sequence[Argument]) -> Iterator[tuple[Argument, ...]]:
    """No program can reach a buffer that nothing points to, so one length stands for all."""
    hosts = {_host(place) for each in placed if each.type == POINTER for place in each.others}
    pointers = {each.name for each in placed if each.type == POINTER}
    unreached = {
        buffer.contents
        for at, buffer in enumerate(domain.buffers)
        if buffer.name in pointers and at not in hosts
    }

    def ways(argument: Argument) -> list[Argument]:
        if not isinstance(argument, CompoundArgument) or argument.others:
            return [argument]
        boxes = argument.boxes[:1] if argument.name in unreached else argument.boxes
        return [replace(argument, boxes=(box,)) for box in boxes]

    return product(*map(ways, placed))


def _host(pointer: Datum) -> int | None:
    """The place among the buffers of the one that it points to."""
    object = scalars_of(pointer)[0]
    return object - FIRST_OBJECT if isinstance(object, Number) and object >= FIRST_OBJECT else None
