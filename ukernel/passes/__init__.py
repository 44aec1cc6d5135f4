"""The passes. Each file in this folder is one pass, and `support/` holds what they share.

A pass changes one function in place. It decides what is allowed from the traits that ops declare,
and leaves a remark on what it did, or declined to do. docs/contributing.md shows how to add one.
"""

import pkgutil
from collections.abc import Iterator, Sequence
from importlib import import_module

from ukernel.analysis.convergence.rules import RULES
from ukernel.ir.errors import InvalidRequest, suggestion
from ukernel.passes.support.catalog import PASSES, Pass
from ukernel.passes.support.convergence_guard import under_rule

__all__ = ["PASSES", "Pass", "PassChoice", "passes_in", "undecorated"]

# Names between commas, a learner's pass, or a list of either.
PassChoice = str | Pass | Sequence[str | Pass]

# Importing a pass's file registers the pass.
for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")


def passes_in(*given: PassChoice) -> list[Pass]:
    """The pipeline that a user has asked for."""
    if found := list(_each(given)):
        return found
    raise InvalidRequest(f"name a pass: {_plain_names()}.")


def _each(given: object) -> Iterator[Pass]:
    if isinstance(given, Pass):
        yield given
    elif isinstance(given, list | tuple):
        for part in given:
            yield from _each(part)
    elif callable(given):
        raise undecorated(getattr(given, "__name__", "this"))
    else:
        yield from map(_named, str(given).replace(",", " ").split())


def _named(name: str) -> Pass:
    """A name may end in a rule for convergent ops, as "sink:no-rule" does."""
    plain, _, rule = name.rpartition(":")
    if plain in PASSES and rule in RULES:
        return under_rule(PASSES[plain], rule)
    if name not in PASSES:
        with_rules = [f"{plain}:{each}" for each in RULES if plain in PASSES]
        hint = suggestion(name, [*PASSES, *with_rules]) or f" The passes are {_plain_names()}."
        raise InvalidRequest(f"there is no pass called {name}.{hint}")
    return PASSES[name]


def _plain_names() -> str:
    return ", ".join(name for name in PASSES if ":" not in name)


def undecorated(name: str) -> InvalidRequest:
    return InvalidRequest(
        f"{name} is not a pass yet. Put @ukernel.rewrite or @ukernel.function_pass above it."
    )
