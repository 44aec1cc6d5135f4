"""The questions that the field has answered in more than one way."""

from __future__ import annotations

from dataclasses import dataclass, fields

from ukernel.ir.errors import InvalidRequest, suggestion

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
}


@dataclass(frozen=True, kw_only=True)
class Semantics:
    """One answer to each question. The defaults are those of LLVM and MLIR today."""

    undef: str = "each-use"
    branch: str = "ub"

    def __post_init__(self) -> None:
        for setting, choices in CHOICES.items():
            if (choice := getattr(self, setting)) not in choices:
                message = f"{setting} can be {', '.join(choices)}; not {choice}."
                raise InvalidRequest(message + suggestion(str(choice), choices))

    @classmethod
    def parse(cls, text: str) -> Semantics:
        """Read settings such as "undef=frozen, branch=either", or the word "default"."""
        chosen = {}
        for item in text.replace(",", " ").split():
            setting, _, choice = item.partition("=")
            if item == "default":
                continue
            if setting not in CHOICES or not choice:
                known = " and ".join(f"{name}={'|'.join(of)}" for name, of in CHOICES.items())
                raise InvalidRequest(f"{item} is not a setting. The settings are {known}.")
            chosen[setting] = choice
        return cls(**chosen)

    @classmethod
    def _given(cls, given: Semantics | str | None) -> Semantics:
        return given if isinstance(given, Semantics) else cls.parse(str(given or ""))

    def __str__(self) -> str:
        """The settings that are not the default, in words."""
        changed = [f.name for f in fields(self) if getattr(self, f.name) != f.default]
        return "; ".join(CHOICES[setting][getattr(self, setting)] for setting in changed)
