"""What a student learns before handing in: whether each answer is there and can be read.

Running an answer's cell shows `preview`. `nbgrader validate` runs the whole notebook, with none of
the course's configuration, and reports the test cells that fail. Ours hold only a comment, so the
kernel then loads this module as an extension, which runs `validate` in place of each.
"""

from collections.abc import Collection
from contextlib import redirect_stderr, redirect_stdout, suppress
from io import StringIO
from pathlib import Path
from textwrap import fill
from typing import Any

from ukernel.api.program import parse
from ukernel.course.base import read_as_note
from ukernel.course.python_code import with_only
from ukernel.course.writing import pass_in
from ukernel.ir.errors import InvalidRequest, NotModeled, UkernelError, suggestion
from ukernel.teaching.answers import Written, answers_to
from ukernel.teaching.notebooks import TEST_LINE, header
from ukernel.teaching.problem import PROBLEMS_FILE, Problem, from_json
from ukernel.teaching.submission import cells_in
from ukernel.views.document import Banner, Document, prose
from ukernel.views.drawn import Drawn, Page

# nbgrader cuts a longer line short.
_WIDTH = 80


def preview(id: str, text: str) -> Drawn:
    """`text` is all that follows the id. Raises UkernelError if the answer cannot be read."""
    problems = {problem.id: problem for problem in problems_here()}
    if (problem := problems.get(id)) is None:
        raise InvalidRequest(f"this homework has no problem {id}.{suggestion(id, problems)}")
    cell = Written("code", f"{header(problem).rstrip()} {text}")
    meant = answers_to(problem, [cell], [problem]).meant
    if not meant:
        return Page([Banner("open", "Your turn", ["Edit the answer and run the cell again."])])
    with with_only(problem.dialect):
        return _read(problem, meant[0].text)


def _read(problem: Problem, answer: str) -> Drawn:
    note = "It is judged after you hand it in."
    shown: Document = []
    attempt = problem.exercise()._attempt(answer)
    if problem.kind == "write":
        shown = parse(problem.given).apply(pass_in(answer))._document
        note += " This is what your pass makes of the task's function."
    banner = Banner("open", "The answer can be read", prose(note))
    return Page([banner, *read_as_note(attempt.read_as), *shown])


def problems_here() -> list[Problem]:
    try:
        return from_json(Path(PROBLEMS_FILE).read_text(encoding="utf-8", errors="replace"))
    except OSError:
        raise InvalidRequest(
            f"{PROBLEMS_FILE} is not beside this notebook, so the answer cannot be tried here. "
            "It will be graded all the same."
        ) from None


def load_ipython_extension(shell: Any) -> None:
    seen: set[str] = set()

    def transform(lines: list[str]) -> list[str]:
        seen.add(cell := "".join(lines).strip())
        if test := TEST_LINE.fullmatch(cell):
            return [f"from {__name__} import validate; validate({test[1]}, {sorted(seen)})\n"]
        return lines

    shell.input_transformers_cleanup.insert(0, transform)


def validate(number: int, cells_run: Collection[str]) -> None:
    try:
        complaint = _complaint(number, cells_run)
    except UkernelError as error:
        complaint = f"cannot be tried: {error.message}"
    if complaint:
        first, *rest = f"Problem {number} {complaint}".split("\n")
        raise InvalidRequest("\n".join([fill(first, _WIDTH), *rest]))


def _complaint(number: int, cells_run: Collection[str]) -> str:
    problems = problems_here()
    if not 0 < number <= len(problems):
        raise InvalidRequest("the file of problems beside it is that of another homework.")
    problem = problems[number - 1]
    meant = answers_to(problem, _notebook_with(cells_run), problems).meant
    if not meant:
        return f"({problem.id}) is unanswered."
    if len(meant) > 1:
        places = " and ".join(each.place for each in meant)
        return f"({problem.id}) has different answers in {places}. Keep one."
    try:
        with suppress(NotModeled), redirect_stdout(StringIO()), redirect_stderr(StringIO()):
            preview(problem.id, meant[0].text)
    except UkernelError as error:
        return f"({problem.id}) has an answer that cannot be read, in {meant[0].place}: {error}"
    return ""


def _notebook_with(cells_run: Collection[str]) -> list[Written]:
    """A kernel is not told which file it runs, but it is the one that begins with these cells."""
    for file in sorted(Path().glob("*.ipynb")):
        with suppress(InvalidRequest):
            cells, code = cells_in(file), set()
            for cell in cells:
                code |= {cell.text.strip()} - {""} if cell.type == "code" else set()
                if code == set(cells_run):
                    return cells
    raise InvalidRequest("the notebook is not saved in this folder.")
