"""Cells that run out of order, and explorers that outlive their kernel, in real JupyterLab."""

import pytest
from playwright.sync_api import expect

from cell_samples import DOUBLE
from lab import Notebook

pytestmark = pytest.mark.draws_graphs

STILL = "This is a still picture. Run the cell"


def test_a_cell_says_which_to_run_first_though_the_notebook_was_never_saved(notebook_of):
    with notebook_of("", "", "", "") as notebook:
        cells = ["%%ir mine\n" + DOUBLE, "limit = 3", "%opt dce mine", "print(limit)"]
        for index, cell in enumerate(cells):
            notebook.write(index, cell)
        no_program = "There is no program called mine. Run the cell that starts with %%ir mine."
        no_limit = "There is no variable called limit. Run the cell that starts with limit = 3."
        expect(notebook.run(3)).to_have_text(no_limit)

        notebook.run_all()
        expect(notebook.output(2)).to_contain_text("Program mine · pass dce")
        notebook.write(0, cells[0].replace("mul", "mull"))
        expect(notebook.run(0)).to_contain_text("mull")
        expect(notebook.run(2)).to_contain_text(no_program)

        notebook.restart()
        expect(notebook.run(3)).to_have_text(no_limit)


def test_a_lesson_that_was_run_outlives_its_kernel(page, server):
    name = "copy-of-a-lesson.ipynb"
    (server.folder / name).write_bytes((server.folder / "01-behavior-sets.ipynb").read_bytes())

    def expect_the_still_picture(notebook):
        expect(notebook.output(at)).to_contain_text(STILL)
        expect(notebook.output(at)).to_contain_text("✓ Refines")
        expect(notebook.root.locator("select:visible").filter(has_text="fold")).to_have_count(0)
        expect(notebook.root).not_to_contain_text("model not found")

    def run_and_use_the_explorer(notebook):
        notebook.run(notebook.find("^%%ir noise"))
        explorer = notebook.run(at).locator(".ukernel-explorer")
        explorer.locator("select").filter(has_text="llvm").select_option("branch=either")
        expect(explorer).to_contain_text("goes either way")

    notebook = Notebook(page, name)
    at = notebook.find("^%explore")
    notebook.run_all()
    run_and_use_the_explorer(notebook)
    notebook.save()
    notebook.close()
    assert "widget-view" in (server.folder / name).read_text()

    notebook = Notebook(page, name)
    assert notebook.is_trusted()
    expect_the_still_picture(notebook)
    run_and_use_the_explorer(notebook)
    notebook.save()

    with notebook:
        notebook.restart()
        expect(notebook.output(at)).to_contain_text("kernel has stopped. Run the cell again.")
        expect_the_still_picture(notebook)
        expect(notebook.run(at)).to_contain_text("Run the cell that starts with %%ir noise.")
        run_and_use_the_explorer(notebook)
        notebook.save()

    with Notebook(page, name, kernel=False) as notebook:
        expect_the_still_picture(notebook)
        assert not notebook.is_dirty()
