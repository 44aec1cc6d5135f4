"""Explorers, used through their controls."""

import html
import re

import ipywidgets as widgets
import pytest

import ukernel
from ukernel.semantics import settings

DOUBLE = ukernel.parse("""
define i4 @f(i4 %x, i1 %c) {
entry:
  br i1 %c, label %then, label %join
then:
  %unused = add i4 1, 2
  br label %join
join:
  %y = mul i4 %x, 2
  ret i4 %y
}""")
CHOICES = ukernel.parse("""
define i32 @f(i32 %x) {
  %small = freeze i2 undef
  %wide = freeze i32 poison
  %more = zext i2 %small to i32
  %sum = add i32 %wide, %more
  %all = add i32 %sum, %x
  ret i32 %all
}""")


def controls(explorer, kind):
    """Those that the learner can see."""

    def inside(widget):
        if widget.layout.display != "none":
            yield widget
            for child in getattr(widget, "children", ()):
                yield from inside(child)

    return [widget for widget in inside(explorer._widget) if isinstance(widget, kind)]


def shown(explorer):
    (view,) = controls(explorer, widgets.HTML)
    return html.unescape(re.sub(r"<[^>]*>", "", view.value))


def pick(explorer, tooltip, option, index=0):
    menus = [menu for menu in controls(explorer, widgets.Dropdown) if menu.tooltip == tooltip]
    menus[index].label = option


def click(explorer, *texts):
    for text in texts:
        (button,) = (b for b in controls(explorer, widgets.Button) if text in b.description.split())
        assert not button.disabled
        button.click()


@pytest.mark.parametrize("kind", ["passes", "steps", "dominance"])
def test_the_still_picture_is_always_the_first_state(kind):
    explorer = ukernel.explore(DOUBLE, kind, passes=["dce"])
    first, other = explorer._repr_mimebundle_(), ukernel.explore(DOUBLE, kind, passes="dce")
    assert (
        first["application/vnd.jupyter.widget-view+json"]["model_id"] == explorer._widget.model_id
    )
    before = shown(other)
    controls(other, widgets.Dropdown)[0].index += 1
    assert shown(other) != before
    for form in "text/html", "text/plain":
        assert other._repr_mimebundle_()[form] == first[form]
        assert "Run the cell" in first[form]
    assert "Run the cell" not in shown(explorer)


def test_the_verdict_follows_the_passes():
    explorer = ukernel.explore(DOUBLE)
    assert "Add a pass" in shown(explorer) and "Behaviors of @f" in shown(explorer)
    pick(explorer, "a pass", "dce")
    assert "✓ Refines" in shown(explorer)
    pick(explorer, "a pass", "double-to-add (unsound)", 1)
    assert "✗ Wrong" in shown(explorer)
    assert "dce ✓ refines → double-to-add ✗ wrong" in shown(explorer)
    pick(explorer, "a pass", "(remove)", 0)
    assert "✗ Wrong" in shown(explorer) and "%unused" not in shown(explorer)
    pick(explorer, "a pass", "cse", 0)
    assert "✓ Refines" in shown(explorer) and "has not changed" in shown(explorer)


def test_stepping_along_the_pipeline_judges_each_pass_alone():
    explorer = ukernel.explore(DOUBLE, passes="double-to-add,dce")
    assert "✗ Wrong" in shown(explorer)
    click(explorer, "◂")
    assert "✓ Refines" in shown(explorer) and "%unused" in shown(explorer)
    click(explorer, "◂")
    assert "✗ Wrong" in shown(explorer) and "%y = add i4 %x, %x" in shown(explorer)
    pick(explorer, "the step to look at", "original")
    assert "Behaviors of @f" in shown(explorer)


def test_the_verdict_follows_the_input():
    explorer = ukernel.explore(DOUBLE, passes=["double-to-add"])
    pick(explorer, "the value of %x", "3")
    assert "✓ Refines" in shown(explorer) and "given %x = 3" in shown(explorer)
    pick(explorer, "the value of %x", "undef")
    assert "✗ Wrong" in shown(explorer)


def test_picking_one_argument_keeps_the_inputs_given_for_the_others():
    explorer = ukernel.explore(DOUBLE, passes=["double-to-add"], inputs="no-undef")
    pick(explorer, "the value of %c", "true")
    assert "✓ Refines" in shown(explorer)


@pytest.mark.parametrize(
    ("section", "expected"),
    [
        ("code", "Target, after double-to-add"),
        ("behaviors", "What became of each behavior"),
        ("counterexample", "How it goes wrong"),
        ("dominator tree", "<img"),
        ("control flow", "<img"),
    ],
)
@pytest.mark.draws_graphs
def test_each_section_can_be_shown_alone_with_the_verdict(section, expected):
    explorer = ukernel.explore(DOUBLE, passes=["double-to-add"])
    pick(explorer, "what to show", section)
    assert expected in explorer._view.value and "✗ wrong" in shown(explorer)


def test_what_was_seen_is_not_checked_again(monkeypatch):
    explorer = ukernel.explore(DOUBLE, passes="dce,double-to-add")
    monkeypatch.setattr("ukernel.explorers.passes.check", None)
    click(explorer, "◂", "◂", "▸")
    assert "✗ Wrong" in shown(explorer)


def test_the_learner_makes_each_choice_and_can_go_back_on_it():
    explorer = ukernel.explore(CHOICES, "steps", inputs="x=100")
    click(explorer, "Run", "3", "Run")
    (box,) = controls(explorer, widgets.Text)
    box.value = "0x10"
    click(explorer, "Run")
    assert "Outcome: returns 119" in shown(explorer)
    click(explorer, "Back")
    assert "Outcome" not in shown(explorer)
    controls(explorer, widgets.IntSlider)[0].value = 1
    click(explorer, "1", "Run")
    assert "Waits for a choice" in shown(explorer)
    click(explorer, "Choose", "Run")
    assert "Outcome: returns 117" in shown(explorer)
    click(explorer, "Restart", "Step")
    assert "Waits for a choice among 0..3" in shown(explorer)


def test_the_execution_follows_the_input():
    explorer = ukernel.explore(DOUBLE, "steps")
    pick(explorer, "the value of %c", "true")
    click(explorer, "Run")
    assert "entry → then → join" in shown(explorer)
    pick(explorer, "the value of %c", "poison")
    assert "a branch on poison" in shown(explorer)


@pytest.mark.parametrize("typed", ["zz", "1..3", "99999999999", ""])
def test_a_bad_input_shows_in_the_explorer_until_it_is_mended(typed):
    explorer = ukernel.explore(CHOICES, "steps")
    box = controls(explorer, widgets.Text)[0]
    box.value = typed
    click(explorer, "Run")
    assert shown(explorer).count("That did not work") == 1
    box.value = "poison"
    assert "did not work" not in shown(explorer) and "%x = ☠ poison" in shown(explorer)


@pytest.mark.parametrize("typed", ["zz", "99999999999"])
def test_a_bad_choice_shows_above_the_execution(typed):
    explorer = ukernel.explore(CHOICES, "steps")
    click(explorer, "Run", "0", "Run")
    controls(explorer, widgets.Text)[1].value = typed
    assert "That did not work" in shown(explorer) and "Waits for a choice" in shown(explorer)


@pytest.mark.parametrize(
    ("error", "expected"),
    [(KeyboardInterrupt(), "Interrupted"), (KeyError("<b>"), "KeyError: '<b>'")],
)
def test_nothing_escapes_from_a_control(monkeypatch, error, expected):
    def fail(*arguments, **options):
        raise error

    explorer = ukernel.explore(DOUBLE)
    with monkeypatch.context() as patch:
        patch.setattr("ukernel.explorers.passes.check", fail)
        pick(explorer, "a pass", "dce")
    assert expected in shown(explorer)
    pick(explorer, "a pass", "cse")
    assert "✓ Refines" in shown(explorer)


def test_dominance_is_answered_with_a_reason():
    explorer = ukernel.explore(DOUBLE, "dominance")
    assert "then does not dominate join: the bold path, entry → join," in shown(explorer)
    pick(explorer, "a block", "entry")
    assert "entry dominates join" in shown(explorer) and "tree: then, join." in shown(explorer)


def test_the_algorithm_can_be_watched_to_its_end():
    explorer = ukernel.explore(DOUBLE, "dominance")
    pick(explorer, "what to explore", "Watch the algorithm")
    click(explorer, "Step", "Step")
    assert "Ruled out: then." in shown(explorer) and "{entry, join}" in shown(explorer)
    click(explorer, "Step", "Step")
    assert "A whole round changed nothing" in shown(explorer)


@pytest.mark.parametrize("kind", ["passes", "steps", "dominance"])
def test_the_smallest_program_can_be_explored(kind):
    program = ukernel.parse("func.func @f() {\n return\n}")
    text = shown(ukernel.explore(program, kind, passes=["dce"]))
    assert {"passes": "Refines", "steps": "at the start", "dominance": "itself"}[kind] in text


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (["define"], {}, "use ukernel.parse"),
        ([DOUBLE, "step"], {}, "Did you mean steps"),
        ([DOUBLE], {"passes": ["lcim"]}, "Did you mean licm"),
        ([DOUBLE], {"passes": 3}, "no pass called 3"),
        ([DOUBLE, "steps"], {"inputs": "z=1"}, "no argument %z"),
    ],
)
def test_a_bad_request_is_refused_at_once(arguments, options, message):
    with pytest.raises(ukernel.InvalidRequest, match=message):
        ukernel.explore(*arguments, **options)


BRANCH = ukernel.parse("""
define i2 @f(i1 %c) {
entry:
  br i1 %c, label %yes, label %no
yes:
  ret i2 1
no:
  ret i2 0
}""")
SUNK = ukernel.parse("""
declare i4 @lane_id()
declare i4 @subgroup_add(i4) convergent

define i4 @f(i4 noundef %x) {
entry:
  %id = call i4 @lane_id()
  %sum = call i4 @subgroup_add(i4 1)
  %low = icmp ult i4 %id, %x
  br i1 %low, label %use, label %done
use:
  ret i4 %sum
done:
  ret i4 0
}""")


def picker(explorer, tooltip):
    return next(menu for menu in controls(explorer, widgets.Dropdown) if menu.tooltip == tooltip)


@pytest.mark.parametrize(
    ("program", "kind"), [(BRANCH, "passes"), (BRANCH, "steps"), (SUNK, "lanes")]
)
def test_an_explorer_offers_each_setting(program, kind):
    explorer = ukernel.explore(program, kind, passes="dce")
    for setting, choices in settings.CHOICES.items():
        for choice, words in list(choices.items())[1:]:
            pick(explorer, "the semantics", f"{setting}={choice}")
            assert words in shown(explorer)


def test_settings_add_to_those_given_and_to_each_other():
    explorer = ukernel.explore(BRANCH, passes="dce", semantics="target:shift=undef")
    pick(explorer, "the semantics", "branch=either")
    pick(explorer, "one more setting", "undef=zero")
    for words in ("an oversized shift gives undef", "goes either way", "an undef is zero"):
        assert words in shown(explorer)
    pick(explorer, "one more setting", "and…")
    pick(explorer, "the semantics", "llvm")
    assert not re.search("oversized|either way|is zero", shown(explorer))


def test_the_lanes_explorer_shows_a_faulty_input_until_one_is_picked():
    explorer = ukernel.explore(SUNK, "lanes", passes="sink:no-rule")
    faulty = ukernel.check(SUNK, SUNK.apply("sink:no-rule")).counterexample.input["x"]
    assert faulty != 0 and picker(explorer, "the value of %x").value == str(int(faulty))
    assert f"Who meets, with %x = {int(faulty)}" in shown(explorer)
    pick(explorer, "the value of %x", "0")
    assert "Who meets, with %x = 0" in shown(explorer) and "you picked" in shown(explorer)


def test_the_lanes_explorer_claims_no_rule_for_a_pass_that_consults_none():
    explorer = ukernel.explore(SUNK, "lanes", passes="dce")
    assert "The rule:" not in shown(explorer) and "dce consults none" in shown(explorer)
    assert picker(explorer, "the rule that the pass obeys").disabled
    pick(explorer, "the pass", "sink")
    assert "The rule:" in shown(explorer)
    assert not picker(explorer, "the rule that the pass obeys").disabled


def test_the_stepper_stops_at_ops_whose_results_are_never_used():
    program = ukernel.parse("""
    define i4 @f() {
    entry:
      %cell = alloca i4
      store i4 5, ptr %cell
      %loaded = load i4, ptr %cell
      %sum = add i4 %loaded, 1
      %safe = freeze i1 poison
      br label %next
    next:
      %phi = phi i4 [ %sum, %entry ]
      %same = bitcast i4 %phi to i4
      ret i4 0
    }""")
    program.trace()
    explorer = ukernel.explore(program, "steps")
    click(explorer, *["Step"] * 5)
    assert "Waits for a choice" in shown(explorer)
    click(explorer, "true", "Run")
    for line in ("ptr %cell5", "%loaded, 16", "%entry ]6", "to i46", "after 9 steps"):
        assert line in shown(explorer)
    assert program.trace().behavior is not None
