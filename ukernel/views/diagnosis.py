"""What went wrong in one execution of C, with the names and the numbers that it had.

A cause of UB says only which rule was broken, since it stands for many executions at once.
"""

from collections.abc import Iterator

from ukernel.engines.interpreter.cells import cell_at
from ukernel.engines.tracing.blame import address_in, callers_of, is_tainted, origin_of_ending
from ukernel.engines.tracing.execution import Execution, Moment
from ukernel.ir.errors import source_of
from ukernel.ir.nodes import Op
from ukernel.ir.promises import find
from ukernel.ir.queries import module_of
from ukernel.ir.source import SourceLocation
from ukernel.phrases import amount
from ukernel.records import record
from ukernel.semantics.behaviors import Behavior, Returns, UndefinedBehavior, reason_of
from ukernel.semantics.notation import bytes_in_words
from ukernel.semantics.objects import ObjectKind
from ukernel.semantics.values import Cause, Number, Poison, scalars_of
from ukernel.views.source_names import SourceNames

_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "shl": "<<", "sdiv": "/", "srem": "%"}
_VERBS = {"load": "read", "store": "write"}
_MOST_CALLS = 4


@record
class Fault:
    place: SourceLocation
    words: str
    # More sentences, such as one on the calls that led there.
    context: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.place}: {self.words}"


def is_undefined_in_c(behavior: Behavior) -> bool:
    """The IR may return poison or an undefined value, but C has gone wrong before that."""
    if isinstance(behavior.ending, Returns):
        return any(map(is_tainted, behavior.ending.values))
    return isinstance(behavior.ending, UndefinedBehavior) and not behavior.ending.after_noreturn


def faults_in(execution: Execution, names: SourceNames) -> list[Fault]:
    """Where a bad value arose, if one is to blame, and then where the execution met UB."""
    behavior = execution.behavior
    if behavior is None or not is_undefined_in_c(behavior):
        return []
    diagnosis, last = _Diagnosis(execution, names), execution.moments[-1]
    cause = behavior.ending.cause if isinstance(behavior.ending, UndefinedBehavior) else None
    is_inherited = cause is None or "poison" in cause.reason or "undefined" in cause.reason
    origin = origin_of_ending(execution) if is_inherited else None
    faults = [*diagnosis.at(origin, diagnosis.of_birth(origin, last))] if origin else []
    if cause:
        kind = "poison" if cause.origin else "an undefined value"
        words = f"that gives {kind}, which is used here" if faults else diagnosis.of_ub(last, cause)
        faults += diagnosis.at(last, words, source_of(cause))
    is_one_line = len({str(fault.place) for fault in faults}) == 1
    return faults[:1] if is_one_line else faults


def _type_of(access: Op) -> str:
    """The name of the C type as which !tbaa says that memory is accessed."""
    tag = find(access.promises.whole, "tbaa")
    return str(tag.node[1][0])[2:-1] if tag and tag.node else ""


@record
class _Diagnosis:
    execution: Execution
    names: SourceNames

    def at(
        self, moment: Moment, words: str, place: SourceLocation | None = None
    ) -> Iterator[Fault]:
        """Code with no lines, such as the library's, counts as the call that runs it."""
        places = [source_of(m.subject) for m in (moment, *callers_of(self.execution, moment))]
        stack = []
        for each in [place or places[0], *places[1:]]:
            while each:
                stack += [each] * bool(each.line)
                each = each.inlined_at
        if not stack or not words:
            return
        calls = [f"called at {call}" for call in stack[1:]]
        if rest := calls[_MOST_CALLS:]:
            calls[_MOST_CALLS:] = [f"and {amount(len(rest), 'more call')}"]
        context = [f"That is in `{stack[0].function}`, {', '.join(calls)}."] * bool(calls)
        if words.startswith("strict aliasing"):
            context += self._assumed_apart(moment, words)
        yield Fault(stack[0], words, tuple(context))

    def _assumed_apart(self, moment: Moment, words: str) -> Iterator[str]:
        """The nearby accesses of the other type. The harm often shows at a later one."""
        op = moment.subject
        if (
            not isinstance(op, Op)
            or op.name not in _VERBS
            or not (own := self._accessed(moment, op))
        ):
            return
        running = [m.subject for m in (moment, *callers_of(self.execution, moment))]
        functions = dict.fromkeys(each.function for each in running if isinstance(each, Op))
        places: dict[str, None] = {}
        for other in (each for f in functions if f for each in f.body.walk()):
            if other.name not in _VERBS or (type := _type_of(other)) in ("", _type_of(op)):
                continue
            pointer = other.operands[other.name == "store"]
            is_elsewhere = (
                pointer.meaning == "alloca" and repr(pointer) != self.names.objects[own[0]].name
            )
            if f" as {type} " in f"{words} " and not is_elsewhere and (place := source_of(other)):
                places[f"the {_VERBS[other.name]} at {place}"] = None
        if places:
            others = " or ".join(list(places)[:_MOST_CALLS])
            yield f"The optimizer may assume that it touches other memory than {others}."

    def of_birth(self, moment: Moment, use: Moment) -> str:
        op = moment.subject
        if not isinstance(op, Op):
            return ""
        data = [*moment.values.values(), *moment.operands.values()]
        poisons = (s for datum in data for s in scalars_of(datum) if isinstance(s, Poison))
        cause = next((each.cause for each in poisons), None)
        if op.name == "load":
            return self._of_access(moment, op) or self._of_uninitialized(moment, op)
        if cause is None:
            return "a value is uninitialized"
        if op.name == "getelementptr" and (
            address := address_in(moment.operands.get(op.operands[0]))
        ):
            return self._of_offset(moment, op, address[0], use) or reason_of(cause)
        return self._of_arithmetic(moment, op) or reason_of(cause)

    def of_ub(self, moment: Moment, cause: Cause) -> str:
        op = moment.subject
        if not isinstance(op, Op) or op.position != cause.position:
            return reason_of(cause)
        found = self._of_access(moment, op) if op.name in _VERBS else ""
        if (
            not found
            and op.name == "load"
            and cause.origin
            and cause.origin.position == op.position
        ):
            # The load itself promises a valid value, as that of a bool does.
            return self._of_blank(moment, op) or reason_of(cause.origin)
        return found or self._of_arithmetic(moment, op) or self._of_call(moment, op, cause)

    def _of_arithmetic(self, moment: Moment, op: Op) -> str:
        match [moment.operands.get(operand) for operand in op.operands]:
            case [Number() as a, Number() as b]:
                if op.name in ("shl", "lshr", "ashr") and b >= a.width:
                    return f"shift by {b.signed}, in a type of {a.width} bits"
                # C writes n - 1 where the IR adds -1.
                sign, right = _OPERATORS.get(op.name), b.signed
                if sign == "+" and right < 0:
                    sign, right = "-", -right
                if sign and right and "nuw" not in op.flags and "exact" not in op.flags:
                    whole = f"{a.signed} {sign} {right}"
                    return f"signed overflow: {whole} does not fit in {a.width} bits"
        return ""

    def _of_offset(self, moment: Moment, op: Op, id: int, use: Moment) -> str:
        indices = [moment.operands.get(operand) for operand in op.operands[1:]]
        if id not in self.names.objects:
            return "null pointer dereference" if self._verb(use) else "arithmetic on a null pointer"
        is_back = any(isinstance(index, Number) and index.signed < 0 for index in indices)
        return self._outside(self._verb(use) or "pointer arithmetic", id, is_back)

    def _verb(self, moment: Moment) -> str:
        return _VERBS.get(moment.subject.name, "") if isinstance(moment.subject, Op) else ""

    def _outside(self, what: str, id: int, is_back: bool) -> str:
        side = "before the start" if is_back else "past the end"
        variable, size = self.names.variables.get(id), bytes_in_words(self.names.objects[id].size)
        if variable and variable.type and variable.type.kind == "array":
            each = variable.type.parts[0][2].size or 1
            size = amount(self.names.objects[id].size // each, "element")
        return f"{what} {side} of {self.names.of_object(id)}, which has {size}"

    def _accessed(self, moment: Moment, op: Op) -> tuple[int, int, int] | None:
        """The object, the offset and the size of a load or a store."""
        address = address_in(moment.operands.get(op.operands[op.name == "store"]))
        type = (op.results or op.operands)[0].type
        if address is None or address[0] not in self.names.objects:
            return None
        return *address, module_of(op).layout.stored_size_of(type)

    def _of_access(self, moment: Moment, op: Op) -> str:
        if (accessed := self._accessed(moment, op)) is None:
            return ""
        (id, offset, size), verb = accessed, _VERBS[op.name]
        object, name = self.names.objects[id], self.names.of_object(id)
        if id not in moment.memory.alive:
            access = "read of" if verb == "read" else "write to"
            if object.kind is ObjectKind.STACK:
                return f"{access} {name} after its lifetime has ended"
            return f"use after free: {access} {name}{self._freed(id)}"
        if not 0 <= offset <= object.size - size:
            return self._outside(verb, id, offset < 0)
        is_constant = object.kind is ObjectKind.CONSTANT and verb == "write"
        return f"write to {name}, which is constant" if is_constant else ""

    def _freed(self, id: int) -> str:
        death = self.names.deaths.get(id)
        return f", which was freed at {source_of(death.subject)}" if death else ""

    def _of_blank(self, moment: Moment, op: Op) -> str:
        if (accessed := self._accessed(moment, op)) is None:
            return ""
        cell = cell_at(moment.memory.alive[accessed[0]], accessed[1])
        return self._of_uninitialized(moment, op) if cell.filler == "undef" else ""

    def _of_uninitialized(self, moment: Moment, op: Op) -> str:
        if (accessed := self._accessed(moment, op)) is None:
            return ""
        if place := self.names.of_place(*accessed):
            return f"read of the uninitialized variable `{place[0]}`"
        if self.names.objects[accessed[0]].name == "%retval":
            return "the function ends without returning a value"
        return f"read of uninitialized memory in {self.names.of_object(accessed[0])}"

    def _of_call(self, moment: Moment, op: Op, cause: Cause) -> str:
        """The reason, and what became of a dead object that the op was given."""
        ids = (address[0] for each in moment.operands.values() if (address := address_in(each)))
        for id in ids:
            if id in self.names.deaths and id not in moment.memory.alive and "free" in cause.reason:
                return f"{reason_of(cause)} of {self.names.of_object(id)}{self._freed(id)}"
        return reason_of(cause)
