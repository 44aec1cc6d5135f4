"""The doctor's findings about Jupyter's files, and its advice on each platform."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from ukernel.cli import doctor, remedies
from ukernel.cli.classroom import install_kernel

BUILT = Path(__file__).parents[2] / "extension" / "built"


@pytest.fixture
def jupyter(tmp_path, monkeypatch):
    """The only folder in which Jupyter looks."""
    folder = tmp_path / "share" / "jupyter"
    monkeypatch.setattr("jupyter_core.paths.jupyter_path", lambda kind: [str(folder / kind)])
    return folder


def finding(name):
    return next(each for each in doctor.jupyter_findings() if each.name == name)


def test_a_missing_kernelspec_is_mended_as_advised(jupyter, tmp_path):
    assert "ukernel install-kernel" in finding("kernelspec").remedy
    install_kernel(prefix=str(tmp_path))
    assert finding("kernelspec").remedy == ""


@pytest.mark.parametrize("exists", [True, False])
def test_a_kernelspec_of_another_python_is_noticed(jupyter, tmp_path, exists):
    folder, other = install_kernel(prefix=str(tmp_path)), tmp_path / "python"
    if exists:
        other.touch()
    (folder / "kernel.json").write_text(json.dumps({"argv": [str(other)]}))
    assert finding("kernelspec").detail == f"starts {other}, which is not this Python"
    assert str(folder) in finding("kernelspec").remedy


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"argv": []}', '{"argv": 3}'])
def test_a_damaged_kernelspec_is_noticed(jupyter, tmp_path, text):
    (install_kernel(prefix=str(tmp_path)) / "kernel.json").write_text(text)
    assert "cannot be read" in finding("kernelspec").detail


def test_an_extension_that_is_missing_or_incomplete_is_noticed(jupyter):
    assert "does not have the extension" in finding("highlighting").detail
    assert "jupyterlab_widgets" in finding("widgets").remedy
    folder = shutil.copytree(BUILT, jupyter / "labextensions" / "ukernel-jupyterlab")
    assert finding("highlighting").remedy == ""
    shutil.rmtree(folder / "static")
    assert "incomplete" in finding("highlighting").detail


@pytest.mark.parametrize(
    ("platform", "manager", "software", "advice"),
    [
        ("darwin", None, remedies.MLIR, "brew install llvm"),
        ("win32", None, remedies.GRAPHVIZ, "winget install Graphviz.Graphviz"),
        ("win32", None, remedies.MLIR, "With conda: conda install -c conda-forge mlir"),
        ("linux", "apt", remedies.MLIR, "sudo apt install mlir-22-tools"),
        ("linux", "dnf", remedies.SPIRV_TOOLS, "sudo dnf install spirv-tools"),
        ("darwin", "conda", remedies.GRAPHVIZ, "Run: conda install -c conda-forge graphviz"),
    ],
)
def test_the_advice_fits_the_platform(monkeypatch, platform, manager, software, advice):
    monkeypatch.setattr(remedies, "find_program", lambda name: name == manager)
    monkeypatch.setattr(remedies, "in_conda", lambda: manager == "conda")
    monkeypatch.setattr(sys, "platform", platform)
    assert remedies.software(software).endswith(advice)


@pytest.mark.parametrize(
    ("platform", "python", "command"),
    [
        ("linux", "/my env/bin/python", "'/my env/bin/python' -m pip install numpy"),
        ("win32", r"C:\env\python.exe", r"C:\env\python.exe -m pip install numpy"),
        ("win32", r"C:\my env\python.exe", r'"C:\my env\python.exe" -m pip install numpy'),
    ],
)
def test_pip_is_that_of_this_python(monkeypatch, platform, python, command):
    monkeypatch.setattr(sys, "executable", python)
    monkeypatch.setattr(sys, "platform", platform)
    assert remedies.packages("numpy") == f"Run: {command}"


@pytest.mark.parametrize(("release", "is_marked"), [("14.0.6", True), ("22.1.8", False)])
def test_an_old_llvm_is_marked(monkeypatch, release, is_marked):
    monkeypatch.setattr(doctor, "find_program", lambda name: name)
    monkeypatch.setattr(doctor, "_output_of", lambda *command: f"LLVM version {release}")
    assert bool(doctor._tool("opt", remedies.LLVM).remedy) == is_marked
