"""Warnings about certain UB, and a learner's own rules for the verifier."""

import pytest

import ukernel
from ukernel import Constant, Op
from ukernel.cli import main

HEAP = "%h = call ptr @malloc(i64 2)\n"
M = "memref<2xi8>"


def llvm(body):
    return ukernel.parse(f"""@k = constant i8 1
        declare ptr @malloc(i64)
        declare ptr @realloc(ptr, i64)
        declare void @free(ptr)
        declare void @see(i2)
        define void @f(i1 noundef %c, i2 noundef %x) {{
        entry:
        {body}
        ret void
        }}""")


def mlir(body):
    return ukernel.parse(f"""func.func @f(%c: i1, %x: i2) {{
        %one = arith.constant 1 : index
        %two = arith.addi %one, %one : index
        %true = arith.constant true
        %m = memref.alloc() : {M}
        {body}
        return
        }}""")


LOAD, OVERRUN = (f"%e = memref.load %m[{index}] : {M}" for index in ("%one", "%two"))
DIVIDE = "%q = udiv i2 %x, 0"


def arm(condition, body):
    return f"br i1 {condition}, label %a, label %b\na:\n{body}\nbr label %b\nb:"


@pytest.mark.parametrize(
    ("program", "reason", "reached"),
    [
        (llvm(DIVIDE), "division by zero", "always"),
        (llvm("%q = urem <2 x i2> undef, <i2 1, i2 0>"), "division by zero", "always"),
        (llvm("%q = sdiv i2 -2, -1"), "overflows", "always"),
        (llvm(arm("poison", "")), "a branch on poison", "always"),
        (llvm(arm("%c", DIVIDE)), "division by zero", "maybe"),
        (llvm(arm("false", DIVIDE)), "division by zero", "never"),
        (llvm(arm("true", DIVIDE)), "division by zero", "always"),
        (llvm(arm("%c", "") + DIVIDE), "division by zero", "always"),
        (llvm("call void @see(i2 %x)\n" + DIVIDE), "division by zero", "maybe"),
        (llvm("br label %a\na:\nbr i1 %c, label %a, label %b\nb:\n" + DIVIDE), "zero", "maybe"),
        (llvm("store i8 1, ptr null"), "a store through null", "always"),
        (llvm("%e = load i8, ptr undef"), "a load through undef", "always"),
        (llvm("store i8 1, ptr @k"), "the constant @k", "always"),
        (
            llvm(HEAP + "store i32 1, ptr %h"),
            "4 bytes at offset 0 in an object of 2 bytes",
            "always",
        ),
        (
            llvm("%a = alloca i8\n%p = getelementptr i8, ptr %a, i2 -1\n%e = load i8, ptr %p"),
            "offset -1",
            "always",
        ),
        (llvm("%a = alloca i8\ncall void @free(ptr %a)"), "a local is freed", "always"),
        (llvm(HEAP + "call void @free(ptr %h)\nstore i8 1, ptr %h"), "freed on line 9", "always"),
        (mlir(OVERRUN), "the index 2 lies outside", "always"),
        (mlir(f"scf.if %c {{ {OVERRUN} }}"), "the index 2", "maybe"),
        (mlir(f"scf.if %true {{ {OVERRUN} }}"), "the index 2", "always"),
        (mlir(f'cf.assert %c, "no"\n{OVERRUN}'), "the index 2", "maybe"),
        (mlir(f"%n = memref.realloc %m : {M} to {M}\n{LOAD}"), "freed", "always"),
        (mlir(f"memref.dealloc %m : {M}\n" * 2), "freed", "always"),
        (
            mlir(
                f"%n = memref.alloca(%one) : memref<?xi8>\nmemref.copy %m, %n : {M} to memref<?xi8>"
            ),
            "2 elements into 1",
            "always",
        ),
    ],
)
def test_a_warning_is_true_and_says_whether_it_is_reached(program, reason, reached):
    (warning,) = program.lint().warnings
    assert reason in warning.reason and warning.reached == reached
    sets = program.behaviors("no-poison").values()
    has_ub = {isinstance(b.ending, ukernel.UndefinedBehavior) for each in sets for b in each}
    assert has_ub == {reached == "always"} or (reached == "maybe" and True in has_ub)


@pytest.mark.parametrize(
    "program",
    [
        llvm("%q = udiv i2 0, %x"),
        llvm("call void @llvm.memset.p0.i64(ptr null, i8 0, i64 0, i1 false)"),
        llvm(HEAP + "store i16 1, ptr %h\ncall void @free(ptr %h)"),
        llvm(HEAP + "call void @free(ptr %h)\n" * 2),
        llvm(HEAP + "%n = call ptr @realloc(ptr %h, i64 4)\nstore i8 1, ptr %h"),
        llvm(HEAP + arm("%c", "call void @free(ptr %h)") + "store i8 1, ptr %h"),
        llvm("ret void\ndead:\n%p = getelementptr i8, ptr %p, i8 0\nstore i8 1, ptr %p"),
        mlir(f"{LOAD}\nmemref.dealloc %m : {M}"),
    ],
)
def test_what_may_be_fine_gets_no_warning(program):
    assert program.lint().warnings == () and "does not rule out UB" in repr(program.lint())


def test_a_warning_does_not_fail_the_command(tmp_path, capsys):
    (path := tmp_path / "f.ll").write_text(llvm(DIVIDE).text)
    assert main(["lint", str(path)]) == 0
    assert "Every call of @f reaches it" in capsys.readouterr().out


@ukernel.verifier_rule
def no_zero_divisor(op):
    match op:
        case Op("udiv", (_, Constant(0))):
            return "this divides by zero"


HIDDEN = llvm("%d = sub i2 1, 1\n%q = udiv i2 %x, %d")


def test_a_rule_rejects_with_its_message_and_the_line():
    for attempt in (
        lambda: ukernel.parse(llvm(DIVIDE).text, rules=no_zero_divisor),
        lambda: llvm(DIVIDE).apply("dce", rules=[no_zero_divisor]),
    ):
        with pytest.raises(ukernel.InvalidProgram, match=r"by zero \(your rule no_zero") as raised:
            attempt()
        assert raised.value.line == 8


def test_the_pass_that_breaks_a_rule_is_named():
    assert ukernel.parse(HIDDEN.text, rules=no_zero_divisor) == HIDDEN
    with pytest.raises(ukernel.InvalidRequest, match=r"^sccp leaves invalid IR: this divides"):
        HIDDEN.apply("cse, sccp, dce", rules=no_zero_divisor)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (lambda op: None, "is not a rule"),
        ("no_zero_divisor", "is not a rule"),
        (ukernel.verifier_rule(lambda op: True), "returns a message or None, not True"),
        (ukernel.verifier_rule(lambda op: op.operands[5]), "IndexError"),
    ],
)
def test_a_faulty_rule_gets_a_message(rules, message):
    with pytest.raises(ukernel.InvalidRequest, match=message):
        ukernel.parse(HIDDEN.text, rules=rules)


def test_a_rule_cannot_change_the_program():
    vandal = ukernel.verifier_rule(lambda op: op.attributes.clear())
    program = ukernel.parse(llvm("%s = add nsw i2 %x, 1").text, rules=vandal)
    assert program._function.body.entry.ops[0].flags == {"nsw"}
