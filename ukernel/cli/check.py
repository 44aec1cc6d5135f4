"""`ukernel check`: one file, two files, or a folder."""

from __future__ import annotations

import json
import os
import stat
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, redirect_stderr
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from typing import Any

from ukernel.api.checking import Task, outcome_of, tasks_of
from ukernel.api.reports import Report
from ukernel.cli.common import complaint, error_record, exit_status, read, settings
from ukernel.cli.jobs import error_for_lost, jobs_for, map_in_order
from ukernel.frontends.flags import checked
from ukernel.ir.errors import InvalidRequest, UkernelError, within_means
from ukernel.records import record
from ukernel.views.text import printable

# A task or its error, and the file that it is about.
_Item = tuple[str, Task | UkernelError]
_SUFFIXES = (".ll", ".mlir", ".spvasm", ".spv", ".bc", ".c")
# macOS and Emacs put these before the name of a file, for data of their own.
_SIDECARS = ("._", ".#")
# A large file in a folder may hold many pairs, so several processes take a share of them each.
_BYTES_PER_SHARE, _MOST_SHARES = 8_000, 64


def check(options: Namespace) -> int:
    if options.target_flags is not None and options.target is None:
        options.target = options.source
    if options.function and options.target is None:
        raise InvalidRequest("--function needs two files. In one, @tgt is checked against @src.")
    jobs = jobs_for(options)
    is_folder = os.path.isdir(options.source) and options.target is None  # noqa: PTH112
    return exit_status((_check_folder if is_folder else _check_files)(options, jobs))


@record
class _Answer:
    """What to print for one task. It is worded where it was checked, since that takes time too."""

    verdict: str
    text: str
    is_complaint: bool = False


def _check_files(options: Namespace, jobs: int) -> Counter[str]:
    verdicts, writer = Counter[str](), _Writer(options)
    items = _items_in(options.source, options.target, options)
    with closing(map_in_order(writer.answer, items, writer.lost, jobs)) as answers:
        for answer in filter(None, answers):
            is_apart = verdicts.total() > 0 and not (options.json or answer.is_complaint)
            stream = sys.stderr if answer.is_complaint else sys.stdout
            print("\n" * is_apart + answer.text, file=stream, flush=True)
            verdicts[answer.verdict] += 1
    return verdicts


def _check_folder(options: Namespace, jobs: int) -> Counter[str]:
    shares: list[_Share] = []
    for entry in entries_under(Path(options.source)):
        if entry.skipped:
            print(printable(f"skipped  {entry.path}: {entry.skipped}"), file=sys.stderr)
        else:
            count = min(1 + entry.size // _BYTES_PER_SHARE, _MOST_SHARES)
            shares += (_Share(entry, number, count) for number in range(count))
    if not shares:
        raise InvalidRequest(f"there is no file to check in {options.source}.")
    verdicts, folder = Counter[str](), _Folder(_Writer(options, is_brief=True))
    with closing(map_in_order(folder.answers, shares, folder.lost, jobs)) as results:
        for warnings, answers in results:
            print(warnings, end="", file=sys.stderr)
            for answer in answers:
                verdicts[answer.verdict] += 1
                print(answer.text, flush=True)
    if not options.json:
        print(", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    return verdicts


def _items_in(source: str, target: str | None, options: Namespace) -> list[_Item]:
    file = source
    try:
        if source == target == "-":
            raise InvalidRequest("only one of the two programs can come from standard input.")
        before, after = read(source, options), None
        if target is not None:
            file = target
            after = read(target, options, checked(options.target_flags or ()))
        tasks = tasks_of(before, after, by_name=True, **settings(options))
    except UkernelError as error:
        return [(file, error)]
    failures = set(before._failures.values())
    return [(source if task in failures else file, task) for task in tasks]


@record
class _Writer:
    """Decides tasks, and words their outcomes: in a folder, with one line for each."""

    options: Namespace
    is_brief: bool = False

    def answer(self, item: _Item) -> _Answer | None:
        file, task = item
        try:
            with within_means():
                outcome = outcome_of(task)
                return None if outcome is None else self.worded(file, outcome)
        except UkernelError as error:
            return self.worded(file, error)

    def lost(self, item: _Item, trouble: str) -> _Answer | None:
        file, task = item
        return self.worded(file, error_for_lost(task, trouble))

    def worded(self, file: str, outcome: Report | UkernelError) -> _Answer:
        record = _record(file, outcome)
        verdict = record["verdict"]
        if self.options.json:
            return _Answer(verdict, json.dumps(record))
        if isinstance(outcome, UkernelError):
            names = f"line {outcome.line}" if outcome.line else ""
        else:
            names = ", ".join(self._names_of(outcome))
        if self.is_brief:
            where = f"{Path(file).relative_to(self.options.source)}: " + f"{names}: " * bool(names)
            return _Answer(verdict, printable(f"{verdict:8} {where}{record['reason']}"))
        if isinstance(outcome, UkernelError):
            return _Answer(verdict, complaint(outcome, file), is_complaint=True)
        return _Answer(verdict, (printable(f"== {names}") + "\n") * bool(names) + repr(outcome))

    def _names_of(self, report: Report) -> Iterator[str]:
        if report.source._part:
            yield f"part {report.source._part}"
        is_only_pair = report._subject == "src" and report.source._pairs.keys() == {"src"}
        if report._subject and (self.options.target or not is_only_pair):
            yield f"@{report._subject}"


def _record(file: str, outcome: Report | UkernelError) -> dict[str, Any]:
    if isinstance(outcome, UkernelError):
        return error_record(outcome, file)
    part = {"part": outcome.source._part} if outcome.source._part else {}
    return {"file": file, **part, **outcome.to_dict()}


@record
class _Share:
    """One of `count` equal runs of the tasks in a file."""

    entry: Entry
    number: int
    count: int


@dataclass
class _Folder:
    """Checks the shares of a folder. Each gives what clang warned of, and its answers."""

    writer: _Writer
    # The file that this process read last, with its tasks.
    latest: tuple[Entry, list[_Item]] | None = None

    def answers(self, share: _Share) -> tuple[str, list[_Answer]]:
        entry, warnings = share.entry, StringIO()
        if self.latest is None or self.latest[0] != entry:
            file, options = str(entry.path), self.writer.options
            failure: list[_Item] = [(file, InvalidRequest(entry.error))]
            with redirect_stderr(warnings):
                self.latest = entry, failure if entry.error else _items_in(file, None, options)
        items = self.latest[1]
        start, end = (len(items) * at // share.count for at in (share.number, share.number + 1))
        answers = filter(None, map(self.writer.answer, items[start:end]))
        return warnings.getvalue() * (share.number == 0), list(answers)

    def lost(self, share: _Share, trouble: str) -> tuple[str, list[_Answer]]:
        what = "it" if share.count == 1 else "some of its pairs"
        error = InvalidRequest(f"the process that checked {what} {trouble}. Try --jobs 1.")
        return "", [self.writer.worded(str(share.entry.path), error)]


@record
class Entry:
    """A file to check, unless it has an `error`, or there is a reason why it is `skipped`."""

    path: Path
    error: str = ""
    skipped: str = ""
    size: int = 0


def entries_under(folder: Path) -> Iterator[Entry]:
    """Every file at any depth, by name, and every other entry with why it is not checked."""
    pending, seen = [folder], set(folder.resolve().parents)
    while pending:
        path = pending.pop()
        if path != folder and _is_hidden(path):
            yield Entry(path, skipped="hidden")
            continue
        try:
            mode = (status := path.stat()).st_mode
            if stat.S_ISREG(mode) and path.suffix == ".h":
                yield Entry(path, skipped="a header")
            elif stat.S_ISREG(mode):
                yield Entry(path, size=status.st_size)
            elif not stat.S_ISDIR(mode):
                # To open a pipe or a device could wait forever.
                yield Entry(path, f"{path} is neither a file nor a folder.")
            elif (place := path.resolve()) in seen:
                yield Entry(path, skipped="a second way into a folder")
            else:
                seen.add(place)
                pending += sorted(path.iterdir(), reverse=True)
        except FileNotFoundError:
            yield Entry(path, f"{path} is a link to something that does not exist.")
        except OSError as error:
            yield Entry(path, f"{path} cannot be read: {error.strerror}.")


def _is_hidden(path: Path) -> bool:
    """Such as .git and .DS_Store. A program is checked even if its name begins with a dot."""
    is_program = path.name.lower().endswith(_SUFFIXES) and not path.name.startswith(_SIDECARS)
    return path.name.startswith(".") and not is_program
