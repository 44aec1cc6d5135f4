"""Compound inputs, the memory that a caller sees, and how both engines keep memory."""

import pytest

import ukernel
from product.programs import (
    define,
    function,
    mlir,
    mlir_pair,
    pair,
    pair_text,
    why_unknown,
    written,
)

ENGINES = pytest.mark.parametrize("engine", ["enumerate", "solve"])


ONE, TWO = "store i2 1, ptr %p", "store i2 2, ptr %q"
LOAD, SECOND = "%v = load i2, ptr %p", "%s = getelementptr i2, ptr %p, i64 1"


@ENGINES
@pytest.mark.parametrize(
    ("signature", "source", "target", "verdict"),
    [
        ("void @f(ptr %p, ptr %q)", f"{ONE}; {TWO}", f"{TWO}; {ONE}", "wrong"),
        ("void @f(ptr noalias %p, ptr %q)", f"{ONE}; {TWO}", f"{TWO}; {ONE}", "refines"),
        ("void @f(ptr %p)", f"store i2 0, ptr %p; {ONE}", ONE, "refines"),
        ("void @f(ptr %p)", ONE, "store i2 0, ptr %p", "wrong"),
        ("void @f(ptr %p)", "store i2 undef, ptr %p", ONE, "refines"),
        # What was there may be poison.
        ("void @f(ptr %p)", "store i2 undef, ptr %p", LOAD, "wrong"),
        ("void @f(ptr %p)", "store i2 poison, ptr %p", LOAD, "refines"),
        ("void @f(ptr %p)", LOAD, f"{LOAD}; {SECOND}; load i2, ptr %s", "wrong"),
        ("void @f(ptr %p)", "add i2 0, 0", LOAD, "wrong"),
        ("void @f(ptr dereferenceable(1) %p)", "add i2 0, 0", LOAD, "refines"),
    ],
)
def test_memory_left_behind_a_pointer(signature, source, target, verdict, engine):
    program = pair(signature, source + "; ret void", target + "; ret void")
    assert ukernel.check(program, engine=engine).verdict == verdict


def test_the_counterexample_names_the_aliasing():
    bodies = f"{ONE}; {TWO}; ret void", f"{TWO}; {ONE}; ret void"
    report = ukernel.check(pair("void @f(ptr %p, ptr %q)", *bodies))
    assert report.reason.startswith("With %p = &p[0], %q = &p[0], ")
    assert dict(report.counterexample.behavior.ending.memory)["p[]"] == (1,)


def test_raising_an_alignment_is_wrong():
    loads = (f"%v = load i16, ptr %p, align {align}; ret i16 %v" for align in (1, 2))
    report = ukernel.check(pair("i16 @f(ptr %p)", *loads))
    assert report.verdict == "wrong"
    assert "%p = &p[0]+1" in report.reason


@pytest.mark.parametrize("engine", ["auto", "solve"])
@pytest.mark.parametrize(
    ("source", "target", "verdict"),
    [
        ("ret ptr undef", "ret ptr %p", "refines"),
        ("ret ptr %p", "ret ptr null", "wrong"),
        ("ret ptr poison", "ret ptr undef", "refines"),
        ("%s = getelementptr i8, ptr %p, i64 0; ret ptr %s", "ret ptr %p", "refines"),
        ("%s = getelementptr i8, ptr %p, i64 1; ret ptr %s", "ret ptr %p", "wrong"),
        ("%a = alloca i8; ret ptr %a", "%a = alloca i8; ret ptr %a", "refines"),
    ],
)
def test_a_returned_pointer(source, target, verdict, engine):
    program = pair("ptr @f(ptr noundef %p)", source, target)
    assert ukernel.check(program, engine=engine, inputs="p=&p[0] p[]=[1]").verdict == verdict


@ENGINES
def test_an_undef_pointer_may_be_null_at_one_test_only(engine):
    twice = "%a = icmp eq ptr %p, null; %b = icmp eq ptr %p, null; %r = xor i1 %a, %b; ret i1 %r"
    assert ukernel.check(pair("i1 @f(ptr %p)", twice, "ret i1 false"), engine=engine).verdict == (
        "refines"
    )
    program = pair("i1 @f(ptr %p)", "ret i1 false", twice)
    assert ukernel.check(program, engine=engine, inputs="no-poison").verdict == "wrong"


@ENGINES
def test_two_locals_are_unequal_but_have_no_order(engine):
    def verdicts(predicate):
        body = f"%a = alloca i8; %b = alloca i8; %r = icmp {predicate} ptr %a, %b; ret i1 %r"
        pairs = (body, "ret i1 false"), ("ret i1 false", body)
        return [ukernel.check(pair("i1 @f()", *each), engine=engine).verdict for each in pairs]

    assert verdicts("eq") == ["refines", "refines"]
    assert verdicts("ult") == ["refines", "wrong"]


@pytest.mark.parametrize(
    ("declaration", "name", "verdict"),
    [
        ("global", "f", "wrong"),
        ("constant", "f", "refines"),
        ("internal global", "f", "refines"),
        ("global", "main", "refines"),
    ],
)
def test_a_variable_holds_anything_unless_nothing_can_have_changed_it(declaration, name, verdict):
    bodies = "%v = load i4, ptr @g; ret i4 %v", "ret i4 5"
    sides = (
        ukernel.parse(f"@g = {declaration} i4 5\n" + define("i4 @f()", b, name)) for b in bodies
    )
    assert ukernel.check(*sides).verdict == verdict


def test_a_declared_function_may_reach_a_variable():
    store, call = "store i4 1, ptr @g", "call void @print(i4 0)"
    text = pair_text("void @f()", f"{store}; {call}; ret void", f"{call}; {store}; ret void")
    report = ukernel.check(ukernel.parse("@g = global i4 0\n" + text))
    assert report.verdict == "wrong"
    assert "@g" in dict(report.counterexample.behavior.events[0].memory)


@ENGINES
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("store i16 258, ptr %p; %q = getelementptr i8, ptr %p, i64 1; load i8, ptr %q", "1"),
        ("store i32 -1, ptr %p; store i16 2, ptr %p; load i8, ptr %p", "2"),
        ("store i16 poison, ptr %p; store i8 2, ptr %p; load i8, ptr %p", "2"),
        ("store i8 poison, ptr %p; %w = load i16, ptr %p; trunc i16 %w to i8", "poison"),
        ("store <2 x i8> <i8 3, i8 poison>, ptr %p; load i8, ptr %p", "3"),
        ("store i8 3, ptr %p; %w = load i16, ptr %p; trunc i16 %w to i8", "3"),
    ],
)
def test_a_load_may_cut_across_stores(body, expected, engine):
    *first, last = body.split("; ")
    program = function("i8 @f()", f"%p = alloca i32; {'; '.join(first)}; %r = {last}; ret i8 %r")
    assert written(program.behaviors(engine=engine)[()]) == {f"returns {expected}"}


def test_the_bytes_of_one_stored_set_go_together():
    source = (
        "%p = alloca i16; %v = select i1 undef, i16 0, i16 257; store i16 %v, ptr %p;"
        "%r = load <2 x i8>, ptr %p; ret <2 x i8> %r"
    )
    for lanes, verdict in (("i8 0, i8 1", "wrong"), ("i8 1, i8 1", "refines")):
        program = pair("<2 x i8> @f()", source, f"ret <2 x i8> <{lanes}>")
        assert ukernel.check(program).verdict == verdict
        assert "the same undef" in why_unknown(ukernel.check(program, engine="enumerate"))


def test_a_pointer_that_is_read_as_a_number_is_its_address():
    loaded = "%p = alloca ptr; store ptr %q, ptr %p; %r = load i64, ptr %p; ret i64 %r"
    cast = "%r = ptrtoint ptr %q to i64; ret i64 %r"
    assert ukernel.check(pair("i64 @f(ptr %q)", loaded, cast)).verdict == "refines"
    assert ukernel.check(pair("i64 @f(ptr %q)", loaded, "ret i64 0")).verdict == "wrong"


def test_frozen_memory_is_chosen_once():
    body = (
        "%p = alloca i2; %a = load i2, ptr %p; %b = load i2, ptr %p; %r = xor i2 %a, %b; ret i2 %r"
    )
    program = function("i2 @f()", body)
    assert written(program.behaviors(semantics="undef=frozen")[()]) == {"returns 0"}
    assert written(program.behaviors()[()]) == {"returns any i2"}


@pytest.mark.parametrize(("step", "ending"), [(2, "runs forever"), (1, "returns")])
def test_the_state_of_a_loop_includes_memory(step, ending):
    body = (
        "%p = alloca i4; store i4 0, ptr %p; br label %l; l:; %v = load i4, ptr %p;"
        f"%n = add i4 %v, {step}; store i4 %n, ptr %p; %c = icmp eq i4 %n, 15;"
        "br i1 %c, label %e, label %l; e:; ret void"
    )
    assert written(function("void @f()", body).behaviors()[()]) == {ending}


def test_an_enormous_object_is_never_written_out():
    body = (
        "%p = alloca [1000000000000 x i8]; %q = getelementptr i8, ptr %p, i64 999999999999;"
        "store i8 7, ptr %q; %r = load i8, ptr %q; ret i8 %r"
    )
    assert written(function("i8 @f()", body).behaviors()[()]) == {"returns 7"}


@pytest.mark.parametrize("shape", ["1000000000", "100000x100000"])
def test_an_enormous_tensor_is_never_written_out(shape):
    type = f"tensor<{shape}xi8>"
    made = f"%t = tensor.splat %x : {type}; return %t : {type}"
    given = f"return %t : {type}"
    for signature, body in ((f"(%x: i8) -> {type}", made), (f"(%t: {type}) -> {type}", given)):
        report = ukernel.check(mlir_pair(signature, body, body))
        assert report.verdict == "refines"


def test_a_size_may_come_from_an_argument():
    body = "%t = tensor.splat %x[%n] : tensor<?xi2>; return %t : tensor<?xi2>"
    program = ukernel.parse(mlir("(%x: i2, %n: index) -> tensor<?xi2>", body))
    behaviors = program.behaviors("n=0..2")
    assert [written(behaviors[3, n]) for n in range(3)] == [
        {"returns []"},
        {"returns [3]"},
        {"returns [3, 3]"},
    ]


@ENGINES
def test_results_of_other_shapes_differ(engine):
    def splat(rows, columns):
        sizes = f"%r = arith.constant {rows} : index; %c = arith.constant {columns} : index"
        return f"{sizes}; %t = tensor.splat %x[%r, %c] : tensor<?x?xi2>; return %t : tensor<?x?xi2>"

    program = mlir_pair("(%x: i2) -> tensor<?x?xi2>", splat(1, 2), splat(2, 1))
    assert ukernel.check(program, engine=engine).verdict == "wrong"


def test_dynamic_shapes_get_a_proof_or_a_fault():
    signature = "(%a: tensor<?xi2>, %b: tensor<?xi2>) -> tensor<?xi2>"
    added = "%s = arith.addi %a, %b : tensor<?xi2>; return %{} : tensor<?xi2>"
    report = ukernel.check(mlir_pair(signature, added.format("s"), added.format("s")))
    assert report.verdict == "refines"
    report = ukernel.check(mlir_pair(signature, "return %a : tensor<?xi2>", added.format("a")))
    assert report.verdict == "wrong"
    assert len(report.counterexample.input["a"]) != len(report.counterexample.input["b"])


def test_inputs_too_many_to_cover_are_sampled():
    type = "tensor<3x4xf64>"
    body = f"%s = arith.mulf %a, %a : {type}; return %s : {type}"
    report = ukernel.check(mlir_pair(f"(%a: {type}) -> {type}", body, body), engine="enumerate")
    assert report.verdict == "unknown"
    assert report.reason.startswith("There is no counterexample in ")


@pytest.mark.parametrize(
    "given", ["t=[[1, 2.5], [poison, -0.0]]", {"t": [[1, 2.5], ["poison", -0.0]]}]
)
def test_a_tensor_is_chosen_by_its_elements(given):
    program = ukernel.parse(
        mlir("(%t: tensor<2x?xf32>) -> tensor<2x?xf32>", "return %t : tensor<2x?xf32>")
    )
    behavior = program.trace(given).behavior
    (value,) = behavior.ending.values
    assert (value.shape, value[:2]) == ((2, 2), (1.0, 2.5))
    assert written([behavior]) == {"returns [[1.0, 2.5], [poison, -0.0]]"}


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ("v=[1]", "give a value for each element"),
        ("v=[1, 2", "a bracket is left open"),
        ("v=[1, 99]", "99 does not fit"),
        ("p=&z[0]", "Did you mean &p[0]?"),
        ("x=one", "Write a number such as 1.5"),
    ],
)
def test_a_bad_choice_says_what_to_write(inputs, message):
    program = function("void @f(<2 x i2> %v, ptr %p, float %x)", "ret void")
    with pytest.raises(ukernel.InvalidRequest) as caught:
        program.behaviors(inputs)
    assert message in str(caught.value)


def test_a_dynamic_size_may_stand_for_a_static_one_in_the_generic_form():
    signature, types = "(%a: tensor<2xi8>, %b: tensor<?xi8>)", "(tensor<2xi8>, tensor<?xi8>)"
    generic = mlir(signature, f'%r = "arith.addi"(%a, %b) : {types} -> tensor<2xi8>; return')
    assert ukernel.check(*[ukernel.parse(generic)] * 2).verdict == "unknown"
    with pytest.raises(ukernel.InvalidProgram):
        ukernel.parse(mlir(signature, "%r = arith.addi %a, %b : tensor<2xi8>; return"))
