"""`ukernel check`: one file, two files, or a folder."""

from __future__ import annotations

import json
import os
import stat
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ukernel.api.checking import each_report
from ukernel.api.reports import Report
from ukernel.cli.common import complain, error_record, exit_status, read, settings
from ukernel.ir.errors import InvalidRequest, UkernelError
from ukernel.views.text import printable

# The file that it is about, and what was found.
Result = tuple[str, Report | UkernelError]
_SUFFIXES = (".ll", ".mlir", ".spvasm", ".spv", ".bc")
# macOS and Emacs put these before the name of a file, for data of their own.
_SIDECARS = ("._", ".#")


def check(options: Namespace) -> int:
    if options.function and options.target is None:
        raise InvalidRequest("--function needs two files. In one, @tgt is checked against @src.")
    is_folder = os.path.isdir(options.source) and options.target is None  # noqa: PTH112
    results = (
        _in_folder(options) if is_folder else _results(options.source, options.target, options)
    )
    verdicts: Counter[str] = Counter()
    for file, outcome in results:
        record = (
            {"file": file, **outcome.to_dict()}
            if isinstance(outcome, Report)
            else error_record(outcome, file)
        )
        verdicts[record["verdict"]] += 1
        subject = outcome._subject if isinstance(outcome, Report) else ""
        is_named = subject and (options.target or not _is_only_pair(outcome))
        if options.json:
            print(json.dumps(record), flush=True)
        elif is_folder:
            line = outcome.line if isinstance(outcome, UkernelError) else None
            where = f"@{subject}: " if is_named else f"line {line}: " if line else ""
            name = Path(file).relative_to(options.source)
            print(printable(f"{record['verdict']:8} {name}: {where}{record['reason']}"), flush=True)
        elif isinstance(outcome, UkernelError):
            complain(outcome, file)
        else:
            heading = printable(f"== @{subject}") + "\n" if is_named else ""
            print("\n" * (verdicts.total() > 1) + heading + repr(outcome))
    if is_folder and not options.json:
        print(", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    return exit_status(verdicts)


def _is_only_pair(outcome: Report | UkernelError) -> bool:
    return isinstance(outcome, Report) and [*outcome.source._pairs] == [outcome._subject] == ["src"]


def _in_folder(options: Namespace) -> Iterator[Result]:
    is_empty = True
    for entry in entries_under(Path(options.source)):
        if entry.skipped:
            print(printable(f"skipped  {entry.path}: {entry.skipped}"), file=sys.stderr)
            continue
        is_empty, file = False, str(entry.path)
        yield from [(file, entry.error)] if entry.error else _results(file, None, options)
    if is_empty:
        raise InvalidRequest(f"there is no file to check in {options.source}.")


def _results(source: str, target: str | None, options: Namespace) -> Iterator[Result]:
    file = source
    try:
        if source == target == "-":
            raise InvalidRequest("only one of the two programs can come from standard input.")
        before, after = read(source, options), None
        if target is not None:
            file = target
            after = read(target, options)
        for outcome in each_report(before, after, by_name=True, **settings(options)):
            yield file, outcome
    except UkernelError as error:
        yield file, error


@dataclass(frozen=True)
class Entry:
    """A file to check, unless it has an `error`, or there is a reason why it is `skipped`."""

    path: Path
    error: InvalidRequest | None = None
    skipped: str = ""


def entries_under(folder: Path) -> Iterator[Entry]:
    """At any depth, in the order of their names. Links are followed."""
    pending, seen = [folder], set(folder.resolve().parents)
    while pending:
        path = pending.pop()
        if path != folder and _is_hidden(path):
            yield Entry(path, skipped="hidden")
            continue
        try:
            mode = path.stat().st_mode
            if stat.S_ISREG(mode):
                yield Entry(path)
            elif not stat.S_ISDIR(mode):
                # To open a pipe or a device could wait forever.
                yield Entry(path, InvalidRequest(f"{path} is neither a file nor a folder."))
            elif (place := path.resolve()) in seen:
                yield Entry(path, skipped="a second way into a folder")
            else:
                seen.add(place)
                pending += sorted(path.iterdir(), reverse=True)
        except FileNotFoundError:
            yield Entry(path, InvalidRequest(f"{path} is a link to something that does not exist."))
        except OSError as error:
            yield Entry(path, InvalidRequest(f"{path} cannot be read: {error.strerror}."))


def _is_hidden(path: Path) -> bool:
    """Such as .git and .DS_Store. A program is checked even if its name begins with a dot."""
    is_program = path.name.lower().endswith(_SUFFIXES) and not path.name.startswith(_SIDECARS)
    return path.name.startswith(".") and not is_program
