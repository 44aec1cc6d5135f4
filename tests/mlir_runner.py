"""Lowers MLIR to the llvm dialect and runs it, to see what the real tools make of a program."""

import subprocess
from pathlib import Path

from tools import tool

LOWERING = [
    "--convert-elementwise-to-linalg",
    "--lower-vector-mask",
    "--convert-shape-constraints",
    "--remove-shape-constraints",
    "--shape-to-shape-lowering",
    "--convert-shape-to-std",
    "--canonicalize",
    "--one-shot-bufferize=bufferize-function-boundaries",
    "--expand-realloc",
    "--convert-linalg-to-loops",
    "--convert-vector-to-scf",
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-scf-to-cf",
    "--arith-expand",
    "--convert-vector-to-llvm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]


def _output(command, text):
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def mlir_opt(text, *options):
    return _output([tool("mlir-opt"), *options], text)


def printed_by_runner(text, entry="main"):
    """The lines that vector.print writes when a function of no arguments and results runs."""
    runner = Path(tool("mlir-runner")).resolve()
    library = min((runner.parent.parent / "lib").glob("libmlir_c_runner_utils.so*"))
    options = [f"-e={entry}", "--entry-point-result=void", f"--shared-libs={library}"]
    return _output([runner, *options], mlir_opt(text, *LOWERING)).splitlines()
