"""Runs programs, and decides whether one refines another.

From the bottom up:

- planning/ turns a function into a plan of primitive steps, and lanes/ turns that into the plan of
  a group of GPU lanes. An `Executable` holds the plans of a function and its callees.
- interpreter/ runs a plan on many executions at once, without knowing how values are stored.
- enumerator/ stores them in NumPy arrays, and solver/ in Z3 terms. These are the two engines.
- tracing/ records one execution for a picture.
- judge/ chooses among the engines, and gives the verdict. A check begins in judge/stages.py.
"""
