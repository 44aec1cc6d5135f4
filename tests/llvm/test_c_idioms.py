"""What compiled C brings along: pointer differences, marks on the stack, tables and scopes."""

import subprocess

import pytest

import ukernel
from product.programs import define, pair, pair_text, written
from tools import tool

each_engine = pytest.mark.parametrize("engine", ["enumerate", "solve"])


def entry(target):
    difference = f"sub (i64 ptrtoint (ptr {target} to i64), i64 ptrtoint (ptr @table to i64))"
    return f"i32 trunc (i64 {difference} to i32)"


THIRD = "getelementptr inbounds (i8, ptr @a, i64 2)"
PRELUDE = f"""
@a = private constant [3 x i8] c"\\01\\02\\03"
@table = private constant [2 x i32] [{entry("@a")}, {entry(THIRD)}]
@inner = private constant ptr {THIRD}
@outer = private constant ptr getelementptr inbounds (i8, ptr @a, i64 4)
"""
OBJECTS = "%a = alloca [8 x i8]; %b = alloca i8; %c = getelementptr i8, ptr %a, i64 5"
MARKED = "%a = alloca i8; %m = call ptr @llvm.stacksave.p0(); %b = alloca i8"
RESTORE = "call void @llvm.stackrestore.p0(ptr %m)"
READ = "%r = load i8, ptr %p"


def minus(one, other, flags=""):
    casts = f"%x = ptrtoint ptr {one} to i8; %y = ptrtoint ptr {other} to i8"
    return f"{OBJECTS}; {casts}; %r = sub {flags} i8 %x, %y"


def lookup(offset):
    return f"%p = call ptr @llvm.load.relative.i32(ptr @table, i32 {offset}); {READ}"


def of_class(number, mask):
    return f"%c = call i1 @llvm.is.fpclass.f16(half {number}, i32 {mask}); %r = zext i1 %c to i8"


def loaded(value, metadata, name="%r"):
    type = value.split()[0]
    return f"%p = alloca {type}; store {value}, ptr %p; {name} = load {type}, ptr %p, {metadata}"


def assuming(bundles):
    return f"call void @llvm.assume(i1 true) [ {bundles} ]; %r = load i8, ptr @a"


SPLIT = "!range !{i8 -3, i8 2, i8 5, i8 6}"
WHOLE_PART = "%r = fptoui half %f to i8"
DECIDED = [
    (minus("%c", "%a"), "returns 5"),
    (minus("%a", "poison"), "returns poison"),
    (f"%x = ptrtoint ptr {THIRD} to i8; %r = sub i8 %x, ptrtoint (ptr @a to i8)", "returns 2"),
    (f"{MARKED}; store i8 7, ptr %a; {RESTORE}; {RESTORE}; %r = load i8, ptr %a", "returns 7"),
    (f"{MARKED}; store i8 7, ptr %b; {RESTORE}; %r = load i8, ptr %b", "returns poison"),
    (f"%p = load ptr, ptr @inner; {READ}", "returns 3"),
    (lookup(0), "returns 1"),
    (lookup(4), "returns 3"),
    (lookup(8), "undefined behavior"),
    (lookup(-4), "undefined behavior"),
    ("%r = extractelement <2 x i8> bitcast (i16 1797 to <2 x i8>), i8 1", "returns 7"),
    ("%r = add i8 bitcast (<2 x i4> <i4 1, i4 poison> to i8), 1", "returns poison"),
    ("%r = fptoui half bitcast (i16 16384 to half) to i8", "returns 2"),
    (loaded("i8 -3", SPLIT), "returns 253"),
    (loaded("i8 5", SPLIT), "returns 5"),
    (loaded("i8 2", SPLIT), "returns poison"),
    (f"{loaded('half 1.0', '!nofpclass !{i32 3}', '%f')}; {WHOLE_PART}", "returns 1"),
    (f"{loaded('half 1.0', '!nofpclass !{i32 256}', '%f')}; {WHOLE_PART}", "returns poison"),
    (assuming('"nonnull"(ptr @a), "dereferenceable"(ptr @a, i8 3)'), "returns 1"),
    (assuming('"noundef"(i8 0), "nonnull"(ptr null)'), "undefined behavior"),
    (assuming('"dereferenceable"(ptr @a, i8 4)'), "undefined behavior"),
    (assuming(f'"align"(ptr {THIRD}, i8 4)'), "undefined behavior"),
    (assuming('"noundef"(i8 undef)'), "undefined behavior"),
]
UNDECIDED = [
    (f"%m = alloca i8; {RESTORE}; %r = add i8 0, 0", "was not saved"),
    (f"%p = load ptr, ptr @outer; {READ}", "outside its object"),
    (lookup(2), "between its entries"),
    ("%r = load i8, ptr @table", "not written as that type"),
    (assuming('"align"(ptr @a, i8 3)'), "bundles of this kind"),
]


def returning(body):
    return ukernel.parse(PRELUDE + define("i8 @f()", f"{body}; ret i8 %r"))


@each_engine
@pytest.mark.parametrize(("body", "behavior"), DECIDED)
def test_what_is_returned(body, behavior, engine):
    assert written(returning(body).behaviors(engine=engine)[()]) == {behavior}


@pytest.mark.parametrize(("body", "reason"), UNDECIDED)
def test_what_stays_open(body, reason):
    report = ukernel.check(returning(body), returning("%r = add i8 0, 99"))
    assert report.verdict == "unknown"
    assert reason in report.reason


@pytest.mark.parametrize(
    ("body", "number", "verdict"),
    [
        (minus("%a", "%b"), 99, "refines"),
        (minus("%a", "null"), 99, "refines"),
        (f"{minus('%c', '%a')}; %z = add i8 %x, 1", 5, "refines"),
        (f"{minus('%c', '%a')}; %z = add i8 %x, 1", 99, "wrong"),
    ],
)
def test_a_source_may_place_its_locals_as_it_likes(body, number, verdict):
    assert ukernel.check(returning(body), returning(f"%r = add i8 0, {number}")).verdict == verdict


def test_llvm_reads_what_we_print():
    bodies = [body for body, _ in DECIDED] + [of_class("0.0", 3)]
    functions = (define("i8 @f()", f"{b}; ret i8 %r", f"f{n}") for n, b in enumerate(bodies))
    text = ukernel.parse(PRELUDE + "".join(functions)).apply("dce").text
    subprocess.run([tool("llvm-as"), "--disable-output"], input=text, text=True, check=True)
    assert ukernel.parse(text).apply("dce").text == text
    assert entry(THIRD) in text


def test_each_float_is_of_one_class():
    numbers = ["0xH7E00", "0xHFC00", "-1.0", "0xH8001", "-0.0", "0.0", "0xH03FF", "0xH0400"]
    masks = [3, *(1 << bit for bit in range(2, 10))]
    for number, mask in zip([*numbers, "0xH7C00"], masks, strict=True):
        assert written(returning(of_class(number, mask)).behaviors()[()]) == {"returns 1"}
        assert written(returning(of_class(number, 1023 - mask)).behaviors()[()]) == {"returns 0"}


@pytest.mark.parametrize(
    ("width", "index"),
    [(64, "trunc i64 %i to i32"), (64, "trunc i64 %i to i16"), (32, "zext nneg i32 %i to i64")],
)
def test_an_index_goes_wrong_only_far_from_its_pointer(width, index):
    read = "%a = getelementptr i8, ptr %p, {} %k; %v = load i8, ptr %a; ret i8 %v"
    exact = "add i64 %i, 0" if width == 64 else "zext i32 %i to i64"
    source, target = (
        f"%k = {exact}; {read.format('i64')}",
        f"%k = {index}; {read.format(index[-3:])}",
    )
    report = ukernel.check(pair(f"i8 @f(ptr %p, i{width} %i)", source, target))
    assert report.verdict == "wrong"
    assert report.counterexample.input["i"] >= 1 << 15


def test_a_length_goes_wrong_only_in_a_long_buffer():
    fill = (
        "%a = getelementptr i8, ptr %p, i64 %w; call void @llvm.memset(ptr %a, i8 %c, i8 %n, i1 0)"
    )
    source, target = (f"%w = {kind} i8 %i to i64; {fill}; ret void" for kind in ("zext", "sext"))
    report = ukernel.check(pair("void @f(ptr %p, i8 %i, i8 %n, i8 %c)", source, target))
    assert report.verdict == "wrong"


@pytest.mark.parametrize(("other", "verdict"), [("!1", "refines"), ("!0", "wrong")])
def test_only_accesses_that_share_a_scope_must_not_overlap(other, verdict):
    body = "%p = alloca i2; store i2 1, ptr %p{}; %v = load i2, ptr %p{}; ret i2 %v"
    start = "tail call void @llvm.experimental.noalias.scope.decl(metadata !0)"
    scoped = body.format(", !alias.scope !0", f", !noalias {other}")
    nodes = "!0 = !{!2}\n!1 = !{!3}\n!2 = !{!2, !4}\n!3 = !{!3, !4}\n!4 = !{!4}"
    text = pair_text("i2 @f()", body.format("", ""), f"{start}; {scoped}") + nodes
    assert ukernel.check(ukernel.parse(text)).verdict == verdict


@pytest.mark.parametrize(("made", "verdict"), [("fneg", "wrong"), ("fadd half 0.0,", "refines")])
def test_a_stored_nan_keeps_its_bits_unless_it_is_computed(made, verdict):
    value = "fneg half %x" if made == "fneg" else f"{made} %x"
    bits = f"%f = {value}; %p = alloca half; store half %f, ptr %p; %b = load i16, ptr %p"
    odd = f"{bits}; %c = icmp eq i16 %b, 32257; ret i1 %c"
    assert ukernel.check(pair("i1 @f(half noundef %x)", odd, "ret i1 false")).verdict == verdict


STRINGS = "".join(
    f'@{name} = private unnamed_addr constant [{len(text) + 1} x i8] c"{text}\\00", align 1\n'
    for name, text in {"a": "one", "b": "two", "twin": "one", "longer": "none"}.items()
)


@each_engine
@pytest.mark.parametrize(
    ("other", "verdict", "reason"),
    [
        ("@twin", "refines", ""),
        ("@b", "wrong", '"two"'),
        ("getelementptr (i8, ptr @longer, i64 1)", "unknown", "the end of another"),
    ],
)
def test_a_string_literal_is_known_by_its_text(other, verdict, reason, engine):
    bodies = (f"%r = select i1 %c, ptr {each}, ptr @b; ret ptr %r" for each in ("@a", other))
    program = ukernel.parse(STRINGS + pair_text("ptr @f(i1 %c)", *bodies))
    report = ukernel.check(program, engine=engine)
    assert report.verdict == verdict
    assert reason in report.reason
    assert reason in repr(report).replace("\n", " ")


def test_a_frozen_pointer_may_be_a_string_that_its_side_does_not_name():
    text = pair_text("ptr @f()", "%r = freeze ptr poison; ret ptr %r", "ret ptr @a")
    assert ukernel.check(ukernel.parse(STRINGS + text)).verdict == "refines"


def test_a_list_of_the_caller_is_followed():
    next = "%v = load i32, ptr %p; %a = getelementptr i8, ptr %p, i64 8; %n = load ptr, ptr %a"
    body = f"{next}; %w = load i32, ptr %n; %r = add i32 %v, %w; ret i32 %r"
    assert ukernel.check(pair("i32 @f(ptr %p)", body, body)).verdict == "refines"
    doubled = body.replace("%v, %w", "%v, %v")
    assert ukernel.check(pair("i32 @f(ptr %p)", body, doubled)).verdict == "wrong"
