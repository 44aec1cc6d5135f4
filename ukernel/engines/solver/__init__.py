"""The solver: symbolic execution with state merging, over Z3's bit-vectors.

Every input and every choice is a variable, and every value a term. search.py runs both sides,
refinement_formula.py states refinement over the two runs, and cegis.py decides that formula.
"""
