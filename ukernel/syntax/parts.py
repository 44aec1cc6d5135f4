"""Splits a text at its `// -----` lines, as `mlir-opt --split-input-file` does."""

import re

MARKER = "// -----"
# A longer run of dashes is only a ruler.
_MARKER_LINE = re.compile(rf"^[ \t]*+{MARKER}(?!-).*|{MARKER}[ \t]*+$", re.MULTILINE)
_CODE_LINE = re.compile(r"^[ \t]*+(?!//)\S", re.MULTILINE)


def split(text: str) -> list[str]:
    """The parts, each below as many blank lines as keep its line numbers those of the whole."""
    parts, lines = [], 0
    for part in _MARKER_LINE.split(text):
        parts.append("\n" * lines + part)
        lines += part.count("\n")
    return parts


def has_code(part: str) -> bool:
    """mlir-opt prints an empty module for a part that has only comments."""
    return _CODE_LINE.search(part) is not None and part.split() != ["module", "{", "}"]


def join(parts: list[str]) -> str:
    return f"\n{MARKER}\n\n".join(part.strip("\n") + "\n" for part in parts)
