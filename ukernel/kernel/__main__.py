"""Jupyter starts the kernel with `python -m ukernel.kernel`."""

from ipykernel.kernelapp import IPKernelApp

from ukernel.kernel.kernel import Kernel

IPKernelApp.launch_instance(kernel_class=Kernel)
