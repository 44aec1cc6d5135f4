"""Text whose words say what they are, so that a view can draw each kind in its own way."""

from collections.abc import Iterable, Sequence

from ukernel.records import record


@record
class Word:
    """A piece of a phrase. `kind` tells a view how to draw it, as "poison" or "note" do."""

    text: str
    kind: str
    # It differs from what stands in its place in a result beside it.
    is_marked: bool = False


Phrase = Sequence[str | Word]


def plain(phrase: Phrase) -> str:
    return "".join(part if isinstance(part, str) else part.text for part in phrase)


def joined(separator: str, phrases: Iterable[Phrase]) -> Phrase:
    return [part for phrase in phrases for part in (separator, *phrase)][1:]


def amount(count: int, noun: str = "") -> str:
    """A count that is easy to read however large, with its noun."""
    if count < 10**6:
        digits = f"{count:,}"
    elif count.bit_count() == 1:
        digits = f"2^{count.bit_length() - 1}"
    else:
        digits = f"{count:,}" if count < 10**12 else f"over 2^{count.bit_length() - 1}"
    return f"{digits} {noun}{'' if count == 1 else 's'}" if noun else digits
