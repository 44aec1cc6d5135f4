"""Programs that are extreme in one way each, for the part `limits`.

Each is a source and a target. The target computes the same in another way, so that no check is
settled by their structure alone. The source is also run by itself.
"""

from typing import NamedTuple


class Extreme(NamedTuple):
    source: str
    target: str


def _llvm(signature: str, source: str, target: str, rest: str = "") -> Extreme:
    """A semicolon ends a line."""
    texts = (f"define {signature} {{;{body};}};{rest}" for body in (source, target))
    return Extreme(*(text.replace(";", "\n") for text in texts))


def _edited(text: str, old: str, new: str) -> Extreme:
    assert old in text
    text = text.replace(";", "\n")
    return Extreme(text, text.replace(old, new))


def _doubling(type: str, signature: str, body: str, rest: str = "") -> Extreme:
    """The body has TWICE(x), which is a product in the source and a shift in the target."""
    two, one = (f"splat ({type.split()[-1][:-1]} {n})" if "<" in type else n for n in (2, 1))
    head, operand = body.split("TWICE(")
    operand, tail = operand.split(")", 1)
    ways = f"mul {type} {operand}, {two}", f"shl {type} {operand}, {one}"
    return _llvm(signature, *(head + way + tail for way in ways), rest)


def _lines(count: int, line: str) -> str:
    """The line for each number from 1, which stands for N in it. M is the number before."""
    return ";".join(line.replace("N", str(n)).replace("M", str(n - 1)) for n in range(1, count + 1))


def _two_quotients(t: str, op: str) -> Extreme:
    body = f"%a = {op} {t} %x, %{{}}; %r = {op} {t} %a, %{{}}; ret {t} %r"
    return _llvm(f"{t} @f({t} %x, {t} %y, {t} %z)", body.format(*"yz"), body.format(*"zy"))


def _after(type: str, op: str, rest: str = "") -> Extreme:
    body = f"%a = {op}; %r = TWICE(%a); ret {type} %r"
    return _doubling(type, f"{type} @f({type} %x, {type} %y)", body, rest)


def _float(type: str, op: str) -> Extreme:
    ways = f"fmul {type} %a, 2.0", f"fadd {type} %a, %a"
    bodies = (f"%a = {op}; %r = {way}; ret {type} %r" for way in ways)
    return _llvm(f"{type} @f({type} noundef %x, {type} noundef %y)", *bodies)


def _scalar(body: str, arguments: str = "i32 %x", rest: str = "") -> Extreme:
    """The body computes %a."""
    return _doubling("i32", f"i32 @f({arguments})", f"{body}; %r = TWICE(%a); ret i32 %r", rest)


def _loop(body: str, bound: str, before: str = "", arguments: str = "i32 %x") -> Extreme:
    """The body computes %a from %s and %i."""
    head = "%i = phi i32 [0, %entry], [%j, %l]; %s = phi i32 [%x, %entry], [%a, %l]"
    latch = f"%j = add i32 %i, 1; %c = icmp ne i32 %j, {bound}; br i1 %c, label %l, label %e"
    text = f"entry:;{before}; br label %l; l:; {head}; {body}; {latch}; e:"
    return _scalar(text, arguments, "declare i32 @putchar(i32); declare void @use(i32)")


def _shaped(signature: str, body: str) -> Extreme:
    text = f"func.func @f{signature} {{;{body};}}"
    return _edited(text, "arith.muli %v, %two", "arith.addi %v, %v")


def _elementwise(type: str) -> Extreme:
    body = f"%two = arith.constant dense<2> : {type}; %r = arith.muli %v, %two : {type}"
    return _shaped(f"(%v: {type}) -> {type}", f"{body}; return %r : {type}")


def _memref(size: int) -> Extreme:
    type = f"memref<{size}x{size}xi32>"
    nest = f"affine.for %i = 0 to {size} {{;affine.for %j = 0 to {size} {{"
    body = f"%v = affine.load %m[%j, %i] : {type}; %r = arith.muli %v, %two : i32"
    store = f"affine.store %r, %m[%i, %j] : {type}"
    return _shaped(
        f"(%m: {type})", f"%two = arith.constant 2 : i32;{nest};{body};{store};}};}};return"
    )


def _matmul(size: int) -> Extreme:
    t = f"tensor<{size}x{size}xi32>"
    body = f"%v = linalg.matmul ins(%a, %b : {t}, {t}) outs(%a : {t}) -> {t}"
    body += f"; %two = arith.constant dense<2> : {t}; %r = arith.muli %v, %two : {t}"
    return _shaped(f"(%a: {t}, %b: {t}) -> {t}", f"{body}; return %r : {t}")


def _filled(allocation: str, size: object, rest: str = "") -> Extreme:
    fill = f"call void @llvm.memset.p0.i64(ptr %p, i8 1, i64 {size}, i1 false)"
    read = "%q = getelementptr i32, ptr %p, i32 %x; %a = load i32, ptr %q"
    return _scalar(f"%p = {allocation}; {fill}; {read}", "i32 %x, i64 %n", rest)


def _copied(size: object) -> Extreme:
    copy = f"call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 {size}, i1 false)"
    return _scalar(f"{copy}; %a = load i32, ptr %p", "ptr %p, ptr %q, i64 %n")


def _table(size: int, initializer: str) -> Extreme:
    body = "%p = getelementptr i32, ptr @g, i32 %x; %a = load i32, ptr %p"
    return _scalar(body, rest=f"@g = {initializer.replace('TYPE', f'[{size} x i32]')}")


def _sum(count: int, term: str, type: str = "i32", arguments: str = "i32 %x") -> Extreme:
    widened = "%tN" if type == "i32" else "%wN"
    line = f"%tN = {term}; " + f"%wN = zext {type} %tN to i32; " * (type != "i32")
    line += f"%uN = mul i32 %sM, 3; %sN = add i32 %uN, {widened}"
    return _scalar(
        f"%s0 = add i32 %x, 1; {_lines(count, line)}; %a = add i32 %s{count}, 1", arguments
    )


def _branches(count: int, arm: str) -> Extreme:
    test = "%bN = and i32 %x, N; %cN = icmp eq i32 %bN, 0; br i1 %cN, label %tN, label %jN"
    line = f"{test}; tN:; {arm}; %uN = add i32 %sM, N; br label %jN"
    line += "; jN:; %sN = phi i32 [%uN, %tN], [%sM, %jM]"
    body = f"j0:; %s0 = add i32 %x, 1; {_lines(count, line)}; %a = add i32 %s{count}, 1"
    return _scalar(body, "i32 %x, ptr %p" if "%p" in arm else "i32 %x", "declare void @use(i32)")


_MALLOC = "declare ptr @malloc(i64)"
_NUMBERS = ", ".join(f"i32 {n * n % 1009}" for n in range(4_000))
_RECURSION = "%c = icmp eq i32 %x, 0; br i1 %c, label %z, label %n; z:; ret i32 1; n:"
_RECURSION += "; %y = sub i32 %x, 1; %b = call i32 @f(i32 %y)"

EXTREMES = {
    "two quotients of i32": _two_quotients("i32", "udiv"),
    "two quotients of i200": _two_quotients("i200", "udiv"),
    "two signed quotients of i4096": _two_quotients("i4096", "sdiv"),
    "two quotients of doubles": _two_quotients("double", "fdiv"),
    "two quotients of 64 lanes": _two_quotients("<64 x i32>", "udiv"),
    "a product of i4096": _after("i4096", "mul nsw i4096 %x, %y"),
    "a wrapping product of i4096": _after("i4096", "mul i4096 %x, %y"),
    "a shift of i4096": _after("i4096", "lshr exact i4096 %x, %y"),
    "counting 4096 bits": _after("i4096", "call i4096 @llvm.ctpop.i4096(i4096 %x)"),
    "frem of doubles": _float("double", "frem double %x, %y"),
    "a root of doubles": _float("double", "call double @llvm.sqrt.f64(double %x)"),
    "fma of doubles": _float(
        "double", "call double @llvm.fma.f64(double %x, double %y, double %x)"
    ),
    "a vector of 256": _after("<256 x i32>", "add <256 x i32> %x, %y"),
    "a vector of 4096": _after("<4096 x i8>", "add <4096 x i8> %x, %y"),
    "a tensor of 64 x 64": _elementwise("tensor<64x64xi32>"),
    "a tensor of 4096 x 4096": _elementwise("tensor<4096x4096xi32>"),
    "a memref of 32 x 32": _memref(32),
    "a memref of 1000 x 1000": _memref(1000),
    "a product of matrices": _matmul(32),
    "an alloca of 40 KB": _filled("alloca [10000 x i32]", 40_000),
    "an alloca of 4 GB": _filled("alloca [1000000000 x i32]", 4 * 10**9),
    "a malloc of any size": _filled("call ptr @malloc(i64 %n)", "%n", _MALLOC),
    "a memcpy of 60 KB": _copied(60_000),
    "a memcpy of any length": _copied("%n"),
    "a global of 4 MB": _table(10**6, "global TYPE zeroinitializer"),
    "a table of 4,000 numbers": _table(4_000, f"constant TYPE [{_NUMBERS}]"),
    "a load of 4,000 elements": _scalar(
        "%v = load [4000 x i32], ptr %p; %a = extractvalue [4000 x i32] %v, 7", "ptr %p"
    ),
    "40 freezes of a bit": _sum(40, "freeze i1 poison", "i1"),
    "40 freezes of a byte": _sum(40, "freeze i8 poison", "i8"),
    "200 uses of undef": _sum(200, "and i32 undef, N"),
    "50 arguments": _sum(
        50, "xor i32 %aN, 1", arguments="i32 %x" + _lines(50, ", i32 %aN").replace(";", "")
    ),
    "20 pointers": _sum(
        20, "load i32, ptr %pN", arguments="i32 %x" + _lines(20, ", ptr %pN").replace(";", "")
    ),
    "6,000 ops in a row": _sum(2000, "xor i32 %x, %sM"),
    "200 branches": _branches(200, ""),
    "40 branches that call": _branches(40, "call void @use(i32 %sM)"),
    "40 branches that store": _branches(
        40, "%qN = getelementptr i8, ptr %p, i32 %sM; store i32 N, ptr %qN"
    ),
    "deep recursion": _scalar(f"{_RECURSION}; %a = add i32 %b, %x"),
    "branching recursion": _scalar(f"{_RECURSION}; %d = call i32 @f(i32 %y); %a = xor i32 %b, %d"),
    "a loop of a billion trips": _loop("%m = mul i32 %s, %s; %a = add i32 %m, %i", "1000000000"),
    "a loop that prints": _loop("%p = call i32 @putchar(i32 65); %a = add i32 %s, %i", "-1"),
    "a loop that calls": _loop("call void @use(i32 %s); %a = add i32 %s, %i", "-1"),
    "a loop that allocates": _loop(
        "%p = alloca i32; store i32 %s, ptr %p; %a = load i32, ptr %p", "-1"
    ),
    "a loop that fills": _loop(
        "%q = getelementptr i32, ptr %p, i32 %i; store i32 %s, ptr %q; %a = add i32 %s, %i",
        "1000000",
        "%p = alloca [1000000 x i32]",
    ),
    "a loop that freezes": _loop(
        "%f = freeze i32 poison; %g = and i32 %f, %i; %a = add i32 %s, %g", "-1"
    ),
}
