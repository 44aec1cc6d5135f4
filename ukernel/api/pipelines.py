"""Reads the passes that a user names: by their names, or their own."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ukernel.ir.errors import InvalidRequest
from ukernel.passes import Pass, pipeline

# Names between commas, a learner's pass, or a list of either.
PassChoice = str | Pass | Sequence[str | Pass]


def passes_in(*given: PassChoice) -> list[Pass]:
    # With no name, `pipeline` says what there is to choose from.
    return list(_each(given)) or pipeline()


def undecorated(name: str) -> InvalidRequest:
    return InvalidRequest(
        f"{name} is not a pass yet. Put @ukernel.rewrite or @ukernel.function_pass above it."
    )


def _each(given: object) -> Iterator[Pass]:
    if isinstance(given, Pass):
        yield given
    elif isinstance(given, list | tuple):
        for part in given:
            yield from _each(part)
    elif callable(given):
        raise undecorated(getattr(given, "__name__", "this"))
    elif str(given).strip(", "):
        yield from pipeline(str(given))
