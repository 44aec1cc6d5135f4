"""The passes. Each changes a function in place, and reads only the traits that ops declare."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from inspect import getdoc

from ukernel.ir.errors import InvalidRequest, suggestion
from ukernel.ir.nodes import Function
from ukernel.passes.cse import eliminate_common_subexpressions
from ukernel.passes.dce import eliminate_dead_code
from ukernel.passes.double_to_add import double_by_adding
from ukernel.passes.fold import fold_constants
from ukernel.passes.licm import hoist_invariants


@dataclass(frozen=True)
class Pass:
    name: str
    run: Callable[[Function], None]
    # An unsound pass is here to be caught.
    sound: bool = True

    @property
    def summary(self) -> str:
        return (getdoc(self.run) or "").split("\n")[0]


PASSES = {
    each.name: each
    for each in [
        Pass("fold", fold_constants),
        Pass("dce", eliminate_dead_code),
        Pass("cse", eliminate_common_subexpressions),
        Pass("licm", hoist_invariants),
        Pass("double-to-add", double_by_adding, sound=False),
    ]
}


def pipeline(*names: str) -> list[Pass]:
    """The passes with these names. One string may hold several, between commas or spaces."""
    found = []
    for name in " ".join(map(str, names)).replace(",", " ").split():
        if name not in PASSES:
            hint = suggestion(name, PASSES) or f" The passes are {', '.join(PASSES)}."
            raise InvalidRequest(f"there is no pass called {name}.{hint}")
        found.append(PASSES[name])
    if not found:
        raise InvalidRequest(f"name a pass: {', '.join(PASSES)}.")
    return found
