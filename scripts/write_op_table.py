"""Writes the table of ops in docs/language.md from their definitions."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path

from ukernel.dialects.common.fast_math import FAST_MATH
from ukernel.ir.registry import Definition, Language, definitions

PAGE = Path(__file__).parents[1] / "docs" / "language.md"
MARK = "<!-- `make docs` writes the rest of this page. -->\n"


def page() -> str:
    return PAGE.read_text("utf-8").partition(MARK)[0] + MARK + "".join(map(table, Language))


def table(language: Language) -> str:
    """A row for each meaning and set of flags."""
    rows: dict[tuple[str, str], list[str]] = defaultdict(list)
    for definition in definitions(language).values():
        rows[flags(definition), summary(definition)].append(f"`{definition.spelling}`")
    lines = sorted(f"| {', '.join(ops)} | {row[0]} | {row[1]} |" for row, ops in rows.items())
    return "\n".join(
        [f"\n### {language.value}\n", "| Op | Flags | Meaning |", "|---|---|---|", *lines, ""]
    )


def flags(definition: Definition) -> str:
    fast = set(FAST_MATH.split())
    is_fast = fast.issubset(definition.flags)
    own = [f"`{flag}`" for flag in sorted(definition.flags) if not (is_fast and flag in fast)]
    return " ".join(own + ["fast-math"] * is_fast)


def summary(definition: Definition) -> str:
    paragraph = " ".join(definition.meaning.summary.partition("\n\n")[0].split())
    # Markdown would read these as markup, except between backquotes.
    return re.sub(
        r"`[^`]*`|[|*<\[]",
        lambda match: match[0].replace("|", "\\|") if match[0][0] == "`" else f"\\{match[0]}",
        paragraph,
    )


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")
