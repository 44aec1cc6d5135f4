"""The two pages on adding an op are true: their examples run, and an op lives in one file."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import ukernel
from ukernel.ir.accesses import reads
from ukernel.ir.registry import Dialect, Language, find_op
from ukernel.ir.traits import PURE

SOURCE = Path(__file__).parents[2] / "ukernel"


def examples_in(page):
    text = (Path(__file__).parents[2] / "docs" / page).read_text("utf-8")
    return re.findall(r"```python\n(.*?)```", text, re.DOTALL)


EXAMPLES = examples_in("built-in-ops.md")


def run(code):
    """In a process of its own, since an op stays registered."""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_examples_of_the_public_api_hold():
    examples = examples_in("adding-an-op.md")
    assert examples and not any("from ukernel." in each for each in examples)
    with ukernel.local_ops():
        exec("\n".join(examples), {})


def test_the_example_ops_work_in_a_script():
    assert len(EXAMPLES) == 4
    run("\n".join(EXAMPLES))


def test_the_ready_made_format_serves_the_first_example():
    same = "from ukernel.syntax.mlir.forms import SameType"
    op = EXAMPLES[0].replace("align_down, ALIGN_DOWN,", "align_down, SameType(),")
    assert op != EXAMPLES[0]
    run("\n".join([same, op, EXAMPLES[1]]))


def test_the_example_ops_are_found_in_a_file_of_their_own(tmp_path):
    (tmp_path / "toy.py").write_text("\n".join(EXAMPLES[0::2]))
    placing = f"import ukernel.dialects; ukernel.dialects.__path__.append({str(tmp_path)!r})"
    run("\n".join([placing, *EXAMPLES[1::2]]))


# These only speak of ops: an exercise's text, the names of the ops that we do not model, and the
# record of what MLIR 22 declares. To add an op, none of them needs to change.
MAY_MENTION_OPS = ("course/exercises/", "syntax/mlir/catalog.py", "ir/trait_overrides.py")


def code_of(path):
    """Without its comments and docstrings."""
    tree = ast.parse(path.read_text("utf-8"))
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
    return ast.unparse(tree)


@pytest.mark.parametrize(
    ("spelling", "home"),
    [
        ("llvm.uadd.sat", "dialects/llvm/integer_intrinsics.py"),
        ("llvm.masked.load", "dialects/llvm/memory_intrinsics.py"),
        ("spirv.CompositeExtract", "dialects/spirv/composites.py"),
        ("vector.transfer_read", "dialects/vector/transfers.py"),
    ],
)
def test_an_op_is_named_in_one_file(spelling, home):
    """Its prefix is left out of the search, since a definition may add that by itself."""
    name = spelling.partition(".")[2]
    naming = [
        path.relative_to(SOURCE).as_posix()
        for path in SOURCE.rglob("*.py")
        if name in path.read_text("utf-8") and name in code_of(path)
    ]
    assert [path for path in naming if not path.startswith(MAY_MENTION_OPS)] == [home]
    assert find_op(spelling).meaning.function.__code__.co_filename == str(SOURCE / home)


def test_a_meaning_that_forgets_its_result_is_explained(monkeypatch):
    monkeypatch.setitem(vars(find_op("freeze").meaning), "function", lambda flow, value: None)
    program = ukernel.parse("define i1 @f(i1 %x) {\n %r = freeze i1 %x\n ret i1 %r\n}")
    with pytest.raises(TypeError, match="freeze must return one value for each result: 1, not 0"):
        ukernel.check(program, program)


def test_a_read_that_nothing_measures_is_explained(monkeypatch):
    monkeypatch.setitem(vars(find_op("store").meaning), "accesses", [reads(1)])
    program = ukernel.parse("define void @f(ptr %p) {\n store i8 0, ptr %p\n ret void\n}")
    with pytest.raises(ukernel.InvalidRequest, match="give that one a `length`"):
        program.lint()


def test_a_meaning_without_its_decorator_is_explained():
    with pytest.raises(TypeError, match="needs @on_numbers or @on_values"):
        Dialect(Language.MLIR, "toy").define("toy.op", lambda flow: None, None, PURE)
