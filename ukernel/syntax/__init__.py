"""LLVM and MLIR text, to IR and back, with positions."""
