"""MLIR's scf dialect: branches and loops as ops that hold regions.

Where MLIR does not say what they mean, we follow their lowering to branches.
"""

# To find an op, the registry imports these in turn.
PARTS = ("sequential", "parallel")
