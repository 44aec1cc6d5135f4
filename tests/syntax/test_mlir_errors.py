"""Bad input gets a place and a sentence. In each text, a ‸ marks the place."""

from pathlib import Path

import pytest

from mutants import mutants
from ukernel.analysis.verifier import verify
from ukernel.dialects import arith, cf, func, index, llvm, scf, ub, vector  # noqa: F401
from ukernel.ir.errors import InvalidProgram, NotModeled, Position, UkernelError
from ukernel.syntax import mlir
from ukernel.syntax.lines import join


def body(ops):
    return f"func.func @f(%a: i8, %c: i1, %i: index) {{\n  {ops}\n  return\n}}"


def reprint(text):
    module = mlir.read(text)
    verify(module)
    return join(mlir.lines(module))


INVALID = [
    (body("%r = ‸arith.addii %a, %a : i8"), "no op called arith.addii. Did you mean arith.addi?"),
    (body("%r = ‸extsi %a : i8 to i9"), "Did you mean arith.extsi?"),
    (body("%r = ‸airth.addi %a, %a : i8"), "Did you mean arith.addi?"),
    (body("%r = arith.addi %a, ‸1 : i8"), "make this one with arith.constant first."),
    (body("%r = arith.addi %a, ‸%b : i8"), "%b is never defined."),
    (body("%r = arith.addi %a, ‸%c : i8"), "%c is i1, but here it must be i8."),
    (body("%r = arith.addi %a, ‸%a"), "expected ':' and a type after '%a'."),
    (body("%r = arith.addi ‸nsw %a, %a : i8"), "after its operands, as overflow<nsw>."),
    (body("%r = arith.andi %a, %a ‸exact : i8"), "arith.andi has no exact flag."),
    (body("%r = llvm.udiv %a, %a ‸exact : i8"), "llvm.udiv takes exact before its operands."),
    (body("%r = arith.cmpi ‸lt, %a, %a : i8"), "expected a comparison"),
    (body("%r = ‸arith.addi %r, %a : i8"), "%r is used in its own definition."),
    (body("‸%a = arith.constant 1 : i8"), "%a is already defined on line 1"),
    (body("%r = arith.constant ‸256 : i8"), "this number does not fit in i8."),
    (body("%r = arith.constant ‸1.5 : i8"), "is not a whole number"),
    (body(f"%r = arith.constant ‸{'9' * 5000} : i8"), "is too large."),
    (body("%r = ub.poison : ‸i99999999999"), "an integer has at most 16777215 bits."),
    (body("%r = ub.poison : ‸int"), "expected a type, such as i8"),
    (body("‸%r = arith.mului_extended %a, %a : i8"), "has 2 results here, not 1."),
    (body("vector.print ‸%a#1 : i8"), "%a has no result #1"),
    (body("scf.if %c { %v = ub.poison : i8 } vector.print ‸%v : i8"), "visible only inside"),
    (body("%r = ‸scf.if %c -> i8 { scf.yield %a : i8 }"), "needs an else."),
    (body("%r = ‸scf.for %j = %i to %i step %i iter_args(%x = %a) -> i8 {}"), "expects i8"),
    (body("‸scf.if %c {\nscf.yield %a : i8 }"), "but its scf.yield on line 3 gives i8."),
    (body("scf.if %c { ‸func.return }"), "needs scf.yield in place of its func.return"),
    (body("‸return\ngpu.barrier"), "nothing may follow func.return"),
    (body("cf.br ‸^nxet ^next:"), "no block ^nxet in this region. Did you mean ^next?"),
    (body("cf.br ^b ^b: cf.br ^b ‸^b:"), "the block ^b is defined twice."),
    (body("‸cf.switch %i : index, [default: ^b] ^b:"), "cf.switch takes no index"),
    (body('%r = ‸"index.add"(%a, %a) : (i8, i8) -> i8'), "index.add takes only index"),
    (body("%r = ‸llvm.add %i, %i : index"), "llvm.add takes no index"),
    (body("%r = ‸llvm.intr.abs(%a) : (i8) -> i8"), "has only the generic form"),
    (body('%r = ‸"arith.cmpi"(%a, %a) : (i8, i8) -> i1'), "needs the attribute predicate."),
    (body("‸llvm.call @f() : () -> ()"), "llvm.call cannot call @f"),
    (body('cf.assert %c, ‸"\\q"'), "this string has an unknown escape."),
    ("llvm.func @f() { ‸func.return }", "must end in llvm.return"),
    ("‸llvm.func @f(index)", "cannot take or return an index."),
    ("‸func.func @f()", "must be declared as func.func private."),
    ("‸func.func @f(i8) { return }", "its arguments need names"),
    ("func.func private @f()\n‸func.func private @f()", "@f is defined twice."),
    ("func.func private @f(i8 {‸noundef})", "Did you mean llvm.noundef?"),
    ("func.func @f() ‸{ return", "this '{' is never closed."),
    ("func.func @f() { return\n‸func.func @g() { return }", "lacks its closing '}'."),
    ("‸function @f() { return }", "expected a function, such as func.func @f()"),
]
UNMODELED = [
    (body("%r = ‸math.exp %a : f32"), "math.exp is not modeled."),
    (body("%r = ‸vector.vscale"), "vector.vscale is not modeled."),
    (body("%r = ‸constant @f : () -> ()"), "func.constant is not modeled."),
    (body("%r = ‸builtin.unrealized_conversion_cast %i : index to i32"), "from index to i32"),
    (body("%r = arith.constant 1.5 : ‸bf16"), "bf16 is not modeled"),
    (body("%r = ub.poison : ‸si8"), "integer types with a sign"),
    (body("%r = ub.poison : ‸i0"), "i0 is not modeled"),
    (body("%r = ub.poison : ‸i4097"), "i4097 is not modeled"),
    (body("%r = arith.addi %a, %a {‸nsw} : i8"), "the attribute 'nsw' of arith.addi"),
    (body("‸vector.print %a : i8 punctuation <comma>"), "with punctuation"),
    (body('‸llvm.intr.assume %c ["cold"()] : i1'), "operand bundles"),
    (body("scf.if %c { " * 49 + "scf.if %c ‸{ " + "scf.if %c { " * 999 + "}" * 1049), "nested"),
    (body("llvm.br ^b {loop_annotation = #llvm.loop_annotation<‸x = true>} ^b:"), "a loop annot"),
    ("func.func @f() { ‸llvm.return }", "llvm.return outside an llvm.func"),
    ("module { ‸async.func @p() { return } }", "async.func is not modeled"),
    ("‸module { func.func @f() { return } } func.func private @f()", "two modules that each"),
    (
        "module attributes {dlti.dl_spec = #dlti.dl_spec<‸index = 128>} {func.func @f() {return}}",
        "2 to 64 bits",
    ),
]


@pytest.mark.parametrize(
    ("kind", "marked", "words"),
    [(InvalidProgram, *case) for case in INVALID] + [(NotModeled, *case) for case in UNMODELED],
    ids=[words for _, words in INVALID + UNMODELED],
)
def test_the_error_names_the_place_and_the_fault(kind, marked, words):
    before = marked.partition("‸")[0].split("\n")
    with pytest.raises(kind) as caught:
        reprint(marked.replace("‸", ""))
    assert words in caught.value.message
    assert caught.value.position == Position(len(before), len(before[-1]) + 1)


def test_no_mutant_raises_anything_but_our_own_errors():
    texts = [path.read_text() for path in sorted((Path(__file__).parent / "mlir").glob("*.*"))]
    for text in mutants(texts, count=1000, seed=0):
        try:
            printed = reprint(text)
        except UkernelError as error:
            assert error.position is not None, text
            assert error.message.endswith((".", "?")), text
        else:
            assert reprint(printed) == printed, text
