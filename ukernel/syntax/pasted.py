"""Takes from a text what a web page, a mail or a word processor has added to the code.

Whatever goes leaves spaces behind, so every token keeps the line and column that the user sees.
"""

import re
from itertools import pairwise, takewhile

from ukernel.ir.errors import NotModeled, Position
from ukernel.ir.registry import Language
from ukernel.syntax.recognition import is_c_source, is_code, is_comment, language_of

_SPACES = "\f\v\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)
_INVISIBLE = "\xad\u200b\u200c\u200d\u200e\u200f\u202a\u202c\u2060\ufeff"
_CURLY = "\u201c\u201d\u201e\u201f"
_DASHES = "\u2010\u2011\u2013\u2212"
_TO_ASCII = str.maketrans(
    dict.fromkeys(_SPACES, " ") | dict.fromkeys(_CURLY, '"') | dict.fromkeys(_DASHES, "-")
)
_NO_INVISIBLE = str.maketrans("", "", _INVISIBLE)
_WORD = re.compile(rf"[-\w$.%@!#^:>{_INVISIBLE}]+")

_FENCE = re.compile(r"[ \t]*+(?:`{3,}+|~{3,}+)[ \t]*+\{?\.?([\w+-]*+)[^`]*$")
_INLINE = re.compile(r"[ \t]*+`[^`]++`[ \t]*+")
_IR_TAGS = ("llvm", "ll", "ir", "mlir", "spirv", "spv")
_QUOTING = re.compile(r"(?:[ \t]*+>)++")
_LABEL = re.compile(r"[ \t]*+[a-z\d][-\w$.]*+:[ \t]*+(?:;|$)")
_ARROW = re.compile(r"^[ \t]*+=>[ \t]*+$", re.MULTILINE)
_OF_ALIVE2 = r"""(?mx) ^[ \t]*+(?: [%\#][\w.]++:[ \t]*+$ | [^;"\n]*%\#\d
    | Transformation[ ](?:seems|doesn) | -{40}[ \t]*+$ )"""
_DEFINITION = re.compile(
    r"^[ \t]*+(?:define[ \t]|(?:\w+\.)?func[ \t].*\{|OpFunctionEnd)", re.MULTILINE
)


def with_plain_line_ends(text: str) -> str:
    """A byte-order mark goes too, since no editor counts it as a column."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def code_in(text: str) -> str:
    """The code alone, in plain characters. Strings and quoted names stay as they are."""
    text = with_plain_line_ends(text)
    seen = in_plain_characters(text)
    lines = seen.split("\n")
    if ">" in seen:
        lines = _unquoted(lines)
    if "```" in seen or "~~~" in seen:
        lines = _unfenced(lines)
    elif "`" in seen:
        lines = [line.replace("`", " ") if _INLINE.fullmatch(line) else line for line in lines]
    if _is_from_alive2(code := "\n".join(lines)):
        from ukernel.syntax.alive2 import as_llvm

        return as_llvm(code)
    code = "\n".join(_without_prose(lines))
    if "=>" in code and _DEFINITION.search(code):
        code = _ARROW.sub("", code)  # Alive2 prints one between @src and @tgt.
    return code if seen == text else _with_own_strings(code, text)


def _is_from_alive2(text: str) -> bool:
    """People also write `=>` between a @src and a @tgt of their own, in plain LLVM IR."""
    if "define " not in text or not ("=>" in text or "%#" in text):
        return False
    names = re.findall(r"(?m)^[ \t]*+define [^@\n]*+@([^(\n]*+)", text)
    is_pair = _ARROW.search(text) and any(old == new for old, new in pairwise(names))
    return bool(names and (is_pair or re.search(_OF_ALIVE2, text)))


def in_plain_characters(text: str) -> str:
    """As many characters, with the typographic ones replaced."""

    def close_up(word: re.Match[str]) -> str:
        indent = len(word[0]) - len(word[0].lstrip(_INVISIBLE))
        return (" " * indent + word[0].translate(_NO_INVISIBLE)).ljust(len(word[0]))

    if text.isascii() and "\f" not in text and "\v" not in text:
        return text
    text = text.translate(_TO_ASCII)
    return _WORD.sub(close_up, text) if any(each in text for each in _INVISIBLE) else text


def _with_own_strings(code: str, given: str) -> str:
    """Put back what stood between quotation marks."""
    is_llvm = language_of(code) is Language.LLVM
    escape = "" if is_llvm else r"\\.|"
    # A curly mark ends only a string that one began, or that no straight mark ends on its line.
    pieces = re.compile(
        rf""";.*|//.*|"((?:{escape}[^"\n])*+)"|["{_CURLY}]((?:{escape}[^"{_CURLY}])*+)["{_CURLY}]"""
    )
    # Only the lines that are left count, so that a lone mark in a title opens nothing.
    pairs = zip(code.split("\n"), given.split("\n"), strict=True)
    lines = [(line, own) if line.strip() else ("", "") for line, own in pairs]
    code, given = ("\n".join(side) for side in zip(*lines, strict=True))
    parts, end = [], 0
    for piece in pieces.finditer(given):
        if piece.lastindex:
            parts += [code[end : piece.start(piece.lastindex)], piece[piece.lastindex]]
            end = piece.end(piece.lastindex)
    return "".join(parts) + code[end:]


def _unquoted(lines: list[str]) -> list[str]:
    """Without the marks of a quoted mail. A line of code may begin with a > of its own."""
    marks = [_QUOTING.match(line) for line in lines]
    quoted = (mark.string[mark.end() :].strip() for mark in marks if mark)
    if not any(is_code(line) and line[0] not in "{}(),:" for line in quoted):
        return lines
    return [
        " " * mark.end() + line[mark.end() :] if mark else line
        for mark, line in zip(marks, lines, strict=True)
    ]


def _unfenced(lines: list[str]) -> list[str]:
    """In Markdown, just the blocks that hold IR. A fence that was half copied only goes itself."""
    fences = [(at, match[1]) for at, line in enumerate(lines) if (match := _FENCE.match(line))]
    bare = ["" if _FENCE.match(line) else line for line in lines]
    kept = [""] * len(lines)
    for (start, tag), (end, _) in zip(fences[::2], fences[1::2], strict=False):
        block = "\n".join(bare[start:end])
        may_be_ir = not tag and any(map(is_code, bare[start:end])) and not is_c_source(block)
        if may_be_ir or tag.lower() in _IR_TAGS or language_of(block):
            kept[start:end] = bare[start:end]
    outside = "\n".join(line for line, inside in zip(bare, kept, strict=True) if not inside)
    return bare if len(fences) % 2 or not any(kept) or _DEFINITION.search(outside) else kept


def _without_prose(lines: list[str]) -> list[str]:
    """Without a title above the code, or a greeting below a whole program, or comments there."""

    def is_prose(line: str) -> bool:
        return is_comment(line) or not is_code(line)

    above = list(takewhile(is_prose, lines))
    if len(above) == len(lines):
        return lines
    code = lines[len(above) :]
    for number, line in enumerate(above, 1):
        if line.lstrip().startswith("Pre:"):
            message = "a precondition is not modeled. Compute it, and give it to @llvm.assume."
            raise NotModeled(message, Position(number, line.index("Pre:") + 1))
    below = list(takewhile(is_prose, reversed(code)))[::-1]
    if _DEFINITION.search("\n".join(code)):
        if code[-len(below) - 1].rstrip().endswith(("}", ")", "OpFunctionEnd")):
            code[len(code) - len(below) :] = [""] * len(below)
    else:
        # Bare instructions may begin with the label of their first block.
        written = [at for at, line in enumerate(above) if line.strip() and not is_comment(line)]
        is_llvm = language_of("\n".join(code)) is Language.LLVM
        if is_llvm and written and _LABEL.match(above[written[-1]]):
            return [""] * written[-1] + lines[written[-1] :]
    return [""] * len(above) + code
