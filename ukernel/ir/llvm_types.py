"""The types that MLIR's llvm dialect takes."""

from __future__ import annotations

from ukernel.ir.dialect_types import OnlyInSpirv
from ukernel.ir.types import MemRefType, TensorType, Type, VectorType, WitnessType, is_index


def is_llvm_type(type: Type) -> bool:
    """LLVM IR has it too."""
    if isinstance(type, VectorType):
        return len(type.shape) == 1 and not is_index(type.element)
    return not is_index(type) and not isinstance(
        type, TensorType | MemRefType | WitnessType | OnlyInSpirv
    )
