"""How inputs, and the values that an argument ranges over, are written."""

from collections.abc import Sequence

from ukernel.inputs.arguments import Argument, CompoundArgument, Product, label
from ukernel.inputs.domain import Input
from ukernel.ir.types import FloatType
from ukernel.phrases import Phrase, Word, amount, joined
from ukernel.semantics.behaviors import BehaviorNotation
from ukernel.semantics.notation import MOST_LISTED, floats_in_words
from ukernel.semantics.numbers import Numbers
from ukernel.semantics.values import shape_of


class Notation(BehaviorNotation):
    """How values, behaviors and inputs are written. This is the class that views use."""

    def input(self, input: Input) -> Phrase:
        shown = self._in_play(input.items())
        return joined(", ", ([f"{label(name)} = ", self.argument(v)] for name, v in shown))

    def values_of(self, argument: Argument) -> Phrase:
        parts: list[Phrase] = [[self.argument(other)] for other in argument.others]
        if isinstance(argument, CompoundArgument):
            if len(parts) > MOST_LISTED:
                parts[2:] = [[Word(f"… ({amount(len(parts), 'value')})", "note")]]
            parts[:0] = [self._boxes(argument.boxes)] if argument.boxes else []
        elif numbers := argument.numbers:
            if isinstance(argument.type, FloatType):
                is_all = Numbers.floats(numbers.width) <= numbers
                words = "each number" if is_all else floats_in_words(numbers)
            else:
                is_all = numbers.is_every and numbers.width > 16
                words = "each number" if is_all else self.numbers(numbers)
            parts.insert(0, [Word(words, "number")])
        return joined(", ", parts)

    def _boxes(self, boxes: Sequence[Product]) -> Phrase:
        shapes = sorted(shape_of(box.type) for box in boxes)
        sizes = ["×".join(map(str, shape)) or "1" for shape in shapes]
        count = f"{', '.join(sizes[:-1])} or {sizes[-1]}" if sizes[1:] else sizes[0]
        lanes = dict.fromkeys(lane for box in boxes for lane in box.lanes)
        each = joined(" or ", map(self.values_of, lanes))
        noun = "element" if count == "1" else "elements"
        return [f"{count} {noun} (", *each, ")"] if lanes else ["[]"]
