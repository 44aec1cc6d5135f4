"""How time and memory grow with ten times the inputs, the ops or the iterations."""

from __future__ import annotations

from collections.abc import Callable

import ukernel
from benchmarks.measuring import Options, Results, Row, duration, in_new_process, peak_megabytes

# A pair of functions, and the inputs to check them on.
Problem = tuple[str, str]
_CYCLE = ("add", "xor", "mul", "add")


def _pair(arguments: str, body: Callable[[str, str], str]) -> str:
    """The target adds in the other order, so that it is not the source's own text."""
    sides = (("src", body("%x", "%y")), ("tgt", body("%y", "%x")))
    return "\n".join(f"define i32 @{name}({arguments}) {{\n{text}\n}}" for name, text in sides)


def _chain(ops: int) -> str:
    def body(first: str, second: str) -> str:
        lines = (f"%v{n} = {_CYCLE[n % 4]} i32 %v{n - 1}, %{'xyy'[n % 3]}" for n in range(1, ops))
        return "\n".join([f"%v0 = add i32 {first}, {second}", *lines, f"ret i32 %v{ops - 1}"])

    return _pair("i32 %x, i32 %y", body)


def more_inputs(scale: int) -> Problem:
    return _chain(10), f"x=1..{20 * scale} y=1..1000"


def more_ops(scale: int) -> Problem:
    return _chain(2 * scale), "x=0..255 y=0..255"


def more_iterations(scale: int) -> Problem:
    """The loop counts from x up to a bound, so its executions end at different times."""

    def body(first: str, second: str) -> str:
        return f"""entry:
          %start = add i32 {first}, {second}
          br label %loop
        loop:
          %i = phi i32 [%x, %entry], [%next, %loop]
          %sum = phi i32 [%start, %entry], [%mixed, %loop]
          %scaled = mul i32 %sum, 3
          %mixed = xor i32 %scaled, %i
          %next = add i32 %i, 1
          %more = icmp ult i32 %next, {5 * scale + 32}
          br i1 %more, label %loop, label %done
        done:
          ret i32 %mixed"""

    return _pair("i32 %x, i32 %y", body), "x=0..63 y=0..63"


def _run(problem: Problem, options: Options) -> tuple[float, float, str]:
    text, inputs = problem

    def verdict() -> str:
        return str(ukernel.check(ukernel.parse(text), inputs=inputs, engine="enumerate").verdict)

    seconds, found = options.best(verdict)
    return seconds, peak_megabytes(), found


def measure(options: Options) -> Results:
    results, scale = Results(), 1 if options.limit else 100
    kinds = {"inputs": more_inputs, "ops": more_ops, "iterations": more_iterations}
    for kind, problem in kinds.items():
        small, _, first = in_new_process(_run, problem(scale), options)
        large, peak, second = in_new_process(_run, problem(10 * scale), options)
        growth = f"{large / small:.1f} times the time: {duration(small)} to {duration(large)}"
        is_met = large <= 12 * small and peak < 500
        target = "at most 12 times; under 500 MB"
        results.rows.append(
            Row(f"Ten times the {kind}", f"{growth}; {peak:.0f} MB", target, is_met)
        )
        if {first, second} != {"refines"}:
            results.faults.append(f"with more {kind}, the verdicts are {first} and {second}")
    return results
