"""What the views say, and that no program can make them misbehave."""

import pytest

import ukernel
from product.programs import function, pair
from ukernel.inputs.notation import Notation
from ukernel.semantics.numbers import Numbers


def squeezed(view):
    return [" ".join(line.split()) for line in repr(view).split("\n")]


@pytest.mark.parametrize(
    ("members", "signed", "words"),
    [
        ([3], False, "3"),
        ([0, 1, 2, 3, 7], False, "0..3, 7"),
        ([254, 255, 0, 1], True, "-2..1"),
        (range(1, 256, 2), False, "the odd numbers"),
        (range(0, 256, 8), False, "the multiples of 8"),
        (range(0, 256, 5), False, "0, 5, 10, …, 255"),
        ([n for n in range(256) if n & 0b10010 == 2], False, "0b???0??1?"),
        ([n * n for n in range(16)], False, "0, 1, 4, 9, 16, … (16 numbers)"),
    ],
)
def test_a_set_of_numbers_is_written_briefly(members, signed, words):
    assert Notation(signed).numbers(Numbers.of(8, members)) == words


def test_inputs_with_equal_behaviors_are_grouped():
    body = "%s = add nuw i8 %x, 200; %c = icmp eq i8 %s, 0; ret i1 %c"
    lines = squeezed(function("i1 @f(i8 %x)", body).behaviors())
    assert "%x = 0..55 returns false" in lines
    assert "%x = 56..255, undef returns poison (line 2: unsigned overflow under nuw)" in lines


def test_two_small_arguments_make_a_grid():
    program = function("i2 @f(i2 noundef %x, i2 %y)", "%r = udiv exact i2 %x, %y; ret i2 %r")
    lines = squeezed(program.behaviors())
    assert "%x \\ %y 0 1 2 3 poison undef" in lines
    assert "2 UB 2 1 ☠ UB UB" in lines


@pytest.mark.parametrize("arguments", ["i8 %x", "i8 %x, i8 %y"])
def test_bytes_make_a_picture(arguments):
    program = function(f"i8 @f({arguments})", "%r = sdiv i8 100, %x; ret i8 %r")
    assert 'src="data:image/svg+xml;base64,' in program.behaviors()._repr_html_()


def test_the_sets_are_aligned_as_kept_narrowed_removed_and_added():
    head = "%v = freeze i2 undef; %c = icmp eq i2 %v, 0; br i1 %c, label %a, label %b; a:;"
    source = f"{head} call void @print(i4 undef); ret i2 0; b:; %r = or i2 %v, 2; ret i2 %r"
    target = f"{head} call void @print(i4 7); ret i2 0; b:; %r = and i2 %v, 2; ret i2 %r"
    lines = squeezed(ukernel.check(pair("i2 @f()", source, target)))
    assert "returns 2 kept the same" in lines
    assert "print(any i4), then returns 0 narrowed print(7), then returns 0" in lines
    assert "returns 3 removed" in lines
    assert "added returns 0" in lines


def test_a_kept_behavior_is_explained_by_the_source():
    report = ukernel.check(pair("i2 @f()", "%r = udiv i2 1, 0; ret i2 %r", "unreachable"))
    assert "undefined behavior (line 2: division by zero) kept the same" in squeezed(report)


def test_refines_says_why():
    report = ukernel.check(pair("i4 @f()", "ret i4 poison", "ret i4 1"))
    assert "Nothing is added: poison allows any value." in squeezed(report)


def test_the_story_tells_picks_poison_ub_and_the_path():
    target = (
        "%dead = mul i4 %y, 3; %s = add nuw i4 %x, undef; %c = icmp eq i4 %s, 0;"
        "br label %next; next:; br i1 %c, label %end, label %end; end:; ret void"
    )
    program = pair("void @f(i4 noundef %x, i4 noundef %y)", "ret void", target)
    lines = squeezed(ukernel.check(program, inputs="x=9").counterexample)
    assert lines[0] == "How it goes wrong, with %x = 9, %y = 0 (any number will do)"
    assert "5 %dead = mul i4 %y, 3 (never used)" in lines
    assert "6 ! %s = add nuw i4 %x, undef poison (born here: unsigned overflow under nuw)" in lines
    assert "↳ picking undef as 7" in lines
    assert "10 ! br i1 %c, label %end, label %end UB (a branch on poison)" in lines
    assert "Path: 0 → next" in lines


def test_constants_and_phis_are_shown_as_written():
    phi = "%p = phi i4 [ 12, %a ], [ -4, %0 ]"
    body = f"br i1 true, label %a, label %b; a:; br label %b; b:; {phi}; ret i4 %p"
    assert phi in function("i4 @f()", body).apply("dce").text


def test_the_tree_forks_at_each_choice():
    program = function("i4 @f()", "%c = freeze i1 undef; %r = zext i1 %c to i4; ret i4 %r")
    assert repr(program.trace().tree()).split("\n")[1:] == [
        "start",
        "├─ %c = false",
        "│  └─ returns 0",
        "└─ %c = true",
        "   └─ returns 1",
    ]


def test_a_wide_fork_is_summarized():
    program = function("i32 @f()", "%r = freeze i32 undef; ret i32 %r")
    assert "… 4,294,967,292 more choices" in repr(program.trace().tree())


HOSTILE_LLVM = """
declare void @"<script>p"(i4)
define i4 @"<script>f"(i4 %"<script>x") {
  call void @"<script>p"(i4 %"<script>x")
  %"\\1B[2J<script>" = mul i4 %"<script>x", 2
  ret i4 %"\\1B[2J<script>"
}
"""
HOSTILE_MLIR = """
func.func @f(%c: i1, %x: i4) {
  cf.assert %c, "\\"><script>\\1B[2J"
  return
}
"""


@pytest.mark.parametrize("text", [HOSTILE_LLVM, HOSTILE_MLIR])
def test_a_programs_text_stays_text(text):
    program = ukernel.parse(text)
    input = dict.fromkeys(next(iter(program.behaviors())), 0)
    trace = program.trace(input)
    report = ukernel.check(program, program.apply("double-to-add"))
    for view in (program, program.behaviors(), trace, trace.tree(), report):
        assert "&lt;script&gt;" in view._repr_html_()
        assert "<script" not in view._repr_html_()
        assert "\x1b" not in repr(view)


def test_no_view_of_a_large_program_is_large():
    chain = "; ".join(
        f"%v{n + 1} = mul i4 %v{n}, 2; call void @print(i4 %v{n})" for n in range(400)
    )
    program = function("i4 @f(i4 %v0, i4 %y)", f"{chain}; ret i4 %v400")
    report = ukernel.check(program, program.apply("double-to-add"))
    for view in (program, program.behaviors(), program.trace((1, 1)), report):
        html = view._repr_html_()
        assert len(html.encode()) < 200_000
        assert "too large to show" not in html


def test_a_diff_marks_the_ops_that_moved_and_not_the_branch_that_they_passed():
    arm = "%a = add i4 %x, 1; %b = mul i4 %a, 3; %c = xor i4 %b, 5; ret i4 %c"
    program = function(
        "i4 @f(i1 %g, i4 %x)", f"br i1 %g, label %y, label %n; y:; {arm}; n:; ret i4 0"
    )
    lines = [line.split() for line in squeezed(ukernel.check(program, program.apply("hoist")))]
    assert [words[2] for words in lines if words[1:2] == ["+"]] == ["%a", "%b", "%c"]


def dimmed(trace):
    return [int(line.split()[0]) for line in squeezed(trace) if " · " in line]


def test_an_op_that_nothing_uses_has_run_all_the_same():
    body = "%a = add i2 %x, 1; %b = add i2 %a, 1; %q = udiv i2 1, %x; %c = add i2 %x, 2; ret i2 %q"
    program = function("i2 @f(i2 %x)", body)
    assert dimmed(program.trace(1)) == []
    assert "3 %b = add i2 %a, 1 (never used)" in squeezed(program.trace(1))
    assert dimmed(program.trace(0)) == [5, 6]


@pytest.mark.parametrize(("trips", "lines"), [(0, [5, 6, 7]), (1, []), (2, []), (3, [9])])
def test_the_end_of_a_region_runs_if_an_execution_gets_through_it(trips, lines):
    program = ukernel.parse("""func.func @f(%n: i3) -> i3 {
      %zero = arith.constant 0 : i3
      %one = arith.constant 1 : i3
      %r = scf.for %i = %zero to %n step %one iter_args(%v = %one) -> i3 : i3 {
        func.call @below_two(%i) : (i3) -> ()
        %unused = arith.addi %i, %i : i3
        scf.yield %v : i3
      }
      return %r : i3
    }
    func.func @below_two(%x: i3) {
      %two = arith.constant 2 : i3
      %ok = arith.cmpi ult, %x, %two : i3
      cf.assert %ok, "too many"
      return
    }""")
    assert dimmed(program.trace(trips)) == lines
    early = ukernel.parse(program.text.replace("constant 2", "constant 0"))
    assert dimmed(early.trace(1)) == [6, 7, 9, 15]


def test_a_table_of_very_many_behaviors_shows_a_sample():
    source = ukernel.parse("%u = and i6 undef, %x\n%f = freeze i6 %u\n%r = add i6 %f, %y")
    target = ukernel.parse("%f = freeze i6 %x\n%u = and i6 %f, 0\n%r = add i6 %u, %y")
    report = ukernel.check(source, target)
    assert report.verdict == "refines" and "on a sample of" in repr(report)
