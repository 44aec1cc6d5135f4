"""Everyday C loops against what a real pass makes of them: how many are proved, and how long it
takes to say `unknown` of the rest."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median

import ukernel
from benchmarks import alive
from benchmarks.measuring import Options, Results, Row, duration, output_of, table

SOURCE = Path(__file__).parent / "cases" / "loops.c"
_PLAIN = "mem2reg,simplifycfg,loop-simplify,lcssa"
_ROTATED = f"{_PLAIN},loop-mssa(loop-rotate),simplifycfg,loop-simplify,lcssa"
# Each pass, with those that run before it and its options.
_PASSES = {
    "instcombine<no-verify-fixpoint>": (_PLAIN,),
    "loop-rotate": (_PLAIN,),
    "loop-mssa(licm)": (_ROTATED,),
    "indvars": (_ROTATED,),
    "gvn": (_ROTATED,),
    "loop-unroll": (_ROTATED, "-unroll-runtime", "-unroll-count=2"),
}
_DEFINITION = re.compile(r"^define [^@]*@(\w+)\(.*?^}", re.MULTILINE | re.DOTALL)
_NUMBERED = re.compile(r"[#!]\d+| *; preds = .*")


def changed(clang: str, opt: str) -> Iterator[tuple[str, ukernel.Program, ukernel.Program]]:
    flags = "-O1", "-funroll-loops", "-Xclang", "-disable-llvm-passes", "-fno-discard-value-names"
    unoptimized = output_of(clang, *flags, "-S", "-emit-llvm", "-o", "-", SOURCE)
    for name, (earlier, *options) in _PASSES.items():
        before = output_of(opt, "-S", "-p", earlier, given=unoptimized)
        after = output_of(opt, "-S", "-p", name, *options, given=before)
        old, new = (
            {found[1]: _NUMBERED.sub("", found[0]) for found in _DEFINITION.finditer(text)}
            for text in (before, after)
        )
        source, target = ukernel.parse(before), ukernel.parse(after)
        yield from ((name, source[each], target[each]) for each in old if old[each] != new[each])


def measure(options: Options) -> Results:
    results, clang, opt = Results(), alive.find("clang"), alive.find("opt")
    if not (clang and opt):
        return Results([Row("Loops against a real pass", "not run: it needs clang and opt")])
    proved, undecided = defaultdict(list), defaultdict(list)
    for name, source, target in islice(changed(clang, opt), options.limit):
        seconds, report = options.timed(partial(ukernel.check, source, target))
        (proved if report.verdict == "refines" else undecided)[name].append(seconds)
        if report.verdict == "wrong":
            results.faults.append(f"{name} is called wrong: {report.reason}")
    quick, slow = ([t for each in by.values() for t in each] for by in (proved, undecided))
    share = f"{len(quick)} of {len(quick) + len(slow)} proved"
    results.rows.append(Row("Loops against a real pass", f"{share}; {_spread(quick)}"))
    is_met = all(seconds < 4 for seconds in slow)
    results.rows.append(Row("The time to say `unknown`", _spread(slow), "about 3 s", is_met))
    rows = [(f"`{name}`", len(proved[name]), len(undecided[name])) for name in _PASSES]
    results.details.append(table("Loops", ("Pass", "Proved", "Unknown"), rows))
    return results


def _spread(times: list[float]) -> str:
    return f"median {duration(median(times))}, longest {duration(max(times))}" if times else "none"
