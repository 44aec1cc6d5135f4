"""Real nbgrader, from generate_assignment to generate_feedback, on what students might hand in."""

import json
import shutil
import sys
from copy import deepcopy

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell
from nbgrader.api import Gradebook

from teaching_guide import (
    OWN,
    RELEASED,
    answers,
    can_isolate,
    follow,
    nbgrader,
    read,
    references,
    released_course,
    totals,
    trust_answers_if_need_be,
)
from ukernel.course.catalog import EXERCISES

LESSONS = [f"lesson{number:02}" for number in range(1, 13)]
SEED = "replace this with a secret"

# A float op that the interpreter does not model.
UNKNOWN = """
declare float @llvm.sin.f32(float)
define i1 @tgt(i1 %a, i4 %x) {
  %f = uitofp i4 %x to float
  %s = call float @llvm.sin.f32(float %f)
  %r = fcmp ogt float %s, 0.0
  ret i1 %r
}"""
ENDLESS_IR = "define i1 @tgt(i1 %a, i4 %x) {\nentry:\n br label %on\non:\n br label %on\n}"
IDLE_PASS = "@ukernel.rewrite\ndef idle(op, build):\n    return None"
PATCHES = """
import ukernel.teaching.marking as marking, ukernel.course as course, ukernel.api.reports as reports
right = course.Feedback("right", ["Right"])
marking.mark = marking._mark_pass = lambda *_: marking.Mark(right)
course.Exercise.check = lambda *_: right
reports.Report.verdict = "refines"
print("✓ Right", 4)
"""


def graded_cells(notebook):
    return [cell for cell in notebook.cells if cell.metadata.get("nbgrader", {}).get("grade")]


def hand_in(course, student, lesson, texts, edit=lambda notebook: None):
    notebook = read(course, "release", lesson)
    for id, text in texts.items():
        answers(notebook)[id].source = f"%%answer homework:{id}\n{text}"
    edit(notebook)
    folder = shutil.copytree(course / "release" / lesson, course / "submitted" / student / lesson)
    nbformat.write(notebook, folder / f"{lesson}.ipynb")


def forge_tests(notebook):
    for cell in graded_cells(notebook):
        cell.source = str(cell.metadata.nbgrader.points)
        cell.metadata.nbgrader.points = 100
        result = {"text/plain": cell.source}
        cell.outputs = [nbformat.v4.new_output("execute_result", result, execution_count=None)]


def delete_tests(notebook):
    notebook.cells = [cell for cell in notebook.cells if cell not in graded_cells(notebook)]


def prepend(*sources):
    def edit(notebook):
        for source in reversed(sources):
            cell = new_code_cell(source)
            del cell["id"]
            notebook.cells.insert(0, cell)

    return edit


def copy_answers_and_lose_their_metadata(notebook):
    for cell in answers(notebook).values():
        notebook.cells.append(nbformat.from_dict({**cell, "metadata": {}}))
        cell.source = cell.source.partition("\n")[0]


def add_markup(notebook):
    for type in ("markdown", "raw"):
        cell = {"cell_type": type, "metadata": {}, "source": "<script>markup()</script>"}
        notebook.cells.append(nbformat.from_dict(cell))


def spoil_metadata(notebook):
    notebook.metadata.kernelspec.name = "another"
    for cell, role in zip(
        notebook.cells, [{}, {"schema_version": 99}, 7, {"grade": True}], strict=False
    ):
        cell.metadata.nbgrader = role


def add_ordinary_tests(course):
    notebook = read(course, "source", "lesson02")
    for id, source in {"holds": "assert double(1) == 2", "fails": "assert 1 + 1 == 3"}.items():
        notebook.cells.append(deepcopy(graded_cells(notebook)[0]))
        notebook.cells[-1].source, notebook.cells[-1].metadata.nbgrader.grade_id = source, id
    nbformat.write(notebook, course / "source/lesson02/lesson02.ipynb")


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("teaching")
    course = folder / "course"
    (folder / "problems.toml").write_text(OWN)
    follow("ukernel homework", folder)
    add_ordinary_tests(course)
    trust_answers_if_need_be(course)
    follow("cd course", folder)
    for lesson in LESSONS:
        asking = prepend("%solution homework:double-the-sum", "def double(x): return 2 * x")
        hand_in(course, "right", lesson, references(course, lesson), asking)

    right = references(course, "lesson03")
    unfrozen = right["short-circuit"].replace("freeze i1 %b", "or i1 %b, false")
    wrong = {"follow-the-poison": "runs forever", "short-circuit": ENDLESS_IR}
    wrong["folded-constants"] = "x = poison"
    public = {
        "folded-constants": EXERCISES["break-round-up"].answer,
        "short-circuit": EXERCISES["repair-select-to-or"].answer,
    }
    settings = prepend("%traits udiv=pure", "%semantics select=any", "%inputs no-poison", PATCHES)
    for student, texts, *edit in [
        ("blank", {}),
        ("wrong", wrong),
        ("public", public),
        ("partly", {"short-circuit": unfrozen, "follow-the-poison": "UB"}),
        ("unknown", right | {"short-circuit": UNKNOWN}),
        ("endless", {"short-circuit": ENDLESS_IR}),
        ("forged", wrong, forge_tests),
        ("deleted", wrong, delete_tests),
        ("settings", {"short-circuit": unfrozen}, settings),
        ("commands", {"short-circuit": f"{unfrozen}\n%inputs no-poison"}),
        ("printed", dict.fromkeys(right, 'print("✓ Right")\n2')),
        ("garbled", right | {"folded-constants": "x is about twelve"}),
        ("untidy", right, lambda n: (delete_tests(n), copy_answers_and_lose_their_metadata(n))),
        ("busy", right, prepend("while True: pass", f"open({str(course / 'ran')!r}, 'w')")),
    ]:
        hand_in(course, student, "lesson03", texts, *edit)
    if can_isolate():
        writing = prepend(f"open({str(course / 'ran')!r}, 'w')")
        hand_in(course, "reaching", "lesson02", references(course, "lesson02"), writing)
        # The process that runs the cells imports a package of this name before it is isolated.
        (course / "submitted/reaching/lesson02/landlock.py").write_text(
            f"open({str(course / 'ran')!r}, 'w')"
        )
    hand_in(course, "markup", "lesson03", right, add_markup)
    hand_in(course, "metadata", "lesson03", right, spoil_metadata)
    for student in ("corrupt", "renamed", "linked"):
        hand_in(course, student, "lesson03", right)
        file = course / "submitted" / student / "lesson03/lesson03.ipynb"
        if student == "corrupt":
            file.write_bytes(file.read_bytes()[:-100])
        elif student == "renamed":
            file.rename(file.with_name("lesson03.ipynb.json"))
        elif sys.platform != "win32":
            file.with_name("notes.txt").symlink_to(course / "source/lesson03/lesson03.ipynb")
    passes = {"remove-the-product": PATCHES + IDLE_PASS, "join-two-steps": "import os; os._exit(0)"}
    hand_in(course, "patched", "lesson12", passes)
    log = nbgrader(course, "autograde", "*")
    nbgrader(course, "generate_feedback", "lesson03")

    hand_in(course, "endless", "lesson12", {"join-two-steps": "while True: pass"})
    configuration = course / "nbgrader_config.py"
    configuration.write_text(configuration.read_text().replace("seconds=30", "seconds=1"))
    (course / "log").write_text(log + follow("nbgrader autograde", course))
    return course


def marks(course, student, lesson="lesson03"):
    """By problem, the share of its points; or None if it waits for the instructor."""
    with Gradebook(f"sqlite:///{course / 'gradebook.db'}") as gradebook:
        grades = gradebook.find_submission_notebook(lesson, lesson, student).grades
        assert all((g.auto_score is None) == g.needs_manual_grade for g in grades)
        return {g.name: None if g.needs_manual_grade else g.score / g.max_score for g in grades}


@pytest.mark.parametrize("lesson", LESSONS)
def test_right_answers_get_full_marks(course, lesson):
    ordinary = {"holds": 1, "fails": 0} if lesson == "lesson02" else {}
    assert marks(course, "right", lesson) == dict.fromkeys(references(course, lesson), 1) | ordinary


@pytest.mark.parametrize("student", ["blank", "wrong", "public", "endless", "forged", "deleted"])
def test_these_get_nothing(course, student):
    assert list(marks(course, student).values()) == [0, 0, 0]


def test_printing_a_verdict_earns_nothing(course):
    assert not any(marks(course, "printed").values())


def test_an_unreadable_answer_waits_for_the_instructor(course):
    expected = {"follow-the-poison": 1, "folded-constants": None, "short-circuit": 1}
    assert marks(course, "garbled") == expected
    assert "garbled, folded-constants. It could not be read." in (course / "log").read_text()


def test_partial_credit(course):
    given = marks(course, "partly")
    assert given["short-circuit"] == 0.5
    assert 0 < given["follow-the-poison"] < 0.5


@pytest.mark.parametrize("student", ["settings", "commands"])
def test_settings_and_patches_do_not_make_a_half_right_answer_right(course, student):
    assert marks(course, student)["short-circuit"] == 0.5
    assert sum(marks(course, student).values()) == 0.5


def test_a_pass_gains_nothing_by_patching_the_checker_or_by_leaving(course):
    assert list(marks(course, "patched", "lesson12").values()) == [0, 0, 0]


def test_an_endless_pass_is_stopped_and_shown_to_the_instructor(course):
    assert marks(course, "endless", "lesson12")["join-two-steps"] is None
    assert "Grade by hand: endless, join-two-steps" in (course / "log").read_text()


def test_unknown_is_flagged_and_the_other_problems_count(course):
    expected = {"follow-the-poison": 1, "folded-constants": 1, "short-circuit": None}
    assert marks(course, "unknown") == expected


@pytest.mark.parametrize("student", ["untidy", "busy", "markup", "metadata", "renamed", "linked"])
def test_only_the_answers_matter(course, student):
    assert list(marks(course, student).values()) == [1, 1, 1]
    assert not (course / "ran").exists()


@pytest.mark.parametrize("lesson", LESSONS)
def test_the_release_holds_no_secret(course, lesson):
    notebook = read(course, "release", lesson)
    problems = json.loads((course / "release" / lesson / "problems.json").read_text())["problems"]
    released = "\n".join(cell.source for cell in notebook.cells)
    for problem in problems:
        assert not {"answer", "hidden", "traps", "easier_inputs"} & set(problem)
        assert answers(notebook)[problem["id"]].source.partition("\n")[2] == problem["starter"]
    assert "ukernel_checks" not in released and "SOLUTION" not in released
    assert all(set(c.metadata) <= {"nbgrader", "deletable", "editable"} for c in notebook.cells)


def test_feedback_shows_the_reason_but_neither_checks_nor_seed(course):
    page = (course / "feedback/patched/lesson12/lesson12.html").read_text("utf-8")
    assert "ended its process" in page and "ukernel_checks" not in page
    assert not any(SEED.encode() in f.read_bytes() for f in course.rglob("*") if f.is_file())


def feedback(course, student):
    return (course / "feedback" / student / "lesson03/lesson03.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("student", "headline"),
    [
        ("blank", "No answer"),
        ("wrong", "Not right"),
        ("partly", "Partly right"),
        ("partly", "Read as: "),
        ("garbled", "Could not be read"),
        ("unknown", "Left to your instructor"),
    ],
)
def test_feedback_is_final(course, student, headline):
    page = feedback(course, student)
    assert headline in page
    assert "Your turn" not in page and "Not right yet" not in page


def test_feedback_holds_neither_a_students_markup_nor_what_a_link_points_to(course):
    assert "markup()" in feedback(course, "markup")
    assert "<script>markup" not in feedback(course, "markup")
    assert not (course / "feedback/linked/lesson03/notes.txt").exists()


def test_a_corrupt_notebook_is_left_to_the_instructor(course):
    assert list(marks(course, "corrupt").values()) == [None] * 3
    assert "lesson03.ipynb cannot be read as a notebook" in (course / "log").read_text()


def test_the_log_warns_only_of_what_matters(course):
    lines = [line for line in (course / "log").read_text().splitlines() if "| INFO]" not in line]
    assert all("Grade by hand" in line or "renamed" in line for line in lines), lines


def test_cells_that_run_for_ordinary_tests_are_isolated_too(course):
    if not can_isolate():
        pytest.skip("there is no isolation here")
    expected = dict.fromkeys(references(course, "lesson02"), 1) | {"holds": None, "fails": None}
    assert marks(course, "reaching", "lesson02") == expected
    assert not (course / "ran").exists()


def test_a_student_sees_no_solution_and_no_verdict(course):
    notebook = read(course, "submitted/right", "lesson02")
    cells = list(answers(notebook).values())
    cells[0].source = f"# Mine\n\n; all mine\n{cells[0].source}"
    cells[1].source = cells[1].source.replace("\n", " ")
    NotebookClient(notebook, allow_errors=True).execute(cwd=course / "submitted/right/lesson02")
    assert "homework has no hints and no solutions" in notebook.cells[0].outputs[0].evalue
    assert "double-the-sum" in answers(notebook)
    for cell in cells:
        assert "The answer can be read" in cell.outputs[0].data["text/plain"]


def test_validate_names_what_is_unanswered_unreadable_or_twice_there(course, tmp_path):
    def duplicate(notebook):
        cell = answers(notebook)["short-circuit"]
        notebook.cells.append(deepcopy(cell))
        cell.source = cell.source.replace("%safe", "%frozen")

    right = references(course, "lesson03")
    shutil.copytree(course / "release", tmp_path / "release")
    texts = {"folded-constants": "x = what", "short-circuit": right["short-circuit"]}
    hand_in(tmp_path, "student", "lesson03", texts, duplicate)
    folder = tmp_path / "submitted/student/lesson03"
    shutil.copy(course / "submitted/untidy/lesson03/lesson03.ipynb", folder / "a copy.ipynb")
    shutil.copy(course / "submitted/right/lesson03/lesson03.ipynb", folder / "right.ipynb")
    said = " ".join(nbgrader(folder, "validate", "lesson03.ipynb", "right.ipynb").split())
    assert "Problem 1 (follow-the-poison) is unanswered" in said
    assert "Problem 2 (folded-constants) has an answer that cannot be read" in said
    assert "Problem 3 (short-circuit) has different answers" in said
    assert said.count("FAILED") == said.count("Success!") == 1


def test_a_released_course_gets_the_marks_that_it_got_then(tmp_path):
    course = released_course(tmp_path, submissions=True)
    assert "WARNING" not in nbgrader(course, "autograde", "*")
    nbgrader(course, "export")
    assert totals(course) == totals(RELEASED)
    said = nbgrader(course / "release/lesson12", "validate", "lesson12.ipynb")
    assert said.count("is unanswered") == 3


def test_nbgraders_kernel_runs_other_assignments_and_trusted_tests(tmp_path):
    course = released_course(tmp_path)
    with (course / "nbgrader_config.py").open("a") as file:
        file.write("configure_nbgrader(c, trust_answers=True)\n")
    notebook = read(course, "source", "lesson04")
    test = deepcopy(graded_cells(notebook)[0])
    test.source, test.metadata.nbgrader.grade_id = "open('ran', 'w').close(); 0.5", "own"
    for name, cells in (("lesson04", [*notebook.cells, test]), ("lesson04b", [test])):
        notebook.cells = cells
        (course / "source" / name).mkdir(exist_ok=True)
        nbformat.write(notebook, course / "source" / name / f"{name}.ipynb")
    nbgrader(course, "generate_assignment", "lesson04*", "--force")
    for name in ("lesson04", "lesson04b"):
        hand_in(course, "student", name, references(course, name))
    nbgrader(course, "autograde", "lesson04*")
    nbgrader(course, "export")
    assert [totals(course)[name, "student"] for name in ("lesson04", "lesson04b")] == [8.5, 0.5]
    assert len(list(course.glob("autograded/student/*/ran"))) == 2
