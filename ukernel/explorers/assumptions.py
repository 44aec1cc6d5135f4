"""The menus for what the pass lab assumes: a semantics, and what ops declare."""

from __future__ import annotations

from collections.abc import Iterator

from ukernel.api.program import Program
from ukernel.explorers.controls import Widget, label, menu, row
from ukernel.ir import declarations
from ukernel.ir.declarations import Declarations
from ukernel.ir.registry import Language
from ukernel.ir.traits import Effects
from ukernel.semantics.settings import PRESETS, Semantics
from ukernel.views.graphs.diagram import shortened

_LONGEST_LABEL = 28


class Assumptions:
    """Each menu starts at what the explorer was given."""

    def __init__(self, program: Program, semantics: Semantics | str, traits: Declarations) -> None:
        # What is said of one side or of one language matches no preset.
        own = None if ":" in str(semantics) else program._semantics(semantics)
        name = next((name for name in PRESETS if PRESETS[name] == own), "as given")
        choices = {} if name in PRESETS else {name: semantics}
        self._semantics = menu(
            list((choices | PRESETS | {name: semantics}).items()), "the semantics"
        )
        self._semantics.value = semantics
        offered = dict.fromkeys([traits, Declarations(), *_experiments(program)])
        self._traits = menu(
            [(shortened(str(each), _LONGEST_LABEL) or "default", each) for each in offered],
            "what ops declare",
        )

    @property
    def fields(self) -> list[Widget]:
        return [self._semantics, self._traits]

    @property
    def controls(self) -> list[Widget]:
        return [row(label("Semantics"), self._semantics), row(label("Traits", True), self._traits)]

    @property
    def semantics(self) -> Semantics | str:
        chosen: Semantics | str = self._semantics.value
        return chosen

    @property
    def traits(self) -> Declarations:
        chosen: Declarations = self._traits.value
        return chosen


def _experiments(program: Program) -> Iterator[Declarations]:
    """For each kind of op in the program, the bolder and the more timid declarations."""
    if program._module.language is Language.MLIR:
        yield from map(Declarations, declarations.PRESETS)
    ops = (op for function in program._module.functions.values() for op in function.body.walk())
    for op in dict.fromkeys(op.definition for op in ops if not op.is_terminator):
        has_regions = op.traits.effects is Effects.NESTED
        claims = ("speculatable", "isolated") if has_regions else ("pure", "no-effects", "opaque")
        if op.meaning.name != "constant":
            yield from (Declarations(f"{op.spelling}={claim}") for claim in claims)
