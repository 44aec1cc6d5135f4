"""LLVM IR text, to IR and back."""

from ukernel.syntax.llvm.printer import lines
from ukernel.syntax.llvm.reader import read

__all__ = ["lines", "read"]
