"""MLIR's ub dialect: poison, and immediate UB."""

from __future__ import annotations

from ukernel.dialects.common import control, whole_values
from ukernel.ir.errors import NotModeled
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.traits import OPAQUE, PURE
from ukernel.syntax.mlir.form import Draft, Form
from ukernel.syntax.mlir.forms import OnlyType
from ukernel.syntax.mlir.reader import Reader


def _read_kind_of_poison(reader: Reader) -> None:
    if not reader.tokens.accept("#ub.poison"):
        if reader.tokens.current.kind != "hash":
            raise reader.tokens.expected("#ub.poison")
        raise NotModeled("other kinds of poison are not modeled.", reader.tokens.current.position)


class Poison(OnlyType):
    """`: i8`, or in full, `<#ub.poison> : i8`."""

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.properties.read_if_any()
        if reader.tokens.accept("<"):
            _read_kind_of_poison(reader)
            reader.tokens.expect(">")
        super().read(reader, draft)

    def complete(self, reader: Reader, draft: Draft) -> None:
        draft.properties.take("value", lambda: _read_kind_of_poison(reader))


UB = Dialect(Language.MLIR, "ub")

UB.define("ub.poison", whole_values.poison, Poison(), PURE)
UB.define("ub.unreachable", control.unreachable, Form(), OPAQUE)
