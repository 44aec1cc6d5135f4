"""Finds the outside tools that some tests compare against."""

import os
import shutil

import pytest


def tool(name, version="22"):
    """The path of a tool. A test that lacks it skips on a user's machine, and fails in CI."""
    wanted = f"{name}-{version}" if version else name
    if path := shutil.which(wanted):
        return path
    if os.environ.get("CI"):
        pytest.fail(f"{wanted} is not installed, and CI may not skip")
    pytest.skip(f"{wanted} is not installed")


def hide_programs(monkeypatch, folder):
    """Leaves ukernel only the programs in this folder, also where Homebrew or conda has others."""
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setattr("ukernel.host._folders_off_path", list)
