"""What two pieces of code must agree on: a call and its callee, and the two sides of a check."""

from collections.abc import Hashable, Iterator, Sequence

from ukernel.analysis.calls import callee_of, calls_in, reachable_from
from ukernel.analysis.memory.accesses import accesses_of
from ukernel.analysis.memory.address_spaces import has_valid_null
from ukernel.analysis.memory.globals import globals_of, is_only_read
from ukernel.analysis.memory.points_to import strides_of
from ukernel.attributes.coverage import changed_convention
from ukernel.ir import types as ir
from ukernel.ir.errors import NotModeled
from ukernel.ir.layout import DataLayout
from ukernel.ir.nodes import Function, Op
from ukernel.ir.promises import find
from ukernel.ir.queries import module_of, ops_of
from ukernel.ir.target.abi import CONVENTION, convention_of, passing
from ukernel.semantics.flow import Flow

# One of these, from the library of mlir-runner, ends each lowered vector.print.
_PRINTERS = {"printNewline", "printString"}


def require_fitting_call(flow: Flow) -> None:
    """UB if a call contradicts what its callee says about passing values."""
    call, callee = flow.op, callee_of(flow.op)
    if own := find(call.promises.whole, CONVENTION):
        flow.ub(f"{callee} is {convention_of(callee)}, but is called as {own.detail}")
    differences = _differences(call)
    for at, name, _ in differences:
        if name == "signext" and (at, "zeroext", None) in differences:
            value = "its result" if at < 0 else f"argument {at + 1}"
            flow.ub(f"{callee} and this call disagree on whether {value} is signext or zeroext")
            break


def _differences(call: Op) -> set[tuple[int, str, Hashable]]:
    """The ABI attributes that only the call has, or only its callee."""
    layout = module_of(call).layout
    return passing(call.promises, layout) ^ passing(callee_of(call).promises, layout)


def require_comparable(source: Function, target: Function) -> None:
    """Raise NotModeled if the two assume different machines, or different ways to pass values."""
    ours, theirs = reachable_from(source), reachable_from(target)
    _require_no_lowered_interface(source, target)
    _require_one_layout(ours, theirs)
    if _spaces(source) != _spaces(target) and any(_spaces(source) + _spaces(target)):
        raise NotModeled("the two functions take or return pointers in different address spaces.")
    with_pointers = filter(_has_pointers, theirs)
    if any(map(has_valid_null, ours)) and not all(map(has_valid_null, with_pointers)):
        raise NotModeled("to drop null_pointer_is_valid is not modeled.", target.position)
    _require_same_passing(ours, theirs)
    _require_same_variadic_passing([*ours, *theirs])
    _require_alignments_kept(ours, theirs)


def _require_no_lowered_interface(source: Function, target: Function) -> None:
    """Lowering to MLIR's llvm dialect changes how a function prints, takes and returns values."""
    for high, low in ((source, target), (target, source)):
        prints = any(op.name == "print" for op in ops_of(reachable_from(high)))
        if prints and _calls_printer(low) and not _calls_printer(high):
            raise NotModeled("to match vector.print with the calls that it becomes is not modeled.")
        if (high.spelling, low.spelling) == ("func.func", "llvm.func"):
            types = (*high.argument_types, *high.result_types)
            if any(isinstance(type, ir.MemRefType) for type in types):
                raise NotModeled("to match a memref with its llvm descriptor is not modeled.")
            if len(high.result_types) > 1:
                raise NotModeled("to match several results with one llvm struct is not modeled.")


def _calls_printer(function: Function) -> bool:
    return any(each.name in _PRINTERS for each in reachable_from(function))


def _has_pointers(function: Function) -> bool:
    values = (value for op in function.body.walk() for value in op.used_values())
    return any(ir.leaf_pointers(value.type) for value in values)


def _spaces(function: Function) -> list[int]:
    types = (*function.argument_types, *function.result_types)
    return [pointer.space for type in types for pointer in ir.leaf_pointers(type)]


def _require_one_layout(ours: Sequence[Function], theirs: Sequence[Function]) -> None:
    """Two data layouts may differ only if the source or the target means the same under both."""
    one, other = module_of(ours[0]).layout, module_of(theirs[0]).layout
    if one != other and not any(
        list(_asked_of(one, side)) == list(_asked_of(other, side)) for side in (ours, theirs)
    ):
        raise NotModeled("the two programs have different data layouts, and both depend on them.")


def _asked_of(layout: DataLayout, functions: Sequence[Function]) -> Iterator[Hashable]:
    """Every size, offset and alignment that the functions take from the layout."""

    def placed(type: ir.Type) -> Hashable:
        return layout.is_big_endian, layout.size_of(type), _offsets(layout, type)

    ops = list(ops_of(functions))
    types = [value.type for op in ops for value in (*op.used_values(), *op.results)]
    for type in dict.fromkeys([*functions[0].argument_types, *types]):
        if isinstance(type, ir.MemRefType):
            yield layout.size_of(type := type.element)
        if isinstance(ir.element_of(type), ir.IndexType):
            yield layout.index_width
        yield from map(layout.width_of, ir.leaf_pointers(type))
    for variable in globals_of(functions).values():
        yield placed(variable.type), variable.alignment(layout)
    for promises in [*(each.promises for each in functions), *(op.promises for op in ops)]:
        named = (promise.type for each in promises.arguments for promise in each)
        yield from ((placed(type), layout.align_of(type)) for type in named if type)
    for op in ops:
        allocated = op.attributes.get("allocated")
        for type in filter(None, (access.type for access in accesses_of(op))):
            yield placed(type), op.attributes.get("align") or layout.align_of(type)
        if isinstance(allocated, ir.Type):
            align = op.attributes.get("align") or layout.align_of(allocated, preferred=True)
            yield layout.size_of(allocated), align
        elif op.name == "getelementptr":
            yield from (stride for _, stride in strides_of(op, layout))
        elif op.name == "repack":
            yield layout.is_big_endian


def _offsets(layout: DataLayout, type: ir.Type) -> Hashable:
    match type:
        case ir.StructType(fields):
            return *layout.offsets_of(type), *(_offsets(layout, each) for each in fields)
        case ir.ArrayType(_, element):
            return _offsets(layout, element)
    return None


def _require_same_passing(ours: Sequence[Function], theirs: Sequence[Function]) -> None:
    """The target may have only such mismatches between a call and its callee as the source has.

    The LangRef says that an ABI attribute on just one of the two "may" be UB, which we cannot
    model.
    """
    usual = {(c.name, *each) for f in ours for op, c in calls_in(f) for each in _differences(op)}
    for op, callee in (call for function in theirs for call in calls_in(function)):
        new = {each[:2] for each in _differences(op) if (callee.name, *each) not in usual}
        for at, name in sorted(new):
            if not {(at, "signext"), (at, "zeroext")} <= new:
                message = f"this call and {callee} disagree on {name}, which is not modeled."
                raise NotModeled(message, op.position)
    declared = {function.name: function for function in ours if function.is_declaration}
    for function in theirs:
        twin = declared.get(function.name)
        if twin and (changed := changed_convention(twin, function)):
            raise NotModeled(f"the two programs declare {function} with a difference in {changed}.")


def _require_same_variadic_passing(functions: Sequence[Function]) -> None:
    """Only the call says how variadic arguments are passed, and behaviors do not show that."""
    seen: dict[Hashable, Hashable] = {}
    for op, callee in (call for each in functions for call in calls_in(each)):
        if callee.is_variadic:
            key = callee.name, *(operand.type for operand in op.operands)
            way = frozenset(_differences(op))
            if seen.setdefault(key, way) != way:
                message = f"calls to {callee} differ in an ABI attribute, which is not modeled."
                raise NotModeled(message, op.position)


def _require_alignments_kept(ours: Sequence[Function], theirs: Sequence[Function]) -> None:
    """A check gives both sides one variable, with the alignment that the target states."""
    before, module = globals_of(ours), module_of(theirs[0])
    for name, variable in globals_of(theirs).items():
        is_fixed = variable.is_constant or is_only_read(module, name)
        if name in before and not (variable.definitive_initializer and is_fixed):
            old = before[name].alignment(module_of(ours[0]).layout)
            new = variable.alignment(module.layout)
            if new < old or (new > old and not variable.definitive_initializer):
                message = f"@{name} is aligned to {old} bytes in the source, and to {new} here."
                raise NotModeled(f"{message} That is not modeled.", variable.position)
