"""Exercises for "What the optimizer does with your C"."""

from ukernel.course.c_programs import FindUndefinedInput, NameLine, RepairC

_LATE_TEST = """
    int take_one(int *stock) {
      int left = *stock;
      if (!stock || left <= 0) return 0;
      *stock = left - 1;
      return 1;
    }"""

_CAPPED_SUM = """
    #include <limits.h>
    int add_capped(int score, int bonus) {
      int sum = score + bonus;
      if (bonus > 0 && sum < score) return INT_MAX;
      if (bonus < 0 && sum > score) return INT_MIN;
      return sum;
    }"""

EXERCISES = [
    FindUndefinedInput(
        id="c-input-padding",
        task="This rounds a size up to a multiple of 8. Find an input on which it has UB.",
        given="""
            int padded(int size) {
              if (size < 0) return -1;
              return (size + 7) / 8 * 8;
            }""",
        starter="size = ?",
        hints=[
            "Go through the three operations. Which of them can leave the range of an `int`?",
            "You may write the largest `int` as `INT_MAX`.",
        ],
        answer="size = INT_MAX - 6",
        explanation="""The sum overflows for the seven largest sizes. The test guards only one end
            of the range.""",
    ),
    NameLine(
        id="c-line-checksum",
        task="""Several lines of this program look risky. On which does its run first have UB, by
            the rules of C?""",
        given="""
            #include <stdio.h>
            int main(void) {
              unsigned char bytes[3] = {200, 100, 250};
              unsigned char *end = bytes + 3;
              unsigned char sum = bytes[0] + bytes[1];
              unsigned seed = 4000000000u + 4000000000u;
              int scaled = end[-1] * 10000000;
              int mixed = scaled ^ sum;
              if (mixed > 0) printf("%u\\n", seed);
            }""",
        starter="line ?",
        hints=[
            "Unsigned arithmetic wraps, and a pointer may point just past the end of its array.",
            "Before any arithmetic, C converts a `char` to `int`, even an unsigned one.",
        ],
        answer="line 7",
        explanation="""250 becomes an `int`, and the product does not fit in one. The IR carries
            poison on to the branch two lines later, but in C the product itself is UB.""",
    ),
    FindUndefinedInput(
        id="c-input-shared-bill",
        task="The author of this function remembered zero. Find an input on which it has UB.",
        given="""
            int per_head(int bill, int guests) {
              if (guests == 0) return 0;
              return bill / guests;
            }""",
        starter="bill = ?, guests = ?",
        hints=[
            "A division can overflow too. When is a quotient larger than its dividend?",
            "There is one more negative `int` than there are positive ones.",
        ],
        answer="bill = INT_MIN, guests = -1",
        explanation="""The quotient would be one more than the largest `int`. It is the only such
            input among 2⁶⁴, so no random test will find it.""",
    ),
    RepairC(
        id="c-repair-late-test",
        task="""`stock` is null or points to an `int`. Given null, this function is meant to return
            0.""",
        given=_LATE_TEST,
        starter=_LATE_TEST,
        hints=[
            "What has already happened by the time that the pointer is tested?",
            "`||` does not evaluate its right side if the left one is true.",
        ],
        answer="""
            int take_one(int *stock) {
              if (!stock || *stock <= 0) return 0;
              *stock -= 1;
              return 1;
            }""",
        explanation="A test protects only what comes after it.",
    ),
    RepairC(
        id="c-repair-capped-sum",
        task="""If the sum does not fit, this function is meant to return `INT_MAX` or `INT_MIN`,
            whichever is nearer.""",
        given=_CAPPED_SUM,
        starter=_CAPPED_SUM,
        hints=[
            "Decide whether the sum fits before you compute it, or compute it in a wider type.",
            "Move `bonus` to the other side of the comparison. Can that subtraction overflow?",
        ],
        answer="""
            #include <limits.h>
            int add_capped(int score, int bonus) {
              if (bonus > 0 && score > INT_MAX - bonus) return INT_MAX;
              if (bonus < 0 && score < INT_MIN - bonus) return INT_MIN;
              return score + bonus;
            }""",
        explanation="""No operation overflows now, so the optimizer has nothing to assume away.
            Adding in `long` or in `unsigned` works too, and so does `__builtin_add_overflow`.""",
    ),
]
