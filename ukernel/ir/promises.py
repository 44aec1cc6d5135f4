"""LLVM's attributes and metadata, such as `noundef` and `!tbaa`. We call each a *promise*.

This file only represents them. The package attributes/ gives them their meaning.
"""

from __future__ import annotations

import re
from dataclasses import replace
from enum import Flag

from ukernel.ir.types import Type
from ukernel.records import record

# LLVM's `!{!"int", !1, i64 0}`, with the nodes that it names in place and the rest as text.
MetadataNode = tuple["str | MetadataNode", ...]


@record
class Promise:
    """One attribute, under its LLVM IR name in every language.

    `detail` is the half-open unsigned pair of a `range` (a load may have several in a row), and
    for any other attribute the text between its parentheses, as in `memory(argmem: read)`.
    """

    name: str
    detail: tuple[int, ...] | str | None = None
    # The type that `byval`, `sret` and their kin name.
    type: Type | None = None
    # All that a `!tbaa` or a `!tbaa.struct` says.
    node: MetadataNode | None = None

    @property
    def is_metadata(self) -> bool:
        """The `detail` of an `!alias.scope` or a `!noalias` lists scopes, each as domain:name."""
        lists_scopes = self.name in ("alias.scope", "noalias") and self.detail is not None
        return lists_scopes or self.node is not None


PromiseList = tuple[Promise, ...]


@record
class Promises:
    """What a function or a call promises as a whole, of its result, and of each argument."""

    whole: PromiseList = ()
    result: PromiseList = ()
    arguments: tuple[PromiseList, ...] = ()

    def of_argument(self, index: int) -> PromiseList:
        return self.arguments[index] if index < len(self.arguments) else ()

    def __bool__(self) -> bool:
        return bool(self.whole or self.result or any(self.arguments))


# A call's promise that the callee keeps off the caller's stack. It is not printed back.
TAIL = Promise("tail")


def as_tail_call(promises: Promises) -> Promises:
    return replace(promises, whole=(*promises.whole, TAIL))


class Exits(Flag):
    """What is promised about how a call ends. It holds of every call made under that one."""

    ANY = 0
    WILL_RETURN = 1
    NO_UNWIND = 2
    # A willreturn call may still throw. Only with both is the next op certain to run.
    COMES_BACK = WILL_RETURN | NO_UNWIND

    @classmethod
    def of(cls, promises: PromiseList) -> Exits:
        ends = cls.WILL_RETURN if find(promises, "willreturn") else cls.ANY
        return ends | (cls.NO_UNWIND if find(promises, "nounwind") else cls.ANY)


def may_capture(promises: PromiseList) -> tuple[set[str], set[str]] | None:
    """Which parts of a pointer, such as "address" and "provenance", may outlive the call.

    Gives those that may do so in any way, and those that may as the result. None means no limit.
    """
    if find(promises, "nocapture"):
        return set(), set()
    if not (captures := find(promises, "captures")):
        return None
    anyhow, _, returned = str(captures.detail).partition("ret")
    words = [set(re.findall(r"\w+", part)) - {"none"} for part in (anyhow, returned)]
    return words[0], words[0] | words[1]


def find(promises: PromiseList, name: str) -> Promise | None:
    for promise in promises:
        if promise.name == name:
            return promise
    return None
