"""How the time of each pass grows with ten times the code, on many shapes of program.

A time is that of `Program.apply`: to read the text, run the pass, print, read again and verify.
"""

from __future__ import annotations

from functools import partial

import ukernel
from benchmarks.large_functions import SHAPES, takes
from benchmarks.measuring import Options, Results, Row, duration, in_new_process, table
from ukernel.passes import PASSES

MOST_GROWTH = 15
SIZE = 40
# The other options differ from their pass in one test.
_OPTIONS = ("licm:guarded", "unroll:twice", "push-freeze:duplicate")
NAMES = [name for name in PASSES if ":" not in name or name in _OPTIONS]


def _times(shape: str, options: Options) -> dict[str, tuple[float, float]]:
    size = 1 if options.limit else SIZE
    small, large = (ukernel.parse(SHAPES[shape](n)) for n in (size, 10 * size))
    times = {}
    for name in [name for name in NAMES if takes(name, shape)][: options.limit]:
        before, _ = options.best(partial(small.apply, name), 2)
        after, _ = options.timed(partial(large.apply, name))
        # One run may be unlucky, so a miss is measured again.
        if after > MOST_GROWTH * before:
            after = min(after, options.best(partial(large.apply, name), 2)[0])
        times[name] = before, after
    return times


def measure(options: Options) -> Results:
    found = [
        (after / before, name, shape, before, after)
        for shape in list(SHAPES)[: options.limit]
        for name, (before, after) in in_new_process(_times, shape, options).items()
    ]
    found.sort(reverse=True)
    growth, name, shape, *_ = found[0]
    result = f"at most {growth:.1f} times the time ({name} on {shape}), in {len(found)} trials"
    worst = {name: row for _, name, *row in reversed(found)}
    rows = [
        (name, shape, duration(before), duration(after), f"{after / before:.1f}")
        for name, (shape, before, after) in sorted(worst.items())
    ]
    header = ("Pass", "Its worst shape", "Time", "With ten times the code", "Ratio")
    target = f"at most {MOST_GROWTH} times"
    row = Row("A pass on ten times the code", result, target, growth <= MOST_GROWTH)
    return Results([row], [table("Passes on large programs", header, rows)])
