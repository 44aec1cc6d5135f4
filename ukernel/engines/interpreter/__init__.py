"""The interpreter that both engines share, and its memory of concrete cells.

control.py moves bundles of executions (bundle.py) through a plan. stepping.py takes the steps on
values, and memory_model.py those on memory, with the help of the other files.
"""
