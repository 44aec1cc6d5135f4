"""How each dialect spells the ops of `plain_ops`, and which flags it gives them."""

from properties.plain_ops import DEFINITIONS, PREDICATES

WRAPS, EXACT = ("nuw", "nsw"), ("exact",)
CASTS = ("trunc", "zext", "sext", "bitcast")
UNARY = (*CASTS, "abs", "ctlz", "cttz", "ctpop", "bitreverse", "bswap")
FLAGS = {
    **dict.fromkeys(["add", "sub", "mul", "shl", "trunc"], WRAPS),
    **dict.fromkeys(["udiv", "sdiv", "lshr", "ashr"], EXACT),
    **dict.fromkeys(["abs", "ctlz", "cttz"], ("poisons",)),
    **dict.fromkeys(PREDICATES, ("samesign",)),
    "or": ("disjoint",),
    "zext": ("nneg",),
}

INSTRUCTIONS = "add sub mul udiv sdiv urem srem and or xor shl lshr ashr"
INTRINSICS = [
    op
    for op in DEFINITIONS
    if op not in (*INSTRUCTIONS.split(), *CASTS, *PREDICATES)
    and not op.endswith(("ceildiv", "floordiv", "extended"))
]
LLVM_IR = {op: op for op in (*INSTRUCTIONS.split(), *CASTS)}
LLVM_IR |= dict.fromkeys(PREDICATES, "icmp") | {op: f"llvm.{op}" for op in INTRINSICS}
LLVM = {op: f"llvm.{name}".replace("llvm.llvm.", "llvm.intr.") for op, name in LLVM_IR.items()}


def table(dialect, comparison, pairs):
    names = dict(pair.split(":") for pair in pairs.split()) | dict.fromkeys(PREDICATES, comparison)
    return {op: f"{dialect}.{name}" for op, name in names.items()}


ARITH = table(
    "arith",
    "cmpi",
    """add:addi sub:subi mul:muli udiv:divui sdiv:divsi urem:remui srem:remsi and:andi or:ori
    xor:xori shl:shli lshr:shrui ashr:shrsi uceildiv:ceildivui sceildiv:ceildivsi
    sfloordiv:floordivsi umin:minui umax:maxui smin:minsi smax:maxsi trunc:trunci zext:extui
    sext:extsi bitcast:bitcast uadd.with.overflow:addui_extended umul.extended:mului_extended
    smul.extended:mulsi_extended""",
)
INDEX = table(
    "index",
    "cmp",
    """add:add sub:sub mul:mul udiv:divu sdiv:divs urem:remu srem:rems and:and or:or xor:xor
    shl:shl lshr:shru ashr:shrs uceildiv:ceildivu sceildiv:ceildivs sfloordiv:floordivs
    umin:minu umax:maxu smin:mins smax:maxs""",
)
DIALECTS = {"llvm-ir": LLVM_IR, "llvm": LLVM, "arith": ARITH, "index": INDEX}


def flags_of(dialect, op):
    missing = {"llvm-ir": (), "llvm": ("samesign",), "arith": ("samesign", "disjoint", "nneg")}
    if dialect == "index":
        return ()
    return tuple(flag for flag in FLAGS.get(op, ()) if flag not in missing[dialect])


def arity(op):
    return 1 if op in UNARY else 3 if op.startswith("fsh") else 2


def gives_two(op):
    return op.endswith(("overflow", "extended"))


def llvm_ir_text(op, flags, operands, type, result):
    """The right-hand side of an instruction. An intrinsic needs no declaration."""
    name, words = LLVM_IR[op], "".join(f" {flag}" for flag in flags)
    if op in CASTS:
        return f"{name}{words} {type} {operands[0]} to {result}"
    if op not in INTRINSICS:
        return f"{name}{words} {op * (op in PREDICATES)} {type} {', '.join(operands)}"
    arguments = [f"{type} {operand}" for operand in operands]
    arguments += [f"i1 {str(bool(flags)).lower()}"] * (op in FLAGS)
    overloads = f"{result}.{type}" if op.endswith("cmp") else type
    return f"call {result} @{name}.{overloads}({', '.join(arguments)})"


def mlir_text(dialect, op, flags, operands, type, result):
    name, listed = DIALECTS[dialect][op], ", ".join(operands)
    if dialect == "index":
        return f"{name} {op}({listed})" if op in PREDICATES else f"{name} {listed}"
    if op in PREDICATES:
        predicate = f'"{op}"' if dialect == "llvm" else f"{op},"
        return f"{name} {predicate} {listed} : {type}"
    if name.startswith("llvm.intr"):
        flag = "is_int_min_poison" if op == "abs" else "is_zero_poison"
        properties = f"<{{{flag} = {str(bool(flags)).lower()}}}>" * (op in FLAGS)
        return (
            f'"{name}"({listed}) {properties} : ({", ".join([type] * len(operands))}) -> {result}'
        )
    if set(flags) & set(WRAPS):
        listed += f" overflow<{', '.join(flags)}>"
    elif flags:
        listed = f"{flags[0]} {listed}" if dialect == "llvm" else f"{listed} {flags[0]}"
    tail = f" to {result}" if op in CASTS else ", i1" if op.endswith("overflow") else ""
    return f"{name} {listed} : {type}{tail}"
