"""What became of each behavior on one input: kept, narrowed, removed or added."""

from __future__ import annotations

from dataclasses import dataclass, field

from ukernel.engines.findings import BehaviorSet, is_family
from ukernel.semantics.behaviors import Behavior, UndefinedBehavior
from ukernel.semantics.refinement import allows
from ukernel.semantics.values import Number


@dataclass
class Changes:
    kept: list[Behavior] = field(default_factory=list)
    # Each behavior of the source that is gone, with those of the target that only it allows.
    narrowed: dict[Behavior, list[Behavior]] = field(default_factory=dict)
    removed: list[Behavior] = field(default_factory=list)
    added: list[Behavior] = field(default_factory=list)
    # What cannot be placed, on each side, because the other side's set is not known exactly.
    unplaced: tuple[list[Behavior], list[Behavior]] = field(default_factory=lambda: ([], []))
    # One of the sets may have more behaviors than are placed here.
    is_partial: bool = False

    @property
    def is_unchanged(self) -> bool:
        return not (
            self.narrowed or self.removed or self.added or any(self.unplaced) or self.is_partial
        )


def changes_between(source: BehaviorSet, target: BehaviorSet) -> Changes:
    changes = Changes(
        kept=[behavior for behavior in source if behavior in target],
        is_partial=bool(source.limit or target.limit),
    )
    loose = [behavior for behavior in source if _allows_more_than_itself(behavior)]
    for behavior in target:
        if behavior in source:
            continue
        allowing = next((ours for ours in loose if allows(ours, behavior)), None)
        if allowing is not None:
            changes.narrowed.setdefault(allowing, []).append(behavior)
        elif source.limit or target.inexact or is_family(behavior):
            changes.unplaced[1].append(behavior)
        else:
            changes.added.append(behavior)
    for behavior in source:
        if behavior not in target and behavior not in changes.narrowed:
            unsure = target.limit or any(map(is_family, changes.unplaced[1]))
            (changes.unplaced[0] if unsure else changes.removed).append(behavior)
    return changes


def _allows_more_than_itself(behavior: Behavior) -> bool:
    is_ub = isinstance(behavior.ending, UndefinedBehavior)
    return is_ub or not all(isinstance(scalar, Number) for scalar in behavior._scalars())
