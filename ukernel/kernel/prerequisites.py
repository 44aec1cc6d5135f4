"""Cells that run out of order: says which cell to run first, and forgets what a failed one defined.

Commands look up their own programs and passes, in `Session`. This file does the same for the names
that Python looks up, and for the user's ops.
"""

import ast
from types import TracebackType
from typing import Any

from comm import get_comm_manager
from comm.base_comm import BaseComm
from IPython.core.error import InputRejected
from IPython.core.interactiveshell import ExecutionInfo, ExecutionResult, InteractiveShell

from ukernel.api.learner_code import VerifierRule
from ukernel.api.program import Program
from ukernel.ir.errors import InvalidRequest
from ukernel.ir.registry import own_ops
from ukernel.kernel.cells import split_header
from ukernel.kernel.outline import Outline, holds_program, mentions, ops_of, redefined_by
from ukernel.kernel.session import Session
from ukernel.passes import Pass

# extension/src/outline.js opens this comm just before a cell runs.
_TARGET = "ukernel.outline"


class MissingOp(InvalidRequest, InputRejected):
    """The cell was not run, since it uses an op that another cell has yet to define."""


class Prerequisites(ast.NodeTransformer):
    """IPython shows each cell to its AST transformers, and lets them refuse to have it run."""

    def __init__(self, shell: InteractiveShell, session: Session) -> None:
        self._shell, self._session = shell, session
        # The code cells of the notebook by their IDs, as the editor last sent them.
        self._cells: dict[str, str] = {}
        # What the running cell is about to replace.
        self._old_values: dict[str, object] = {}
        self._old_ops: dict[str, object] = {}
        get_comm_manager().register_target(_TARGET, self._receive)
        shell.events.register("pre_run_cell", self._before_cell)
        shell.events.register("post_run_cell", self._after_cell)
        shell.ast_transformers.append(self)
        errors = NameError, InvalidRequest
        shell.set_custom_exc(errors, self._show_error)  # type: ignore[no-untyped-call]

    def _receive(self, comm: BaseComm, message: dict[str, Any]) -> None:
        self._cells = dict(message["content"]["data"]["cells"])

    def _before_cell(self, info: ExecutionInfo) -> None:
        cell, session = info.raw_cell or "", self._session
        if info.cell_id in self._cells:
            cells = self._cells | {info.cell_id: cell}
            session.outline = Outline.of(list(cells.values()), list(cells).index(info.cell_id))
        else:
            session.outline = Outline.in_a_lesson(cell)
        names = [] if _is_answer(cell) or holds_program(cell) else redefined_by(cell)
        self._old_values = {name: session.variables.get(name) for name in names}
        self._old_ops = {name: own_ops().defined.get(name) for name in ops_of(cell)}

    def visit(self, node: ast.AST) -> ast.AST:
        """An op that is not defined would not fail: it would count as an unknown call."""
        outline = self._session.outline
        wanted = {name for cell in outline.above for name in ops_of(cell)}
        wanted |= {name for name in self._session.failed if "." in name and name[0] != "@"}
        for name in sorted(wanted - {*own_ops().defined, *self._old_ops}):
            if mentions(outline.running, name) and not _is_answer(outline.running):
                raise MissingOp(self._session.missing("op", name).message)
        return node

    def _show_error(
        self, shell: InteractiveShell, kind: type, error: Exception, tb: TracebackType, **_: object
    ) -> None:
        if missing := self._missing_behind(error):
            shell.showtraceback((type(missing), missing, None))
            return
        if type(error) is NameError and error.name:
            error.add_note(f"If another cell defines {error.name}, run that cell first.")
        shell.showtraceback((kind, error, tb), running_compiled_code=True)

    def _missing_behind(self, error: BaseException | None) -> InvalidRequest | None:
        """A NameError inside a learner's pass arrives as the context of an error of ours."""
        while isinstance(error, InvalidRequest):
            error = error.__context__
        name = error.name if type(error) is NameError else None
        if name and name not in self._session.variables and self._session.expects(name):
            return self._session.missing("variable", name)
        return None

    def _after_cell(self, result: ExecutionResult | None) -> None:
        session, ops = self._session, own_ops()
        if result is None or isinstance(result.error_in_exec, KeyboardInterrupt):
            return
        # The kernel's reply names the error too.
        result.error_in_exec = self._missing_behind(result.error_in_exec) or result.error_in_exec
        if not result.success:
            for name, old in self._old_values.items():
                is_ours = isinstance(old, Program | Pass | VerifierRule)
                if is_ours and session.variables.get(name) is old:
                    session.forget(name)
            for name, old in self._old_ops.items():
                if old is not None and ops.defined.get(name) is old:
                    ops.defined = {each: op for each, op in ops.defined.items() if each != name}
                    session.failed.add(name)
        session.failed -= {*session.variables, *session.program_names, *ops.defined}
        self._old_values, self._old_ops = {}, {}


def _is_answer(cell: str) -> bool:
    """An answer has the ops of its exercise, and defines nothing in the notebook."""
    header, _ = split_header(cell)
    return header is not None and header.name == "answer"
