"""A real compiler as the pass: a tool that reads IR on its standard input and prints IR."""

import re
import subprocess

from ukernel.host import IN_BROWSER, find_program, needs_installing, split_command
from ukernel.ir.errors import InvalidRequest
from ukernel.syntax import BITCODE_MAGIC, SPIRV_MAGIC

_PATIENCE_SECONDS = 60


def run_tool(command: str, text: str | bytes) -> str:
    """What the command prints for the text. No shell is involved."""
    name, *arguments = words_of(command)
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
        said = _text(done.stderr).strip()[:2000]
        raise InvalidRequest(f"{name} failed with exit status {done.returncode}.\n{said}".strip())
    if done.stdout.startswith(BITCODE_MAGIC):
        raise InvalidRequest(f"{name} printed bitcode, not text. Give opt the flag -S.")
    if done.stdout.startswith(SPIRV_MAGIC):
        return run_tool("spirv-dis -", done.stdout)
    return _text(done.stdout)


def words_of(command: str) -> list[str]:
    """Raises InvalidRequest unless the first names a program that is there."""
    try:
        name, *arguments = split_command(command)
    except ValueError:
        raise InvalidRequest(f"{command!r} is not a command, such as 'mlir-opt --cse'.") from None
    find_tool(name)
    return [name, *arguments]


def is_like_mlir_opt(command: str) -> bool:
    """Such as iree-opt and triton-opt. They verify what they read and what they print."""
    return re.search(r"-opt\b", command.partition(" -")[0]) is not None


def allowing_any_dialect(command: str) -> str:
    """mlir-opt, and the tools that are built like it, need a flag to read an unregistered op."""
    flag = "-allow-unregistered-dialect"
    needs_it = is_like_mlir_opt(command) and flag not in command
    return f"{command} -{flag}" if needs_it else command


def _text(output: bytes) -> str:
    return output.decode(errors="replace").replace("\r\n", "\n")


def find_tool(name: str) -> str:
    if IN_BROWSER:
        raise InvalidRequest(needs_installing(f"running {name}"))
    if path := find_program(name):
        return path
    raise InvalidRequest(f"{name} is not installed, or not on PATH. `ukernel doctor` may help.")
