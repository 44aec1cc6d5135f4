"""`ukernel run`, `opt`, `lint`, `graph` and `hunt`. Only those that need the passes import them."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator

from ukernel.api.checking import reports_on, worst
from ukernel.api.program import Program
from ukernel.cli.common import EXIT_STATUS, complain, error_record, exit_status, read, settings
from ukernel.engines.budget import progress
from ukernel.ir.errors import InvalidRequest, UkernelError
from ukernel.ir.trait_overrides import TraitOverrides
from ukernel.views.drawn import Page
from ukernel.views.text import printable
from ukernel.views.words import caveat_sentences

# With spaces, since the old console of Windows prints an escape sequence as it is.
_CLEAR_LINE = f"\r{'':79}\r"


def run(options: Namespace) -> int:
    try:
        program = read(options.file, options)
        functions = [program[name] for name in program._entry_points or [program.name]]
    except UkernelError as error:
        return exit_status([_report_problem(error, options)])
    verdicts = []
    for index, function in enumerate(functions):
        try:
            behaviors = function.behaviors(**settings(options))
        except UkernelError as error:
            verdicts.append(_report_problem(error, options, function=function.name))
            continue
        if options.json:
            print(json.dumps({"file": options.file, **behaviors.to_dict()}))
        else:
            print("\n" * bool(index) + repr(behaviors))
        is_exact = behaviors.is_exact if options.json else behaviors._is_shown_exactly
        verdicts += [] if is_exact else ["unknown"]
    return exit_status(verdicts)


def _report_problem(error: UkernelError, options: Namespace, **more: str) -> str:
    record = error_record(error, options.file) | more
    if options.json:
        print(json.dumps(record))
    else:
        complain(error, options.file)
    return str(record["verdict"])


def _steps(program: Program, options: Namespace) -> Iterator[tuple[str, Program]]:
    """Apply the passes and tools in the order of their flags. Yield each name and result."""
    from ukernel.passes import passes_in

    for flag, text in options.steps:
        if flag == "--with":
            yield text, (program := program.apply_tool(text))
            continue
        for each in passes_in(text):
            yield each.name, (program := program.apply(each, traits=options.traits))


def optimize(options: Namespace) -> int:
    from ukernel.views.experiments import blame_view

    if options.level is not None:
        from ukernel.cli.pipeline import run_pipeline

        return run_pipeline(options)
    if options.json:
        raise InvalidRequest("--json is for a level with --check, as in -O2 --check --json.")
    if not options.steps and options.file.lower().endswith(".c") and not options.check:
        print(read(options.file, options).text, end="")
        return 0
    if not options.steps:
        raise InvalidRequest("name passes with -p, or a tool with --with. --help lists the passes.")
    if options.traits and all(flag == "--with" for flag, _ in options.steps):
        raise InvalidRequest("a real tool has its own traits, which --traits cannot change.")
    program, verdicts = read(options.file, options), []
    traits = TraitOverrides(options.traits)
    source = program._semantics(options.semantics, "source")
    for name, after in _steps(program, options):
        for sentence in after._idle_steps[len(program._idle_steps) :]:
            print(printable(sentence), file=sys.stderr)
        if options.check:
            verdicts.append((name, _judge(name, program, after, options)))
        program = after
    target = program._semantics(options.semantics, "target")
    for note in caveat_sentences(source, [*traits._notes, *program._notes], target):
        print(note, file=sys.stderr)
    if blame := blame_view(verdicts):
        print(repr(Page(blame)), file=sys.stderr)
    print(program.text, end="")
    return exit_status(verdict for _, verdict in verdicts)


def _judge(step: str, before: Program, after: Program, options: Namespace) -> str:
    """Report on all that the module offers, and give the worst verdict."""
    reports = list(reports_on(before, after, **settings(options)))
    for report in reports:
        whose = f"{step}, @{report._subject}" if reports[1:] and report._subject else step
        said = " ".join([f"{whose}: {report.verdict}.", report.reason, *report._scope])
        print(printable(said), file=sys.stderr)
        if report.counterexample:
            print(f"\n{report.counterexample!r}\n", file=sys.stderr)
    return str(worst(reports).verdict)


def lint(options: Namespace) -> int:
    print(repr(read(options.file, options).lint()))
    return 0


def graph(options: Namespace) -> int:
    drawing = read(options.file, options).graph(options.kind)
    if options.output:
        drawing.save(options.output)
    else:
        print(repr(drawing))
    return 0


def hunt(options: Namespace) -> int:
    from ukernel.api import hunting

    listener = progress.set(lambda task, fraction: _say(f"{task}: {fraction:.0%}"))
    try:
        found = hunting.hunt(
            options.passes,
            programs=options.programs,
            language=options.language,
            seed=options.seed,
            inputs=options.input,
            traits=options.traits,
            semantics=options.semantics,
        )
    finally:
        progress.reset(listener)
        _say("")
    print(repr(found))
    if found.program is not None:
        return EXIT_STATUS["wrong"]
    return 0 if found.fired > found._tally.undecided else EXIT_STATUS["unknown"]


def _say(text: str) -> None:
    """Replace the line of progress, if a person is watching."""
    if sys.stderr.isatty():
        print(_CLEAR_LINE + text, end="", file=sys.stderr, flush=True)
