"""The one kind of immutable record in the package: a frozen dataclass that is cheap to define.

`dataclass(frozen=True)` compiles six methods for each class, and a check imports over 200 classes.
That would be a third of a command's time. A record compiles only `__init__`, once the first one is
made, and shares the rest.
"""

from collections.abc import Callable
from dataclasses import MISSING, FrozenInstanceError, dataclass, field, fields
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform, overload

T = TypeVar("T")


@overload
def record(cls: type[T], /) -> type[T]: ...
@overload
def record(*, eq: bool = True, kw_only: bool = False) -> Callable[[type[T]], type[T]]: ...
@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(cls: Any = None, /, *, eq: bool = True, kw_only: bool = False) -> Any:
    """Records compare and hash by their fields, or with `eq=False` by identity."""
    if cls is None:
        return partial(record, eq=eq, kw_only=kw_only)
    cls.__doc__ = cls.__doc__ or cls.__name__  # Or else `dataclass` works one out, slowly.
    dataclass(cls, init=False, eq=False, repr=False, kw_only=kw_only)
    shared: dict[str, Any] = {"__setattr__": _set_once, "__repr__": _show}
    shared["__init__"] = _LazyInit(cls)
    if eq:
        compared = [each.name for each in fields(cls) if each.compare]
        key = attrgetter(*compared) if compared else lambda _: ()
        shared["__eq__"] = lambda a, b: key(a) == key(b) if type(a) is type(b) else NotImplemented
        shared["__hash__"] = lambda self: hash(key(self))
    for name, method in shared.items():
        if vars(cls).get(name) is None:
            setattr(cls, name, method)
    return cls


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def mutable(cls: type[T]) -> type[T]:
    """As `dataclass(eq=False, repr=False)`, and as cheap to define as a record."""
    cls.__doc__ = cls.__doc__ or cls.__name__
    dataclass(cls, init=False, eq=False, repr=False)
    setattr(cls, "__init__", _LazyInit(cls))  # noqa: B010
    return cls


class _LazyInit:
    """Puts the real `__init__` in its own place when anyone first asks for that."""

    def __init__(self, cls: Any) -> None:
        self._cls = cls

    def __get__(self, instance: object, owner: type) -> Any:
        self._cls.__init__ = init = _init_of(self._cls)
        return init.__get__(instance, owner)


def _init_of(cls: Any) -> Any:
    """As `dataclass` writes it, but it fills `__dict__` directly, which is twice as fast."""
    known: dict[str, Any] = {"__name__": cls.__module__, "MISSING": MISSING}
    places, keywords, body = ["self"], list[str](), ["_own = self.__dict__"]
    given = [each for each in fields(cls) if each.init]
    for each in given:
        name = parameter = value = each.name
        if each.default is not MISSING:
            known[f"_{name}_default"], parameter = each.default, f"{name}=_{name}_default"
        elif each.default_factory is not MISSING:
            known[f"_{name}_factory"], parameter = each.default_factory, f"{name}=MISSING"
            value = f"_{name}_factory() if {name} is MISSING else {name}"
        (keywords if each.kw_only else places).append(parameter)
        body.append(f"_own[{name!r}] = {value}")
    body += ["self.__post_init__()"] * hasattr(cls, "__post_init__")
    parameters = ", ".join([*places, *["*"] * bool(keywords), *keywords])
    exec(f"def __init__({parameters}): {'; '.join(body)}", known)
    init = known["__init__"]
    init.__qualname__ = f"{cls.__qualname__}.__init__"
    init.__annotations__ = {each.name: each.type for each in given} | {"return": None}
    return init


def _set_once(self: object, name: str, value: object) -> None:
    if name in self.__dict__:
        raise FrozenInstanceError(f"cannot assign to field {name!r}")
    self.__dict__[name] = value


def _show(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__name__}({', '.join(shown)})"
