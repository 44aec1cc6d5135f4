"""Changed declarations: what they let passes do, and what the audit says of them."""

from dataclasses import replace
from itertools import permutations

import pytest

import ukernel
from ukernel.hunter.audit import examine
from ukernel.ir.accesses import writes
from ukernel.ir.registry import all_ops, find_op
from ukernel.ir.trait_overrides import TraitOverrides


def in_a_function(body):
    return ukernel.parse(f"""
func.func @f(%x: i3, %y: i3, %c: i1) {{
  %one = arith.constant 1 : i3
  {body}
  return
}}""")


def in_a_loop(body):
    return in_a_function(f"scf.for %i = %one to %y step %one : i3 {{\n{body}\n}}")


def hoists(program, traits):
    text = program.apply("licm", traits=traits).text
    return text.index("%q =") < text.index("scf.for")


def test_a_false_declaration_makes_licm_wrong_and_every_output_says_so():
    program = in_a_loop("%q = arith.remui %one, %x : i3")
    after = program.apply("licm", traits="mlir-22")
    assert ukernel.check(program, after).verdict == "wrong"
    for output in (after, after.behaviors(), after.apply("dce"), ukernel.check(program, after)):
        assert "Changed traits: mlir-22." in repr(output)
    assert not hoists(program, None) and "Changed" not in repr(program)


@pytest.mark.parametrize(
    ("claim", "hoisted"),
    [
        ("pure", {"%x", "0", "-1", "2"}),
        ("speculatable:constant-divisor", {"0", "-1", "2"}),
        ("speculatable:nonzero-divisor", {"-1", "2"}),
        ("default", {"2"}),
        ("not-speculatable", set()),
        ("reads:mode+speculatable", set()),
    ],
)
def test_speculation_may_depend_on_the_divisor(claim, hoisted):
    for divisor in ("%x", "0", "-1", "2"):
        name, number = (divisor, 1) if divisor == "%x" else ("%k", divisor)
        program = in_a_loop(f"%k = arith.constant {number} : i3\n%q = arith.divsi %y, {name} : i3")
        assert hoists(program, f"arith.divsi={claim}") == (divisor in hoisted)


@pytest.mark.parametrize(
    ("between", "left"), [("unknown-effects", 2), ("writes:a", 2), ("writes:b", 1), ("reads:a", 1)]
)
def test_two_reads_merge_unless_their_resource_is_written_between(between, left):
    add = "arith.addi %x, %y : i3"
    program = in_a_function(f"%a = {add}\nvector.print %a : i3\n%b = {add}")
    after = program.apply("cse", traits=f"arith.addi=reads:a vector.print={between}")
    assert after.text.count("addi") == left


@pytest.mark.parametrize(("claim", "stays"), [("reads:a", False), ("writes:a", True)])
def test_effects_count_through_a_region(claim, stays):
    program = in_a_function("scf.if %c {\n%a = arith.addi %x, %y : i3\n}")
    assert ("scf.if" in program.apply("dce", traits=f"arith.addi={claim}").text) == stays
    assert "scf.if" in program.apply("dce", traits="scf.if=unknown-effects").text


@pytest.mark.parametrize("name", ["cse", "gvn", "licm", "hoist", "sink"])
def test_nothing_crosses_an_isolated_region(name):
    program = in_a_function("""%a = arith.addi %x, %y : i3
  scf.for %i = %one to %y step %one : i3 {
    %m = arith.muli %x, %y : i3
    scf.if %c {
      %b = arith.addi %x, %y : i3
      vector.print %b : i3
      vector.print %m : i3
    }
  }""")
    unchanged = program.apply(ukernel.function_pass(lambda function: None)).text
    assert program.apply(name).text != unchanged
    assert program.apply(name, traits="scf.for=isolated scf.if=isolated").text == unchanged


def test_later_words_win_and_what_they_undo_is_not_named():
    assert TraitOverrides("udiv=opaque, udiv=pure") == TraitOverrides("udiv=pure")
    assert TraitOverrides("udiv=pure udiv=default") == TraitOverrides("mlir-22 default")
    assert str(TraitOverrides("udiv=opaque udiv=speculatable")) == "udiv=opaque, udiv=speculatable"


@pytest.mark.parametrize(
    ("claims", "in_turn"),
    [
        ("tied+pure", "pure tied"),
        ("not-speculatable+tied+pure", "pure tied not-speculatable"),
        ("speculatable+opaque+default", "opaque speculatable"),
        ("writes:b+allocates+reads:a+reads:c+pure", "pure reads:a+reads:c+writes:b+allocates"),
    ],
)
def test_the_order_of_claims_does_not_matter(claims, in_turn):
    wanted = TraitOverrides(" ".join(f"udiv={each}" for each in in_turn.split()))._changed
    assert wanted
    for order in permutations(claims.split("+")):
        assert TraitOverrides(f"udiv={'+'.join(order)}")._changed == wanted


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("udvi=pure", "Did you mean udiv?"),
        ("udiv=puer", "Did you mean pure?"),
        ("udiv", "OP=CLAIM"),
        ("udiv=reads:", "reads:NAME"),
        ("udiv=isolated", "no region"),
        ("ret=pure", "ends its block"),
        ("udiv=tied+not-tied", "both tied and not-tied"),
        ("udiv=pure+opaque", "both pure and opaque"),
        ("udiv=reads:a+no-effects", "both reads:a and no-effects"),
        (3, "as text"),
    ],
)
def test_a_bad_declaration_is_refused(text, message):
    with pytest.raises(ukernel.InvalidRequest, match=message):
        TraitOverrides(text)


UNTESTED = {
    *("constant", "undef", "poison", "struct", "global", "llvm.mlir.addressof"),
    *("trunc sub ptrtoint", "llvm.load.relative", "llvm.stacksave", "llvm.stackrestore"),
    *(f"OpConstant{kind}" for kind in ("Composite", "False", "True", "Null")),
    # Other spellings of ops that are tested.
    "select fast",
    *("vector.splat", "vector.extractelement", "vector.insertelement"),
}


def test_what_the_dialects_declare_is_true():
    audit = ukernel.audit()
    assert not audit.faults
    untested = [all_ops()[name] for name, each in audit._examined.items() if not each.forms]
    assert {op.spelling for op in untested if not op.meaning.ends_block} <= UNTESTED
    assert "not tested" in repr(audit)


@pytest.mark.parametrize(
    ("traits", "fault"),
    [
        ("udiv=pure", "declared speculatable, but UB for %dividend = 0, %divisor = 0"),
        ("sdiv=speculatable:nonzero-divisor", "the constant -1"),
        ("index.remu=pure", "division by zero"),
        ("llvm.assume=speculatable", "an assumption is false"),
        ("vector.print=reads:screen", "makes an event"),
        ("cf.assert=no-effects", "aborts"),
        ("sub=commutative", "swapping its operands"),
        ("scf.while=always-ends", "runs forever"),
        ("tensor.extract=pure", "out of bounds"),
        ("linalg.matmul=speculatable:on-tensors", "do not fit"),
        ("memref.store=no-effects", "changes memory"),
        ("store=reads:memory", "changes memory"),
        ("memref.load=no-effects", "merges two that look alike, but their results differ"),
        ("memref.alloc=pure", "merges two that look alike, but their results differ"),
        ("linalg.index=pure", "merges two that look alike, but their results differ"),
        ("vector.mask=not-isolated", "differs from its twin outside"),
        ("vector.mask=opaque+not-isolated", "not declared a barrier"),
    ],
)
def test_the_audit_finds_a_false_declaration(traits, fault):
    ((found,),) = ukernel.audit(traits=traits).faults.values()
    assert fault in found


@pytest.mark.parametrize(
    ("name", "accesses", "verb"),
    [("load", (), "reads"), ("store", (), "writes"), ("store", (writes(0, value=0),), "writes")],
)
def test_the_audit_finds_an_access_that_is_not_declared(monkeypatch, name, accesses, verb):
    op = find_op(name)
    monkeypatch.setitem(vars(op), "meaning", replace(op.meaning, accesses=accesses))
    faults = examine(op, TraitOverrides(""), ukernel.Semantics()).faults
    assert faults["accesses"].startswith(f"{verb} memory, but")


def test_the_audit_quotes_a_specimen_that_it_cannot_read(monkeypatch):
    monkeypatch.setitem(vars(find_op("memref.load")), "specimens", ("memref.load %m",))
    with pytest.raises(
        ukernel.InvalidRequest, match=r'the specimen "memref\.load %m" is not valid'
    ):
        ukernel.audit("memref.load")


def test_the_audit_names_the_types_of_arguments_and_not_of_their_buffers():
    assert repr(ukernel.audit("memref.store")).endswith("every input of i2, memref<2xi2>")


def test_the_audit_honors_the_semantics_and_says_what_it_covered():
    audit = ukernel.audit("udiv index.add", traits="udiv=pure", semantics="division=poison")
    assert not audit.faults
    assert "every input of i4" in repr(audit) and "a sample of" in repr(audit)
