"""Runs Alive2's `alive-tv` on a pair, if it is on PATH."""

from __future__ import annotations

import shutil
from pathlib import Path

from benchmarks.measuring import Options, output_of

# The loops of the cases count with two bits, up to 3.
UNROLL = 3
_LOOPING = ("loop", "mlir-scf")
_LOWERING = ("--convert-scf-to-cf", "--convert-to-llvm", "--reconcile-unrealized-casts")


def find(name: str) -> str | None:
    return shutil.which(f"{name}-22") or shutil.which(name)


def judge(case: Path, scratch: Path, options: Options) -> tuple[float, str] | None:
    """The time of one process, and its verdict. None if a tool is missing."""
    alive, text = find("alive-tv"), case.read_text()
    if alive is None:
        return None
    if case.suffix == ".mlir":
        opt, translate = find("mlir-opt"), find("mlir-translate")
        if opt is None or translate is None:
            return None
        lowered = output_of(opt, *_LOWERING, given=text)
        text = output_of(translate, "--mlir-to-llvmir", given=lowered)
    file = scratch / "pair.ll"
    file.write_text(text)
    bound = UNROLL if case.parent.name in _LOOPING else 0
    flags = ["--quiet", f"--src-unroll={bound}", f"--tgt-unroll={bound}"]
    if case.suffix == ".mlir":
        flags.append("--disable-undef-input")  # MLIR has no undef, and it would slow Alive2 down.
    seconds, output = options.timed(lambda: output_of(alive, *flags, file))
    return seconds, verdict_in(output)


def verdict_in(output: str) -> str:
    if "Transformation doesn't verify" in output and "Timeout" not in output:
        return "wrong"
    return "refines" if "Transformation seems to be correct" in output else "unknown"
