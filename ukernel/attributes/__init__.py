"""LLVM's attributes and metadata. Each is a *promise*, and to break one gives poison or UB.

coverage.py lists those that are modeled. on_values.py checks those about one value. For those about
memory, contracts.py plans which accesses to watch, and on_memory.py writes the checks, which keep
their state in shadow_memory.py. callee_powers.py and unknown_calls.py apply them to functions that
are only declared.
"""
