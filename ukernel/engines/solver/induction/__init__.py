"""Proves that one loop refines another for every trip count. proof.py says why that is sound."""
