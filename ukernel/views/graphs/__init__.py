"""Graphs of a function. Data goes one way: flow graph, diagrams, figure, then SVG or text."""
