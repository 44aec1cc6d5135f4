"""Commands that examine passes and programs: traits, audits, hunts, verifier rules and lanes."""

from collections.abc import Iterator

from ukernel.api.auditing import audit
from ukernel.api.convergence import draw_lanes
from ukernel.api.hunting import hunt
from ukernel.api.program import parse
from ukernel.ir.errors import InvalidProgram, InvalidRequest
from ukernel.ir.queries import ops_of
from ukernel.ir.registry import Definition, all_ops, find_op, op_called
from ukernel.ir.trait_overrides import CLAIMS, PRESETS, TraitOverrides
from ukernel.kernel.command import Request, command, integer, names_in, one_input_in
from ukernel.passes import PASSES
from ukernel.semantics.settings import Semantics
from ukernel.views.diagnostics import rejection_view
from ukernel.views.document import Banner, Paragraph
from ukernel.views.drawn import Drawn, Page
from ukernel.views.experiments import traits_table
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
    session, words = request.session, names_in(*request.words)
    changes = [word for word in words if "=" in word or word in ("default", *PRESETS)]
    declared = TraitOverrides(" ".join([session.traits.text, *changes]))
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


def _ops_meant(request: Request, declared: TraitOverrides) -> list[Definition]:
    """Those that are named, or those of a program and any whose traits are changed."""
    session, words = request.session, request.words
    is_op = words and not session.names_program(words[-1])
    if is_op and (op_called(words[-1]) or not session.expects(words[-1])):
        return [find_op(word) for word in names_in(*words)]
    ops = list(declared._changed)
    if words or session.last is not None:
        functions = request.only_program()._module.functions.values()
        ops += [op.definition for op in ops_of(functions)]
    if not ops:
        raise InvalidRequest("there are no ops here. Name some, such as udiv.")
    return list(dict.fromkeys(ops))


@command("%verify RULES [PROGRAM]", example="%verify no_null_store @f")
def verify(request: Request) -> Iterator[Drawn]:
    """Is the program still valid under verifier rules of your own?

    A rule is a Python function under `@ukernel.verifier_rule`.
    """
    program = request.take_program()
    if not (rules := request.rules(*request.words)):
        raise InvalidRequest("name a rule: a function under @ukernel.verifier_rule.")
    try:
        parse(program.text, rules=rules)
    except InvalidProgram as error:
        yield Page(rejection_view(program.text, error.line, f"Line {error.line}: {error.message}"))
    else:
        yield Page([Banner("good", "Valid", ["No rule objects to any op."])])


@command("%lint [PROGRAM]", example="%lint @f")
def lint(request: Request) -> Iterator[Drawn]:
    """Warn of each op that is UB whenever it runs, and say whether it is reached."""
    yield request.only_program().lint()


@command(
    "%lanes [INPUT] [PROGRAM]",
    *("--after", "--semantics", "--traits"),
    example="%lanes x=1 --after sink:no-rule",
)
def lanes(request: Request) -> Iterator[Drawn]:
    """Draw who meets at each convergent op; of @src and @tgt, or with --after, side by side."""
    program = request.take_program()
    names = names_in(request.options.get("--after", ""))
    after = program.apply(request.passes(*names), traits=request.traits) if names else None
    input = one_input_in(" ".join(request.words))
    semantics = request.run_options(program)["semantics"]
    yield draw_lanes(program, after, input=input, semantics=semantics)


@command("%uniformity [PROGRAM]", example="%uniformity @src")
def uniformity(request: Request) -> Iterator[Drawn]:
    """Show which values are certain to be the same in all lanes, and where lanes may part."""
    program = request.only_program()
    yield from (program[name].uniformity() for name in program._roots)
