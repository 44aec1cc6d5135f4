"""MLIR's affine dialect: loops, conditions and accesses whose indices are affine maps.

Where MLIR does not say what an op means, we follow its lowering to scf, memref and arith.
"""

# To find an op, the registry imports these in turn.
PARTS = ("indices", "loops", "accesses", "parallel")
