"""Decodes a file into a program's text, and explains what is wrong with one that is not text."""

import codecs
import re
from typing import BinaryIO

from ukernel.ir.errors import InvalidProgram, InvalidRequest, Position
from ukernel.syntax import BITCODE_MAGIC, LLVM_BITCODE_MAGIC, MAX_CHARACTERS, SPIRV_MAGIC, too_long
from ukernel.syntax.pasted import with_plain_line_ends

# No character takes more than four bytes.
_MOST_BYTES = 4 * MAX_CHARACTERS
_USUAL_BYTES = 1 << 16
# A string literal, outside any comment, with a byte that could not be decoded.
_BAD_STRING = re.compile('^(?:(?!//)[^;"\n]|"[^"\n\ufffd]*+")*+"[^"\n\ufffd]*+\ufffd', re.MULTILINE)


def read_text(file: BinaryIO) -> str:
    # Asking for all that is allowed at once would set that much memory aside for each file.
    data = file.read(_USUAL_BYTES)
    if len(data) == _USUAL_BYTES:
        data += file.read(_MOST_BYTES + 1 - _USUAL_BYTES)
    if data.startswith(LLVM_BITCODE_MAGIC):
        raise InvalidProgram("this is bitcode. Turn it into text with `llvm-dis FILE -o out.ll`.")
    if data.startswith(BITCODE_MAGIC):
        message = "this is MLIR bytecode. Turn it into text with `mlir-opt FILE -o out.mlir`."
        raise InvalidProgram(message)
    if len(data) > _MOST_BYTES:
        raise too_long()
    return _disassemble(data) if data.startswith(SPIRV_MAGIC) else _decode(data)


def _decode(data: bytes) -> str:
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8"
    text = with_plain_line_ends(data.decode(encoding, errors="replace"))
    if "\0" in text:
        raise InvalidProgram(
            "there is a null character here. So this is not text, or it is UTF-16 with no "
            "byte-order mark, or UTF-32. Save the program as text in UTF-8.",
            _position(text, text.index("\0")),
        )
    # A byte that cannot be read does no harm in a comment, but it would change a string.
    is_damaged = text.count("\ufffd") > data.decode(encoding, errors="ignore").count("\ufffd")
    if is_damaged and (match := _BAD_STRING.search(text)):
        error = InvalidProgram(
            f"this string is not in {encoding.upper()}. Save the file as UTF-8.",
            _position(text, match.end() - 1),
        )
        error._quote(text)
        raise error
    return text


def _position(text: str, offset: int) -> Position:
    return Position(text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset))


def _disassemble(data: bytes) -> str:
    from ukernel.passes.support.external_tools import find_tool, run_tool

    try:
        find_tool("spirv-dis")
    except InvalidRequest:
        raise InvalidRequest(
            "this is a SPIR-V binary, which is read through spirv-dis, and that is not on PATH. "
            "Install SPIRV-Tools, or give the program as assembly."
        ) from None
    try:
        return run_tool("spirv-dis -", data)
    except InvalidRequest as error:
        raise InvalidProgram(f"this SPIR-V binary cannot be read: {error.message}") from None
