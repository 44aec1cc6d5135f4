"""The commands that run, change and draw a program."""

import re
from collections.abc import Iterator, Mapping

from ukernel import explorers
from ukernel.api.checking import faults_first, reports_on
from ukernel.api.hunting import judge_steps
from ukernel.api.learner_code import InvalidResult
from ukernel.api.obligations import for_any_function
from ukernel.api.program import Program
from ukernel.api.traces import Trace
from ukernel.ir.errors import InvalidRequest, suggestion
from ukernel.kernel.command import RUN_OPTIONS, Request, command, integer, names_in, one_input_in
from ukernel.kernel.commands.cells import behaviors_of, comparisons, overview, single
from ukernel.passes import PASSES
from ukernel.semantics.settings import Semantics
from ukernel.views.code import program_listing
from ukernel.views.drawn import Drawn, Page
from ukernel.views.experiments import blame_view
from ukernel.views.words import caveats

_FOR_EVERY_ARGUMENT = re.compile(r"no-(?:undef|poison)")
_TRACE_OPTIONS = ("--choose", "--input", "--semantics", "--effort")


def graph_kinds() -> Mapping[str, str]:
    from ukernel.api.graphs import KINDS

    return KINDS


@command("%behaviors [PROGRAM]", *RUN_OPTIONS, example="%behaviors @f --input x=0..3")
def behaviors(request: Request) -> Iterator[Drawn]:
    """Show every behavior of each main function, on every input."""
    yield from behaviors_of(request, request.only_program())


@command("%show [PROGRAM]", example="%show @f")
def show(request: Request) -> Iterator[Drawn]:
    """Show the code."""
    yield request.only_program()


@command(
    "%opt PASSES [PROGRAM]",
    *("--as", "--with", "--traits", "--rules", *RUN_OPTIONS),
    keywords=PASSES.keys,
    example="%opt cse,licm --as hoisted",
)
def opt(request: Request) -> Iterator[Drawn]:
    """Apply passes, and compare the behaviors before and after.

    The last program stays as it was, so running the cell again gives the same answer.
    """
    tool = request.options.get("--with")
    request.takes_names = not tool or not PASSES.keys().isdisjoint(names_in(*request.words))
    before = request.take_program(() if tool else PASSES)
    if tool and request.words:
        raise InvalidRequest("%opt takes passes or --with, but not both.")
    if tool and "--traits" in request.options:
        raise InvalidRequest("a real tool has its own traits, which --traits cannot change.")
    if tool and "--rules" in request.options:
        raise InvalidRequest("a real tool has its own verifier, which --rules cannot change.")
    passes = [] if tool else request.passes(*request.words)
    rules = request.rules(request.options.get("--rules", ""))
    try:
        if tool:
            after = before.apply_tool(tool)
        else:
            after = before.apply(passes, traits=request.traits, rules=rules)
    except InvalidResult as error:
        yield error._view
        return
    _keep(request, before, after)
    main = [single(before).name] if before._is_pair else before._roots or [before.name]
    options = request.run_options(before[main[0]])
    own = {name: request.run_options(before[name])["inputs"] for name in main}
    options["inputs"] = for_any_function(options["inputs"])
    for report in faults_first(reports_on(before, after, own_inputs=own, **options)):
        name = report._subject
        # Other functions are shown only if they do not refine, which their callers may hide.
        if name not in main and report.verdict == "refines":
            continue
        steps = []
        if passes[1:] and name in before.functions:
            chosen = {**options, "inputs": own.get(name, options["inputs"])}
            steps = judge_steps(before[name], passes, request.traits, **chosen)
        # The guilty step is named just below the banner.
        yield Page([*report._document[:1], *blame_view(steps), *report._document[1:]])


@command("%check [SOURCE [TARGET]]", *RUN_OPTIONS, example="%check @f hoisted")
def check_refinement(request: Request) -> Iterator[Drawn]:
    """Does the target refine the source?

    One program is enough if it has @src and @tgt. Otherwise TARGET defaults to the last program.
    """
    request.allow_words(2)
    source, *others = [request.program(word) for word in request.words] or [request.program()]
    if not (others or source._is_pair or request.session.program()._module is source._module):
        others = [request.program()]
    yield from comparisons(request, source, *others)


@command(
    "%graph [KIND] [PROGRAM]",
    "--after",
    "--traits",
    keywords=graph_kinds,
    example="%graph dom --after licm",
)
def graph(request: Request) -> Iterator[Drawn]:
    """Draw the control-flow graph, the dominator tree or another graph."""
    program = single(request.take_program(graph_kinds(), most=1))
    if "--after" in request.options:
        after = program.apply(request.passes(request.options["--after"]), traits=request.traits)
        if after._notes:
            yield Page(caveats(Semantics(), after._notes))
        yield after.graph(*request.words, before=program)
    else:
        yield program.graph(*request.words)


@command("%trace [INPUT] [PROGRAM]", *_TRACE_OPTIONS, example="%trace x=3 y=undef --choose 1,2")
def trace(request: Request) -> Iterator[Drawn]:
    """Follow one execution, with the value of each op."""
    yield _execution(request)


@command("%memory [INPUT] [PROGRAM]", *_TRACE_OPTIONS, example="%memory n=3")
def memory(request: Request) -> Iterator[Drawn]:
    """Show how many bytes one execution holds after each op, and the peak."""
    yield _execution(request).memory_use()


@command("%tree [INPUT] [PROGRAM]", *_TRACE_OPTIONS, example="%tree x=poison")
def tree(request: Request) -> Iterator[Drawn]:
    """Draw every execution on one input, forking at each choice."""
    yield _execution(request).tree()


@command("%narrow [BITS] [PROGRAM]", "--as", *RUN_OPTIONS, example="%narrow 3 --as small")
def narrow(request: Request) -> Iterator[Drawn]:
    """Show a look-alike with narrower integers, 4 bits by default.

    It is another program: what holds of it need not hold of the original.
    """
    program = request.take_program(most=1)
    narrowed = program.narrow(*map(integer, request.words))
    _keep(request, program, narrowed)
    # A comparison already has the code in it.
    if not narrowed._is_pair:
        yield Page([program_listing(narrowed.text)])
    yield from overview(request, narrowed)


@command(
    "%explore [passes|steps|dominance|lanes|pipeline] [PROGRAM]",
    *("--passes", "--input", "--semantics", "--traits"),
    keywords=lambda: explorers.KINDS,
    example="%explore passes --passes cse,licm",
)
def explore(request: Request) -> Iterator[object]:
    """Open an explorer: try passes, step through an execution, or see what a block dominates.

    `%explore pipeline` steps along LLVM's real optimizer, and takes a level such as -O1.
    """
    level = request.take_level()
    program = request.take_program(explorers.KINDS, most=1)
    kind = request.words[0] if request.words else "passes"
    if kind not in explorers.KINDS:
        hint = suggestion(kind, [*explorers.KINDS, *request.session.program_names])
        raise InvalidRequest(f"the explorers are {', '.join(explorers.KINDS)}; not {kind}.{hint}")
    if kind != "pipeline":
        program = single(program)
    options = request.run_options(program[program._roots[0]] if program.functions else program)
    explorer = explorers.explore(
        program,
        kind,
        passes=request.passes(*named)
        if (named := names_in(request.options.get("--passes", "")))
        else (),
        traits=request.traits,
        inputs=options["inputs"] or None,
        semantics=options["semantics"] or None,
        level=level,
    )
    explorer._introduce(request.caption())
    yield explorer


def _execution(request: Request) -> Trace:
    program = single(request.take_program())
    options = request.run_options(program)
    if request.words:
        request.subjects.pop("inputs", None)
    chosen = _FOR_EVERY_ARGUMENT.sub("", options["inputs"])
    input = one_input_in(" ".join(request.words) or chosen)
    choices = map(integer, names_in(request.options.get("--choose", "")))
    return program.trace(input, choices, semantics=options["semantics"], effort=options["effort"])


def _keep(request: Request, original: Program, derived: Program) -> None:
    """The derived program inherits the original's settings, and gets a name if one was given."""
    request.session.stick(derived, request.session.settings(original))
    if "--as" in request.options:
        request.session.assign(request.options["--as"], derived)
