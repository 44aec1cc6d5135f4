"""Several semantics at once: one program under each, and transformations against each."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ukernel.api.checking import check
from ukernel.api.program import Program
from ukernel.api.reports import Report
from ukernel.engines.budget import progress
from ukernel.inputs.choices import InputChoice
from ukernel.ir.errors import InvalidRequest, require_type
from ukernel.phrases import Word
from ukernel.semantics.settings import Semantics
from ukernel.views.differences import side_by_side
from ukernel.views.document import (
    Cell,
    Document,
    Paragraph,
    Table,
    VerdictCell,
    VerdictGrid,
)
from ukernel.views.drawn import Drawn, Page
from ukernel.views.words import caveats, settings_by_place, settings_of

# Past this many wrong cells, each opens its sentence but not its story.
_MOST_STORIES = 14


class SoundnessTable(Drawn, Mapping[tuple[str, str], Report]):
    """The report for each transformation and semantics: `table["unswitch", "branch=either"]`."""

    def __init__(self, rows: Mapping[str, list[Report]], semantics: list[Semantics | str]) -> None:
        self._rows = rows
        self._semantics = semantics
        self._titles = list(map(_column_title, semantics))

    def __getitem__(self, cell: tuple[str, str]) -> Report:
        match cell:
            case (name, semantics) if _column_title(semantics) in self._titles:
                return self._rows[name][self._titles.index(_column_title(semantics))]
        raise KeyError(cell)

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return ((name, title) for name in self._rows for title in self._titles)

    def __len__(self) -> int:
        return len(self._rows) * len(self._titles)

    def _draw(self) -> Document:
        tells_stories = sum(report.verdict == "wrong" for report in self.values()) <= _MOST_STORIES

        def cell(report: Report) -> VerdictCell:
            example = report.counterexample
            story = example._document if example and tells_stories else []
            reason = [Paragraph(report._reason_phrase), *caveats(Semantics(), report.rests_on)]
            return VerdictCell(str(report.verdict), [*reason, *story])

        rows = [(name, list(map(cell, reports))) for name, reports in self._rows.items()]
        legend = list(map(_legend, self._titles, map(self._in_words, self._semantics)))
        hint = Paragraph(["Open a verdict to see its reason."], "note")
        # What one verdict rests on is told with that verdict.
        shared = [n for report in self.values() for n in report._notes if n not in report.rests_on]
        notes = caveats(Semantics(), shared)
        return [*notes, VerdictGrid(self._titles, rows), hint, Table(["", ""], legend)]

    def _in_words(self, given: Semantics | str) -> str:
        """A column's settings: for each side, or else for each language, or else for both.

        It takes the first of these under which each place has just one semantics in all rows.
        """
        sides = [
            (program.language, side, program._semantics(given, side))
            for report in self.values()
            for side, program in (("source", report.source), ("target", report.target))
        ]
        for places in (
            [(f"the {side}", semantics) for _, side, semantics in sides],
            [(language, semantics) for language, _, semantics in sides],
            [(f"a {side} in {language}", semantics) for language, side, semantics in sides],
        ):
            if len(dict(places)) == len(set(places)):
                break
        are_alike = len({semantics for _, semantics in places}) == 1
        return settings_of(places[0][1]) if are_alike else settings_by_place(dict(places))


def soundness_table(
    transformations: Mapping[str, Program | tuple[Program, Program]],
    semantics: Iterable[Semantics | str],
    *,
    inputs: InputChoice = None,
    engine: str = "auto",
    effort: float = 1,
) -> SoundnessTable:
    """Check each transformation under each semantics.

    A transformation is a program with @src and @tgt, or a source and a target.
    """
    if not isinstance(transformations, Mapping) or not transformations:
        raise InvalidRequest("a table needs a dict of transformations, by name.")
    rows = {str(name): (*sides_of(given), inputs) for name, given in transformations.items()}
    return filled_table(rows, semantics, engine, effort)


def sides_of(given: object) -> tuple[Program, Program | None]:
    match given:
        case Program():
            return given, None
        case (Program() as source, Program() as target):
            return source, target
    raise InvalidRequest(
        "a transformation is a program with @src and @tgt, or two programs (use ukernel.parse)."
    )


def filled_table(
    rows: Mapping[str, tuple[Program, Program | None, InputChoice]],
    semantics: Iterable[Semantics | str],
    engine: str,
    effort: float,
) -> SoundnessTable:
    """Each row has a source, a target and inputs of its own."""
    columns, reports = _columns(semantics), {}
    for done, (name, (source, target, inputs)) in enumerate(rows.items(), 1):
        reports[name] = [
            check(source, target, inputs=inputs, semantics=each, engine=engine, effort=effort)
            for each in columns
        ]
        progress.get()("Filling the table", done / len(rows))
    return SoundnessTable(reports, columns)


def compare_semantics(
    program: Program,
    semantics: Iterable[Semantics | str],
    *,
    inputs: InputChoice = None,
    engine: str = "auto",
    effort: float = 1,
) -> Drawn:
    """A picture of the program's behaviors under each semantics, side by side."""
    require_type(program, Program, "this takes a program (use ukernel.parse)")
    columns = _columns(semantics)
    each = [program.behaviors(inputs, semantics=s, engine=engine, effort=effort) for s in columns]
    titles = (f"Under {_column_title(column)}" for column in columns)
    return Page([side_by_side([(t, b._document) for t, b in zip(titles, each, strict=True)])])


def _columns(semantics: Iterable[Semantics | str]) -> list[Semantics | str]:
    is_several = isinstance(semantics, Iterable) and not isinstance(semantics, str)
    columns: list[Any] = [*semantics] if is_several else [semantics]
    if not columns:
        raise InvalidRequest("name the semantics to compare, such as default and branch=either.")
    return columns


def _column_title(given: Semantics | str) -> str:
    return str(given or "").strip() or "default"


def _legend(title: str, settings: str) -> list[Cell]:
    """A row that says what a column's title stands for."""
    usual = "as in LLVM and MLIR today"
    if "provenance" in title:
        usual = "our default, where LLVM has not settled"
    return [[[Word(title, "code")]], [[Word(settings or usual, "note")]]]
