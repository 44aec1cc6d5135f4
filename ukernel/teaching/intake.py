"""Gives nbgrader a sound notebook for each submission of a homework, whatever was handed in.

nbgrader stops at a duplicated cell, and skips a file with another name. So the notebook that it
sees is made anew: the gradebook's cells as they were released, among the text of the student's.
"""

from __future__ import annotations

from glob import glob
from pathlib import Path
from textwrap import indent
from typing import Any

from nbconvert.exporters import NotebookExporter
from nbformat import NotebookNode, from_dict
from nbgrader.api import Gradebook

from ukernel.records import record
from ukernel.teaching.answers import Written
from ukernel.teaching.notebooks import Cell, plain_cell, problem_in
from ukernel.teaching.problem import Problem
from ukernel.teaching.submission import Submission


@record
class Homework:
    """A notebook as the gradebook has it."""

    cells: dict[str, Cell]
    problems: list[Problem]

    @staticmethod
    def of(notebook: Any) -> Homework:
        points = {cell.name: cell.max_score for cell in notebook.grade_cells + notebook.task_cells}
        tasks = {cell.name for cell in notebook.task_cells}
        solutions = {cell.name for cell in notebook.solution_cells}
        cells, problems = {}, []
        for cell in notebook.source_cells:
            name, is_graded = cell.name, cell.name in points.keys() - tasks
            role = {"grade_id": name, "schema_version": 3, "checksum": cell.checksum}
            role |= {"grade": is_graded, "solution": name in solutions, "task": name in tasks}
            role |= {"locked": cell.locked} | ({"points": points[name]} if name in points else {})
            cells[name] = plain_cell(cell.cell_type, cell.source) | {"metadata": {"nbgrader": role}}
            if is_graded and (problem := problem_in(cell.source)):
                problems.append(problem)
        return Homework(cells, problems)

    def around(self, written: list[Written]) -> list[Cell]:
        """Merge the student's cells with ours: each of ours once, and none of theirs lost."""
        holders: dict[str, int] = {}
        for at, cell in enumerate(written):
            if cell.role in self.cells:
                first = holders.setdefault(cell.role, at)
                if self._is_untouched(written[first]) and not self._is_untouched(cell):
                    holders[cell.role] = at
        roles, cells = list(self.cells), list[Cell]()
        missing = [role for role in roles if role not in holders]
        for at, cell in enumerate(written):
            if holders.get(cell.role) == at:
                while missing and roles.index(missing[0]) < roles.index(cell.role):
                    cells.append(self._restored(missing.pop(0), ""))
                cells.append(self._restored(cell.role, cell.text))
                if cells[-1]["metadata"]["nbgrader"]["solution"]:
                    continue
            if not self._is_untouched(cell):
                cells.append(_inert(cell.type, cell.text))
        return cells + [self._restored(role, "") for role in missing]

    def _restored(self, role: str, text: str) -> Cell:
        cell = self.cells[role]
        if cell["metadata"]["nbgrader"]["solution"] and text != cell["source"]:
            return _inert(cell["cell_type"], text) | {"metadata": cell["metadata"]}
        return cell

    def _is_untouched(self, cell: Written) -> bool:
        # By lines, since the gradebook's copy has the hidden tests too.
        released = self.cells[cell.role]["source"].split("\n") if cell.role in self.cells else None
        return released is not None and set(cell.text.split("\n")) <= {"", *released}


class Intake(NotebookExporter):
    """`autograde` makes one of these, and has it read each notebook twice: as it was submitted,
    and then as it was sanitized. Notebooks that are no homework of ours pass as they always do."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._submission: Submission | None = None
        autograde: Any = self.parent
        course = autograde.coursedir
        folders = autograde._format_source(course.assignment_id, course.student_id)
        with Gradebook(course.db_url, course.course_id) as gradebook:
            self._homework = {
                (assignment.name, notebook.name): homework
                for assignment in gradebook.assignments
                for notebook in assignment.notebooks
                if (homework := Homework.of(notebook)).problems
            }
            self._names = {
                each.name: {f"{notebook.name}.ipynb" for notebook in each.notebooks}
                for each in gradebook.assignments
            }
        # nbgrader has listed the files to grade by now. Add each homework, even if no file has its
        # name, since the student may have renamed it.
        for folder in filter(lambda path: Path(path).is_dir(), glob(folders)):  # noqa: PTH207
            where = autograde.init_single_notebook_resources(str(Path(folder, "any.ipynb")))
            assignment = where["nbgrader"]["assignment"]
            ours = {f"{name}.ipynb" for each, name in self._homework if each == assignment}
            if ours := {n for n in ours if Path(n).match(f"{course.notebook_id}.ipynb")}:
                listed = {Path(file).name for file in autograde.assignments.get(folder, [])}
                names = ours | (listed & self._names[assignment])
                autograde.assignments[folder] = [str(Path(folder, name)) for name in names]

    def from_filename(
        self, filename: str, resources: Any = None, **options: Any
    ) -> tuple[NotebookNode, Any]:
        where, file = resources["nbgrader"], Path(filename)
        homework = self._homework.get((where["assignment"], where["notebook"]))
        autograde: Any = self.parent
        if homework is None:
            return super().from_filename(filename, resources, **options)
        if not autograde._sanitizing:
            resources["ukernel_submission"] = self._submission
            return super().from_filename(filename, resources, **options)
        others = self._names[where["assignment"]] - {file.name}
        self._submission = Submission.read(file.parent, file.name, homework.problems, others)
        if (read := list(self._submission.notebooks)) not in ([], [file.name]):
            self.log.warning("For %s, answers are read from: %s", where["student"], ", ".join(read))
        copy = autograde._format_dest(where["assignment"], where["student"])
        _drop_copies_of_links(file.parent, Path(copy))
        cells = homework.around(self._submission.shown)
        notebook = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
        exported: Any = self.from_notebook_node(from_dict(notebook), resources, **options)
        return exported[0], exported[1]


def _drop_copies_of_links(submitted: Path, copy: Path) -> None:
    """nbgrader copies what a link points to, which may be the solutions, into the feedback."""
    for file in submitted.rglob("*"):
        if file.is_symlink() and (copied := copy / file.relative_to(submitted)).is_file():
            copied.unlink()


def _inert(type: str, text: str) -> Cell:
    """The formgrader would run the HTML in a Markdown or raw cell, with the instructor's rights."""
    if type == "code":
        return plain_cell(type, text)
    harmless = text.replace("<", "&lt;") if type == "markdown" else indent(text, 4 * " ")
    return plain_cell("markdown", harmless)
