"""What a user may choose for an unknown function, beyond the answers that tables show anyway.

That is the result of a later call, as in `next#5=0`, and what a call does to memory, as in
`p[] after fill#1=[7, 8]` or `p[] after drop#1=freed`. Each becomes an argument of the domain.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ukernel.analysis.calls import ALLOCATORS, callee_of, heap_function, is_unknown_call
from ukernel.attributes.callee_powers import powers_of
from ukernel.inputs.arguments import Argument, CompoundArgument
from ukernel.inputs.buffers import Buffer, addresses_in, local_element
from ukernel.inputs.choices import chosen_one, listed_values
from ukernel.ir.errors import InvalidRequest, suggestion
from ukernel.ir.implied_calls import ImpliedOp, is_world_call, with_implied_calls
from ukernel.ir.layout import store_size
from ukernel.ir.nodes import Function, Op
from ukernel.ir.types import POINTER, ArrayType, Type, element_of, leaf_types
from ukernel.semantics.callee_scripts import Answer, Effect, ObjectReference, Script
from ukernel.semantics.objects import FIRST_OBJECT
from ukernel.semantics.values import FREED, Aggregate, Sparse, scalars_of

_AFTER = " after "
_MOST_CALLS = 32
_CALL = re.compile(r"(.+?)(?:#(\d{1,9})|\(\))(?:\.\d+)?")


def memory_in(name: str) -> str:
    """The "p[]" of "p[] after fill#1". It is empty for any other kind of input."""
    return name.partition(_AFTER)[0] if is_effect(name) else ""


def is_effect(name: str) -> bool:
    return _AFTER in name


def is_about_a_call(name: str) -> bool:
    return is_effect(name) or bool(_CALL.fullmatch(name))


@dataclass
class ChosenCallees:
    """`functions` begins with the one that is run. In a check there is a target among them."""

    functions: Sequence[Function]
    buffers: Sequence[Buffer]
    defaults: Iterable[Script] = ()
    is_check: bool = False

    def __post_init__(self) -> None:
        self._scripts = {script.callee: script for script in self.defaults}
        self._ops = [op for function in self.functions for op in with_implied_calls(function)]
        self._calls: dict[str, list[Op]] = {}
        for op in filter(is_unknown_call, self._ops):
            if not isinstance(op, ImpliedOp) or is_world_call(callee_of(op).name):
                self._calls.setdefault(callee_of(op).name, []).append(op)

    @property
    def scripts(self) -> tuple[Script, ...]:
        return tuple(self._scripts.values())

    def effects_on_offer(self) -> Iterator[str]:
        """The names, such as "p[] after fill#1", that a user could choose a value for."""
        for callee in filter(self._may_write, self._calls):
            for name in self._objects():
                yield name + _AFTER + self._first_call(callee)

    def add(self, name: str, choice: object, arguments: dict[str, Argument]) -> None:
        """Add the input with this name to `arguments`, and make a script refer to it.

        A result is added with all its values, for the caller to narrow. Add results before effects.
        """
        memory, _, call = name.rpartition(_AFTER)
        callee, at = self._call_named(call)
        script = self._scripts.get(callee, Script(callee, (Answer(),)))
        answers = list(script.answers)
        # The last answer stands for all later calls, so it must not be the chosen one.
        while self._is_event(callee) and len(answers) <= at + bool(memory):
            again = Answer(answers[-1].results)
            answers.append(again if memory else self._next_answer(callee, answers, arguments))
        if memory:
            target, element = self._object_named(memory)
            if not self._may_write(callee):
                raise InvalidRequest(f"@{callee} cannot write or free: its attributes forbid it.")
            arguments[name] = self._written_values(name, choice, element, may_free=memory[0] != "@")
            answers[at] = replace(answers[at], effects=(*answers[at].effects, Effect(name, target)))
        elif not answers[at].results:
            raise InvalidRequest(f"@{callee} returns nothing.{self._example()}")
        self._scripts[callee] = replace(script, answers=tuple(answers))

    def _next_answer(
        self, callee: str, answers: Sequence[Answer], arguments: dict[str, Argument]
    ) -> Answer:
        """A further answer, whose results range over what those of the last one do."""
        last, call = answers[-1].results, f"{callee}#{len(answers) + 1}"
        names = tuple(call + f".{at}" * (len(last) > 1) for at in range(len(last)))
        for old, new in zip(last, names, strict=True):
            arguments[new] = replace(arguments[old], name=new)
        return Answer(names)

    def _is_event(self, callee: str) -> bool:
        return any(powers_of(call).is_event for call in self._calls[callee])

    def _may_write(self, callee: str) -> bool:
        return any(powers_of(call).writes for call in self._calls[callee])

    def _first_call(self, callee: str) -> str:
        return callee + ("#1" if self._is_event(callee) else "()")

    def _example(self) -> str:
        name = next(self.effects_on_offer(), None)
        return f" To choose what a call does to memory, write {name}=[7]." if name else ""

    def _call_named(self, call: str) -> tuple[str, int]:
        """The callee and the index of the call, from "next#2" or "hash()"."""
        found = _CALL.fullmatch(call)
        callee = (found[1] if found else call).removeprefix("@")
        if callee not in self._calls:
            hint = suggestion(f"@{callee}", (f"@{each}" for each in self._calls))
            raise InvalidRequest(f"no function @{callee} is called that is only declared.{hint}")
        if not found or bool(found[2]) != self._is_event(callee) or call[0] == "@":
            raise InvalidRequest(f"write {self._first_call(callee)} for a call to @{callee}.")
        if not 1 <= int(found[2] or 1) <= _MOST_CALLS:
            raise InvalidRequest(f"calls are counted from {callee}#1 to {callee}#{_MOST_CALLS}.")
        return callee, int(found[2] or 1) - 1

    def _objects(self) -> dict[str, tuple[ObjectReference, Type]]:
        """For each name such as "p[]": a reference to that object, and the type of its elements."""
        element = local_element(self.functions)
        allocations = (op.results[0].name for op in self._ops if _allocates(op))
        locals = {f"{name}[]": (ObjectReference(name=str(name)), element) for name in allocations}
        return {
            buffer.contents: (ObjectReference(object=id), _innermost(buffer.type))
            for id, buffer in enumerate(self.buffers, FIRST_OBJECT)
        } | locals

    def _object_named(self, name: str) -> tuple[ObjectReference, Type]:
        objects = self._objects()
        if name not in objects:
            known = f" There is {', '.join(objects) or 'none'}."
            raise InvalidRequest(f"{name} names no memory.{suggestion(name, objects) or known}")
        if objects[name][0].name and self.is_check:
            raise InvalidRequest(
                f"{name} is a local, which the two sides need not share. Leave it out, and the "
                "check tries all that a callee may do to it."
            )
        return objects[name]

    def _written_values(self, name: str, choice: object, element: Type, may_free: bool) -> Argument:
        """An argument that ranges over what the user chose for the callee to leave in an object."""
        addresses = addresses_in(self.buffers)
        one = Argument(name, element, None)
        if element == POINTER:
            one = CompoundArgument(name, element, None, addresses=addresses)
        elif len(leaf_types(element)) > 1:
            raise InvalidRequest(f"what is written to a {element} cannot be chosen.")

        def value(given: object) -> Aggregate:
            if isinstance(given, Aggregate):
                return given
            if given == "freed":
                if not may_free:
                    raise InvalidRequest("a global variable cannot be freed.")
                return Aggregate((), FREED)
            written = _by_offset(name, given, store_size(element))
            scalars = (s for each in written.values() for s in scalars_of(chosen_one(one, each)))
            return Aggregate(scalars, Sparse.of([(at, element) for at in written]), addresses)

        listed = listed_values(f"[{choice}]")[0] if isinstance(choice, str) else [choice]
        assert isinstance(listed, list)
        values = tuple(dict.fromkeys(map(value, listed or [[]])))
        return CompoundArgument(name, values[0].type, None, values, addresses=addresses)


def _allocates(op: Op) -> bool:
    return (op.name == "alloca" or heap_function(op) in ALLOCATORS) and bool(op.results[0].name)


def _innermost(type: Type) -> Type:
    while isinstance(type, ArrayType):
        type = type.element
    return element_of(type)


def _by_offset(name: str, given: object, step: int) -> Mapping[int, object]:
    """The values to write, by byte offset, from [7, 8] or from {byte 4: 7; byte 12: 0}."""
    words = list(given) if isinstance(given, list | tuple) else [given]
    if words[:1] != ["byte"]:
        if words and not any(isinstance(word, list) for word in words):
            return {at * step: word for at, word in enumerate(words)}
    elif len(words) % 3 == 0 and all(re.fullmatch(r"\d{1,15}:", str(at)) for at in words[1::3]):
        offsets = [int(str(at)[:-1]) for at in words[1::3]]
        if all(at % step == 0 for at in offsets):
            return dict(sorted(zip(offsets, words[2::3], strict=True)))
    raise InvalidRequest(
        f"{name} can be the first elements, as in [7, 8]; an element at an offset, as in "
        f"{{byte {step}: 7}}; or freed."
    )
