"""The control-flow graph: dominance, loops, control dependence and SSA form."""
