"""A target that adds an attribute refines if it keeps the promise, and else never does."""

import re

import pytest

import ukernel
from product.programs import define

each_engine = pytest.mark.parametrize("engine", ["enumerate", "solve"])

PRELUDE = """
@g = global i2 0
@table = constant i2 1
declare ptr @malloc(i64)
declare void @free(ptr)
define void @set(ptr %p) {
  store i2 1, ptr %p
  ret void
}
!0 = !{}
!1 = !{i2 0, i2 1}
!2 = !{i64 2}
!3 = !{!"root"}
!4 = !{!"int", !3, i64 0}
!5 = !{!"short", !3, i64 0}
!6 = !{!4, !4, i64 0}
!7 = !{!5, !5, i64 0}
!8 = !{i64 1, i64 1, !6}
"""
GET = "%r = load i2, ptr %p; ret i2 %r"
SET = "store i2 1, ptr %p; ret i2 0"
NEXT = "%n = getelementptr i8, ptr %p, i8 1"
SLOT = "%s = alloca ptr; store ptr %p, ptr %s"
GUARDED = "br i1 %c, label %a, label %b; a:; {}; br label %b; b:; ret i2 0"
LOOP = """entry:; br label %l; l:; %i = phi i8 [ 0, %entry ], [ 1, %l ]
    ; %a = getelementptr i8, ptr %p, i8 %i; store i2 1, ptr %a; %c = icmp eq i8 %i, 0
    ; br i1 %c, label %l, label %e; e:; %r = load i2, ptr {}; ret i2 %r"""


def report_on(signature, body, engine):
    """Only the target has what stands between « and »."""

    def side(name, replacement):
        return re.sub("«(.*?)»", replacement, define(signature, body, name))

    return ukernel.check(
        ukernel.parse(side("src", "") + side("tgt", r"\1") + PRELUDE), engine=engine
    )


KEPT = [
    ("i2 @f(ptr %p)", "«tail» call void @set(ptr %p); ret i2 0"),
    ("i2 @f(ptr «nonnull align 1 noundef dereferenceable(1)» %p)", GET),
    ("i2 @f(ptr «readonly captures(none) nofree» %p) «nofree memory(argmem: read)»", GET),
    (
        "i2 @f(ptr «readonly captures(none)» %p)",
        f"{SLOT}; %q = load ptr, ptr %s; %r = load i2, ptr %q; ret i2 %r",
    ),
    ("i2 @f(ptr «writeonly initializes((0, 1)) writable dereferenceable(1)» %p)", SET),
    ("i2 @f(ptr «initializes((0, 1))» %p)", f"store i2 1, ptr %p; {GET}"),
    ("void @f(ptr sret(i2) «dead_on_unwind noalias» %p)", "store i2 1, ptr %p; ret void"),
    ("i2 @f(ptr «readnone» %p) «memory(none)»", "%r = load i2, ptr @table; ret i2 %r"),
    ("i2 @f() «memory(none)»", f"%p = alloca i2; call void @set(ptr %p); {GET}"),
    ("i2 @f() «memory(read, argmem: none)»", "%r = load i2, ptr @g; ret i2 %r"),
    (
        "i2 @f() «nofree»",
        "%p = call «noalias» ptr @malloc(i64 1); call void @free(ptr %p); ret i2 0",
    ),
    ("i2 @f(ptr %p)", "call void @set(ptr «writeonly captures(none)» %p); ret i2 0"),
    ("ptr @f(ptr noundef «captures(ret: address, provenance)» %p)", "ret ptr %p"),
    ("i1 @f(ptr noundef «captures(address_is_null)» %p)", "%c = icmp eq ptr %p, null; ret i1 %c"),
    ("i2 @f(ptr «noalias» %p, ptr %q)", f"%x = load i2, ptr %q; {GET}"),
    (
        "i2 @f()",
        f"%p = alloca i16; {NEXT}; store i2 1, ptr %n«, !tbaa !6»"
        "; store i2 1, ptr %p«, !tbaa !7»; ret i2 0",
    ),
    ("i2 @f()", "%r = load i2, ptr @table«, !invariant.load !0, !noundef !0»; ret i2 %r"),
    ("i2 @f(ptr «initializes((0, 1))» %p)", f"%x = load i2, ptr %p; {SET}"),
    ("i2 @f(ptr «writeonly» %p) «memory(argmem: write)»", f"store i2 1, ptr %p; {GET}"),
    ("i2 @f(ptr byval(i2) %p)", "«store i2 1, ptr %p»; ret i2 0"),
    (
        "«range(i2 0, 2)» <2 x i2> @f(<2 x i1> %v)",
        "%r = zext <2 x i1> %v to <2 x i2>; ret <2 x i2> %r",
    ),
    ("«nofpclass(nan inf sub nzero)» half @f(i2 %x)", "%r = sitofp i2 %x to half; ret half %r"),
]

COPY = "call void @llvm.memcpy(ptr %p, ptr %z, i8 2, i1 false)«, !tbaa.struct !8»"
PADDED = f"%z = alloca i16; store i16 0, ptr %z; {COPY}; %r = load i8, ptr %p; ret i8 %r"
BROKEN = [
    ("i8 @f()", f"%p = alloca i16; {PADDED}", "any i8"),
    ("i2 @f(ptr «readonly» %p)", "call void @set(ptr %p); ret i2 0", "%p is readonly"),
    ("i2 @f(ptr %p)", "call void @set(ptr «readonly» %p); ret i2 0", "%p is readonly"),
    ("i2 @f(ptr «readonly» %q, i1 %c)", f"%p = select i1 %c, ptr %q, ptr @g; {SET}", "readonly"),
    ("i2 @f(ptr «initializes((0, 1))» %p, i1 %c)", GUARDED.format("store i2 1, ptr %p"), ""),
    (
        "i2 @f(ptr «initializes((0, 1))» %p)",
        "%r = load i2, ptr %p; store i2 1, ptr %p; ret i2 %r",
        "poison",
    ),
    ("i2 @f(ptr «dead_on_return» %p)", SET, "poison"),
    ("ptr @f(ptr «nonnull» %p)", "ret ptr %p", "poison"),
    ("ptr @f(ptr «align 2» %p)", "ret ptr %p", "poison"),
    ("i2 @f(ptr noundef «dereferenceable(1)» %p)", "ret i2 0", "dereferenceable"),
    ("i2 @f(ptr «dereferenceable(2)» %p)", GET, "too few bytes: it promises 2"),
    (
        "i2 @f(ptr noundef «dereferenceable_or_null(2)» %p)",
        "ret i2 0",
        "too few bytes: it promises 2",
    ),
    ("i2 @f(ptr «readonly» %p)", SET, "%p is readonly"),
    (
        "i2 @f(ptr «readonly» %p)",
        f"{SLOT}; %q = load ptr, ptr %s; store i2 1, ptr %q; ret i2 0",
        "%p is readonly",
    ),
    ("i2 @f(ptr «readnone» %p)", GET, "%p is readnone"),
    ("i2 @f(ptr «writeonly» %p)", GET, "poison"),
    ("i2 @f(ptr %p) «memory(read)»", SET, "promises memory(read)"),
    ("i2 @f(ptr %p) «memory(none)»", GET, "poison"),
    ("i2 @f() «memory(argmem: readwrite)»", "store i2 1, ptr @g; ret i2 0", "promises memory"),
    ("i2 @f(ptr %p) «nofree»", "call void @free(ptr %p); ret i2 0", "is nofree"),
    ("ptr @f(ptr noundef «captures(none)» %p)", "ret ptr %p", "not to capture"),
    ("i2 @f(ptr dereferenceable(1) «initializes((0, 1))» %p)", "ret i2 0", "any"),
    ("i2 @f(ptr «noalias» %p, ptr %q)", f"store i2 1, ptr %q; {GET}", "noalias %p"),
    ("i2 @f(ptr «noalias» %p)", f"store i2 1, ptr @g; {GET}", "noalias %p"),
    ("i2 @f(ptr «noalias» %p, ptr %q)", LOOP.format("%q"), "noalias %p"),
    ("i2 @f(ptr %p)", "%r = load i2, ptr %p«, !range !1»; ret i2 %r", "poison"),
    ("i2 @f(ptr %p)", "%r = load i2, ptr %p«, !noundef !0»; ret i2 %r", "noundef"),
    ("ptr @f(ptr %p)", f"{SLOT}; %q = load ptr, ptr %s«, !nonnull !0»; ret ptr %q", "poison"),
    (
        "i2 @f(ptr noundef %p)",
        f"{SLOT}; %q = load ptr, ptr %s«, !dereferenceable !2»; ret i2 0",
        "dereferenceable",
    ),
    ("«range(i2 0, 2)» <2 x i2> @f(<2 x i2> %v)", "ret <2 x i2> %v", "poison"),
    ("«nofpclass(nnorm)» half @f(i2 %x)", "%r = sitofp i2 %x to half; ret half %r", "poison"),
]

IN_DOUBT = [
    ("i2 @f()", "%p = alloca i2; «tail» call void @set(ptr %p); ret i2 0"),
    ("i8 @f(ptr %p)", PADDED),
    ("i1 @f(ptr «captures(none)» %p)", "%c = icmp eq ptr %p, null; ret i1 %c"),
    ("«noalias» ptr @f(ptr %p)", "ret ptr %p"),
    ("i2 @f(ptr %p)", "%r = load i2, ptr %p«, !invariant.load !0»; ret i2 %r"),
    ("i2 @f() «memory(none)»", "%p = call ptr @malloc(i64 1); ret i2 0"),
    ("i2 @f(ptr %p)", "call void @llvm.memset(ptr «readonly» %p, i8 0, i8 1, i1 false); ret i2 0"),
]


@each_engine
@pytest.mark.parametrize(("signature", "body"), KEPT)
def test_a_promise_that_is_kept_changes_nothing(signature, body, engine):
    report = report_on(signature, body, engine)
    assert report.verdict == "refines", report.reason


@each_engine
@pytest.mark.parametrize(("signature", "body", "words"), BROKEN)
def test_a_promise_that_is_broken_is_caught(signature, body, words, engine):
    report = report_on(signature, body, engine)
    assert report.verdict == "wrong", report.reason
    assert words in str(report.counterexample.behavior)


@each_engine
@pytest.mark.parametrize(("signature", "body"), IN_DOUBT)
def test_a_promise_in_doubt_is_never_ignored(signature, body, engine):
    assert report_on(signature, body, engine).verdict == "unknown"


def test_noalias_allows_two_pointers_into_one_object_that_stay_apart():
    callee = define("i2 @f(ptr noalias %p, ptr %q)", LOOP.format("%q"), "callee")
    for offset, ending in [(2, ukernel.Returns), (1, ukernel.UndefinedBehavior)]:
        body = f"""%p = alloca i32; %q = getelementptr i8, ptr %p, i8 {offset}
            ; %r = call i2 @callee(ptr %p, ptr %q); ret i2 %r"""
        (behavior,) = ukernel.parse(callee + define("i2 @f()", body)).behaviors()[()]
        assert isinstance(behavior.ending, ending)


def test_noalias_pointers_may_be_equal_while_nothing_is_written():
    signature = "i1 @f(ptr noalias noundef %p, ptr noundef %q)"
    source = "%x = load i2, ptr %p; %y = load i2, ptr %q; %c = icmp eq ptr %p, %q; ret i1 %c"
    text = define(signature, source, "src") + define(signature, "ret i1 false", "tgt")
    assert ukernel.check(ukernel.parse(text)).verdict == "wrong"


def test_a_tail_call_may_not_use_the_stack_of_its_caller():
    program = ukernel.parse("""
        llvm.func @get(%p: !llvm.ptr) -> i8 {
          %r = llvm.load %p : !llvm.ptr -> i8
          llvm.return %r : i8
        }
        llvm.func @f() -> i8 {
          %one = llvm.mlir.constant(1 : i8) : i8
          %p = llvm.alloca %one x i8 : (i8) -> !llvm.ptr
          %r = llvm.call tail @get(%p) : (!llvm.ptr) -> i8
          llvm.return %r : i8
        }""")
    with pytest.raises(ukernel.NotModeled, match="a tail call"):
        program.behaviors()[()]
