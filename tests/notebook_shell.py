"""A notebook's shell in this process, which restarts far more quickly than a kernel."""

import io
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass

from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config

from ukernel.ir.registry import OwnOps
from ukernel.kernel import magics
from ukernel.views import advice


@dataclass
class Outcome:
    # What the cell printed, and the text and the HTML of each thing that it displayed.
    printed: str
    shown: list[dict[str, str]]
    error: BaseException | None

    @property
    def text(self):
        return " ".join(" ".join([self.printed, *(s["text/plain"] for s in self.shown)]).split())


class NotebookShell:
    def __init__(self, shell):
        self._shell, self._magics = shell, magics.load(shell, detect_ir=True)
        self.session = self._magics.session
        self._given = set(shell.user_ns)
        # The errors are in the outcomes, and need not be printed.
        shell._showtraceback = lambda *_: None
        # A cell's value is displayed, as in a notebook, and not printed after "Out[1]:".
        shell.displayhook.write_output_prompt = lambda: None
        shell.displayhook.write_format_data = lambda data, *_: shell.display_pub.publish(data)

    def restart(self):
        variables = self._shell.user_ns
        for name in variables.keys() - self._given:
            del variables[name]
        self.session.__init__(variables)
        self._magics._ops.defined = {}

    def open(self, *cells):
        """Does what JupyterLab's extension does. A cell's ID is its text."""
        data = {"cells": [[cell, cell] for cell in cells]}
        self._shell.ast_transformers[-1]._receive(None, {"content": {"data": data}})

    def run(self, cell):
        with capture_output() as captured, redirect_stdout(io.StringIO()) as printed:
            done = self._shell.run_cell(cell, cell_id=cell)
        shown = [output.data for output in captured.outputs]
        return Outcome(printed.getvalue(), shown, done.error_before_exec or done.error_in_exec)


@contextmanager
def notebook_shell(home):
    config, reader = Config({"HistoryManager": {"enabled": False}}), advice.current
    shell = InteractiveShell.instance(config=config, ipython_dir=str(home))
    shell.display_formatter.active_types = ["text/plain", "text/html"]
    try:
        with OwnOps().in_force():
            yield NotebookShell(shell)
    finally:
        InteractiveShell.clear_instance()
        advice.address(reader)
