"""The calls that an op may make, though its text names no function.

A call through a pointer may go to each function whose address the module takes, or else to one of
the caller's. A volatile access asks a device, and an atomic one meets the other threads. C's
library asks the world for input. The analyses and the engines see each of these as an ordinary
call, and so need no rules for them.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import wraps
from typing import TypeVar

from ukernel.ir.nodes import Function, Module, Op, Value
from ukernel.ir.promises import Promise, PromiseList, Promises
from ukernel.ir.queries import module_of, once_per_module, symbol_of
from ukernel.ir.registry import Language, definitions
from ukernel.ir.rules import types_of
from ukernel.ir.target.abi import convention_of
from ukernel.ir.target.c_library import LibraryCall, constant_string
from ukernel.ir.target.c_scanning import directives_of
from ukernel.ir.types import (
    I8,
    I32,
    I64,
    POINTER,
    FloatType,
    IntegerType,
    PointerType,
    Type,
    VectorType,
    parts_of,
)

T = TypeVar("T")

# How the names of the functions that we make up begin.
INDIRECT, VOLATILE, ATOMIC = "indirect.", "volatile.", "atomic."


def _promises(words: str, memory: str = "") -> PromiseList:
    return (*map(Promise, words.split()), *([Promise("memory", memory)] if memory else ()))


_ONLY_AN_ADDRESS = _promises("nocapture readnone")
_USUAL = "nocallback norecurse nounwind"
_DEVICE = "inaccessiblemem: readwrite"
_DEVICE_AND_ARGUMENTS = f"argmem: readwrite, {_DEVICE}"


class ImpliedOp(Op):
    """An op that happens where its `origin` stands, though the block does not list it."""

    def __init__(
        self,
        origin: Op,
        name: str,
        operands: Sequence[Value],
        result_types: Sequence[Type] = (),
        **attributes: Hashable,
    ) -> None:
        super().__init__(definitions(Language.LLVM)[name], operands, result_types, attributes)
        self.origin: Op = origin.origin if isinstance(origin, ImpliedOp) else origin
        self.block, self.position = origin.block, origin.position


class ImpliedCall(ImpliedOp):
    """Its results are those of the op that implies it."""

    def __init__(
        self,
        origin: Op,
        callee: Function,
        operands: Sequence[Value],
        promises: Promises | None = None,
    ) -> None:
        super().__init__(origin, "call", operands, callee=callee.name)
        self.callee = callee
        self.promises = promises or Promises()
        self.results = origin.results if callee.result_types else ()


def _cached_on_op(make: Callable[..., T]) -> Callable[..., T]:
    """Give the same ops until a pass changes the op, since analyses go by identity."""

    @wraps(make)
    def made(op: Op, *more: Hashable) -> T:
        key = make, more, op.block, op.operands, op.results, op.promises, *op.attributes.items()
        if key not in op.implied:
            op.implied[key] = make(op, *more)
        call: T = op.implied[key]
        return call

    return made


def library_call(op: Op) -> LibraryCall | None:
    """What the op is as a call to C's library, if it is one."""
    if op.name != "call":
        return None
    if isinstance(op, ImpliedCall):
        callee = op.callee if op.callee is module_of(op).functions.get(op.callee.name) else None
    else:
        callee = module_of(op).functions.get(str(op.attributes["callee"]))
    if callee is None or not callee.is_declaration:
        return None
    key = callee, op.block, op.operands, op.promises, callee.promises
    if key not in op.implied:
        op.implied[key] = LibraryCall.of(op, callee)
    site: LibraryCall | None = op.implied[key]
    return site


def with_implied_calls(function: Function) -> Iterator[Op]:
    """Every op of a function, each followed by the calls that it implies."""
    for op in function.body.walk():
        yield op
        if op.name in ("call", "call.indirect"):
            yield from _implied_by_call(op)
        if op.attributes.get("ordering"):
            yield atomic_call(op)
        if op.attributes.get("volatile"):
            yield volatile_call(op)


def _implied_by_call(op: Op) -> Iterator[Op]:
    """The library calls back only from a call in the text, so that the list has an end."""
    implied: list[Op] = []
    if op.name == "call.indirect":
        implied = [*filter(None, named_calls(op).values()), unknown_call(op)]
    elif site := library_call(op):
        calls_back = "compare" in site.kinds and not isinstance(op, ImpliedOp)
        implied = [*comparison_by(op)] if calls_back else [*_world_calls(site)]
    for each in implied:
        yield each
        yield from _implied_by_call(each)


# Calls through pointers. As in LLVM, the pointer is the last operand.


@once_per_module
def addressed_functions(module: Module) -> Sequence[Function]:
    """Those whose addresses are taken, by code or by an initializer."""
    ops = [op for function in module.functions.values() for op in function.body.walk()]
    ops += (v.initializer.op for v in module.globals.values() if v.initializer and v.initializer.op)
    named = {each.attributes.get("symbol") for op in ops for each in op.with_literals()}
    return [function for name, function in module.functions.items() if name in named]


def named_calls(op: Op) -> dict[Function, ImpliedCall | None]:
    """A direct call to each function whose address is taken; None where the call does not fit."""
    return {
        function: _call_to(op, function) if _fits(op, function) else None
        for function in addressed_functions(module_of(op))
    }


@_cached_on_op
def _call_to(op: Op, function: Function) -> ImpliedCall:
    return ImpliedCall(op, function, op.operands[:-1], op.promises)


def has_type_of(op: Op, function: Function) -> bool:
    signature = list(function.argument_types), list(function.result_types)
    return signature == (types_of(op.operands[:-1]), types_of(op.results))


def _fits(op: Op, function: Function) -> bool:
    is_plain = not (function.not_modeled or function.is_replaceable or function.is_variadic)
    has_convention = convention_of(function) == op.attributes.get("convention", "ccc")
    return is_plain and has_convention and has_type_of(op, function)


@_cached_on_op
def unknown_call(op: Op) -> ImpliedCall:
    """The call for a pointer to a function outside the module.

    One made-up function stands for all those of one type, and is told which by its first argument.
    """
    *arguments, pointer = op.operands
    said, convention = op.promises, op.attributes.get("convention")
    words = [_spelled(op.result.type) if op.results else "void"]
    words += [*(_spelled(each.type) for each in arguments), *([str(convention)] * bool(convention))]
    lists = (_ONLY_AN_ADDRESS, *said.arguments)
    passing = tuple(p for p in said.result if p.name in ("signext", "zeroext", "inreg"))
    operands = [pointer, *arguments]
    callee = _declared(
        op, INDIRECT + ".".join(words), operands, op.results, Promises((), passing, lists)
    )
    return ImpliedCall(op, callee, operands, Promises(said.whole, said.result, lists))


# Calls that C's library makes


@_cached_on_op
def comparison_by(op: Op) -> tuple[Op, Op, Op]:
    """How qsort or bsearch compares: it makes two pointers, and calls its last argument on them."""
    pointers = op.operands[:2] if op.results else op.operands[:1] * 2
    first, second = (
        ImpliedOp(op, "getelementptr", [each, Value(I64)], [POINTER], element=I8)
        for each in pointers
    )
    call = ImpliedOp(op, "call ptr", [first.result, second.result, op.operands[-1]], [I32])
    named = module_of(op).functions.get(symbol_of(op.operands[-1]) or "")
    return first, second, _call_to(call, named) if named and _fits(call, named) else call


# What the library asks of the world, and the type of each answer. `scanf` is told the format, and
# says how many fields it has read. Then each field is asked for, a text byte by byte.
WORLD_TYPES: dict[str, Type] = {
    **dict.fromkeys(["getchar", "rand", "scanf", "scanf.char", "scanf.int"], I32),
    **dict.fromkeys(["time", "scanf.long"], I64),
    "scanf.float": FloatType(32),
    "scanf.double": FloatType(64),
}
_EOF = 2**32 - 1
_RANGES = {
    "rand": (0, 2**31),
    "getchar": (_EOF, 256),
    "scanf.char": (_EOF, 256),
    "scanf": (_EOF, 128),
}


def is_world_call(callee: str) -> bool:
    return callee in WORLD_TYPES or callee in ("srand", "fflush")


def reads_stdin(callee: str) -> bool:
    return callee in WORLD_TYPES and callee not in ("rand", "time")


def _world_calls(site: LibraryCall) -> Iterator[ImpliedCall]:
    alike = {"fscanf": "scanf", "setbuf": "fflush", "setvbuf": "fflush"}
    name = alike.get(site.name, "getchar" if "get" in site.name else site.name)
    if is_world_call(name):
        yield world_call(site.op, name)
    if name == "scanf":
        format = constant_string(site.op.operands[site.kinds.index("in")], site.op) or b""
        stored = (each for each in directives_of(format[:-1].decode("latin-1")) if each.is_stored)
        yield from (world_call(site.op, f"scanf.{each.kind}") for each in stored if each.kind)


@_cached_on_op
def world_call(op: Op, name: str) -> ImpliedCall:
    """An event that touches none of the program's memory. Its result is a plain number."""
    operands = [Value(I32)] * (name in ("scanf", "srand"))
    results = [Value(WORLD_TYPES[name])] if name in WORLD_TYPES else []
    bounds = [Promise("range", _RANGES[name])] if name in _RANGES else []
    whole = _promises(f"{_USUAL} nofree nosync", _DEVICE)
    promises = Promises(whole, (Promise("noundef"), *bounds) if results else ())
    call = ImpliedCall(op, _declared(op, name, operands, results, promises), operands)
    call.results = tuple(results)
    return call


# Volatile and atomic accesses


@_cached_on_op
def volatile_call(op: Op) -> ImpliedCall:
    """The call that stands for the device behind a volatile access.

    A load tells the device what memory holds. In the call's operands, the load's result stands for
    that.
    """
    whole, lists = _promises(f"{_USUAL} nofree willreturn", _DEVICE), [_ONLY_AN_ADDRESS]
    name, operands = op.name, list(op.operands)
    if op.name in ("load", "store"):
        operands = [op.operands[-1], (op.results or op.operands)[0]]
        name += f".{_spelled(operands[1].type)}"
        lists.append(_promises("readnone"))
    if op.name == "store":
        # Programs store to null in order to crash, so this one need not come back.
        whole = _promises(f"{_USUAL} nofree", _DEVICE)
    elif op.definition.meaning.copies:
        # What is copied is the device's answer too.
        whole = _promises(f"{_USUAL} nofree willreturn", _DEVICE_AND_ARGUMENTS)
        lists = [_promises("nocapture writeonly"), _promises("nocapture readonly")]
    callee = _declared(op, VOLATILE + name, operands, op.results, Promises(whole, (), tuple(lists)))
    return ImpliedCall(op, callee, operands)


@_cached_on_op
def atomic_call(op: Op) -> ImpliedCall:
    """The call that stands for the other threads, just before an atomic op.

    They may access the op's object; and if it acquires or releases, any memory that has escaped.
    """
    pointers = [op.operands[use.pointer] for use in op.definition.meaning.accesses]
    pointers = pointers if op.definition.meaning.copies else pointers[:1]
    orderings = [str(op.attributes[key]) for key in ("ordering", "failure") if key in op.attributes]
    is_relaxed = {*orderings} <= {"unordered", "monotonic"}
    whole = _promises(
        f"{_USUAL} willreturn" + " nofree" * is_relaxed, _DEVICE_AND_ARGUMENTS * is_relaxed
    )
    accessed = op.operands[:1] if op.name == "store" else op.operands[1:2] or op.results
    words = [
        "copy" if op.definition.meaning.copies else op.name.removeprefix("atomic"),
        *(_spelled(each.type) for each in accessed),
        *orderings,
    ]
    words += [str(op.attributes[key]) for key in ("scope", "element_size") if key in op.attributes]
    promises = Promises(whole, (), (_promises("nocapture"),) * len(pointers))
    return ImpliedCall(
        op, _declared(op, ATOMIC + ".".join(words), pointers, (), promises), pointers
    )


def _declared(
    op: Op, name: str, operands: Sequence[Value], results: Sequence[Value], promises: Promises
) -> Function:
    """A declaration that belongs to the op's module, but is not listed in it."""
    types = types_of(operands), types_of(results)
    return Function(name, *types, promises, op.position, module=module_of(op))


def _spelled(type: Type) -> str:
    """One word, which is the same in every language."""
    if isinstance(type, IntegerType | FloatType):
        return f"{'f' if isinstance(type, FloatType) else 'i'}{type.width}"
    if isinstance(type, PointerType):
        return f"p{type.space}" if type.space else "ptr"
    if isinstance(type, VectorType):
        return f"v{len(parts_of(type))}{_spelled(type.element)}"
    return f"s{len(parts_of(type))}_{'_'.join(map(_spelled, parts_of(type)))}"
