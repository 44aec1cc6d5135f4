"""What each control-flow pass makes of a few programs, to the letter."""

import pytest

import ukernel

# A pass, a title, a program, and what the pass prints for it.
EXAMPLES = [
    (
        "simplify-cfg",
        "constant branch and empty blocks",
        """\
define i4 @f(i4 %x, i1 %c) {
entry:
  br i1 true, label %test, label %dead
dead:
  br label %test
test:
  %y = phi i4 [ %x, %entry ], [ 0, %dead ]
  br i1 %c, label %left, label %right
left:
  br label %join
right:
  br label %join
join:
  %r = phi i4 [ %y, %left ], [ 1, %right ]
  ret i4 %r
}
""",
        """\
define i4 @f(i4 %x, i1 %c) {
entry:
  br i1 %c, label %join, label %right
right:
  br label %join
join:
  %r = phi i4 [ 1, %right ], [ %x, %entry ]
  ret i4 %r
}
""",
    ),
    (
        "simplify-cfg",
        "constant scf.if and an endless loop",
        """\
func.func @f(%x: i4, %c: i1) -> i4 {
  %no = arith.constant false
  %r = scf.if %no -> (i4) {
    scf.yield %x : i4
  } else {
    %twice = arith.addi %x, %x : i4
    scf.yield %twice : i4
  }
  cf.cond_br %c, ^ping, ^done
^ping:
  cf.br ^pong
^pong:
  cf.br ^ping
^done:
  return %r : i4
}
""",
        """\
func.func @f(%x: i4, %c: i1) -> i4 {
  %no = arith.constant false
  %twice = arith.addi %x, %x : i4
  cf.cond_br %c, ^pong, ^done
^pong:
  cf.br ^pong
^done:
  return %twice : i4
}
""",
    ),
    (
        "branch-to-select",
        "triangle",
        """\
define i4 @f(i4 %x, i1 %c) {
entry:
  br i1 %c, label %then, label %join
then:
  %half = udiv i4 %x, 2
  br label %join
join:
  %r = phi i4 [ %half, %then ], [ %x, %entry ]
  ret i4 %r
}
""",
        """\
define i4 @f(i4 %x, i1 %c) {
entry:
  %half = udiv i4 %x, 2
  %r = select i1 %c, i4 %half, i4 %x
  ret i4 %r
}
""",
    ),
    (
        "branch-to-select",
        "only the safe scf.if",
        """\
func.func @f(%x: i4, %c: i1) -> i4 {
  %r = scf.if %c -> (i4) {
    %square = arith.muli %x, %x overflow<nsw> : i4
    scf.yield %square : i4
  } else {
    scf.yield %x : i4
  }
  %s = scf.if %c -> (i4) {
    %q = arith.divui %r, %x : i4
    scf.yield %q : i4
  } else {
    scf.yield %r : i4
  }
  return %s : i4
}
""",
        """\
func.func @f(%x: i4, %c: i1) -> i4 {
  %square = arith.muli %x, %x overflow<nsw> : i4
  %r = arith.select %c, %square, %x : i4
  %s = scf.if %c -> (i4) {
    %q = arith.divui %r, %x : i4
    scf.yield %q : i4
  } else {
    scf.yield %r : i4
  }
  return %s : i4
}
""",
    ),
    (
        "select-to-branch",
        "diamond",
        """\
define i4 @f(i4 %x, i1 %c) {
entry:
  %r = select i1 %c, i4 %x, i4 0
  ret i4 %r
}
""",
        """\
define i4 @f(i4 %x, i1 %c) {
entry:
  %c.fr = freeze i1 %c
  br i1 %c.fr, label %r.true, label %r.false
r.true:
  br label %r.join
r.false:
  br label %r.join
r.join:
  %r = phi i4 [ %x, %r.true ], [ 0, %r.false ]
  ret i4 %r
}
""",
    ),
    (
        "select-to-branch",
        "scf.if",
        """\
func.func @f(%x: i4, %y: i4, %c: i1) -> i4 {
  %r = arith.select %c, %x, %y : i4
  return %r : i4
}
""",
        """\
func.func @f(%x: i4, %y: i4, %c: i1) -> i4 {
  %c.fr = llvm.freeze %c : i1
  %r = scf.if %c.fr -> (i4) {
    scf.yield %x : i4
  } else {
    scf.yield %y : i4
  }
  return %r : i4
}
""",
    ),
    (
        "thread-jumps",
        "constant phi",
        """\
define i4 @f(i4 %x, i1 %c) {
entry:
  br i1 %c, label %known, label %test
known:
  br label %test
test:
  %n = phi i4 [ 0, %known ], [ %x, %entry ]
  %next = add i4 %n, 1
  %zero = icmp eq i4 %n, 0
  br i1 %zero, label %yes, label %no
yes:
  ret i4 %next
no:
  ret i4 7
}
""",
        """\
define i4 @f(i4 %x, i1 %c) {
entry:
  br i1 %c, label %known, label %test
known:
  br label %test.from.known
test:
  %next = add i4 %x, 1
  %zero = icmp eq i4 %x, 0
  br i1 %zero, label %yes, label %no
test.from.known:
  %next.from.known = add i4 0, 1
  %zero.from.known = icmp eq i4 0, 0
  br label %yes
yes:
  %next.merged = phi i4 [ %next, %test ], [ %next.from.known, %test.from.known ]
  ret i4 %next.merged
no:
  ret i4 7
}
""",
    ),
    (
        "thread-jumps",
        "the same condition again",
        """\
func.func @f(%x: i4, %c: i1) {
  cf.cond_br %c, ^first, ^test
^first:
  vector.print %x : i4
  cf.br ^test
^test:
  cf.cond_br %c, ^second, ^done
^second:
  vector.print %c : i1
  cf.br ^done
^done:
  return
}
""",
        """\
func.func @f(%x: i4, %c: i1) {
  cf.cond_br %c, ^first, ^test.from.entry
^first:
  vector.print %x : i4
  cf.br ^test
^test:
  cf.br ^second
^test.from.entry:
  cf.br ^done
^second:
  vector.print %c : i1
  cf.br ^done
^done:
  return
}
""",
    ),
    (
        "merge-blocks",
        "flags and constants",
        """\
define i4 @f(i4 %x, i1 %c) {
entry:
  br i1 %c, label %left, label %right
left:
  %a = add nuw nsw i4 %x, 1
  ret i4 %a
right:
  %b = add nuw i4 %x, 2
  ret i4 %b
}
""",
        """\
define i4 @f(i4 %x, i1 %c) {
entry:
  br i1 %c, label %left, label %right
left:
  %v0 = phi i4 [ 1, %entry ], [ 2, %right ]
  %a = add nuw i4 %x, %v0
  ret i4 %a
right:
  br label %left
}
""",
    ),
    (
        "merge-blocks",
        "block arguments",
        """\
func.func @f(%x: i4, %y: i4, %c: i1) -> i4 {
  cf.cond_br %c, ^left, ^right
^left:
  %a = arith.muli %x, %x overflow<nsw> : i4
  return %a : i4
^right:
  %b = arith.muli %y, %y : i4
  return %b : i4
}
""",
        """\
func.func @f(%x: i4, %y: i4, %c: i1) -> i4 {
  cf.cond_br %c, ^left(%x : i4), ^left(%y : i4)
^left(%x.merged: i4):
  %a = arith.muli %x.merged, %x.merged : i4
  return %a : i4
}
""",
    ),
    (
        "inline",
        "a loop that may run forever",
        """\
define i4 @wait(i4 noundef %n) {
entry:
  br label %spin
spin:
  %zero = icmp eq i4 %n, 0
  br i1 %zero, label %spin, label %done
done:
  ret i4 %n
}

define i4 @f(i4 %x) mustprogress {
entry:
  %r = call i4 @wait(i4 %x)
  ret i4 %r
}
""",
        """\
define i4 @wait(i4 noundef %n) {
entry:
  br label %spin
spin:
  %zero = icmp eq i4 %n, 0
  br i1 %zero, label %spin, label %done
done:
  ret i4 %n
}

define i4 @f(i4 %x) {
entry:
  br label %spin.wait
spin.wait:
  %zero.wait = icmp eq i4 %x, 0
  br i1 %zero.wait, label %spin.wait, label %done.wait
done.wait:
  ret i4 %x
}
""",
    ),
    (
        "inline",
        "inside a region",
        """\
func.func @square(%n: i4) -> i4 {
  %product = arith.muli %n, %n : i4
  return %product : i4
}

func.func @f(%x: i4, %c: i1) {
  scf.if %c {
    %r = func.call @square(%x) : (i4) -> i4
    vector.print %r : i4
  }
  return
}
""",
        """\
func.func @square(%n: i4) -> i4 {
  %product = arith.muli %n, %n : i4
  return %product : i4
}

func.func @f(%x: i4, %c: i1) {
  scf.if %c {
    %product.square = arith.muli %x, %x : i4
    vector.print %product.square : i4
  }
  return
}
""",
    ),
    (
        "unswitch",
        "blocks",
        """\
define i2 @f(i2 %n, i1 %c) {
entry:
  br label %loop
loop:
  %i = phi i2 [ 0, %entry ], [ %next, %body ]
  %more = icmp ult i2 %i, %n
  br i1 %more, label %body, label %done
body:
  %next = add i2 %i, 1
  br i1 %c, label %loop, label %done
done:
  ret i2 %i
}
""",
        """\
define i2 @f(i2 %n, i1 %c) {
entry:
  %c.fr = freeze i1 %c
  br i1 %c.fr, label %loop, label %loop.false
loop:
  %i = phi i2 [ 0, %entry ], [ %next, %body ]
  %more = icmp ult i2 %i, %n
  br i1 %more, label %body, label %done
body:
  %next = add i2 %i, 1
  br label %loop
loop.false:
  %more.false = icmp ult i2 0, %n
  br i1 %more.false, label %body.false, label %done
body.false:
  %next.false = add i2 0, 1
  br label %done
done:
  %i.merged = phi i2 [ %i, %loop ], [ 0, %loop.false ], [ 0, %body.false ]
  ret i2 %i.merged
}
""",
    ),
    (
        "unswitch",
        "scf.for",
        """\
func.func @f(%from: i2, %to: i2, %c: i1) {
  %one = arith.constant 1 : i2
  scf.for %i = %from to %to step %one : i2 {
    scf.if %c {
      vector.print %i : i2
    }
  }
  return
}
""",
        """\
func.func @f(%from: i2, %to: i2, %c: i1) {
  %one = arith.constant 1 : i2
  %c.fr = llvm.freeze %c : i1
  scf.if %c.fr {
    scf.for %i.true = %from to %to step %one : i2 {
      vector.print %i.true : i2
    }
  } else {
    scf.for %i.false = %from to %to step %one : i2 {
    }
  }
  return
}
""",
    ),
    (
        "unroll",
        "blocks",
        """\
define i4 @f(i4 %x) {
entry:
  br label %loop
loop:
  %i = phi i4 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i4 [ %x, %entry ], [ %total, %loop ]
  %total = add i4 %sum, %i
  %next = add i4 %i, 1
  %more = icmp ult i4 %next, 2
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  ret i4 %total
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.mustprogress"}
""",
        """\
define i4 @f(i4 %x) {
entry:
  %total = add i4 %x, 0
  %next = add i4 0, 1
  %more = icmp ult i4 %next, 2
  %total.1 = add i4 %total, %next
  %next.1 = add i4 %next, 1
  %more.1 = icmp ult i4 %next.1, 2
  br label %done
done:
  ret i4 %total.1
}
""",
    ),
    (
        "unroll",
        "scf.for",
        """\
func.func @f(%x: i4) -> i4 {
  %one = arith.constant 1 : i4
  %two = arith.constant 2 : i4
  %five = arith.constant 5 : i4
  %r = scf.for %i = %one to %five step %two iter_args(%sum = %x) -> (i4) : i4 {
    %total = arith.addi %sum, %i : i4
    scf.yield %total : i4
  }
  return %r : i4
}
""",
        """\
func.func @f(%x: i4) -> i4 {
  %one = arith.constant 1 : i4
  %two = arith.constant 2 : i4
  %five = arith.constant 5 : i4
  %i.0 = arith.constant 1 : i4
  %total.0 = arith.addi %x, %i.0 : i4
  %i.1 = arith.constant 3 : i4
  %total.1 = arith.addi %total.0, %i.1 : i4
  return %total.1 : i4
}
""",
    ),
    (
        "unroll:twice",
        "blocks",
        """\
define i4 @f(i4 %n) {
entry:
  br label %loop
loop:
  %i = phi i4 [ 0, %entry ], [ %next, %loop ]
  %next = add i4 %i, 1
  %more = icmp ult i4 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i4 %next
}
""",
        """\
define i4 @f(i4 %n) {
entry:
  br label %loop
loop:
  %i = phi i4 [ 0, %entry ], [ %next.1, %loop.1 ]
  %next = add i4 %i, 1
  %more = icmp ult i4 %next, %n
  br i1 %more, label %loop.1, label %done
loop.1:
  %next.1 = add i4 %next, 1
  %more.1 = icmp ult i4 %next.1, %n
  br i1 %more.1, label %loop, label %done
done:
  %next.merged = phi i4 [ %next, %loop ], [ %next.1, %loop.1 ]
  ret i4 %next.merged
}
""",
    ),
    (
        "unroll:twice",
        "scf.for",
        """\
func.func @f(%from: i2, %to: i2, %step: i2) {
  scf.for %i = %from to %to step %step : i2 {
    vector.print %i : i2
  }
  return
}
""",
        """\
func.func @f(%from: i2, %to: i2, %step: i2) {
  %i.largest = arith.constant 1 : i2
  %i.room = arith.subi %i.largest, %step : i2
  %i.end = scf.while (%i.now = %from) : (i2) -> i2 {
    %i.more = arith.cmpi slt, %i.now, %to : i2
    %i.more.last, %i.now.last = scf.if %i.more -> (i1, i2) {
      vector.print %i.now : i2
      %i.clamped.1 = arith.minsi %i.now, %i.room : i2
      %i.next.1 = arith.addi %i.clamped.1, %step : i2
      %i.more.1 = arith.cmpi slt, %i.next.1, %to : i2
      scf.yield %i.more.1, %i.next.1 : i1, i2
    } else {
      %false = arith.constant false
      scf.yield %false, %i.now : i1, i2
    }
    scf.condition(%i.more.last) %i.now.last : i2
  } do {
  ^bb0(%i: i2):
    vector.print %i : i2
    %i.clamped = arith.minsi %i, %i.room : i2
    %i.next = arith.addi %i.clamped, %step : i2
    scf.yield %i.next : i2
  }
  return
}
""",
    ),
]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [pytest.param(name, *texts, id=f"{name}, {title}") for name, title, *texts in EXAMPLES],
)
def test_a_pass_prints_this_and_refines(name, text, expected):
    before = ukernel.parse(text)
    after = before.apply(name)
    assert after.text == expected
    assert ukernel.check(before, after).verdict == "refines"


@pytest.mark.parametrize("language", ["LLVM IR", "MLIR"])
@pytest.mark.parametrize(
    "option", ["unswitch:no-freeze", "select-to-branch:no-freeze", "merge-blocks:keep-flags"]
)
def test_an_unsound_option_is_wrong_where_its_pass_is_right(option, language):
    programs = [ukernel.parse(text) for name, _, text, _ in EXAMPLES if option.startswith(name)]
    (before,) = (program for program in programs if program.language == language)
    assert ukernel.check(before, before.apply(option)).verdict == "wrong"
