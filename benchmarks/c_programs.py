"""A whole process that compiles and runs one of the C programs that lectures on UB use.

The first line of each says what to expect: `ub`, at the line marked `here`, or what it prints.
"""

import re
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.measuring import UKERNEL, Options, Results, Row, duration, output_of

PROGRAMS = sorted((Path(__file__).parent / "cases" / "c").glob("*.c"))


def is_as_expected(path: Path, output: str) -> bool:
    first, *_ = lines = path.read_text().split("\n")
    usual = output.partition("Only if an allocation fails")[0]
    if first != "// expect: ub":
        return first.split('"')[1] in usual and "undefined behavior" not in usual
    marked = next(number for number, line in enumerate(lines, 1) if "/* here */" in line)
    named = re.search(rf"{re.escape(path.name)}:{marked}\b", usual)
    return "undefined behavior" in usual and named is not None


def measure(options: Options) -> Results:
    results, times = Results(), {}
    for path in PROGRAMS[: options.limit]:
        times[path.name], output = options.timed(partial(output_of, *UKERNEL, "run", path))
        if not is_as_expected(path, output):
            results.faults.append(f"{path.name} does not show what it should")
    slowest = max(times, key=times.__getitem__)
    result = (
        f"{duration(median(times.values()))} in the median of {len(times)}; "
        f"at most {duration(times[slowest])}, for {slowest}"
    )
    measured = "A cold `ukernel run`, of a program in C"
    results.rows.append(Row(measured, result, "each under 2 s", times[slowest] < 2))
    return results
