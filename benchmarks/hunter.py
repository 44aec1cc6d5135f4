"""How many programs the hunter tries in a second, for each pass."""

from __future__ import annotations

from statistics import median

import ukernel
from benchmarks.measuring import Options, Results, Row, duration, table
from ukernel.passes import PASSES

_TARGET = 500


def measure(options: Options) -> Results:
    results, rates, rows = Results(), {}, []
    programs = 20 if options.limit else None
    ukernel.hunt("dce", programs=20)  # No pass should pay for the imports.
    for each in [each for each in PASSES.values() if not each.crossing][: options.limit]:
        seconds, hunt = options.timed(lambda each=each: ukernel.hunt(each, programs=programs))
        if hunt.program is None and hunt.fired:
            rates[each.name] = hunt.tried / seconds
        elif hunt.program is not None and each.sound:
            results.faults.append(f"the hunter finds a program that {each.name} miscompiles")
        # A hunt that finds something mostly shrinks it, and an idle pass leaves nothing to check.
        no_rate = "found one" if hunt.fired else "changed none"
        rate = f"{rates[each.name]:.0f}" if each.name in rates else no_rate
        rows.append((f"`{each.name}`", hunt.tried, hunt.fired, duration(seconds), rate))
    slowest = min(rates, key=rates.__getitem__)
    result = (
        f"median {median(rates.values()):.0f} programs a second; "
        f"least {rates[slowest]:.0f}, for `{slowest}`"
    )
    results.rows.append(Row("The hunter", result, f"{_TARGET} or more", rates[slowest] >= _TARGET))
    header = ("Pass", "Programs", "Changed by the pass", "Time", "Programs a second")
    results.details.append(table("The hunter", header, rows))
    return results
