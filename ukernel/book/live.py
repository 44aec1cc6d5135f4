"""Writes the live site: JupyterLite, with the notebooks and a kernel that runs in the browser."""

import json
import shutil
import sys
from collections.abc import Mapping
from hashlib import sha256
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from ukernel.api.links import PLAYGROUND
from ukernel.book.runtime import run, write_runtime
from ukernel.ir.errors import InvalidRequest

FOLDER = "live"
_HERE = Path(__file__).parent
_KERNELSPEC = _HERE.parent / "kernel" / "kernelspec" / "kernel.json"
# It marks a folder as ours to replace.
_MARK = "built-by-ukernel.txt"
_SETTINGS = {
    # web/saving.js saves each change, and minds what other tabs have saved, with no dialog.
    "@jupyterlab/docmanager-extension:plugin": {"autosave": False, "lastModifiedCheckMargin": 1e15},
    # There is only one kernel to choose, and closing a notebook should free its memory.
    "@jupyterlab/notebook-extension:tracker": {
        "autoStartDefaultKernel": True,
        "kernelShutdown": True,
    },
    "@jupyterlab/apputils-extension:notification": {"fetchNews": "false"},
}


def address_of(notebook: str) -> str:
    """Relative to the book's pages."""
    return f"{FOLDER}/lab/index.html?path={quote(notebook)}"


def require_replaceable(folder: Path) -> None:
    site = folder / FOLDER
    if site.exists() and not (site / _MARK).exists() and (site.is_file() or any(site.iterdir())):
        raise InvalidRequest(f"{site} is not a site of ukernel's, so nothing was written.")


def build(files: Mapping[str, Path], editions: Mapping[str, str], folder: Path) -> None:
    """`files` and `editions` are by the names that students see. A failure leaves the old site."""
    try:
        with TemporaryDirectory(prefix="ukernel-") as temporary:
            site = _new_site(files, editions, Path(temporary).resolve())
            if (folder / FOLDER).exists():
                shutil.rmtree(folder / FOLDER)
            shutil.copytree(site, folder / FOLDER)
    except OSError as error:
        raise InvalidRequest(f"the site cannot be put in {folder}: {error}.") from None


def _new_site(files: Mapping[str, Path], editions: Mapping[str, str], scratch: Path) -> Path:
    source, site = scratch / "source", scratch / "site"
    runtime = write_runtime(scratch / "extra", scratch)
    for name, file in {PLAYGROUND: _HERE / PLAYGROUND, **files}.items():
        (copy := source / "files" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    kernelspec = json.loads(_KERNELSPEC.read_bytes())
    configuration = {
        "appName": "ukernel",
        "defaultKernelName": "ukernel",
        "exposeAppInBrowser": True,
        "showLoadingIndicator": True,
        "disabledExtensions": [
            # It serves other kernels, and ours needs none.
            "@jupyterlite/application-extension:service-worker-manager",
            # web/starting.js takes its place.
            "@jupyterlab/notebook-extension:cell-executor",
        ],
        "ukernel": {
            "editions": editions,
            "kernelspec": {key: kernelspec[key] for key in ("display_name", "language")},
            "playground": PLAYGROUND,
            "runtime": runtime,
        },
    }
    lite = {"jupyter-lite-schema-version": 0, "jupyter-config-data": configuration}
    _write_json(source / "jupyter-lite.json", lite)
    _write_json(source / "overrides.json", _SETTINGS)
    extensions = [_highlighter(), _installed_extension("jupyterlab_widgets"), _ours(scratch)]
    options = {
        # Not the app called repl, which runs the Python that its address holds.
        "apps": ["lab"],
        "federated_extensions": [*map(str, extensions)],
        "ignore_sys_prefix": True,
        "no_sourcemaps": True,
        "output_dir": str(site),
    }
    _write_json(source / "jupyter_lite_config.json", {"LiteBuildConfig": options})
    run("JupyterLite", [sys.executable, "-m", "jupyterlite_core", "build"], source)
    shutil.copytree(scratch / "extra", site, dirs_exist_ok=True)
    _add_first_script(site / "lab" / "index.html", _HERE / "fresh.js")
    (site / _MARK).write_text("`ukernel book --live` replaces this folder.\n", encoding="utf-8")
    return site


def _add_first_script(page: Path, script: Path) -> None:
    """An extension would come too late: JupyterLite fetches its settings before it loads any."""
    head, tag, rest = page.read_bytes().partition(b"<script>")
    page.write_bytes(head + tag + script.read_bytes() + b"</script>" + tag + rest)


def _highlighter() -> Path:
    in_checkout = _HERE.parents[1] / "extension" / "built"
    return in_checkout if in_checkout.is_dir() else _installed_extension("ukernel")


def _installed_extension(package: str) -> Path:
    files = distribution(package).files or []
    manifests = (f for f in files if f.name == "package.json" and "labextensions" in f.parts)
    return Path(next(manifests).locate()).resolve().parent


def _ours(scratch: Path) -> Path:
    """web/ as an extension. Its folder's name changes with it, so no browser mixes two editions."""
    code = b"".join(file.read_bytes() for file in sorted(_HERE.glob("web/*.js")))
    extension, static = scratch / "ukernel-live", f"static/{sha256(code).hexdigest()[:12]}"
    shutil.copytree(_HERE / "web", extension / static)
    entry = {"load": f"{static}/entry.js", "extension": "./extension"}
    manifest = {"name": extension.name, "version": "0.0.0", "jupyterlab": {"_build": entry}}
    _write_json(extension / "package.json", manifest)
    return extension


def _write_json(path: Path, content: object) -> None:
    path.write_text(json.dumps(content), encoding="utf-8")
