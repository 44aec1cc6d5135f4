"""A folder is checked by several processes, which print what one would and leave none behind."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from cell_samples import TWO_QUOTIENTS

CHECK = [sys.executable, "-m", "ukernel", "check"]
CASES = Path(__file__).parents[2] / "benchmarks" / "cases"


def test_the_output_does_not_depend_on_the_number_of_jobs(tmp_path):
    for case in sorted((CASES / "scalar").iterdir())[:12]:
        (tmp_path / case.name).write_text(case.read_text())
    (tmp_path / "005-bad.ll").write_text("define i4 @src( {")
    alone, together = (
        subprocess.run([*CHECK, tmp_path, "--jobs", jobs], capture_output=True, text=True)
        for jobs in ("1", "3")
    )
    assert (together.returncode, together.stdout) == (2, alone.stdout)
    assert len(together.stdout.splitlines()) == 14


@pytest.mark.skipif(sys.platform != "linux", reason="it counts forked processes")
@pytest.mark.parametrize(
    ("victim", "number", "status", "said"),
    [
        ("parent", signal.SIGINT, 130, "Interrupted.\n"),
        ("parent", 9, -9, ""),
        ("worker", 9, 2, "error: a process ended suddenly"),
    ],
)
def test_no_worker_is_left_behind(tmp_path, victim, number, status, said):
    for name in ("a.ll", "b.ll", "c.ll"):
        (tmp_path / name).write_text(TWO_QUOTIENTS)
    command = [*CHECK, tmp_path, "--jobs", "2", "--effort", "1e5"]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as parent:
        while len(workers := [p for p in parent.children() if p.cpu_times().user > 0.2]) < 2:
            assert parent.poll() is None
            time.sleep(0.05)
        (parent if victim == "parent" else workers[0]).send_signal(number)
        # Standard error ends only once every worker has closed it.
        _, errors = parent.communicate(timeout=60)
    assert parent.returncode == status
    assert errors.startswith(said) and "Traceback" not in errors
