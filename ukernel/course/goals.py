"""What a repaired or optimized program must achieve, besides being right.

Each goal forbids something. One that required an op could be met with dead code.
"""

from collections.abc import Callable, Iterator, Sequence

from ukernel.analysis.cfg.loops import may_repeat
from ukernel.api.reports import Report
from ukernel.inputs.notation import Notation
from ukernel.inputs.samples import telling_input
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op, Value
from ukernel.ir.registry import Language, find_op
from ukernel.ir.traits import may_run_early
from ukernel.phrases import plain
from ukernel.records import record
from ukernel.semantics.behaviors import Aborts, Behavior, Returns, UndefinedBehavior
from ukernel.semantics.values import Number


@record
class Goal:
    # It completes "The target must ...".
    wish: str
    # Given the report that the target refines the source: how it misses the goal, if it does.
    miss: Callable[[Report], str | None]


# A machine finds a remainder by dividing, too.
DIVISIONS = ("udiv", "sdiv", "urem", "srem")


def wishes(goals: Sequence[Goal]) -> str:
    return " and ".join(goal.wish for goal in goals)


def avoid(wish: str, is_banned: Callable[[Op], bool]) -> Goal:
    def miss(report: Report) -> str | None:
        return next((_blame(op) for op in _ops(report) if is_banned(op)), None)

    return Goal(wish, miss)


def without(*ops: str) -> Goal:
    """No op means what one of these does, however its language spells it."""
    meanings = _meanings(ops)
    return avoid(f"contain no {listed(ops, 'or')}", lambda op: op.name in meanings)


def only(*ops: str) -> Goal:
    allowed = {*_meanings(ops), "constant", "ret"}
    wish = f"compute with nothing but {listed(ops, 'and')}"
    return avoid(wish, lambda op: op.name not in allowed)


def in_spirv_assembly() -> Goal:
    return Goal(
        "be SPIR-V assembly",
        lambda report: None if report.target.language == Language.SPIRV.value else "It is not.",
    )


def straight_line() -> Goal:
    return avoid("not branch", _branches)


def at_most_one_branch() -> Goal:
    return _at_most_one("conditional branch", _branches)


def at_most_one_op() -> Goal:
    what = "op besides constants and the return"
    return _at_most_one(what, lambda op: op.name not in ("constant", "ret"))


def at_most_one(op: str) -> Goal:
    meanings = _meanings([op])
    return _at_most_one(f"`{op}`", lambda each: each.name in meanings)


def outside_loops(*ops: str) -> Goal:
    wish, meanings = f"have no {listed(ops, 'or')} inside a loop", _meanings(ops)
    return avoid(wish, lambda op: op.name in meanings and may_repeat(op))


def no_loop() -> Goal:
    return avoid("have no loop", may_repeat)


def no_call() -> Goal:
    return avoid("make no call", lambda op: op.name == "call")


def nothing_invariant_in_loops() -> Goal:
    def varies(value: Value) -> bool:
        """Whether it is defined in a loop."""
        return value.block is not None and may_repeat(value.block.ops[-1])

    return avoid(
        "keep no pure op in a loop, unless an operand of it is defined there",
        lambda op: (
            bool(op.results)
            and may_run_early(op)
            and may_repeat(op)
            and not any(map(varies, op.operands))
        ),
    )


def always_returns(what: str, holds: Callable[[Number], bool]) -> Goal:
    def is_wanted(behavior: Behavior) -> bool:
        match behavior.ending:
            case Returns((Number() as number,)):
                return holds(number)
        return False

    return _in_every_behavior(f"always return {what}", is_wanted)


def never_ub() -> Goal:
    return _in_every_behavior(
        "never have UB", lambda b: not isinstance(b.ending, UndefinedBehavior)
    )


def aborts_in_place_of_ub() -> Goal:
    """A target could also be rid of UB by returning anything at all, and that checks nothing."""
    return _in_every_behavior(
        "abort wherever the source has UB",
        lambda behavior: isinstance(behavior.ending, Aborts),
        only_for_ub=True,
    )


def _in_every_behavior(
    wish: str, is_wanted: Callable[[Behavior], bool], only_for_ub: bool = False
) -> Goal:
    def miss(report: Report) -> str | None:
        comparison = report._comparison
        notation = Notation(comparison.domain.signed)
        survey = comparison.surveys[1]
        grid = survey.table.grid
        inputs = map(grid.input, range(survey.shown.size))
        sets = {input: survey.at(input) for input in inputs}
        if survey.is_sample or not all(each.is_exact for each in sets.values()):
            raise NotModeled("the interpreter could not find every behavior of the answer.")
        for input, behaviors in sets.items():
            endings = (b.ending for b in comparison.surveys[0].at(input)) if only_for_ub else ()
            if only_for_ub and not any(isinstance(each, UndefinedBehavior) for each in endings):
                continue
            for behavior in behaviors:
                if not is_wanted(behavior):
                    given, does = plain(notation.input(input)), plain(notation.behavior(behavior))
                    return f"With {given or 'no input'}, one of its behaviors is: {does}."
        return None

    return Goal(wish, miss)


def peak_memory_at_most(size: int) -> Goal:
    """It measures one execution, so it suits a target that does not branch."""

    def miss(report: Report) -> str | None:
        trace = report.target.trace(telling_input(report._comparison.domain))
        if trace.behavior is None:
            raise NotModeled("the interpreter could not measure the memory of the answer.")
        return f"Its peak is {trace.peak_memory} bytes." if trace.peak_memory > size else None

    return Goal(f"hold at most {size} bytes at a time", miss)


def _at_most_one(what: str, counts: Callable[[Op], bool]) -> Goal:
    def miss(report: Report) -> str | None:
        count = sum(map(counts, _ops(report)))
        return f"It has {count}." if count > 1 else None

    return Goal(f"have at most one {what}", miss)


def _meanings(ops: Sequence[str]) -> set[str]:
    """A misspelled op raises here, where it would otherwise make a goal that is always met."""
    ops = [*ops, "br i1"] if "br" in ops else ops
    # The course's own ops are defined only while an answer is checked, and mean themselves.
    return {op if op.startswith("toy.") else find_op(op).meaning.name for op in ops}


def _ops(report: Report) -> Iterator[Op]:
    return report.target._function.body.walk()


def _branches(op: Op) -> bool:
    return len(op.edges) > 1 or bool(op.regions)


def _blame(op: Op) -> str:
    where = f"Line {op.position.line}" if op.position else "It"
    return f"{where} has `{op.spelling}`."


def listed(names: Sequence[str], conjunction: str) -> str:
    *rest, last = (f"`{name}`" for name in names)
    return f"{', '.join(rest)} {conjunction} {last}" if rest else last
