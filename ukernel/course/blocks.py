"""Predict a set of blocks: the dominators of one, or its dominance frontier."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ukernel.analysis.cfg.dominance import dominators
from ukernel.analysis.cfg.graph import control_flow, path_avoiding
from ukernel.api.program import parse
from ukernel.course.feedback import Feedback, prose
from ukernel.course.frame import Exercise, without_comments
from ukernel.ir.errors import InvalidRequest, suggestion
from ukernel.ir.nodes import Block, Region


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
    starter: str = "?"
    # The block that the task asks about, and which of the ANALYSES answers it.
    block: str
    analysis: str

    def _judge(self, answer: str) -> Feedback:
        named, actual = self._sets(answer)
        for name in named:
            if name not in actual:
                region, blocks = self._region, self._blocks
                objection = ANALYSES[self.analysis].objection(
                    region, blocks[self.block], blocks[name]
                )
                return Feedback("wrong", prose(objection))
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
        names = re.findall(r"[\w.]*\w", " ".join(without_comments(answer)))
        if not names:
            raise InvalidRequest("list the labels of blocks, with commas, or write none.")
        names = [name for name in dict.fromkeys(names) if name not in ("and", "none")]
        blocks = self._blocks
        for name in [self.block, *names]:
            if name not in blocks:
                hint = suggestion(name, blocks) or " List the labels of blocks, with commas."
                raise InvalidRequest(f"there is no block called {name}.{hint}")
        if blocks[self.block] not in dominators(self._region):
            raise InvalidRequest(f"no path reaches {self.block}, so there is nothing to ask of it.")
        members = set(ANALYSES[self.analysis].members(self._region, blocks[self.block]))
        return names, [label for label, block in blocks.items() if block in members]
