"""MLIR's linalg dialect: loop nests over tensors and memrefs.

On tensors an op gives new tensors, which start as its outs. On memrefs it writes to its outs.
"""

from ukernel.dialects.linalg import generic, named

__all__ = ["generic", "named"]
