"""Calling conventions and ABI attributes. A caller and its callee must agree on all of them."""

import re
from collections.abc import Hashable
from dataclasses import replace

from ukernel.ir.errors import NotModeled
from ukernel.ir.layout import DataLayout
from ukernel.ir.nodes import Function, Op
from ukernel.ir.promises import Promise, PromiseList, Promises, find

_CONVENTION = re.compile(r"\w+cc(\(.*\))?|cc ?\d+|(aarch64|amdgpu|intel|ptx|spir)_\w+")
_NUMBERED = {"0": "ccc", "8": "fastcc", "9": "coldcc", "10": "ghccc"}
# Any other convention belongs to a target, on which it may be just another name for C's.
_DISTINCT = re.compile(r"(c|fast|cold|ghc|tail|swift|swifttail|preserve_\w+)cc")
_ATTRIBUTES = ("signext", "zeroext", "inreg", "alignstack", "byval", "sret")

# Among the promises of a call, the convention that it uses, if that is not its callee's.
CONVENTION = "convention"


def convention_named(word: str) -> str:
    return _NUMBERED.get(word[2:].strip(), word) if word.startswith("cc") else word


def surely_differ(one: str, other: str) -> bool:
    """Whether two names stand for different conventions on every target."""
    return one != other and all(map(_DISTINCT.fullmatch, (one, other)))


def convention_of(function: Function) -> str:
    return convention_named(next(filter(_CONVENTION.fullmatch, function.modifiers), "ccc"))


def convention_of_call(call: Op, callee: Function | None) -> str:
    own = find(call.promises.whole, CONVENTION)
    return str(own.detail) if own else convention_of(callee) if callee else "ccc"


def set_convention(call: Op, callee: Function, convention: str) -> None:
    """Record the convention that a call's text names, if that is not its callee's."""
    both = convention_named(convention), convention_of(callee)
    if both[0] != both[1]:
        if not surely_differ(*both):
            message = f"this {both[0]} call to {callee}, which is {both[1]}, is not modeled."
            raise NotModeled(message, call.position)
        whole = (*call.promises.whole, Promise(CONVENTION, both[0]))
        call.promises = replace(call.promises, whole=whole)


def passing(promises: Promises, layout: DataLayout) -> set[tuple[int, str, Hashable]]:
    """Each ABI attribute: the argument's number or -1 for the result, its name, and its detail."""

    def detail(promise: Promise, beside: PromiseList) -> Hashable:
        if promise.type is None:
            return promise.detail
        # The languages name their types differently. A copy has the alignment that is asked for.
        align = find(beside, "align") if promise.name == "byval" else None
        stated = int(str(align.detail)) if align else layout.align_of(promise.type)
        return layout.size_of(promise.type), stated

    lists = enumerate((promises.result, *promises.arguments), -1)
    return {
        (at, promise.name, detail(promise, each))
        for at, each in lists
        for promise in each
        if promise.name in _ATTRIBUTES
    }
