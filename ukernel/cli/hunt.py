"""`ukernel hunt`: search for a program that passes miscompile."""

from __future__ import annotations

import sys
from argparse import Namespace

from ukernel.api import hunting
from ukernel.cli.common import EXIT_STATUS
from ukernel.engines.budget import progress

# With spaces, since the old console of Windows prints an escape sequence as it is.
_CLEAR_LINE = f"\r{'':79}\r"


def hunt(options: Namespace) -> int:
    listener = progress.set(_show_progress)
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


def _show_progress(task: str, fraction: float) -> None:
    _say(f"{task}: {fraction:.0%}")


def _say(text: str) -> None:
    if sys.stderr.isatty():
        print(_CLEAR_LINE + text, end="", file=sys.stderr, flush=True)
