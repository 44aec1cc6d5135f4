"""The type rule of a user's op, written as MLIR writes a function type, with variables.

In "(vector<NxT>, index) -> T", T stands for an integer type and N for a size. Each is the same
wherever it appears. F stands for a float type.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ukernel.ir.errors import InvalidRequest
from ukernel.ir.nodes import Op
from ukernel.ir.rules import require_counts, require_one_shape, types_of
from ukernel.ir.types import (
    INDEX,
    MAX_WIDTH,
    FloatType,
    IntegerType,
    MemRefType,
    Shaped,
    TensorType,
    Type,
    VectorType,
    element_of,
    with_element,
)
from ukernel.records import record

KINDS: dict[str, Any] = {"vector": VectorType, "tensor": TensorType, "memref": MemRefType}
FLOAT, ANY_SHAPE = "F", "*"
# What each variable stands for: a type, a size, or for * a whole shape.
Bindings = dict[str, Any]

_ELEMENT = r"[A-Z]|index|i[1-9][0-9]{0,3}|f16|f32|f64"
_SIZE = r"[A-Z]|[0-9]{1,9}|\?"
_SHAPED = re.compile(rf"(vector|tensor|memref)<(\*x|(?:(?:{_SIZE})x)*)({_ELEMENT})>")
_EXAMPLE = '"(T, T) -> T" or "(tensor<NxT>, index) -> T"'


@record
class Pattern:
    """A type that may hold variables. A scalar has no `kind`."""

    element: str
    kind: str = ""
    sizes: tuple[str, ...] = ()

    def __str__(self) -> str:
        return (
            f"{self.kind}<{'x'.join([*self.sizes, self.element])}>" if self.kind else self.element
        )

    @property
    def variables(self) -> set[str]:
        return {word for word in (*self.sizes, self.element) if word.isupper() or word == ANY_SHAPE}

    @property
    def is_integer(self) -> bool:
        return not self.kind and self.element[0] not in (FLOAT, "f")

    def matches(self, type: Type, bound: Bindings) -> bool:
        """It binds the variables that are still free."""
        if self.kind:
            if not isinstance(type, KINDS[self.kind]) or not self._has_shape(type.shape, bound):
                return False
            type = type.element
        if not self.element.isupper():
            return str(type) == self.element
        is_fit = isinstance(type, FloatType if self.element == FLOAT else IntegerType)
        return is_fit and bound.setdefault(self.element, type) == type

    def _has_shape(self, shape: Sequence[int | None], bound: Bindings) -> bool:
        if self.sizes == (ANY_SHAPE,):
            return bool(bound.setdefault(ANY_SHAPE, shape) == shape)
        return len(shape) == len(self.sizes) and all(
            bound.setdefault(word, size) == size if word.isupper() else word in ("?", str(size))
            for word, size in zip(self.sizes, shape, strict=True)
        )

    def filled(self, bound: Mapping[str, Any]) -> Type:
        """A size that is written ? is dynamic."""
        element: Type = bound.get(self.element) or _scalar(self.element)
        if not self.kind:
            return element
        if self.sizes == (ANY_SHAPE,):
            shape = bound[ANY_SHAPE]
        else:
            shape = tuple(int(word) if word.isdigit() else bound.get(word) for word in self.sizes)
        filled: Type = KINDS[self.kind](shape, element)
        return filled

    def open_sizes(self, type: Type) -> dict[int, str]:
        """For each axis that is dynamic and has a name here, that name."""
        if not self.kind or not isinstance(type, Shaped):
            return {}
        is_any = self.sizes == (ANY_SHAPE,)
        names = [f"*{axis}" for axis in range(len(type.shape))] if is_any else self.sizes
        dynamic = (axis for axis, size in enumerate(type.shape) if size is None)
        return {axis: names[axis] for axis in dynamic if names[axis] != "?"}


def _scalar(word: str) -> Type:
    return (
        INDEX if word == "index" else (FloatType if word[0] == "f" else IntegerType)(int(word[1:]))
    )


@record
class Signature:
    operands: tuple[Pattern, ...]
    results: tuple[Pattern, ...]
    # The last operand stands for any number of them.
    is_variadic: bool = False

    def __str__(self) -> str:
        operands = ", ".join(map(str, self.operands)) + "..." * self.is_variadic
        results = ", ".join(map(str, self.results))
        return f"({operands}) -> {results if len(self.results) == 1 else f'({results})'}"

    @property
    def patterns(self) -> tuple[Pattern, ...]:
        return self.operands + self.results

    @property
    def is_scalar(self) -> bool:
        """Such an op also takes vectors and tensors, element by element."""
        has_operand = len(self.operands) > self.is_variadic
        return has_operand and bool(self.results) and not any(p.kind for p in self.patterns)

    def operands_for(self, count: int) -> tuple[Pattern, ...]:
        if not self.is_variadic:
            return self.operands
        return self.operands[:-1] + self.operands[-1:] * (count - len(self.operands) + 1)

    def verify(self, op: Op) -> None:
        patterns = self.operands_for(len(op.operands))
        require_counts(op, len(patterns), len(self.results))
        values, bound = op.operands + op.results, Bindings()
        for pattern, type in zip(patterns + self.results, types_of(values), strict=True):
            if not pattern.matches(element_of(type) if self.is_scalar else type, bound):
                raise op.invalid(self._mismatch(op.spelling, pattern, type, bound))
        if self.is_scalar:
            require_one_shape(op, values)

    def _mismatch(self, spelling: str, pattern: Pattern, type: Type, bound: Bindings) -> str:
        def shown(name: str) -> str:
            if name in bound:
                return f"{name} = {bound[name]}".replace("None", "?")
            return f"{name} a float type" if name == FLOAT else f"{name} an integer type"

        names = sorted(pattern.variables & {*bound, pattern.element})
        where = f", with {' and '.join(map(shown, names))}" if names else ""
        return f"{spelling} has the types {self}, and {type} is no {pattern}{where}."

    def inferred(self, wanted: Pattern, known: Iterable[tuple[Pattern, Type]], name: str) -> Type:
        """The type for a pattern, given the types of some others. `name` is the op's."""
        bound, like = Bindings(), None
        for pattern, type in known:
            like = type if self.is_scalar else None
            if not pattern.matches(element_of(type) if like else type, bound):
                raise InvalidRequest(self._mismatch(name, pattern, type, bound))
        if wanted.variables - bound.keys():
            raise InvalidRequest(f"nothing here tells which {wanted} {name} is to have.")
        return with_element(like, wanted.filled(bound)) if like else wanted.filled(bound)

    @property
    def has_plain_widths(self) -> bool:
        """Whether all is integers, and the operands and the first result tell every width."""
        known = {p.element for p in (*self.operands[: -1 if self.is_variadic else None],)}
        known |= {p.element for p in self.results[:1]}
        is_told = all(p.variables <= known for p in self.results)
        return self.is_scalar and is_told and all(p.is_integer for p in self.patterns)

    def result_widths(self, operands: Sequence[int], first: int) -> list[int]:
        patterns = (*self.operands_for(len(operands)), self.results[0])
        widths = {p.element: width for p, width in zip(patterns, (*operands, first), strict=True)}
        types = (
            IntegerType(widths[p.element]) if p.variables else p.filled({}) for p in self.results
        )
        return [type.width for type in types if isinstance(type, IntegerType)]


def read_signature(text: str) -> Signature:
    inputs, arrow, outputs = "".join(text.replace("→", "->").split()).partition("->")
    if not arrow:
        raise InvalidRequest(f'the types "{text}" lack an arrow. Write them as in {_EXAMPLE}.')
    operands, results = (_listed(side) for side in (inputs, outputs))
    is_variadic = bool(operands) and operands[-1].endswith("...")
    if is_variadic:
        operands[-1] = operands[-1].removesuffix("...")
    found = Signature(tuple(map(_pattern, operands)), tuple(map(_pattern, results)))
    if any(each.kind == "memref" for each in found.results):
        raise InvalidRequest("an op of your own can read and write a memref, but not give one.")
    sizes = {word for each in found.patterns for word in each.sizes}
    if both := sizes & {each.element for each in found.patterns}:
        raise InvalidRequest(f"{min(both)} cannot stand for both a size and a type.")
    return replace(found, is_variadic=is_variadic)


def _listed(side: str) -> list[str]:
    inside = side[1:-1] if side.startswith("(") and side.endswith(")") else side
    return inside.split(",") if inside else []


def _pattern(word: str) -> Pattern:
    if shaped := _SHAPED.fullmatch(word):
        pattern = Pattern(shaped[3], shaped[1], tuple(shaped[2].split("x")[:-1]))
    elif re.fullmatch(_ELEMENT, word):
        pattern = Pattern(word)
    else:
        raise InvalidRequest(
            f'"{word}" is no type for an op of your own. Write one such as i8, index or f32; a '
            "capital letter for any integer type, or F for any float; or a vector, tensor or "
            "memref of one, such as tensor<Nx4xT>."
        )
    if re.fullmatch("i[0-9]+", pattern.element) and int(pattern.element[1:]) > MAX_WIDTH:
        raise InvalidRequest(f"integers of more than {MAX_WIDTH} bits are not modeled.")
    return pattern
