"""Facts about a function's control flow, and the verifier."""
