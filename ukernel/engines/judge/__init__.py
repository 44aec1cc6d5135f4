"""Chooses the engines for a check, and turns what they find into a verdict."""
