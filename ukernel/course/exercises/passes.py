"""Exercises for "Write a pass, break a pass", up to its gallery."""

from ukernel.course import suspects
from ukernel.course.find_fault import ExposePass
from ukernel.course.goals import nothing_invariant_in_loops, only
from ukernel.course.writing import WritePass

_TIMES_FOUR = """
    define i4 @f(i4 %x) {
      %r = mul i4 %x, 4
      ret i4 %r
    }"""
_NEXT_IS_GREATER = """
    define i1 @f(i4 %x) {
      %next = add nsw i4 %x, 1
      %r = icmp sgt i4 %next, %x
      ret i1 %r
    }"""
_USED_IN_ONE_ARM = """
    declare void @print(i2)

    define void @f(i1 noundef %c, i2 %x) {
    entry:
      %v = mul i2 %x, 3
      br i1 %c, label %use, label %done
    use:
      call void @print(i2 %v)
      br label %done
    done:
      ret void
    }"""


def _loop(name: str, body: str) -> str:
    """A function that prints the %v of `body`, %n times."""
    return f"""
    define void @{name}(i2 noundef %n, i2 %x) {{
    entry:
      br label %head
    head:
      %i = phi i2 [ 0, %entry ], [ %next, %body ]
      %go = icmp ult i2 %i, %n
      br i1 %go, label %body, label %done
    body:
      {body}
      call void @print(i2 %v)
      %next = add i2 %i, 1
      br label %head
    done:
      ret void
    }}"""


def _one_op(name: str, op: str, type: str, constant: int) -> str:
    return f"""
    define {type} @{name}({type} %x) {{
      %r = {op} {type} %x, {constant}
      ret {type} %r
    }}"""


_PRINT = "\n    declare void @print(i2)\n"

EXERCISES = [
    WritePass(
        id="write-remainder-mask",
        task="Write a rewrite that turns an unsigned remainder by a power of two into an `and`.",
        given="""
            define i4 @rests(i4 %x, i4 %y) {
              %a = urem i4 %x, 4
              %b = urem i4 %y, 8
              %r = add i4 %a, %b
              ret i4 %r
            }""",
        goals=[only("and", "add", "freeze")],
        hidden="".join(
            _one_op(f"by_{k}", "urem", type, k)
            for type, k in (("i2", 1), ("i3", 2), ("i5", 16), ("i8", 128), ("i32", 1024))
        ),
        traps="""
            define i4 @by_three(i4 %x) {
              %r = urem i4 %x, 3
              ret i4 %r
            }
            define i4 @by_six(i4 %x) {
              %r = urem i4 %x, 6
              ret i4 %r
            }
            define i4 @signed(i4 %x) {
              %r = srem i4 %x, 4
              ret i4 %r
            }"""
        + "".join(_one_op(f"by_{k}", "urem", "i8", k) for k in (12, 24, 48, 96, 192)),
        starter="""
            @ukernel.rewrite
            def mask(op, build):
                match op:
                    case Op("urem", (x, Constant(k))):
                        return None""",
        hints=[
            "The remainder by 4 is the two low bits. `return build.and_(x, 3)` keeps those.",
            """A case can have a condition, and a power of two has one bit set:
            `case Op("urem", (x, Constant(k))) if k.bit_count() == 1:`""",
        ],
        answer="""
            @ukernel.rewrite
            def mask(op, build):
                match op:
                    case Op("urem", (x, Constant(k))) if k.bit_count() == 1:
                        return build.and_(x, k - 1)""",
        explanation="The `and` uses `x` once and makes no poison, so numbers are the whole story.",
    ),
    WritePass(
        id="write-triple",
        task="Write a rewrite for a machine with no multiplier, which gets rid of `x * 3`.",
        given="""
            define i4 @triple(i4 noundef %x) {
              %r = mul i4 %x, 3
              ret i4 %r
            }""",
        goals=[only("add", "sub", "shl", "freeze")],
        hidden=_one_op("narrowest", "mul", "i2", 3)
        + _one_op("promised", "mul nsw nuw", "i5", 3)
        + _one_op("wider", "mul", "i8", 3),
        traps="""
            define i4 @shifted(i4 %x) {
              %high = shl i4 %x, 3
              %r = mul i4 %high, 3
              ret i4 %r
            }
            define i4 @partly_undefined() {
              %bit = and i4 undef, 1
              %r = mul i4 %bit, 3
              ret i4 %r
            }
            define i2 @narrow(i2 noundef %x) {
              %r = mul i2 %x, 3
              ret i2 %r
            }
            define i4 @wraps(i4 noundef %x) {
              %r = mul i4 %x, 3
              ret i4 %r
            }""",
        starter="""
            @ukernel.rewrite
            def triple(op, build):
                match op:
                    case Op("mul", (x, Constant(3))):
                        return None""",
        hints=[
            """Three times `x` is twice `x`, plus `x`: `return build.add(build.shl(x, 1), x)`. How
            many times does that use `x`?""",
            """The `x` of the task is never undef, but that of another program may be. After
            `x = build.freeze(x)`, every use sees the same number.""",
        ],
        answer="""
            @ukernel.rewrite
            def triple(op, build):
                match op:
                    case Op("mul", (x, Constant(3))):
                        frozen = build.freeze(x)
                        return build.add(build.shl(frozen, 1), frozen)""",
        explanation="The rewrite adds a use of `x`, so it must freeze `x` first.",
    ),
    WritePass(
        id="write-licm",
        task="""Write LICM. `value in loop` asks whether a value is defined inside a loop, and
            `function.move(op, before=loop.entrance)` hoists an op.""",
        given=_PRINT + _loop("squares", "%square = mul i2 %x, %x\n      %v = xor i2 %square, 1"),
        goals=[nothing_invariant_in_loops()],
        hidden=_PRINT
        + _loop(
            "chain", "%a = add i2 %x, 1\n%b = and i2 %a, %n\n%c = shl i2 %b, 1\n%v = or i2 %c, %i"
        )
        + _loop("choice", "%c = icmp slt i2 %x, 0\n%v = select i1 %c, i2 %n, i2 1")
        + _loop("harmless_division", "%v = udiv i2 %x, 2"),
        traps=_PRINT
        + "@cell = global i2 0\n"
        + _loop("reloads", "%v = load i2, ptr @cell\nstore i2 %i, ptr @cell")
        + _loop("stores", "store i2 1, ptr @cell\n%v = add i2 %i, 1")
        + _loop("divides", "%v = udiv i2 1, %x")
        + _loop("signed_rest", "%v = srem i2 %x, -1")
        + _loop("prints", "call void @print(i2 %x)\n      %v = mul i2 %i, %x"),
        starter="""
            @ukernel.function_pass
            def hoist(function):
                for loop in function.loops:
                    for op in loop.ops:
                        pass""",
        hints=[
            "An op is invariant if `not any(value in loop for value in op.operands)`.",
            """The loop may run zero times. It is safe to run an op early if
            `function.has_no_effects(op) and function.is_speculatable(op)`.""",
        ],
        answer="""
            @ukernel.function_pass
            def hoist(function):
                for loop in function.loops:
                    for op in loop.ops:
                        is_safe = function.has_no_effects(op) and function.is_speculatable(op)
                        if is_safe and not any(value in loop for value in op.operands):
                            function.move(op, before=loop.entrance)""",
        explanation="Once an op has left the loop, those that use it may be invariant in turn.",
    ),
    ExposePass(
        id="expose-shifts",
        task="A pass turns products, quotients and remainders by powers of two into cheaper ops.",
        given=_TIMES_FOUR,
        suspect=suspects.shifts,
        starter=_TIMES_FOUR,
        hints=[
            "Try each op that the pass might know, the signed ones too.",
            "A division rounds toward zero. Which way does a shift round a negative number?",
        ],
        answer=_TIMES_FOUR.replace("mul", "sdiv"),
        explanation="The pass turns `sdiv` into `ashr`, which rounds down and not toward zero.",
    ),
    ExposePass(
        id="expose-comparisons",
        task="A pass folds `x + k > x` to true, if it believes that the sum cannot wrap.",
        given=_NEXT_IS_GREATER,
        suspect=suspects.comparisons,
        starter=_NEXT_IS_GREATER,
        hints=[
            "Find out what makes the pass fire: change the constant, the flag and the comparison.",
            "There are two ways to wrap, and two ways to be greater.",
        ],
        answer=_NEXT_IS_GREATER.replace("nsw", "nuw"),
        explanation="The pass accepts any flag. But `sgt` needs `nsw`, and `ugt` needs `nuw`.",
    ),
    ExposePass(
        id="expose-sinking",
        task="A pass moves an op with no side effects down to its only user, in another block.",
        given=_USED_IN_ONE_ARM,
        suspect=suspects.sinking,
        starter=_USED_IN_ONE_ARM,
        hints=[
            "Running an op later, or less often, is safe. Can this pass make it run more often?",
            "Which op has no side effects, and yet may give another result each time that it runs?",
        ],
        answer="""
            declare void @print(i2)

            define void @f(i2 %x) {
            entry:
              %v = freeze i2 %x
              br label %loop
            loop:
              %first = phi i1 [ true, %entry ], [ false, %loop ]
              call void @print(i2 %v)
              br i1 %first, label %loop, label %done
            done:
              ret void
            }""",
        explanation="A `freeze` that sinks into a loop picks anew on each trip: it is duplicated.",
    ),
]
