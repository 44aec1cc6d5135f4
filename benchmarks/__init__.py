"""Measures ukernel against its targets. See docs/performance.md."""
