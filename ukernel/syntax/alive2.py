"""Turns what Alive2 prints, which bug reports often paste, back into LLVM IR, line for line.

Alive2 has an IR of its own. It looks like LLVM's, but has `%#0` for `%0`, opcodes for intrinsics,
sizes in place of types, and an argument's attributes at each of its uses.
"""

import re
from collections.abc import Callable
from fractions import Fraction

from ukernel.ir.errors import NotModeled, Position

_SCALAR = r"(?:i\d+|ptr|half|bfloat|float|double|fp128)"
_TYPE = rf"(?:void|{_SCALAR}|<\d+ x {_SCALAR}>|\[\d+ x {_SCALAR}\]|\{{[^{{}}%]*\}})"
# What may stand before the type of a result, and those that only an argument has.
_OF_RESULTS = r"noundef|nonnull|noalias|signext|zeroext|(?:align|dereferenceable\w*)\(\d+\)"
_OF_VALUES = rf"(?:{_OF_RESULTS}|nocapture|noread|nowrite|returned|writable|dead_on_\w+)"
_RESPELLED = {
    r"\balign\((\d+)\)": r"align \1",
    r"\bnoread nowrite\b": "readnone",
    r"\bnoread\b": "writeonly",
    r"\bnowrite\b": "readonly",
    r"\bnothrow\b": "nounwind",
    r"= int2ptr\b": "= inttoptr",
}
_FAST_MATH = r"(?:(?:fast|nnan|ninf|nsz|arcp|contract|afn|reassoc) )*"

# The intrinsic of each opcode, by how its operands are printed.
_OF_ONE_TYPE = {
    **{name: name for name in ("smin", "smax", "umin", "umax", "copysign")},
    **{f"{s}{op}_sat": f"{s}{op}.sat" for s in "su" for op in ("add", "sub", "shl")},
    **{f"{s}{op}_overflow": f"{s}{op}.with.overflow" for s in "su" for op in ("add", "sub", "mul")},
    **{f"f{name}": name for name in ("minimum", "maximum", "minimumnum", "maximumnum")},
    "fmin": "minnum",
    "fmax": "maxnum",
}
_WITH_A_FLAG = ("abs", "ctlz", "cttz")
_EACH_TYPED = (
    *("ctpop", "bswap", "bitreverse", "fshl", "fshr", "fabs", "fma", "fmuladd", "sqrt", "ceil"),
    *("floor", "round", "roundeven", "rint", "nearbyint", "canonicalize"),
)


def as_llvm(text: str) -> str:
    """The pairs become @src and @tgt, or if there are several, @src_f and @tgt_f for an @f."""
    lines = _without_verdicts(text.split("\n"))
    _name_pairs(lines)
    _gather_initializers(lines)
    translated, seen, repeated = [], set[str](), list[tuple[str, str]]()
    for number, line in enumerate(lines, 1):
        line = re.sub(r"(?<![\w.$])%[-\w.$#%]+", lambda name: _plain_name(name[0]), line)
        line = re.sub(
            r"^(\s*)%?([-\w.$#]+):\s*$", lambda m: f"{_plain_name('%' + m[2])[1:]}:", line
        )
        if line.lstrip().startswith("define "):
            repeated = re.findall(rf"((?:{_OF_VALUES} )+)(%[-\w.$]+)", line)
        elif line.lstrip().startswith(("declare ", "@")):
            symbol = re.findall(r"@[^\s(]+", line)[:1]
            line = "" if seen.issuperset(symbol) else line
            seen.update(symbol)
        else:
            for attributes, name in repeated:
                line = re.sub(rf"{re.escape(attributes + name)}(?![-\w.$])", name, line)
        is_last = next((each.strip() for each in lines[number : number + 1]), "") in ("", "}")
        try:
            translated.append(_line(line, ends_block=is_last))
        except NotModeled as error:
            raise NotModeled(error.message, Position(number, 1)) from None
    return "\n".join(translated)


def _plain_name(name: str) -> str:
    return "%" + re.sub("[#%]", ".", name[1:])


def _without_verdicts(lines: list[str]) -> list[str]:
    """Only the functions and what they use are code. The rest is verdicts and counterexamples."""
    kept, is_inside = [], False
    for line in lines:
        start = line.lstrip()
        is_inside |= start.startswith("define ")
        is_beside = re.match(r"declare |attributes #|[@!]\S+ = |%\S+ = type ", start)
        kept.append(line if is_inside or is_beside else "=>" if start.rstrip() == "=>" else "")
        if start.startswith(("}", "define ")) and start.rstrip().endswith("}"):
            is_inside = False
    return kept


def _name_pairs(lines: list[str]) -> None:
    headers = [at for at, line in enumerate(lines) if line.lstrip().startswith("define ")]
    arrows = [at for at, line in enumerate(lines) if line == "=>"]
    for count, arrow in enumerate(arrows, 1):
        lines[arrow] = ""
        pair = [at for at in headers if at < arrow][-1:] + [at for at in headers if at > arrow][:1]
        names = [name for at in pair for name in re.findall(r'@"?([^\s("]+)', lines[at])[:1]]
        if len(names) == 2 and not (names[0][:3] == "src" and names[1] == f"tgt{names[0][3:]}"):
            own = re.sub(r"\W", "_", names[0])
            suffix = f"{count}_{own}" if arrows[1:] else ""
            for at, side in zip(pair, ("src", "tgt"), strict=True):
                lines[at] = re.sub(r"@[^\s(]+", f"@{side}{suffix}", lines[at], count=1)


def _gather_initializers(lines: list[str]) -> None:
    """Alive2 gives a constant its value with a store, in a first block called `init`."""
    values, is_in_init = {}, False
    for at, line in enumerate(lines):
        if re.fullmatch(r"\s*\S+:\s*", line):
            is_in_init = line.strip().lstrip("%#") == "init:"
        elif is_in_init and (
            store := re.fullmatch(r"\s*store (.*), ptr (@\S+), align \d+\s*", line)
        ):
            values[store[2]], lines[at] = store[1], ""
    for at, line in enumerate(lines):
        if found := re.match(r"\s*(@\S+) = (global|constant) (\d+) bytes(.*)", line):
            name, kind, size, rest = found.groups()
            held = f"{kind} {values[name]}" if name in values else f"external {kind} [{size} x i8]"
            lines[at] = f"{name} = {held}{rest}"


def _line(line: str, *, ends_block: bool) -> str:
    if ends_block and line.strip() == "assume i1 0":
        return "  unreachable"
    line = _typed_elements(re.sub(r"(?<![-\w.%@])-?(?:\d+\.\d{6}\b|inf\b|nan\b)", _float, line))
    line = re.sub(r"\b(half .*)\b0x([0-9a-f]{4})\b", r"\g<1>0xH\2", line)
    for pattern, rewrite in _RULES:
        if found := re.fullmatch(rf"(\s*)(?:(%\S+) = )?{pattern}\s*", line):
            indent, name, *parts = found.groups()
            line = indent + rewrite(f"{name} = " if name else "", *parts)
            break
    for old, new in _RESPELLED.items():
        line = re.sub(old, new, line)
    return line


def _float(found: re.Match[str]) -> str:
    text = found[0]
    if text.endswith("inf"):
        return "0xFFF0000000000000" if text[0] == "-" else "0x7FF0000000000000"
    if text.endswith("nan") or Fraction(text) != Fraction(float(text)):
        raise NotModeled(f"Alive2 has rounded the float {text}. Write its exact value instead.")
    return text


def _typed_elements(line: str) -> str:
    """`{ 1, poison }` is a vector or an array, of the last such type before it."""

    def typed(constant: re.Match[str]) -> str:
        types = re.findall(rf"([<\[])\d+ x ({_SCALAR})([>\]])", line[: constant.start()])
        if not types:
            return constant[0]
        opening, element, closing = map(str, types[-1])
        return (
            opening + ", ".join(f"{element} {each}" for each in constant[1].split(", ")) + closing
        )

    return re.sub(rf"\{{ (?!{_SCALAR} )([^{{}}]+) \}}", typed, line)


def _split(operands: str) -> list[str]:
    return [each.strip() for each in re.findall(r"(?:<[^>]*>|\{[^}]*\}|\([^)]*\)|[^,])+", operands)]


def _mangled(type: str) -> str:
    floats = {"half": "f16", "float": "f32", "double": "f64", "ptr": "p0"}
    return re.sub(
        "|".join(floats), lambda m: floats[m[0]], re.sub(r"<(\d+) x (.*)>", r"v\1\2", type)
    )


def _intrinsic(named: str, opcode: str, flags: str, type: str, operands: str) -> str:
    first, *others = _split(operands)
    result, name = type, _OF_ONE_TYPE.get(opcode, opcode.replace("reduce_", "vector.reduce."))
    if opcode in _OF_ONE_TYPE or opcode in _WITH_A_FLAG:
        others = [f"{'i1' if opcode in _WITH_A_FLAG else type} {each}" for each in others]
    if opcode.endswith("_overflow"):
        result = f"{{{type}, {re.sub(_SCALAR, 'i1', type)}}}"
    elif opcode.startswith("reduce_"):
        result = type.split()[-1].rstrip(">")
    arguments = ", ".join([f"{type} {first}", *others])
    return f"{named}call {flags}{result} @llvm.{name}.{_mangled(type)}({arguments})"


def _three_way(named: str, opcode: str, result: str, type: str, a: str, b: str) -> str:
    name = f"@llvm.{opcode}.{_mangled(result)}.{_mangled(type)}"
    return f"{named}call {result} {name}({type} {a}, {type} {b})"


def _signature(named: str, keyword: str, result: str, name: str, inside: str, rest: str) -> str:
    """The attributes of the result come last in Alive2, and those of an operand first."""
    before = "".join(f"{each} " for each in re.findall(rf"\b(?:{_OF_RESULTS})", rest))
    rest = re.sub(rf" (?:{_OF_RESULTS})", "", rest)
    inside = re.sub(rf"(^|, |\.\.\.)((?:{_OF_VALUES} )+)({_TYPE}) ", r"\1\3 \2", inside)
    if keyword == "declare":
        rest += " nounwind"  # Nothing unwinds in Alive2, so it does not print that.
    elif keyword != "define" and "..." in inside:
        fixed = [re.findall(_TYPE, each)[0] for each in _split(inside.partition("...")[0]) if each]
        result, inside = f"{result} ({', '.join([*fixed, '...'])})", inside.replace("...", "")
    return f"{named}{keyword} {before}{result} {name}({inside}){rest}"


def _offsets(named: str, flags: str, base: str, steps: str) -> str:
    """`16 x i64 %i, 4 x i64 1` becomes one instruction for each step."""
    *earlier, last = (step.split(" x ", 1) for step in _split(steps))
    text = ""
    for count, (size, index) in enumerate(earlier):
        step = f"{named.split()[0]}.step{count}"
        text += f"{step} = getelementptr {flags}[{size} x i8], ptr {base}, {index} "
        base = step
    return f"{text}{named}getelementptr {flags}[{last[0]} x i8], ptr {base}, {last[1]}"


def _within(named: str, type: str, value: str, low: str, high: str) -> str:
    """Only a call can carry a range, so this makes one that gives back its operand."""
    element, name = re.findall(_SCALAR, type)[0], f"@llvm.umax.{_mangled(type)}"
    operands = f"{type} {value}, {type} zeroinitializer"
    return f"{named}call range({element} {low}, {high}) {type} {name}({operands})"


def _shuffle(named: str, vectors: str, mask: str) -> str:
    lanes = [f"i32 {'poison' if each == '4294967295' else each}" for each in _split(mask)]
    return f"{named}shufflevector {vectors}, <{len(lanes)} x i32> <{', '.join(lanes)}>"


def _memory(named: str, opcode: str, operands: str) -> str:
    *_, size = _split(operands)
    types = ".".join([*["p0"] * (1 if opcode == "memset" else 2), size.split()[0]])
    aligned = re.sub(r"ptr (\S+) (align \d+)", r"ptr \2 \1", operands)
    return f"call void @llvm.{opcode}.{types}({aligned}, i1 false)"


def _not_read(named: str, opcode: str) -> str:
    raise NotModeled(f"Alive2's {opcode} cannot be read back. Give the LLVM IR that it was given.")


def _assumption(condition: str, bundle: str = "") -> str:
    return f"call void @llvm.assume({condition}){bundle}"


_INTRINSICS = "|".join([*_OF_ONE_TYPE, *_WITH_A_FLAG, *_EACH_TYPED, r"reduce_\w+"])
# Each rule is given `%name = ` or nothing, and then what its pattern has captured.
_RULES: list[tuple[str, Callable[..., str]]] = [
    (rf"({_INTRINSICS}) ({_FAST_MATH})({_TYPE}) (.*)", _intrinsic),
    (rf"([su]cmp) ({_TYPE}) ({_TYPE}) (<.*>|\S+), (.*)", _three_way),
    (
        rf"(define|declare|(?:\w*tail )?call) ({_TYPE}) ([@%][^\s(]+)"
        r"\(((?:[^()]|\([^()]*\))*)\)(.*)",
        _signature,
    ),
    (r"gep ((?:inbounds |nusw |nuw )*)ptr ([^,]+), (.*)", _offsets),
    (
        r"alloca i\d+ (\d+)(?: x (\w+ \S+))?, (align \d+)(?:, dead)?",
        lambda named, size, count, align: (
            f"{named}alloca [{size} x i8], {f'{count}, ' if count else ''}{align}"
        ),
    ),
    (rf"!range ({_TYPE}) (\S+), i\d+ (\S+), i\d+ ([^\s,]+)", _within),
    (r"shufflevector (.*?), ((?:\d+, )*\d+)", _shuffle),
    (r"(memset|memcpy|memmove) (.*)", _memory),
    (r"(start|end)_lifetime (.*)", lambda _, at, p: f"call void @llvm.lifetime.{at}.p0({p})"),
    (r"assume (i1 .*)", lambda _, condition: _assumption(condition)),
    (r"assume_welldefined (.*)", lambda _, value: _assumption("i1 true", f' ["noundef"({value})]')),
    (r"(!\w+|assume_\w+) [^=]*", _not_read),
]
