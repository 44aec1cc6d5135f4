"""The files that a student handed in for a homework, read with no trust in their form."""

from __future__ import annotations

import json
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from ukernel.ir.errors import InvalidRequest
from ukernel.records import record
from ukernel.syntax.pasted import with_plain_line_ends
from ukernel.teaching.answers import Answers, Reading, Written, answers_to, unlike
from ukernel.teaching.notebooks import answer_id
from ukernel.teaching.problem import PREFIX, Problem

_MOST_FILES, _MOST_BYTES = 20, 50_000_000
_MOST = {"cells": 2000, "lines": 20_000, "characters": 1_000_000}


@record
class Submission:
    problems: Sequence[Problem]
    # The file that was asked for.
    name: str
    # By their paths in the folder, those that are this homework.
    notebooks: dict[str, list[Written]]
    # Why an answer may be missing through no fault of the student's work, or else nothing.
    doubt: str

    @staticmethod
    def read(
        folder: Path, name: str, problems: Sequence[Problem], others: Collection[str] = ()
    ) -> Submission:
        """`others` are the names of the assignment's other notebooks."""
        notebooks, faults = {}, {}
        for file in _candidates(folder, name, others)[:_MOST_FILES]:
            path = file.relative_to(folder).as_posix()
            try:
                cells = cells_in(file)
                if not any(_is_about(problem, cell) for cell in cells for problem in problems):
                    raise InvalidRequest("has none of this homework's problems")
                notebooks[path] = cells
            except InvalidRequest as error:
                faults[path] = f"{path} {error.message}."
        doubt = faults.get(name, "") if notebooks else " ".join(faults.values())
        if not notebooks and not faults:
            doubt = "No notebook was handed in."
        return Submission(problems, name, notebooks, doubt)

    @property
    def shown(self) -> list[Written]:
        """The notebook that feedback is written into."""
        for cells in self.notebooks.values():
            if any(answers_to(each, cells, self.problems).meant for each in self.problems):
                return cells
        return next(iter(self.notebooks.values()), [])

    def answers(self, problem: Problem) -> Answers:
        """An answer in the file that was asked for is meant, rather than one in another."""
        found, is_settled = Answers(), False
        for path, cells in self.notebooks.items():
            here = answers_to(problem, cells, self.problems)
            meant, possible = (
                [self._in(path, r) for r in rs] for rs in (here.meant, here.possible)
            )
            (found.possible if is_settled else found.meant).extend(meant)
            found.possible += possible
            found.ignored += here.ignored if path == self.name else []
            is_settled |= path == self.name and bool(meant)
        return Answers(unlike((), found.meant), unlike(found.meant, found.possible), found.ignored)

    def _in(self, path: str, reading: Reading) -> Reading:
        if path == self.name:
            return reading
        return replace(reading, place=f"{reading.place} of {path}", is_usual=False)


def cells_in(file: Path) -> list[Written]:
    """Only their text and role, so that nothing else in the file can be at fault."""
    try:
        if file.is_symlink() or not file.is_file():
            raise InvalidRequest("is a link, or no file")
        if file.stat().st_size > _MOST_BYTES:
            raise InvalidRequest(f"has more than {_MOST_BYTES:,} bytes")
        cells = [_written(cell) for cell in json.loads(file.read_bytes())["cells"]]
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InvalidRequest("cannot be read as a notebook") from None
    text = "\n".join(cell.text for cell in cells)
    counts = {"cells": len(cells), "lines": text.count("\n"), "characters": len(text)}
    for what, count in counts.items():
        if count > _MOST[what]:
            raise InvalidRequest(f"has more than {_MOST[what]:,} {what}")
    return cells


def _written(cell: dict[str, object]) -> Written:
    match cell:
        case {"metadata": {"nbgrader": {"grade_id": str(role)}}}:
            pass
        case _:
            role = ""
    source = cell.get("source") or ""
    text = "".join(source) if isinstance(source, list) else str(source)
    text = with_plain_line_ends(text.encode(errors="replace").decode())
    return Written(str(cell.get("cell_type")), text, role)


def _candidates(folder: Path, name: str, others: Collection[str]) -> list[Path]:
    """Browsers and students rename files: "lesson02 (1).ipynb", "lesson02.ipynb.json"."""
    files = [
        file
        for file in folder.rglob("*")
        if ".ipynb" in file.name.lower() or file.name.lower().startswith(Path(name).stem.lower())
        if file.name not in others and not file.is_dir()
        if not any(part.startswith(".") for part in file.relative_to(folder).parts)
    ]
    return sorted(files, key=lambda file: (file != folder / name, file.suffix != ".ipynb", file))


def _is_about(problem: Problem, cell: Written) -> bool:
    return cell.role in (answer_id(problem), problem.id) or f"{PREFIX}{problem.id}" in cell.text
