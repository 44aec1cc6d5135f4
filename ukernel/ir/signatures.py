"""The signature of an intrinsic, as LLVM's Intrinsics.td declares it.

A signature reads like a function type: `anyint ($0, $0, immarg i1 is_zero_poison)`. From it follow
the intrinsic's type rule, the suffix of its name, and how a call to it is read and printed.

    i8, double, ptr, void   just that type
    any, anyint, anyfloat   an *overloaded* type, which each call chooses. See _OVERLOADED.
    $0                      the first overloaded type again, counting from the left
    element($0), bits($0)   the type of its elements; an i1 for each of them
    {A, B}                  a struct, as the result
    immarg TYPE NAME        an *immediate*: a constant that the op holds as the attribute NAME
    ...                     any number of further operands
"""

import re
from collections.abc import Callable, Iterator
from functools import cached_property

from ukernel.ir import types as ir
from ukernel.ir.nodes import Op
from ukernel.ir.rules import require, require_counts
from ukernel.records import record

# For each kind of overloaded type: the words for it in an error, and which types are of that kind.
_OVERLOADED: dict[str, tuple[str, Callable[[ir.Type], bool]]] = {
    "any": (
        "takes no struct or array",
        lambda type: not isinstance(type, ir.StructType | ir.ArrayType),
    ),
    "anyint": ("works on integers", lambda type: isinstance(ir.element_of(type), ir.IntegerType)),
    "anyfloat": ("works on floats", lambda type: isinstance(ir.element_of(type), ir.FloatType)),
    "anyptrs": ("works on pointers", lambda type: ir.element_of(type) == ir.POINTER),
    "anyvector": ("needs a vector", lambda type: isinstance(type, ir.VectorType)),
    # Unlike those above, these two are never a vector.
    "iN": ("needs an integer", lambda type: isinstance(type, ir.IntegerType)),
    "anyptr": ("needs a pointer", lambda type: type == ir.POINTER),
}
_DERIVED: dict[str, Callable[[ir.Type], ir.Type]] = {
    "": lambda type: type,
    "element": ir.element_of,
    "bits": lambda type: ir.with_element(type, ir.I1),
}
_REFERENCE = re.compile(r"(\w*)\(?\$(\d)\)?")


@record
class Immediate:
    name: str
    type: ir.Type
    # Its place among all the arguments of a call.
    place: int


@record
class Signature:
    """Called with an op, it is that op's type rule."""

    text: str

    @cached_property
    def results(self) -> list[str]:
        result = self.text.partition(" (")[0]
        return [] if result == "void" else result.strip("{}").split(", ")

    @cached_property
    def _parameters(self) -> list[str]:
        return [*filter(None, self.text.partition(" (")[2][:-1].split(", "))]

    @cached_property
    def operands(self) -> list[str]:
        return [each for each in self._parameters if not each.startswith(("immarg", "..."))]

    @cached_property
    def immediates(self) -> list[Immediate]:
        words = enumerate(map(str.split, self._parameters))
        return [Immediate(w[2], _plain(w[1]), place) for place, w in words if w[0] == "immarg"]

    @property
    def flags(self) -> list[str]:
        return [immediate.name for immediate in self.immediates if immediate.type == ir.I1]

    def suffix(self, op: Op) -> str:
        """The overloaded types, mangled as they end the name: `.v2i8` in `llvm.abs.v2i8`."""
        return "".join(f".{_mangled(type)}" for type in self._overloads(op))

    def __call__(self, op: Op) -> None:
        is_open = "..." in self._parameters and len(op.operands) > len(self.operands)
        require_counts(op, None if is_open else len(self.operands), min(len(self.results), 1))
        if (count := len(self.results)) > 1:
            type = op.result.type
            fits = isinstance(type, ir.StructType) and len(type.fields) == count and not type.packed
            require(fits, op, f"{op.spelling} gives a struct of {count}.")
        for pattern, type, _ in self._matched(op):
            if pattern in _OVERLOADED:
                words, allows = _OVERLOADED[pattern]
                require(allows(type), op, f"{op.spelling} {words}, not {type}.")
        overloads = self._overloads(op)
        for pattern, type, role in self._matched(op):
            if pattern not in _OVERLOADED:
                wanted = _wanted(pattern, overloads)
                message = f"{role} of {op.spelling} must be {wanted}, not {type}."
                if pattern.startswith("$"):
                    message = f"{op.spelling} needs one type, but gets {type} and {wanted}."
                require(type == wanted, op, message)

    def _overloads(self, op: Op) -> list[ir.Type]:
        return [type for pattern, type, _ in self._matched(op) if pattern in _OVERLOADED]

    def _matched(self, op: Op) -> Iterator[tuple[str, ir.Type, str]]:
        """Each pattern, the type that the op has in its place, and the words for that place."""
        for result in op.results:
            is_split = len(self.results) > 1
            fields = (
                result.type.fields if is_split and isinstance(result.type, ir.StructType) else ()
            )
            for pattern, type in zip(self.results, fields or [result.type], strict=False):
                yield pattern, type, "a field of the result" if is_split else "the result"
        for number, (pattern, operand) in enumerate(zip(self.operands, op.operands, strict=False)):
            yield pattern, operand.type, f"operand {number + 1}"


def _wanted(pattern: str, overloads: list[ir.Type]) -> ir.Type:
    if reference := _REFERENCE.fullmatch(pattern):
        return _DERIVED[reference[1]](overloads[int(reference[2])])
    return _plain(pattern)


def _plain(word: str) -> ir.Type:
    named: dict[str, ir.Type] = {"ptr": ir.POINTER, "double": ir.FloatType(64, in_llvm_ir=True)}
    return named.get(word) or ir.IntegerType(int(word.removeprefix("i")))


def _mangled(type: ir.Type) -> str:
    if isinstance(type, ir.VectorType):
        return f"v{type.shape[0]}{_mangled(type.element)}"
    if isinstance(type, ir.FloatType):
        return f"f{type.width}"
    return f"p{type.space}" if isinstance(type, ir.PointerType) else str(type)
