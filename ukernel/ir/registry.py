"""The ops that exist. Dialects fill this registry; readers and passes look ops up in it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from inspect import getdoc
from typing import TYPE_CHECKING, Any

from ukernel.ir.errors import InvalidRequest, suggestion
from ukernel.ir.traits import Traits
from ukernel.ir.types import Type

if TYPE_CHECKING:
    from ukernel.ir.nodes import Op

TypeRule = Callable[["Op"], None]
# Asked of the types of a new op, its results first, and of its attributes.
Suits = Callable[[Sequence[Type], Mapping[str, Hashable]], bool]


class Language(Enum):
    LLVM = "LLVM IR"
    MLIR = "MLIR"
    SPIRV = "SPIR-V assembly"


@dataclass(frozen=True, eq=False)
class Meaning:
    """What an op does, in any language: `add` and `arith.addi` share one."""

    name: str
    function: Callable[..., Any]
    type_rule: TypeRule
    # Written for plain numbers, against a Machine; otherwise for whole values, against a Flow.
    on_numbers: bool
    ends_block: bool = False
    # It reads its operands as two's complement, so views show numbers with a sign.
    signed: bool = False

    @property
    def summary(self) -> str:
        return getdoc(self.function) or ""


@dataclass(frozen=True, eq=False)
class Definition:
    """An op of one language: how it is spelled, what it does and what it claims."""

    language: Language
    spelling: str
    meaning: Meaning
    # How its text is read and printed. Only the syntax of its language looks inside.
    form: Any
    traits: Traits
    # The flags that it may carry, under the names of its meaning's keyword arguments.
    flags: tuple[str, ...] = ()
    # SPIR-V spells one meaning in several ways. Each says when it is the one to build.
    suits: Suits | None = None


@dataclass(frozen=True)
class Dialect:
    """A family of ops. Passes build new ops from the dialect of the op that they replace."""

    language: Language
    name: str

    def define(
        self,
        spelling: str,
        meaning: Meaning,
        form: Any,
        traits: Traits,
        flags: str = "",
        suits: Suits | None = None,
    ) -> Definition:
        definition = Definition(
            self.language, spelling, meaning, form, traits, tuple(flags.split()), suits
        )
        _DEFINITIONS[self.language][spelling] = definition
        _DIALECTS[definition] = self
        return definition

    def spell(self, meaning_name: str) -> Definition | None:
        """This dialect's op with the given meaning, if it has one."""
        return next(
            (
                definition
                for definition, dialect in _DIALECTS.items()
                if dialect == self and definition.meaning.name == meaning_name
            ),
            None,
        )


_DEFINITIONS: dict[Language, dict[str, Definition]] = {language: {} for language in Language}
_DIALECTS: dict[Definition, Dialect] = {}


def definitions(language: Language) -> dict[str, Definition]:
    """Every op of a language, by its spelling."""
    return _DEFINITIONS[language]


def spirv_op(
    language: Language, meaning: str, types: Sequence[Type], attributes: Mapping[str, Hashable]
) -> Definition | None:
    """The op of SPIR-V with this meaning that suits these types and attributes, if there is one."""
    alike = (each for each in definitions(language).values() if each.meaning.name == meaning)
    return next((each for each in alike if each.suits and each.suits(types, attributes)), None)


def all_ops() -> dict[str, Definition]:
    """Every op of every language, by its spelling."""
    return definitions(Language.SPIRV) | definitions(Language.MLIR) | definitions(Language.LLVM)


def op_called(word: str) -> Definition | None:
    """MLIR may leave out `func.`, and LLVM adds types to an intrinsic, as in @llvm.smax.i8."""
    ops, name = all_ops(), word.removeprefix("@")
    spellings = [name, f"func.{name}"]
    if word.startswith("@") or name.startswith("llvm."):
        spellings = [name, name.rpartition(".")[0]] if "." in name else []
    return next((ops[spelling] for spelling in spellings if spelling in ops), None)


def find_op(word: str) -> Definition:
    if definition := op_called(word):
        return definition
    if word == "phi":
        raise InvalidRequest(
            "a phi is an argument of its block, so it has no traits and no source."
        )
    raise InvalidRequest(f"there is no op called {word}.{suggestion(word, all_ops())}")


def dialect_of(definition: Definition) -> Dialect:
    return _DIALECTS[definition]
