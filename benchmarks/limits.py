"""The time and the peak memory of checks and runs of extreme programs, views included."""

import resource
import sys
from itertools import islice

import ukernel
from benchmarks.extremes import EXTREMES
from benchmarks.measuring import (
    Options,
    Results,
    Row,
    duration,
    in_new_process,
    peak_megabytes,
    table,
)

_SECONDS, _MEGABYTES = 5.5, 500
# This guards the machine. A cap near the target would end an overrun early, and so hide it.
_ADDRESS_SPACE = 4 << 30


def _measured(name: str, is_check: bool, options: Options) -> tuple[float, float, str]:
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (_ADDRESS_SPACE, _ADDRESS_SPACE))

    def outcome() -> str:
        source, target = EXTREMES[name]
        if not is_check:
            return repr(ukernel.parse(source).behaviors())
        repr(report := ukernel.check(ukernel.parse(source), ukernel.parse(target)))
        return str(report.verdict)

    seconds, found = options.timed(outcome)
    return seconds, peak_megabytes(), found


def measure(options: Options) -> Results:
    results, rows, measured = Results(), [], []
    # A trial takes the last ones, which are quick.
    for name in reversed([*islice(reversed(EXTREMES), options.limit)]):
        both = [in_new_process(_measured, name, is_check, options) for is_check in (True, False)]
        measured += [(seconds, peak) for seconds, peak, _ in both]
        costs = (f"{duration(seconds)}, {peak:.0f} MB" for seconds, peak, _ in both)
        rows.append((name, both[0][2], *costs))
    times, peaks = zip(*measured, strict=True)
    within = sum(seconds <= _SECONDS and peak <= _MEGABYTES for seconds, peak in measured)
    found = f"{within} within the target; at most {duration(max(times))} and {max(peaks):.0f} MB"
    title = f"{len(measured)} checks and runs of extreme programs"
    results.rows.append(Row(title, found, "about 5 s and 500 MB", within == len(measured)))
    results.details.append(table("Extreme programs", ("Program", "Verdict", "Check", "Run"), rows))
    return results
