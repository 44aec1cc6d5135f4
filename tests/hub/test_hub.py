"""A real JupyterHub, with the shipped configuration, serves a class on loopback."""

import csv
import os
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psutil
import pytest

from benchmarks.local_hub import INSTRUCTOR, running_hub, wait_until
from ukernel.cli import main
from ukernel.cli.lessons import lessons

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the hub needs Linux")

PROBLEM = """
[two]
lesson = 2
kind = "predict"
task = "What does `@f` return?"
given = '''
define i5 @f() {
  %r = add i5 20, 3
  ret i5 %r
}'''
"""
HOMEWORK = {"course_id": "ukernel", "assignment_id": "lesson02"}
FORMGRADER = "formgrader/api/assignment/lesson02"


@pytest.fixture(scope="module")
def hub():
    with running_hub(["ada", "ben"], "c.Spawner.mem_limit = '1G'") as running:
        yield running


@pytest.fixture(scope="module")
def servers(hub):
    names = [INSTRUCTOR, "ada", "ben"]
    with ThreadPoolExecutor() as pool:
        return dict(zip(names, pool.map(hub.start_server, names), strict=True))


def outcome(kernel, cell):
    """The name of the cell's error, or else its value."""
    for message in kernel.run(cell):
        if message["msg_type"] in ("error", "execute_result"):
            return message["content"].get("ename") or message["content"]["data"]["text/plain"]
    return None


def succeed(server, path, body=None):
    reply = server.ask("POST", path, body)
    assert reply["success"], reply


def test_homework_is_released_fetched_submitted_graded_and_returned(servers, tmp_path):
    instructor, course = servers[INSTRUCTOR], servers[INSTRUCTOR].home / "course"
    (tmp_path / "own.toml").write_text(PROBLEM)
    own = ["--only-added", "--add", str(tmp_path / "own.toml")]
    assert main(["homework", str(course), "--seed", "secret", *own]) == 0
    succeed(instructor, f"{FORMGRADER}/assign")
    succeed(instructor, f"{FORMGRADER}/release")

    for name, answer in ("ada", "23"), ("ben", "7"):
        student, path = servers[name], "api/contents/lesson02/lesson02.ipynb"
        succeed(student, "assignments/fetch", HOMEWORK)
        notebook = student.ask("GET", path)["content"]
        (cell,) = (each for each in notebook["cells"] if each["source"].startswith("%%answer"))
        cell["source"] = f"{cell['source'].splitlines()[0]}\n{answer}"
        # Only nbgrader without the course's configuration would run this.
        notebook["cells"].append(cell | {"id": "own", "metadata": {}})
        notebook["cells"][-1]["source"] = f"open({str(tmp_path / 'ran')!r}, 'w')"
        student.ask("PUT", path, {"type": "notebook", "content": notebook})
        succeed(student, "assignments/submit", HOMEWORK)

    succeed(instructor, f"{FORMGRADER}/collect")
    for name in "ada", "ben":
        succeed(instructor, f"formgrader/api/submission/lesson02/{name}/autograde")
    succeed(instructor, f"{FORMGRADER}/generate_feedback")
    succeed(instructor, f"{FORMGRADER}/release_feedback")
    assert not (tmp_path / "ran").exists()

    for name, score in ("ada", 2.0), ("ben", 0.0):
        succeed(servers[name], "assignments/fetch_feedback", HOMEWORK)
        (page,) = (servers[name].home / "lesson02" / "feedback").glob("*/lesson02.html")
        assert f"(Score: {score} / 2.0)" in page.read_text()
    # The commands work in a terminal too, which inherits what a kernel does.
    with instructor.kernel("course") as kernel:
        assert outcome(kernel, "import os; os.system('nbgrader export')") == "0"
    with (course / "grades.csv").open() as file:
        grades = {row["student_id"]: row["score"] for row in csv.DictReader(file)}
    assert grades == {"ada": "2.0", "ben": "0.0"}


def test_only_the_instructor_has_a_formgrader_and_jupyterlab_may_frame_it(servers):
    page = servers[INSTRUCTOR].request("GET", "formgrader/manage_assignments")
    assert "Manage Assignments" in page.text
    assert page.headers["Content-Security-Policy"] == "frame-ancestors 'self'"
    assert servers["ada"].request("GET", "formgrader/manage_assignments").status_code == 404


def test_a_student_cannot_use_the_server_of_another(servers):
    stranger = replace(servers["ben"], token=servers["ada"].token)
    assert stranger.request("GET", "api/contents").status_code == 403


def test_homes_and_the_hubs_database_are_closed_to_other_accounts(hub, servers):
    private = [hub.folder / "jupyterhub.sqlite", *(each.home for each in servers.values())]
    assert [path for path in private if path.stat().st_mode & 0o077] == []


def test_each_home_gets_the_lessons_and_keeps_its_changes(hub, servers):
    folder = servers["ben"].home / "ukernel-lessons"
    assert sorted(p.name for p in folder.glob("*.ipynb")) == [p.name for p in lessons()]
    (folder / lessons()[1].name).write_text("my work")
    (servers["ben"].home / "json.py").write_text("raise SystemExit")
    hub.stop_server("ben")
    servers["ben"] = hub.start_server("ben")
    assert (folder / lessons()[1].name).read_text() == "my work"


def test_a_kernel_is_private_and_is_refused_more_than_the_limit(servers):
    with servers["ada"].kernel() as kernel:
        assert outcome(kernel, "get_ipython().kernel.parent.transport") == "'ipc'"
        assert outcome(kernel, "bytearray(1100 << 20)") == "MemoryError"
        cell = "define i32 @f() {\n  %r = mul i32 undef, 6\n  ret i32 %r\n}"
        assert "any of the even numbers" in str(kernel.run(cell))


def test_the_limit_is_on_the_sum_of_a_students_processes_even_orphans(hub, servers):
    program = (
        "import os, time\nif os.fork(): os._exit(0)\n"
        "print(os.getpid(), flush=True); kept = b'x' * (800 << 20); time.sleep(600)"
    )
    start = f"int(Popen([sys.executable, '-c', {program!r}], stdout=PIPE).stdout.readline())"
    with servers["ada"].kernel() as kernel, servers["ben"].kernel() as other:
        for each in kernel, other:
            each.run("kept = b'x' * (200 << 20)")
        orphan = outcome(kernel, f"import sys; from subprocess import *; {start}")
        wait_until(lambda: f"ada is over the memory limit: ending process {orphan}" in hub.log)
        wait_until(lambda: psutil.Process(int(orphan)).status() == psutil.STATUS_ZOMBIE)
        assert [outcome(each, "len(kept) >> 20") for each in (kernel, other)] == ["200", "200"]


def test_a_submission_with_a_link_or_a_false_name_is_not_collected(tmp_path):
    inbound = tmp_path / "exchange" / "ukernel" / "inbound"
    (secret := tmp_path / "solutions.ipynb").write_text("secret")
    folders = {name: inbound / f"{name}+lesson02+2030-01-01 00:00:00 UTC+x" for name in "abc"}
    for folder in folders.values():
        folder.mkdir(parents=True)
        (folder / "lesson02.ipynb").write_text("work")
    (folders["b"] / "copy.ipynb").symlink_to(secret)
    # Only root can make a folder that is another's.
    if is_root := os.geteuid() == 0:
        os.chown(folders["c"], 1, 1)
    options = [
        f"--Exchange.root={tmp_path / 'exchange'}",
        "--ExchangeFactory.collect=ukernel.hub.exchange.CheckedCollect",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "nbgrader", "collect", "lesson02", "--course=ukernel", *options],
        cwd=tmp_path,
        env=os.environ | {"PATH": sysconfig.get_path("scripts")},
        capture_output=True,
        text=True,
    )
    assert "Not collected, since it holds a link" in done.stderr
    assert {p.name for p in (tmp_path / "submitted").iterdir()} == set("a" if is_root else "ac")
