"""The header of a gpu.module, and what sets a gpu.func apart from other functions."""

from __future__ import annotations

from ukernel.ir.errors import InvalidProgram
from ukernel.ir.nodes import Function
from ukernel.ir.queries import module_of
from ukernel.ir.rules import require
from ukernel.syntax import harmless
from ukernel.syntax.mlir.attributes import AttributeReader, Properties
from ukernel.syntax.mlir.functions import open_generic
from ukernel.syntax.mlir.lexer import read_symbol, show_symbol


def read_header(values: AttributeReader) -> tuple[str, int | None]:
    """`gpu.module @name [targets]`. Gives it as text, and of the generic form the body's mark."""
    tokens, properties = values.tokens, Properties(values)
    start, body = tokens.next(), None

    def read_targets() -> str:
        return f"[{', '.join(tokens.bracketed('[', read_target))}]"

    def read_target() -> str:
        with values.visiting(values.skip()):
            mark, name, fields = tokens.mark(), tokens.next(), Properties(values)
            if name.text in ("#nvvm.target", "#rocdl.target") and tokens.at("<"):
                fields.read("<")
            elif name.text == "#spirv.target_env":
                tokens.skip_group()
            elif name.text not in ("#nvvm.target", "#rocdl.target"):
                raise name.not_modeled(f"the target {name} is not modeled.")
            fields.require_understood(name.text, harmless.OF_GPU_TARGETS)
            return tokens.text_since(mark)

    if start.kind == "string":
        body = open_generic(values, properties)
        name = properties.take_string("sym_name")
        targets = properties.take("targets", read_targets)
        if name is None:
            raise start.invalid("gpu.module needs the attribute sym_name.")
    else:
        name = read_symbol(tokens)
        if tokens.at("<"):
            raise tokens.current.not_modeled("an offloading handler is not modeled.")
        targets = read_targets() if tokens.at("[") else None
        properties.read_after_keyword()
    properties.require_understood("gpu.module")
    return " ".join(filter(None, ["gpu.module", show_symbol(name), targets])), body


def check_placement(function: Function) -> None:
    if function.spelling == "gpu.func" and not function.container:
        raise InvalidProgram("a gpu.func must stand in a gpu.module.", function.position)
    functions = module_of(function).functions
    for op in function.body.walk():
        if op.name == "call" and (callee := functions.get(str(op.attributes["callee"]))):
            message = f"{callee} is in another module, and cannot be called from here."
            require(callee.container == function.container, op, message)
        elif op.name == "ret" and function.spelling == "gpu.func":
            require(op.spelling == "gpu.return", op, "a gpu.func must end in gpu.return.")
