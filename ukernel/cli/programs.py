"""`ukernel run`, `lint`, `graph`, `hunt` and `link`. Only those that need passes import them."""

import json
import sys
from argparse import Namespace

from ukernel.cli.common import EXIT_STATUS, complain, error_record, exit_status, read, settings
from ukernel.engines.budget import progress
from ukernel.ir.errors import UkernelError

# With spaces, since the old console of Windows prints an escape sequence as it is.
_CLEAR_LINE = f"\r{'':79}\r"


def run(options: Namespace) -> int:
    try:
        program = read(options.file, options)
        functions = [program[name] for name in program._entry_points or [program.name]]
    except UkernelError as error:
        return exit_status([_report_problem(error, options)])
    verdicts = [_report_problem(error, options) for error in program._failures.values()]
    for index, function in enumerate(functions):
        try:
            behaviors = function.behaviors(**settings(options))
        except UkernelError as error:
            verdicts.append(_report_problem(error, options, function=function.name))
            continue
        if options.json:
            part = {"part": function._part} if function._part else {}
            print(json.dumps({"file": options.file, **part, **behaviors.to_dict()}))
        else:
            heading = f"== part {function._part}\n" if function._part else ""
            print("\n" * bool(index) + heading + repr(behaviors))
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


def lint(options: Namespace) -> int:
    program = read(options.file, options)
    print(repr(program.lint()))
    return max((complain(error, options.file) for error in program._failures.values()), default=0)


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


def link(options: Namespace) -> int:
    from ukernel.api.links import link_to

    print(link_to(read(options.file, options), options.site))
    return 0
