"""Running programs: one interpreter, over columns of NumPy arrays or over Z3 terms."""
