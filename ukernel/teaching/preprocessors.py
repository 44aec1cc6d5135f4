"""The steps of nbgrader's that differ for our homework. Other notebooks pass as they always do.

A submitted homework is read, not run: the checks come from the gradebook, and of the student's
notebook only the text of the answers counts.
"""

import time
import warnings
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nbformat import NotebookNode, from_dict
from nbgrader import preprocessors
from nbgrader.converters import Autograde, GenerateAssignment
from nbgrader.utils import is_grade, is_solution
from traitlets import Bool, Float

from ukernel.ir.errors import InvalidRequest, UkernelError
from ukernel.teaching.answers import has_header
from ukernel.teaching.grader import Grader, Result
from ukernel.teaching.intake import Intake
from ukernel.teaching.notebooks import (
    ABOUT_ID,
    Cell,
    answer_id,
    grade_id,
    problem_in,
    task_id,
    test_cell,
)
from ukernel.teaching.problem import Problem
from ukernel.teaching.submission import Submission
from ukernel.teaching.worker import isolated_worker, shortened
from ukernel.views.text import printable
from ukernel.views.words import sentence

Resources = dict[str, Any]
Processed = tuple[NotebookNode, Resources]
_TIMES_FOR_ALL_CELLS = 10


class LeaveStarters(preprocessors.ClearSolutions):
    def preprocess_cell(self, cell: Any, resources: Resources, index: int) -> Processed:
        super().preprocess_cell(cell, resources, index)
        cell.source = cell.metadata.pop("ukernel", {}).get("starter", cell.source)
        return cell, resources


class ReleaseCells(preprocessors.ClearHiddenTests):
    """`nbgrader validate` ends in a traceback at a copy of a cell that it watches over. So in the
    students' version, tasks and answers keep only their ids. The gradebook has the rest."""

    def preprocess(self, notebook: NotebookNode, resources: Resources) -> Processed:
        problems = [each for cell in notebook.cells if (each := problem_in(cell.source))]
        ours = {id for each in problems for id in (ABOUT_ID, task_id(each), answer_id(each))}
        for role in (cell.metadata.nbgrader for cell in notebook.cells if grade_id(cell) in ours):
            role.solution = role.locked = False
            del role["cell_type"], role["checksum"]
        processed: Processed = super().preprocess(notebook, resources)
        return processed


class MarkAnswers(preprocessors.NbGraderPreprocessor):
    seconds = Float(30, help="How long an answer in Python may run.").tag(config=True)
    trust_answers = Bool(False, help="Run Python that cannot be isolated.").tag(config=True)

    def preprocess(self, notebook: NotebookNode, resources: Resources) -> Processed:
        submission: Submission | None = resources.pop("ukernel_submission", None)
        if submission is None:
            executed: Processed = preprocessors.Execute(parent=self)(notebook, resources)
            return executed
        undecided = resources["ukernel_undecided"] = self._own_tests(
            notebook, resources, submission
        )
        places = {grade_id(cell): at for at, cell in enumerate(notebook.cells)}
        with closing(Grader(seconds=self.seconds, trusted=self.trust_answers)) as grader:
            for problem in submission.problems:
                result = grader.grade(problem, submission)
                if result.share is None:
                    undecided[problem.id] = result.reason
                notebook.cells[places[problem.id]] = from_dict(_marked_cell(problem, result))
                # With a checksum, nbgrader says "No response" if the answer is in another cell.
                if answer_id(problem) in places:
                    del notebook.cells[places[answer_id(problem)]].metadata.nbgrader["checksum"]
        return notebook, resources

    def _own_tests(
        self, notebook: NotebookNode, resources: Resources, submission: Submission
    ) -> dict[object, str]:
        """Run the instructor's own test cells, if there are any. They cannot touch our marks."""
        ours = {id for each in submission.problems for id in (each.id, answer_id(each))}
        cells = [cell for cell in notebook.cells if grade_id(cell) not in ours]
        if not submission.notebooks:
            return {grade_id(cell): submission.doubt for cell in cells if is_grade(cell)}
        cells = [cell for cell in cells if cell.cell_type == "code" and not has_header(cell.source)]
        tests = [cell for cell in cells if is_grade(cell) and not is_solution(cell)]
        if not tests:
            return {}
        if self.trust_answers:
            part = NotebookNode(notebook | {"cells": cells})
            preprocessors.Execute(parent=self).preprocess(part, resources)
            return {}
        undecided = run_cells(cells, tests, Path(resources["metadata"]["path"]), self.seconds)
        for cell in cells:
            cell.outputs = from_dict(cell.outputs)
        return undecided


class FlagUndecided(preprocessors.SaveAutoGrades):
    def preprocess_cell(self, cell: Any, resources: Resources, index: int) -> Processed:
        reason = resources.get("ukernel_undecided", {}).get(grade_id(cell))
        try:
            super().preprocess_cell(cell, resources, index)
        except ValueError as error:
            # An instructor's own test may end in a number that is no score.
            reason = f"{error}."
        if reason:
            grade = self.gradebook.find_grade(
                grade_id(cell), self.notebook_id, self.assignment_id, self.student_id
            )
            grade.auto_score, grade.needs_manual_grade = None, True
            self.gradebook.db.commit()
            self.log.warning(
                "Grade by hand: %s, %s. %s", self.student_id, grade_id(cell), printable(reason)
            )
        return cell, resources


def configure(config: Any, seconds: float, trust_answers: bool) -> None:
    ours = {
        preprocessors.ClearSolutions: LeaveStarters,
        preprocessors.ClearHiddenTests: ReleaseCells,
        preprocessors.Execute: MarkAnswers,
        preprocessors.SaveAutoGrades: FlagUndecided,
    }
    for converter, name in (
        (GenerateAssignment, "preprocessors"),
        (Autograde, "autograde_preprocessors"),
    ):
        section = config[converter.__name__]
        steps = section.get(name, getattr(converter, name).default())
        section[name] = [ours.get(step, step) for step in steps]
    # nbgrader's gradebook draws this from SQLAlchemy, harmlessly, among the lines that matter.
    warnings.filterwarnings("ignore", "Object of type <Submitted.* not in session")
    config.Autograde.exporter_class = Intake
    config.MarkAnswers.seconds = seconds
    config.MarkAnswers.trust_answers = trust_answers


def _marked_cell(problem: Problem, result: Result) -> Cell:
    """nbgrader takes the points from the cell's result. Students get this cell as feedback."""
    points = round((result.share or 0) * problem.points, 2)
    shown = {"text/plain": result.text, "text/html": result.html}
    score = {"output_type": "execute_result", "execution_count": None}
    outputs = [
        {"output_type": "display_data", "data": shown, "metadata": {}},
        score | {"data": {"text/plain": f"{points:g}"}, "metadata": {}},
    ]
    what = "Your instructor decides the mark" if result.share is None else "The mark"
    return test_cell(problem, f"# {what} for {problem.id}.") | {"outputs": outputs}


def run_cells(
    cells: Sequence[Cell], tests: Sequence[Cell], folder: Path, seconds: float
) -> dict[object, str]:
    """Run a notebook to which the instructor added nbgrader's ordinary tests, and fill in outputs.

    Those tests call the student's code, so it all runs in an isolated shell. A real kernel would
    need sockets and threads. Returns, by grade_id, why a test is left to the instructor.
    """
    waiting, undecided, refusal = [*map(grade_id, tests)], dict[object, str](), ""
    try:
        with (
            TemporaryDirectory() as home,
            isolated_worker(
                "ukernel.kernel.headless", str(folder), home, seconds=seconds, trusted=False
            ) as shell,
        ):
            end = time.monotonic() + _TIMES_FOR_ALL_CELLS * seconds
            for cell in cells:
                if not waiting:
                    break
                shell.allow(round(min(seconds, max(end - time.monotonic(), 0)), 1))
                match shell.ask(cell["source"]):
                    case [str(out), str(err), str(result), str(name), str(message)]:
                        texts = map(shortened, (out, err, result, name, message))
                        cell["outputs"] = _outputs(*texts)
                    case _:
                        raise InvalidRequest("it wrote to the grader's pipe.")
                if name == "PermissionError" or "can't start new thread" in message:
                    refusal = "It fails after a cell tried what isolation forbids."
                if grade_id(cell) in waiting:
                    waiting.remove(grade_id(cell))
                    undecided |= {grade_id(cell): refusal} if refusal and name else {}
    except UkernelError as error:
        reason = f"The notebook did not run this far. {sentence(error.message)}"
        undecided |= dict.fromkeys(waiting, reason)
    return undecided


def _outputs(out: str, err: str, result: str, name: str, message: str) -> list[Cell]:
    outputs: list[Cell] = [
        {"output_type": "stream", "name": stream, "text": text}
        for stream, text in (("stdout", out), ("stderr", err))
        if text
    ]
    if name:
        error = {"ename": name, "evalue": message, "traceback": [f"{name}: {message}"]}
        return [*outputs, {"output_type": "error"} | error]
    shown = {"data": {"text/plain": result}, "metadata": {}, "execution_count": None}
    return outputs + [{"output_type": "execute_result"} | shown] * bool(result)
