"""What scf.for counts, and which calls UB can erase."""

import pytest

import ukernel

ENGINES = ["enumerate", "solve"]


def verdict(text, engine="auto"):
    return ukernel.check(ukernel.parse(text), engine=engine).verdict


def counting(kind):
    return ukernel.parse(f"""
    func.func @f(%from: i3, %to: i3, %step: i3) {{
      scf.for {kind} %i = %from to %to step %step : i3 {{ vector.print %i : i3 }}
      return
    }}""")


@pytest.mark.parametrize(("kind", "numbers"), [("", range(-4, 4)), ("unsigned", range(8))])
def test_a_for_loop_counts_as_pythons_range_does(kind, numbers):
    found = counting(kind).behaviors()
    for bounds in ((a, b, c) for a in numbers for b in numbers for c in numbers):
        (behavior,) = found[bounds]
        assert isinstance(behavior.ending, ukernel.UndefinedBehavior) == (bounds[2] <= 0)
        counters = range(*bounds) if bounds[2] > 0 else []
        assert [event.arguments[0] for event in behavior.events] == [
            ukernel.Number(counter % 8, 3) for counter in counters
        ]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("kind", ["", "unsigned"])
def test_a_for_loop_as_a_while_loop_does_not_wrap_either(kind, engine):
    before = counting(kind)
    assert ukernel.check(before, before.apply("unroll:twice"), engine=engine).verdict == "refines"


def test_an_unused_for_loop_is_dead_whatever_its_step():
    before = ukernel.parse("""
    func.func @f(%to: i3, %step: i3) {
      scf.for %i = %step to %to step %step : i3 {}
      return
    }""")
    after = before.apply("dce")
    assert "scf.for" not in after.text and ukernel.check(before, after).verdict == "refines"


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("declared", "called", "enclosing", "expected"),
    [
        ("willreturn", "", "", "wrong"),
        ("", "willreturn", "", "wrong"),
        ("", "", "willreturn", "wrong"),
        ("nounwind", "", "", "wrong"),
        ("willreturn", "nounwind", "", "refines"),
        ("", "willreturn", "nounwind", "refines"),
        ("nounwind", "", "willreturn", "refines"),
    ],
)
def test_ub_erases_only_a_call_that_cannot_unwind(declared, called, enclosing, expected, engine):
    text = f"""
    declare void @f() {declared}
    define void @helper() {{
      call void @f() {called}
      ret void
    }}
    define void @src() {enclosing} {{
      call void @helper()
      unreachable
    }}
    define void @tgt() {{
      unreachable
    }}"""
    assert verdict(text, engine) == expected


def pinging(name, attributes):
    return f"""
    define void @{name}() {attributes} {{
      br label %loop
    loop:
      call void @ping()
      br label %loop
    }}"""


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        (pinging("src", "willreturn"), "define void @tgt() {\nret void\n}", "wrong"),
        (pinging("src", "willreturn nounwind"), "define void @tgt() {\nret void\n}", "refines"),
        (pinging("src", "willreturn"), pinging("tgt", "willreturn"), "refines"),
        (pinging("src", "willreturn"), pinging("tgt", ""), "refines"),
        (pinging("src", ""), pinging("tgt", "willreturn"), "wrong"),
    ],
)
def test_an_endless_loop_under_willreturn_may_be_left_by_unwinding(source, target, expected):
    assert verdict(f"declare void @ping() willreturn\n{source}\n{target}") == expected
