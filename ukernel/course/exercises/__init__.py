"""The exercises, with their hints and solutions: a file for each lesson."""
