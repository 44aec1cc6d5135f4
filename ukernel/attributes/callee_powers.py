"""What a function may do whose code is not given. Each attribute takes a power away.

With all its powers, a call is an *event*: the callee sees its arguments and the memory that it can
reach, and the environment answers with a result, with writes and frees, or by not coming back.
A callee that leaves no mark on the world beyond its arguments is no event. It is a *function* of
what it is given, so a pass may merge or drop calls to it. It may still have UB, or never return.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Flag

from ukernel.analysis.memory.attribute_violations import allowed_access
from ukernel.analysis.memory.points_to import callee_of, holds_pointers
from ukernel.ir.nodes import Op
from ukernel.ir.promises import Exits, PromiseList, find, may_capture
from ukernel.ir.types import MemRefType, Type
from ukernel.semantics import steps
from ukernel.semantics.behaviors import Aborts, RunsForever, UndefinedBehavior
from ukernel.semantics.callee_scripts import Failure


class ModRef(Flag):
    NONE = 0
    READ = 1
    WRITE = 2
    BOTH = READ | WRITE

    @staticmethod
    def of(promises: PromiseList, location: str) -> ModRef:
        allowed = allowed_access(promises, location)
        return ModRef(("read" in allowed) + 2 * ("write" in allowed))


_OF_POINTERS = {"readnone": ModRef.NONE, "readonly": ModRef.READ, "writeonly": ModRef.WRITE}


@dataclass(frozen=True)
class Loan:
    """What a callee may do with one argument."""

    access: ModRef = ModRef.NONE
    may_free: bool = False
    # Something of the pointer may outlive the call; or all of it, so that later calls can use it.
    may_capture: bool = False
    may_keep: bool = False


@dataclass(frozen=True)
class Powers:
    arguments: tuple[Loan, ...]
    # Over globals, the caller's memory, and the locals that have escaped.
    other: ModRef
    # Over the world that no pointer of the program leads to, such as files.
    inaccessible: ModRef
    may_free: bool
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

        def loan(type: Type, promises: PromiseList) -> Loan:
            if not (holds_pointers(type) or isinstance(type, MemRefType)):
                return Loan()
            if find(promises, "byval"):
                return Loan(ModRef.READ)
            access = argmem
            for name, limit in _OF_POINTERS.items():
                access &= limit if find(promises, name) else ModRef.BOTH
            anyhow, returned = may_capture(promises) or ({"provenance"}, {"provenance"})
            frees = may_free and ModRef.WRITE in access and not find(promises, "nofree")
            return Loan(access, frees, bool(returned), has_outlet and "provenance" in anyhow)

        is_speculatable = bool(find(whole, "speculatable"))
        exits = Exits.COMES_BACK if is_speculatable else exits
        loans = tuple(loan(*each) for each in arguments)
        frees_other = may_free and ModRef.WRITE in other
        return Powers(loans, other, inaccessible, frees_other, exits, is_speculatable)

    @property
    def is_event(self) -> bool:
        return ModRef.WRITE in self.other | self.inaccessible

    @property
    def sees_other(self) -> bool:
        """If an event unwinds, the caller goes on with the memory as it is."""
        return ModRef.READ in self.other or (self.is_event and Exits.NO_UNWIND not in self.exits)

    @property
    def writes(self) -> bool:
        return any(
            ModRef.WRITE in each for each in (self.other, *(a.access for a in self.arguments))
        )


def powers_of(call: Op) -> Powers:
    said, own = call.promises, callee_of(call).promises
    arguments = [
        (operand.type, said.of_argument(at) + own.of_argument(at))
        for at, operand in enumerate(call.operands)
    ]
    return Powers.of(said.whole + own.whole, arguments, bool(call.results))


@dataclass(eq=False, repr=False)
class Invoke(steps.Emit):
    """A call to a function that is only declared. It writes the results."""

    powers: Powers
    result_types: tuple[Type, ...]
    # Its declaration says that it returns neither poison nor an undefined value.
    is_noundef: bool

    def ending_of(self, failure: Failure, exits: Exits) -> Aborts | RunsForever | UndefinedBehavior:
        """`exits` are the promises of the calls that this one is made under."""
        callee = f"@{self.callee}"
        if failure is Failure.HANGS and Exits.WILL_RETURN not in exits:
            return RunsForever()
        if failure is Failure.UNWINDS and Exits.NO_UNWIND not in exits:
            return Aborts(f"{callee} throws")
        reasons = {
            Failure.UNDEFINED: f"{callee} has undefined behavior on what it is given",
            Failure.HANGS: f"{callee} never returns, under willreturn",
            Failure.UNWINDS: f"{callee} throws, under nounwind",
        }
        return UndefinedBehavior(self.cause(reasons[failure]))

    @property
    def is_plain_event(self) -> bool:
        """Whether it takes only numbers, and gives nothing back."""
        takes_pointers = any(map(holds_pointers, self.outline.types))
        return self.powers.is_event and not self.result_types and not takes_pointers
