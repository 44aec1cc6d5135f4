"""The commands that look things up: %traits, %source and %help."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Mapping
from textwrap import dedent

from ukernel.ir.errors import InvalidRequest, suggestion
from ukernel.ir.registry import Language
from ukernel.kernel.ops import all_ops, find_op, op_help, traits_table, written_ops
from ukernel.kernel.program_commands import graph_kinds
from ukernel.kernel.requests import OPTIONS, Request
from ukernel.kernel.table import COMMANDS, Command, command
from ukernel.passes import PASSES
from ukernel.semantics.notation import Phrase, Word
from ukernel.views.document import Cell, Document, Paragraph, PythonCode, Table
from ukernel.views.drawn import Drawn, Page

_TOPICS = ("passes", "graphs", "ops")


@command("%traits [OP...]", keywords=all_ops, example="%traits udiv arith.divui")
def traits(request: Request) -> Iterator[Drawn]:
    """Show what ops declare to the passes; by default, the ops of the last program."""
    if request.words and not request.session.names_program(request.words[-1]):
        ops = [find_op(word) for word in " ".join(request.words).replace(",", " ").split()]
    else:
        functions = request.only_program()._module.functions.values()
        ops = [op.definition for function in functions for op in function.body.walk()]
    if not ops:
        raise InvalidRequest("there are no ops here. Name some, as in %traits udiv.")
    note = "Traits are claims. Passes read only these; the interpreter reads only what an op does."
    yield Page([traits_table(list(dict.fromkeys(ops))), Paragraph([note], "note")])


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
        code = inspect.getsource(find_op(name).meaning.function)
    else:
        hint = suggestion(name, [*PASSES, *all_ops()])
        raise InvalidRequest(f"there is no op or pass called {name}.{hint}")
    yield Page([PythonCode(dedent(code).strip())])


def _pass_source(name: str) -> str:
    """The pass with its helpers: every function in its file."""
    module = inspect.getmodule(PASSES[name].run)
    assert module is not None
    functions = (
        inspect.getsource(value)
        for value in vars(module).values()
        if inspect.isfunction(value) and value.__module__ == module.__name__
    )
    return "\n\n".join(functions)


def _help_topics() -> list[str]:
    return [*_TOPICS, *(name.lstrip("%") for name in COMMANDS), *PASSES, *all_ops()]


@command("%help [TOPIC]", keywords=_help_topics, example="%help opt")
def show_help(request: Request) -> Iterator[Drawn]:
    """List the commands, or explain a command, a pass or an op.

    The topics `passes`, `graphs` and `ops` list those.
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
        return [_glossary("Pass", {topic: PASSES[topic].summary})]
    match topic:
        case "passes":
            return [_glossary("Pass", {name: each.summary for name, each in PASSES.items()})]
        case "graphs":
            return [_glossary("Kind", graph_kinds())]
        case "ops":
            lists = {language.value: written_ops(language) for language in Language}
            return [
                part
                for language, names in lists.items()
                for part in (
                    Paragraph([language], "heading"),
                    Paragraph([Word(f"{name} ", "code") for name in names]),
                )
            ]
    return op_help(topic)


def _overview() -> Document:
    return [
        Paragraph(
            _with_code(
                "A cell holds LLVM IR, MLIR or Python. A cell of IR shows its behaviors, or the "
                "comparison if it has `@src` and `@tgt`."
            )
        ),
        _glossary("Command", {each.usage: each.paragraphs[0] for each in COMMANDS.values()}),
        Paragraph(
            _with_code(
                "`PROGRAM` is `@function` or a Python variable, and defaults to the last cell of "
                "IR. For more, try `%help opt`, `%help udiv`, `%help passes`, `%help graphs` or "
                "`%help ops`. Tab completes, and Shift-Tab explains an op."
            ),
            "note",
        ),
    ]


def _command_view(command: Command) -> Document:
    options = {f"{option} {OPTIONS[option][0]}": OPTIONS[option][1] for option in command.options}
    example = Paragraph(["For example: ", Word(command.example, "code")])
    return [
        Paragraph([Word(command.usage, "code")], "heading"),
        *(Paragraph(_with_code(text)) for text in command.paragraphs),
        *([_glossary("Option", options)] if options else []),
        *([example] if command.example else []),
    ]


def _glossary(title: str, entries: Mapping[str, str]) -> Table:
    rows: list[list[Cell]] = [
        [[[Word(term, "code")]], [_with_code(text)]] for term, text in entries.items()
    ]
    return Table([title, ""], rows)


def _with_code(text: str) -> Phrase:
    """What stands between backquotes is code."""
    return [Word(part, "code") if at % 2 else part for at, part in enumerate(text.split("`"))]
