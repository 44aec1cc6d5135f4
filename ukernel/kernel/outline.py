"""Which cell of a notebook defines which name, so that a message can say which cell to run.

A kernel is sent one cell at a time, and never sees the notebook. The extension in extension/ sends
it all the cells. Without that, we can still recognize a cell of a lesson.
"""

import json
import re
import symtable
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from itertools import takewhile

from ukernel.host import lessons_folder
from ukernel.kernel.cells import command_in, holds_ir, split_commands, split_header
from ukernel.records import record

_READERS = ("ir", "c", "puzzle", "shared")
_KEPT_AS = re.compile(r"--as[ =]+(\w+)")
_FUNCTION = re.compile(r"^[ \t]*(?:define|\w+\.func)\b[^@\n]*(@[\w.$-]+)", re.MULTILINE)
# An indented one may be inside a function, or inside `local_ops`.
_OP = re.compile(r"""^(?:@|\w+ *= *)?(?:\w+\.)?define_op\(\s*["']([\w.]+)""", re.MULTILINE)
# `p = p.apply(...)` is left out, since it uses the old p.
_DEFINITION = re.compile(r"^def +(\w+)|^(\w+) *=(?!=)(?!.*\b\2\b)", re.MULTILINE)


@record
class Outline:
    """The code cells above and below the one that is running, the nearest first."""

    running: str = ""
    above: Sequence[str] = ()
    below: Sequence[str] = ()

    @classmethod
    def of(cls, cells: Sequence[str], index: int) -> "Outline":
        cells = [cell.strip() for cell in cells]
        return cls(cells[index], cells[:index][::-1], cells[index + 1 :])

    @classmethod
    def in_a_lesson(cls, cell: str) -> "Outline":
        """That of the lesson that has this cell. It is empty if none has."""
        for cells in _lessons():
            if cell.strip() in cells:
                return cls.of(cells, cells.index(cell.strip()))
        return cls(cell.strip())

    def cell_defining(self, name: str) -> str | None:
        """`name` is a variable, a function with its @, or an op."""
        return next((cell for cell in (*self.above, *self.below) if name in names_of(cell)), None)

    @property
    def program_above(self) -> str | None:
        """The cell of IR or C that a command with no program would act on after Run All."""
        return next(filter(holds_program, self.above), None)

    def advice(self, cell: str, name: str = "") -> str:
        """A sentence that tells the cell from all others: by its first line, if that is enough."""
        lines = [line.strip() for line in cell.splitlines() if line.strip()]
        others = [other for other in (self.running, *self.above, *self.below) if other != cell]
        start = lines[0].split(" --")[0] if lines[0].startswith("%%") else lines[0]
        is_shared = any(re.match(rf"{re.escape(start)}(?!\S)", other) for other in others)
        if not is_shared and not start.endswith("("):
            return f"Run the cell that starts with {_quoted(start)}"
        elsewhere = {line.strip() for other in others for line in other.splitlines()}
        whole = [line for line in lines if not line.endswith((",", "("))] or lines
        line = min(whole, key=lambda line: (line in elsewhere, not mentions(line, name)))
        return f"Run the cell that has the line {_quoted(line)}"


def _quoted(line: str) -> str:
    return line.rstrip(" {:") + "."


def mentions(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<![\w.]){re.escape(name)}(?!\w)", text))


def holds_program(cell: str) -> bool:
    header, body = split_header(cell)
    is_ours = header.name in _READERS if header else holds_ir(cell)
    return is_ours and bool(split_commands(body)[1])


def functions_of(text: str) -> list[str]:
    """With their @. The IR need not be valid."""
    return _FUNCTION.findall(text)


def ops_of(cell: str) -> list[str]:
    return [] if "define_op" not in cell or split_header(cell)[0] else _OP.findall(cell)


def programs_named(arguments: str) -> list[str]:
    """The variable that these words after %%ir, %%c or %%puzzle name, if any."""
    words = takewhile(lambda word: not word.startswith(("--", "#")), arguments.split())
    unflagged = re.sub(r"-[DU] ", "-D", " ".join(words)).split()
    return [name for word in unflagged if (name := word.removesuffix(".c")).isidentifier()][:1]


def redefined_by(cell: str) -> list[str]:
    """The variables to which a cell of Python gives a value afresh. It need not be valid."""
    return [function or variable for function, variable in _DEFINITION.findall(cell)]


@lru_cache(1024)
def names_of(cell: str) -> frozenset[str]:
    """The variables, functions of IR and ops that the cell defines."""
    header, body = split_header(cell)
    if header and header.name == "answer":
        return frozenset()
    lines = body.splitlines()
    kept = [name for line in lines if command_in(line) for name in _KEPT_AS.findall(line)]
    if holds_program(cell):
        named = programs_named(header.arguments) if header else []
        return frozenset([*named, *functions_of(body), *kept])
    python = "\n".join(line for line in lines if not command_in(line))
    return frozenset([*_variables_of(python), *ops_of(cell), *kept])


def _variables_of(python: str) -> Iterable[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            symbols = symtable.symtable(python, "cell", "exec").get_symbols()
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return redefined_by(python)
    return (each.get_name() for each in symbols if each.is_assigned() or each.is_imported())


@cache
def _lessons() -> list[list[str]]:
    found = []
    for path in sorted(lessons_folder().glob("*.ipynb")):
        # The grader may read no notebook, and an instructor may be in the middle of saving one.
        with suppress(OSError, ValueError):
            cells = json.loads(path.read_bytes())["cells"]
            found.append(["".join(c["source"]).strip() for c in cells if c["cell_type"] == "code"])
    return found
