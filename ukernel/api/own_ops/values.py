"""The floats, vectors, tensors and memrefs that a user's meaning sees."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NoReturn, Protocol

from ukernel.api.own_ops.terms import NO_TRUTH, Term
from ukernel.dialects.common import floats
from ukernel.ir.errors import InvalidRequest
from ukernel.ir.registry import Meaning
from ukernel.ir.types import I1, INDEX, MemRefType, Shaped, Type, VectorType
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.memory.strided_views import View


class Writer(Protocol):
    """What these values need of the machine in on_values.py."""

    _flow: Flow

    def _wrap(self, value: SymbolicValue) -> object: ...

    def _value(self, given: object, type: Type) -> SymbolicValue: ...

    def _size(self, value: SymbolicValue) -> Term: ...

    def _index(self, given: object) -> SymbolicValue: ...

    def ub_if(self, condition: object, reason: str = "") -> None: ...

    def choose(self, condition: object, if_true: object, if_false: object) -> object: ...


class Held:
    """A value that stands in the slots of a plan."""

    def __init__(self, writer: Writer, value: SymbolicValue) -> None:
        self._writer, self._held = writer, value

    def __bool__(self) -> NoReturn:
        raise InvalidRequest(NO_TRUTH)

    def __repr__(self) -> str:
        return f"<any {self._held.type}>"


def _arithmetic(meaning: Meaning, *, swapped: bool = False) -> Callable[[Real, object], object]:
    def apply(a: Real, b: object) -> object:
        operands = [a._writer._value(x, a._held.type) for x in ((b, a) if swapped else (a, b))]
        return a._compute(meaning, operands, a._held.type)

    return apply


def _comparison(predicate: str) -> Callable[[Real, object], object]:
    def apply(a: Real, b: object) -> object:
        operands = [a._writer._value(each, a._held.type) for each in (a, b)]
        return a._compute(floats.compare, operands, I1, predicate=predicate)

    return apply


class Real(Held):
    """A float. As in Python, a comparison with a NaN is false, except for !=."""

    __add__, __radd__ = _arithmetic(floats.add), _arithmetic(floats.add, swapped=True)
    __sub__, __rsub__ = _arithmetic(floats.subtract), _arithmetic(floats.subtract, swapped=True)
    __mul__, __rmul__ = _arithmetic(floats.multiply), _arithmetic(floats.multiply, swapped=True)
    __truediv__, __rtruediv__ = _arithmetic(floats.divide), _arithmetic(floats.divide, swapped=True)
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("olt", "ole", "ogt", "oge"))
    __eq__, __ne__ = map(_comparison, ("oeq", "une"))  # type: ignore[assignment]

    def __neg__(self) -> object:
        return self._unary(floats.negate)

    def __abs__(self) -> object:
        return self._unary(floats.absolute)

    def _unary(self, meaning: Meaning) -> object:
        return self._compute(meaning, [self._writer._value(self, self._held.type)], self._held.type)

    def _compute(
        self, meaning: Meaning, operands: Sequence[SymbolicValue], type: Type, **attributes: str
    ) -> object:
        (result,) = self._writer._flow.compute(meaning.function, operands, type, **attributes)
        return self._writer._wrap(result)


class Array(Held):
    """A vector, a tensor or a memref. An index that is out of bounds is UB."""

    @property
    def _type(self) -> Shaped:
        assert isinstance(self._held.type, Shaped)
        return self._held.type

    @property
    def _view(self) -> View:
        return View.of(self._writer._flow, self._writer._value(self, self._type))

    @property
    def shape(self) -> tuple[int | Term, ...]:
        """Each size: a Python int if the type tells it, and else a value of type index."""
        return tuple(
            self._writer._size(self._view.sizes[axis]) if size is None else size
            for axis, size in enumerate(self._type.shape)
        )

    def __len__(self) -> int:
        if not self._type.shape or (size := self._type.shape[0]) is None:
            raise InvalidRequest(
                f"Python cannot know the length of a {self._type}. Its sizes are in .shape, and "
                "m.loop and m.generate can count up to one."
            )
        return size

    def __iter__(self) -> Iterator[object]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, key: object) -> object:
        indices, writer = self._indices(key), self._writer
        if isinstance(self._type, VectorType):
            whole = writer._flow.use(writer._value(self, self._type))
            return self._lane(writer._flow.parts(whole), self._type.shape, indices)
        return writer._wrap(self._view.load([writer._index(each) for each in indices]))

    def __setitem__(self, key: object, element: object) -> None:
        if not isinstance(self._type, MemRefType):
            raise InvalidRequest(
                f"a {self._type} is a value, and cannot be changed. Make a new one, as a list or "
                "with m.generate."
            )
        value = self._writer._value(element, self._type.element)
        self._view.store(value, [self._writer._index(each) for each in self._indices(key)])

    def _indices(self, key: object) -> list[int | Term]:
        given, shape = key if isinstance(key, tuple) else (key,), self._type.shape
        if len(given) != len(shape):
            raise InvalidRequest(
                f"a {self._type} takes an index for each dimension: {len(shape)}, not {len(given)}."
            )
        for index, size in zip(given, shape, strict=True):
            if not isinstance(index, int | Term):
                raise InvalidRequest(f"an index is an integer, not {index!r}.")
            if isinstance(index, int) and size is not None and not -size <= index < size:
                raise InvalidRequest(f"a {self._type} has no element at the index {index}.")
        # As in a list, a negative Python int counts from the end.
        return [
            self.shape[axis] + index if isinstance(index, int) and index < 0 else index
            for axis, index in enumerate(given)
        ]

    def _lane(
        self, lanes: Sequence[SymbolicValue], shape: Sequence[int], indices: Sequence[int | Term]
    ) -> object:
        """A vector is not in memory, so an index that is not known chooses among its lanes."""
        if not shape:
            return self._writer._wrap(lanes[0])
        index, step = indices[0], len(lanes) // shape[0]

        def row(at: int) -> object:
            return self._lane(lanes[at * step : (at + 1) * step], shape[1:], indices[1:])

        if isinstance(index, int):
            return row(index)
        index = index.resize(INDEX.width).unsigned
        reason = f"an index of {self._writer._flow.op.spelling} is out of bounds"
        self._writer.ub_if(index >= shape[0], reason)
        found = row(0)
        for at in range(1, shape[0]):
            found = self._writer.choose(index == at, row(at), found)
        return found

    def _refuse(self, *others: object) -> NoReturn:
        raise InvalidRequest(
            f"operators work on the elements of a {self._type}, not on the whole. Write "
            "m.generate(a.shape, lambda i: a[i] + b[i]), or give the op the types of one element, "
            'such as "(T, T) -> T".'
        )

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __floordiv__ = _refuse
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __neg__ = _refuse
