"""The commands and their flags, for argparse. Only the command that was named is imported."""

import re
import sys
from argparse import Action, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from functools import partial
from pkgutil import resolve_name
from typing import Any

from ukernel.ir.errors import suggestion

_FILE = "a file of C, LLVM IR, MLIR or SPIR-V, or - for standard input"
# argparse has no way to declare these, so they are taken out before it looks.
_C_FLAG = re.compile(r"-[fDIUWO].*|-std=.*|-(w|g|lm|ansi|pedantic.*)", re.DOTALL)
_C_FLAGS = "For a C file, clang's flags such as -O0, -fwrapv and -DN=3 may stand anywhere."
_READ_FILES = ("run", "check", "opt", "lint", "graph", "link")
_WITHOUT_PROGRESS = ("lab", "install-kernel", "doctor")
_STATUS = "Exits with 2 on any error, else 1 on any wrong, else 3 on any unknown, else 0."


def parse_arguments(arguments: list[str]) -> Namespace:
    parser = Parser(
        prog="ukernel",
        description="See every behavior of C, LLVM IR or MLIR, and what a pass does to them.",
        epilog="`ukernel COMMAND --help` lists the flags of a command.",
    )
    parser.add_argument(
        "--version", action="version", version=_version() if "--version" in arguments else ""
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    # Each parser takes time to make, and a command that is named needs no other's.
    for name in [name for name in arguments[:1] if name in _COMMANDS] or _COMMANDS:
        action, declare, help = _COMMANDS[name]
        command = commands.add_parser(
            name, help=help, description=help, formatter_class=RawDescriptionHelpFormatter
        )
        if name in arguments:
            command.set_defaults(command=resolve_name(f"ukernel.cli.{action}"))
            command.set_defaults(shows_progress=name not in _WITHOUT_PROGRESS)
            declare(command)
            if name in _READ_FILES:
                command.epilog = f"{_C_FLAGS}\n{command.epilog or ''}"
    if arguments and not arguments[0].startswith("-") and arguments[0] not in commands.choices:
        hint = suggestion(arguments[0], commands.choices) or " `ukernel --help` lists them."
        parser.error(f"there is no command {arguments[0]}.{hint}")
    for_jupyter: list[str] = []
    if arguments[:1] == ["lab"] and "--" in arguments:
        split = arguments.index("--")
        arguments, for_jupyter = arguments[:split], arguments[split + 1 :]
    arguments, c_flags = _without_c_flags(arguments)
    given = Namespace(for_jupyter=for_jupyter, c_flags=c_flags, is_own_process=False)
    return parser.parse_args(arguments or ["--help"], given)


def _without_c_flags(arguments: list[str]) -> tuple[list[str], list[str]]:
    if not arguments or arguments[0] not in _READ_FILES:
        return arguments, []
    ours, flags, rest = [], [], iter(arguments)
    for word in rest:
        if word == "--":
            ours += [word, *rest]
        elif word == "--target-flags":
            ours.append(f"{word}={next(rest, '')}")
        # For opt, a level is a pipeline to run.
        elif _C_FLAG.fullmatch(word) and (arguments[0], word[:2]) != ("opt", "-O"):
            flags.append(word + next(rest, "") if word in ("-D", "-U") else word)
        else:
            ours.append(word)
    return ours, flags


def _version() -> str:
    from ukernel.cli.doctor import version_of

    return f"ukernel {version_of('ukernel')}"


def _lab(parser: ArgumentParser) -> None:
    parser.epilog = "Arguments after -- go to JupyterLab."
    parser.add_argument(
        "folder", nargs="?", default="ukernel-lessons", metavar="DIR", help="default: %(default)s"
    )


def _run(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=_FILE)
    _add_question_flags(parser)
    _add_view_flags(parser)


def _check(parser: ArgumentParser) -> None:
    parser.epilog = _STATUS
    parser.add_argument(
        "source",
        metavar="FILE",
        help="a file with @src and @tgt, a folder with such files at any depth, or the source",
    )
    parser.add_argument(
        "target",
        nargs="?",
        metavar="TARGET",
        help="a second file, with functions of the same names",
    )
    parser.add_argument(
        "--target-flags",
        metavar="FLAGS",
        help="more of clang's flags for the target, which is FILE itself if no other is named",
    )
    _add_jobs_flag(parser)
    _add_question_flags(parser)
    _add_view_flags(parser)


def _opt(parser: ArgumentParser) -> None:
    from ukernel.passes import PASSES

    passes = "\n".join(
        f"  {name:{max(map(len, PASSES)) + 2}}{'' if p.sound else '(unsound) '}{p.summary}"
        for name, p in PASSES.items()
    )
    parser.epilog = f"passes:\n{passes}\n\nWith --check: {_STATUS}"
    parser.add_argument("file", metavar="FILE", help=_FILE)
    # Both flags add to one list, so that the steps keep their order.
    step = partial(parser.add_argument, dest="steps", action="append")
    names = "such as cse,licm"
    step("-p", "--passes", type=lambda text: ("--passes", text), metavar="PASSES", help=names)
    tool = "a real tool as the pass, such as 'mlir-opt --cse'"
    step("--with", type=lambda command: ("--with", command), metavar="CMD", help=tool)
    real = "run LLVM's real optimizer on C or LLVM IR: -O1, -O2, -O3, -Os or -Oz"
    parser.add_argument("-O", dest="level", metavar="LEVEL", help=real)
    judged = "judge every step: on standard error, or with -O in place of the result"
    parser.add_argument("--check", action="store_true", help=judged)
    parser.add_argument("--json", action="store_true", help="print the verdicts as JSON")
    _add_jobs_flag(parser)
    _add_traits_flag(parser)
    _add_question_flags(parser)


def _hunt(parser: ArgumentParser) -> None:
    from ukernel.api.hunting import LANGUAGES

    parser.epilog = (
        "Exits with 2 on any error, 1 if it finds one, 3 if no change was decided, else 0."
    )
    parser.add_argument("passes", nargs="+", metavar="PASSES", help="such as cse,licm")
    parser.add_argument("--programs", type=int, metavar="N", help="how many programs to try")
    parser.add_argument("--language", choices=LANGUAGES, help="of the programs")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: %(default)s")
    _add_spec_flag(parser, "--input", "no-undef or no-poison")
    _add_spec_flag(parser, "--semantics", "a preset or settings")
    _add_traits_flag(parser)


def _lint(parser: ArgumentParser) -> None:
    parser.epilog = "Exits with 2 on an error, else 0: a warning rejects nothing."
    parser.add_argument("file", metavar="FILE", help=_FILE)
    parser.add_argument("--function", metavar="NAME", help="only this function")


def _graph(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=_FILE)
    parser.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        help="an .svg or .dot file; without it, the graph is printed as text",
    )
    parser.add_argument(
        "--kind",
        default="cfg",
        help="cfg (the default), dom, postdom, frontier, control, loops or regions",
    )
    parser.add_argument("--function", metavar="NAME", help="the function to draw")


def _homework(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the course folder")
    parser.add_argument(
        "--seed", required=True, metavar="TEXT", help="any secret text; it chooses the variants"
    )
    parser.add_argument(
        "--add", action="append", default=[], metavar="FILE", help="problems of your own, in TOML"
    )
    parser.add_argument("--only-added", action="store_true", help="leave out the built-in problems")
    parser.add_argument("--force", action="store_true", help="replace homework that has changed")


def _book(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="where the pages go")
    parser.add_argument(
        "notebooks", nargs="*", default=[], metavar="NOTEBOOK", help="default: the lessons"
    )
    parser.add_argument(
        "--live", action="store_true", help="also write DIR/live, where they run in the browser"
    )


def _link(parser: ArgumentParser) -> None:
    parser.add_argument("site", metavar="SITE", help="the address of a book built with --live")
    parser.add_argument("file", metavar="FILE", help=_FILE)
    parser.set_defaults(function=None)


def _install(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--prefix",
        metavar="DIR",
        help="that environment; default: the current user's Jupyter folder",
    )


def _doctor(parser: ArgumentParser) -> None:
    parser.epilog = "Exits with 0 if the lessons work, 1 if only the command line does, else 2."


# For each command: the function that runs it, the one that declares its flags, and its help.
_COMMANDS = {
    "lab": (
        "classroom:open_lessons",
        _lab,
        "copy the lessons, overwriting nothing, and open JupyterLab",
    ),
    "run": ("programs:run", _run, "show the behavior sets"),
    "check": ("check:check", _check, "does the target refine the source?"),
    "opt": ("opt:optimize", _opt, "apply passes, and print the result"),
    "hunt": ("programs:hunt", _hunt, "search small programs for one that passes miscompile"),
    "lint": ("programs:lint", _lint, "warn of ops that are UB whenever they run"),
    "graph": ("programs:graph", _graph, "draw a graph of a function"),
    "homework": (
        "classroom:homework",
        _homework,
        "write seeded homework as a course folder for nbgrader",
    ),
    "book": ("classroom:book", _book, "write the lessons as static pages and as slides"),
    "link": ("programs:link", _link, "make a link that opens a program on a live site"),
    "install-kernel": (
        "classroom:install",
        _install,
        "register the kernel with a Jupyter in another environment",
    ),
    "doctor": ("doctor:doctor", _doctor, "say what is missing, and how to get it"),
}


class Parser(ArgumentParser):
    """It takes no abbreviation, for each would stop working once another flag began the same."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)

    def _print_message(self, message: str, file: Any = None) -> None:
        """argparse's own ignores a failure to write, such as a full disk."""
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


def _add_spec_flag(parser: ArgumentParser, flag: str, help: str) -> None:
    """It may be given several times, and its words add up."""
    parser.add_argument(flag, action=_Joined, default="", metavar="SPEC", help=help)


class _Joined(Action):
    def __call__(
        self, parser: object, namespace: Namespace, values: object, option_string: object = None
    ) -> None:
        setattr(namespace, self.dest, f"{getattr(namespace, self.dest)} {values}".strip())


def _add_jobs_flag(parser: ArgumentParser) -> None:
    help = "check so many functions or files at once; default: one for each core, up to 8"
    parser.add_argument("--jobs", type=int, metavar="N", help=help)


def _add_traits_flag(parser: ArgumentParser) -> None:
    _add_spec_flag(parser, "--traits", "change what ops declare, as in udiv=pure or mlir-22")


def _add_question_flags(parser: ArgumentParser) -> None:
    from ukernel.engines.judge.closed_world import ENGINES

    _add_spec_flag(parser, "--input", "choose inputs: x=3, x=0..7,poison, no-undef, no-poison")
    _add_spec_flag(
        parser, "--semantics", "a preset or settings, such as spirv or target:undef=frozen"
    )
    parser.add_argument(
        "--engine", choices=ENGINES, default="auto", help="run every execution, or ask the solver"
    )
    parser.add_argument(
        "--effort", type=float, default=1, metavar="N", help="multiply every budget by N"
    )
    parser.add_argument("--function", metavar="NAME", help="only this function")


def _add_view_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--narrow",
        type=int,
        metavar="BITS",
        help="use a look-alike whose arguments have so many bits",
    )
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each result")
