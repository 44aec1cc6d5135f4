import platform

from machine_code import printed_by_lli


def test_machine_code_uses_nothing_that_only_some_processors_have():
    # (1 + 2^-52)^2 - (1 + 2^-51) is 2^-104 if the two steps are fused, and else 0.
    printed = printed_by_lli("""
        @x = global double 0x3FF0000000000001
        @format = constant [3 x i8] c"%d\\00"
        declare i32 @printf(ptr, ...)
        define i32 @main() {
          %x = load volatile double, ptr @x
          %r = call double @llvm.fmuladd.f64(double %x, double %x, double 0xBFF0000000000002)
          %fused = fcmp one double %r, 0.0
          %n = zext i1 %fused to i32
          call i32 (ptr, ...) @printf(ptr @format, i32 %n)
          ret i32 0
        }""")
    # Every 64-bit Arm can fuse them. Only later x86 processors can.
    assert printed == ("0" if platform.machine() in ("x86_64", "AMD64") else "1")
