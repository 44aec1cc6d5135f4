"""Fetches and packs what runs in the browser: Python, its libraries, Z3, Graphviz and ukernel.

pip and npm do the fetching, so their own settings say from where, and they keep what they fetched.
"""

import gzip
import io
import shutil
import subprocess
import sys
import tarfile
from hashlib import sha256
from pathlib import Path

from ukernel.host import find_program
from ukernel.ir.errors import InvalidRequest

_HERE = Path(__file__).parent
# These four must agree: a release of Pyodide has one Python, and takes wheels of one platform.
_PYODIDE = "314.0.8"
_PYTHON = "3.14"
_PLATFORM = "pyemscripten_2026_0_wasm32"
_Z3 = "z3-solver==5.3.3.0"
_GRAPHVIZ = "3.31.0"

_PYODIDE_FILES = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "pyodide-lock.json")
_SITE_PACKAGES = f"lib/python{_PYTHON}/site-packages"
# Tests, headers and the like, which are a third of the wheels.
_UNUSED = ("tests", "include", "bin", "f2py", "*.pyi", "*.a", "libz3.so.*")
_UNUSED_OF_OURS = ("__pycache__", "lessons", "book", "cli", "hub", "problems")


def write_runtime(site: Path, scratch: Path) -> dict[str, str]:
    """Returns where in the site each part is, by the name that web/worker.js knows it by.

    A file's name changes with its content, so that no browser mixes two editions.
    """
    npm, node = _node_program("npm"), _node_program("node")
    run("npm", [npm, "pack", f"pyodide@{_PYODIDE}", f"@viz-js/viz@{_GRAPHVIZ}"], scratch)
    pyodide = _unpacked(scratch / f"pyodide-{_PYODIDE}.tgz")
    graphviz = _unpacked(scratch / f"viz-js-viz-{_GRAPHVIZ}.tgz")
    _install(scratch / "libraries", "--requirement", str(_HERE / "wheels.txt"))
    _install(scratch / "z3", _Z3)
    ignore = shutil.ignore_patterns(*_UNUSED_OF_OURS)
    shutil.copytree(_HERE.parent, scratch / "ukernel" / "ukernel", ignore=ignore)
    script = str(_HERE / "precompile.mjs")
    run("Pyodide", [node, script, str(pyodide / "pyodide.mjs"), str(scratch)], scratch)

    folder = f"runtime/pyodide-{_PYODIDE}"
    (site / folder).mkdir(parents=True)
    for name in _PYODIDE_FILES:
        # Not every server knows that .mjs is JavaScript.
        shutil.copyfile(pyodide / name, site / folder / name.replace(".mjs", ".js"))
    parts = {
        "graphviz.js": (graphviz / "dist" / "viz.js").read_bytes(),
        "stdlib.zip": (scratch / "stdlib.zip").read_bytes(),
        # Some servers would unpack a file called .gz on the way.
        **{f"{name}.bin": _archive(scratch / name) for name in ("libraries", "ukernel", "z3")},
    }
    places = {"pyodide": f"{folder}/"}
    for name, content in parts.items():
        part, _, suffix = name.partition(".")
        places[part] = f"runtime/{part}-{sha256(content).hexdigest()[:12]}.{suffix}"
        (site / places[part]).write_bytes(content)
    return places


def run(tool: str, command: list[str], folder: Path) -> None:
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        said = "\n".join(done.stderr.decode(errors="replace").strip().splitlines()[-12:])
        raise InvalidRequest(f"the site was not built, since {tool} failed:\n{said}")


def _node_program(name: str) -> str:
    if path := find_program(name):
        return path
    raise InvalidRequest(
        f"building the live site needs Node.js, and its {name} is not on PATH."
        " Pyodide and Graphviz for the browser are published only through npm."
    )


def _unpacked(package: Path) -> Path:
    with tarfile.open(package) as archive:
        archive.extractall(package.with_suffix(""), filter="data")
    return package.with_suffix("") / "package"


def _install(folder: Path, *requirements: str) -> None:
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", "--no-user"]
    for_pyodide = ["--only-binary=:all:", f"--platform={_PLATFORM}", f"--python-version={_PYTHON}"]
    # pip would hold the wheels against the Python that runs it.
    for_pyodide.append("--ignore-requires-python")
    run("pip", [*pip, *for_pyodide, f"--target={folder}", *requirements], folder.parent)
    for path in [path for pattern in _UNUSED for path in folder.rglob(pattern)]:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _archive(folder: Path) -> bytes:
    """The same files give the same bytes, so a new edition leaves most in the browser's cache."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            entry = tarfile.TarInfo(f"{_SITE_PACKAGES}/{path.relative_to(folder).as_posix()}")
            entry.size = path.stat().st_size
            archive.addfile(entry, io.BytesIO(path.read_bytes()))
    return gzip.compress(packed.getvalue(), compresslevel=6, mtime=0)
