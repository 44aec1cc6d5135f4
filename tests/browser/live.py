"""Drives a notebook on the live site."""

import re
from configparser import ConfigParser
from pathlib import Path

from nbformat.v4 import new_code_cell, new_notebook

from benchmarks.local_site import run_cells
from lab import Notebook

_NBVAL = ConfigParser(interpolation=None)
_NBVAL.read(Path(__file__).parents[1] / "course" / "nbval.cfg", "utf-8")


class LiveNotebook(Notebook):
    """Unlike in the other browser tests, cells that are scrolled out of sight are not drawn."""

    def _until(self, condition):
        if "isPlaceholder" not in condition:
            super()._until(condition)

    def output(self, index):
        self._panel.evaluate("(panel, at) => panel.content.scrollToItem(at, 'start')", index)
        return self.root.locator(f'[data-windowed-list-index="{index}"] .jp-OutputArea').first

    def add(self, source):
        """A new last cell. Returns its index."""
        return self._panel.evaluate(
            """({model: {sharedModel}}, source) => {
                sharedModel.addCell({cell_type: 'code', source, metadata: {trusted: true}});
                return sharedModel.cells.length - 1;
            }""",
            source,
        )

    def wait_until_saved(self):
        self._until("!panel.model.dirty")

    def ask(self, request, **content):
        """The kernel's reply to a request such as requestComplete."""
        return self._panel.evaluate(
            """async (panel, [request, content]) =>
                (await panel.sessionContext.session.kernel[request](content)).content""",
            [request, content],
        )

    def execute(self, *sources):
        """What the kernel answers to these, with nothing drawn."""
        kernel = self._panel.evaluate_handle("panel => panel.sessionContext.session.kernel")
        return run_cells(self.page, kernel, sources)


def store(page, path, *sources):
    """Puts a notebook with these cells among the student's files. It names no kernel."""
    content = new_notebook(cells=[*map(new_code_cell, sources)])
    file = {"type": "notebook", "format": "json", "content": content}
    page.evaluate("given => jupyterapp.serviceManager.contents.save(...given)", [path, file])
    return path


def stored(page, path):
    """The sources in a notebook's file."""
    read = "path => jupyterapp.serviceManager.contents.get(path, {content: true})"
    return ["".join(cell["source"]) for cell in page.evaluate(read, path)["content"]["cells"]]


def text_of(outputs):
    """What nbval compares: streams, plain text and HTML, without what its rules leave out."""
    streams, parts = {"stdout": "", "stderr": ""}, []
    for output in outputs:
        if output["output_type"] == "stream":
            streams[output["name"]] += "".join(output["text"])
        elif output["output_type"] == "error":
            parts.append(f"{output['ename']}: {output['evalue']}")
        else:
            parts += ("".join(output["data"].get(kind, "")) for kind in ("text/plain", "text/html"))
    text = "\n".join([*streams.values(), *parts]).strip()
    for rule in (_NBVAL[name] for name in _NBVAL.sections()):
        text = re.sub(rule["regex"], rule["replace"], text)
    return text
