"""A caller may pass pointers that the default buffers do not show."""

import pytest

import ukernel
from product.programs import define, pair


def at(offset, base="%p", flags=""):
    return f"%s = getelementptr {flags} i8, ptr {base}, i64 {offset}"


def load(align):
    return f"%v = load i32, ptr %p, align {align}; ret i32 %v"


ONE, TWO = "i8 @f(ptr %p)", "i8 @f(ptr %p, ptr %q)"
READ = "%v = load i8, ptr %s; ret i8 %v"
CLOBBER = f"store i8 1, ptr %p; {at(3, '%q')}; store i8 2, ptr %s"
IS_100 = "%c = icmp eq i64 %i, 100; call void @llvm.assume(i1 %c)"
COPY = "call void @llvm.memcpy.p0.p0.i64(ptr align 4 %p, ptr align 4 %q, i64 4, i1 false)"


@pytest.mark.parametrize(
    ("signature", "source", "target", "shown"),
    [
        (ONE, f"{at(-2)}; {READ}", "ret i8 0", "%p = &p[2]"),
        ("i8 @f(ptr %p, i64 %i)", f"{IS_100}; {at('%i')}; {READ}", "ret i8 0", "%i = 100"),
        ("ptr @f(ptr %p)", f"{at(8, flags='inbounds')}; ret ptr %s", "ret ptr poison", "&p[8]"),
        ("ptr @f(ptr %p)", f"{at(-2, flags='inbounds')}; ret ptr %s", "ret ptr null", "&p[2]"),
        ("i32 @f(ptr %p)", load(2), load(4), "not aligned to 4 bytes"),
        ("i32 @f(ptr %p)", load(8), load(16), "%p = &p[2]"),
        (
            TWO,
            f"{CLOBBER}; %v = load i8, ptr %p; ret i8 %v",
            f"{CLOBBER}; ret i8 1",
            "%p = &p[3], %q = &p[0]",
        ),
        (ONE, f"{at(0)}; {READ}", "%v = load i8, ptr %p; store i8 %v, ptr %p; ret i8 %v", "const"),
        (
            TWO,
            f"{COPY}; ret i8 0",
            "%v = load i32, ptr %q; store i32 %v, ptr %p; ret i8 0",
            "poison",
        ),
    ],
)
def test_a_counterexample_beyond_the_default_buffers(signature, source, target, shown):
    report = ukernel.check(pair(signature, source, target))
    assert report.verdict == "wrong"
    assert shown in report.reason
    assert report.added[report.counterexample.input]
    assert "Wrong" in repr(report)


@pytest.mark.parametrize(
    ("signature", "source", "target"),
    [
        (
            ONE,
            f"{at(-2)}; {READ}",
            f"%t = getelementptr i16, ptr %p, i64 -1; {at(0, '%t')}; {READ}",
        ),
        ("i32 @f(ptr %p)", load(4), load(2)),
        ("ptr @f(ptr %p)", f"{at(8, flags='inbounds')}; ret ptr %s", f"{at(8)}; ret ptr %s"),
        ("ptr @f(ptr %p)", f"{at(8)}; ret ptr %s", f"{at(8)}; ret ptr %s"),
        (
            "i8 @f(ptr writable dereferenceable(1) %p)",
            "ret i8 0",
            "%v = load i8, ptr %p; store i8 %v, ptr %p; ret i8 0",
        ),
    ],
)
def test_what_holds_for_any_caller(signature, source, target):
    assert ukernel.check(pair(signature, source, target)).verdict == "refines"


def test_buffers_that_a_user_chose_are_the_only_ones():
    program = pair("i32 @f(ptr %p)", load(2), load(4))
    assert ukernel.check(program, inputs="p=&p[0]").verdict == "refines"


@pytest.mark.parametrize(
    ("variable", "source", "verdict"),
    [
        ("", f"{at(99999, flags='inbounds')}; %v = icmp eq ptr %s, %p; ret i1 %v", "refines"),
        ("@g = constant i8 1", "%v = icmp eq ptr %p, @g; ret i1 %v", "wrong"),
        ("@g = external global [0 x i1]", "%v = load i1, ptr @g; ret i1 %v", "wrong"),
    ],
)
def test_a_caller_may_pass_any_object_of_any_size(variable, source, verdict):
    sides = define("i1 @src(ptr noundef %p)", source), define("i1 @tgt(ptr %p)", "ret i1 false")
    assert ukernel.check(ukernel.parse("\n".join([variable, *sides]))).verdict == verdict


def indexed(index, element, flags):
    return f"%j = {index}; %s = getelementptr {flags} {element}, ptr %p, i64 %j; {READ}"


@pytest.mark.parametrize(
    ("index", "element"),
    [
        ("and i64 %i, 1", "i8"),
        ("and i64 %i, 1", "[3 x i32]"),
        ("or i64 %i, -2", "i8"),
        ("and i64 %i, 4096", "i8"),
    ],
)
def test_inbounds_on_a_variable_index_may_go_but_not_come(index, element):
    loose, bounded = indexed(index, element, ""), indexed(index, element, "inbounds")
    report = ukernel.check(pair("i8 @f(ptr %p, i64 %i)", loose, bounded))
    assert "a load through a pointer that is poison" in report.reason
    assert ukernel.check(pair("i8 @f(ptr %p, i64 %i)", bounded, loose)).verdict == "refines"


@pytest.mark.parametrize(("before", "after"), [("inbounds", ""), ("inbounds",) * 2, ("", "")])
def test_a_variable_index_that_gains_no_inbounds_is_decided(before, after):
    sides = (indexed("and i64 %i, 1", "i8", flags) for flags in (before, after))
    assert ukernel.check(pair("i8 @f(ptr %p, i64 %i)", *sides)).verdict == "refines"


def test_undef_is_followed_into_every_length_of_a_buffer_that_is_reached():
    tail = f"{at(1, '%q')}; store i8 %d, ptr %s; ret i8 0"
    source, target = f"%d = mul i8 %x, 2; {tail}", f"%d = add i8 %x, %x; {tail}"
    program = pair("i8 @f(ptr %p, ptr %q, i8 %x)", source, target)
    # From its second element, only the longest buffer has room for the store.
    report = ukernel.check(program, engine="solve", inputs="q=&q[1]")
    assert report.verdict == "wrong"
    assert "%x = undef" in report.reason


def test_two_buffers_are_long_at_once():
    both = f"{at('%i', '%q')}; %w = load i8, ptr %s; %t = getelementptr i8, ptr %p, i64 %i"
    source = f"{IS_100}; {both}; %v = load i8, ptr %t; ret i8 %v"
    report = ukernel.check(pair("i8 @f(ptr %p, ptr %q, i64 %i)", source, "ret i8 0"))
    assert report.counterexample.input["i"] == 100


def test_a_buffer_has_room_for_each_partial_sum():
    source = "%s = getelementptr inbounds [4 x i8], ptr %p, i64 2, i64 -7; ret ptr %s"
    assert ukernel.check(pair("ptr @f(ptr %p)", source, "ret ptr poison")).verdict == "wrong"


@pytest.mark.parametrize(
    ("type", "source", "target"),
    [
        (
            "i16",
            f"{at(0, '@g')}; {READ}",
            "%w = load i16, ptr @g; %v = trunc i16 %w to i8; ret i8 %v",
        ),
        ("{i8, i16}", f"{at(1, '@g')}; {READ}", "ret i8 0"),
        ("i24", f"{at(3, '@g')}; store i8 1, ptr %s; ret i8 0", "ret i8 0"),
    ],
)
def test_a_global_holds_bytes_and_not_just_values(type, source, target):
    sides = define("i8 @src()", source) + define("i8 @tgt()", target)
    report = ukernel.check(ukernel.parse(f"@g = global {type} zeroinitializer\n{sides}"))
    assert report.verdict == "wrong"
    assert "@g = [" in repr(report)


def test_equal_pointers_may_belong_to_different_objects():
    source = "%c = icmp eq ptr %p, %q; %r = select i1 %c, ptr %p, ptr %q; ret ptr %r"
    report = ukernel.check(pair("ptr @f(ptr noundef %p, ptr noundef %q)", source, "ret ptr %q"))
    assert report.verdict == "wrong"


@pytest.mark.parametrize("offset", [0, 1])
def test_only_the_source_may_keep_its_local_away_from_an_argument(offset):
    compared = f"%a = alloca i8; {at(offset, '%a')}; %c = icmp eq ptr %s, %p; ret i1 %c"
    signature, never = "i1 @f(ptr noundef %p)", "ret i1 false"
    assert ukernel.check(pair(signature, compared, never)).verdict == "refines"
    assert ukernel.check(pair(signature, never, compared)).verdict == "wrong"


@pytest.mark.parametrize("argument", ["i8 signext", "ptr byval(i8)"])
def test_a_caller_must_know_how_to_pass_an_argument(argument):
    source = define(f"void @src({argument} %x)", "ret void")
    target = define(f"void @tgt({argument.split()[0]} %x)", "ret void")
    assert "cannot call the other" in ukernel.check(ukernel.parse(source + target)).reason


@pytest.mark.parametrize("offset", [1, -2])
def test_a_pointer_may_lie_outside_its_buffer(offset):
    source, target = (f"{at(offset, flags=flags)}; {READ}" for flags in ("", "inbounds"))
    report = ukernel.check(pair(ONE, source, target))
    assert report.verdict == "wrong"
    assert "a load through a pointer that is poison" in report.reason
    assert "Wrong" in repr(report)


@pytest.mark.parametrize(("offset", "shift"), [(0, 0), (1, 8)])
def test_a_wider_load_of_a_global_takes_in_the_poison_beside_it(offset, shift):
    touch = "%o = load i16, ptr @other; store i16 %o, ptr @other; %w = load i16, ptr @g"
    source = f"{touch}; {at(offset, '@g')}; {READ}"
    target = f"{touch}; %h = lshr i16 %w, {shift}; %v = trunc i16 %h to i8; ret i8 %v"
    functions = define("i8 @src(i8 %x)", source) + define("i8 @tgt(i8 %x)", target)
    report = ukernel.check(ukernel.parse(f"@g = global i16 7\n@other = global i16 1\n{functions}"))
    assert "the target can return poison" in report.reason


@pytest.mark.parametrize("type", ["i32", "ptr"])
def test_a_value_that_is_stored_back_spreads_its_poison(type):
    read = f"%v = load {type}, ptr %p"
    bodies = f"{read}; ret void", f"{read}; store {type} %v, ptr %p; ret void"
    program = pair("void @f(ptr writable dereferenceable(8) %p)", *bodies)
    report = ukernel.check(program, engine="solve")
    assert report.verdict == "wrong"
    assert "poison" in report.reason
