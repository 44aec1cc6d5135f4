"""The enumerator: every input and every choice is a row, and every value a NumPy column."""
