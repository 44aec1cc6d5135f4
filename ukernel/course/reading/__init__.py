"""Reads answers as our views print them, and as people write them.

One scanner and one grammar of values serve the readers of behaviors, inputs, blocks and traits.
"""
