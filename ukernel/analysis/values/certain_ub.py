"""A lint for ops that are UB whenever they run, under the default semantics.

A verifier may look only at the op itself. This also looks at the ops that make its operands, and at
those that ran before it, which is safe since it only warns. It misses much, and looks into no call.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Literal

from ukernel.analysis.calls import heap_function
from ukernel.analysis.cfg.dominance import dominates, dominators
from ukernel.analysis.cfg.graph import closure, reverse_postorder, strong_components
from ukernel.analysis.memory.accesses import MemoryAccess, accesses_of
from ukernel.analysis.memory.locals import element_type
from ukernel.analysis.memory.points_to import constant_offset
from ukernel.analysis.values.constant_propagation import ConstantPropagation
from ukernel.analysis.values.value_tracking import evaluate
from ukernel.ir import slices
from ukernel.ir.accesses import NOT_SHAPED, ShapedUse
from ukernel.ir.errors import Position
from ukernel.ir.nodes import Constant, Function, Global, Op, Value
from ukernel.ir.promises import find
from ukernel.ir.queries import BRANCHES, block_of, module_of, region_of, symbol_of
from ukernel.ir.traits import always_ends, is_opaque
from ukernel.ir.types import Extent, IntegerType, TensorType, as_signed
from ukernel.phrases import amount
from ukernel.records import record

Reach = Literal["always", "maybe", "never"]

_DIVISIONS = ("udiv", "sdiv", "urem", "srem", "ceildivu", "ceildivs", "floordivs")


@record
class UBWarning:
    """`reached` says whether a call of the function runs the op: "always", "maybe" or "never"."""

    function: str
    position: Position | None
    reason: str
    reached: Reach

    @property
    def line(self) -> int | None:
        return self.position.as_written.line if self.position else None


def warnings_in(function: Function) -> Iterator[UBWarning]:
    search = _Search(function)
    for op in function.body.walk():
        if reason := next(search.faults(op), None):
            yield UBWarning(function.name, op.position, reason, _reach_of(op, search.constants))


class _Search:
    def __init__(self, function: Function) -> None:
        self.function, self.constants = function, ConstantPropagation(function)
        self.releases: dict[Value, list[Op]] = {}
        for op in filter(_frees, function.body.walk()):
            self.releases.setdefault(_root(op.operands[0]), []).append(op)
        self._tree_of = cache(dominators)

    def faults(self, op: Op) -> Iterator[str]:
        if op.name in _DIVISIONS:
            yield from self._of_division(op)
        elif op.name in BRANCHES and op.operands[0].meaning in ("undef", "poison"):
            yield f"a branch on {op.operands[0].meaning}"
        elif slices.is_access(op):
            yield from self._of_indices(op)
            yield from self._if_freed(op, slices.whole_of(op))
        elif slices.is_slicing(op):
            shape = self._shape(slices.whole_of(op))
            if why := slices.overrun(slices.known_slice(op, self._number), shape):
                yield why
        elif op.name == "memref.copy":
            for ours, theirs in zip(*map(self._shape, op.operands), strict=True):
                if None not in (ours, theirs) and ours != theirs:
                    yield f"a copy of {ours} elements into {theirs}"
        elif op.definition.meaning.shaped.frees:
            yield from self._if_freed(op, op.operands[0])
        if _frees(op) and _root(op.operands[0]).meaning in ("alloca", "memref.alloca"):
            yield "a local is freed"
        for access in accesses_of(op):
            if access.size and not access.is_partial and "volatile" not in op.flags:
                yield from self._of_pointer(access)

    def _of_division(self, op: Op) -> Iterator[str]:
        divisor = op.operands[1]
        # With no elements there is nothing to divide.
        if isinstance(divisor.type, TensorType) and not all(divisor.type.shape):
            return
        lanes = divisor.op.attributes.get("value") if divisor.op else None
        if divisor.meaning in ("undef", "poison"):
            yield f"a division by {divisor.meaning}"
        elif 0 in (self._number(divisor), *(lanes if isinstance(lanes, tuple) else [lanes])):
            yield "division by zero"
        elif all(isinstance(operand, Constant) for operand in op.operands):
            numbers = [operand.number for operand in op.operands if isinstance(operand, Constant)]
            if evaluate(op, numbers) == "UB":
                yield "a signed division overflows"

    def _of_indices(self, op: Op) -> Iterator[str]:
        axes = zip(slices.indices_of(op), self._shape(slices.whole_of(op)), strict=True)
        for axis, (index, size) in enumerate(axes):
            if (number := self._number(index)) is None:
                continue
            if number < 0:
                yield f"the index {number} is negative"
            elif size is not None and number >= size:
                yield f"the index {number} lies outside dimension {axis}, of size {size}"

    def _of_pointer(self, access: MemoryAccess) -> Iterator[str]:
        what, root = "a store" if access.writes else "a load", _root(access.pointer)
        if root.meaning in ("undef", "poison"):
            yield f"{what} through {root.meaning}"
        # The only constant that a pointer can be is null.
        is_null = root.meaning in ("constant", "zero")
        if is_null and not find(self.function.promises.whole, "null_pointer_is_valid"):
            yield f"{what} through null"
        variable = self._global(root)
        if access.writes and variable and variable.is_constant:
            yield f"a store to the constant @{variable.name}"
        offset, room = _offset(access.pointer, access.op), self._bytes_in(root)
        size = access.size or 0
        if offset is not None and room is not None and not 0 <= offset <= room - size:
            reach = f"{amount(size, 'byte')} at offset {offset}"
            yield f"{what} of {reach} in an object of {amount(room, 'byte')}"
        yield from self._if_freed(access.op, access.pointer)

    def _if_freed(self, op: Op, reference: Value) -> Iterator[str]:
        for release in self.releases.get(_root(reference), ()) if self.releases else ():
            if dominates(release, op, self._tree_of):
                where = f" on line {release.position.as_written.line}" if release.position else ""
                yield f"its memory was freed{where}"

    def _number(self, value: Value) -> Extent:
        number = value.number if isinstance(value, Constant) else self.constants.states.get(value)
        if number is None or not isinstance(value.type, IntegerType):
            return None
        return as_signed(number, value.type.width)

    def _shape(self, whole: Value) -> list[Extent]:
        """The shape of a tensor or memref. A dynamic size may be known where the value is made."""
        shape = slices.shape_of(whole)
        if _made_by(whole).is_cast and whole.operands[0] is not whole:
            known = slices.shape_of(whole.operands[0])
            return [b if a is None else a for a, b in zip(shape, known, strict=True)]
        if _made_by(whole).allocates:
            sizes = map(self._number, whole.operands[len(whole.operands) - shape.count(None) :])
            return [next(sizes) if size is None else size for size in shape]
        return list(shape)

    def _global(self, root: Value) -> Global | None:
        symbol = symbol_of(root)
        found = None if symbol is None else module_of(self.function).globals.get(symbol)
        return None if found is None or found.not_modeled else found

    def _bytes_in(self, root: Value) -> int | None:
        """The size of the object that `root` points to the start of, if that is known."""
        layout = module_of(self.function).layout
        if variable := self._global(root):
            # An external array may be longer than it is declared.
            return layout.size_of(variable.type) if variable.definitive_initializer else None
        match root.op:
            case Op("alloca", (Constant(count),)) as local:
                return count * layout.size_of(element_type(local))
            case Op("call", (Constant(size),)) as call if heap_function(call) == "malloc":
                return size
            case Op("call", (Constant(count), Constant(size))) as call:
                return count * size if heap_function(call) == "calloc" else None
        return None


def _frees(op: Op) -> bool:
    # C's realloc may fail, and then frees nothing.
    return op.definition.meaning.shaped.frees or heap_function(op) == "free"


def _made_by(value: Value) -> ShapedUse:
    return value.op.definition.meaning.shaped if value.op else NOT_SHAPED


def _derivation(reference: Value) -> list[Value]:
    """A pointer or a memref, the one that it is derived from, and so on."""

    def origin(value: Value) -> Sequence[Value]:
        is_derived = _made_by(value).is_view or value.meaning == "getelementptr"
        return value.operands[:1] if is_derived else ()

    # Code that is never reached may define a value by itself.
    return closure([reference], origin)


def _root(reference: Value) -> Value:
    return _derivation(reference)[-1]


def _offset(pointer: Value, user: Op) -> int | None:
    layout, total = module_of(user).layout, 0
    for step in _derivation(pointer)[:-1]:
        if step.op is None or (bytes := constant_offset(step.op, layout)) is None:
            return None
        total += bytes
    return as_signed(total % (1 << 64), 64)


def _reach_of(op: Op, constants: ConstantPropagation) -> Reach:
    """Whether the op runs. It counts as "always" even if other UB may come first."""
    if op.block not in constants.reached:
        return "never"
    return "always" if _is_unavoidable(op, constants) else "maybe"


def _is_unavoidable(op: Op, constants: ConstantPropagation) -> bool:
    """A must-execute analysis: no loop, return or call lets control miss the op."""
    home, holder = block_of(op), op.parent
    region = region_of(home)
    onward = {block: constants.successors(block) for block in region.blocks if block is not home}
    onward[home] = []
    before = [block for block in reverse_postorder(onward, region.entry) if block is not home]
    parts = strong_components(onward, before)
    if any(others or first in onward[first] for first, *others in parts):
        return False
    if not all(onward[block] for block in before):
        return False
    earlier = [each for block in before for each in block.ops] + home.ops[: home.ops.index(op)]
    if any(map(_may_stop, earlier)):
        return False
    if not isinstance(holder, Op):
        return True
    return len(constants.ways(holder)) == 1 and _is_unavoidable(holder, constants)


def _may_stop(op: Op) -> bool:
    if op.edges or heap_function(op):
        return False
    return is_opaque(op) or not always_ends(op)
