"""SPIR-V on integers and booleans. Each op is defined once, for MLIR's dialect and for assembly."""

from ukernel.dialects.spirv import composites, control_flow, integers, values, variables

__all__ = ["composites", "control_flow", "integers", "values", "variables"]
