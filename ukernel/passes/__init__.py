"""The passes, a file each. They read only the traits that ops declare."""

from __future__ import annotations

import pkgutil
from importlib import import_module

from ukernel.analysis.convergence.rules import RULES
from ukernel.ir.errors import InvalidRequest, suggestion
from ukernel.passes.support.catalog import PASSES, Pass
from ukernel.passes.support.convergence_guard import under_rule

__all__ = ["PASSES", "Pass", "pipeline"]

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")


def pipeline(*names: str) -> list[Pass]:
    """The passes with these names. One string may hold several, between commas or spaces.

    A name may end in a rule for convergent ops, as "sink:no-rule" does.
    """
    found = []
    for name in " ".join(map(str, names)).replace(",", " ").split():
        plain, _, rule = name.rpartition(":")
        if plain in PASSES and rule in RULES:
            found.append(under_rule(PASSES[plain], rule))
            continue
        if name not in PASSES:
            with_rules = [f"{plain}:{each}" for each in RULES if plain in PASSES]
            hint = suggestion(name, [*PASSES, *with_rules])
            hint = hint or f" The passes are {_plain_names()}."
            raise InvalidRequest(f"there is no pass called {name}.{hint}")
        found.append(PASSES[name])
    if not found:
        raise InvalidRequest(f"name a pass: {_plain_names()}.")
    return found


def _plain_names() -> str:
    return ", ".join(name for name in PASSES if ":" not in name)
