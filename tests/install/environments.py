"""Fresh virtual environments with a wheel of ukernel in them, made without a download.

pip installs the wheel. What the wheel's metadata requires, and nothing more, is borrowed from the
environment that runs the tests, so a dependency that is not declared is missing here too.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

_INHERITED = ("PYTHON", "JUPYTER", "CONDA", "VIRTUAL_ENV", "PIP_")


def run(*command, check=True, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done


class Environment:
    """Its PATH holds only its own programs: no LLVM, no dot, and no other Jupyter."""

    def __init__(self, folder, wheel, extra=""):
        self.prefix, self.home = folder / "an environment", folder / "é home"
        self.home.mkdir()
        venv.create(self.prefix, symlinks=os.name != "nt")
        paths = sysconfig.get_paths("venv", {"base": self.prefix, "platbase": self.prefix})
        self.packages, programs = Path(paths["purelib"]), Path(paths["scripts"])
        self.python, self.ukernel = programs / "python", programs / "ukernel"
        self.variables = {k: v for k, v in os.environ.items() if not k.startswith(_INHERITED)} | {
            "PATH": str(programs),
            "JUPYTER_DATA_DIR": str(self.home / "jupyter"),
            "HOMEBREW_PREFIX": str(self.home),
            "PROGRAMFILES": str(self.home),
        }
        for distribution in _required_by(_metadata_of(wheel), extra):
            self._borrow(distribution)
        wanted = f"{wheel}[{extra}]" if extra else wheel
        pip = [sys.executable, "-m", "pip", "--python", self.prefix]
        run(*pip, "install", "--no-index", "--no-compile", wanted, env=self.variables)

    def run(self, *arguments, **variables):
        """A command of ukernel, outside the checkout."""
        environment = self.variables | variables
        return run(self.ukernel, *arguments, check=False, cwd=self.home, env=environment)

    def _borrow(self, distribution):
        inside = {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}
        for name in inside:
            if not (self.packages / name).exists():
                _link(Path(distribution.locate_file(name)), self.packages / name)
        for file in distribution.files:
            shared = [part for part in file.parts if part != ".."]
            if file.parts[0] == ".." and shared[0] in ("share", "etc"):
                copy = self.prefix.joinpath(*shared)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file.locate(), copy)


def _metadata_of(wheel):
    folders = zipfile.Path(wheel).iterdir()
    return metadata.PathDistribution(next(f for f in folders if f.name.endswith(".dist-info")))


def _required_by(root, extra):
    found, waiting = {}, [(root, extra)]
    while waiting:
        distribution, extra = waiting.pop()
        for wanted in map(Requirement, distribution.requires or []):
            if wanted.marker is None or wanted.marker.evaluate({"extra": extra}):
                for key in {(wanted.name, each) for each in ("", *wanted.extras)} - set(found):
                    found[key] = metadata.distribution(wanted.name)
                    waiting.append((found[key], key[1]))
    return {distribution.name: distribution for distribution in found.values()}.values()


def _link(original, link):
    try:
        link.symlink_to(original, original.is_dir())
    except OSError:  # Windows lets only some users make links.
        (shutil.copytree if original.is_dir() else shutil.copy)(original, link)
