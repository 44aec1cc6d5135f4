"""Connects the commands to an IPython shell: ours, or a stock one after `%load_ext ukernel`."""

from collections.abc import Callable, Iterable
from weakref import WeakSet

from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import no_var_expand
from IPython.display import display

import ukernel.kernel.commands  # noqa: F401
from ukernel.engines.budget import progress
from ukernel.interrupts import forget_frames, safe_interrupts
from ukernel.ir.errors import NotModeled
from ukernel.ir.registry import OwnOps, own_ops
from ukernel.kernel.cells import holds_ir, split_header
from ukernel.kernel.command import COMMANDS, Command
from ukernel.kernel.commands.cells import unknown
from ukernel.kernel.prerequisites import Prerequisites
from ukernel.kernel.progress import show_progress
from ukernel.kernel.session import Session
from ukernel.views import advice
from ukernel.views.drawn import Drawn

_SHELLS: WeakSet[InteractiveShell] = WeakSet()


class Interrupted(KeyboardInterrupt):
    def _render_traceback_(self) -> list[str]:
        return ["Interrupted. Your programs and variables are still here."]


class Magics:
    def __init__(self, shell: InteractiveShell, *, detect_ir: bool) -> None:
        self.session = Session(shell.user_ns)
        self._detect_ir = detect_ir
        for name, command in COMMANDS.items():
            kind = "cell" if name.startswith("%%") else "line"
            shell.register_magic_function(self._magic(command), kind, name.lstrip("%"))
        # First of all, or IPython would take `%x = add ...` for a magic and drop blank lines.
        shell.input_transformers_cleanup.insert(0, self._route)
        vars(shell)["ukernel"] = self
        # The first shell of a process keeps the ops that were defined before it loaded us.
        self._ops = OwnOps() if _SHELLS else own_ops()
        _SHELLS.add(shell)
        shell.events.register("pre_run_cell", lambda info: self._ops.enter())
        Prerequisites(shell, self.session)
        show_progress(shell)

    def claims(self, cell: str) -> bool:
        """Whether the cell is ours to run, and not Python."""
        header, _ = split_header(cell)
        return f"%%{header.name}" in COMMANDS if header else self._detect_ir and holds_ir(cell)

    def run_cell(self, cell: str) -> None:
        header, body = split_header(cell)
        name, arguments = (header.name, header.arguments) if header else ("ir", "")
        _show(COMMANDS[f"%%{name}"].run(self.session, arguments, body))

    def _route(self, lines: list[str]) -> list[str]:
        """An IPython input transformer: a cell of ours becomes one call of `run_cell`."""
        cell = "".join(lines)
        return [f"get_ipython().ukernel.run_cell({cell!r})\n"] if self.claims(cell) else lines

    def _magic(self, command: Command) -> Callable[..., None]:
        def magic(line: str, cell: str = "") -> None:
            _show(command.run(self.session, line, "\n" + cell))

        magic.__doc__ = "\n\n".join([command.usage, *command.paragraphs])
        # Otherwise IPython reads the braces in x={0,1} as Python.
        no_var_expand(magic)
        return magic


def load(shell: InteractiveShell, *, detect_ir: bool = False) -> Magics:
    """Loading twice changes nothing."""
    advice.address(advice.NOTEBOOK)
    return vars(shell).get("ukernel") or Magics(shell, detect_ir=detect_ir)


def _show(results: Iterable[object]) -> None:
    try:
        with safe_interrupts():
            progress.get()("Working", 0)
            for result in results:
                _display(result)
    except NotModeled as error:
        _display(unknown(error))
    except KeyboardInterrupt as interrupt:
        forget_frames(interrupt)
        raise Interrupted from None


def _display(result: object) -> None:
    # Results do their work as they are drawn, and IPython's formatters would swallow an error.
    if isinstance(result, Drawn):
        result._document  # noqa: B018
    display(result)
