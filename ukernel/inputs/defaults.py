"""What the arguments of a function range over, unless a user says otherwise."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, product
from math import prod

from ukernel.analysis.calls import callee_of, is_unknown_call
from ukernel.analysis.cfg.loops import may_repeat
from ukernel.analysis.convergence.convergent_ops import lane_function
from ukernel.attributes.callee_powers import powers_of
from ukernel.inputs.arguments import Argument, CompoundArgument, NameInC, Product, poison_for
from ukernel.inputs.buffers import Buffer, address_in, addresses_in
from ukernel.inputs.choices import special_pointer
from ukernel.inputs.process import NO_PROCESS, Process
from ukernel.ir.errors import NotModeled, source_of
from ukernel.ir.implied_calls import ImpliedOp, with_implied_calls
from ukernel.ir.layout import store_size
from ukernel.ir.nodes import Function, Op
from ukernel.ir.promises import Promise, PromiseList, find
from ukernel.ir.queries import module_of
from ukernel.ir.target.c_library import is_library_function
from ukernel.ir.types import (
    MAX_ELEMENTS,
    OBJECT,
    POINTER,
    FloatType,
    IntegerType,
    MemRefType,
    ShapeType,
    TensorType,
    Type,
    WitnessType,
    leaf_types,
)
from ukernel.semantics.callee_scripts import Answer, Script
from ukernel.semantics.memory.strided_views import alignment_of
from ukernel.semantics.numbers import Numbers
from ukernel.semantics.objects import FIRST_OBJECT, NULL, ObjectKind
from ukernel.semantics.values import (
    Aggregate,
    Number,
    TooLarge,
    extents_of,
    shown_types,
    typed,
    undef,
)

# A dynamic size is also tried at the static sizes of the program, up to this.
_LARGEST_SIZE = 8
# An unknown function gives up to so many different answers in turn, and then the last one again.
_MOST_ANSWERS = 3
_ENDING_IN_EOF = "getchar", "scanf", "scanf.char"


@dataclass
class Defaults:
    functions: Sequence[Function]
    buffers: Sequence[Buffer]
    process: Process = NO_PROCESS

    def arguments(self) -> Iterator[Argument]:
        """Those of the first function, and then what the buffers hold."""
        function = self.functions[0]
        for index, value in enumerate(() if self.process.command_line else function.arguments):
            name, type, promises = str(value.name), value.type, function.promises.of_argument(index)
            if (source := source_of(function)) and source.file.is_c and source.file.text:
                name = NameInC(name)
            if isinstance(type, MemRefType):
                yield self._memref(name, type)
            elif type == POINTER:
                yield self._pointer(name, promises)
            else:
                yield self._value(name, type, promises)
        yield from map(self._contents, self.buffers)
        for script, call in zip(self.scripts, self._unknown_calls.values(), strict=True):
            promises = callee_of(call[0]).promises.result
            if is_library_function(script.callee):
                promises += (Promise("noundef"),)
            if script.callee == "scanf" and script.runs_out:
                fields = max(
                    len(op.origin.operands) - 1 for op in call if isinstance(op, ImpliedOp)
                )
                promises = Promise("range", (2**32 - 1, fields + 1)), *promises
            for answer in script.answers:
                for name, result in zip(answer.results, call[0].results, strict=True):
                    yield self._value(name, result.type, promises)

    @cached_property
    def _unknown_calls(self) -> dict[str, list[Op]]:
        """Those that give results, by callee."""
        found: dict[str, list[Op]] = {}
        for op in (op for function in self.functions for op in with_implied_calls(function)):
            if op.results and is_unknown_call(op) and not lane_function(callee_of(op)):
                found.setdefault(callee_of(op).name, []).append(op)
        return {callee: calls for callee, calls in found.items() if self.process.asks(callee)}

    @cached_property
    def scripts(self) -> tuple[Script, ...]:
        """By default a callee leaves memory alone. If it is no event, it has one answer."""
        scripts = []
        for callee, calls in self._unknown_calls.items():
            names = [f"{callee}()"]
            if any(powers_of(call).is_event for call in calls):
                most = max(Counter(call.function for call in calls).values())
                most += any(map(may_repeat, calls))
                most = (
                    _MOST_ANSWERS
                    if callee in ("getchar", "scanf.char") and _reads_lines(calls)
                    else most
                )
                names = [f"{callee}#{at + 1}" for at in range(min(most, _MOST_ANSWERS))]
            count = len(calls[0].results)
            parts = [f".{at}" * (count > 1) for at in range(count)]
            answers = (Answer(tuple(name + part for part in parts)) for name in names)
            runs_out = callee in _ENDING_IN_EOF and isinstance(calls[0], ImpliedOp)
            scripts.append(Script(callee, tuple(answers), runs_out=runs_out))
        return tuple(scripts)

    def _value(self, name: str, type: Type, promises: PromiseList = ()) -> Argument:
        if isinstance(type, IntegerType | FloatType):
            return self._scalar(name, type, promises)
        if OBJECT in leaf_types(type.element if isinstance(type, TensorType) else type):
            return self._with_pointers(name, type, [type])
        forms = self._forms(type) if isinstance(type, TensorType) else [type]
        boxes = tuple(self._box(name, form, type, promises) for form in forms)
        is_open = isinstance(type, TensorType) and (
            None in type.shape or isinstance(forms[0], TooLarge)
        )
        return CompoundArgument(name, type, None, boxes=boxes, is_open=is_open)

    def _with_pointers(self, name: str, type: Type, forms: Sequence[Type]) -> Argument:
        """All of its pointers lead to the start of one buffer, or are null."""
        is_argument = any(each.name == name for each in self.functions[0].arguments)
        if isinstance(type, TensorType) and is_argument:
            message = f"an argument of type {type}, which holds pointers, is not modeled."
            raise NotModeled(message, self.functions[0].position)
        addresses, values = addresses_in(self.buffers), []
        objects = [*reversed(range(FIRST_OBJECT, FIRST_OBJECT + len(self.buffers))), NULL]
        for form, object in product(forms, objects):
            scalars = (Number(object * (leaf == OBJECT), leaf.width) for leaf in shown_types(form))
            values.append(Aggregate(scalars, form, addresses))
        return CompoundArgument(name, type, None, tuple(values), addresses=addresses)

    def _forms(self, type: TensorType) -> list[Type]:
        """Small shapes for a dynamic tensor, such that two inputs may match, and may not."""
        values = [v for f in self.functions for op in f.body.walk() for v in op.used_values()]
        shapes = (v.type.shape for v in values if isinstance(v.type, TensorType | MemRefType))
        static = sorted({size for shape in shapes for size in shape if size} - {1, 2, 3})
        own = [(size,) for size in static[:2] if size <= _LARGEST_SIZE]
        forms: list[Type] = []
        for pattern in [(2,), (3,), *own, (2, 3), (3, 2), (1,), (0,), (4,)]:
            sizes = cycle(pattern)
            shape = tuple(next(sizes) if size is None else size for size in type.shape)
            if prod(shape) <= MAX_ELEMENTS:
                forms.append(TensorType(shape, type.element))
        return list(dict.fromkeys(forms)) or [TooLarge((0,) * len(type.shape), type.element)]

    def _contents(self, buffer: Buffer) -> Argument:
        """What a buffer may hold. Behind a pointer, a few lengths around what the code reaches."""
        type, name = buffer.type, buffer.contents
        if isinstance(type, MemRefType):
            own = self._value(name, TensorType(type.shape, type.element))
            assert isinstance(own, CompoundArgument)
            extents = (type.layout.offset, *type.layout.strides) if type.layout else ()
            is_open = own.is_open or None in extents
            return CompoundArgument(name, own.type, None, (), own.boxes, is_open)
        if not isinstance(type, TensorType):
            return self._value(name, type)
        # One more than is reached leaves room for a pointer to the second element.
        lengths = [buffer.reach, buffer.reach + 1, buffer.reach - 1, 1]
        forms = [TensorType((buffer.lead + n,), type.element) for n in dict.fromkeys(lengths) if n]
        if type.element == POINTER:
            return self._with_pointers(name, type, forms[:1])
        boxes = tuple(self._box(name, form, type) for form in forms)
        return CompoundArgument(name, type, None, boxes=boxes)

    def _address(self, buffer: Buffer, offset: int) -> Aggregate:
        return address_in(self.buffers, buffer, buffer.lead * buffer.step + offset)

    def _own_and_earlier(self, name: str) -> list[Buffer]:
        at = next(at for at, buffer in enumerate(self.buffers) if buffer.name == name)
        return [self.buffers[at], *self.buffers[:at]]

    def _memref(self, name: str, type: MemRefType) -> Argument:
        """Its own buffer, or an earlier one of its type. A user may put it wherever it fits."""
        alike = [buffer for buffer in self._own_and_earlier(name) if buffer.type == type]
        starts = tuple(self._address(buffer, 0) for buffer in alike)
        hosts = (buffer for buffer in (alike[0], *self.buffers) if not buffer.symbol)
        places = {host.name: at for host in hosts if (at := self._places(type, host.type))}
        addresses, room = addresses_in(self.buffers), tuple(places.items())
        return CompoundArgument(name, POINTER, None, starts, addresses=addresses, places=room)

    def _places(self, guest: MemRefType, host: Type) -> range:
        """The byte offsets at which a memref of type `guest` fits in a buffer of type `host`."""
        if not isinstance(host, MemRefType):
            return range(0)
        if host.layout or None in extents_of(host) + extents_of(guest):
            return range(guest == host)
        layout = module_of(self.functions[0]).layout
        room, needed = (_span(each) * layout.size_of(each.element) for each in (host, guest))
        return range(0, room - needed + 1, alignment_of(guest.element, layout))

    def _pointer(self, name: str, promises: PromiseList) -> Argument:
        """Its own buffer or another's, at the first element or the second; or no buffer at all."""
        own, *earlier = self._own_and_earlier(name)
        variables = [buffer for buffer in self.buffers if buffer.kind is ObjectKind.GLOBAL]
        shared = earlier + variables
        places = [(buffer, 0) for buffer in (own, *shared)]
        places += [(buffer, buffer.step) for buffer in (own, *shared) if not buffer.symbol]
        places += [(own, -own.step)] if own.lead else []
        places += [(own, 1)] if own.step > 1 and self._allows_misalignment else []
        is_valid = find(promises, "dereferenceable")
        is_defined = is_valid or find(promises, "noundef")
        words = [] if is_valid or (is_defined and find(promises, "nonnull")) else ["null"]
        words += [] if is_defined else ["poison", "undef"]
        addresses = addresses_in(self.buffers)
        special = [Aggregate(special_pointer(name, word), POINTER, addresses) for word in words]
        real = [self._address(*place) for place in places]
        choices = (*real[:2], *special[:1], *real[2:], *special[1:])
        return CompoundArgument(name, POINTER, None, choices, addresses=addresses)

    @property
    def _allows_misalignment(self) -> bool:
        """Whether some access asks for less alignment than its size."""
        return any(
            isinstance(align := op.attributes.get("align"), int)
            and align < store_size((op.results or op.operands)[0].type)
            for function in self.functions
            for op in function.body.walk()
            if op.name in ("load", "store")
        )

    def _box(self, name: str, form: Type, declared: Type, promises: PromiseList = ()) -> Product:
        leaves = shown_types(form)
        lanes = {leaf: self._scalar(name, leaf, promises, is_part=True) for leaf in set(leaves)}
        if isinstance(declared, ShapeType | WitnessType):
            numbers = [1] if isinstance(declared, WitnessType) else [0, 1, 2, 3]
            lanes = {leaf: Argument(name, leaf, Numbers.of(leaf.width, numbers)) for leaf in lanes}
        return Product(form, tuple(lanes[leaf] for leaf in leaves))

    def _scalar(
        self, name: str, type: IntegerType | FloatType, promises: PromiseList, is_part: bool = False
    ) -> Argument:
        width = type.width
        numbers = Numbers.every(width)
        if not find(promises, "noundef"):
            others = typed(poison_for(name, width, is_part), type), typed(undef(width), type)
            return Argument(name, type, numbers, others)
        allowed = find(promises, "range")
        if allowed and isinstance(allowed.detail, tuple) and len(set(allowed.detail)) == 2:
            low, end = allowed.detail[:2]
            high, top = (end - 1) % (1 << width), (1 << width) - 1
            spans = [(low, high)] if low <= high else [(0, high), (low, top)]
            numbers = Numbers.within(width, spans)
        return Argument(name, type, numbers)


def _reads_lines(calls: Sequence[Op]) -> bool:
    """Whether the library makes one of the calls in a loop of its own, as fgets does."""
    return any(isinstance(op, ImpliedOp) and op.origin.operands[1:] for op in calls)


def _span(type: MemRefType) -> int:
    """How many elements there are up to the last of a static memref."""
    offset, *numbers = (extent or 0 for extent in extents_of(type))
    sizes, strides = numbers[: len(type.shape)], numbers[len(type.shape) :]
    if not strides or not all(sizes):
        return offset + prod(sizes)
    last = sum((size - 1) * stride for size, stride in zip(sizes, strides, strict=True))
    return offset + last + 1
