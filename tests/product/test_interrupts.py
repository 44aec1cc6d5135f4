"""An interrupt stops the work wherever it lands, is never lost, and leaves nothing behind."""

import gc
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import pytest
import z3

import ukernel
from cell_samples import TWO_QUOTIENTS
from ukernel.interrupts import safe_interrupts

HARD = ukernel.parse(TWO_QUOTIENTS)
EASY = ukernel.parse(TWO_QUOTIENTS.replace("i32", "i2"))


def interrupt():
    signal.raise_signal(signal.SIGINT)


@contextmanager
def stopped_without_a_trace():
    gc.collect()
    threads, memory = threading.active_count(), z3.Z3_get_estimated_alloc_size()
    with pytest.raises(KeyboardInterrupt) as raised:
        yield
    gc.collect()
    assert z3.Z3_get_estimated_alloc_size() < memory + 2**20, raised
    assert threading.active_count() <= threads
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert ukernel.check(EASY, engine="solve").verdict == "refines"


@pytest.fixture(autouse=True)
def pythons_own_handler():
    """A process that a shell starts in the background ignores interrupts."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    # Z3 keeps some tables from its first use on.
    ukernel.check(EASY, engine="solve")
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("delay", [0, 0.2])
def test_a_question_that_would_take_hours(monkeypatch, delay):
    check = z3.Solver.check

    def interrupted_check(solver):
        if solver.ctx not in asked:
            # The first question has a small budget of its own.
            asked.add(solver.ctx)
            return z3.unknown
        asked.clear()
        monkeypatch.undo()
        timer.start()
        return check(solver)

    asked, timer = set(), threading.Timer(delay, interrupt)
    with stopped_without_a_trace():
        monkeypatch.setattr(z3.Solver, "check", interrupted_check)
        try:
            ukernel.check(HARD, engine="solve", effort=1e5)
        finally:
            timer.join()


@pytest.mark.parametrize("times", [1, 3])
@pytest.mark.parametrize(
    "binding", ["Z3_inc_ref", "Z3_dec_ref", "Z3_del_config", "Z3_del_context", "Z3_solver_assert"]
)
def test_inside_z3s_bindings(monkeypatch, binding, times):
    real, calls = getattr(z3.z3, binding), []

    def interrupted(*arguments):
        if len(calls) < times:
            calls.append(binding)
            interrupt()
        return real(*arguments)

    with stopped_without_a_trace(), monkeypatch.context() as patch:
        patch.setattr(z3.z3, binding, interrupted)
        with safe_interrupts():
            ukernel.check(EASY, engine="solve")
            gc.collect()
            # An interrupt that came in a destructor is raised at the next call.
            time.sleep(0)


def test_one_that_a_destructor_swallows_is_raised_again():
    class Swallows:
        def __del__(self):
            interrupt()

    steps = []
    with pytest.raises(KeyboardInterrupt), safe_interrupts():
        Swallows()
        steps.append("soon after")
        steps.append("too late")
    assert "too late" not in steps


def test_an_import_by_ukernel_is_finished_and_one_by_the_user_is_not(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for importer, is_finished in ("ukernel.lazy", True), ("__main__", False):
        (tmp_path / "slow.py").write_text("import signal; signal.raise_signal(signal.SIGINT)")
        with pytest.raises(KeyboardInterrupt), safe_interrupts():
            exec("import slow", {"__name__": importer})
        assert bool(sys.modules.pop("slow", None)) == is_finished


def test_the_solver_works_in_any_thread_and_under_an_applications_own_handler():
    verdicts = []

    def solve():
        verdicts.append(ukernel.check(EASY, engine="solve").verdict)

    (thread := threading.Thread(target=solve)).start()
    thread.join()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    solve()
    assert verdicts == ["refines", "refines"]
    assert signal.getsignal(signal.SIGINT) is signal.SIG_IGN


@pytest.mark.skipif(os.name == "nt", reason="only a console can interrupt a process there")
def test_the_command_line_says_one_line_however_often_it_is_interrupted(tmp_path):
    (tmp_path / "hard.ll").write_text(TWO_QUOTIENTS)
    code = (
        "import sys; from ukernel.cli import main; from ukernel.engines.budget import progress\n"
        "progress.set(lambda task, _: task == 'Solving' and print(task, flush=True))\n"
        "sys.exit(main())"
    )
    command = [sys.executable, "-c", code, "check", "--effort=100000", tmp_path / "hard.ll"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"Solving\n"
        for _ in range(200):
            process.send_signal(signal.SIGINT)
        _, said = process.communicate(timeout=120)
    assert said == b"Interrupted.\n"
    assert process.returncode in (130, -signal.SIGINT)
