"""The commands about inputs and semantics."""

from collections.abc import Iterator
from dataclasses import replace

from ukernel.api.program import Program
from ukernel.api.soundness import compare_semantics, filled_table
from ukernel.inputs.domain import domain_of
from ukernel.ir.errors import InvalidRequest
from ukernel.kernel.command import Request, command
from ukernel.kernel.commands.cells import overview, single
from ukernel.kernel.outline import holds_program
from ukernel.kernel.session import Settings
from ukernel.passes import PASSES
from ukernel.phrases import Word
from ukernel.semantics.settings import CHOICES, PRESETS, Semantics
from ukernel.views.document import Cell, Paragraph, Table, glossary
from ukernel.views.drawn import Drawn, Page
from ukernel.views.words import caveats, domain_phrase

INPUT_WORDS = ("all", "no-undef", "no-poison")
_INPUT_FORMS = {
    "x=3": "one number",
    "x=0..7,poison": "a range, and other values after commas",
    "x=any": "every number",
    "x=undef": "undef, which is any number at each use",
    "x={0,1}": "a partly undefined value",
    "v=[1,2,poison]": "a vector, a struct or a tensor; rows go in brackets of their own",
    "p=null,&p[0]": "pointers: null, or an element of the memory behind an argument",
    "p[]=[1,2] @g=3": "what the memory behind a pointer or a memref holds, or a global",
    "next#2=5 hash()=0": "what an unknown function returns at its second call, or at every call",
    "p[] after fill#1=[7]": "what its first call writes; or freed",
    "no-undef no-poison": "leave these out for every argument",
    "all": "back to every input",
}


def semantics_words() -> list[str]:
    settings = (f"{name}={choice}" for name, of in CHOICES.items() for choice in of)
    return ["default", *PRESETS, *settings]


@command(
    "%inputs [SPEC] [PROGRAM]",
    *("--engine", "--effort"),
    keywords=lambda: INPUT_WORDS,
    example="%inputs x=0..3 no-undef",
)
def inputs(request: Request) -> Iterator[Drawn]:
    """Choose a program's inputs, for this command and later ones.

    With no SPEC, say what holds and what can be chosen. `all` resets, as does a new IR cell.
    """
    forms = glossary(["After %inputs, write", "For"], _INPUT_FORMS)
    if not request.words and request.session.last is None:
        yield Page([forms])
        return
    program = request.take_program(INPUT_WORDS)
    if not request.words:
        yield Page([*_inputs_of(request, program), forms])
        return
    spec = "" if request.words in (["all"], ["default"]) else " ".join(request.words)
    yield from _show_with(request, program, request.session.with_inputs(program, spec))


@command(
    "%semantics [SPEC] [PROGRAM]",
    *("--engine", "--effort"),
    keywords=semantics_words,
    example="%semantics undef=frozen",
)
def semantics(request: Request) -> Iterator[Drawn]:
    """Choose a program's semantics, for this command and later ones.

    With no SPEC, say what holds and what can be chosen. `default` resets, as does a new IR cell.
    In a check, a word that begins with source: or target: is for that side alone. One that
    begins with llvm:, mlir: or spvasm: is for programs in that language.
    """
    if not request.words and request.session.last is None:
        yield Page([_presets_table(), _semantics_table(Semantics())])
        return
    program = request.take_program(semantics_words())
    settings = request.session.settings(program)
    if not request.words:
        current = program._semantics(settings.semantics, "source")
        yield Page([_presets_table(), _semantics_table(current)])
        return
    spec = "" if request.words == ["all"] else " ".join(request.words)
    yield from _show_with(request, program, replace(settings, semantics=spec))


@command(
    "%under SPEC... [PROGRAM]",
    *("--input", "--engine", "--effort"),
    keywords=semantics_words,
    example="%under default undef=frozen",
)
def under(request: Request) -> Iterator[Drawn]:
    """Show a program's behaviors under several semantics, side by side.

    Each word is one semantics. Join several settings with commas.
    """
    program = single(request.take_program(semantics_words()))
    options = request.run_options(program)
    inputs, engine, effort = options["inputs"], options["engine"], options["effort"]
    yield compare_semantics(program, request.words, inputs=inputs, engine=engine, effort=effort)


@command(
    "%table ROW... under SPEC...",
    *("--input", "--engine", "--effort"),
    keywords=semantics_words,
    example="%table unswitch gvn under default branch=either",
)
def table(request: Request) -> Iterator[Drawn]:
    """Check transformations against semantics, in a table whose cells open.

    A ROW is a variable that holds @src and @tgt; or passes, for the last program; or both, as in
    loop/unswitch. Each SPEC is one semantics.
    """
    if "under" not in request.words[1:-1]:
        raise InvalidRequest("write the rows, then the word under, then the semantics.")
    split = request.words.index("under")
    pairs = {word: _transformation(request, word) for word in request.words[:split]}
    options = {word: request.run_options(single(source)) for word, (source, _) in pairs.items()}
    rows = {word: (*pair, options[word]["inputs"]) for word, pair in pairs.items()}
    shared = options[request.words[0]]
    filled = filled_table(rows, request.words[split + 1 :], shared["engine"], shared["effort"])
    chosen = [f"Inputs of {word}: {given}." for word, (_, _, given) in rows.items() if given]
    notes = [] if "--input" in request.options else chosen
    yield Page([*caveats(Semantics(), notes), *filled._document])


def _transformation(request: Request, word: str) -> tuple[Program, Program | None]:
    session = request.session
    is_pass = word in PASSES or word in session.own_passes
    cell = None if is_pass else session.outline.cell_defining(word)
    if "/" not in word and (session.names_program(word) or (cell and holds_program(cell))):
        return request.program(word), None
    if word.isidentifier() and not (is_pass or word in session.variables):
        raise session.missing("pass or program", word, [*PASSES, *session.program_names])
    name, _, passes = word.rpartition("/")
    before = single(request.program(name or None))
    return before, before.apply(request.passes(passes), traits=request.traits)


def _show_with(request: Request, program: Program, settings: Settings) -> list[Drawn]:
    """Make the settings stick to the program and show it, unless that fails."""
    earlier = request.session.settings(program)
    request.session.stick(program, settings)
    try:
        return list(overview(request, program))
    except BaseException:
        request.session.stick(program, earlier)
        raise


def _inputs_of(request: Request, program: Program) -> Iterator[Paragraph]:
    for name in program._roots:
        options = request.run_options(program[name])
        executable = program[name]._executable(program._semantics(options["semantics"], "source"))
        domain = domain_of(list(executable.plans), executable.semantics, options["inputs"])
        yield Paragraph([f"The inputs of @{name}: ", *(domain_phrase(domain) or ["none"])])


def _presets_table() -> Table:
    usual = "all is as in LLVM and MLIR today"
    return glossary(["Preset", "In which"], {name: str(PRESETS[name]) or usual for name in PRESETS})


def _semantics_table(current: Semantics) -> Table:
    rows: list[list[Cell]] = [
        [
            [[Word(f"{setting}={choice}", "code")]],
            [[words]],
            [["✓ holds now"]] if getattr(current, setting) == choice else [],
        ]
        for setting, choices in CHOICES.items()
        for choice, words in choices.items()
    ]
    return Table(["After %semantics, write", "So that", ""], rows)
