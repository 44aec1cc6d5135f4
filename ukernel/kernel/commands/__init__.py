"""The commands, by subject. Importing this package registers them, in the order of %help."""

# ruff: noqa: F401, I001
from ukernel.kernel.commands import cells, programs, settings, experiments, exercises, reference
