"""The Jupyter kernel: cells that hold IR, and commands such as %opt, over the Python API."""
