"""A real compiler as the pass: a tool that reads IR on its standard input and prints IR."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from ukernel.ir.errors import InvalidRequest
from ukernel.syntax import BITCODE_MAGIC, SPIRV_MAGIC

_PATIENCE_SECONDS = 60


def run_tool(command: str, text: str | bytes) -> str:
    """What the command prints for the text. No shell is involved."""
    try:
        name, *arguments = shlex.split(command, posix=os.name != "nt")
    except ValueError:
        raise InvalidRequest(f"{command!r} is not a command, such as 'mlir-opt --cse'.") from None
    try:
        done = subprocess.run(
            [find_tool(name), *arguments],
            input=text.encode() if isinstance(text, str) else text,
            capture_output=True,
            timeout=_PATIENCE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise InvalidRequest(f"{name} gave no answer in {_PATIENCE_SECONDS} seconds.") from None
    except OSError as error:
        raise InvalidRequest(f"{name} could not be started: {error.strerror}.") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()[:2000]
        raise InvalidRequest(f"{name} failed with exit status {done.returncode}.\n{said}".strip())
    if done.stdout.startswith(BITCODE_MAGIC):
        raise InvalidRequest(f"{name} printed bitcode, not text. Give opt the flag -S.")
    if done.stdout.startswith(SPIRV_MAGIC):
        return run_tool("spirv-dis -", done.stdout)
    return done.stdout.decode(errors="replace")


def find_tool(name: str) -> str:
    """The tool, or else its newest versioned twin, such as mlir-opt-22."""
    if path := shutil.which(name):
        return path
    versions = {
        int(match[1])
        for folder in map(Path, os.get_exec_path())
        if os.access(folder, os.R_OK) and folder.is_dir()
        for file in folder.iterdir()
        if (match := re.fullmatch(rf"{re.escape(name)}-(\d+)", file.name))
    }
    if versions and (path := shutil.which(f"{name}-{max(versions)}")):
        return path
    raise InvalidRequest(f"{name} is not installed, or not on PATH.")
