"""Cells out of order: what an output says it is about, and what a missing name says to run."""

import pytest

from cell_samples import DOUBLE, PAIR
from notebook_shell import notebook_shell

CAREFUL = "%%ir careful\n" + DOUBLE
IMPORTS = "import ukernel\nfrom ukernel import Op"
PASS = "@ukernel.rewrite\ndef two(op, build):\n    return None"
USER = "@ukernel.rewrite\ndef picky(op, build):\n    return helper(op)"
HELPER = "def helper(op):\n    return None"
RULE = "@ukernel.verifier_rule\ndef lax(op):\n    return None"
OP = '@ukernel.define_op("toy.same")\ndef same(m, a):\n    return a'
WITH_OP = "func.func @g(%a: i2) -> i2 {\n  %r = toy.same %a : i2\n  return %r : i2\n}"
KEEP = "%opt dce careful --as kept"
CELLS = (CAREFUL, IMPORTS, PASS, USER, HELPER, RULE, OP, KEEP)
TAKE_A_PROGRAM = [
    *("%behaviors", "%show", "%opt dce", "%opt dce,cse", "%opt dce cse", "%opt --with cat"),
    *("%check", "%graph", "%graph dom", "%trace", "%trace x=1", "%trace undef", "%tree x=1"),
    *("%memory x=1", "%narrow", "%narrow 2", "%explore", "%explore steps", "%lanes", "%lint"),
    *("%uniformity", "%inputs", "%inputs x=1", "%semantics", "%semantics undef=frozen"),
    *("%under default", "%verify lax", "%pipeline -O1"),
]


@pytest.fixture(scope="module")
def shared_shell(tmp_path_factory):
    with notebook_shell(tmp_path_factory.mktemp("ipython")) as opened:
        yield opened


@pytest.fixture
def shell(shared_shell):
    shared_shell.restart()
    shared_shell.open()
    return shared_shell


def run_all(shell, *cells):
    for cell in cells:
        assert shell.run(cell).error is None


@pytest.mark.parametrize("knows_the_notebook", [False, True])
@pytest.mark.parametrize("command", TAKE_A_PROGRAM)
def test_a_missing_program_says_which_cell_to_run(shell, command, knows_the_notebook):
    cell = f"{command} careful"
    if knows_the_notebook:
        shell.open(*CELLS, cell)
    run_all(shell, PAIR.replace("add i4 %x, %x", "shl i4 %x, 1") + "%show")
    error = str(shell.run(cell).error)
    assert "program called careful. Run the cell that starts with %%ir careful" in error


@pytest.mark.parametrize(
    ("done", "cell", "missing", "advice"),
    [
        ([], "%opt dce", "program to act on", "starts with %%ir careful"),
        ([], "%opt dce @f", "program called @f", "starts with %%ir careful"),
        ([], "%traits careful", "program called careful", "starts with %%ir careful"),
        ([], "%table careful under llvm", "program called careful", "starts with %%ir careful"),
        ([], "%show kept", "program called kept", f"starts with {KEEP}"),
        ([], "careful.text", "variable called careful", "starts with %%ir careful"),
        ([], "ukernel.parse('')", "variable called ukernel", "starts with import ukernel"),
        ([], "%hunt two", "pass called two", "has the line def two(op, build)"),
        ([CAREFUL], "%opt two", "pass called two", "has the line def two(op, build)"),
        ([CAREFUL], "%opt dce two", "pass called two", "has the line def two(op, build)"),
        ([CAREFUL], "%verify lax", "rule called lax", "starts with @ukernel.verifier_rule"),
        ([], WITH_OP, "op called toy.same", 'starts with @ukernel.define_op("toy.same")'),
        ([], "%audit toy.same", "op called toy.same", 'starts with @ukernel.define_op("toy.same")'),
        *(
            ([CAREFUL, IMPORTS, USER], cell, "variable called helper", "starts with def helper(op)")
            for cell in ("%opt picky careful", "ukernel.hunt(picky)", "%hunt picky")
        ),
    ],
)
def test_each_kind_of_prerequisite_names_its_cell(shell, done, cell, missing, advice):
    shell.open(*CELLS, cell)
    run_all(shell, *done)
    assert str(shell.run(cell).error) == f"There is no {missing}. Run the cell that {advice}."


def test_a_name_that_no_cell_defines_is_pythons_own_error(shell):
    error = shell.run("print(nonsense)").error
    assert isinstance(error, NameError) and "run that cell first" in error.__notes__[0]


@pytest.mark.parametrize(
    "broken",
    [
        CAREFUL.replace("mul", "mull"),
        CAREFUL.replace("careful", "careful --nonsense"),
        CAREFUL.replace("%%ir", "%%puzzle").replace("ret i4 %r", ""),
        "%%ir careful\n",
        "%%c careful\nint f( {",
    ],
)
def test_a_failed_cell_leaves_no_old_program(shell, broken):
    run_all(shell, CAREFUL)
    assert shell.run(broken).error
    for cell in ("%show careful", "%show @f", "careful.text"):
        assert "Its last run did not define it." in str(shell.run(cell).error)
    assert "no program to act on" in str(shell.run("%show").error)
    run_all(shell, CAREFUL, "%show careful", "%show @f")


@pytest.mark.parametrize(
    ("good", "broken", "use"),
    [
        (PASS, PASS.replace("None", "None None"), "%opt two careful"),
        (PASS, PASS.replace("op, build", "op"), "careful.apply(two)"),
        (RULE, "1 / 0\n" + RULE, "%verify lax careful"),
        (OP, OP.replace("return a", "return a if a > 0 else a"), WITH_OP),
        (KEEP, KEEP.replace("dce", "dcee"), "%show kept"),
        ("q = careful.apply('dce')", "q = careful.apply('dcee')", "%show q"),
        (DOUBLE, DOUBLE.replace("mul", "mull"), "%show @f"),
    ],
)
def test_a_failed_redefinition_leaves_no_old_one(shell, good, broken, use):
    run_all(shell, CAREFUL, IMPORTS, good, use)
    assert shell.run(broken).error
    assert "Its last run did not define it." in str(shell.run(use).error)
    run_all(shell, good, use)


def test_a_failed_cell_keeps_what_it_builds_on_and_what_it_did_define(shell):
    run_all(shell, CAREFUL, IMPORTS, PASS)
    assert shell.run("careful = careful.apply('dcee')").error
    assert shell.run("%opt dcee careful --as careful").error
    assert shell.run(PASS + "\n1 / 0").error
    run_all(shell, "%opt two careful")


def test_an_output_names_its_program_passes_and_settings(shell):
    run_all(shell, CAREFUL, "%inputs x=1", "%semantics undef=frozen", "%traits mul=opaque")
    caption = "Program careful · passes dce, cse · traits mul=opaque · semantics undef=frozen"
    assert shell.run("%opt dce,cse").text.startswith(f"{caption} · inputs x=1 Refines")
    assert f"{caption} · inputs x=1" in shell.run("%explore --passes dce,cse").text
    assert shell.run("%check careful @f").text.startswith("Programs careful, @f")


def test_a_command_says_when_the_last_program_is_not_the_one_above(shell):
    shell.open(CAREFUL, "%show", PAIR)
    run_all(shell, CAREFUL)
    assert "ran last" not in shell.run("%show").text
    run_all(shell, PAIR)
    assert "not the one above" in (text := shell.run("%show").text) and "%%ir careful" in text


@pytest.mark.parametrize("command", ["%trace poison", "%trace x = undef", "%inputs x=1, poison"])
def test_a_value_at_the_end_is_not_taken_for_a_program(shell, command):
    run_all(shell, CAREFUL, command)
