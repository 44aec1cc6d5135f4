"""The behaviors of one function: a picture of input against outcome, and a table."""

from collections.abc import Iterator

from ukernel.engines.enumerator.arrays import Array, distinct
from ukernel.engines.findings import BehaviorSet
from ukernel.engines.judge.survey import Survey
from ukernel.inputs.arguments import CompoundArgument
from ukernel.inputs.domain import Input
from ukernel.inputs.notation import Notation
from ukernel.inputs.samples import telling_input
from ukernel.ir.types import IntegerType, Shaped, Type
from ukernel.phrases import Phrase, Word, amount, plain
from ukernel.semantics.behaviors import RunsForever
from ukernel.semantics.values import scalars_of
from ukernel.views import advice, words
from ukernel.views.document import (
    Cell,
    CodeLine,
    Document,
    Grids,
    Listing,
    Mosaic,
    Paragraph,
    Part,
    Table,
)
from ukernel.views.grids import input_grids, is_grid, result_grids
from ukernel.views.input_groups import InputGroups
from ukernel.views.outcome_maps import is_told_by_tile, kind_of, outcome_map

_MOST_GROUPS = 16
_MOST_GROUPS_UNDER_A_PICTURE = 6
_EXAMPLES = 3
_MOST_LINES = 60
_KINDS = ["number", "choice", "undef", "poison", "abort", "endless", "ub", "unknown"]


def behaviors_view(survey: Survey, condition: str = "") -> Document:
    function, sets = survey.executable.function, survey.table.sets_in_use
    parts: list[Part] = []
    if not survey.domain.arguments:
        parts += set_view(sets[0], Notation(survey.domain.signed), f"{function} has", condition)
    else:
        picture = outcome_map(survey)
        title = [
            f"Behaviors of {function} on {_coverage(survey)}{condition}",
            *InputGroups(survey).fixed,
        ]
        table = Table(["Input", "Behaviors"], list(_rows(survey, picture)))
        parts += [Paragraph(title, "heading"), *picture, table]
        parts += _drawn_example(survey)
    if survey.is_sample:
        parts.append(Paragraph([_beyond_the_sample(survey)], "note"))
    limits = dict.fromkeys(behaviors.limit for behaviors in sets)
    return parts + [
        Paragraph([words.limit_sentences(limit)], "caveat") for limit in limits if limit
    ]


def set_view(
    behaviors: BehaviorSet, notation: Notation, subject: str, condition: str = ""
) -> Document:
    count = amount(behaviors.count, "behavior")
    if not behaviors.is_exact:
        is_lower_bound = behaviors and not behaviors.inexact
        count = f"at least {count}" if is_lower_bound else "behaviors that are not known exactly"
    lines = words.set_lines(behaviors, notation, sizes=False)
    heading = Paragraph([f"{subject} {count}{condition}"], "heading")
    table = Table([""], [[[line]] for line in lines])
    return [heading, table, *_drawn(behaviors, notation), *_printed(behaviors)]


def _printed(behaviors: BehaviorSet) -> Document:
    """Several lines of output are easier to read as a terminal shows them."""
    texts = {behavior.stdout for behavior in behaviors}
    lines = texts.pop().removesuffix("\n").split("\n") if len(texts) == 1 else []
    if len(lines) < 2 or any(isinstance(each.ending, RunsForever) for each in behaviors):
        return []
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 10 : -10] = [f"… {amount(len(lines) - _MOST_LINES, 'more line')} …"]
    shown = ("".join(c if c.isprintable() else "·" for c in line.expandtabs()) for line in lines)
    listing = Listing([CodeLine(line, language="text") for line in shown])
    return [Paragraph(["Its output:"], "note"), listing]


def _drawn(behaviors: BehaviorSet, notation: Notation) -> Document:
    is_single = behaviors.is_exact and len(behaviors) == 1
    return result_grids(next(iter(behaviors)), notation) if is_single else []


def _drawn_example(survey: Survey) -> Document:
    """Rows and columns are hard to see in a table, so one input is drawn with its result."""
    if survey.domain.is_scalar and not any(map(_has_rows, survey.executable.function.result_types)):
        return []
    notation, table = Notation(survey.domain.signed), survey.table
    input = telling_input(survey.shown)
    behaviors = table.at(input)
    drawn = [*input_grids(input, notation), *(_drawn(behaviors, notation) if behaviors else ())]
    grids = [grid for part in drawn if isinstance(part, Grids) for grid in part.grids]
    if not any(len(grid.rows) > 1 for grid in grids):
        return []
    rest = Input((name, value) for name, value in input.items() if not is_grid(value))
    example = ["For example", *([", with ", *notation.input(rest)] if rest else []), ":"]
    return [*([Paragraph(example, "note")] if survey.domain.size > 1 else []), Grids(grids)]


def _has_rows(type: Type) -> bool:
    return isinstance(type, Shaped) and len(type.shape) > 1


def _coverage(survey: Survey) -> str:
    domain = survey.domain
    inputs = amount(domain.size, "chosen input" if domain.chosen_by_user else "input")
    if domain.is_open:
        return f"a sample of {amount(survey.shown.size, 'input')} with small shapes"
    if survey.is_sample:
        return f"a sample of {amount(survey.shown.size, 'input')}, out of {amount(domain.size)}"
    return inputs if domain.size == 1 else f"all {inputs}"


def _beyond_the_sample(survey: Survey) -> str:
    if any(script.runs_out for script in survey.domain.scripts):
        example = advice.current.choose_inputs.format(advice.current.stdin)
        return f"To run it on a text of your own, use {example}."
    widest = max(survey.domain.arguments, key=lambda argument: argument.size)
    some = "0..7" if isinstance(widest.type, IntegerType) else "0.5,2"
    if isinstance(widest, CompoundArgument):
        first = telling_input(survey.domain)[widest.name]
        some = Notation().argument(first).text if len(scalars_of(first)) <= 6 else "[1, 2, …]"
    example = advice.current.choose_inputs.format(f"{widest.name}={some}")
    choose = f"To see other inputs, choose them, as with {example}."
    if type(widest.type) is not IntegerType or widest.width <= 4:
        return choose
    narrow = f"To see every input of a look-alike on fewer bits, use {advice.current.narrow}."
    return f"{choose} {narrow}"


def _rows(survey: Survey, picture: Document) -> Iterator[list[Cell]]:
    table, inputs = survey.table, InputGroups(survey)
    keys = [(words.exact_key(s), s.limit, s.inexact) for s in table.sets]
    # A row for each distinct set. If that gives too many rows, ignore the exact numbers.
    groups = inputs.gather(table.index, keys)
    if len(groups) > (_MOST_GROUPS_UNDER_A_PICTURE if picture else _MOST_GROUPS):
        outlines = [(words.outline_key(s), s.limit, s.inexact) for s in table.sets]
        groups = inputs.gather(table.index, outlines)
    if len(survey.domain.arguments) > 1:
        groups.sort(
            key=lambda members: _KINDS.index(kind_of(table.sets[table.index.ravel()[members[0]]]))
        )
    for members in groups[:_MOST_GROUPS]:
        first, *others = distinct(table.index.ravel()[members])
        behaviors = table.sets[first]
        if all(keys[other] == keys[first] for other in others):
            yield [inputs.describe(members), words.set_lines(behaviors, inputs.notation)]
            continue
        # Tiles spell out plain numbers, so those need no examples.
        is_told = any(isinstance(part, Mosaic) for part in picture) and is_told_by_tile(behaviors)
        examples = _examples(members, inputs, 0 if is_told or inputs.are_long else _EXAMPLES)
        yield [
            inputs.describe(members),
            [*words.outline_lines(behaviors), *examples, *words.doubts(behaviors)],
        ]
    if rest := sum(map(len, groups[_MOST_GROUPS:])):
        yield [[[Word(f"… and {amount(rest, 'more input')}", "note")]], []]


def _examples(members: Array, inputs: InputGroups, count: int) -> Iterator[Phrase]:
    table, notation = inputs.survey.table, inputs.notation
    for _ in range(count):
        if not len(members):
            return
        index = inputs.simplest(members)
        places = table.index.ravel()
        members = members[places[members] != places[index]]
        first, *more = words.behavior_lines(table.sets[places[index]], notation) or [[]]
        given = plain(notation.input(inputs.input(index)))
        others = [Word(" or …", "note")] if more else []
        yield [Word(f"e.g. for {given}: ", "note"), *first, *others]
