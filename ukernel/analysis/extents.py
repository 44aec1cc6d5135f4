"""Which places around a pointer argument or a global matter to some functions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ukernel.analysis.origins import Origins
from ukernel.analysis.pointers import alignment_of, all_accesses, number_in, root_named, uses_of
from ukernel.ir.nodes import Function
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
    uses += [
        (at, 0)
        for origins, own in found
        for op in origins.ops
        for value in (*op.results, *op.operands)
        if value.type == POINTER
        for other, at in origins.places(value)
        if other is own
    ]
    spans = {(0, 0)} | {(at or 0, (at or 0) + (size or 0)) for at, size in uses}
    align = max(align for origins in analyses for align in _alignments(origins))
    return Extent(frozenset(spans), any(None in use for use in uses), align)


def _alignments(origins: Origins) -> Iterator[int]:
    yield 1
    yield from (alignment_of(a.op, a.type) for a in all_accesses(origins) if a.type)
    for promises in (each.promises for each in (*origins.functions, *origins.ops)):
        yield from (number_in(own, "align") for own in (promises.result, *promises.arguments))


def compared_constants(function: Function) -> Iterator[tuple[str, str]]:
    """Each constant global whose address is compared with an argument, and that argument."""
    origins = Origins(function)
    constants = [each for each in origins.module.globals.values() if each.is_constant]
    for op in origins.ops:
        if op.name == "icmp":
            a, b = map(origins.roots, op.operands)
            for ours, theirs in ((a, b), (b, a)):
                given = [str(each) for each in function.arguments if each in theirs]
                yield from ((c.name, name) for c in constants if c in ours for name in given)
