from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from cell_samples import DOUBLE
from lab import Notebook
from legibility import script

pytestmark = pytest.mark.draws_graphs

LESSONS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))
ERRORS = "[data-mime-type$='.stderr'], [data-mime-type$='.error'], .jupyter-widgets-error-widget"
LOOK = script("lesson.js")


def test_a_learner_runs_the_tour_and_answers_wrongly_and_then_rightly(page):
    with Notebook(page, "00-tour.ipynb") as notebook:
        notebook.command("notebook:clear-all-cell-outputs")
        expect(notebook.root.locator(".ukernel")).to_have_count(0)
        notebook.run_all()
        expect(notebook.root.locator(".ukernel-explorer .ukernel").first).to_be_visible()
        expect(notebook.root.locator(ERRORS)).to_have_count(0)

        exercise = notebook.find("^%%answer break-halving")
        expect(notebook.output(exercise)).to_contain_text("Your turn")
        for answer, grade in [("x = 3", "✗ Not right"), ("x = 9", "✓ Right")]:
            notebook.write(exercise, f"%%answer break-halving\n{answer}")
            expect(notebook.run(exercise)).to_contain_text(grade)


def test_changing_the_explorers_pass_flips_the_verdict(notebook_of):
    with notebook_of(DOUBLE + "%explore passes --passes dce") as notebook:
        explorer = notebook.run(0).locator(".ukernel-explorer")
        expect(explorer).to_contain_text("✓ Refines")
        explorer.locator("select").first.select_option("double-to-add (unsound)")
        expect(explorer).to_contain_text("✗ Wrong")
        expect(explorer).not_to_contain_text("✓ Refines")


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_can_be_read_before_it_is_trusted_or_run(page, lesson):
    cells = [cell for cell in nbformat.read(lesson, 4).cells if cell.cell_type == "code"]
    stored = [out.get("data", {}).get("text/html", "") for cell in cells for out in cell.outputs]
    meant_to_fail = [cell for cell in cells if "raises-exception" in cell.metadata.get("tags", [])]

    with Notebook(page, lesson.name, kernel=False) as notebook:
        assert not notebook.is_trusted()
        page.wait_for_function(
            "([panel, count]) => panel.node.querySelectorAll('.jp-OutputArea .ukernel').length"
            " >= count",
            arg=[notebook._panel, views := sum(map(bool, stored))],
        )
        seen = notebook._panel.evaluate(LOOK, ERRORS)
        puzzles = sum(source.startswith("%%puzzle") for source in notebook.sources())

    assert (seen["views"], seen["errors"]) == (views, len(meant_to_fail))
    assert not seen["lacksWidget"]
    assert seen["pictures"] == "".join(stored).count("<img")
    assert 0 not in seen["pictureWidths"]
    assert seen["puzzles"] == ["Predict first, then open the answer"] * puzzles
    for row in seen["verdicts"]:
        assert len(set(row["handleTops"])) == 1
        assert set(row["reasonWidths"]) == {row["width"]}
