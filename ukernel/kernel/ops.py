"""Says in words what ops mean and declare."""

from __future__ import annotations

from ukernel.ir.registry import Definition, Language, definitions, op_called
from ukernel.notation.phrases import Word
from ukernel.views.document import Document, Paragraph, Table
from ukernel.views.traits import claims_in_words

# LLVM writes these inside other ops, so no line starts with one.
_NOT_INSTRUCTIONS = {"constant", "global", "poison", "struct", "undef"}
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
    spellings = {spelling.split()[0] for spelling in definitions(language)} - _NOT_INSTRUCTIONS
    return sorted(spellings | {"phi"} if language is Language.LLVM else spellings)


def op_help(word: str) -> Document | None:
    definition = op_called(word)
    return _op_view(definition) if definition else _PHI_VIEW if word == "phi" else None


def _op_view(definition: Definition) -> Document:
    claims = claims_in_words(definition.traits)
    flags = [Paragraph(["Flags: ", Word(" ".join(definition.flags), "code")])]
    return [
        Paragraph([f"{definition.spelling} ({definition.language.value})"], "heading"),
        Paragraph([" ".join(definition.meaning.summary.split())]),
        *(flags if definition.flags else []),
        Table(["", ""], [[[[name]], [[claim]]] for name, claim in claims.items()]),
    ]
