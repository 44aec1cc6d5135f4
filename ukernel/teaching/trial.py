"""Runs a student's pass in a process of its own, which hands back nothing but text.

The grader judges that text itself, so an answer gains nothing by patching the checker.
"""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from ukernel.api.hunting import hunt
from ukernel.api.program import parse
from ukernel.course.writing import HUNTED_PROGRAMS, pass_in
from ukernel.ir.errors import InvalidRequest, NotModeled, UkernelError


@dataclass(frozen=True)
class Trial:
    # What the pass made of each program, as far as it got.
    results: Sequence[str]
    # Why it got no further, or else the program that a hunt found it to miscompile.
    fault: str


def try_here(answer: str, programs: Sequence[str], semantics: str) -> Trial:
    results: list[str] = []
    try:
        written = pass_in(answer)
        for program in programs:
            results.append(parse(program).apply(written).text)
        if results[0] == parse(programs[0]).text:
            return Trial(results, "")
        found = hunt(written, programs=HUNTED_PROGRAMS, seed=0, semantics=semantics).program
    except UkernelError as error:
        return Trial(results, f"The answer fails: {error.message}")
    return Trial(results, f"The pass miscompiles this:\n{found.text}" if found else "")


def try_apart(answer: str, programs: Sequence[str], semantics: str, seconds: float) -> Trial:
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        report = Path(folder, "trial.json")
        try:
            subprocess.run(
                [sys.executable, "-m", __name__, str(report)],
                input=json.dumps([answer, programs, semantics]).encode(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=folder,
                timeout=seconds,
            )
        except subprocess.TimeoutExpired:
            # A busy machine looks the same as an endless loop.
            raise NotModeled(f"the answer was stopped after {seconds:g} seconds.") from None
        if not report.exists():
            raise NotModeled("the process that tries the answer did not start.")
        try:
            data = json.loads(report.read_bytes())
            return Trial([str(text) for text in data["results"]], str(data["fault"]))
        except (OSError, ValueError, KeyError, TypeError):
            raise InvalidRequest("the answer ended its process before it was tried.") from None


if __name__ == "__main__":
    Path(sys.argv[1]).touch()
    Path(sys.argv[1]).write_bytes(json.dumps(asdict(try_here(*json.load(sys.stdin)))).encode())
