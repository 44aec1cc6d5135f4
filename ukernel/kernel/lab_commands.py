"""The commands for experiments on passes: %traits, %audit and %hunt."""

from __future__ import annotations

from collections.abc import Iterator

from ukernel.api.auditing import audit
from ukernel.api.hunting import hunt
from ukernel.ir.declarations import CLAIMS, PRESETS, Declarations
from ukernel.ir.errors import InvalidRequest
from ukernel.ir.registry import Definition, all_ops, find_op
from ukernel.kernel.requests import Request, integer
from ukernel.kernel.table import command
from ukernel.passes import PASSES
from ukernel.semantics.settings import Semantics
from ukernel.views.document import Paragraph
from ukernel.views.drawn import Drawn, Page
from ukernel.views.traits import traits_table
from ukernel.views.words import caveats


def traits_words(typed: str = "") -> list[str]:
    """What may complete a word of a SPEC."""
    if "=" not in typed:
        return ["default", *PRESETS, *all_ops()]
    start = typed[: max(typed.rfind("="), typed.rfind("+")) + 1]
    return [start + claim.removesuffix("NAME") for claim in CLAIMS]


@command("%traits [OP[=CLAIM]...]", keywords=traits_words, example="%traits udiv=pure")
def traits(request: Request) -> Iterator[Drawn]:
    """Show or change what ops declare to the passes; by default, show those of the last program.

    Changes add up, and hold in this notebook until `%traits default`. `%help claims` lists them.
    """
    session, words = request.session, " ".join(request.words).replace(",", " ").split()
    changes = [word for word in words if "=" in word or word in ("default", *PRESETS)]
    declared = Declarations(" ".join([session.traits.text, *changes]))
    request.words = [word for word in words if word not in changes]
    if changes and not request.words:
        named = [find_op(word.partition("=")[0]) for word in changes if "=" in word]
        ops = [*named, *declared._changed]
    else:
        ops = _ops_meant(request, declared)
    session.traits = declared
    note = "Traits are claims. Passes read only these; the interpreter reads only what an op does."
    table = [traits_table(list(dict.fromkeys(ops)), declared), Paragraph([note], "note")]
    usual = [Paragraph(["Every op declares what its dialect says."])]
    yield Page([*caveats(Semantics(), declared._notes), *(table if ops else usual)])


@command("%audit [OP...]", "--traits", "--semantics", keywords=all_ops, example="%audit udiv")
def audit_traits(request: Request) -> Iterator[Drawn]:
    """Test what ops declare against what they do, by running them.

    By default, the ops whose traits are changed, or else those of the last program.
    """
    declared = request.traits
    ops = list(declared._changed) if not request.words else []
    spellings = [op.spelling for op in ops or _ops_meant(request, declared)]
    yield audit(*spellings, traits=declared, semantics=request.options.get("--semantics"))


@command(
    "%hunt PASSES",
    *("--programs", "--language", "--seed", "--traits", "--semantics", "--input", "--as"),
    keywords=PASSES.keys,
    example="%hunt licm --traits udiv=pure",
)
def hunt_miscompilation(request: Request) -> Iterator[Drawn]:
    """Search small programs for one that the passes miscompile, and shrink it.

    Finding none is not a proof. `--as` keeps the program that was found.
    """
    options = request.options
    found = hunt(
        request.passes(*request.words),
        programs=integer(options["--programs"]) if "--programs" in options else None,
        language=options.get("--language"),
        seed=integer(options.get("--seed", "0")),
        inputs=options.get("--input"),
        traits=request.traits,
        semantics=options.get("--semantics"),
    )
    if found.program is not None and "--as" in options:
        request.session.assign(options["--as"], found.program)
    yield found


def _ops_meant(request: Request, declared: Declarations) -> list[Definition]:
    """Those that are named, or those of a program and any whose traits are changed."""
    session, words = request.session, request.words
    if words and not session.names_program(words[-1]):
        return [find_op(word) for word in " ".join(words).replace(",", " ").split()]
    ops = list(declared._changed)
    if words or session.last is not None:
        functions = request.only_program()._module.functions.values()
        ops += [op.definition for function in functions for op in function.body.walk()]
    if not ops:
        raise InvalidRequest("there are no ops here. Name some, such as udiv.")
    return list(dict.fromkeys(ops))
