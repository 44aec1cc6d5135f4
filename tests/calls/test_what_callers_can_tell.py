"""A verdict counts all that a caller or a callee can tell, and nothing that it cannot."""

import pytest

import ukernel
from product.programs import pair_text
from ukernel.inputs.buffers import Buffer, far_apart
from ukernel.ir.types import I8

DECLARATIONS = """
declare void @other()
declare void @use(ptr)
declare void @number(i64)
declare ptr @malloc(i64)
declare void @free(ptr)
"""
TAGS = '!0 = !{!"root"}\n!1 = !{!"char", !0, i64 0}\n!2 = !{!1, !1, i64 0}'
OTHER, USE = "call void @other()", "call void @use(ptr %p)"
HEAP = "%a = call ptr @malloc(i64 1)"
RETURNS = "nounwind willreturn"


def check(signature, source, target, top=""):
    end = "; ret void" * signature.startswith("void")
    text = pair_text(signature, source + end, target + end)
    return ukernel.check(ukernel.parse(f"{top}\n{DECLARATIONS}{text}"))


def check_modules(source, target):
    return ukernel.check(*(ukernel.parse(each.replace(";", "\n")) for each in (source, target)))


# Addresses


@pytest.mark.parametrize(
    "as_number",
    [
        "%n = ptrtoint ptr %a to i64",
        "%slot = alloca ptr; store ptr %a, ptr %slot; %n = load i64, ptr %slot",
    ],
)
def test_the_caller_sees_the_object_behind_a_number(as_number):
    def storing(byte):
        return f"{HEAP}; store i8 {byte}, ptr %a; {as_number}; ret i64 %n"

    assert check("i64 @f(ptr %p)", storing(1), storing(1)).verdict == "refines"
    assert check("i64 @f(ptr %p)", storing(1), storing(2)).verdict != "refines"


def test_a_callee_may_write_a_local_whose_pointer_was_copied_as_a_number():
    start = (
        "%a = alloca i8; %slot = alloca ptr; store ptr %a, ptr %slot; %n = load i64, ptr %slot;"
        f" store i64 %n, ptr %p; store i8 1, ptr %a; {OTHER}"
    )
    source = f"{start}; %v = load i8, ptr %a; ret i8 %v"
    assert check("i8 @f(ptr %p)", source, f"{start}; ret i8 1").verdict != "refines"


@pytest.mark.parametrize(
    "other_number",
    [
        "%n = ptrtoaddr ptr %a to i64",
        "%m = ptrtoint ptr %a to i64; %n = add i64 %m, 64",
        "%n = add i64 4096, 0",
    ],
)
def test_the_source_cannot_move_an_exposed_object_to_match_another_number(other_number):
    def passing(number):
        return f"%a = alloca i8; {number}; call void @number(i64 %n)"

    source = passing("%n = ptrtoint ptr %a to i64")
    assert check("void @f()", source, source).verdict == "refines"
    assert check("void @f()", source, passing(other_number)).verdict != "refines"


def test_locals_that_never_live_together_may_share_an_address():
    start, end = (f"call void @llvm.lifetime.{each}.p0(ptr %" for each in ("start", "end"))
    source = (
        f"%a = alloca i8; %b = alloca i8; {start}a); {end}a); {start}b);"
        " %same = icmp eq ptr %a, %b; ret i1 %same"
    )
    assert check("i1 @f()", source, "ret i1 true").verdict != "wrong"


@pytest.mark.parametrize(("layout", "byte"), [("e", 1), ("E", 128)])
def test_the_first_lane_of_a_vector_of_bits_follows_the_byte_order(layout, byte):
    top, lanes = f'target datalayout = "{layout}"', "<8 x i1> <i1 1" + ", i1 0" * 7 + ">"
    bodies = f"store i8 {byte}, ptr %p", f"store {lanes}, ptr %p"
    assert check("void @f(ptr %p)", *bodies, top).verdict == "refines"


def test_an_index_may_be_as_large_as_llvm_allows_an_object_to_be():
    def verdict(target):
        start = "%at = getelementptr inbounds i8, ptr %p, i64 %n; %v = load i8, ptr %at"
        bodies = (f"{start}; %r = {op}; ret i64 %r" for op in (target.replace("nsw", ""), target))
        return check("i64 @f(ptr %p, i64 %n)", *bodies).verdict

    assert verdict("mul nsw i64 %n, 2") == "wrong"
    assert verdict("add nsw i64 %n, 1") == "refines"


def test_a_pointer_that_was_called_is_not_null():
    start = "call void %p(); %null = icmp eq ptr %p, null"
    bodies = f"{start}; ret i1 %null", f"{start}; ret i1 false"
    assert check("i1 @f(ptr %p)", *bodies).verdict == "refines"


def test_a_callee_that_reads_no_memory_can_tell_the_alignment_of_a_local():
    top = f"declare i8 @h(ptr) memory(none) {RETURNS}"
    bodies = [f"%p = alloca i32, align {n}; %v = call i8 @h(ptr %p); ret i8 %v" for n in (4, 1)]
    assert "%p is less aligned" in check("i8 @f()", *bodies, top).reason
    assert check("i8 @f()", *bodies[::-1], top).verdict == "refines"


def test_a_load_of_one_bit_vouches_only_for_its_own_pointer():
    loads = "%w = load i8, ptr %p; %v = trunc i8 %w to i1", "%v = load i1, ptr %p"
    bodies = (f"%u = load i1, ptr %q; {load}; ret i1 %v" for load in loads)
    assert "the target loads an i1" in check("i1 @f(ptr %p, ptr %q)", *bodies).reason


# New promises


@pytest.mark.parametrize("promise", ["nofree", "memory(write)", "memory(inaccessiblemem: write)"])
def test_a_call_keeps_its_powers_in_a_function_that_uses_no_memory(promise):
    assert "newly promises" in check("void @f()", OTHER, f"{OTHER} {promise}").reason
    assert check("void @f()", f"{OTHER} {promise}", OTHER).verdict == "refines"


@pytest.mark.parametrize(
    ("weaker", "stronger"),
    [
        ("address", "address_is_null"),
        ("address", "ret: address"),
        ("address, read_provenance", "address"),
    ],
)
def test_a_call_may_lose_a_limit_on_captures_but_not_gain_one(weaker, stronger):
    bodies = [f"call void @use(ptr captures({each}) %p)" for each in (weaker, stronger)]
    assert check("void @f(ptr %p)", *bodies).verdict == "unknown"
    assert check("void @f(ptr %p)", *bodies[::-1]).verdict == "refines"


@pytest.mark.parametrize(
    ("attribute", "body", "words"),
    [
        ("noalias", USE, "newly promises noalias of a call to @use"),
        ("captures(none)", "store volatile i8 0, ptr %p", "a volatile store of %p"),
    ],
)
def test_a_new_promise_about_an_argument_must_be_kept(attribute, body, words):
    old, new = (
        f"declare void @use(ptr);define void @f(ptr {each} %p) {{;{body};ret void;}}"
        for each in ("", attribute)
    )
    report = check_modules(old, new)
    assert report.verdict == "unknown"
    assert words in report.reason


def test_only_a_call_before_a_local_escapes_may_become_a_tail_call():
    def verdict(*calls):
        body = "; ".join(["%p = alloca i8", *calls])
        return check("void @f()", body, body.replace(OTHER, f"tail {OTHER}")).verdict

    assert verdict(OTHER, USE) == "refines"
    assert verdict(USE, OTHER) == "unknown"


def test_a_tag_may_not_spread_to_an_access_that_had_none():
    source = (
        "br i1 %c, label %a, label %b; a:; %v = load i8, ptr %p, !tbaa !2; ret i8 %v;"
        " b:; %w = load i8, ptr %p; ret i8 %w"
    )
    signature = "i8 @f(ptr %p, i1 %c)"
    assert check(signature, source, "%v = load i8, ptr %p; ret i8 %v", TAGS).verdict == "refines"
    report = check(signature, source, "%v = load i8, ptr %p, !tbaa !2; ret i8 %v", TAGS)
    assert "a new !tbaa" in report.reason


def test_a_declaration_may_lose_speculatable_but_not_gain_it():
    def calling(attribute):
        return (
            f"declare i8 @h() {attribute} memory(none) {RETURNS};"
            "define i8 @f() {;%v = call i8 @h();ret i8 0;}"
        )

    assert "speculatable" in check_modules(calling(""), calling("speculatable")).reason
    assert check_modules(calling("speculatable"), calling("")).verdict == "refines"


def test_a_declaration_may_lose_noundef():
    source = "declare noundef i8 @h();define i8 @f() {;%v = call i8 @h();ret i8 %v;}"
    assert check_modules(source, source.replace("noundef", "")).verdict == "refines"


def test_a_call_that_writes_memory_of_the_target_machine_is_not_dropped():
    source = f"{OTHER} memory(target_mem0: write) {RETURNS}"
    assert check("void @f()", source, "%x = add i8 0, 0").verdict == "unknown"


def test_a_weak_reference_does_not_become_a_strong_one():
    source = "@g = extern_weak global i8;define i8 @f() {;ret i8 0;}"
    target = "@g = external global i8;define i8 @f() {;%v = load i8, ptr @g;ret i8 0;}"
    assert check_modules(source, target).verdict == "unknown"


def test_a_handler_that_runs_after_main_sees_its_stores():
    source = (
        "@g = internal global i8 0;declare void @register(ptr);declare void @out(i8);"
        "define internal void @bye() {;%v = load i8, ptr @g;call void @out(i8 %v);ret void;};"
        "define i32 @main() {;call void @register(ptr @bye);store i8 1, ptr @g;ret i32 0;}"
    )
    assert check_modules(source, source.replace("store i8 1, ptr @g;", "")).verdict == "wrong"


# Differences that do no harm


def test_a_callee_may_not_free_what_is_read_through_noalias():
    load = "%v = load i8, ptr %p"
    bodies = f"{load}; {OTHER}; ret i8 %v", f"{OTHER}; {load}; ret i8 %v"
    assert check("i8 @f(ptr noalias %p)", *bodies).verdict == "refines"
    assert check("i8 @f(ptr %p)", *bodies).verdict == "wrong"


def test_a_call_may_lose_returned():
    source = "%r = call i8 @h(i8 returned %x); ret i8 %r"
    report = check("i8 @f(i8 %x)", source, source.replace("returned", ""), "declare i8 @h(i8)")
    assert "the source's promise of returned" in report.reason


def test_a_counterexample_with_an_answer_of_a_callee_is_drawn():
    source = "%r = call i8 @h(i8 %x); ret i8 %r"
    report = check("i8 @f(i8 %x)", source, source.replace("t i8 %r", "t i8 0"), "declare i8 @h(i8)")
    assert "h#1 = " in repr(report)


@pytest.mark.parametrize(
    ("reads", "verdict"), [("read, inaccessiblemem: none", "unknown"), ("read", "wrong")]
)
def test_an_event_changes_the_answer_only_of_a_call_that_reads_what_it_writes(reads, verdict):
    top = f"declare i8 @h() memory({reads}) {RETURNS}"
    start = f"%a = call i8 @h(); {OTHER} memory(inaccessiblemem: write); %b = call i8 @h()"
    assert check("i8 @f()", f"{start}; ret i8 %b", f"{start}; ret i8 %a", top).verdict == verdict


@pytest.mark.parametrize(
    ("writes", "verdict"), [("write, inaccessiblemem: none", "unknown"), ("write", "wrong")]
)
def test_the_order_of_two_events_matters_only_if_they_share_memory(writes, verdict):
    top = f"declare void @h() memory({writes}) {RETURNS}"
    calls = ["call void @h()", f"{OTHER} memory(inaccessiblemem: write) {RETURNS}"]
    assert check("void @f()", ";".join(calls), ";".join(calls[::-1]), top).verdict == verdict


def test_a_local_that_is_given_away_may_grow_but_not_shrink():
    bodies = [f"%p = alloca {type}, align 4; {USE}" for type in ("i8", "i32")]
    assert "is larger than the source's" in check("void @f()", *bodies).reason
    assert check("void @f()", *bodies[::-1]).verdict == "wrong"


def test_a_callee_does_not_see_the_bytes_beyond_a_byval_copy():
    call = "call void @h(ptr byval(i8) %p)"
    bodies = [f"%p = alloca i16; store {type} 0, ptr %p; {call}" for type in ("i16", "i8")]
    report = check("void @f()", *bodies, "declare void @h(ptr byval(i8))")
    assert "that byval does not copy" in report.reason


@pytest.mark.parametrize(
    ("reader", "verdict"),
    [("", "unknown"), ("define i8 @get() {\n%v = load i8, ptr @g\nret i8 %v\n}", "wrong")],
)
def test_a_store_to_a_private_variable_matters_only_if_some_code_reads_it(reader, verdict):
    top = f"@g = internal global i8 0\n{reader}"
    assert (
        check("void @f(i8 %x)", "store i8 %x, ptr @g", "%y = add i8 0, 0", top).verdict == verdict
    )


@pytest.mark.parametrize(("stored", "verdict"), [("1", "unknown"), ("%x", "wrong")])
def test_a_private_variable_holds_only_what_some_code_stores(stored, verdict):
    start = f"%v = load i8, ptr @g; store i8 {stored}, ptr @g"
    bodies = f"{start}; ret i8 %v", f"{start}; %w = and i8 %v, 1; ret i8 %w"
    assert check("i8 @f(i8 %x)", *bodies, "@g = internal global i8 0").verdict == verdict


def test_a_buffer_that_plays_no_part_is_short():
    top = f"declare i8 @h() memory(none) {RETURNS}"
    start = "%at = getelementptr i8, ptr %p, i64 8; store i32 0, ptr %at; %v = call i8 @h()"
    bodies = (f"{start}; %r = {op}; ret i8 %r" for op in ("shl i8 %v, 1", "add i8 %v, %v"))
    report = ukernel.check(
        ukernel.parse(top + "\n" + pair_text("i8 @f(ptr %p, ptr noundef %q)", *bodies)),
        engine="solve",
    )
    assert report.verdict == "wrong"
    assert "q[] = [0, 0" not in report.reason


def test_a_pointer_that_a_callee_leaves_is_shown_by_the_name_of_its_local():
    start = (
        "%a = alloca i8; call void @use(ptr %a); store i8 1, ptr %a;"
        " %q = load ptr, ptr %p; store i8 2, ptr %q"
    )
    report = check(
        "i8 @f(ptr %p)", f"{start}; %v = load i8, ptr %a; ret i8 %v", f"{start}; ret i8 1"
    )
    assert "p[] after use#1 = {byte 0: &a[0]}" in report.reason


def test_an_answer_names_the_object_that_it_depends_on():
    top = f"declare i8 @h(ptr) memory(none) {RETURNS}"
    calls = "%a = call i8 @h(ptr %p); %b = call i8 @h(ptr %q)"
    bodies = (f"{calls}; ret i8 %{each}" for each in "ab")
    report = check("i8 @f(ptr noundef %p, ptr noundef %q)", *bodies, top)
    assert "h(operand 1 in q[]) = " in report.reason


def test_a_writer_of_an_argument_does_not_pass_an_event():
    calls = [OTHER, f"{USE} memory(argmem: readwrite) {RETURNS}"]
    bodies = "; ".join([OTHER, *calls]), "; ".join([OTHER, *calls[::-1]])
    assert check("void @f(ptr %p)", *bodies).verdict == "wrong"


def test_huge_objects_of_a_counterexample_do_not_overlap():
    huge = [Buffer(name, I8, size=1 << 60) for name in "pq"]
    first, second = far_apart(huge)
    assert first.address + first.size <= second.address


# What a callee can and cannot do


@pytest.mark.parametrize("memory", ["none", "argmem: read", "argmem: readwrite"])
def test_a_callee_cannot_tell_an_offset_from_null_from_a_cast_number(memory):
    top = f"declare i8 @h(ptr) memory({memory}) {RETURNS}"
    pointers = "getelementptr (i8, ptr null, i64 4096)", "inttoptr (i64 4096 to ptr)"
    report = check("i8 @f()", *(f"%v = call i8 @h(ptr {p}); ret i8 %v" for p in pointers), top)
    assert "two pointers with one address" in report.reason


def test_only_a_callee_that_uses_a_pointer_depends_on_its_provenance():
    start = "%same = icmp eq ptr %p, %q; call void @llvm.assume(i1 %same)"
    bodies = [f"{start}; %v = call i8 @h(ptr %{each}); ret i8 %v" for each in "pq"]

    def verdict(memory):
        top = f"declare i8 @h(ptr) memory({memory}) {RETURNS}"
        return check("i8 @f(ptr noundef %p, ptr noundef %q)", *bodies, top).verdict

    assert (verdict("none"), verdict("argmem: read")) == ("unknown", "wrong")


@pytest.mark.parametrize(
    ("start", "given", "is_defined"),
    [
        ("%v = add i8 %x, undef", "i8 %v", False),
        ("%v = add nsw i8 %x, 1", "i8 %v", False),
        ("%p = alloca i8", "ptr %p", False),
        ("%v = add i8 %x, 1", "i8 %v", True),
    ],
)
def test_a_repeated_call_may_freeze_what_it_is_given(start, given, is_defined):
    top = f"declare noundef i8 @h({given.split()[0]}) memory(argmem: read) {RETURNS}"
    start = f"{start}; %a = call i8 @h({given})"
    once = f"{start}; %r = xor i8 %a, %a; ret i8 %r"
    twice = f"{start}; %b = call i8 @h({given}); %r = xor i8 %a, %b; ret i8 %r"
    signature = "i8 @f(i8 noundef %x)"
    report = check(signature, once, twice, top)
    assert report.verdict == "refines" if is_defined else "call is repeated" in report.reason
    assert check(signature, twice, once, top).verdict == "refines"
    assert check(signature, twice, twice, top).verdict == "refines"


def test_a_nofree_callee_may_have_another_thread_free():
    start = "%v = load i8, ptr %p; call void @h()"
    bodies = start, f"{start}; %w = load i8, ptr %p"

    def report(promises):
        return check("void @f(ptr %p)", *bodies, f"declare void @h() {promises}")

    assert "nofree but not nosync" in report("nofree").reason
    assert report("nofree nosync").verdict == "refines"
    assert report("nofree memory(inaccessiblemem: readwrite)").verdict == "refines"


def test_an_empty_global_may_lie_inside_another():
    bodies = "%c = icmp eq ptr @g, getelementptr (i8, ptr @h, i64 1); ret i1 %c", "ret i1 false"

    def verdict(size):
        top = f"@g = global [{size} x i8] zeroinitializer\n@h = global i16 0"
        return check("i1 @f()", *bodies, top).verdict

    assert (verdict(0), verdict(1)) == ("wrong", "refines")


@pytest.mark.parametrize("promise", ["dereferenceable(1)", "dereferenceable_or_null(1)"])
def test_newly_dereferenceable_memory_must_outlast_the_callees(promise):
    def report(promises):
        body = f"{{; %v = load i8, ptr %p; {USE}; ret void; }}"
        top = f"declare void @use(ptr) {promises}"
        return check_modules(*(f"{top}; define void @f(ptr {p} %p) {body}" for p in ("", promise)))

    assert "@use may free it" in report("").reason
    assert report("nofree nosync").verdict == "refines"


def test_a_plain_load_may_not_stand_in_for_an_atomic_one():
    start = "%a = load atomic i8, ptr %p monotonic, align 1"
    reused, reloaded = f"{start}; ret i8 %a", f"{start}; %v = load i8, ptr %p; ret i8 %v"
    assert "another thread may race" in check("i8 @f(ptr %p)", reused, reloaded).reason
    assert check("i8 @f(ptr %p)", reloaded, reused).verdict == "refines"


def test_a_loop_that_repeats_a_call_may_be_unrolled():
    call = "call i8 @h(ptr %p)"
    loop = (
        "entry:; br label %loop; loop:; %i = phi i8 [0, %entry], [%j, %loop];"
        f" %sum = phi i8 [0, %entry], [%s6, %loop]; %v1 = {call}; %s6 = add i8 %sum, %v1;"
        " %j = add i8 %i, 1; %more = icmp ult i8 %j, 6; br i1 %more, label %loop, label %end; end:"
    )
    trips = (f"%v{n} = {call}; %s{n} = add i8 %s{n - 1}, %v{n}" for n in range(2, 7))
    bodies = (f"{each}; ret i8 %s6" for each in (loop, "; ".join([f"%s1 = {call}", *trips])))
    top = f"declare i8 @h(ptr) memory(argmem: read) {RETURNS}"
    assert check("i8 @f(ptr noundef %p)", *bodies, top).verdict == "refines"
