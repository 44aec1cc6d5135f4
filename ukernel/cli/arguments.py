"""The commands and their flags."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable

from ukernel.api.hunting import LANGUAGES
from ukernel.cli import check, hunt, lab, programs
from ukernel.engines.judge import ENGINES
from ukernel.passes import PASSES

_FILE = "a file of LLVM IR, MLIR or SPIR-V, or - for standard input"
_STATUS = "Exits with 2 on any error, else 1 on any wrong, else 3 on any unknown, else 0."


def parse_arguments(arguments: list[str]) -> Namespace:
    parser = ArgumentParser(
        prog="ukernel",
        description="See every behavior of LLVM IR or MLIR, and what a pass does to them.",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(
        name: str, run: Callable[[Namespace], int], help: str, epilog: str = ""
    ) -> ArgumentParser:
        added = commands.add_parser(
            name,
            help=help,
            description=help,
            epilog=epilog,
            formatter_class=RawDescriptionHelpFormatter,
        )
        added.set_defaults(command=run)
        return added

    each = command(
        "lab",
        lab.open_lessons,
        "copy the lessons, overwriting nothing, and open JupyterLab",
        "Arguments after -- go to JupyterLab.",
    )
    each.add_argument(
        "folder", nargs="?", default="ukernel-lessons", metavar="DIR", help="default: %(default)s"
    )

    each = command("run", programs.run, "show the behavior sets")
    each.add_argument("file", metavar="FILE", help=_FILE)
    _add_question_flags(each)
    _add_view_flags(each)

    each = command("check", check.check, "does the target refine the source?", _STATUS)
    each.add_argument(
        "source",
        metavar="FILE",
        help="a file with @src and @tgt, a folder of such files, or the source",
    )
    each.add_argument(
        "target",
        nargs="?",
        metavar="TARGET",
        help="a second file, with functions of the same names",
    )
    _add_question_flags(each)
    _add_view_flags(each)

    passes = "\n".join(
        f"  {name:{max(map(len, PASSES)) + 2}}{'' if p.sound else '(unsound) '}{p.summary}"
        for name, p in PASSES.items()
    )
    each = command(
        "opt",
        programs.optimize,
        "apply passes, and print the result",
        f"passes:\n{passes}\n\nWith --check: {_STATUS}",
    )
    each.add_argument("file", metavar="FILE", help=_FILE)
    each.add_argument(
        "-p",
        "--passes",
        dest="steps",
        action="append",
        type=programs.passes_step,
        metavar="PASSES",
        help="such as cse,licm",
    )
    each.add_argument(
        "--with",
        dest="steps",
        action="append",
        type=programs.tool_step,
        metavar="CMD",
        help="a real tool as the pass, such as 'mlir-opt --cse'",
    )
    each.add_argument("--check", action="store_true", help="judge every step, on standard error")
    _add_traits_flag(each)
    _add_question_flags(each)

    each = command(
        "hunt",
        hunt.hunt,
        "search small programs for one that passes miscompile",
        "Exits with 2 on any error, 1 if it finds one, 3 if the passes never fired, else 0.",
    )
    each.add_argument("passes", nargs="+", metavar="PASSES", help="such as cse,licm")
    each.add_argument("--programs", type=int, metavar="N", help="how many programs to try")
    each.add_argument("--language", choices=LANGUAGES, help="of the programs")
    each.add_argument("--seed", type=int, default=0, metavar="N", help="default: %(default)s")
    each.add_argument(
        "--input", action="append", default=[], metavar="SPEC", help="no-undef or no-poison"
    )
    each.add_argument("--semantics", metavar="SPEC", help="a preset or settings")
    _add_traits_flag(each)

    each = command("graph", programs.graph, "draw a graph of a function")
    each.add_argument("file", metavar="FILE", help=_FILE)
    each.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        help="an .svg or .dot file; without it, the graph is printed as text",
    )
    each.add_argument(
        "--kind",
        default="cfg",
        help="cfg (the default), dom, postdom, frontier, control, loops or regions",
    )
    each.add_argument("--function", metavar="NAME", help="the function to draw")

    each = command(
        "install-kernel", lab.install, "register the kernel with a Jupyter in another environment"
    )
    each.add_argument(
        "--prefix",
        metavar="DIR",
        help="that environment; default: the current user's Jupyter folder",
    )

    split = (
        arguments.index("--") if arguments[:1] == ["lab"] and "--" in arguments else len(arguments)
    )
    return parser.parse_args(
        arguments[:split] or ["--help"], Namespace(for_jupyter=arguments[split + 1 :])
    )


def _add_traits_flag(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--traits",
        action="append",
        default=[],
        metavar="SPEC",
        help="change what ops declare to the passes, as in udiv=pure or mlir-22",
    )


def _add_question_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--input",
        action="append",
        default=[],
        metavar="SPEC",
        help="choose inputs: x=3, x=0..7,poison, no-undef, no-poison",
    )
    parser.add_argument(
        "--semantics",
        metavar="SPEC",
        help="a preset or settings, such as spirv or target:undef=frozen",
    )
    parser.add_argument("--engine", choices=ENGINES, default="auto")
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
