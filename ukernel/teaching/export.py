"""Writes the homework as a course folder for nbgrader."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from ukernel.ir.errors import InvalidRequest
from ukernel.teaching.notebooks import source_notebook
from ukernel.teaching.problem import PROBLEMS_FILE, Problem, to_json

CONFIGURATION_FILE = "nbgrader_config.py"
CONFIGURATION = """\
from ukernel.teaching import configure_nbgrader

c = get_config()
c.CourseDirectory.course_id = "ukernel"
configure_nbgrader(c, seconds=30)
"""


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
