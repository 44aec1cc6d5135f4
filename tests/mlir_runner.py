"""Lowers MLIR to the llvm dialect and runs it, to see what the real tools make of a program."""

from pathlib import Path

from machine_code import output_of, printed_by_lli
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


def mlir_opt(text, *options):
    return output_of([tool("mlir-opt"), *options], text)


def printed_by_runner(text, entry="main"):
    """The lines that vector.print writes when a function of no arguments and results runs.

    These are the steps of mlir-runner, which cannot be told what processor to compile for.
    """
    translate = Path(tool("mlir-translate")).resolve()
    library = min((translate.parent.parent / "lib").glob("libmlir_c_runner_utils.so*"))
    lowered = output_of([translate, "--mlir-to-llvmir"], mlir_opt(text, *LOWERING))
    start = f"define i32 @run.entry() {{ call void @{entry}() ret i32 0 }}"
    options = "--entry-function=run.entry", f"--dlopen={library}"
    return printed_by_lli(f"{lowered}\n{start}", *options).splitlines()
