"""`ukernel.check_pipeline`, and what it gives."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

from ukernel.api.behaviors import BehaviorSet
from ukernel.api.program import Program
from ukernel.api.reports import Report, Verdict
from ukernel.engines.budget import Budget
from ukernel.frontends.c import Compiled
from ukernel.frontends.optimizer import LEVELS, level_named, optimized_ir
from ukernel.inputs.choices import InputChoice, read_choice
from ukernel.inputs.domain import Input
from ukernel.ir.errors import InvalidRequest, require_type, within_means
from ukernel.ir.promises import find
from ukernel.linking.symbols import symbols_of
from ukernel.phrases import plain
from ukernel.pipeline import wording
from ukernel.pipeline.stages import Stage, code_of, stages_of
from ukernel.pipeline.steps import JudgedStep, Question, Spread, judged_steps
from ukernel.pipeline.story import Case, Outcome, cases_of
from ukernel.pipeline.view import PipelineView
from ukernel.semantics.settings import Semantics
from ukernel.views.document import Document
from ukernel.views.drawn import Drawn
from ukernel.views.words import caveats

_OPTNONE = (
    "Most passes skip {functions}, because of the word optnone, which -O0 adds. Give the IR that "
    "the optimizer starts from: clang -O2 -Xclang -disable-llvm-passes."
)
_FIT_TO_CALLERS = "the optimizer may fit it to its callers, or delete it"


class PipelineStep(Drawn):
    """One run of one pass that changed the code. It displays as its verdict and its diff."""

    def __init__(self, step: JudgedStep, whole: PipelineView) -> None:
        self._step, self._whole = step, whole
        self.number, self.name, self.verdict = step.number, step.name, step.verdict
        self.functions = step.after.dump.functions
        # None if the IR cannot be read.
        self.before, self.after = step.before.program, step.after.program

    @property
    def reason(self) -> str:
        return plain(wording.reason_for(self._step))

    @property
    def reports(self) -> list[Report]:
        """One for each function that the step may have affected, the worst first."""
        return [each.report for each in self._step.judgments if each.report is not None]

    def to_dict(self) -> dict[str, Any]:
        found = {"step": self.number, "pass": self.name, "functions": list(self.functions)}
        found |= {"verdict": str(self.verdict), "reason": self.reason}
        if self.verdict == "wrong":
            found["known_flaw"] = self._step.is_known_flaw
            example = self.reports[0].to_dict().get("counterexample")
            found |= {"counterexample": example} if example else {}
        return found

    def _draw(self) -> Document:
        return self._whole.step_view(self._step)


class PipelineOutcome:
    """What one function does on one input, unoptimized and optimized."""

    def __init__(self, case: Case, steps: Sequence[PipelineStep]) -> None:
        self._case, self.function = case, case.function
        self.input = Input(case.input.items(), case.domain if case.input else None)
        self.unoptimized, self.optimized = (
            None if each.trouble else BehaviorSet(each.behaviors, case.domain.signed)
            for each in (case.first, case.last)
        )
        # Those that change the outcome, or that take advantage of its UB in another way.
        self.steps = [steps[turn.step.number - 1] for turn in case.turns]

    def to_dict(self) -> dict[str, Any]:
        case, notation = self._case, wording.notation_for(self._case)

        def lines(outcome: Outcome) -> list[str]:
            return [plain(line) for line in wording.outcome_lines(case, outcome)]

        turns = [
            {
                "step": turn.step.number,
                "pass": turn.step.name,
                "effect": wording.effect_of(case, turn),
            }
            | {"changes_outcome": turn.changes_behavior, "after": lines(turn.after)}
            for turn in case.turns
        ]
        return {
            "function": self.function,
            "input": {name: notation.argument(value).text for name, value in case.input.items()},
            "unoptimized": lines(case.first),
            "optimized": lines(case.last),
            "fault": wording.fault_of(case) or None,
            "steps": turns,
        }

    def __repr__(self) -> str:
        return f"<the outcome of {plain(wording.call_of(self._case))}>"


class Pipeline(Drawn):
    """What `check_pipeline` found."""

    def __init__(
        self, stages: Sequence[Stage], level: str, question: Question, spread: Spread | None = None
    ) -> None:
        if not isinstance(start := stages[0].reading, Program):
            raise start
        _require_something_to_follow(start, question.function)
        self.level, self._stages, self._question = level, stages, question
        self.unoptimized = start[question.function] if question.function else start
        with within_means():
            self._steps = judged_steps(stages, question, spread)
        self.verdict = next(
            verdict
            for verdict in (Verdict.WRONG, Verdict.UNKNOWN, Verdict.REFINES)
            if verdict in [Verdict.REFINES, *(step.verdict for step in self._steps)]
        )

    @property
    def optimized(self) -> Program:
        if not isinstance(last := self._stages[-1].reading, Program):
            raise last
        return last[self._question.function] if self._question.function else last

    @cached_property
    def steps(self) -> list[PipelineStep]:
        return [PipelineStep(step, self._view) for step in self._steps]

    @cached_property
    def outcomes(self) -> list[PipelineOutcome]:
        return [PipelineOutcome(case, self.steps) for case in self._view.cases]

    @property
    def turning_point(self) -> PipelineStep | None:
        """The first step that changes an outcome or takes advantage of UB, if there is one."""
        return next((self.steps[number - 1] for number in self._view.turns), None)

    def to_dict(self) -> dict[str, Any]:
        """The result as `ukernel opt FILE -O2 --check --json` prints it."""
        point = self.turning_point
        return {
            "level": self.level,
            "verdict": str(self.verdict),
            "turning_point": point.number if point else None,
            "outcomes": [outcome.to_dict() for outcome in self.outcomes],
            "steps": [step.to_dict() for step in self.steps],
        }

    @cached_property
    def _view(self) -> PipelineView:
        start, question, program = self._stages[0], self._question, self.unoptimized
        with within_means():
            cases = cases_of(start, self._steps, question)
        functions = program._module.functions.values()
        skipped = [str(each) for each in functions if find(each.promises.whole, "optnone")]
        notes = [_OPTNONE.format(functions=", ".join(skipped))] * bool(skipped)
        if any(read_choice(question.inputs)):
            notes.append("The verdicts hold only for the inputs that you chose.")
        if question.function and program.functions[1:]:
            notes.append(f"Only @{question.function} was judged, with all that it calls.")
        said = caveats(program._semantics(question.semantics), notes)
        idle = len(self._stages) - 1 - len(self._steps)
        return PipelineView(self.level, self._steps, cases, idle, said)

    def _draw(self) -> Document:
        return self._view.document()


def _require_something_to_follow(program: Program, chosen: str | None) -> None:
    symbols = symbols_of(program._module)
    offered = [name for name in program.functions if symbols[name].is_public]
    if chosen and program[chosen].name not in offered:
        advice = f"Take away `static`, or follow {f'@{offered[0]}' if offered else 'a caller'}."
        raise InvalidRequest(f"@{chosen} is private, so {_FIT_TO_CALLERS}. {advice}")
    if not offered:
        raise InvalidRequest(
            "the program defines no function that others can call, so the optimizer would leave "
            "nothing. Take away `static` or `internal`."
        )


def check_pipeline(
    program: Program,
    level: str | None = None,
    *,
    inputs: InputChoice = None,
    semantics: Semantics | str | None = None,
    effort: float = 1,
) -> Pipeline:
    """Run LLVM's real optimizer on C or LLVM IR, and judge each step that changes the code.

    The level is "-O2", unless the program was compiled from C with another.
    """
    return pipeline_of(program, level, Question(None, inputs, semantics, effort))


def pipeline_of(
    program: Program, level: str | None, asked: Question, spread: Spread | None = None
) -> Pipeline:
    """With `spread`, other processes judge the steps, and only a wrong step has its reports."""
    inputs, semantics, effort = asked.inputs, asked.semantics, asked.effort
    require_type(program, Program, "check_pipeline takes a program (use ukernel.compile_c)")
    own = program._compiled.level if program._compiled else None
    level = level_named(level if level is not None else own if own in LEVELS else "-O2")
    question = Question(program._focus, inputs or None, semantics or None, effort)
    # A mistake in these would otherwise make every step unknown.
    Budget(effort)
    program._semantics(semantics)
    if read_choice(inputs)[0]:
        question = replace(question, function=program.name)
        program.behaviors(inputs, semantics=semantics)
    code = code_of(program)
    _require_something_to_follow(program, question.function)
    if spread:
        return Pipeline(stages_of(code, level), level, question, spread)
    # A header beside the file may have changed, and inputs in a dict cannot be a key.
    is_repeatable = isinstance(question.inputs, str | None) and not getattr(code, "folder", None)
    return (_checked if is_repeatable else _checked.__wrapped__)(code, level, question)


# In a notebook, the explorer is likely to follow the command.
@lru_cache(2)
def _checked(code: Compiled | str, level: str, question: Question) -> Pipeline:
    return Pipeline(stages_of(code, level), level, question)


def optimized_text(program: Program, level: str) -> str:
    return optimized_ir(code_of(program), level_named(level))
