"""How flags are read, and those that several commands share."""

from __future__ import annotations

import re
import sys
from argparse import Action, ArgumentParser, Namespace
from typing import Any

from ukernel.ir.errors import suggestion


class Parser(ArgumentParser):
    """It takes no abbreviation, for each would stop working once another flag began the same."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)

    def _print_message(self, message: str, file: Any = None) -> None:
        """argparse would pass over a full disk."""
        print(message, end="", file=file or sys.stderr)

    def parse_known_args(self, *arguments: Any, **keywords: Any) -> Any:
        """A command complains of stray words itself, so that the usage shown is its own."""
        options, stray = super().parse_known_args(*arguments, **keywords)
        if stray:
            flags = re.findall(r"--[\w-]+", self.format_usage())
            hint = suggestion(stray[0].partition("=")[0], flags) if stray[0][:2] == "--" else ""
            if not stray[0].startswith("-"):
                hint = " Is a flag missing before it, or quotes around a value of several words?"
            self.error(f"{stray[0]} is more than this command takes.{hint}")
        return options, stray


def add_spec_flag(parser: ArgumentParser, flag: str, help: str) -> None:
    """It may be given several times, and its words add up."""
    parser.add_argument(flag, action=_Joined, default="", metavar="SPEC", help=help)


class _Joined(Action):
    def __call__(
        self, parser: object, namespace: Namespace, values: object, option_string: object = None
    ) -> None:
        setattr(namespace, self.dest, f"{getattr(namespace, self.dest)} {values}".strip())


def add_traits_flag(parser: ArgumentParser) -> None:
    add_spec_flag(parser, "--traits", "change what ops declare, as in udiv=pure or mlir-22")


def add_question_flags(parser: ArgumentParser) -> None:
    from ukernel.engines.judge.closed_world import ENGINES

    add_spec_flag(parser, "--input", "choose inputs: x=3, x=0..7,poison, no-undef, no-poison")
    add_spec_flag(
        parser, "--semantics", "a preset or settings, such as spirv or target:undef=frozen"
    )
    parser.add_argument(
        "--engine", choices=ENGINES, default="auto", help="run every execution, or ask the solver"
    )
    parser.add_argument(
        "--effort", type=float, default=1, metavar="N", help="multiply every budget by N"
    )
    parser.add_argument("--function", metavar="NAME", help="only this function")


def add_view_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--narrow",
        type=int,
        metavar="BITS",
        help="use a look-alike whose arguments have so many bits",
    )
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each result")
