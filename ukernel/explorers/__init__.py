"""Explorers: views with controls, for a notebook."""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING

from ukernel.api.program import Program
from ukernel.inputs.choices import InputChoice
from ukernel.ir.errors import InvalidRequest, require_type, suggestion
from ukernel.ir.trait_overrides import TraitOverrides
from ukernel.passes import PassChoice, passes_in
from ukernel.semantics.settings import Semantics

if TYPE_CHECKING:
    from ukernel.explorers.explorer import Explorer

KINDS = ("passes", "steps", "dominance", "lanes", "pipeline")


def explore(
    program: Program,
    kind: str = "passes",
    *,
    passes: PassChoice = (),
    inputs: InputChoice = None,
    semantics: Semantics | str | None = None,
    traits: TraitOverrides | str | None = None,
    level: str | None = None,
) -> Explorer:
    """An explorer of the main function, for a notebook: "passes", "steps", "dominance" or "lanes".

    The pass explorer starts with `passes` as its pipeline, and that of lanes with the one pass;
    the others explore what they give. `inputs` are those that the controls offer.

    "pipeline" steps along what `check_pipeline` finds at that `level`, for the whole program.
    """
    require_type(program, Program, "explore takes a program (use ukernel.parse)")
    if not isinstance(kind, str) or kind not in KINDS:
        hint = suggestion(str(kind), KINDS) or f" The explorers are {', '.join(KINDS)}."
        raise InvalidRequest(f"there is no explorer called {kind}.{hint}")
    if not find_spec("ipywidgets"):
        raise InvalidRequest("an explorer needs ipywidgets: run `pip install ipywidgets`.")
    if kind == "pipeline":
        from ukernel.explorers.pipeline import PipelineExplorer

        if passes:
            raise InvalidRequest("the real pipeline has its own passes. Give a level, such as -O2.")
        return PipelineExplorer(program, level, inputs, semantics or "")
    if level is not None:
        raise InvalidRequest(f"a level such as {level} is only for the explorer called pipeline.")
    from ukernel.explorers.dominance import DominanceExplorer
    from ukernel.explorers.lanes import LanesExplorer
    from ukernel.explorers.passes import PassExplorer
    from ukernel.explorers.steps import Stepper

    chosen, declared = passes_in(passes) if passes else [], TraitOverrides._given(traits)
    program = program[program.name]
    if kind == "passes":
        return PassExplorer(program, chosen, inputs, semantics or "", declared)
    if kind == "lanes":
        return LanesExplorer(program, chosen, inputs, semantics or "", declared)
    program = program.apply(chosen, traits=declared) if chosen else program
    if kind == "steps":
        return Stepper(program, inputs, semantics or "")
    program._semantics(semantics)  # No setting changes dominance, but a misspelled one is reported.
    return DominanceExplorer(program)
