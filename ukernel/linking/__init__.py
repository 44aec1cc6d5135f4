"""Whole modules: what they offer their callers, how they start, and how they end."""
