"""Finds ops by their spelling, and says in words what they mean and declare."""

from __future__ import annotations

from ukernel.ir.errors import InvalidRequest, suggestion
from ukernel.ir.registry import Definition, Language, definitions
from ukernel.semantics.notation import Word
from ukernel.views.document import Cell, Document, Paragraph, Table

# LLVM writes these inside other ops, so no line starts with one.
_NOT_INSTRUCTIONS = {"br i1", "constant", "poison", "struct", "undef"}
_PHI_VIEW = [
    Paragraph(["phi (LLVM IR)"], "heading"),
    Paragraph(
        [
            "The value listed for the block that control came from. All the phis of a block take "
            "their values at once: they are its arguments, so they have no traits."
        ]
    ),
]


def written_ops(language: Language) -> list[str]:
    """The ops as a learner writes them."""
    spellings = definitions(language).keys() - _NOT_INSTRUCTIONS
    return sorted(spellings | {"phi"} if language is Language.LLVM else spellings)


def all_ops() -> dict[str, Definition]:
    return definitions(Language.MLIR) | definitions(Language.LLVM)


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


def op_help(word: str) -> Document | None:
    definition = op_called(word)
    return _op_view(definition) if definition else _PHI_VIEW if word == "phi" else None


def _op_view(definition: Definition) -> Document:
    flags = [Paragraph(["Flags: ", Word(" ".join(definition.flags), "code")])]
    return [
        Paragraph([f"{definition.spelling} ({definition.language.value})"], "heading"),
        Paragraph([" ".join(definition.meaning.summary.split())]),
        *(flags if definition.flags else []),
        Table(["", ""], [[[[name]], [[claim]]] for name, claim in _claims(definition).items()]),
    ]


def traits_table(ops: list[Definition]) -> Table:
    claims = [_claims(op) for op in ops]
    rows: list[list[Cell]] = [
        [[[Word(op.spelling, "code")]], *([[claim]] for claim in declared.values())]
        for op, declared in zip(ops, claims, strict=True)
    ]
    return Table(["Op", *claims[0]], rows)


def _claims(definition: Definition) -> dict[str, str]:
    traits = definition.traits
    others = {"commutative": traits.commutative, "a loop": traits.is_loop}
    return {
        "Effects": traits.effects.value,
        "May be speculated": traits.speculatable.words,
        "Is sure to end": traits.ends.words,
        "Other traits": ", ".join(name for name, holds in others.items() if holds) or "none",
    }
