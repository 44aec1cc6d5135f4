"""Iterations that may run in any order: no loop is wrongly made parallel, or wrongly kept so."""

import pytest

import ukernel

CONSTANTS = "\n".join(f"%c{n} = arith.constant {n} : index" for n in range(5))
M = "memref<4xi8>"
LOOPS = {
    "for": "affine.for %i = 0 to 3",
    "affine": "affine.parallel (%i) = (0) to (3)",
    "scf": "scf.parallel (%i) = (%c0) to (%c3) step (%c1)",
    "forall": "scf.forall (%i) in (3)",
}
PARALLEL = ["affine", "scf", "forall"]


def check(header, source, target):
    functions = (
        f"func.func @{name}{header} {{\n{CONSTANTS}\n{body}\n}}"
        for name, body in (("src", source), ("tgt", target))
    )
    return ukernel.check(ukernel.parse("\n".join(["func.func private @g(index)", *functions])))


def loop(kind, body):
    return f"{LOOPS[kind]} {{\n{body}\n}}\n"


def moving(read, written, to="%m"):
    return f"""%r = affine.apply affine_map<(i) -> ({read})>(%i)
        %w = affine.apply affine_map<(i) -> ({written})>(%i)
        %x = memref.load %m[%r] : {M}
        memref.store %x, {to}[%w] : {M}"""


@pytest.mark.parametrize("kind", PARALLEL)
@pytest.mark.parametrize(
    ("read", "written", "verdict"),
    [
        ("i", "i", "refines"),
        ("3", "i", "refines"),
        ("i", "i + 1", "wrong"),
        ("i + 1", "i", "wrong"),
        ("3", "0", "wrong"),
    ],
)
def test_a_loop_may_be_made_parallel_only_if_it_has_no_race(kind, read, written, verdict):
    sequential, parallel = (loop(k, moving(read, written)) + "return" for k in ("for", kind))
    report = check(f"(%m: {M})", sequential, parallel)
    assert report.verdict == verdict
    assert ("data race" in repr(report)) == (verdict == "wrong")


def test_two_arguments_race_where_they_overlap():
    sequential, parallel = (loop(k, moving("i", "i", "%n")) + "return" for k in ("for", "scf"))
    assert check(f"(%m: {M}, %n: {M})", sequential, parallel).verdict == "wrong"
    assert check(f"(%m: {M}, %n: {M})", parallel, sequential).verdict == "refines"


def test_a_parallel_loop_may_run_backward_even_on_arguments_that_overlap():
    forward, backward = (
        loop("scf", moving("i", "i", "%n")),
        loop("for", moving("2 - i", "2 - i", "%n")),
    )
    assert (
        check(f"(%m: {M}, %n: {M})", forward + "return", backward + "return").verdict == "refines"
    )


def test_an_inner_parallel_loop_begins_anew_in_each_trip_of_an_outer_one():
    outer = "affine.for %t = 0 to 2 {{\n{}}}\nreturn"
    sides = (outer.format(loop(kind, moving("3", "i"))) for kind in ("for", "scf"))
    assert check(f"(%m: {M})", *sides).verdict == "refines"


def test_atomic_updates_of_one_element_are_no_race():
    update = f"memref.atomic_rmw addi %x, %m[%c0] : (i8, {M}) -> i8"
    header, parallel = f"(%m: {M}, %x: i8)", loop("scf", update) + "return"
    assert check(header, parallel, "return").verdict != "refines"
    assert check(header, loop("for", update) + "return", parallel).verdict != "wrong"


CALL = "func.call @g(%i) : (index) -> ()"
BACKWARD = "%j = arith.subi %c2, %i : index\nfunc.call @g(%j) : (index) -> ()"


@pytest.mark.parametrize(
    ("source", "target", "verdict"),
    [
        (loop("scf", CALL), loop("for", CALL), "refines"),
        (loop("affine", CALL), loop("forall", CALL), "refines"),
        (loop("for", CALL), loop("scf", CALL), "unknown"),
        (loop("scf", CALL), loop("for", BACKWARD), "unknown"),
        # The freedom of the first loop is no excuse for the second.
        (loop("scf", CALL) + loop("for", CALL), loop("scf", CALL) * 2, "unknown"),
    ],
)
def test_calls_may_come_in_any_order(source, target, verdict):
    report = check("()", source + "return", target + "return")
    assert report.verdict == verdict
    assert ("order of the iterations" in report.reason) == (verdict == "unknown")


def reduction(kind, op, type, index="%i"):
    load = f"%j = arith.subi %c2, %i : index\n%x = memref.load %m[{index}] : memref<3x{type}>"
    if kind == "for":
        body = f"%s = {op} %t, %x : {type}\nscf.yield %s : {type}"
        head = f"scf.for %i = %c0 to %c3 step %c1 iter_args(%t = %z) -> {type}"
    else:
        body = f"""scf.reduce(%x : {type}) {{ ^bb0(%a: {type}, %b: {type}):
            %s = {op} %a, %b : {type} scf.reduce.return %s : {type} }}"""
        head = f"{LOOPS['scf']} init (%z) -> {type}"
    return f"%sum = {head} {{\n{load}\n{body}\n}}\nreturn %sum : {type}"


@pytest.mark.parametrize(
    ("op", "type", "source", "target", "index", "verdict"),
    [
        ("arith.addi", "i8", "for", "scf", "%j", "refines"),
        ("arith.subi", "i8", "for", "scf", "%i", "unknown"),
        ("arith.subi", "i8", "scf", "scf", "%i", "refines"),
        ("arith.addf", "f16", "scf", "for", "%i", "refines"),
        ("arith.addf", "f16", "for", "scf", "%i", "unknown"),
        ("arith.addi", "i8", "scf", "for", "%c0", "wrong"),
    ],
)
def test_a_reduction_may_go_in_any_order(op, type, source, target, index, verdict):
    header = f"(%m: memref<3x{type}>, %z: {type}) -> {type}"
    sides = reduction(source, op, type), reduction(target, op, type, index)
    assert check(header, *sides).verdict == verdict


T = "tensor<4xi8>"


def slices(kind, read, written):
    """Each iteration copies one element of a tensor to another place."""
    part = f"""%r = affine.apply affine_map<(i) -> ({read})>(%i)
        %w = affine.apply affine_map<(i) -> ({written})>(%i)
        %x = tensor.extract_slice %o[%r] [1] [1] : {T} to tensor<1xi8>"""
    insert = f"insert_slice %x into %o[%w] [1] [1] : tensor<1xi8> into {T}"
    if kind == "for":
        head = f"scf.for %i = %c0 to %c2 step %c1 iter_args(%o = %t) -> {T}"
        end = f"%n = tensor.{insert}\nscf.yield %n : {T}"
    else:
        head = f"scf.forall (%i) in (2) shared_outs(%o = %t) -> {T}"
        end = f"scf.forall.in_parallel {{ tensor.parallel_{insert} }}"
    return f"%all = {head} {{\n{part}\n{end}\n}}\nreturn %all : {T}"


@pytest.mark.parametrize(
    ("source", "target", "places", "verdict"),
    [
        ("for", "forall", ("i", "i + 2"), "refines"),
        ("forall", "for", ("i", "i + 2"), "refines"),
        ("for", "forall", ("i", "3"), "unknown"),
        ("for", "forall", ("i + 1", "i"), "unknown"),
        ("forall", "for", ("i", "i + 1"), "unknown"),
    ],
)
def test_iterations_that_share_an_element_of_a_shared_out_conflict(source, target, places, verdict):
    sides = slices(source, *places), slices(target, *places)
    assert check(f"(%t: {T}) -> {T}", *sides).verdict == verdict


@pytest.mark.parametrize("kind", PARALLEL)
@pytest.mark.parametrize("condition", ["%true", "%c"])
def test_a_race_that_excuses_the_target_is_named_first(kind, condition):
    racy = loop(kind, f"scf.if {condition} {{ memref.store %x, %m[%c0] : {M} }}")
    source = f"%true = arith.constant true\n{racy}return %c : i1"
    target = "%false = arith.constant false\nreturn %false : i1"
    report = check(f"(%m: {M}, %x: i8, %c: i1) -> i1", source, target)
    assert report.verdict == "refines" and "data race" in report.reason.split(". ")[0]
    # MLIR says that it is UB only of scf.parallel.
    assert ("data race" in " ".join(report.rests_on)) == (kind != "scf")


def test_a_race_that_excuses_nothing_is_not_named():
    sides = (loop(kind, moving("3", "0")) + "return" for kind in ("forall", "for"))
    report = check(f"(%m: {M})", *sides)
    assert (report.verdict, report.rests_on) == ("refines", [])
    assert "data race" not in report.reason


@pytest.mark.parametrize("index", ["%i * 0", "%i - %i", "%i floordiv 2", "%i mod 2"])
def test_a_subscript_that_repeats_is_a_race(index):
    store = f"affine.store %x, %m[{index}] : {M}"
    sides = (loop(kind, store) + "return" for kind in ("for", "affine"))
    assert check(f"(%m: {M}, %x: i8)", *sides).verdict == "wrong"


@pytest.mark.parametrize("traits", ["pure", "no-effects"])
def test_a_race_is_found_whatever_an_op_of_the_users_declares(traits):
    with ukernel.local_ops():

        @ukernel.define_op("toy.put", "(memref<4xi8>, index) -> ()", traits=traits)
        def put(m, buffer, i):
            buffer[0] = i.resize(8)

        body = f'"toy.put"(%m, %i) : ({M}, index) -> ()'
        report = check(f"(%m: {M})", *(loop(kind, body) + "return" for kind in ("for", "scf")))
        assert report.verdict == "wrong" and "data race" in report.reason


def test_an_abort_that_no_trait_declares_does_not_hide_a_later_iteration():
    with ukernel.local_ops():

        @ukernel.define_op("toy.check", "(T) -> T", traits="pure")
        def checked(m, i):
            m.abort_if(i == 0)
            m.ub_if(i == 2)
            return i

        sides = (loop(kind, "%j = toy.check %i : index") + "return" for kind in ("for", "scf"))
        report = check("()", *sides)
        assert report.verdict == "unknown" and "first to fail" in report.reason
