"""LLVM IR text, to IR and back."""

from ukernel.syntax.llvm.names import assign_names
from ukernel.syntax.llvm.printer import lines
from ukernel.syntax.llvm.reader import read

__all__ = ["assign_names", "lines", "read"]
