"""The hunter: it searches small programs for one that a pass miscompiles."""
