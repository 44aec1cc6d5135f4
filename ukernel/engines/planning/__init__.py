"""Turns a function into a plan: the primitive steps that every engine runs."""
