"""Vectors, tensors and buffers, drawn as grids of their elements."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod

from ukernel.inputs.arguments import label
from ukernel.inputs.domain import Input
from ukernel.inputs.notation import Notation
from ukernel.ir.types import ArrayType, TensorType, VectorType
from ukernel.phrases import Word, amount, plain
from ukernel.semantics.behaviors import Behavior, Returns
from ukernel.semantics.values import Aggregate, Datum, Undefined
from ukernel.views.contrast import wrong_elements
from ukernel.views.document import Box, Document, Grid, Grids, Paragraph

_MOST_ROWS, _MOST_COLUMNS, _MOST_LAYERS = 12, 16, 4
# Fewer elements than this read well enough in a sentence.
_FEW = 3

_Named = list[tuple[str, Datum]]


def word_for(value: Datum, notation: Notation) -> Word:
    """A value as one word, short enough for a box."""
    if isinstance(value, Undefined) and value.numbers.is_every:
        return Word("undef", "undef")
    phrase = notation.datum(value)
    only = phrase[0] if len(phrase) == 1 else None
    return only if isinstance(only, Word) else Word(plain(phrase), "number")


def is_grid(value: Datum) -> bool:
    """Whether it has rows and columns of numbers, and enough of them to be worth drawing."""
    if not isinstance(value, Aggregate):
        return False
    is_shaped = isinstance(value.type, VectorType | TensorType | ArrayType)
    return is_shaped and len(value) == prod(value.shape) >= _FEW - 1


def input_grids(input: Input, notation: Notation) -> Document:
    named = [(label(name), value) for name, value in notation._in_play(input.items())]
    return _grids(named, notation)


def result_grids(behavior: Behavior | None, notation: Notation) -> Document:
    return _grids(_results(behavior, notation), notation)


def difference_view(source: Behavior | None, target: Behavior, notation: Notation) -> Document:
    """Each result that is a grid and differs, before and after, with the wrong elements marked."""
    parts: list[Grids | Paragraph] = []
    pairs = zip(_results(source, notation), _results(target, notation), strict=False)
    for (name, ours), (_, theirs) in pairs:
        if isinstance(ours, Aggregate) and isinstance(theirs, Aggregate) and is_grid(ours):
            wrong = wrong_elements(ours, theirs)
            if ours.shape != theirs.shape:
                remark = "The shapes differ."
            elif wrong:
                place = ", ".join(map(str, list(product(*map(range, ours.shape)))[wrong[0]]))
                more = f", and so {'do' if wrong[2:] else 'does'} {amount(len(wrong) - 1, 'other')}"
                remark = f"Element [{place}] differs{more if wrong[1:] else ''}."
            else:
                continue
            before = _layers(f"{name}, source", ours, notation, wrong)
            after = _layers(f"{name}, target", theirs, notation, wrong)
            parts += [Grids([*before, *after]), Paragraph([remark], "note")]
    return parts


def _results(behavior: Behavior | None, notation: Notation) -> _Named:
    if behavior is None or not isinstance(behavior.ending, Returns):
        return []
    values, memory = behavior.ending.values, notation._in_play(behavior.ending.memory)
    names = [f"result {at}" for at in range(1, len(values) + 1)] if values[1:] else ["result"]
    return [*zip(names, values, strict=False), *((f"{n} afterward", v) for n, v in memory)]


def _grids(named: _Named, notation: Notation) -> Document:
    shaped = [(name, v) for name, v in named if isinstance(v, Aggregate) and is_grid(v)]
    grids = [grid for name, value in shaped for grid in _layers(name, value, notation)]
    return [Grids(grids)] if any(len(value) >= _FEW for _, value in shaped) else []


def _layers(
    title: str, value: Aggregate, notation: Notation, marked: Sequence[int] = ()
) -> Iterator[Grid]:
    """A grid of the last two axes for each index of the others, cut down around a mark."""
    *outer, height, width = (1, *value.shape) if len(value.shape) < 2 else value.shape
    places = list(product(*map(range, outer)))
    layer, rest = divmod(marked[0], height * width) if marked and value else (0, 0)
    rows = _window(height, rest // max(width, 1), _MOST_ROWS)
    columns = _window(width, rest % max(width, 1), _MOST_COLUMNS)
    for at in _window(len(places), layer, _MOST_LAYERS):
        starts = [(at * height + row) * width for row in rows]
        boxes = [
            [Box(word_for(value[start + c], notation), start + c in marked) for c in columns]
            for start in starts
        ]
        spans = [*map(str, places[at]), *[_span(rows, height)] * (len(value.shape) > 1)]
        spans.append(_span(columns, width))
        part = f" [{', '.join(spans)}]" if set(spans) != {":"} else ""
        yield Grid(title + part, boxes)


def _window(length: int, wanted: int, most: int) -> range:
    start = 0 if wanted < most else min(wanted - most // 2, length - most)
    return range(start, min(start + most, length))


def _span(shown: range, length: int) -> str:
    return ":" if len(shown) == length else f"{shown.start}..{shown.stop - 1} of {length}"
