"""Where objects may lie: live ones have aligned, non-null addresses, and do not overlap.

The environment places its own objects, and the compiler places the locals. So for the target that
is something to assume, and for the source something to choose. Addresses that nothing looks at
are left out, since a pair of objects costs the solver more than most programs do.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import z3

from ukernel.engines.solver.open_world.environment import NamedObject
from ukernel.engines.solver.open_world.side import Side
from ukernel.engines.solver.open_world.write_log import Log
from ukernel.engines.solver.terms import Formula, Term, occurring, same, substitute
from ukernel.ir.types import POINTER
from ukernel.semantics.memory.access import LARGEST_OBJECT
from ukernel.semantics.objects import ObjectKind

_Observed = Sequence[tuple[Term, Log]]


def of_the_environment(side: Side, observed: _Observed) -> Iterator[Formula]:
    """What is true of the objects that were looked at, with the lifetimes at each look."""
    terms, earlier = side.environment.terms, dict[int, Term]()
    for object, lifetimes in {(o.get_id(), id(log)): (o, log) for o, log in observed}.values():
        if same(is_theirs := _is_environments(side, object), terms.false):
            continue
        own = side.address(object), side.size(object)
        yield z3.Implies(is_theirs, _is_valid(*own))
        earlier.pop(object.get_id(), None)
        for other in earlier.values():
            are_two = [is_theirs, _is_environments(side, other), object != other]
            both_live = (side.is_alive(each, lifetimes) for each in (object, other))
            apart = _are_apart(*own, side.address(other), side.size(other))
            yield z3.Implies(terms.all([*are_two, *both_live]), apart)
        earlier[object.get_id()] = object
    for address, lifetimes in side.searched:
        for object in earlier.values():
            holds = [side.environment.is_callers(object), side.holds(object, address, lifetimes)]
            yield z3.Implies(terms.all(holds), side.environment.holder(address) == object)


def of_the_machine(side: Side) -> Iterator[Formula]:
    """No object takes up half of what narrow pointers can address."""
    layout, objects = side.executable.module.layout, side.environment.known_objects
    if objects and (half := 1 << layout.width_of(POINTER) - 1) < LARGEST_OBJECT:
        yield from (z3.ULT(facts.size, half) for _, facts in objects)


class Placing(NamedTuple):
    """What may be assumed of the target's locals, and what is asked of the source's."""

    assumed: Formula
    asked: Formula
    # The target's locals that this is about.
    placed: list[int]
    # Whether the source is left every place that a compiler might choose.
    is_exact: bool


def of_locals(source: Side, target: Side, claim: Formula) -> Placing:
    environment, terms = source.environment, source.environment.terms
    observed = [*target.observed, *source.observed]
    others = list({object.get_id(): object for object, _ in observed}.values())
    ours, theirs = (_looked_at(side, claim) for side in (source, target))
    assumed = [rule for _, rule in _rules(target, theirs, others, is_strict=False)]
    asked = list(_rules(source, ours, others, is_strict=True))
    # The source's first choice is the target's place. Failing that, there is always room.
    names = {target.locals[id].name: id for id in theirs}
    twins = {id: id if id in theirs else names.get(source.locals[id].name) for id in ours}
    spare = {id: environment.variable(64) for id in ours}
    old = [source.locals[id].address for id in ours]
    taken = {id: target.locals[twin].address for id, twin in twins.items() if twin is not None}
    first = [taken.get(id, spare[id]) for id in ours]
    for id, address, choice in zip(ours, old, first, strict=True):
        source.run.hints[address.get_id()] = [choice, spare[id]]
    for ids, rule in asked:
        assumed.append(substitute(rule, old, list(spare.values())))
        if any(twins[id] is None for id in ids):
            assumed.append(substitute(rule, old, first))
    # The environment may use an address that it is given. So the source must not choose one just to
    # match a number of the target's, behind which lies another object, or none.
    pins = [
        address == (choice if id in theirs and id in target.given_away else spare[id])
        for id, address, choice in zip(ours, old, first, strict=True)
        if id in source.given_away
        and (source.has_calls or source.locals[id].kind is ObjectKind.HEAP)
    ]
    # Strict rules keep a local apart from those that come to life only after it has died.
    is_exact = not pins and (len(ours) < 2 or source.mortal.isdisjoint(ours))
    rules = [rule for _, rule in asked]
    return Placing(terms.all(assumed), terms.all([*rules, *pins]), theirs, is_exact)


def _looked_at(side: Side, claim: Formula) -> list[int]:
    found = {each.get_id() for each in occurring([n.address for n in side.locals.values()], claim)}
    return [id for id, named in side.locals.items() if named.address.get_id() in found]


def _rules(
    side: Side, ids: Sequence[int], others: Iterable[Term], is_strict: bool
) -> Iterator[tuple[Sequence[int], Formula]]:
    """Each with the locals that it is about. Where it is not plain whether two objects live at the
    same time, strict rules keep them apart and the others do not."""
    terms = side.environment.terms
    for id in ids:
        local = side.locals[id]
        fits = z3.ULE(local.size, LARGEST_OBJECT)
        is_aligned = local.address & (alignment(local) - 1) == 0
        yield [id], z3.And(is_aligned, z3.Implies(fits, _is_valid(local.address, local.size)))
        for other in others if is_strict or id not in side.mortal else ():
            meet = [fits, _is_environments(side, other), side.is_alive(other, side.births[id])]
            apart = _are_apart(local.address, local.size, side.address(other), side.size(other))
            yield [id], z3.Implies(terms.all(meet), apart)
    for pair in combinations(ids, 2):
        if is_strict or side.mortal.isdisjoint(pair):
            a, b = (side.locals[id] for id in pair)
            fit = z3.And(z3.ULE(a.size, LARGEST_OBJECT), z3.ULE(b.size, LARGEST_OBJECT))
            yield pair, z3.Implies(fit, _are_apart(a.address, a.size, b.address, b.size))


def alignment(local: NamedObject) -> Term:
    align = z3.BitVecVal(local.align, 64, local.address.ctx)
    for fitting in (2, 4, 8, 16) if local.kind is ObjectKind.HEAP else ():
        align = z3.If(z3.UGE(local.size, fitting), max(fitting, local.align), align)
    return align


def _is_environments(side: Side, object: Term) -> Formula:
    return side.is_such(object, lambda id, _: side.environment.terms.truth(id not in side.locals))


def _is_valid(address: Term, size: Term) -> Formula:
    return z3.And(address != 0, z3.ULE(size, ~address))


def _are_apart(a: Term, a_size: Term, b: Term, b_size: Term) -> Formula:
    """An object of no bytes overlaps nothing, so it may even lie inside another."""
    return z3.Or(z3.ULE(a + a_size, b), z3.ULE(b + b_size, a), a_size == 0, b_size == 0)
