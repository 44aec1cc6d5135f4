"""Run by `ukernel doctor`: loads Jupyter's server extensions as `ukernel lab` would.

Jupyter only logs an extension that fails, and then answers its pages with 404.
"""

import os
import sys
from importlib import import_module
from tempfile import TemporaryDirectory

from ukernel.cli.doctor import jupyter_findings

# What the formgrader and the students' list of assignments leave in the server's settings.
_SIGNS = {"formgrader": "nbgrader_formgrader", "assignment_list": "assignment_list_manager"}


def _probe() -> None:
    # What `ukernel lab` does first can change what imports.
    jupyter_findings()
    from jupyter_server.serverapp import ServerApp

    server = ServerApp()
    server.initialize([], new_httpserver=False)
    for extension, sign in _SIGNS.items():
        name = f"nbgrader.server_extensions.{extension}"
        if not server.jpserver_extensions.get(name):
            sys.exit(f"{name} is not enabled")
        if sign not in server.web_app.settings:
            try:
                import_module(name).load_jupyter_server_extension(server)
            except Exception as error:
                sys.exit(f"{name} does not load: {error!r}")
            sys.exit(f"{name} does not load")


with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
    os.chdir(folder)
    _probe()
