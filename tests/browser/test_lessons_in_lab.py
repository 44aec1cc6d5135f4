from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from cell_samples import DOUBLE
from lab import Notebook

pytestmark = pytest.mark.draws_graphs

LESSONS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))
ERRORS = "[data-mime-type$='.stderr'], [data-mime-type$='.error'], .jupyter-widgets-error-widget"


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
        outputs = notebook.root.locator(".jp-OutputArea")
        expect(outputs.locator(".ukernel")).to_have_count(sum(map(bool, stored)))
        expect(outputs.locator(ERRORS)).to_have_count(len(meant_to_fail))
        expect(outputs.filter(has_text="Error displaying widget")).to_have_count(0)

        expect(outputs.locator("img")).to_have_count("".join(stored).count("<img"))
        widths = notebook.root.locator(".jp-Cell img").evaluate_all(
            "all => Promise.all(all.map(img => img.decode().then(() => img.naturalWidth, () => 0)))"
        )
        assert 0 not in widths

        # The verdicts of a table stand side by side. Other folds have a margin, and are stacked.
        for row in outputs.locator("div:has(> details:not([style*=margin]) + details)").all()[:1]:
            row.evaluate("row => row.querySelectorAll('details').forEach(d => d.open = true)")
            if row.is_visible():
                handles = [each.bounding_box() for each in row.locator("summary").all()]
                assert len({box["y"] for box in handles}) == 1
                for reason in row.locator("summary + div").all():
                    assert reason.bounding_box()["width"] == row.bounding_box()["width"]

        for index, source in enumerate(notebook.sources()):
            if source.startswith("%%puzzle"):
                shown = notebook.output(index)
                shown.scroll_into_view_if_needed()
                expect(shown).to_have_text(
                    "Predict first, then open the answer", use_inner_text=True
                )
