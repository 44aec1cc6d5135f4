"""A text that `// -----` splits into parts. Each is a program of its own, or an error."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from ukernel.ir.errors import UkernelError
from ukernel.ir.nodes import Module
from ukernel.ir.registry import Language
from ukernel.syntax import parts

T = TypeVar("T")
R = TypeVar("R")


def texts_of(text: str) -> dict[int, str]:
    """The parts that hold code, by their numbers. Nothing, unless there are several."""
    numbered = enumerate(parts.split(text), 1) if parts.MARKER in text else ()
    found = {number: part for number, part in numbered if parts.has_code(part)}
    return found if len(found) > 1 else {}


def each_part(
    given: Mapping[int, T | UkernelError], work: Callable[[T], R]
) -> dict[int, R | UkernelError]:
    """A part that fails, or has failed, stops no other."""
    results: dict[int, R | UkernelError] = {}
    for number, part in given.items():
        try:
            results[number] = part if isinstance(part, UkernelError) else work(part)
        except UkernelError as error:
            results[number] = error
    return results


def text_of(texts: Mapping[int, str], count: int) -> str:
    """Each part keeps its number, as in what mlir-opt prints."""
    return parts.join([texts.get(number, "") for number in range(1, count + 1)])


def index_of(modules: Mapping[int, Module]) -> Module:
    """A module that lists the functions of all parts, each of which still belongs to its own.

    If an earlier part has the same name, @f of part 3 is listed as `f#3`.
    """
    index = Module(Language.MLIR)
    for number, module in modules.items():
        for name, function in module.functions.items():
            if not function.is_declaration:
                index.functions[f"{name}#{number}" if name in index.functions else name] = function
    return index


def failure(number: int, error: UkernelError) -> str:
    where = f" at line {error.line}" if error.line else ""
    return f"Part {number} fails{where}: {error.message}"
