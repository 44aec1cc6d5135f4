"""Values, behaviors, refinement, settings, and the primitives that ops are written in."""
