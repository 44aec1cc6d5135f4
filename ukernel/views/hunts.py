"""What a hunt found, or else how much it tried and what it left untested."""

from collections.abc import Sequence

from ukernel.hunter.diagnosis import Coverage, SourceLine
from ukernel.hunter.oracle import Outcome
from ukernel.hunter.search import Tally
from ukernel.phrases import Word, amount
from ukernel.views.document import Banner, Cell, CodeLine, Document, Fold, Listing, Paragraph, prose

_MOST_REASONS = 6


def _tried(language: str, tally: Tally) -> str:
    return f"Tried {amount(tally.tried, 'different program')} in {language}"


def found_banner(who: str, language: str, tally: Tally) -> Banner:
    words = f"{_tried(language, tally)}. Here is the first that {who} got wrong, shrunk."
    return Banner("bad", "Miscompilation found", [words])


def fruitless_view(
    who: str, language: str, tally: Tally, coverage: Coverage, notes: Sequence[str]
) -> Document:
    """`notes` say which ops were written, or could not be."""
    if tally.fired:
        lines = f"Of its {amount(coverage.total, 'line')}, {coverage.ran} ran."
        lines += " The others were not tested." * (coverage.ran < coverage.total)
        words = f"{_tried(language, tally)}. {_evidence(who, tally)} {lines} This is not a proof: "
        banner = Banner(
            "open", "No miscompilation found", [words + "another program may still go wrong."]
        )
    else:
        words = f"{_tried(language, tally)}, and {who} changed none of them."
        banner = Banner("open", "Nothing was tested", [words])
    reasons = coverage.reasons[:_MOST_REASONS]
    if not tally.fired and not reasons and coverage.listings and coverage.ran == coverage.total:
        reasons = ["All of its lines ran. A rewrite changes an op only if it returns a value."]
    return [banner, *(Paragraph(prose(each)) for each in (*reasons, *notes)), *_listings(coverage)]


def _evidence(who: str, tally: Tally) -> str:
    """Most programs on which a pass fires are near copies, so say how many really differ."""
    widths = sorted(tally.widths)
    span = f"i{widths[0]}" + f" to i{widths[-1]}" * (len(widths) > 1)
    sentences = [
        f"{who} fired on {tally.fired:,}, which are {amount(len(tally.shapes), 'shape')} of "
        f"program with various operands and flags, on {span}."
    ]
    doubts = {
        Outcome.SAMPLED: "had only some inputs checked",
        Outcome.VACUOUS: "had UB to begin with",
        Outcome.UNDECIDED: "could not be decided",
    }
    counts = [f"{n:,} {words}" for each, words in doubts.items() if (n := tally.outcomes[each])]
    return " ".join(sentences + [f"Of those, {', '.join(counts)}."] * bool(counts))


def _listings(coverage: Coverage) -> Document:
    """The learner's functions, with a mark on each line that ran, and on each that did not."""
    notes: dict[bool | None, Cell] = {
        True: [[Word("ran", "note")]],
        False: [["never ran"]],
        None: [],
    }

    def shown(line: SourceLine) -> CodeLine:
        mark = "culprit" if line.has_run is False else ""
        return CodeLine(line.text, line.number, mark, notes[line.has_run])

    listings: Document = [Listing([*map(shown, lines)]) for lines in coverage.listings]
    is_all = listings and coverage.ran == coverage.total
    return [Fold("The lines that ran", listings)] if is_all else listings
