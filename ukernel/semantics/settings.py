"""Settings: the questions of semantics that the field has answered in more than one way."""

from __future__ import annotations

import re
from dataclasses import fields, replace
from math import prod

from ukernel.ir.errors import InvalidRequest, require_type, suggestion
from ukernel.ir.registry import Language
from ukernel.ir.target.gpu_launch import Extents
from ukernel.records import record
from ukernel.semantics.group_shape import MOST_LANES, SMALL_GROUP, GroupShape

# For each setting, its choices in words. The first is the default.
CHOICES = {
    "undef": {
        "each-use": "an undef is chosen at each use",
        "frozen": "an undef is frozen where it is defined",
        "poison": "an undef is poison",
        "zero": "an undef is zero",
    },
    "branch": {
        "ub": "branching on undef or poison is UB",
        "either": "a branch on undef or poison goes either way",
    },
    "select": {
        "chosen": "select is poison if its condition or its chosen arm is",
        "any": "select is poison if any operand is",
        "ub": "select on an undef or poison condition is UB",
        "either": "select on an undef or poison condition takes either arm",
    },
    "division": {
        "ub": "division by zero is UB",
        "undef": "division by zero gives undef",
        "poison": "division by zero gives poison",
        "abort": "division by zero aborts",
    },
    "shift": {
        "poison": "an oversized shift gives poison",
        "undef": "an oversized shift gives undef",
    },
    "bounds": {
        "ub": "an access out of bounds is UB",
        "poison": "an access out of bounds gives poison",
        "abort": "an access out of bounds aborts",
    },
    "uninitialized": {
        "undef": "uninitialized memory holds undef",
        "poison": "uninitialized memory holds poison",
        "zero": "uninitialized memory holds zero",
    },
    # Or a number of bytes, above which an allocation aborts.
    "allocation": {
        "null": "malloc may return null, and other allocations succeed",
        "succeeds": "every allocation succeeds",
    },
    "provenance": {
        "exposed": "inttoptr gives a pointer into an exposed object that holds the address",
        "address": "a pointer is nothing but its address",
        "strict": "inttoptr gives a pointer to no object",
    },
}
_WITH_A_NUMBER = {
    "allocation": "allocating more than {} bytes aborts",
    "lanes": "a group has {} lanes",
    "block": "a block has {0[0]}×{0[1]}×{0[2]} lanes",
    "subgroup": "a subgroup has {} lanes",
}

LANGUAGES = {"llvm": Language.LLVM, "mlir": Language.MLIR, "spvasm": Language.SPIRV}


@record(kw_only=True)
class Semantics:
    """One answer to each question. The defaults are those of LLVM and MLIR today."""

    undef: str = "each-use"
    branch: str = "ub"
    select: str = "chosen"
    division: str = "ub"
    shift: str = "poison"
    bounds: str = "ub"
    uninitialized: str = "undef"
    allocation: str | int = "null"
    provenance: str = "exposed"
    # The group that runs a function that uses lanes: how many it has, in which rows, and how many
    # make a subgroup. If none is given, the function has a say. Other functions take no notice.
    lanes: int | None = None
    block: Extents | None = None
    subgroup: int | None = None

    def __post_init__(self) -> None:
        self._check_group()
        for setting, choices in CHOICES.items():
            choice = getattr(self, setting)
            is_size = setting == "allocation" and isinstance(choice, int) and choice >= 0
            if not is_size and choice not in list(choices):
                known = ", ".join(choices) + ", a number of bytes" * (setting == "allocation")
                message = f"{setting} can be {known}; not {choice}."
                raise InvalidRequest(message + suggestion(str(choice), choices))

    def _check_group(self) -> None:
        for name, count in (("lanes", self.lanes), ("subgroup", self.subgroup)):
            fewest = 1 if self.block and name == "lanes" else 2
            if count is not None and (type(count) is not int or not fewest <= count <= MOST_LANES):
                raise InvalidRequest(f"{name} can be from 2 to {MOST_LANES}; not {count}.")
        if self.block is None:
            return
        is_triple = isinstance(self.block, tuple) and list(map(type, self.block)) == [int] * 3
        if not is_triple or min(self.block) < 1:
            raise InvalidRequest(f"a block has three positive extents; not {self.block}.")
        if (lanes := prod(self.block)) > MOST_LANES:
            raise InvalidRequest(f"a block can have up to {MOST_LANES} lanes; not {lanes}.")
        if self.lanes not in (None, lanes):
            raise InvalidRequest(
                f"this block has {lanes} lanes, not {self.lanes}."
                f" To cut it into subgroups, write subgroup={self.lanes}."
            )

    @property
    def _block(self) -> Extents | None:
        """The extents of the group, if any setting speaks of it."""
        lanes = self.lanes or self.subgroup
        return self.block or ((lanes, 1, 1) if lanes else None)

    @property
    def _shape(self) -> GroupShape:
        block = self._block or SMALL_GROUP.block
        return GroupShape(block, self.subgroup or prod(block))

    def _on(self, shape: GroupShape | None) -> Semantics:
        """The same settings on this group, or with nothing said of groups."""
        if shape is None or shape.is_row:
            lanes = shape.lanes if shape else None
            return replace(self, lanes=lanes, block=None, subgroup=lanes)
        return replace(self, lanes=shape.lanes, block=shape.block, subgroup=shape.subgroup)

    @classmethod
    def parse(cls, text: str, side: str | None = None) -> Semantics:
        """Read presets and settings, as in "spirv-2019 division=ub". Later words win.

        A word that begins with "source:" or "target:" counts only for that `side` of a check.
        """
        return cls._read(text, side, None)

    @classmethod
    def _read(cls, text: str, side: str | None, language: Language | None) -> Semantics:
        """Apply the words to the language's defaults, which for SPIR-V are its own preset.

        A word that begins with the name of a language, such as "mlir:", counts only for that.
        """
        semantics = usual = PRESETS["spirv"] if language is Language.SPIRV else cls()
        for word in text.replace(",", " ").split():
            whose, _, item = word.rpartition(":")
            if whose in LANGUAGES and language is None:
                raise InvalidRequest(f"{word} names a language, but no program is given here.")
            is_a_side = side is not None and whose in ("source", "target")
            if whose and whose not in LANGUAGES and not is_a_side:
                raise InvalidRequest(
                    f"{word} names a side, but only a check has them: source: and target:."
                )
            changed = usual if item == "default" else semantics._with(item)
            if whose in ("", side) or (whose in LANGUAGES and LANGUAGES[whose] is language):
                semantics = changed
        return semantics

    @classmethod
    def _given(
        cls,
        given: Semantics | str | None,
        side: str | None = None,
        language: Language | None = None,
    ) -> Semantics:
        require_type(given, Semantics | str | None, 'semantics are text such as "undef=zero"')
        return given if isinstance(given, Semantics) else cls._read(given or "", side, language)

    def _with(self, item: str) -> Semantics:
        setting, _, choice = item.partition("=")
        if item in PRESETS:
            return PRESETS[item]
        if setting in ("lanes", "subgroup") and choice:
            is_number = choice.isdecimal() and len(choice) < 20
            return replace(self, **{setting: int(choice) if is_number else choice})  # type: ignore[arg-type]
        if setting == "block" and choice:
            return replace(self, block=_read_block(choice))
        if setting not in CHOICES or not choice:
            words = [*PRESETS, *(f"{name}={each}" for name, of in CHOICES.items() for each in of)]
            settings = ", ".join([*CHOICES, "lanes", "block", "subgroup"])
            known = f" The presets are {', '.join(PRESETS)}; the settings are {settings}."
            raise InvalidRequest(
                f"{item} is not a preset or a setting.{suggestion(item, words) or known}"
            )
        is_size = setting == "allocation" and choice.isdecimal() and len(choice) < 20
        return replace(self, **{setting: int(choice) if is_size else choice})  # type: ignore[arg-type]

    def __str__(self) -> str:
        """The settings that are not the default, in words."""
        values = ((each, getattr(self, each.name)) for each in fields(self))
        changed = [(field.name, value) for field, value in values if value != field.default]
        return "; ".join(
            CHOICES.get(setting, {}).get(choice) or _WITH_A_NUMBER[setting].format(choice)
            for setting, choice in changed
        )


def _read_block(text: str) -> Extents:
    if not re.fullmatch(r"[1-9]\d{0,9}([x×][1-9]\d{0,9}){0,2}", text):
        raise InvalidRequest(f"a block is written as 64, 8x4 or 4x3x2; not {text}.")
    x, y, z, *_ = *map(int, re.split("[x×]", text)), 1, 1
    return x, y, z


PRESETS = {
    "llvm": Semantics(),
    "llvm-before-freeze": Semantics(branch="either", shift="undef"),
    "poison-only": Semantics(undef="poison", uninitialized="poison"),
    "spirv-2019": Semantics(branch="either", division="undef", shift="undef"),
    "spirv": Semantics(uninitialized="poison"),
    "safe": Semantics(
        undef="zero", division="abort", bounds="abort", uninitialized="zero", allocation=1 << 30
    ),
}
