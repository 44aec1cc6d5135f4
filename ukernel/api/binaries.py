"""Turns the bytes of a file into the text of a program."""

from __future__ import annotations

from ukernel.ir.errors import InvalidProgram, InvalidRequest
from ukernel.syntax import BITCODE_MAGIC, SPIRV_MAGIC


def decode(data: bytes) -> str:
    if data.startswith(BITCODE_MAGIC):
        raise InvalidProgram("this is bitcode. Turn it into text with llvm-dis or mlir-opt.")
    if data.startswith(SPIRV_MAGIC):
        return _disassemble(data)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidProgram("this is not text in UTF-8.") from None


def _disassemble(data: bytes) -> str:
    from ukernel.passes.external import find_tool, run_tool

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
