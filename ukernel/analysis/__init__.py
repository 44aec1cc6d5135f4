"""Static analyses: what can be told of a program without running it, and the verifier."""
