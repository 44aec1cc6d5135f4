"""Exercises for "A pointer is more than an address"."""

from ukernel.course.diffs import after, before, both
from ukernel.course.find_fault import FindInput
from ukernel.course.goals import at_most_one, straight_line
from ukernel.course.predict import PredictBehaviors
from ukernel.course.repair import Repair

_FORWARDED_STORES = """
    define i8 @tgt(ptr noundef %p, ptr noundef %q) {
      store i8 3, ptr %p
      store i8 4, ptr %q
  -   %sum = add i8 3, 4
  +   %a = load i8, ptr %p
  +   %sum = add i8 %a, 4
      ret i8 %sum
    }"""

EXERCISES = [
    PredictBehaviors(
        id="predict-past-the-end",
        task="The `freeze` makes `%i` one of 0 to 3. List everything that `@look` can do.",
        given="""
            define i8 @look() {
              %row = alloca [2 x i8]
              %next = alloca i8
              store [2 x i8] [i8 4, i8 5], ptr %row
              store i8 6, ptr %next
              %pick = freeze i2 undef
              %i = zext i2 %pick to i64
              %at = getelementptr i8, ptr %row, i64 %i
              %v = load i8, ptr %at
              ret i8 %v
            }""",
        hints=[
            "Which object does `%at` belong to? Does that depend on `%i`?",
            "Two of the four picks stay inside `%row`. The others have the same fate.",
        ],
        answer="returns 4, returns 5, or undefined behavior",
        explanation="""`%at` belongs to `%row` whatever `%i` is. So the 6 is out of its reach, even
            if `%next` happens to lie right behind `%row`.""",
    ),
    FindInput(
        id="break-reordered-load",
        task="""A pass has moved a load above a store. Find a caller for which that is wrong. Write
            a pointer as `&p[0]` or `&q[1]`. Here `p[]` holds 1, 2 and so on.""",
        given=both("""
            define i8 @src(ptr noundef %p, ptr noundef %q) {
              %second = getelementptr i8, ptr %p, i64 1
          +   %v = load i8, ptr %second
              store i8 0, ptr %q
          -   %v = load i8, ptr %second
              ret i8 %v
            }"""),
        starter="p = &p[0], q = ?",
        hints=[
            "The order matters only if the store changes what the load reads.",
            "`%q` need not point into `q[]`, nor be equal to `%p`.",
        ],
        answer="p = &p[0], q = &p[1]",
        explanation="""Two pointers that differ may still lead to overlapping accesses. So a test
            for `%p != %q` would not have saved this pass.""",
    ),
    FindInput(
        id="break-hidden-write",
        task="""`@tick` is given no pointer, so a pass has dropped the second load. Play the caller
            and the callee: say what `@count` holds at first, and what the call leaves in it.""",
        given="""
            @count = global i8 0
            declare void @tick()

            define i1 @src() {
              %before = load i8, ptr @count, !noundef !{}
              call void @tick()
              %after = load i8, ptr @count
              %fell = icmp ult i8 %after, %before
              ret i1 %fell
            }

            define i1 @tgt() {
              call void @tick()
              ret i1 false
            }""",
        starter="@count = ?, @count after tick#1 = ?",
        hints=[
            "Any function can name a global variable.",
            "Not every change will do. When does the source return true?",
        ],
        answer="@count = 5, @count after tick#1 = 4",
        explanation="""A global has escaped before the function starts. Only an attribute on
            `@tick`, such as `memory(argmem: readwrite)`, would keep the callee away from it.""",
    ),
    Repair(
        id="repair-forwarded-stores",
        task="A pass has replaced both loads by what was stored. It went one load too far.",
        given="""
            define i8 @src(ptr noundef %p, ptr noundef %q) {
              store i8 3, ptr %p
              store i8 4, ptr %q
              %a = load i8, ptr %p
              %b = load i8, ptr %q
              %sum = add i8 %a, %b
              ret i8 %sum
            }""",
        goals=[at_most_one("load")],
        starter=before(_FORWARDED_STORES),
        hints=[
            "Between which store and its load can something else write?",
            "Adding `noalias` is no way out: the target may not ask more of its callers.",
        ],
        answer=after(_FORWARDED_STORES),
        explanation="""Nothing writes between the store to `%q` and its load. The store to `%q`
            does stand between the other two, and may hit the same byte.""",
    ),
    Repair(
        id="repair-added-store",
        task="""To get rid of the branch, a pass writes the old value back when there is nothing to
            store. Find another way.""",
        given="""
            define void @src(i1 noundef %found, ptr noundef %out) {
            entry:
              br i1 %found, label %yes, label %done
            yes:
              store i8 1, ptr %out
              br label %done
            done:
              ret void
            }""",
        goals=[straight_line()],
        starter="""
            define void @tgt(i1 noundef %found, ptr noundef %out) {
              %old = load i8, ptr %out
              %new = select i1 %found, i8 1, i8 %old
              store i8 %new, ptr %out
              ret void
            }""",
        hints=[
            "When `%found` is false, the target must not touch `%out` at all.",
            "A `select` can choose between pointers. Which memory can nobody else see?",
        ],
        answer="""
            define void @tgt(i1 noundef %found, ptr noundef %out) {
              %spare = alloca i8
              %where = select i1 %found, ptr %out, ptr %spare
              store i8 1, ptr %where
              ret void
            }""",
        explanation="""The store always runs, but an unwanted one goes to a local that never
            escapes. No caller and no other thread can tell.""",
    ),
]
