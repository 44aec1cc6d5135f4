"""Run the lessons and store their outputs: python scripts/store_notebooks.py [NOTEBOOK...]

It also stores what clang prints for their C, so that they run without a compiler.
"""

from __future__ import annotations

import os
import re
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode

from ukernel.course.c_programs import OnC
from ukernel.course.catalog import EXERCISES
from ukernel.frontends.store import FOLDER, RECORDING

LESSONS = Path(__file__).parent.parent / "notebooks"
_WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


def store(path: Path) -> None:
    """A cell that fails without the tag raises-exception leaves the file as it was."""
    notebook = nbformat.read(path, as_version=4)  # type: ignore[no-untyped-call]
    client = NotebookClient(
        notebook,
        kernel_name="ukernel",
        record_timing=False,
        store_widget_state=False,
        resources={"metadata": {"path": str(path.parent)}},
    )
    with TemporaryDirectory() as recorded:
        client.execute(env={**os.environ, RECORDING: recorded})
        _record_exercises(notebook, recorded)
        if path.resolve().parent == LESSONS.resolve():
            _keep_compiled(Path(recorded), FOLDER / path.stem)
    _keep_only_what_lasts(notebook)
    nbformat.write(notebook, path)  # type: ignore[no-untyped-call]


def _record_exercises(notebook: NotebookNode, folder: str) -> None:
    """A starter is never compiled. But an input or a line should be judged with no compiler."""
    text = "\n".join(cell.source for cell in notebook.cells)
    with patch.dict(os.environ, {RECORDING: folder}):
        for id in re.findall(r"(?m)^%%answer (\S+)", text):
            if isinstance(task := EXERCISES.get(id), OnC):
                task.check(task.answer)


def _keep_compiled(recorded: Path, folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)
    if any(recorded.iterdir()):
        shutil.copytree(recorded, folder)
        folder.chmod(0o755)  # A temporary folder is its owner's alone.


def _keep_only_what_lasts(notebook: NotebookNode) -> None:
    """A widget lives only as long as its kernel, so an explorer keeps just its still picture."""
    metadata = notebook.metadata
    notebook.metadata = {key: metadata[key] for key in ("kernelspec", "language_info")}
    notebook.metadata["language_info"].pop("version", None)
    for cell in notebook.cells:
        cell.metadata = {"tags": cell.metadata.tags} if cell.metadata.get("tags") else {}
        for output in cell.get("outputs", []):
            output.get("data", {}).pop(_WIDGET_VIEW, None)
        if cell.get("outputs"):
            cell.outputs = with_whole_streams(cell.outputs)


def with_whole_streams(outputs: list[NotebookNode]) -> list[NotebookNode]:
    """The kernel flushes by the clock, so where it cuts what a cell prints differs between runs."""
    joined: list[NotebookNode] = []
    for output in outputs:
        if joined and output.output_type == "stream" and output.name == joined[-1].get("name"):
            joined[-1].text += output.text
        else:
            joined.append(output)
    return joined


if __name__ == "__main__":
    for lesson in [Path(name) for name in sys.argv[1:]] or sorted(LESSONS.glob("*.ipynb")):
        store(lesson)
        print(f"stored {lesson.name}")
