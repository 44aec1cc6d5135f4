"""Shrinks a counterexample, as property-based testers do: a simpler one is kept if it fails too.

A solver's model is full of arbitrary numbers. In turn, this moves the buffers to short addresses,
drops effects of callees and both ends of buffers, and replaces each number by 0 or 1.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from math import prod

from ukernel.engines.findings import Finding, Witness
from ukernel.engines.judge.closed_world import Judge
from ukernel.inputs.arguments import CompoundArgument
from ukernel.inputs.buffers import Buffer, far_apart
from ukernel.inputs.domain import Domain
from ukernel.ir.layout import store_size
from ukernel.ir.types import OBJECT, POINTER, MemRefType, TensorType, Type
from ukernel.semantics import values
from ukernel.semantics.numbers import Numbers
from ukernel.semantics.objects import FIRST_OBJECT
from ukernel.semantics.values import Aggregate, Datum, Descriptor, Number, Scalar, Sparse, Undefined

_MOST_RUNS = 48
_FAR = 4096


@dataclass
class _Shrinker:
    """Holds the simplest counterexample so far. The judge's domain is its one input."""

    judge: Judge
    finding: Finding

    @property
    def witness(self) -> Witness:
        assert self.finding.witness is not None
        return self.finding.witness

    def keep_first(self, simpler: Iterable[Domain], ending: type = object) -> None:
        """Goes on with the first of these inputs on which the target is wrong, and ends so."""
        for domain in simpler:
            found = (judge := replace(self.judge, domain=domain)).suspect(domain)
            if found.witness and isinstance(found.witness.behavior.ending, ending):
                self.judge, self.finding = judge, found
                return


def shrunk(judge: Judge, finding: Finding) -> tuple[Judge, Finding]:
    """The judge's domain is the finding's one input. The judge returned has a simpler one."""
    best = _Shrinker(judge, finding)
    function, runs = judge.source.function, iter(range(_MOST_RUNS))
    named = zip(judge.domain.parameters, function.argument_types, strict=False)
    memrefs = {name: type for name, type in named if isinstance(type, MemRefType)}
    for at in range(len(judge.domain.buffers)) if not memrefs else ():
        best.keep_first(filter(None, [_without_front(best.judge.domain, at)]))
    domain = best.judge.domain
    plainer = (replace(domain, buffers=tuple(far_apart(domain.buffers, n))) for n in (1, 16, 4096))
    best.keep_first(dict.fromkeys([*plainer, _low(domain)]))
    # A memref needs all the elements that its type promises.
    least = max((_reach(name, type, best) for name, type in memrefs.items()), default=0)
    for name in list(best.witness.input):
        value = best.witness.input[name]
        # Too short a buffer may show another fault, such as a load out of bounds.
        ending = type(best.witness.behavior.ending)
        best.keep_first(_with_less_of(name, best.judge.domain, value, least), ending)
    for argument in best.judge.domain.arguments:
        for at in _free_places(best.witness.input[argument.name]):
            value, domain = best.witness.input[argument.name], best.judge.domain
            simpler = (each for each, _ in zip(_simpler_at(value, at), runs, strict=False))
            best.keep_first(domain.with_argument(argument.only(each)) for each in simpler)
    if best.judge is not judge and (found := best.judge.confirmed(best.finding)).witness:
        return best.judge, found
    return judge, finding


def _without_front(domain: Domain, at: int) -> Domain | None:
    """With a buffer that begins at its first byte in use, if that lies far into it."""
    buffer = domain.buffers[at]
    compound = (each for each in domain.arguments if isinstance(each, CompoundArgument))
    given = {each: each.listed[0] for each in compound if each.listed}
    held = next((value for a, value in given.items() if a.name == buffer.contents), None)
    is_alive = held is not None and held.type == buffer.type
    if buffer.symbol or not isinstance(buffer.type, Sparse) or not is_alive:
        return None
    pointers = {a: p for a, p in given.items() if a.type == POINTER and p[0] == FIRST_OBJECT + at}
    offsets = [offset for _, offset in pointers.values() if isinstance(offset, Number)]
    shift = min([*offsets, *(offset for offset, _ in buffer.type.pieces)], default=0) & -16
    if not _FAR <= shift <= (buffer.size or 0) or len(offsets) < len(pointers):
        return None
    for (argument, pointer), offset in zip(pointers.items(), offsets, strict=True):
        moved = values.refilled(pointer, iter([pointer[0], Number(offset - shift, offset.width)]))
        domain = domain.with_argument(argument.only(moved))
    size = (buffer.size or 0) - shift
    form = Sparse.of([(offset - shift, type) for offset, type in buffer.type.pieces], size)
    short = replace(buffer, address=(buffer.address or 0) + shift)
    return _with_form(domain, short, held, form, size)


def _with_form(domain: Domain, buffer: Buffer, held: Datum | None, form: Type, size: int) -> Domain:
    """The buffer of that name gets another form, and as many of the values `held` as fit in it."""
    assert isinstance(held, Aggregate)
    held = Aggregate(held[: len(values.shown_types(form))], form, held._addresses)
    cut = CompoundArgument(buffer.contents, form, None, (held,), addresses=held._addresses)
    short = replace(buffer, type=form, size=size)
    buffers = tuple(short if each.name == buffer.name else each for each in domain.buffers)
    return replace(domain, buffers=buffers).with_argument(cut)


def _low(domain: Domain) -> Domain:
    """With the buffers as far from each other as they are, at addresses that are short to read."""
    shift = (min((b.address or 0 for b in domain.buffers), default=0) - 16 & -16) - 4096
    buffers = (replace(b, address=(b.address or 0) - shift) for b in domain.buffers)
    return replace(domain, buffers=tuple(buffers)) if shift > 0 and not domain.locals else domain


def _with_less_of(name: str, domain: Domain, value: Datum, least: int) -> Iterator[Domain]:
    """Without an effect of a callee, or with a buffer cut down to no fewer than `least` bytes."""
    if any(e.name == name for s in domain.scripts for a in s.answers for e in a.effects):
        scripts = tuple(script.without(name) for script in domain.scripts)
        rest = (argument for argument in domain.arguments if argument.name != name)
        yield replace(domain, scripts=scripts).with_arguments(rest)
    buffer = next((b for b in domain.buffers if b.contents == name and not b.symbol), None)
    if buffer and isinstance(value, Aggregate):
        for form, size in _shorter_forms(value.type, buffer.size or 0, least):
            yield _with_form(domain, buffer, value, form, size)


def _shorter_forms(form: Type, size: int, least: int) -> Iterator[tuple[Type, int]]:
    """Each with its size in bytes."""
    if isinstance(form, Sparse):
        end = max((at + store_size(type) for at, type in form.pieces), default=0)
        end = max(end, least)
        yield from ((replace(form, size=n), n) for n in (end, end + 16, 2 * end + 256) if n < size)
    elif isinstance(form, TensorType) and not least:
        step = store_size(form.element)
        lengths = (n for n in (1, 2, 3, 4, 8) if n * step < size)
        yield from ((TensorType((n,), form.element), n * step) for n in lengths)


def _reach(name: str, type: MemRefType, best: _Shrinker) -> int:
    """How many bytes the buffer of a memref argument must have."""
    if (value := best.witness.input.get(name)) is None:
        # It is the whole of a buffer of its own.
        return max((b.size or 0 for b in best.judge.domain.buffers if b.name == name), default=1)
    _, start, *dynamic = (n if isinstance(n, Number) else 0 for n in values.scalars_of(value))
    known = values.with_extents(type, dynamic)
    offset, *extents = (each or 0 for each in values.extents_of(known))
    sizes, strides = extents[: len(type.shape)], extents[len(type.shape) :]
    count = 1 + sum((n - 1) * s for n, s in zip(sizes, strides, strict=False) if n and s > 0)
    step = best.judge.source.module.layout.size_of(type.element)
    return max(1, start + (offset + (count if strides else prod(sizes))) * step)


def _free_places(value: Datum) -> list[int]:
    """The scalars that may be changed alone: not half a pointer, nor a memref's layout."""
    if isinstance(value, Aggregate) and isinstance(value.type, Descriptor):
        return []
    leaves = values.shown_types(value.type) if isinstance(value, Aggregate) else (None,)
    return [at for at, leaf in enumerate(leaves) if OBJECT not in (leaf, leaves[max(0, at - 1)])]


def _simpler_at(value: Datum, at: int) -> Iterator[Datum]:
    scalars = list(values.scalars_of(value))
    for simpler in _simpler(scalars[at]):
        yield values.refilled(value, iter([*scalars[:at], simpler, *scalars[at + 1 :]]))


def _simpler(scalar: Scalar) -> Iterator[Scalar]:
    width = values.width_of(scalar)
    yield from (Number(n, width) for n in (0, 1) if not isinstance(scalar, Number) or scalar > 1)
    if isinstance(scalar, Undefined):
        yield Number(next(iter(scalar.numbers)), width)
        if not scalar.numbers.is_every:
            yield values.undef(width)
            if (pair := values.from_numbers(Numbers.of(width, [0, 1]))) != scalar:
                yield pair
