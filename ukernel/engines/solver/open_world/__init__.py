"""Proofs for every caller and every callee, over symbolic memory.

Read environment.py first, for what is unknown; then write_log.py, for memory; then world.py.
"""
