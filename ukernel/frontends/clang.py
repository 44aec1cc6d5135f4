"""Finds a clang and runs it on one file, in a way that gives the same text on every machine."""

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from ukernel.frontends import store
from ukernel.frontends.store import Job, Output
from ukernel.host import IN_BROWSER, find_program, needs_installing
from ukernel.ir.errors import InvalidRequest
from ukernel.records import record

HEADERS = Path(__file__).parent / "include"
# What debug info and messages call that folder, wherever ukernel is installed.
HEADERS_NAME = "/ukernel/include"
# Older ones write typed pointers, and leave out promises such as noundef.
OLDEST_VERSION = 15
HOW_TO_GET = "Install one with `python -m pip install ziglang`, or put clang on PATH."
_SECONDS = 60
# clang takes options and search paths from the environment, so it gets only what it needs to start.
_NEEDED_VARIABLES = ("PATH", "SYSTEMROOT", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DEVELOPER_DIR")


@record
class Compiler:
    command: tuple[str, ...]
    version: str


def find_compiler() -> Compiler:
    if IN_BROWSER:
        raise InvalidRequest(needs_installing("compiling new or edited C"))
    too_old = ""
    for command in _candidates():
        if (version := _version_of(command)) is None:
            continue
        if int(version.partition(".")[0]) >= OLDEST_VERSION:
            return Compiler(command, version)
        too_old = f" {command[0]} is version {version}, and {OLDEST_VERSION} or later is needed."
    raise InvalidRequest(f"this needs a C compiler, and none was found.{too_old} {HOW_TO_GET}")


def _candidates() -> Iterator[tuple[str, ...]]:
    if clang := find_program("clang"):
        yield (clang,)
    if (package := find_spec("ziglang")) and package.origin:
        # `zig cc` has defaults of its own, and `zig clang` has none.
        yield str(Path(package.origin).with_name("zig")), "clang"


@cache
def _version_of(command: tuple[str, ...]) -> str | None:
    try:
        done = _run([*command, "-dumpversion"])
    except (OSError, subprocess.TimeoutExpired):
        return None
    match = re.match(rb"\d+(\.\d+)*", done.stdout)
    return match[0].decode() if match and done.returncode == 0 else None


def run_clang(arguments: Sequence[str], text: str, name: str, folder: Path | None = None) -> Output:
    """What clang prints for a file of this name and text. It prints IR, and writes no file.

    The lessons' jobs are answered from the store, with no compiler. `folder` is where
    `#include "file.h"` looks. The arguments are trusted: a user's go through `flags.checked`.
    """
    job = Job(tuple(arguments), text, name)
    if folder is not None:
        return run_afresh(job, folder)
    return store.answer(job, run_afresh)


def run_afresh(job: Job, folder: Path | None = None, compiler: Compiler | None = None) -> Output:
    command = [
        *(compiler or find_compiler()).command,
        *("--target=x86_64-unknown-linux-gnu", "-S", "-emit-llvm", "-o", "-"),
        *("-fno-crash-diagnostics", "-fno-color-diagnostics", "-Qunused-arguments"),
        *("-nostdinc", "-isystem", str(HEADERS), f"-ffile-prefix-map={HEADERS}={HEADERS_NAME}"),
        *(("-iquote", str(folder), f"-ffile-prefix-map={folder}=.") if folder else ()),
        *job.arguments,
        # clang would take a name that starts with - or @ for an option.
        f"./{job.name}" if job.name.startswith(("-", "@")) else job.name,
    ]
    with TemporaryDirectory(prefix="ukernel-") as scratch:
        try:
            Path(scratch, job.name).write_bytes(job.text.encode(errors="replace"))
            done = _run(command, scratch)
        except subprocess.TimeoutExpired:
            raise InvalidRequest(f"clang did not finish within {_SECONDS} seconds.") from None
        except OSError as error:
            raise InvalidRequest(f"clang cannot be run: {error.strerror}.") from None
    printed, messages = (
        stream.decode(errors="replace").replace("\r\n", "\n")
        for stream in (done.stdout, done.stderr)
    )
    return Output(done.returncode == 0, printed, messages.replace(str(HEADERS), HEADERS_NAME))


def _run(command: list[str], folder: str | None = None) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(
        command,
        cwd=folder,
        env={name: os.environ[name] for name in _NEEDED_VARIABLES if name in os.environ},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=_SECONDS,
    )
