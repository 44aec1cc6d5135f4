"""`ukernel lab`, `install-kernel`, `homework` and `book`: the commands that set up a class.

Each needs an optional part of the install, which it imports only once it is known to be there.
"""

import json
import os
import sys
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from ukernel.cli import remedies
from ukernel.cli.doctor import jupyter_findings
from ukernel.cli.lessons import edition_of, file_names, hand_out, lessons
from ukernel.host import lessons_folder, put_scripts_on_path
from ukernel.ir.errors import InvalidRequest
from ukernel.phrases import amount

_SPEC = Path(__file__).parents[1] / "kernel" / "kernelspec" / "kernel.json"


def open_lessons(options: Namespace) -> int:
    _require("lab", "jupyterlab", "ipykernel")
    from jupyterlab.labapp import LabApp

    # Neither PowerShell nor cmd expands ~ for a program.
    folder = Path(options.folder).expanduser().resolve()
    handout = hand_out(folder)
    print(f"The lessons are in {folder}: {len(handout.copied)} new, and none overwritten.")
    if handout.outdated:
        print("This ukernel has a newer edition of:", *handout.outdated, sep="\n  ")
        print(
            "To get one, rename your copy and run this command again."
            " To get them all, name a new folder: ukernel lab DIR"
        )
    for finding in jupyter_findings():
        if finding.remedy:
            print(f"warning: {finding.name}: {finding.detail}. {finding.remedy}", file=sys.stderr)
    if (folder / "nbgrader_config.py").is_file() and (folder / "source").is_dir():
        # The formgrader serves the course in the folder that Jupyter starts in.
        os.chdir(folder)
        put_scripts_on_path()
        print("This folder is a course. To grade, choose Formgrader in the Nbgrader menu.")
    sys.stdout.flush()
    # The address and the token are left to Jupyter: this machine only, and a random token.
    arguments = [f"--ServerApp.root_dir={folder}"]
    if lessons()[0].name in handout.copied:
        arguments.append(f"--LabApp.default_url=/lab/tree/{lessons()[0].name}")
    # Jupyter refuses to start as root unless told, and root is the only user in many containers.
    if sys.platform != "win32" and os.geteuid() == 0:
        arguments.append("--allow-root")
    LabApp.launch_instance(argv=[*arguments, *options.for_jupyter])  # type: ignore[no-untyped-call]
    return 0


def install(options: Namespace) -> int:
    _require("lab", "ipykernel")
    print(f"The ukernel kernel is registered in {install_kernel(prefix=options.prefix)}.")
    return 0


def install_kernel(prefix: str | None = None) -> Path:
    """Write a kernelspec that names this Python by its full path, and return its folder.

    It goes under `prefix` if there is one; else to this user's Jupyter.
    """
    try:
        from jupyter_client.kernelspec import KernelSpecManager
    except ImportError:
        raise InvalidRequest("the kernel needs Jupyter: install ukernel with [lab].") from None

    with TemporaryDirectory() as scratch:
        # Jupyter copies permissions, and those of the scratch folder would shut other users out.
        folder = Path(scratch, "ukernel")
        folder.mkdir()
        spec = json.loads(_SPEC.read_bytes())
        spec["argv"][0] = sys.executable
        (folder / _SPEC.name).write_text(json.dumps(spec, indent=2) + "\n", encoding="utf-8")
        try:
            installed = KernelSpecManager().install_kernel_spec(
                str(folder), "ukernel", user=not prefix, prefix=prefix
            )
        except OSError as error:
            raise InvalidRequest(f"the kernel cannot be installed: {error}.") from None
    return Path(installed)


def homework(options: Namespace) -> int:
    _require("teach", "nbgrader", "jinja2")
    from ukernel.teaching import notebooks
    from ukernel.teaching.variants import BUILT_IN, draw_all
    from ukernel.teaching.worker import why_not_isolated

    if not options.seed.strip():
        raise InvalidRequest("the seed is empty, so anyone could draw the same homework.")
    folder = Path(options.folder)
    files = [*([] if options.only_added else BUILT_IN), *map(Path, options.add)]
    if not files:
        raise InvalidRequest("with --only-added, name a file of problems with --add.")
    notebooks.require_writable(folder)
    problems = draw_all(files, options.seed)
    names = notebooks.export(folder, problems, force=options.force)
    print(f"{folder / 'source'} has {amount(len(problems), 'problem')}, with verified answers, in:")
    print(f"  {' '.join(names)}")
    if b"configure_nbgrader" not in (folder / notebooks.CONFIGURATION_FILE).read_bytes():
        first, *_, last = notebooks.CONFIGURATION.splitlines()
        print(f"Your {notebooks.CONFIGURATION_FILE} is as it was. End it with these lines:")
        print(f"  {first}\n  {last}")
    if any(problem.kind == "write" for problem in problems) and (why := why_not_isolated()):
        print(f"Here, answers in Python will be left for you to grade by hand: {why}.")
    print(f"Next, in {folder}: nbgrader generate_assignment {names[0]}")
    return 0


def book(options: Namespace) -> int:
    _require("teach", "mistune", "pagefind", "pagefind_bin")
    if options.live:
        _require("live", "jupyterlite_core", "jupyter_server", "jupyterlab_widgets", "pip")
    from ukernel.book import live, pages

    if options.folder.endswith(".ipynb"):
        raise InvalidRequest("name the folder for the pages first: ukernel book DIR NOTEBOOK...")
    notebooks = [*map(Path, options.notebooks)] or lessons()
    folder = Path(options.folder)
    if not options.live:
        pages.build(notebooks, folder)
        print(f"Open {folder / 'index.html'}, which links to each lesson and its slides.")
        return 0
    live.require_replaceable(folder)
    pages.build(notebooks, folder, live=True)
    print("Building the live site. The first time, this downloads about 25 MB.", flush=True)
    files = {path.name: path for path in notebooks}
    if not options.notebooks:
        files = {name: lessons_folder() / name for name in file_names()}
    editions = {name: edition_of(name, file.read_bytes()) for name, file in files.items()}
    live.build(files, editions, folder)
    print(f"Put {folder} on any web server. To try it here: python -m http.server -d {folder}")
    return 0


def _require(extra: str, *modules: str) -> None:
    if missing := [module for module in modules if find_spec(module) is None]:
        remedy = remedies.lab_extra() if extra == "lab" else remedies.packages(*missing)
        raise InvalidRequest(
            f"{missing[0]} is not installed: it comes with the extra [{extra}]. {remedy}"
        )
