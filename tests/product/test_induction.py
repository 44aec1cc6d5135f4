"""Proofs for every trip count, and the pairs that must not get one."""

import pytest

import ukernel
from ukernel.engines.judge import structure
from ukernel.engines.solver.induction import search
from ukernel.engines.solver.induction.invariant import Allows, NotPoison, Unchanged
from ukernel.engines.solver.induction.state import NoProof

N, P = "i32 noundef %n", "ptr noundef %p, i32 noundef %n"
COUNT = "%j = add nsw i32 %i, 1; %c = icmp slt i32 %j, %n"
SUM = "%s = phi i32 [0, %e], [%t, %l]"


@pytest.fixture(autouse=True)
def without_proofs_by_structure(monkeypatch):
    """Many of these pairs are so much alike that they would never reach the solver."""
    monkeypatch.setattr(structure, "_structure", lambda *_: iter([object()]))


def loop(body="", *, before="", after="ret i32 0", count=COUNT, start=0, promise=""):
    """A function whose one loop counts with %i, and tests at its bottom."""
    lines = f"e:; {before}; br label %l; l:; %i = phi i32 [{start}, %e], [%j, %l]; {body}; {count}"
    return f"{promise} {{; {lines}; br i1 %c, label %l, label %x; x:; {after}; }}"


def check(arguments, source, target, declared="", **options):
    sides = f"define i32 @src({arguments}) {source}; define i32 @tgt({arguments}) {target}"
    text = f"declare void @print(i32); {declared}; {sides}".replace(";", "\n")
    return ukernel.check(ukernel.parse(text), **options)


def summing(term, *phis, **options):
    return loop("; ".join([SUM, *phis, term, "%t = xor i32 %s, %v"]), after="ret i32 %t", **options)


RESTRICT = f"ptr noalias noundef %q, {P}"
ELEMENT = "%g = getelementptr inbounds i32, ptr %p, i32 %i"
FILL = f"{ELEMENT}; store i32 %i, ptr %g"
ARRAY = "%p = alloca [4 x i8], align 4; store i32 0, ptr %p"
IN_ARRAY = "%k = and i32 %i, 3; %g = getelementptr i8, ptr %p, i32 %k"
FROM_ARRAY = "%r = load i32, ptr %p; ret i32 %r"
THREES = f"{SUM}; %t = add i32 %s, 3"


def without_a_loop(lines):
    return f"{{; {lines}; }}"


USE = "define void @use(i2 %x) {; ret void; }"
LOW_BIT_IS_TESTED = "%low = and i2 %u, 1; call void @use(i2 noundef %low)"
PROVED = {
    "a test in the loop of what the source has tested before it": (
        f"{N}, i2 %u",
        loop(before="call void @use(i2 noundef %u)"),
        loop("call void @use(i2 noundef %u)"),
        USE,
    ),
    "a load that noalias lets out of the loop": (
        RESTRICT,
        loop(f"%v = load i32, ptr %q; {ELEMENT}; store i32 %v, ptr %g"),
        loop(f"{ELEMENT}; store i32 %v, ptr %g", before="%v = load i32, ptr %q"),
    ),
    "a store that noalias lets out of the loop": (
        RESTRICT,
        loop(f"{FILL}; store i32 %i, ptr %q"),
        loop(FILL, after="store i32 %i, ptr %q; ret i32 0"),
    ),
    "stores all over a local array": (
        N,
        loop(f"{IN_ARRAY}; store i8 1, ptr %g", before=ARRAY, after=FROM_ARRAY),
        loop(f"{IN_ARRAY}; %b = add i8 0, 1; store i8 %b, ptr %g", before=ARRAY, after=FROM_ARRAY),
    ),
    "a loop that becomes a formula": (
        N,
        loop(THREES, count=COUNT.replace("slt", "ne"), after="ret i32 %t", promise="mustprogress"),
        without_a_loop("%r = mul i32 %n, 3; ret i32 %r"),
    ),
    "a hoisted product of undefined arguments": (
        "i32 %n, i32 %k",
        summing("%v = mul i32 %k, %k"),
        summing("", before="%v = mul i32 %k, %k"),
    ),
    "strength reduction": (
        f"{N}, i32 noundef %k",
        summing("%v = mul i32 %i, %k"),
        summing("%w = add i32 %v, %k", "%v = phi i32 [0, %e], [%w, %l]"),
    ),
    "a pointer for an index": (
        P,
        loop("%g = getelementptr inbounds i32, ptr %p, i32 %i; store i32 %i, ptr %g"),
        loop(
            "%g = phi ptr [%p, %e], [%h, %l]; store i32 %i, ptr %g;"
            "%h = getelementptr i8, ptr %g, i64 4"
        ),
    ),
    "a location in a register": (
        P,
        loop("%s = load i32, ptr %p; %t = add i32 %s, %i; store i32 %t, ptr %p"),
        loop(
            "%s = phi i32 [%v, %e], [%t, %l]; %t = add i32 %s, %i",
            before="%v = load i32, ptr %p",
            after="store i32 %t, ptr %p; ret i32 0",
        ),
    ),
    "a freeze that is made once": (
        N,
        loop("%f = freeze i32 poison; call void @print(i32 %f)"),
        loop("call void @print(i32 %f)", before="%f = freeze i32 poison"),
    ),
    "a promise that is dropped": (N, loop(promise="mustprogress"), loop()),
}


@pytest.mark.parametrize("name", PROVED)
def test_it_is_proved(name):
    report = check(*PROVED[name])
    assert (report.verdict, report.method) == ("refines", "induction")


LATE = "%late = icmp eq i32 %i, 1000000"
ENDLESS = "%j = add i32 %i, 2; %c = icmp ne i32 %j, %n"
STORE_LATE = f"{LATE}; %w = zext i1 %late to i32; store i32 %w, ptr %q"
USE_LATE = f"{LATE}; %v = select i1 %late, i32 %u, i32 0; store i32 %i, ptr %q"
PEEK = "declare i32 @peek() memory(inaccessiblemem: read) willreturn nounwind"
LATE_ELEMENT = (
    f"{LATE}; %e0 = getelementptr i32, ptr %p, i32 %i; %g = select i1 %late, ptr %e0, ptr %r"
)
NEW_AND_END = (
    "%k = alloca i8; %b = ptrtoint ptr %k to i64",
    "call void @llvm.lifetime.end.p0(ptr %m)",
)
# Each is wrong, most of them only after more trips than any run could make.
UNPROVED = {
    "a freeze that is made again": (
        N,
        loop("call void @print(i32 %f)", before="%f = freeze i32 poison"),
        loop(f"{LATE}; %f = zext i1 %late to i32; call void @print(i32 %f)"),
    ),
    "poison on a late trip": (
        N,
        summing("%v = add i32 %i, 2146483647"),
        summing("%v = add nsw i32 %i, 2146483647"),
    ),
    "an undefined value that is carried and used twice": (
        N,
        loop(
            f"{SUM}; {LATE}; %t = select i1 %late, i32 undef, i32 %s",
            after="%r = mul i32 %s, 2; ret i32 %r",
        ),
        loop(
            f"{SUM}; {LATE}; %t = select i1 %late, i32 undef, i32 %s",
            after="%r = add i32 %s, %s; ret i32 %r",
        ),
    ),
    "an undefined value that is stored and used twice": (
        P,
        *(
            loop(
                f"%s = load i32, ptr %p; {LATE}; %t = select i1 %late, i32 undef, i32 0;"
                "store i32 %t, ptr %p",
                before="store i32 0, ptr %p",
                after=f"%r = {twice}; ret i32 %r",
            )
            for twice in ("mul i32 %s, 2", "add i32 %s, %s")
        ),
    ),
    "a load that is hoisted over a store": (
        f"{P}, ptr noundef %q",
        summing(f"%v = load i32, ptr %p; {STORE_LATE}", before="store i32 0, ptr %p"),
        summing(STORE_LATE, before="store i32 0, ptr %p; %v = load i32, ptr %p"),
    ),
    "a local that is taken to keep its value": (
        N,
        summing(
            f"%v = load i32, ptr %q; {STORE_LATE}", before="%q = alloca i32; store i32 0, ptr %q"
        ),
        summing("%v = add i32 0, 0"),
    ),
    "a reading call that is hoisted over events": (
        N,
        summing("%v = call i32 @peek(); call void @print(i32 %i)", before="%u = call i32 @peek()"),
        summing("call void @print(i32 %i)", before="%v = call i32 @peek()"),
        PEEK,
    ),
    **{
        f"a call that reads {what} and is hoisted over stores": (
            f"ptr noundef %q, {N}",
            summing(f"%u = call i32 @look(ptr %q); {USE_LATE}"),
            summing(USE_LATE, before="%u = call i32 @look(ptr %q)"),
            f"declare i32 @look(ptr) memory({effect}) willreturn nounwind",
        )
        for what, effect in (("its argument", "argmem: read"), ("all memory", "read"))
    },
    "a new noalias that only a late trip breaks": (
        P,
        loop("call void @both(ptr %p, ptr %p, i32 %i)"),
        loop("call void @apart(ptr %p, ptr %p, i32 %i)"),
        "; ".join(
            f"define void @{name}(ptr {promise} %a, ptr %b, i32 %i) {{; store i8 0, ptr %a; {LATE};"
            "br i1 %late, label %y, label %z; y:; store i8 0, ptr %b; ret void; z:; ret void; }"
            for name, promise in (("both", ""), ("apart", "noalias"))
        ),
    ),
    "a load that is hoisted over a late store to any element": (
        f"ptr noalias noundef %r, ptr noundef %q, {P}",
        summing(f"%v = load i32, ptr %q; {LATE_ELEMENT}; store i32 %i, ptr %g"),
        summing(f"{LATE_ELEMENT}; store i32 %i, ptr %g", before="%v = load i32, ptr %q"),
    ),
    "a store that sinks below a late store to any element": (
        f"ptr noalias noundef %r, ptr noundef %q, {P}",
        loop(f"store i32 0, ptr %q; {LATE_ELEMENT}; store i32 %i, ptr %g"),
        loop(
            f"{LATE_ELEMENT}; store i32 %i, ptr %g",
            after="store i32 0, ptr %q; ret i32 0",
        ),
    ),
    "a late test of what the source has tested only in part": (
        f"{N}, i2 %u",
        loop(before=LOW_BIT_IS_TESTED),
        loop(
            f"{LATE}; %w = select i1 %late, i2 %u, i2 0; call void @use(i2 noundef %w)",
            before=LOW_BIT_IS_TESTED,
        ),
        USE,
    ),
    "a local array that differs late": (
        N,
        loop(f"{IN_ARRAY}; store i8 0, ptr %g", before=ARRAY, after=FROM_ARRAY),
        loop(
            f"{IN_ARRAY}; {LATE}; %b = zext i1 %late to i8; store i8 %b, ptr %g",
            before=ARRAY,
            after=FROM_ARRAY,
        ),
    ),
    "a deleted loop that calls late": (
        N,
        loop("call void @late(i32 %i)", promise="mustprogress"),
        without_a_loop("ret i32 0"),
        f"define void @late(i32 %i) {{; {LATE}; br i1 %late, label %y, label %z;"
        "y:; call void @print(i32 0); ret void; z:; ret void; }",
    ),
    "a deleted loop whose result matters late": (
        N,
        loop(after=f"{LATE}; %r = zext i1 %late to i32; ret i32 %r", promise="mustprogress"),
        without_a_loop("ret i32 0"),
    ),
    "a local that takes the address of one that is still alive": (
        N,
        *(
            loop(
                "%a = phi i64 [%first, %e], [%flipped, %l]; %flipped = xor i64 %a, -1",
                before="%m = alloca i8; %first = ptrtoint ptr %m to i64",
                after=f"{'; '.join(order)}; %same = icmp eq i64 %a, %b; {LATE};"
                "%both = and i1 %same, %late; %r = zext i1 %both to i32; ret i32 %r",
            )
            for order in (NEW_AND_END, NEW_AND_END[::-1])
        ),
    ),
    "a new mustprogress": (N, loop(count=ENDLESS), loop(count=ENDLESS, promise="mustprogress")),
    "a new willreturn": (N, loop(count=ENDLESS), loop(count=ENDLESS, promise="willreturn")),
    "an endless loop that ends": (
        N,
        loop(count=ENDLESS),
        loop(
            count="%j = add i32 %i, 2; %d = icmp ne i32 %j, %n;"
            "%z = icmp ne i32 %j, 0; %c = and i1 %d, %z"
        ),
    ),
}


@pytest.fixture
def turned_down(monkeypatch):
    """The strategies whose proof failed, so that no test passes just by running out of budget."""
    failed, prove = [], search.Induction._prove

    def noting_failures(self, sides, strategy):
        try:
            return prove(self, sides, strategy)
        except NoProof:
            failed.append(strategy)
            raise

    monkeypatch.setattr(search.Induction, "_prove", noting_failures)
    return failed


@pytest.mark.parametrize("name", UNPROVED)
def test_it_is_not_proved(name, turned_down):
    verdict = check(*UNPROVED[name], effort=0.5).verdict
    assert verdict == "wrong" or (verdict == "unknown" and turned_down)


@pytest.mark.parametrize(("tag", "verdict"), [("!tbaa !3", "refines"), ("", "unknown")])
def test_a_clash_with_an_earlier_trip_needs_one_in_the_source(tag, verdict, turned_down):
    """The target has floats stored all over %p, and then reads %q as an int on a late exit."""
    tags = (
        '!0 = !{!"root"}; !1 = !{!"int", !0, i64 0}; !2 = !{!"float", !0, i64 0};'
        "!3 = !{!2, !2, i64 0}; !4 = !{!1, !1, i64 0}"
    )
    read = "%v = load i32, ptr %g, !tbaa !4"
    after = f"{LATE}; br i1 %late, label %y, label %z; y:; %g0 = getelementptr i8, ptr %p, i32 400"
    after += f"; {read.replace('%g', '%g0')}; ret i32 0; z:; ret i32 0"
    source, target = (
        loop(f"{ELEMENT}; store float 0.0, ptr %g{each and ', ' + each}", after=after)
        for each in (tag, "!tbaa !3")
    )
    report = check(P, source, target, tags, effort=0.5)
    assert report.verdict == verdict
    assert verdict == "refines" or turned_down


def test_a_loop_that_may_be_endless_is_not_deleted(turned_down, monkeypatch):
    """The source's mustprogress does not reach into its callee, even if the search guesses so."""
    monkeypatch.setattr(search, "_could_be_deleted", lambda _: True)
    source = loop(before="%v = call i32 @spin(i32 %n)", promise="mustprogress")
    spin = f"define i32 @spin({N}) {loop(count=ENDLESS)}"
    assert check(N, source, without_a_loop("ret i32 0"), spin, effort=0.2).verdict == "unknown"
    assert turned_down


def test_a_loop_does_not_forget_what_it_has_initialized(turned_down):
    """After a million trips the target spoils a byte that the source has written."""
    clear = "%g = getelementptr i8, ptr %p, i32 %i; store i8 0, ptr %g"
    first = "e:; %o = and i32 %n, 0; %f = getelementptr i8, ptr %p, i32 %o; store i8 0, ptr %f"
    head = f"{first}; br label %l; l:; %i = phi i32 [0, %e], [%j, %b]; %c = icmp slt i32 %i, %n"
    body = f"{head}; br i1 %c, label %b, label %x; b:; {clear}; %j = add i32 %i, 1; br label %l; x:"
    spoil = f"{LATE}; br i1 %late, label %y, label %z; y:; store i8 1, ptr %p; br label %z; z:"
    text = (
        f"define void @src(ptr noundef initializes((0, 1)) %p, {N}) {{; {body}; ret void; }};"
        f"define void @tgt({P}) {{; {body}; {spoil}; ret void; }}"
    )
    assert ukernel.check(ukernel.parse(text.replace(";", "\n")), effort=0.2).verdict == "unknown"
    assert turned_down


def test_a_reading_call_is_not_matched_across_a_write_by_way_of_another_branch():
    look, write = "%v = call i32 @look(ptr %p)", "call void @print(i32 0)"
    other = "b:; call void @watch(); %w = call i32 @look(ptr %p); ret i32 %w"
    source, target = (
        f"{{; br i1 %c, label %a, label %b; a:; {first}; {second}; ret i32 %v; {other}; }}"
        for first, second in ((write, look), (look, write))
    )
    declared = (
        "declare void @watch() memory(read, inaccessiblemem: readwrite);"
        "declare i32 @look(ptr) memory(argmem: read) willreturn nounwind speculatable"
    )
    assert check("ptr noundef %p, i1 noundef %c", source, target, declared).verdict == "wrong"


@pytest.mark.parametrize("falsehood", [Unchanged, NotPoison, Allows])
def test_a_wrong_relation_is_rejected(falsehood, monkeypatch):
    """Each of these holds as the loops are entered, and a trip breaks it."""
    sides = [loop(f"{SUM}; %t = add nsw i32 %s, %i", after="ret i32 %t")] * 2
    assert check(N, *sides).method == "induction"
    real = search.check

    def with_a_falsehood(both, proof):
        for inner in proof.inner.values():
            i, s = sorted(
                (f for f in inner.relation.facts if isinstance(f, Allows)), key=lambda f: f.a
            )
            inner.relation.facts.append(Allows(i.a, s.b) if falsehood is Allows else falsehood(s.b))
        return real(both, proof)

    monkeypatch.setattr(search, "check", with_a_falsehood)
    assert check(N, *sides, effort=0.2).verdict == "unknown"


def test_the_report_shows_the_relation():
    wide = "%w = phi i64 [0, %e], [%x2, %l]; %x2 = add i64 %w, 1; %u = trunc i64 %w to i32"
    report = check(N, loop("call void @print(i32 %i)"), loop(f"{wide}; call void @print(i32 %u)"))
    assert "proof by induction" in report.reason
    assert "the target's %w = the source's %i, sign-extended" in report.relation
    assert report.to_dict()["relation"] == report.relation
    assert "sign-extended" in report._repr_html_()


def test_a_failed_step_leads_to_a_fault_after_hundreds_of_trips():
    clear = "%g = getelementptr inbounds i8, ptr %p, i32 %i; store i8 0, ptr %g"
    cap = "%m = call i32 @llvm.smin.i32(i32 %n, i32 300)"
    report = check(P, loop(clear), loop(clear, before=cap, count=COUNT.replace("%n", "%m")))
    assert report.verdict == "wrong"
    assert 300 < report.counterexample.input["n"] < 310


def test_a_failed_step_leads_to_no_poison_that_was_ruled_out():
    load = "%u = load i32, ptr %p; %h = icmp eq i32 %n, 500"
    source = summing(f"{load}; %v = add i32 0, 0")
    target = summing(f"{load}; %z = and i32 %u, 0; %v = select i1 %h, i32 %z, i32 0")
    assert check(P, source, target, inputs="no poison, no undef").verdict == "refines"


def test_without_a_proof_it_says_how_far_it_looked():
    report = check(*UNPROVED["poison on a late trip"])
    assert "No proof by induction was found" in report.reason
    assert "no counterexample within 8 iterations" in report.reason


def test_a_loop_on_one_side_alone_says_how_far_it_looked():
    closed = "define i32 @f(i32 noundef %n) {\nret i32 %n\n}"
    counting = """define i32 @f(i32 noundef %n) {
    entry:
      br label %loop
    loop:
      %i = phi i32 [ 0, %entry ], [ %next, %loop ]
      %next = add i32 %i, 1
      %done = icmp eq i32 %i, %n
      br i1 %done, label %out, label %loop
    out:
      ret i32 %i
    }"""
    report = ukernel.check(ukernel.parse(counting), ukernel.parse(closed))
    assert "There is no counterexample within 8 iterations." in report.reason


STRUCTURED = """
func.func @f(%n: i32, %a: i32, %b: i32, %c: i1) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %r = scf.for %i = %zero to %n step %one iter_args(%s = %zero) -> i32 : i32 {
    %m = arith.muli %a, %b : i32
    %again = arith.muli %a, %b : i32
    %t = scf.if %c -> i32 {
      %x = arith.addi %s, %m : i32
      scf.yield %x : i32
    } else {
      scf.yield %again : i32
    }
    scf.yield %t : i32
  }
  return %r : i32
}"""


@pytest.mark.parametrize("name", ["licm", "unswitch", "unroll:twice", "gvn", "sink"])
def test_our_passes_are_proved(name):
    before = ukernel.parse(STRUCTURED)
    after = before.apply(name)
    assert after.text != before.text
    assert ukernel.check(before, after).method == "induction"


def recursive(name, step):
    base = "%z = icmp eq i32 %n, 0; br i1 %z, label %b, label %r; b:; ret i32 1; r:"
    return f"{{; {base}; %m = sub i32 %n, 1; %v = call i32 @{name}(i32 %m); {step}; ret i32 %w; }}"


def test_a_recursive_function_is_proved_against_its_like():
    source = recursive("src", "%w = mul i32 %v, 8")
    report = check("i32 %n", source, recursive("tgt", "%w = shl i32 %v, 3"), effort=0.1)
    assert (report.verdict, report.method) == ("refines", "induction")


def test_a_recursive_call_may_leave_the_chosen_inputs():
    source = recursive("src", "%w = add i32 %v, 0")
    target = recursive("tgt", "%k = icmp eq i32 %n, 900000; %w = select i1 %k, i32 0, i32 %v")
    assert check(N, source, target, inputs="n=1000000", effort=0.1).verdict == "unknown"


def test_a_failed_step_of_a_recursion_leads_to_no_input_that_was_not_chosen():
    """They differ for 501, which no chosen input calls them with."""
    again = "%z = icmp eq i32 %n, -7; br i1 %z, label %r, label %d; d:; ret i32 %t; r:"
    source, target = (
        summing(term).replace("ret i32 %t", f"{again}; %w = call i32 @{name}(i32 0); ret i32 %w")
        for name, term in (
            ("src", "%v = add i32 0, 0"),
            ("tgt", "%h = icmp eq i32 %n, 501; %v = zext i1 %h to i32"),
        )
    )
    assert check(N, source, target, inputs="n=1000000..2000000", effort=0.2).verdict != "wrong"


@pytest.mark.parametrize("promise", ["norecurse", "mustprogress"])
def test_a_descent_through_a_helper_is_held_to_its_promises(promise):
    """The descent is endless for a million alone."""
    start = "%z = icmp ne i32 %n, 1000000; br i1 %z, label %b, label %r; b:; ret i32 1; r:"
    call = "%v = call i32 @{}(i32 %n); ret i32 %v"
    source, target = (f"{{; {start}; {call.format(name)}; }}" for name in ("src", "helper"))
    helper = f"define i32 @helper(i32 %n) {promise} {{; {call.format('tgt')}; }}"
    assert check(N, source, target, helper, effort=0.1).verdict != "refines"


def test_more_effort_is_not_offered_as_a_proof_where_a_new_tag_rules_one_out():
    tags = '!0 = !{!1, !1, i64 0}; !1 = !{!"int", !2, i64 0}; !2 = !{!"root"}'
    report = check(P, loop(FILL), loop(f"{FILL}, !tbaa !0"), declared=tags, effort=0.05)
    assert report.verdict == "unknown"
    assert "no proof: the target has a new !tbaa" in report.reason


@pytest.mark.parametrize(("start", "verdict"), [(0, "refines"), (1, "wrong")])
def test_a_counter_that_is_kept_in_memory_may_index_a_store(start, verdict):
    source = """{; e:; %a = alloca i32; store i32 0, ptr %a; br label %l; l:; %i = load i32, ptr %a
        %g = getelementptr inbounds i32, ptr %p, i32 %i; store i32 %i, ptr %g
        %j = add nsw i32 %i, 1; store i32 %j, ptr %a; %c = icmp slt i32 %j, %n
        br i1 %c, label %l, label %x; x:; ret i32 0; }"""
    assert check(P, source, loop(FILL, start=start)).verdict == verdict


@pytest.mark.parametrize(
    ("ours", "theirs", "is_proved"),
    [
        ("mul i32 %i, %s", "mul i32 %s, %i", True),
        ("udiv i32 %s, %n", "udiv i32 %s, %n", True),
        ("udiv i32 %i, %n", "udiv i32 %n, %i", False),
        ("mul i32 %i, %s", "mul nsw i32 %i, %s", False),
        ("mul i32 %i, %n", "mul i32 %i, %i", False),
    ],
)
def test_products_and_quotients_need_no_circuit(ours, theirs, is_proved):
    sides = (summing(f"%w = {each}; %v = add i32 %w, %i", start=1) for each in (ours, theirs))
    assert (check(N, *sides, effort=0.2).verdict == "refines") == is_proved


def test_a_counter_that_may_turn_negative_has_two_extensions():
    count = "%j = add i32 %i, 1; %c = icmp ult i32 %j, %n"
    high = "%h = lshr i64 %w, 32; %v = trunc i64 %h to i32"
    sides = (summing(f"%w = {e} i32 %i to i64; {high}", count=count) for e in ("sext", "zext"))
    assert check(N, *sides, effort=0.3).verdict != "refines"


@pytest.mark.parametrize("order", ["ult", "slt"])
def test_a_late_fault_is_found_in_a_loop_that_tests_at_its_bottom(order):
    count = f"%j = add i32 %i, 1; %c = icmp {order} i32 %j, %n"
    ending = "%t = icmp eq i32 %j, 1001; %r = select i1 %t, i32 {}, i32 %j; ret i32 %r"
    report = check(N, *(loop(count=count, after=ending.format(n)) for n in (0, 1)))
    assert report.counterexample.input["n"] == 1001
