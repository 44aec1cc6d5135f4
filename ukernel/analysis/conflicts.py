"""Pairs of accesses that are promised not to overlap, by `noalias`, `!tbaa` or alias scopes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from ukernel.analysis.origins import Origins, Root, is_shared
from ukernel.analysis.pointers import Access, all_accesses
from ukernel.ir.promises import Promises, find


@dataclass(frozen=True)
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
        for one, other in _pairs(origins):
            roots, others = origins.roots(one.pointer), origins.roots(other.pointer)
            if argument in roots and any(map(is_shared, others - {argument})):
                is_sure = roots == {argument} and argument not in others
                yield Conflict(one, other, reason, is_sure and not one.frees and not other.frees)


def conflicts_of_metadata(origins: Origins) -> Iterator[Conflict]:
    for one, other in _pairs(origins):
        ours, theirs = one.op.promises.whole, other.op.promises.whole
        types = [str(tag.detail) for tag in (find(ours, "tbaa"), find(theirs, "tbaa")) if tag]
        if len(types) == 2 and types[0] < types[1] and _are_unrelated(*types):
            names = " and as ".join(type.split(" < ")[0] for type in types)
            reason = f"one place is accessed as {names}, which !tbaa rules out"
        elif find(ours, "alias.scope") and find(theirs, "noalias") and one != other:
            reason = "two accesses overlap, which !noalias may rule out"
        else:
            continue
        if _may_overlap(origins, one, other):
            yield Conflict(one, other, reason)


def meeting_roots(origins: Origins, conflict: Conflict) -> Iterator[tuple[Root, Root]]:
    """The pairs of roots that would have to be one object for the accesses to overlap."""
    roots = (origins.roots(access.pointer) for access in (conflict.one, conflict.other))
    return ((a, b) for a, b in product(*roots) if a is b or (is_shared(a) and is_shared(b)))


def _pairs(origins: Origins) -> Iterator[tuple[Access, Access]]:
    return ((a, b) for a, b in product(all_accesses(origins), repeat=2) if a.writes or b.writes)


def _are_unrelated(*types: str) -> bool:
    """Neither type is above the other, in one tree."""
    a, b = (type.split(" < ") for type in types)
    return a[-1] == b[-1] and a[0] not in b and b[0] not in a


def _may_overlap(origins: Origins, one: Access, other: Access) -> bool:
    for (a, at), (b, other_at) in product(*(origins.places(x.pointer) for x in (one, other))):
        if a is not b:
            if is_shared(a) and is_shared(b):
                return True
        elif at is None or other_at is None or one.size is None or other.size is None:
            return True
        elif at < other_at + other.size and other_at < at + one.size:
            return True
    return False
