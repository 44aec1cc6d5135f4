"""Graphs: what their text says, what their pictures hold, and what happens without Graphviz."""

import re
import subprocess
import sys
from textwrap import dedent
from xml.etree import ElementTree

import pytest

import ukernel
from tools import hide_programs
from ukernel.api.graphs import KINDS, explain_dominance_error
from ukernel.views.graphs import layout

LOOP = ukernel.parse("""
define i4 @f(i4 %n, i4 %x, i1 %c) {
entry:
  br label %head
head:
  %i = phi i4 [ 0, %entry ], [ %next, %latch ]
  %more = icmp ult i4 %i, %n
  br i1 %more, label %body, label %exit
body:
  %t = mul i4 %x, 2
  br i1 %c, label %then, label %latch
then:
  br label %latch
latch:
  %next = add i4 %i, %t
  br label %head
exit:
  ret i4 %i
}""")
STRUCTURED = ukernel.parse("""
func.func @g(%n: index, %c: i1) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  scf.for %i = %zero to %n step %one {
    %t = arith.muli %n, %n : index
    scf.if %c {
      vector.print %t : index
    }
  }
  scf.while : () -> () {
    scf.condition(%c)
  } do {
    scf.yield
  }
  scf.index_switch %n
  case 7 {
    scf.yield
  }
  default {
    scf.yield
  }
  return
}""")
TANGLED = ukernel.parse("""
define void @f(i1 %c) {
entry:
  br i1 %c, label %a, label %b
a:
  br label %b
b:
  br label %a
dead:
  br label %a
}""")


def words_in(svg):
    texts = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    return ["".join(text.itertext()).replace("\xa0", " ").strip() for text in texts]


def has(graph, text):
    return dedent(text).strip("\n") in str(graph)


def chain(blocks, ops=0):
    code = "".join(f"  %v{{0}}.{n} = add i8 %x, {n}\n" for n in range(ops))
    body = "".join(
        f"b{n}:\n{code.format(n)}  br i1 %c, label %b{n + 1}, label %b{n // 2 + 1}\n"
        for n in range(blocks)
    )
    return ukernel.parse(f"define void @f(i1 %c, i8 %x) {{\n{body}b{blocks}:\n  ret void\n}}")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("program", [LOOP, STRUCTURED, TANGLED], ids=["loop", "scf", "tangled"])
@pytest.mark.draws_graphs
def test_every_kind_has_a_picture_and_text(program, kind, capfd):
    for graph in program.graph(kind), program.apply("licm").graph(kind, before=program):
        assert len(words_in(graph.svg)) > 3
        assert words_in(layout.lay_out(graph.dot))
        assert 'src="data:image/svg+xml;base64,' in graph._repr_html_()
        assert f" of @{program.name}\n" in str(graph)
    assert capfd.readouterr() == ("", "")


@pytest.mark.draws_graphs
def test_the_cfg_has_the_code_and_the_conditions():
    assert has(LOOP.graph(), "body → then (true), latch (false)\n    %t = mul i4 %x, 2")
    assert {"%t = mul i4 %x, 2", "true", "false", "latch"} <= set(words_in(LOOP.graph().svg))


def test_cases_with_one_target_share_an_arrow():
    program = ukernel.parse("""define void @f(i8 %x) {
      switch i8 %x, label %a [ i8 1, label %b  i8 -2, label %b ]
      a: ret void
      b: ret void }""")
    assert has(program.graph(), "→ a (default), b (case 1, case -2)")


def test_the_trees():
    assert has(LOOP.graph("dom"), "entry\n└─ head\n   ├─ body\n   │  ├─ then\n   │  └─ latch")
    assert has(LOOP.graph("postdom"), "(end)\n└─ exit\n   └─ head\n      ├─ entry\n      └─ latch")
    assert re.search(r"then\n[ │]*frontier: latch\n", str(LOOP.graph("frontier")))
    assert has(LOOP.graph("control"), "head → body (true), latch (true), head (true)")


def test_structured_ops_are_drawn_as_the_branches_they_stand_for():
    lines = set(str(STRUCTURED.graph("dom")).split("\n"))
    assert lines >= {
        "for → body (next), after for (done)",
        "body → then (true), after if (false)",
        "after if → for",
        "while → do (true), after while (false)",
        "do → while",
        "after while → default (default), case 7 (case 7)",
    }
    assert has(STRUCTURED.graph(), "│ ┌ scf.if\n│ │ then → after if")


def test_regions_say_what_they_use_from_outside():
    assert has(STRUCTURED.graph("regions"), "┌ body (uses %n, %c from outside)")
    assert has(STRUCTURED.graph("regions"), "│  ┌ then (uses %t from outside)")


def test_loops_have_headers_and_back_edges():
    assert has(LOOP.graph("loops"), "┌ loop\n│ head (header)")
    assert has(LOOP.graph("loops"), "│ latch → head (back)")


def test_odd_control_flow_is_explained():
    assert has(TANGLED.graph("loops"), "irreducible")
    assert has(TANGLED.graph(), "dead (never reached) → a")
    assert has(TANGLED.graph("postdom"), "A loop that nothing leaves")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("program", [LOOP, STRUCTURED], ids=["loop", "scf"])
@pytest.mark.draws_graphs
def test_a_moved_op_is_marked_on_both_sides(program, kind):
    graph = program.apply("licm").graph(kind, before=program)
    assert re.findall(r"» %t = .*← (.*)", str(graph)) == ["moves to entry", "moved from body"]
    assert {"moves to entry", "moved from body"} <= set(words_in(graph.svg))


def test_a_moved_op_is_known_under_its_new_number():
    before = ukernel.parse("""define i8 @f(i8 %0, i1 %1) {
      br label %3
    3:
      %4 = phi i8 [ 0, %2 ], [ %6, %3 ]
      %5 = add i8 %0, 1
      %6 = add i8 %4, %5
      br i1 %1, label %3, label %7
    7:
      ret i8 %6
    }""")
    text = str(before.apply("licm").graph(before=before))
    assert re.findall(r"^  (\S) (%\w+)", text, re.MULTILINE) == [("»", "%5"), ("»", "%v5")]


def test_a_copy_is_not_said_to_have_moved():
    before = ukernel.parse("""declare void @print(i2)
    define void @f(i2 %t, i2 %y, i1 %more) {
    entry:
      %same = icmp eq i2 %t, %y
      br label %head
    head:
      call void @print(i2 %t)
      br i1 %more, label %test, label %done
    test:
      br i1 %same, label %done, label %head
    done:
      ret void
    }""")
    text = str(before.apply("unswitch:no-freeze,gvn").graph("dom", before=before))
    assert "+ call void @print(i2 %t)" in text
    assert "move" not in text


def test_a_rewritten_op_is_removed_and_added():
    graph = LOOP.apply("double-to-add").graph(before=LOOP)
    assert has(graph, "- %t = mul i4 %x, 2") and has(graph, "+ %t = add i4 %x, %x")
    assert has(LOOP.graph(before=LOOP), "No op has changed.")


@pytest.mark.parametrize(
    "use", ["ret i8 %y", "%p = phi i8 [ %y, %left ], [ %y, %right ]\nret i8 %p"]
)
def test_a_dominance_error_draws_the_path_that_avoids_the_definition(use):
    with pytest.raises(ukernel.InvalidProgram) as raised:
        ukernel.parse(f"""define i8 @f(i1 %c) {{
          entry: br i1 %c, label %left, label %right
          left: %y = add i8 1, 1
            br label %join
          right: br label %join
          join: {use} }}""")
    text = str(explain_dominance_error(raised.value))
    assert "entry → right → join" in text and "right → join (on the path)" in text
    assert "%y is defined here" in text and "%y is used here" in text


@pytest.mark.parametrize(
    ("ending", "expected"),
    [("return", "entry → join → then, reaches the use of %y"), ("return %c : i1", "other errors")],
)
def test_a_dominance_error_inside_a_region(ending, expected):
    with pytest.raises(ukernel.InvalidProgram) as raised:
        ukernel.parse(f"""func.func @f(%c: i1) {{
            cf.cond_br %c, ^left, ^join
          ^left:
            %y = arith.constant 1 : i8
            cf.br ^join
          ^join:
            scf.if %c {{ vector.print %y : i8 }}
            {ending}
          }}""")
    assert expected in str(explain_dominance_error(raised.value))


@pytest.mark.parametrize(
    "name", ["<b>&amp;</b>", "a]>; x [y", r"\5CN\5C", "é漢 {|}", r"q\22", "--><!--"]
)
@pytest.mark.draws_graphs
def test_names_stay_text(name):
    program = ukernel.parse(
        f'define void @"{name}"(i1 %"{name}.") {{\n br label %"{name}"\n"{name}":\n'
        f' br i1 %"{name}.", label %"{name}", label %"{name}"\n}}'
    )
    for kind in KINDS:
        assert name in words_in(program.graph(kind).svg)
        assert "<b>" not in program.graph(kind)._repr_html_()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("blocks", "ops"), [(300, 0), (60, 12), (1, 800)])
@pytest.mark.draws_graphs
def test_a_huge_graph_is_summarized(kind, blocks, ops):
    program = chain(blocks, ops)
    graph = program.graph(kind, before=program)
    html = graph._repr_html_()
    assert "<img" in html and "too large" not in html
    assert len(html.encode()) < 200_000 and len(str(graph)) < 50_000
    assert " more " in str(graph) or (blocks == 1 and kind not in ("cfg", "loops", "regions"))


@pytest.mark.draws_graphs
def test_only_the_image_depends_on_the_layout(monkeypatch):
    def stripped():
        return re.sub(r"base64,[^>]*", "", LOOP.graph("dom")._repr_html_())

    real = stripped()
    other = '<svg width="9000pt" height="1pt"></svg>'
    monkeypatch.setattr("ukernel.views.graphs.figure.lay_out", lambda dot: other)
    assert stripped() == real


@pytest.mark.draws_graphs
def test_saving(tmp_path):
    graph = LOOP.graph("dom")
    graph.save(tmp_path / "g.svg")
    graph.save(str(tmp_path / "g.dot"))
    assert "Dominator tree" in words_in((tmp_path / "g.svg").read_text(encoding="utf-8"))
    assert (tmp_path / "g.dot").read_text(encoding="utf-8") == graph.dot
    with pytest.raises(ukernel.InvalidRequest, match=r"\.svg or \.dot"):
        graph.save(tmp_path / "g.png")
    with pytest.raises(ukernel.InvalidRequest, match="cannot be written"):
        graph.save(tmp_path / "missing" / "g.svg")


def test_an_unknown_kind_gets_a_suggestion():
    with pytest.raises(ukernel.InvalidRequest, match="Did you mean postdom"):
        LOOP.graph("postdoms")


@pytest.fixture
def no_programs(monkeypatch, tmp_path):
    layout.lay_out.cache_clear()
    hide_programs(monkeypatch, tmp_path)
    yield tmp_path
    layout.lay_out.cache_clear()


def test_without_graphviz_the_text_shows(no_programs, monkeypatch):
    monkeypatch.setattr(layout, "find_spec", lambda name: None)
    html = LOOP.graph("dom")._repr_html_()
    assert "└─ head" in html and "pip install pygraphviz" in html and "<img" not in html
    with pytest.raises(ukernel.InvalidRequest, match="pip install pygraphviz"):
        LOOP.graph().save(no_programs / "g.svg")
    assert not (no_programs / "g.svg").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for dot is a shell script")
@pytest.mark.parametrize(
    ("script", "expected"), [("echo '<svg><text>mine</text></svg>'", "mine"), ("exit 1", "latch")]
)
@pytest.mark.draws_graphs
def test_dot_is_preferred_if_it_works(no_programs, script, expected):
    (no_programs / "dot").write_text(f"#!/bin/sh\n{script}\n")
    (no_programs / "dot").chmod(0o755)
    assert expected in LOOP.graph().svg


@pytest.mark.draws_graphs
def test_layout_goes_on_after_graphviz_has_died(no_programs):
    with pytest.raises(layout.NoLayout):
        layout.lay_out("digraph {")
    assert "latch" in words_in(LOOP.graph().svg)


def test_importing_ukernel_leaves_the_heavy_libraries_alone():
    heavy = {"graphviz", "pygraphviz", "IPython", "ipywidgets"}
    code = f"import sys, ukernel; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
