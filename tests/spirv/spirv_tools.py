"""The real SPIR-V tools, and programs that several tests use."""

import subprocess
from pathlib import Path

from tools import tool

DIALECT = (Path(__file__).parents[1] / "syntax" / "mlir" / "spirv.mlir").read_text()
SHADER = (Path(__file__).parent / "shader.spvasm").read_text()
TYPES = """\
%void = OpTypeVoid
%bool = OpTypeBool
%byte = OpTypeInt 8 0
%pair = OpTypeVector %byte 2
%ptr = OpTypePointer Function %byte
%fn = OpTypeFunction %byte %byte
%one = OpConstant %byte 1
"""


def run(name, *arguments, input, version=""):
    data = input.encode() if isinstance(input, str) else input
    done = subprocess.run([tool(name, version), *arguments], input=data, capture_output=True)
    assert done.returncode == 0, f"{done.stderr.decode()}\n{input}"
    return done.stdout


def assemble(text):
    return run("spirv-as", "-", "-o", "-", input=text)


def validated(text):
    run("spirv-val", "-", input=(binary := assemble(text)))
    return binary


def disassemble(binary, *options):
    return run("spirv-dis", *options, "-", input=binary).decode()


def mlir_translate(option, input):
    return run("mlir-translate", "--no-implicit-module", option, input=input, version="22")


def in_assembly(body, before=""):
    """A function of one byte, %x. With nothing before it, its body begins on line 11."""
    head = "%f = OpFunction %byte None %fn\n%x = OpFunctionParameter %byte\n%entry = OpLabel"
    return f"{TYPES}{before}{head}\n{body}\nOpFunctionEnd\n"


def in_dialect(arguments, result, body):
    """The body ends by defining %r, which is returned."""
    header = f'spirv.func @f({arguments}) -> {result} "None"'
    return f"{header} {{\n{body}\nspirv.ReturnValue %r : {result}\n}}"
