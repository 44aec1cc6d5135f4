import os
import shutil
from itertools import count
from pathlib import Path

import nbformat
import pytest

from lab import Notebook, open_lab, serve
from tools import tool

_NUMBERS = count(1)


@pytest.fixture(scope="session")
def chromium():
    return tool("chromium", version=None)


@pytest.fixture(scope="session")
def server(chromium, tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebooks")
    for lesson in (Path(__file__).parents[2] / "notebooks").glob("*.ipynb"):
        shutil.copy(lesson, folder)
    # The extension as it is built now. An editable install has a copy, which may be older.
    data = tmp_path_factory.mktemp("jupyter")
    built = Path(__file__).parents[2] / "extension/built"
    shutil.copytree(built, data / "labextensions/ukernel-jupyterlab")
    with serve(folder, environment=os.environ | {"JUPYTER_PATH": str(data)}) as running:
        yield running


# Playwright runs an event loop in this thread, which must not outlive the browser tests.
@pytest.fixture(scope="module")
def page(server, chromium):
    with open_lab(server, chromium) as opened:
        yield opened


@pytest.fixture
def notebook_of(server, page):
    """Opens a new notebook with the given code cells."""

    def open_notebook(*cells):
        name = f"scratch-{next(_NUMBERS)}.ipynb"
        content = nbformat.v4.new_notebook(
            cells=[nbformat.v4.new_code_cell(cell) for cell in cells],
            metadata={"kernelspec": {"name": "ukernel", "display_name": "ukernel"}},
        )
        nbformat.write(content, server.folder / name)
        return Notebook(page, name)

    return open_notebook
