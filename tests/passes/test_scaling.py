"""The work of a pass is near-linear in the size of the program. It is counted, never timed."""

import sys

import pytest

import ukernel
from benchmarks.large_functions import SHAPES
from ukernel import syntax
from ukernel.ir.queries import values_in
from ukernel.ir.trait_overrides import TraitOverrides
from ukernel.passes import PASSES
from ukernel.rewriting import cloning
from ukernel.rewriting.ops import OpBuilder
from ukernel.syntax.llvm import debug_printer

# Each shape, with the passes to which it gives the most to do.
TRIALS = {
    "ifs in memory": "mem2reg sink cse gvn hoist merge-blocks",
    "ifs with phis": "sink branch-to-select gvn sccp insert-freeze",
    "ifs on one condition": "thread-jumps",
    "else ifs": "hoist branch-to-select thread-jumps",
    "straight line": "canonicalize fold dce drop-freeze select-to-branch double-to-add spite",
    "one long chain": "push-freeze:duplicate",
    "loads and stores": "cse advance zero-initialize mem2reg",
    "many locals": "mem2reg",
    "many locals in a loop": "mem2reg",
    "many phis": "sccp simplify-cfg",
    "loops in a row": "licm:guarded unroll unroll:twice unswitch",
    "big switch": "merge-blocks gvn simplify-cfg",
    "many calls": "inline",
    "chain of calls": "inline simplify-cfg",
    "inserts": "merge-inserts",
    "mlir loops": "licm unroll",
    "mlir guards": "guards-to-witnesses assert-bounds",
    "mlir shapes": "fold-indices index-to-arguments zero-stride",
    "spirv dialect": "serialize",
    "spirv assembly": "deserialize:per-use",
}
SMALL, FACTOR = 8, 5


def calls_made(work, *, and_lines=False):
    count = 0

    def note(*_):
        nonlocal count
        count += 1
        return note if and_lines else None

    before = sys.gettrace()
    sys.settrace(note)
    try:
        work()
    finally:
        sys.settrace(before)
    return count


def grows_linearly(work_at, small=SMALL):
    work_at(1)  # What is imported must not count.
    return work_at(FACTOR * small) < 1.25 * FACTOR * work_at(small)


def require_true_use_lists(function):
    ops = list(function.body.walk())
    edges = [edge for op in ops for edge in op.edges]
    uses = {(value, op) for op in ops for value in op.operands if not value.is_literal}
    uses |= {(value, edge) for edge in edges for value in edge.arguments if not value.is_literal}
    assert uses == {(value, use) for value in values_in(function.body) for use in value.uses}
    for block in function.body.blocks:
        assert set(block.arrivals) == {edge for edge in edges if edge.target is block}


def test_every_pass_is_tried():
    tried = {name.partition(":")[0] for names in TRIALS.values() for name in names.split()}
    assert tried == {name.partition(":")[0] for name in PASSES}


@pytest.mark.parametrize(
    ("shape", "name"), [(shape, name) for shape in TRIALS for name in TRIALS[shape].split()]
)
def test_a_pass_does_linear_work(shape, name, monkeypatch):
    # So that these small programs count as too large to copy code in.
    monkeypatch.setattr(cloning, "MOST_OPS", 8)
    monkeypatch.setattr(syntax, "write", lambda module: "")

    def work_at(size):
        module = syntax.read(SHAPES[shape](size))
        count = calls_made(lambda: PASSES[name]._apply(module, TraitOverrides()))
        for function in module.functions.values():
            require_true_use_lists(function)
        return count

    assert grows_linearly(work_at)


def test_a_cascade_of_simplifications_takes_no_sweep_for_each_link():
    def work_at(size):
        module = syntax.read(SHAPES["ifs that decide the next"](size))
        count = calls_made(lambda: PASSES["simplify-cfg"].run(module.functions["f"]))
        assert size == 1 or len(module.functions["f"].body.blocks) == 1
        return count

    assert grows_linearly(work_at, 100)


def with_type_tags(size):
    """Each access has a !tbaa tag, as in all that clang makes."""
    text = SHAPES["loads and stores"](size).replace(", ptr %p) {\nb0:", ") {\n%p = alloca i32")
    lines = [line + ", !tbaa !0" * (", ptr %" in line) for line in text.splitlines()]
    return "\n".join([*lines, '!0 = !{!1, !1, i64 0}\n!1 = !{!"int", !2, i64 0}\n!2 = !{!"C"}'])


@pytest.mark.parametrize(
    ("make", "use"),
    [
        (with_type_tags, lambda program: program.behaviors("x=1 v0=1 c=1")),
        (SHAPES["loops in a row"], lambda program: program.lint()),
        (SHAPES["ifs in memory"], lambda program: program.uniformity()),
    ],
    ids=["planning", "lint", "uniformity"],
)
def test_an_analysis_does_linear_work(make, use):
    def work_at(size):
        program = ukernel.parse(make(size))
        return calls_made(lambda: use(program), and_lines=True)

    assert grows_linearly(work_at, 12)


def test_the_source_in_debug_info_is_escaped_once(monkeypatch):
    source = "".join(f"int f{n}(int x) {{ int y = x; return y; }}\n" for n in range(20))
    module, escaped = ukernel.compile_c(source)._module, []
    escape = debug_printer._string
    monkeypatch.setattr(debug_printer, "_string", lambda text: escaped.append(text) or escape(text))
    syntax.write(module)
    assert sum("return y" in text for text in escaped) == 1


def test_nests_deeper_than_the_stack():
    module = syntax.read(SHAPES["else ifs"](sys.getrecursionlimit() + 100))
    for name in ("gvn", "sink", "hoist", "simplify-cfg", "branch-to-select"):
        PASSES[name].run(module.functions["f"])
    require_true_use_lists(module.functions["f"])
    assert syntax.write(module).count("select") >= sys.getrecursionlimit()


def test_an_op_is_found_after_many_insertions_in_one_place():
    block = syntax.read(SHAPES["many calls"](2)).functions["f"].body.entry
    anchor = block.ops[1]
    for turn in range(300):
        made = OpBuilder(anchor).freeze(block.arguments[0]).op
        anchor = made if turn % 2 else anchor
    ranks = [op.rank for op in block.ops]
    assert ranks == sorted(set(ranks))
    block.ops.reverse()
    assert [block.ops.index(op) for op in block.ops] == list(range(303))
