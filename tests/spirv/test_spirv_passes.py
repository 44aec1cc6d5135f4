"""The passes that cross between the dialect and the assembly, and all the others on either."""

import pytest

import ukernel
from mlir_oracle import mlir_opt_each
from spirv_tools import DIALECT, SHADER, in_assembly, in_dialect, validated
from ukernel.passes import PASSES

FROZEN = "mlir:undef=frozen"
UNDEF = "%u = spirv.Undef : i8\n"
TWICE = in_dialect("", "i8", UNDEF + "%r = spirv.BitwiseXor %u, %u : i8")
THROUGH_A_CALL = in_dialect("", "i8", UNDEF + "%r = spirv.FunctionCall @g(%u) : (i8) -> i8") + (
    in_dialect("%x: i8", "i8", "%r = spirv.ISub %x, %x : i8").replace("@f", "@g")
)
ORDINARY = [name for name, each in PASSES.items() if each.sound and not each.crossing]


def verdict(text, passes, semantics=None):
    source = ukernel.parse(text)["f"]
    return ukernel.check(source, source.apply(passes), semantics=semantics).verdict


@pytest.mark.parametrize(
    ("way", "if_frozen"),
    [
        ("", "wrong"),
        (":one-use", "wrong"),
        (":or-zero", "wrong"),
        (":freeze", "refines"),
        (":null", "refines"),
    ],
)
def test_the_ways_to_write_an_undef(way, if_frozen):
    assert verdict(THROUGH_A_CALL, f"serialize{way}") == "refines"
    assert verdict(THROUGH_A_CALL, f"serialize{way}", FROZEN) == if_frozen


@pytest.mark.parametrize("way", ["or-zero", "null", "freeze"])
def test_each_way_takes_every_type(way):
    types = ["i1", "vector<2xi8>", "!spirv.struct<(i8, i1)>", "i1"]
    body = "".join(f"%u{at} = spirv.Undef : {type}\n" for at, type in enumerate(types))
    source = ukernel.parse(in_dialect("", "i1", body + "%r = spirv.LogicalOr %u0, %u3 : i1"))
    target = source.apply(f"serialize:{way}")
    assert ukernel.check(source, target).verdict == "refines"
    assert target.text.count("OpFreezeKHR") == 4 if way == "freeze" else validated(target.text)


def test_one_use_refuses_two():
    with pytest.raises(ukernel.InvalidRequest, match="%u has 2 uses"):
        ukernel.parse(TWICE).apply("serialize:one-use")


@pytest.mark.parametrize(("way", "undefs"), [("deserialize", 1), ("deserialize:per-use", 2)])
def test_reading_is_sound_either_way(way, undefs):
    text = in_assembly("%r = OpISub %byte %u %u\nOpReturnValue %r", "%u = OpUndef %byte\n")
    assert ukernel.parse(text).apply(way).text.count("spirv.Undef") == undefs
    assert verdict(text, way) == verdict(text, way, FROZEN) == "refines"


def test_a_freeze_comes_back_as_that_of_the_llvm_dialect():
    text = ukernel.parse(TWICE).apply("serialize:freeze, deserialize").text
    assert "llvm.freeze" in text and mlir_opt_each([text]) != [None]


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        (TWICE, "deserialize", "takes SPIR-V assembly, but this program is MLIR"),
        (SHADER, "serialize", "takes MLIR's spirv dialect"),
        ("func.func @f(%x: i4) { return }", "serialize", "SPIR-V lacks the type i4"),
        (
            in_dialect("%x: i8", "i8", "%r = arith.addi %x, %x : i8"),
            "serialize",
            "arith.addi has no",
        ),
    ],
)
def test_what_cannot_cross_is_refused(text, name, message):
    with pytest.raises(ukernel.InvalidRequest, match=message):
        ukernel.parse(text).apply(name)


def test_the_hunter_says_that_it_cannot_help():
    with pytest.raises(ukernel.InvalidRequest, match="writes no SPIR-V"):
        ukernel.hunt("serialize")


def chain(*places):
    lines = ["%v0 = spirv.Undef : vector<2xi1>"]
    for step, (name, place) in enumerate(places, 1):
        result = "%r" if step == len(places) else f"%v{step}"
        insert = f"%{name}, %v{step - 1}[{place} : i32] : i1 into vector<2xi1>"
        lines.append(f"{result} = spirv.CompositeInsert {insert}")
    return in_dialect("%a: i1, %b: i1", "vector<2xi1>", "\n".join(lines))


def test_a_full_chain_of_inserts_becomes_one_composite():
    text = chain(("a", 1), ("a", 0), ("b", 1))
    for program in (ukernel.parse(text), ukernel.parse(text).apply("serialize")):
        after = program.apply("merge-inserts")
        assert "Undef" not in after.text and "Insert" not in after.text
        assert ukernel.check(program, after).verdict == "refines"
        assert ukernel.check(after, program).verdict == "refines"


def test_a_chain_with_a_gap_stays():
    after = ukernel.parse(chain(("a", 0))).apply("merge-inserts")
    assert "Insert" in after.text and "none sets part 1" in after.remarks[0].text


def test_in_llvm_ir_a_chain_of_constants_becomes_a_literal():
    text = """define <2 x i4> @f(i4 %x) {
      %a = insertelement <2 x i4> poison, i4 1, i32 0
      %b = insertelement <2 x i4> %a, i4 PART, i32 1
      ret <2 x i4> %b
    }"""
    known, open = (ukernel.parse(text.replace("PART", part)) for part in ("2", "%x"))
    assert "ret <2 x i4> <i4 1, i4 2>" in known.apply("merge-inserts").text
    assert open.apply("merge-inserts").text.count("insertelement") == 2


BUSY = """
spirv.func @twice(%x: i8) -> i8 "None" {
  %two = spirv.Constant 2 : i8
  %v = spirv.Variable init(%two) : !spirv.ptr<i8, Function>
  %k = spirv.Load "Function" %v : i8
  spirv.Store "Function" %v, %x : i8
  %r = spirv.IMul %x, %k : i8
  spirv.ReturnValue %r : i8
}
spirv.func @early(%x: i8, %c: i1) -> i8 "None" {
  spirv.mlir.selection {
    spirv.BranchConditional %c, ^leave, ^end
  ^leave:
    spirv.ReturnValue %x : i8
  ^end:
    spirv.mlir.merge
  }
  %r = spirv.UDiv %x, %x : i8
  spirv.ReturnValue %r : i8
}
spirv.func @f(%x: i8, %c: i1) -> i8 "None" {
  %zero = spirv.Constant 0 : i8
  %one = spirv.Constant 1 : i8
  %true = spirv.Constant true
  %u = spirv.Undef : i8
  %two = spirv.IAdd %one, %one : i8
  %big = spirv.Constant 200 : i8
  %small = spirv.UDiv %x, %big : i8
  %d = spirv.Select %c, %true, %c : i1, i1
  %e = spirv.FunctionCall @early(%x, %d) : (i8, i1) -> i8
  %sum = spirv.mlir.loop -> i8 {
    spirv.Branch ^head(%zero, %small : i8, i8)
  ^head(%i: i8, %s: i8):
    %more = spirv.ULessThan %i, %two : i8
    spirv.BranchConditional %more, ^body, ^end
  ^body:
    %t = spirv.FunctionCall @twice(%s) : (i8) -> i8
    spirv.BranchConditional %c, ^then, ^next(%t : i8)
  ^then:
    %risky = spirv.IMul %x, %two {no_signed_wrap} : i8
    %plain = spirv.IMul %x, %two : i8
    %z = spirv.BitwiseAnd %u, %zero : i8
    %q = spirv.ISub %risky, %plain : i8
    %w = spirv.BitwiseOr %q, %z : i8
    spirv.Branch ^next(%w : i8)
  ^next(%n: i8):
    %j = spirv.IAdd %i, %one : i8
    spirv.Branch ^head(%j, %n : i8, i8)
  ^end:
    spirv.mlir.merge %s : i8
  }
  %r = spirv.Select %c, %sum, %e : i1, i8
  spirv.ReturnValue %r : i8
}
"""
SUBJECTS = {
    "dialect": lambda: ukernel.parse(BUSY),
    "assembly": lambda: ukernel.parse(BUSY).apply("serialize"),
    "flat dialect": lambda: ukernel.parse(BUSY).apply("serialize, deserialize"),
    "shader": lambda: ukernel.parse(SHADER),
}


@pytest.mark.parametrize("subject", SUBJECTS)
def test_every_sound_pass_refines_and_leaves_valid_code(subject):
    source = SUBJECTS[subject]()
    results = {source.apply(name).text: name for name in ORDINARY}
    assert len(results) > 4
    for text, name in results.items():
        report = ukernel.check(source, ukernel.parse(text))
        assert report.verdict == "refines", f"{name}\n{report!r}"
        if source.language != "MLIR" and "SPV_KHR_poison_freeze" not in text:
            validated(text)
    if source.language == "MLIR":
        assert None not in mlir_opt_each(list(results))


@pytest.mark.parametrize("kind", ["cfg", "dom", "postdom", "control"])
def test_a_graph_follows_the_blocks_inside_a_construct(kind):
    dialect = ukernel.parse(DIALECT)["control"]
    for program in (dialect, dialect.apply("serialize")):
        assert "leave" in repr(program.graph(kind))
