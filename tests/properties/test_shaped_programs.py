"""Programs on tensors and memrefs do here what they do under MLIR's own tools."""

import pytest

import ukernel
from mlir_runner import mlir_opt, printed_by_runner
from properties.shaped_programs import program
from ukernel.semantics.behaviors import Returns

# mlir-opt 22 crashes when it canonicalizes the memref program of seed 7.
SEEDS = range(8, 20)
each_kind = pytest.mark.parametrize("kind", ["tensor", "memref"])


def printed_here(text):
    (behavior,) = ukernel.parse(text).behaviors()[()]
    assert behavior.ending == Returns(), f"{behavior}\n{text}"
    return [str(event.arguments[0]) for event in behavior.events]


@each_kind
def test_the_numbers_are_those_of_mlir_runner(kind):
    texts = [program(kind, seed, f"f{seed}") for seed in SEEDS]
    calls = "".join(f"call @f{seed}() : () -> ()\n" for seed in SEEDS)
    expected = printed_by_runner("".join(texts) + f"func.func @main() {{ {calls} return }}")
    assert [line for text in texts for line in printed_here(text)] == expected


@each_kind
@pytest.mark.parametrize("seed", SEEDS[:6])
def test_canonicalizing_refines(kind, seed):
    text = program(kind, seed)
    report = ukernel.check(ukernel.parse(text), ukernel.parse(mlir_opt(text, "--canonicalize")))
    assert report.verdict == "refines", report
