"""Three bytes through ten ops: by the enumerator, by hand in NumPy, and in plain Python."""

from __future__ import annotations

import numpy as np

import ukernel
from benchmarks.measuring import Options, Results, Row, duration

# Two ways to write one function, with ten ops each.
PAIR = """
define i8 @src(i8 noundef %x, i8 noundef %y, i8 noundef %z) {
  %a = add i8 %x, %y
  %b = add i8 %a, %z
  %c = mul i8 %b, %x
  %d = sub i8 %c, %y
  %e = xor i8 %d, %z
  %f = and i8 %e, %x
  %g = or i8 %f, %y
  %h = add i8 %g, %z
  %i = mul i8 %h, %y
  %j = sub i8 %i, %x
  ret i8 %j
}

define i8 @tgt(i8 noundef %x, i8 noundef %y, i8 noundef %z) {
  %a = add i8 %z, %y
  %b = add i8 %a, %x
  %c = mul i8 %x, %b
  %d = sub i8 %c, %y
  %e = xor i8 %z, %d
  %f = and i8 %x, %e
  %g = or i8 %y, %f
  %h = add i8 %z, %g
  %i = mul i8 %y, %h
  %j = sub i8 %i, %x
  ret i8 %j
}
"""
# Plain Python is timed on so many values of x, and its time scaled up to all 256.
_PYTHON_SHARE = 8


def source(x, y, z):
    return (((((x + y + z) * x - y) ^ z) & x | y) + z) * y - x


def target(x, y, z):
    return y * (z + (y | x & (z ^ (x * (z + y + x) - y)))) - x


def by_numpy(xs: range) -> bool:
    """One x at a time, so that the arrays stay in the cache."""
    y, z = np.indices((256, 256), np.uint8).reshape(2, -1)
    return all(np.array_equal(source(x, y, z), target(x, y, z)) for x in np.array(xs, np.uint8))


def by_python(xs: range) -> bool:
    byte = range(256)
    return all(
        source(x, y, z) & 255 == target(x, y, z) & 255 for x in xs for y in byte for z in byte
    )


def by_ukernel(xs: range) -> bool:
    report = ukernel.check(ukernel.parse(PAIR), inputs=f"x=0..{xs[-1]}", engine="enumerate")
    return report.verdict == "refines"


def measure(options: Options) -> Results:
    xs = range(2 if options.limit else 256)
    few = xs[:_PYTHON_SHARE]
    ours, refines = options.best(lambda: by_ukernel(xs), 5)
    numpy, numpy_agrees = options.best(lambda: by_numpy(xs), 5)
    python, python_agrees = options.timed(lambda: by_python(few))
    python *= len(xs) / len(few)
    of_numpy = f"{ours / numpy:.1f} times NumPy's time: {duration(ours)} against {duration(numpy)}"
    of_python = f"{python / ours:.0f} times its speed: {duration(ours)} against {duration(python)}"
    rows = [
        Row("Three bytes through ten ops", of_numpy, "at most 3 times", ours <= 3 * numpy),
        Row("The same, against plain Python", of_python),
    ]
    is_right = refines and numpy_agrees and python_agrees
    return Results(rows, faults=[] if is_right else ["the two functions of ten ops differ"])
