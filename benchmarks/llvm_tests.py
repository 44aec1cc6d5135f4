"""How many functions of LLVM's own regression tests are decided, once the real pass has run.

The tests are not part of this project. Give the folder `llvm/test/Transforms` of a copy.
"""

from __future__ import annotations

import re
import resource
import signal
import subprocess
import sys
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path
from random import Random
from typing import NamedTuple

import ukernel
from benchmarks import alive, pairs
from benchmarks.measuring import output_of, table

PASSES = {
    "InstCombine": "instcombine<no-verify-fixpoint>",
    "GVN": "gvn",
    "LICM": "loop-mssa(licm)",
    "DeadStoreElimination": "dse",
    "SimplifyCFG": "simplifycfg",
}
# Of CPU time, for either tool.
SECONDS = 10
_DEFINITION = re.compile(r"^define [^@]*@([\w.$-]+)\(.*?^}", re.MULTILINE | re.DOTALL)
# The pass renumbers these without changing anything.
_NUMBERED = re.compile(r"[#!]\d+| *; preds = .*")


class Changed(NamedTuple):
    before: Path
    after: Path
    function: str


def changed_functions(tests: Path, pipeline: str, work: Path) -> Iterator[Changed]:
    """A file that `opt` rejects has none. What `opt` prints is kept for the next run."""
    work.mkdir(parents=True, exist_ok=True)
    for test in sorted(tests.rglob("*.ll")):
        name = "-".join(test.relative_to(tests).with_suffix("").parts)
        files = work / f"{name}.before.ll", work / f"{name}.after.ll"
        for file, passes in zip(files, ("verify", pipeline), strict=True):
            if not file.exists():
                file.write_text(output_of(alive.find("opt") or "opt", "-S", "-p", passes, test))
        before, after = (
            {d[1]: _NUMBERED.sub("", d[0]) for d in _DEFINITION.finditer(file.read_text())}
            for file in files
        )
        yield from (Changed(*files, f) for f in before if after.get(f, before[f]) != before[f])


def _answer(check: Callable[[], ukernel.Report], seconds: float, answer: Connection) -> None:
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        report = check()
        answer.send((report.verdict, report.reason))
    except ukernel.UkernelError as error:
        answer.send(("unknown", str(error).splitlines()[0]))


def within_seconds(check: Callable[[], ukernel.Report], seconds: float) -> tuple[str, str]:
    """The verdict and its reason, from a process that has so much CPU time."""
    receiver, sender = get_context("fork").Pipe(duplex=False)
    process = get_context("fork").Process(target=_answer, args=(check, seconds, sender))
    process.start()
    sender.close()
    answer = "unknown", "no answer"
    with suppress(EOFError):
        answer = receiver.recv()
    process.join()
    return answer


def our_verdict(case: Changed) -> tuple[str, str]:
    programs = (ukernel.load(file)[case.function] for file in case[:2])
    return within_seconds(lambda: ukernel.check(*programs), SECONDS)


def alive_verdict(case: Changed) -> str:
    bounds = (f"--{side}-unroll={alive.UNROLL}" for side in ("src", "tgt"))
    # Its own limit is by the wall clock, and so would depend on other work.
    flags = "--quiet", "--smt-to=600000", f"--func={case.function}"
    command = ["alive-tv", *flags, *bounds, *case[:2]]
    limit = partial(resource.setrlimit, resource.RLIMIT_CPU, (SECONDS, SECONDS))
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit)
    return alive.verdict_in(done.stdout)


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.llvm_tests", description=__doc__)
    parser.add_argument("tests", type=Path, help="the folder that holds InstCombine and the rest")
    parser.add_argument("work", type=Path, help="a folder for what opt prints")
    parser.add_argument("--sample", type=int, default=40, help="so many functions of each folder")
    parser.add_argument("--seed", type=int, default=0)
    given, rows = parser.parse_args(), []
    # Each child then starts with the engines loaded.
    ukernel.check(ukernel.load(pairs.CASES / "calls" / "001.ll"))
    for folder, pipeline in PASSES.items():
        cases = list(changed_functions(given.tests / folder, pipeline, given.work / folder))
        sample = Random(given.seed).sample(cases, min(given.sample, len(cases)))
        ours, theirs = Counter[str](), Counter[str]()
        for case in sample:
            verdict, reason = our_verdict(case)
            other = alive_verdict(case) if alive.find("alive-tv") else "not run"
            ours[verdict] += 1
            theirs[other] += 1
            print(case.before, case.function, verdict, other, reason, sep="\t", file=sys.stderr)
        counts = (each[verdict] for each in (ours, theirs) for verdict in ("refines", "wrong"))
        rows.append((folder, len(cases), len(sample), *counts))
    header = "Folder", "Changed", "Sample", "Refines", "Wrong", "Alive2: correct", "Alive2: wrong"
    print(table("LLVM's regression tests", header, rows))


if __name__ == "__main__":
    main()
