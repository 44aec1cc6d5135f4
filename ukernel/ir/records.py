"""A cheap kind of frozen dataclass, for the package's own plain data.

`dataclass(frozen=True)` compiles six methods for each class, which slows the start of every
command, and its instances are slow to make. The public classes still use it.
"""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(cls: type[T]) -> type[T]:
    """It compares, hashes and prints by its fields. Only the type checker keeps it from change."""
    cls.__doc__ = cls.__doc__ or cls.__name__  # Or else `dataclass` works one out.
    made: Any = dataclass(cls, eq=False, repr=False)
    compared = [each.name for each in fields(made) if each.compare]
    contents = attrgetter(*compared) if compared else lambda _: ()

    def equals(self: T, other: object) -> bool:
        return type(other) is type(self) and contents(self) == contents(other)

    made.__eq__, made.__hash__ = equals, lambda self: hash(contents(self))
    if "__repr__" not in vars(cls):
        made.__repr__ = _show
    return cls


def _show(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__name__}({', '.join(shown)})"
