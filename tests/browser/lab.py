"""Drives a real JupyterLab, served on 127.0.0.1, from Chromium."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 120_000
expect.set_options(timeout=60_000)

_JUPYTERLAB = (sys.executable, "-m", "jupyterlab", "--allow-root", "--ip=127.0.0.1")
_SERVER_FLAGS = [
    "--no-browser",
    "--ServerApp.port_retries=0",
    "--LabApp.expose_app_in_browser=True",
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]
_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    # Otherwise cells that are scrolled out of sight are not in the page.
    "notebook-extension/tracker": {"windowingMode": "none"},
    "completer-extension/manager": {"providerTimeout": PATIENCE_MS},
    "docmanager-extension/plugin": {"autosave": False},
}


@dataclass(frozen=True)
class Server:
    url: str
    token: str
    folder: Path
    pid: int


@contextmanager
def serve(folder, dark=False, launcher=_JUPYTERLAB, environment=os.environ):
    """A server for the notebooks in a folder. It trusts none, and keeps no settings."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with TemporaryDirectory() as home, Path(home, "log").open("w+") as log:
        command = [*launcher, *_SERVER_FLAGS, f"--port={port}"]
        environment = environment | _private_home(Path(home), dark)
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        try:
            info = _wait_for(process, port, Path(home))
            yield Server(f"http://127.0.0.1:{port}", info["token"], Path(folder), info["pid"])
        finally:
            process.terminate()
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()


def _private_home(home, dark):
    theme = {"apputils-extension/themes": {"theme": f"JupyterLab {'Dark' if dark else 'Light'}"}}
    for plugin, settings in (_SETTINGS | theme).items():
        file = home / "settings/@jupyterlab" / f"{plugin}.jupyterlab-settings"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(settings))
    return {
        "JUPYTERLAB_SETTINGS_DIR": str(home / "settings"),
        "JUPYTERLAB_WORKSPACES_DIR": str(home / "workspaces"),
        "JUPYTER_CONFIG_DIR": str(home / "config"),
        "JUPYTER_DATA_DIR": str(home / "data"),
        "JUPYTER_RUNTIME_DIR": str(home / "runtime"),
        "IPYTHONDIR": str(home / "ipython"),
    }


def _wait_for(process, port, home):
    """What the server says about itself, once it listens."""
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe, suppress(ValueError):
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                for file in home.glob("runtime/jpserver-*.json"):
                    return json.loads(file.read_bytes())
        time.sleep(0.2)
    raise RuntimeError(f"JupyterLab did not start:\n{(home / 'log').read_text()}")


@contextmanager
def open_lab(server, chromium, width=1100, height=1400, zoom=1):
    """JupyterLab in a window of so many pixels, with its file browser closed."""
    flags = ["--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        try:
            viewport = {"width": round(width / zoom), "height": round(height / zoom)}
            page = browser.new_page(viewport=viewport, device_scale_factor=zoom)
            page.set_default_timeout(PATIENCE_MS)
            # A shared workspace would open again what the last page had open, dialogs and all.
            page.goto(f"{server.url}/lab/workspaces/{uuid4().hex}?token={server.token}")
            page.wait_for_function("window.jupyterapp !== undefined")
            page.evaluate("jupyterapp.restored.then(() => jupyterapp.shell.collapseLeft())")
            page.locator("#jupyterlab-splash").wait_for(state="detached")
            yield page
        finally:
            browser.close()


class Notebook:
    """A notebook, open in JupyterLab. Cells are counted from 0, Markdown included."""

    def __init__(self, page, name, kernel=True):
        self.page = page
        self._panel = page.evaluate_handle(
            """async ([path, kernel]) => {
                const kernelPreference = kernel ? {} : {shouldStart: false, canStart: false};
                const panel = await jupyterapp.commands.execute(
                    'docmanager:open', {path, factory: 'Notebook', kernelPreference});
                await panel.context.ready;
                await panel.revealed;
                return panel;
            }""",
            [name, kernel],
        )
        self.root = page.locator(f'[id="{self._panel.evaluate("panel => panel.id")}"]')
        self.cells = self.root.locator(".jp-Cell")
        # Commands go to this one.
        self._until("jupyterapp.shell.currentWidget === panel")
        self._until("panel.content.widgets.every(cell => !cell.isPlaceholder())")
        if kernel:
            self.wait_until_idle()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._panel.evaluate(
            "async panel => { await panel.sessionContext.shutdown(); panel.dispose(); }"
        )

    def sources(self):
        return self._panel.evaluate(
            "panel => panel.content.widgets.map(cell => cell.model.sharedModel.getSource())"
        )

    def is_trusted(self):
        return self._panel.evaluate(
            "panel => [...panel.model.cells].some(cell => cell.type === 'code' && cell.trusted"
            " && cell.outputs.length)"
        )

    def find(self, pattern):
        """The first cell whose source matches."""
        return next(at for at, text in enumerate(self.sources()) if re.search(pattern, text))

    def write(self, index, source):
        self._panel.evaluate(
            "(panel, [at, text]) => panel.content.widgets[at].model.sharedModel.setSource(text)",
            [index, source],
        )

    def start(self, index):
        """Run a cell without waiting for it."""
        self._select(index)
        self.page.evaluate("() => { jupyterapp.commands.execute('notebook:run-cell'); }")

    def run(self, index):
        self._select(index)
        self.command("notebook:run-cell")
        return self.output(index)

    def run_all(self):
        self.command("notebook:run-all-cells")
        self.wait_until_idle()

    def save(self):
        self._panel.evaluate("panel => panel.context.save()")

    def close(self):
        """Close the tab, and leave the kernel running."""
        self._panel.evaluate("panel => panel.dispose()")

    def restart(self):
        self._panel.evaluate("panel => panel.sessionContext.restartKernel()")
        self.wait_until_idle()

    def is_dirty(self):
        return self._panel.evaluate("panel => panel.model.dirty")

    def command(self, name):
        self.page.evaluate("name => jupyterapp.commands.execute(name).then(() => null)", name)

    def output(self, index):
        return self.cells.nth(index).locator(".jp-OutputArea").first

    def wait_until_idle(self):
        self._until("panel.sessionContext.session?.kernel?.status === 'idle'")

    def _select(self, index):
        self._panel.evaluate(
            "(panel, at) => { panel.content.deselectAll(); panel.content.activeCellIndex = at; }",
            index,
        )

    def _until(self, condition):
        self.page.wait_for_function(f"panel => {condition}", arg=self._panel, polling=100)
