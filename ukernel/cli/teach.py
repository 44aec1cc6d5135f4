"""`ukernel homework` and `ukernel book`: the commands for instructors."""

from __future__ import annotations

from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path

from ukernel.cli import remedies
from ukernel.cli.lessons import lessons
from ukernel.ir.errors import InvalidRequest


def homework(options: Namespace) -> int:
    _require("nbgrader", "jinja2")
    from ukernel.notation.phrases import amount
    from ukernel.teaching.export import CONFIGURATION, CONFIGURATION_FILE, export, require_writable
    from ukernel.teaching.variants import BUILT_IN, draw_all
    from ukernel.teaching.worker import why_not_isolated

    if not options.seed.strip():
        raise InvalidRequest("the seed is empty, so anyone could draw the same homework.")
    folder = Path(options.folder)
    files = [*([] if options.only_added else BUILT_IN), *map(Path, options.add)]
    if not files:
        raise InvalidRequest("with --only-added, name a file of problems with --add.")
    require_writable(folder)
    problems = draw_all(files, options.seed)
    names = export(folder, problems, force=options.force)
    print(f"{folder / 'source'} has {amount(len(problems), 'problem')}, with verified answers, in:")
    print(f"  {' '.join(names)}")
    if b"configure_nbgrader" not in (folder / CONFIGURATION_FILE).read_bytes():
        first, *_, last = CONFIGURATION.splitlines()
        print(f"Your {CONFIGURATION_FILE} is as it was. End it with these lines:")
        print(f"  {first}\n  {last}")
    if any(problem.kind == "write" for problem in problems) and (why := why_not_isolated()):
        print(f"Here, answers in Python will be left for you to grade by hand: {why}.")
    print(f"Next, in {folder}: nbgrader generate_assignment {names[0]}")
    return 0


def book(options: Namespace) -> int:
    _require("mistune")
    from ukernel.book.pages import build

    if options.folder.endswith(".ipynb"):
        raise InvalidRequest("name the folder for the pages first: ukernel book DIR NOTEBOOK...")
    notebooks = [*map(Path, options.notebooks)] or lessons()
    build(notebooks, Path(options.folder))
    print(f"Open {Path(options.folder, 'index.html')}, which links to each lesson and its slides.")
    return 0


def _require(*packages: str) -> None:
    if missing := [package for package in packages if find_spec(package) is None]:
        raise InvalidRequest(
            f"{missing[0]} is not installed: it comes with the extra [teach]. "
            + remedies.packages(*missing)
        )
