"""`ukernel doctor`: what is installed, what is not, and how to get it.

Nothing that is examined is imported at the top of this file, since any of it may be broken.
"""

import json
import platform
import re
import subprocess
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from ukernel.cli import remedies
from ukernel.cli.lessons import lessons
from ukernel.host import find_program, lessons_folder
from ukernel.records import record

_PATIENCE_SECONDS = 120
# The release whose IR we read and write.
_LLVM_RELEASE = 22
_REINSTALL = "Install ukernel again, with pip's --force-reinstall."
_REGISTER = "Run: ukernel install-kernel"
_TOOLS = {
    "opt": remedies.LLVM,
    "mlir-opt": remedies.MLIR,
    "mlir-translate": remedies.MLIR,
    "spirv-dis": remedies.SPIRV_TOOLS,
}


@record
class Finding:
    name: str
    detail: str
    remedy: str = ""  # Empty if all is well.


Examination = Callable[[], Finding]


class _Failure(Exception):
    """A program did not run to its end, and the message says why."""


def doctor(options: Namespace) -> int:
    print(f"ukernel {version_of('ukernel')} on {platform.system()} {platform.machine()}")
    print(f"Python {platform.python_version()} at {sys.executable}")
    interpreter = _section("The interpreter and the command line", _interpreter(), "✗")
    course = _section("The lessons", _course(), "✗")
    _section("Optional: C of your own, beyond that of the lessons", [_c_compiler], "-")
    tools = [partial(_tool, name, software) for name, software in _TOOLS.items()]
    _section("Optional: real tools as passes, and SPIR-V binaries", tools, "-")
    nbgrader, mistune = (partial(_package, name, name, name) for name in ("nbgrader", "mistune"))
    teaching: list[Examination] = [nbgrader, _formgrader, mistune, _isolation]
    _section("Optional: homework and the book, for instructors", teaching, "-")
    if not interpreter:
        print("\nukernel does not work until what is marked ✗ is mended.")
        return 2
    if not course:
        print("\nThe command line works. The lessons need what is marked ✗.")
        return 1
    print("\nEverything that the lessons need is here. Start them with: ukernel lab")
    return 0


def _section(title: str, examinations: Sequence[Examination], sign_of_lack: str) -> bool:
    print(f"\n{title}", flush=True)
    with ThreadPoolExecutor() as pool:
        findings = list(pool.map(lambda examine: examine(), examinations))
    for finding, following in zip(findings, [*findings[1:], None], strict=True):
        print(f"  {sign_of_lack if finding.remedy else '✓'} {finding.name:15} {finding.detail}")
        if finding.remedy and (following is None or following.remedy != finding.remedy):
            print(f"      {finding.remedy}")
    return not any(finding.remedy for finding in findings)


def _interpreter() -> list[Examination]:
    return [
        partial(_package, "NumPy", "numpy", "numpy", "numpy.bitwise_count(3)"),
        partial(_package, "Z3", "z3-solver", "z3", "z3.Solver().check()"),
        partial(_package, "graphviz", "graphviz", "graphviz", "graphviz.Digraph()"),
    ]


def _course() -> list[Examination]:
    extra = remedies.lab_extra()
    return [
        partial(_package, "JupyterLab", "jupyterlab", "jupyterlab.labapp", if_missing=extra),
        partial(_package, "ipykernel", "ipykernel", "ipykernel.kernelapp", if_missing=extra),
        partial(_package, "ipywidgets", "ipywidgets", "ipywidgets", if_missing=extra),
        _kernelspec,
        _highlighting,
        _widgets,
        _pictures,
        _notebooks,
    ]


def _c_compiler() -> Finding:
    from ukernel.frontends.clang import OLDEST_VERSION, find_compiler
    from ukernel.ir.errors import InvalidRequest

    try:
        compiler = find_compiler()
    except InvalidRequest:
        lack = f"none of version {OLDEST_VERSION} or later"
        return Finding("clang", lack, remedies.packages("ziglang"))
    return Finding("clang", f"{compiler.version} at {compiler.command[0]}")


def _formgrader() -> Finding:
    if find_spec("nbgrader") is None:
        return Finding("formgrader", "needs nbgrader", remedies.packages("nbgrader"))
    try:
        _output_of(sys.executable, "-X", "utf8", "-P", "-m", "ukernel.cli.formgrader_probe")
    except _Failure as failure:
        remedy = remedies.packages("nbgrader", again=True)
        if "not enabled" in str(failure):
            remedy = f"Run: jupyter server extension enable {str(failure).split()[0]}"
        return Finding("formgrader", str(failure), remedy)
    return Finding("formgrader", "nbgrader's server extensions load")


def _isolation() -> Finding:
    from ukernel.teaching.worker import why_not_isolated

    if not (why := why_not_isolated()):
        return Finding("isolation", "answers in Python run under Landlock and seccomp")
    remedy = "Until there is some, answers in Python are left for you to grade by hand."
    if sys.platform == "linux" and not (find_spec("landlock") and find_spec("pyseccomp")):
        remedy = remedies.packages("landlock", "pyseccomp")
    return Finding("isolation", why, remedy)


def jupyter_findings() -> list[Finding]:
    """What JupyterLab would start without, and never mention. These take no time."""
    return [_kernelspec(), _highlighting(), _widgets()]


def _package(name: str, package: str, module: str, use: str = "", if_missing: str = "") -> Finding:
    """It is tried in a process of its own, which a broken library may bring down."""
    if find_spec(module.partition(".")[0]) is None:
        return Finding(name, "not installed", if_missing or remedies.packages(package))
    try:
        _output_of(sys.executable, "-X", "utf8", "-P", "-c", f"import {module}\n{use}")
    except _Failure as failure:
        return Finding(name, f"does not work: {failure}", remedies.packages(package, again=True))
    return Finding(name, version_of(package))


def _kernelspec() -> Finding:
    found = partial(Finding, "kernelspec")
    if (places := _jupyter_folders("kernels")) is None:
        return found("needs Jupyter", remedies.lab_extra())
    if (file := _first_file(places, "ukernel/kernel.json")) is None:
        return found("Jupyter does not know the ukernel kernel", _REGISTER)
    replace = f"Delete {file.parent}. If the kernel is then unknown, run: ukernel install-kernel"
    try:
        python = str(json.loads(file.read_bytes())["argv"][0])
    except (OSError, ValueError, LookupError, TypeError):
        return found(f"{file} cannot be read", replace)
    if not _is_this_python(python):
        return found(f"starts {python}, which is not this Python", replace)
    return found(str(file.parent))


def _is_this_python(program: str) -> bool:
    # Jupyter replaces the bare name with its own Python.
    if program in ("python", "python3"):
        return True
    # By the folder, since the programs of all virtual environments are links to the same one.
    path = Path(program)
    return path.exists() and path.parent.samefile(Path(sys.executable).parent)


def _highlighting() -> Finding:
    return _extension("highlighting", "ukernel-jupyterlab", _REINSTALL)


def _widgets() -> Finding:
    remedy = remedies.packages("jupyterlab_widgets", again=True)
    if find_spec("ipywidgets") is None:
        remedy = remedies.lab_extra()
    return _extension("widgets", "@jupyter-widgets/jupyterlab-manager", remedy)


def _extension(name: str, extension: str, remedy: str) -> Finding:
    if (places := _jupyter_folders("labextensions")) is None:
        return Finding(name, "needs Jupyter", remedies.lab_extra())
    if (file := _first_file(places, f"{extension}/package.json")) is None:
        return Finding(name, f"JupyterLab does not have the extension {extension}", remedy)
    try:
        (file.parent / json.loads(file.read_bytes())["jupyterlab"]["_build"]["load"]).stat()
    except (OSError, ValueError, LookupError, TypeError):
        return Finding(name, f"the extension in {file.parent} is incomplete", remedy)
    return Finding(name, str(file.parent))


def _jupyter_folders(kind: str) -> list[str] | None:
    """Where Jupyter looks, in its order. None if there is no Jupyter that can be asked."""
    try:
        from jupyter_core.paths import jupyter_path

        return jupyter_path(kind)
    except Exception:
        return None


def _first_file(folders: list[str], name: str) -> Path | None:
    for folder in folders:
        with suppress(OSError):
            if Path(folder, name).is_file():
                return Path(folder, name)
    return None


def _pictures() -> Finding:
    bundled = find_spec("pygraphviz") and f"pygraphviz {version_of('pygraphviz')}"
    engines = [engine for engine in (find_program("dot"), bundled) if engine]
    remedy = remedies.software(remedies.GRAPHVIZ)
    if not engines:
        return Finding("pictures", "there is no Graphviz, so graphs are shown as text", remedy)
    try:
        from ukernel.views.graphs.layout import lay_out

        lay_out("digraph { a -> b }")
    except Exception as error:
        return Finding("pictures", _last_line(str(error)), remedy)
    return Finding("pictures", f"drawn by {', or else '.join(engines)}")


def _notebooks() -> Finding:
    if not lessons():
        return Finding("notebooks", f"there are none in {lessons_folder()}", _REINSTALL)
    return Finding("notebooks", f"{len(lessons())} in {lessons_folder()}")


def _tool(name: str, software: remedies.Software) -> Finding:
    if (path := find_program(name)) is None:
        return Finding(name, "not installed", remedies.software(software))
    try:
        version = re.search(r"(\d+)\.\d[\d.]*", _output_of(path, "--version"))
    except _Failure as failure:
        return Finding(name, f"{path} does not work: {failure}", remedies.software(software))
    if version and software is not remedies.SPIRV_TOOLS and int(version[1]) < _LLVM_RELEASE:
        remedy = (
            f"It may reject current IR. Give --with a newer one, such as {name}-{_LLVM_RELEASE}."
        )
        return Finding(name, f"{version[0]} at {path}, older than {_LLVM_RELEASE}", remedy)
    return Finding(name, f"{version[0]} at {path}" if version else path)


def _output_of(*command: str) -> str:
    try:
        done = subprocess.run(command, input=b"", capture_output=True, timeout=_PATIENCE_SECONDS)
    except subprocess.TimeoutExpired:
        raise _Failure(f"no answer in {_PATIENCE_SECONDS} seconds") from None
    except OSError as error:
        raise _Failure(error.strerror) from None
    if done.returncode:
        said = _last_line(done.stderr.decode(errors="replace"))
        raise _Failure(said or f"it ended with exit status {done.returncode}")
    return done.stdout.decode(errors="replace")


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2][:200]


def version_of(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "of an unknown version"
