"""Turns a model of the open world into one concrete input, which the enumerator can replay.

concrete_caller.py makes the arguments and the buffers. This file makes a script for each unknown
callee. What comes out is a real input whatever the model meant, so a mistake costs only a verdict.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, compress, permutations

import z3

from ukernel.engines.findings import Lead
from ukernel.engines.limits import Limit, Reason
from ukernel.engines.solver.open_world.calls import RecordedCall
from ukernel.engines.solver.open_world.concrete_caller import ConcreteCaller, Inexpressible
from ukernel.engines.solver.open_world.world import World
from ukernel.engines.solver.open_world.write_log import Havoc
from ukernel.engines.solver.terms import Term
from ukernel.inputs.domain import Domain
from ukernel.ir.layout import store_size
from ukernel.ir.types import I8, OBJECT, POINTER, Type, leaf_types
from ukernel.semantics.callee_scripts import Answer, Effect, ObjectReference, Probe, Script
from ukernel.semantics.objects import FIRST_OBJECT, NULL, WILD
from ukernel.semantics.values import FREED, Number, Sparse


def concrete_input(world: World, views: Sequence[z3.ModelRef], members: Sequence[int]) -> Domain:
    """A domain of one input. Raises Inexpressible if none is like the model."""
    lead = lead_in(world, views, members)
    if isinstance(lead, Limit):
        raise Inexpressible
    return lead.domain


def lead_in(world: World, views: Sequence[z3.ModelRef], members: Sequence[int]) -> Lead | Limit:
    """The input, or a limit if the model needs a callee that cannot exist."""
    caller = ConcreteCaller(world, views, members)
    caller.read_arguments()
    callees = _Callees(caller)
    for ours, theirs in permutations(caller.calls, 2):
        if callees.sees_provenance(ours, theirs):
            cause = Limit(Reason.CALLEE_SEES_PROVENANCE, (ours.step.callee,))
            return Limit(Reason.DOUBTFUL_COUNTEREXAMPLE, cause=cause)
    domain = caller.domain(list(callees.scripts()))
    return Lead(domain, world.is_exact, callees.left_out)


class _Callees:
    """Reads what each call did off the model. The values go among those of the caller."""

    def __init__(self, caller: ConcreteCaller) -> None:
        self.caller, self.calls = caller, caller.calls
        self.world, self.model = caller.world, caller.model
        self.environment, self.terms = caller.environment, caller.terms
        self.number, self.holds = caller.number, caller.holds
        self.left_out: Limit | None = None

    def sees_provenance(self, ours: RecordedCall, theirs: RecordedCall) -> bool:
        """Whether a call of the source and one of the target differ only in provenance that no
        real callee can tell. Code notices provenance only through the UB of an access, and if the
        source's pointer has no object, then that UB is the source's."""
        step, number = ours.step, self.number
        are_opposite = ours.before.side.target is theirs.before.side
        if not are_opposite or step.callee != theirs.step.callee or step.powers.is_event:
            return False
        return self._as_numbers(ours) == self._as_numbers(theirs) and any(
            number(one) != number(other)
            and (number(one) <= WILD or not step.powers.arguments[at].access)
            for (at, one), (_, other) in zip(ours.objects, theirs.objects, strict=True)
        )

    def _as_numbers(self, call: RecordedCall) -> list[int]:
        """Its arguments, with an address for each pointer whose object the model has placed."""
        side, number = call.before.side, self.number
        observed = (*self.world.source.observed, *self.world.target.observed)
        placed = {NULL, WILD, *(number(object) for object, _ in observed)}
        leaves = (leaf for type in call.step.outline.types for leaf in leaf_types(type))
        terms = [each.bits for each in call.arguments]
        for at, leaf in enumerate(leaves):
            if leaf == OBJECT and number(terms[at]) in placed:
                address = side.address(terms[at]) + terms[at + 1]
                terms[at : at + 2] = self.environment.id(NULL), address
        return list(map(number, terms))

    def scripts(self) -> Iterator[Script]:
        every = (call for made in self.world.calls.values() for call in made)
        for callee in dict.fromkeys(call.step.callee for call in every):
            calls = [call for call in self.calls if call.step.callee == callee]
            if events := {c.before.clock: c for c in reversed(calls) if c.step.powers.is_event}:
                ordered = enumerate((events[clock] for clock in sorted(events)), 1)
                yield Script(callee, tuple(self._answer(f"{callee}#{n}", c) for n, c in ordered))
            elif calls:
                yield self._function(callee, calls)

    def _answer(self, name: str, call: RecordedCall, key: tuple[int, ...] = ()) -> Answer:
        for failure, fails in call.failures.items():
            if self.holds(fails):
                self.caller.values[name] = failure.value, []
                return Answer(failure=failure, key=key)
        types, symbols = call.step.result_types, iter(call.results)
        names = [name + f".{at}" * (len(types) > 1) for at in range(len(types))]
        for own, type in zip(names, types, strict=True):
            result = [next(symbols) for _ in leaf_types(type)]
            self.caller.values[own] = self.caller.value(own, type, result)
        return Answer(tuple(names), tuple(self._effects(name, call)), key=key)

    def _effects(self, name: str, call: RecordedCall) -> Iterator[Effect]:
        if (havoc := call.havoc) is None:
            return
        after = call.before.clone()
        after.log += (havoc,)
        handed = [self.number(object) for _, object in call.objects]
        gaps = dict(self._gaps(call))
        for id in dict.fromkeys([*self.caller.pieces, *handed, *self.caller.names]):
            object = self.environment.id(id)
            if id in gaps and self.holds(havoc.may_write(object)):
                if found := self._target(call, id):
                    own = f"{found[1]} after {name}"
                    self.caller.values[own] = Sparse.of([(gaps[id], I8)]), [Number(0, 8)]
                    yield Effect(own, found[0])
                continue
            if not self._alive_bytes(call, id):
                continue
            pieces = self.caller.pieces.get(id, ())
            written = [piece for piece in pieces if self._is_written(havoc, object, *piece)]
            frees = havoc.may_free(object), havoc.has_freed(self.environment, object)
            is_freed = self.holds(self.terms.all(frees))
            if is_freed and not call.step.powers.frees:
                self.left_out = Limit(Reason.FREED_BY_A_THREAD, (call.step.callee,))
                is_freed = False
            if (written or is_freed) and (found := self._target(call, id)):
                own = f"{found[1]} after {name}"
                held = (
                    self.caller.value(own, type, self.caller.load(after, id, at, type))[1]
                    for at, type in written
                )
                scalars = [scalar for each in held for scalar in each]
                self.caller.values[own] = (FREED, []) if is_freed else (Sparse.of(written), scalars)
                yield Effect(own, found[0])

    def _is_written(self, havoc: Havoc, object: Term, offset: int, type: Type) -> bool:
        bytes = (self.terms.constant(at, 64) for at in range(offset, offset + store_size(type)))
        writes = (havoc.has_written(self.environment, object, at) for at in bytes)
        return self.holds(havoc.may_write(object)) and any(map(self.holds, writes))

    def _alive_bytes(self, call: RecordedCall, id: int) -> int:
        side, object = call.before.side, self.environment.id(id)
        is_alive = self.holds(side.is_alive(object, call.before.lifetimes))
        return is_alive * self.caller.room(id, self.number(side.size(object)))

    def _gaps(self, call: RecordedCall) -> Iterator[tuple[int, int]]:
        """The first byte of each object that is there when the source makes this call, and not
        when the target does. To touch it is all that the callee needs to do."""
        alike = [
            other
            for other in self.calls
            if other.step.callee == call.step.callee
            and (not call.step.powers.is_event or other.before.clock == call.before.clock)
        ]
        handed = (self.number(object) for _, object in call.objects)
        for id in dict.fromkeys([*handed, *self.caller.names]):
            ours, theirs = (
                [self._alive_bytes(each, id) for each in alike if each.before.side is side]
                for side in (self.world.source, self.world.target)
            )
            if ours and theirs and min(theirs) < min(ours) and len(theirs) <= len(ours):
                yield id, min(theirs)

    def _target(self, call: RecordedCall, id: int) -> tuple[ObjectReference, str] | None:
        """How a callee knows an object, and what a report calls it."""
        self.caller.include(id)
        named = call.before.side.locals.get(id)
        name = named.name.removeprefix("%") if named else self.caller.names.get(id, "")
        label = name if name.startswith("@") else f"{name}[]"
        for at, object in call.objects:
            if self.number(object) == id:
                return ObjectReference(argument=at), label
        if id in self.caller.names:
            return ObjectReference(object=self.caller.shown_id(id)), label
        kept = self.caller.kept_locals
        return (ObjectReference(kept=kept.index(id)), label) if id in kept else None

    def _function(self, callee: str, calls: Sequence[RecordedCall]) -> Script:
        """It looks at just enough to tell apart the calls that the model answers differently."""
        candidates = dict(self._probes(calls))
        found = {probe: [self._find(call, probe) for call in calls] for probe in candidates}
        self._unlink(calls, list(found.values()))
        instances = [self.number(call.instance) for call in calls]
        is_of_source = [call.before.side.target is not None for call in calls]
        for a, b in combinations(range(len(calls)), 2):
            if calls[a] in calls[b].repeats and instances[a] != instances[b]:
                self.left_out = Limit(Reason.CALLEE_FREEZES, (callee,))
        probes: list[Probe] = []
        tested: list[Probe] = []
        for a, b in combinations(range(len(calls)), 2):
            if instances[a] != instances[b] and all(found[p][a] == found[p][b] for p in probes):
                differing = [p for p, at in found.items() if at[a] != at[b]]
                probes += [p for p in differing if None not in found[p]][:1]
                strict = (p for p in differing if None not in compress(found[p], is_of_source))
                tested += [] if probes and probes[-1] in differing else list(strict)[:1]
        gaps = list(self._gaps(calls[0]))
        for id, offset in gaps:
            is_seen = self.holds(calls[0].visible.sees(self.environment.id(id)))
            if is_seen and (known := self._target(calls[0], id)):
                tested.append(Probe(None, known[0], offset, I8))
        answers: dict[tuple[int, ...], Answer] = {}
        for at in reversed(range(len(calls))) if tested or gaps else range(len(calls)):
            if (key := tuple(found[probe][at] or 0 for probe in probes)) not in answers:
                given = ", ".join(
                    candidates[p] + (self._label(n) if _finds_object(p, calls[at]) else str(n))
                    for p, n in zip(probes, key, strict=True)
                )
                answers[key] = self._answer(f"{callee}({given})", calls[at], key)
        return Script(callee, tuple(answers.values()), tuple(probes), tuple(dict.fromkeys(tested)))

    def _unlink(self, calls: Sequence[RecordedCall], found: Sequence[Sequence[int | None]]) -> None:
        """The model may have a call of the source follow one of the target's that was given
        something else. It also has an answer for that call by itself, which is the real one."""
        instances = [self.number(call.instance) for call in calls]
        for a, b in combinations(range(len(calls)), 2):
            differs = any(at[a] != at[b] and at[b] is not None for at in found)
            if (link := calls[b].link) is not None and differs and instances[a] == instances[b]:
                self.model.update_value(link, self.terms.constant(0, link.size()))

    def _probes(self, calls: Iterable[RecordedCall]) -> Iterator[tuple[Probe, str]]:
        """Each with the words that come before its number in the name of an answer."""
        for call in calls:
            for at, words in enumerate(_operand_names(call.step.outline.types)):
                yield Probe(at), words
            for id, pieces in list(self.caller.pieces.items()):
                is_seen = self.holds(call.visible.sees(self.environment.id(id)))
                if is_seen and (found := self._target(call, id)):
                    for offset, type in pieces:
                        if type != POINTER:
                            words = f"byte {offset} of {found[1]}: "
                            yield Probe(None, found[0], offset, type), words
        yield Probe(), "events before: "

    def _find(self, call: RecordedCall, probe: Probe) -> int | None:
        """None for poison and for an undefined value."""
        if probe.operand is not None:
            symbol = call.arguments[probe.operand]
        elif (target := probe.target) and probe.type:
            handed = [self.number(o) for at, o in call.objects if at == target.argument]
            others = list(self.caller.names)[target.object - FIRST_OBJECT :]
            if target.kept is not None:
                others = self.caller.kept_locals[target.kept :]
            id = (handed or others)[0]
            symbol = self.caller.load(call.before, id, probe.offset, probe.type)[0]
        else:
            return call.before.clock
        numbers = self.caller.numbers(symbol)
        if self.caller.is_poison(symbol) or numbers[1:]:
            return None
        return self.caller.shown_id(numbers[0]) if _finds_object(probe, call) else numbers[0]

    def _label(self, shown_id: int) -> str:
        if shown_id < FIRST_OBJECT:
            return "none of the caller's objects" if shown_id == NULL else "an unknown object"
        name = list(self.caller.names.values())[shown_id - FIRST_OBJECT]
        return name if name.startswith("@") else f"{name}[]"


def _finds_object(probe: Probe, call: RecordedCall) -> bool:
    leaves = [leaf for type in call.step.outline.types for leaf in leaf_types(type)]
    return probe.operand is not None and leaves[probe.operand] == OBJECT


def _operand_names(types: Sequence[Type]) -> Iterator[str]:
    """For each number that a call is given. A pointer has two: its object, and its offset there."""
    for place, type in enumerate(types, 1):
        leaves = leaf_types(type)
        for at, leaf in enumerate(leaves):
            operand = f"operand {place}" + f".{at}" * (len(leaves) > 1 and type != POINTER)
            if leaf == OBJECT:
                yield f"{operand} in "
            elif at and leaves[at - 1] == OBJECT:
                yield f"{operand} at byte "
            else:
                yield f"{operand}: " * (len(types) > 1 or len(leaves) > 1)
