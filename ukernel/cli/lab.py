"""`ukernel lab` and `install-kernel`: the commands that deal with Jupyter."""

from __future__ import annotations

import os
import shutil
import sys
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path

from ukernel.ir.errors import InvalidRequest

_PACKAGE = Path(__file__).resolve().parent.parent


def lessons() -> list[Path]:
    """The notebooks: inside the package once it is installed, and beside it in a checkout."""
    folder = (
        _PACKAGE / "lessons" if (_PACKAGE / "lessons").is_dir() else _PACKAGE.parent / "notebooks"
    )
    return sorted(folder.glob("*.ipynb"))


def copy_lessons(folder: Path) -> list[Path]:
    """Copy the lessons that the folder lacks, and say which those were."""
    missing = [lesson for lesson in lessons() if not os.path.lexists(folder / lesson.name)]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for lesson in missing:
            shutil.copyfile(lesson, folder / lesson.name)
    except OSError as error:
        raise InvalidRequest(f"the lessons cannot be put in {folder}: {error.strerror}.") from None
    return missing


def open_lessons(options: Namespace) -> int:
    _require("jupyterlab")
    from jupyterlab.labapp import LabApp

    folder = Path(options.folder).resolve()
    copied = copy_lessons(folder)
    print(f"The lessons are in {folder}: {len(copied)} new, and none overwritten.", flush=True)
    arguments = [f"--ServerApp.root_dir={folder}"]
    if lessons()[0] in copied:
        arguments.append(f"--LabApp.default_url=/lab/tree/{lessons()[0].name}")
    # Jupyter refuses to start as root unless told, and root is the only user in many containers.
    if sys.platform != "win32" and os.geteuid() == 0:
        arguments.append("--allow-root")
    LabApp.launch_instance(argv=[*arguments, *options.for_jupyter])  # type: ignore[no-untyped-call]
    return 0


def install(options: Namespace) -> int:
    _require("ipykernel")
    from ukernel.kernel.install import install_kernel

    try:
        place = install_kernel(user=options.prefix is None, prefix=options.prefix)
    except OSError as error:
        raise InvalidRequest(f"the kernel cannot be registered there: {error}.") from None
    print(f"The ukernel kernel is registered in {place}.")
    return 0


def _require(package: str) -> None:
    if find_spec(package) is None:
        raise InvalidRequest(
            f'{package} is not installed. In a clone of ukernel, run: pip install ".[lab]"'
        )
