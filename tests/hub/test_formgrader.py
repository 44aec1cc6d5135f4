"""The formgrader under `ukernel lab`, and what the doctor says of it."""

import json
import os
import sys

import pytest

from benchmarks.local_hub import Client
from browser.lab import serve
from ukernel.cli import doctor, main


def test_lab_serves_the_formgrader_of_a_course_in_an_environment_that_is_not_active(tmp_path):
    (tmp_path / "own.toml").write_text(
        '[one]\nlesson = 1\nkind = "predict"\ntask = "?"\ngiven = "define i5 @f() { ret i5 19 }"'
    )
    own = ["--only-added", "--add", str(tmp_path / "own.toml")]
    assert main(["homework", str(tmp_path / "course"), "--seed", "secret", *own]) == 0
    launcher = [sys.executable, "-m", "ukernel", "lab", "course", "--"]
    with serve(tmp_path, launcher=launcher, environment=os.environ | {"PATH": os.defpath}) as up:
        client = Client(up.url, up.token)
        assert "Manage Assignments" in client.ask("GET", "formgrader/manage_assignments")
        reply = client.ask("POST", "formgrader/api/assignment/lesson01/assign")
        assert reply["success"], reply
    released = tmp_path / "course" / "release" / "lesson01" / "lesson01.ipynb"
    assert "%%answer" in released.read_text("utf-8")


def test_the_doctor_is_content_with_a_formgrader_that_loads():
    assert doctor._formgrader().remedy == ""


@pytest.mark.parametrize("fault", ["disabled", "broken"])
def test_the_doctor_notices_a_formgrader_that_does_not_load(tmp_path, monkeypatch, fault):
    name = "nbgrader.server_extensions.formgrader"
    monkeypatch.setenv("JUPYTER_CONFIG_PATH", str(tmp_path))
    if fault == "disabled":
        settings = {"ServerApp": {"jpserver_extensions": {name: False}}}
        (tmp_path / "jupyter_server_config.json").write_text(json.dumps(settings))
    else:
        (tmp_path / "rapidfuzz.py").write_text("raise ImportError('a broken library')")
        monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    found = doctor._formgrader()
    assert name in found.detail
    if fault == "disabled":
        assert found.remedy == f"Run: jupyter server extension enable {name}"
    else:
        assert "a broken library" in found.detail
        assert "--force-reinstall nbgrader" in found.remedy
