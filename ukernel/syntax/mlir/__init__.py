"""MLIR text, in custom or generic form, to IR and back.

A dialect describes its ops with `format` and `directives`. Those do not import the reader or the
printer, and neither does this file, so that to define an op costs little until MLIR is read.
"""

from ukernel.ir.nodes import Function, Module
from ukernel.syntax.lines import Line


def read(text: str) -> Module:
    from ukernel.syntax.mlir import modules

    return modules.read(text)


def lines(subject: Module | Function) -> list[Line]:
    from ukernel.syntax.mlir import printer

    return printer.lines(subject)
