"""The ops that exist. Dialects fill this registry; readers and passes look ops up in it."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import field
from enum import Enum
from importlib import import_module
from importlib.util import find_spec
from inspect import getdoc
from itertools import chain
from typing import Any

from ukernel.ir.accesses import NOT_SHAPED, PointerEffect, PointerUse, ShapedUse
from ukernel.ir.errors import InvalidRequest, suggestion
from ukernel.ir.traits import Traits
from ukernel.ir.types import Type
from ukernel.records import record

# It is given an Op, and raises InvalidProgram if its types do not fit. ir/rules.py has some.
TypeRule = Callable[[Any], None]
# Asked of the types of a new op, its results first, and of its attributes.
Suits = Callable[[Sequence[Type], Mapping[str, Hashable]], bool]


class Language(Enum):
    LLVM = "LLVM IR"
    MLIR = "MLIR"
    SPIRV = "SPIR-V assembly"


@record(eq=False)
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
    # What it reads and writes through its pointer operands.
    accesses: Sequence[PointerUse] = ()
    pointer_effects: PointerEffect = PointerEffect.NONE
    shaped: ShapedUse = NOT_SHAPED
    # For a meaning on numbers that may also abort or choose: it writes the steps for one element,
    # given a Flow, the operands and the result types. `function` then serves only to fold it.
    steps: Callable[..., Any] | None = None

    @property
    def copies(self) -> bool:
        """Whether it copies bytes from one place in memory to another."""
        return any(use.copies for use in self.accesses)

    @property
    def summary(self) -> str:
        return getdoc(self.function) or ""


@record(eq=False)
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
    # Tiny programs that run the op, on which `%audit` tests its traits. See `Dialect.define`.
    specimens: tuple[str, ...] = ()
    twins: str = ""
    # The user defined it, with `ukernel.define_op`.
    is_own: bool = False


@record
class Dialect:
    """A family of ops. Passes build new ops from the dialect of the op that they replace."""

    language: Language
    name: str
    # If a dialect's modules may be imported in any order, each gives its name here. Ops are
    # listed by that.
    module: str = field(default="", compare=False)

    def define(
        self,
        spelling: str,
        meaning: Meaning,
        form: Any,
        traits: Traits,
        flags: str = "",
        suits: Suits | None = None,
        *,
        specimens: str | Sequence[str] = (),
        twins: str = "",
    ) -> Definition:
        """Add an op.

        A specimen is the op as it is written, such as `tensor.dim %t, %c0 : tensor<?xi2>`. Give
        a list, or a string with one on each line. `%c0`, `%c1` and so on are those constants of
        type index, and other free names are arguments. A result that has a name is returned.
        A specimen may also be a whole program that defines @f. An op on numbers needs none,
        since its type rule is enough to make them.

        `twins` are lines in which the op stands twice, looks the same, and gives two results.
        They show whether its traits keep CSE from merging the two.
        """
        if not isinstance(meaning, Meaning):
            raise TypeError(f"the meaning of {spelling} needs @on_numbers or @on_values.")
        if isinstance(specimens, str):
            specimens = [line.strip() for line in specimens.strip().splitlines()]
        names, texts = tuple(flags.split()), tuple(specimens)
        definition = Definition(
            self.language, spelling, meaning, form, traits, names, suits, texts, twins
        )
        _DEFINITIONS[self.language].add(definition)
        _DIALECTS[definition] = self
        return definition

    def op(
        self,
        spelling: str,
        form: Any,
        traits: Traits,
        rule: Callable[[Any], object] = lambda op: None,
        *,
        name: str = "",
        flags: str = "",
        specimens: str | Sequence[str] = (),
        twins: str = "",
        **facts: Any,
    ) -> Callable[[Callable[..., Any]], Meaning]:
        """Add an MLIR op whose meaning, on whole values, is the decorated function.

        Its type rule is what its form says of counts and types, and then `rule`. The meaning is
        called as the op is, unless it has a `name`. `facts` are other fields of a Meaning.
        """

        def type_rule(op: Any) -> None:
            op.definition.form.verify(op)
            rule(op)

        def declare(function: Callable[..., Any]) -> Meaning:
            meaning = Meaning(name or spelling, function, type_rule, on_numbers=False, **facts)
            self.define(spelling, meaning, form, traits, flags, specimens=specimens, twins=twins)
            return meaning

        return declare

    def declared_in_mlir_22(self, claims: str, names: str) -> None:
        """Note that MLIR 22 gives these ops other traits than we do, for the preset `mlir-22`."""
        MLIR_22_CLAIMS.update({f"{self.name}.{name}": claims for name in names.split()})


# These dialects stand in a package of another name.
_SHARED_HOMES = {"tensor": "shaped", "memref": "shaped"}


class Definitions(Mapping[str, Definition]):
    """The ops of one language, by spelling. A dialect is imported when it is first needed.

    An op is looked for in the module or package that is named after its dialect, and then in all
    the others. A language whose ops have no prefix names its `homes` under ukernel.dialects. If a
    package lists its modules as PARTS, they are imported one by one, until the op is found.
    """

    def __init__(self, *homes: str) -> None:
        self._homes = homes
        self._known: dict[str, Definition] = {}
        self._in_order: list[str] = []
        self._by_meaning: dict[str, list[Definition]] = {}

    def add(self, definition: Definition) -> None:
        self._known[definition.spelling] = definition
        self._in_order = []

    def meaning(self, name: str) -> Sequence[Definition]:
        """The ops with this meaning."""
        self._gather()
        return self._by_meaning.get(name, ())

    def __getitem__(self, spelling: str) -> Definition:
        if spelling not in self._known:
            self._import_until_found(spelling)
        return self._known[spelling]

    def _import_until_found(self, spelling: str) -> None:
        prefix = spelling.partition(".")[0]
        for home in self._homes or [_SHARED_HOMES.get(prefix, prefix)]:
            if home.isidentifier() and find_spec(package := f"ukernel.dialects.{home}"):
                for part in getattr(import_module(package), "PARTS", ()):
                    if spelling not in self._known:
                        import_module(f"{package}.{part}")
            if spelling in self._known:
                return
        self._gather()

    def __iter__(self) -> Iterator[str]:
        self._gather()
        return iter(self._in_order)

    def __len__(self) -> int:
        self._gather()
        return len(self._in_order)

    def _gather(self) -> None:
        """Import every dialect. The order of the ops must not depend on which came first."""
        if not self._in_order:
            import_module("ukernel.dialects.all")
            ordered = sorted(self._known.values(), key=_place_in_list)
            self._in_order, self._by_meaning = [each.spelling for each in ordered], {}
            for each in ordered:
                self._by_meaning.setdefault(each.meaning.name, []).append(each)


class OwnOps:
    """The ops that one notebook has defined. One such table is in force at a time."""

    def __init__(self, defined: Mapping[str, Definition] | None = None) -> None:
        # It is replaced and never changed, so a program can remember what it was read with.
        self.defined: Mapping[str, Definition] = defined or {}

    def add(self, definition: Definition) -> None:
        self.defined = {**self.defined, definition.spelling: definition}

    def enter(self) -> None:
        global _own_ops
        _own_ops = self

    @contextmanager
    def in_force(self) -> Iterator[None]:
        outer = _own_ops
        self.enter()
        try:
            yield
        finally:
            outer.enter()


_own_ops = OwnOps()


def own_ops() -> OwnOps:
    return _own_ops


class _WithOwnOps(Definitions):
    """MLIR's ops, and then the user's. Their dialects differ, so neither hides the other."""

    def meaning(self, name: str) -> Sequence[Definition]:
        return [own] if (own := _own_ops.defined.get(name)) else super().meaning(name)

    def __getitem__(self, spelling: str) -> Definition:
        return _own_ops.defined.get(spelling) or super().__getitem__(spelling)

    def __iter__(self) -> Iterator[str]:
        return chain(super().__iter__(), _own_ops.defined)

    def __len__(self) -> int:
        return super().__len__() + len(_own_ops.defined)


def _place_in_list(definition: Definition) -> tuple[str, str]:
    return dialect_of(definition).name, dialect_of(definition).module


_DEFINITIONS = {
    Language.LLVM: Definitions("llvm", "gpu"),
    Language.MLIR: _WithOwnOps(),
    Language.SPIRV: Definitions("spirv"),
}
_DIALECTS: dict[Definition, Dialect] = {}
MLIR_22_CLAIMS: dict[str, str] = {}


def definitions(language: Language) -> Definitions:
    """Every op of a language, by its spelling."""
    return _DEFINITIONS[language]


def spirv_op(
    language: Language, meaning: str, types: Sequence[Type], attributes: Mapping[str, Hashable]
) -> Definition | None:
    """The op of SPIR-V with this meaning that suits these types and attributes, if there is one."""
    alike = definitions(language).meaning(meaning)
    return next((each for each in alike if each.suits and each.suits(types, attributes)), None)


def all_ops() -> dict[str, Definition]:
    """Every op of every language, by its spelling."""
    return {
        **definitions(Language.SPIRV),
        **definitions(Language.MLIR),
        **definitions(Language.LLVM),
    }


def op_called(word: str) -> Definition | None:
    """MLIR may leave out `func.`, and LLVM adds types to an intrinsic, as in @llvm.smax.i8."""
    name = word.removeprefix("@")
    spellings = [name, f"func.{name}"]
    if word.startswith("@") or name.startswith("llvm."):
        spellings = [name, name.rpartition(".")[0]] if "." in name else []
    tables = [definitions(each) for each in (Language.LLVM, Language.MLIR, Language.SPIRV)]
    return next((ops[each] for each in spellings for ops in tables if each in ops), None)


def find_op(word: str) -> Definition:
    if definition := op_called(word):
        return definition
    if word == "phi":
        raise InvalidRequest(
            "a phi is an argument of its block, so it has no traits and no source."
        )
    raise InvalidRequest(f"there is no op called {word}.{suggestion(word, all_ops())}")


def dialect_of(definition: Definition) -> Dialect:
    if definition.is_own:
        return Dialect(definition.language, definition.spelling.partition(".")[0])
    return _DIALECTS[definition]
