"""Writes the homework as an nbgrader course, and finds the problems in its notebooks again."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ukernel.ir.errors import InvalidRequest
from ukernel.teaching.problem import PREFIX, PROBLEMS_FILE, Problem, from_json, to_json

Cell = dict[str, Any]

ABOUT_ID = "about_homework"
# How the cells that students may not edit begin.
TEST_LINE = re.compile(r"# The grader puts the mark for problem (\d+) here\.")
TASK_LINE = re.compile(r"## Problem \d+ \(\d+ points?\)|# Homework for lesson \d+")
_CHECKS = re.compile(r"^ukernel_checks = r'''\n(.*)^'''$", re.MULTILINE | re.DOTALL)
_INTRODUCTION = f"""\
# Homework for lesson {{}}

Write each answer in its cell, below the line that starts with `%%answer`. Run the cell to see \
whether the answer can be read; it is judged after you hand it in, by its meaning. Other cells are \
yours to experiment in, and are not graded. Keep `{PROBLEMS_FILE}` beside this notebook."""
_NOTATIONS = {
    "predict": "Write a behavior on each line, as in `returns one of {0, 1}`, `returns any of "
    "{0, 1}` or `print(1), then undefined behavior`.",
    "break": "Write a value for each argument: a number, `undef` or `poison`.",
    "c-input": "Write a value for each argument, as in `x = 3, y = INT_MAX - 1`.",
    "c-line": "Write the number of one line.",
    "c-repair": "Write the whole function in C, with the `#include` lines that it needs.",
    "traits": "Write `OP=CLAIM+CLAIM` for each op. `%help claims` lists them.",
    "dominators": "Write labels with commas between them.",
    "frontier": "Write labels with commas between them, or `none`.",
}
_TEST = """\
# The grader puts the mark for problem {number} here.
### BEGIN HIDDEN TESTS
ukernel_checks = r'''
{checks}'''
raise RuntimeError("Only nbgrader autograde applies these checks, with ukernel's configuration.")
### END HIDDEN TESTS"""
CONFIGURATION_FILE = "nbgrader_config.py"
CONFIGURATION = """\
from ukernel.teaching import configure_nbgrader

c = get_config()
c.CourseDirectory.course_id = "ukernel"
configure_nbgrader(c, seconds=30)
"""


def source_notebook(lesson: int, problems: Sequence[Problem]) -> dict[str, Any]:
    cells = [_graded_cell("markdown", ABOUT_ID, _INTRODUCTION.format(lesson))]
    for number, problem in enumerate(problems, 1):
        points = f"{problem.points} point{'s' * (problem.points > 1)}"
        task = f"## Problem {number} ({points})\n\n{problem.statement}"
        if problem.kind in _NOTATIONS:
            task += f"\n\n{_NOTATIONS[problem.kind]}"
        solution = f"### BEGIN SOLUTION\n{problem.answer}\n### END SOLUTION"
        answer = _graded_cell(
            "code", answer_id(problem), f"{header(problem)}{solution}", solution=True
        )
        answer["metadata"]["ukernel"] = {"starter": header(problem) + problem.starter}
        checks = to_json([replace(problem, answer="")]).replace("'", r"\u0027")
        cells += [
            _graded_cell("markdown", task_id(problem), task),
            answer,
            test_cell(problem, _TEST.format(number=number, checks=checks)),
        ]
    kernel = {"name": "ukernel", "display_name": "ukernel", "language": "python"}
    return {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 4}


def test_cell(problem: Problem, source: str) -> Cell:
    return _graded_cell("code", problem.id, source, grade=True, points=problem.points)


def header(problem: Problem) -> str:
    return f"%%answer {PREFIX}{problem.id}\n"


def task_id(problem: Problem) -> str:
    return f"task_{problem.id}"


def answer_id(problem: Problem) -> str:
    return f"answer_{problem.id}"


def grade_id(cell: Cell) -> object:
    return cell["metadata"].get("nbgrader", {}).get("grade_id")


def problem_in(test: str) -> Problem | None:
    """None if the test is an ordinary one of nbgrader's."""
    checks = _CHECKS.search(test)
    return from_json(checks[1])[0] if checks else None


def _graded_cell(type: str, id: str, source: str, **role: object) -> Cell:
    nbgrader = {"grade_id": id, "schema_version": 3, "task": False, "grade": False}
    nbgrader |= {"solution": False, "locked": "solution" not in role} | role
    return plain_cell(type, source) | {"metadata": {"nbgrader": nbgrader}}


def plain_cell(type: str, source: str) -> Cell:
    cell = {"cell_type": type, "metadata": {}, "source": source}
    return cell | ({"outputs": [], "execution_count": None} if type == "code" else {})


def require_writable(folder: Path) -> None:
    """Raises what `export` would, before the work and without making the folder."""
    place = (folder / "source").absolute()
    try:
        nearest = next(each for each in (place, *place.parents) if os.path.lexists(each))
        TemporaryDirectory(dir=nearest).cleanup()
    except OSError as error:
        raise _refusal(folder, error) from None


def export(folder: Path, problems: Sequence[Problem], *, force: bool = False) -> list[str]:
    """Return the names of the assignments. A configuration that is there is left alone."""
    files: dict[Path, str] = {}
    names = {lesson: f"lesson{lesson:02}" for lesson in sorted({p.lesson for p in problems})}
    for lesson, name in names.items():
        own = [problem for problem in problems if problem.lesson == lesson]
        place = folder / "source" / name
        files[place / f"{name}.ipynb"] = json.dumps(source_notebook(lesson, own), indent=1) + "\n"
        files[place / PROBLEMS_FILE] = to_json([problem.public for problem in own])
    try:
        for path, text in files.items():
            if not force and path.exists() and path.read_bytes() != text.encode():
                raise InvalidRequest(
                    f"{path} would change, so nothing was written. If students do not have that "
                    "homework yet, and you have not edited it, add --force."
                )
        if not (folder / CONFIGURATION_FILE).exists():
            files[folder / CONFIGURATION_FILE] = CONFIGURATION
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
    except OSError as error:
        raise _refusal(folder, error) from None
    return list(names.values())


def _refusal(folder: Path, error: OSError) -> InvalidRequest:
    return InvalidRequest(f"the homework cannot be put in {folder}: {error.strerror}.")
