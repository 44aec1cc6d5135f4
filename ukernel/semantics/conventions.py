"""What MLIR's lowering to its llvm dialect does in another way, which we cannot match up."""

from __future__ import annotations

from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Function
from ukernel.ir.types import MemRefType
from ukernel.semantics.attributes import reachable_functions

# One of these, from the library of mlir-runner, ends each lowered vector.print.
_PRINTERS = {"printNewline", "printString"}


def require_comparable(source: Function, target: Function) -> None:
    for high, low in ((source, target), (target, source)):
        if _prints(high) and _calls_printer(low) and not _calls_printer(high):
            raise NotModeled("to match vector.print with the calls that it becomes is not modeled.")
        if (high.spelling, low.spelling) == ("func.func", "llvm.func"):
            types = (*high.argument_types, *high.result_types)
            if any(isinstance(type, MemRefType) for type in types):
                raise NotModeled("to match a memref with its llvm descriptor is not modeled.")
            if len(high.result_types) > 1:
                raise NotModeled("to match several results with one llvm struct is not modeled.")


def _prints(function: Function) -> bool:
    ops = (op for each in reachable_functions(function) for op in each.body.walk())
    return any(op.name == "print" for op in ops)


def _calls_printer(function: Function) -> bool:
    return any(each.name in _PRINTERS for each in reachable_functions(function))
