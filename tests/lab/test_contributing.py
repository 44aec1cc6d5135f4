"""docs/contributing.md can be followed to the letter."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ukernel.passes.support.catalog import compiler_pass

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "contributing.md").read_text("utf-8")


def test_the_example_pass_and_view_work_in_a_copy_of_the_package(tmp_path):
    shutil.copytree(ROOT / "ukernel", tmp_path / "ukernel")
    trials = []
    for block in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL):
        if path := re.match(r"# (ukernel/\S+)\n", block):
            (tmp_path / path[1]).write_text(block, "utf-8")
        else:
            trials.append(block)
    assert len(trials) == 2
    for trial in trials:
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        done = subprocess.run(
            [sys.executable, "-P", "-c", trial], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr


def test_a_new_pass_cannot_take_the_name_of_another():
    with pytest.raises(ValueError, match=r"passes\.dce already has a pass called dce"):
        compiler_pass("dce")(lambda function: None)


def test_each_file_that_the_page_names_exists():
    named = set(re.findall(r"`([\w/]+\.(?:py|md|txt)|[\w/]+/)`", PAGE))
    folders = [ROOT, *(ROOT / "ukernel" / part for part in ("", "passes", "views"))]
    assert len(named) > 20
    assert [name for name in named if not any((each / name).exists() for each in folders)] == []
