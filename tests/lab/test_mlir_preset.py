"""Under the preset mlir-22, our passes treat each op as those of mlir-opt do."""

import re

import pytest

import ukernel
from mlir_oracle import mlir_opt_each
from ukernel.hunter.specimens import specimens, subject
from ukernel.ir.registry import Language, definitions
from ukernel.syntax import read
from ukernel.syntax.mlir.types import show_type

# Their specimens need more than one function, or are themselves what LICM works on.
LEFT_OUT = ("func.call", "llvm.call", "llvm.call ptr", "scf.for", "scf.while", "spirv.FunctionCall")
LEFT_OUT += ("affine.for", "affine.parallel", "scf.parallel", "scf.forall")
LEFT_OUT += ("tensor.parallel_insert_slice",)
# MLIR declares nothing of this op, so that no pass moves it.
LEFT_OUT += ("test.reflect_bounds",)
SAMPLES = [
    (definition, text)
    for definition in definitions(Language.MLIR).values()
    if definition.spelling not in LEFT_OUT
    for text in specimens(definition, with_constants=False)[:3]
]


def parts(definition, text):
    """The function's first line, what comes before the op, and the op as text and as IR."""
    op = subject(read(text), definition)
    lines = text.splitlines()
    start, end = op.position.line - 1, max(i for i, line in enumerate(lines) if "return" in line)
    header = re.sub(r"\) ->.*", ") {", lines[0])
    own = re.sub(r"^\s*%[^=]*= ", "", "\n".join(lines[start:end]))
    return header, "\n".join(lines[1:start]), own, op


def in_a_loop(definition, text):
    header, before, own, _ = parts(definition, text)
    loop = f"%to = ub.poison : index\nscf.for %trip = %to to %to step %to {{\n{own}\n}}"
    return f"{header}\n{before}\n{loop}\nreturn\n}}"


def twice(definition, text):
    """Both are used, by a call, which also keeps MLIR from deleting either."""
    header, before, own, op = parts(definition, text)
    if not op.results:
        return None
    type, count = show_type(op.results[0].type), len(op.results)
    return f"""{header}\n{before}\n%first:{count} = {own}\n%second:{count} = {own}
func.call @use(%first#0, %second#0) : ({type}, {type}) -> ()\nreturn\n}}
func.func private @use({type}, {type})"""


def is_hoisted(text):
    return re.search(r"scf.for [^\n]*\{\s*\}", text) is not None


def is_merged(text):
    return re.search(r"@use\((%\S+), \1\)", text) is not None


@pytest.mark.parametrize(
    ("build", "ours", "theirs", "did_it"),
    [
        (in_a_loop, "licm", "--loop-invariant-code-motion", is_hoisted),
        (twice, "cse", "--cse", is_merged),
    ],
)
def test_the_same_ops_are_hoisted_and_merged(build, ours, theirs, did_it):
    texts = [text for sample in SAMPLES if (text := build(*sample))]
    outcomes = {
        text: (did_it(ukernel.parse(text).apply(ours, traits="mlir-22").text), did_it(real))
        for text, real in zip(texts, mlir_opt_each(texts, theirs), strict=True)
    }
    assert {text: pair for text, pair in outcomes.items() if pair[0] != pair[1]} == {}
    assert {(True, True), (False, False)} == set(outcomes.values())
