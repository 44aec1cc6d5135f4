"""Keeps a verdict from resting on a guess, where a specification allows more than one meaning.

The true meaning lies between a strictest and a loosest one, so the pair is compared at both bounds.
If they disagree, the verdict is `unknown`.
"""

from dataclasses import asdict, replace

from ukernel.engines.budget import Budget
from ukernel.engines.executable import Executable, on_equal_terms
from ukernel.engines.findings import Finding
from ukernel.engines.judge.closed_world import Judge
from ukernel.engines.judge.comparison import Compare, Comparison
from ukernel.engines.limits import Limit, Reason
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op
from ukernel.semantics.floating_point.fast_math import LICENSES, Bound, bounded_by, other_results
from ukernel.semantics.readings import Loose, OpenQuestion, Paired, Strict
from ukernel.semantics.refinement import allows

# Most licensed pairs cannot be decided, and that answer should come quickly.
_SHARE_OF_EFFORT = 1 / 4


def within_fast_math_bounds(
    compare: Compare, source: Executable, target: Executable, budget: Budget
) -> Comparison:
    """Compares a pair whose fast-math flags may allow rewrites, such as reassociation.

    Such an op gives at least its result as written, and at most any float. So a fault is real if
    the target has it as written, whatever floats the source's ops give. A proof is real if the
    source as written allows whatever floats the target's ops give.
    """
    ours, theirs = _licensed_op(source), _licensed_op(target)
    if not ours and not theirs:
        return compare(source, target, budget)
    plain = compare(_bounded(source, "as written"), _bounded(target, "as written"), budget)
    less = Budget(budget.effort * _SHARE_OF_EFFORT)
    if plain.finding.verdict == "wrong" and ours:
        found = _fault_despite_licenses(plain, compare, less)
        if not found.finding.witness:
            raise _between_bounds("the target can differ from the source", "source", ours)
        plain = found
    elif plain.finding.verdict == "refines" and theirs:
        found = compare(plain.source, _bounded(target, "any float"), less)
        if found.finding.verdict != "refines":
            raise _between_bounds("the target refines the source", "target", theirs)
    # Tables must say that there may be more. A witness is replayed on the target as written.
    return replace(plain, source=source, target=plain.target if plain.finding.witness else target)


def _fault_despite_licenses(plain: Comparison, compare: Compare, budget: Budget) -> Comparison:
    """Looks for a fault while the source's ops may give any float, on the known input first."""
    source, input = _bounded(plain.source, "any float"), plain.domain.only(plain.witness.input)
    finding = Judge(source, plain.target, input, budget).decide("solve")
    if finding.witness:
        return replace(plain, finding=replace(finding, method=plain.finding.method))
    return compare(source, plain.target, budget)


def _between_bounds(finding: str, side: str, op: Op) -> NotModeled:
    flag = next(flag for flag in LICENSES if flag in op.flags)
    message = f"as they are written, {finding}; but in the {side}, {other_results(flag)}."
    return NotModeled(message, op.position)


def _licensed_op(executable: Executable) -> Op | None:
    return next((op for op in executable.ops() if not op.flags.isdisjoint(LICENSES)), None)


def _bounded(executable: Executable, bound: Bound) -> Executable:
    semantics = executable.semantics
    with bounded_by(bound):
        shape = semantics._shape if semantics.lanes else None
        return Executable(executable.function, semantics, shape)


def under_every_reading(usual: Comparison, compare: Compare) -> Comparison:
    """The comparison that was made under the usual readings, or what must take its place.

    `wrong` stands if even the loosest source does not allow the strictest target. `refines` stands
    if it holds with both sides read strictly, and with both read loosely.
    """
    source, target = usual.source, usual.target

    def reread(ours: type[Strict | Loose], theirs: type[Strict | Loose]) -> Comparison:
        return compare(*on_equal_terms(_read(source, ours), _read(target, theirs)), usual.budget)

    if usual.finding.witness:
        if at_stake := _questions(source, Strict) + _questions(target, Loose):
            other = reread(Loose, Strict)
            if not other.finding.witness:
                return _left_open(usual, at_stake, other.finding)
            return usual if _bears_out(other, usual) else other
    elif not usual.finding.limit:
        # A looser source or a stricter target can only help, so neither needs a check.
        ours, theirs = _questions(source, Loose), _questions(target, Strict)
        for reading, at_stake in ((Strict, ours), (Paired, theirs)):
            if at_stake and (finding := reread(reading, reading).finding).verdict != "refines":
                return _left_open(usual, at_stake, finding)
    return usual


def _questions(side: Executable, reading: type[Strict | Loose]) -> list[OpenQuestion]:
    """The open questions that this side meets, and to which it gives this reading."""
    return [s for s in side.steps_of(OpenQuestion) if s.is_loose == (reading is Loose)]


def _read(side: Executable, reading: type[Strict | Loose]) -> Executable:
    return Executable(side.function, reading(**asdict(side.semantics)))


def _bears_out(other: Comparison, usual: Comparison) -> bool:
    """Whether the usual counterexample, which tables can show, is one under any reading."""
    ours = other.finding.source_at_fault or ()
    is_same_input = other.witness.input == usual.witness.input
    return is_same_input and not any(allows(each, usual.witness.behavior) for each in ours)


def _left_open(usual: Comparison, questions: list[OpenQuestion], other: Finding) -> Comparison:
    topics = " or ".join(list(dict.fromkeys(question.words for question in questions))[:3])
    is_wrong = usual.finding.witness is not None
    reason = Reason.WRONG_UNDER_ONE_READING if is_wrong else Reason.REFINES_UNDER_ONE_READING
    limit = Limit(reason, (topics,), cause=other.limit)
    finding = replace(usual.finding, witness=None, source_at_fault=None, limit=limit)
    return replace(usual, finding=finding)
