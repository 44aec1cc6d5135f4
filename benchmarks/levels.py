"""A whole process that checks what clang makes of a C function at -O0 against -O1."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import alive
from benchmarks.measuring import UKERNEL, Options, Results, Row, duration, output_of

PROGRAMS = sorted((Path(__file__).parent / "cases" / "levels").glob("*.c"))


def measure(options: Options) -> Results:
    if not (clang := alive.find("clang")):
        return Results([Row("`-O0` against `-O1`", "not run: it needs clang")])
    results = Results()
    with TemporaryDirectory() as folder:
        sides = [Path(folder) / f"{level}.ll" for level in ("O0", "O1")]
        for path in PROGRAMS[: options.limit]:
            for side in sides:
                output_of(clang, f"-{side.stem}", "-S", "-emit-llvm", "-o", side, path)
            seconds, output = options.timed(partial(output_of, *UKERNEL, "check", *sides))
            verdict = output.split("\n")[1].partition(".")[0].lower()
            if verdict not in ("refines", "unknown"):
                results.faults.append(f"{path.name} at -O1 is called {verdict}")
            measured, result = f"`{path.name}`, `-O0` against `-O1`", f"`{verdict}`"
            is_met = verdict == "refines" or seconds < 3
            target = "a verdict, or `unknown` within 3 s"
            results.rows.append(
                Row(measured, f"{result} after {duration(seconds)}", target, is_met)
            )
    return results
