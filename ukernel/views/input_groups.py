"""Groups the inputs that behave alike, and describes each group, as in "%x = 0..3 and %y = 0"."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np

from ukernel.engines.enumerator.arrays import Array
from ukernel.engines.enumerator.grid import Axis
from ukernel.engines.judge.survey import Survey
from ukernel.inputs.arguments import Argument, CompoundArgument
from ukernel.inputs.domain import Input
from ukernel.inputs.notation import Notation
from ukernel.phrases import Phrase, Word, amount, joined, plain
from ukernel.records import record
from ukernel.semantics.numbers import Numbers
from ukernel.semantics.values import Datum, Number
from ukernel.views.contrast import idle_buffers
from ukernel.views.document import Cell

_MOST_BOXES = 3
_LONGEST_BOX = 64
_MOST_NUMBERS = 12


@record
class InputGroups:
    """Inputs are known by their flat index in the survey's table."""

    survey: Survey

    @property
    def notation(self) -> Notation:
        return Notation(self.survey.domain.signed)

    @property
    def fixed(self) -> Phrase:
        """The arguments that are the same on every input, to say once and not in every row."""
        domain = self.survey.domain
        constant = [argument for argument in domain.arguments if argument.size == 1 < domain.size]
        named = (
            [f"{argument.label} = ", *self.notation.values_of(argument)] for argument in constant
        )
        return [", with ", *joined(" and ", named)] if constant else []

    @property
    def are_long(self) -> bool:
        """Whether an input has too many numbers to be written out often."""
        return sum(len(each.widths) for each in self.survey.shown.arguments) > _MOST_NUMBERS

    def input(self, index: int) -> Input:
        return self.survey.table.grid.input(index)

    def simplest(self, members: Array) -> int:
        return self.survey.table.grid.simplest(members)

    def gather(self, index: Array, keys: Sequence[Hashable]) -> list[Array]:
        """Group the inputs by key. `index` gives each input's position in `keys`.

        Both the groups and their members come in reading order.
        """
        numbers: dict[Hashable, int] = {}
        kinds = np.array([numbers.setdefault(key, len(numbers)) for key in keys])[index.ravel()]
        inputs = self.in_reading_order[1].ravel()
        places = np.argsort(kinds[inputs], kind="stable")
        groups = np.split(places, np.cumsum(np.bincount(kinds))[:-1])
        in_order = sorted(filter(len, groups), key=lambda group: int(group[0]))
        return [inputs[group] for group in in_order]

    @cached_property
    def in_reading_order(self) -> tuple[list[list[Datum]], Array]:
        """Each argument's values with negative numbers first, and the inputs laid out to match."""
        grid, edges = self.survey.table.grid, []
        inputs = np.arange(grid.size).reshape(grid.shape)
        for axis, places in enumerate(self.survey.table.values):
            numbers = [value for value in places if isinstance(value, Number)]
            numbers.sort(key=lambda number: self.notation.reading(number, number.width))
            edges.append([*numbers, *(value for value in places if not isinstance(value, Number))])
            inputs = inputs.take([places[value] for value in edges[-1]], axis)
        return edges, inputs

    def describe(self, members: Array) -> Cell:
        """A group as a few boxes, each with values per argument; or by count and example."""
        grid = self.survey.table.grid
        mask = np.zeros(grid.size, bool)
        mask[members] = True
        boxes = list(islice(_boxes(mask.reshape(grid.shape)), _MOST_BOXES + 1))
        lines = [self._box(box) for box in boxes]
        if len(lines) <= _MOST_BOXES and all(len(plain(line)) <= _LONGEST_BOX for line in lines):
            return [lines[0], *([Word("or ", "note"), *line] for line in lines[1:])]
        if len(members) == 1:
            return [self._written(self.simplest(members))]
        example = [] if self.are_long else [", such as ", *self._written(self.simplest(members))]
        return [[amount(len(members), "input"), *example]]

    def by_example(self, members: Array, example: int) -> Cell:
        """For a row that shows what happens on just one of the inputs."""
        others = f"and likewise on {amount(len(members) - 1, 'more input')}"
        return [self._written(example), [Word(others, "note")]]

    def _written(self, at: int) -> Phrase:
        input = self.input(at)
        idle = idle_buffers(self.survey.domain, input).values()
        return replace(self.notation, idle=frozenset(each.contents for each in idle)).input(input)

    def _box(self, box: Sequence[Array]) -> Phrase:
        survey, parts = self.survey, []
        names_all = survey.domain.size == 1 or (survey.is_sample and len(box) == 1)
        axes = zip(survey.table.grid.axes, box, survey.domain.arguments, strict=True)
        for axis, indices, whole in axes:
            if names_all or len(indices) < axis.argument.size:
                values = self.notation.values_of(_part_of(axis, indices))
                parts.append([f"{whole.label} = ", *values])
        return joined(" and ", parts) or ["the whole sample" if survey.is_sample else "every input"]


def _part_of(axis: Axis, indices: Array) -> Argument:
    values = axis.values(indices)
    if isinstance(axis.argument, CompoundArgument):
        return replace(axis.argument, boxes=(), others=tuple(values))
    numbers = [int(value) for value in values if isinstance(value, Number)]
    others = tuple(other for other in axis.argument.others if other in values[len(numbers) :])
    plain_part = Numbers.of(axis.argument.width, numbers) if numbers else None
    return replace(axis.argument, numbers=plain_part, others=others)


def _boxes(mask: Array) -> Iterator[list[Array]]:
    """Partition the mask into Cartesian products, by merging the rows that are equal."""
    if mask.ndim == 0:
        yield []
    elif mask.ndim == 1:
        yield [np.flatnonzero(mask)]
    else:
        alike: dict[bytes, list[int]] = {}
        for index in np.flatnonzero(mask.reshape(len(mask), -1).any(axis=1)).tolist():
            alike.setdefault(mask[index].tobytes(), []).append(index)
        for indices in alike.values():
            yield from ([np.array(indices), *rest] for rest in _boxes(mask[indices[0]]))
