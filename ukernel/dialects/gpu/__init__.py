"""The ops by which the lanes of a GPU know their places, trade values and wait for each other.

Each meaning stands with all of its spellings: in MLIR's gpu and rocdl dialects, and as intrinsics
of LLVM's NVPTX and AMDGPU targets. lane_calls.py has them once more, as plainly named functions.
"""

# To find an op, the registry imports these in turn.
PARTS = ("places", "collectives", "kernels")
