"""The passes, a file each. They read only the traits that ops declare."""

from __future__ import annotations

import pkgutil
from importlib import import_module

from ukernel.ir.errors import InvalidRequest, suggestion
from ukernel.passes.catalog import PASSES, Pass

__all__ = ["PASSES", "Pass", "pipeline"]

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")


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
