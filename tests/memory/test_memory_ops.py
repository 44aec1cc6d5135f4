"""Each UB and each poison of LLVM's memory ops, with its cause, in both engines."""

import pytest

import ukernel
from product.programs import define, written

each_engine = pytest.mark.parametrize("engine", ["enumerate", "solve"])

PRELUDE = """
@table = constant [2 x i8] [i8 7, i8 9]
declare ptr @malloc(i64)
declare ptr @calloc(i64, i64)
declare ptr @realloc(ptr, i64)
declare void @free(ptr)
define ptr @dangling() {
  %a = alloca i8
  store i8 1, ptr %a
  ret ptr %a
}
"""
# Four bytes on the stack that hold 1, 2, 3 and 4, and four on the heap.
STACK = "%a = alloca [4 x i8], align 4; store [4 x i8] [i8 1, i8 2, i8 3, i8 4], ptr %a"
HEAP = "%h = call noundef nonnull ptr @malloc(i64 4)"
NEVER_NULL = "allocation=64"
READ = "%r = load i8, ptr %p"
START, END = (f"call void @llvm.lifetime.{word}(ptr %p)" for word in ("start", "end"))


def gep(rest, base="%a"):
    flags, _, indices = rest.rpartition("|")
    return f"%p = getelementptr {flags} i8, ptr {base}, {indices}"


def transfer(name, to, source, length):
    return f"call void @llvm.{name}(ptr {to}, {source}, i64 {length}, i1 false)"


def behaviors_of(body, engine, semantics=NEVER_NULL):
    body = body if "%r =" in body else f"{body}; %r = add i8 0, 0"
    program = ukernel.parse(define("i8 @f()", f"{STACK}; {body}; ret i8 %r") + PRELUDE)["f"]
    behaviors = program.behaviors(semantics=semantics, engine=engine)[()]
    assert behaviors.is_exact
    return behaviors


@each_engine
@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("%r = load i8, ptr null", "a load through a null pointer"),
        ("store i8 1, ptr null", "a store through a null pointer"),
        ("%r = load i8, ptr poison", "a load through a pointer that is poison"),
        ("%r = load i8, ptr undef", "a load through a pointer that is an undefined value"),
        (f"%i = and i8 undef, 1; {gep('i8 %i')}; {READ}", "a pointer that is an undefined value"),
        (f"{gep('i8 4')}; {READ}", "a load outside the bounds"),
        (f"{gep('i8 -1')}; store i8 1, ptr %p", "a store outside the bounds"),
        (f"{gep('i8 3')}; store i16 1, ptr %p, align 1", "a store outside the bounds"),
        (f"{gep('i8 1')}; store i16 1, ptr %p", "not aligned to 2 bytes"),
        ("store i8 1, ptr %a, align 8", "not aligned to 8 bytes"),
        ("store i8 1, ptr @table", "a store to a constant"),
        ("%p = alloca i8, i8 poison", "the size of an allocation is poison"),
        (f"%p = alloca i8, i8 0; {READ}", "a load outside the bounds"),
        (f"%p = alloca i8; store i8 1, ptr %p; {START}", "outside its lifetime"),
        (f"%p = alloca i8; {END}; store i8 1, ptr %p", "outside its lifetime"),
        ("%p = call ptr @dangling(); store i8 1, ptr %p", "outside its lifetime"),
        (f"{HEAP}; call void @free(ptr %h); %r = load i8, ptr %h", "memory that was freed"),
        (f"{HEAP}; call void @free(ptr %h); call void @free(ptr %h)", "freed already"),
        (f"{HEAP}; {gep('i8 1', '%h')}; call void @free(ptr %p)", "not the start of its object"),
        ("call void @free(ptr %a)", "a free of stack memory"),
        ("call void @free(ptr @table)", "not on the heap"),
        ("call void @free(ptr poison)", "a free of poison"),
        ("%p = call ptr @malloc(i64 undef)", "the size given to malloc is an undefined value"),
        ("%p = call ptr @realloc(ptr %a, i64 8)", "a realloc of stack memory"),
        (f"{HEAP}; %p = call ptr @realloc(ptr %h, i64 4); store i8 1, ptr %h", "was freed"),
        (f"{gep('i8 1')}; {transfer('memcpy', '%p', 'ptr %a', 2)}", "bytes that overlap"),
        (transfer("memcpy", "%a", "ptr @table", 3), "a memcpy outside the bounds"),
        (transfer("memmove", "%a", "ptr null", 1), "a memmove through a null pointer"),
        (transfer("memset", "%a", "i8 0", 5), "a memset outside the bounds"),
        (transfer("memset", "%a", "i8 0", "poison"), "the length of a memset is poison"),
    ],
)
def test_each_undefined_behavior_names_its_cause(body, cause, engine):
    (behavior,) = behaviors_of(body, engine)
    assert isinstance(behavior.ending, ukernel.UndefinedBehavior)
    assert cause in str(behavior)


@each_engine
@pytest.mark.parametrize(
    ("body", "result"),
    [
        (f"%p = alloca i8; {READ}", "any i8"),
        (f"%p = alloca i8; store i8 poison, ptr %p; {READ}", "poison"),
        (
            f"%p = alloca i8; %u = and i8 undef, 5; store i8 %u, ptr %p; {READ}",
            "any of {0, 1, 4, 5}",
        ),
        (f"%b = alloca i16, i8 200; {gep('i64 399', '%b')}; store i8 5, ptr %p; {READ}", "5"),
        (f"%p = alloca i8; {READ}; {START}", "poison"),
        (f"%p = alloca i8; {START}; store i8 1, ptr %p; {END}; {READ}", "poison"),
        (f"%p = alloca i8; {START}; store i8 1, ptr %p; {START}; {READ}", "any i8"),
        (f"%p = call ptr @dangling(); {READ}", "poison"),
        ("call void @llvm.lifetime.start(ptr poison)", "0"),
        (f"store i16 1798, ptr %a; {gep('i8 1')}; {READ}", "7"),
        ("store i8 poison, ptr %a; %w = load i16, ptr %a; %r = trunc i16 %w to i8", "poison"),
        (f"{gep('i8 1', '@table')}; {READ}", "9"),
        (f"%p = getelementptr {{ i8, i16 }}, ptr %a, i1 0, i32 1; {READ}", "3"),
        (f"%p = getelementptr [2 x i8], ptr %a, i8 2, i8 -1; {READ}", "4"),
        (f"%q = getelementptr i8, ptr %a, i8 100; {gep('i8 -99', '%q')}; {READ}", "2"),
        (f"{gep('i65 18446744073709551617')}; {READ}", "2"),
        (f"%s = alloca ptr; store ptr %a, ptr %s; %p = load ptr, ptr %s; {READ}", "1"),
        (f"{HEAP}; %r = load i8, ptr %h", "any i8"),
        (f"%p = call ptr @calloc(i64 2, i64 2); {READ}", "0"),
        (f"{HEAP}; store i8 6, ptr %h; %p = call ptr @realloc(ptr %h, i64 1); {READ}", "6"),
        (f"%p = call ptr @realloc(ptr null, i64 1); {READ}", "any i8"),
        ("call void @free(ptr null)", "0"),
        (f"{transfer('memcpy', '%a', 'ptr @table', 2)}; {gep('i8 1')}; {READ}", "9"),
        (f"{transfer('memcpy', '%a', 'ptr %a', 4)}; %r = load i8, ptr %a", "1"),
        (transfer("memcpy", "null", "ptr poison", 0), "0"),
        (f"{gep('i8 1')}; {transfer('memmove', '%p', 'ptr %a', 3)}; {READ}", "1"),
        (f"{transfer('memset', '%a', 'i8 8', 4)}; {gep('i8 3')}; {READ}", "8"),
        (f"{transfer('memset', '%a', 'i8 poison', 1)}; %r = load i8, ptr %a", "poison"),
        (f"{gep('i8 9', 'null')}; %r = ptrtoint ptr %p to i8", "9"),
    ],
)
def test_what_memory_gives_back(body, result, engine):
    assert written(behaviors_of(body, engine)) == {f"returns {result}"}


@each_engine
@pytest.mark.parametrize(
    ("rest", "is_poison"),
    [
        ("inbounds i8, ptr %a, i8 4", False),
        ("inbounds i8, ptr %a, i8 5", True),
        ("inbounds i8, ptr %a, i8 -1", True),
        ("inbounds [4 x i8], ptr %a, i8 1, i8 -1", False),
        ("inbounds [4 x i8], ptr %a, i8 2, i8 -5", True),
        ("inbounds i8, ptr %far, i8 0", False),
        ("inbounds i8, ptr %far, i8 -9", True),
        ("inbounds {}, ptr %far, i8 1", True),
        ("inbounds i8, ptr %freed, i8 4", False),
        ("inbounds i8, ptr null, i8 0", False),
        ("inbounds i8, ptr null, i8 1", True),
        ("inbounds i8, ptr %a, i8 undef", True),
        ("inbounds i32, ptr %a, i64 4611686018427387904", True),
        ("inbounds i8, ptr %a, i65 18446744073709551617", True),
        ("inbounds i8, ptr %end, i8 -1", False),
        ("inbounds nuw i8, ptr %end, i8 -1", True),
        ("nuw i8, ptr %a, i8 -1", True),
        ("nuw i8, ptr null, i8 -1", False),
        ("nuw i16, ptr null, i8 -1", True),
        ("nuw i8, ptr null, i65 18446744073709551616", True),
        ("nusw i8, ptr null, i8 -1", True),
        ("nusw i16, ptr null, i64 4611686018427387903", False),
        ("nusw i16, ptr null, i64 4611686018427387904", True),
        ("nusw [1 x i8], ptr null, i64 9223372036854775807, i8 1", True),
        ("i8, ptr %a, i8 poison", True),
        ("i8, ptr poison, i8 0", True),
        ("i32, ptr %a, i64 4611686018427387904", False),
    ],
)
def test_when_getelementptr_is_poison(rest, is_poison, engine):
    body = f"""%far = getelementptr i8, ptr %a, i8 9; %end = getelementptr i8, ptr %a, i8 4
        ; %freed = call ptr @malloc(i64 4); call void @free(ptr %freed)
        ; %p = getelementptr {rest}; %c = icmp eq ptr %p, %p; %r = zext i1 %c to i8"""
    assert written(behaviors_of(body, engine)) == {"returns poison" if is_poison else "returns 1"}


IS_NULL = "%c = icmp eq ptr %p, null; %r = zext i1 %c to i8"
PAST = f"{gep('i8 4')}; {READ}"


@each_engine
@pytest.mark.parametrize(
    ("semantics", "body", "expected"),
    [
        ("bounds=poison", PAST, {"returns poison"}),
        ("bounds=poison", "store i64 0, ptr %a, align 1; %r = load i8, ptr %a", {"returns 1"}),
        ("bounds=abort", PAST, {'aborts with "a load outside the bounds of its object"'}),
        ("uninitialized=poison", f"%p = alloca i8; {READ}", {"returns poison"}),
        ("uninitialized=zero", f"%p = alloca i8; {READ}", {"returns 0"}),
        ("default", f"%p = call ptr @malloc(i64 9); {IS_NULL}", {"returns 0", "returns 1"}),
        ("default", f"%p = call ptr @calloc(i64 -1, i64 2); {IS_NULL}", {"returns 1"}),
        ("allocation=9", f"%p = call ptr @malloc(i64 9); {IS_NULL}", {"returns 0"}),
        ("allocation=8", "%p = call ptr @malloc(i64 9)", {'aborts with "out of memory"'}),
    ],
)
def test_what_a_setting_makes_of_memory(semantics, body, expected, engine):
    assert written(behaviors_of(body, engine, semantics)) == expected


CHECKED = """%p = call ptr @malloc(i64 1); %c = icmp eq ptr %p, null
    ; br i1 %c, label %no, label %yes; no:; ret i8 0
    ; yes:; store i8 5, ptr %p; %r = load i8, ptr %p; call void @free(ptr %p); ret i8 %r"""


@each_engine
@pytest.mark.parametrize(
    ("source", "target", "verdict"),
    [
        (CHECKED, "ret i8 5", "refines"),
        (CHECKED, CHECKED, "refines"),
        ("ret i8 5", CHECKED, "wrong"),
        ("ret i8 0", "%p = alloca i8; %r = ptrtoint ptr %p to i8; ret i8 %r", "wrong"),
        ("ret i8 0", "%p = inttoptr i8 8 to ptr; %r = load i8, ptr %p; ret i8 %r", "wrong"),
        ("ret i8 7", "%r = load volatile i8, ptr @table; ret i8 %r", "wrong"),
        ("ret i8 7", f"{gep('nuw|i8 9', '@table')}; ret i8 7", "refines"),
    ],
)
def test_verdicts(source, target, verdict, engine):
    text = define("i8 @f()", source, "src") + define("i8 @f()", target, "tgt") + PRELUDE
    assert ukernel.check(ukernel.parse(text), engine=engine).verdict == verdict
