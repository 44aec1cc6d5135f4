"""CSE, DCE and the passes that move ops, on memory, on tensors and on ops with regions."""

import pytest

import ukernel

M, T, V = "memref<i2>", "tensor<2xi2>", "vector<2xi2>"
LOAD, STORE = f"memref.load %m[] : {M}", f"memref.store %x, %m[] : {M}"
FILL_TENSOR = f"linalg.fill ins(%x : i2) outs(%t : {T}) -> {T}"
FILL_MEMREF = f"linalg.fill ins(%x : i2) outs(%m : {M})"
SUM = f"vector.reduction <add>, %v : {V} into i2"


def mlir(*lines):
    arguments = f"%x: i2, %c: i1, %m: {M}, %t: {T}, %v: {V}, %on: vector<2xi1>"
    return ukernel.parse("\n".join([f"func.func @f({arguments}) {{", *lines, "return\n}"]))


def llvm(*lines):
    return ukernel.parse("\n".join(["define void @f(ptr %p, ptr %q) {", *lines, "ret void\n}"]))


def mapping(*lines, gives="%old"):
    body = "\n".join(lines)
    return f"linalg.map outs(%t : {T}) (%old: i2) {{\n{body}\nlinalg.yield {gives} : i2\n}}"


def keeps(program, passes, traits=None):
    return "%b =" in program.apply(passes, traits=traits).text


@pytest.mark.parametrize(
    ("between", "kept"),
    [
        ("", False),
        (f"%new = memref.alloc() : {M}", False),
        (FILL_TENSOR, False),
        (mapping(f"%inner = {LOAD}", gives="%inner"), False),
        (STORE, True),
        (FILL_MEMREF, True),
        (mapping(STORE), True),
        (f"scf.if %c {{ {STORE} }}", True),
        (f"memref.dealloc %m : {M}", True),
    ],
)
def test_two_loads_merge_unless_memory_may_change_between(between, kept):
    assert keeps(mlir(f"%a = {LOAD}", between, f"%b = {LOAD}"), "cse") == kept


@pytest.mark.parametrize(
    ("first", "between", "second", "kept"),
    [
        ("load i8, ptr %p", "", "load i8, ptr %p", False),
        ("load i8, ptr %p", "store i8 0, ptr %q", "load i8, ptr %p", True),
        ("load i8, ptr %p", "br label %next\nnext:", "load i8, ptr %p", True),
        ("load i8, ptr %p", "", "load volatile i8, ptr %p", True),
        ("load volatile i8, ptr %p", "", "load i8, ptr %p", True),
        ("alloca i8", "", "alloca i8", True),
    ],
)
def test_cse_on_llvm_memory(first, between, second, kept):
    assert keeps(llvm(f"%a = {first}", between, f"%b = {second}"), "cse") == kept


@pytest.mark.parametrize(
    ("op", "kept"),
    [("alloca i8", False), ("load i8, ptr %p", False), ("load volatile i8, ptr %p", True)],
)
def test_what_is_unused_goes_unless_it_is_volatile(op, kept):
    assert keeps(llvm(f"%b = {op}"), "dce") == kept


def test_an_op_on_a_tensor_has_no_effect_and_on_a_memref_it_has():
    text = mlir(FILL_TENSOR, FILL_MEMREF, f"memref.alloc() : {M}").apply("dce").text
    assert text.count("linalg.fill") == 1 and f"outs(%m : {M})" in text and "alloc" not in text


def adding(flags="", other="%x"):
    return mapping(f"%sum = arith.addi %old, {other} {flags} : i2", gives="%sum")


@pytest.mark.parametrize(
    ("second", "kept"),
    [(adding(), False), (adding("overflow<nsw>"), True), (adding(other="%old"), True)],
)
def test_ops_with_regions_merge_if_the_regions_are_equal(second, kept):
    assert keeps(mlir(f"%a = {adding()}", f"%b = {second}"), "cse") == kept


def test_equal_regions_that_print_or_allocate_stay_apart():
    for line in ("vector.print %old : i2", f"%new = memref.alloc() : {M}"):
        assert keeps(mlir(f"%a = {mapping(line)}", f"%b = {mapping(line)}"), "cse")


INDEX = "linalg.index 0 : index"
NESTED = mapping(f"%a = {INDEX}", mapping(f"%b = {INDEX}").replace("%old", "%older"))
MASKED = f"%a = {SUM}\nvector.mask %on {{ %b = {SUM} }} : vector<2xi1> -> i2"


@pytest.mark.parametrize("name", ["cse", "gvn"])
@pytest.mark.parametrize(("body", "op"), [(NESTED, "linalg.index"), (MASKED, "vector.reduction")])
def test_only_the_declarations_of_mlir_let_an_op_merge_with_an_outer_twin(name, body, op):
    assert mlir(body).apply(name).text.count(op) == 2
    assert mlir(body).apply(name, traits="mlir-22").text.count(op) == 1


@pytest.mark.parametrize("name", ["licm:bodies", "hoist", "sink", "spite", "unswitch", "unroll"])
def test_no_pass_moves_a_tied_op_or_opens_a_mask(name):
    used = mapping(f"%i = {INDEX}", "scf.if %c { vector.print %i : index }")
    text = mlir(used, MASKED).apply(name).text
    assert text.index("linalg.map") < text.index(INDEX) < text.index("scf.if")
    assert text.rindex("vector.mask") < text.rindex("vector.reduction")


def test_a_freeze_does_not_sink_into_a_map_where_it_would_pick_for_each_element():
    text = mlir("%f = llvm.freeze %x : i2", mapping(gives="%f")).apply("sink").text
    assert text.index("llvm.freeze") < text.index("linalg.map")


def test_gvn_does_not_take_one_pointer_for_another_at_the_same_address():
    test = "%same = icmp eq ptr %p, %q\nbr i1 %same, label %yes, label %no"
    program = llvm(test, "yes:\nstore i8 0, ptr %p\nbr label %no\nno:")
    assert "store i8 0, ptr %p" in program.apply("gvn").text
