"""A command imports only what it needs, and nothing depends on what was imported before."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import ukernel
from ukernel.ir.registry import all_ops

CASES = Path(__file__).parents[2] / "benchmarks" / "cases"
NEVER = [
    "z3",
    "IPython",
    "ipywidgets",
    "graphviz",
    "subprocess",
    "multiprocessing",
    "numpy.ma",
    "ukernel.passes",
    "ukernel.hunter",
    "ukernel.course",
    "ukernel.explorers",
    "ukernel.kernel",
    "ukernel.views.html",
    "ukernel.views.graphs.dot",
    "ukernel.syntax.spirv",
    "ukernel.dialects.all",
    "ukernel.dialects.linalg",
    "ukernel.dialects.vector",
]


def printed_by(code):
    """The last line that a new interpreter prints, as a Python value."""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    return ast.literal_eval(done.stdout.splitlines()[-1])


@pytest.mark.parametrize(
    ("case", "other_language"),
    [
        ("scalar/002.ll", "ukernel.syntax.mlir.reader"),
        ("loop/016.ll", "ukernel.syntax.mlir.reader"),
        ("mlir-scf/003.mlir", "ukernel.syntax.llvm"),
    ],
)
def test_a_check_imports_nothing_that_it_does_not_need(case, other_language):
    status, modules = printed_by(
        "import sys; from ukernel.cli import main\n"
        f"print((main(['check', {str(CASES / case)!r}]), list(sys.modules)))"
    )
    assert status == ("wrong" in (CASES / case).read_text().partition("\n")[0])
    assert {*NEVER, other_language} & set(modules) == set()


@pytest.mark.parametrize("spelling", ["arith.addi", "llvm.add", "memref.load", "tensor.empty"])
def test_an_op_is_found_without_importing_every_dialect(spelling):
    modules = printed_by(
        "import sys; from ukernel.ir.registry import Language, definitions\n"
        f"definitions(Language.MLIR)[{spelling!r}]; print(list(sys.modules))"
    )
    assert "ukernel.dialects.all" not in modules


def test_the_package_alone_imports_none_of_its_parts():
    modules = printed_by("import sys, ukernel; print(list(sys.modules))")
    assert [name for name in modules if name.startswith(("ukernel.", "numpy"))] == []


def test_every_public_name_can_be_used_completed_and_type_checked():
    tree = ast.parse(Path(ukernel.__file__).read_text())
    guarded = next(node for node in tree.body if isinstance(node, ast.If)).body
    assert {alias.name for node in guarded for alias in node.names} == set(ukernel.__all__)
    assert all(getattr(ukernel, name) is not None for name in ukernel.__all__)
    assert set(ukernel.__all__) <= set(dir(ukernel))
    assert not hasattr(ukernel, "nonsense")


def test_the_order_of_the_ops_does_not_depend_on_which_was_read_first():
    """The hunter draws from them with a seed."""
    spellings = printed_by(
        "from ukernel.ir.registry import Language, all_ops, definitions\n"
        "for spelling in ('vector.print', 'tensor.empty', 'llvm.add', 'index.add'):\n"
        "    definitions(Language.MLIR)[spelling]\n"
        "print(list(all_ops()))"
    )
    assert spellings == list(all_ops())
