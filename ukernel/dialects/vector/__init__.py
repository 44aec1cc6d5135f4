"""MLIR's vector dialect. Each element of a vector is called a lane."""

from ukernel.dialects.vector import elements, loads, masks, reductions, slices, transfers

__all__ = ["elements", "loads", "masks", "reductions", "slices", "transfers"]
