"""Passes with one planted fault each, and sound ones, written as students write them.

A model wrote them all. The hunter was tuned on FAULTS. LATER_FAULTS were written afterward.
"""

from textwrap import dedent, indent

from ukernel.course.writing import pass_in
from ukernel.passes import Pass


def made(source: str) -> Pass:
    return pass_in(dedent(source).strip() + "\n")


def rule(*cases: str) -> str:
    """A rewrite. Each case is a pattern, an arrow and what to return."""
    arms = (case.split(" -> ") for case in cases)
    body = "".join(f"\n        case {pattern}:\n            return {new}" for pattern, new in arms)
    return f"@ukernel.rewrite\ndef rule(op, build):\n    match op:{body}"


def plain(body: str, helpers: str = "") -> str:
    """A rewrite with any body."""
    return (
        f"{dedent(helpers)}\n@ukernel.rewrite\ndef rule(op, build):{indent(dedent(body), '    ')}"
    )


def whole(body: str, helpers: str = "") -> str:
    """A function pass."""
    heading = "@ukernel.function_pass\ndef edit(function):"
    return f"{dedent(helpers)}\n{heading}{indent(dedent(body), '    ')}"


def licm(may_move: str) -> str:
    return whole(f"""
        for loop in function.loops:
            kinds = [other.meaning for other in loop.ops]
            for op in loop.ops:
                is_pure = function.has_no_effects(op) and function.is_speculatable(op)
                if op.is_terminator or any(value in loop for value in op.operands):
                    continue
                if {may_move}:
                    function.move(op, before=loop.entrance)""")


def cse(
    also: str = "a.attributes == b.attributes", may_merge: str = "function.has_no_effects(b)"
) -> str:
    return whole(f"""
        kept = []
        for b in function.ops:
            if len(b.results) != 1 or b.regions or not ({may_merge}):
                continue
            for a in kept:
                alike = a.meaning == b.meaning and a.operands == b.operands
                alike = alike and a.result.type == b.result.type
                if alike and function.dominates(a, b) and {also}:
                    function.replace(b, a)
                    function.erase(b)
                    break
            else:
                kept.append(b)""")


def forwarding(
    at_store: str = "known.clear()",
    at_call: str = "known.clear()",
    may_remove: str = "not op.flags",
) -> str:
    """Replaces a load by what was last stored or loaded there, within a block."""
    return whole(f"""
        for block in function.blocks:
            known = {{}}
            for op in list(block.ops):
                if op.meaning == "store":
                    value, pointer = op.operands
                    {at_store}
                    if not op.flags:
                        known[pointer] = value
                elif op.meaning == "load":
                    old = known.get(op.operands[0])
                    if old is not None and old.type == op.result.type and {may_remove}:
                        function.replace(op, old)
                        function.erase(op)
                    elif op.flags:
                        known.clear()
                    else:
                        known[op.operands[0]] = op.result
                elif not function.has_no_effects(op):
                    {at_call}""")


def dead_stores(
    is_barrier: str = "not function.has_no_effects(op)",
    covers: str = "old.operands[0].type == op.operands[0].type",
) -> str:
    return whole(f"""
        for block in function.blocks:
            last = {{}}
            for op in list(block.ops):
                if op.meaning == "store" and not op.flags:
                    old = last.get(op.operands[1])
                    if old and {covers}:
                        function.erase(old)
                    last[op.operands[1]] = op
                elif {is_barrier}:
                    last.clear()""")


def dce(may_erase: str) -> str:
    return whole(f"""
        for op in reversed(function.ops):
            if not op.is_terminator and not function.uses(op) and ({may_erase}):
                function.erase(op)""")


_NUMBER = """
    def number(value):
        return value.number if isinstance(value, Constant) else None
    def made_by(value, name):
        return value.op is not None and value.op.name == name
    """
_INVERSE = """
    INVERSE = {"eq": "ne", "ne": "eq", "ult": "uge", "uge": "ult", "ugt": "ule", "ule": "ugt",
               "slt": "sge", "sge": "slt", "sgt": "sle", "sle": "%s"}
    """
_NEGATION = """
    if op.meaning == "xor" and op.operands[0].meaning == "icmp":
        test, other = op.operands
        if isinstance(other, Constant) and other.number == 1:
            return build.icmp(INVERSE[test.predicate], *test.operands)"""
_SOUND_CASES = (
    'Op("add" | "sub" | "or" | "xor", (x, Constant(0))) -> x',
    'Op("mul", (x, Constant(1))) -> x',
    'Op("sub" | "xor", (x, y)) if x is y -> 0',
    'Op("sub", (Op("add", (x, y)), z)) if y is z -> x',
    'Op("udiv", (x, Constant(k))) if k.bit_count() == 1 -> build.lshr(x, k.bit_length() - 1)',
    'Op("and", (x, Constant(signed=-1))) -> x',
    'Op("select", (_, x, y)) if x is y -> x',
)

FAULTS = {
    "(x << c) >> c": rule('Op("lshr", (Op("shl", (x, Constant(a))), Constant(b))) if a == b -> x'),
    "(x * c) / c": rule(
        'Op("udiv", (Op("mul", (x, c)), d)) if isinstance(c, Constant) and c == d -> x'
    ),
    "x + 1 > x": rule(
        'Op("icmp", (Op("add", (x, Constant(1))), y), predicate="sgt") if x is y -> 1'
    ),
    "(x * 2) / 2": rule('Op("sdiv", (Op("mul", (x, Constant(2))), Constant(2))) -> x'),
    "!(x < y) is x > y": rule(
        'Op("xor", (Op("icmp", (x, y), predicate="slt"), Constant(1))) -> build.icmp("sgt", x, y)'
    ),
    "a mask for k % 4 == 0": rule(
        'Op("urem", (x, Constant(k))) if k and k % 4 == 0 -> build.and_(x, k - 1)'
    ),
    "x & 255": rule('Op("and", (x, Constant(255))) -> x'),
    "x / 1024, signed": rule('Op("sdiv", (x, Constant(1024))) -> build.ashr(x, 10)'),
    "only on i32": rule('Op("ashr", (x, y)) if x.type.width == 32 -> build.lshr(x, y)'),
    "a mask of 8 bits at any width": rule(
        'Op("lshr", (Op("shl", (x, Constant(a))), Constant(b))) if a == b'
        " -> build.and_(x, (255 % 2**x.type.width) >> a)"
    ),
    "x * 3 with no freeze": rule('Op("mul", (x, Constant(3))) -> build.add(build.shl(x, 1), x)'),
    "mul nsw to shl nsw": rule(
        'Op("mul", (x, Constant(k))) if k.bit_count() == 1'
        ' -> build.shl(x, k.bit_length() - 1, nsw="nsw" in op.flags)'
    ),
    "joined constants keep nsw": rule(
        'Op("add", (Op("add", (x, Constant(a))) as t, Constant(b)))'
        ' -> build.add(x, a + b, nsw="nsw" in op.flags & t.flags)'
    ),
    "joined shifts overflow": rule(
        'Op("shl", (Op("shl", (x, Constant(a))), Constant(b))) -> build.shl(x, a + b)'
    ),
    "select to and": rule(
        'Op("select", (c, x, Constant(0))) if x.type.width == 1 -> build.and_(c, x)'
    ),
    "select of undef": rule('Op("select", (_, x, Op("undef"))) -> x'),
    "x & undef": rule('Op("and", (_, Op("undef"))) -> build.undef()'),
    "zext of trunc": rule('Op("zext", (Op("trunc", (x,)),)) if x.type == op.result.type -> x'),
    "sext of zext": rule('Op("sext", (Op("zext", (x,)),)) -> build.sext(x, op.result.type)'),
    "a sum of zexts": rule(
        'Op("add", (Op("zext", (x,)), Op("zext", (y,)))) if x.type == y.type'
        " -> build.zext(build.add(x, y), op.result.type)"
    ),
    "x / z + y / z": rule(
        'Op("add", (Op("udiv", (x, z)), Op("udiv", (y, w)))) if z is w'
        " -> build.udiv(build.add(x, y), z)"
    ),
    "x + z < y + z": rule(
        'Op("icmp", (Op("add", (x, z)) as a, Op("add", (y, w)) as b), predicate="slt")'
        ' if z is w and "nuw" in a.flags & b.flags -> build.icmp("slt", x, y)'
    ),
    "x / -y": rule(
        'Op("sub", (Constant(0), Op("sdiv", (x, y)))) -> build.sdiv(x, build.sub(0, y))'
    ),
    "x <= c is x < c + 1": rule(
        'Op("icmp", (x, Constant(k)), predicate="sle") -> build.icmp("slt", x, k + 1)'
    ),
    "umin of a sum": rule('Op("umin", (Op("add", (x, Constant(1))), y)) if x is y -> x'),
    "a freeze of a shift": rule(
        'Op("freeze", (Op("shl", (x, y)),)) -> build.shl(build.freeze(x), build.freeze(y))'
    ),
    "one bad rule among seven": rule(
        *_SOUND_CASES, 'Op("ashr", (Op("shl", (x, y)) as t, z)) if y is z and "nuw" in t.flags -> x'
    ),
    "helpers": plain(
        """
        if op.name == "urem" and made_by(op.operands[0], "mul"):
            factor, divisor = number(op.operands[0].operands[1]), number(op.operands[1])
            if factor is not None and divisor and factor % divisor == 0:
                return 0""",
        _NUMBER,
    ),
    "a table of predicates": plain(_NEGATION, _INVERSE % "sge"),
    "a table of pairs": plain(
        """
        if len(op.operands) == 2 and (op.meaning, op.operands[0].meaning) in UNDOES:
            x, y = op.operands[0].operands
            if y == op.operands[1]:
                return x""",
        'UNDOES = {("sub", "add"), ("add", "sub"), ("xor", "xor"), ("shl", "lshr")}',
    ),
    "folding in Python": plain(
        """
        if op.meaning in FOLD and all(isinstance(v, Constant) for v in op.operands):
            a, b = (v.signed for v in op.operands)
            if b:
                return FOLD[op.meaning](a, b)""",
        'FOLD = {"add": int.__add__, "mul": lambda a, b: a * b, "sdiv": lambda a, b: a // b}',
    ),
    "LICM of divisions": licm("function.has_no_effects(op)"),
    "LICM of loads": licm('is_pure or op.meaning == "load"'),
    "LICM of stores": licm('is_pure or op.meaning == "store"'),
    "LICM of loads, with no store in the loop": licm(
        'is_pure or op.meaning == "load" and not op.flags and not {"store", "call"} & {*kinds}'
    ),
    "CSE ignores flags": cse("a.predicate == b.predicate"),
    "CSE of loads": cse(may_merge='b.meaning == "load" and not b.flags'),
    "CSE of calls": cse(may_merge='b.meaning == "call"'),
    "CSE of allocas": cse(may_merge='b.meaning == "alloca"'),
    "forwarding past an alias": forwarding(at_store="known.pop(pointer, None)"),
    "forwarding past a call": forwarding(at_call="pass"),
    "forwarding to a volatile load": forwarding(may_remove="True"),
    "a dead store before a load": dead_stores('op.meaning == "call" or op.flags'),
    "a dead store before a call": dead_stores('op.meaning in ("load", "store")'),
    "a dead store that is wider": dead_stores(covers="True"),
    "DCE of a call that may hang": dce(
        """op.meaning == "call" and any(each.detail == "none" for each in """
        """op.function.module.functions[op.attributes["callee"]].promises.whole)"""
    ),
    "the wrong edge": whole("""
        for block in function.blocks:
            if block.condition and not block.condition.is_literal:
                if len(block.if_false.predecessors) == 1:
                    for op in block.if_false.ops:
                        if block.condition in op.operands:
                            function.replace(block.condition, 1, within=op)"""),
    "two cases of a switch share a block": whole("""
        for block in function.blocks:
            last = block.ops[-1]
            if last.meaning == "switch" and not last.operands[0].is_literal:
                for case, target in zip(last.attributes["cases"], block.successors[1:]):
                    if set(target.predecessors) == {block}:
                        for op in target.ops:
                            function.replace(last.operands[0], case, within=op)"""),
}

_MATCHER = """
    def matches(pattern, value, bound):
        if isinstance(pattern, str):
            return bound.setdefault(pattern, value) == value
        if isinstance(pattern, int):
            return isinstance(value, Constant) and value.signed == pattern
        name, *parts = pattern
        if value.meaning != name:
            return False
        return all(matches(part, each, bound) for part, each in zip(parts, value.operands))

    RULES = [
        (("xor", ("xor", "a", -1), -1), "a"),
        (("and", ("or", "a", "b"), "a"), "a"),
        (("or", ("and", "a", "b"), ("xor", "a", "b")), "a"),
    ]
    """
_VISITOR = """
    class Simplifier:
        def visit_or(self, op, build):
            x, y = op.operands
            return x if x == y else None

        def visit_srem(self, op, build):
            x, y = op.operands
            if isinstance(y, Constant) and y.signed > 2 and y.signed & (y.signed - 1) == 0:
                return build.and_(x, y.signed - 1)
    """

LATER_FAULTS = {
    "a table of trees": plain(
        """
        for pattern, name in RULES:
            if matches(pattern, op.result, bound := {}):
                return bound[name]""",
        _MATCHER,
    ),
    "a visitor": plain(
        """
        visit = getattr(Simplifier(), "visit_" + op.meaning, None)
        return visit and visit(op, build)""",
        _VISITOR,
    ),
    "x / a / b wraps": rule(
        'Op("udiv", (Op("udiv", (x, Constant(a))), Constant(b))) if a and b -> build.udiv(x, a * b)'
    ),
    "x % a % b": rule(
        'Op("urem", (Op("urem", (x, Constant(a))), Constant(b))) if 0 < b < a -> build.urem(x, b)'
    ),
    "x - c keeps nsw": rule(
        'Op("sub", (x, Constant(k))) -> build.add(x, -k, nsw="nsw" in op.flags)'
    ),
    "x - y < 0": rule(
        'Op("icmp", (Op("sub", (x, y)), Constant(0)), predicate="slt") -> build.icmp("slt", x, y)'
    ),
    "x * c == y * c": rule(
        'Op("icmp", (Op("mul", (x, Constant(a))), Op("mul", (y, Constant(b)))), predicate="eq")'
        ' if a == b != 0 -> build.icmp("eq", x, y)'
    ),
    "De Morgan, half done": rule(
        'Op("and", (Op("xor", (x, Constant(signed=-1))), Op("xor", (y, Constant(signed=-1)))))'
        " -> build.xor(build.and_(x, y), -1)"
    ),
    "a range check": rule(
        'Op("and", (Op("icmp", (x, Constant(0)), predicate="sge"),'
        ' Op("icmp", (y, n), predicate="slt"))) if x == y -> build.icmp("ult", x, n)'
    ),
    "a select of divisions": rule(
        'Op("udiv", (x, Op("select", (c, y, z))))'
        " -> build.select(c, build.udiv(x, y), build.udiv(x, z))"
    ),
    "a select to smax": rule(
        'Op("select", (Op("icmp", (x, y), predicate="ugt"), a, b)) if (a, b) == (x, y)'
        ' -> build.op("smax", x, y)'
    ),
    "a select with a flag in one arm": rule(
        'Op("select", (c, Op("add", (x, y)) as a, Op("add", (z, w)))) if x is z'
        ' -> build.add(x, build.select(c, y, w), nuw="nuw" in a.flags)'
    ),
    "a comparison of sexts": rule(
        'Op("icmp", (Op("sext", (x,)), Constant(signed=k)), predicate="eq")'
        ' -> build.icmp("eq", x, k)'
    ),
    "a trunc of a shift": rule(
        'Op("trunc", (Op("lshr", (x, Constant(k))),)) if k < op.result.type.width'
        " -> build.lshr(build.trunc(x, op.result.type), k)"
    ),
    "the sign bit of an i64": rule(
        'Op("lshr", (x, Constant(63))) -> build.sext(build.icmp("slt", x, 0), x.type)'
        " if x.type.width == 64 else None"
    ),
    "a division by 10 of an i16": rule(
        'Op("udiv", (x, Constant(10))) if x.type.width == 16'
        " -> build.trunc(build.lshr(build.mul(build.zext(x, 32), 6554), 16), 16)"
    ),
    "factors above 100": rule(
        'Op("mul", (x, Constant(k))) if k > 100 and k % 7 == 3 -> build.sub(0, x)'
    ),
    "a rotate": rule(
        'Op("or", (Op("shl", (x, Constant(a))), Op("ashr", (y, Constant(b)))))'
        ' if x is y and a + b == x.type.width -> build.op("fshl", x, x, a)'
    ),
    "an exact shift": rule(
        'Op("udiv", (x, Op("shl", (Constant(1), n)))) -> build.lshr(x, n, exact=True)'
    ),
    "a peephole in a function pass": whole("""
        for op in function.ops:
            if op.name == "sub" and op.operands[1].meaning == "and":
                x, masked = op.operands
                if masked.operands[0] == x and len(function.uses(masked)) == 1:
                    build = function.before(op)
                    function.replace(op, build.xor(x, masked.operands[1]))
                    function.erase(op)"""),
    "CSE swaps any operands": whole("""
        for block in function.blocks:
            seen = {}
            for op in list(block.ops):
                if len(op.results) == 1 and len(op.operands) == 2 and function.has_no_effects(op):
                    key = op.meaning, frozenset(op.operands), str(op.attributes)
                    if (twin := seen.setdefault(key, op)) is not op:
                        function.replace(op, twin)
                        function.erase(op)"""),
    "a load is hoisted above a store": whole("""
        for block in function.blocks:
            for first, second in zip(list(block.ops), block.ops[1:]):
                if (first.meaning, second.meaning) == ("store", "load"):
                    if first.operands[1] != second.operands[0] and not first.flags | second.flags:
                        function.move(second, before=first)"""),
    "a load sinks to its use": whole("""
        for op in function.ops:
            if op.meaning == "load" and not op.flags and len(users := function.uses(op)) == 1:
                if users[0].block is not op.block and not function.loops:
                    function.move(op, before=users[0])"""),
    "a local that escapes is never read": whole("""
        for op in function.ops:
            if op.meaning == "alloca":
                users = function.uses(op)
                if all(user.meaning in ("store", "call") for user in users):
                    for user in users:
                        if user.meaning == "store" and not user.flags:
                            function.erase(user)"""),
    "a store of what was loaded": whole("""
        for op in function.ops:
            if op.meaning == "store" and not op.flags:
                value, pointer = op.operands
                if value.meaning == "load" and value.operands[0] == pointer:
                    function.erase(op)"""),
    "forwarding through a branch": whole("""
        for load in function.ops:
            if load.meaning == "load" and not load.flags and not function.loops:
                ops = function.ops[: function.ops.index(load)]
                writes = [op for op in ops if op.meaning in ("store", "call")]
                writes = [op for op in writes if function.dominates(op, load)]
                if writes and writes[-1].operands[1:] == load.operands:
                    if writes[-1].meaning == "store":
                        if writes[-1].operands[0].type == load.result.type:
                            function.replace(load, writes[-1].operands[0])"""),
    "a phi of undef": whole("""
        for block in function.blocks[1:]:
            for at, phi in enumerate(block.arguments):
                edges = [e for b in block.predecessors for e in b.edges if e.target is block]
                given = {e.arguments[at] for e in edges if e.arguments[at].meaning != "undef"}
                if len(given) == 1 and (only := given.pop()) in function.arguments:
                    function.replace(phi, only)"""),
}

SOUND = {
    "seven rules": rule(*_SOUND_CASES),
    "a mask": rule('Op("urem", (x, Constant(k))) if k.bit_count() == 1 -> build.and_(x, k - 1)'),
    "(x << c) >> c under nuw": rule(
        'Op("lshr", (Op("shl", (x, y)) as t, z)) if y == z and "nuw" in t.flags -> x'
    ),
    "x * z + y * z": rule(
        'Op("add", (Op("mul", (x, z)), Op("mul", (y, w)))) if z is w'
        " -> build.mul(build.add(x, y), z)"
    ),
    "a table of predicates": plain(_NEGATION, _INVERSE % "sgt"),
    "LICM": licm("is_pure"),
    "CSE": cse(),
    "DCE": dce("function.has_no_effects(op) and function.always_ends(op)"),
    "forwarding": forwarding(),
    "dead stores": dead_stores(),
}
