"""`ukernel check` on the families of cases/, against Alive2 and against the expected verdicts."""

from __future__ import annotations

import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import ukernel
from benchmarks import alive
from benchmarks.measuring import (
    UKERNEL,
    Options,
    Results,
    Row,
    duration,
    in_new_process,
    output_of,
    table,
)

CASES = Path(__file__).parent / "cases"
NARROW = ("scalar", "byte", "branch", "loop", "memory", "vector", "mlir-arith", "mlir-scf")


@dataclass(frozen=True)
class Family:
    name: str
    cases: list[Path]
    # One process for the whole folder.
    seconds: float
    verdicts: dict[Path, str]
    # The time and the verdict of each case, where Alive2 could be run.
    alive: dict[Path, tuple[float, str]]

    @property
    def decided(self) -> int:
        return sum(verdict in ("refines", "wrong") for verdict in self.verdicts.values())

    @property
    def alive_seconds(self) -> float:
        return sum(seconds for seconds, _ in self.alive.values())


def expected(case: Path) -> str:
    return case.read_text().partition("expect:")[2].split()[0]


def compare(names: Sequence[str], speedup: int, options: Options) -> Results:
    families = [_run(name, options) for name in names]
    label = ", ".join(f"`{name}`" for name in names)
    ours, count = sum(f.seconds for f in families), sum(len(f.cases) for f in families)
    decided = sum(family.decided for family in families)
    is_compared = all(family.alive for family in families)
    theirs = sum(family.alive_seconds for family in families) if is_compared else None
    is_fast, target = theirs / ours >= speedup if theirs else None, f"{speedup} × Alive2's speed"
    results = Results()
    results.rows = [
        Row(f"`ukernel check` on {label}", _speed(ours, theirs), target, is_fast),
        Row("Of those pairs, decided", f"{decided} of {count}", "all", decided == count),
    ]
    if families[1:]:
        together, _ = _check([case for family in families for case in family.cases], options)
        results.rows.append(Row("Those pairs in one folder", _speed(together, theirs)))
    results.details.append(_by_family(label, families))
    if is_compared:
        results.details += [_slower(label, families, options), _disputed(label, families)]
    results.faults = [
        f"{_name(case)} is expected to be {expected(case)}, but got {verdict}"
        for family in families
        for case in family.cases
        if (verdict := family.verdicts.get(case)) not in (expected(case), "unknown")
    ]
    return results


def _speed(ours: float, theirs: float | None) -> str:
    if theirs is None:
        return duration(ours)
    return f"{theirs / ours:.1f} times Alive2's speed: {duration(ours)} against {duration(theirs)}"


def _run(name: str, options: Options) -> Family:
    cases = sorted((CASES / name).iterdir())[: options.limit]
    seconds, verdicts = _check(cases, options)
    with TemporaryDirectory() as scratch:
        theirs = {case: run for case in cases if (run := alive.judge(case, Path(scratch), options))}
    return Family(name, cases, seconds, verdicts, theirs)


def _check(cases: list[Path], options: Options) -> tuple[float, dict[Path, str]]:
    """The time that one process takes for all of them, and its verdicts."""
    by_name = {f"{case.parent.name}-{case.name}": case for case in cases}
    with TemporaryDirectory() as folder:
        for name, case in by_name.items():
            shutil.copy(case, Path(folder, name))
        seconds, output = options.timed(lambda: output_of(*UKERNEL, "check", "--json", folder))
    reports = map(json.loads, output.splitlines())
    return seconds, {by_name[Path(each["file"]).name]: each["verdict"] for each in reports}


def _name(case: Path) -> str:
    return f"{case.parent.name}/{case.stem}"


def _by_family(label: str, families: list[Family]) -> str:
    rows = []
    for family in families:
        decided = sum(verdict != "unknown" for _, verdict in family.alive.values())
        theirs = (duration(family.alive_seconds), decided) if family.alive else ("not run", "")
        rows.append(
            (family.name, len(family.cases), duration(family.seconds), family.decided, *theirs)
        )
    return table(label, ("Family", "Pairs", "ukernel", "Decided", "Alive2", "Decided"), rows)


def _slower(label: str, families: list[Family], options: Options) -> str:
    rows = []
    for family in families:
        times = in_new_process(_time_each, family.cases, options)
        for case, ours in zip(family.cases, times, strict=True):
            theirs, verdict = family.alive[case]
            if theirs < ours and verdict != "unknown":
                rows.append((_name(case), duration(ours), duration(theirs)))
    return table(f"Where Alive2 is faster: {label}", ("Pair", "ukernel", "Alive2"), rows)


def _time_each(cases: list[Path], options: Options) -> list[float]:
    """The second of two rounds, so that no pair pays for an import."""

    def seconds(case: Path) -> float:
        return options.timed(lambda: ukernel.check(ukernel.load(case)).to_dict())[0]

    return [seconds(case) for case in cases * 2][len(cases) :]


def _disputed(label: str, families: list[Family]) -> str:
    rows = [
        (_name(case), expected(case), verdict)
        for family in families
        for case, (_, verdict) in family.alive.items()
        if verdict not in (expected(case), "unknown")
    ]
    return table(f"Where Alive2 answers otherwise: {label}", ("Pair", "Expected", "Alive2"), rows)
