"""MLIR's vector dialect. Each element of a vector is called a lane."""

from ukernel.dialects.vector import (
    elements,
    gathers,
    loads,
    masks,
    products,
    reductions,
    slices,
    transfers,
)

__all__ = ["elements", "gathers", "loads", "masks", "products", "reductions", "slices", "transfers"]
