"""Short ways to write programs with vectors, and to read their results."""

import re

from ukernel.ir.floats import show_float
from ukernel.semantics.behaviors import Aborts, Returns
from ukernel.semantics.values import Number, Poison


def spelled_out(text):
    """`<4>` is short for vector<4xi8>, `<4b>` for vector<4xi1> and `<4f>` for vector<4xf32>."""
    elements = {"": "i8", "b": "i1", "f": "f32"}
    short = r"(?<![\w])<(\d+(?:x\d+)*)([bf]?)>"
    return re.sub(short, lambda m: f"vector<{m[1]}x{elements[m[2]]}>", text).replace(";", "\n")


def function(arguments, body, results, name="f"):
    """It returns %r, and any further results as %r1, %r2 and so on."""
    names = ", ".join(f"%r{at or ''}" for at in range(results.count(",") + 1))
    head = f"func.func @{name}({arguments}) -> ({results})"
    return spelled_out(f"{head} {{;{body};return {names} : {results};}};")


def flat(values):
    for value in values:
        yield from flat(value) if isinstance(value, tuple) else [value]


def _word(value, floats):
    if isinstance(value, Number):
        if floats:
            return show_float(value, value.width)
        return str(value.signed if value.width > 1 else int(value))
    return "poison" if isinstance(value, Poison) else "undefined"


def outcome(behavior, floats=False):
    """The lanes of the results in one line, or the reason why there are none."""
    ending = behavior.ending
    if isinstance(ending, Returns):
        return " ".join(_word(value, floats) for value in flat(ending.values))
    return f"abort: {ending.message}" if isinstance(ending, Aborts) else ending.cause.reason
