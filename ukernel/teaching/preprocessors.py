"""Three steps of nbgrader's, changed for our homework. Other notebooks pass as they always do.

A submitted homework is read, not run: the checks come from the gradebook, and of the student's
notebook only the text of the answers counts.
"""

from __future__ import annotations

from functools import partial
from typing import Any

from nbformat import NotebookNode, from_dict
from nbgrader.api import Gradebook
from nbgrader.converters import Autograde, GenerateAssignment
from nbgrader.preprocessors import ClearSolutions, Execute, SaveAutoGrades
from traitlets import Float

from ukernel.course.feedback import Feedback
from ukernel.teaching.marking import Mark, mark
from ukernel.teaching.notebooks import Cell, find_answer, grade_id, problem_in, test_cell
from ukernel.teaching.problem import Problem
from ukernel.teaching.trial import try_apart
from ukernel.views.html import to_html
from ukernel.views.text import to_text

Resources = dict[str, Any]
Processed = tuple[NotebookNode, Resources]


class LeaveStarters(ClearSolutions):
    def preprocess_cell(self, cell: Any, resources: Resources, index: int) -> Processed:
        super().preprocess_cell(cell, resources, index)
        cell.source = cell.metadata.pop("ukernel", {}).get("starter", cell.source)
        return cell, resources


class MarkAnswers(Execute):
    seconds = Float(30, help="How long an answer in Python may run.").tag(config=True)

    def preprocess(self, notebook: NotebookNode, resources: Resources) -> Processed:
        undecided = resources["ukernel_undecided"] = []
        where = resources["nbgrader"]
        with Gradebook(where["db_url"]) as gradebook:
            source = gradebook.find_notebook(where["notebook"], where["assignment"])
            graded = {cell.name for cell in source.grade_cells}
            by_hand = {cell.name for cell in source.solution_cells}
            tests = {c.name: c.source for c in source.source_cells if c.name in graded - by_hand}
        problems = [problem for test in tests.values() if (problem := problem_in(test))]
        # Only an instructor's own test cells need a kernel, and it cannot touch our marks.
        submitted = [cell for cell in notebook.cells if not _is_test(cell, problems)]
        if not problems or len(problems) < len(tests):
            notebook.cells = submitted
            super().preprocess(notebook, resources)
        for problem in problems:
            at, answer = find_answer(submitted, problem)
            given = self._mark(problem, answer)
            if given.share is None:
                undecided.append(problem.id)
                self.log.warning(
                    "Grade by hand: %s, %s. %s", where["student"], problem.id, given.feedback.reason
                )
            cell = _marked_cell(problem, given)
            if notebook.nbformat_minor >= 5:
                cell["id"] = f"mark-{problems.index(problem)}"
            submitted.insert(at + 1, from_dict(cell))
        notebook.cells = submitted
        return notebook, resources

    def _mark(self, problem: Problem, answer: str) -> Mark:
        try:
            return mark(problem, answer, partial(try_apart, seconds=self.seconds))
        except Exception as error:
            # A fault of ours must cost the student neither this problem nor the others.
            return Mark(Feedback("undecided", [f"The grader failed with {error!r}."]))


class FlagUndecided(SaveAutoGrades):
    def preprocess_cell(self, cell: Any, resources: Resources, index: int) -> Processed:
        super().preprocess_cell(cell, resources, index)
        if grade_id(cell) in resources.get("ukernel_undecided", ()):
            grade = self.gradebook.find_grade(
                grade_id(cell), self.notebook_id, self.assignment_id, self.student_id
            )
            grade.auto_score, grade.needs_manual_grade = None, True
            self.gradebook.db.commit()
        return cell, resources


def configure(config: Any, seconds: float) -> None:
    ours = {ClearSolutions: LeaveStarters, Execute: MarkAnswers, SaveAutoGrades: FlagUndecided}
    for converter, name in (
        (GenerateAssignment, "preprocessors"),
        (Autograde, "autograde_preprocessors"),
    ):
        section = config[converter.__name__]
        steps = section.get(name, getattr(converter, name).default())
        section[name] = [ours.get(step, step) for step in steps]
    config.MarkAnswers.seconds = seconds


def _is_test(cell: Cell, problems: list[Problem]) -> bool:
    return any(grade_id(cell) == problem.id for problem in problems)


def _marked_cell(problem: Problem, given: Mark) -> Cell:
    """nbgrader takes the points from the cell's result. Students get this cell as feedback."""
    document = given.feedback._document
    points = round((given.share or 0) * problem.points, 2)
    shown = {"text/plain": to_text(document), "text/html": to_html(document)}
    result = {"output_type": "execute_result", "execution_count": None}
    outputs = [
        {"output_type": "display_data", "data": shown, "metadata": {}},
        result | {"data": {"text/plain": f"{points:g}"}, "metadata": {}},
    ]
    what = "Your instructor decides the mark" if given.share is None else "The mark"
    return test_cell(problem, f"# {what} for {problem.id}.") | {"outputs": outputs}
