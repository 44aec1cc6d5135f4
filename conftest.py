"""Skips what shows a graph on a machine where Graphviz cannot run. CI skips nothing."""

import os
import shutil
import subprocess
import sys
from functools import cache

import pytest


@cache
def graphviz_runs():
    loaded = subprocess.run([sys.executable, "-c", "import pygraphviz"], capture_output=True)
    return loaded.returncode == 0 or shutil.which("dot") is not None


def pytest_collection_modifyitems(items):
    if os.environ.get("CI") or graphviz_runs():
        return
    skip = pytest.mark.skip(reason="Graphviz cannot run: install libX11, libXrender and glib")
    for item in items:
        if item.path.suffix == ".ipynb" or item.get_closest_marker("draws_graphs"):
            item.add_marker(skip)
