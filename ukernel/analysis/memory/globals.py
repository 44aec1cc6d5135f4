"""Global variables: which some code uses, what they hold at first, and who else can reach them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, permutations
from typing import Literal

from ukernel.analysis.calls import callee_of, heap_function, is_unknown_call, reachable_from
from ukernel.analysis.memory.points_to import constant_offset
from ukernel.ir import types as ir
from ukernel.ir.errors import NotModeled
from ukernel.ir.implied_calls import addressed_functions, library_call, with_implied_calls
from ukernel.ir.layout import DataLayout
from ukernel.ir.nodes import Constant, Function, Global, Module, Op, Value
from ukernel.ir.queries import count_uses, function_of, module_of, once_per_module, ops_of
from ukernel.ir.target.c_library import stream_number
from ukernel.ir.target.c_variables import provide, variables_used_by
from ukernel.records import record
from ukernel.semantics.objects import NULL, Filler, Object, ObjectKind

# One piece of an initializer: its offset, its type and its contents. A pointer is a global's name
# and an offset. "hidden" is the distance between two globals, which only the linker knows.
Initial = tuple[int, ir.Type, Filler | Literal["hidden"] | tuple[int | str, ...]]

_READING = ("load", "getelementptr")
_ADDRESSING = ("global", "getelementptr", "struct", "relative")


@record
class GlobalImage:
    """A global as it lies in memory when the program starts."""

    object: Object
    initial: tuple[Initial, ...]

    @staticmethod
    def of(variable: Global, module: Module) -> GlobalImage:
        layout = module.layout
        align = variable.alignment(layout)
        kind = ObjectKind.CONSTANT if variable.is_constant else ObjectKind.GLOBAL
        object = Object(f"@{variable.name}", kind, layout.size_of(variable.type), align)
        if stream := stream_number(variable):
            return GlobalImage(object, ((0, ir.POINTER, (NULL, stream)),))
        value = variable.initializer
        return GlobalImage(object, tuple(_initial(value, 0, module)) if value else ())


def globals_of(functions: Iterable[Function]) -> dict[str, Global]:
    """Those that the functions of one module name, and those that these point to."""
    found: dict[str, Global] = {}
    for function in functions:
        module, ops = module_of(function), list(function.body.walk())
        for op in ops:
            ops += _literals(op.used_values())
        naming = (op for op in ops if op.name == "global")
        named = (_modeled(module, str(op.attributes["symbol"]), op) for op in naming)
        found |= reached_from(module, named)
        calls = [op for op in with_implied_calls(function) if op.name.startswith("call")]
        for call in (op for op in calls if library_call(op) or heap_function(op)):
            used = variables_used_by(callee_of(call).name, module)
            found |= {name: provide(name, module) for name in used}
        for call in [op for op in calls if op.name == "call.indirect"][:1]:
            found |= {f.name: _modeled(module, f.name, call) for f in addressed_functions(module)}
    return found


def reached_from(module: Module, variables: Iterable[Global]) -> dict[str, Global]:
    """These, and those that they point to."""
    found = {variable.name: variable for variable in variables}
    pending = _literals(filter(None, (variable.initializer for variable in found.values())))
    for op in pending:
        pending += _literals(op.used_values())
        if op.name == "global" and (name := str(op.attributes["symbol"])) not in found:
            found[name] = _modeled(module, name, op)
            pending += _literals(filter(None, [found[name].initializer]))
    return found


def _modeled(module: Module, name: str, op: Op) -> Global:
    if (found := module.object_named(name)) is None:
        raise NotModeled(f"the address of @{name} is not modeled.", op.position)
    if found.not_modeled:
        raise found.not_modeled
    return found


def _literals(values: Iterable[Value]) -> list[Op]:
    return [value.op for value in values if value.op and value.is_literal]


def _initial(value: Value, start: int, module: Module) -> Iterator[Initial]:
    """The pieces of an initializer that lies at offset `start`."""
    op, type, layout = value.op, value.type, module.layout
    assert op is not None
    numbers = op.attributes.get("value")
    if op.name in ("undef", "poison"):
        yield start, type, "undef" if op.name == "undef" else "poison"
    elif op.name == "relative":
        yield start, type, "hidden"
    elif op.name in ("global", "getelementptr"):
        yield start, layout.pieces_of(type)[0][1], _place(op, module)
    elif op.name in ("ptrtoint", "inttoptr") and _keeps_its_bytes(op, layout):
        yield from _initial(op.operands[0], start, module)
    elif op.name == "constant" and numbers == 0:
        yield start, type, 0
    elif op.name == "constant" and isinstance(numbers, int | tuple):
        rest = iter(numbers if isinstance(numbers, tuple) else [numbers] * len(ir.leaf_types(type)))
        for at, piece in layout.pieces_of(type, start):
            yield at, piece, tuple(islice(rest, len(ir.leaf_types(piece))))
    elif op.name == "struct" and len(offsets := _offsets(type, layout)) == len(op.operands):
        for part, at in zip(op.operands, offsets, strict=True):
            yield from _initial(part, start + at, module)
    else:
        raise NotModeled(f"{op.spelling} in an initializer is not modeled.", op.position)


def _keeps_its_bytes(cast: Op, layout: DataLayout) -> bool:
    """A load turns a stored pointer into its address, and a stored address into a pointer."""
    types = cast.operands[0].type, cast.result.type
    return ir.I64 in types and all(layout.stored_size_of(type) == 8 for type in types)


def _place(op: Op, module: Module) -> tuple[str, int]:
    """The global that a constant pointer lies in, and its offset there.

    Only steps forward that stay inside the global are modeled, since no flag can make those poison.
    """
    if op.name == "global":
        return str(op.attributes["symbol"]), 0
    if op.name == "getelementptr" and (base := op.operands[0].op):
        symbol, offset = _place(base, module)
        if all(isinstance(index, Constant) and index.signed >= 0 for index in op.operands[1:]):
            offset += constant_offset(op, module.layout) or 0
            if offset <= module.layout.size_of(_modeled(module, symbol, op).type):
                return symbol, offset
    message = "a pointer in an initializer that may lie outside its object is not modeled."
    raise NotModeled(message, op.position)


def _offsets(type: ir.Type, layout: DataLayout) -> list[int]:
    if isinstance(type, ir.StructType | ir.ArrayType):
        return layout.offsets_of(type)
    pieces = layout.pieces_of(type) if isinstance(type, ir.VectorType) and ir.parts_of(type) else []
    return [at for at, _ in pieces]


def is_private(symbol: Global | Function) -> bool:
    return not {"internal", "private"}.isdisjoint(symbol.modifiers)


def is_only_read(module: Module, name: str) -> bool:
    """Whether no code can change a global: it is private, and its address only leads to loads."""

    def readers(op: Op) -> Sequence[Value]:
        return op.operands if op.name in _READING else _lent_to_library(op, may_write=False)

    return _has_only_uses(module, name, readers)


def _lent_to_library(op: Op, *, may_write: bool) -> list[Value]:
    """The operands of a call to C's library of which no pointer outlives the call."""
    site = library_call(op)
    if site is None or site.given_away or {"end", "compare"} & {*site.kinds}:
        return []
    is_returned = op.results and count_uses(function_of(op))[op.results[0]]
    barred = {use.pointer for use in site.uses if use.writes and not may_write}
    barred |= {site.returned} if is_returned and site.returned is not None else set()
    return [each for each in op.operands if each not in {op.operands[at] for at in barred}]


def never_escapes(module: Module, name: str) -> bool:
    def addresses(op: Op) -> Sequence[Value]:
        if op.name == "store":
            return op.operands[1:] if op.operands[0].type != ir.POINTER else ()
        if op.name == "call":
            return _lent_to_library(op, may_write=True)
        moves_bytes = any(use.length is not None for use in op.definition.meaning.accesses)
        return op.operands if moves_bytes or op.name in (*_READING, "icmp") else ()

    return _has_only_uses(module, name, addresses)


def _has_only_uses(module: Module, name: str, allowed: Callable[[Op], Sequence[Value]]) -> bool:
    """Whether it is private, and each op uses its address only as one of the allowed operands."""
    if (variable := module.globals.get(name)) is None:
        return False
    # No other module is taken to assign to stdout.
    if not stream_number(variable) and not (is_private(variable) and _is_all_modeled(module)):
        return False
    uses = _uses_of_addresses(module).get(name, ())
    return all(op is not None and value in allowed(op) for op, value in uses)


@once_per_module
def _is_all_modeled(module: Module) -> bool:
    symbols: list[Function | Global] = [*module.functions.values(), *module.globals.values()]
    return not any(each.not_modeled for each in symbols)


@once_per_module
def _uses_of_addresses(module: Module) -> dict[object, list[tuple[Op | None, Value]]]:
    """By symbol, each value that leads to it, with the op that uses it. An initializer has none."""

    def symbols_in(value: Value) -> Iterator[object]:
        if (op := value.op) is not None and (value.is_literal or op.name in _ADDRESSING):
            if "symbol" in op.attributes:
                yield op.attributes["symbol"]
            yield from (symbol for operand in op.operands for symbol in symbols_in(operand))

    users = (each for op in ops_of(module.functions.values()) for each in op.with_literals())
    uses: list[tuple[Op | None, Value]] = [
        (op, value) for op in users for value in op.used_values()
    ]
    uses += ((None, each.initializer) for each in module.globals.values() if each.initializer)
    found: dict[object, list[tuple[Op | None, Value]]] = {}
    for op, value in uses:
        for symbol in symbols_in(value):
            found.setdefault(symbol, []).append((op, value))
    return found


@record
class SharedGlobal:
    """A global as the two sides of a check have it. A side that lacks it has None for its name."""

    names: tuple[str | None, str | None]
    object: Object
    # It begins with its initializer; otherwise it may hold anything.
    is_fixed: bool
    # Another module defines it, perhaps with more bytes than this one knows of.
    may_be_larger: bool
    # Whether a pointer from outside may lead to it, whether an unknown function may use it, and
    # whether the caller sees what is left in it.
    is_reachable: bool
    is_public: bool
    is_output: bool


def shared_globals(
    source: Collection[Function], target: Collection[Function]
) -> Iterator[SharedGlobal]:
    """Pair up the globals of two sides, each of which is a function and all that it calls."""
    entries = [next(iter(side)) for side in (source, target)]
    modules = [entry.module for entry in entries if entry.module]
    ours, theirs = globals_of(source), globals_of(target)
    alone: list[list[str]] = [[], []]
    for name in {**ours, **theirs}:
        both = [module.object_named(name) for module in modules]
        is_a_literal = both[0] and both[0].is_constant and "unnamed_addr" in both[0].modifiers
        is_on_one_side = (name in ours) != (name in theirs)
        if _are_counterparts(both, modules) and not (is_a_literal and is_on_one_side):
            yield _shared((name, name), modules, entries[0])
        else:
            for side, named in zip(alone, (ours, theirs), strict=True):
                side += [name] * (name in named)
    # A compiler may rename a private constant.
    for name in alone[0]:
        twins = (n for n in alone[1] if _is_a_copy(ours[name], theirs[n], modules))
        twin = next(twins, None)
        alone[1] = [other for other in alone[1] if other != twin]
        yield _shared((name, twin), modules, entries[0])
    yield from (_shared((None, name), modules, entries[0]) for name in alone[1])


def is_fixed(variable: Global, module: Module, entry: Function) -> bool:
    """Whether the variable still holds its initializer when `entry` is called.

    In general it need not, since a function may be called at any time. But @main runs first.
    """
    is_unchanged = variable.is_constant or entry.runs_first or is_only_read(module, variable.name)
    return is_unchanged and bool(variable.definitive_initializer or stream_number(variable))


def _are_counterparts(both: Sequence[Global | None], modules: Sequence[Module]) -> bool:
    """Whether two globals of one name can be one object: constants must hold the same."""
    one, other = both
    if one and other and one.not_modeled and other.definitive_initializer is None:
        raise one.not_modeled
    if one is None or other is None or one.not_modeled or other.not_modeled:
        return False
    return not (one.is_constant or other.is_constant) or _hold_the_same(one, other, modules)


def _is_a_copy(one: Global, other: Global, modules: Sequence[Module]) -> bool:
    are_private = all(each.is_constant and is_private(each) for each in (one, other))
    return are_private and _hold_the_same(one, other, modules)


def _hold_the_same(one: Global, other: Global, modules: Sequence[Module]) -> bool:
    def contents(variable: Global, module: Module) -> list[object]:
        reached = reached_from(module, [variable]).values()
        images = (GlobalImage.of(each, module) for each in reached if each.is_constant)
        return [(image.object.size, image.initial) for image in images]

    return one is other or contents(one, modules[0]) == contents(other, modules[1])


def _is_callable(function: Function) -> bool:
    return not is_private(function) or function in addressed_functions(module_of(function))


def _may_be_used_at_exit(variable: Global, module: Module) -> bool:
    """A function that was handed to an unknown one, as to atexit, may run once @main returns."""
    calls = filter(is_unknown_call, ops_of(module.functions.values()))
    given = (operand.type for call in calls for operand in call.operands)
    used = (globals_of(reachable_from(user)) for user in addressed_functions(module))
    return any(map(ir.holds_pointers, given)) and any(variable.name in each for each in used)


def _shared(
    names: tuple[str | None, str | None], modules: Sequence[Module], entry: Function
) -> SharedGlobal:
    each = [
        (found, module)
        for name, module in zip(names, modules, strict=True)
        if name and (found := module.object_named(name))
    ]
    objects = [GlobalImage.of(*pair).object for pair in each]
    variable = each[0][0]
    if objects[-1].align < objects[0].align or objects[-1].size != objects[0].size:
        message = f"the two programs declare @{variable.name} differently."
        raise NotModeled(message, variable.position)
    is_variable = not variable.is_constant and not all(is_only_read(m, v.name) for v, m in each)
    is_hidden = all(never_escapes(module, own.name) for own, module in each)
    users = (
        f
        for _, m in each
        for f in m.functions.values()
        if not f.is_declaration and (not f.runs_first or f in addressed_functions(m))
    )
    # An unknown function may call any that is public or has its address taken, but not @main.
    may_be_called_back = not entry.runs_first or any(
        _is_callable(user) and variable.name in globals_of(reachable_from(user)) for user in users
    )
    return SharedGlobal(
        names,
        replace(objects[-1], name=objects[0].name),
        all(is_fixed(*pair, entry) for pair in each),
        variable.definitive_initializer is None,
        not is_hidden,
        is_variable and (not is_hidden or may_be_called_back),
        is_variable and (not entry.runs_first or _may_be_used_at_exit(*each[0])),
    )


def text_of(variable: Global) -> bytes | None:
    """Its bytes, if it is a string literal. Those are known by their text, not their address."""
    op, type = variable.initializer and variable.initializer.op, variable.type
    is_literal = variable.is_constant and {"private", "unnamed_addr"} <= set(variable.modifiers)
    if not (is_literal and op and isinstance(type, ir.ArrayType) and type.element == ir.I8):
        return None
    numbers = op.attributes.get("value")
    return bytes(numbers) if isinstance(numbers, tuple) and variable.align == 1 else None


def returnable_strings(functions: Sequence[Function]) -> tuple[bytes, ...]:
    """The string literals that the first function may return, or that may go to an unknown one.

    A string that lies within another is left out, since a compiler may put the longer in its place.
    """
    calls = filter(is_unknown_call, ops_of(functions))
    given = (operand.type for call in calls for operand in call.operands)
    if not any(map(ir.holds_pointers, chain(functions[0].result_types, given))):
        return ()
    # A frozen pointer may be any object of its own side, but not a string of the other.
    if any(op.name == "freeze" and ir.holds_pointers(op.result.type) for op in ops_of(functions)):
        return ()
    variables = (each for function in functions for each in globals_of([function]).values())
    texts = dict.fromkeys(filter(None, map(text_of, variables)))
    inner = {text for text, other in permutations(texts, 2) if text in other}
    return tuple(text for text in texts if text not in inner)


def quoted(text: bytes) -> str:
    """As C would write it."""
    shown = repr(text.removesuffix(b"\0"))[2:-1].replace('"', '\\"')
    return f'"{shown}"'
