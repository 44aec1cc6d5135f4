"""Runs the commands of docs/teaching.md as they stand there."""

import os
import re
import shlex
import subprocess
import sys
import sysconfig
from contextlib import chdir
from pathlib import Path

from ukernel.cli import main

GUIDE = (Path(__file__).parents[2] / "docs" / "teaching.md").read_text("utf-8")
OWN = re.search(r"```toml\n(.*?)```", GUIDE, re.DOTALL)[1]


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
    # It runs alembic, from PATH.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    done = subprocess.run(
        [sys.executable, "-m", "nbgrader", *arguments],
        cwd=course,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stderr
