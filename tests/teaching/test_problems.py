"""Variants, marks, and what an instructor or a student can get wrong."""

import json
import re
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

from teaching_guide import GUIDE, OWN, RELEASED, follow, read, references
from ukernel.cli import classroom as teach
from ukernel.cli import main
from ukernel.course.catalog import EXERCISES
from ukernel.ir.errors import InvalidRequest, UkernelError
from ukernel.teaching.marking import mark
from ukernel.teaching.notebooks import problem_in, source_notebook
from ukernel.teaching.problem import _GOALS, KINDS, Problem, from_json, to_json
from ukernel.teaching.trial import hunts, run_here
from ukernel.teaching.validation import preview
from ukernel.teaching.variants import BUILT_IN, draw, read_templates, variant

TEMPLATES = {id: each for file in BUILT_IN for id, each in read_templates(file).items()}

# Students hold files like this one. Every later release must read it.
FORMAT_1 = r"""{"format": 1, "problems": [{"id": "old", "lesson": 2, "kind": "repair",
 "task": "Mend it.", "given": "define i2 @src(i2 %x) {\n %r = mul i2 %x, 2\n ret i2 %r\n}",
 "points": 4, "starter": "?", "semantics": "default", "inputs": "no-poison",
 "goals": ["only add freeze"], "ops": [], "passes": [], "easier_inputs": "no-poison no-undef"}]}"""


def first_variant(id):
    values = {name: choices[0] for name, choices in TEMPLATES[id]["vary"].items()}
    return variant(id, TEMPLATES[id], values)


def export(folder, text=OWN, *more):
    (folder / "own.toml").write_text(text)
    arguments = ["--seed", "s", "--add", str(folder / "own.toml"), "--only-added", *more]
    return main(["homework", str(folder / "course"), *arguments])


def test_the_problems_cover_every_lesson_and_kind():
    assert {each["lesson"] for each in TEMPLATES.values()} == set(range(1, 17))
    assert {each["kind"] for each in TEMPLATES.values()} == set(KINDS)
    assert all(each["vary"] for each in TEMPLATES.values())


def test_the_guide_names_every_field_kind_and_goal():
    names = [*Problem.__dataclass_fields__, *KINDS, *_GOALS]
    assert [name for name in names if f"`{name}" not in GUIDE] == ["id"]


def test_a_seed_decides_the_variant():
    def drawn(seed):
        return draw("list-the-picks", TEMPLATES["list-the-picks"], seed)

    one, other = drawn("one"), drawn("other")
    assert one == drawn("one")
    assert mark(one, one.answer).share == 1
    assert mark(one, other.answer).share < 0.5


def test_a_variant_that_a_public_solution_passes_is_drawn_again():
    given = EXERCISES["predict-mask"].given.replace(", 5", ", {{ mask }}")
    template = {"lesson": 1, "kind": "predict", "task": "List them.", "given": given}
    for seed in "abcd":
        assert ", 9" in draw("p", template | {"vary": {"mask": [5, 5, 9]}}, seed).given
    with pytest.raises(InvalidRequest, match="public solution of predict-mask"):
        draw("p", template | {"vary": {"mask": [5]}}, "a")


def test_a_computed_answer_lists_a_long_set_in_full():
    (template,) = tomllib.loads(OWN).values()
    answer = variant("sum", template, {"mask": 10}).answer
    assert answer == "returns any of {0, 2, 4, 8, 10, 12, 16, 18, 20}"


def test_format_1_is_still_read_and_marked():
    (problem,) = from_json(FORMAT_1)
    doubled = "define i2 @tgt(i2 %x) {{\n %f = {}\n %r = add i2 %f, %f\n ret i2 %r\n}}"
    assert mark(problem, doubled.format("freeze i2 %x")).share == 1
    assert mark(problem, doubled.format("add i2 %x, 0")).share == 0.5
    assert mark(problem, problem.given).share == 0
    assert from_json(to_json([problem])) == [problem]


@pytest.mark.parametrize("lesson", [f"lesson{number:02}" for number in range(1, 13)])
def test_the_answers_to_released_homework_are_still_right(lesson):
    stored = filter(None, (problem_in(c.source) for c in read(RELEASED, "source", lesson).cells))
    answers = references(RELEASED, lesson)
    assert [mark(problem, answers[problem.id]).share for problem in stored] == [1, 1, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"format": 2}', "has format 2"), ("[", "damaged"), ('{"format": 1}', "damaged")],
)
def test_other_files_of_problems_are_refused(text, message):
    with pytest.raises(InvalidRequest, match=message):
        from_json(text)


def test_a_hidden_test_holds_its_problem_and_passes_nobody_if_it_is_run():
    problem = replace(first_variant("short-circuit"), task="Mend ''' and \\n.")
    test = source_notebook(3, [problem])["cells"][-1]["source"]
    assert problem_in(test) == replace(problem, answer="")
    with pytest.raises(RuntimeError, match="configuration"):
        exec(test, {})


def test_a_set_earns_by_its_overlap():
    problem = first_variant("every-path")
    assert problem.answer == "entry, a, c, d, e, f"
    assert mark(problem, "entry, a, c").share == 0.25
    assert mark(problem, "entry, a, b, c, d, e, f, g").share == 0.5 * 6 / 8


def test_a_pass_that_fails_only_hidden_checks_earns_half():
    problem = first_variant("remove-the-product")
    unfrozen = problem.answer.replace("build.freeze(x)", "x")
    overfitted = problem.answer.replace("Constant(9))):", "Constant(9))) if x.type.width == 6:")
    crashing = problem.answer.replace("frozen = ", "assert x.type.width == 6; frozen = ")
    assert [mark(problem, each).share for each in (unfrozen, overfitted, crashing)] == [0.5] * 3
    assert mark(problem, problem.answer.replace("build.add", "build.sub")).share == 0


def test_both_hunts_make_the_answer_fire():
    problem = first_variant("join-two-steps")
    with run_here(problem.answer) as answer:
        guided, blind = hunts(problem, answer)
    assert guided.fired > 50 and blind.fired > 0


def test_a_program_that_exposes_the_pass_must_meet_the_goal_too():
    problem = first_variant("flags-that-stay")
    assert "nothing but `sub`" in problem.statement
    assert mark(problem, problem.answer.replace("sub", "add")).share == 0


def test_a_student_learns_only_whether_an_answer_can_be_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InvalidRequest, match="not beside this notebook"):
        preview("list-the-picks", "3")
    problems = [first_variant(id) for id in ("list-the-picks", "short-circuit")]
    Path("problems.json").write_text(to_json([problem.public for problem in problems]))
    for problem, wrong in zip(problems, ["returns 0", problems[1].given], strict=True):
        shown = [repr(preview(problem.id, each)) for each in (problem.answer, wrong)]
        (first, right_reading), (second, wrong_reading) = (s.split("Read as: ") for s in shown)
        assert first == second and right_reading != wrong_reading
        assert "Your turn" in repr(preview(problem.id, problem.starter))
        with pytest.raises(UkernelError):
            preview(problem.id, "define what")
    with pytest.raises(InvalidRequest, match="short-circuit"):
        preview("short-circus", "3")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[double-the-sum]", "", "must begin each problem with its id"),
        ("[double-the-sum]", "[a_b]", "only letters"),
        ("lesson = 2", "lesson = ", "is not TOML"),
        ("lesson = 2", "", "lesson is missing"),
        ("lesson = 2", 'lesson = "2"', "whole number"),
        ("lesson = 2", "lesson = 2\npoint = 3", "points"),
        ("lesson = 2", 'lesson = 2\nanswer = "31"', "its own answer is wrong with mask = "),
        ('"predict"', '"repair"\nanswer = "x"\ngoals = ["without"]', "sum: the goal"),
        ('"predict"', '"repair"\ngoals = ["without mull"]', "mull"),
        ("lesson = 2", 'lesson = 2\ngoals = ["without add"]', "predict has no use for goals"),
        ("@f()", "@f(i5 %x)", "needs inputs"),
        ('"predict"', '"predicts"', "no kind called predicts"),
        ('"predict"', '"repair"', "needs goals"),
        ('"predict"', '"repair"\ngoals = ["without add"]', "needs an answer"),
        ('"predict"', '"frontier"', "needs a block"),
        ("[3, 6, 10, 12]", "3", "a list for each name"),
        ("{{ mask }}", "{{ task }}", "'task' is undefined"),
        ("add i5", "add i6", "problem double-the-sum: line 3"),
    ],
)
def test_a_faulty_problem_is_explained(old, new, message, tmp_path, capsys):
    assert export(tmp_path, OWN.replace(old, new)) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "course").exists()


def test_a_block_that_is_never_reached_is_no_question_and_no_answer():
    given = "define void @f() {\nentry:\nbr label %a\na:\nret void\ndead:\nret void\n}"
    for kind in ("dominators", "frontier"):
        template = {"lesson": 4, "kind": kind, "task": "Which?", "given": given}
        with pytest.raises(InvalidRequest, match="no path reaches dead"):
            variant("p", template | {"block": "dead"}, {})
        assert mark(variant("p", template | {"block": "a"}, {}), "dead").share == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_of_problems_is_read_as_it_was_saved_or_refused_by_name(encoding, tmp_path):
    file = tmp_path / "own.toml"
    file.write_text(f"# Zoë's\n{OWN}", encoding, newline="\r\n")
    assert read_templates(file) == tomllib.loads(OWN)
    file.write_text(text := OWN.replace("return?", "return, Zoë?"), encoding)
    if encoding == "cp1252":
        with pytest.raises(InvalidRequest, match="Save it as UTF-8"):
            read_templates(file)
    else:
        assert read_templates(file) == tomllib.loads(text)


@pytest.mark.parametrize("folder", ["file", "file/course"])
def test_a_bad_folder_is_refused_before_the_work(folder, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("ukernel.teaching.variants.draw", lambda *_: pytest.fail("it drew"))
    (tmp_path / "file").touch()
    assert main(["homework", str(tmp_path / folder), "--seed", "s"]) == 2
    assert "cannot be put in" in capsys.readouterr().err


def test_an_empty_seed_is_refused(tmp_path, capsys):
    assert export(tmp_path, OWN, "--seed", "") == 2
    assert "seed is empty" in capsys.readouterr().err


def test_an_export_replaces_nothing_unasked(tmp_path, capsys):
    assert export(tmp_path) == export(tmp_path) == 0
    configuration = tmp_path / "course/nbgrader_config.py"
    configuration.write_text("# Mine")
    problems = tmp_path / "course/source/lesson02/problems.json"
    changed = OWN.replace("What does", "Say what")
    assert export(tmp_path, changed) == 2
    assert "--force" in capsys.readouterr().err and "Say what" not in problems.read_text()
    assert export(tmp_path, changed, "--force") == 0
    assert json.loads(problems.read_text())["problems"][0]["task"].startswith("Say what")
    assert configuration.read_text() == "# Mine"
    assert "configure_nbgrader(c" in capsys.readouterr().out


@pytest.mark.parametrize("command", [["homework", "--seed", "s"], ["book"]])
def test_a_missing_package_is_named(command, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(teach, "find_spec", lambda name: None)
    assert main([*command, str(tmp_path)]) == 2
    assert re.search("is not installed.*install", capsys.readouterr().err)


def test_the_kernelspec_for_a_hub_names_this_python(tmp_path):
    follow("ukernel install-kernel", tmp_path)
    spec = tmp_path / "lab-environment/share/jupyter/kernels/ukernel/kernel.json"
    assert json.loads(spec.read_bytes())["argv"][0] == sys.executable
