"""The tools with which passes change the IR, like those of LLVM's Transforms/Utils."""
