"""Reading and writing SPIR-V, against spirv-as, spirv-val, mlir-translate and mlir-opt."""

import json
import random
import re

import pytest

import ukernel
from mlir_oracle import disagreements, mlir_opt_each
from spirv_tools import (
    DIALECT,
    SHADER,
    assemble,
    disassemble,
    in_assembly,
    in_dialect,
    mlir_translate,
    validated,
)
from tools import hide_programs, tool
from ukernel import syntax
from ukernel.cli import main

FEW = {"numbers": "a=3,100 b=0,1 s=5 u=2", "truths": "a=-2..2 b=-2..2"}


def assert_alike(one, other, names):
    """Each refines the other. Arguments are chosen by name, so only `one` needs to have them."""
    for name in names:
        ours = one[name].behaviors(FEW.get(name), semantics="spirv")
        sizes = [len(ours[input]) for input in ours]
        assert sizes and all(sizes)
        report = ukernel.check(one[name], other[name], inputs=FEW.get(name), semantics="spirv")
        assert report.verdict == "refines", repr(report)
        assert not report.removed, repr(report)


@pytest.mark.parametrize("options", [[], ["--raw-id"]], ids=["friendly", "raw"])
def test_what_mlir_serializes_is_the_same_program(options):
    text = disassemble(mlir_translate("--serialize-spirv", DIALECT), *options)
    ours, theirs = ukernel.parse(DIALECT), ukernel.parse(text)
    assert theirs.language == "SPIR-V assembly" and theirs.functions == ours.functions
    assert_alike(ours, theirs, ours.functions)


def test_what_we_serialize_is_valid_and_comes_back_the_same():
    ours = ukernel.parse(DIALECT)
    theirs = ukernel.parse(disassemble(validated(ours.apply("serialize").text)))
    assert_alike(ours, theirs, ours.functions)


def test_a_shader_is_written_as_valid_spirv_and_as_valid_mlir():
    shader = ukernel.parse(disassemble(validated(SHADER)))
    written = syntax.write(syntax.read(SHADER))
    assert_alike(shader, ukernel.parse(disassemble(validated(written))), shader.functions)
    (dialect,) = mlir_opt_each([shader.apply("deserialize").text])
    assert_alike(shader, ukernel.parse(dialect), shader.functions)
    assert mlir_translate("--serialize-spirv", shader.apply("deserialize").text)


def test_what_mlir_deserializes_is_the_same_program():
    # MLIR 22 reads the second case of this switch back as 0.
    ours = ukernel.parse(
        DIALECT.replace(", -1: ^never]", "]").replace("^never:\n      spirv.Unreachable", "")
    )
    binary = mlir_translate("--serialize-spirv", ours.text)
    theirs = ukernel.parse(mlir_translate("--deserialize-spirv", binary).decode())
    assert_alike(ours, theirs, ["truths", "variables", "composites", "control"])


def test_mlir_writes_one_undef_for_each_type_and_reads_one_for_each_use():
    body = "%u = spirv.Undef : i8\n%v = spirv.Undef : i8\n%w = spirv.ISub %u, %u : i8\n"
    function = in_dialect("", "i8", body + "%r = spirv.IAdd %w, %v : i8")
    header = "spirv.module Logical GLSL450 requires #spirv.vce<v1.0, [Shader], []>"
    source = ukernel.parse(f"{header} {{\n{function}\n}}")
    tool("spirv-dis", "")
    written = source.apply_tool(f"{tool('mlir-translate')} --no-implicit-module --serialize-spirv")
    assert written.text.count("OpUndef") == source.apply("serialize").text.count("OpUndef") == 1
    assert ukernel.check(source, written).verdict == "refines"
    assert ukernel.check(source, written, semantics="mlir:undef=frozen").verdict == "wrong"
    back = mlir_translate("--deserialize-spirv", assemble(written.text)).decode()
    assert back.count("Undef") == written.apply("deserialize:per-use").text.count("Undef") == 3


def test_what_a_phi_cannot_say_gets_a_block_of_its_own():
    body = "spirv.BranchConditional %c, ^end(%a : i8), ^end(%b : i8)\n^end(%r: i8):"
    source = ukernel.parse(in_dialect("%c: i1, %a: i8, %b: i8", "i8", body))
    validated((target := source.apply("serialize")).text)
    assert ukernel.check(source, target, inputs="a=1 b=2").verdict == "refines"


def test_blocks_are_written_after_those_that_dominate_them():
    body = "spirv.Branch ^first\n^second:\nspirv.Branch ^end\n^first:\nspirv.Branch ^second\n^end:"
    text = ukernel.parse(in_dialect("%r: i8", "i8", body)).apply("serialize").text
    assert validated(text) and text.index("%first = ") < text.index("%second = ")


def test_a_name_stays_text():
    text = 'spirv.func @"a \\22b\\22 ; c"(%x.y: i8) -> i8 "None" { spirv.ReturnValue %x.y : i8 }'
    written = ukernel.parse(text).apply("serialize")
    assert validated(written.text) and written.functions == ('a "b" ; c',)


def test_we_accept_just_what_mlir_opt_does():
    v2, pointer = "vector<2xi8>", "!spirv.ptr<i8, Function>"
    lines = [
        *(f"%0 = spirv.Undef : {t}" for t in ("i4", "index", "vector<5xi8>")),
        *(f"%0 = spirv.Undef : !spirv.{t}" for t in ("array<0 x i8>", "array<2xi8>", "struct<()>")),
        *(f"%0 = spirv.{op} %c, %c : i1" for op in ("IAdd", "BitwiseOr", "IEqual", "LogicalOr")),
        *(f"%0 = spirv.{op} %x, %x : i8" for op in ("LogicalAnd", "IAd", "IAddCarry")),
        *(
            f"%0 = spirv.{op} %x : i8 to {t}"
            for op in ("UConvert", "Bitcast")
            for t in ("i8", "i1")
        ),
        "%0 = spirv.ShiftLeftLogical %c, %x : i1, i8",
        f"%0 = spirv.ShiftLeftLogical %v, %x : {v2}, i8",
        f"%0 = spirv.Select %c, %v, %v : i1, {v2}",
        f"%0 = spirv.CompositeExtract %v[2 : i32] : {v2}",
        f"%0 = spirv.CompositeConstruct %x : (i8) -> {v2}",
        f"%0 = spirv.VectorShuffle [0 : i32, 4 : i32] %v, %v : {v2}, {v2} -> {v2}",
        "%0 = spirv.Constant [1 : i8, 2 : i16] : !spirv.array<2 x i8>",
        "%0 = spirv.Constant dense<3> : tensor<2xi8> : !spirv.array<3 x i8>",
        f"%0 = spirv.Variable init(%x) : {pointer}",
        "%0 = spirv.Variable : i8",
        "spirv.mlir.selection {}",
        "spirv.mlir.selection { spirv.mlir.merge }",
        "spirv.mlir.loop { spirv.Branch ^end ^end: spirv.mlir.merge }",
        "spirv.ReturnValue %x : i8 ^next:",
        "spirv.FunctionCall @g() : () -> ()",
    ]
    texts = [
        f'spirv.func @f(%c: i1, %x: i8, %v: {v2}) "None" {{\n{line}\nspirv.Return\n}}'
        for line in lines
    ]
    module = "spirv.module Logical GLSL450 {{\n{}\n}}"
    texts += [
        module.format('spirv.func @f() "None"'),
        module.format("func.func @f() { return }"),
        module.format('spirv.func @f() "None" { %0 = ub.poison : i8 spirv.Return }'),
        'spirv.func @f() "Fast" { spirv.Return }',
        "spirv.func @f() { spirv.Return }",
    ]
    assert disagreements(texts) == []


@pytest.mark.parametrize(
    ("body", "line", "message"),
    [
        ("%r = OpIAd %byte %x %x", 11, "no instruction called OpIAd. Did you mean OpIAdd?"),
        ("%r = OpIAdd %byte %x %y", 11, "%y is never defined"),
        ("%x = OpIAdd %byte %one %one", 11, "%x is already defined on line 9"),
        ("%r = OpIAdd %byte %x 1", 11, "expected an operand, such as %x, but found '1'"),
        ("%r = OpIAdd %x %x", 11, "expected a type, but %x is none"),
        ("%r = OpIAdd %byte %x", 11, "must have 2 operands"),
        ("%r = OpIAdd %byte %x %byte", 11, "expected a value, but %byte is none"),
        ("%r = OpIAdd %byte %x %r", 11, "used in its own definition"),
        ("%r = OpIEqual %byte %x %x", 11, "must be"),
        ("%r = OpLogicalNot %byte %x", 11, "takes booleans"),
        ("OpIAdd %byte %x %x", 11, "needs a name for its result"),
        ("%r = OpConstant %byte 2", 11, "cannot stand in a block"),
        ("%r = OpPhi %byte %x %entry", 11, "other than the entry"),
        ("OpBranch %b\n%b = OpLabel\n%r = OpPhi %byte", 13, "lacks a value for %entry"),
        ("OpBranch %b\n%b = OpLabel\n%r = OpPhi %byte %x %b", 13, "does not branch to this block"),
        ("OpBranch %x", 11, "%x is no label"),
        ("%b = OpLabel", 10, "must end in a terminator"),
        ("OpSwitch %x %b 256 %b\n%b = OpLabel", 11, "does not fit in 8 bits"),
        ("%r = OpFunctionCall %byte %one", 11, "%one is not a function"),
        ("%r = OpLoad %byte %x", 11, "needs a pointer"),
    ],
)
def test_a_mistake_is_named_at_its_line(body, line, message):
    with pytest.raises(ukernel.InvalidProgram, match=re.escape(message)) as raised:
        ukernel.parse(in_assembly(f"{body}\nOpReturnValue %x"))
    assert raised.value.line == line


@pytest.mark.parametrize(
    ("before", "body", "reason"),
    [
        ("", "OpControlBarrier %one %one %one", "OpControlBarrier is not modeled"),
        ("%float = OpTypeFloat 32\n", "%r = OpUndef %float", "OpTypeFloat is not modeled"),
        ("%k = OpSpecConstant %byte 1\n", "%r = OpNot %byte %k", "OpSpecConstant is not"),
        ("OpDecorate %r RelaxedPrecision\n", "%r = OpNot %byte %x", "RelaxedPrecision on OpNot"),
        ("OpDecorate %r NoSignedWrap\n", "%r = OpUDiv %byte %x %x", "NoSignedWrap on OpUDiv"),
        ("%g = OpVariable %ptr Private\n", "OpStore %g %x", "OpVariable outside a function"),
        ("", "%v = OpVariable %ptr Function\nOpStore %v %x Volatile", "OpStore with Volatile"),
        (
            "%l = OpTypeInt 64 0\n%n = OpConstant %l 0xFFFFFFFFFF\n%t = OpTypeArray %byte %n\n",
            "%r = OpUndef %t",
            "more than 4,096 elements",
        ),
    ],
)
def test_what_is_not_modeled_is_unknown_with_the_reason(before, body, reason):
    program = ukernel.parse(in_assembly(f"{body}\nOpReturnValue %x", before))
    report = ukernel.check(program, program)
    assert report.verdict == "unknown" and reason in report.reason


def test_an_execution_mode_that_changes_the_rules_is_not_passed_over():
    text = in_assembly("OpReturnValue %x", "OpExecutionMode %f ArithmeticPoisonKHR\n")
    with pytest.raises(ukernel.NotModeled, match="ArithmeticPoisonKHR"):
        ukernel.parse(text)


@pytest.mark.parametrize("text", [SHADER, DIALECT], ids=["assembly", "dialect"])
def test_nothing_but_a_diagnostic_comes_of_a_mutation(text):
    words, chance, outcomes = (
        re.findall(r'"[^"]*"|[%^@!]?[\w.]+|\s+|.', text),
        random.Random(7),
        set(),
    )
    solid = [at for at, word in enumerate(words) if word.strip()]
    for _ in range(400):
        mutant, at = list(words), chance.choice(solid)
        alike = [word for word in words if word[0] == words[at][0]]
        mutant[at] = chance.choice(["", words[chance.choice(solid)], *chance.choices(alike, k=3)])
        try:
            program = ukernel.parse("".join(mutant))
            program.apply("deserialize" if text is SHADER else "serialize")
            for name in program.functions:
                program[name]._executable(ukernel.Semantics())
            outcomes.add("read")
        except ukernel.UkernelError as error:
            outcomes.add(type(error).__name__)
    assert {"read", "InvalidProgram"} <= outcomes


class TestOnTheCommandLine:
    UNREAD = '%v = spirv.Variable : !spirv.ptr<i8, Function>\n%r = spirv.Load "Function" %v : i8'

    @pytest.fixture
    def files(self, tmp_path):
        source = ukernel.parse(in_dialect("", "i8", self.UNREAD))
        (tmp_path / "a.mlir").write_text(source.text)
        (tmp_path / "b.spvasm").write_text(source.apply("serialize").text)
        return str(tmp_path / "a.mlir"), str(tmp_path / "b.spvasm")

    def test_each_side_has_its_own_semantics(self, files, capsys):
        assert main(["check", *files]) == 1
        said = " ".join(capsys.readouterr().out.split())
        assert "in the target, uninitialized memory holds poison (as in SPIR-V)" in said
        assert main(["check", *files[::-1]]) == 0
        for words in ("spirv", "mlir:spirv", "spvasm:uninitialized=zero", "target:llvm"):
            assert main(["check", *files, "--semantics", words]) == 0

    def test_a_binary_is_read_through_spirv_dis(self, files, tmp_path, capsys, monkeypatch):
        (binary := tmp_path / "b.spv").write_bytes(assemble(ukernel.load(files[1]).text))
        assert main(["check", str(binary), files[0], "--json"]) == 0
        assert json.loads(capsys.readouterr().out)["verdict"] == "refines"
        (cut := tmp_path / "cut.spv").write_bytes(binary.read_bytes()[:20] + b"\xff" * 8)
        assert main(["run", str(cut)]) == 2
        assert "this SPIR-V binary cannot be read" in capsys.readouterr().err
        hide_programs(monkeypatch, tmp_path)
        assert main(["run", str(binary)]) == 2
        assert "Install SPIRV-Tools" in capsys.readouterr().err
