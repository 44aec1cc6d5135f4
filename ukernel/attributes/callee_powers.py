"""The *powers* of an unknown function: what it may do. Each attribute takes a power away.

With all its powers, a call is an *event*. The callee sees its arguments and the memory that it can
reach, and the environment answers with a result, with writes and frees, or by not coming back.

A callee that can write nothing but what its arguments point to is no event. It is a mathematical
*function* of what it is given, so a pass may merge or drop calls to it. It may still have UB, or
never return.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from enum import Flag
from operator import and_, or_
from typing import Any

from ukernel.analysis.calls import callee_of, promises_of_call
from ukernel.analysis.memory.attribute_violations import allowed_access
from ukernel.ir.nodes import Op
from ukernel.ir.promises import Exits, Promise, PromiseList, find, may_capture
from ukernel.ir.target.c_library import ENDING_THE_PROGRAM
from ukernel.ir.types import MemRefType, Type, holds_pointers
from ukernel.records import mutable, record
from ukernel.semantics import steps
from ukernel.semantics.behaviors import Aborts, RunsForever, UndefinedBehavior
from ukernel.semantics.callee_scripts import CallFailure


class ModRef(Flag):
    """Whether some memory may be read (referenced) and written (modified), as in LLVM."""

    NONE = 0
    READ = 1
    WRITE = 2
    BOTH = READ | WRITE

    @staticmethod
    def of(promises: PromiseList, location: str) -> ModRef:
        allowed = allowed_access(promises, location)
        return ModRef(("read" in allowed) + 2 * ("write" in allowed))


_OF_POINTERS = {"readnone": ModRef.NONE, "readonly": ModRef.READ, "writeonly": ModRef.WRITE}
_WHOLE_POINTER = {"address", "provenance"}
_WEAKER = {"address": "address_is_null", "provenance": "read_provenance"}


def _with_weaker(components: set[str]) -> set[str]:
    return components | {_WEAKER.get(each, each) for each in components}


@record
class ArgumentPowers:
    """What a callee may do with one argument."""

    access: ModRef = ModRef.NONE
    may_free: bool = False
    # Some part of the pointer, if only a bit of its address, may outlive the call.
    may_capture: bool = False
    # Its provenance may outlive the call, so that later calls can access the object.
    may_keep: bool = False
    # The same in detail, as in "ret: address". No engine tells these apart, so that two calls are
    # alike only if they agree on it.
    captures: frozenset[str] = frozenset()


@record
class Powers:
    arguments: tuple[ArgumentPowers, ...]
    # Over globals, the caller's memory, and the locals that have escaped.
    other: ModRef
    # Over the world that no pointer of the program leads to, such as files.
    inaccessible: ModRef
    may_free: bool
    # Without nosync, a nofree callee may still have another thread free what has escaped.
    may_have_freed: bool
    exits: Exits
    is_speculatable: bool

    @staticmethod
    def of(
        whole: PromiseList, arguments: Sequence[tuple[Type, PromiseList]], has_result: bool
    ) -> Powers:
        """From the attributes of a call together with those of the declaration."""
        argmem, other = ModRef.of(whole, "argmem"), ModRef.of(whole, "")
        inaccessible = ModRef.of(whole, "inaccessiblemem")
        other |= ModRef.of(whole, "errnomem")
        exits, may_free = Exits.of(whole), not find(whole, "nofree")
        has_outlet = has_result or ModRef.WRITE in argmem | other | inaccessible

        def of_argument(type: Type, promises: PromiseList) -> ArgumentPowers:
            if not (holds_pointers(type) or isinstance(type, MemRefType)):
                return ArgumentPowers()
            if find(promises, "byval"):
                return ArgumentPowers(ModRef.READ)
            access = argmem
            for name, limit in _OF_POINTERS.items():
                access &= limit if find(promises, name) else ModRef.BOTH
            anyhow, returned = may_capture(promises) or (_WHOLE_POINTER, _WHOLE_POINTER)
            captures = {*_with_weaker(anyhow), *(f"ret: {p}" for p in _with_weaker(returned))}
            frees = may_free and ModRef.WRITE in access and not find(promises, "nofree")
            may_keep = has_outlet and "provenance" in anyhow
            return ArgumentPowers(access, frees, bool(returned), may_keep, frozenset(captures))

        is_speculatable = bool(find(whole, "speculatable"))
        exits = Exits.COMES_BACK if is_speculatable else exits
        handed = tuple(of_argument(*each) for each in arguments)
        frees_other = may_free and ModRef.WRITE in other
        has_freed = ModRef.WRITE in other and (may_free or not find(whole, "nosync"))
        return Powers(handed, other, inaccessible, frees_other, has_freed, exits, is_speculatable)

    @property
    def is_event(self) -> bool:
        return ModRef.WRITE in self.other | self.inaccessible

    @property
    def sees_other(self) -> bool:
        """Whether the callee may read other memory, or may unwind and leave it to our caller."""
        return ModRef.READ in self.other or (self.is_event and Exits.NO_UNWIND not in self.exits)

    @property
    def frees(self) -> bool:
        return self.may_free or any(each.may_free for each in self.arguments)

    def may(self, action: ModRef) -> bool:
        """Whether the callee may read, or write, any memory that the program can reach."""
        return action in self.other or any(action in handed.access for handed in self.arguments)

    @property
    def writes(self) -> bool:
        return self.may(ModRef.WRITE)


def powers_of(call: Op) -> Powers:
    promises = promises_of_call(call)
    arguments = list(zip((each.type for each in call.operands), promises.arguments, strict=True))
    # LLVM knows that exit frees nothing, and says so when it optimizes.
    ends = callee_of(call).name in ENDING_THE_PROGRAM and find(promises.whole, "noreturn")
    whole = (*promises.whole, Promise("nofree")) if ends else promises.whole
    return Powers.of(whole, arguments, bool(call.results))


@mutable
class UnknownCall(steps.Emit):
    """A call to a function that is only declared. It writes the results."""

    powers: Powers
    result_types: tuple[Type, ...]
    # Its declaration says that it returns neither poison nor an undefined value.
    is_noundef: bool

    def ending_of(
        self, failure: CallFailure, exits: Exits
    ) -> Aborts | RunsForever | UndefinedBehavior:
        """How the execution ends if the callee fails, under the promises `exits` of its callers."""
        callee = f"@{self.callee}"
        if failure is CallFailure.HANGS and Exits.WILL_RETURN not in exits:
            return RunsForever()
        if failure is CallFailure.UNWINDS and Exits.NO_UNWIND not in exits:
            return Aborts(f"{callee} throws")
        reasons = {
            CallFailure.UNDEFINED: f"{callee} has undefined behavior on what it is given",
            CallFailure.HANGS: f"{callee} never returns, under willreturn",
            CallFailure.UNWINDS: f"{callee} throws, under nounwind",
        }
        return UndefinedBehavior(self.cause(reasons[failure]))

    @property
    def is_plain_event(self) -> bool:
        """Whether it takes only numbers, and gives nothing back."""
        takes_pointers = any(map(holds_pointers, self.outline.types))
        return self.powers.is_event and not self.result_types and not takes_pointers


# By a callee's name and the number of arguments that it is given.
Bounds = Mapping[tuple[str, int], Powers]


def bounds_of(calls: Iterable[UnknownCall]) -> Bounds:
    """For each callee, the most that any of the source's calls lets it do.

    A callee that does more is UB in the source. So it is enough to check the target with callees
    that stay within these bounds, even if its own calls have lost their attributes.
    """
    found: dict[tuple[str, int], Powers] = {}
    for call in calls:
        key = call.callee, len(call.powers.arguments)
        found[key] = _combined(found.get(key, call.powers), call.powers, or_, and_)
    return found


def bounded(call: UnknownCall, bounds: Bounds) -> Powers:
    """The powers of a call in the target, within the bounds that the source sets.

    A speculatable call may run where the source makes none, so it keeps its powers.
    """
    bound = bounds.get((call.callee, len(call.powers.arguments)))
    if bound is None or call.powers.is_speculatable:
        return call.powers
    return _combined(call.powers, bound, and_, or_)


_Operator = Callable[[Any, Any], Any]


def _combined(a: Powers, b: Powers, of_powers: _Operator, of_promises: _Operator) -> Powers:
    """Both sets of powers, or only those they share: the two operators are `or_` and `and_`."""

    def of_argument(one: ArgumentPowers, other: ArgumentPowers) -> ArgumentPowers:
        names = ("access", "may_free", "may_capture", "may_keep", "captures")
        return replace(one, **{n: of_powers(getattr(one, n), getattr(other, n)) for n in names})

    return Powers(
        arguments=tuple(map(of_argument, a.arguments, b.arguments)),
        other=of_powers(a.other, b.other),
        inaccessible=of_powers(a.inaccessible, b.inaccessible),
        may_free=of_powers(a.may_free, b.may_free),
        may_have_freed=of_powers(a.may_have_freed, b.may_have_freed),
        exits=of_promises(a.exits, b.exits),
        is_speculatable=of_promises(a.is_speculatable, b.is_speculatable),
    )
