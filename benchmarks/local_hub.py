"""A real JupyterHub on 127.0.0.1 with the shipped configuration, for the benchmark and the tests.

It needs no root: all users share the account that runs it, and have homes in a temporary folder.
"""

from __future__ import annotations

import getpass
import json
import os
import secrets
import socket
import sys
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil
import requests
import websocket

SHIPPED = Path(__file__).parent.parent / "deploy" / "jupyterhub_config.py"
INSTRUCTOR = getpass.getuser().lower()
_PATIENCE_SECONDS = 300
_WITHOUT_ACCOUNTS = """
from jupyterhub.spawner import SimpleLocalProcessSpawner
from traitlets.utils.importstring import import_item

class Spawner(import_item(c.JupyterHub.spawner_class), SimpleLocalProcessSpawner):
    pass

c.JupyterHub.spawner_class = Spawner
c.SimpleLocalProcessSpawner.home_dir_template = {folder!r} + "/{{username}}"
c.Spawner.environment.update({{"TMPDIR": {folder!r}}})
c.Spawner.args = ["--allow-root"]
c.JupyterHub.authenticator_class = "null"
c.JupyterHub.bind_url, c.JupyterHub.hub_bind_url, c.ConfigurableHTTPProxy.api_url = {urls!r}
c.JupyterHub.services = [dict(name="driver", api_token={token!r})]
c.JupyterHub.load_roles = [
    dict(name="driver", services=["driver"], scopes=["admin:users", "admin:servers", "tokens"])
]
"""


def wait_until(condition: Callable[[], Any]) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.2)


@dataclass(frozen=True)
class Client:
    url: str
    token: str

    def ask(self, method: str, path: str, body: object = None) -> Any:
        response = self.request(method, path, body)
        response.raise_for_status()
        with suppress(ValueError):
            return response.json()
        return response.text

    def request(self, method: str, path: str, body: object = None) -> requests.Response:
        with requests.Session() as session:
            # A proxy that the environment names has no business with loopback.
            session.trust_env = False
            session.headers["Authorization"] = f"token {self.token}"
            url = f"{self.url}/{path}"
            return session.request(method, url, json=body, timeout=_PATIENCE_SECONDS)


@dataclass(frozen=True)
class Server(Client):
    home: Path

    @contextmanager
    def kernel(self, folder: str = "") -> Iterator[Kernel]:
        """It goes on running afterward, as when a notebook is closed."""
        name = self.ask("POST", "api/kernels", {"name": "ukernel", "path": folder})["id"]
        address = f"ws{self.url.removeprefix('http')}/api/kernels/{name}/channels"
        channel = websocket.create_connection(
            address,
            _PATIENCE_SECONDS,
            header={"Authorization": f"token {self.token}"},
            http_no_proxy=["127.0.0.1"],
        )
        with closing(channel):
            yield Kernel(channel)


@dataclass(frozen=True)
class Kernel:
    channel: websocket.WebSocket

    def run(self, cell: str) -> list[dict[str, Any]]:
        """The messages that the cell causes, as a browser gets them."""
        name, messages = uuid.uuid4().hex, []
        request = {
            "channel": "shell",
            "header": {"msg_id": name, "msg_type": "execute_request", "version": "5.3"},
            "parent_header": {},
            "metadata": {},
            "content": {"code": cell, "silent": False, "stop_on_error": False},
        }
        self.channel.send(json.dumps(request))
        while not messages or messages[-1]["content"].get("execution_state") != "idle":
            message = json.loads(self.channel.recv())
            if message["parent_header"].get("msg_id") == name:
                messages.append(message)
        return messages


@dataclass(frozen=True)
class Hub:
    api: Client
    folder: Path
    process: psutil.Process

    def start_server(self, user: str) -> Server:
        def is_ready() -> bool:
            if not (servers := self.api.ask("GET", f"users/{user}")["servers"]):
                raise RuntimeError(f"The server of {user} did not start:\n{self.log}")
            return bool(servers[""]["ready"])

        self.api.ask("POST", f"users/{user}/server")
        wait_until(is_ready)
        token = self.api.ask("POST", f"users/{user}/tokens")["token"]
        return Server(self.api.url.replace("hub/api", f"user/{user}"), token, self.folder / user)

    def stop_server(self, user: str) -> None:
        self.api.ask("DELETE", f"users/{user}/server")
        wait_until(lambda: not self.api.ask("GET", f"users/{user}")["servers"])

    @property
    def log(self) -> str:
        return (self.folder / "log").read_text("utf-8")


@contextmanager
def running_hub(students: Sequence[str], more_configuration: str = "") -> Iterator[Hub]:
    # The path of a kernel's socket may have only 107 characters.
    with TemporaryDirectory(dir="/tmp", prefix="") as name, Path(name, "log").open("wb") as log:
        folder, token, urls = Path(name), secrets.token_hex(), _free_addresses(3)
        shipped = SHIPPED.read_text("utf-8").replace('"instructor"', repr(INSTRUCTOR))
        ours = _WITHOUT_ACCOUNTS.format(folder=name, urls=urls, token=token)
        (folder / "jupyterhub_config.py").write_text(shipped + ours + more_configuration, "utf-8")
        (folder / "students.txt").write_text("\n".join(students), "utf-8")
        command = [sys.executable, "-m", "jupyterhub"]
        # As under sudo, where the environment is not active.
        environment = os.environ | {"PATH": os.defpath}
        process = psutil.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        hub = Hub(Client(f"{urls[0]}/hub/api", token), folder, process)
        try:
            wait_until(lambda: process.poll() is not None or "is now running" in hub.log)
            if process.poll() is not None:
                raise RuntimeError(f"JupyterHub did not start:\n{hub.log}")
            yield hub
        finally:
            _end(process)


def _free_addresses(count: int) -> list[str]:
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"http://127.0.0.1:{probe.getsockname()[1]}" for probe in probes]


def _end(hub: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        family = [hub, *hub.children(recursive=True)]
        hub.terminate()
        psutil.wait_procs([hub], 60)
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()
