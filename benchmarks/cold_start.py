"""A whole process that checks one tiny pair, against one that only imports NumPy."""

from __future__ import annotations

import sys
from functools import partial
from statistics import median

from benchmarks.measuring import UKERNEL, Options, Results, Row, duration, output_of

_LLVM = """
define i4 @src(i4 %x) {
  %r = mul i4 %x, 2
  ret i4 %r
}
define i4 @tgt(i4 %x) {
  %r = shl i4 %x, 1
  ret i4 %r
}
"""
_MLIR = """
func.func @src(%x: i4) -> i4 {
  %two = arith.constant 2 : i4
  %r = arith.muli %x, %two : i4
  return %r : i4
}
func.func @tgt(%x: i4) -> i4 {
  %r = arith.addi %x, %x : i4
  return %r : i4
}
"""


def measure(options: Options) -> Results:
    results = Results()
    import_numpy = partial(output_of, sys.executable, "-c", "import numpy")
    for language, pair in (("LLVM IR", _LLVM), ("MLIR", _MLIR)):
        check = partial(output_of, *UKERNEL, "check", "-", given=pair)
        # They take turns, so that a busy moment costs both alike.
        turns = range(1 if options.limit else 15)
        rounds = [(options.timed(check), options.timed(import_numpy)) for _ in turns]
        ours, numpy = (median(seconds for seconds, _ in runs) for runs in zip(*rounds, strict=True))
        result = (
            f"{ours / numpy:.1f} times `import numpy`: {duration(ours)} against {duration(numpy)}"
        )
        measured = f"A cold `ukernel check`, of {language}"
        results.rows.append(Row(measured, result, "at most 2.5 times", ours <= 2.5 * numpy))
        if not all(output.startswith("Refines") for (_, output), _ in rounds):
            results.faults.append(f"the tiny pair in {language} is not found to refine")
    return results
