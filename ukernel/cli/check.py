"""`ukernel check`: one file, two files, or a folder."""

from __future__ import annotations

import json
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ukernel.api import checking
from ukernel.api.reports import Report
from ukernel.cli.common import complain, error_record, exit_status, read, settings
from ukernel.ir.errors import InvalidRequest, UkernelError
from ukernel.views.text import printable

# The file that it is about, and what was found.
Result = tuple[str, Report | UkernelError]


def check(options: Namespace) -> int:
    if options.function and options.target is None:
        raise InvalidRequest("--function needs two files. In one, @tgt is checked against @src.")
    folder = Path(options.source)
    is_folder = folder.is_dir() and options.target is None
    if not is_folder:
        results = _results(options.source, options.target, options)
    elif files := sorted(f for f in folder.iterdir() if f.is_file() and not f.name.startswith(".")):
        results = (result for file in files for result in _results(str(file), None, options))
    else:
        raise InvalidRequest(f"there is no file in {folder}.")
    verdicts: Counter[str] = Counter()
    for file, outcome in results:
        record = (
            {"file": file, **outcome.to_dict()}
            if isinstance(outcome, Report)
            else error_record(outcome, file)
        )
        verdicts[record["verdict"]] += 1
        if options.json:
            print(json.dumps(record), flush=True)
        elif is_folder:
            where = (
                f"line {record['line']}: "
                if isinstance(outcome, UkernelError) and outcome.line
                else ""
            )
            print(
                printable(f"{record['verdict']:8} {Path(file).name}: {where}{record['reason']}"),
                flush=True,
            )
        elif isinstance(outcome, UkernelError):
            complain(outcome, file)
        else:
            heading = f"== @{outcome.source.name}\n" if options.target else ""
            print("\n" * (verdicts.total() > 1) + heading + repr(outcome))
    if is_folder and not options.json:
        print(", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    return exit_status(verdicts)


def _results(source: str, target: str | None, options: Namespace) -> Iterator[Result]:
    file = source
    try:
        if source == target == "-":
            raise InvalidRequest("only one of the two programs can come from standard input.")
        before, after = read(source, options), None
        if target is not None:
            file = target
            after = read(target, options)
        pairs = checking.pairs_in(before, after, settings(options)["inputs"])
    except UkernelError as error:
        yield file, error
        return
    for pair in pairs:
        try:
            yield file, checking.check(*pair, **settings(options))
        except UkernelError as error:
            yield file, error
