"""Ops of a user's own, as `ukernel.define_op` makes them. docs/adding-an-op.md is the manual.

The user's function never meets an engine. It is called with `Term`s, which only record what is
computed from them, and that record becomes a meaning like any other.

    define.py       the decorator
    designs.py      a table that compares several meanings for one op
    signatures.py   the type rule: "(vector<NxT>, index) -> T"
    formats.py      the text of the op, and its attributes
    samples.py      small instances, for the audit and the hunter
    terms.py        the integers that the function computes with
    on_numbers.py   the meaning of an op on integers, as one formula
    on_values.py    the meaning of any other op, as steps
    values.py       the floats, vectors, tensors and memrefs that such an op sees
"""
