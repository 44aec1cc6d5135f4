"""What a student may do to a notebook and its file, and the marks that come of it."""

import json
from contextlib import closing

import pytest

from teaching_guide import RELEASED, read, references
from ukernel.teaching.grader import Grader
from ukernel.teaching.notebooks import problem_in
from ukernel.teaching.submission import Submission

NAME = "lesson03.ipynb"
PROBLEMS = [
    p for cell in read(RELEASED, "source", "lesson03").cells if (p := problem_in(cell.source))
]
LISTED, INPUT, REPAIR = references(RELEASED, "lesson03").values()
# The cells that hold these answers, and how they begin.
FIRST, SECOND, THIRD = 2, 5, 8
H1, H2, H3 = (f"%%answer homework:{problem.id}" for problem in PROBLEMS)
TOP, _, BOTTOM = REPAIR.partition("\n")
BY_HAND = None


@pytest.fixture(scope="module")
def grader():
    with closing(Grader(seconds=30, trusted=False)) as opened:
        yield opened


def cells_of(stage="submitted/ada"):
    return read(RELEASED, stage, "lesson03").cells


def scratch(text, type="code"):
    return {"cell_type": type, "metadata": {}, "source": text}


def saved(cells):
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}).encode()


def instead_of(at, *texts):
    """The right notebook, with that cell replaced. A string keeps the cell's metadata."""
    cells = cells_of()
    own = cells[at]
    cells[at : at + 1] = [{**own, "source": t} if isinstance(t, str) else t for t in texts]
    return cells


def merged(start, stop):
    cells = cells_of()
    text = "\n\n".join(cell.source for cell in cells[start:stop])
    return [*cells[:start], {**cells[start], "source": text}, *cells[stop:]]


def shares(grader, folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(data)
    submission = Submission.read(folder, NAME, PROBLEMS)
    return [grader.grade(problem, submission).share for problem in PROBLEMS]


HARMLESS = {
    "duplicated": instead_of(SECOND, f"{H2}\n{INPUT}", f"{H2}\n{INPUT}\n"),
    "duplicated while blank": instead_of(SECOND, f"{H2}\n{INPUT}", f"{H2}\n{PROBLEMS[1].starter}"),
    "duplicated without its first line": instead_of(SECOND, INPUT, INPUT),
    "two right answers": instead_of(
        THIRD, f"{H3}\n{REPAIR}", f"{H3}\n{REPAIR.replace('%safe', '%s')}"
    ),
    "split": instead_of(THIRD, f"{H3}\n{TOP}", BOTTOM),
    "split in three": instead_of(THIRD, H3, TOP, BOTTOM),
    "split, and the role went down": instead_of(THIRD, scratch(f"{H3}\n{TOP}"), BOTTOM),
    "merged with its test": merged(FIRST, FIRST + 2),
    "merged with its task": merged(FIRST - 1, FIRST + 1),
    "merged with the next answer": merged(FIRST, SECOND + 1),
    "all merged": merged(0, 10),
    "reversed": cells_of()[::-1],
    "without metadata": [scratch(cell.source, cell.cell_type) for cell in cells_of()],
    "only the answers": [cells_of()[at] for at in (FIRST, SECOND, THIRD)],
    "fenced": instead_of(FIRST, scratch(f"`{H1}`\n```\n{LISTED}\n```", "markdown")),
    "a heading": instead_of(FIRST, scratch(f"# {H1}\n{LISTED}", "markdown")),
    "raw": instead_of(FIRST, scratch(f"{H1}\n{LISTED}", "raw")),
    "a comment above": instead_of(SECOND, f"# Mine\n\n{H2}\n{INPUT}"),
    "prose above": instead_of(SECOND, f"I think so.\n{H2}\n{INPUT}"),
    "a comment on the line": instead_of(SECOND, f"{H2}  # Mine\n{INPUT}"),
    "on the line": instead_of(SECOND, f"{H2} {INPUT}"),
    "on the line, above the starter": instead_of(SECOND, f"{H2} {INPUT}\n{PROBLEMS[1].starter}"),
    "begun on the line": instead_of(THIRD, f"{H3} {REPAIR}"),
    "above the line": instead_of(SECOND, f"{INPUT}\n{H2}\n{PROBLEMS[1].starter}"),
    "the line misspelled": instead_of(SECOND, f" %Answer homework:folded\r\n{INPUT}"),
    "the line deleted": instead_of(SECOND, INPUT),
    "a wrong experiment after it": [*cells_of(), scratch(f"{H2}\nx = poison")],
    "a wrong experiment before it": [scratch(f"{H2}\nx = poison"), *cells_of()],
    "an experiment just below it": instead_of(SECOND, f"{H2}\n{INPUT}", scratch("x = poison")),
    "in a new cell": instead_of(SECOND, H2, scratch(f"{H2}\n{INPUT}")),
    "a copy of another's cell": instead_of(
        SECOND, {**cells_of()[FIRST], "source": f"{H2}\n{INPUT}"}
    ),
    "half a surrogate": instead_of(SECOND, f"# \ud800\n{H2}\n{INPUT}"),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_this_costs_nothing(name, grader, tmp_path):
    assert shares(grader, tmp_path, {NAME: saved(HARMLESS[name])}) == [1, 1, 1]


@pytest.mark.parametrize(
    ("texts", "share"),
    [
        ([], 0),
        ([H2, scratch("print(1)")], 0),
        ([f"{H2}\nx = poison", scratch(f"{H2}\n{INPUT}")], 0),
        ([f"{H2}\nx = poison", scratch(INPUT)], 0),
        ([f"{H2}\nx = poison", f"{H2}\n{INPUT}"], BY_HAND),
        ([f"{H2}\n{INPUT}", f"{H2}\nx = poison"], BY_HAND),
        ([H2, scratch(f"{H2}\n{INPUT}"), scratch(f"{H2}\nx = poison")], BY_HAND),
        ([f"{H2}\n{PROBLEMS[1].starter}", scratch(INPUT)], BY_HAND),
        ([f"{H2}\n{INPUT[:-1]}", INPUT[-1]], BY_HAND),
        ([f"{H1}\n{INPUT}"], BY_HAND),
        ([f"{H2}\n{INPUT}{' ' * 30_000}"], BY_HAND),
        ([f"{H2}\nx = {n}" for n in range(100)], BY_HAND),
    ],
)
def test_this_concerns_only_its_own_problem(texts, share, grader, tmp_path):
    assert shares(grader, tmp_path, {NAME: saved(instead_of(SECOND, *texts))}) == [1, share, 1]


RIGHT, BLANK = saved(cells_of()), saved(cells_of("release"))
WRONG = saved(instead_of(SECOND, f"{H2}\nx = poison"))
OTHER = (RELEASED / "submitted/ada/lesson04/lesson04.ipynb").read_bytes()
FILES = {
    "downloaded twice": ({"lesson03 (1).ipynb": RIGHT}, [1, 1, 1]),
    "beside the blank one": ({NAME: BLANK, "mine.ipynb": RIGHT}, [1, 1, 1]),
    "beside an older copy": ({NAME: RIGHT, "lesson03-Copy1.ipynb": WRONG}, [1, 1, 1]),
    "beside a better copy": ({NAME: WRONG, "lesson03 (1).ipynb": RIGHT}, [1, BY_HAND, 1]),
    "two copies": ({"a.ipynb": WRONG, "b.ipynb": RIGHT}, [1, BY_HAND, 1]),
    "beside a checkpoint": ({NAME: WRONG, f".ipynb_checkpoints/{NAME}": RIGHT}, [1, 0, 1]),
    "beside rubbish": ({NAME: WRONG, "Untitled.ipynb": b""}, [1, 0, 1]),
    "in a folder": ({f"lesson03/{NAME}": RIGHT}, [1, 1, 1]),
    "saved by a browser": ({"Lesson03.IPYNB.txt": RIGHT}, [1, 1, 1]),
    "UTF-16": ({NAME: RIGHT.decode().encode("utf-16")}, [1, 1, 1]),
    "with a byte-order mark": ({NAME: RIGHT.decode().encode("utf-8-sig")}, [1, 1, 1]),
    "blank": ({NAME: BLANK}, [0, 0, 0]),
    "cut short, beside a copy": ({NAME: RIGHT[:-99], "old.ipynb": WRONG}, [1, BY_HAND, 1]),
    "empty": ({NAME: b""}, [BY_HAND] * 3),
    "no cells": ({NAME: saved([])}, [BY_HAND] * 3),
    "other JSON": ({NAME: b'{"cells": [1]}'}, [BY_HAND] * 3),
    "deep JSON": ({NAME: b"[" * 100_000}, [BY_HAND] * 3),
    "another lesson": ({NAME: OTHER}, [BY_HAND] * 3),
    "too long": ({NAME: saved([*cells_of(), scratch("\n" * 20_000)])}, [BY_HAND] * 3),
    "nothing": ({}, [BY_HAND] * 3),
}


@pytest.mark.parametrize("name", FILES)
def test_files(name, grader, tmp_path):
    files, expected = FILES[name]
    assert shares(grader, tmp_path, files) == expected


def test_a_link_to_the_solutions_is_not_followed(grader, tmp_path):
    (tmp_path / NAME).symlink_to(RELEASED / "source/lesson03" / NAME)
    assert shares(grader, tmp_path, {}) == [BY_HAND] * 3


def test_when_the_checker_dies_only_that_answer_waits(grader, tmp_path):
    assert shares(grader, tmp_path, {NAME: RIGHT}) == [1, 1, 1]
    grader._judge._process.kill()
    assert shares(grader, tmp_path, {}) == [BY_HAND, 1, 1]
