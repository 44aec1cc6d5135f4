"""How values, inputs and behaviors are written for a learner."""
