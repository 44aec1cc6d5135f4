"""How many planted faults the hunter catches, and how long it takes over a sound pass."""

from __future__ import annotations

from statistics import median

import ukernel
from benchmarks.measuring import Options, Results, Row, duration, table
from benchmarks.planted_faults import FAULTS, LATER_FAULTS, SOUND, made
from ukernel.passes import PASSES, Pass

_SECONDS = 5


def measure(options: Options) -> Results:
    results, rows = Results(), []
    ukernel.hunt("double-to-add")  # No pass should pay for the imports.

    def hunted(name: str, each: Pass) -> tuple[float, bool]:
        seconds, hunt = options.timed(lambda: ukernel.hunt(each))
        outcome = "found none" if hunt.program is None else "caught"
        rows.append((name, outcome, hunt.tried, hunt.fired, duration(seconds)))
        return seconds, hunt.program is not None

    for title, faults in (("it was tuned on", FAULTS), ("written afterward", LATER_FAULTS)):
        runs = [hunted(name, made(faults[name])) for name in [*faults][: options.limit]]
        times = [seconds for seconds, is_caught in runs if is_caught and seconds <= _SECONDS]
        result = f"{len(times)} of {len(runs)} caught within {_SECONDS} s"
        result += f"; median {duration(median(times))}" if times else ""
        results.rows.append(
            Row(f"The hunter, on faults {title}", result, "all", len(times) == len(runs))
        )
    sound = {name: made(source) for name, source in SOUND.items()}
    sound |= {f"`{name}`": p for name, p in PASSES.items() if p.sound and not p.crossing}
    times = []
    for name in [*sound][: options.limit]:
        seconds, is_caught = hunted(name, sound[name])
        times.append(seconds)
        results.faults += [f"the hunter accuses the sound pass {name}"] * is_caught
    result = f"median {duration(median(times))}; at most {duration(max(times))}"
    measure = f"A hunt of a sound pass, for {len(times)} of them"
    results.rows.append(Row(measure, result, f"{_SECONDS} s", max(times) <= _SECONDS))
    header = ("Pass", "Outcome", "Programs", "Changed by the pass", "Time")
    results.details.append(table("The hunter", header, rows))
    return results
