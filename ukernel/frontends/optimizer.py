"""Runs LLVM's real optimizer, through clang, and keeps the module after each pass that changed it.

clang takes IR as well as C, so no `opt` is needed.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ukernel.frontends import store
from ukernel.frontends.c import Compiled, arguments_for, without_header_text
from ukernel.frontends.clang import run_afresh, run_clang
from ukernel.frontends.store import Job, Output
from ukernel.ir.errors import InvalidRequest, NotModeled, require_type
from ukernel.records import record

LEVELS = ("-O1", "-O2", "-O3", "-Os", "-Oz")
# Each function meets some hundred passes, and clang prints the whole module after each. So the
# work grows with the number of functions times the length of the module, which this limits.
_MOST_WORK = 4_000_000
# -print-changed would be shorter, but it is silent about a pass that deletes the loop it runs on.
_DUMPING = ("-w", "-mllvm", "-print-after-all", "-mllvm", "-print-module-scope")
_HEADING = re.compile(r"^(?:; )?\*\*\* IR Dump After (.*) \*\*\*\n", re.MULTILINE)
_LOOP = re.compile(r"loop (\S+) in function (.*)")


@record
class Dump:
    """The module as one run of a pass left it."""

    # As LLVM's sources call it, less the word Pass: "InstCombine".
    pass_name: str
    # Those that the pass ran on. There are none if it ran on the whole module.
    functions: tuple[str, ...]
    ir: str


def level_named(level: str) -> str:
    require_type(level, str, "a level is a string, such as '-O2'")
    flag = "-O" + level.removeprefix("-").removeprefix("O")
    if flag not in LEVELS:
        why = " At -O0, the optimizer does not run." if flag == "-O0" else ""
        raise InvalidRequest(f"the level can be {', '.join(LEVELS)}; not {level}.{why}")
    return flag


def optimized_ir(code: Compiled | str, level: str) -> str:
    """What the optimizer makes of some C, or of the text of some IR."""
    job, folder = _job(code, level)
    output = run_clang(job.arguments, job.text, job.name, folder)
    return without_header_text(_succeeded(output).printed)


def dumps_of(code: Compiled | str, level: str) -> list[Dump]:
    """The module that the optimizer starts from, and then each that differs from the last."""
    ir = code.ir if isinstance(code, Compiled) else code
    if len(ir) * len(re.findall(r"(?m)^\s*define\b", ir)) > _MOST_WORK:
        raise NotModeled(
            "this program is too large to follow through the optimizer step by step. Keep only "
            "the functions that matter."
        )
    job, folder = _job(code, level)
    job = replace(job, arguments=(*job.arguments, *_DUMPING))
    output = _run_and_condense(job, folder) if folder else store.answer(job, _run_and_condense)
    dumps = [_dump(heading, text) for heading, text in _sections(_succeeded(output).messages)]
    if not dumps:
        raise InvalidRequest("clang ran, but printed none of the optimizer's steps.")
    return dumps


def _job(code: Compiled | str, level: str) -> tuple[Job, Path | None]:
    if isinstance(code, Compiled):
        # The level also decides what the frontend emits, so C is compiled anew. The last one wins.
        flags = (*(flag for flag in code.flags if flag != code.level), level)
        return Job(tuple(arguments_for(flags)), code.source, code.name), code.folder
    triple = re.search(r'\btarget\s+triple\s*=\s*"([\w.-]+)"', code)
    target = (f"--target={triple[1]}",) if triple else ()
    arguments = ("-x", "ir", "-fno-discard-value-names", "-fno-caret-diagnostics", *target, level)
    return Job(arguments, code, "program.ll"), None


def _succeeded(output: Output) -> Output:
    if not output.succeeded:
        said = re.search(r"(?:\.ll:(\d+):\d+: )?error: (.*)", output.messages)
        where = f" at line {said[1]}" if said and said[1] else ""
        raise InvalidRequest(f"clang refused this program{where}: {said[2] if said else '?'}.")
    return output


def _run_and_condense(job: Job, folder: Path | None = None) -> Output:
    """Most passes change nothing. Their dumps are dropped here, and so are never stored."""
    output = run_afresh(job, folder)
    if not output.succeeded:
        return output
    kept, last = [], None
    for heading, text in _sections(output.messages):
        if text != last:
            kept.append(f"*** IR Dump After {heading} ***\n{without_header_text(text)}")
        last = text
    return Output(True, "", "".join(kept))


def _sections(printed: str) -> Iterator[tuple[str, str]]:
    _, *pieces = _HEADING.split(printed)
    return zip(pieces[::2], pieces[1::2], strict=True)


def _dump(heading: str, text: str) -> Dump:
    """A heading is like "SROAPass on f", "InlinerPass on (f, g)" or "GlobalOptPass on [module]"."""
    name, _, unit = heading.removesuffix(" (invalidated)").partition(" on ")
    if name.startswith("InvalidateAnalysisPass"):
        # This changes nothing. It is the first to run after the inliner's last sweep.
        return Dump("InlinerCleanup", (), text)
    loop = _LOOP.fullmatch(unit)
    functions = [loop[2]] if loop else [] if unit == "[module]" else unit.strip("()").split(", ")
    return Dump(name.removesuffix("Pass"), tuple(functions), text)
