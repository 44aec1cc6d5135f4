"""`ukernel opt`: apply passes or a real tool, and judge each function after each step."""

import json
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

from ukernel.api.checking import each_report
from ukernel.api.parts import text_of
from ukernel.api.program import Program
from ukernel.cli.common import EXIT_STATUS, complain, error_record, exit_status, read, settings
from ukernel.ir.errors import InvalidRequest, UkernelError
from ukernel.ir.foreign import known_to_be_valid
from ukernel.ir.trait_overrides import TraitOverrides
from ukernel.passes import passes_in
from ukernel.passes.support.external_tools import is_like_mlir_opt, words_of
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


class _Run:
    def __init__(self, options: Namespace) -> None:
        self.options = options
        self.verdicts = Counter[str]()
        # The part of a split file that is being worked on.
        self.part: int | None = None
        self.has_several = False
        # For each message, the first part that failed with it.
        self.failures: dict[str, int] = {}

    def run(self) -> int:
        options, results = self.options, dict[int, str]()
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
            self.report_error(error)
            return exit_status(self.verdicts)
        self.has_several = len(program.functions) > 1 and program._focus is None
        for number, part in (program._parts or {1: program}).items():
            self.part = number if program._parts else None
            try:
                if isinstance(part, UkernelError):
                    raise part
                results[number] = self.transformed(part).text
            except UkernelError as error:
                self.report_error(error)
        if options.check:
            self.report_total()
        if not options.json:
            whole = text_of(results, max(program._parts)) if program._parts else results.get(1, "")
            print(whole, end="")
        return exit_status(self.verdicts)

    def steps(self, program: Program) -> Iterator[tuple[str, Program]]:
        """Apply the passes and tools in the order of their flags. Yield each name and result."""
        for flag, text in self.options.steps:
            if flag == "--with":
                yield text, (program := program.apply_tool(text))
                continue
            for each in passes_in(text):
                yield each.name, (program := program.apply(each, traits=self.options.traits))

    def transformed(self, program: Program) -> Program:
        options, worst = self.options, []
        traits = TraitOverrides(options.traits)
        source = program._semantics(options.semantics, "source")
        for name, after in self.steps(program):
            for sentence in after._idle_steps[len(program._idle_steps) :] * (self.part is None):
                print(printable(sentence), file=sys.stderr)
            if options.check and (program.functions or self.part is None):
                found = list(self.judge(name, program, after))
                worst.append((name, min(found, key=list(EXIT_STATUS).index, default="unknown")))
            program = after
        target = program._semantics(options.semantics, "target")
        for note in caveat_sentences(source, [*traits._notes, *program._notes], target):
            print(note, file=sys.stderr)
        if blame := blame_view(worst):
            print(repr(Page(blame)), file=sys.stderr)
        return program

    def judge(self, step: str, before: Program, after: Program) -> Iterator[str]:
        """Report on each function, and on whatever else the module offers. Yield the verdicts."""
        left = dict.fromkeys([before._focus] if before._focus else before.functions)
        is_named = self.has_several or ("--with", step) in self.options.steps
        for report in each_report(before, after, **settings(self.options)):
            if isinstance(report, UkernelError):
                self.report_error(report)
                continue
            subject = report._subject if is_named or report._subject not in left else ""
            left.pop(report._subject, None)
            notes = " ".join([*report._scope, *report.rests_on])
            self.say(step, subject, report.to_dict(), notes)
            if report.counterexample and not self.options.json:
                print(f"\n{report.counterexample!r}\n", file=sys.stderr)
            yield str(report.verdict)
        functions = before._module.functions
        for name in left:
            if not {"private", "nested", "internal"}.isdisjoint(functions[name].modifiers):
                self.say(step, name, {"function": name, "verdict": "skipped", "reason": _PRIVATE})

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

    def report_error(self, error: UkernelError) -> None:
        record = error_record(error, self.options.file)
        self.verdicts[record["verdict"]] += 1
        if self.options.json:
            print(json.dumps(self.place | record), flush=True)
            return
        if self.part and not error.line:
            # A tool that is given a bad flag says the same about every part.
            first = self.failures.setdefault(error.message, self.part)
            message = error.message if first == self.part else f"it fails as part {first} does."
            error = type(error)(f"part {self.part}: {message}")
        complain(error, self.options.file)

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
