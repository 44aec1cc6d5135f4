"""Two programs that differ in a few lines, written once: as a diff, with - or + before those."""

from inspect import cleandoc


def before(diff: str) -> str:
    return _side(diff, "-")


def after(diff: str) -> str:
    """What a pass makes of @src is called @tgt."""
    return _side(diff, "+").replace("@src(", "@tgt(")


def both(diff: str) -> str:
    return f"{before(diff)}\n\n{after(diff)}"


def _side(diff: str, sign: str) -> str:
    lines = [line for line in diff.split("\n") if line.lstrip()[:1] not in {"-", "+"} - {sign}]
    unmarked = (line.replace(sign, " ", 1) if line.lstrip()[:1] == sign else line for line in lines)
    return cleandoc("\n".join(unmarked))
