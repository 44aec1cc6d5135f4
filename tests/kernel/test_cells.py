import pytest

from cell_samples import DOUBLE, IR_CELLS, MLIR, PAIR, PYTHON_CELLS, SPIRV
from kernel_client import started
from ukernel.kernel.cells import holds_ir


@pytest.mark.parametrize(
    "cell", [*IR_CELLS, "add nsw i8 %x, 1", "return %x : i8", "func @f(%x: i8) {", "ret void"]
)
def test_ir_is_recognized_even_if_broken(cell):
    assert holds_ir(cell)


@pytest.mark.parametrize("cell", [*PYTHON_CELLS, "", "(7\n%x == 1)", "a @f(b)", "%opt licm"])
def test_python_stays_python_even_if_broken(cell):
    assert not holds_ir(cell)


@pytest.mark.parametrize(("cell", "name"), [(DOUBLE, "@f"), (MLIR, "@m"), (SPIRV, "@s")])
def test_a_function_shows_its_behaviors_as_html_and_text(kernel, cell, name):
    outputs = kernel.run(cell)
    assert f"Behaviors of {name}" in outputs.text
    assert f"Behaviors of {name}" in outputs.shown("text/html")[0]
    assert not outputs.of_type("execute_result")


def test_each_main_function_is_shown_and_one_that_is_not_modeled_is_named(kernel):
    first, second = kernel.run("define fp128 @g(fp128 %x) {\n ret fp128 %x\n}\n" + DOUBLE).shown()
    assert first.startswith("Unknown") and "fp128" in first
    assert "Behaviors of @f" in second


def test_a_pair_shows_the_comparison(kernel):
    assert kernel.run(PAIR).text.startswith("Wrong")


@pytest.mark.parametrize("above", ["", "\n\n", "%%ir\n", "\n%%ir p\n\n", "%%puzzle\n%inputs x=1\n"])
def test_errors_count_the_lines_of_the_cell(kernel, above):
    message, quoted, caret = kernel.run(above + DOUBLE.replace("mul", "mull")).error.split("\n")
    assert message.startswith(f"line {above.count(chr(10)) + 2}: ")
    assert quoted[caret.index("^") :].startswith("mull")


def test_ir_with_no_function_gets_a_message_about_ir(kernel):
    assert kernel.run("%check = add 1, 2").error.startswith("line 1: expected a type")


@pytest.mark.draws_graphs
def test_a_dominance_error_comes_with_a_picture(kernel):
    outputs = kernel.run(
        "define i4 @f(i1 %c) {\nentry:\n  br i1 %c, label %a, label %b\n"
        "a:\n  %v = add i4 1, 1\n  br label %b\nb:\n  ret i4 %v\n}"
    )
    assert outputs.error.startswith("line 8: ")
    assert "<img" in outputs.of_type("display_data")[0]["data"]["text/html"]


def test_commands_do_not_fall_back_on_an_older_program_after_an_error(kernel):
    kernel.run(DOUBLE)
    kernel.run("define i4 @g(")
    assert "no program" in kernel.run("%show").error


def test_an_undefined_python_name_is_not_taken_for_a_command(kernel):
    assert "NameError" in kernel.run("graph").error


def test_a_named_cell_is_a_python_variable(kernel):
    kernel.run("%%ir doubled\n" + DOUBLE)
    assert kernel.run("doubled.functions").value == "('f',)"


@pytest.mark.parametrize("cell", [DOUBLE + "%opt double-to-add", "%opt double-to-add\n" + DOUBLE])
def test_commands_around_ir_replace_its_output(kernel, cell):
    assert kernel.run(cell).text.startswith("Program @f · pass double-to-add Wrong")


def test_a_puzzle_folds_everything(kernel):
    outputs = kernel.run(f"%%puzzle p\n{DOUBLE}%behaviors\n%opt double-to-add")
    assert outputs.text == "[Predict first, then open the answer]"
    inside = outputs.shown("text/html")[0].partition("</summary>")[2]
    assert "Behaviors of @f" in inside and "Wrong" in inside
    assert kernel.run("p.name").value == "'f'"


def test_a_stock_kernel_gets_the_commands_from_load_ext():
    with started("python3") as stock:
        assert stock.run("%load_ext ukernel\n%reload_ext ukernel").shown() == []
        assert "Behaviors of @f" in stock.run("%%ir\n" + DOUBLE).text
        assert "%x = {0, 1}" in stock.run("%inputs x={0,1}").text
        assert stock.run("%%ir\n" + DOUBLE.replace("mul", "mull")).error.startswith("line 3: ")


def test_a_pasted_mail_runs_as_the_clean_cell_does(kernel):
    mail = "On Monday you wrote:\n> ```\n> " + DOUBLE.replace("\n", "\r\n>\xa0") + "```\n"
    assert kernel.run(mail).text == kernel.run(DOUBLE).text
    assert kernel.run(mail.replace("mul", "mull")).error.startswith("line 4: ")
