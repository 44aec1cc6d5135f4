"""MLIR text, in custom or generic form, to IR and back."""

from ukernel.syntax.mlir.modules import read
from ukernel.syntax.mlir.names import assign_names
from ukernel.syntax.mlir.printer import lines

__all__ = ["assign_names", "lines", "read"]
