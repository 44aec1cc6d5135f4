"""A learner's changes to the traits that ops declare, as in "udiv=pure"."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from types import MappingProxyType
from typing import Any

from ukernel.ir.errors import InvalidRequest, suggestion
from ukernel.ir.nodes import Constant, Op
from ukernel.ir.registry import MLIR_22_CLAIMS, Definition, all_ops, find_op, own_ops
from ukernel.ir.traits import ALWAYS, NEVER, WITHOUT_MEMREFS, Condition, Effects, Traits
from ukernel.records import record


def _divisor_is_not(words: str, *unsafe: int) -> Condition:
    def holds(op: Op) -> bool:
        divisor = op.operands[1] if len(op.operands) == 2 else None
        return isinstance(divisor, Constant) and divisor.signed not in unsafe

    return Condition(f"if the divisor is a constant{words}", holds)


def _steps_by_one(op: Op) -> bool:
    return op.name == "for" and isinstance(step := op.operands[2], Constant) and step.signed == 1


def _effects(effects: Effects) -> dict[str, Any]:
    plain = Traits()
    others = ("reads", "writes", "touches", "allocates", "opaque")
    return {"effects": effects} | {name: getattr(plain, name) for name in others}


def _speculatable(condition: Condition) -> tuple[str, dict[str, Any]]:
    return f"may be speculated {condition.words}", {"speculatable": condition}


# For each claim, its words and the fields of Traits that it sets. The other fields stay.
CLAIMS: dict[str, tuple[str, dict[str, Any]]] = {
    "pure": (
        "has no side effects, and may always be speculated",
        {**_effects(Effects.NONE), "speculatable": ALWAYS, "tied": False},
    ),
    "opaque": (
        "may have side effects, and may never be speculated",
        {**_effects(Effects.UNKNOWN), "speculatable": NEVER},
    ),
    "no-effects": ("has no side effects", _effects(Effects.NONE)),
    "unknown-effects": ("may have any side effect", _effects(Effects.UNKNOWN)),
    "recursive-effects": ("has just the effects of the ops inside it", _effects(Effects.NESTED)),
    "reads:NAME": ("reads the resource NAME, and has no effect that is not listed", {}),
    "writes:NAME": ("writes the resource NAME, and has no effect that is not listed", {}),
    "allocates": (
        "gives a new object each time, and has no effect that is not listed",
        _effects(Effects.LISTED) | {"allocates": True},
    ),
    "speculatable": ("may always be speculated", {"speculatable": ALWAYS}),
    "not-speculatable": ("may never be speculated", {"speculatable": NEVER}),
    "speculatable:constant-divisor": _speculatable(_divisor_is_not("")),
    "speculatable:nonzero-divisor": _speculatable(_divisor_is_not(" other than 0", 0)),
    "speculatable:safe-divisor": _speculatable(_divisor_is_not(" other than 0 and -1", 0, -1)),
    "speculatable:unit-step": _speculatable(Condition("if the step is 1", _steps_by_one)),
    "speculatable:on-tensors": _speculatable(WITHOUT_MEMREFS),
    "always-ends": ("never runs forever", {"ends": ALWAYS}),
    "may-not-end": ("may run forever", {"ends": NEVER}),
    "commutative": ("gives the same with its operands swapped", {"commutative": True}),
    "not-commutative": ("depends on the order of its operands", {"commutative": False}),
    "isolated": ("lets no value be reused or moved across its regions' edge", {"isolated": True}),
    "not-isolated": ("lets values be reused and moved across that edge", {"isolated": False}),
    "tied": ("gives a result that depends on the op that holds it", {"tied": True}),
    "not-tied": ("gives the same result wherever it stands", {"tied": False}),
    "default": ("declares what its dialect says", {}),
}
_BROAD_CLAIMS = ("pure", "opaque")
PRESETS = ("mlir-22",)


def expand_preset(word: str) -> list[str]:
    """The words that a preset stands for. Any other word stands for itself."""
    if word not in PRESETS:
        return [word]
    return [f"{op}={MLIR_22_CLAIMS[op]}" for op in sorted(all_ops()) if op in MLIR_22_CLAIMS]


@record
class TraitOverrides:
    """Changed traits: `TraitOverrides("udiv=pure sdiv=reads:flags+not-speculatable")`.

    A word is OP=CLAIM+CLAIM, a preset such as "mlir-22", or "default". Later words win.
    """

    text: str = ""

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            given = type(self.text).__name__
            raise InvalidRequest(f'traits are given as text, such as "udiv=pure", not as {given}.')
        words: list[str] = []
        for word in self.text.replace(",", " ").split():
            words = [] if word == "default" else [*(w for w in words if w != word), word]
        # A word that a later one undoes should not be named in every output.
        changes = _changes(words)
        for word in list(words):
            if _changes(rest := [other for other in words if other != word]) == changes:
                words = rest
        object.__setattr__(self, "text", " ".join(words))

    @classmethod
    def _given(cls, given: TraitOverrides | str | None) -> TraitOverrides:
        return given if isinstance(given, TraitOverrides) else cls("" if given is None else given)

    @property
    def _changed(self) -> Mapping[Definition, Traits]:
        """It is kept until the user defines an op, which a word here may name."""
        known = vars(self)
        if known.get("_read_with") is not own_ops().defined:
            known["_changes"] = MappingProxyType(_changes(self.text.split()))
            known["_read_with"] = own_ops().defined
        changes: Mapping[Definition, Traits] = known["_changes"]
        return changes

    def _of(self, definition: Definition) -> Traits:
        return self._changed.get(definition, definition.traits)

    @property
    def _notes(self) -> tuple[str, ...]:
        """What every output that depends on them must say."""
        return (f"Changed traits: {self}.",) if self.text else ()

    def __str__(self) -> str:
        return ", ".join(self.text.split())


def _changes(words: list[str]) -> dict[Definition, Traits]:
    """The traits of each op that the words change."""
    changed: dict[Definition, Traits] = {}
    for word in (word for each in words for word in expand_preset(each)):
        name, _, claims = word.partition("=")
        if not name or not claims:
            raise InvalidRequest(
                f"{word} changes no trait. Write OP=CLAIM, as in udiv=pure, or name a preset: "
                f"{', '.join(PRESETS)}."
            )
        op = find_op(name)
        if op.meaning.ends_block:
            raise InvalidRequest(f"{name} ends its block, so no trait would let a pass move it.")
        changed[op] = claimed(op, changed.get(op, op.traits), claims.split("+"))
    return {op: traits for op, traits in changed.items() if traits != op.traits}


def claimed(op: Definition, traits: Traits, claims: list[str]) -> Traits:
    """Broad claims apply first and narrow ones amend them, so `tied+pure` is `pure+tied`."""
    if "default" in claims:
        traits = op.traits
    broad = [claim for claim in claims if claim in _BROAD_CLAIMS]
    for some in (broad, [claim for claim in claims if claim not in broad]):
        traits = replace(traits, **_together(op, some))
    return traits


def _together(op: Definition, claims: list[str]) -> dict[str, Any]:
    """The fields that these claims set. Effects that are listed add up."""
    each = {claim: _fields(op, claim) for claim in claims}
    for one, other in combinations(each, 2):
        shared = (each[one].keys() & each[other].keys()) - {"reads", "writes", "allocates"}
        if any(each[one][name] != each[other][name] for name in shared):
            raise InvalidRequest(f"{op.spelling} cannot be declared both {one} and {other}.")
    fields: dict[str, Any] = {}
    for name, value in (item for some in each.values() for item in some.items()):
        fields[name] = value if fields.get(name, value) == value else fields[name] | value
    return fields


def _fields(op: Definition, claim: str) -> dict[str, Any]:
    access, _, resource = claim.partition(":")
    if access in ("reads", "writes") and resource.isidentifier():
        return _effects(Effects.LISTED) | {access: frozenset({resource})}
    if claim == "isolated" and op.traits.effects is not Effects.NESTED:
        raise InvalidRequest(f"{op.spelling} has no region to isolate.")
    if claim not in CLAIMS:
        hint = suggestion(claim, CLAIMS) or f" The claims are {', '.join(CLAIMS)}."
        raise InvalidRequest(f"{op.spelling} cannot be declared {claim!r}.{hint}")
    return CLAIMS[claim][1]
