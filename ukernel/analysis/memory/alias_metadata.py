"""The accesses that metadata promises not to overlap.

There are two kinds: type-based alias analysis (`!tbaa`), and scoped alias analysis (`!alias.scope`
with `!noalias`). Both sort accesses into *kinds*, and declare some pairs of kinds disjoint. It is
UB if two accesses of such kinds touch one byte, and one of them writes. But as in C, a write
gives a new type to memory that has no declared one.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Iterator
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from ukernel.analysis.memory.accesses import UNSEEN, MemoryAccess, accesses_of, all_accesses
from ukernel.analysis.memory.points_to import Place, PointsTo, Root, is_shared
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Function, Global, Op, Value
from ukernel.ir.promises import MetadataNode, find
from ukernel.ir.types import I8, ArrayType, StructType
from ukernel.records import record


@record
class ScopeKind:
    """The accesses that are in these scopes of one domain, or else `!noalias` to them."""

    function: Function | None
    scopes: frozenset[str]
    is_inside: bool


@record
class TaggedAccess:
    """An access, or one field of a copy, with one of its kinds: a `!tbaa` tag or a ScopeKind."""

    access: MemoryAccess
    kind: Hashable
    # The offset and size of the field.
    field: tuple[int, int] | None = None

    @property
    def label(self) -> tuple[Hashable, bool]:
        """What the access records in shadow memory: its kind, and whether it writes."""
        return self.kind, self.access.writes


# For an access: each reason for UB, with the labels of the accesses that it must not overlap.
Rivals = dict[str, set[tuple[Hashable, bool]]]
_EVERY = "everywhere"
# An access of up to so many bytes is filed by the stretch of this size in which it begins.
_STRETCH = 16


def conflicts_of_metadata(
    points_to: PointsTo, unseen: Iterable[MemoryAccess]
) -> dict[TaggedAccess, Rivals]:
    """The rivals of each access that may overlap one. `unseen` are those of unknown callees."""
    accesses = [access for access in all_accesses(points_to) if access.op.promises.whole]
    found: dict[TaggedAccess, Rivals] = {}
    for group in ([*_typed(accesses)], [*_scoped([*accesses, *unseen])]):
        index = _AccessIndex(points_to, group)
        found |= {one: rivals for one in group if (rivals := index.rivals_of(one))}
    return found


class _AccessIndex:
    """Accesses by label and by object, so that only those that could conflict are compared."""

    def __init__(self, points_to: PointsTo, group: list[TaggedAccess]) -> None:
        self._points_to, self._group = points_to, group
        # The indices in the group. Of accesses that look alike, the first stands for all.
        self._filed: dict[tuple[Hashable, bool], dict[Hashable, list[int]]] = {}
        self._rivals: dict[Hashable, Rivals] = {}
        firsts: dict[Hashable, int] = {}
        for at, each in enumerate(group):
            if firsts.setdefault(self._looks(each), at) == at:
                by_object = self._filed.setdefault(each.label, {})
                for key in (*self._keys(each.access, is_filed=True), _EVERY):
                    by_object.setdefault(key, []).append(at)

    def rivals_of(self, one: TaggedAccess) -> Rivals:
        if (looks := self._looks(one)) not in self._rivals:
            rivals = self._rivals[looks] = {}
            for at, reason in sorted(self._conflicts(one)):
                rivals.setdefault(reason, set()).add(self._group[at].label)
        return self._rivals[looks]

    def _conflicts(self, one: TaggedAccess) -> Iterator[tuple[int, str]]:
        """For each label and key, the first access that must not overlap this one, and may."""
        access = one.access
        keys = [_EVERY] if access.operand == UNSEEN else [*self._keys(access), UNSEEN]
        for (kind, writes), by_object in self._filed.items():
            if reason := (writes or access.writes) and _why_disjoint(one.kind, kind):
                for key in keys:
                    for at in by_object.get(key, ()):
                        if _may_overlap(self._points_to, access, self._group[at].access):
                            yield at, reason
                            break

    def _looks(self, one: TaggedAccess) -> Hashable:
        if one.access.operand == UNSEEN:
            return one.label
        return one.label, one.access.size, frozenset(self._points_to.places(one.access.pointer))

    def _keys(self, access: MemoryAccess, *, is_filed: bool = False) -> Iterator[Hashable]:
        """Where it is filed, or where to look for what it may overlap."""
        if access.operand == UNSEEN:
            yield UNSEEN
            return
        for root, at in self._points_to.places(access.pointer):
            if is_shared(root):
                yield "unknown"  # The objects that the caller shares may all be one.
            elif at is None or not 0 < (access.size or 0) <= _STRETCH:
                yield from [(root, _EVERY), (root, None)] if is_filed else [(root, _EVERY)]
            else:
                yield root, _EVERY if is_filed else None
                for nearby in (0,) if is_filed else (-1, 0, 1):
                    yield root, at // _STRETCH + nearby


@lru_cache(1 << 12)
def _why_disjoint(one: Hashable, other: Hashable) -> str | None:
    """The reason for UB if accesses of these two kinds overlap; None if they may."""
    if isinstance(one, ScopeKind) and isinstance(other, ScopeKind):
        is_barred = other == ScopeKind(one.function, one.scopes, not one.is_inside)
        reason = "two accesses overlap, which !alias.scope and !noalias rule out"
        return reason if is_barred else None
    assert isinstance(one, tuple) and isinstance(other, tuple)
    ours, theirs = list(_access_path(one)), list(_access_path(other))
    if ours[-1][0] != theirs[-1][0] or ours[0] in theirs or theirs[0] in ours:
        return None
    first, second = sorted(str(tag[1][0])[2:-1] for tag in (one, other))
    how = "two different fields" if first == second else f"{first} and as {second}"
    return f"one place is accessed as {how}, which !tbaa rules out"


# Scopes


def scopes_in(op: Op, name: str) -> frozenset[str]:
    """The scopes that the op's `!alias.scope` or `!noalias` lists, each as "domain:name"."""
    promise = find(op.promises.whole, name)
    return frozenset(str(promise.detail).split() if promise else ())


def _scoped(accesses: list[MemoryAccess]) -> Iterator[TaggedAccess]:
    """Accesses are disjoint if, in some domain, one is `!noalias` to all the other's scopes."""
    kinds: dict[ScopeKind, None] = {}
    for access in accesses:
        scopes = scopes_in(access.op, "alias.scope")
        for domain in sorted({scope.partition(":")[0] for scope in scopes}):
            own = frozenset(scope for scope in scopes if scope.startswith(f"{domain}:"))
            kinds[kind := ScopeKind(access.op.function, own, True)] = None
            yield TaggedAccess(access, kind)
    for access, kind in product(accesses, kinds):
        if kind.function is access.op.function and kind.scopes <= scopes_in(access.op, "noalias"):
            yield TaggedAccess(access, ScopeKind(kind.function, kind.scopes, False))


# Types


def _typed(accesses: list[MemoryAccess]) -> Iterator[TaggedAccess]:
    for access in (access for access in accesses if not access.frees):
        if tag := find(access.op.promises.whole, "tbaa"):
            yield TaggedAccess(access, tag.node)
        for start, size, node in _fields(access.op):
            yield TaggedAccess(access, node, (start, size))


def retyping_writes(
    points_to: PointsTo, typed: Collection[MemoryAccess]
) -> dict[MemoryAccess, bool]:
    """The writes that may give a new type to bytes of these accesses.

    Each comes with whether it does so only on the heap.
    """
    found = {}
    for write in all_accesses(points_to) if typed else ():
        roots = points_to.roots(write.pointer) if write.writes and not write.frees else ()
        is_untyped = any(_may_hold_any_type(_declared_type(root)) for root in roots)
        is_on_heap = any(isinstance(root, Op) and root.name != "alloca" for root in roots)
        if (is_untyped or is_on_heap) and any(_may_overlap(points_to, write, a) for a in typed):
            found[write] = not is_untyped
    return found


def _declared_type(root: Root) -> Hashable:
    if isinstance(root, Op):
        return root.attributes["allocated"] if root.name == "alloca" else None
    return root.type if isinstance(root, Global) else None


def _may_hold_any_type(type: Hashable) -> bool:
    """Whether it has a pool of bytes or a union in it. clang writes a union as its largest member
    in a struct, with bytes after it if it needs padding."""
    if isinstance(type, ArrayType):
        return type.element == I8 or _may_hold_any_type(type.element)
    fields = type.fields if isinstance(type, StructType) else ()
    return len(fields) == 1 or any(map(_may_hold_any_type, fields))


def has_new_tag(source: PointsTo, target: PointsTo) -> bool:
    """Whether the target tags the caller's memory more narrowly than any access of the source.

    The caller's own accesses have tags too, and meet these once the function is inlined.
    """
    ours = [*_tags_on_shared_memory(source)]
    return _has_spread(source, target) or not all(
        any(
            (old == new or "unknown" in (old, new)) and _says_no_more(tag, usual)
            for old, usual in ours
        )
        for new, tag in _tags_on_shared_memory(target)
    )


def _has_spread(source: PointsTo, target: PointsTo) -> bool:
    """Whether a tagged access may now stand in for one that promised less, and that is gone."""
    ours, theirs = (set(_uses_of_shared_memory(side)) for side in (source, target))
    return any(
        gone.may_be_within(use) for gone in ours - theirs for use in theirs if use.tag is not None
    )


class _Use(NamedTuple):
    """A load or a store, by what is the same on both sides."""

    object: Hashable
    offset: int | None
    size: int
    tag: MetadataNode | None

    def may_be_within(self, other: _Use) -> bool:
        """Whether the other may cover some of its bytes, under a tag that says more."""
        assert other.tag is not None
        if self.object != other.object or (self.tag and _says_no_more(other.tag, self.tag)):
            return False
        if self.offset is None or other.offset is None:
            return self.tag is None or not _why_disjoint(self.tag, other.tag)
        return -self.size < self.offset - other.offset < other.size


def _says_no_more(tag: MetadataNode, other: MetadataNode) -> bool:
    return next(_access_path(tag)) in _access_path(other)


def _uses_of_shared_memory(points_to: PointsTo) -> Iterator[_Use]:
    for access in (access for access in all_accesses(points_to) if access.type):
        tag = find(access.op.promises.whole, "tbaa")
        node = tag.node if tag else None
        for root, offset in points_to.places(access.pointer):
            if is_shared(root):
                yield _Use(_name(points_to, root), offset, access.size or 0, node)


def _name(points_to: PointsTo, root: Root) -> Hashable:
    """One that is the same on both sides."""
    if isinstance(root, Value):
        return points_to.function.arguments.index(root)
    return f"@{root.name}" if isinstance(root, Global) else root


def _tags_on_shared_memory(points_to: PointsTo) -> set[tuple[Hashable, MetadataNode]]:
    """The tags on the caller's memory, each with a name for the object that both sides share."""
    return {
        (_name(points_to, root), tagged.kind)
        for tagged in _typed(all_accesses(points_to))
        for root in filter(is_shared, points_to.roots(tagged.access.pointer))
        if isinstance(tagged.kind, tuple)
    }


def _fields(op: Op) -> list[tuple[int, int, MetadataNode]]:
    """The offset, the size and the tag of each field in a `!tbaa.struct`."""
    fields, accesses = find(op.promises.whole, "tbaa.struct"), accesses_of(op)
    if fields is None or not accesses:
        return []
    items, whole, found = fields.node or (), accesses[0].size, []
    for at in range(0, len(items), 3):
        match items[at : at + 3]:
            case (str(start), str(size), (tuple(), (str(), *_), str(), *_) as tag) if (
                whole is not None
            ):
                size_left = min(_number(size), whole - _number(start))
                found += [(_number(start), size_left, tuple(tag))] if size_left > 0 else []
            case _:
                raise NotModeled("this kind of !tbaa.struct is not modeled.", op.position)
    return found


def _access_path(tag: MetadataNode) -> Iterator[tuple[MetadataNode | str, int]]:
    """The types that hold what a tag accesses, each with the offset in it.

    The path runs from the tag's base type through nested structs to a scalar, and on through that
    one's parents to the root. Two tags of one root may alias only if one's start is on the other's
    path.
    """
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
    """The ranges of bytes that a copy may skip, since its `!tbaa.struct` has no field there."""
    if not find(op.promises.whole, "tbaa.struct"):
        return []
    size, gaps, end = accesses_of(op)[0].size or 0, [], 0
    for start, length in [*sorted(field[:2] for field in _fields(op)), (size, 0)]:
        gaps += [(end, start)] if end < start else []
        end = max(end, start + length)
    return gaps


def _may_overlap(points_to: PointsTo, one: MemoryAccess, other: MemoryAccess) -> bool:
    def may_meet(place: Place, other_place: Place) -> bool:
        (a, at), (b, other_at) = place, other_place
        if a is not b:
            return is_shared(a) and is_shared(b)
        if at is None or other_at is None or one.size is None or other.size is None:
            return True
        return at < other_at + other.size and other_at < at + one.size

    if UNSEEN in (one.operand, other.operand):
        return True
    places = product(points_to.places(one.pointer), points_to.places(other.pointer))
    return any(may_meet(*pair) for pair in places)
