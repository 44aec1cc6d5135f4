"""The readers pass over what is listed as harmless, and over nothing else."""

import subprocess
from pathlib import Path

import pytest

import ukernel
from tools import tool
from ukernel.attributes.coverage import HINTS
from ukernel.syntax import harmless


def llvm(before="", argument="", header="", load=""):
    return f"""{before}
define i8 @f(i8 {argument} %x) {header} {{
  %v = load i8, ptr @g{load}
  ret i8 %v
}}
{"" if "@g" in before else "@g = constant i8 1"}
!0 = !{{}}
"""


def mlir(module="", item="", function=""):
    return f"""module attributes {{{module}}} {{
  {item}
  llvm.func @f(%x: i8) -> i8 attributes {{{function}}} {{ llvm.return %x : i8 }}
}}"""


def gpu(target):
    return f"gpu.module @m [{target}] {{\n gpu.func @f() {{ gpu.return }}\n}}"


def spirv(item):
    return f"""spirv.module Logical GLSL450 {{
  spirv.func @f() "None" {{ spirv.Return }}
  {item}
}}"""


def assembly(line):
    return f"""OpMemoryModel Logical GLSL450
{line}
%void = OpTypeVoid
%type = OpTypeFunction %void
%f = OpFunction %void None %type
%entry = OpLabel
OpReturn
OpFunctionEnd"""


LOOP = """define void @f() {
  br label %a
a:
  br i1 true, label %b, label %a, !llvm.loop !0
b:
  ret void
}
!0 = distinct !{!0, !1}
!1 = !{!"NAME"}"""
HEAP = """declare ptr @malloc(i64)
define void @f() "NAME" {
  %p = call ptr @malloc(i64 1)
  ret void
}"""
FLAG = '!llvm.module.flags = !{!1}\n!1 = !{i32 1, !"NAME", i32 1}'
MLIR_FLAG = 'llvm.module_flags [#llvm.mlir.module_flag<error, "NAME", 1 : i32>]'

# A text, a NAME for it that is harmless, and one that is not.
PLACES = [
    (llvm(header='"NAME"="true"'), "no-trapping-math", "null-pointer-is-valid"),
    (llvm(header='"no-nans-fp-math"="NAME"'), "false", "true"),
    (llvm(header="NAME"), "cold", "strictfp"),
    (llvm(argument='"NAME"'), "target-cpu", "made-up"),
    (llvm(header="!NAME !0"), "prof", "reqd_work_group_size"),
    (llvm(load=", !NAME !0"), "nontemporal", "invariant.group"),
    (llvm("@g = constant i8 1, !NAME !0"), "type", "absolute_symbol"),
    (llvm('@g = constant i8 1 "NAME"="s"'), "bss-section", "toc-data"),
    (llvm("!NAME = !{!0}"), "llvm.ident", "nvvm.annotations"),
    (llvm(FLAG), "PIC Level", "SemanticInterposition"),
    (llvm('module asm "NAME"'), ".globl start", "nop"),
    (LOOP, "llvm.loop.unroll.disable", "made.up"),
    (HEAP, "no-builtin-memcpy", "no-builtins"),
    (mlir('NAME = "x"'), "llvm.ident", "my.layout"),
    (mlir('dlti.dl_spec = #dlti.dl_spec<"NAME" = 8>'), "dlti.stack_alignment", "my.key"),
    (mlir('llvm.module_asm = ["NAME"]'), "", "nop"),
    (mlir(item=MLIR_FLAG), "PIC Level", "SemanticInterposition"),
    (mlir(function='passthrough = ["NAME"]'), "no-jump-tables", "made-up"),
    (mlir(function='passthrough = [["NAME", "preserve-sign"]]'), "tune-cpu", "denormal-fp-math"),
    (gpu("#nvvm.target<NAME>"), "O = 3", "flags = {ftz}"),
    (spirv('spirv.ExecutionMode @f "NAME"'), "ContractionOff", "DenormFlushToZero"),
    (assembly("OpExecutionMode %f NAME"), "ContractionOff", "DenormFlushToZero"),
    (assembly('OpDecorate %f LinkageAttributes "f" NAME'), "Export", "WeakAMD"),
]


def reason_for(text):
    try:
        program = ukernel.parse(text)
    except ukernel.NotModeled as error:
        return str(error)
    report = ukernel.check(program, program)
    return None if report.verdict == "refines" else report.reason


@pytest.mark.parametrize(("text", "fine", "other"), PLACES, ids=[each[2] for each in PLACES])
def test_what_is_not_listed_is_named(text, fine, other):
    assert reason_for(text.replace("NAME", fine)) is None
    named = "assembly" if other == "nop" else other.split()[0]
    assert named in reason_for(text.replace("NAME", other))


@pytest.mark.parametrize("flags", [[], ["--mlir-print-op-generic", "--mlir-print-debuginfo"]])
def test_debug_info_is_passed_over_after_an_import_to_mlir(flags):
    text = "int f(unsigned char x) { int y = x / 3; again: return y; }"
    for name, *arguments in (
        ["clang", "-g", "-O0", "-S", "-emit-llvm", "-xc", "-o-", "-"],
        ["mlir-translate", "--import-llvm"],
        ["mlir-opt", *flags],
    ):
        text = subprocess.check_output([tool(name), *arguments], input=text, text=True)
    assert "llvm.intr.dbg.declare" in text
    assert reason_for(text) is None


def test_the_manual_lists_all_that_is_passed_over():
    manual = " ".join((Path(__file__).parents[2] / "docs" / "language.md").read_text().split())
    lists = [each.patterns for each in vars(harmless).values() if isinstance(each, harmless.Names)]
    names = [name for each in (*lists, HINTS.split()) for name in each]
    assert [name for name in names if f"`{name}`" not in manual] == []
