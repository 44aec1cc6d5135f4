"""Proofs for tensors and memrefs of any shape, in which no loop over their elements is run.

An object is a function from coordinates to elements (`elements.py`). The body of a loop nest runs
once, at an arbitrary point, which gives that function for whatever it writes (`nests.py`). Results
are compared at one arbitrary index (`proof.py`). Where that fails, the solver's model only
suggests sizes, at which the enumerator looks for a fault.
"""
