"""A right answer is right however people write it, and an unreadable one is never wrong."""

import pytest

from ukernel.course import exercise
from ukernel.course.c_programs import RepairC
from ukernel.course.catalog import EXERCISES
from ukernel.course.defining import DefineOp
from ukernel.course.find_fault import FindInput
from ukernel.course.predict import PredictBehaviors, PredictBlocks
from ukernel.course.python_code import with_only
from ukernel.course.repair import ChooseTraits
from ukernel.course.writing import WritePass

# One answer on each line, with ¶ for a line break within it.
RIGHT = {
    "predict-phi": """
        It returns 5.
        @distance returns 5 because 2 - 7 wraps
        RETURN 0x5
        ret i4 5 ; the phi takes %up
        return 5;
        return 5 : i4
        returns 5; 0 - 11 wraps around
        5 (that's |2 - 7|)
        returns (5)
        %a = 2, %b = 7   returns 5
        Answer: **5**
        the result is 0101
        returns +5. It wraps twice.
        returns 5 — the distance
        returns: 05""",
    "predict-mask": """
        one of [0, 1, 4, 5]
        one of (0, 1, 4, 5)
        returns 0, 1, 4, or 5
        returns either 0, 1, 4 or 5
        can return 0, 1, 4 and 5
        0; 1; 4; 5
        0 | 1 | 4 | 5
        0–1, 4 to 5
        [0,1,4,5]
        - returns 0¶- returns 1¶- returns 4¶- returns 5
        1. returns 0¶2. returns 1¶3. returns 4¶4. returns 5
        returns one of {0, 1,¶ 4, 5}
        oneof{0b0000, 0b0001, 0b0100, 0b0101}
        @mask has 4 behaviors¶returns one of {0, 1, 4, 5} (4 behaviors)""",
    "predict-two-prints": """
        print(0); print(3); return¶print(2); print(1); return
        print(0); print(3); return; print(2); print(1); return
        print(0); print(3)¶print(2); print(1)
        prints 0 and 3, or prints 2 and 1
        prints 0, then prints 3, then returns¶prints 2 then 1 then returns void
        print(0) -> print(3) -> ret void¶print(2) → print(1) → ret void
        call void @print(i4 0), @print(i4 3) and returns.¶Print(2), Print(1), and then returns.
        print(0)¶print(3)¶return¶¶print(2)¶print(1)¶return""",
    "predict-written-undef": """
        any of 0, 2 or 4
        returns any of [0, 2, 4].
        undef {0, 2, 4}
        returns an undefined value in {0, 2, 4}
        Returns Any Of {4, 2, 0}""",
    "predict-half-frozen": """
        any of 0, 1 or any of 4, 5
        returns any of 0..1; returns any of 4..5
        one of {any of {0, 1}, any of {4, 5}}""",
    "predict-masked-overflow": """
        returns ☠
        ☠️
        ret i4 poison
        Poison.
        it returns a poison value
        returns ☠ poison (line 2: unsigned overflow under nuw)""",
    "predict-frozen-divisor": """
        returns 12¶returns 6¶returns 4¶undefined behavior (division by zero)
        returns −4, 6 or 4¶⚠ undefined behaviour: division by zero
        returns 4, 6 or 12 (or UB)
        UB if d = 0, otherwise returns 4, 6 or 12
        returns one of {4, 6, 12} or has undefined behavior""",
    "predict-exact-error": """
        prints 7, then aborts
        vector.print 7; abort()
        prints 7 and then traps.
        print(7), then ■ aborts (index out of bounds)""",
    "predict-unused-division": """
        print(1), then has UB
        print(1); UB
        prints 1, UB
        prints 1 and then hits undefined behavior
        print(1)¶then undefined behavior (line 5: division by zero)
        It prints 1. Then it has UB.
        first prints “1”, then UB""",
    "predict-zero-stride": """
        [4, 7]
        row = [4, 7]
        %row holds [4, 7]
        returns leaving [4, 7].
        returns with row[] = {4, 7}
        returns, row = (4, 7)""",
    "predict-lanes-in-arms": """
        9 | 6 | 9 | 6
        returns [9, 6, 9, 6]
        −7, 6, −7, 6
        returns (9 in lanes 0 and 2 | 6 in lanes 1 and 3)""",
    "predict-unspecified-remainder": """
        returns one of the even numbers
        0, 2, ..., 6
        one of 0b??0
        -4, -2, 0, 2""",
    "predict-dominators": """
        Entry, A, B and E.
        dom(e) = {entry, a, b, e}
        entry -> a -> b -> e
        ^entry ^a ^b ^e
        ['entry', 'a', 'b', 'e']
        entry, a, b, and e itself ; c and d can be avoided
        e is dominated by entry, a, b and e
        entry¶a¶b¶e  # every block dominates itself""",
    "predict-frontier": """
        DF(b) = {a, f}
        blocks a and f
        a, f ; a is the loop's header""",
    "break-signed-divisor": """
        flip = False, x = -8
        FLIP = 0 and X = 8.
        %flip = i1 false, %x = i4 −8
        {'flip': False, 'x': -0x8}
        flip is false; x is INT_MIN ; the quotient overflows
        (false, -8)
        [0, 0b1000]
        @src(false, -8)
        x == -8 && flip == false
        With %flip = false, %x = -8, the target has undefined behavior. The source returns -8.""",
    "break-reassociation": """
        a = -1, b = 7 and c = 1
        a=-1 b=7 c=1
        -1, 7 and 1
        a := 15, b := 0X7, c := 1 (b + c overflows)""",
    "break-hoisted-division": "n = d = 0",
    "break-merged-tests": """
        a = false, b = ☠
        a = 0, b = ☠ poison
        a: False¶b: Poison""",
    "break-and-by-sum": """
        x = undef: any i3, y = 0
        x = any of {0, 1}, y = 0
        x = Undefined, y = 0""",
    "break-widened-counter": """
        start = 2,147,483,647
        start = 2^31 - 1
        2**31-1
        0x7FFF_FFFF
        start = INT_MAX""",
    "break-unrelated-witness": """
        a = [1], b = [2] and c = [3, 4].
        [1], [2], [3, 4]
        a = {1}, b = (2), c = <3 4>""",
    "break-reordered-load": """
        p = &p[0], q = p + 1
        %p = &p[0] and %q = &p[1]
        &p[0], &p[1]""",
    "break-hidden-write": """
        count = 5, count after tick = 4
        @count = 5 and @count after @tick() = 4.""",
    "traits-unused-ops": """
        urem=no-effects¶shl=Pure
        urem: NoEffects, shl: no_effects and speculatable
        urem is no side effects and shl is pure.
        urem = [no effects, speculatable(nonzero-divisor)]¶shl = “pure”
        urem=no-effects urem=speculatable:nonzero-divisor shl=pure+speculatable:safe-divisor
        Changed traits: urem=no-effects, shl=pure.
        urem has no side effects¶shl has no side effects, and may always be speculated""",
    "traits-index": "index = tied + pure",
}
UNREADABLE = {
    "predict-phi": """
        five
        returns 5 or so
        returns 2 - 7
        not 11
        retruns 5
        returns
        returns 5; returns six""",
    "predict-mask": """
        returns one of {0, 1, 4, 5
        returns one of {0, 1, ?}
        0, 1, 4, …""",
    "predict-two-prints": "prnt(0), prnt(3), then returns",
    "predict-lanes-in-a-loop": "6, 6, 6",
    "predict-dominators": "entry, a, b, z",
    "break-signed-divisor": """
        x = -8
        flip = no, x = -8
        flip = false, x = -8 - flip
        flop = false, x = -8
        flip = false, x = 1 or 8
        flip = false, x = 1, x = 8
        flip = false, x = 0..15""",
    "traits-unused-ops": """
        urem=no-effects shl=puer
        urem=no-effects shl=pure+fast
        urem=no-effects+speculatable:odd-divisor shl=pure
        urem=no-effects shl=pure udiv=pure""",
    "repair-double": "define i4 @tgt(i4 %x) {¶ %r = ad i4 %x, %x¶ ret i4 %r¶}",
    "write-triple": "def triple(op, build)",
}
# Tolerance must not drop what makes an answer wrong.
WRONG = {
    "predict-phi": """
        returns 5 (or 11)
        returns 5; returns 11
        returns 5 because it wraps, or returns 11
        returns 21
        print(5), then returns 5""",
    "predict-mask": "any of 0, 1, 4 or 5",
    "predict-unused-division": "print(1)",
    "predict-unguarded-loop": "print(one of 0..2147483647), then returns",
    "predict-frontier": "none",
    "break-halving": "x = 24",
}


def cases(table):
    lines = ((id, line.strip()) for id, text in table.items() for line in text.strip().split("\n"))
    return [(id, line.replace("¶", "\n")) for id, line in lines]


@pytest.mark.parametrize(
    ("grade", "id", "answer"),
    [
        (grade, *case)
        for grade, table in (("right", RIGHT), ("unreadable", UNREADABLE), ("wrong", WRONG))
        for case in cases(table)
    ],
)
def test_what_people_write(grade, id, answer):
    feedback = exercise(id).check(answer)
    assert feedback.grade == grade, (feedback.reason, feedback.read_as)
    assert bool(feedback.read_as) == (grade != "unreadable")


def each_line(form):
    return lambda text: "\n".join(form.format(line) for line in text.split("\n"))


ANY_KIND = {
    "a final period": "{}.".format,
    "a fence": "```\n{}\n```".format,
    "backticks": "`{}`".format,
    "a comment above": "; my answer\n{}".format,
    "# comments": each_line("{}  # it's so, I think"),
    "indented": each_line("\t{}"),
    "from a word processor": lambda text: (
        "\ufeff"
        + text.replace("\n", "\r\n").replace(" -", " −").replace('("', "(“").replace('",', "”,")
    ),
}
NOT_PYTHON = {
    "; comments": each_line("{} ; that is why"),
    "// comments": each_line("{} // 1 + 1"),
    "Python's truth": lambda text: text.replace(" true", " True").replace(" false", " False"),
}
NOT_CODE = {"capitals": str.upper, "periods": each_line("{}."), "bullets": each_line("- {}")}


@pytest.mark.parametrize("id", EXERCISES)
def test_no_dress_changes_how_a_solution_is_read(id):
    task, dresses = exercise(id), dict(ANY_KIND)
    if not isinstance(task, WritePass | DefineOp | RepairC):
        dresses |= NOT_PYTHON
    if isinstance(task, PredictBehaviors | PredictBlocks | FindInput | ChooseTraits):
        dresses |= NOT_CODE
    with with_only(task.dialect):
        for name, dress in dresses.items():
            assert task._read(dress(task.answer)).read_as == task._read(task.answer).read_as, name
