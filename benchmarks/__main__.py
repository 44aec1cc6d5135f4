"""python -m benchmarks [PART...]: measure, and print the results as Markdown."""

from __future__ import annotations

import compileall
import os
import platform
import sys
from argparse import ArgumentParser
from functools import partial
from importlib.metadata import version
from pathlib import Path

from benchmarks import (
    baselines,
    c_programs,
    classroom,
    cold_start,
    hunter,
    lessons,
    levels,
    limits,
    live,
    loops,
    module,
    pairs,
    passes,
    scaling,
    solvers,
)
from benchmarks.measuring import ROOT, Options, in_new_process, table

PARTS = {
    "narrow": partial(pairs.compare, pairs.NARROW, 10),
    "hard": partial(pairs.compare, ["hard"], 25),
    "wide": partial(pairs.compare, ["wide", "mlir-wide"], 3),
    "open": partial(pairs.compare, ["pointers", "calls"], 2),
    "loops": loops.measure,
    "levels": levels.measure,
    "module": module.measure,
    "baselines": partial(in_new_process, baselines.measure),
    "scaling": scaling.measure,
    "passes": passes.measure,
    "limits": limits.measure,
    "solvers": partial(in_new_process, solvers.measure),
    "start": cold_start.measure,
    "c": c_programs.measure,
    "hunter": partial(in_new_process, hunter.measure),
    "lessons": lessons.measure,
    "live": live.measure,
    "class": classroom.measure,
}
_MET = {True: "yes", False: "**no**", None: ""}


def machine(options: Options) -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    return (
        f"{next(models, platform.machine())}, {os.cpu_count()} cores, {platform.system()}; "
        f"Python {platform.python_version()}, NumPy {version('numpy')}, Z3 {version('z3-solver')}. "
        f"Times are {'CPU time' if options.cpu else 'by the wall clock'}."
    )


def main() -> int:
    parser = ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--cpu", action="store_true", help="measure CPU time, on a busy machine")
    parser.add_argument(
        "--limit", type=int, metavar="N", help="a trial: N of each kind of thing, at small sizes"
    )
    given = parser.parse_args()
    if unknown := [part for part in given.parts if part not in PARTS]:
        parser.error(f"there is no part called {unknown[0]}; the parts are {', '.join(PARTS)}")
    if given.limit is not None and given.limit < 1:
        parser.error("the limit must be 1 or more")
    options, found = Options(given.limit, given.cpu), []
    # An installed package has its bytecode, whether or not Python is told to write any.
    compileall.compile_dir(ROOT / "ukernel", quiet=2)
    for part in given.parts or PARTS:
        print(f"Measuring {part}.", file=sys.stderr)
        found.append(PARTS[part](options))
    rows = [(r.measure, r.result, r.target, _MET[r.met]) for each in found for r in each.rows]
    summary = table("Summary", ("Measure", "Result", "Target", "Met"), rows)
    print(machine(options), summary, *(d for each in found for d in each.details), sep="\n\n")
    faults = [fault for each in found for fault in each.faults]
    for fault in faults:
        print(f"error: {fault}.", file=sys.stderr)
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
