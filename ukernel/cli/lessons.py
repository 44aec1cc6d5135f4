"""Hands the lessons to a learner. A file that is already in their folder is never written."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ukernel.host import lessons_folder
from ukernel.ir.errors import InvalidRequest

# Which edition of each file was handed out. The copy cannot tell, since the learner changes it.
_RECORD = ".ukernel-editions.json"


@dataclass
class Handout:
    copied: list[str] = field(default_factory=list)
    # The learner's copies of these were made from another edition than the installed one.
    outdated: list[str] = field(default_factory=list)


def lessons() -> list[Path]:
    return sorted(lessons_folder().glob("*.ipynb"))


def hand_out(folder: Path) -> Handout:
    """Copy what the folder lacks: the notebooks, and any file that lies with them."""
    if not lessons():
        raise InvalidRequest(f"there are no lessons in {lessons_folder()}. Install ukernel again.")
    handout, editions = Handout(), _recorded_editions(folder)
    try:
        for name in file_names():
            content = (lessons_folder() / name).read_bytes()
            edition = edition_of(name, content)
            if _create(folder / name, content):
                handout.copied.append(name)
                editions[name] = edition
            elif editions.get(name, edition) != edition:
                handout.outdated.append(name)
    except OSError as error:
        raise InvalidRequest(f"the lessons cannot be put in {folder}: {error.strerror}.") from None
    finally:
        if handout.copied:
            with suppress(OSError):
                (folder / _RECORD).write_bytes(json.dumps(editions, indent=1).encode())
    return handout


def file_names() -> list[str]:
    files = (
        file.relative_to(lessons_folder()) for file in lessons_folder().rglob("*") if file.is_file()
    )
    return sorted(f.as_posix() for f in files if not any(p.startswith(".") for p in f.parts))


def _create(path: Path, content: bytes) -> bool:
    """Write the file, unless something has its name."""
    if path.is_symlink() or path.exists():
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("xb")
    try:
        with file:
            file.write(content)
    except BaseException:
        # Half a lesson would pass for the learner's work from then on.
        path.unlink()
        raise
    return True


def edition_of(name: str, content: bytes) -> str:
    """Stored outputs do not count, since running the learner's copy brings them up to date."""
    if name.endswith(".ipynb"):
        cells = json.loads(content)["cells"]
        content = json.dumps(["".join(cell["source"]) for cell in cells]).encode()
    return hashlib.sha256(content).hexdigest()[:16]


def _recorded_editions(folder: Path) -> dict[str, str]:
    try:
        return dict(json.loads((folder / _RECORD).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
