"""Tells IR from Python, and takes a cell apart into its commands and its IR."""

import ast
import keyword
import re
import warnings

from ukernel.ir.errors import NotModeled
from ukernel.records import record
from ukernel.syntax.pasted import code_in, with_plain_line_ends
from ukernel.syntax.recognition import declared_language, is_c_source, is_only_c

# `%check = add i8 1, 2` and `%a, %b = ...` are IR, although they begin like commands.
_COMMAND = re.compile(r"\s*%([A-Za-z][\w-]*)(?:\s+(?![\s=,:])(.*)|\s*)")
# Comments may stand above an answer's first line, as they may for the grader.
_HEADER = re.compile(r"(?:(?:\s*+(?:#|;|//).*+)++\s*+(?=%%answer\b))?[\s\u200b\ufeff]*+%%(\w+)(.*)")
_COMMENT = re.compile(r"\s*(;|//)")
_PYTHON_STRING = re.compile(r"""("{3}|'{3}).*?(\1|\Z)""", re.DOTALL)
# Lines that give away IR even when it is broken, or has no function around it.
# The highlighter in extension/ makes the same guess.
_IR_LINE = re.compile(
    rf"""^[ \t]*(?:
        %(?:[\w.$-]+|"[^"\n]*")(?::\d+)?(?:,[ ]*%[\w.$-]+)*[ ]*=(?!=)    # %sum = ...
      | @[\w.$-]+[ ]*=(?!=)                                             # @global = ...
      | \^\w+.*:                                                        # ^block:
      | (?:ret[ ]+void|unreachable|define)[ ]*$
      | (?!(?:{"|".join(keyword.kwlist)})\b)[a-z][\w.]*[ ]+(?:\w+[ ]+)*
        (?:(?:i\d+|ptr|label)[ ]+[-%@\w]|@[\w.]+\()                     # ret i8 0, func @f(
      | [a-z][\w.]*[ ]+%\w.*[ ]:[ ]+(?:i\d+|index)\b                    # return %x : i8
    )""",
    re.MULTILINE | re.VERBOSE,
)


@record
class CommandLine:
    """`name` has no percent sign."""

    name: str
    arguments: str


def command_in(line: str) -> CommandLine | None:
    match = _COMMAND.fullmatch(line)
    return CommandLine(match[1], (match[2] or "").strip()) if match else None


def split_header(cell: str) -> tuple[CommandLine | None, str]:
    """The cell's opening `%%command`, if any, and the cell with that line left blank."""
    match = _HEADER.match(cell)
    if match is None:
        return None, cell
    blanked = "\n" * match[0].count("\n") + cell[match.end() :]
    return CommandLine(match[1], match[2].strip()), blanked


def split_commands(cell: str) -> tuple[list[CommandLine], str]:
    """The commands before and after the IR, and the cell with their lines left blank.

    Blank lines keep every line number as the learner sees it. With no IR, the text is empty.
    """
    lines = with_plain_line_ends(cell).split("\n")
    code = [at for at, line in enumerate(lines) if _is_code(line)]
    inside = range(code[0], code[-1] + 1) if code else range(0)
    commands = []
    for at, line in enumerate(lines):
        if at not in inside and (command := command_in(line)):
            commands.append(command)
            lines[at] = ""
    return commands, "\n".join(lines).rstrip() + "\n" if code else ""


def holds_ir(cell: str) -> bool:
    """Whether a cell with no `%%command` is meant as IR, valid or not."""
    if _HEADER.match(cell) or _is_python(cell):
        return False
    text = _PYTHON_STRING.sub("", cell)
    if _COMMENT.match(text) or _IR_LINE.search(text) or is_c_source(text):
        return True
    try:
        code = code_in(text)
    except NotModeled:
        return True
    return bool(declared_language(code) or _IR_LINE.search(code))


def holds_c(cell: str) -> bool:
    header, body = split_header(cell)
    if header and header.name not in ("puzzle", "answer"):
        return header.name == "c"
    return not _is_python(body) and is_only_c(_PYTHON_STRING.sub("", split_commands(body)[1]))


def open_braces(text: str) -> int:
    code = re.sub(r'"[^"\n]*"|(;|//).*', "", text)
    return code.count("{") - code.count("}")


def _is_code(line: str) -> bool:
    return bool(line.strip()) and not _COMMENT.match(line) and not command_in(line)


def _is_python(cell: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(cell)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True
