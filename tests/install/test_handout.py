"""`ukernel lab` never overwrites a learner's work, and says when a lesson has a newer edition."""

import errno
import json
import re
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest
from jupyterlab.labapp import LabApp

from ukernel.cli import lessons, main
from ukernel.ir.errors import InvalidRequest


def notebook(source, outputs=()):
    return json.dumps({"cells": [{"source": [source], "outputs": list(outputs)}]})


@pytest.fixture
def course(tmp_path, monkeypatch):
    folder = tmp_path / "course"
    folder.mkdir()
    for name in ("a", "b"):
        (folder / f"{name}.ipynb").write_text(notebook(name))
    monkeypatch.setattr(lessons, "lessons_folder", lambda: folder)
    return folder


@pytest.fixture
def mine(tmp_path):
    return tmp_path / "my lessons"


@pytest.fixture
def lab(monkeypatch, capsys, mine):
    """Runs the command up to where JupyterLab starts, and gives what it printed."""
    monkeypatch.setattr(LabApp, "launch_instance", lambda argv: None)

    def run():
        assert main(["lab", str(mine)]) == 0
        return capsys.readouterr().out

    return run


def test_only_what_is_missing_is_copied(course, mine):
    assert lessons.hand_out(mine).copied == ["a.ipynb", "b.ipynb"]
    (mine / "a.ipynb").write_text("my work")
    (mine / "b.ipynb").unlink()
    assert lessons.hand_out(mine) == lessons.Handout(copied=["b.ipynb"])
    assert (mine / "a.ipynb").read_text() == "my work"


def test_after_an_upgrade_newer_lessons_are_named_and_the_advice_works(course, mine, lab):
    assert "newer edition" not in lab()
    (mine / "a.ipynb").write_text("my work")
    (course / "a.ipynb").write_text(notebook("better"))
    (course / "b.ipynb").write_text(notebook("b", outputs=["drawn again"]))
    (course / "c.ipynb").write_text(notebook("c"))
    for new in (1, 0):
        said = lab()
        assert f"{new} new" in said and "rename your copy" in said
        assert re.findall(r"\w+\.ipynb", said) == ["a.ipynb"]
        assert (mine / "a.ipynb").read_text() == "my work"

    (mine / "a.ipynb").rename(mine / "a-mine.ipynb")
    assert "newer edition" not in lab() + lab()
    assert (mine / "a.ipynb").read_text() == notebook("better")
    assert (mine / "a-mine.ipynb").read_text() == "my work"


@pytest.mark.parametrize("record", ["", "[1]", "3", '{"a.ipynb"'])
def test_a_damaged_record_stops_nothing(course, mine, record):
    lessons.hand_out(mine)
    next(mine.glob(".*")).write_text(record)
    assert lessons.hand_out(mine) == lessons.Handout()


@pytest.mark.skipif(sys.platform == "win32", reason="not every user may make a link")
def test_nothing_is_written_through_a_link(course, mine):
    mine.mkdir()
    (mine / "a.ipynb").symlink_to(mine / "elsewhere")
    assert lessons.hand_out(mine).copied == ["b.ipynb"]
    assert not (mine / "elsewhere").exists()


def test_a_full_disk_leaves_no_half_lesson(course, mine, monkeypatch):
    def fail(content):
        raise OSError(errno.ENOSPC, "No space left on device")

    def open_on_a_full_disk(path, mode="r", *rest, real=Path.open, **options):
        file = real(path, mode, *rest, **options)
        if mode == "xb":
            file.write = fail
        return file

    monkeypatch.setattr(Path, "open", open_on_a_full_disk)
    with pytest.raises(InvalidRequest, match="No space left"):
        lessons.hand_out(mine)
    assert list(mine.iterdir()) == []


def test_a_file_in_place_of_the_folder_is_refused(course, mine):
    mine.write_text("my work")
    with pytest.raises(InvalidRequest, match="cannot be put in"):
        lessons.hand_out(mine)


def test_figures_come_along_and_checkpoints_do_not(course, mine):
    for name in ("figures/loop.svg", ".ipynb_checkpoints/a-checkpoint.ipynb"):
        (course / name).parent.mkdir()
        (course / name).write_text("<svg/>")
    assert lessons.hand_out(mine).copied == ["a.ipynb", "b.ipynb", "figures/loop.svg"]


def test_every_link_and_picture_of_a_lesson_is_in_the_learners_folder(mine):
    copied = lessons.hand_out(mine).copied
    prose = [
        re.sub(r"`+[^`]*`+", "", "".join(cell["source"]))
        for lesson in mine.glob("*.ipynb")
        for cell in json.loads(lesson.read_bytes())["cells"]
        if cell["cell_type"] == "markdown"
    ]
    targets = set(re.findall(r'(?:\]\(|src=")(?!\w+:)([^)"#]+)', " ".join(prose)))
    assert targets and set(map(unquote, targets)) <= set(copied)
