"""The hunter: a fuzzer for passes, whose oracle is translation validation.

`search.py` draws small programs from three sources: exhaustive enumeration, random generation and
mutation. It applies the passes to each and checks the result. `edits.py` reduces the first that is
miscompiled. Apart from that, `audit.py` tests an op's declared traits against its meaning.
"""
