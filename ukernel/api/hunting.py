"""Hunting for a program that a pass miscompiles, and finding the guilty step of a pipeline."""

from collections.abc import Sequence
from functools import cached_property
from random import Random
from typing import Any

from ukernel.api.checking import check
from ukernel.api.program import Program
from ukernel.api.reports import Report
from ukernel.hunter.search import Search, Tally, Trial
from ukernel.ir.errors import InvalidRequest
from ukernel.ir.registry import Language
from ukernel.ir.trait_overrides import TraitOverrides
from ukernel.passes import Pass, PassChoice, passes_in
from ukernel.semantics.settings import Semantics
from ukernel.views.document import Document
from ukernel.views.drawn import Drawn
from ukernel.views.experiments import blame_view, hunt_banner
from ukernel.views.words import caveats

LANGUAGES = {"llvm": Language.LLVM, "mlir": Language.MLIR}
# Only a program on which the pass fires is checked, and checking is most of the work.
_USUALLY_TRIED, _USUALLY_FIRED = 2000, 200


class Hunt(Drawn):
    """What a hunt found. Finding nothing proves nothing."""

    def __init__(self, trial: Trial, language: Language, tally: Tally) -> None:
        self._trial, self._language, self._tally = trial, language, tally

    @property
    def tried(self) -> int:
        return self._tally.tried

    @property
    def fired(self) -> int:
        """On how many programs the passes changed something."""
        return self._tally.fired

    @cached_property
    def program(self) -> Program | None:
        """The miscompiled program, shrunk."""
        return Program(self._tally.found)["f"] if self._tally.found else None

    @cached_property
    def report(self) -> Report | None:
        """The check of that program against what the passes make of it."""
        if self.program is None:
            return None
        after = self.program.apply(self._trial.passes, traits=self._trial.traits)
        return check(self.program, after, **self._options)

    @property
    def culprit(self) -> str | None:
        """The name of the first pass that gets it wrong."""
        return next((name for name, verdict in self._steps if verdict == "wrong"), None)

    @property
    def _options(self) -> dict[str, Any]:
        source, target = self._trial.sides
        return {"semantics": source, "target_semantics": target, "inputs": self._trial.inputs}

    @cached_property
    def _steps(self) -> list[tuple[str, str]]:
        if self.program is None:
            return []
        return judge_steps(self.program, self._trial.passes, self._trial.traits, **self._options)

    def __bool__(self) -> bool:
        raise InvalidRequest("to ask whether a hunt found something, test hunt.program.")

    def _draw(self) -> Document:
        trial = self._trial
        names = [each.name for each in trial.passes]
        banner = hunt_banner(names, self._language.value, self._tally)
        if self.report is not None:
            return [banner, *blame_view(self._steps), *self.report._document]
        source, target = trial.sides
        inputs = [f"Inputs: {trial.inputs}."] if trial.inputs else []
        return [banner, *caveats(source, [*trial.traits._notes, *inputs], target)]


def hunt(
    passes: PassChoice,
    *,
    programs: int | None = None,
    language: str | None = None,
    seed: int = 0,
    inputs: str | None = None,
    traits: TraitOverrides | str | None = None,
    semantics: Semantics | str | None = None,
) -> Hunt:
    """Search small programs for one that the passes miscompile, and shrink it.

    Unless told how many `programs` to try, it tries 2,000, or fewer if the passes fire often.
    `language` is "llvm" or "mlir"; `inputs` may be "no-undef", "no-poison" or both.
    """
    if programs is not None and (not isinstance(programs, int) or programs < 1):
        raise InvalidRequest(f"a hunt tries 1 program or more, not {programs!r}.")
    if not isinstance(seed, int):
        raise InvalidRequest(f"a seed is a whole number, not {seed!r}.")
    kinds = str(inputs or "").replace(",", " ").split()
    if not set(kinds) <= {"no-undef", "no-poison"}:
        raise InvalidRequest(f"a hunt's inputs can be no-undef or no-poison; not {inputs}.")
    declared = TraitOverrides._given(traits)
    chosen = _language(language, declared)
    source, target = (Semantics._given(semantics, side, chosen) for side in ("source", "target"))
    trial = Trial(passes_in(passes), declared, (source, target), " ".join(kinds))
    if crossing := next((each for each in trial.passes if each.crossing), None):
        message = f"the hunter writes no SPIR-V, so it cannot try {crossing.name}."
        raise InvalidRequest(f"{message} Apply it to a program of your own.")
    search = Search(trial, chosen, Random(seed))
    return Hunt(trial, chosen, search.run(programs or _USUALLY_TRIED, programs or _USUALLY_FIRED))


def _language(name: str | None, traits: TraitOverrides) -> Language:
    """By default LLVM IR, unless only ops of MLIR have changed traits."""
    if name is None:
        only_mlir = {op.language for op in traits._changed} == {Language.MLIR}
        return Language.MLIR if only_mlir else Language.LLVM
    if (word := str(name).lower().removesuffix(" ir")) not in LANGUAGES:
        raise InvalidRequest(f"the language can be {' or '.join(LANGUAGES)}; not {name}.")
    return LANGUAGES[word]


def judge_steps(
    program: Program, passes: Sequence[Pass], traits: TraitOverrides, **options: Any
) -> list[tuple[str, str]]:
    """The name of each pass, with the verdict on that step alone."""
    steps = []
    for each in passes:
        before, program = program, program.apply(each, traits=traits)
        verdict = "refines" if program == before else check(before, program, **options).verdict
        steps.append((each.name, str(verdict)))
    return steps
