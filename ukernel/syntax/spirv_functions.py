"""What SPIR-V says of a function or a module as a whole, in MLIR's dialect and in assembly."""

from collections.abc import Iterable, Iterator

from ukernel.ir.dialect_types import SpirvPointer, types_within
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Function, Module
from ukernel.ir.promises import Promise, Promises
from ukernel.ir.queries import ops_of
from ukernel.ir.types import IntegerType, Type, VectorType

FUNCTION_CONTROLS = ("Inline", "DontInline", "Pure", "Const")


def set_controls(function: Function, words: Iterable[str]) -> None:
    function.modifiers = tuple(word for word in words if word != "None")
    if "DontInline" in function.modifiers:
        function.promises = Promises((Promise("noinline"),))


def controls_of(function: Function) -> str:
    return "|".join(word for word in function.modifiers if word in FUNCTION_CONTROLS) or "None"


def require_harmless_controls(function: Function) -> None:
    """Pure and Const promise no side effects, which takes a pointer or a call to break."""
    may_break = (
        function.is_declaration
        or any(isinstance(type, SpirvPointer) for type in function.argument_types)
        or any(op.name == "call" for op in function.body.walk())
    )
    for word in ("Pure", "Const"):
        if may_break and word in function.modifiers:
            message = f"{word} is not modeled on a function that could have side effects."
            raise NotModeled(message, function.position)


def types_in(function: Function) -> Iterator[Type]:
    """Every type that it is written with, some more than once."""
    values = (value for op in function.body.walk() for value in (*op.used_values(), *op.results))
    types = [*function.argument_types, *function.result_types, *(value.type for value in values)]
    return (inner for type in dict.fromkeys(types) for inner in types_within(type))


def requirements(module: Module) -> tuple[list[str], list[str]]:
    """The capabilities and the extensions that a module needs.

    It is a library of kernel functions, since only those may branch as they like.
    """
    capabilities, extensions = ["Kernel", "Addresses", "Linkage"], []
    functions = module.functions.values()
    types = {type for function in functions for type in types_in(function)}
    widths = {type.width for type in types if isinstance(type, IntegerType)}
    capabilities += [f"Int{width}" for width in (8, 16, 64) if width in widths]
    if any(isinstance(type, VectorType) and type.shape[0] > 4 for type in types):
        capabilities.append("Vector16")
    meanings = {op.name for op in ops_of(functions)}
    if "bitreverse" in meanings:
        capabilities.append("BitInstructions")
        extensions.append("SPV_KHR_bit_instructions")
    if meanings & {"freeze", "poison"}:
        capabilities.append("PoisonFreezeKHR")
        extensions.append("SPV_KHR_poison_freeze")
    return capabilities, extensions
