"""Pairs of accesses that are promised not to overlap, by `noalias`, `!tbaa` or alias scopes."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

from ukernel.analysis.origins import Origins, Place, Root, is_shared
from ukernel.analysis.pointers import Access, accesses_of, all_accesses
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op
from ukernel.ir.promises import MetadataNode, Promise, Promises, find
from ukernel.ir.records import record


@record
class Conflict:
    """Two accesses that may overlap, one of which writes. They may come in either order."""

    one: Access
    other: Access
    reason: str
    # An overlap is UB for certain. Otherwise it leaves the behavior in doubt.
    is_ub: bool = False


def conflicts_of_arguments(origins: Origins, promises: Promises) -> Iterator[Conflict]:
    for index, argument in enumerate(origins.function.arguments):
        if not find(promises.of_argument(index), "noalias"):
            continue
        reason = f"memory is changed, and reached both through the noalias {argument} and otherwise"
        for one, other in _pairs(all_accesses(origins)):
            roots, others = origins.roots(one.pointer), origins.roots(other.pointer)
            if argument in roots and any(map(is_shared, others - {argument})):
                is_sure = roots == {argument} and argument not in others
                yield Conflict(one, other, reason, is_sure and not one.frees and not other.frees)


def conflicts_of_metadata(origins: Origins) -> Iterator[Conflict]:
    marked = [access for access in all_accesses(origins) if access.op.promises.whole]
    types = {access.op: _access_types(access.op) for access in marked}
    for one, other in _pairs(marked):
        ours, theirs = one.op.promises.whole, other.op.promises.whole
        if clash := _clash(types[one.op], types[other.op]):
            reason = f"one place is accessed as {clash[0]} and as {clash[1]}, which !tbaa rules out"
        elif _are_other_fields(find(ours, "tbaa"), find(theirs, "tbaa")):
            reason = "one place is accessed as two different fields, which !tbaa rules out"
        elif _may_share_a_scope(find(ours, "alias.scope"), find(theirs, "noalias")):
            reason = "two accesses overlap, which !noalias may rule out"
        else:
            continue
        if _may_overlap(origins, one, other):
            yield Conflict(one, other, reason)


def meeting_roots(origins: Origins, conflict: Conflict) -> Iterator[tuple[Root, Root]]:
    """The pairs of roots that would have to be one object for the accesses to overlap."""
    roots = (origins.roots(access.pointer) for access in (conflict.one, conflict.other))
    return ((a, b) for a, b in product(*roots) if a is b or (is_shared(a) and is_shared(b)))


def _may_share_a_scope(one: Promise | None, other: Promise | None) -> bool:
    if one is None or other is None:
        return False
    if one.detail is None or other.detail is None:
        return True
    return not set(str(one.detail).split()).isdisjoint(str(other.detail).split())


def _pairs(accesses: list[Access]) -> Iterator[tuple[Access, Access]]:
    return ((a, b) for a, b in product(accesses, repeat=2) if a.writes or b.writes)


def _access_types(op: Op) -> list[list[str]]:
    """Each type at which the op accesses memory, as its name and the names above it."""
    if tag := find(op.promises.whole, "tbaa"):
        return [str(tag.detail).split(" < ")]
    fields = find(op.promises.whole, "tbaa.struct")
    tags = [tag for tag in fields.node or () if isinstance(tag, tuple)] if fields else []
    return [_names(tag[1]) for tag in tags if len(tag) > 1]


def _names(type: MetadataNode | str) -> list[str]:
    match type:
        case (str(name), *rest):
            return [name[2:-1], *(_names(rest[0]) if rest else [])]
    return []


def _clash(ours: list[list[str]], theirs: list[list[str]]) -> tuple[str, str] | None:
    """Two names, if no type of ours is above or below one of theirs. Each clash comes once."""
    pairs = [(a, b) for a, b in product(ours, theirs) if a and b]
    if (
        pairs
        and ours < theirs
        and all(a[-1] == b[-1] and a[0] not in b and b[0] not in a for a, b in pairs)
    ):
        return pairs[0][0][0], pairs[0][1][0]
    return None


def _are_other_fields(one: Promise | None, other: Promise | None) -> bool:
    """Whether neither tag lies on the other's way down from its struct. Each pair comes once."""
    if not one or not other or not one.node or not other.node:
        return False
    ours, theirs = list(_way_down(one.node)), list(_way_down(other.node))
    have_one_root = ours[-1][0] == theirs[-1][0]
    is_first = str(one.node) < str(other.node)
    return is_first and have_one_root and ours[0] not in theirs and theirs[0] not in ours


def _way_down(tag: MetadataNode) -> Iterator[tuple[MetadataNode | str, int]]:
    """Each type that holds what a tag accesses, with the offset in it: structs, then scalars."""
    type, offset = tag[0], _number(tag[2])
    while True:
        yield type, offset
        members = zip(type[1::2], [*map(_number, type[2::2]), 0], strict=False)
        if isinstance(type, str) or not (before := [m for m in members if m[1] <= offset]):
            return
        type, offset = before[-1][0], offset - before[-1][1]


def _number(item: MetadataNode | str) -> int:
    digits = item.rpartition(" ")[2] if isinstance(item, str) else ""
    return int(digits) if digits.isdecimal() else 0


def padding_of(op: Op) -> list[tuple[int, int]]:
    """The ranges of bytes that a `!tbaa.struct` excuses a copy from."""
    fields, accesses = find(op.promises.whole, "tbaa.struct"), accesses_of(op)
    if fields is None or not accesses:
        return []
    numbers = [item.split()[-1] for item in fields.node or () if isinstance(item, str)]
    size, gaps, end = accesses[0].size, [], 0
    if size is None or not all(map(str.isdecimal, numbers)):
        raise NotModeled("this kind of !tbaa.struct is not modeled.", op.position)
    spans = zip(map(int, numbers[::2]), map(int, numbers[1::2]), strict=False)
    for start, length in [*sorted(spans), (size, 0)]:
        gaps += [(end, min(start, size))] if end < min(start, size) else []
        end = max(end, start + length)
    return gaps


def _may_overlap(origins: Origins, one: Access, other: Access) -> bool:
    def may_meet(place: Place, other_place: Place) -> bool:
        (a, at), (b, other_at) = place, other_place
        if a is not b:
            return is_shared(a) and is_shared(b)
        if at is None or other_at is None or one.size is None or other.size is None:
            return True
        return at < other_at + other.size and other_at < at + one.size

    places = product(origins.places(one.pointer), origins.places(other.pointer))
    return any(may_meet(*pair) for pair in places)
