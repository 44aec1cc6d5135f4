"""Prints the promises of an instruction that LLVM writes as metadata."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ukernel.ir.nodes import Op
from ukernel.ir.promises import MetadataNode, Promise
from ukernel.ir.types import element_of
from ukernel.syntax.llvm.constants import show_number
from ukernel.syntax.llvm.metadata import MUST_PROGRESS, WITH_A_NUMBER, WITH_NOTHING

# All loops share one node, because LLVM heeds it only if every back edge of a loop agrees.
_LOOP_NODES = ("!0 = distinct !{!0, !1}", f"!1 = !{{!{MUST_PROGRESS}}}")


class MetadataPrinter:
    """Numbers the nodes that some ops need, in the order of their first use."""

    def __init__(self, ops: Iterable[Op]) -> None:
        has_loops = any(op.attributes.get("mustprogress") for op in ops)
        self.definitions = list(_LOOP_NODES if has_loops else ())
        self._names: dict[MetadataNode, str] = {}

    def attachments(self, op: Op) -> str:
        """A promise whose node was not kept, such as !alias.scope, is left out. That adds no UB."""
        text = ", !llvm.loop !0" if op.attributes.get("mustprogress") else ""
        if op.name in ("load", "store"):
            text += "".join(f", !{kind} {_inline(node)}" for kind, node in _short_nodes(op))
        for promise in op.promises.whole:
            if promise.node is not None:
                text += f", !{promise.name} {self._name(promise.node)}"
        return text

    def _name(self, node: MetadataNode) -> str:
        if node not in self._names:
            items = [item if isinstance(item, str) else self._name(item) for item in node]
            self._names[node] = f"!{len(self.definitions)}"
            self.definitions.append(f"{self._names[node]} = {_inline(items)}")
        return self._names[node]


def _inline(items: Iterable[str]) -> str:
    return f"!{{{', '.join(items)}}}"


def _short_nodes(op: Op) -> Iterator[tuple[str, list[str]]]:
    for promise in (*op.promises.result, *op.promises.whole):
        match promise:
            case Promise("range", tuple(bounds)):
                type = element_of(op.result.type)
                yield "range", [f"{type} {show_number(bound, type)}" for bound in bounds]
            case Promise("nofpclass", str(mask)):
                yield "nofpclass", [f"i32 {mask}"]
            case Promise(name, detail) if name in WITH_A_NUMBER:
                yield name, [f"i64 {detail}"]
            case Promise(name) if name in WITH_NOTHING:
                yield name, []
