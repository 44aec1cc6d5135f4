"""A homework problem as plain data, and the exercise that judges it.

An exported course stores problems whole, so that grading does not depend on a seed, or on the
problems that a later release ships.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, fields, replace
from inspect import cleandoc
from typing import Any

from ukernel.course import goals
from ukernel.course.base import Exercise
from ukernel.course.c_programs import FindUndefinedInput, NameLine, RepairC
from ukernel.course.find_fault import ExposePass, FindInput
from ukernel.course.goals import Goal
from ukernel.course.predict import ANALYSES, PredictBehaviors, PredictBlocks
from ukernel.course.python_code import with_only
from ukernel.course.repair import ChooseTraits, Repair
from ukernel.course.writing import WritePass
from ukernel.frontends.c import Runner
from ukernel.frontends.clang import run_clang
from ukernel.ir.errors import InvalidRequest, suggestion
from ukernel.passes import PASSES
from ukernel.records import record

FORMAT = 1
# The file beside a homework notebook that holds what a student may know of its problems.
PROBLEMS_FILE = "problems.json"
# After %%answer, it tells a problem from an exercise of the lessons.
PREFIX = "homework:"

C_KINDS = ("c-input", "c-line", "c-repair")
KINDS = ("predict", *ANALYSES, "break", "repair", "traits", "write", "expose", *C_KINDS)
_GOALS: dict[str, Callable[..., Goal]] = {
    "without": goals.without,
    "only": goals.only,
    "outside-loops": goals.outside_loops,
    "at-most-one": goals.at_most_one,
    "straight-line": goals.straight_line,
    "at-most-one-branch": goals.at_most_one_branch,
    "never-ub": goals.never_ub,
    "aborts-for-ub": goals.aborts_in_place_of_ub,
    "spirv-assembly": goals.in_spirv_assembly,
    "peak-memory": lambda size: goals.peak_memory_at_most(int(size)),
}


@record(kw_only=True)
class Problem:
    """docs/teaching.md describes the fields."""

    id: str
    lesson: int
    kind: str
    task: str
    given: str
    points: int = 2
    starter: str = "?"
    semantics: str = "default"
    inputs: str = ""
    goals: tuple[str, ...] = ()
    block: str = ""
    ops: tuple[str, ...] = ()
    passes: tuple[str, ...] = ()
    dialect: str = ""
    # The rest is kept from students.
    answer: str = ""
    easier_inputs: str = ""
    hidden: str = ""
    traps: str = ""

    @staticmethod
    def of(data: Mapping[str, Any]) -> Problem:
        types = {field.name: str(field.type) for field in fields(Problem)}
        for name in ("id", "lesson", "kind", "task", "given"):
            if name not in data:
                raise InvalidRequest(f"the field {name} is missing.")
        for name in data:
            _require_among(name, types, "field")
        problem = Problem(**{name: _field(name, data[name], types[name]) for name in data})
        _require_among(problem.kind, KINDS, "kind")
        if not re.fullmatch(r"[A-Za-z0-9-]+", problem.id):
            raise InvalidRequest("an id has only letters, digits and hyphens.")
        return problem

    @property
    def public(self) -> Problem:
        return replace(self, answer="", easier_inputs="", hidden="", traps="")

    @property
    def statement(self) -> str:
        return self.exercise().statement

    def read_goals(self) -> list[Goal]:
        with with_only(self.dialect):
            return [_goal(text) for text in self.goals]

    def exercise(self, clang: Runner = run_clang) -> Exercise:
        """`clang` compiles an answer that is C."""
        shared: dict[str, Any] = {
            name: getattr(self, name)
            for name in ("id", "task", "given", "starter", "answer", "semantics", "dialect")
        } | {"hints": (), "explanation": ""}
        inputs, wanted = self.inputs or "all", self.read_goals()
        if self.kind in ("repair", "traits", "write") and not wanted:
            raise InvalidRequest(f"a problem of the kind {self.kind} needs goals.")
        match self.kind:
            case "predict":
                return PredictBehaviors(**shared, input=self.inputs)
            case "break":
                return FindInput(**shared, inputs=inputs)
            case "repair":
                return Repair(**shared, inputs=inputs, goals=wanted)
            case "c-input":
                return FindUndefinedInput(**shared, inputs=inputs)
            case "c-line":
                return NameLine(**shared)
            case "c-repair":
                return RepairC(**shared, inputs=inputs, model=self.hidden, run_clang=clang)
            case "traits":
                if not self.ops or not self.passes:
                    raise InvalidRequest("a problem of the kind traits needs ops and passes.")
                return ChooseTraits(
                    **shared, inputs=inputs, goals=wanted, ops=self.ops, passes=self.passes
                )
            case "write":
                return WritePass(**shared, goals=wanted, traps=self.traps, hidden=self.hidden)
            case "expose":
                if len(self.passes) != 1:
                    raise InvalidRequest("a problem of the kind expose names one pass in passes.")
                _require_among(self.passes[0], PASSES, "pass")
                return ExposePass(**shared, suspect=PASSES[self.passes[0]], goals=wanted)
        if not self.block:
            raise InvalidRequest(f"a problem of the kind {self.kind} needs a block.")
        return PredictBlocks(**shared, block=self.block, analysis=self.kind)


def to_json(problems: Collection[Problem]) -> str:
    stored = [{name: value for name, value in asdict(p).items() if value != ""} for p in problems]
    return json.dumps({"format": FORMAT, "problems": stored}, indent=1) + "\n"


def from_json(text: str) -> list[Problem]:
    try:
        data = json.loads(text)
        if data["format"] != FORMAT:
            raise InvalidRequest(
                f"this homework has format {data['format']}, and this ukernel reads format "
                f"{FORMAT}. Install the release that your course uses."
            )
        return [Problem.of(each) for each in data["problems"]]
    except (ValueError, KeyError, TypeError):
        raise InvalidRequest("the file of problems is damaged. Fetch it again.") from None


def _field(name: str, value: object, type: str) -> Any:
    if type == "int":
        if isinstance(value, int) and not isinstance(value, bool) and value > 0:
            return value
        raise InvalidRequest(f"{name} must be a whole number above 0.")
    if type == "str":
        if isinstance(value, str):
            return cleandoc(f"\n{value}").strip()
        raise InvalidRequest(f"{name} must be text, in quotes.")
    if isinstance(value, list | tuple) and all(isinstance(each, str) for each in value):
        return tuple(value)
    raise InvalidRequest(f'{name} must be a list of texts, as in ["a", "b"].')


def _goal(text: str) -> Goal:
    name, *words = text.split() or [""]
    _require_among(name, _GOALS, "goal")
    try:
        return _GOALS[name](*words)
    except (TypeError, ValueError):
        raise InvalidRequest(f'the goal "{text}" has the wrong words after its name.') from None


def _require_among(name: str, known: Collection[str], what: str) -> None:
    if name not in known:
        hint = suggestion(name, known) or f" Choose from {', '.join(known)}."
        raise InvalidRequest(f"there is no {what} called {name}.{hint}")
