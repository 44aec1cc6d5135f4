"""Data layouts in every spelling, and what they decide."""

import re
import subprocess

import pytest

import ukernel
from product.programs import define, pair_text, written
from tools import tool
from ukernel.ir.layout import DataLayout
from ukernel.ir.target.triples import layout_for

X86 = 'target triple = "x86_64-unknown-linux-gnu"\n'
SECOND_FIELD = "%q = getelementptr {i32, i64}, ptr %p, i64 0, i32 1; ret ptr %q"

TRIPLES = """
    unknown x86_64 x86_64-pc-windows-msvc amd64-unknown-freebsd x86_64-apple-macosx14.0.0
    x86_64-pc-linux-gnux32 i386 i686-pc-linux-gnu i686-w64-windows-gnu i386-apple-darwin aarch64
    aarch64-linux-gnu arm64-apple-macosx14.0.0 aarch64-pc-windows-msvc aarch64_be-linux-gnu
    armv7-unknown-linux-gnueabihf thumbv7em-none-eabi armeb-none-eabi riscv32 riscv64-linux-gnu
    loongarch64 bpfel bpfeb sparcv9 wasm32-unknown-wasi wasm64 powerpc-unknown-linux-gnu
    powerpc64-unknown-linux-gnu powerpc64le-unknown-linux-gnu s390x-ibm-linux mips-linux-gnu
    mipsel-linux-gnu mips64-linux-gnuabi64 mips64el-linux-gnuabi64 avr msp430 nvptx
    nvptx64-nvidia-cuda amdgcn-amd-amdhsa spirv32 spir64 spirv64
"""


@pytest.mark.parametrize("triple", TRIPLES.split())
def test_a_triple_implies_the_layout_that_opt_gives_it(triple):
    text = f'target triple = "{triple}"'
    printed = subprocess.run([tool("opt"), "-S"], input=text, capture_output=True, text=True).stdout
    real = DataLayout("".join(re.findall('datalayout = "(.*)"', printed)))
    ours = layout_for(triple)
    assert not ours.not_modeled
    assert ours.agrees_with(real)
    assert {name for name in real._entries if re.fullmatch(r"i\d\d+|v\d+", name)} <= {
        *ours._entries
    }


def offset_check(header, offset):
    moved = f"%q = getelementptr i8, ptr %p, i64 {offset}; ret ptr %q"
    return ukernel.check(ukernel.parse(header + pair_text("ptr @f(ptr %p)", SECOND_FIELD, moved)))


@pytest.mark.parametrize(
    ("header", "offset"),
    [
        ("", 4),
        (X86, 8),
        (X86 + 'target datalayout = ""\n', 8),
        (X86 + 'target datalayout = "e"\n', 4),
    ],
)
def test_the_triple_counts_only_if_no_layout_is_stated(header, offset):
    assert offset_check(header, offset).verdict == "refines"
    assert offset_check(header, 12 - offset).verdict == "wrong"


def test_an_unknown_triple_stops_only_what_needs_a_layout():
    header = 'target triple = "m68k-unknown-linux"\n'
    assert "m68k-unknown-linux is not known" in offset_check(header, 4).reason
    plain = ukernel.parse(header + pair_text("i8 @f(i8 %x)", "ret i8 %x", "ret i8 %x"))
    assert ukernel.check(plain).verdict == "refines"


@pytest.mark.parametrize(
    ("source", "target", "verdict"),
    [
        (X86, 'target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"\n', "refines"),
        ("", X86, "unknown"),
    ],
)
def test_two_layouts_must_agree_on_what_is_used(source, target, verdict):
    sides = (ukernel.parse(h + define("ptr @f(ptr %p)", SECOND_FIELD)) for h in (source, target))
    assert ukernel.check(*sides).verdict == verdict


def test_one_side_that_needs_no_layout_is_enough():
    source = ukernel.parse(X86 + define("ptr @f(ptr %p)", SECOND_FIELD))
    moved = define("ptr @f(ptr %p)", "%q = getelementptr i8, ptr %p, i64 8; ret ptr %q")
    assert ukernel.check(source, ukernel.parse(moved)).verdict == "refines"


SIZE_OF_PAIR = """
llvm.func @f() -> i64 {
  %null = llvm.mlir.zero : !llvm.ptr
  %q = llvm.getelementptr %null[1] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<(i8, i64)>
  %n = llvm.ptrtoint %q : !llvm.ptr to i64
  llvm.return %n : i64
}
"""
WIDE = "dense<64> : vector<2xi64>"


def module(attributes, body=SIZE_OF_PAIR):
    return f"module attributes {{{attributes}}} {{\n{body}\n}}"


@pytest.mark.parametrize(
    ("text", "size"),
    [
        (SIZE_OF_PAIR, 12),
        (module(f"dlti.dl_spec = #dlti.dl_spec<i64 = {WIDE}>"), 16),
        (module("dlti.dl_spec = #dlti.dl_spec<i64 = dense<[16, 64]> : vector<2xi64>>"), 10),
        (module("dlti.dl_spec = #dlti.dl_spec<i64 = dense<8> : vector<1xi64>>"), 9),
        (module(f"dlti.dl_spec = #dlti.dl_spec<#dlti.dl_entry<i64, {WIDE}>>"), 16),
        (module(f"dlti.dl_spec = #dlti<dl_spec<#dlti<dl_entry<i64, {WIDE}>>>>"), 16),
        (
            f"!long = i64\n#wide = {WIDE}\n#entry = #dlti.dl_entry<!long, #wide>\n"
            "#spec = #dlti.dl_spec<#entry>\n" + module("dlti.dl_spec = #spec"),
            16,
        ),
        (module('llvm.data_layout = "e-i64:64"'), 16),
        (module('llvm.target_triple = "x86_64-pc-linux-gnu"'), 16),
        (module('llvm.target_triple = "x86_64", llvm.data_layout = "i64:16"'), 10),
        (module(f"dlti.dl_spec = #dlti.dl_spec<i64 = {WIDE}>", f"module {{{SIZE_OF_PAIR}}}"), 16),
        (module("", module(f"dlti.dl_spec = #dlti.dl_spec<i64 = {WIDE}>")), 16),
    ],
)
def test_each_way_to_state_a_layout_in_mlir(text, size):
    subprocess.run([tool("mlir-opt")], input=text, capture_output=True, text=True, check=True)
    program = ukernel.parse(text)
    for each in (
        program,
        program.apply("dce"),
        program.apply_tool(f"{tool('mlir-opt')} --mlir-print-op-generic"),
    ):
        assert written(each.behaviors()[()]) == {f"returns {size}"}


def test_two_layouts_of_one_module_must_agree():
    text = module(f'dlti.dl_spec = #dlti.dl_spec<i64 = {WIDE}>, llvm.data_layout = "e"')
    assert "disagree" in ukernel.check(ukernel.parse(text), ukernel.parse(text)).reason


@pytest.mark.parametrize(
    ("variable", "align"),
    [
        ("global [17 x i8] zeroinitializer", 16),
        ("global [16 x i8] zeroinitializer", 1),
        ('global [8 x i32] zeroinitializer, section "s"', 16),
        ("global [8 x i32] zeroinitializer, align 4", 4),
        ("global i64 0", 8),
        ("external global i64", 4),
        ("external global [8 x i32]", 4),
        ("weak global i64 0", 4),
        ("linkonce_odr global [8 x i32] zeroinitializer", 4),
    ],
)
def test_a_global_has_the_alignment_that_llvm_counts_on(variable, align):
    def loads(align):
        return f"%v = load i8, ptr @g, align {align}; ret i8 %v"

    def verdict(align):
        text = f"@g = {variable}\n" + pair_text("i8 @f()", loads(1), loads(align))
        return ukernel.check(ukernel.parse(text)).verdict

    assert verdict(align) == "refines"
    assert verdict(2 * align) == "wrong"


@pytest.mark.parametrize(
    ("source", "target", "verdict"),
    [
        ("global i32 0, align 4", "global i32 0, align 16", "refines"),
        ("global i32 0, align 16", "global i32 0, align 4", "wrong"),
        ("external global i32, align 4", "external global i32, align 16", "unknown"),
    ],
)
def test_only_a_definition_may_gain_alignment_and_none_may_lose_it(source, target, verdict):
    def side(variable, align):
        body = f"%v = load i32, ptr @g, align {align}; ret i32 %v"
        return ukernel.parse(f"@g = {variable}\n" + define("i32 @f()", body))["f"]

    assert ukernel.check(side(source, source.split()[-1]), side(target, 16)).verdict == verdict
