"""Makes one concrete counterexample simpler, a number at a time, for as long as it stays one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ukernel.engines.findings import Finding
from ukernel.engines.judge import Judge
from ukernel.ir.types import OBJECT
from ukernel.semantics.buffers import far_apart
from ukernel.semantics.numbers import Numbers
from ukernel.semantics.values import (
    Aggregate,
    Datum,
    Descriptor,
    Number,
    Scalar,
    Undefined,
    from_numbers,
    refilled,
    scalars_of,
    shown_types,
    width_of,
)

_MOST_RUNS = 48


def shrunk(judge: Judge, finding: Finding) -> tuple[Judge, Finding]:
    """The judge's domain has the one input of the finding."""
    domain = judge.domain
    plainer = (replace(domain, buffers=tuple(far_apart(domain.buffers, n))) for n in (1, 16, 4096))
    for other in (replace(judge, domain=each) for each in dict.fromkeys(plainer)):
        if (found := other.glance()).witness:
            judge, finding = other, found
            break
    runs = 0
    for place, argument in enumerate(judge.domain.arguments):
        assert finding.witness is not None
        value = finding.witness.input[argument.name]
        for at in _free_places(value):
            for simpler in _simpler(scalars_of(value)[at]):
                if (runs := runs + 1) > _MOST_RUNS:
                    return judge, finding
                scalars = [*scalars_of(value)[:at], simpler, *scalars_of(value)[at + 1 :]]
                changed, arguments = refilled(value, iter(scalars)), list(judge.domain.arguments)
                arguments[place] = argument.only(changed)
                other = replace(judge, domain=judge.domain.with_arguments(arguments))
                if (found := other.glance()).witness:
                    judge, finding, value = other, found, changed
                    break
    return judge, finding


def _free_places(value: Datum) -> list[int]:
    """All but the halves of pointers, and what says where a memref lies."""
    if isinstance(value, Aggregate) and isinstance(value.type, Descriptor):
        return []
    leaves = shown_types(value.type) if isinstance(value, Aggregate) else (None,)
    return [at for at, leaf in enumerate(leaves) if OBJECT not in (leaf, leaves[max(0, at - 1)])]


def _simpler(scalar: Scalar) -> Iterator[Scalar]:
    width = width_of(scalar)
    yield from (Number(n, width) for n in (0, 1) if not isinstance(scalar, Number) or scalar > 1)
    if isinstance(scalar, Undefined):
        yield Number(next(iter(scalar.numbers)), width)
        if (pair := from_numbers(Numbers.of(width, [0, 1]))) != scalar:
            yield pair
