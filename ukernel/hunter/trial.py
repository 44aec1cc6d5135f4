"""The passes under test, as the search sees them: text goes in, and text comes out."""

from collections.abc import Sequence
from typing import Protocol

from ukernel import syntax
from ukernel.analysis.verifier import verify
from ukernel.hunter.observer import Observation, Observer, PassCode
from ukernel.ir.errors import InvalidProgram, InvalidRequest
from ukernel.ir.trait_overrides import TraitOverrides
from ukernel.passes import Pass


class Trial(Protocol):
    """Under a grader, the passes run in another process."""

    def run(self, text: str) -> tuple[str, Observation]:
        """Raises InvalidProgram if the text is not valid, and InvalidRequest if a pass fails on it
        or leaves invalid IR."""


class WatchedPasses:
    def __init__(self, passes: Sequence[Pass], traits: TraitOverrides) -> None:
        self.passes, self.traits = passes, traits
        self.observer = Observer(PassCode(each.run for each in passes))
        self._watched = [self.observer.watched(each) for each in passes]

    def run(self, text: str) -> tuple[str, Observation]:
        verify(module := syntax.read(text))
        try:
            for each in self._watched:
                before, text = text, each._apply(module, self.traits)
                if text != before:
                    verify(module := syntax.read(text))
        except InvalidProgram as error:
            raise InvalidRequest(f"{each.name} leaves invalid IR: {error.message}") from None
        finally:
            observation = self.observer.take()
        return text, observation
