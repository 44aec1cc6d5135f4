from playwright.sync_api import expect

from cell_samples import DOUBLE, ENDLESS_WORK, IR_CELLS, PYTHON_CELLS


def expect_language(notebook, index, language):
    editor = notebook.cells.nth(index).locator(".cm-content")
    editor.scroll_into_view_if_needed()
    expect(editor).to_have_attribute("data-language", language)


def test_ir_is_highlighted_and_python_stays_python(notebook_of):
    with notebook_of(*IR_CELLS, *PYTHON_CELLS) as notebook:
        for index in range(len(IR_CELLS)):
            expect_language(notebook, index, "ukernel-ir")
        for index in range(len(PYTHON_CELLS)):
            expect_language(notebook, len(IR_CELLS) + index, "python")

        expect_language(notebook, IR_CELLS.index(DOUBLE), "ukernel-ir")
        cell = notebook.cells.nth(IR_CELLS.index(DOUBLE))
        expect(cell.locator(".ukernel-op")).to_have_text(["define", "mul", "ret"])
        value = cell.locator(".ukernel-value").first
        expect(value).to_have_css("color", "rgb(23, 87, 168)")
        expect(cell.locator(".cm-lineNumbers")).to_be_visible()

        notebook.write(0, "print(1)")
        expect_language(notebook, 0, "python")
        notebook.write(0, "%%ir\n" + DOUBLE)
        expect_language(notebook, 0, "ukernel-ir")


def test_c_is_highlighted_with_or_without_its_magic(notebook_of):
    code = "#include <stdio.h>\nint main(void) { /* a\nb */ return 0; }"
    with notebook_of(f"%%c demo -O2\n{code}", code) as notebook:
        for index in range(2):
            expect_language(notebook, index, "ukernel-c")
            cell = notebook.cells.nth(index)
            expect(cell.locator(".ukernel-op")).to_have_text(["return"])
            expect(cell.locator(".cm-lineNumbers")).to_be_visible()


def test_a_long_cell_shows_progress_and_can_be_interrupted(notebook_of):
    with notebook_of(ENDLESS_WORK, DOUBLE) as notebook:
        bar = notebook.cells.first.locator(".ukernel-progress")
        notebook.start(0)
        expect(bar).to_be_visible()
        notebook.command("notebook:interrupt-kernel")
        expect(notebook.output(0)).to_have_text(
            "Interrupted. Your programs and variables are still here."
        )
        expect(bar).to_have_count(0)
        notebook.wait_until_idle()
        expect(notebook.run(1)).to_contain_text("Behaviors of @f")


def test_tab_completes_an_op_and_shift_tab_explains_it(notebook_of, page):
    with notebook_of("define i8 @f(i8 %x) {\n  %r = udi") as notebook:
        notebook.cells.first.locator(".cm-content").click()
        page.keyboard.press("Control+End")
        page.keyboard.press("Tab")
        expect(page.locator(".jp-Completer-item")).to_have_text(["udiv"])
        page.keyboard.press("Enter")
        expect(notebook.cells.first.locator(".cm-line").last).to_have_text("%r = udiv")
        page.keyboard.press("Shift+Tab")
        expect(page.locator(".jp-Tooltip")).to_contain_text("A zero divisor is UB")
        page.keyboard.press("Escape")


def test_an_answer_that_is_a_pass_is_highlighted_as_python(notebook_of):
    answers = [
        "%%answer a-pass\n@ukernel.rewrite\ndef mine(op, build): ...",
        "%%answer an-input\nx = 1",
    ]
    with notebook_of(*answers) as notebook:
        expect_language(notebook, 0, "python")
        expect_language(notebook, 1, "ukernel-ir")
