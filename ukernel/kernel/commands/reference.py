"""%help and %source, which look up a command, a pass or an op."""

import ast
import inspect
from collections.abc import Iterator
from textwrap import dedent

from ukernel.ir.errors import InvalidRequest, suggestion
from ukernel.ir.registry import Definition, Language, all_ops, definitions, find_op, op_called
from ukernel.kernel.command import COMMANDS, OPTIONS, Command, Request, command
from ukernel.kernel.commands.programs import graph_kinds
from ukernel.kernel.op_examples import PHI, example_of, marked
from ukernel.passes import PASSES, Pass
from ukernel.phrases import Word
from ukernel.views.document import Document, Paragraph, PythonCode, Table, glossary, prose
from ukernel.views.drawn import Drawn, Page
from ukernel.views.experiments import claims_in_words, claims_view

_TOPICS = ("passes", "graphs", "ops", "claims")
# LLVM writes these inside other ops, so no line starts with one.
_NOT_INSTRUCTIONS = {"constant", "global", "poison", "struct", "undef"}
_PHI = """The value listed for the block that control came from. All the phis of a block take
    their values at once: they are its arguments, so they have no traits."""
_PHI_VIEW: Document = [
    Paragraph(["phi (LLVM IR)"], "heading"),
    Paragraph(prose(_PHI)),
    marked(PHI, {7}),
]


@command("%source NAME", keywords=lambda: [*PASSES, *all_ops()], example="%source udiv")
def source(request: Request) -> Iterator[Drawn]:
    """Show the Python that gives an op its meaning, or that makes up a pass."""
    request.allow_words(1)
    if not request.words:
        raise InvalidRequest("name an op or a pass, as in %source udiv or %source licm.")
    (name,) = request.words
    if name in PASSES:
        code = _pass_source(name)
    elif op_help(name):
        definition = find_op(name)
        try:
            code = dedent(inspect.getsource(definition.meaning.function))
        except OSError:
            raise InvalidRequest(f"Python has not kept the text that defines {name}.") from None
        if not definition.is_own and not code.startswith(("def ", "@on_")):
            # Its decorator declares a format and specimens too, which are no part of the meaning.
            code = code[code.index("\ndef ") :]
    else:
        hint = suggestion(name, [*PASSES, *all_ops()])
        raise InvalidRequest(f"there is no op or pass called {name}.{hint}")
    yield Page([PythonCode(dedent(code).strip())])


def _pass_source(name: str) -> str:
    """The pass's whole file, which explains it, less the imports."""
    module = inspect.getmodule(PASSES[name].run)
    assert module is not None
    text = inspect.getsource(module)
    first, *_, last = (n for n in ast.parse(text).body if isinstance(n, ast.ImportFrom))
    lines = text.splitlines(keepends=True)
    return "".join(lines[: first.lineno - 2] + lines[last.end_lineno :])


def _help_topics() -> list[str]:
    return [*_TOPICS, *(name.lstrip("%") for name in COMMANDS), *PASSES, *all_ops()]


@command("%help [TOPIC]", keywords=_help_topics, example="%help opt")
def show_help(request: Request) -> Iterator[Drawn]:
    """List the commands, or explain a command, a pass or an op.

    The topics `passes`, `graphs`, `ops` and `claims` list those.
    """
    request.allow_words(1)
    if not request.words:
        yield Page(_overview())
    elif view := help_on(request.words[0]):
        yield Page(view)
    else:
        hint = suggestion(request.words[0], _help_topics())
        raise InvalidRequest(f"there is no help on {request.words[0]}.{hint}")


def help_on(topic: str) -> Document | None:
    name = topic.lstrip("%")
    if found := COMMANDS.get(f"%{name}") or COMMANDS.get(f"%%{name}"):
        return _command_view(found)
    if topic in PASSES:
        return [glossary(["Pass", ""], {topic: _summary(PASSES[topic])})]
    match topic:
        case "passes":
            return [glossary(["Pass", ""], {name: _summary(each) for name, each in PASSES.items()})]
        case "claims":
            return claims_view()
        case "graphs":
            return [glossary(["Kind", ""], graph_kinds())]
        case "ops":
            parts = []
            for language in Language:
                names = [Word(f"{name} ", "code") for name in written_ops(language)]
                parts += [Paragraph([language.value], "heading"), Paragraph(names)]
            return parts
    return op_help(topic)


def _summary(each: Pass) -> str:
    return each.summary if each.sound else f"Unsound. {each.summary}"


def _overview() -> Document:
    cells = """A cell holds C, LLVM IR, MLIR or Python. A cell of IR shows its behaviors, or the
        comparison if it has `@src` and `@tgt`."""
    more = """`PROGRAM` is `@function` or a Python variable, and defaults to the last cell of IR.
        For more, try `%help opt`, `%help udiv`, `%help passes`, `%help graphs` or `%help ops`.
        Tab completes, and Shift-Tab explains an op."""
    commands = {each.usage: each.paragraphs[0] for each in COMMANDS.values()}
    table = glossary(["Command", ""], commands)
    return [Paragraph(prose(cells)), table, Paragraph(prose(more), "note")]


def _command_view(command: Command) -> Document:
    options = {f"{option} {OPTIONS[option][0]}": OPTIONS[option][1] for option in command.options}
    example = Paragraph(["For example: ", Word(command.example, "code")])
    return [
        Paragraph([Word(command.usage, "code")], "heading"),
        *(Paragraph(prose(text)) for text in command.paragraphs),
        *([glossary(["Option", ""], options)] if options else []),
        *([example] if command.example else []),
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
        *(
            [Paragraph(["Types: ", Word(str(definition.form.types), "code")])]
            if definition.is_own
            else []
        ),
        *filter(None, [example_of(definition)]),
        *(flags if definition.flags else []),
        Table(["", ""], [[[[name]], [[claim]]] for name, claim in claims.items()]),
    ]
