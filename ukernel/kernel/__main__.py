"""Jupyter starts the kernel with `python -m ukernel.kernel`."""

import os
import sys
from pathlib import Path

# Python puts the notebook's folder first, where a learner's random.py would hide Python's own.
# IPython brings the folder back, after the standard library.
if Path(sys.path[0]) == Path.cwd():
    del sys.path[0]

from ipykernel.kernelapp import IPKernelApp

from ukernel.kernel.kernel import Kernel

# `nbgrader validate` sets this.
extensions = ["ukernel.teaching.validation"] if os.environ.get("NBGRADER_VALIDATING") else []
IPKernelApp.launch_instance(kernel_class=Kernel, extra_extensions=extensions)
