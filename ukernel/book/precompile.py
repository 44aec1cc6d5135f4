"""Runs inside Pyodide as the site is built, and writes bytecode for what a lesson imports.

Otherwise each kernel would compile all that as it starts. Only Python itself can write the
bytecode of its version, and modules that no lesson imports stay as source, which is smaller.
"""

import py_compile
import sys
from importlib import import_module
from importlib.util import cache_from_source
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

_IMPORTED = (
    "ukernel.kernel.browser",
    "ipywidgets",
    "graphviz",
    "numpy.random",
    "numpy.ma",
    "pygments.lexers.python",
    "z3",
    "tarfile",
    "gzip",
)


def _compile(source: Path, target: str, shown_as: str) -> None:
    mode = py_compile.PycInvalidationMode.UNCHECKED_HASH
    py_compile.compile(str(source), target, shown_as, doraise=True, invalidation_mode=mode)


def main(build: Path) -> None:
    sys.path += [str(build / part) for part in ("libraries", "ukernel", "z3")]
    for name in _IMPORTED:
        import_module(name)
    from IPython.core.interactiveshell import InteractiveShell

    InteractiveShell.instance().run_cell("pass")  # type: ignore[no-untyped-call]
    files = {Path(getattr(each, "__file__", None) or "") for each in [*sys.modules.values()]}
    files.update(build.glob("ukernel/**/*.py"))
    sources = sorted(file for file in files if file.suffix == ".py")
    for source in sources:
        if source.is_relative_to(build):
            _compile(source, cache_from_source(source), source.name)

    library = next(Path(entry) for entry in sys.path if entry.endswith(".zip"))
    with ZipFile(library) as old, ZipFile(build / "stdlib.zip", "w", ZIP_DEFLATED) as new:
        for entry in old.infolist():
            text = old.read(entry)
            if library / entry.filename in sources:
                Path("module.py").write_bytes(text)
                _compile(Path("module.py"), "module.pyc", str(library / entry.filename))
                entry.filename += "c"
                text = Path("module.pyc").read_bytes()
            new.writestr(entry, text)


if __name__ == "__main__":
    main(Path("/build"))
