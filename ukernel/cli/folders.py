"""Lists the files under a folder, and accounts for every entry that is not one."""

from __future__ import annotations

import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ukernel.ir.errors import InvalidRequest

_SUFFIXES = (".ll", ".mlir", ".spvasm", ".spv", ".bc")
# macOS and Emacs put these before the name of a file, for data of their own.
_SIDECARS = ("._", ".#")


@dataclass(frozen=True)
class Entry:
    """A file to check, unless it has an `error`, or there is a reason why it is `skipped`."""

    path: Path
    error: InvalidRequest | None = None
    skipped: str = ""


def entries_under(folder: Path) -> Iterator[Entry]:
    """At any depth, in the order of their names. Links are followed."""
    pending, seen = [folder], set(folder.resolve().parents)
    while pending:
        path = pending.pop()
        if path != folder and _is_hidden(path):
            yield Entry(path, skipped="hidden")
            continue
        try:
            mode = path.stat().st_mode
            if stat.S_ISREG(mode):
                yield Entry(path)
            elif not stat.S_ISDIR(mode):
                # To open a pipe or a device could wait forever.
                yield Entry(path, InvalidRequest(f"{path} is neither a file nor a folder."))
            elif (place := path.resolve()) in seen:
                yield Entry(path, skipped="a second way into a folder")
            else:
                seen.add(place)
                pending += sorted(path.iterdir(), reverse=True)
        except FileNotFoundError:
            yield Entry(path, InvalidRequest(f"{path} is a link to something that does not exist."))
        except OSError as error:
            yield Entry(path, InvalidRequest(f"{path} cannot be read: {error.strerror}."))


def _is_hidden(path: Path) -> bool:
    """Such as .git and .DS_Store. A program is checked even if its name begins with a dot."""
    is_program = path.name.lower().endswith(_SUFFIXES) and not path.name.startswith(_SIDECARS)
    return path.name.startswith(".") and not is_program
