"""The call graph: which function a call goes to, and what kind of function that is.

A callee is defined in the module, or is part of C's library, or else is *unknown*. Of the library,
the heap's functions are told apart, since objects begin and end there.
"""

from collections.abc import Iterator, Sequence
from functools import cache

from ukernel.analysis.cfg.graph import closure, nodes_on_cycles
from ukernel.ir.accesses import PointerUse
from ukernel.ir.implied_calls import ImpliedCall, library_call, with_implied_calls
from ukernel.ir.nodes import Function, Module, Op
from ukernel.ir.promises import Promises, find
from ukernel.ir.queries import module_of, once_per_module
from ukernel.ir.types import I64, POINTER, IntegerType, Type

ALLOCATORS = ("malloc", "calloc", "realloc")
_HEAP_FUNCTIONS: dict[str, tuple[list[Type], list[Type]]] = {
    "malloc": ([I64], [POINTER]),
    "calloc": ([I64, I64], [POINTER]),
    "realloc": ([POINTER, I64], [POINTER]),
    "free": ([POINTER], []),
}


def callee_of(op: Op) -> Function:
    if isinstance(op, ImpliedCall):
        return op.callee
    return module_of(op).functions[str(op.attributes["callee"])]


def promises_of_call(call: Op) -> Promises:
    """The attributes of a call together with those of its callee."""
    said, own = call.promises, callee_of(call).promises
    arguments = (said.of_argument(at) + own.of_argument(at) for at in range(len(call.operands)))
    return Promises(said.whole + own.whole, said.result + own.result, tuple(arguments))


def reachable_from(function: Function) -> list[Function]:
    """The function, then all that it may call, directly or not."""
    return closure([function], lambda caller: (callee for _, callee in calls_in(caller)))


@once_per_module
def called_functions(module: Module) -> frozenset[Function]:
    """Those that some function of the module calls by name."""
    return frozenset(callee for each in module.functions.values() for _, callee in calls_in(each))


def recursive_functions(module: Module) -> set[Function]:
    """Those that may call themselves, directly or not."""
    callees = cache(lambda caller: [callee for _, callee in calls_in(caller)])
    return nodes_on_cycles({f: callees(f) for f in closure(module.functions.values(), callees)})


def heap_function(op: Op) -> str | None:
    return callee_of(op).name if op.name == "call" and is_heap_function(callee_of(op)) else None


def allocates_on_heap(op: Op) -> bool:
    site = library_call(op)
    return site.allocates if site else heap_function(op) in ALLOCATORS


def pointer_uses(op: Op) -> Sequence[PointerUse]:
    """The reads and writes that its meaning declares, or that the library makes for it."""
    site = library_call(op)
    return site.uses if site else op.definition.meaning.accesses


def is_unknown_call(op: Op) -> bool:
    """Whether it calls a function that is only declared, and that we know nothing of."""
    is_declared = op.name == "call" and callee_of(op).is_declaration
    return is_declared and not heap_function(op) and not library_call(op)


def gives_new_object(op: Op) -> bool:
    """Whether it calls an unknown function that is declared with a `noalias` result."""
    is_declared = is_unknown_call(op) and find(callee_of(op).promises.result, "noalias")
    return bool(is_declared) and op.results[0].type == POINTER


def is_heap_function(function: Function) -> bool:
    """Whether it declares malloc, calloc, realloc or free, with the types that C gives it."""
    if function.name not in _HEAP_FUNCTIONS or function.module is None:
        return False
    size = IntegerType(function.module.layout.pointer_width)
    signature = [I64 if t == size else t for t in function.argument_types], [*function.result_types]
    return function.is_declaration and _HEAP_FUNCTIONS.get(function.name) == signature


def calls_in(function: Function) -> Iterator[tuple[Op, Function]]:
    """Each call with its callee, including those of ir/implied_calls.py."""
    return ((op, callee_of(op)) for op in with_implied_calls(function) if op.name == "call")
