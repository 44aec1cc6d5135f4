"""Which places around a pointer argument or a global matter to some functions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate, permutations, product

from ukernel.analysis.origins import Origins, Place, Root, strides_of
from ukernel.analysis.pointers import alignment_of, all_accesses, number_in, root_named, uses_of
from ukernel.ir.nodes import Constant, Global, Value
from ukernel.ir.records import record
from ukernel.ir.types import POINTER


@record
class Extent:
    """In bytes from where the root points."""

    # The start and the end of each access and promise. A pointer that is only computed is empty.
    spans: frozenset[tuple[int, int]]
    # Some offset or length is known only at run time.
    is_open: bool
    # The most that any access or promise asks for.
    align: int

    @property
    def low(self) -> int:
        return min(start for start, _ in self.spans)

    @property
    def high(self) -> int:
        return max(1, *(end for _, end in self.spans))


def extent_of(analyses: Sequence[Origins], root: int | str) -> Extent:
    """`root` is the number of an argument, or the name of a global."""
    found = [(origins, root_named(origins, root)) for origins in analyses]
    uses = [(at, size) for origins, own in found for at, _, size in uses_of(origins, own)]
    uses += [(at, 0) for origins, own in found for other, at in _passed(origins) if other is own]
    spans = {(0, 0)} | {(at or 0, (at or 0) + (size or 0)) for at, size in uses}
    align = max(align for origins in analyses for align in _alignments(origins))
    return Extent(frozenset(spans), any(None in use for use in uses), align)


def _passed(origins: Origins) -> Iterator[Place]:
    """Where the pointers point, and where a getelementptr is after each of its indices."""
    for op in origins.ops:
        for value in (*op.results, *op.operands):
            yield from origins.places(value) if value.type == POINTER else ()
        if op.name == "getelementptr" and all(isinstance(i, Constant) for i in op.operands[1:]):
            strides = strides_of(op, origins.module.layout)
            moves = (i.signed * n if isinstance(i, Constant) else n for i, n in strides)
            for move, (root, at) in product(accumulate(moves), origins.places(op.operands[0])):
                yield root, None if at is None else at + move


def strides_newly_bounded(source: Origins, target: Origins, root: int | str) -> set[int]:
    """Of the source's variable indices without inbounds, if the target may have added it."""
    loose, bounded = _variable_strides(source, root)
    still_loose, now_bounded = _variable_strides(target, root)
    has_shifted = len(still_loose) < len(loose) or len(now_bounded) > len(bounded)
    return set(loose) if now_bounded and has_shifted else set()


def _variable_strides(origins: Origins, root: int | str) -> tuple[list[int], list[int]]:
    """Of each index from the root that is known only at run time: without inbounds, and with."""
    own, loose, bounded = root_named(origins, root), list[int](), list[int]()
    for op in origins.ops:
        if op.name == "getelementptr" and own in origins.roots(op.operands[0]):
            for index, stride in strides_of(op, origins.module.layout):
                if index is not None and not isinstance(index, Constant):
                    (bounded if op.attributes.get("inbounds") else loose).append(stride)
    return loose, bounded


def _alignments(origins: Origins) -> Iterator[int]:
    yield 1
    yield from (alignment_of(a.op, a.type) for a in all_accesses(origins) if a.type)
    for promises in [f.promises for f in origins.functions] + [op.promises for op in origins.ops]:
        yield from (number_in(own, "align") for own in (promises.result, *promises.arguments))


def _compared(origins: Origins) -> Iterator[tuple[Value, Root]]:
    """Each pointer argument, with each other root that it may be compared with."""
    for op in origins.ops:
        if op.name == "icmp":
            for ours, theirs in permutations(map(origins.roots, op.operands)):
                given = [each for each in origins.function.arguments if each in ours]
                yield from ((a, b) for a in given for b in sorted(theirs - {a}, key=str))


def compared_constants(origins: Origins) -> Iterator[tuple[str, Value]]:
    for argument, root in _compared(origins):
        if isinstance(root, Global) and root.is_constant:
            yield root.name, argument


def compared_and_used(origins: Origins) -> Iterator[tuple[Value, str]]:
    """Where it may matter which of two equal pointers is used: one may lie just past its object."""
    returned = (value for op in origins.ops if op.name == "ret" for value in op.operands)
    pointers = [*returned, *(access.pointer for access in all_accesses(origins))]
    used = set().union(*map(origins.roots, pointers))
    for argument, root in _compared(origins):
        if isinstance(root, Value | Global) and used & {argument, root}:
            yield argument, f"@{root.name}" if isinstance(root, Global) else str(root)
