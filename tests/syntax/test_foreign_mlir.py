"""Whatever mlir-opt accepts loads, and only the functions that reach what is not modeled suffer."""

from pathlib import Path

import pytest

import ukernel
from ukernel.syntax import parts

PARTS = parts.split(Path(__file__).with_name("foreign.mlir").read_text())


@pytest.mark.parametrize("text", PARTS, ids=range(len(PARTS)))
def test_it_loads(text):
    program = ukernel.parse(text)
    if "func @fine" in text or '"fine"' in text:
        assert ukernel.check(program["fine"], program["fine"].apply("dce")).verdict == "refines"


@pytest.mark.parametrize(
    ("beside", "words"),
    [
        ("async.func @g() -> !async.token { return }", "async.func is not modeled"),
        ("module attributes {my.mode} { func.func @g() { return } }", "'my.mode'"),
        ("shard.grid @grid(shape = 2)", "may differ in grid"),
    ],
)
def test_a_whole_module_does_not_refine_past_it(beside, words):
    source = f"func.func @f() {{ return }}\n{beside}"
    report = ukernel.check(ukernel.parse(source), ukernel.parse(source.replace("= 2", "= 4")))
    assert report.verdict == "unknown" and words in report.reason


def test_a_script_for_the_compiler_is_no_part_of_the_program():
    report = ukernel.check(ukernel.parse(PARTS[0]), ukernel.parse("func.func @fine() { return }"))
    assert report.verdict == "refines"
