"""The IR that the LLVM reader builds, and the functions that it sets aside."""

from pathlib import Path

import pytest

from ukernel.analysis.verifier import verify
from ukernel.ir.errors import NotModeled, Position
from ukernel.ir.promises import Promise, Promises
from ukernel.ir.traits import is_speculatable
from ukernel.syntax.llvm import lines, read

FOLDER = Path(__file__).parent / "llvm"


def function_in(file, name):
    return read((FOLDER / file).read_text()).functions[name]


def first_op(instruction, rest=""):
    module = read(f"define i8 @f(i8 %x) {{\n  {instruction}\n  ret i8 0\n}}\n{rest}")
    return module.functions["f"].body.entry.ops[0]


def test_a_literal_is_a_fresh_unsigned_constant_in_no_block():
    op = first_op("%r = add nsw i8 -1, -1")
    left, right = op.operands
    assert (op.position, op.attributes) == (Position(2, 3), {"nsw": True})
    assert left is not right and left.is_literal
    assert (left.number, left.position, right.position) == (255, Position(2, 19), Position(2, 23))


def test_phis_become_arguments_of_blocks_and_edges():
    entry, _, head = function_in("control.ll", "loop").body.blocks
    counter, old = head.arguments
    assert (counter.name, old.name, old.position.column) == ("i", "old", 3)
    assert [value.op.name for value in entry.edges[0].arguments] == ["constant", "undef"]
    assert head.edges[1].arguments == (head.ops[1].result, counter)
    assert head.ops[1].result.op is head.ops[1]


def test_a_switch_has_its_default_first():
    (switch,) = function_in("control.ll", "numbered").body.entry.ops
    assert switch.attributes == {"cases": (255, 1, 2)}
    assert [edge.target.label for edge in switch.edges] == ["3", "2", "3", "3"]


def test_decoration_is_read_past_and_promises_are_kept():
    function = function_in("decorated.ll", "count")
    whole = (Promise("nofree"), Promise("memory", "none"), Promise("uwtable"))
    assert function.promises == Promises(whole, (Promise("zeroext"),), ((Promise("noundef"),),))
    assert function.modifiers == ("linkonce_odr", "dso_local", "local_unnamed_addr")
    _, call, _, latch, _ = function.body.walk()
    assert call.promises == Promises((Promise("nounwind"),), (Promise("range", (0, 255)),))
    assert latch.attributes == {"mustprogress": True}


@pytest.mark.parametrize(
    "metadata",
    [
        '!0 = distinct !{!0, !1} !1 = !{!"llvm.loop.unroll.disable"}',
        '!0 = !{!1} !1 = !{!"llvm.loop.mustprogress"}',
        '!0 = distinct !{!0, !1} !1 = !{!"llvm.loop.mustprogress", i1 false}',
    ],
)
def test_other_loop_metadata_promises_nothing(metadata):
    assert first_op("br label %next, !llvm.loop !0 next:", metadata).attributes == {}


def test_old_debug_calls_are_read_past():
    call = "call void @llvm.dbg.value(metadata i8 %x, metadata !{}, metadata !DIExpression())"
    op = first_op(call, "declare void @llvm.dbg.value(metadata, metadata, metadata)")
    assert op.name == "ret"
    assert list(op.function.module.functions) == ["f"]


def test_an_immediate_argument_becomes_an_attribute():
    op = first_op("%r = call i8 @llvm.abs.i8(i8 %x, i1 true)")
    assert (op.name, len(op.operands), op.attributes) == ("abs", 1, {"is_int_min_poison": True})


@pytest.mark.parametrize(
    ("call", "speculatable"),
    [
        ("i8 @llvm.ctpop.i8(i8 %x)", True),
        ("range(i8 0, 3) i8 @llvm.ctpop.i8(i8 %x) nounwind", True),
        ("noundef i8 @llvm.ctpop.i8(i8 %x)", False),
        ("i8 @llvm.ctpop.i8(i8 noundef %x)", False),
        ("i8 @llvm.ctpop.i8(i8 %x) noreturn", False),
        ("i8 @llvm.ctpop.i8(i8 %x), !noundef !{}", False),
    ],
)
def test_a_promise_that_can_be_ub_stops_speculation(call, speculatable):
    assert is_speculatable(first_op(f"%r = call {call}")) == speculatable


OTHERS = """
@far = global ptr @near
@near = global ptr @local
@local = thread_local global i8 0
declare void @g(i8)
declare fastcc void @fast()
declare void @many(i8, ...)
define i8 @fine(i8 %x) {
  %r = call i8 @f(i8 %x)
  ret i8 %r
}
"""


@pytest.mark.parametrize(
    ("instruction", "reason"),
    [
        ("%r = va_arg ptr null, i8", "the va_arg instruction is not modeled."),
        ("%r = atomicrmw volatile or ptr null, i8 1 acquire", "atomicrmw volatile is not modeled."),
        ('%r = freeze ptr addrspace("A") null', "an address space with a name"),
        ("%r = freeze <vscale x 2 x i8> undef", "scalable vectors are not modeled."),
        ("%r = freeze <2 x ptr addrspace(1)> undef", "vectors of ptr addrspace(1) are not"),
        ("%r = freeze [5000 x i8] undef", "[5000 x i8] has more than 4,096 elements"),
        ("%r = freeze fp128 undef", "values of type fp128 are not modeled."),
        ("%r = load i8, ptr @local", "@local is not modeled: it is thread-local."),
        ("%r = load ptr, ptr @far", "@local is not modeled: it is thread-local."),
        ("%r = zext i8 %x to i5000", "integers of over 4096 bits are not modeled."),
        ("call void @llvm.debugtrap()", "the intrinsic llvm.debugtrap is not modeled."),
        ('call void @g(i8 0) [ "deopt"() ]', "operand bundles are not modeled."),
        ('call void asm "nop", ""()', "inline assembly is not modeled."),
        ("call void (i8, ...) null(i8 0)", "modeled only for a declared function."),
        ("call arm_aapcscc void @fast()", "arm_aapcscc call to @fast, which is fastcc"),
        ("call void @g(i4 0)", "@g has the type void (i8), but is called as void (i4)"),
        ("%r = call i8 @f(i8 0), !range !{i8 0, i8 1, i8 5, i8 6}", "several intervals"),
        ("call void @g(i8 0), !callees !{}", "a direct call that breaks its !callees"),
    ],
)
def test_a_function_that_is_not_modeled_leaves_the_others_readable(instruction, reason):
    module = read(f"define i8 @f(i8 %x) {{\n  {instruction}\n  ret i8 0\n}}\n{OTHERS}")
    verify(module)
    function = module.functions["f"]
    assert reason in function.not_modeled.message
    assert function.not_modeled.line == 2
    assert not function.body.blocks and not function.is_declaration
    assert module.functions["fine"].body.blocks
    with pytest.raises(NotModeled):
        lines(module)


def test_metadata_of_an_access_becomes_promises():
    ops = function_in("memory.ll", "access").body.entry.ops
    number, pointer = (op.promises for op in ops if op.name == "load")
    assert number.result == (Promise("range", (0, 2**32 - 1)), Promise("noundef"))
    assert [(each.name, each.detail) for each in number.whole] == [
        ("tbaa", "int < omnipotent char < Simple C/C++ TBAA")
    ]
    assert pointer == Promises(
        result=(Promise("nonnull"), Promise("align", "4"), Promise("dereferenceable", "8"))
    )


def test_variables_and_the_layout_belong_to_the_module():
    module = read((FOLDER / "memory.ll").read_text())
    text = module.globals["text"]
    assert (text.is_constant, text.align, text.modifiers) == (True, 1, ("private", "unnamed_addr"))
    assert text.initializer.op.attributes == {"value": tuple(b'a"\n\xff\0')}
    assert module.globals["later"].initializer is None
    (by_value, _) = module.functions["by_value"].promises.of_argument(1)
    assert (module.layout.text, module.layout.size_of(by_value.type)) == ("e-i64:64", 2)


def test_a_variable_that_is_not_modeled_is_printed_as_written():
    text = "@own = thread_local global i8 0\n@near = global ptr @own\n"
    assert [line.text for line in lines(read(text))] == text.splitlines()


@pytest.mark.parametrize("pointer", ["ptr %a", "i8* %cast"])
def test_an_old_lifetime_marker_loses_its_size(pointer):
    marker = f"call void @llvm.lifetime.end.p0i8(i64 4, {pointer})"
    alloca = first_op(f"%a = alloca i32 %cast = bitcast i32* %a to i8* {marker}")
    assert alloca.block.ops[2].operands == (alloca.result,)


def test_a_variable_goes_with_the_function_that_it_points_to():
    module = read("@a = global ptr @b @b = global ptr @f @c = weak global i8 0 declare void @f()")
    del module.functions["f"]
    assert [line.text for line in lines(module)] == ["@c = weak global i8 0"]
