"""Importing this module registers every dialect."""

from ukernel.dialects import arith, cf, func, index, llvm, llvm_ir, scf, ub, vector

__all__ = ["arith", "cf", "func", "index", "llvm", "llvm_ir", "scf", "ub", "vector"]
