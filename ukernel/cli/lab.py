"""`ukernel lab` and `install-kernel`: the commands that deal with Jupyter."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path

from ukernel.cli import remedies
from ukernel.cli.doctor import jupyter_findings
from ukernel.cli.lessons import Handout, hand_out, lessons
from ukernel.host import put_scripts_on_path
from ukernel.ir.errors import InvalidRequest


def open_lessons(options: Namespace) -> int:
    _require("jupyterlab", "ipykernel")
    from jupyterlab.labapp import LabApp

    # Neither PowerShell nor cmd expands ~ for a program.
    folder = Path(options.folder).expanduser().resolve()
    handout = hand_out(folder)
    print(_report(folder, handout), flush=True)
    for finding in jupyter_findings():
        if finding.remedy:
            print(f"warning: {finding.name}: {finding.detail}. {finding.remedy}", file=sys.stderr)
    if (folder / "nbgrader_config.py").is_file() and (folder / "source").is_dir():
        # The formgrader serves the course in the folder that Jupyter starts in.
        os.chdir(folder)
        put_scripts_on_path()
        print(
            "This folder is a course. To grade, choose Formgrader in the Nbgrader menu.", flush=True
        )
    # The address and the token are left to Jupyter: this machine only, and a random token.
    arguments = [f"--ServerApp.root_dir={folder}"]
    if lessons()[0].name in handout.copied:
        arguments.append(f"--LabApp.default_url=/lab/tree/{lessons()[0].name}")
    # Jupyter refuses to start as root unless told, and root is the only user in many containers.
    if sys.platform != "win32" and os.geteuid() == 0:
        arguments.append("--allow-root")
    LabApp.launch_instance(argv=[*arguments, *options.for_jupyter])  # type: ignore[no-untyped-call]
    return 0


def _report(folder: Path, handout: Handout) -> str:
    lines = [f"The lessons are in {folder}: {len(handout.copied)} new, and none overwritten."]
    if handout.outdated:
        lines += [
            "This ukernel has a newer edition of:",
            *(f"  {name}" for name in handout.outdated),
            "To get one, rename your copy and run this command again."
            " To get them all, name a new folder: ukernel lab DIR",
        ]
    return "\n".join(lines)


def install(options: Namespace) -> int:
    _require("ipykernel")
    from ukernel.kernel.install import install_kernel

    print(f"The ukernel kernel is registered in {install_kernel(prefix=options.prefix)}.")
    return 0


def _require(*modules: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            raise InvalidRequest(
                f"{module} is not installed: it comes with the extra [lab]. {remedies.lab_extra()}"
            )
