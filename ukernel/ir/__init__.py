"""One IR for every language, shaped like MLIR: ops in blocks in regions."""
