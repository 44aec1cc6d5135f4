"""Runs the commands of docs/teaching.md as they stand there, and reads what they leave."""

import csv
import multiprocessing
import os
import re
import runpy
import shlex
import shutil
import sys
from contextlib import chdir
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
import pytest

from ukernel.cli import main
from ukernel.host import put_scripts_on_path
from ukernel.teaching.worker import why_not_isolated

GUIDE = (Path(__file__).parents[2] / "docs" / "teaching.md").read_text("utf-8")
OWN = re.search(r"```toml\n(.*?)```", GUIDE, re.DOTALL)[1]
# A course as commit a4cbdd1 exported, released and graded it. It must never be made again.
RELEASED = Path(__file__).with_name("released")
# Importing nbgrader takes longer than most of its commands, so it is done once.
_PROCESSES = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")
_PROCESSES.set_forkserver_preload(["nbgrader.apps", __name__])


def follow(beginning, folder):
    """Run the block of commands that begins so, and return what nbgrader logged."""
    blocks = re.findall(r"```sh\n(.*?)```", GUIDE, re.DOTALL)
    (block,) = (each for each in blocks if each.startswith(beginning))
    log = ""
    for program, *arguments in map(shlex.split, block.splitlines()):
        if program == "cd":
            folder = folder / arguments[0]
        elif program == "nbgrader":
            log += nbgrader(folder, *arguments)
        else:
            with chdir(folder):
                assert program == "ukernel" and main(arguments) == 0
    return log


def nbgrader(course, *arguments):
    """Run it in a process of its own, and return all that it wrote."""
    with TemporaryDirectory() as folder:
        log = Path(folder, "log")
        process = _PROCESSES.Process(target=_be_nbgrader, args=(course, arguments, log))
        process.start()
        process.join()
        said = log.read_text("utf-8")
    assert process.exitcode == 0, said
    return said


def _be_nbgrader(course, arguments, log):
    with log.open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    os.chdir(course)
    # It runs alembic, from PATH.
    put_scripts_on_path()
    sys.argv = ["nbgrader", *arguments]
    runpy.run_module("nbgrader", run_name="__main__")


@cache
def can_isolate():
    why = why_not_isolated()
    if why and os.environ.get("CI"):
        pytest.fail(f"{why}, and CI may not skip")
    return not why


def trust_answers_if_need_be(course):
    if not can_isolate():
        with (course / "nbgrader_config.py").open("a") as file:
            file.write("configure_nbgrader(c, seconds=30, trust_answers=True)\n")


def released_course(folder, submissions=False):
    left_out = shutil.ignore_patterns("grades.csv", *["submitted"] * (not submissions))
    course = shutil.copytree(RELEASED, folder / "course", ignore=left_out)
    trust_answers_if_need_be(course)
    return course


def read(course, stage, lesson):
    return nbformat.read(course / stage / lesson / f"{lesson}.ipynb", as_version=4)


def answers(notebook):
    headers = ((re.match(r"%%answer homework:(\S+)", c.source), c) for c in notebook.cells)
    return {header[1]: cell for header, cell in headers if header}


def references(course, lesson):
    cells = answers(read(course, "source", lesson))
    return {id: "\n".join(cell.source.split("\n")[2:-1]) for id, cell in cells.items()}


def totals(course):
    """By assignment and student, the score in grades.csv."""
    with (course / "grades.csv").open(newline="") as file:
        return {(r["assignment"], r["student_id"]): float(r["score"]) for r in csv.DictReader(file)}
