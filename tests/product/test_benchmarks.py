"""The benchmark runs, on a tiny part of its work. No time is asserted."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def benchmark(*arguments):
    command = [sys.executable, "-m", "benchmarks", *arguments]
    return subprocess.run(command, capture_output=True, text=True, cwd=ROOT)


@pytest.mark.parametrize(
    ("part", "row"),
    [
        ("wide", "| Of those pairs, decided | 2 of 2 |"),
        ("loops", "| Loops against a real pass |"),
        ("module", "| `ukernel check` on a module of 1 |"),
        ("baselines", "| Three bytes through ten ops |"),
        ("passes", "| A pass on ten times the code |"),
        ("scaling", "| Ten times the iterations |"),
        ("limits", "| 2 checks and runs of extreme programs |"),
        ("c", "| A cold `ukernel run`, of a program in C |"),
        ("start", "| A cold `ukernel check`, of MLIR |"),
        ("hunter", "| The hunter, on faults it was tuned on | 1 of 1 caught"),
        ("lessons", "| An explorer's update | of"),
        ("class", "| A class"),
    ],
)
def test_a_part_prints_its_row_and_finds_no_wrong_answer(part, row):
    done = benchmark(part, "--limit", "1")
    assert done.returncode == 0, done.stderr
    assert row in done.stdout


def test_an_unknown_part_is_refused():
    done = benchmark("everything")
    assert done.returncode == 2
    assert "the parts are narrow, hard" in done.stderr
