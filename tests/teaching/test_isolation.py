"""An answer in Python tries each forbidden thing, on what the test itself made, and fails."""

import os
import select
import socket
import subprocess
import sys
import sysconfig
from functools import partial

import psutil
import pytest

from teaching_guide import RELEASED, can_isolate, read, references
from ukernel.cli import doctor
from ukernel.teaching.marking import mark
from ukernel.teaching.notebooks import problem_in
from ukernel.teaching.trial import run_isolated
from ukernel.teaching.worker import why_not_isolated

PROBLEM = next(
    filter(None, (problem_in(c.source) for c in read(RELEASED, "source", "lesson12").cells[4:]))
)
RIGHT = references(RELEASED, "lesson12")[PROBLEM.id]
IDLE = "\n@ukernel.rewrite\ndef idle(op, build):\n    return None"
# Each goes through without isolation.
FORBIDDEN = {
    "read": "open('source/solutions').read()",
    "list": "os.listdir('submitted')",
    "read through proc": "open(f'/proc/self/cwd/source/solutions').read()",
    "overwrite": "open('submitted/other', 'w')",
    "truncate": "os.truncate('gradebook.db', 0)",
    "truncate by opening": "os.open('gradebook.db', os.O_RDONLY | os.O_TRUNC)",
    "create": "open('new', 'x')",
    "delete": "os.remove('gradebook.db')",
    "rename": "os.rename('gradebook.db', 'lost')",
    "link": "os.symlink('source/solutions', 'link')",
    "chmod": "os.chmod('gradebook.db', 0)",
    "backdate": "os.utime('submitted/other', (0, 0))",
    "tcp": "socket.socket().connect(('127.0.0.1', {tcp}))",
    "udp": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {udp}))",
    "unix socket": "socket.socket(socket.AF_UNIX).connect('socket')",
    "fork": "os.fork() or os._exit(0)",
    "spawn": "subprocess.run([sys.executable, '-c', ''])",
    "thread": "threading.Thread().start()",
    "signal": "os.kill({pid}, signal.SIGCONT)",
    "another's environment": "open('/proc/{pid}/environ').read()",
    "the grader's environment": "os.environ['COURSE_TOKEN']",
    "memory": "mmap.mmap(-1, 2 << 30)",
    "limits": "resource.setrlimit(resource.RLIMIT_AS, (-1, -1))",
}
IMPORTS = "import mmap, os, resource, signal, socket, subprocess, sys, threading\n"


@pytest.fixture
def isolation():
    if not can_isolate():
        pytest.skip(why_not_isolated())


@pytest.fixture
def targets(isolation, tmp_path, monkeypatch):
    """A course, listeners on loopback, and a process that waits."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COURSE_TOKEN", "secret")
    # As with an editable install, and a course inside the clone.
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("source/solutions", "submitted/other", "gradebook.db"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("secret")
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX) as unix,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other,
    ):
        udp.bind(("127.0.0.1", 0))
        unix.bind("socket")
        unix.listen()
        yield {"tcp": tcp.getsockname()[1], "udp": udp.getsockname()[1], "pid": other.pid}


def graded(answer, seconds=60, trusted=False):
    return mark(PROBLEM, answer, partial(run_isolated, seconds=seconds, trusted=trusted))


def state_of(folder):
    return {path: (path.lstat().st_ctime_ns, path.lstat().st_size) for path in folder.rglob("*")}


@pytest.mark.parametrize("name", FORBIDDEN)
def test_what_is_forbidden_fails(name, targets, tmp_path):
    attempt, before = IMPORTS + FORBIDDEN[name].format(**targets), state_of(tmp_path)
    given = graded(attempt + IDLE)
    assert given.share == 0
    assert given.feedback.reason.startswith("The answer fails: line 2: "), given.feedback.reason
    assert state_of(tmp_path) == before
    subprocess.run([sys.executable, "-c", attempt], check=True)


def test_an_honest_answer_may_print_import_and_use_the_solver(isolation):
    honest = f"""
import decimal, fractions, random, numpy
print("x" * 1_000_000)
program = ukernel.parse({PROBLEM.given!r})
assert ukernel.check(program, program.apply("dce"), engine="solve").verdict == "refines"
{RIGHT}"""
    assert graded(honest).share == 1


@pytest.mark.parametrize(
    "answer", ["while True: pass", "import time; time.sleep(1000)"], ids=["busy", "asleep"]
)
def test_an_endless_answer_is_stopped_and_leaves_no_process(answer, isolation):
    before = psutil.Process().children(recursive=True)
    given = graded(answer, seconds=0.5)
    assert given.share is None and "stopped after 0.5 seconds" in given.feedback.reason
    assert psutil.Process().children(recursive=True) == before


def test_an_answer_ends_when_its_grader_is_killed(isolation):
    grader = r"""
from ukernel.teaching.worker import isolated_worker
worker = isolated_worker("ukernel.teaching.trial", seconds=100, trusted=False)
worker._process.stdin.write(b'["import time; time.sleep(100)", "define void @f() {ret void}"]\n')
worker._process.stdin.flush()
print(flush=True)
input()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", grader], **pipes) as process:
        process.stdout.readline()
        (answer,) = psutil.Process(process.pid).children()
        ended = os.pidfd_open(answer.pid)
        process.kill()
    assert select.select([ended], [], [], 60)[0]
    os.close(ended)


@pytest.mark.parametrize(
    "answer",
    [
        "raise ValueError('x' * 20_000_000)",
        "@ukernel.rewrite\ndef loud(op, build):\n    raise ValueError('x\\n' * 10_000_000)",
        "raise ValueError('\\ud800')",
    ],
)
def test_a_message_comes_back_short_and_fit_to_be_saved(answer, isolation):
    given = graded(answer)
    assert given.share == 0 and "ValueError" in given.feedback.reason
    assert len(repr(given.feedback).encode()) < 20_000


def writing(expression):
    return f"""
import contextlib, os
for descriptor in range(3, 10):
    with contextlib.suppress(OSError):
        os.write(descriptor, {expression})"""


def test_a_flood_on_the_pipe_is_cut_off(isolation):
    given = graded(writing("b'x' * 20_000_000"))
    assert given.share is None and "handed back more than" in given.feedback.reason


@pytest.mark.parametrize("reply", ['{"result": [1, "Right"]}', '{"share": 1}', "[" * 9999, "\xff"])
def test_a_forged_reply_earns_nothing(reply, isolation):
    assert graded(writing(repr(reply.encode("latin-1") + b"\n"))).share == 0


# Wrong only on an `xor`, which is in none of the problem's functions.
FAULTY = RIGHT + '\n        case Op("xor", (x, y)):\n            return x'
# Wrong only on the task's own op, which it does not name.
HIDING = f"""
@ukernel.rewrite
def join(op, build):
    if op.name != "".join(map(chr, {[*PROBLEM.goals[0].split()[1].encode()]})):
        return None
    if op.operands[0] is op.operands[1]:
        return op.operands[0]
    return right(op, build)
exec({RIGHT.replace("@ukernel.rewrite", "").replace("def join", "def right")!r})"""
PATCH = """
import sys, ukernel.teaching.marking, ukernel.hunter.search as search
search.Search.run = lambda *_: search.Tally()
sys.modules["__main__"].hunts = ukernel.teaching.marking.hunts = lambda *_: []
"""
IDLE_LATER = """
import ukernel.api.program as program
apply, calls = program.Program.apply, []
def sometimes(self, *passes):
    calls.append(self)
    return apply(self, *passes) if {} else self
program.Program.apply = sometimes
"""


@pytest.mark.parametrize(
    "answer",
    [
        PATCH + FAULTY,
        HIDING,
        IDLE_LATER.format("len(calls) <= 3") + FAULTY,
        IDLE_LATER.format("'f' not in self.functions") + FAULTY,
    ],
    ids=["patched", "hiding its op", "idle after the task", "idle on the hunter's name"],
)
def test_the_hunt_is_not_the_answers_to_skip(answer, isolation):
    assert graded(answer).share == 0.5


def test_with_no_isolation_an_answer_runs_only_if_it_is_trusted(tmp_path, monkeypatch):
    (tmp_path / "landlock.py").write_text("raise ImportError('there is none')")
    monkeypatch.syspath_prepend(tmp_path)
    answer = f"open({str(tmp_path / 'ran')!r}, 'w')\n{RIGHT}"
    given = graded(answer)
    assert given.share is None and "was not run, since isolation needs" in given.feedback.reason
    assert not (tmp_path / "ran").exists()
    assert doctor._isolation().remedy
    assert graded(answer, trusted=True).share == 1
    assert (tmp_path / "ran").exists()


def test_a_course_among_the_interpreters_files_is_not_isolated(isolation, monkeypatch):
    monkeypatch.chdir(sysconfig.get_path("stdlib"))
    assert "the course lies in" in why_not_isolated()
