"""How much of MLIR's own regression tests loads, and is decided once the real pass has run.

The tests are not part of this project. Give folders or files of `mlir/test/Dialect` in a copy.
Each file's RUN lines name its passes. A line for each function goes to standard error.
"""

from __future__ import annotations

import re
import resource
import shlex
import subprocess
import sys
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache, partial
from hashlib import sha256
from pathlib import Path
from random import Random
from typing import NamedTuple

import ukernel
from benchmarks import alive, pairs
from benchmarks.llvm_tests import within_seconds
from benchmarks.measuring import table
from ukernel.syntax import parts

# These say how a test is run, and not what the pass is.
_OF_THE_TEST = re.compile(r"%s|--?(split-input-file|verify-diagnostics|allow-unregistered).*")
_FLAGS = ("--split-input-file", "--allow-unregistered-dialect")
_PASS_SECONDS = 5
_FUNCTION = re.compile(r"^( *)\w+\.func [^@\n]*@([\w.$-]+)\(.*\{$(?s:.*?)^\1}", re.MULTILINE)
_ALIAS = re.compile(r"^([#!]\w+) = (.*)", re.MULTILINE)
# Callers of the old type cannot be compared with those of the new one.
_RETYPED = re.compile(r"no longer fit it|The type of @\S+ has changed")


class Changed(NamedTuple):
    file: Path
    flags: tuple[str, ...]
    before: str
    after: str
    function: str


def pipelines_of(file: Path) -> list[tuple[str, ...]]:
    """The flags of each RUN line that gives this file to mlir-opt."""
    lines = "\n".join(re.findall(r"// RUN:(.*)", file.read_text(errors="replace")))
    found = []
    for line in re.sub(r"\\\s*\n", " ", lines).splitlines():
        words = shlex.split(re.sub(r"%[pS]", str(file.parent), line.partition("|")[0]))
        if words[:1] == ["mlir-opt"] and "%s" in words and "-o" not in words:
            found.append(tuple(word for word in words[1:] if not _OF_THE_TEST.fullmatch(word)))
    return [flags for flags in dict.fromkeys(found) if flags]


def printed(file: Path, flags: tuple[str, ...], work: Path) -> list[str]:
    """What mlir-opt makes of each part: nothing, if it fails. It is kept for the next run."""
    kept = work / f"{file.stem}-{sha256(repr((file, flags)).encode()).hexdigest()[:8]}.mlir"
    if not kept.exists():
        command = [alive.find("mlir-opt") or "mlir-opt", *_FLAGS, *flags, file]
        # Some tests are of a pass that once never ended.
        limit = partial(resource.setrlimit, resource.RLIMIT_CPU, (_PASS_SECONDS, _PASS_SECONDS))
        kept.write_bytes(subprocess.run(command, capture_output=True, preexec_fn=limit).stdout)
    return [part.lstrip("\n") for part in parts.split(kept.read_text(errors="replace"))]


def _functions(text: str) -> dict[str, str]:
    """With aliases spelled out, since a pass renumbers them without changing anything."""
    aliases = dict(_ALIAS.findall(text))
    text = re.sub(r"[#!]\w+", lambda name: aliases.get(name[0], name[0]), text)
    return {match[2]: " ".join(match[0].split()) for match in _FUNCTION.finditer(text)}


def accepted_parts(file: Path, work: Path) -> dict[int, str]:
    texts = zip(
        parts.split(file.read_text(errors="replace")), printed(file, (), work), strict=False
    )
    return {at: own for at, (own, back) in enumerate(texts) if back.strip() and parts.has_code(own)}


def changed_functions(file: Path, work: Path) -> Iterator[Changed]:
    accepted, plain = accepted_parts(file, work), printed(file, (), work)
    for flags in pipelines_of(file):
        for at, after in enumerate(printed(file, flags, work)):
            old, new = _functions(plain[at] if at in accepted else ""), _functions(after)
            names = (name for name in old if new.get(name, old[name]) != old[name])
            yield from (Changed(file, flags, accepted[at], after, name) for name in names)


@lru_cache(4)
def _read(text: str, *history: str) -> ukernel.Program | str:
    try:
        program = ukernel.parse(text)
        program._history = history
        return program
    except ukernel.UkernelError as error:
        return str(error).splitlines()[0]


def _check(source: ukernel.Program, target: ukernel.Program, function: str) -> ukernel.Report:
    return ukernel.check(source[function], target[function])


def our_verdict(case: Changed, seconds: float) -> tuple[str, str]:
    source, target = _read(case.before), _read(case.after, shlex.join(["mlir-opt", *case.flags]))
    if isinstance(source, str) or isinstance(target, str):
        return "unknown", f"does not load: {source if isinstance(source, str) else target}"
    verdict, reason = within_seconds(partial(_check, source, target, case.function), seconds)
    return "retyped" if _RETYPED.search(reason) else verdict, reason


def kind_of(reason: str) -> str:
    """The reason without its names and numbers, so that those alike are counted together."""
    reason = re.sub(r"(?i)line \d+: ", "", reason)
    return re.sub(r"[%@][\w.#$-]+|<.*>|(?<![a-zA-Z\d])\d[\d,]*", "_", reason)[:110]


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.mlir_tests", description=__doc__)
    parser.add_argument("tests", type=Path, nargs="+", help="folders or files; each gets a row")
    parser.add_argument("--work", type=Path, required=True, help="a folder for mlir-opt's output")
    parser.add_argument("--sample", type=int, help="so many functions of each; 0 only loads")
    parser.add_argument("--only", default="", help="just the functions whose names match this")
    parser.add_argument("--no-load", action="store_true", help="do not count the parts that load")
    parser.add_argument("--seconds", type=float, default=10, help="of CPU time for a function")
    parser.add_argument("--seed", type=int, default=0)
    given, rows, reasons = parser.parse_args(), [], Counter[str]()
    given.work.mkdir(parents=True, exist_ok=True)
    # Each child then starts with the engines loaded.
    ukernel.check(ukernel.load(pairs.CASES / "calls" / "001.ll"))
    for path in given.tests:
        files = sorted(path.rglob("*.mlir")) if path.is_dir() else [path]
        loads, verdicts = Counter[bool](), Counter[str]()
        for file in [] if given.no_load else files:
            for part in accepted_parts(file, given.work).values():
                loads[not isinstance(program := _read(part), str)] += 1
                if isinstance(program, str):
                    print(file, "does not load", program, sep="\t", file=sys.stderr)
        cases = [case for file in files for case in changed_functions(file, given.work)]
        chosen = [at for at, case in enumerate(cases) if re.search(given.only, case.function)]
        for at in sorted(Random(given.seed).sample(chosen, len(chosen))[: given.sample]):
            case = cases[at]
            verdict, reason = our_verdict(case, given.seconds)
            verdicts[verdict] += 1
            reasons.update([kind_of(reason)] * (verdict == "unknown"))
            words = case.file, case.function, verdict, reason, shlex.join(case.flags)
            print(*words, sep="\t", file=sys.stderr, flush=True)
        counts = [verdicts[verdict] for verdict in ("refines", "wrong", "retyped")]
        share = f"{sum(counts[:2]) / max(verdicts.total(), 1):.0%}"
        loaded = f"{loads[True]} of {loads.total()}"
        rows.append((path.name, loaded, len(cases), verdicts.total(), *counts, share))
    header = "Tests", "Parts load", "Changed", "Sample", "Refines", "Wrong", "Retyped", "Decided"
    print(table("MLIR's regression tests", header, rows), end="\n\n")
    print(table("Why unknown", ("Reason", "Functions"), reasons.most_common(40)))


if __name__ == "__main__":
    main()
