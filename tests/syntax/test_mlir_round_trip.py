"""What we read and print is what mlir-opt reads and prints."""

import subprocess
from pathlib import Path

import pytest

from tools import tool
from ukernel.analysis.verifier import verify
from ukernel.dialects import arith, cf, func, index, llvm, scf, ub, vector  # noqa: F401
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Constant
from ukernel.ir.promises import Promise
from ukernel.ir.registry import Language, definitions
from ukernel.syntax import mlir
from ukernel.syntax.lines import join
from ukernel.syntax.mlir.names import Names

SAMPLES = sorted((Path(__file__).parent / "mlir").glob("*.mlir"))
each_sample = pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)


def read(text):
    module = mlir.read(text)
    verify(module)
    return module


def reprint(text):
    return join(mlir.lines(read(text)))


def mlir_opt(text, *options):
    done = subprocess.run([tool("mlir-opt"), *options], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def ops_of(text):
    return [op for function in read(text).functions.values() for op in function.body.walk()]


def test_the_samples_use_every_op():
    used = {op.spelling for path in SAMPLES for op in ops_of(path.read_text())}
    dropped_by_mlir = {"vector.splat", "vector.extractelement", "vector.insertelement"}
    assert used == set(definitions(Language.MLIR)) - dropped_by_mlir


@each_sample
def test_printing_gives_back_the_text_with_its_names(path):
    assert reprint(path.read_text()) == path.read_text()


@each_sample
@pytest.mark.parametrize("form", [[], ["--mlir-print-op-generic"]], ids=["custom", "generic"])
@pytest.mark.parametrize("locations", [[], ["--mlir-print-debuginfo"]], ids=["bare", "located"])
def test_what_mlir_opt_prints_reads_to_the_same_program(path, form, locations):
    text = path.read_text()
    assert mlir_opt(reprint(mlir_opt(text, *form, *locations))) == mlir_opt(text)


def test_a_long_switch_reads_from_its_hexadecimal_form():
    cases = ", ".join(f"{case}: ^end" for case in range(-60, 60))
    text = f"func.func @f(%x: i12) {{ cf.switch %x : i12, [default: ^end, {cases}] ^end: return }}"
    generic = mlir_opt(text, "--mlir-print-op-generic")
    assert 'dense<"0x' in generic
    assert ops_of(generic)[0].attributes == ops_of(text)[0].attributes


def test_attributes_are_in_the_terms_of_the_meanings():
    constant, add, loop, implied_yield, *_ = ops_of("""
        !byte = i8
        #minus_one = -1 : !byte
        func.func@f(){%a=arith.constant#minus_one %b=arith.addi%a,%a overflow<nuw>:!byte
        scf.for unsigned%i=%a to%b step%a:i8{}return}""")
    assert constant.attributes == {"value": 255}
    assert add.attributes == {"nuw": True}
    assert loop.attributes == {"unsigned": True}
    assert implied_yield.spelling == "scf.yield"
    assert (add.position.line, loop.position.line) == (4, 5)


def test_a_constant_used_above_its_definition_is_still_a_constant():
    printed = ops_of((SAMPLES[0].parent / "control.mlir").read_text())[2]
    assert isinstance(printed.operands[0], Constant)


@pytest.mark.parametrize(
    ("written", "value"), [("true", 1), ("-1 : i4", 255), ("300 : i32", 44), ("3 : index", 3)]
)
def test_an_llvm_constant_is_fitted_to_its_result(written, value):
    text = f"llvm.func @f() {{ %0 = llvm.mlir.constant({written}) : i8 llvm.return }}"
    assert ops_of(text)[0].attributes == {"value": value}


def test_promises_have_their_llvm_ir_names():
    functions = read((SAMPLES[0].parent / "llvm_control.mlir").read_text()).functions
    memory = Promise("memory", "inaccessiblemem: readwrite")
    assert functions["log"].promises.whole == (Promise("nounwind"), Promise("willreturn"), memory)
    assert functions["same"].promises.result == (Promise("noundef"), Promise("range", (253, 5)))
    assert functions["loop"].body.blocks[1].ops[-1].attributes == {"mustprogress": True}


WITH_GLOBALS = """
#map = affine_map<(d0) -> (d0 + 1)>
!buffer = memref<4xi8, #map>
module @m attributes {llvm.target_triple = "x86_64"} {
  memref.global "private" constant @table : memref<2xi8> = dense<[1, 2]>
  llvm.mlir.global internal constant @text("hi") {addr_space = 0 : i32}
  func.func private @fill(!buffer, bf16) -> tensor<?x2xi8>
  llvm.func @printf(!llvm.ptr, ...) -> i32
  func.func @f() { return }
}
"""


@pytest.mark.parametrize("options", [[], ["--mlir-print-op-generic", "--mlir-print-debuginfo"]])
def test_unmodeled_declarations_and_globals_are_kept(options):
    expected = sorted(mlir_opt(WITH_GLOBALS).split("\n"))
    for text in (WITH_GLOBALS, mlir_opt(WITH_GLOBALS, *options)):
        assert sorted(mlir_opt(reprint(text)).split("\n")) == expected


def test_an_unmodeled_definition_spares_the_others_but_is_never_left_out():
    module = read("""
        func.func @first(%t: tensor<2xi8>) { %n = vector.vscale return }
        func.func @second() { return }""")
    assert module.functions["first"].not_modeled.line == 2
    assert join(mlir.lines(module.functions["second"])) == "func.func @second() {\n  return\n}\n"
    with pytest.raises(NotModeled, match="vscale"):
        mlir.lines(module)


def test_each_line_knows_its_subject():
    function = read("func.func @f(%c: i1) { scf.if %c {} cf.br ^end ^end: return }").functions["f"]
    (branch, jump), end = function.body.entry.ops, function.body.blocks[1]
    subjects = [function, branch, branch, jump, end, end.ops[0], function]
    assert [line.subject for line in mlir.lines(function)] == subjects


def test_values_moved_out_of_their_regions_get_names_of_their_own():
    module = read("""
        func.func @f(%a: i8, %c: i1) {
          scf.if %c { %v:2 = arith.mului_extended %a, %a : i8 } else { %v = ub.poison : i8 }
          %v_1 = ub.poison : i8
          return
        }""")
    function = module.functions["f"]
    entry = function.body.entry
    hoisted = entry.ops[0].regions[1].entry.ops.pop(0)
    hoisted.block = entry
    entry.ops.insert(0, hoisted)
    chosen = Names(function.body).values
    names = [chosen[value] for op in function.body.walk() for value in op.results]
    assert names == ["v", "v_2#0", "v_2#1", "v_1"]


@each_sample
@pytest.mark.parametrize("name", [None, "x", "7", "r#1", "not valid"])
def test_any_names_print_as_the_same_program(path, name):
    module = read(path.read_text())
    for function in module.functions.values():
        for op in function.body.walk():
            op.block.label = name
            for value in (*op.results, *op.block.arguments):
                value.name = name
    printed = join(mlir.lines(module))
    assert reprint(printed) == printed
    assert mlir_opt(printed) == mlir_opt(path.read_text())
