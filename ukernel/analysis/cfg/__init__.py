"""The control-flow graph: its walks, dominance and loops."""
