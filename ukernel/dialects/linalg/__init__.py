"""MLIR's linalg dialect: loop nests over tensors and memrefs.

On tensors an op gives new tensors, which start as its outs. On memrefs it writes to its outs.
"""

from ukernel.dialects.linalg import convolutions, elementwise, generic, named, packing

__all__ = ["convolutions", "elementwise", "generic", "named", "packing"]
