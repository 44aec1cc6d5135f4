"""Turns a verdict into `unknown` where it may come of something that the engines do not model.

Most of these are promises about unknown callees, which narrow what a callee may do. If only the
target makes one, a proof that ignores it says too little. If the source makes one, a counterexample
may break it. The rest concern ops that we model as calls, such as atomics.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from ukernel.analysis.calls import (
    callee_of,
    gives_new_object,
    heap_function,
    is_unknown_call,
)
from ukernel.analysis.memory.accesses import accesses_of, alignment_of, all_accesses, number_in
from ukernel.analysis.memory.alias_metadata import has_new_tag
from ukernel.analysis.memory.globals import globals_of, is_private, never_escapes, text_of
from ukernel.analysis.memory.locals import element_type, shared_sites
from ukernel.analysis.memory.points_to import PointsTo, Root, is_shared
from ukernel.attributes.callee_powers import bounds_of, powers_of
from ukernel.attributes.coverage import changed_convention
from ukernel.attributes.on_callees import ABOUT_CONTENTS, promises_about_the_unseen
from ukernel.attributes.shadow_memory import WatchedCall
from ukernel.attributes.unknown_calls import asks_the_world
from ukernel.engines.executable import Executable
from ukernel.engines.findings import Finding
from ukernel.engines.judge.unobservable import Fault, unobservable_differences
from ukernel.engines.limits import Limit, Reason
from ukernel.inputs.domain import Domain
from ukernel.ir.implied_calls import (
    ATOMIC,
    INDIRECT,
    VOLATILE,
    is_world_call,
    library_call,
    reads_stdin,
    with_implied_calls,
)
from ukernel.ir.layout import size_in_bits
from ukernel.ir.nodes import Op, Value
from ukernel.ir.promises import find
from ukernel.ir.queries import count_uses
from ukernel.ir.target.c_library import is_library_function
from ukernel.ir.types import OBJECT, IntegerType, Type, VectorType, as_signed
from ukernel.semantics.behaviors import Behavior, RunsForever
from ukernel.semantics.objects import ANY, FIRST_OBJECT, NULL, WILD, usual_address
from ukernel.semantics.output import written_by
from ukernel.semantics.steps import Emit
from ukernel.semantics.values import Aggregate, Datum, Number, scalars_of, shown_types

_ABOUT_CONTROL = "nounwind", "willreturn", "nosync", "norecurse", "nocallback", "mustprogress"
_ABOUT_PASSING = "byval", "sret"


def about_a_proof(source: Executable, target: Executable) -> Limit | None:
    """Why a proof that the engines found may not hold for real, if there is a reason."""
    if name := changed_convention(source.function, target.function):
        return Limit(Reason.CONVENTION_CHANGED, (name,))
    ours = promises_about_the_unseen(source.contracts)
    for callee, routes in promises_about_the_unseen(target.contracts).items():
        added = frozenset.union(*routes) - frozenset.intersection(*ours.get(callee, routes))
        if names := sorted(promise.name for promise in added):
            return Limit(Reason.NEW_CALLEE_PROMISE, (names[0], callee))
    if limit := next(_new_promises(source, target), None):
        return limit
    if any(written_by(step.callee) for step in source.steps_of(Emit)):
        for call in (call for call in target.calls if not call.powers.is_event):
            if call.powers.inaccessible:
                clause = f"@{call.callee} may look at what has been printed, which is not modeled"
                return Limit(Reason.NOT_MODELED, (clause,))
    if name := next(_less_aligned_locals(source, target), None):
        return Limit(Reason.LESS_ALIGNED_LOCAL, (name,))
    if _plain_beside_atomics(target) > _plain_beside_atomics(source):
        return Limit(Reason.PLAIN_BESIDE_ATOMIC)
    if max(_heap_alignments(target), default=0) > max(_heap_alignments(source), default=0):
        return Limit(Reason.NEW_HEAP_ALIGNMENT)
    has_tags = any(p.name.startswith("tbaa") for op in _ops(target) for p in op.promises.whole)
    # The start of a program has made no accesses that a tag could be at odds with.
    has_tags &= not source.function.runs_first
    if has_tags and has_new_tag(PointsTo(source.function), PointsTo(target.function)):
        return Limit(Reason.NEW_TBAA)
    if name := next(_newly_unnamed(source, target), None):
        return Limit(Reason.NEW_UNNAMED_ADDR, (name,))
    loaded = [set(_types_loaded_from_outside(side)) for side in (source, target)]
    for _, type in sorted(loaded[1] - loaded[0], key=str) if loaded[0] else ():
        if isinstance(type, IntegerType | VectorType) and size_in_bits(type) % 8:
            return Limit(Reason.NEW_PARTIAL_BYTE_LOAD, (str(type),))
    return None


def _new_promises(source: Executable, target: Executable) -> Iterator[Limit]:
    """Those that no route of calls carries: of a declaration, and of the function's arguments."""
    if not target.calls:
        return
    declared, origins = source.module.functions, PointsTo(target.function)
    exclusive = _newly_marked(source, target, "noalias")
    lasting = _newly_marked(source, target, "dereferenceable", "dereferenceable_or_null")
    # Where the function itself uses no memory, no engine compares the powers of two events.
    ours, theirs = (bounds_of(c for c in s.calls if c.is_plain_event) for s in (source, target))
    for key in (key for key in theirs if key in ours and not is_library_function(key[0])):
        before, after = ours[key], theirs[key]
        if (before.other, before.inaccessible) != (after.other, after.inaccessible):
            yield Limit(Reason.NEW_CALLEE_PROMISE, ("memory", key[0]))
        if before.may_free and not after.may_free:
            yield Limit(Reason.NEW_CALLEE_PROMISE, ("nofree", key[0]))
    for call in filter(is_unknown_call, origins.ops):
        name, powers = callee_of(call).name, powers_of(call)
        old = declared.get(name)
        if powers.is_speculatable and old and not find(old.promises.whole, "speculatable"):
            yield Limit(Reason.NEW_CALLEE_PROMISE, ("speculatable", name))
        # The callee may reach the same bytes in a second way, within one call.
        ways = sum(bool(loan.access) for loan in powers.arguments)
        reached = {root for root, _ in origins.stored_in("unknown")}
        reached = reached.union(*map(origins.roots, call.operands))
        if (powers.other or ways > 1) and powers.writes and reached.intersection(exclusive):
            yield Limit(Reason.NEW_CALLEE_PROMISE, ("noalias", name))
        if lasting and (powers.frees or powers.may_have_freed):
            yield Limit(Reason.DEREFERENCEABLE_MAY_BE_FREED, (repr(lasting[0]), name))


def _newly_marked(source: Executable, target: Executable, *names: str) -> list[Value]:
    """The target's arguments that have one of these attributes, where the source's have none."""

    def has_one(side: Executable, at: int) -> bool:
        return any(find(side.function.promises.of_argument(at), name) for name in names)

    arguments = enumerate(target.function.arguments)
    return [each for at, each in arguments if has_one(target, at) and not has_one(source, at)]


def _plain_beside_atomics(side: Executable) -> int:
    """How many plain accesses go to shared objects that atomics use too. An unused load is safe."""
    if not any(call.callee.startswith(ATOMIC) for call in side.calls):
        return 0
    origins, uses = PointsTo(side.function), count_uses(side.function)
    atomic, plain = set[Root](), []
    for access in all_accesses(origins):
        roots = set(filter(is_shared, origins.roots(access.pointer)))
        if access.op.attributes.get("ordering"):
            atomic |= roots
        elif access.op.name != "load" or uses[access.op.result]:
            plain.append(roots)
    return sum(bool(roots & atomic) for roots in plain)


def _less_aligned_locals(source: Executable, target: Executable) -> Iterator[str]:
    """A callee that reads no memory can still look at the low bits of an address."""
    if not any(loan.may_capture for call in target.calls for loan in call.powers.arguments):
        return
    sites = shared_sites(source.function, target.function)
    ours, theirs = (
        {sites[op]: op for op in _ops(side) if op.name == "alloca" and op in sites}
        for side in (source, target)
    )
    for pair in ((ours[key], theirs[key]) for key in theirs if key in ours):
        old, new = (alignment_of(op, element_type(op), preferred=True) for op in pair)
        if new < old:
            yield repr(pair[1].result)


def _ops(side: Executable) -> Iterator[Op]:
    return (op for function in side.plans for op in with_implied_calls(function))


def _newly_unnamed(source: Executable, target: Executable) -> Iterator[str]:
    """The constants that others can see, and that only the target lets a linker merge."""
    ours, module = globals_of(source.plans), target.module
    for name, variable in globals_of(target.plans).items():
        is_new = name in ours and "unnamed_addr" in {*variable.modifiers} - {*ours[name].modifiers}
        if is_new and variable.is_constant and not never_escapes(module, name):
            yield name


def _heap_alignments(side: Executable) -> Iterator[int]:
    for op in filter(heap_function, _ops(side)):
        yield number_in(op.promises.result + callee_of(op).promises.result, "align")


def _types_loaded_from_outside(side: Executable) -> Iterator[tuple[int | None, Type]]:
    """Each with the number of the argument that it is loaded through, if any."""
    if loads := [op for op in _ops(side) if op.name == "load"]:
        origins = PointsTo(side.function)
        numbers: dict[object, int] = {each: at for at, each in enumerate(side.function.arguments)}
        for op in loads:
            roots = filter(is_shared, origins.roots(op.operands[0]))
            yield from ((numbers.get(root), op.result.type) for root in roots)


def about_a_fault(
    source: Executable, target: Executable, domain: Domain, finding: Finding
) -> Limit | None:
    """Why a replayed counterexample may not be a real one, if there is a reason."""
    assert finding.witness is not None
    behaviors = [finding.witness.behavior, *(finding.source_at_fault or ())]
    fault = Fault(source, target, domain, finding.witness.input, behaviors)
    doubts = chain(_reasons_for_doubt(fault), unobservable_differences(fault))
    if finding.source_at_fault is not None and not finding.source_at_fault.is_exact:
        doubts = chain(_about_digits(source, target), doubts)
    if doubt := next(doubts, None):
        return Limit(Reason.DOUBTFUL_COUNTEREXAMPLE, cause=doubt)
    return None


def _reasons_for_doubt(fault: Fault) -> Iterator[Limit]:
    source, target, domain, _, behaviors = fault
    yield from _about_implied_calls(fault)
    yield from _about_streams(fault)
    sites = map(library_call, (*_ops(source), *_ops(target)))
    modeled = {site.callee.name for site in sites if site}
    for call in (*source.calls, *target.calls):
        may_be_known = is_library_function(call.callee) and not call.is_plain_event
        # Under nobuiltin, only one of the two may take a function for the library's.
        may_be_known |= call.callee in modeled
        if may_be_known and not asks_the_world(call):
            yield Limit(Reason.LIBRARY_FUNCTION, (call.callee,))
    kinds = {(call.callee, call.powers.is_event) for call in source.calls}
    for call in target.calls:
        if (call.callee, call.powers.is_event) not in kinds and (call.callee, False) in kinds:
            yield Limit(Reason.PROMISES_DIFFER, (call.callee,))
    uses_memory = any(answer.effects for script in domain.scripts for answer in script.answers)
    uses_memory |= any(event.memory for behavior in behaviors for event in behavior.events)
    promised = promises_about_the_unseen(source.contracts) if uses_memory else {}
    for callee, routes in promised.items():
        for promise in frozenset.union(*routes):
            # Only by calling back can a callee reach a variable whose address it cannot have.
            if promise.name == "nocallback" and any(
                not variable.is_constant and never_escapes(source.module, name)
                for name, variable in globals_of(source.plans).items()
            ):
                yield Limit(Reason.PROMISE_MAY_BREAK, (promise.name, callee))
            if promise.name not in _ABOUT_CONTROL + _ABOUT_PASSING:
                yield Limit(Reason.PROMISE_MAY_BREAK, (promise.name, callee))
    yield from _about_exclusions(fault)
    for op in filter(is_unknown_call, _ops(source)):
        for promises in (op.promises, callee_of(op).promises):
            for name in ABOUT_CONTENTS:
                result = () if gives_new_object(op) else promises.result
                if any(find(part, name) for part in (result, *promises.arguments)):
                    yield Limit(Reason.PROMISE_NOT_MODELED, (name, str(callee_of(op))))
    for callee in _said_to_return_an_argument(source) - _said_to_return_an_argument(target):
        yield Limit(Reason.PROMISE_MAY_BREAK, ("returned", callee))
    if _lends_other_memory(fault):
        yield Limit(Reason.OTHER_MEMORY_LENT)
    if _differs_only_in_provenance(fault):
        yield Limit(Reason.WILD_PROVENANCE)
    ours, theirs = (
        {*filter(None, map(text_of, globals_of(s.plans).values()))} for s in (source, target)
    )
    if any(longer.endswith(text) for text in ours - theirs for longer in theirs - ours):
        yield Limit(Reason.STRINGS_MERGED)


def _about_digits(source: Executable, target: Executable) -> Iterator[Limit]:
    """The solver compares a printed number whole, so it may take equal texts for different ones.
    A replay tells, but not if it cannot list all that the source may do."""
    for step in (*source.steps_of(Emit), *target.steps_of(Emit)):
        if step.reads and (written := written_by(step.callee)) and written[1] != "%c":
            yield Limit(Reason.SAME_DIGITS)


def _about_streams(fault: Fault) -> Iterator[Limit]:
    """Each read gets an answer of its own, though one text on stdin must give them all."""

    def apart(behavior: Behavior) -> Behavior:
        events = (event for event in behavior.events if event.callee != "fflush")
        ordered = sorted(events, key=lambda e: reads_stdin(e.callee) + is_world_call(e.callee))
        return replace(behavior, events=tuple(ordered))

    asked = {
        call.callee for call in (*fault.source.calls, *fault.target.calls) if asks_the_world(call)
    }
    if asked and fault.is_allowed_as(apart):
        yield Limit(Reason.ORDER_OF_STREAMS)
    if fault.domain.process.stdin is None and {"getchar", "scanf"} & asked:
        events = (event for behavior in fault.behaviors for event in behavior.events)
        ways = {event for event in events if event.callee in ("getchar", "scanf")}
        formats = [{e for e in each.events if e in ways} for each in fault.behaviors]
        is_mixed = len({event.callee for event in ways}) > 1
        is_mixed |= any(not (own <= formats[0] or formats[0] <= own) for own in formats)
        if is_mixed or _reads_past_a_failure(fault):
            yield Limit(Reason.NO_SUCH_TEXT)


def _reads_past_a_failure(fault: Fault) -> bool:
    for callee, least in (("getchar", 0), ("scanf", 1)):
        count = max(sum(e.callee == callee for e in each.events) for each in fault.behaviors)
        given = (fault.input.get(f"{callee}#{at + 1}") for at in range(count))
        succeed = [as_signed(each, 32) >= least for each in given if isinstance(each, Number)]
        if succeed != sorted(succeed, reverse=True):
            return True
    return False


def _said_to_return_an_argument(side: Executable) -> set[str]:
    return {
        callee_of(op).name
        for op in filter(is_unknown_call, _ops(side))
        for promises in (*op.promises.arguments, *callee_of(op).promises.arguments)
        if find(promises, "returned")
    }


def _about_exclusions(fault: Fault) -> Iterator[Limit]:
    """Whether the counterexample may have a callee break a `noalias` of the source.

    That cannot be checked, since a script says neither what a callee reads nor through which
    pointer it writes.
    """
    theirs, *ours = fault.behaviors
    for call in (call for call in fault.source.calls if isinstance(call, WatchedCall)):
        scripts = [script for script in fault.domain.scripts if script.callee == call.callee]
        pairs = (pair for each in ours for pair in zip(each.events, theirs.events, strict=False))
        reads = any(a.callee == call.callee and a.memory != b.memory for a, b in pairs)
        reads |= any(probe.target for each in scripts for probe in (*each.probes, *each.tested))
        writes = any(answer.effects for script in scripts for answer in script.answers)
        if (reads and call.certain) or (writes and any(each.way for each in call.exclusions)):
            yield Limit(Reason.NOALIAS_MAY_BREAK, (call.callee,))


def _lends_other_memory(fault: Fault) -> bool:
    """A callee that does not capture a pointer cannot tell where the memory came from."""
    first = FIRST_OBJECT + len(fault.domain.buffers)
    lent = {
        (c.callee, at)
        for c in (*fault.source.calls, *fault.target.calls)
        for at, loan in enumerate(c.powers.arguments)
        if not loan.may_capture
    }
    for events in zip(*(behavior.events for behavior in fault.behaviors), strict=False):
        for at, values in enumerate(zip(*(event.arguments for event in events), strict=False)):
            objects = {n for value in values for _, (n, _) in _pointers(value)}
            if (events[0].callee, at) in lent and len(objects) > 1 and max(objects) >= first:
                return True
    return False


def _differs_only_in_provenance(fault: Fault) -> bool:
    """Whether a pointer that has no object might be allowed as one with the same address."""
    buffers = enumerate(fault.domain.buffers, FIRST_OBJECT)
    starts = {id: each.address or usual_address(id) for id, each in buffers}

    def data(behavior: Behavior) -> list[Datum]:
        shown = (datum for event in behavior._all_events() for datum in event._data)
        return [*shown, *getattr(behavior.ending, "_data", ())]

    def as_addresses(behavior: Behavior) -> Behavior:
        scalars, at = behavior._scalars(), 0
        for value in data(behavior):
            for place, (object, offset) in _pointers(value):
                start = 0 if object <= ANY else starts.get(object, usual_address(object))
                scalars[at + place : at + place + 2] = Number(NULL, 32), Number(start + offset, 64)
            at += len(scalars_of(value))
        return behavior._with_scalars(scalars)

    values = (value for each in fault.behaviors for value in data(each))
    pointers = (pointer for value in values for _, pointer in _pointers(value))
    has_wild = any(object <= WILD and offset for object, offset in pointers)
    return has_wild and fault.is_allowed_as(as_addresses)


def _pointers(value: object) -> Iterator[tuple[int, tuple[int, int]]]:
    """The object and offset of each pointer that is plain numbers, with its place in the value."""
    if isinstance(value, Aggregate):
        for at, leaf in enumerate(shown_types(value.type)):
            object, offset = value[at], value[min(at + 1, len(value) - 1)]
            if leaf == OBJECT and isinstance(object, Number) and isinstance(offset, Number):
                yield at, (object, offset)


def _about_implied_calls(fault: Fault) -> Iterator[Limit]:
    source, target = fault.source, fault.target

    def having(prefix: str) -> list[bool]:
        return [any(c.callee.startswith(prefix) for c in side.calls) for side in (source, target)]

    if any(having(ATOMIC)) and not _is_a_fault_on_one_thread(fault):
        yield Limit(Reason.ORDER_OF_ATOMICS)
    if _has_volatile_copy(source) and _has_volatile_copy(target):
        yield Limit(Reason.VOLATILE_COPY)
    if all(having(f"{VOLATILE}load")) and _plain_reads(target) < _plain_reads(source):
        yield Limit(Reason.VOLATILE_LOAD_REUSED)
    ours, theirs = map(_functions_named_by, (source, target))
    if all(having(INDIRECT)) and ours != theirs:
        yield Limit(Reason.CALLEE_KNOWN_TO_ONE_SIDE, (min(ours ^ theirs),))
    own = (source.module.functions, ours - theirs), (target.module.functions, theirs - ours)
    private = [{name for name in names if is_private(functions[name])} for functions, names in own]
    if all(private) and source.module is not target.module:
        yield Limit(Reason.CALLEE_RENAMED, (min(private[0]), min(private[1])))


def _is_a_fault_on_one_thread(fault: Fault) -> bool:
    """Whether the target is wrong even if no other thread sees or answers an atomic."""
    scripts = (script for script in fault.domain.scripts if script.callee.startswith(ATOMIC))
    if any(answer.effects for script in scripts for answer in script.answers):
        return False
    if any(isinstance(behavior.ending, RunsForever) for behavior in fault.behaviors):
        return False

    def without_atomics(each: Behavior) -> Behavior:
        events = tuple(e for e in each.events if not e.callee.startswith(ATOMIC))
        return replace(each, events=events)

    return len(fault.behaviors) > 1 and not fault.is_allowed_as(without_atomics)


def _has_volatile_copy(side: Executable) -> bool:
    return any(op.definition.meaning.copies and "volatile" in op.flags for op in side.ops())


def _plain_reads(side: Executable) -> int:
    ops = (op for op in side.ops() if not op.flags)
    return sum(not access.writes for op in ops for access in accesses_of(op))


def _functions_named_by(side: Executable) -> set[str]:
    return {name for name, each in globals_of(side.plans).items() if each.is_code}
