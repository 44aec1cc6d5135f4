"""C as the standard judges it, for the exercises: an undefined operation is UB at once.

In clang's usual IR, an overflow only gives poison, which is harmless if nothing uses it. So we ask
for the tests of clang's sanitizer. A test that fails calls a handler, and `unreachable` follows.
Without the call, what is left is UB at the line of the operation.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from ukernel.frontends.c import Runner, compile_to_ir
from ukernel.frontends.clang import run_clang
from ukernel.frontends.store import Output
from ukernel.records import record

_SANITIZING = (
    "-fsanitize=signed-integer-overflow,shift,integer-divide-by-zero,array-bounds,"
    "float-cast-overflow,vla-bound,builtin",
    *("-fsanitize-minimal-runtime", "-fno-sanitize-recover=all"),
)
_HANDLER = re.compile(r"^ +call void @__ubsan_handle_(\w+)_minimal_abort\(\).*", re.MULTILINE)
_FAULTS = {
    "divrem_overflow": "division by zero, or of the least number by -1",
    "shift_out_of_bounds": "a shift by too much, or of a signed number that does not fit",
    "out_of_bounds": "an index outside its array",
    "float_cast_overflow": "a float that does not fit the integer it is converted to",
    "vla_bound_not_positive": "an array whose length is not positive",
    "invalid_builtin": "an argument that this builtin does not take",
} | {f"{op}_overflow": "signed overflow" for op in ("add", "sub", "mul", "negate")}


@record
class StrictIR:
    sanitized: str

    @property
    def undefined(self) -> str:
        """A failed test is UB."""
        return _HANDLER.sub("", self.sanitized)

    @property
    def aborting(self) -> str:
        """A failed test aborts. Unlike UB, that allows a target nothing."""
        return _HANDLER.sub("  call void @llvm.trap()", self.sanitized)

    def fault_at(self, line: int) -> str | None:
        """In C's words, if this line of the IR is the `unreachable` after a failed test."""
        handler = _HANDLER.match(self.sanitized.split("\n")[line - 2])
        return _FAULTS.get(handler[1]) if handler else None


def compile_strictly(source: str, name: str, run: Runner = run_clang) -> StrictIR:
    def sanitizing(arguments: Sequence[str], text: str, name: str, folder: Path | None) -> Output:
        return run([*arguments, *_SANITIZING], text, name, folder)

    return StrictIR(compile_to_ir(source, name=name, run=sanitizing).ir)
