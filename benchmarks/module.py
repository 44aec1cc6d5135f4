"""`ukernel check` and `ukernel opt --check` on a module of 500 functions, with one job and two."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import UKERNEL, Options, Results, Row, duration, output_of
from benchmarks.pairs import CASES

_FUNCTIONS, _SPEEDUP = 500, 1.7
_FAMILIES = ("scalar", "byte", "branch", "loop", "vector")


def write_modules(folder: Path, count: int) -> tuple[Path, Path]:
    """The sources of the narrow cases in one file, and their targets in another."""
    pairs = list(islice(cycle(_plain_pairs()), count))
    files = folder / "source.ll", folder / "target.ll"
    for side, file in enumerate(files):
        texts = (re.sub("@src|@tgt", f"@f{at}", pair[side]) for at, pair in enumerate(pairs))
        file.write_text("\n".join(texts))
    return files


def _plain_pairs() -> Iterator[list[str]]:
    """Those that need nothing else of their files, once groups of attributes are left out."""
    for case in sorted(case for family in _FAMILIES for case in (CASES / family).iterdir()):
        text = re.sub(r" #\d+", "", case.read_text())
        if text.count("@") == 2 and "!" not in text:
            yield re.findall(r"^define.*?^}\n", text, re.MULTILINE | re.DOTALL)


def measure(options: Options) -> Results:
    results, count = Results(), options.limit or _FUNCTIONS
    with TemporaryDirectory() as folder:
        source, target = write_modules(Path(folder), count)
        commands = {
            "check": ("check", source, target),
            "check --json": ("check", source, target, "--json"),
            "opt --check --json": ("opt", source, "-p", "canonicalize", "--check", "--json"),
        }
        for name, command in commands.items():
            (one, alone), (two, together) = (
                options.timed(partial(output_of, *UKERNEL, *command, "--jobs", jobs))
                for jobs in "12"
            )
            measured = f"`ukernel {name}` on a module of {count}"
            result = f"{one / two:.1f} times as fast: {duration(two)} against {duration(one)}"
            # A second core saves no CPU time.
            is_met = None if options.cpu else one >= _SPEEDUP * two
            results.rows.append(Row(measured, result, f"{_SPEEDUP} times, on two cores", is_met))
            if together != alone or f"f{count - 1}" not in alone:
                results.faults.append(f"{measured} does not print the same with two jobs")
    return results
