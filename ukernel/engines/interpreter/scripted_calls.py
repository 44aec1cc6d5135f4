"""A call to an unknown function, in concrete memory. The input has a script of answers for each.

If the call is an event, the nth call gets the nth answer. If it only reads, it is a function of
what it is given: the script's probes say which numbers to look at, and those choose the answer.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Generic

from ukernel.attributes.callee_powers import ModRef, UnknownCall
from ukernel.attributes.shadow_memory import WatchedCall
from ukernel.attributes.unknown_calls import asks_the_world
from ukernel.engines.interpreter.bundle import Bundle, Known, V
from ukernel.engines.interpreter.cell_memory import CellAccess, Unrepresentable
from ukernel.engines.interpreter.observation import Observation, ObservedValue
from ukernel.engines.interpreter.shadow_cells import ShadowCells
from ukernel.engines.limits import Reason
from ukernel.inputs.domain import Domain
from ukernel.ir.layout import store_size
from ukernel.ir.promises import Exits
from ukernel.ir.queries import module_of
from ukernel.ir.target import c_math
from ukernel.ir.target.c_scanning import END_OF_FILE, scan, unpack
from ukernel.ir.target.c_variables import ERRNO
from ukernel.ir.types import I32, OBJECT, IntegerType, Type, leaf_types
from ukernel.records import record
from ukernel.semantics.behaviors import UndefinedBehavior
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.callee_scripts import Answer, Effect, ObjectReference, Probe, Script
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine
from ukernel.semantics.objects import FIRST_OBJECT, NULL, ObjectKind
from ukernel.semantics.steps import Slot
from ukernel.semantics.values import FREED, Sparse

_NO_MORE = Answer()


@record
class ScriptedCall(Generic[V]):
    step: UnknownCall
    access: CellAccess[V]
    domain: Domain
    exits: Exits

    @property
    def bundle(self) -> Bundle[V]:
        return self.access.bundle

    def _of(self, bundle: Bundle[V]) -> ScriptedCall[V]:
        return replace(self, access=self.access.of(bundle))

    def take(self) -> Iterator[Bundle[V]]:
        """The executions that come back."""
        step, process = self.step, self.domain.process
        if process.never_calls(step.callee):
            self.access.give_up(Unrepresentable(Reason.MISSING_ANSWER, step.callee))
            return
        if step.callee in process.missing:
            self._not_modeled(f"the library's function {step.callee} is not modeled")
            return
        if step.callee in process.computed:
            yield from self._computed()
            return
        script = next((s for s in self.domain.scripts if s.callee == step.callee), None)
        script = script or Script(step.callee, (Answer(),))
        answered = self._as_event if step.powers.is_event else self._as_function
        for call, answer in answered(script):
            try:
                if process.reads_text(step.callee) and asks_the_world(step):
                    call._read_text(str(process.stdin))
                else:
                    call._give(answer)
            except Unrepresentable as why:
                call.access.give_up(why)
            if not call.bundle.is_empty:
                yield call.bundle

    def _not_modeled(self, why: str) -> None:
        self.access.give_up(Unrepresentable(Reason.NOT_MODELED, why))

    def _computed(self) -> Iterator[Bundle[V]]:
        """The executions that come back from a function of <math.h>."""
        step, (leaf,) = self.step, leaf_types(self.step.result_types[0])
        sees_errno = ERRNO in module_of(step.op).provided
        for numbers, bundle in self.bundle.by_numbers(step.reads):
            result, may_set_errno = c_math.compute(step.callee, numbers, leaf.width)
            if may_set_errno and sees_errno:
                self._of(bundle)._not_modeled(f"how {step.callee} sets errno is not modeled")
            else:
                self._of(bundle)._give_number(result)
                yield bundle

    # A call that is an event

    def _as_event(self, script: Script) -> Iterator[tuple[ScriptedCall[V], Answer]]:
        step, memory = self.step, self.bundle.memory
        made = dict(memory.calls).get(step.callee, 0)
        if script.inputs or self.domain.is_placed:
            now = min(made + 1, len(script.answers))
            memory.calls = tuple((dict(memory.calls) | {step.callee: now}).items())
        for observation in self._observe().explored():
            slots, outline = observation.shown()
            bundle = observation.bundle
            if not bundle.is_empty:
                shown = replace(step, reads=tuple(slots), outline=outline)
                bundle.emit(shown, Exits.COMES_BACK in step.exits | self.exits)
                bundle.frames.pop()
                answer = script.answers[min(made, len(script.answers) - 1)]
                yield (
                    self._of(bundle),
                    _NO_MORE if script.runs_out and made >= len(script.answers) else answer,
                )

    def _observe(self) -> Observation[V]:
        """What the callee can see: its arguments, and the memory that it may read."""
        step, bundle, powers = self.step, self.bundle, self.step.powers
        bundle.frames.append(dict(enumerate(bundle.held(step.reads))))
        slots = iter(range(len(step.reads)))
        items = []
        for type, loan in zip(step.outline.types, powers.arguments, strict=False):
            own = list(islice(slots, len(leaf_types(type))))
            items.append(ObservedValue(type, own, "", ModRef.READ in loan.access, loan.may_keep))
        reads_other = ModRef.READ in powers.other
        observation = Observation(
            self.access, self.domain, tuple(items), bundle.memory.escaped, goes_deep=reads_other
        )
        if self.domain.is_placed and powers.sees_other:
            public = (id for id, b in enumerate(self.domain.buffers, FIRST_OBJECT) if b.is_public)
            try:
                for id in (*public, *(bundle.memory.escaped if reads_other else ())):
                    observation = observation.opening(id)
            except Unrepresentable as why:
                self.access.give_up(why)
        return observation

    # A call that only reads

    def _as_function(self, script: Script) -> Iterator[tuple[ScriptedCall[V], Answer]]:
        if not script.probes and not script.tested:
            yield self, script.answers[0]
            return
        for probe in script.tested:
            if deed := self._bad_read(probe):
                self._stop(deed)
                return
        probes = (*script.tested, *script.probes)
        found = [self._find(probe) for probe in probes]
        keys = tuple(answer.key for answer in script.answers)
        reason = f"@{self.step.callee} branches on {{}}"

        def meaning(flow: Flow, *numbers: SymbolicValue) -> list[SymbolicValue]:
            for number in numbers:
                flow.require_number(number, reason)
            keyed = numbers[len(script.tested) :]
            return flow.compute(_first_match, [flow.number(0, I32), *keyed], I32, keys=keys)

        if chosen := self.access.run(meaning, *found):
            value, bundle = chosen[0], self.bundle
            parts = [(value, bundle)] if isinstance(value, Known) else bundle.by_number(value)
            for known, part in parts:
                yield self._of(part), script.answers[known.number]

    def _bad_read(self, probe: Probe) -> str | None:
        """What is wrong with the read that a probe makes, if it is UB."""
        memory, id = self.bundle.memory, self._object(probe.target) if probe.target else NULL
        if id not in memory.objects or ModRef.READ not in self._access_to(id):
            return None
        object = memory.objects[id]
        if id not in memory.alive and object.kind is not ObjectKind.STACK:
            return f"reads {object.name}, which is no longer alive"
        return f"reads beyond the end of {object.name}" if probe.offset >= object.size else None

    def _find(self, probe: Probe) -> tuple[Type, Sequence[V | Known]]:
        """The number that a probe finds.

        Each side numbers its locals in its own way, so all of them look like null. A read outside
        an object finds 0.
        """
        memory, step = self.bundle.memory, self.step
        if probe.operand is not None:
            leaf = [leaf for type in step.outline.types for leaf in leaf_types(type)][probe.operand]
            value = self.bundle.values[step.reads[probe.operand]]
            first_local = FIRST_OBJECT + len(self.domain.buffers)
            if leaf == OBJECT and isinstance(value, Known) and value.number >= first_local:
                value = Known(NULL, 32)
            return IntegerType(leaf.width), [value]
        if probe.target is None or probe.type is None:
            return I32, [Known(sum(made for _, made in memory.calls), 32)]
        id, type = self._object(probe.target), IntegerType(leaf_types(probe.type)[0].width)
        end = probe.offset + store_size(probe.type)
        is_inside = id in memory.alive and end <= memory.objects[id].size
        try:
            if is_inside and ModRef.READ in self._access_to(id):
                return type, self.access.read(id, probe.offset, [(0, probe.type)])[:1]
        except Unrepresentable as why:
            self.access.give_up(why)
        return type, [Known(0, type.width)]

    # What an answer does

    def _give(self, answer: Answer) -> None:
        bundle, step = self.bundle, self.step
        if answer is _NO_MORE:
            self._give_number(END_OF_FILE)
            return
        if answer.failure:
            bundle.stop(step.ending_of(answer.failure, self.exits))
            return
        done = [each.name for each in answer.effects if not bundle.is_empty and self._affect(each)]
        bundle.answered(step, [*answer.results, *done])
        if len(answer.results) != len(step.result_types):
            raise Unrepresentable(Reason.MISSING_ANSWER, step.callee)
        if not bundle.is_empty:
            bundle.write(step.writes, [v for name in answer.results for v in self._input(name)])

    def _give_number(self, number: int) -> None:
        (leaf,) = leaf_types(self.step.result_types[0])
        self.bundle.write(self.step.writes, [Known(number % (1 << leaf.width), leaf.width)])

    def _read_text(self, text: str) -> None:
        """Answers a read of stdin from the text that the user gave."""
        memory, callee = self.bundle.memory, self.step.callee
        at, pending = memory.stdin
        if callee == "getchar":
            number, at = (ord(text[at]), at + 1) if at < len(text) else (END_OF_FILE, at)
        elif callee == "scanf":
            format = self.bundle.values[self.step.reads[0]]
            assert isinstance(format, Known)
            number, pending, at, overflows = scan(unpack(format.number), text, at)
            if overflows:
                return self._stop("reads a number that does not fit in its variable")
        else:
            number, pending = pending[0], pending[1:]
        memory.stdin = at, pending
        return self._give_number(number)

    def _input(self, name: str) -> list[V | Known]:
        """The value of an answer, with its locals given the ids that they have in this run."""
        memory, domain = self.bundle.memory, self.domain
        first = FIRST_OBJECT + len(domain.buffers) + len(domain.strings)
        type, values = memory.answer_types[name], list(memory.answers[name])
        for at, (leaf, value) in enumerate(zip(leaf_types(type), values, strict=True)):
            if leaf == OBJECT and isinstance(value, Known) and value.number >= first:
                id = self._object(ObjectReference(kept=value.number - first))
                values[at] = Known(id, OBJECT.width)
        return values

    def _affect(self, effect: Effect) -> bool:
        """Writes to an object or frees it. Says whether there was such an object."""
        memory, step = self.bundle.memory, self.step
        id, form = self._object(effect.target), memory.answer_types[effect.name]
        if id not in memory.objects or (object := memory.objects[id]).kind is ObjectKind.CONSTANT:
            return False
        action = "frees" if form == FREED else "writes to"
        loans = [step.powers.arguments[at] for at in self._arguments_into(id)]
        may_free = step.powers.may_free or any(loan.may_free for loan in loans)
        if ModRef.WRITE not in self._access_to(id) or (form == FREED and not may_free):
            is_private = id - FIRST_OBJECT >= len(self.domain.buffers) and id not in memory.escaped
            why = "has not escaped" if is_private and not loans else "its attributes forbid"
            self._stop(f"{action} {object.name}, which {why}")
        elif id not in memory.alive:
            self._stop(f"{action} {object.name}, which is no longer alive")
        elif isinstance(form, Sparse):
            if any(at + store_size(type) > object.size for at, type in form.pieces):
                self._cannot(f"write beyond the end of {object.name}")
                self._stop(f"writes beyond the end of {object.name}")
            else:
                self.access.write(id, 0, form.pieces, self._input(effect.name))
                if isinstance(step, WatchedCall):
                    ShadowCells(self.access).note_writes_by(step, id, form.pieces)
        elif object.kind in (ObjectKind.HEAP, ObjectKind.ARGUMENT):
            del memory.alive[id]
        else:
            return self._cannot(f"free {object.name}, which is not on the heap")
        return True

    def _stop(self, deed: str) -> None:
        self.bundle.stop(UndefinedBehavior(self.step.cause(f"@{self.step.callee} {deed}")))

    def _cannot(self, deed: str) -> bool:
        """The answer is impossible. Tell the user who chose it, or skip it if the solver did."""
        if not self.domain.is_placed:
            raise Unrepresentable(Reason.IMPOSSIBLE_ANSWER, self.step.callee, deed)
        return False

    def _object(self, target: ObjectReference) -> int:
        """The id of the object that a script means, or null if there is none."""
        if target.name:
            memory = self.bundle.memory
            named = (id for id in memory.alive if memory.objects[id].name == f"%{target.name}")
            return max(named, default=NULL)
        if target.argument is not None:
            # With a variable number of arguments, this call may have no pointer there.
            is_passed = target.argument < len(self.step.outline.types)
            slots = self._objects_of(target.argument) if is_passed else []
            value = self.bundle.values[slots[0]] if slots else None
            return value.number if isinstance(value, Known) else NULL
        if target.kept is not None:
            return next(iter(self.bundle.memory.escaped[target.kept :]), NULL)
        return target.object

    def _objects_of(self, argument: int) -> list[Slot]:
        types, reads = self.step.outline.types, self.step.reads
        start = sum(len(leaf_types(type)) for type in types[:argument])
        own = zip(leaf_types(types[argument]), reads[start:], strict=False)
        return [slot for leaf, slot in own if leaf == OBJECT]

    def _arguments_into(self, id: int) -> list[int]:
        """The arguments that point into an object."""
        arguments, held = range(len(self.step.outline.types)), self.bundle.values
        values = ((at, held[slot]) for at in arguments for slot in self._objects_of(at))
        return [at for at, value in values if isinstance(value, Known) and value.number == id]

    def _access_to(self, id: int) -> ModRef:
        """What the callee may do to an object, by any way that it has to reach it."""
        powers, at = self.step.powers, id - FIRST_OBJECT
        is_public = at < len(self.domain.buffers) and self.domain.buffers[at].is_public
        access = powers.other if is_public or id in self.bundle.memory.escaped else ModRef.NONE
        for argument in self._arguments_into(id):
            access |= powers.arguments[argument].access
        return access


def _first_match(m: Machine, zero: Bits, *numbers: Bits, keys: tuple[tuple[int, ...], ...]) -> Bits:
    """The index of the first key that equals the numbers, or else that of the last key."""
    found = zero + (len(keys) - 1)
    for at, key in reversed(list(enumerate(keys))):
        fits = zero == 0
        for number, wanted in zip(numbers, key, strict=True):
            fits &= number == wanted
        found = choose(fits, found.like(at), found)
    return found
