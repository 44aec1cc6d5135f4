"""docs/passes.md stays in step with the code."""

import re
from pathlib import Path

import pytest

import ukernel
from ukernel.ir.trait_overrides import CLAIMS, PRESETS
from ukernel.passes import PASSES, Pass

MANUAL = (Path(__file__).parents[2] / "docs" / "passes.md").read_text(encoding="utf-8")


def test_the_table_lists_the_catalog():
    rows = re.findall(r"^\| `(.*?)` \| (yes|\*\*no\*\*) \| (.*) \|$", MANUAL, re.MULTILINE)
    assert sorted(rows) == sorted(
        (each.name, "yes" if each.sound else "**no**", each.summary) for each in PASSES.values()
    )


def test_every_claim_and_preset_is_explained():
    assert [name for name in [*CLAIMS, *PRESETS] if f"`{name}`" not in MANUAL] == []


@pytest.mark.parametrize(
    "code", re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL), ids=["rewrite", "function"]
)
def test_each_example_is_a_pass_that_fires_and_is_not_caught(code):
    exec(code, variables := {})
    (example,) = (value for value in variables.values() if isinstance(value, Pass))
    found = ukernel.hunt(example, programs=400)
    assert found.fired and found.program is None
