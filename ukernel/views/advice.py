"""Advice such as "allow more work", worded for Python, for a terminal or for a notebook."""

from collections.abc import Iterator
from contextlib import contextmanager

from ukernel.records import record


@record
class FrontEnd:
    more_effort: str
    choose_inputs: str
    narrow: str
    choose_function: str
    # A choice of the text on stdin, quoted so that it can stand in `choose_inputs`.
    stdin: str = "stdin='3 4'"


PYTHON = FrontEnd("effort=10", 'inputs="{}"', ".narrow()", 'program["{}"]')
TERMINAL = FrontEnd("--effort 10", "--input {}", "--narrow 4", "--function {}", "\"stdin='3 4'\"")
NOTEBOOK = FrontEnd(
    "--effort 10", "%inputs {}", "%narrow", '@{0} after a command, or program["{0}"]'
)

current = PYTHON


def address(front_end: FrontEnd) -> None:
    global current
    current = front_end


@contextmanager
def addressing(front_end: FrontEnd) -> Iterator[None]:
    """Word advice for this front end for a while, as when a test calls the command line."""
    before = current
    address(front_end)
    try:
        yield
    finally:
        address(before)
