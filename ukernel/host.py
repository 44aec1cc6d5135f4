"""What differs between hosts: where programs and lessons are, quoting, and the browser."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

# On the live site, Python is Pyodide. It has no threads, and can start no program.
IN_BROWSER = sys.platform == "emscripten"

_HOMEBREW = ("/opt/homebrew", "/usr/local")


def lessons_folder() -> Path:
    """It is inside the package once that is installed, and beside it in a checkout."""
    package = Path(__file__).resolve().parent
    return package / "lessons" if (package / "lessons").is_dir() else package.parent / "notebooks"


def find_program(name: str) -> str | None:
    """The program, or else its newest versioned twin, such as mlir-opt-22.

    It is looked for on PATH, and then where installers leave programs without adding to PATH.
    """
    for folders in (os.get_exec_path(), [str(folder) for folder in _folders_off_path()]):
        for spelling in _spellings(name, folders):
            if found := shutil.which(spelling, path=os.pathsep.join(folders)):
                return found
    return None


def _spellings(name: str, folders: list[str]) -> Iterator[str]:
    yield name
    files = [file for folder in folders for file in _files_in(Path(folder))]
    yield from _newest_first(files, rf"{re.escape(name.removesuffix('.exe'))}-(\d+)(?i:\.exe)?")


def _folders_off_path() -> Iterator[Path]:
    # Jupyter may start the kernel of a conda environment without activating it.
    if in_conda():
        yield Path(sys.prefix, "Library/bin" if sys.platform == "win32" else "bin")
    if sys.platform == "darwin":
        given = os.environ.get("HOMEBREW_PREFIX")
        for prefix in map(Path, [given] if given else _HOMEBREW):
            yield prefix / "bin"
            # Homebrew keeps LLVM off PATH, where it would hide Apple's clang.
            for formula in ("llvm", *_newest_first(_files_in(prefix / "opt"), r"llvm@(\d+)")):
                yield prefix / "opt" / formula / "bin"
    if sys.platform == "win32" and (programs := os.environ.get("PROGRAMFILES")):
        yield from (Path(programs, package, "bin") for package in ("LLVM", "Graphviz"))


def put_scripts_on_path() -> None:
    """As activating this environment would. nbgrader looks for alembic on PATH."""
    import sysconfig

    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])


def in_conda() -> bool:
    return Path(sys.prefix, "conda-meta").is_dir()


def _files_in(folder: Path) -> list[str]:
    try:
        return [file.name for file in folder.iterdir()]
    except OSError:
        return []


def _newest_first(names: list[str], pattern: str) -> list[str]:
    versions = {name: int(match[1]) for name in names if (match := re.fullmatch(pattern, name))}
    return sorted(versions, key=versions.__getitem__, reverse=True)


def split_command(command: str) -> list[str]:
    """The words of a command. Raises ValueError if a quotation mark is not closed."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    if sys.platform == "win32":
        lexer.escape = ""  # A backslash is part of a path.
    return list(lexer)


class Page(Protocol):
    """What the live site does in place of other programs. book/web/worker.js provides it."""

    # The site's own.
    address: str

    def lay_out(self, dot: str) -> str:
        """Graphviz's SVG, or nothing if it fails."""

    def fetch_z3(self) -> bool:
        """Make Z3 importable, if the network allows."""

    def send(self, message: str) -> None:
        """Hand JupyterLab a message of the kernel's, in JSON."""


def page() -> Page:
    """Only if IN_BROWSER."""
    return cast(Page, import_module("ukernel_page"))


def needs_installing(what: str) -> str:
    return f"{what} needs the installed ukernel, since a browser cannot start other programs."
