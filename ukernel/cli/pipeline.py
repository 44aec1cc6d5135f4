"""`ukernel opt FILE -O2`: LLVM's real optimizer, and with --check a verdict on each step."""

import json
from argparse import Namespace
from functools import partial

from ukernel.cli.common import EXIT_STATUS, complain, error_record, read
from ukernel.cli.jobs import jobs_for, spread
from ukernel.ir.errors import InvalidRequest, UkernelError
from ukernel.pipeline.result import optimized_text, pipeline_of
from ukernel.pipeline.steps import Question
from ukernel.views.drawn import Page


def run_pipeline(options: Namespace) -> int:
    try:
        return _run(options)
    except UkernelError as error:
        if not options.json:
            return complain(error, options.file)
        record = error_record(error, options.file)
        print(json.dumps(record))
        return EXIT_STATUS[record["verdict"]]


def _run(options: Namespace) -> int:
    level = f"-O{options.level}"
    if options.steps or options.traits:
        raise InvalidRequest(f"{level} is a whole pipeline, and takes no -p, --with or --traits.")
    if options.engine != "auto":
        raise InvalidRequest(f"the steps of {level} are judged only by --engine auto.")
    if options.json and not options.check:
        raise InvalidRequest("--json prints verdicts, and so needs --check.")
    program = read(options.file, options)
    if level == "-O0" and program._compiled and not options.check:
        print(read(options.file, options, [level]).text, end="")
        return 0
    if not options.check:
        print(optimized_text(program, level), end="")
        return 0
    asked, jobs = (
        Question(None, options.input, options.semantics, options.effort),
        jobs_for(options),
    )
    found = pipeline_of(program, level, asked, partial(spread, jobs) if jobs > 1 else None)
    if options.json:
        print(json.dumps({"file": options.file, **found.to_dict()}))
    else:
        print(repr(Page(found._view.document(is_unfolded=True))))
    return EXIT_STATUS[found.verdict]
