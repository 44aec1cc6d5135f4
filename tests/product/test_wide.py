"""Programs at full width: verdicts, behaviors, narrowing and the solver's limits."""

import pytest

import ukernel
from product.programs import define, function, pair, written
from ukernel.engines.solver.paths import Paths
from ukernel.engines.solver.refinement_formula import refinement_game


def test_one_failing_input_in_2_to_the_64_is_found_and_replayed():
    target = (
        "%m = mul i64 %x, 3; %c = icmp eq i64 %m, 370370367; %r = zext i1 %c to i64; ret i64 %r"
    )
    report = ukernel.check(pair("i64 @f(i64 %x)", "ret i64 0", target), inputs="no-undef no-poison")
    assert (report.method, report.counterexample.input) == ("solve", {"x": 123456789})
    assert "then replayed" in repr(report)


@pytest.mark.parametrize("engine", ["auto", "solve"])
def test_a_counterexample_has_the_smallest_plain_numbers(engine):
    source = "%c = icmp ugt i32 %x, 1000; ret i1 %c"
    report = ukernel.check(pair("i1 @f(i32 %x, i32 %y)", source, "ret i1 false"), engine=engine)
    assert report.counterexample.input == {"x": 1001, "y": 0}


def test_a_boundary_input_needs_no_solver():
    report = ukernel.check(pair("i32 @f(i32 %x)", "ret i32 0", "%r = udiv i32 0, %x; ret i32 %r"))
    assert (report.method, report.counterexample.input) == ("sample", {"x": 0})


@pytest.mark.parametrize("width", [32, 64, 128, 256])
def test_undef_is_picked_at_every_use(width):
    t = f"i{width}"
    times, plus = f"%r = mul {t} %x, 2; ret {t} %r", f"%r = add {t} %x, %x; ret {t} %r"
    report = ukernel.check(pair(f"{t} @f({t} %x)", times, plus))
    assert report.reason.startswith("With %x = undef, the target can return 1.")
    assert ukernel.check(pair(f"{t} @f({t} %x)", plus, times)).verdict == "refines"


def test_a_result_may_not_become_more_undefined():
    frozen, bare = "%r = freeze i32 %x; ret i32 %r", "ret i32 %x"
    assert ukernel.check(pair("i32 @f(i32 %x)", bare, frozen)).verdict == "refines"
    report = ukernel.check(pair("i32 @f(i32 %x)", frozen, bare), inputs="no-poison")
    assert "at one use and" in report.reason


def test_the_fields_of_an_overflow_intrinsic_go_together():
    source = "%r = call {i32, i1} @llvm.uadd.with.overflow.i32(i32 undef, i32 1); ret {i32, i1} %r"
    verdicts = [
        ukernel.check(pair("{i32, i1} @f()", source, f"ret {{i32, i1}} {{i32 {sum}, i1 true}}"))
        for sum in (0, 5)
    ]
    assert [report.verdict for report in verdicts] == ["refines", "wrong"]


COUNTING = (
    "br label %l; l:; %i = phi i32 [0, %0], [%j, %l]; %j = add i32 %i, 1;"
    "%c = icmp ult i32 %j, {}; br i1 %c, label %l, label %e; e:; %r = add i32 %j, %x; ret i32 %r"
)


def test_a_loop_is_unrolled_as_far_as_it_can_go():
    program = pair("i32 @f(i32 %x)", COUNTING.format(20), "%r = add i32 %x, 20; ret i32 %r")
    assert ukernel.check(program).verdict == "refines"


@pytest.mark.parametrize(("before", "verdict"), [("", "refines"), ("call void @log();", "wrong")])
def test_nothing_after_a_branch_on_undef_is_followed(before, verdict, monkeypatch):
    monkeypatch.setattr(Paths, "come_around", lambda *_: pytest.fail("the loop was followed"))
    source = f"{before} br i1 undef, label %l, label %l; l:; br label %l"
    sides = define("i32 @src(i32 %x)", source) + define("i32 @tgt(i32 %x)", "ret i32 %x")
    program = ukernel.parse(f"declare void @log()\n{sides}")
    assert ukernel.check(program, engine="solve").verdict == verdict


@pytest.fixture
def no_induction(monkeypatch):
    monkeypatch.setattr("ukernel.engines.judge.open_world.suits_induction", lambda *_: False)
    monkeypatch.setattr("ukernel.engines.judge.structure._structure", lambda *_: iter([object()]))


def test_a_loop_that_may_go_further_is_unknown(no_induction):
    program = pair("i32 @f(i32 noundef %x)", COUNTING.format("%x"), COUNTING.format("%x"))
    report = ukernel.check(program, effort=0.1)
    assert report.verdict == "unknown"
    assert "may run more than 26 times" in report.reason
    assert 'try inputs="x=0..10"' in report.reason
    assert ukernel.check(program, inputs="x=0..500").verdict == "refines"


def hard(width):
    t = f"i{width}"
    orders = [
        f"%a = udiv {t} %x, %{a}; %r = udiv {t} %a, %{b}; ret {t} %r" for a, b in ("yz", "zy")
    ]
    return pair(f"{t} @f({t} noundef %x, {t} noundef %y, {t} noundef %z)", *orders)


def test_running_out_of_budget_says_how_to_raise_it():
    report = ukernel.check(hard(32), effort=0.01)
    assert report.verdict == "unknown"
    assert "The solver ran out of budget. Allow more work with" in report.reason


def test_no_game_is_played_over_the_thousands_of_picks_that_a_loop_makes(monkeypatch, no_induction):
    body = (
        "br label %l; l:; %u = phi i8 [undef, %0], [%v, %l]; %v = mul i8 %u, %u;"
        "%c = freeze i1 poison; br i1 %c, label %l, label %e; e:; ret i8 %v"
    )
    picks = []

    def counting_picks(source, *others, **options):
        picks.append(len(source.trails))
        return refinement_game(source, *others, **options)

    monkeypatch.setattr("ukernel.engines.solver.search.refinement_game", counting_picks)
    report = ukernel.check(pair("i8 @f()", body, body), engine="solve", effort=0.1)
    assert report.verdict == "unknown"
    assert max(picks) < 1000


def test_each_engine_takes_over_from_the_other():
    assert ukernel.check(hard(8), engine="solve", effort=0.1).verdict == "unknown"
    assert ukernel.check(hard(8)).method == "enumerate"
    wide_inside = pair("i32 @f(i1 %c)", "%r = and i32 undef, 1; ret i32 %r", "ret i32 2")
    assert ukernel.check(wide_inside, engine="enumerate").verdict == "unknown"
    assert ukernel.check(wide_inside).verdict == "wrong"


def test_the_enumerator_says_how_large_a_job_it_refuses():
    assert "2^96 inputs" in ukernel.check(hard(32), engine="enumerate").reason


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("%r = xor i32 undef, undef", {"returns any i32"}),
        ("%r = freeze i32 poison", {"returns one of 2^32 numbers"}),
        ("%r = and i32 undef, 1", {"returns any of {0, 1}"}),
        ("%r = mul i32 undef, 6", {"returns any of the even numbers"}),
        ("%r = and i32 undef, 65280", {"returns any of {0, 256, 512, …, 65280}"}),
        ("%a = and i32 undef, 255; %r = mul i32 %a, 3", {"returns any of {0, 3, 6, …, 765}"}),
        ("%r = udiv i32 undef, 3", {"returns any of 0..1431655765"}),
        ("%r = ashr i32 undef, 8", {"returns any of {0..8388607, 4286578688..4294967295}"}),
        ("%r = udiv i32 1, undef", {"undefined behavior"}),
        ("%a = freeze i32 poison; %r = sub i32 %a, %a", {"returns 0"}),
        (
            "%a = freeze i32 poison; %r = add nuw i32 %a, 1",
            {"returns one of 1..4294967295", "returns poison"},
        ),
    ],
)
def test_behaviors_with_no_argument_are_exact(body, expected):
    behaviors = function("i32 @f()", f"{body}; ret i32 %r").behaviors()[()]
    assert behaviors.is_exact
    assert written(behaviors) == expected


def test_poison_from_a_choice_keeps_its_reason():
    program = function("i32 @f()", "%a = freeze i32 poison; %r = add nuw i32 %a, 1; ret i32 %r")
    assert "poison (line 3: unsigned overflow under nuw)" in repr(program.behaviors())


def test_ub_that_only_the_solver_finds_keeps_its_reason():
    body = "%a = xor i32 undef, 123456; %b = mul i32 %a, 6; %r = udiv i32 1, %b; ret i32 %r"
    assert "(line 4: division by zero" in repr(function("i32 @f()", body).behaviors())


def test_values_that_are_tied_together_are_not_called_exact():
    body = "%a = freeze i32 poison; %b = trunc i32 %a to i4; call void @print(i4 %b); ret i32 %a"
    assert not function("i32 @f()", body).behaviors()[()].is_exact


def test_a_wide_table_is_a_labeled_sample_but_any_input_can_be_asked_for():
    behaviors = function("i128 @f(i128 %x)", "%r = mul i128 %x, 3; ret i128 %r").behaviors()
    assert behaviors.is_sample
    assert "a sample of 12 inputs" in repr(behaviors)
    assert "narrow" in repr(behaviors)
    assert written(behaviors[10**30]) == {f"returns {3 * 10**30}"}


def test_narrowing_scales_widths_shifts_and_extremes():
    body = (
        "%a = ashr i32 %x, 31; %b = and i32 %a, 2147483647; %c = shl i32 %b, 32;"
        "%d = xor i32 %c, -2147483648; %e = lshr i32 %d, 16; %w = zext i32 %e to i64;"
        "%r = add i64 %w, -1; ret i64 %r"
    )
    narrowed = function("i64 @f(i32 %x)", body).narrow(8)
    for line in ["ashr i8 %x, 7", "and i8 %a, 127", "shl i8 %b, 8", "xor i8 %c, -128"]:
        assert line in narrowed.text
    for line in ["lshr i8 %d, 4", "zext i8 %e to i16", "add i16 %w, -1"]:
        assert line in narrowed.text


def test_whatever_comes_of_a_narrowed_program_says_so():
    narrowed = function("i32 @f(i32 %x)", "ret i32 %x").narrow()
    for output in (narrowed, narrowed.behaviors(), ukernel.check(narrowed, narrowed.apply("dce"))):
        assert "i32 to i4. This is another program" in repr(output)


def test_a_long_run_does_not_starve_the_short_ones():
    body = (
        "%small = icmp ult i32 %n, 2; br i1 %small, label %a, label %b; a:; ret i32 %n; b:;"
        "%p = sub i32 %n, 1; %x = call i32 @f(i32 %p); %q = sub i32 %n, 2;"
        "%y = call i32 @f(i32 %q); %r = add i32 %x, %y; ret i32 %r"
    )
    sets = function("i32 @f(i32 noundef %n)", body).behaviors().to_dict()["sets"]
    assert {each["input"]["n"]: each["behaviors"] for each in sets}["3"] == ["returns 2"]


def test_a_trace_that_tries_only_some_picks_claims_no_outcome():
    program = function("i32 @f(i32 %x)", "%c = add i32 %x, 1000; %r = udiv i32 1, %c; ret i32 %r")
    assert written(program.behaviors()["undef"]) == {"undefined behavior"}
    trace = program.trace("undef")
    assert trace.behavior is None
    assert "Outcome: unknown" in repr(trace)


def test_a_byte_may_count_the_iterations():
    text = """
    define i32 @f(i32 noundef %x, i8 noundef %n) {
    entry:
      br label %loop
    loop:
      %i = phi i8 [ 0, %entry ], [ %next, %loop ]
      %s = phi i32 [ %x, %entry ], [ %t, %loop ]
      %t = xor i32 %s, 5
      %next = add i8 %i, 1
      %again = icmp ne i8 %i, %n
      br i1 %again, label %loop, label %done
    done:
      ret i32 %t
    }"""
    target = text.replace("xor i32 %s, 5", "xor i32 5, %s")
    assert ukernel.check(ukernel.parse(text), ukernel.parse(target)).verdict == "refines"


def test_four_loads_through_any_pointer_may_become_one():
    loads = "\n".join(
        f"%p{n} = getelementptr inbounds i32, ptr %p, i64 {n}\n%x{n} = load i32, ptr %p{n}"
        for n in range(4)
    )
    text = f"""
    define i32 @src(ptr noundef %p) {{
      {loads}
      %a = add nsw i32 %x0, %x1
      %b = add nsw i32 %a, %x2
      %r = add nsw i32 %b, %x3
      ret i32 %r
    }}
    define i32 @tgt(ptr noundef %p) {{
      %v = load <4 x i32>, ptr %p, align 4
      %r = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %v)
      ret i32 %r
    }}"""
    assert ukernel.check(ukernel.parse(text), inputs="no-undef", effort=0.25).verdict == "refines"


def switching(order, term):
    cases = " ".join(f"i32 {k}, label %c{k}" for k in order)
    arms = "".join(
        f"c{k}:\n%m{k} = mul nsw i32 %y, {7 * k + 3}\n%r{k} = {term(k)}\nbr label %end\n"
        for k in order
    )
    incoming = "".join(f", [%r{k}, %c{k}]" for k in order)
    head = f"e:\nswitch i32 %x, label %end [{cases}]\n"
    return f"{head}{arms}end:\n%r = phi i32 [0, %e]{incoming}\nret i32 %r"


@pytest.mark.parametrize(("off_at", "verdict"), [(None, "refines"), (41, "wrong")])
def test_a_large_switch_is_decided_case_by_case(off_at, verdict):
    source = switching(range(60), lambda k: f"add nsw i32 %m{k}, {k}")
    target = switching(range(60)[::-1], lambda k: f"sub i32 %m{k}, {-k - (k == off_at)}")
    program = pair("i32 @f(i32 noundef %x, i32 noundef %y)", source, target)
    assert ukernel.check(program, engine="solve", effort=0.2).verdict == verdict
