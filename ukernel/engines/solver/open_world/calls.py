"""Calls to unknown functions. attributes/callee_powers.py says what such a function may do.

All that a call does is chosen by the environment for an *instance*. The instance of an event is its
place in the order of events, which both sides share if they agree at all. The instance of any other
call stands for what it is given. A call of the source may take the instance of one of the target's,
if what it is given allows what that one was given.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import is_

import z3

from ukernel.attributes.callee_powers import ModRef, Powers, UnknownCall
from ukernel.attributes.shadow_memory import WatchedCall
from ukernel.engines.solver import runs
from ukernel.engines.solver.open_world.environment import NAME_WIDTH, NamedObject, Wish
from ukernel.engines.solver.open_world.paths import OpenPaths
from ukernel.engines.solver.open_world.shadow import CalleeAccesses, as_seen_by
from ukernel.engines.solver.open_world.side import Side
from ukernel.engines.solver.open_world.visible import VisibleMemory
from ukernel.engines.solver.open_world.write_log import Copy, Fill, Havoc, Lifetime, Store, pointee
from ukernel.engines.solver.runs import MEMBER, Agreement, Member, SolverEvent, SolverValue
from ukernel.engines.solver.terms import Formula, Term, same
from ukernel.ir.promises import Exits
from ukernel.ir.types import OBJECT, POINTER, Type, leaf_types
from ukernel.semantics.behaviors import Aborts
from ukernel.semantics.callee_scripts import CallFailure
from ukernel.semantics.objects import ANY, ObjectKind

_INSTANCE = 16
_LINK = 8


@dataclass(eq=False)
class RecordedCall:
    """One call as it was made, for the other side to match and a counterexample to tell."""

    step: UnknownCall
    before: OpenPaths
    arguments: Sequence[SolverValue]
    # The object of each pointer among them, with the number of its argument.
    objects: Sequence[tuple[int, Term]]
    visible: VisibleMemory
    # Equal for two calls that plainly see the same.
    version: tuple[object, ...] = ()
    instance: Term = None
    results: list[SolverValue] = field(default_factory=list)
    failures: dict[CallFailure, Formula] = field(default_factory=dict)
    havoc: Havoc | None = None
    # Of the source: which of the target's calls it follows, or 0 for none.
    link: Term | None = None
    # The earlier calls on its side that seem to be given the very same.
    repeats: Sequence[RecordedCall] = ()

    @cached_property
    def fingerprint(self) -> list[int]:
        return [self.before.environment.oracle.fingerprint(each.bits) for each in self.arguments]


def invoke(
    step: UnknownCall, paths: OpenPaths, exits: Exits, made: dict[Side, list[RecordedCall]]
) -> None:
    """`made` has the calls that each side has made so far, and gets this one."""
    arguments, loans = paths.read(step.reads), step.powers.arguments
    leaves = [(at, leaf) for at, type in enumerate(step.outline.types) for leaf in leaf_types(type)]
    pointers = [(at, v) for (at, leaf), v in zip(leaves, arguments, strict=True) if leaf == OBJECT]
    # To use a pointer that may be several is UB, so any one of them will do.
    objects = [(at, runs.first_pick(value)) for at, value in pointers]
    before = paths.clone()
    readable = [object for at, object in objects if ModRef.READ in loans[at].access]
    sees = _reach(before, readable, step.powers.sees_other)
    # If an event unwinds, the caller may read what the callee must not.
    is_private = not step.powers.is_event or Exits.NO_UNWIND in step.exits | exits
    seen = as_seen_by(step, before) if isinstance(step, WatchedCall) and is_private else before
    lent = tuple(object for at, object in objects if ModRef.WRITE in loans[at].access)
    writes = _reach(before, lent, ModRef.WRITE in step.powers.other)
    visible = VisibleMemory(seen, sees, tuple(readable), writes, lent)
    call = RecordedCall(step, before, arguments, objects, visible)
    made[paths.side].append(call)
    paths.side.has_calls = True
    for at, value in pointers:
        if loans[at].may_capture:
            paths.escape(value)
    if step.powers.is_event:
        _make_event(call, paths, exits)
    else:
        call.version = _version(call)
        call.repeats = [
            other
            for other in made[paths.side][:-1]
            if (other.step.callee, other.version) == (step.callee, call.version)
            and other.fingerprint == call.fingerprint
        ]
        if target := paths.side.target:
            call.instance = _of_source(call, made[target])
        else:
            call.instance = _of_target(call)
        _fail(call, paths, exits)
    if step.powers.writes:
        _let_write(call, paths)
    if isinstance(step, WatchedCall):
        may_read = _reach(before, readable, ModRef.READ in step.powers.other)
        CalleeAccesses(step, paths, call.instance, may_read, call.havoc).note()
    call.results = list(_results(call, paths))
    paths.write(step.writes, call.results)


def _reach(
    paths: OpenPaths, handed: Sequence[Term], reaches_other: bool
) -> Callable[[Term], Formula]:
    side, terms, escaped = paths.side, paths.terms, paths.escaped

    def reaches(object: Term) -> Formula:
        ways = [paths.environment.are_one(object, each) for each in handed]
        ways += [side.is_public(object, escaped)] if reaches_other else []
        return terms.any(ways)

    return reaches


def canonical(
    paths: OpenPaths, values: Sequence[SolverValue], types: Sequence[Type]
) -> list[SolverValue]:
    """The values as the environment sees them: an undef pointer may lead to any object."""
    found, leaves = list(values), (leaf for type in types for leaf in leaf_types(type))
    for at, leaf in enumerate(leaves):
        pointees = paths.environment.points_to(found[at].bits) if leaf == OBJECT else ()
        if pointees is None or ANY in pointees:
            is_undef = paths.terms.equals(found[at].bits, paths.environment.id(ANY))
            anything = paths.constant("undef", OBJECT.width)
            object = paths.either(is_undef, anything, found[at])
            found[at] = SolverValue(object.bits, found[at].poison, object.picks)
    return found


def _shown(call: RecordedCall) -> tuple[SolverValue, ...]:
    outline = call.step.outline
    return call.before.show(canonical(call.before, call.arguments, outline.types), outline)


def _over_memory(step: UnknownCall) -> Powers:
    """Calls are alike if these are. The judge compares what they promise of their exits."""
    return replace(step.powers, exits=Exits.ANY)


def _make_event(call: RecordedCall, paths: OpenPaths, exits: Exits) -> None:
    step, terms = call.step, paths.terms
    kind, memory = (step.callee, step.outline), ((terms.true, call.visible),)
    will_return = Exits.COMES_BACK in step.exits | exits
    paths.events += (SolverEvent(kind, _shown(call), will_return, _over_memory(step), memory),)
    call.instance = terms.constant(paths.clock, _INSTANCE)
    paths.clock += 1


# Calls that are no events


def _reads_the_world(step: UnknownCall) -> bool:
    return ModRef.READ in step.powers.other | step.powers.inaccessible


def _version(call: RecordedCall) -> tuple[object, ...]:
    """The entries of the log that the callee could notice, as in memory SSA."""
    paths, sees, terms = call.before, call.visible.sees, call.before.terms
    is_lent = _reach(paths, call.visible.lent, False)
    # The two sides may give one number to locals of different sizes.
    seen: list[object] = [
        (paths.side.target is None, id)
        for id in paths.side.locals
        if not same(is_lent(paths.environment.id(id)), terms.false)
    ]
    for entry in (*paths.log, *paths.lifetimes):
        if isinstance(entry, Store | Fill | Copy):
            matters = sees(entry.at.object)
        elif isinstance(entry, Lifetime):
            matters = terms.any([sees(entry.object), is_lent(entry.object)])
        elif call.visible.handed or _reads_the_world(call.step):
            matters = terms.true
        else:
            frees = map(entry.may_free, call.visible.lent) if isinstance(entry, Havoc) else ()
            matters = terms.any(frees)
        seen += [] if same(matters, terms.false) else [entry]
    return *seen, paths.clock * _reads_the_world(call.step)


def _own_instance(call: RecordedCall) -> Term:
    """Where an argument is undefined, the callee may do as it would for any one of its numbers."""
    environment, terms = call.before.environment, call.before.terms
    operands = [environment.id(environment.id_for(("memory", call.version)))]
    for each in call.arguments:
        number = terms.if_else(each.poison, terms.constant(0, each.bits.size()), each.bits)
        operands += [runs.first_pick(each, term) for term in (number, terms.as_bit(each.poison))]
    return environment.choice(f"{call.step.callee} is given", operands, _INSTANCE)


def _of_target(call: RecordedCall) -> Term:
    """A callee may freeze the undef or poison that it is given, in an argument or in memory. So a
    call that repeats an earlier one need not get the same answer."""
    environment, terms = call.before.environment, call.before.terms
    has_picks, powers = bool(runs.picks_of(call.arguments)), call.step.powers
    reads = bool(call.visible.handed) or ModRef.READ in powers.other
    # With no result and only pointers to write through, it has nothing to freeze.
    if not (reads or call.step.result_types) and {*call.step.outline.types} == {POINTER}:
        for other in call.repeats:
            if all(map(is_, other.arguments, call.arguments)):
                return other.instance
    if not has_picks and not (call.repeats and environment.has_sets):
        return _own_instance(call)
    instance = environment.variable(_INSTANCE)
    if not (has_picks or reads):
        is_poison = terms.any(each.poison for each in call.arguments)
        instance = terms.if_else(is_poison, instance, _own_instance(call))
    if call.repeats:
        environment.wish(Wish.CALLS_RETURN, instance == call.repeats[0].instance)
    return instance


def _may_follow(call: RecordedCall, other: RecordedCall) -> bool:
    step, ours, theirs = call.step, call.before, other.before
    return (
        (other.step.callee, _over_memory(other.step)) == (step.callee, _over_memory(step))
        and (theirs.clock == ours.clock or not _reads_the_world(step))
        and (theirs.global_havocs == ours.global_havocs or ModRef.READ not in step.powers.other)
    )


def _of_source(call: RecordedCall, of_target: Sequence[RecordedCall]) -> Term:
    """The source chooses which call of the target to follow, and must then be given as much."""
    paths, terms = call.before, call.before.terms
    others = [other for other in of_target if _may_follow(call, other)]
    instance = _own_instance(call)
    if not others:
        return instance
    others.sort(key=lambda other: _likeness(call, other), reverse=True)
    is_like = _likeness(call, others[0])[:2] > (False, False)
    others = others[:4]
    link = call.link = paths.run.pick(_LINK, ("link",))
    paths.run.choices.append(link)
    # With plain numbers and nothing else to see, equal calls have one instance anyway.
    may_differ = any(runs.picks_of(each.arguments) or each.repeats for each in (call, *others))
    is_plain = call.version == (0,) and not may_differ
    options = [*range(1, len(others) + 1), 0]
    options = options if is_like and not is_plain else [0, *options[:-1]]
    paths.run.hints[link.get_id()] = [terms.constant(option, _LINK) for option in options]
    paths.environment.oracle.suppose(link, options[0])
    for number, other in enumerate(others, 1):
        is_linked = terms.equals(link, terms.constant(number, _LINK))
        instance = terms.if_else(is_linked, other.instance, instance)
        applies = terms.all([paths.guard, is_linked])
        paths.run.obligations.append(Agreement(applies, _shown(call), _shown(other)))
        for condition, ours, theirs in call.visible.beside(other.visible):
            paths.run.obligations.append(Agreement(terms.all([applies, condition]), ours, theirs))
    return instance


def _likeness(call: RecordedCall, other: RecordedCall) -> tuple[bool, bool, int, int]:
    def name(each: RecordedCall) -> object:
        return [result.name for result in getattr(each.step.op, "results", ())]

    is_given_the_same = call.fingerprint == other.fingerprint
    # In a loop, every repeat has the same name.
    turns = abs(len(call.repeats) - len(other.repeats))
    has_its_name = bool(name(call)) and name(call) == name(other) and not turns
    return is_given_the_same, has_its_name, -abs(len(call.version) - len(other.version)), -turns


def _fail(call: RecordedCall, paths: OpenPaths, exits: Exits) -> None:
    step, terms = call.step, paths.terms
    is_possible = {
        CallFailure.UNDEFINED: not step.powers.is_speculatable,
        CallFailure.HANGS: Exits.WILL_RETURN not in step.powers.exits,
        CallFailure.UNWINDS: Exits.NO_UNWIND not in step.powers.exits,
    }
    for failure in filter(is_possible.get, CallFailure):
        chosen = paths.environment.choice(f"{step.callee} {failure.name}", [call.instance], 1)
        fails = call.failures[failure] = terms.is_set(chosen)
        paths.environment.wish(Wish.CALLS_RETURN, terms.no(fails))
        ending = step.ending_of(failure, exits)
        if isinstance(ending, Aborts):
            paths.where(fails).end(ending, memory=left_for_the_caller(call.before))
        else:
            paths.where(fails).stop(ending)
        paths.guard = terms.unless(paths.guard, fails)


def left_for_the_caller(paths: OpenPaths) -> VisibleMemory:
    side, terms = paths.side, paths.terms

    def is_left(id: int, named: NamedObject) -> Formula:
        if named.kind is ObjectKind.HEAP:
            return paths.escaped.get(id, terms.false)
        return terms.truth(named.is_output)

    return VisibleMemory(paths, lambda object: side.is_such(object, is_left))


# Answers


def _let_write(call: RecordedCall, paths: OpenPaths) -> None:
    powers, side, terms = call.step.powers, paths.side, paths.terms
    written = list(call.visible.lent)
    writes = _reach(call.before, written, ModRef.WRITE in powers.other)
    freeable = [object for at, object in call.objects if powers.arguments[at].may_free]
    frees = _reach(paths, freeable, powers.may_have_freed)

    def may_write(object: Term) -> Formula:
        return terms.unless(writes(object), side.is_a(object, [ObjectKind.CONSTANT]))

    def may_free(object: Term) -> Formula:
        environment = side.environment
        is_kept = terms.any(environment.are_one(object, each) for each in environment.kept_alive)
        is_freeable = side.is_a(object, [ObjectKind.HEAP, ObjectKind.ARGUMENT])
        return terms.all([frees(object), is_freeable, terms.no(is_kept)])

    objects = None if powers.is_event else written
    call.havoc = Havoc(
        terms.true, call.step.callee, call.instance, objects, may_write, may_free, paths.escaped
    )
    paths.log += (call.havoc,)
    paths.lifetimes += (call.havoc,)


def _results(call: RecordedCall, paths: OpenPaths) -> Iterator[SolverValue]:
    environment, terms, step = paths.environment, paths.terms, call.step
    leaves = iter(leaf for type in step.result_types for leaf in leaf_types(type))
    is_defined = step.callee not in environment.may_return_undefined
    for at, leaf in enumerate(leaves):
        name, picks = f"{step.callee} returns {at}", tuple[Term, ...]()
        if environment.has_sets and not is_defined:
            origin = Member(name, environment.oracle.fingerprint(call.instance))
            picks = (paths.run.pick(MEMBER, (origin,)),)
        width = NAME_WIDTH + next(leaves).width if leaf == OBJECT else leaf.width
        chosen, poison = environment.value(name, [call.instance], picks, width)
        poison = terms.false if is_defined else poison
        if leaf == OBJECT:
            object = pointee(environment, terms.extract(chosen, 0, NAME_WIDTH), paths.escaped)
            yield SolverValue(object, poison, picks)
            width -= NAME_WIDTH
        number = terms.extract(chosen, chosen.size() - width, width)
        environment.wish(Wish.SMALL, z3.ULE(number, min(8, 2**width - 1)))
        yield SolverValue(number, poison, picks)
