"""Audits: is what an op declares true of what it does?"""

from collections.abc import Mapping

from ukernel.engines.budget import progress
from ukernel.hunter.audit import Examination, examine
from ukernel.ir.registry import all_ops, find_op
from ukernel.ir.trait_overrides import TraitOverrides
from ukernel.semantics.settings import Semantics
from ukernel.views.document import Document
from ukernel.views.drawn import Drawn
from ukernel.views.experiments import audit_view
from ukernel.views.words import caveats


class Audit(Drawn):
    """What `audit` found."""

    def __init__(
        self, examined: Mapping[str, Examination], traits: TraitOverrides, semantics: Semantics
    ) -> None:
        self._examined, self._traits, self._semantics = examined, traits, semantics

    @property
    def faults(self) -> Mapping[str, tuple[str, ...]]:
        """For each op with a false declaration, what it declares and what it does."""
        examined = self._examined.items()
        return {name: tuple(each.faults.values()) for name, each in examined if each.faults}

    def _draw(self) -> Document:
        banner, table = audit_view(self._examined)
        return [banner, *caveats(self._semantics, self._traits._notes), table]


def audit(
    *ops: str, traits: TraitOverrides | str | None = None, semantics: Semantics | str | None = None
) -> Audit:
    """Test the declarations of these ops; by default of those that `traits` changes, or of all."""
    declared, settings = TraitOverrides._given(traits), Semantics._given(semantics)
    named = [find_op(word) for word in " ".join(map(str, ops)).replace(",", " ").split()]
    chosen = named or list(declared._changed or all_ops().values())
    examined = {}
    for done, op in enumerate(chosen):
        progress.get()("Auditing", done / len(chosen))
        examined[op.spelling] = examine(op, declared, settings)
    return Audit(examined, declared, settings)
