"""What a student learns from running an answer's cell: whether the answer can be read."""

from __future__ import annotations

from pathlib import Path

from ukernel.api.program import parse
from ukernel.course.feedback import prose
from ukernel.course.writing import pass_in
from ukernel.ir.errors import InvalidRequest, suggestion
from ukernel.teaching.answers import Written, answers_to
from ukernel.teaching.notebooks import header
from ukernel.teaching.problem import PROBLEMS_FILE, Problem, from_json
from ukernel.views.document import Banner, Document
from ukernel.views.drawn import Drawn, Page


def preview(id: str, text: str) -> Drawn:
    """`text` is all that follows the id. Raises UkernelError if the answer cannot be read."""
    problem = _find(id)
    cell = Written("code", f"{header(problem).rstrip()} {text}")
    meant = answers_to(problem, [cell], [problem]).meant
    if not meant:
        return Page([Banner("open", "Your turn", ["Edit the answer and run the cell again."])])
    answer, note = meant[0].text, "It is judged after you hand it in."
    shown: Document = []
    if problem.kind == "write":
        shown = parse(problem.given).apply(pass_in(answer))._document
        note += " This is what your pass makes of the task's function."
    elif problem.kind in ("repair", "expose"):
        parse(answer)
    else:
        problem.exercise()._judge(answer)
    return Page([Banner("open", "The answer can be read", prose(note)), *shown])


def problems_here() -> list[Problem]:
    try:
        return from_json(Path(PROBLEMS_FILE).read_text(encoding="utf-8", errors="replace"))
    except OSError:
        raise InvalidRequest(
            f"{PROBLEMS_FILE} is not beside this notebook, so the answer cannot be tried here. "
            "It will be graded all the same."
        ) from None


def _find(id: str) -> Problem:
    problems = {problem.id: problem for problem in problems_here()}
    if id not in problems:
        raise InvalidRequest(f"this homework has no problem {id}.{suggestion(id, problems)}")
    return problems[id]
