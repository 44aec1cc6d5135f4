"""What the prose of lesson 11 relies on. nbval alone would accept any stored output."""

import re
import subprocess
from pathlib import Path

import nbformat
import pytest

import ukernel
from tools import tool

LESSON = nbformat.read(Path(__file__).parents[2] / "notebooks/11-convergence.ipynb", as_version=4)


def cell_with(code):
    return next(cell for cell in LESSON.cells if cell.cell_type == "code" and code in cell.source)


def stored(code):
    """The cell's output as text, folded parts included."""
    shown = " ".join(each.get("text") or each.data["text/html"] for each in cell_with(code).outputs)
    return re.sub(r"\s+", "", re.sub(r"<[^>]*>", "", shown))


@pytest.mark.parametrize(
    ("code", "claims"),
    [
        ("%%puzzle", ["Wrong", "return (1|1|0|0)", "only return (6|6|0|0)"]),
        ("%%ir uneven", ["returns (0|3|5|6)"]),
        ("--input x=0,8", ["Refines", "sank %sum"]),
        ("hoist:no-rule", ["returns (1|1|0|0)", "returns (6|6|0|0)"]),
        ("thread-jumps:no-rule", ["Wrong", "came to a barrier without"]),
        ("--after unswitch", ["returns (11|11|10|10)", "returns (5|5|10|10)"]),
        ("%opt sink total", ["Refines", "which is divergent"]),
        ("draw_lanes(uneven", ["returns (0|3|5|6)", "returns (0|2|4|6)"]),
        ("mlir-22", ["returns (0|0|2|2)", "undefined behavior"]),
        ("cluster(size = 32)", ["Wrong", "On a group of 64 lanes", "right on a group of 32"]),
        ("@leave", ["returns (4|4|4|4)"]),
        ("tokens =", ["Unknown", "convergence tokens"]),
    ],
)
def test_a_cell_shows_what_the_prose_says(code, claims):
    assert [claim for claim in claims if claim.replace(" ", "") not in stored(code)] == []


def table(code):
    """For each row: the verdict, and whether each rule forbids it."""
    lines = cell_with(code).outputs[0].data["text/plain"].split("\nOn a model")[0].splitlines()
    rows = (re.split(" {2,}", line) for line in lines[1:])
    marks = {"forbids": "no", "too strict": "no", "allows": "yes", "too lax": "yes"}
    return {name: " ".join(marks.get(cell, cell) for cell in cells) for name, *cells in rows}


def test_the_rules_fare_as_the_prose_says():
    copying = ("sink", "thread-jumps", "unswitch")
    assert table("rules =") == {
        **{f"{name}, divergent": "wrong no no no no" for name in copying},
        **{f"{name}, uniform": "refines no no no yes" for name in (*copying, "unroll by two")},
        "hoist, divergent": "wrong no yes no no",
        "hoist, uniform": "refines no yes no yes",
        "unroll in full": "refines no yes yes yes",
        "unroll by two, divergent": "refines no no no no",
    }
    assert table("steps =") == {
        "make a guarded copy": "refines no no no yes",
        "fold the tests": "refines no yes yes yes",
    }


def test_mlir_opt_really_sinks_the_shuffle():
    text = "\n".join(cell_with("%%ir swap").source.splitlines()[1:-1])
    command = [tool("mlir-opt"), "--control-flow-sink"]
    sunk = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
    assert ukernel.check(ukernel.parse(text), ukernel.parse(sunk)).verdict == "wrong"
