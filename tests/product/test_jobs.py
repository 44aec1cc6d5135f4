"""Several processes print what one would, lose no result, and leave none of them behind."""

import json
import os
import pickle
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import ukernel
from cell_samples import TWO_QUOTIENTS
from ukernel.api.checking import outcome_of, tasks_of
from ukernel.cli import main

CHECK = [sys.executable, "-m", "ukernel", "check"]
CASES = Path(__file__).parents[2] / "benchmarks" / "cases"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs forks or a terminal")
# With little effort it runs out at several steps, so that later ones get less.
_LOOP = """define i32 @f(i32 noundef %n, i32 noundef %k) {
entry:
  %p = alloca i32
  store i32 0, ptr %p
  br label %head
head:
  %i = phi i32 [0, %entry], [%next, %body]
  %more = icmp ult i32 %i, %n
  br i1 %more, label %body, label %done
body:
  %old = load i32, ptr %p
  %new = add i32 %old, %k
  store i32 %new, ptr %p
  %next = add i32 %i, 1
  br label %head
done:
  %r = load i32, ptr %p
  ret i32 %r
}"""


def function(name, factor, op="mul"):
    return f"define i4 @{name}(i4 %x) {{\n  %r = {op} i4 %x, {factor}\n  ret i4 %r\n}}\n"


def pairs(count):
    """The odd ones are wrong."""
    sides = ((f"src{n}", 2, "mul", f"tgt{n}", 1 + n % 2, "shl") for n in range(count))
    return "".join(function(*each[:3]) + function(*each[3:]) for each in sides)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pairs.ll").write_text(pairs(4))
    Path("a.ll").write_text("".join(function(f"f{n}", n) for n in range(4)))
    Path("b.ll").write_text("".join(function(f"f{n}", 2) for n in range(3)))
    Path("loop.ll").write_text(_LOOP)
    part = "func.func @f(%x: i4) -> i4 {\n  %r = arith.addi %x, %x : i4\n  return %r : i4\n}\n"
    Path("parts.mlir").write_text("// -----\n".join([part, "func.func @g( {\n", part]))
    Path("folder").mkdir()
    for case in sorted((CASES / "scalar").iterdir())[:4]:
        Path("folder", case.name).write_text(case.read_text())
    Path("folder/002-bad.ll").write_text("define i4 @src( {")
    Path("folder/large.ll").write_text(pairs(7) + "; So large a file is shared out.\n" * 600)


@on_linux
@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    ("command", "status", "said", "times"),
    [
        ("check folder", 2, "large.ll: @src", 7),
        ("check pairs.ll", 1, "== @src", 4),
        ("check a.ll b.ll --json", 1, '"wrong"', 3),
        ("check parts.mlir parts.mlir", 2, "Refines", 2),
        ("opt a.ll -p fold,dce --check", 0, ": refines.", 8),
        ("opt loop.ll -O1 --check --json --effort 0.005", 3, '"turning_point"', 1),
        ("opt parts.mlir -p cse --check --json", 2, '"step"', 2),
    ],
)
def test_the_output_does_not_depend_on_the_number_of_jobs(command, status, said, times, capsys):
    alone, together = (
        (main([*command.split(), "--jobs", jobs]), *capsys.readouterr()) for jobs in ("1", "3")
    )
    assert together == alone
    assert (alone[0], (alone[1] + alone[2]).count(said)) == (status, times)


@pytest.mark.usefixtures("files")
def test_a_spawned_worker_says_the_same(capsys):
    command = ["opt", "a.ll", "-p", "fold", "--check", "--json", "--jobs"]
    code = (
        "import multiprocessing, ukernel.cli; multiprocessing.set_start_method('spawn')\n"
        f"ukernel.cli.main({[*command, '2']})"
    )
    spawned = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert main([*command, "1"]) == 0
    assert (spawned.stdout, spawned.stderr) == tuple(capsys.readouterr())


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("file", ["a.ll", "parts.mlir"])
def test_tasks_can_be_sent_to_another_process(file):
    program = ukernel.load(file)
    tasks = tasks_of(program, program.apply("fold"))
    ours, theirs = (
        [(repr(outcome), str(outcome)) for outcome in map(outcome_of, each)]
        for each in (tasks, pickle.loads(pickle.dumps(tasks)))
    )
    assert ours == theirs


@on_linux
@pytest.mark.usefixtures("files")
def test_a_dead_worker_loses_only_its_own_result(monkeypatch, capsys):
    def deadly(task):
        if task.subject in ("src0", "src2"):
            os.kill(os.getpid(), signal.SIGKILL)
        return outcome_of(task)

    monkeypatch.setattr("ukernel.cli.check.outcome_of", deadly)
    assert main(["check", "pairs.ll", "--json", "--jobs", "2"]) == 2
    records = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [each["verdict"] for each in records] == ["error", "wrong", "error", "wrong"]
    assert "checked @src2 ended suddenly by signal 9" in records[2]["reason"]


@on_linux
@pytest.mark.parametrize(("number", "status", "said"), [(2, 130, "Interrupted.\n"), (9, -9, "")])
def test_no_worker_is_left_behind(tmp_path, number, status, said):
    file = tmp_path / "slow.ll"
    slow = (TWO_QUOTIENTS.replace("@src", f"@src{n}").replace("@tgt", f"@tgt{n}") for n in "123")
    file.write_text("\n".join(slow))
    command = [*CHECK, file, "--jobs", "2", "--effort", "1e5"]

    def heed_interrupts():
        # A test run in the background would pass on that they are ignored.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    parent = psutil.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed_interrupts)
    try:
        while len([p for p in parent.children() if p.cpu_times().user > 0.2]) < 2:
            assert parent.poll() is None
            time.sleep(0.05)
        parent.send_signal(number)
        # Standard error ends only once every worker has closed it.
        _, errors = parent.communicate(timeout=60)
    finally:
        if parent.poll() is None:
            parent.kill()
    assert (parent.returncode, errors) == (status, said)


@on_linux
def test_a_terminal_shows_progress_and_then_no_trace_of_it():
    """The command waits for its input, and so is as slow as this test likes."""
    screen, terminal = os.openpty()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": terminal}
    with subprocess.Popen([*CHECK, "-", "--json"], text=True, **pipes) as command:
        os.close(terminal)
        shown = os.read(screen, 100)
        output, _ = command.communicate(pairs(2), timeout=60)
    with suppress(OSError):
        while more := os.read(screen, 1000):
            shown += more
    os.close(screen)
    line = ""
    for drawing in shown.decode().split("\r"):
        line = drawing + line[len(drawing) :]
    assert shown.startswith(b"\rWorking, ") and not line.strip()
    assert [json.loads(line)["verdict"] for line in output.splitlines()] == ["refines", "wrong"]
