"""Peephole optimization, like LLVM's InstCombine: local rewrites, applied until none fits.

Each rule is a function that matches an op and returns its replacement, such as x for `x + 0`. It
must be right for undef and poison as well as for numbers:

- It may use a value fewer times than before but never more, since each use of undef picks afresh.
- It may take poison away, but never let it through where it was stopped.
"""

from ukernel.analysis.values.value_tracking import WellDefinedValues
from ukernel.ir.nodes import Constant, Function, Op, Value
from ukernel.ir.traits import has_no_effects
from ukernel.ir.types import I1
from ukernel.ir.wording import mention
from ukernel.passes.support.catalog import compiler_pass
from ukernel.passes.support.freezing import frozen
from ukernel.rewriting.ops import OpBuilder, apply_rewrites, has_constants, with_operands
from ukernel.rewriting.remarks import declined


@compiler_pass(
    "canonicalize",
    unsound_options={
        "select-to-or": "Also rewrite select c, true, x as or c, x, with no freeze.",
        "select-undef": "Also rewrite select c, x, undef as x, whatever x may be.",
    },
)
def canonicalize(
    function: Function, *, select_to_or: bool = False, select_undef: bool = False
) -> None:
    """Rewrite ops into simpler or more usual ones."""
    well_defined = WellDefinedValues()

    def select_as_logic(op: Op, build: OpBuilder) -> Value | None:
        # A select stops the poison in the arm that it does not choose. Logic does not.
        def guarded(x: Value) -> Value:
            return x if select_to_or else frozen(x, op, well_defined)

        match op:
            case Op("select", (c, Constant(1), x)) if x.type == I1:
                return build.op("or", c, guarded(x))
            case Op("select", (c, x, Constant(0))) if x.type == I1:
                return build.op("and", c, guarded(x))
        return None

    def undef_arm(op: Op, build: OpBuilder) -> Value | None:
        match op:
            case Op("select", (_, x, Value(op=Op("undef"))) | (_, Value(op=Op("undef")), x)):
                if select_undef or x in well_defined:
                    return x
                why = f"{mention(x)} may be poison, which is worse than undef"
                declined(op, f"kept the undef arm of {mention(op)}: {why}")
        return None

    rules = [constant_to_the_right, identity, known_result, cheaper_op, known_comparison]
    rules += [needless_select, undef_arm, select_as_logic]
    apply_rewrites(function, rules, only=has_no_effects, before_replacing=well_defined.reconsider)


def constant_to_the_right(op: Op, build: OpBuilder) -> Value | None:
    """1 + x becomes x + 1, so that the other rules need only match that order."""
    match op.operands:
        case (Constant() as k, x) if op.traits.commutative and not isinstance(x, Constant):
            return None if op.promises else build.place(with_operands(op, [x, k])).result
    return None


def identity(op: Op, build: OpBuilder) -> Value | None:
    match op:
        case (
            Op("add" | "sub" | "or" | "xor" | "shl" | "lshr" | "ashr", (x, Constant(0)))
            | Op("mul" | "udiv" | "sdiv", (x, Constant(1)))
            | Op("and", (x, Constant(signed=-1)))
        ):
            return x
        case Op("and" | "or" | "umin" | "umax" | "smin" | "smax", (x, y)) if x is y:
            return x
        case Op("sub", (Value(op=Op("add", (x, y))), z)) if z in (x, y):
            return x if z is y else y
        case Op("trunc", (Value(op=Op("zext" | "sext", (x,))),)) if x.type == op.result.type:
            return x
    return None


def known_result(op: Op, build: OpBuilder) -> Value | None:
    match op:
        case Op("mul" | "and", (_, Constant(0) as k)) | Op("or", (_, Constant(signed=-1) as k)):
            return k
        case Op("sub" | "xor", (x, y)) if x is y and has_constants(x.type):
            return build.constant(0, x.type)
    return None


def cheaper_op(op: Op, build: OpBuilder) -> Value | None:
    """Strength reduction: multiplying or dividing by a power of two is a shift or a mask."""
    match op:
        # A divisor with its top bit set goes into x once at most.
        case Op("udiv", (x, Constant() as k)) if k.signed < 0:
            zero, one = build.constant(0, x.type), build.constant(1, x.type)
            return build.op("select", build.compare("ult", x, k), zero, one)
        case Op("mul" | "udiv", (x, Constant(n) as k)) if n.bit_count() == 1:
            # In i8, `mul nsw x, 128` multiplies by -128 and `shl nsw x, 7` by +128. They overflow
            # for different x, so there the flag must go.
            flags = {flag: True for flag in op.attributes if flag != "nsw" or k.signed > 0}
            places = build.constant(n.bit_length() - 1, x.type)
            return build.op("shl" if op.name == "mul" else "lshr", x, places, type=x.type, **flags)
        case Op("urem", (x, Constant(n))) if n.bit_count() == 1:
            return build.op("and", x, build.constant(n - 1, x.type))
    return None


def known_comparison(op: Op, build: OpBuilder) -> Value | None:
    match op:
        case Op("icmp", (a, b), predicate=str(predicate)) if has_constants(op.result.type):
            if a is b:
                is_reflexive = predicate in ("eq", "sle", "sge", "ule", "uge")
                return build.constant(is_reflexive, op.result.type)
            if _exceeds(a, b, predicate):
                return build.constant(predicate in ("ne", "sgt", "sge", "ugt", "uge"), I1)
            if _exceeds(b, a, predicate):
                return build.constant(predicate in ("ne", "slt", "sle", "ult", "ule"), I1)
    return None


def _exceeds(total: Value, x: Value, predicate: str) -> bool:
    """Whether `total` is x + k with k > 0, and nsw or nuw makes it poison where it would wrap."""
    match total.op:
        case Op("add", (y, Constant() as k), attributes=flags) if y is x and k.signed > 0:
            return bool(flags.get("nsw" if predicate.startswith("s") else "nuw"))
    return False


def needless_select(op: Op, build: OpBuilder) -> Value | None:
    match op:
        case Op("select", (Constant(condition), if_true, if_false)):
            return if_true if condition else if_false
        case Op("select", (_, x, y)) if x is y:
            return x
        case Op("select", (_, x, Value(op=Op("poison"))) | (_, Value(op=Op("poison")), x)):
            return x
        case Op("select", (c, Constant(1), Constant(0))) if op.result.type == I1:
            return c
    return None
