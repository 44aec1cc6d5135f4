"""Registers the kernel with a Jupyter that lives in another environment."""

from __future__ import annotations

import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from ukernel.ir.errors import InvalidRequest


def install_kernel(user: bool = True, prefix: str | None = None) -> Path:
    """Write a kernelspec that names this Python by its full path, and return its folder.

    It goes under `prefix` if there is one; else to this user's Jupyter, or to every user's.
    """
    try:
        from jupyter_client.kernelspec import KernelSpecManager
    except ImportError:
        raise InvalidRequest("the kernel needs Jupyter: install ukernel with [lab].") from None

    with TemporaryDirectory() as scratch:
        folder = shutil.copytree(Path(__file__).with_name("kernelspec"), Path(scratch, "ukernel"))
        file = folder / "kernel.json"
        spec = json.loads(file.read_text())
        spec["argv"][0] = sys.executable
        file.write_text(json.dumps(spec, indent=2) + "\n")
        try:
            installed = KernelSpecManager().install_kernel_spec(
                str(folder), "ukernel", user=user and not prefix, prefix=prefix
            )
        except OSError as error:
            raise InvalidRequest(f"the kernel cannot be installed: {error}.") from None
    return Path(installed)
