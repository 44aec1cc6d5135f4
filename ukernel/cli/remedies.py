"""How to get what is missing, on this platform and for this Python."""

import platform
import shlex
import sys
from importlib import metadata

from ukernel.host import find_program, in_conda
from ukernel.records import record


@record
class Software:
    """Programs that pip does not install, and their package under each package manager."""

    name: str
    apt: str
    dnf: str
    brew: str
    conda: str
    winget: str = ""


GRAPHVIZ = Software("Graphviz", "graphviz", "graphviz", "graphviz", "graphviz", "Graphviz.Graphviz")
LLVM = Software("LLVM", "llvm-22", "llvm", "llvm", "llvm-tools")
MLIR = Software("MLIR", "mlir-22-tools", "mlir", "llvm", "mlir")
SPIRV_TOOLS = Software("SPIRV-Tools", "spirv-tools", "spirv-tools", "spirv-tools", "spirv-tools")

_CONDA = "conda install -c conda-forge"


def software(wanted: Software) -> str:
    if in_conda():
        return f"Run: {_CONDA} {wanted.conda}"
    if sys.platform == "darwin":
        return f"Run: brew install {wanted.brew}"
    if sys.platform == "win32" and wanted.winget:
        return f"Run: winget install {wanted.winget}"
    if find_program("apt"):
        return f"Run: sudo apt install {wanted.apt}"
    if find_program("dnf"):
        return f"Run: sudo dnf install {wanted.dnf}"
    return f"Put {wanted.name}'s programs on PATH. With conda: {_CONDA} {wanted.conda}"


def packages(*names: str, again: bool = False) -> str:
    """Names this Python in full, since the pip on PATH may belong to another."""
    python = _quoted(sys.executable)
    # Not find_spec: setuptools takes that for an import of pip, and can then not be imported.
    if not any(metadata.distributions(name="pip")) and find_program("uv"):
        command = f"uv pip install --python {python}"
    else:
        command = f"{python} -m pip install"
    return f"Run: {command}{' --force-reinstall' * again} {' '.join(names)}"


def lab_extra() -> str:
    """By its packages, since on an index the name ukernel may be someone else's."""
    has_wheel = platform.machine() != "ARM64"  # As in pyproject.toml.
    return packages("ipykernel", "ipywidgets", "jupyterlab", *["pygraphviz"] * has_wheel)


def _quoted(path: str) -> str:
    if sys.platform == "win32":
        return f'"{path}"' if " " in path else path
    return shlex.quote(path)
