"""Which values are uniform across lanes, and which lanes meet at a convergent op."""
