"""Cells for the tests of the kernel and of the browser."""

DOUBLE = """\
define i4 @f(i4 %x) {
  %r = mul i4 %x, 2
  ret i4 %r
}
"""
PAIR = DOUBLE.replace("@f", "@src") + DOUBLE.replace("@f", "@tgt").replace(
    "mul i4 %x, 2", "add i4 %x, %x"
)
MLIR = """\
func.func @m(%x: i4) -> i4 {
  %r = arith.addi %x, %x : i4
  return %r : i4
}
"""
SPIRV = """\
%bool = OpTypeBool
%fn = OpTypeFunction %bool %bool
%s = OpFunction %bool None %fn
%x = OpFunctionParameter %bool
%entry = OpLabel
OpReturnValue %x
OpFunctionEnd
"""
# It would count for hours.
ENDLESS_WORK = """\
%%ir --effort 1000000 --engine enumerate
define i64 @count() {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 0
  br i1 %done, label %exit, label %loop
exit:
  ret i64 %i
}
"""

# The kernel and the highlighter must agree on these.
IR_CELLS = [
    SPIRV,
    DOUBLE,
    MLIR,
    "; a comment\n" + DOUBLE,
    "// a comment\nmodule {\n}",
    'source_filename = "a.c"\n' + DOUBLE,
    "%inputs x=1\n" + DOUBLE + "%opt dce",
    "define i8 @f(i8 %x {",
    "defin i8 @f() {\n  ret i8 0\n}",
    "%check = add i8 1, 2",
    "%a, %b = arith.addui_extended %x, %y : i8, i1",
]
PYTHON_CELLS = [
    "x = 1",
    f'program = ukernel.parse("""\n{DOUBLE}""")',
    f"text = '''\n{MLIR}'''\n%opt dce",
    f'broken = ukernel.parse("""\n{DOUBLE}"""',
    f'unclosed = """\n{DOUBLE}',
    "program.functions\n%show",
    "for i8 in range(3)\n    print(i8)",
    "%time x = 1",
    "%%time\nx = 1",
    "def define(x):\n    return x",
]
# Z3 would need hours to prove it.
TWO_QUOTIENTS = """\
define i32 @src(i32 noundef %x, i32 noundef %y, i32 noundef %z) {
  %a = udiv i32 %x, %y
  %r = udiv i32 %a, %z
  ret i32 %r
}
define i32 @tgt(i32 noundef %x, i32 noundef %y, i32 noundef %z) {
  %a = udiv i32 %x, %z
  %r = udiv i32 %a, %y
  ret i32 %r
}
"""
