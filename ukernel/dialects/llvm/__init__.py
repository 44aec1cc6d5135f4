"""LLVM's instructions and intrinsics. Each is defined once, for LLVM IR and MLIR's llvm dialect.

Start with family.py, which says how. Each of the PARTS holds one family of ops, with all that
there is to say about them. Meanings that other dialects share are in dialects/common.
"""

# To find an op, the registry imports these in turn. So the most common come first.
PARTS = (
    "values",
    "integers",
    "control",
    "integer_intrinsics",
    "memory",
    "pointers",
    "calls",
    "floats",
    "vectors",
    "memory_intrinsics",
    "hints",
    "atomics",
)
