"""The stored lessons agree with the exercises, and nbval can compare every cell of them."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from configparser import ConfigParser
from itertools import pairwise
from pathlib import Path

import nbformat
import pytest

from ukernel.course import exercise
from ukernel.course.catalog import EXERCISES

FOLDER = Path(__file__).parents[2] / "notebooks"
SANITIZE = Path(__file__).with_name("nbval.cfg")
LESSONS = {path.name: nbformat.read(path, as_version=4) for path in sorted(FOLDER.glob("*.ipynb"))}
every_lesson = pytest.mark.parametrize("name", LESSONS)

# Python runs this as it starts, in the kernel too. It makes mul add instead.
ANOTHER_MEANING = """
from ukernel.dialects.common.arithmetic import add, multiply

object.__setattr__(multiply, "function", add.function)
"""


def code_cells(name):
    return [cell for cell in LESSONS[name].cells if cell.cell_type == "code"]


def answer_cells(name):
    """Each exercise's ID and starter, with the cell before them."""
    cells = LESSONS[name].cells
    for before, cell in pairwise(cells):
        if match := re.fullmatch(r"%%answer (\S+)\n(.*)", cell.source, re.DOTALL):
            yield match[1], match[2], before


def test_each_exercise_is_set_once():
    assert [id for name in LESSONS for id, _, _ in answer_cells(name)] == list(EXERCISES)


@every_lesson
def test_tasks_and_starters_are_those_of_the_exercises(name):
    for number, (id, starter, before) in enumerate(answer_cells(name), 1):
        assert before.source == f"**Exercise {number}.** {exercise(id).statement}"
        assert starter == exercise(id).starter


@every_lesson
def test_a_lesson_has_its_parts_and_gives_no_solution(name):
    sources = [cell.source for cell in code_cells(name)]
    is_tour = name.startswith("00")
    assert is_tour or sources[0].startswith("%%puzzle")
    assert any("%explore" in source for source in sources)
    assert len(list(answer_cells(name))) >= (2 if is_tour else 4)
    assert not any(re.search("%hint|%solution", source) for source in sources)


@every_lesson
def test_links_between_lessons_lead_somewhere(name):
    text = " ".join(cell.source for cell in LESSONS[name].cells)
    linked = set(re.findall(r"\]\(([\w-]+\.ipynb)\)", text))
    assert linked and linked <= set(LESSONS)


@every_lesson
def test_no_cell_escapes_comparison(name):
    assert LESSONS[name].metadata.kernelspec.name == "ukernel"
    for count, cell in enumerate(code_cells(name), 1):
        # nbval runs a cell without a count, but does not compare it.
        assert cell.execution_count == count
        assert "NBVAL" not in cell.source
        kinds = [output.output_type for output in cell.outputs]
        assert cell.metadata == ({"tags": ["raises-exception"]} if "error" in kinds else {})
        # nbval ignores tracebacks, so even a failing cell must show something else.
        assert set(kinds) - {"error"}
        assert all(output.get("name") != "stderr" for output in cell.outputs)


@every_lesson
def test_stored_outputs_need_no_kernel_and_no_trust(name):
    assert set(LESSONS[name].metadata) == {"kernelspec", "language_info"}
    for cell in code_cells(name):
        for output in cell.outputs:
            if "data" in output:
                assert set(output.data) == {"text/plain", "text/html"}
                # JupyterLab drops such a length from an untrusted notebook.
                assert not re.search(r'style="[^"]*\dch\b', output.data["text/html"])


@pytest.mark.parametrize(
    ("output", "compared"),
    [
        (
            '<img alt="entry → done" src="data:image/svg+xml;base64,PHN2Zz4+/w=="> returns 3',
            '<img alt="entry → done" src="PICTURE"> returns 3',
        ),
        ("Tried 1,204 different programs. wrong: returns 3", "COUNT. wrong: returns 3"),
        (
            "No fault found. Tried 90 different programs, and a pass may still go wrong. returns 3",
            "No fault found. COUNTS. returns 3",
        ),
    ],
)
def test_only_the_bytes_of_pictures_and_the_counts_of_hunts_are_sanitized(output, compared):
    rules = ConfigParser()
    rules.read(SANITIZE)
    for section in rules.sections():
        output = re.sub(rules[section]["regex"], rules[section]["replace"], output)
    assert output == compared


def test_changing_the_meaning_of_an_op_fails_nbval(tmp_path):
    tour = nbformat.read(FOLDER / "00-tour.ipynb", as_version=4)
    tour.cells = [next(cell for cell in tour.cells if " mul " in cell.source)]
    assert tour.cells[0].cell_type == "code"
    nbformat.write(tour, tmp_path / "tour.ipynb")
    shutil.copy(SANITIZE, tmp_path)
    patch = tmp_path / "patch"
    patch.mkdir()

    def run_nbval():
        return subprocess.run(
            [sys.executable, "-m", "pytest", "--nbval", "--nbval-sanitize-with", SANITIZE.name],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(patch)},
            capture_output=True,
            text=True,
        )

    assert run_nbval().returncode == pytest.ExitCode.OK
    (patch / "sitecustomize.py").write_text(ANOTHER_MEANING)
    changed = run_nbval()
    assert changed.returncode == pytest.ExitCode.TESTS_FAILED
    assert "Cell outputs differ" in changed.stdout


def test_what_a_cell_prints_is_stored_in_one_piece():
    script = runpy.run_path(str(FOLDER.parent / "scripts/store_notebooks.py"))
    pieces = [("stdout", "a"), ("stdout", "b\n"), ("stderr", "c"), ("stdout", "d")]
    outputs = [nbformat.v4.new_output("stream", name=name, text=text) for name, text in pieces]
    assert [each.text for each in script["with_whole_streams"](outputs)] == ["ab\n", "c", "d"]


@every_lesson
def test_no_explorer_opens_on_an_error(name):
    """An explorer shows an error as a banner, which would be stored like any other output."""
    assert not re.search("That did not work|A fault in ukernel", str(LESSONS[name]))
