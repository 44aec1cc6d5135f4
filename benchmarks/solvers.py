"""Z3 against Bitwuzla, on the questions that real checks ask. It needs `pip install bitwuzla`."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from itertools import islice
from statistics import median
from unittest.mock import patch

import z3

import ukernel
from benchmarks import alive, loops
from benchmarks.extremes import EXTREMES
from benchmarks.measuring import ROOT, Options, Results, Row, duration, table
from ukernel.engines.solver.oracle import Oracle, Undecided

_EVERY, _SECONDS = 4, 5
_ARITHMETIC = "two quotients of i32", "two quotients of i200", "a product of i4096"

Check = Callable[[], object]


@dataclass
class Question:
    # In SMT-LIB.
    text: str
    # The CPU time and the answer of each solver. None is `unknown`.
    ours: float
    our_answer: bool | None
    theirs: float
    their_answer: bool | None = None


def _checks() -> Iterator[tuple[str, list[Check]]]:
    for family in ("wide", "pointers", "calls"):
        files = sorted((ROOT / "benchmarks" / "cases" / family).iterdir())[::_EVERY]
        yield f"`{family}`", [partial(ukernel.check, ukernel.load(file)) for file in files]
    if (clang := alive.find("clang")) and (opt := alive.find("opt")):
        changed = islice(loops.changed(clang, opt), 0, None, 4 * _EVERY)
        yield "Loops", [partial(ukernel.check, source, target) for _, source, target in changed]
    pairs = ([*map(ukernel.parse, EXTREMES[name])] for name in _ARITHMETIC)
    yield "Hard arithmetic", [partial(ukernel.check, *pair) for pair in pairs]


def _questions_of(checks: list[Check]) -> list[Question]:
    """Those without quantifiers that reach Z3. Our time is that of all the forms that we try."""
    questions, ask = [], Oracle.model

    def recorded(oracle: Oracle, *formulas: z3.BoolRef) -> z3.ModelRef | None:
        answer, start = None, time.process_time()
        with patch.object(oracle, "_solve", wraps=oracle._solve) as solve:
            try:
                answer = (model := ask(oracle, *formulas)) is not None
            except Undecided:
                model = None
        ours, spent = time.process_time() - start, oracle.meter.spent
        if solve.called:
            start, printer = time.process_time(), z3.SimpleSolver(ctx=oracle.context)
            printer.add(*formulas)
            text = printer.to_smt2()
            if "(forall " not in text and "(exists " not in text:
                questions.append(Question(text, ours, answer, time.process_time() - start))
        oracle.meter.spent = spent
        if answer is None:
            raise Undecided
        return model

    with patch.object(Oracle, "model", recorded):
        for check in checks:
            check()
    return questions


def _put_to_bitwuzla(question: Question) -> None:
    import bitwuzla

    options, start = bitwuzla.Options(), time.process_time()
    options.set(bitwuzla.Option.PRODUCE_MODELS, True)
    parser = bitwuzla.Parser(bitwuzla.TermManager(), options)
    # Z3 has other names for a division whose divisor is not 0.
    text = question.text.replace("div_i ", "div ").replace("rem_i ", "rem ")
    with suppress(bitwuzla.BitwuzlaException):
        parser.parse("(set-logic ALL)" + text.replace("(check-sat)", ""), True, False)
        solver = parser.bitwuzla()
        solver.configure_terminator(lambda: time.process_time() > start + _SECONDS)
        answers = {bitwuzla.Result.SAT: True, bitwuzla.Result.UNSAT: False}
        question.their_answer = answers.get(solver.check_sat())
    question.theirs += time.process_time() - start


def measure(options: Options) -> Results:
    if not find_spec("bitwuzla"):
        return Results([Row("Z3 against Bitwuzla", "not run: it needs `pip install bitwuzla`")])
    results, rows, ours, theirs = Results(), [], 0.0, 0.0
    for name, checks in _checks():
        questions = _questions_of(checks[: options.limit])
        for question in questions:
            _put_to_bitwuzla(question)
        answers = [(each.our_answer, each.their_answer) for each in questions]
        if (True, False) in answers or (False, True) in answers:
            results.faults.append(f"the solvers disagree on a question of {name}")
        only_ours = sum(a is not None and b is None for a, b in answers)
        only_theirs = sum(a is None and b is not None for a, b in answers)
        both = [each for each in questions if None not in (each.our_answer, each.their_answer)]
        times = [each.ours for each in both], [each.theirs for each in both]
        spreads = (f"{duration(sum(t))}; median {duration(median(t or [0]))}" for t in times)
        rows.append((name, len(questions), len(both), *spreads, only_ours, only_theirs))
        ours, theirs = ours + sum(times[0]), theirs + sum(times[1])
    found = f"Z3 {duration(ours)}, Bitwuzla {duration(theirs)} of CPU time"
    results.rows.append(Row("The questions that Z3 and Bitwuzla both answer", found))
    header = "Checks", "Questions", "Both answer", "Z3", "Bitwuzla", "Only Z3", "Only Bitwuzla"
    results.details.append(table("Z3 against Bitwuzla", header, rows))
    return results
