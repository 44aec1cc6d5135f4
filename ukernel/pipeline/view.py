"""A pipeline as a document: the outcomes side by side, the steps that matter, and all the rest."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from ukernel.engines.findings import BehaviorSet
from ukernel.inputs.notation import Notation
from ukernel.ir.errors import source_of
from ukernel.phrases import Phrase, Word, amount, joined, plain
from ukernel.pipeline.diff import diff_view
from ukernel.pipeline.glossary import purpose_of
from ukernel.pipeline.losses import Feature, lost_between
from ukernel.pipeline.stages import Stage
from ukernel.pipeline.steps import JudgedStep, Judgment
from ukernel.pipeline.story import Case, Outcome, Turn
from ukernel.records import record
from ukernel.semantics.behaviors import UndefinedBehavior, because, reason_of
from ukernel.views.contrast import idle_buffers
from ukernel.views.document import (
    Banner,
    Cell,
    CodeLine,
    Document,
    Fold,
    Listing,
    Paragraph,
    Part,
    SideBySide,
    Table,
    prose,
)
from ukernel.views.style import sign_of
from ukernel.views.words import set_lines

_MOST_LOSSES = 4
_MOST_DOUBTS = 3
_MOST_WRONG = 2
_UB_ALLOWS = (
    "An execution that has UB may do anything, so the optimizer assumes that there is none."
)
_POISON_ALLOWS = "The result is poison, and the optimizer may put any value in its place."
_CHOICE_ALLOWS = "The program has several behaviors, and the optimizer may keep just some of them."


def title_of(step: JudgedStep) -> str:
    functions = step.after.dump.functions
    return f"{step.name} on {', '.join(functions)}" if functions else step.name


def reason_for(step: JudgedStep) -> Phrase:
    """The verdict in sentences, function by function."""
    if not step.judgments:
        return ["It changes nothing that can be called from outside the module."]
    said = (judgment for judgment in step.judgments if judgment.verdict == step.verdict)
    return joined(" ", map(_said_of, said))


def _said_of(judgment: Judgment) -> Phrase:
    return [f"For @{judgment.symbol}: " if judgment.symbol else "", *judgment.reason]


def notation_for(case: Case) -> Notation:
    idle = idle_buffers(case.domain, case.input).values()
    return Notation(case.domain.signed, idle=frozenset(each.contents for each in idle))


def call_of(case: Case) -> Phrase:
    input = notation_for(case).input(case.input)
    return [Word(case.function, "code"), *([" with ", *input] if input else [])]


def outcome_lines(case: Case, outcome: Outcome) -> Cell:
    if outcome.trouble:
        return [[Word("unknown", "unknown"), " ", Word(f"({outcome.trouble})", "note")]]
    return set_lines(outcome.behaviors, notation_for(case))


def _has_ub(behaviors: BehaviorSet) -> bool:
    endings = (each.ending for each in behaviors)
    return any(isinstance(e, UndefinedBehavior) and not e.after_noreturn for e in endings)


def fault_of(case: Case) -> str:
    """What is undefined about the unoptimized program, if anything is."""
    return "; ".join(map(because, case.first.causes[:2]))


def _listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def losses_sentence(lost: Sequence[Feature]) -> str:
    named = [
        f"the {each.noun} on line {each.line}" if each.line else f"a {each.noun}"
        for each in lost[:_MOST_LOSSES]
    ]
    named += [f"{len(lost) - _MOST_LOSSES} more"] * (len(lost) > _MOST_LOSSES)
    return f"It removes {_listed(named)}." if named else ""


def effect_of(case: Case, turn: Turn) -> str:
    """What the step does about the case's UB, in a sentence or two."""
    before, after = turn.before.behaviors, turn.after.behaviors
    if turn.late_test:
        return (
            f"{losses_sentence([turn.late_test])} That test comes too late: whenever it would "
            "catch something, the program has already had UB."
        )
    if not turn.changes_behavior:
        is_explicit = any(op.name == "unreachable" for op in turn.after.culprits)
        effect = "The UB stays, in another form."
        if is_explicit:
            effect = "It finds that UB is certain, and so cuts the code off with `unreachable`."
    elif _has_ub(before) and not _has_ub(after):
        effect = "Where there was UB, there is now an answer."
    elif not _has_ub(before):
        effect = "Of the outcomes that were allowed, it picks fewer."
        if turn.before.causes and not turn.after.causes:
            effect = "Where there was poison, there is now a number."
    else:
        ours, theirs = (max(len(each.events) for each in side) for side in (before, after))
        effect = "The UB now comes earlier." if theirs < ours else "The UB now comes later."
        effect = "The UB stays, but what comes before it changes." if ours == theirs else effect
    return f"{losses_sentence(turn.lost)} {effect}".strip()


def _right_for(case: Case) -> Phrase:
    first = case.first
    if not first.causes:
        return [_CHOICE_ALLOWS]
    rule = _UB_ALLOWS if _has_ub(first.behaviors) else _POISON_ALLOWS
    return [*prose(f"{fault_of(case)}."), f" {rule}"]


@record(eq=False)
class PipelineView:
    level: str
    start: Stage
    steps: Sequence[JudgedStep]
    cases: Sequence[Case]
    # How many more steps changed only names, metadata or form.
    idle_steps: int
    caveats: Document

    @cached_property
    def turns(self) -> dict[int, tuple[Case, Turn]]:
        """By the number of their steps. The first is the one to point at."""
        found: dict[int, tuple[Case, Turn]] = {}
        for case in self.cases:
            for turn in case.turns:
                found.setdefault(turn.step.number, (case, turn))
        return found

    def document(self, *, is_unfolded: bool = False) -> Document:
        """Plain text cannot open a fold, and so has the table of steps in full."""
        wrong = [step for step in self.steps if step.verdict == "wrong"]
        wrong.sort(key=is_known_flaw)
        parts: list[Part] = [*map(self._accusation, wrong[:_MOST_WRONG])]
        if not wrong or is_known_flaw(wrong[0]):
            parts.insert(0, self.banner)
        parts += [*self.caveats, *self._doubts(), *self.outcomes(), *self._source()]
        for step in wrong[:1]:
            shown = self.step_view(step, has_verdict=False)
            parts += [Fold(self._heading(step), shown[1:])] if is_known_flaw(step) else shown
        for at, (_, turn) in enumerate(self.turns.values()):
            shown = self.step_view(turn.step, has_verdict=False)
            is_open = at == 0 or is_unfolded
            parts += shown if is_open else [Fold(self._heading(turn.step), shown[1:])]
        if not self.steps:
            return parts
        title, table = f"All {amount(len(self.steps), 'step')}", self.table()
        return [
            *parts,
            *([Paragraph([title], "heading"), *table] if is_unfolded else [Fold(title, table)]),
        ]

    def overview(self) -> Document:
        return [self.banner, *self.caveats, *self.outcomes(), *self._source(), *self.table()]

    @property
    def banner(self) -> Banner:
        tally = f" {self.tally}"
        for case, turn in self.turns.values():
            step = f"step {turn.step.number}, {turn.step.name}"
            headline = f"{self.level} changes what {case.function} does, in {step}"
            if not turn.changes_behavior:
                headline = f"{self.level} takes advantage of undefined behavior, in {step}"
            if not case.first.causes:
                return Banner("good", headline, [_CHOICE_ALLOWS, tally])
            what = "undefined behavior" if _has_ub(case.first.behaviors) else "poison"
            why = [f"It may, because of {what} in ", *call_of(case), ": "]
            return Banner("alert", headline, [*why, *prose(f"{fault_of(case)}."), tally])
        for case in self.cases:
            if case.first.causes and case.last.is_known:
                what = "undefined behavior" if _has_ub(case.first.behaviors) else "poison"
                where = [*call_of(case), ": ", *prose(f"{fault_of(case)}.")]
                luck = " No step takes advantage of that here, but another compiler may."
                return Banner(
                    "alert",
                    f"{self.level} leaves the {what} as it is",
                    ["In ", *where, luck, tally],
                )
        if not self.steps:
            return Banner("good", f"{self.level} changes nothing", ["No pass finds work to do."])
        if any(step.verdict != "refines" for step in self.steps) and not self._is_kept:
            return Banner(
                "open", f"No step of {self.level} was seen to change an outcome", [self.tally]
            )
        if self._is_kept:
            return Banner(
                "good", f"{self.level} keeps what {self.cases[0].function} does", [self.tally]
            )
        search = " No input was found on which the outcome changes."
        return Banner("good", f"Every step of {self.level} refines", [self.tally, search])

    @property
    def _is_kept(self) -> bool:
        """Whether there is only the one run, and it comes out the same."""
        case = self.cases[0]
        are_known = case.first.is_known and case.last.is_known
        return len(self.cases) == 1 and not case.input and are_known

    @property
    def tally(self) -> str:
        verdicts = [step.verdict for step in self.steps]
        count, right = len(verdicts), verdicts.count("refines")
        if right == count:
            return {0: "", 1: "Its one step refines."}.get(count, f"All {count} steps refine.")
        wrong, unknown = verdicts.count("wrong"), verdicts.count("unknown")
        parts = [f"{right} refine{'s' * (right == 1)}"] * bool(right)
        parts += [f"{wrong} {'is' if wrong == 1 else 'are'} wrong as IR"] * bool(wrong)
        parts += [f"{unknown} could not be judged"] * bool(unknown)
        return f"Of {amount(count, 'step')}, {_listed(parts)}."

    def _accusation(self, step: JudgedStep) -> Banner:
        headline = f"Step {step.number}, {title_of(step)}, is wrong"
        if is_known_flaw(step):
            return Banner("open", f"{headline} as IR, but not for C", _said_of(step.judgments[0]))
        return Banner("bad", headline, [*_said_of(step.judgments[0]), f" {self.tally}"])

    def _doubts(self) -> Iterator[Paragraph]:
        """The steps that could not be judged, by their reasons."""
        alike: dict[str, list[str]] = {}
        for step in (step for step in self.steps if step.verdict == "unknown"):
            alike.setdefault(plain(_said_of(step.judgments[0])), []).append(str(step.number))
        for reason, numbers in list(alike.items())[:_MOST_DOUBTS]:
            which = f"Step{'s' * (len(numbers) > 1)} {_listed(numbers)} could not be judged. "
            yield Paragraph([which, reason], "caveat")

    def outcomes(self, number: int | None = None) -> Document:
        """The two ends side by side, or with a number the two sides of that step."""
        ends = (0, len(self.steps)) if number is None else (number - 1, number)
        titles = ["Unoptimized", f"After {self.level}"] if number is None else ["Before", "After"]
        rows = [
            [[call_of(case)], *(outcome_lines(case, case.after(end)) for end in ends)]
            for case in self.cases
        ]
        return _compared(titles, rows, is_named=bool(self.cases[1:] or self.cases[0].input))

    def _source(self) -> Document:
        """The lines of C that the story is about."""
        notes: dict[int, list[Phrase]] = {}
        marks, files = dict[int, str](), []
        for case in self.cases:
            for root in (cause.origin or cause for cause in case.first.causes):
                if (place := source_of(root)) and place.file.text and place.line:
                    files.append(place.file)
                    marks[place.line] = "culprit"
                    notes.setdefault(place.line, []).append(prose(reason_of(root)))
        for number, (_, turn) in sorted(self.turns.items()):
            for lost in (lost for lost in turn.lost[:_MOST_LOSSES] if lost.line):
                assert lost.line is not None
                marks.setdefault(lost.line, "removed")
                note = Word(f"step {number} removes the {lost.noun}", "note")
                notes.setdefault(lost.line, []).append([note])
        if not files:
            return []
        return [
            Listing(
                [
                    CodeLine(files[0].line(at).strip(), at, marks[at], _unique(notes[at]))
                    for at in sorted(marks)
                ]
            )
        ]

    def _heading(self, step: JudgedStep) -> str:
        return f"Step {step.number} of {len(self.steps)}: {title_of(step)}"

    def step_view(self, step: JudgedStep, *, has_verdict: bool = True) -> Document:
        """A heading, what the step does and why it may, and its diff."""
        parts: list[Part] = [Paragraph([self._heading(step)], "heading")]
        parts += [Paragraph([purpose], "note") for purpose in [purpose_of(step.name)] if purpose]
        if has_verdict:
            verdict = Word(f"{sign_of(step.verdict)} {step.verdict}", "number")
            parts.append(Paragraph([verdict, " ", *reason_for(step)]))
        names, notes = set(step.changed), dict[int, Phrase]()
        if step.number in self.turns:
            case, turn = self.turns[step.number]
            parts.append(Paragraph(prose(effect_of(case, turn))))
            row = [[call_of(case)], *(outcome_lines(case, o) for o in (turn.before, turn.after))]
            is_news = turn.changes_behavior or turn.before.faults != turn.after.faults
            parts += _compared(["Before", "After"], [row], is_named=bool(case.input)) * is_news
            notes = _culprit_notes(case, step)
        elif has_verdict:
            parts += [Paragraph([lost]) for lost in [losses_sentence(_lost_in(step))] if lost]
        parts += diff_view(step.before, step.after, names, notes)
        if step.number in self.turns:
            parts.append(Paragraph(["What allows it: ", *_right_for(self.turns[step.number][0])]))
        report = step.judgments[0].report if step.verdict == "wrong" else None
        return [
            *parts,
            *(
                report.counterexample._document
                if report is not None and report.counterexample
                else []
            ),
        ]

    def table(self) -> Document:
        rows: list[list[Cell]] = []
        for step in self.steps:
            doubted = [j.symbol for j in step.judgments if j.symbol and j.verdict == step.verdict]
            remark = f"for {', '.join(doubted)}" if doubted and step.verdict != "refines" else ""
            said: list[Phrase] = [[Word(remark, "note")]] if remark else []
            if step.number in self.turns:
                is_change = self.turns[step.number][1].changes_behavior
                said.insert(
                    0, [Word("changes the outcome" if is_change else "uses UB", "narrowed")]
                )
            cells = [str(step.number), title_of(step), f"{sign_of(step.verdict)} {step.verdict}"]
            rows.append([*([[cell]] for cell in cells), said])
        idle = f"Not listed: {amount(self.idle_steps, 'step')} that changed only names, metadata or form."
        return [
            Table(["Step", "Pass", "Verdict", ""], rows),
            *[Paragraph([idle], "note")] * bool(self.idle_steps),
        ]


def is_known_flaw(step: JudgedStep) -> bool:
    return all(each.known_flaw for each in step.judgments if each.verdict == "wrong")


def _unique(notes: Sequence[Phrase]) -> Cell:
    return list({plain(note): note for note in notes}.values())


def _compared(
    titles: Sequence[str], rows: Sequence[Sequence[Cell]], *, is_named: bool
) -> list[Part]:
    """Each row has a case, and then an outcome for each title."""
    if not is_named:
        columns = ([Paragraph(line) for line in cell] for cell in rows[0][1:])
        return [SideBySide(list(zip(titles, columns, strict=True)))]
    return [Table(["Input", *titles], rows)]


def _lost_in(step: JudgedStep) -> list[Feature]:
    if step.before.program is None or step.after.program is None:
        return []
    before, after = step.before.program._module, step.after.program._module
    return lost_between(*(list(side.functions.values()) for side in (before, after)))


def _culprit_notes(case: Case, step: JudgedStep) -> dict[int, Phrase]:
    """By line of the IR before the step, the reasons for its poison and its UB."""
    causes = case.run(step.before).causes
    both = (each for cause in causes for each in (cause, cause.origin) if each)
    return {
        c.position.line: [Word(reason_of(c).replace("`", ""), "note")] for c in both if c.position
    }
