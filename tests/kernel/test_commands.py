import shlex
import sys
from pathlib import Path

import pytest

import ukernel.kernel.commands  # noqa: F401
from cell_samples import DOUBLE, MLIR, PAIR
from ukernel.kernel.command import COMMANDS, OPTIONS

FREEZE = "define i2 @pick(i2 %x, i2 %y) {\n  %f = freeze i2 %y\n  ret i2 %f\n}"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("%behaviors", "Behaviors of @f"),
        ("%behaviors @m", "Behaviors of @m"),
        ("%behaviors --input x=3 no-undef p --engine solve --effort=2", "returns 6"),
        ("%behaviors --semantics undef=zero  # a remark", "an undef is zero"),
        ("%show p", "2 define i4 @f"),
        ("%under default undef=zero p", "Under undef=zero"),
        ("%table pair @f/double-to-add under llvm poison-only", "@f/double-to-add wrong refines"),
        ("%opt cse, dce", "Refines"),
        ("%opt double-to-add @f --input no-undef", "Refines"),
        ("%check p @f", "Refines"),
        ("%check @src @tgt", "Wrong"),
        ("%check pair", "Wrong"),
        ("%lint p", "No warnings"),
        ("%check @src", "Refines"),
        ("%trace x=3", "returns 6"),
        ("%trace 3 pair", "execution of @src"),
        ("%trace x=0 y=undef @pick --choose 2", "returns 2"),
        ("%tree 0 poison @pick", "returns 3"),
        ("%traits", "mul no side effects always"),
        ("%traits udiv, arith.addi", "arith.addi"),
        ("%source udiv", "def unsigned_divide("),
        ("%source licm", "def _is_safe_given("),
        ("%source double-to-add", "@rewrite"),
        ("%help opt", "--with"),
        ("%help arith.divui", "zero divisor"),
        ("%help passes", "licm"),
        ("%help graphs", "postdom"),
        ("%help ops", "scf.for"),
    ],
)
def test_command(kernel, command, expected):
    for cell in (MLIR, FREEZE, "%%ir pair\n" + PAIR, "%%ir p\n" + DOUBLE):
        kernel.run(cell + "\n%show")
    assert expected in kernel.run(command).text


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("%behaviours", "Did you mean %behaviors?"),
        (DOUBLE + "%otp dce", "Did you mean %opt?"),
        ("%%puzle\n" + DOUBLE, "Did you mean %%puzzle?"),
        ("%ir", "two percent signs"),
        ("%%opt dce\n" + DOUBLE, "one percent sign"),
        ("%opt lcim", "Did you mean licm?"),
        ("%opt", "name a pass"),
        ("%opt dce --a x", "Did you mean --as?"),
        ("%opt dce --as", "--as needs a value"),
        ("%opt dce --as 1st", "cannot be the name"),
        ("%opt dce --with cat", "not both"),
        ("%opt --with 'cat", "not closed"),
        ("%show double", "Did you mean doubled?"),
        ("%show @ff", "Did you mean @f?"),
        ("%show get_ipython", "not a program"),
        ("%show a b", "more than this command takes"),
        ("%graph dom careful", "Run the cell that starts with %%ir careful."),
        ("%uniformity careful", "no program called careful."),
        ("%behaviors --effort much", "takes a number"),
        ("%check", "@src and @tgt"),
        ("%graph domm", "Did you mean dom?"),
        ("%trace", "give a value for %x"),
        ("%trace x=1 --choose one", "not a whole number"),
        ("%narrow 1.5", "not a whole number"),
        ("%explore step", "Did you mean steps?"),
        ("%traits udvi", "Did you mean udiv?"),
        ("%source lcim", "Did you mean licm?"),
        ("%help narow", "Did you mean narrow?"),
        ("declare void @f()\n%opt dce", "defines none"),
        ("%%ir name\n", "no IR"),
    ],
)
def test_a_mistake_is_an_error_of_one_line(kernel, command, expected):
    kernel.run("%%ir doubled\n" + DOUBLE)
    error = kernel.run(command).error
    assert expected in error
    assert "\n" not in error


def test_opt_leaves_the_last_program_alone(kernel):
    kernel.run(DOUBLE)
    first = kernel.run("%opt double-to-add --as added").text
    assert kernel.run("%opt double-to-add --as added").text == first
    assert "add i4 %x, %x" in kernel.run("%show added").text


def test_a_variable_does_not_hide_the_pass_or_graph_of_its_name(kernel):
    kernel.run("%%ir dom\n" + DOUBLE)
    assert kernel.run("%opt dce --as dce").text == kernel.run("%opt dce").text
    assert kernel.run("%graph dom").text == kernel.run("%graph dom dom").text
    assert kernel.run("%graph dom").text != kernel.run("%graph").text


def test_a_tool_runs_without_a_shell(kernel, tmp_path):
    tool = tmp_path / "tool.py"
    tool.write_text("import sys; print(sys.stdin.read().replace(', 2', f', {len(sys.argv)}'))")
    kernel.run(DOUBLE)
    command = shlex.join([sys.executable, str(tool), "one"]) + " ; $two"
    assert "mul i4 %x, 4" in kernel.run(f'%opt --with "{command}"').text


def test_graph_after_a_pass_shows_both(kernel):
    kernel.run(DOUBLE)
    text = kernel.run("%graph cfg --after double-to-add").text
    assert "mul" in text and "add i4" in text


def test_narrow_shows_the_code_and_its_behaviors(kernel):
    kernel.run(DOUBLE.replace("i4", "i32") + "%show")
    code, behaviors = kernel.run("%narrow 3 --as small").shown()
    assert "mul i3" in code and "another program" in behaviors
    assert "mul i3" in kernel.run("%show small").text
    assert "mul i32" in kernel.run("%show").text


@pytest.mark.parametrize(
    ("setting", "reset"),
    [("%inputs no-undef", "%inputs all"), ("%semantics undef=frozen", "%semantics default")],
)
def test_a_setting_sticks_until_it_is_reset_or_the_cell_runs_again(kernel, setting, reset):
    for undo in (reset, PAIR):
        kernel.run(PAIR)
        assert "Refines" in kernel.run(setting).text
        assert "Refines" in kernel.run("%check @src @tgt").text
        assert "Refines" in kernel.run("%opt double-to-add").text
        kernel.run(undo)
        assert "Wrong. " in kernel.run("%check").text


def test_a_setting_belongs_to_one_program(kernel):
    kernel.run(DOUBLE + "%inputs x=3")
    assert "chosen" not in kernel.run(MLIR).text
    assert "The inputs of @f: %x = 3 " in kernel.run("%inputs @f").text


def test_a_rejected_setting_does_not_stick(kernel):
    kernel.run(DOUBLE + "%semantics branch=either")
    assert "no argument %z" in kernel.run("%inputs z=1").error
    assert "frozen" in kernel.run("%semantics undef=frozn").error
    assert "Behaviors of @f" in kernel.run("%behaviors").text
    assert "either way ✓ holds now" in kernel.run("%semantics").text


def test_text_from_a_user_stays_text(kernel):
    html = kernel.run('define void @"<b>"() {\n  ret void\n}\n%inputs').shown("text/html")[0]
    assert "&lt;b&gt;" in html and "<b>" not in html


def test_help_and_the_reference_list_every_command(kernel):
    overview = kernel.run("%help").text
    reference = (Path(__file__).parents[2] / "docs/notebook.md").read_text(encoding="utf-8")
    assert [name for name in COMMANDS if name not in overview] == []
    assert [name for name in [*COMMANDS, *OPTIONS] if f"`{name}" not in reference] == []


def test_a_table_heeds_the_notebooks_traits(kernel):
    kernel.run("define i2 @f(i2 noundef %x) {\n  %q = udiv i2 %x, 1\n  ret i2 %q\n}")
    assert "spite refines" in " ".join(kernel.run("%table spite under llvm").text.split())
    kernel.run("%traits udiv=pure")
    changed = " ".join(kernel.run("%table spite under llvm").text.split())
    assert "spite wrong" in changed
    assert "udiv=pure" in changed


def test_opt_shows_a_callee_that_went_wrong(kernel):
    kernel.run(DOUBLE + "define i4 @main() {\n  %r = call i4 @f(i4 1)\n  ret i4 %r\n}")
    callee, main = kernel.run("%opt double-to-add").shown()
    assert main.startswith("Refines")
    assert "\nWrong. With %x = undef, the target can return 1" in callee


def test_a_rule_of_the_learners_judges_a_program_and_a_pass(kernel):
    kernel.run(
        "import ukernel\n@ukernel.verifier_rule\ndef no_adds(op):\n"
        "    return 'it adds' if op.meaning == 'add' else None"
    )
    kernel.run(DOUBLE)
    assert "Valid" in kernel.run("%verify no_adds").text
    assert "Invalid IR after the pass" in kernel.run("%opt double-to-add --rules no_adds").text
    kernel.run("%opt double-to-add --as added")
    assert "it adds (your rule no_adds)" in kernel.run("%verify no_adds added").text
    assert "Did you mean no_adds?" in kernel.run("%verify no_add").error
    assert "name a rule" in kernel.run("%verify").error


def test_a_table_and_a_trace_heed_the_inputs_that_stick(kernel):
    kernel.run(DOUBLE + "%inputs no-undef")
    table = " ".join(kernel.run("%table double-to-add under llvm").text.split())
    assert "Inputs of double-to-add: no-undef." in table and "double-to-add refines" in table
    assert "give a value for" in kernel.run("%trace").error
    kernel.run("%inputs x=3 no-undef")
    assert "with %x = 3" in kernel.run("%trace").text


def test_a_cell_judges_each_of_its_pairs(kernel):
    pairs = [("src_a", 1), ("tgt_a", 1), ("src2", 1), ("tgt2", 2)]
    cell = "".join(f"define i4 @{name}() {{\n  ret i4 {n}\n}}\n" for name, n in pairs)
    for command in ("%%ir pairs\n" + cell, "%check"):
        right, wrong = kernel.run(command).shown()
        assert "Does @tgt_a refine @src_a?\nRefines" in right
        assert wrong.startswith("Does @tgt2 refine @src2?\nWrong")
    assert "pairs wrong" in kernel.run("%table pairs under default").text


def test_a_dropped_function_is_wrong_in_a_notebook_too(kernel, tmp_path):
    kernel.run(f"%%ir less\n{DOUBLE}\n%show")
    kernel.run(f"%%ir more\n{DOUBLE}\n{FREEZE}\n%show")
    (tmp_path / "tool.py").write_text(f"print({DOUBLE!r})")
    tool = shlex.join([Path(sys.executable).as_posix(), (tmp_path / "tool.py").as_posix()])
    for command in ("%check more less", f'%opt --with "{tool}"'):
        assert "lacks the public function @pick" in kernel.run(command).shown()[0]
