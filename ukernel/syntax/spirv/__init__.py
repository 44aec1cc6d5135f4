"""SPIR-V assembly, as spirv-dis prints it and spirv-as takes it, to IR and back."""

from ukernel.syntax.spirv.printer import lines
from ukernel.syntax.spirv.reader import read

__all__ = ["lines", "read"]
