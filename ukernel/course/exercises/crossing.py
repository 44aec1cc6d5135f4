"""Exercises for "Crossing between two IRs"."""

from ukernel.course.find_fault import ExposePass, FindInput
from ukernel.course.goals import in_spirv_assembly, no_call, no_loop, without
from ukernel.course.predict import PredictBehaviors
from ukernel.course.repair import Repair
from ukernel.passes import PASSES

FROZEN = "mlir:undef=frozen"
_RATIO = """
            %bool = OpTypeBool
            %byte = OpTypeInt 8 0
            %fn = OpTypeFunction %byte %byte
            %zero = OpConstant %byte 0
            %one = OpConstant %byte 1
            %six = OpConstant %byte 6

            %tgt = OpFunction %byte None %fn
              %d = OpFunctionParameter %byte
            %entry = OpLabel{}
              OpReturnValue %q
            OpFunctionEnd"""
_ONE_USE = """
    spirv.func @f() -> i8 "None" {
      %u = spirv.Undef : i8
      %zero = spirv.Constant 0 : i8
      %r = spirv.IMul %u, %zero : i8
      spirv.ReturnValue %r : i8
    }"""

EXERCISES = [
    PredictBehaviors(
        id="predict-written-undef",
        task="What does this function return?",
        given="""
            %byte = OpTypeInt 8 0
            %fn = OpTypeFunction %byte
            %two = OpConstant %byte 2
            %u = OpUndef %byte

            %f = OpFunction %byte None %fn
            %entry = OpLabel
              %m = OpBitwiseAnd %byte %u %two
              %r = OpIAdd %byte %m %m
              OpReturnValue %r
            OpFunctionEnd""",
        semantics="llvm",
        hints=[
            "`%m` is computed from an `OpUndef`, so each use of `%m` picks afresh too.",
            "The sum picks twice from {0, 2}. Does anything here ever settle on one number?",
        ],
        answer="returns any of {0, 2, 4}",
        explanation="""Nothing freezes, so there is one behavior, and its value is still undefined.
            The 2 comes from two uses that disagree.""",
    ),
    PredictBehaviors(
        id="predict-read-undef",
        task="""Here is the last function, read into the dialect with one op for each use. What does
            it return now?""",
        given="""
            spirv.func @f() -> i8 "None" {
              %two = spirv.Constant 2 : i8
              %u = spirv.Undef : i8
              %m = spirv.BitwiseAnd %u, %two : i8
              %r = spirv.IAdd %m, %m : i8
              spirv.ReturnValue %r : i8
            }""",
        semantics=FROZEN,
        hints=[
            "The `OpUndef` had one use, so there is one `spirv.Undef`. It picks once.",
            "In each execution `%m` is a plain number, and both of its uses see that number.",
        ],
        answer="returns one of {0, 4}",
        explanation="""The 2 is gone. Reading removed a possibility, which is allowed. Writing this
            function out again would bring it back, which is not.""",
    ),
    FindInput(
        id="break-modulo-as-remainder",
        task="""Not every mismatch between IRs is about undef. A translator takes SPIR-V's `SMod`
            for LLVM's signed remainder `srem`, which SPIR-V calls `SRem`. Find an input on which
            that is wrong.""",
        given="""
            spirv.func @src(%x: i8, %n: i8) -> i8 "None" {
              %r = spirv.SMod %x, %n : i8
              spirv.ReturnValue %r : i8
            }

            spirv.func @tgt(%x: i8, %n: i8) -> i8 "None" {
              %r = spirv.SRem %x, %n : i8
              spirv.ReturnValue %r : i8
            }""",
        inputs="no-undef",
        starter="x = ?, n = ?",
        hints=[
            "Compare `%help spirv.SMod` with `%help spirv.SRem`.",
            "They differ in whose sign the remainder takes, so there must be a remainder.",
        ],
        answer="x = -1, n = 3",
        explanation="""`SMod` gives 2, with the sign of the divisor, and `SRem` gives -1. Ops that
            look alike must be compared rule by rule.""",
    ),
    ExposePass(
        id="expose-one-use",
        task="`serialize:one-use` can be defeated more simply than in this lesson.",
        given=_ONE_USE,
        semantics=FROZEN,
        suspect=PASSES["serialize:one-use"],
        goals=[no_loop(), no_call()],
        starter=_ONE_USE,
        hints=[
            "The rule counts the uses of `%u`. It counts those of no other value.",
            "What is computed from an `OpUndef` picks afresh too. Use such a value twice.",
        ],
        answer="""
            spirv.func @f() -> i8 "None" {
              %u = spirv.Undef : i8
              %n = spirv.Not %u : i8
              %r = spirv.BitwiseXor %n, %n : i8
              spirv.ReturnValue %r : i8
            }""",
        explanation="""Once it is written out, every value that derives from the undef picks at each
            use. The rule would have to cover all of them, and the results of functions too.""",
    ),
    Repair(
        id="repair-written-division",
        task="""Be the serializer of 2019. The answer cell writes this function op for op, and is
            wrong, because a division by zero is frozen only in the dialect.""",
        given="""
            spirv.func @src(%d: i8) -> i8 "None" {
              %six = spirv.Constant 6 : i8
              %q = spirv.UDiv %six, %d : i8
              spirv.ReturnValue %q : i8
            }""",
        semantics=f"division=undef {FROZEN}",
        inputs="no-poison",
        goals=[in_spirv_assembly(), without("OpFreezeKHR")],
        starter=_RATIO.format("\n              %q = OpUDiv %byte %six %d"),
        hints=[
            "Where `%d` is 0 the source returns some plain number, so the target may choose one.",
            "`%c = OpIEqual %bool %d %zero` tests, and `OpSelect %byte %c %a %b` chooses.",
        ],
        answer=_RATIO.format("""
              %c = OpIEqual %bool %d %zero
              %safe = OpSelect %byte %c %one %d
              %q = OpUDiv %byte %six %safe"""),
        explanation="""No undef is born, so none can be read twice. This is the null constant's
            trick, and now it costs a test and a select at every division.""",
    ),
]
