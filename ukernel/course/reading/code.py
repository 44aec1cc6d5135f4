"""Reads answers that are code. One that fails as it stands is tried again, tidied."""

import ast
import re
from contextlib import suppress
from textwrap import dedent

from ukernel.analysis.verifier import NotDominated
from ukernel.api.program import Program, parse
from ukernel.ir.errors import InvalidProgram
from ukernel.syntax.pasted import in_plain_characters, with_plain_line_ends

# A string, which stays; or a comment in the style of any language. MLIR's #map has no space.
_COMMENT = re.compile(r'("[^"\n]*")|(?:;|//|(?<!\S)# |(?<!\S)-- ).*')


def read_program(answer: str) -> Program:
    """Tidying moves no token, so the lines in a message are those of the answer."""
    try:
        return parse(answer)
    except NotDominated:
        raise
    except InvalidProgram:
        tidy = _COMMENT.sub(lambda found: found[1] or "", in_plain_characters(answer))
        tidy = re.sub(r"\b(?:True|TRUE|False|FALSE)\b", lambda found: found[0].lower(), tidy)
        with suppress(InvalidProgram):
            return parse(re.sub(r"(?<!`)`(?!`)|\.\s*\Z", " ", tidy))
        raise


def tidy_python(answer: str) -> str:
    plain = in_plain_characters(with_plain_line_ends(answer)).translate({0x2018: "'", 0x2019: "'"})
    tidy = dedent(re.sub(r"(?m)^[ \t]*(?:```|;|//).*", "", plain).expandtabs(4))
    for code in (answer, tidy, tidy.rstrip().strip("`").removesuffix(".")):
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            ast.parse(code)
            return code
    return answer


def tidy_c(answer: str) -> str:
    """Without what could not be C anyway: the comments of other languages, and a final period."""
    code = with_plain_line_ends(answer)
    code = re.sub(r'(?m)("[^"\n]*")|^[ \t]*(?:```|; ).*|(?<=\S)[ \t]+# .*', r"\1", code)
    return re.sub(r"\A(\s*)`|(?<=\})[`.]+(\s*)\Z", r"\1\2", code).replace("\u2212", "-")
