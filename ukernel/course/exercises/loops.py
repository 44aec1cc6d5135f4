"""Exercises for "Testing, bounding, proving"."""

from ukernel.course.diffs import after, before, both
from ukernel.course.find_fault import FindInput
from ukernel.course.goals import DIVISIONS, outside_loops
from ukernel.course.predict import PredictBehaviors
from ukernel.course.repair import Repair

_HOISTED_SHARE = """
    define i32 @src(i32 noundef %n, i32 noundef %total) {
    entry:
  +   %share = udiv i32 %total, %n
      br label %head
    head:
      %i = phi i32 [ 0, %entry ], [ %next, %body ]
      %sum = phi i32 [ 0, %entry ], [ %more, %body ]
      %go = icmp ult i32 %i, %n
      br i1 %go, label %body, label %done
    body:
  -   %share = udiv i32 %total, %n
      %more = add i32 %sum, %share
      %next = add i32 %i, 1
      br label %head
    done:
      ret i32 %sum
    }"""

EXERCISES = [
    PredictBehaviors(
        id="predict-unguarded-loop",
        task="""This was `for (i = 0; i < n; i++) print(i)`, until a pass moved the test to the
            bottom. What does it do when `%n` is 0?""",
        given="""
            declare void @print(i32)

            define void @count(i32 noundef %n) {
            entry:
              br label %loop
            loop:
              %i = phi i32 [ 0, %entry ], [ %next, %loop ]
              call void @print(i32 %i)
              %next = add nsw i32 %i, 1
              %more = icmp slt i32 %next, %n
              br i1 %more, label %loop, label %done
            done:
              ret void
            }""",
        input="n=0",
        starter="?, then returns",
        hints=[
            "Follow it from `entry`. When is `%n` first looked at?",
            "The body comes before the test.",
        ],
        answer="print(0), then returns",
        explanation="""The body runs once before any test. A rotated loop needs a copy of the test
            in front of it, or else the proof fails at the entry.""",
    ),
    FindInput(
        id="break-narrow-tally",
        task="""A pass keeps this tally in an `i8`. Every test up to 200 passes. Find an `%n` on
            which it is wrong.""",
        given=both("""
            define i32 @src(i32 noundef %n) {
            entry:
              br label %loop
            loop:
              %i = phi i32 [ 0, %entry ], [ %next, %loop ]
          +   %tally = phi i8 [ 0, %entry ], [ %higher, %loop ]
          +   %higher = add i8 %tally, 1
              %next = add nsw i32 %i, 1
              %more = icmp slt i32 %next, %n
              br i1 %more, label %loop, label %done
            done:
          -   ret i32 %next
          +   %r = zext i8 %higher to i32
          +   ret i32 %r
            }"""),
        inputs="n=0..5000",
        starter="n = ?",
        hints=[
            "The pass relies on `%i` being `%tally`, zero-extended. Which trip breaks that?",
            "An `i8` holds 0 to 255.",
        ],
        answer="n = 256",
        explanation="The relation holds on entry, and 255 trips keep it. The next wraps the tally.",
    ),
    FindInput(
        id="break-widened-counter",
        task="""A pass has widened a counter that has no `nsw`. The loop has only two trips, so no
            bound on the trips hides this fault. Find it.""",
        given="""
            declare void @print(i64)

            define void @src(i32 noundef %start) {
            entry:
              br label %loop
            loop:
              %i = phi i32 [ %start, %entry ], [ %next, %loop ]
              %wide = sext i32 %i to i64
              call void @print(i64 %wide)
              %next = add i32 %i, 1
              %more = icmp eq i32 %i, %start
              br i1 %more, label %loop, label %done
            done:
              ret void
            }

            define void @tgt(i32 noundef %start) {
            entry:
              %first = sext i32 %start to i64
              br label %loop
            loop:
              %wide = phi i64 [ %first, %entry ], [ %next, %loop ]
              call void @print(i64 %wide)
              %next = add i64 %wide, 1
              %more = icmp eq i64 %wide, %first
              br i1 %more, label %loop, label %done
            done:
              ret void
            }""",
        starter="start = ?",
        hints=[
            "The relation would say that `%wide` is `%i`, sign-extended.",
            "For which `%i` does adding 1 at 32 bits differ from adding 1 at 64 bits?",
        ],
        answer="start = 2147483647",
        explanation="""The source wraps to the most negative number, and the target counts on. With
            `nsw` the source would print poison there, which allows anything.""",
    ),
    Repair(
        id="repair-hoisted-share",
        task="A pass has hoisted a division to where it runs even if the loop does not.",
        given=before(_HOISTED_SHARE),
        goals=[outside_loops(*DIVISIONS)],
        starter=after(_HOISTED_SHARE),
        hints=[
            "The step is fine. It is the entry that fails: for which `%n`?",
            "Test `%n` once before the division, and keep the loop so that the two can be paired.",
        ],
        answer="""
            define i32 @tgt(i32 noundef %n, i32 noundef %total) {
            entry:
              %any = icmp ne i32 %n, 0
              br i1 %any, label %ahead, label %none
            none:
              ret i32 0
            ahead:
              %share = udiv i32 %total, %n
              br label %head
            head:
              %i = phi i32 [ 0, %ahead ], [ %next, %body ]
              %sum = phi i32 [ 0, %ahead ], [ %more, %body ]
              %go = icmp ult i32 %i, %n
              br i1 %go, label %body, label %done
            body:
              %more = add i32 %sum, %share
              %next = add i32 %i, 1
              br label %head
            done:
              ret i32 %sum
            }""",
        explanation="""Behind the guard the source is sure to divide too. Induction proves the rest
            for every trip count.""",
    ),
]
