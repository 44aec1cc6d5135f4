"""Draws a variant of each problem from a seed, solves it, and makes sure that it is fair."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any

from jinja2 import StrictUndefined, TemplateError
from jinja2.sandbox import SandboxedEnvironment

from ukernel.api.checking import check
from ukernel.api.files import read_text
from ukernel.api.program import parse
from ukernel.course.c_programs import FindUndefinedInput, NameLine, RepairC
from ukernel.course.catalog import EXERCISES
from ukernel.course.find_fault import FindInput
from ukernel.course.predict import PredictBehaviors, PredictBlocks
from ukernel.course.python_code import with_only
from ukernel.inputs.notation import Notation
from ukernel.ir.errors import InvalidProgram, InvalidRequest, UkernelError
from ukernel.phrases import Phrase, joined, plain
from ukernel.semantics.numbers import Numbers
from ukernel.teaching.marking import mark
from ukernel.teaching.problem import C_KINDS, KINDS, Problem

BUILT_IN = sorted(Path(__file__).with_name("problems").glob("*.toml"))
_MOST_DRAWS, _MOST_LISTED = 40, 256
# Only {{ }} is special, for IR is full of braces before percent signs and hashes.
_TEMPLATES = SandboxedEnvironment(
    undefined=StrictUndefined, block_start_string="\0%", comment_start_string="\0#"
)
_KINDS_THAT_READ: dict[str, tuple[str, ...]] = {
    "id": (),
    "semantics": tuple(kind for kind in KINDS if kind not in C_KINDS),
    "inputs": ("predict", "break", "repair", "traits", "c-input", "c-repair"),
    "goals": ("repair", "traits", "write", "expose"),
    "easier_inputs": ("repair", "c-repair"),
    "block": ("dominators", "frontier"),
    "ops": ("traits",),
    "passes": ("traits", "write", "expose"),
    "dialect": ("predict", "break", "repair", "traits"),
    "hidden": ("write",),
    "traps": ("write",),
}

Template = Mapping[str, Any]


class _Unfair(InvalidRequest):
    """This variant will not do, though another of the same problem may."""


class _InFull(Notation):
    """The views cut a long set short, and an answer may not."""

    def numbers(self, numbers: Numbers) -> str:
        short = super().numbers(numbers)
        if not short.endswith(")") or numbers.count > _MOST_LISTED:
            return short
        return ", ".join(self.number(number, numbers.width) for number in numbers)

    def _by_lane(self, values: Sequence[Phrase]) -> Phrase:
        return ["(", *joined(" | ", values), ")"]


def draw_all(files: Sequence[Path], seed: str) -> list[Problem]:
    problems: dict[str, Problem] = {}
    # A file that cannot be read is refused before the work.
    for file, templates in [(file, read_templates(file)) for file in files]:
        for id, template in templates.items():
            try:
                if id in problems:
                    raise InvalidRequest("another problem has this id.")
                problems[id] = draw(id, template, seed)
            except UkernelError as error:
                raise InvalidRequest(f"{file}, problem {id}: {error}") from None
    return list(problems.values())


def read_templates(file: Path) -> dict[str, Template]:
    try:
        with file.open("rb") as opened:
            text = read_text(opened)
        # What could not be decoded is now U+FFFD, which does no harm in a comment.
        templates = tomllib.loads(text)
        if "\ufffd" in repr(templates):
            raise InvalidProgram("")
    except InvalidProgram:
        raise InvalidRequest(f"{file} is not text in UTF-8. Save it as UTF-8.") from None
    except OSError as error:
        raise InvalidRequest(f"{file} cannot be read: {error.strerror}.") from None
    except ValueError as error:
        raise InvalidRequest(f"{file} is not TOML: {error}.") from None
    if not templates or not all(isinstance(each, dict) for each in templates.values()):
        raise InvalidRequest(f"{file} must begin each problem with its id, as in [my-problem].")
    return templates


def draw(id: str, template: Template, seed: str) -> Problem:
    """Each problem has its own stream of draws, so that adding one changes no other."""
    random = Random(f"{seed}\n{id}")
    choices = template.get("vary", {})
    if not isinstance(choices, dict) or not all(
        isinstance(c, list) and c for c in choices.values()
    ):
        raise InvalidRequest("vary must give a list for each name, as in vary.k = [3, 5].")
    for _ in range(_MOST_DRAWS if choices else 1):
        # Of Random's methods, only random() is promised to stay the same in later Pythons.
        values = {name: each[int(random.random() * len(each))] for name, each in choices.items()}
        try:
            return variant(id, template, values)
        except _Unfair as error:
            objection = error
    raise objection


def variant(id: str, template: Template, values: Mapping[str, object]) -> Problem:
    filled = {name: _fill(value, values) for name, value in template.items() if name != "vary"}
    problem = Problem.of(filled | {"id": id})
    for name in filled:
        if problem.kind not in _KINDS_THAT_READ.get(name, KINDS):
            raise InvalidRequest(f"a problem of the kind {problem.kind} has no use for {name}.")
    problem.exercise()  # A malformed problem raises here, before `mark` blames the answer.
    with with_only(problem.dialect):
        problem = replace(problem, answer=problem.answer or _solve(problem))
    if problem.kind == "c-repair":
        # The grader is not given `answer`, and here it needs it as the model.
        starter = problem.starter if "starter" in filled else problem.given
        problem = replace(problem, hidden=problem.answer, starter=starter)
    reference = mark(problem, problem.answer)
    if reference.share != 1:
        chosen = "".join(f", {name} = {value}" for name, value in values.items())
        chosen = chosen.replace(",", " with", 1)
        raise InvalidRequest(
            f"its own answer is {reference.feedback.grade}{chosen}. {reference.feedback.reason}"
        )
    if isinstance(repair := problem.exercise(), RepairC) and not repair._keeps_the_meaning():
        raise InvalidRequest("its own answer is not proved to keep the meaning of the given C.")
    for what, answer in _free_answers(problem):
        if mark(replace(problem, starter=""), answer).share == 1:
            raise _Unfair(f"{what} would get full marks.")
    if mark(replace(problem, starter=""), problem.starter).share:
        raise _Unfair("its starter would earn points.")
    return problem


def _fill(value: object, values: Mapping[str, object]) -> object:
    if isinstance(value, list):
        return [_fill(each, values) for each in value]
    try:
        return _TEMPLATES.from_string(value).render(values) if isinstance(value, str) else value
    except (TemplateError, ArithmeticError, TypeError) as error:
        raise InvalidRequest(f"something between {{{{ and }}}} fails: {error}.") from None


def _solve(problem: Problem) -> str:
    is_open = problem.kind == "predict" and not problem.inputs
    if is_open and parse(problem.given)._function.arguments:
        raise InvalidRequest(
            'its function has arguments, so it needs inputs, as in inputs = "x=3".'
        )
    match problem.exercise():
        case PredictBehaviors(_found=found):
            return "\n".join(plain(_InFull(found._signed).behavior(each)) for each in found)
        case PredictBlocks() as exercise:
            return ", ".join(exercise._sets("none")[1]) or "none"
        case NameLine(_fault=fault):
            if fault is None:
                raise _Unfair("it does not have UB at just one line.")
            return f"line {fault.line}"
        case FindUndefinedInput() as exercise:
            if (solved := exercise._solved()) is None:
                raise _Unfair("no input with undefined arithmetic was found. Give an answer.")
            return solved
        case FindInput(inputs=inputs, semantics=semantics):
            report = check(parse(problem.given), inputs=inputs, semantics=semantics)
            if report.counterexample is None:
                raise _Unfair(f"no input breaks it: the verdict is {report.verdict}.")
            notation = _InFull(report._comparison.domain.signed)
            return plain(notation.input(report.counterexample.input))
    raise InvalidRequest(f"a problem of the kind {problem.kind} needs an answer.")


def _free_answers(problem: Problem) -> Iterator[tuple[str, str]]:
    """What a student could hand in without thought."""
    kind = type(problem.exercise())
    for public in EXERCISES.values():
        if type(public) is kind:
            yield f"the public solution of {public.id}", public.answer
    if problem.kind in ("repair", "expose", "c-repair"):
        yield "a copy of the given function", problem.given
