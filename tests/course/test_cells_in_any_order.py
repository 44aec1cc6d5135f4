"""Each cell of a lesson gives its stored output whenever it runs, or says which cell to run."""

import re
from pathlib import Path

import nbformat
import pytest

from notebook_shell import notebook_shell
from ukernel.frontends import clang
from ukernel.ir.errors import UkernelError
from ukernel.kernel.outline import names_of

pytestmark = pytest.mark.draws_graphs

LESSONS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))
ADVICE = re.compile(
    r"There is no \w+ called (\S+)\. Run the cell that (starts with|has the line) (.*)\."
)


@pytest.fixture(autouse=True)
def no_compiler(monkeypatch):
    """Until it is edited, a lesson needs none."""
    monkeypatch.setattr(clang, "_candidates", tuple)


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    with notebook_shell(tmp_path_factory.mktemp("ipython")) as opened:
        yield opened


def assert_is_as_stored(outcome, cell):
    assert (outcome.error is not None) == is_meant_to_fail(cell), (cell.source, outcome.error)
    printed = "".join(output.text for output in cell.outputs if output.output_type == "stream")
    shown = [output.data["text/plain"] for output in cell.outputs if "data" in output]
    assert outcome.printed == printed, cell.source
    assert [each["text/plain"] for each in outcome.shown] == shown, cell.source


def is_meant_to_fail(cell):
    return "raises-exception" in cell.metadata.get("tags", ())


def cell_to_run_first(outcome, cell, cells):
    """The cell that the outcome's error names. Without such an error, it is the stored one."""
    if not isinstance(outcome.error, UkernelError) or is_meant_to_fail(cell):
        assert_is_as_stored(outcome, cell)
        return None
    advice = ADVICE.fullmatch(str(outcome.error))
    assert advice, (cell.source, outcome.error)
    name, how, text = advice.groups()
    if how == "starts with":
        meant = [each for each in cells if re.match(rf"{re.escape(text)}(?!\w)", each.source)]
    else:
        meant = [each for each in cells if text in each.source]
    assert len(meant) == 1, advice[0]
    assert name in names_of(meant[0].source) and cells.index(meant[0]) < cells.index(cell)
    return meant[0]


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
def test_each_cell_alone_and_after_all_the_later_ones(shell, lesson):
    cells = [cell for cell in nbformat.read(lesson, 4).cells if cell.cell_type == "code"]
    for cell in cells:
        shell.restart()
        cell_to_run_first(shell.run(cell.source), cell, cells)

    def run_as_advised(cell):
        followed = []
        while first := cell_to_run_first(shell.run(cell.source), cell, cells):
            assert first not in followed, "running that cell did not help"
            followed.append(first)
            run_as_advised(first)

    # After Run All, a cell meets what the cells above it left, and what those below it left. nbval
    # tests the first. Going backward tests the second, and that the advice works, in one more run.
    shell.restart()
    for cell in reversed(cells):
        run_as_advised(cell)
