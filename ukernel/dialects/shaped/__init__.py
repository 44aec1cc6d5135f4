"""MLIR's tensor and memref dialects. Many of their ops come in pairs, which stand together here.

A tensor is a value: an op that changes one gives a new one. A memref refers to memory, which other
memrefs may share. Where MLIR does not say what an op does, as for an index out of bounds, we follow
its lowering to LLVM, in which that is UB.
"""

from ukernel.dialects.shaped import (
    access,
    allocation,
    atomics,
    casts,
    gather,
    generate,
    globals,
    reshapes,
    slices,
)

__all__ = [
    "access",
    "allocation",
    "atomics",
    "casts",
    "gather",
    "generate",
    "globals",
    "reshapes",
    "slices",
]
