"""Says so when a check of compiled C fails, and the compiler has kept the rules of C.

The usual cause is a source from -O0. There clang leaves out promises that only an optimizer needs,
so that IR has less UB than the C has. We put those promises back, and check again. The verdict
stays as it is, since it is about the IR that was given.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from ukernel.analysis.calls import reachable_from
from ukernel.analysis.memory.accesses import accesses_of
from ukernel.analysis.memory.globals import globals_of
from ukernel.analysis.memory.locals import escapes, locals_of
from ukernel.analysis.memory.points_to import constant_offset
from ukernel.api.program import Program
from ukernel.engines.findings import Need
from ukernel.engines.judge.comparison import Comparison
from ukernel.engines.limits import Reason
from ukernel.inputs.choices import InputChoice
from ukernel.inputs.domain import Input
from ukernel.ir.errors import UkernelError
from ukernel.ir.nodes import Op
from ukernel.ir.promises import MetadataNode, Promise, find
from ukernel.ir.queries import module_of, ops_of, users_of_values
from ukernel.ir.types import I1, I8, StructType
from ukernel.records import record
from ukernel.rewriting.ops import erase

# Gives the verdict on another pair: on these inputs, or with None on those of the first check.
Recheck = Callable[[Program, Program, InputChoice], str]

_INSTEAD = (
    "Compare with the IR that the optimizer starts from: `clang -O2 -Xclang -disable-llvm-passes`."
)
_INSTEAD_IN_C = "Leave out -O0, and the source is the IR that the optimizer starts from."
_PERHAPS_LIFETIME = (
    "The source is from -O0, which leaves out the lifetime markers of locals. If the C uses a "
    "local after its block has ended, that is UB which this source does not show."
)
_COPY_AS_INTEGER = (
    "This is a known flaw in LLVM's rules, and no correct C program can see it. LLVM copies a few "
    "bytes as one integer, and an integer is poison as a whole if one of its bytes is."
)
_ONLY_WITH_POISON = (
    "No correct C program can see this, since in C only UB puts poison into a function's input."
)
_ONLY_WITH_UNDEF = (
    "No correct C program can see this, since it takes a value that was never written. LLVM's own "
    "passes are known to be unsound for such values, and that is why LLVM is phasing undef out."
)


@record
class _Omission:
    """One kind of promise that -O0 leaves out."""

    name: str
    rule: str
    # The names of its metadata, or the meanings of its ops.
    marks: tuple[str, ...]


_TYPES = _Omission("!tbaa", "an object is accessed only as its own type", ("tbaa",))
_PADDING = _Omission("!tbaa.struct", "a copy of a struct may skip its padding", ("tbaa.struct",))
_RANGES = _Omission("!range and !noundef", "a bool holds 0 or 1", ("range", "noundef"))
_LIFETIMES = _Omission(
    "lifetime markers", "a local dies when its block ends", ("lifetime.start", "lifetime.end")
)
_OMISSIONS = (_TYPES, _RANGES, _LIFETIMES, _PADDING)


def excuse_for(source: Program, target: Program, comparison: Comparison, recheck: Recheck) -> str:
    """Sentences for a verdict other than `refines`, or none if the target has no excuse."""
    try:
        if own := _own_static_locals(comparison):
            return own
        if not _is_from_o0(source):
            return known_flaw(comparison) if _is_from_clang(source) else ""
        omitted = _omitted_promises(source, target, comparison, recheck)
        return omitted or known_flaw(comparison) or _perhaps_lifetime(source, comparison)
    except UkernelError:
        return ""


def known_flaw(comparison: Comparison) -> str:
    """For a counterexample that rests on a known weak spot of LLVM's, and on nothing else."""
    needs = comparison.needs if comparison.finding.witness else None
    unusual = {Need.POISON, Need.UNDEF, Need.PARTLY_UNDEFINED}
    if needs is None or not needs.is_proved or not unusual.issuperset(needs.any_of):
        return ""
    ours, theirs = (
        sum(op.definition.meaning.copies for op in side.ops())
        for side in (comparison.source, comparison.target)
    )
    if theirs < ours:
        return _COPY_AS_INTEGER
    return _ONLY_WITH_POISON if needs.any_of == (Need.POISON,) else _ONLY_WITH_UNDEF


def _is_from_clang(program: Program) -> bool:
    return program._compiled is not None or "clang version" in program.text


def _is_from_o0(program: Program) -> bool:
    if program._compiled:
        return program._compiled.level == "-O0"
    # At -O0, clang marks every function noinline, even if it is told to leave out optnone.
    whole = program._function.promises.whole
    is_marked = find(whole, "optnone") or (find(whole, "noinline") and _is_from_clang(program))
    return bool(is_marked) and not _promises_in(program)


def _own_static_locals(comparison: Comparison) -> str:
    """clang calls the static local n of a function f @f.n."""
    sides = comparison.source, comparison.target
    if sides[0].module is not sides[1].module or not comparison.finding.witness:
        return ""
    ours, theirs = (
        {name.removeprefix(f"{side.function.name}.") for name in globals_of(side.plans)}
        - set(globals_of(side.plans))
        for side in sides
    )
    if not (shared := ours & theirs):
        return ""
    return (
        f"Each function has a static local {min(shared)} of its own, and these are two variables. "
        "To compare two versions of one function, give them one name, in two programs."
    )


def _omitted_promises(
    source: Program, target: Program, comparison: Comparison, recheck: Recheck
) -> str:
    limit = comparison.finding.limit
    if limit and limit.reason not in (Reason.NEW_TBAA, Reason.DOUBTFUL_COUNTEREXAMPLE):
        return ""
    promised = _recompiled(source)
    kinds = _promises_in(promised) if promised else _promises_in(target) | {_TYPES, _RANGES}

    def refines(restored: Collection[_Omission], inputs: InputChoice) -> bool:
        if promised:
            return recheck(_without(promised, kinds - {*restored}), target, inputs) == "refines"
        # With no C to compile, the promises are guessed, and the target's own give way to them.
        guessed = _with_guesses(source, restored, target)
        return recheck(guessed, _without(target, restored), inputs) == "refines"

    example: InputChoice = None
    if not refines(kinds, None):
        if not comparison.finding.witness:
            return ""
        example = Input(comparison.witness.input.items(), comparison.domain)
        if not refines(kinds, example):
            return ""
    needed = [each for each in _OMISSIONS if each in kinds]
    for each in reversed(needed[:]):
        if refines(rest := [other for other in needed if other is not each], example):
            needed = rest
    return _sentences(needed, is_only_cause=example is None, has_c=promised is not None)


def _sentences(needed: Collection[_Omission], *, is_only_cause: bool, has_c: bool) -> str:
    instead = _INSTEAD_IN_C if has_c else _INSTEAD
    rules = ", and ".join(f"that {each.rule} ({each.name})" for each in needed)
    what = f"the promise {rules}" if rules else "some of what it tells the optimizer"
    guess = "" if has_c else " as clang would write it"
    if is_only_cause:
        opening, result = "The target is not to blame.", "the target refines the source"
    else:
        opening, result = "This input does not show a fault.", "the source allows the target here"
    return (
        f"{opening} The source is from -O0, where clang leaves out {what}. "
        f"With that put back{guess}, {result}. {instead}"
    )


def _perhaps_lifetime(source: Program, comparison: Comparison) -> str:
    if source._compiled or not comparison.finding.witness:
        return ""
    for function in comparison.source.plans:
        if any(escapes(local.result) for local in locals_of(function)):
            return f"{_PERHAPS_LIFETIME} {_INSTEAD}"
    return ""


def _recompiled(program: Program) -> Program | None:
    if (compiled := program._compiled) is None:
        return None
    from ukernel.frontends.c import compile_to_ir
    from ukernel.frontends.flags import LEVELS

    flags = [flag for flag in compiled.flags if flag not in LEVELS]
    again = compile_to_ir(compiled.source, flags, compiled.name, compiled.folder)
    return Program(again.ir)[program.name]


def _ops_of(program: Program) -> list[Op]:
    return list(ops_of(reachable_from(program._function)))


def _marks_of(op: Op) -> Iterator[str]:
    yield op.name
    yield from (promise.name for promise in op.promises.whole)
    yield from (promise.name for promise in op.promises.result if op.name == "load")


def _promises_in(program: Program) -> set[_Omission]:
    marks = {mark for op in _ops_of(program) for mark in _marks_of(op)}
    return {each for each in _OMISSIONS if marks.intersection(each.marks)}


def _copy_of(program: Program) -> Program:
    """One whose IR may be changed in place, since nobody else will see it."""
    return Program(program.text)[program.name]


def _without(program: Program, kinds: Collection[_Omission]) -> Program:
    copy, marks = _copy_of(program), {mark for each in kinds for mark in each.marks}
    for op in _ops_of(copy):
        whole, result = (
            tuple(promise for promise in some if promise.name not in marks)
            for some in (op.promises.whole, op.promises.result)
        )
        op.promises = replace(op.promises, whole=whole)
        if op.name == "load":
            op.promises = replace(op.promises, result=result)
        elif op.name in marks:
            erase(op)
    return copy


def _with_guesses(source: Program, kinds: Collection[_Omission], target: Program) -> Program:
    """The source with the promises that its IR gives away. It does not tell where a block ends."""
    copy = _copy_of(source)
    # A union, or -fno-strict-aliasing, leaves an access without a type. The target shows which.
    typed = {access.type for op in _ops_of(target) if _has_a_type(op) for access in accesses_of(op)}
    for function in reachable_from(copy._function):
        users = users_of_values(function)
        for op in (op for op in function.body.walk() if op.name in ("load", "store")):
            if _TYPES in kinds and accesses_of(op)[0].type in typed:
                op.promises = replace(op.promises, whole=(*op.promises.whole, _tag_for(op)))
            if _RANGES in kinds and op.name == "load" and _is_bool(op, users[op.result]):
                op.promises = replace(
                    op.promises, result=(Promise("range", (0, 2)), Promise("noundef"))
                )
    return copy


def _has_a_type(op: Op) -> bool:
    tag = find(op.promises.whole, "tbaa")
    return tag is not None and not str(tag.detail).startswith("omnipotent char")


def _is_bool(load: Op, users: Collection[Op]) -> bool:
    """clang keeps a bool in a byte, and cuts that down to one bit as soon as it is loaded."""
    is_cut = all(user.name == "trunc" and user.result.type == I1 for user in users)
    return load.result.type == I8 and bool(users) and is_cut


def _tag_for(op: Op) -> Promise:
    """A !tbaa that names the type of the access, and its struct if it is to a field of one."""
    (access,) = accesses_of(op)
    scalar: MetadataNode = (f'!"{access.type}"', ('!"C"',), "i64 0")
    base, offset, step = scalar, "i64 0", access.pointer.op
    if step and isinstance(struct := step.attributes.get("element"), StructType):
        place = constant_offset(step, module_of(op).layout) if step.operands[2:] else None
        if place is not None:
            offset = f"i64 {place}"
            base = (f'!"{struct}"', scalar, offset)
    return Promise("tbaa", str(access.type), node=(base, scalar, offset))
