"""The steps of a pipeline, and the outcome of a hunt."""

from __future__ import annotations

from collections.abc import Sequence

from ukernel.hunter.search import Tally
from ukernel.notation.phrases import Word, amount, joined
from ukernel.views.document import Banner, Document, Paragraph

SIGNS = {"refines": "✓", "wrong": "✗", "unknown": "?"}


def blame_view(steps: Sequence[tuple[str, str]]) -> Document:
    """Given each pass with its own verdict, name the first wrong one, if there is a choice."""
    verdicts = [verdict for _, verdict in steps]
    if len(steps) < 2 or "wrong" not in verdicts:
        return []
    at = verdicts.index("wrong")
    known = " known to be" if "unknown" in verdicts[:at] else ""
    chain = joined(" → ", ([f"{name} {SIGNS[verdict]}"] for name, verdict in steps))
    opening = f"Step {at + 1} is the first{known} wrong: " if known else "The first wrong step is "
    return [Paragraph([opening, Word(steps[at][0], "code"), ". (", *chain, ")"])]


def hunt_banner(passes: Sequence[str], language: str, tally: Tally) -> Banner:
    who = passes[0] if len(passes) == 1 else "the pipeline"
    tried = f"Tried {amount(tally.tried, 'program')} in {language}"
    fired = f"{who} fired on {tally.fired:,}"
    if tally.found:
        shrunk = "Here is the first that it got wrong, shrunk."
        return Banner("bad", "Miscompilation found", [f"{tried}; {fired}. {shrunk}"])
    if not tally.fired:
        return Banner("open", "Nothing was tested", [f"{tried}, and {who} changed none of them."])
    sentences = [f"{tried}; {fired}."]
    if tally.undecided:
        sentences.append(f"Of those, {tally.undecided:,} could not be decided.")
    if tally.exhausted_size:
        size = amount(tally.exhausted_size, "op")
        sentences.append(f"They include all of the hunter's straight-line programs of {size}.")
    sentences.append("This is not a proof: another program may still go wrong.")
    return Banner("open", "No miscompilation found", [" ".join(sentences)])
