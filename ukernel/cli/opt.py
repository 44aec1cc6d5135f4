"""`ukernel opt`: apply passes or a real tool, and judge each function after each step."""

import json
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, nullcontext
from itertools import islice
from typing import Any

from ukernel.api.checking import Task, outcome_of, tasks_of
from ukernel.api.parts import text_of
from ukernel.api.program import Program
from ukernel.api.reports import Report
from ukernel.cli.common import EXIT_STATUS, complaint, error_record, exit_status, read, settings
from ukernel.cli.jobs import error_for_lost, jobs_for, map_in_order
from ukernel.engines.budget import progress
from ukernel.ir.errors import InvalidRequest, UkernelError, within_means
from ukernel.ir.foreign import known_to_be_valid
from ukernel.ir.trait_overrides import TraitOverrides
from ukernel.passes import passes_in
from ukernel.passes.support.external_tools import is_like_mlir_opt, words_of
from ukernel.records import record
from ukernel.views.drawn import Page
from ukernel.views.experiments import blame_view
from ukernel.views.text import printable
from ukernel.views.words import caveat_sentences

_PRIVATE = "It is not public, so it counts only through the functions that call it."


def optimize(options: Namespace) -> int:
    if options.level is not None:
        from ukernel.cli.pipeline import run_pipeline

        return run_pipeline(options)
    if options.json and not options.check:
        raise InvalidRequest("--json prints the verdicts, so it needs --check.")
    if not options.steps and options.file.lower().endswith(".c") and not options.check:
        print(read(options.file, options).text, end="")
        return 0
    if not options.steps:
        raise InvalidRequest("name passes with -p, or a tool with --with. --help lists the passes.")
    if options.traits and all(flag == "--with" for flag, _ in options.steps):
        raise InvalidRequest("a real tool has its own traits, which --traits cannot change.")
    return _Run(options).run()


@record
class _Step:
    """A pass or a tool that has been applied. With --check, it has tasks."""

    name: str
    before: Program
    after: Program
    tasks: list[Task | UkernelError] | None


@record
class _Verdict:
    """The outcome of a task, as plain data that a worker can send."""

    subject: str
    record: dict[str, Any]
    notes: str = ""
    example: str = ""


@record
class _Failure:
    record: dict[str, Any]
    complaint: str


@record
class _Judge:
    file: str
    is_json: bool

    def judged(self, task: Task | UkernelError) -> _Verdict | _Failure | None:
        try:
            with within_means():
                if not isinstance(report := outcome_of(task), Report):
                    return None if report is None else self.failure(report)
                notes = " ".join([*report._scope, *report.rests_on])
                example = None if self.is_json else report.counterexample
                shown = repr(example) if example else ""
                return _Verdict(report._subject, report.to_dict(), notes, shown)
        except UkernelError as error:
            return self.failure(error)

    def lost(self, task: Task | UkernelError, trouble: str) -> _Verdict | _Failure | None:
        return self.failure(error_for_lost(task, trouble))

    def failure(self, error: UkernelError) -> _Failure:
        return _Failure(error_record(error, self.file), complaint(error, self.file))


_Results = Iterator[_Verdict | _Failure | None]


class _Run:
    """First applies every step, so that the checks of all steps can then run side by side."""

    def __init__(self, options: Namespace) -> None:
        self.options, self.judge = options, _Judge(options.file, options.json)
        self.verdicts = Counter[str]()
        # The part of a split file that is being worked on.
        self.part: int | None = None
        self.has_several = False
        # For each message, the first part that failed with it.
        self.failures: dict[str, int] = {}

    def run(self) -> int:
        options, jobs, texts = self.options, jobs_for(self.options), dict[int, str]()
        flag, first = options.steps[0]
        # A mistake in the command is told once, and not for each part.
        for kind, text in options.steps:
            if kind == "--with":
                words_of(text)
            else:
                passes_in(text)
        try:
            # mlir-opt is about to verify the file, and knows more of MLIR than we do.
            is_verified = flag == "--with" and is_like_mlir_opt(first)
            with known_to_be_valid() if is_verified else nullcontext():
                program = read(options.file, options)
        except UkernelError as error:
            self.report_error(self.judge.failure(error))
            return exit_status(self.verdicts)
        self.has_several = len(program.functions) > 1 and program._focus is None
        parts, applied = program._parts or {1: program}, {}
        for done, (number, part) in enumerate(parts.items()):
            progress.get()("Applying the passes", done / len(parts))
            applied[number] = self.applied(part)
        tasks = [task for steps, _ in applied.values() for s in steps for task in s.tasks or ()]
        with closing(map_in_order(self.judge.judged, tasks, self.judge.lost, jobs)) as results:
            for number, (steps, ending) in applied.items():
                self.part = number if program._parts else None
                worst = [each for step in steps for each in self.report_step(step, results)]
                if isinstance(ending, UkernelError):
                    self.report_error(self.judge.failure(ending))
                else:
                    self.report_caveats(steps[0].before if steps else ending, ending, worst)
                    texts[number] = ending.text
        if options.check:
            self.report_total()
        if not options.json:
            whole = text_of(texts, max(program._parts)) if program._parts else texts.get(1, "")
            print(whole, end="")
        return exit_status(self.verdicts)

    def applied(self, part: Program | UkernelError) -> tuple[list[_Step], Program | UkernelError]:
        """The steps that succeed, and then the result or the error."""
        options, steps = self.options, list[_Step]()
        if isinstance(before := part, UkernelError):
            return steps, before
        try:
            # A mistake in these is told even if no check needs them.
            TraitOverrides(options.traits)
            for side in ("source", "target"):
                before._semantics(options.semantics, side)
            for name, after in self.steps(before):
                is_judged = options.check and (before.functions or before._part is None)
                tasks = tasks_of(before, after, **settings(options)) if is_judged else None
                steps.append(_Step(name, before, after, tasks))
                before = after
        except UkernelError as error:
            return steps, error
        return steps, before

    def steps(self, program: Program) -> Iterator[tuple[str, Program]]:
        """Apply the passes and tools in the order of their flags. Yield each name and result."""
        for flag, text in self.options.steps:
            if flag == "--with":
                yield text, (program := program.apply_tool(text))
                continue
            for each in passes_in(text):
                yield each.name, (program := program.apply(each, traits=self.options.traits))

    def report_step(self, step: _Step, results: _Results) -> Iterator[tuple[str, str]]:
        """If the step is judged, yield its name with its worst verdict."""
        for sentence in step.after._idle_steps[len(step.before._idle_steps) :]:
            if self.part is None:
                print(printable(sentence), file=sys.stderr)
        if step.tasks is not None:
            found = list(self.report_verdicts(step, islice(results, len(step.tasks))))
            yield step.name, min(found, key=list(EXIT_STATUS).index, default="unknown")

    def report_verdicts(self, step: _Step, results: _Results) -> Iterator[str]:
        """Report on each function, and on whatever else the module offers. Yield the verdicts."""
        before = step.before
        left = dict.fromkeys([before._focus] if before._focus else before.functions)
        is_named = self.has_several or ("--with", step.name) in self.options.steps
        for result in filter(None, results):
            if isinstance(result, _Failure):
                self.report_error(result)
                continue
            subject = result.subject if is_named or result.subject not in left else ""
            left.pop(result.subject, None)
            self.say(step.name, subject, result.record, result.notes)
            if result.example:
                print(f"\n{result.example}\n", file=sys.stderr)
            yield result.record["verdict"]
        functions = before._module.functions
        for name in left:
            if not {"private", "nested", "internal"}.isdisjoint(functions[name].modifiers):
                skipped = {"function": name, "verdict": "skipped", "reason": _PRIVATE}
                self.say(step.name, name, skipped)

    def report_caveats(self, first: Program, result: Program, worst: list[tuple[str, str]]) -> None:
        options, traits = self.options, TraitOverrides(self.options.traits)
        source = first._semantics(options.semantics, "source")
        target = result._semantics(options.semantics, "target")
        for note in caveat_sentences(source, [*traits._notes, *result._notes], target):
            print(note, file=sys.stderr)
        if blame := blame_view(worst):
            print(repr(Page(blame)), file=sys.stderr)

    def say(self, step: str, subject: str, record: dict[str, Any], notes: str = "") -> None:
        self.verdicts[record["verdict"]] += 1
        if self.options.json:
            print(json.dumps({**self.place, "step": step, **record}), flush=True)
            return
        whose = [step, *[f"part {self.part}"] * bool(self.part), *[f"@{subject}"] * bool(subject)]
        line = f"{', '.join(whose)}: {record['verdict']}. {record['reason']} {notes}"
        print(printable(line.rstrip()), file=sys.stderr)

    @property
    def place(self) -> dict[str, Any]:
        return {"file": self.options.file} | ({"part": self.part} if self.part else {})

    def report_error(self, failure: _Failure) -> None:
        record, text = failure.record, failure.complaint
        self.verdicts[record["verdict"]] += 1
        if self.options.json:
            print(json.dumps(self.place | record), flush=True)
            return
        if self.part and "line" not in record:
            # A tool that is given a bad flag says the same about every part.
            first = self.failures.setdefault(record["reason"], self.part)
            verdict, _, message = text.partition(": ")
            message = message if first == self.part else f"it fails as part {first} does."
            text = f"{verdict}: part {self.part}: {message}"
        print(text, file=sys.stderr)

    def report_total(self) -> None:
        counts = {
            verdict: self.verdicts[verdict] for verdict in ("refines", *EXIT_STATUS, "skipped")
        }
        has_tool = any(flag == "--with" for flag, _ in self.options.steps)
        if self.options.json:
            print(json.dumps({"file": self.options.file, "total": counts}))
        elif has_tool or self.has_several:
            listed = ", ".join(f"{count} {verdict}" for verdict, count in counts.items() if count)
            print(f"Total: {listed or 'no function'}.", file=sys.stderr)
