"""C, compiled to LLVM IR by clang. The compiled program is only read, and never run natively."""
