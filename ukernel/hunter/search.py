"""The hunt: which programs to try, how the passes are tried on one, and when to stop."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from inspect import unwrap
from itertools import takewhile
from random import Random

from ukernel import syntax
from ukernel.analysis.verifier import verify
from ukernel.engines.budget import Budget, progress
from ukernel.engines.enumerator.search import search
from ukernel.engines.executable import Executable, on_equal_terms, shared_domain
from ukernel.engines.findings import Finding
from ukernel.engines.limits import Limit, Reason
from ukernel.hunter.edits import edited, mutation, shrink
from ukernel.hunter.exhaustive_programs import straight_programs
from ukernel.hunter.random_programs import random_program
from ukernel.hunter.vocabulary import Vocabulary, named_by
from ukernel.ir.errors import InvalidProgram, InvalidRequest, NotModeled
from ukernel.ir.nodes import Module
from ukernel.ir.registry import Language
from ukernel.ir.trait_overrides import TraitOverrides
from ukernel.passes import Pass
from ukernel.records import record
from ukernel.semantics.settings import Semantics

# A program that needs more work than this is left undecided: another is cheaper.
_BUDGET = Budget(0.002)
# Beyond this there are too many straight-line programs for any hunt.
_LONGEST = 3


@record
class Trial:
    """The passes under test, and the settings under which their work is judged."""

    passes: Sequence[Pass]
    traits: TraitOverrides
    # Of the source, and of the target.
    sides: tuple[Semantics, Semantics]
    inputs: str

    def named(self) -> Sequence[object]:
        """What the passes name in their code, and the ops whose traits were changed. A pass is
        most likely to fire on those."""
        named = [constant for each in self.passes for constant in named_by(unwrap(each.run))]
        return named + [definition.meaning.name for definition in self.traits._changed]

    def finding(self, text: str) -> Finding | None:
        """None if the passes leave the program as it is."""
        result, module = text, syntax.read(text)
        for each in self.passes:
            try:
                before, result = result, each._apply(module, self.traits)
                if result != before:
                    verify(module := syntax.read(result))
            except InvalidProgram as error:
                message = f"{each.name} leaves invalid IR: {error.message}"
                raise InvalidRequest(f"{message}\nIt happened on:\n{result}".rstrip()) from None
            except InvalidRequest as error:
                raise InvalidRequest(f"{error}\nIt happened on:\n{result}".rstrip()) from None
        return None if result == text else self._judge(syntax.read(text), module)

    def _judge(self, before: Module, after: Module) -> Finding:
        # The progress of one small check would hide that of the hunt.
        listener = progress.set(lambda task, fraction: None)
        try:
            source = Executable(before.functions["f"], self.sides[0])
            target = Executable(after.functions["f"], self.sides[1])
            source, target = on_equal_terms(source, target)
            domain = shared_domain(source, target, self.inputs)
            return search(source, target, domain, _BUDGET, _BUDGET.enumeration)
        except NotModeled as error:
            return Finding("enumerate", limit=Limit(Reason.NOT_MODELED, (error.message,)))
        finally:
            progress.reset(listener)


@dataclass
class Tally:
    """What a search has done so far. A pass *fires* on a program if it changes it."""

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
