"""The types that MLIR's llvm dialect takes."""

from __future__ import annotations

from ukernel.ir.spirv_types import OnlyInSpirv
from ukernel.ir.types import INDEX, MemRefType, TensorType, Type, VectorType, WitnessType


def is_llvm_type(type: Type) -> bool:
    """LLVM IR has it too."""
    if isinstance(type, VectorType):
        return len(type.shape) == 1 and type.element != INDEX
    return type != INDEX and not isinstance(
        type, TensorType | MemRefType | WitnessType | OnlyInSpirv
    )
