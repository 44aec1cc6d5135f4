"""A draft is a program in a form that is easy to change: a tuple of lines, some with bodies.

Control flow is structured, so any line may be added or removed without a thought for blocks and
phis. A name that no line defines is an argument. `lowering.py` turns a draft into IR.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import field, replace
from enum import Enum, auto

from ukernel.ir.registry import Definition
from ukernel.ir.types import POINTER, IntegerType, MemRefType, TensorType, Type, VectorType
from ukernel.records import record

UNKNOWNS = ("undef", "poison")
# These are lines with bodies. A "helper" is a call to a function that holds its body.
CONSTRUCTS = ("if", "switch", "loop", "helper")
# The last line of every body, which gives its result if it has one.
END = "end"


@record
class Use:
    """An operand: a number, "undef", "poison" or a name."""

    type: Type
    what: int | str

    @property
    def is_literal(self) -> bool:
        return isinstance(self.what, int) or self.what in UNKNOWNS


class Fate(Enum):
    """What becomes of a line whose result no other line uses."""

    DROPPED = auto()
    KEPT = auto()
    # Its result is given to an unknown function at the end of the body, used or not.
    SHOWN = auto()


@record
class Line:
    """`kind` is the meaning of `definition`, or else a construct, "call" or END."""

    kind: str
    operands: tuple[Use, ...] = ()
    result: Use | None = None
    attributes: Mapping[str, Hashable] = field(default_factory=dict)
    definition: Definition | None = None
    bodies: tuple[tuple["Line", ...], ...] = ()
    fate: Fate = Fate.DROPPED

    @property
    def parameters(self) -> list[Use]:
        """What a loop gives to its body: the counter, and the value that it carries."""
        if self.kind != "loop":
            return []
        counter = Use(self.operands[0].type, str(self.attributes["counter"]))
        return [counter, *([Use(r.type, f"{r.what} so far")] if (r := self.result) else [])]

    def having(self, **attributes: Hashable) -> "Line":
        """A flag that is False is left out."""
        merged = {**self.attributes, **attributes}
        kept = {k: v for k, v in merged.items() if attributes.get(k) is not False}
        return replace(self, attributes=kept)

    def using(self, at: int, use: Use) -> "Line":
        return replace(self, operands=(*self.operands[:at], use, *self.operands[at + 1 :]))


Draft = tuple[Line, ...]
# The index of a line. For one in a body: that of its owner, that of the body, and so on inward.
Path = tuple[int, ...]


@record
class Place:
    path: Path
    line: Line
    # The results and parameters that the line may use.
    visible: tuple[Use, ...]


def end(*results: Use | None) -> Line:
    return Line(END, tuple(filter(None, results)))


def places(draft: Draft, path: Path = (), visible: tuple[Use, ...] = ()) -> Iterator[Place]:
    for at, line in enumerate(draft):
        yield Place((*path, at), line, visible)
        for which, body in enumerate(line.bodies):
            yield from places(body, (*path, at, which), (*visible, *line.parameters))
        visible += (line.result,) if line.result else ()


def lines_of(draft: Draft) -> Iterator[Line]:
    for line in draft:
        yield line
        for body in line.bodies:
            yield from lines_of(body)


def size_of(draft: Draft) -> int:
    return sum((line.kind != END) + (line.fate is Fate.SHOWN) for line in lines_of(draft))


def uses_in(draft: Draft) -> list[Use]:
    return [use for line in lines_of(draft) for use in line.operands]


def arguments_of(draft: Draft) -> list[Use]:
    defined = {use for line in lines_of(draft) for use in (line.result, *line.parameters)}
    return [u for u in dict.fromkeys(uses_in(draft)) if not u.is_literal and u not in defined]


def spliced(draft: Draft, path: Path, *lines: Line) -> Draft:
    """With these lines in place of the one at the path."""
    at, *inward = path
    if inward:
        bodies = list(draft[at].bodies)
        bodies[inward[0]] = spliced(bodies[inward[0]], path[2:], *lines)
        lines = (replace(draft[at], bodies=tuple(bodies)),)
    return (*draft[:at], *lines, *draft[at + 1 :])


def mapped(draft: Draft, change: Callable[[Line], Line]) -> Draft:
    def inside(line: Line) -> Line:
        bodies = tuple(mapped(body, change) for body in line.bodies)
        return replace(line, bodies=bodies) if bodies else line

    return tuple(change(inside(line)) for line in draft)


def substituted(draft: Draft, new: Mapping[Use, Use]) -> Draft:
    return mapped(draft, lambda x: replace(x, operands=tuple(new.get(u, u) for u in x.operands)))


def pruned(draft: Draft, used: set[int | str] | None = None) -> Draft:
    """Without the lines that were there only for a result that is no longer used."""
    used, kept = set() if used is None else used, []
    for line in reversed(draft):
        if line.result and line.fate is Fate.DROPPED and line.result.what not in used:
            continue
        used.update(use.what for use in line.operands)
        bodies = tuple(pruned(body, used) for body in line.bodies)
        kept.append(replace(line, bodies=bodies) if bodies else line)
    return tuple(reversed(kept))


def widths_of(draft: Draft) -> list[int]:
    """The widths of its integers, in order. Those of i1 and index are fixed, and so left out."""
    types = (use.type for x in lines_of(draft) for use in (*x.operands, x.result) if use)
    return sorted({type.width for type in types if is_plain_integer(type)} - {1})  # type: ignore[union-attr]


def is_pointer(type: Type) -> bool:
    return type == POINTER or isinstance(type, MemRefType)


def is_plain_integer(type: Type) -> bool:
    return type.__class__ is IntegerType


def resized(draft: Draft, widths: Mapping[int, int]) -> Draft:
    """With other widths for some of its integers."""

    def new_type(type: Type) -> Type:
        if isinstance(type, MemRefType | TensorType | VectorType):
            return replace(type, element=new_type(type.element))
        if isinstance(type, IntegerType) and is_plain_integer(type):
            return IntegerType(widths.get(type.width, type.width))
        return type

    def new_use(use: Use) -> Use:
        return Use(new_type(use.type), use.what)

    def new_line(line: Line) -> Line:
        types = {k: new_type(v) for k, v in line.attributes.items() if isinstance(v, IntegerType)}
        operands, result = tuple(map(new_use, line.operands)), line.result and new_use(line.result)
        return replace(
            line, operands=operands, result=result, attributes={**line.attributes, **types}
        )

    return mapped(draft, new_line)


def scaled(draft: Draft, width: int) -> Draft:
    """Its narrowest integers get this width, and the wider ones stay wider."""
    return resized(draft, {old: width << at for at, old in enumerate(widths_of(draft))})
