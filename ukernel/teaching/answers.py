"""Finds the answer to each problem in a notebook, whatever its owner has done to the cells.

A cell tells whose answer it holds in two ways: by its `%%answer` line, and by the role that its
metadata give it. Editors copy a role when they duplicate, paste or split a cell.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from ukernel.course.base import is_blank, without_comments
from ukernel.records import record
from ukernel.teaching.notebooks import TASK_LINE, TEST_LINE, answer_id, task_id
from ukernel.teaching.problem import PREFIX, Problem

_HEADER = re.compile(
    rf"[\s\u200b\ufeff`]*+%%?answer\b\s*+(?:{PREFIX}\s*+([a-z0-9-]*+))?(.*)", re.IGNORECASE
)
_FENCE = re.compile(r"\s*+```\w*+\s*+")
# With these, the work grows no faster than the notebook.
_MOST_JOINS, _MOST_BLANK_LINES = 10, 20


@record
class Written:
    """A cell as it was handed in. `role` is nbgrader's grade_id, if it has one."""

    type: str
    text: str
    role: str = ""


@record
class Reading:
    """One text that may be the answer. Blank lines keep the cell's line numbers."""

    text: str
    place: str
    # Whether it is just what the student sees in the cell for that answer.
    is_usual: bool = False


@dataclass
class Answers:
    # The texts that have the best claim to be the answer. Usually there is one.
    meant: list[Reading] = field(default_factory=list)
    # Guesses. They earn nothing, but a person must look if one would earn more.
    possible: list[Reading] = field(default_factory=list)
    # Experiments that bear the problem's name, while its own cell has another answer.
    ignored: list[Reading] = field(default_factory=list)


@record
class _Piece:
    """A cell is cut before each `%%answer` line, and each line that begins a cell of ours."""

    cell: int
    role: str
    # What follows `homework:`, or None if the piece has no such line.
    name: str | None
    text: str


def answers_to(problem: Problem, cells: Sequence[Written], homework: Sequence[Problem]) -> Answers:
    """Go through the pieces of the notebook, and sort those that may answer this problem.

    An answer in the problem's own cell wins over one elsewhere that only names the problem. A stray
    has neither mark, and only stands in the problem's part of the notebook.
    """
    ids = {each.id.lower(): each for each in homework}
    roles = {role: each for each in homework for role in (task_id(each), answer_id(each), each.id)}
    own: list[Reading] = []
    named: list[Reading] = []
    guesses: list[Reading] = []
    strays: list[Reading] = []
    # Whose part of the notebook this is, and the list that the piece before this one went to.
    section: Problem | None = None
    last: list[Reading] | None = None
    for piece in _pieces(cells, ids):
        reading = Reading(piece.text, f"cell {piece.cell}")
        in_own_cell = piece.role == answer_id(problem)
        section = ids.get(piece.name or "") or roles.get(piece.role) or section
        before = last if last and last[-1].place.count(" and ") < _MOST_JOINS else None
        last = None
        if piece.name in ids and section is not problem:
            guesses += [reading] * in_own_cell
        elif piece.name in ids or (in_own_cell and piece.name is not None):
            (last := own if in_own_cell else named).append(replace(reading, is_usual=in_own_cell))
        elif in_own_cell and before and _words(before[-1]) != _words(reading):
            # The rest of a cell that was split: most likely between two lines.
            first = before.pop()
            (last := own).append(joined := _joined(first, reading, problem))
            guesses += [replace(joined, text=first.text + reading.text), first, reading]
        elif in_own_cell:
            (last := own).append(replace(reading, is_usual=True))
        elif section is problem and _words(reading):
            strays.append(reading)
            guesses += [_joined(before[-1], reading, problem)] if before else []

    def distinct(readings: Iterable[Reading], *known: Reading) -> list[Reading]:
        return unlike(known, (r for r in readings if not is_blank(r.text, problem.starter)))

    meant = distinct(own) or distinct(named)
    # The cell's own text may stand above its %%answer line, as a note or as a part of the answer.
    guesses += _with_what_is_above(problem, cells, ids)
    possible = distinct(guesses if meant else guesses + strays, *meant)
    return Answers(meant, possible, distinct(named, *meant))


def unlike(known: Iterable[Reading], readings: Iterable[Reading]) -> list[Reading]:
    """Each text once, and none that is known. Blank lines and comments make no difference."""
    seen, new = {_words(each) for each in known}, []
    for reading in readings:
        if (words := _words(reading)) not in seen:
            seen.add(words)
            new.append(reading)
    return new


def has_header(text: str) -> bool:
    return any(map(_HEADER.match, text.split("\n")))


def _words(reading: Reading) -> tuple[str, ...]:
    # Indentation counts, for Python's sake.
    return tuple(line.rstrip() for line in reading.text.split("\n") if without_comments(line))


def _joined(first: Reading, second: Reading, problem: Problem) -> Reading:
    if is_blank(first.text, problem.starter):
        return replace(second, is_usual=False)
    if is_blank(second.text, problem.starter):
        return first
    return Reading(f"{first.text}\n{second.text}", f"{first.place} and {second.place}")


def _pieces(cells: Sequence[Written], ids: dict[str, Problem]) -> Iterator[_Piece]:
    for number, cell in enumerate(cells, 1):
        above, *rest = _cut(number, cell, ids)
        if not rest or rest[0].name is None:
            yield from [above] * bool(above.text.strip())
        elif is_blank(rest[0].text, _starter(rest[0].name, ids)):
            rest[0] = replace(rest[0], text=above.text)
        yield from rest


def _with_what_is_above(
    problem: Problem, cells: Sequence[Written], ids: dict[str, Problem]
) -> Iterator[Reading]:
    for number, cell in enumerate(cells, 1):
        above, *rest = _cut(number, cell, ids)
        is_its = rest and (cell.role == answer_id(problem) or rest[0].name == problem.id.lower())
        if is_its and without_comments(above.text):
            yield Reading(f"{above.text}\n{rest[0].text}", f"cell {number}")
            yield Reading(above.text, f"cell {number}")


def _cut(number: int, cell: Written, ids: dict[str, Problem]) -> list[_Piece]:
    """The first piece is what stands above any cut."""
    pieces: list[tuple[str | None, str, list[str]]] = [(None, "", [])]
    for line in cell.text.split("\n"):
        # JupyterLab's keys 1 to 6 make a heading of a cell's first line.
        header = _HEADER.match(line.lstrip("#") if cell.type == "markdown" else line)
        if header:
            pieces.append(((header[1] or "").lower(), header[2].strip(" \t`"), []))
        elif TEST_LINE.match(line) or TASK_LINE.match(line):
            pieces.append((None, line, []))
        else:
            pieces[-1][2].append("" if _FENCE.fullmatch(line) else line)
    cut, above = [], 0
    for at, (name, first, lines) in enumerate(pieces):
        text, role = "\n".join(lines), cell.role
        if name is not None:
            first = first if without_comments(first) else ""
            is_on_the_line = first and is_blank(text, _starter(name, ids))
            text = "\n" * above + (first if is_on_the_line else f"{first}\n{text}")
        elif at:
            # What follows a line of ours is no part of the answer that was merged with it.
            role = role.removeprefix("answer_")
            text = "" if TASK_LINE.match(first) else text
        cut.append(_Piece(number, role, name, text))
        above = min(above + len(lines) + bool(at), _MOST_BLANK_LINES)
    return cut


def _starter(name: str, ids: dict[str, Problem]) -> str:
    return ids[name].starter if name in ids else ""
