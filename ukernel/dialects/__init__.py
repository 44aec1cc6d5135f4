"""The ops. Each dialect is a module or a package, named as the prefix of its ops.

A dialect owns all that is known of its ops: form, type rule, meaning, traits and specimen.
A package imports its parts in its `__init__`, which fixes the order of its ops.
"""
