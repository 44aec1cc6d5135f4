"""A pipeline as a document: the outcomes side by side, the steps that matter, and all the rest."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from ukernel.ir.errors import source_of
from ukernel.phrases import Phrase, Word, amount, plain
from ukernel.pipeline import wording
from ukernel.pipeline.diff import diff_view
from ukernel.pipeline.glossary import purpose_of
from ukernel.pipeline.losses import Feature, lost_between
from ukernel.pipeline.steps import JudgedStep
from ukernel.pipeline.story import Case, Turn
from ukernel.records import record
from ukernel.semantics.behaviors import reason_of
from ukernel.views.differences import contrasted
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

_MOST_DOUBTS = 3
_MOST_WRONG = 2
_RAN_OUT = (
    "No fault was found, but a proof needs more than a step's share of the effort. "
    "Try --effort 10, or choose inputs."
)
_LUCK = " No step takes advantage of it here, but another compiler may. "


@record(eq=False)
class PipelineView:
    level: str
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
        """Only the step to point at is shown, and the rest is folded. A terminal has no folds."""

        def folded(title: str, content: Document) -> Document:
            heading = Paragraph([title], "heading")
            return [heading, *content] if is_unfolded else [Fold(title, content)]

        wrong = self._wrong_steps[:1]
        turning = [turn.step for _, turn in self.turns.values()]
        in_order = [*turning, *wrong] if wrong and wrong[0].is_known_flaw else [*wrong, *turning]
        parts = list(self._summary())
        for at, step in enumerate(dict.fromkeys(in_order)):
            shown = self.step_view(step, has_verdict=False)
            parts += folded(self._heading(step), shown[1:]) if at or step.is_known_flaw else shown
        table = folded(f"All {amount(len(self.steps), 'step')}", [*self._table()])
        return [*parts, *(table if self.steps else [])]

    def overview(self) -> Document:
        return [*self._summary(), *self._table()]

    @property
    def _wrong_steps(self) -> list[JudgedStep]:
        wrong = (step for step in self.steps if step.verdict == "wrong")
        return sorted(wrong, key=lambda step: step.is_known_flaw)

    def _summary(self) -> Iterator[Part]:
        if all(step.is_known_flaw for step in self._wrong_steps):
            yield self._banner()
        yield from map(self._accusation, self._wrong_steps[:_MOST_WRONG])
        yield from self.caveats
        yield from self._compared(self.cases, 0, len(self.steps))
        yield from self._source()
        yield from self._doubts()

    def _banner(self) -> Banner:
        level, tally = self.level, self._tally()
        for case, turn in self.turns.values():
            deed = f"changes what {case.function} does"
            if not case.differs and not turn.changes_behavior:
                deed = f"takes advantage of {wording.fault_noun(case)}"
            headline = f"{level} {deed}, in step {turn.step.number}: {turn.step.name}"
            if not case.first.causes:
                return Banner("good", headline, [f"{wording.CHOICE_ALLOWS} {tally}"])
            return Banner(
                "alert", headline, ["That is allowed, because ", *_fault(case), f" {tally}"]
            )
        for case in (case for case in self.cases if case.first.causes):
            if not case.last.is_known or not case.first.is_known:
                headline = f"What {case.function} does after {level} is not fully known"
                return Banner("alert", headline, [*_fault(case), f" {tally}"])
            headline = f"{level} leaves the {wording.fault_noun(case)} as it is"
            return Banner("alert", headline, [*_fault(case), _LUCK, tally])
        if not self.steps:
            return Banner("good", f"{level} changes nothing", ["No pass finds work to do."])
        first, *others = self.cases
        if (
            not others
            and not first.input
            and first.last.is_known
            and first.first.is_known
            and not first.differs
        ):
            return Banner("good", f"{level} keeps what {first.function} does", [tally])
        if all(step.verdict == "refines" for step in self.steps):
            search = " No input was found on which the outcome changes." * bool(first.input)
            return Banner("good", f"{level} is right", [tally, search])
        return Banner("open", f"No step of {level} was seen to change an outcome", [tally])

    def _tally(self) -> str:
        verdicts = [str(step.verdict) for step in self.steps]
        count, right = len(verdicts), verdicts.count("refines")
        if right == count:
            return {0: "", 1: "Its one step refines."}.get(count, f"All {count} steps refine.")
        wrong, unknown = verdicts.count("wrong"), verdicts.count("unknown")
        parts = [f"{right} refine{'s' * (right == 1)}"] * bool(right)
        parts += [f"{wrong} {'is' if wrong == 1 else 'are'} wrong as IR"] * bool(wrong)
        parts += [f"{unknown} could not be judged"] * bool(unknown)
        said = f"Of {amount(count, 'step')}, {wording.listed(parts)}."
        judgments = (each for step in self.steps for each in step.judgments)
        doubted = {each.symbol for each in judgments if each.verdict != "refines"}
        if self.cases[0].function == "main" and doubted.isdisjoint({"", "main"}):
            return f"{said} For main itself, every step refines."
        return said

    def _accusation(self, step: JudgedStep) -> Banner:
        headline = f"Step {step.number}, {wording.title_of(step)}, is wrong"
        reason = wording.said_of(step.judgments[0])
        if step.is_known_flaw:
            return Banner("open", f"{headline} as IR, but not for C", reason)
        return Banner("bad", headline, [*reason, f" {self._tally()}"])

    def _doubts(self) -> Iterator[Paragraph]:
        """The steps that could not be judged, by their reasons."""
        alike: dict[str, list[str]] = {}
        for step in (step for step in self.steps if step.verdict == "unknown"):
            first = step.judgments[0]
            reason = plain(wording.said_of(first))
            if first.ran_out:
                reason = f"For @{first.symbol}: {_RAN_OUT}"
            alike.setdefault(reason, []).append(str(step.number))
        for reason, numbers in list(alike.items())[:_MOST_DOUBTS]:
            which = f"Step{'s' * (len(numbers) > 1)} {wording.listed(numbers)}"
            yield Paragraph([f"{which} could not be judged. ", reason], "caveat")

    def _compared(self, cases: Sequence[Case], earlier: int, later: int) -> Document:
        """The outcomes after two steps, side by side."""
        titles = ["Before this step", "After it"]
        if (earlier, later) == (0, len(self.steps)):
            titles = ["Unoptimized", f"After {self.level}"]
        rows = [
            contrasted(*(wording.lines_after(case, at) for at in (earlier, later)))
            for case in cases
        ]
        if not self.cases[1:] and not cases[0].input:
            columns = ([Paragraph(line) for line in cell] for cell in rows[0])
            return [SideBySide(list(zip(titles, columns, strict=True)))]
        named = [[[wording.call_of(case)], *row] for case, row in zip(cases, rows, strict=True)]
        return [Table(["Input", *titles], named)]

    def _source(self) -> Document:
        """The lines of C that the story is about."""
        roots = (cause.origin or cause for case in self.cases for cause in case.first.causes)
        faults = [(at, root) for root in roots if (at := source_of(root)) and at.file.text]
        notes: dict[int, dict[str, str]] = {}
        for place, root in faults:
            notes.setdefault(place.line, {})[reason_of(root)] = "body"
        culprits = set(notes)
        for number, (_, turn) in sorted(self.turns.items()):
            for lost in turn.lost[: wording.MOST_LOSSES] if faults else ():
                said = f"step {number} removes the {lost.noun}"
                notes.setdefault(lost.line or 0, {})[said] = "note"
        lines = [
            CodeLine(
                faults[0][0].file.line(at).strip(),
                at,
                "culprit" if at in culprits else "removed",
                [prose(t) if kind == "body" else [Word(t, kind)] for t, kind in notes[at].items()],
                "c",
            )
            for at in sorted(filter(None, notes))
        ]
        return [Listing(lines)] if lines else []

    def _heading(self, step: JudgedStep) -> str:
        return f"Step {step.number} of {len(self.steps)}: {wording.title_of(step)}"

    def step_view(self, step: JudgedStep, *, has_verdict: bool = True) -> Document:
        """A heading, what the step does, its diff, and why it may or why it may not."""
        parts: list[Part] = [Paragraph([self._heading(step)], "heading")]
        if purpose := purpose_of(step.name):
            parts.append(Paragraph([purpose], "note"))
        if has_verdict:
            parts.append(Paragraph([_verdict_word(step), " ", *wording.reason_for(step)]))
        if step.number in self.turns:
            parts += self._turn_view(*self.turns[step.number], is_alone=has_verdict)
        else:
            if losses := wording.losses_sentence(_lost_in(step)):
                parts.append(Paragraph([losses]))
            parts += self._compared(self.cases, step.number - 1, step.number) if has_verdict else []
            parts += diff_view(step.before, step.after, step.changed, {})
        report = step.judgments[0].report if step.verdict == "wrong" else None
        example = report.counterexample if report is not None else None
        return [*parts, *(example._document if example else [])]

    def _turn_view(self, case: Case, turn: Turn, *, is_alone: bool) -> Iterator[Part]:
        step = turn.step
        yield Paragraph(prose(wording.effect_of(case, turn)))
        # The summary has the two ends, and with one turn there is nothing else to see.
        if is_alone or (case.turns[1:] and not turn.late_test):
            yield from self._compared([case], step.number - 1, step.number)
        yield from diff_view(step.before, step.after, step.changed, _culprit_notes(case, step))
        yield Paragraph(["What allows it: ", *wording.right_for(case)])

    def _table(self) -> Iterator[Part]:
        rows: list[list[Cell]] = []
        for step in self.steps:
            remarks: list[Phrase] = []
            if step.number in self.turns:
                is_change = self.turns[step.number][1].changes_behavior
                remarks.append(["★ changes the outcome" if is_change else "★ makes use of UB"])
            doubted = [j.symbol for j in step.judgments if j.symbol and j.verdict == step.verdict]
            if doubted and step.verdict != "refines":
                remarks.append([Word(f"for {wording.listed(doubted)}", "note")])
            title = wording.title_of(step)
            rows.append([[[str(step.number)]], [[title]], [[_verdict_word(step)]], remarks])
        yield Table(["Step", "Pass", "Verdict", ""], rows)
        if self.idle_steps:
            idle = amount(self.idle_steps, "step")
            yield Paragraph(
                [f"Not listed: {idle} that changed only names, metadata or form."], "note"
            )


def _fault(case: Case) -> Phrase:
    noun = wording.fault_noun(case)
    verb = " has " if noun != "poison" else " gives "
    return [*wording.call_of(case), f"{verb}{noun} (", *prose(wording.fault_of(case)), ")."]


def _verdict_word(step: JudgedStep) -> Word:
    return Word(f"{sign_of(step.verdict)} {step.verdict}", "number")


def _lost_in(step: JudgedStep) -> list[Feature]:
    if step.before.program is None or step.after.program is None:
        return []
    before, after = step.before.program._module, step.after.program._module
    return lost_between(*(list(side.functions.values()) for side in (before, after)))


def _culprit_notes(case: Case, step: JudgedStep) -> dict[int, Phrase]:
    """By line of the IR before the step, the reasons for its poison and its UB."""
    causes = (each for c in case.run(step.before).causes for each in (c, c.origin) if each)
    return {
        cause.position.line: [Word(reason_of(cause).replace("`", ""), "note")]
        for cause in causes
        if cause.position
    }
