"""Test-case reduction: the programs that are simpler than a given one, and a greedy search."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from ukernel.hunter.drafts import (
    END,
    UNKNOWNS,
    Draft,
    Fate,
    Place,
    Use,
    arguments_of,
    end,
    lines_of,
    places,
    pruned,
    resized,
    scaled,
    size_of,
    spliced,
    substituted,
    uses_in,
    widths_of,
)
from ukernel.ir.types import IntegerType, is_index

# The width that a reader follows best.
_PLAINEST = 4
_FEW_ARGUMENTS = 3


def smaller(draft: Draft) -> Iterator[Draft]:
    """With fewer lines. Those that lose most come first."""
    every = list(places(draft))
    for place in every:
        yield from _unwrapped(draft, place)
    for place in reversed(every):
        line = place.line
        if line.kind == END:
            continue
        # Whatever used its result now has an argument in its place, or one of its operands.
        rest = spliced(draft, place.path)
        yield rest
        for use in line.operands if line.result else ():
            if line.result and use.type == line.result.type:
                yield substituted(rest, {line.result: use})
        if line.fate is not Fate.DROPPED and line.result:
            yield spliced(draft, place.path, replace(line, fate=Fate.DROPPED))
            yield spliced(draft, place.path, replace(line, fate=Fate.KEPT))
        if line.result and len(place.path) == 1:
            plain = spliced(draft, place.path, replace(line, fate=Fate.DROPPED))
            yield (*plain[:-1], end(line.result))
    yield (*draft[:-1], end())


def _unwrapped(draft: Draft, place: Place) -> Iterator[Draft]:
    """A construct gives way to one of its bodies, or loses its result."""
    line = place.line
    for *lines, last in line.bodies:
        new = dict(zip(line.parameters[1:], line.operands[1:], strict=False))
        new |= {line.result: new.get(last.operands[0], last.operands[0])} if line.result else {}
        yield substituted(spliced(draft, place.path, *lines), new)
    if line.bodies and line.result:
        bodies = tuple((*body[:-1], end()) for body in line.bodies)
        bare = replace(line, result=None, bodies=bodies, operands=line.operands[:1])
        yield spliced(draft, place.path, bare)


def _plainer(draft: Draft) -> Iterator[Draft]:
    """With as many lines, but fewer flags, constants and arguments, and smaller numbers."""
    yield from (scaled(draft, width) for width in (_PLAINEST, 8, 16))
    yield resized(draft, {1: _PLAINEST})
    arguments = arguments_of(draft)
    for place in places(draft):
        line = place.line
        for flag in (name for name, value in line.attributes.items() if value is True):
            yield spliced(draft, place.path, line.having(**{flag: False}))
        if line.bodies and len(line.bodies[-1]) == 1 and line.kind == "if":
            yield spliced(draft, place.path, line.having(style="short"))
        for at, use in enumerate(line.operands):
            # An argument makes a better example than a constant that plays no part.
            if use.is_literal and not is_index(use.type):
                new = Use(use.type, f"at {place.path} {at}")
                yield spliced(draft, place.path, line.using(at, new))
    for use in dict.fromkeys(uses_in(draft)):
        if isinstance(use.what, int) and isinstance(use.type, IntegerType):
            numbers = [n for n in (0, 1, 2, -1, 3) if abs(n) < abs(use.what)]
            yield from (substituted(draft, {use: Use(use.type, n)}) for n in numbers)
    for at, use in enumerate(arguments) if len(arguments) > _FEW_ARGUMENTS else ():
        yield from (substituted(draft, {use: u}) for u in arguments[:at] if u.type == use.type)


def _complexity(draft: Draft) -> tuple[int, ...]:
    lines, uses = list(lines_of(draft)), uses_in(draft)
    widths = widths_of(draft) or [0]
    return (
        size_of(draft) + sum(len(x.bodies) + bool(x.bodies and x.result) for x in lines),
        sum(value is True for line in lines for value in line.attributes.values()),
        sum(use.what in UNKNOWNS for use in uses),
        abs(widths[0] - _PLAINEST) if widths[0] not in (2, 3) else 0,
        widths[-1],
        sum(use.is_literal for use in uses),
        len(arguments_of(draft)),
        sum(abs(use.what) for use in uses if isinstance(use.what, int)),
        sum(line.attributes.get("style", "short") != "short" for line in lines),
    )


def shrink(draft: Draft, still_fails: Callable[[Draft], bool]) -> Draft:
    """Keep each simplification that leaves the program failing, until there is none."""
    while True:
        complexity = _complexity(draft)
        simpler = (pruned(each) for group in (smaller, _plainer) for each in group(draft))
        found = next((d for d in simpler if _complexity(d) < complexity and still_fails(d)), None)
        if found is None:
            return draft
        draft = found
