"""Checks of whole modules: what they offer to the linker, how they start, and how they end."""
