"""What is public stays, and nothing becomes public by accident."""

import inspect
import re
from contextlib import suppress
from pathlib import Path

import ukernel
import ukernel.course
import ukernel.hub
import ukernel.kernel.commands
import ukernel.teaching
from ukernel.api.editor import Builder, Editor
from ukernel.cli import main
from ukernel.course.catalog import EXERCISES
from ukernel.ir import trait_overrides
from ukernel.kernel.command import COMMANDS
from ukernel.passes import PASSES
from ukernel.semantics import settings

ROOT = Path(__file__).parents[2]
MANUAL = "".join(page.read_text("utf-8") for page in (ROOT / "docs").glob("*.md"))
PACKAGES = (ukernel, ukernel.course, ukernel.hub, ukernel.teaching)


def with_parameters(name, thing):
    yield name
    if inspect.isfunction(thing):
        for each in inspect.signature(thing).parameters.values():
            if each.name != "self" and each.kind in (each.KEYWORD_ONLY, each.POSITIONAL_OR_KEYWORD):
                yield f"{name}({each.name})"


def members(cls):
    """The classes of the inner layers have more than the manual makes public."""
    is_outer = cls.__module__.startswith(("ukernel.api", "ukernel.course"))
    return [name for name in vars(cls) if is_outer and name[0] != "_" and name != "semantics"]


def python_names():
    named = {f"{p.__name__}.{name}": getattr(p, name) for p in PACKAGES for name in p.__all__}
    for name, thing in (named | {"build": Builder, "function": Editor}).items():
        yield from with_parameters(name, thing)
        for member in members(thing) if inspect.isclass(thing) else ():
            yield from with_parameters(f"{name}.{member}", vars(thing)[member])


def commands(capsys):
    def help_on(*words):
        with suppress(SystemExit):
            main([*words, "--help"])
        return capsys.readouterr().out

    for command in ["", *re.findall(r"^    ([a-z-]+)\s", help_on(), re.MULTILINE)]:
        options = help_on(*command.split()).partition("options:")[2].partition("\n\n")[0]
        for flag in ["", *re.findall(r"(?:^  |, )(--?[a-z-]+)", options, re.MULTILINE)]:
            if flag not in ("-h", "--help"):
                yield " ".join(["ukernel", *filter(None, [command, flag])])
    for name, command in COMMANDS.items():
        yield from (f"{name} {option}".strip() for option in ["", *command.options])


def words():
    choices = [f"{name}={each}" for name, some in settings.CHOICES.items() for each in some]
    for kind, names in {
        "pass": PASSES,
        "traits": [*trait_overrides.CLAIMS, *trait_overrides.PRESETS],
        "semantics": [*choices, *settings.PRESETS],
        "exercise": EXERCISES,
    }.items():
        yield from (f"{kind} {name}" for name in names)


def test_the_public_names_are_those_that_are_listed(capsys):
    listed = set(Path(__file__).with_name("public.txt").read_text("utf-8").splitlines())
    found = {*python_names(), *commands(capsys), *words()}
    assert listed - found == set(), "These are public, and must go on working."
    assert found - listed == set(), "Add these to public.txt, or make them private."


def test_the_manual_names_all_that_is_public(capsys):
    names = [name for name in python_names() if "(" not in name]
    last_words = {re.split("[ .]", name)[-1] for name in [*names, *commands(capsys)]}
    missing = {word for word in last_words if not re.search(rf"(?<!\w){word}(?!\w)", MANUAL)}
    assert missing <= {verdict.name for verdict in ukernel.Verdict}
