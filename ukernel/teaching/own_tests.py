"""Runs a homework to which the instructor added nbgrader's ordinary tests, in isolation.

Those tests call the student's code, so its cells run too, in a shell that is no kernel: a kernel
needs sockets and threads.
"""

from __future__ import annotations

import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from ukernel.ir.errors import InvalidRequest, UkernelError
from ukernel.teaching.notebooks import Cell, grade_id
from ukernel.teaching.worker import isolated_worker, shortened
from ukernel.views.words import sentence

_TIMES_FOR_ALL_CELLS = 10


def run_cells(
    cells: Sequence[Cell], tests: Sequence[Cell], folder: Path, seconds: float
) -> dict[object, str]:
    """Fill in the outputs. Returns, by grade_id, why a test is left to the instructor."""
    waiting, undecided, refusal = [*map(grade_id, tests)], dict[object, str](), ""
    try:
        with (
            TemporaryDirectory() as home,
            isolated_worker(
                "ukernel.kernel.headless", str(folder), home, seconds=seconds, trusted=False
            ) as shell,
        ):
            end = time.monotonic() + _TIMES_FOR_ALL_CELLS * seconds
            for cell in cells:
                if not waiting:
                    break
                shell.allow(round(min(seconds, max(end - time.monotonic(), 0)), 1))
                match shell.ask(cell["source"]):
                    case [str(out), str(err), str(result), str(name), str(message)]:
                        texts = map(shortened, (out, err, result, name, message))
                        cell["outputs"] = _outputs(*texts)
                    case _:
                        raise InvalidRequest("it wrote to the grader's pipe.")
                if name == "PermissionError" or "can't start new thread" in message:
                    refusal = "It fails after a cell tried what isolation forbids."
                if grade_id(cell) in waiting:
                    waiting.remove(grade_id(cell))
                    undecided |= {grade_id(cell): refusal} if refusal and name else {}
    except UkernelError as error:
        reason = f"The notebook did not run this far. {sentence(error.message)}"
        undecided |= dict.fromkeys(waiting, reason)
    return undecided


def _outputs(out: str, err: str, result: str, name: str, message: str) -> list[Cell]:
    outputs: list[Cell] = [
        {"output_type": "stream", "name": stream, "text": text}
        for stream, text in (("stdout", out), ("stderr", err))
        if text
    ]
    if name:
        error = {"ename": name, "evalue": message, "traceback": [f"{name}: {message}"]}
        return [*outputs, {"output_type": "error"} | error]
    shown = {"data": {"text/plain": result}, "metadata": {}, "execution_count": None}
    return outputs + [{"output_type": "execute_result"} | shown] * bool(result)
