"""Homework as real JupyterLab saves it, graded by real nbgrader."""

import shutil

import pytest

from lab import Notebook
from teaching.teaching_guide import nbgrader, references, released_course, totals

# The cells with the answers to the second problem (2 points of 8) and the third.
INPUT, REPAIR = 5, 8
WRONG = "%%answer homework:folded-constants\nx = poison"


def pressing(at, *commands):
    def edit(notebook):
        notebook._select(at)
        for command in commands:
            notebook.command(f"notebook:{command}")

    return edit


def duplicate_and_change(notebook):
    pressing(INPUT, "duplicate-below")(notebook)
    notebook.write(INPUT + 1, WRONG)


def experiment(notebook):
    pressing(REPAIR + 1, "insert-cell-below")(notebook)
    notebook.write(REPAIR + 2, WRONG)


def split(notebook):
    notebook._select(REPAIR)
    notebook._panel.evaluate(
        "panel => panel.content.activeCell.editor.setCursorPosition({line: 2, column: 0})"
    )
    notebook.command("notebook:split-cell-at-cursor")


def merge_under_a_comment(notebook):
    pressing(INPUT, "insert-cell-above")(notebook)
    notebook.write(INPUT, "# I am fairly sure.")
    pressing(INPUT, "merge-cell-below")(notebook)


def answer_on_the_line(notebook):
    notebook.write(INPUT, notebook.sources()[INPUT].replace("\n", " "))


EDITS = {
    "a-duplicates": pressing(INPUT, "duplicate-below"),
    "b-is-tidy": lambda notebook: None,
    "duplicates-a-test": pressing(INPUT + 1, "duplicate-below"),
    "has-two-answers": duplicate_and_change,
    "markdown": pressing(REPAIR, "change-cell-to-markdown"),
    "heading": pressing(INPUT, "change-cell-to-heading-1"),
    "raw": pressing(INPUT, "change-cell-to-raw"),
    "moves": pressing(REPAIR, *["move-cell-up"] * 4),
    "pastes": pressing(REPAIR, "copy-cell", "paste-cell-above"),
    "experiments": experiment,
    "splits": split,
    "merges": merge_under_a_comment,
    "on-the-line": answer_on_the_line,
    "renames": lambda notebook: None,
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    course = released_course(tmp_path_factory.mktemp("homework"))
    nbgrader(course, "generate_assignment", "lesson03", "--force")
    return course


def test_every_student_gets_the_marks_that_they_earned(course, server, page):
    texts = set()
    for student, edit in EDITS.items():
        home = shutil.copytree(course / "release/lesson03", server.folder / student)
        with Notebook(page, f"{student}/lesson03.ipynb", kernel=False) as notebook:
            for id, answer in references(course, "lesson03").items():
                header = f"%%answer homework:{id}"
                notebook.write(notebook.find(header), f"{header}\n{answer}")
            edit(notebook)
            notebook._panel.evaluate("panel => panel.context.save()")
        texts.add((home / "lesson03.ipynb").read_bytes())
        if student == "renames":
            (home / "lesson03.ipynb").rename(home / "lesson03 (1).ipynb")
        shutil.copytree(home, course / "submitted" / student / "lesson03")
    assert len(texts) == len(EDITS) - 1, "an edit did nothing"

    log = nbgrader(course, "autograde", "lesson03")
    nbgrader(course, "export")
    scores = {student: totals(course)["lesson03", student] for student in EDITS}
    assert scores == dict.fromkeys(EDITS, 8) | {"has-two-answers": 6}
    assert log.count("Grade by hand") == 1
    assert "Grade by hand: has-two-answers, folded-constants" in log
