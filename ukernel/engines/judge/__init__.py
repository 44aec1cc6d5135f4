"""Chooses the engines for a check, and turns what they find into a verdict.

stages.py is the entry point. open_world.py covers every caller and callee, with the help of
closed_world.py for a listed domain and of loops.py. The result is a `Comparison`.
"""
