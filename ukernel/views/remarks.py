"""What the passes said of their work."""

from __future__ import annotations

from collections.abc import Sequence

from ukernel.ir.remarks import Remark
from ukernel.notation.phrases import Phrase, amount
from ukernel.views.document import Document, Paragraph

_MOST_OF_A_KIND = 5


def remarks_view(remarks: Sequence[Remark]) -> Document:
    several = len({remark.pass_name for remark in remarks}) > 1
    lines: list[Phrase] = []
    for done in (True, False):
        alike = [remark for remark in remarks if remark.done is done]
        for remark in alike[:_MOST_OF_A_KIND]:
            # A later pass's lines are those of a program that is not shown.
            line = f"line {remark.line}" if remark.line else ""
            where = remark.pass_name if several else line
            lines.append(["• " if done else "◦ ", f"{where}: " if where else "", f"{remark.text}."])
        if rest := alike[_MOST_OF_A_KIND:]:
            lines.append([f"… and {amount(len(rest), 'more change' if done else 'more refusal')}."])
    return [Paragraph(line, "note") for line in lines]
