"""The solver: every input and every choice is a variable, and every value a Z3 term."""
