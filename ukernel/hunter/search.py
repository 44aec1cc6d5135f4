"""The hunt: which programs to try, and when to stop."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from random import Random

from ukernel import syntax
from ukernel.engines.budget import progress
from ukernel.engines.findings import Finding
from ukernel.hunter.edits import edited, mutation, shrink
from ukernel.hunter.exhaustive_programs import straight_programs
from ukernel.hunter.random_programs import random_program
from ukernel.hunter.trial import Trial
from ukernel.hunter.vocabulary import Vocabulary
from ukernel.ir.registry import Language

# Beyond this there are too many straight-line programs for any hunt.
_LONGEST = 3


@dataclass
class Tally:
    tried: int = 0
    fired: int = 0
    undecided: int = 0
    # Every straight-line program of up to so many ops was tried.
    exhausted_size: int = 0
    # The first program that was miscompiled, after shrinking.
    found: str | None = None


@dataclass
class Search:
    trial: Trial
    language: Language
    random: Random
    tally: Tally = field(default_factory=Tally)
    # The programs on which the passes fired.
    promising: list[str] = field(default_factory=list)

    def run(self, most_tried: int, most_fired: int) -> Tally:
        tally, seen = self.tally, set()
        for text in self._programs(most_fired):
            if text is None or text in seen:
                continue
            seen.add(text)
            tally.tried += 1
            if finding := self.trial.finding(text):
                tally.fired += 1
                tally.undecided += finding.verdict == "unknown"
                self.promising += [text] if finding.verdict == "refines" else []
                tally.found = self._shrunk(text, finding) if finding.witness else None
            done = max(tally.tried / most_tried, min(tally.fired / most_fired, 0.95))
            if tally.found or tally.tried == most_tried:
                break
            progress.get()("Hunting", done)
        return tally

    def _shrunk(self, text: str, first: Finding) -> str:
        def still_fails(smaller: str) -> bool:
            finding = self.trial.finding(smaller)
            if finding is None or finding.witness is None:
                return False
            # A source that always has UB makes a poor example, however small.
            return first.source_ub.on_all or not finding.source_ub.on_all

        progress.get()("Shrinking the program", 0)
        return shrink(text, still_fails)

    def _programs(self, most_fired: int) -> Iterator[str | None]:
        """Interleave the sources of programs, so that none can use up the budget."""
        everything = Vocabulary(self.language)
        focus = everything.focused(self.trial.named())
        sizes = range(1, _LONGEST + 1) if focus.meanings else ()
        focused = (text for size in sizes for text in straight_programs(focus, size))
        straight = self._exhaustively(everything)
        while self.tally.fired < most_fired:
            # First only the ops that the passes name, and then twice from all ops.
            yield next(focused, None)
            yield next(straight, None)
            yield next(straight, None)
            yield random_program(self.random, everything, focus.meanings)
            yield self._variation(focus)
        # Programs of one op are so quick to check that none need be left out.
        yield from takewhile(lambda _: not self.tally.exhausted_size, straight)

    def _exhaustively(self, vocabulary: Vocabulary) -> Iterator[str]:
        for size in range(1, _LONGEST + 1):
            yield from straight_programs(vocabulary, size)
            self.tally.exhausted_size = size

    def _variation(self, vocabulary: Vocabulary) -> str | None:
        """Mutate a program on which the pass fired, since a fault is likely to lie near one."""
        if not self.promising:
            return None
        module = syntax.read(min(self.random.choices(self.promising, k=2), key=len))
        return edited(module, mutation(module, self.random, vocabulary))
