"""Bounded exhaustive testing: every straight-line program over a vocabulary, simplest first.

A program is simpler if it has fewer ops, and then if it has fewer *ornaments*: flags and literals.
"""

from collections.abc import Hashable, Iterator
from functools import cache
from itertools import groupby, product, zip_longest

from ukernel.dialects.common.comparisons import PREDICATES
from ukernel.hunter.sketch import Literal, Sketch
from ukernel.hunter.vocabulary import LOGIC, Vocabulary
from ukernel.ir.nodes import Module, Value
from ukernel.ir.types import IntegerType
from ukernel.records import record

_MOST_ORNAMENTS_PER_OP = 3


@record
class _Operand:
    """An argument's name, the index of an earlier op, or a literal."""

    width: int
    argument: str | None = None
    earlier: int | None = None
    literal: Literal | None = None


@record
class _Line:
    meaning: str
    operands: tuple[_Operand, ...]
    width: int
    attributes: tuple[tuple[str, Hashable], ...]


def straight_programs(vocabulary: Vocabulary, size: int) -> Iterator[str]:
    """The programs of `size` ops in which every result is used. Each op has at most one flag, and
    at least one operand that is no literal.
    """

    @cache
    def choices(widths: tuple[int, ...], ornaments: int) -> list[_Line]:
        lines = (line for line in _lines(vocabulary, widths) if _ornaments(line) == ornaments)
        # The ops take turns, so that even a short hunt sees each of them.
        by_op = [list(alike) for _, alike in groupby(lines, key=lambda line: line.meaning)]
        return [line for turn in zip_longest(*by_op) for line in turn if line]

    def extend(lines: tuple[_Line, ...], ornaments: int) -> Iterator[tuple[_Line, ...]]:
        widths = tuple(line.width for line in lines)
        if len(lines) + 1 < size:
            for here in range(min(ornaments, _MOST_ORNAMENTS_PER_OP) + 1):
                for line in choices(widths, here):
                    if _names_in_order((*lines, line)):
                        yield from extend((*lines, line), ornaments - here)
            return
        unused = set(range(len(lines))) - {o.earlier for line in lines for o in line.operands}
        for line in choices(widths, ornaments) if len(unused) <= 3 else ():
            if unused <= {o.earlier for o in line.operands} and _names_in_order((*lines, line)):
                yield (*lines, line)

    for ornaments in range(_MOST_ORNAMENTS_PER_OP * size + 1):
        for lines in extend((), ornaments):
            yield _written(vocabulary, lines)


def _lines(vocabulary: Vocabulary, earlier: tuple[int, ...]) -> Iterator[_Line]:
    wide = vocabulary.width

    def operands(width: int) -> list[_Operand]:
        return [
            *(_Operand(width, earlier=at) for at, own in enumerate(earlier) if own == width),
            *(_Operand(width, argument=name) for name in ("cd" if width == 1 else "xy")),
            *(_Operand(width, literal=each) for each in vocabulary.literals(width)),
        ]

    for meaning in vocabulary.meanings:
        flags = [(), *(((flag, True),) for flag in vocabulary.flags(meaning))]
        variants: list[tuple[tuple[str, Hashable], ...]] = list(flags)
        if meaning == "icmp":
            variants = [(("predicate", predicate),) for predicate in PREDICATES]
        for *widths, result in _signatures(meaning, vocabulary.arity(meaning), wide):
            for chosen in product(*map(operands, widths)):
                if any(operand.literal is None for operand in chosen):
                    yield from (_Line(meaning, chosen, result, each) for each in variants)


def _signatures(meaning: str, arity: int, wide: int) -> list[tuple[int, ...]]:
    """The widths of the operands, and then of the result."""
    special: dict[str, list[tuple[int, ...]]] = {
        "icmp": [(wide, wide, 1)],
        "select": [(1, 1, 1, 1), (1, wide, wide, wide)],
        "zext": [(1, wide)],
        "sext": [(1, wide)],
        "trunc": [(wide, 1)],
    }
    widths = (wide, 1) if meaning in LOGIC else (wide,)
    return special.get(meaning) or [(width,) * (arity + 1) for width in widths]


def _ornaments(line: _Line) -> int:
    flags = sum(value is True for _, value in line.attributes)
    return flags + sum(operand.literal is not None for operand in line.operands)


def _names_in_order(lines: tuple[_Line, ...]) -> bool:
    """Symmetry breaking: a program that uses %y before %x is a renaming of one that does not."""
    names = "".join(o.argument or "" for line in lines for o in line.operands) + "xycd"
    return names.index("x") < names.index("y") and names.index("c") < names.index("d")


def _written(vocabulary: Vocabulary, lines: tuple[_Line, ...]) -> str:
    sketch = Sketch(Module(vocabulary.language))
    results: list[Value] = []

    def value(operand: _Operand) -> Value:
        type = IntegerType(operand.width)
        if operand.earlier is not None:
            return results[operand.earlier]
        if operand.literal is not None:
            return sketch.literal(operand.literal, type)
        return sketch.argument(str(operand.argument), type)

    for line in lines:
        operands, types = [value(each) for each in line.operands], [IntegerType(line.width)]
        results.append(sketch.add(line.meaning, operands, types, dict(line.attributes)).result)
    return sketch.finish(results[-1])
