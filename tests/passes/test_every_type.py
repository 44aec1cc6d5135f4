"""The passes on programs with memory, floats, vectors and tensors."""

from pathlib import Path

import pytest

import ukernel
from mlir_oracle import mlir_opt_each
from tools import tool
from ukernel import syntax
from ukernel.passes import PASSES

SOUND = [name for name, each in PASSES.items() if each.sound and not each.crossing]
PROGRAMS = sorted(Path(__file__).with_name("programs").iterdir())


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.name)
def test_every_sound_pass_refines_and_leaves_valid_code(path):
    source = ukernel.load(path)
    results = {source.apply(name).text: name for name in SOUND}
    results.pop(syntax.write(source._module), None)
    assert len(results) >= 3
    for text, name in results.items():
        report = ukernel.check(source, ukernel.parse(text), engine="enumerate")
        assert report.verdict == "refines", f"{name}\n{report!r}"
        if source.language != "MLIR":
            ukernel.parse(text).apply_tool(f"{tool('opt')} -S")
    if source.language == "MLIR":
        assert None not in mlir_opt_each(list(results))
    for kind in ("cfg", "dom", "control", "loops", "regions"):
        assert "digraph" in source.graph(kind).dot


def after(name, passes):
    return ukernel.load(Path(__file__).with_name("programs") / name).apply(passes)


def test_an_inlined_local_is_made_once_and_reborn_on_each_trip():
    entry, loop = after("local-in-a-loop.ll", "inline").text.split("@f(")[1].split("loop:")
    assert "alloca" in entry and "lifetime.start" in loop and "alloca" not in loop


def test_blocks_stay_apart_where_an_operand_must_be_what_it_is():
    said = " ".join(remark.text for remark in after("twin-blocks.ll", "merge-blocks").remarks)
    assert "struct's field" in said and "lifetime marker" in said and "merged the block" in said


def test_a_volatile_store_is_not_merged_with_a_plain_one():
    text = """define void @f(i1 %c, ptr %p) {
      br i1 %c, label %a, label %b
    a: store volatile i8 0, ptr %p
      ret void
    b: store i8 1, ptr %p
      ret void
    }"""
    assert "only one store is volatile" in ukernel.parse(text).apply("merge-blocks").remarks[0].text


def test_vectors_fold_lane_by_lane_and_floats_not_at_all():
    text = after("constants.ll", "fold").text
    assert "<i2 -1, i2 1>" in text and "fcmp" in text and "fptosi" in text


def test_an_equal_pointer_is_not_the_same_pointer():
    assert "store i8 1, ptr %end" in after("equal-pointers.ll", "gvn").text


def test_narrowing_scales_the_elements_of_vectors_and_tensors():
    text = """func.func @f(%v: vector<2xi32>, %t: tensor<?xi32>, %x: f32) -> vector<2xi32> {
      %k = arith.constant dense<[31, 1]> : vector<2xi32>
      %top = arith.constant dense<2147483647> : vector<2xi32>
      %s = arith.shli %v, %k : vector<2xi32>
      %r = arith.andi %s, %top : vector<2xi32>
      return %r : vector<2xi32>
    }"""
    narrow = ukernel.parse(text).narrow(4).text
    assert "(%v: vector<2xi4>, %t: tensor<?xi4>, %x: f32)" in narrow
    assert "dense<[3, 1]>" in narrow and "dense<7>" in narrow


def test_narrowing_refuses_pointers():
    with pytest.raises(ukernel.InvalidRequest, match="pointers count bytes"):
        after("equal-pointers.ll", "dce").narrow(2)


def test_a_learners_rewrite_builds_vectors():
    @ukernel.rewrite
    def never_below_zero(op, build):
        match op:
            case ukernel.Op("sub", (x, _)):
                return build.zext(build.icmp("ult", x, 0), 2)

    assert "zext <2 x i1>" in after("constants.ll", never_below_zero).text
