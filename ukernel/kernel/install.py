"""Registers the kernel with a Jupyter that lives in another environment."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from ukernel.ir.errors import InvalidRequest

_SPEC = Path(__file__).with_name("kernelspec") / "kernel.json"


def install_kernel(prefix: str | None = None) -> Path:
    """Write a kernelspec that names this Python by its full path, and return its folder.

    It goes under `prefix` if there is one; else to this user's Jupyter.
    """
    try:
        from jupyter_client.kernelspec import KernelSpecManager
    except ImportError:
        raise InvalidRequest("the kernel needs Jupyter: install ukernel with [lab].") from None

    with TemporaryDirectory() as scratch:
        # Jupyter copies permissions, and those of the scratch folder would shut other users out.
        folder = Path(scratch, "ukernel")
        folder.mkdir()
        spec = json.loads(_SPEC.read_bytes())
        spec["argv"][0] = sys.executable
        (folder / _SPEC.name).write_text(json.dumps(spec, indent=2) + "\n", encoding="utf-8")
        try:
            installed = KernelSpecManager().install_kernel_spec(
                str(folder), "ukernel", user=not prefix, prefix=prefix
            )
        except OSError as error:
            raise InvalidRequest(f"the kernel cannot be installed: {error}.") from None
    return Path(installed)
