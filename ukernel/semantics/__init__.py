"""What programs mean: what an execution can show, and the terms in which ops are defined.

- What is observed: values.py, behaviors.py, refinement.py, and notation.py to write them.
- An op on plain numbers is a function on bits.py, which reports poison and UB to machine.py.
- Any other op is written with flow.py and memory/, which emit the steps.py that engines run.
- settings.py has the questions that a learner may answer differently.
"""
