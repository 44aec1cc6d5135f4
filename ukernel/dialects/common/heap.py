"""What a call to C's malloc, calloc, realloc or free means. None of them is an event."""

from collections.abc import Callable, Sequence

from ukernel.analysis.calls import callee_of
from ukernel.analysis.memory.accesses import number_in
from ukernel.analysis.memory.attribute_violations import allowed_access
from ukernel.attributes.coverage import require_known
from ukernel.attributes.on_values import hold_to
from ukernel.ir.promises import Promises, find
from ukernel.ir.queries import module_of
from ukernel.ir.target.c_variables import ENOMEM, ERRNO, variables_used_by
from ukernel.ir.types import I1, I32, I64, POINTER
from ukernel.semantics import formulas
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.memory import access
from ukernel.semantics.memory.offsets import LARGEST, byte_count
from ukernel.semantics.objects import NULL, Filler, ObjectKind


def malloc(flow: Flow, size: SymbolicValue) -> list[SymbolicValue]:
    """A new, uninitialized object, or null."""
    flow.require_number(size, "the size given to malloc is {}")
    return _unless_it_fails(flow, lambda: _allocate(flow, size), _fits(flow, size))


def calloc(flow: Flow, count: SymbolicValue, each: SymbolicValue) -> list[SymbolicValue]:
    """A new object full of zeros, or null. It is null if the size is beyond all bounds."""
    for factor in (count, each):
        flow.require_number(factor, "a size given to calloc is {}")
    size = byte_count(flow, count, each)
    (fits,) = flow.compute(lambda m, size: size != LARGEST, [size], I1)
    return _unless_it_fails(
        flow, lambda: _allocate(flow, size, filler=0), _fits(flow, size) or fits
    )


def realloc(flow: Flow, old: SymbolicValue, size: SymbolicValue) -> list[SymbolicValue]:
    """A new object that begins as the old one did, which is freed. Or null: the old one stays."""
    old = access.to_free(flow, old, "realloc")
    flow.require_number(size, "the size given to realloc is {}")
    (empties,) = flow.compute(lambda m, which, _, n: (which != NULL) & (n == 0), [old, size], I1)
    flow.give_up_if(empties, "realloc is asked for 0 bytes, which C leaves to the library")

    def succeed() -> SymbolicValue:
        new = _allocate(flow, size)
        sizes = [size, access.size_of_object(flow, old)]
        (common,) = flow.compute(formulas.unsigned_min, sizes, I64)
        access.copy(flow, new, old, common, "a realloc", may_overlap=True)
        access.end_lifetime(flow, old)
        return new

    return _unless_it_fails(flow, succeed, _fits(flow, size))


def free(flow: Flow, pointer: SymbolicValue) -> list[SymbolicValue]:
    """End the life of an object on the heap. To free null does nothing."""
    access.free(flow, pointer)
    return []


def _fits(flow: Flow, size: SymbolicValue) -> SymbolicValue | None:
    """No object fills half of what narrow pointers can reach."""
    if (width := access.layout_of(flow).pointer_width) == 64:
        return None
    return flow.compute(lambda m, size, *, width: size < 1 << width - 1, [size], I1, width=width)[0]


def _allocate(flow: Flow, size: SymbolicValue, filler: Filler | None = None) -> SymbolicValue:
    """It is aligned for whatever fits in it, or as the program says of its library."""
    promised = number_in(flow.op.promises.result + callee_of(flow.op).promises.result, "align")
    return access.allocate(flow, size, ObjectKind.HEAP, promised or 1, filler)


def _unless_it_fails(
    flow: Flow, succeed: Callable[[], SymbolicValue], is_possible: SymbolicValue | None = None
) -> list[SymbolicValue]:
    if flow.semantics.allocation == "null":
        succeeds = flow.any_bit()
        succeeds = flow.select(is_possible, succeeds, is_possible) if is_possible else succeeds
    elif flow.semantics.allocation == "succeeds" and is_possible:
        succeeds = is_possible
    else:
        return [succeed()]

    def fail() -> list[SymbolicValue]:
        set_errno(flow, ENOMEM)
        return [flow.constant(POINTER, 0)]

    return flow.either(succeeds, lambda: [succeed()], fail)


def set_errno(flow: Flow, error: int, only_if: SymbolicValue | None = None) -> None:
    """For the current call to the library. It does nothing where no code could tell."""
    if ERRNO in variables_used_by(callee_of(flow.op).name, module_of(flow.op)):
        with flow.only_if(only_if or flow.number(1, I1)):
            access.write(flow, flow.number(error, I32), access.address_of(flow, ERRNO), 4)


_MEANINGS: dict[str, Callable[..., list[SymbolicValue]]] = {
    "malloc": malloc,
    "calloc": calloc,
    "realloc": realloc,
    "free": free,
}


def call_heap_function(flow: Flow, arguments: Sequence[SymbolicValue]) -> list[SymbolicValue]:
    callee = callee_of(flow.op)
    for promises in (callee.promises, flow.op.promises):
        _require_true(flow, callee.name, promises)
    arguments = [
        hold_to(flow, argument, callee.promises.of_argument(index), "a noundef argument")
        for index, argument in enumerate(arguments)
    ]
    arguments = [each if each.type == POINTER else byte_count(flow, each) for each in arguments]
    results = _MEANINGS[callee.name](flow, *arguments)
    return [hold_to(flow, result, callee.promises.result, "a noundef result") for result in results]


def _require_true(flow: Flow, name: str, promises: Promises) -> None:
    """The attributes that LLVM gives these functions only repeat what they do."""
    frees = name in ("free", "realloc")
    false = ["nobuiltin", "noreturn", "returned", "readonly", "readnone", "writeonly", "byval"]
    false += ["initializes", "nofree"] if frees else []
    for part in (promises.whole, promises.result, *promises.arguments):
        rest = tuple(
            each for each in part if each.name not in ("allockind", "allocsize", "allocptr")
        )
        require_known(rest, flow.op.position)
        for promise in filter(None, (find(part, word) for word in false)):
            raise flow.op.not_modeled(f"{promise.name} on @{name} is not modeled.")
    for location in ["inaccessiblemem", "argmem"] if frees else ["inaccessiblemem"]:
        if len(allowed_access(promises.whole, location)) < 2:
            message = f"a promise that @{name} leaves {location} alone is not modeled."
            raise flow.op.not_modeled(message)
