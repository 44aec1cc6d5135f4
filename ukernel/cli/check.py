"""`ukernel check`: one file, two files, or a folder."""

from __future__ import annotations

import json
import os
import stat
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from ukernel.api.checking import each_report
from ukernel.api.reports import Report
from ukernel.cli.common import complain, error_record, exit_status, read, settings
from ukernel.frontends.flags import checked
from ukernel.ir.errors import InvalidRequest, UkernelError
from ukernel.records import record
from ukernel.views import advice
from ukernel.views.text import printable

# The file that it is about, and what was found.
Result = tuple[str, Report | UkernelError]
_SUFFIXES = (".ll", ".mlir", ".spvasm", ".spv", ".bc", ".c")
# macOS and Emacs put these before the name of a file, for data of their own.
_SIDECARS = ("._", ".#")


def check(options: Namespace) -> int:
    if options.target_flags is not None and options.target is None:
        options.target = options.source
    if options.function and options.target is None:
        raise InvalidRequest("--function needs two files. In one, @tgt is checked against @src.")
    if options.jobs is not None and options.jobs < 1:
        raise InvalidRequest(f"--jobs must be at least 1, not {options.jobs}.")
    is_folder = os.path.isdir(options.source) and options.target is None  # noqa: PTH112
    verdicts = _check_folder(options) if is_folder else _check_files(options)
    return exit_status(verdicts)


def _check_files(options: Namespace) -> Counter[str]:
    verdicts: Counter[str] = Counter()
    for file, outcome in _results(options.source, options.target, options):
        record = _record(file, outcome)
        verdicts[record["verdict"]] += 1
        if options.json:
            print(json.dumps(record), flush=True)
        elif isinstance(outcome, UkernelError):
            complain(outcome, file)
        else:
            is_named = outcome._subject and (options.target or not _is_only_pair(outcome))
            names = [*_part_of(outcome), *[f"@{outcome._subject}"] * bool(is_named)]
            heading = printable(f"== {', '.join(names)}") + "\n" if names else ""
            print("\n" * (verdicts.total() > 1) + heading + repr(outcome))
    return verdicts


def _check_folder(options: Namespace) -> Counter[str]:
    entries = []
    for entry in entries_under(Path(options.source)):
        if entry.skipped:
            print(printable(f"skipped  {entry.path}: {entry.skipped}"), file=sys.stderr)
        else:
            entries.append(entry)
    if not entries:
        raise InvalidRequest(f"there is no file to check in {options.source}.")
    work, verdicts = partial(_lines_for, options), Counter[str]()
    # One for each core, but a hard pair may take a gigabyte in each.
    usual_jobs = min(os.cpu_count() or 1, 8)
    if (jobs := min(options.jobs or usual_jobs, len(entries))) > 1:
        from ukernel.cli.workers import map_in_order

        results = map_in_order(work, entries, jobs)
    else:
        results = (work(entry) for entry in entries)
    with closing(results):
        for verdict, line in (each for lines in results for each in lines):
            verdicts[verdict] += 1
            print(line, flush=True)
    if not options.json:
        print(", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    return verdicts


@advice.addressing(advice.TERMINAL)
def _lines_for(options: Namespace, entry: Entry) -> list[tuple[str, str]]:
    """The verdict and the line to print for each pair in one file of a folder."""
    file, lines = str(entry.path), []
    failure = [(file, InvalidRequest(entry.error))]
    for _, outcome in failure if entry.error else _results(file, None, options):
        record = _record(file, outcome)
        if isinstance(outcome, UkernelError):
            where = f"line {outcome.line}: " if outcome.line else ""
        else:
            is_named = outcome._subject and not _is_only_pair(outcome)
            names = [*_part_of(outcome), *[f"@{outcome._subject}"] * bool(is_named)]
            where = f"{', '.join(names)}: " if names else ""
        name = entry.path.relative_to(options.source)
        line = printable(f"{record['verdict']:8} {name}: {where}{record['reason']}")
        lines.append((record["verdict"], json.dumps(record) if options.json else line))
    return lines


def _record(file: str, outcome: Report | UkernelError) -> dict[str, Any]:
    if isinstance(outcome, UkernelError):
        return error_record(outcome, file)
    part = {"part": outcome.source._part} if outcome.source._part else {}
    return {"file": file, **part, **outcome.to_dict()}


def _part_of(report: Report) -> list[str]:
    return [f"part {report.source._part}"] if report.source._part else []


def _is_only_pair(report: Report) -> bool:
    return [*report.source._pairs] == [report._subject] == ["src"]


def _results(source: str, target: str | None, options: Namespace) -> Iterator[Result]:
    file = source
    try:
        if source == target == "-":
            raise InvalidRequest("only one of the two programs can come from standard input.")
        before, after = read(source, options), None
        if target is not None:
            file = target
            after = read(target, options, checked(options.target_flags or ()))
        for outcome in each_report(before, after, by_name=True, **settings(options)):
            yield source if outcome in before._failures.values() else file, outcome
    except UkernelError as error:
        yield file, error


@record
class Entry:
    """A file to check, unless it has an `error`, or there is a reason why it is `skipped`."""

    path: Path
    error: str = ""
    skipped: str = ""


def entries_under(folder: Path) -> Iterator[Entry]:
    """Every file at any depth, by name, and every other entry with why it is not checked."""
    pending, seen = [folder], set(folder.resolve().parents)
    while pending:
        path = pending.pop()
        if path != folder and _is_hidden(path):
            yield Entry(path, skipped="hidden")
            continue
        try:
            mode = path.stat().st_mode
            if stat.S_ISREG(mode) and path.suffix == ".h":
                yield Entry(path, skipped="a header")
            elif stat.S_ISREG(mode):
                yield Entry(path)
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
