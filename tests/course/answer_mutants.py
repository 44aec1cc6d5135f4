"""Small changes to a right answer, made systematically for each kind of answer."""

import ast
import re
from copy import deepcopy

from ukernel.course.defining import DefineOp
from ukernel.course.find_fault import FindInput
from ukernel.course.predict import PredictBehaviors, PredictBlocks
from ukernel.course.repair import ChooseTraits
from ukernel.course.writing import WritePass
from ukernel.ir.trait_overrides import CLAIMS

# Each word may be mistaken for the others in its group.
CONFUSIONS = [
    group.split()
    for group in """
    add sub mul|udiv sdiv urem srem|shl lshr ashr|and or xor|zext sext|true false poison undef
    eq ne ult ule ugt slt sgt|nsw nuw|arith.addi arith.subi arith.muli|arith.divui arith.divsi
    arith.maxui arith.minui arith.maxsi|OpIAdd OpISub OpIMul|OpUDiv OpSDiv|OpIEqual OpINotEqual
    """.replace("\n", "|").split("|")
]
_NUMBER = r"(?<![\w%.#!^-])-?\d+(?![\w.]| x )"
_OPTIONAL = r" (?:nsw|nuw|exact|disjoint|samesign|noundef|overflow<\w+>)"


def replacing(text, pattern, others):
    for found in re.finditer(pattern, text):
        for other in others(found[0]):
            yield text[: found.start()] + str(other) + text[found.end() :]


def _of_words(text):
    """Drop a line, or change a constant or a word."""
    yield from replacing(text, r"(?m)^.+\n?", lambda line: [""])
    yield from replacing(text, _NUMBER, lambda n: [int(n) - 1, int(n) + 1, 0, -int(n)])
    for group in filter(None, CONFUSIONS):
        yield from replacing(text, rf"(?<![%\w.])(?:{'|'.join(group)})\b", lambda _, g=group: g)


def _of_prediction(text):
    yield from _of_words(text)
    yield from replacing(text, r"(?:one|any) of", lambda _: ["one of", "any of"])
    yield from replacing(text, r", \d+(?=[,}])|print\(\d+\), ", lambda each: ["", each * 2 + "7"])
    endings = ["returns", "returns poison", "undefined behavior", "aborts", "runs forever"]
    yield from replacing(text, r"(?:returns|undefined|aborts).*", lambda _: endings)
    yield from (f"{text}\n{ending}" for ending in endings)


def _of_program(text):
    yield from _of_words(text)
    yield from replacing(text, _OPTIONAL, lambda _: [""])
    flagged = r"= (?:add|sub|mul|shl)(?= i)"
    yield from replacing(text, flagged, lambda op: [f"{op} nsw", f"{op} nuw"])
    yield from replacing(text, r"= (?:udiv|sdiv|lshr|ashr)(?= i)", lambda op: [f"{op} exact"])
    yield from replacing(
        text, r"(?<=[(,] )i\d+(?= %.*\{)|(?<=\()i\d+(?= %.*\{)", lambda t: [f"{t} noundef"]
    )
    yield from replacing(text, r"freeze i\d+ %[\w.]+", lambda f: [f"or{f[6:]}, 0"])
    # Another value in the place of each use.
    names = sorted(set(re.findall(r"%[\w.]+", text)))
    yield from replacing(text, r"%[\w.]+(?![\w.]|:| =)", lambda _: names)
    lines = text.split("\n")
    for at in range(len(lines) - 1):
        yield "\n".join([*lines[:at], lines[at + 1], lines[at], *lines[at + 2 :]])
    # The lazy ones, in which every return is UB or poison.
    yield re.sub(r"(?m)^\s*ret .*", "unreachable", text)
    yield re.sub(r"(?m)^(\s*ret i\d+) .*", r"\1 poison", text)


def _of_traits(text):
    claims = [c.replace("NAME", "memory") for c in CLAIMS if c != "default"]
    yield from replacing(text, r"(?m)^.+\n?|\+[\w:-]+", lambda _: [""])
    yield from replacing(text, r"(?<=[=+])[\w:-]+", lambda _: claims)
    yield from replacing(text, r"(?m)(?<=.)$", lambda _: [f"+{claim}" for claim in claims])


_NAMES = [
    ["urem", "srem", "udiv", "sdiv", "mul", "add"],
    ["add", "sub", "and_", "or_", "shl", "mul"],
    ["has_no_effects", "is_speculatable", "always_ends"],
    ["poison_if", "ub_if"],
    ["any", "all"],
    ["pure", "no-effects", "opaque"],
]
_OPERATORS = {
    ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Add, ast.Mod: ast.FloorDiv,
    ast.FloorDiv: ast.Mod, ast.And: ast.Or, ast.Eq: ast.GtE, ast.Lt: ast.LtE, ast.LtE: ast.Lt,
}  # fmt: skip


def _in_place_of(node):
    def others(word):
        return [other for group in _NAMES if word in group for other in group]

    match node:
        case ast.Constant(int(number)):
            yield from (ast.Constant(number + step) for step in (-1, 1))
        case ast.Constant(str(word)):
            yield from map(ast.Constant, others(word))
        case ast.Attribute(value, name):
            yield from (ast.Attribute(value, other) for other in others(name))
        case ast.Name(name):
            yield from map(ast.Name, others(name))
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            yield from (ast.BinOp(left, _OPERATORS[type(op)](), right), left, right)
        case ast.BoolOp(op, values):
            yield from (ast.BoolOp(ast.Or(), values), *values)
        case ast.Compare(left, [op], rest):
            yield ast.Constant(True)
            yield ast.Compare(left, [_OPERATORS.get(type(op), ast.NotEq)()], rest)
        case ast.MatchOr(patterns):
            yield from (ast.MatchOr([p for p in patterns if p is not one]) for one in patterns)
        case ast.MatchValue():
            yield ast.MatchAs()
        case ast.UnaryOp(_, operand):
            yield operand
        case ast.Call(_, [*arguments]) if arguments:
            yield from arguments
        case ast.Return() | ast.Expr():
            yield ast.Pass()


def _of_python(text):
    tree = ast.parse(text)
    for at, node in enumerate(ast.walk(tree)):
        for other in _in_place_of(node):
            copy = deepcopy(tree)
            old = list(ast.walk(copy))[at]
            old.__class__, old.__dict__ = type(other), vars(deepcopy(other))
            yield ast.unparse(ast.fix_missing_locations(copy))


def mutants_of(task):
    """Each differs from the task's answer, and they come in a fixed order."""
    answer = task.answer
    match task:
        case PredictBehaviors():
            found = _of_prediction(answer)
        case PredictBlocks():
            labels, named = (
                re.findall(r"(?m)^(\w+):", task.given),
                set(answer.split(", ")) - {"none"},
            )
            found = (", ".join(sorted(named ^ {label})) or "none" for label in labels)
        case FindInput():
            specials = replacing(answer, _NUMBER, lambda _: ["poison", "undef"])
            found = [*_of_words(answer), *specials]
        case ChooseTraits():
            found = _of_traits(answer)
        case WritePass() | DefineOp():
            found, answer = _of_python(answer), ast.unparse(ast.parse(answer))
        case _:
            found = _of_program(answer)
    return [each for each in dict.fromkeys(found) if each.split() != answer.split()]
