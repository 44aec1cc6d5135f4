"""Hunting for a program that a pass miscompiles, and finding the guilty step of a pipeline."""

from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any

from ukernel.api.checking import check
from ukernel.api.program import Program
from ukernel.api.reports import Report
from ukernel.hunter.diagnosis import coverage_of
from ukernel.hunter.observer import PassCode, is_built_in
from ukernel.hunter.oracle import Oracle
from ukernel.hunter.search import Search
from ukernel.hunter.trial import WatchedPasses
from ukernel.hunter.vocabulary import Vocabulary
from ukernel.ir.errors import InvalidRequest
from ukernel.ir.registry import Language, OwnOps, definitions, own_ops
from ukernel.ir.trait_overrides import TraitOverrides
from ukernel.passes import Pass, PassChoice, passes_in
from ukernel.semantics.settings import Semantics
from ukernel.views.document import Document
from ukernel.views.drawn import Drawn
from ukernel.views.experiments import blame_view
from ukernel.views.hunts import found_banner, fruitless_view
from ukernel.views.words import caveats

LANGUAGES = {"llvm": Language.LLVM, "mlir": Language.MLIR}


class Hunt(Drawn):
    """What a hunt found. Finding nothing proves nothing."""

    def __init__(self, trial: WatchedPasses, search: Search) -> None:
        self._trial, self._oracle = trial, search.oracle
        self._vocabulary, self._tally = search.vocabulary, search.tally
        # What is worked out later must not see an op that has been redefined since.
        self._own_ops = OwnOps(own_ops().defined)

    @property
    def tried(self) -> int:
        """How many different programs the passes were given."""
        return self._tally.tried

    @property
    def fired(self) -> int:
        """On how many programs the passes changed something."""
        return self._tally.fired

    @cached_property
    def program(self) -> Program | None:
        """The miscompiled program, shrunk."""
        with self._own_ops.in_force():
            return Program(self._tally.found)["f"] if self._tally.found else None

    @cached_property
    def report(self) -> Report | None:
        """The check of that program against what the passes make of it."""
        if self.program is None:
            return None
        with self._own_ops.in_force():
            after = self.program.apply(self._trial.passes, traits=self._trial.traits)
            return check(self.program, after, **self._options)

    @property
    def culprit(self) -> str | None:
        """The name of the first pass that gets it wrong."""
        return next((name for name, verdict in self._steps if verdict == "wrong"), None)

    @property
    def _options(self) -> dict[str, Any]:
        source, target = self._oracle.sides
        return {"semantics": source, "target_semantics": target, "inputs": self._oracle.inputs}

    @cached_property
    def _steps(self) -> list[tuple[str, str]]:
        if self.program is None:
            return []
        with self._own_ops.in_force():
            return judge_steps(
                self.program, self._trial.passes, self._trial.traits, **self._options
            )

    def __bool__(self) -> bool:
        raise InvalidRequest("to ask whether a hunt found something, test hunt.program.")

    def _draw(self) -> Document:
        trial, tally, language = self._trial, self._tally, self._vocabulary.language.value
        who = trial.passes[0].name if len(trial.passes) == 1 else "the pipeline"
        if self.report is not None:
            banner = found_banner(who, language, tally)
            return [banner, *blame_view(self._steps), *self.report._document]
        with self._own_ops.in_force():
            coverage = coverage_of(trial.observer, has_fired=tally.fired > 0)
        source, target = self._oracle.sides
        inputs = [f"Inputs: {self._oracle.inputs}."] if self._oracle.inputs else []
        return [
            *fruitless_view(who, language, tally, coverage, self._notes_on_ops()),
            *caveats(source, [*trial.traits._notes, *inputs], target),
        ]

    def _notes_on_ops(self) -> list[str]:
        written = [f"`{name}`" for name in self._own_ops.defined if name in self._tally.written]
        notes = [f"The programs had your {', '.join(written)}."] * bool(written)
        for why, group in groupby(sorted(self._vocabulary.unwritten.items()), itemgetter(1)):
            names = ", ".join(f"`{name}`" for name, _ in group)
            notes.append(f"The hunter did not write {names}, since {why}.")
        return notes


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

    Unless told how many `programs` to try, it does a fixed amount of work: a few seconds' worth.
    `language` is "llvm" or "mlir"; `inputs` may be "no-undef", "no-poison" or both.
    """
    if programs is not None and (not isinstance(programs, int) or programs < 1):
        raise InvalidRequest(f"a hunt tries 1 program or more, not {programs!r}.")
    if not isinstance(seed, int):
        raise InvalidRequest(f"a seed is a whole number, not {seed!r}.")
    kinds = str(inputs or "").replace(",", " ").split()
    if not set(kinds) <= {"no-undef", "no-poison"}:
        raise InvalidRequest(f"a hunt's inputs can be no-undef or no-poison; not {inputs}.")
    trial = WatchedPasses(passes_in(passes), TraitOverrides._given(traits))
    if crossing := next((each for each in trial.passes if each.crossing), None):
        message = f"the hunter writes no SPIR-V, so it cannot try {crossing.name}."
        raise InvalidRequest(f"{message} Apply it to a program of your own.")
    code = trial.observer.code
    chosen = _language(language, trial.traits, code)
    source, target = (Semantics._given(semantics, side, chosen) for side in ("source", "target"))
    # A pass that names some of the user's ops is hunted alike, whatever others have been defined.
    own = own_ops().defined
    wanted = [own[name] for name in own if name in code.words] or own.values()
    vocabulary = Vocabulary(chosen, code.words, [*wanted, *trial.traits._changed])
    search = Search(trial, Oracle((source, target), " ".join(kinds)), vocabulary, seed)
    search.run(programs=programs)
    return Hunt(trial, search)


def _language(name: str | None, traits: TraitOverrides, code: PassCode) -> Language:
    """By default LLVM IR, unless the pass, the changed traits or the user's ops call for MLIR."""
    if name is None:
        languages = {op.language for op in traits._changed}
        if not all(map(is_built_in, code.functions)):
            llvm, mlir = definitions(Language.LLVM), definitions(Language.MLIR)
            words = (word for word in code.words if isinstance(word, str))
            foreign = (word for word in words if word not in llvm and not llvm.meaning(word))
            if any(word in mlir or word == "read_element" for word in foreign):
                languages.add(Language.MLIR)
        elif own_ops().defined:
            # A built-in pass is tried on the user's own ops, to test their traits.
            languages.add(Language.MLIR)
        return Language.MLIR if languages == {Language.MLIR} else Language.LLVM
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
