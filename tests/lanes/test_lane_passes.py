"""Uniformity against executions, and passes against the rules for convergent ops."""

import re
from collections import defaultdict

import pytest

import ukernel
from lane_programs import DECLARATIONS, as_llvm, as_mlir, random_graph, random_tree

KINDS = {
    "graph": lambda seed, rare=0: as_llvm(random_graph(seed, rare), "i4 noundef %x"),
    "tree": lambda seed, rare=0: as_mlir(random_tree(seed, rare), "%x: i4 {llvm.noundef}"),
}
GUARDED = ["sink", "hoist", "unroll", "unroll:twice", "unswitch", "thread-jumps"]
OTHERS = ["cse,gvn,licm,dce", "branch-to-select,merge-blocks,sccp,simplify-cfg"]
FEW = {"inputs": "x=1,6,11", "semantics": "lanes=3", "engine": "enumerate"}


def small_programs(kind, seeds):
    texts = ((seed, KINDS[kind](seed)) for seed in seeds)
    silent = ((seed, re.sub(r".*call (void )?@print.*\n", "", text)) for seed, text in texts)
    return [(seed, ukernel.parse(text)) for seed, text in silent if text.count("\n") < 45]


@pytest.mark.parametrize("kind", KINDS)
def test_a_uniform_value_is_the_same_in_lanes_that_are_together(kind):
    uniform = 0
    for seed in range(20):
        program = ukernel.parse(KINDS[kind](seed))
        divergent, seen = program.uniformity().divergent, defaultdict(set)
        for moment in program.trace(seed % 16, semantics="lanes=4")._record.moments[1:]:
            for value, datum in moment.values.items():
                if repr(value) not in divergent:
                    seen[moment.round, value].add(datum)
        assert all(len(data) == 1 for data in seen.values()), seed
        uniform += len(seen)
    assert uniform > 50


@pytest.mark.parametrize("kind", KINDS)
def test_passes_are_sound_by_default(kind):
    fired = set()
    for seed, program in small_programs(kind, range(25)):
        before = program.apply("licm") if seed % 2 else program
        for name in GUARDED + OTHERS:
            after = before.apply(name)
            if any(remark.done for remark in after.remarks[len(before.remarks) :]):
                assert ukernel.check(before, after, **FEW).verdict == "refines", (seed, name)
                fired.add(name)
    assert len(fired) >= 4


@pytest.mark.parametrize("kind", KINDS)
def test_the_engines_agree(kind):
    verdicts = set()
    for seed, before in small_programs(kind, range(12)):
        mutant = re.sub(r"(= call i4 @subgroup_)add", r"\1umax", before.text)
        mutant = mutant.replace("subgroup_reduce add", "subgroup_reduce maxui")
        after = ukernel.parse(mutant).apply("hoist:no-rule,sink:no-rule")
        ours = ukernel.check(before, after, **FEW).verdict
        assert ukernel.check(before, after, **FEW | {"engine": "solve"}).verdict == ours, seed
        verdicts.add(ours)
    assert verdicts >= {"wrong", "refines"}


def function(body, arguments="i4 noundef %x, i1 noundef %c", more=""):
    start = "entry:\n%id = call i4 @lane_id()\n%low = icmp ult i4 %id, 2"
    return ukernel.parse(f"{DECLARATIONS}{more}\ndefine i4 @f({arguments}) {{\n{start}\n{body}\n}}")


SUM = "%s = call i4 @subgroup_add(i4 %id)"
SINK = f"{SUM}\nbr i1 ON, label %a, label %b\na:\nret i4 %s\nb:\nret i4 0"
HOIST = f"br i1 ON, label %a, label %b\na:\n{SUM}\nret i4 %s\nb:\nret i4 0"
LOOP = f"""br label %loop\nloop:\n%i = phi i4 [0, %entry], [%next, %latch]\n{SUM}
br i1 ON, label %a, label %latch\na:\ncall void @print(i4 %s)\nbr label %latch
latch:\n%next = add i4 %i, 1\n%go = icmp ult i4 %next, 2\nbr i1 %go, label %loop, label %end
end:\nret i4 %s"""
# The block that is copied has no convergent op, but it is where the lanes met again.
THREAD = f"""br i1 ON, label %a, label %join\na:\nbr label %join
join:\n%k = phi i1 [true, %a], [%c, %entry]\nbr i1 %k, label %b, label %end
b:\n{SUM}\nret i4 %s\nend:\nret i4 0"""


@pytest.mark.parametrize(
    ("name", "body"),
    [("sink", SINK), ("hoist", HOIST), ("unswitch", LOOP), ("thread-jumps", THREAD)],
)
def test_only_the_divergent_case_is_harmful_and_declined(name, body):
    uniform, divergent = function(body.replace("ON", "%c")), function(body.replace("ON", "%low"))
    assert uniform.apply(name) == uniform.apply(f"{name}:no-rule") != uniform.apply("inline")
    assert ukernel.check(uniform, uniform.apply(name)).verdict == "refines"
    assert ukernel.check(divergent, divergent.apply(f"{name}:no-rule")).verdict == "wrong"
    kept = divergent.apply(name)
    assert kept.text == divergent.apply("inline").text
    assert any("is convergent" in remark.text for remark in kept.remarks)
    assert uniform.apply(f"{name}:control-equivalent").text == uniform.apply("inline").text


def test_a_frozen_condition_is_divergent():
    guarded = LOOP.replace("br i1 ON", "br i1 %go.on, label %test, label %latch\ntest:\nbr i1 %c")
    guarded = guarded.replace(SUM, f"{SUM}\n%go.on = icmp ugt i4 %i, %x")
    program = function(guarded, "i4 noundef %x, i1 %c")
    assert ukernel.check(program, program.apply("unswitch:no-rule")).verdict == "wrong"
    assert ukernel.check(program, program.apply("unswitch")).verdict == "refines"


def test_the_arguments_of_a_callee_are_divergent():
    helper = f"define i4 @g(i4 %id, i1 noundef %c) {{\n{SINK.replace('ON', '%c')}\n}}"
    program = function("%r = call i4 @g(i4 %id, i1 %low)\nret i4 %r", more=helper)
    assert "%c" in program["g"].uniformity().divergent
    for name in ("sink", "inline", "inline,sink"):
        assert ukernel.check(program, program.apply(name)).verdict == "refines"


def test_a_counter_is_divergent_once_lanes_leave_at_different_times():
    body = """br label %loop\nloop:\n%i = phi i4 [0, %entry], [%next, %loop]\n%next = add i4 %i, 1
    %go = icmp ult i4 %i, %id\nbr i1 %go, label %loop, label %end\nend:\nret i4 RESULT"""
    assert "%i" not in function(body.replace("RESULT", "0")).uniformity().divergent
    assert "%i" in function(body.replace("RESULT", "%i")).uniformity().divergent


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("merge-blocks", f"""br i1 %low, label %a, label %b\na:\n{SUM}\nret i4 %s
            b:\n{SUM.replace("%s", "%t")}\nret i4 %t"""),
        ("simplify-cfg", f"""br i1 %low, label %a, label %b\na:\nbr i1 true, label %b, label %end
            b:\n{SUM}\nret i4 %s\nend:\nret i4 0"""),
        ("cse,gvn", f"{SUM.replace('%s', '%t')}\n" + HOIST.replace("ON", "%low")),
        ("branch-to-select", f"""br i1 %low, label %a, label %b\na:\n{SUM}\nbr label %b
            b:\n%r = phi i4 [%s, %a], [0, %entry]\nret i4 %r"""),
    ],
)  # fmt: skip
def test_other_passes_keep_the_same_lanes_together(name, body):
    program = function(body)
    assert ukernel.check(program, program.apply(name)).verdict == "refines"


def test_the_table_sets_each_rule_against_the_truth():
    rows = {
        f"{name}, {kind}": (function(body.replace("ON", on)), name)
        for name, body in (("sink", SINK), ("hoist", HOIST))
        for kind, on in (("uniform", "%c"), ("divergent", "%low"))
    }
    loop = function(LOOP.replace("ON", "%c"))
    for unrolled in ("unroll", loop.apply("unroll")):
        table = ukernel.convergence_table(rows | {"unroll": (loop, unrolled)})
        assert {
            rule: (table.forbids_harmless(rule), table.allows_harmful(rule))
            for rule in ("control-equivalent", "no-new-dependence", "no-speculation", "uniform")
        } == {
            "control-equivalent": (["sink, uniform", "hoist, uniform", "unroll"], []),
            "no-new-dependence": (["sink, uniform"], ["hoist, divergent"]),
            "no-speculation": (["sink, uniform", "hoist, uniform"], []),
            "uniform": ([], []),
        }
    assert "too lax" in repr(table) and "too strict" in table._repr_html_()


def test_the_picture_shows_who_meets_before_and_after():
    before = function(SINK.replace("ON", "%low"))
    rows = repr(ukernel.draw_lanes(before, before.apply("sink:no-rule"))).splitlines()
    assert [row.split("@subgroup_add")[1].split() for row in rows if "@subgroup_add" in row] == [
        ["[0", "→", "6]", "[1", "→", "6]", "[2", "→", "6]", "[3", "→", "6]"],
        ["[0", "→", "1]", "[1", "→", "1]", "·", "·"],
    ]


def test_the_explorer_follows_its_menus():
    explorer = ukernel.explore(function(HOIST.replace("ON", "%low")), "lanes", passes="hoist")
    assert "Refines" in explorer._view.value and "is convergent" in explorer._view.value
    explorer._rule.value = "no-new-dependence"
    assert "Wrong" in explorer._view.value
    explorer._lanes.value = 2
    assert "Refines" in explorer._view.value and "lane 2" not in explorer._view.value


@pytest.mark.parametrize(
    ("use", "complaint"),
    [
        (lambda p: p.apply("sink:no-rul"), "Did you mean sink:no-rule"),
        (lambda p: ukernel.convergence_table({"a": 3}), "a transformation is"),
        (lambda p: ukernel.convergence_table({"a": (p, "sink")}).objection("a", "b"), "has no b"),
        (lambda p: ukernel.draw_lanes(ukernel.parse("define void @f() {\nret void\n}")), "no lane"),
    ],
)
def test_a_mistaken_request_is_explained(use, complaint):
    with pytest.raises(ukernel.InvalidRequest, match=complaint):
        use(function(SINK.replace("ON", "%c")))
