"""Programs of any size that give the passes work to do. Each function takes the size."""

from collections.abc import Callable, Iterable

SHAPES: dict[str, Callable[[int], str]] = {}
# Regions may nest 50 deep and loops 100, so these shapes take a twentieth of the size as depth.
_DEPTH_DIVISOR = 20


def shape(make: Callable[[int], str]) -> Callable[[int], str]:
    SHAPES[make.__name__.replace("_", " ")] = make
    return make


def _rows(pattern: str, numbers: int | Iterable[int], joint: str = "\n") -> str:
    """In the pattern, ‹N› counts from 1. ‹P› is its predecessor, and ‹S› its successor."""
    numbers = range(1, numbers + 1) if isinstance(numbers, int) else numbers
    template = pattern.replace("{", "{{").replace("}", "}}").replace("‹", "{").replace("›", "}")
    return joint.join(template.format(P=n - 1, N=n, S=n + 1) for n in numbers)


def _llvm(*body: str) -> str:
    lines = "\n".join(body)
    return f"define i32 @f(i32 %x, i32 noundef %v0, i1 %c, ptr %p) {{\nb0:\n{lines}\n}}\n"


def _mlir(*body: str) -> str:
    lines = "\n".join(body)
    arguments = "%x: i32, %v0: i32, %c: i1, %i0: index, %m: memref<?xi32>, %t: tensor<4xi32>"
    constants = _rows("%c‹N› = arith.constant ‹N› : index", [0, 1, 2])
    return f"func.func @f({arguments}) -> i32 {{\n{constants}\n{lines}\n}}\n"


@shape
def ifs_in_memory(n: int) -> str:
    """What clang makes at -O0 of `if (x > N) s += y ^ N;`."""
    start = "%xs = alloca i32\n%s = alloca i32\nstore i32 %x, ptr %xs\nstore i32 0, ptr %s"
    step = """%x‹N› = load i32, ptr %xs
      %c‹N› = icmp sgt i32 %x‹N›, ‹N›
      br i1 %c‹N›, label %t‹N›, label %b‹N›
    t‹N›:
      %k‹N› = xor i32 %v0, ‹N›
      %s‹N› = load i32, ptr %s
      %a‹N› = add nsw i32 %s‹N›, %k‹N›
      store i32 %a‹N›, ptr %s
      br label %b‹N›
    b‹N›:"""
    return _llvm(start, _rows(step, n), "%r = load i32, ptr %s\nret i32 %r")


@shape
def ifs_with_phis(n: int) -> str:
    step = """%c‹N› = icmp eq i32 %x, ‹N›
      br i1 %c‹N›, label %t‹N›, label %b‹N›
    t‹N›:
      %a‹N› = add nsw i32 %k‹N›, %x
      br label %b‹N›
    b‹N›:
      %v‹N› = phi i32 [%v‹P›, %b‹P›], [%a‹N›, %t‹N›]"""
    return _llvm(_rows("%k‹N› = xor i32 %v0, ‹N›", n), _rows(step, n), f"ret i32 %v{n}")


@shape
def ifs_on_one_condition(n: int) -> str:
    step = """br i1 %c, label %t‹N›, label %b‹N›
    t‹N›:
      store i32 ‹N›, ptr %p
      br label %b‹N›
    b‹N›:"""
    return _llvm(_rows(step, n), "ret i32 0")


@shape
def ifs_that_decide_the_next(n: int) -> str:
    step = """br i1 %c‹P›, label %t‹N›, label %b‹N›
    t‹N›:
      br label %b‹N›
    b‹N›:
      %c‹N› = phi i1 [%c, %b‹P›], [true, %t‹N›]"""
    return _llvm(_rows(step, n), "ret i32 0").replace("%c0", "true")


@shape
def else_ifs(n: int) -> str:
    test = """%c‹N› = icmp eq i32 %x, ‹N›
      br i1 %c‹N›, label %t‹N›, label %b‹N›
    t‹N›:
      %a‹N› = add i32 %v0, ‹N›
      br label %e‹N›
    b‹N›:"""
    join = "e‹N›:\n%r‹N› = phi i32 [%a‹N›, %t‹N›], [%r‹S›, %e‹S›]\nbr label %e‹P›"
    last = f"br label %e{n + 1}\ne{n + 1}:\n%r{n + 1} = add i32 %x, 1\nbr label %e{n}"
    return _llvm(_rows(test, n), last, _rows(join, range(n, 0, -1)), "e0:\nret i32 %r1")


@shape
def early_returns(n: int) -> str:
    step = """%c‹N› = icmp eq i32 %x, ‹N›
      br i1 %c‹N›, label %t‹N›, label %b‹N›
    t‹N›:
      %a‹N› = mul i32 %v0, ‹N›
      ret i32 %a‹N›
    b‹N›:"""
    return _llvm(_rows(step, n), "ret i32 0")


@shape
def straight_line(n: int) -> str:
    step = """%k‹N› = add i32 ‹N›, 1
      %a‹N› = xor i32 %k‹N›, %v‹P›
      %twin‹N› = xor i32 %k‹N›, %v‹P›
      %dead‹N› = mul i32 %twin‹N›, 2
      %f‹N› = freeze i32 %a‹N›
      %c‹N› = icmp ult i32 %a‹N›, ‹N›
      %s‹N› = select i1 %c‹N›, i32 %twin‹N›, i32 %v0
      %v‹N› = add i32 0, %s‹N›"""
    return _llvm(_rows(step, n), f"ret i32 %v{n}")


@shape
def one_long_chain(n: int) -> str:
    chain = _rows("%w‹N› = add nsw i32 %w‹P›, ‹N›", 4 * n)
    return _llvm("%w0 = xor i32 %x, undef", chain, f"%r = freeze i32 %w{4 * n}\nret i32 %r")


@shape
def loads_and_stores(n: int) -> str:
    step = """%l‹N› = alloca i32
      store i32 %v‹P›, ptr %l‹N›
      %a‹N› = load i32, ptr %l‹N›
      %twin‹N› = load i32, ptr %l‹N›
      %v‹N› = add i32 %a‹N›, %twin‹N›"""
    return _llvm(_rows(step, n), _rows("%g‹N› = load i32, ptr %p", n), f"ret i32 %v{n}")


@shape
def many_locals(n: int) -> str:
    """Each lives from the entry to the end, across the branches of all the others."""
    step = """br i1 %c, label %t‹N›, label %b‹N›
    t‹N›:
      store i32 ‹N›, ptr %l‹N›
      br label %b‹N›
    b‹N›:"""
    total = "%a‹N› = load i32, ptr %l‹N›\n%v‹N› = add i32 %v‹P›, %a‹N›"
    return _llvm(_rows("%l‹N› = alloca i32", n), _rows(step, n), _rows(total, n), f"ret i32 %v{n}")


@shape
def many_locals_in_a_loop(n: int) -> str:
    step = "%a‹N› = load i32, ptr %l‹N›\n%v‹N› = add i32 %v‹P›, %a‹N›\nstore i32 %v‹N›, ptr %l‹N›"
    loop = f"br label %l\nl:\n{_rows(step, n)}\nbr i1 %c, label %l, label %e\ne:"
    return _llvm(_rows("%l‹N› = alloca i32", n), loop, f"ret i32 %v{n}")


@shape
def many_phis(n: int) -> str:
    phis = _rows("%a‹N› = phi i32 [‹N›, %b0], [%v‹N›, %l]\n%k‹N› = phi i32 [1, %b0], [1, %l]", n)
    body = _rows("%s‹N› = add i32 %v‹P›, %a‹N›\n%v‹N› = add i32 %s‹N›, %k‹N›", n)
    return _llvm("br label %l\nl:", phis, body, f"br i1 %c, label %l, label %e\ne:\nret i32 %v{n}")


@shape
def loops_in_a_row(n: int) -> str:
    step = """%g‹N› = icmp ne i32 %v‹P›, 0
      br i1 %g‹N›, label %h‹N›, label %b‹N›
    h‹N›:
      %i‹N› = phi i32 [0, %b‹P›], [%j‹N›, %l‹N›]
      %q‹N› = udiv i32 %x, %v‹P›
      %k‹N› = add i32 %x, ‹N›
      br i1 %c, label %t‹N›, label %l‹N›
    t‹N›:
      store i32 %q‹N›, ptr %p
      br label %l‹N›
    l‹N›:
      %j‹N› = add i32 %i‹N›, 1
      %m‹N› = icmp ult i32 %j‹N›, 3
      br i1 %m‹N›, label %h‹N›, label %b‹N›
    b‹N›:
      %v‹N› = phi i32 [1, %b‹P›], [%k‹N›, %l‹N›]"""
    return _llvm(_rows(step, n), f"ret i32 %v{n}")


@shape
def nested_loops(n: int) -> str:
    depth = max(n // _DEPTH_DIVISOR, 1)
    head = """br label %b‹N›
    b‹N›:
      %i‹N› = phi i32 [0, %b‹P›], [%j‹N›, %l‹N›]
      %k‹N› = add i32 %x, ‹N›
      store i32 %k‹N›, ptr %p"""
    latch = """br label %l‹N›
    l‹N›:
      %j‹N› = add i32 %i‹N›, 1
      %m‹N› = icmp ult i32 %j‹N›, %x
      br i1 %m‹N›, label %b‹N›, label %e‹N›
    e‹N›:"""
    return _llvm(_rows(head, depth), _rows(latch, range(depth, 0, -1)), "ret i32 0")


@shape
def big_switch(n: int) -> str:
    switch = f"br label %s\ns:\nswitch i32 %x, label %e [{_rows('i32 ‹N›, label %t‹N›', n)}]"
    cases = _rows("t‹N›:\n%a‹N› = add i32 %x, ‹N›\nbr label %e", n)
    phi = f"e:\n%r = phi i32 [0, %s], {_rows('[%a‹N›, %t‹N›]', n, ', ')}"
    return _llvm(switch, cases, phi, "ret i32 %r")


def _callee(name: str) -> str:
    return f"""define internal i32 @{name}(i32 %x) {{
      %l = alloca i32
      store i32 %x, ptr %l
      %c = icmp eq i32 %x, 0
      br i1 %c, label %t, label %e
    t:
      ret i32 1
    e:
      %r = load i32, ptr %l
      ret i32 %r
    }}
    """


@shape
def many_calls(n: int) -> str:
    return _llvm(_rows("%v‹N› = call i32 @g(i32 %v‹P›)", n), f"ret i32 %v{n}") + _callee("g")


@shape
def many_functions(n: int) -> str:
    caller = "define i32 @h‹N›(i32 %x) {\n%r = call i32 @g‹N›(i32 %x)\nret i32 %r\n}\n"
    return _rows(_callee("g‹N›") + caller, n)


@shape
def chain_of_calls(n: int) -> str:
    link = "define internal i32 @g‹N›(i32 %x) {\n%r = call i32 @g‹P›(i32 %x)\nret i32 %r\n}\n"
    return _callee("g0") + _rows(link, n)


@shape
def inserts(n: int) -> str:
    step = """%a‹N› = insertvalue {i32, i32} undef, i32 ‹N›, 0
      %s‹N› = insertvalue {i32, i32} %a‹N›, i32 1, 1
      store {i32, i32} %s‹N›, ptr %p"""
    return _llvm(_rows(step, n), "ret i32 0")


@shape
def mlir_straight_line(n: int) -> str:
    step = """%k‹N› = arith.constant 2 : i32
      %j‹N› = arith.addi %k‹N›, %k‹N› : i32
      %a‹N› = arith.muli %k‹N›, %v‹P› : i32
      %twin‹N› = arith.muli %k‹N›, %v‹P› : i32
      %i‹N› = arith.addi %i‹P›, %c1 : index
      %v‹N› = arith.select %c, %a‹N›, %twin‹N› : i32"""
    return _mlir(_rows(step, n), f"return %v{n} : i32")


@shape
def mlir_ifs(n: int) -> str:
    step = """%k‹N› = arith.addi %v‹P›, %x : i32
      %c‹N›x = arith.cmpi eq, %v‹P›, %x : i32
      %v‹N› = scf.if %c‹N›x -> i32 {
        %a‹N› = arith.muli %k‹N›, %x : i32
        scf.yield %a‹N› : i32
      } else {
        scf.yield %v0 : i32
      }"""
    return _mlir(_rows(step, n), f"return %v{n} : i32")


@shape
def mlir_blocks(n: int) -> str:
    step = """%l‹N› = memref.alloca() : memref<i32>
      memref.store %v‹P›, %l‹N›[] : memref<i32>
      cf.cond_br %c, ^t‹N›, ^e‹N›
    ^t‹N›:
      %a‹N› = memref.load %l‹N›[] : memref<i32>
      cf.br ^b‹N›(%a‹N› : i32)
    ^e‹N›:
      cf.br ^b‹N›(%x : i32)
    ^b‹N›(%v‹N›: i32):"""
    return _mlir(_rows(step, n), f"return %v{n} : i32")


@shape
def mlir_loops(n: int) -> str:
    step = """%v‹N› = scf.for %j = %c0 to %c2 step %c1 iter_args(%s = %v‹P›) -> i32 {
        %k = arith.addi %x, %v0 : i32
        %q = arith.divui %k, %x : i32
        scf.if %c { memref.store %q, %m[%j] : memref<?xi32> }
        scf.yield %k : i32
      }"""
    return _mlir(_rows(step, n), f"return %v{n} : i32")


@shape
def mlir_nested_regions(n: int) -> str:
    depth = max(n // _DEPTH_DIVISOR // 2 - 1, 1)
    step = """scf.for %j‹N› = %c0 to %i0 step %c1 {
      %k‹N› = arith.addi %x, %v0 : i32
      %t‹N› = arith.cmpi eq, %j‹N›, %i0 : index
      scf.if %t‹N› {
      memref.store %k‹N›, %m[%j‹N›] : memref<?xi32>"""
    return _mlir(_rows(step, depth), "}}" * depth, "return %x : i32")


@shape
def mlir_guards(n: int) -> str:
    step = """%t‹N› = arith.cmpi ne, %v‹P›, %x : i32
      cf.assert %t‹N›, "equal"
      %a‹N› = memref.load %m[%i0] : memref<?xi32>
      %v‹N› = arith.divui %a‹N›, %v‹P› : i32"""
    return _mlir(_rows(step, n), f"return %v{n} : i32")


@shape
def mlir_shapes(n: int) -> str:
    step = """%s‹N› = tensor.extract_slice %t[%c1] [2] [1] : tensor<4xi32> to tensor<2xi32>
      %g‹N› = linalg.map outs(%s‹N› : tensor<2xi32>) (%old: i32) {
        %j = linalg.index 0 : index
        %e = arith.index_cast %j : index to i32
        linalg.yield %e : i32
      }
      %a‹N› = memref.alloc() : memref<2xi32>
      %b‹N› = memref.alloc() : memref<2x2xi32>
      linalg.broadcast ins(%a‹N› : memref<2xi32>) outs(%b‹N› : memref<2x2xi32>) dimensions = [0]
      %v‹N› = memref.load %b‹N›[%c0, %c1] : memref<2x2xi32>"""
    return _mlir(_rows(step, n), f"return %v{n} : i32")


@shape
def spirv_dialect(n: int) -> str:
    step = """%u‹N› = spirv.Undef : i32
      %v‹N› = spirv.IAdd %v‹P›, %u‹N› : i32
      spirv.mlir.selection {
        spirv.BranchConditional %c, ^then, ^merge
      ^then:
        spirv.Branch ^merge
      ^merge:
        spirv.mlir.merge
      }"""
    body = f"{_rows(step, n)}\nspirv.ReturnValue %v{n} : i32"
    return f'spirv.func @f(%v0: i32, %c: i1) -> i32 "None" {{\n{body}\n}}\n'


@shape
def spirv_assembly(n: int) -> str:
    step = "%u‹N› = OpUndef %int\n%a‹N› = OpIAdd %int %v‹P› %u‹N›\n%v‹N› = OpCopyObject %int %a‹N›"
    return f"""%int = OpTypeInt 32 0
    %fn = OpTypeFunction %int %int
    %f = OpFunction %int None %fn
    %v0 = OpFunctionParameter %int
    %entry = OpLabel
    {_rows(step, n)}
    OpReturnValue %v{n}
    OpFunctionEnd
    """


def takes(pass_name: str, shape_name: str) -> bool:
    """Two passes cross from one language to another, and take only that."""
    wanted = {"serialize": "spirv dialect", "deserialize": "spirv assembly"}
    return wanted.get(pass_name.partition(":")[0], shape_name) == shape_name
