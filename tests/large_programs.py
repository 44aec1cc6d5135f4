"""Programs that grow in one direction. Each function takes the size."""


def rows(pattern, count, joint="\n"):
    """In the pattern, N counts from 1 and P is the number before."""
    return joint.join(
        pattern.replace("‹N›", str(n)).replace("‹P›", str(n - 1)) for n in range(1, count + 1)
    )


def llvm(body):
    return f"define i2 @f(i2 %v0, i1 %c) {{\nb0:\n{body}\n}}\n"


def mlir(body):
    return f"func.func @f(%v0: i2, %c: i1) -> i2 {{\n{body}\n}}\n"


def spirv(body):
    return (
        "%int = OpTypeInt 8 0\n%bool = OpTypeBool\n%fn = OpTypeFunction %int %int %bool\n"
        "%f = OpFunction %int None %fn\n%v0 = OpFunctionParameter %int\n"
        f"%c = OpFunctionParameter %bool\n%b0 = OpLabel\n{body}\nOpFunctionEnd\n"
    )


def long_block(n):
    return llvm(rows("%v‹N› = add i2 %v‹P›, 1", n) + f"\nret i2 %v{n}")


def one_line(n):
    return long_block(n).replace("\n", " ")


def pasted(n):
    quoted = long_block(n).replace("\n", "\n>\xa0").replace("add", "a\u200bdd")
    return rows("Title ‹N›", n) + f"\n```\n> {quoted}\n```"


def bare(n):
    return rows("%v‹N› = add i2 %v‹P›, 1", n)


def many_blocks(n):
    return llvm(rows("br label %b‹N›\nb‹N›:", n) + "\nret i2 %v0")


def diamonds(n):
    diamond = (
        "br i1 %c, label %t‹N›, label %b‹N›\nt‹N›:\nbr label %b‹N›\n"
        "b‹N›:\n%v‹N› = phi i2 [%v‹P›, %b‹P›], [1, %t‹N›]"
    )
    return llvm(rows(diamond, n) + f"\nret i2 %v{n}")


def many_exits(n):
    ladder = rows("br i1 %c, label %b‹N›, label %end\nb‹N›:", n)
    return llvm(f"{ladder}\nret i2 0\nend:\n%r = phi i2 {rows('[1, %b‹P›]', n, ', ')}\nret i2 %r")


def many_back_edges(n):
    ladder = rows("br i1 %c, label %c‹N›, label %c0\nc‹N›:", n)
    return llvm(f"br label %c0\nc0:\n{ladder}\nret i2 0")


def nested_loops(n):
    latches = (f"br i1 %c, label %e{k}, label %b{k}\ne{k}:" for k in range(n, 0, -1))
    return llvm(rows("br label %b‹N›\nb‹N›:", n) + "\n" + "\n".join(latches) + "\nret i2 0")


def many_phis(n):
    return llvm("br label %b1\nb1:\n" + rows("%v‹N› = phi i2 [%v0, %b0]", n) + f"\nret i2 %v{n}")


def many_cases(n):
    cases, ends = rows("i32 ‹N›, label %b‹N›", n), rows("b‹N›:\nret i2 1", n)
    return llvm(f"%w = zext i2 %v0 to i32\nswitch i32 %w, label %b1 [{cases}]\n{ends}")


def many_functions(n):
    return rows("define internal i2 @g‹N›(i2 %x) {\nret i2 %x\n}", n) + "\n" + llvm("ret i2 0")


def chain_of_calls(n):
    link = "define internal i2 @g‹N›(i2 %x) {\n%r = call i2 @g‹P›(i2 %x)\nret i2 %r\n}"
    last = "define internal i2 @g0(i2 %x) {\nret i2 %x\n}\n"
    return last + rows(link, n) + "\n" + llvm(f"%r = call i2 @g{n}(i2 %v0)\nret i2 %r")


def many_arguments(n):
    return f"define i2 @f({rows('i2 %v‹N›', n, ', ')}) {{\nret i2 %v1\n}}"


def chain_of_globals(n):
    chain = "@g0 = global ptr null\n" + rows("@g‹N› = global ptr @g‹P›", n)
    return chain + "\n" + llvm(f"%p = load ptr, ptr @g{n}\nret i2 0")


def chain_of_addresses(n):
    steps = rows("%p‹N› = getelementptr i8, ptr %p‹P›, i64 0", n)
    return llvm(f"%p0 = alloca i2\n{steps}\nstore i2 1, ptr %p{n}\nret i2 0")


def much_metadata(n):
    body = rows("%v‹N› = add i2 %v‹P›, 1, !dbg !‹N›", n) + "\nret i2 0"
    return llvm(body) + "!0 = !{}\n" + rows("!‹N› = !DILocation(line: ‹N›, scope: !‹P›)", n)


def long_string(n):
    return f'@s = constant [{9 * n} x i8] c"{"123456789" * n}"\n' + llvm("ret i2 0")


def mlir_long_block(n):
    return mlir(rows("%v‹N› = arith.addi %v‹P›, %v0 : i2", n) + f"\nreturn %v{n} : i2")


def mlir_many_blocks(n):
    return mlir(rows("cf.br ^b‹N›(%v‹P› : i2)\n^b‹N›(%v‹N›: i2):", n) + f"\nreturn %v{n} : i2")


def mlir_many_regions(n):
    choice = "%v‹N› = scf.if %c -> i2 { scf.yield %v‹P› : i2 } else { scf.yield %v0 : i2 }"
    return mlir(rows(choice, n) + f"\nreturn %v{n} : i2")


def mlir_deep_regions(n):
    return mlir("scf.if %c {\n" * n + "vector.print %v0 : i2\n" + "}\n" * n + "return %v0 : i2")


def mlir_many_functions(n):
    function = "func.func private @g‹N›(%x: i2) -> i2 {\nreturn %x : i2\n}"
    return rows(function, n) + "\n" + mlir("return %v0 : i2")


def mlir_many_declarations(n):
    return rows("func.func private @g‹N›(i2)", n) + "\n%r = arith.addi %x, %x : i2"


def mlir_many_aliases(n):
    aliases = "#a0 = 1 : i2\n" + rows("#a‹N› = #a‹P›", n)
    return aliases + "\n" + mlir(f"%r = arith.constant #a{n}\nreturn %r : i2")


def spirv_long_block(n):
    return spirv(rows("%v‹N› = OpIAdd %int %v‹P› %v0", n) + f"\nOpReturnValue %v{n}")


def spirv_many_phis(n):
    step = "OpBranch %b‹N›\n%b‹N› = OpLabel\n%v‹N› = OpPhi %int %v‹P› %b‹P›"
    return spirv(rows(step, n) + f"\nOpReturnValue %v{n}")


def spirv_many_exits(n):
    ladder = rows("OpBranchConditional %c %b‹N› %end\n%b‹N› = OpLabel", n)
    phi = f"%r = OpPhi %int {rows('%v0 %b‹P›', n, ' ')}"
    return spirv(f"{ladder}\nOpReturnValue %v0\n%end = OpLabel\n{phi}\nOpReturnValue %r")


def spirv_many_functions(n):
    function = "%g‹N› = OpFunction %int None %g\n%l‹N› = OpLabel\nOpReturnValue %one\nOpFunctionEnd"
    text = spirv("OpReturnValue %v0")
    return f"{text}%g = OpTypeFunction %int\n%one = OpConstant %int 1\n{rows(function, n)}"


HELPERS = ("rows", "llvm", "mlir", "spirv")
SHAPES = {name: f for name, f in globals().copy().items() if callable(f) and name not in HELPERS}
