"""The hunter: a coverage-guided fuzzer for passes, whose oracle is translation validation.

`search.py` runs the passes on small programs, while `observer.py` watches their code. A program
that takes the code somewhere new is kept, and `mutations.py` changes it in each way that the pass
may have been asking for. So a program grows into the pass's pattern, one test at a time. Programs
are `drafts.py`, made of the ops in `vocabulary.py`, and `lowering.py` writes them as text.

`oracle.py` checks each program that changed, and `shrinking.py` reduces the first that is wrong.
If there is none, `diagnosis.py` says which lines never ran, and why.

Apart from that, `audit.py` tests an op's declared traits against its meaning.
"""
