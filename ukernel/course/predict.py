"""Exercises that ask for a prediction: a program's behaviors, or a set of its blocks."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from math import isnan
from typing import NamedTuple

from ukernel.analysis.cfg.dominance import dominators
from ukernel.analysis.cfg.graph import control_flow, path_avoiding
from ukernel.api.behaviors import BehaviorSet
from ukernel.api.program import parse
from ukernel.course.base import Attempt, Exercise, Feedback
from ukernel.course.reading.behaviors import BehaviorReader, is_listable, spelled_out
from ukernel.course.reading.names import read_blocks
from ukernel.engines.findings import simplicity
from ukernel.inputs.notation import Notation
from ukernel.ir.errors import InvalidRequest, suggestion
from ukernel.ir.floats import nan, value_of
from ukernel.ir.nodes import Block, Region
from ukernel.phrases import Phrase, Word, joined, plain
from ukernel.semantics import values
from ukernel.semantics.behaviors import Behavior
from ukernel.semantics.refinement import allows
from ukernel.views.document import prose


@dataclass(kw_only=True, repr=False, eq=False)
class PredictBehaviors(Exercise):
    """The function has few enough behaviors on `input` for a learner to list them."""

    starter: str = "returns ?"
    input: str = ""

    _if_undecided = "No answer can be judged here, so tell whoever set the task."

    def _read(self, answer: str) -> Attempt:
        said = self._reader.read(answer)
        read_as = joined("; or ", map(Notation(self._found._signed).behavior, said))
        return Attempt(read_as, partial(self._judge, answer))

    def _judge(self, answer: str) -> Feedback:
        if not self._found.is_exact:
            return Feedback("undecided", ["The interpreter could not find every behavior."])
        predicted, actual = self._sets(answer)
        if predicted == actual:
            return Feedback("right", ["That is exactly the set."])
        return Feedback("wrong", _first_mistake(predicted, actual, Notation(self._found._signed)))

    @cached_property
    def _found(self) -> BehaviorSet:
        return parse(self.given).behaviors(self.input, semantics=self.semantics)[self.input]

    @cached_property
    def _reader(self) -> BehaviorReader:
        program = parse(self.given)
        executable = program._executable(program._semantics(self.semantics))
        return BehaviorReader.of(executable.plans[executable.function].result_types, self._found)

    def _sets(self, answer: str) -> tuple[set[Behavior], set[Behavior]]:
        """The predicted behaviors, and the actual ones."""
        predicted, actual = (
            set(spelled_out(each)) for each in (self._reader.read(answer), self._found)
        )
        # An answer that names no bits of a NaN is not asked for them.
        if predicted == set(map(_with_plain_nans, predicted)):
            actual = set(map(_with_plain_nans, actual))
        # Words do not say at which type a number is printed, nor what was read. They alone count.
        write = Notation(self._found._signed).behavior
        missed = {plain(write(b)): b for b in actual - predicted if b.events}
        meant = {missed.get(plain(write(b)), b) for b in predicted - actual}
        return predicted & actual | meant, actual


def _with_plain_nans(behavior: Behavior) -> Behavior:
    return behavior._with_scalars(
        values.Number(nan(s.width), s.width) if isinstance(s, values.Number) and _is_nan(s) else s
        for s in behavior._scalars()
    )


def _is_nan(number: values.Number) -> bool:
    return number.is_float and isnan(value_of(number, number.width))


def _first_mistake(predicted: set[Behavior], actual: set[Behavior], notation: Notation) -> Phrase:
    """One fact against the prediction. It quotes the learner's behaviors, and never the others."""
    if predicted < actual:
        return ["The program can do all that you list, but it has more behaviors than that."]
    if _picks(predicted) == _picks(actual):
        return prose(
            """You have the right numbers, in the wrong form. `one of` lists separate behaviors,
            each with a plain number. `any of` is one undefined value, which has yet to pick."""
        )
    mistaken = min(predicted - actual, key=simplicity)
    stray = [b for b in _picks({mistaken}) if not any(allows(real, b) for real in actual)]
    if stray:
        return ["No execution does this: ", *notation.behavior(min(stray, key=simplicity)), "."]
    if any(allows(real, mistaken) for real in actual):
        return [
            *("A compiler could settle on this: ", *notation.behavior(mistaken)),
            ". But the program as written leaves more open.",
        ]
    return ["No single execution leaves this much open: ", *notation.behavior(mistaken), "."]


def _picks(behaviors: set[Behavior]) -> set[Behavior]:
    """The behaviors, with each undefined value replaced by every number that it could pick."""
    picks: set[Behavior] = set()
    for behavior in behaviors:
        scalars = behavior._scalars()
        each = behavior._with_scalars(
            values.OneOf(s.numbers) if isinstance(s, values.Undefined) else s for s in scalars
        )
        picks.update(spelled_out([each]) if is_listable(each) else [each])
    return picks


class Analysis(NamedTuple):
    members: Callable[[Region, Block], Iterable[Block]]
    # Why a block that the learner names does not belong.
    objection: Callable[[Region, Block, Block], str]


def _why_no_dominator(region: Region, block: Block, named: Block) -> str:
    path = path_avoiding(control_flow(region), region.entry, block, named) or []
    return f"The path `{' → '.join(map(repr, path))}` avoids `{named}`."


def _why_not_in_frontier(region: Region, block: Block, named: Block) -> str:
    tree = dominators(region)
    if named not in tree:
        return f"No path reaches `{named}`."
    if named is not block and tree.dominates(block, named):
        return f"`{block}` strictly dominates `{named}`, so its dominance does not end there."
    return f"`{block}` dominates no predecessor of `{named}`."


ANALYSES = {
    "dominators": Analysis(lambda region, b: dominators(region).ancestors(b), _why_no_dominator),
    "frontier": Analysis(lambda region, b: dominators(region).frontiers[b], _why_not_in_frontier),
}


@dataclass(kw_only=True, repr=False, eq=False)
class PredictBlocks(Exercise):
    """The answer lists the dominators of a block, or its dominance frontier."""

    starter: str = "?"
    # The block that the task asks about, and which of the ANALYSES answers it.
    block: str
    analysis: str

    def _read(self, answer: str) -> Attempt:
        named, actual = self._sets(answer)
        read_as = joined(", ", ([Word(name, "code")] for name in named)) or ["no block"]
        return Attempt(read_as, partial(self._judge, named, actual))

    def _judge(self, named: list[str], actual: list[str]) -> Feedback:
        for name in named:
            if name not in actual:
                region, blocks = self._region, self._blocks
                why_not = ANALYSES[self.analysis].objection
                return Feedback("wrong", prose(why_not(region, blocks[self.block], blocks[name])))
        if len(named) < len(actual):
            return Feedback("wrong", ["Each block that you list belongs, but the set has more."])
        return Feedback("right", ["That is exactly the set."])

    @cached_property
    def _region(self) -> Region:
        return parse(self.given)._function.body

    @property
    def _blocks(self) -> dict[str, Block]:
        return {repr(block): block for block in self._region.blocks}

    def _sets(self, answer: str) -> tuple[list[str], list[str]]:
        """The labels that the answer names, and those that belong."""
        blocks = self._blocks
        if self.block not in blocks:
            hint = suggestion(self.block, blocks)
            raise InvalidRequest(f"there is no block called {self.block}.{hint}")
        names = read_blocks(answer, blocks)
        if blocks[self.block] not in dominators(self._region):
            raise InvalidRequest(f"no path reaches {self.block}, so there is nothing to ask of it.")
        members = set(ANALYSES[self.analysis].members(self._region, blocks[self.block]))
        return names, [label for label, block in blocks.items() if block in members]
