"""Whole modules: what they offer their callers, how they start, and how they end."""

import sys

import pytest

import ukernel
from product.programs import define, mlir, written
from tools import tool
from ukernel.api.checking import reports_on, worst


def returns(name, number=1, linkage="", type="i8"):
    return define(f"{linkage} {type} @f()", f"ret {type} {number}", name)


def check(source, target, **options):
    return ukernel.check(ukernel.parse(source), ukernel.parse(target), **options)


F, G = returns("f"), returns("g")
ALIAS = "@a = alias i8 (), ptr @{}\n"
TABLE = "@t = constant [1 x ptr] [ptr @g]\n"
USED = '@llvm.used = appending global [1 x ptr] [ptr @g], section "llvm.metadata"\n'
ROW = "@v = global [2 x i16] {}\n"
VARIADIC = "define {} void @v(...) {{\n  ret void\n}}\n"
TEXT = '@p = constant ptr @{0}\n@{0} = private unnamed_addr constant [2 x i8] c"{1}", align 1\n'


@pytest.mark.parametrize(
    ("source", "target", "verdict", "words"),
    [
        (G, "", "wrong", "lacks the public function @g"),
        (G, returns("h"), "wrong", "lacks the public function @g"),
        (G, "declare i8 @g()\n", "wrong", "only declares"),
        (G, returns("g", 1, "available_externally"), "wrong", "only declares"),
        (G, returns("g", 1, "internal"), "wrong", "to itself"),
        (G, returns("g", 1, "linkonce_odr"), "wrong", "discard"),
        (G, returns("g", 1, "hidden"), "wrong", "hides"),
        (G, returns("g", 1, "fastcc"), "wrong", "from ccc to fastcc"),
        (G, returns("g", type="i16"), "wrong", "returns i16"),
        (returns("g", 0, type="i32"), returns("g", "0.0", type="float"), "wrong", "returns float"),
        (G, "@g = global i8 1\n", "wrong", "makes a variable"),
        (returns("g", 1, "weak"), G, "wrong", "strong symbol"),
        (returns("g", 1, "weak_odr"), "", "wrong", "lacks"),
        (returns("g", 1, "linkonce_odr"), returns("g", 2, "linkonce_odr"), "wrong", "return 2"),
        (returns("g", 1, "linkonce_odr"), "", "refines", ""),
        (returns("g", 1, "internal"), "", "refines", ""),
        (returns("g", 1, "internal"), returns("g", 2, "internal", "i16"), "refines", ""),
        ("", G, "refines", ""),
        (VARIADIC.format("internal"), "", "refines", ""),
        (VARIADIC.format(""), "", "wrong", "lacks"),
        (ALIAS.format("f"), "", "wrong", "lacks the public alias @a"),
        (ALIAS.format("f") + returns("g", 2), ALIAS.format("g") + returns("g", 2), "wrong", "2"),
        (ALIAS.format("g") + returns("g", 1, "internal"), returns("a"), "refines", ""),
        (TABLE + returns("g", 1, "internal"), TABLE + returns("g", 2, "internal"), "wrong", "2"),
        (USED + returns("g", 1, "internal"), "", "unknown", "@g"),
        ("@v = global i8 0\n", "", "wrong", "lacks the public variable @v"),
        ("@v = global i8 0\n", "@v = external global i8\n", "wrong", "only declares"),
        ("@v = global i8 0\n", "@v = internal global i8 0\n", "wrong", "to itself"),
        ("@v = global i8 0\n", "@v = constant i8 0\n", "wrong", "a constant"),
        ("@v = global i16 0\n", "@v = global i8 0\n", "wrong", "from i16 to i8"),
        ("@v = global i8 0\n", "@v = global i16 0\n", "unknown", "from i8 to i16"),
        ("@v = global i8 0, align 8\n", "@v = global i8 0\n", "wrong", "aligns"),
        ("@v = global i8 0\n", "@v = global i8 -7\n", "wrong", "as 0 in the source, but as -7"),
        ("@v = constant float 1.5\n", "@v = constant float 2.5\n", "wrong", "2.5"),
        ("@v = global i8 0\n", "@v = global i8 undef\n", "wrong", "undef"),
        ("@v = global i8 undef\n", "@v = global i8 poison\n", "wrong", "poison"),
        ("@v = global i8 undef\n", "@v = global i8 7\n", "refines", ""),
        (ROW.format("zeroinitializer"), ROW.format("[i16 0, i16 0]"), "refines", ""),
        (ROW.format("zeroinitializer"), ROW.format("[i16 0, i16 3]"), "wrong", "byte 2"),
        ("@v = internal global i8 0\n", "@v = internal global i8 7\n", "refines", ""),
        (TEXT.format("s", "ab"), TEXT.format("s", "ax"), "wrong", "byte 1 of @s"),
        (TEXT.format("s", "ab"), TEXT.format("z", "ab"), "refines", ""),
        ("@v = global ptr @v\n", "@v = global ptr null\n", "wrong", "null"),
        ("@v = thread_local global i8 0\n", "@v = thread_local global i8 1\n", "unknown", "@v"),
        ("@v = thread_local global i8 0\n", "@v = thread_local global i8 0\n", "refines", ""),
        ("@v = thread_local global i8 0\n", "", "wrong", "lacks"),
    ],
)
def test_the_target_offers_what_the_source_does(source, target, verdict, words):
    report = check(F + source, F + target)
    assert report.verdict == verdict
    assert words in report.reason
    assert report.to_dict()["verdict"] == verdict
    assert repr(report).lower().startswith(verdict)


def test_main_functions_of_other_names_are_compared_unless_a_tool_renamed_one(tmp_path):
    assert check(F, G).verdict == "refines"
    assert check(F, returns("g", 2)).counterexample is not None
    (tmp_path / "tool.py").write_text(f"print({G!r})")
    program = ukernel.parse(F)
    renamed = program.apply_tool(f'"{sys.executable}" "{tmp_path / "tool.py"}"')
    report = ukernel.check(program, renamed)
    assert (report.verdict, report.counterexample) == ("wrong", None)
    assert check("%r = add i8 0, 1", G).verdict == "refines"
    assert check(F + returns("src"), F + returns("tgt")).verdict == "refines"
    assert check(F + returns("src"), F + returns("tgt", 2)).counterexample is not None


def func(name, visibility=""):
    return mlir("()", "return", name).replace("func.func", f"func.func {visibility}")


MEMREF = 'memref.global "{}" @m : memref<1xi8> = dense<{}>\n'
VARIABLE = "llvm.mlir.global {} @v({} : i8) : i8\n"


@pytest.mark.parametrize(
    ("source", "target", "verdict"),
    [
        (func("g"), "", "wrong"),
        (func("g"), func("g", "private"), "wrong"),
        (func("g"), "func.func private @g()\n", "wrong"),
        (func("g", "private"), "", "refines"),
        (func("g", "nested"), "", "refines"),
        (MEMREF.format("public", 1), "", "wrong"),
        (MEMREF.format("public", 1), MEMREF.format("private", 1), "wrong"),
        (MEMREF.format("public", 1), MEMREF.format("public", 2), "wrong"),
        (MEMREF.format("public", 1), "memref.global @m : memref<1xi8> = dense<1>\n", "refines"),
        (MEMREF.format("private", 1), "", "refines"),
        (VARIABLE.format("external", 1), VARIABLE.format("external", 2), "wrong"),
        (VARIABLE.format("external", 1), VARIABLE.format("internal", 1), "wrong"),
        (VARIABLE.format("internal", 1), "", "refines"),
    ],
)
def test_so_it_does_in_mlir(source, target, verdict):
    assert check(source + func("f"), target + func("f")).verdict == verdict
    assert check(func("f") + source, func("f") + target).verdict == verdict


def spirv(header, *ids):
    bodies = "".join(
        f"%{id} = OpFunction %void None %type\n%l{id} = OpLabel\nOpReturn\nOpFunctionEnd\n"
        for id in ids
    )
    types = "%void = OpTypeVoid\n%type = OpTypeFunction %void\n"
    return f"OpCapability Linkage\n{header}\n{types}{bodies}"


def exporting(**names):
    return "\n".join(f'OpDecorate %{id} LinkageAttributes "{n}" Export' for id, n in names.items())


@pytest.mark.parametrize(
    ("source", "target", "verdict"),
    [
        (spirv("", "f", "g"), spirv("", "f"), "wrong"),
        (spirv(exporting(f="f"), "f", "g"), spirv(exporting(f="f"), "f"), "refines"),
        (spirv(exporting(f="f"), "f"), spirv("", "f"), "wrong"),
        (spirv(exporting(f="f"), "f"), spirv(exporting(f="g"), "f"), "wrong"),
        (spirv(exporting(f="f"), "f"), spirv(exporting(x="f"), "x"), "refines"),
        (
            spirv('OpEntryPoint Kernel %f "k"', "f"),
            spirv('OpEntryPoint Kernel %f "j"', "f"),
            "wrong",
        ),
    ],
)
def test_spirv_offers_its_exports_and_entry_points(source, target, verdict):
    program = ukernel.parse(source)
    assert worst(list(reports_on(program, ukernel.parse(target), by_name=True))).verdict == verdict
    for passes in ("cse", "deserialize"):
        assert ukernel.check(program, program.apply(passes)).verdict == "refines"


def test_an_exported_variable_of_spirv_is_not_passed_over():
    plain = spirv(exporting(f="f", v="v"), "f")
    variable = "%i = OpTypeInt 32 0\n%p = OpTypePointer CrossWorkgroup %i\n"
    source = plain.replace("%void =", f"{variable}%v = OpVariable %p CrossWorkgroup\n%void =")
    assert check(source, spirv(exporting(f="f"), "f")).verdict == "wrong"
    assert check(source, source.replace("32", "64")).verdict == "unknown"


def counter(start, result="%v"):
    body = "%v = load i8, ptr @n; %w = add i8 %v, 1; store i8 %w, ptr @n;"
    body += f"%big = icmp ugt i8 %v, 8; %z = zext i1 %big to i8; ret i8 {result}"
    return f"@n = internal global i8 {start}\n" + define("i8 @f()", body, "next")


def test_a_changed_private_initializer_is_wrong_once_a_call_shows_it():
    report = check(counter(0), counter(7))
    assert report.verdict == "wrong"
    assert str(report.counterexample.behavior) == "returns 7"
    assert "@n starts as 0 in the source, but as 7" in report.reason
    assert "call i8 @next()" in repr(report)
    assert check(counter(0, "%z"), counter(7, "%z")).verdict == "wrong"
    assert check(counter(0, "%z"), counter(1, "%z")).verdict == "unknown"
    assert check(counter("undef"), counter(7)).verdict == "refines"
    source, target = (ukernel.parse(counter(n))["next"] for n in (0, 7))
    assert ukernel.check(source, target).verdict == "wrong"


def listed(kind, *entries):
    items = ", ".join(f"{{i32, ptr, ptr}} {{i32 {n}, ptr @{f}, ptr null}}" for n, f in entries)
    return (
        f"@llvm.global_{kind} = appending global [{len(entries)} x {{i32, ptr, ptr}}] [{items}]\n"
    )


def setter(name, number):
    return define("internal void @f()", f"store i8 {number}, ptr @v; ret void", name)


V, SETTERS = "@v = global i8 0\n", setter("one", 1) + setter("two", 2)
MAIN = define("i8 @f()", "%r = load i8, ptr @v; ret i8 %r", "main")
BYE = "declare void @print(i8)\n" + define(
    "internal void @f()", "%r = load i8, ptr @v; call void @print(i8 %r); ret void", "bye"
)


@pytest.mark.parametrize(
    ("lists", "behaviors"),
    [
        (listed("ctors", (5, "one")), {"returns 1"}),
        (listed("ctors", (9, "one"), (5, "two")), {"returns 1"}),
        (listed("ctors", (5, "one"), (5, "two")), {"returns 1", "returns 2"}),
        (listed("dtors", (5, "bye"), (9, "two")), {"print(2), then returns 0"}),
    ],
)
def test_main_runs_between_the_constructors_and_the_destructors(lists, behaviors):
    found = ukernel.parse(V + lists + SETTERS + BYE + MAIN).behaviors()
    assert written(found[()]) == behaviors
    assert found.to_dict()["function"] == "main"


def test_so_it_does_with_mlirs_constructors():
    text = """llvm.mlir.global_ctors ctors = [@init], priorities = [0 : i32], data = [#llvm.zero]
    llvm.mlir.global internal @v(0 : i8) : i8
    llvm.func internal @init() {
      %p = llvm.mlir.addressof @v : !llvm.ptr
      %one = llvm.mlir.constant(1 : i8) : i8
      llvm.store %one, %p : i8, !llvm.ptr
      llvm.return
    }
    llvm.func @main() -> i8 {
      %p = llvm.mlir.addressof @v : !llvm.ptr
      %r = llvm.load %p : !llvm.ptr -> i8
      llvm.return %r : i8
    }"""
    assert written(ukernel.parse(text).behaviors()[()]) == {"returns 1"}
    assert check(text, text.partition("\n")[2]).verdict == "wrong"
    tool("mlir-opt")
    program = ukernel.parse(text)
    generic = program.apply_tool("mlir-opt --mlir-print-op-generic")
    assert ukernel.check(program, generic).verdict == "refines"


ONE = listed("ctors", (5, "one"))


@pytest.mark.parametrize(
    ("source", "target", "verdict"),
    [
        (V + ONE + MAIN, V + ONE + returns("main", 0), "wrong"),
        (V + ONE + MAIN, V + ONE + returns("main", 1), "refines"),
        (V + ONE + F, V + F, "wrong"),
        (V + F, V + ONE + F, "wrong"),
        (V + ONE + F, V + listed("ctors", (5, "two")) + F, "wrong"),
        (V + ONE + F, "@v = global i8 1\n" + F, "refines"),
        (V + ONE + F, V + listed("ctors", (6, "one")) + F, "unknown"),
        (V + listed("dtors", (5, "bye")) + F, V + F, "wrong"),
        (V + listed("dtors", (5, "bye")) + MAIN, V + MAIN, "wrong"),
        (V + MAIN + '@i = internal global ptr @one, section ".init_array"\n', V + MAIN, "unknown"),
    ],
)
def test_a_module_must_start_and_end_as_its_source_does(source, target, verdict):
    assert check(source + SETTERS + BYE, target + SETTERS + BYE).verdict == verdict


def test_what_main_leaves_in_a_public_variable_counts():
    one, two = (setter("main", n).replace("internal ", "") for n in (1, 2))
    assert check(V + one, V + two).verdict == "wrong"
    private = V.replace("global", "internal global")
    assert check(private + one, private + two).verdict == "refines"


def test_a_constructor_may_set_up_private_state():
    reader = MAIN.replace("@main", "@get")
    source = "@v = internal global i8 0\n" + ONE + reader
    assert check(source + setter("one", 1), source + setter("one", 1)).verdict == "refines"
    assert check(source + setter("one", 1), source + setter("one", 2)).verdict == "wrong"


def test_what_opt_does_to_a_whole_module_refines():
    opt = f'"{tool("opt")}" -S'
    helper = define("internal i8 @f(i8 %x, i8 %unused)", "ret i8 %x", "helper")
    user = define("i8 @f(i8 %x)", "%r = call i8 @helper(i8 %x, i8 0); ret i8 %r", "user")
    text = (
        V + ONE + SETTERS + MAIN + helper + user + ALIAS.format("g") + returns("g", 1, "internal")
    )
    program = ukernel.parse(text)
    for flags in ("-O2", "-passes=deadargelim", "-passes=globalopt"):
        assert ukernel.check(program, program.apply_tool(f"{opt} {flags}")).verdict == "refines"
    assert (
        ukernel.check(program, program.apply_tool(f"{opt} -passes=internalize")).verdict == "wrong"
    )


@pytest.mark.parametrize("suffix", ["2", "_b", ".1"])
@pytest.mark.parametrize("plain", ["", returns("src") + returns("tgt")])
def test_every_pair_of_a_program_is_judged(plain, suffix):
    for number, verdict in ((1, "refines"), (2, "wrong")):
        text = plain + returns(f"src{suffix}") + returns(f"tgt{suffix}", number)
        assert ukernel.check(ukernel.parse(text)).verdict == verdict


def test_half_a_pair_is_not_passed_over():
    plain = returns("src") + returns("tgt")
    for name, other in (("src2", "tgt2"), ("tgt_b", "src_b")):
        report = ukernel.check(ukernel.parse(plain + returns(name)))
        assert report.verdict == "unknown"
        assert f"no @{other}" in report.reason
    with pytest.raises(ukernel.InvalidRequest, match="no @tgt2"):
        ukernel.check(ukernel.parse(returns("src2")))
    calling = define("i8 @f()", "%r = call i8 @src_part(); ret i8 %r", "src")
    helped = ukernel.parse(returns("src_part") + calling + returns("tgt"))
    assert ukernel.check(helped).verdict == "refines"


def test_inputs_by_name_go_to_the_pairs_that_have_such_an_argument():
    first = define("i8 @f(i8 %x)", "ret i8 %x", "src") + define("i8 @f(i8 %x)", "ret i8 3", "tgt")
    for number, verdict in ((1, "refines"), (2, "wrong")):
        program = ukernel.parse(first + returns("src2") + returns("tgt2", number))
        assert ukernel.check(program, inputs="x=3").verdict == verdict


def test_a_step_that_changes_nothing_says_so():
    program = ukernel.parse(define("i8 @f(i8 %x)", "%r = mul i8 %x, 2; ret i8 %r"))
    after = program.apply("dce", "double-to-add")
    assert ukernel.check(program, after).to_dict()["caveats"] == ["dce changed nothing."]
    assert "dce changed nothing." in repr(after)
    assert "changed nothing" not in repr(ukernel.check(program.apply("dce"), after))


def test_a_tool_that_changes_nothing_says_so_and_blames_optnone():
    opt = f'"{tool("opt")}" -S'
    body = "%p = alloca i32; store i32 1, ptr %p; %r = load i32, ptr %p; ret i32 %r"
    plain = ukernel.parse(define("i32 @f()", body))
    assert "changed nothing." in repr(plain.apply_tool(f"{opt} -passes=adce"))
    assert "changed nothing" not in repr(plain.apply_tool(f"{opt} -O2"))
    marked = ukernel.parse(define("i32 @f() noinline optnone", body))
    assert "nothing in @f, because" in repr(marked.apply_tool(f"{opt} -O2"))
    tool("mlir-opt")
    named = ukernel.parse(mlir("(%x: i8) -> i8", "%r = arith.addi %x, %x : i8; return %r : i8"))
    assert "changed nothing." in repr(named.apply_tool("mlir-opt --cse"))
