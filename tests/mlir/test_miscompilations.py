"""Each program of docs/miscompilations.md is miscompiled by the pass that its first line names."""

import re
import shutil
from pathlib import Path

import pytest

import ukernel

_PAGE = (Path(__file__).parents[2] / "docs" / "miscompilations.md").read_text()
_CASES = re.findall(r"(?ms)^## (.*?)$.*?^```mlir\n(// mlir-opt (.*?)$.*?)^```", _PAGE)


def test_every_section_has_its_program():
    assert len(_CASES) == _PAGE.count("\n## ") > 0


@pytest.mark.skipif(not shutil.which("mlir-opt-22"), reason="needs mlir-opt 22")
@pytest.mark.parametrize(("title", "text", "flags"), _CASES, ids=[case[0] for case in _CASES])
def test_the_pass_adds_a_behavior(title, text, flags):
    source = ukernel.parse(text)
    report = ukernel.check(source, source.apply_tool(f"mlir-opt-22 {flags}"))
    assert report.counterexample is not None, report.reason
