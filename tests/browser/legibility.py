"""Measures text as the browser draws it, pictures included. Sizes are in CSS pixels."""

from pathlib import Path


def script(name):
    """The function in a file beside this one, without the comment above it."""
    return Path(__file__).with_name(name).read_text("utf-8").partition("\n")[2]


LESSONS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))
MEASURE = script("legibility.js")
UNFOLD = "all => all.forEach(fold => { fold.open = true; })"


def faults_in(measured, size=12):
    floors = {"size": size, "pictureSize": 12, "contrast": 4.5}
    return [(what, *measured[what]) for what in floors if measured[what][0] < floors[what]]
