"""Random LLVM functions with pointers and calls, as plain data and as text.

A body is a flat list. The steps "if", "else" and "phi" mark a diamond, so that to hoist or sink
a step is just to move it in the list.
"""

from typing import NamedTuple

SIZES = {"i8": 1, "i16": 2, "i32": 4, "ptr": 8}
# Each global's linkage, size and alignment.
GLOBALS = {"@g": ("global", 8, 8), "@h": ("global", 4, 4), "@k": ("constant", 4, 4)}
# What a callee may do to its arguments' memory, to what no module sees, and to the rest.
EFFECTS = {
    "": ("rw", "rw", "rw"),
    "memory(none)": ("", "", ""),
    "memory(read)": ("r", "r", "r"),
    "memory(write)": ("w", "w", "w"),
    "memory(argmem: read)": ("r", "", ""),
    "memory(argmem: write)": ("w", "", ""),
    "memory(argmem: readwrite)": ("rw", "", ""),
    "memory(inaccessiblemem: readwrite)": ("", "rw", ""),
    "memory(argmem: read, inaccessiblemem: readwrite)": ("r", "rw", ""),
    "memory(read, argmem: readwrite)": ("rw", "r", "r"),
}
ARGUMENT_ATTRIBUTES = [
    *("noalias", "dereferenceable(8)", "nonnull", "align 4"),
    *("readonly", "captures(none)", "noundef"),
]
PARAMETER_ATTRIBUTES = ["captures(none)", "nonnull", "noundef", "nofree"]
DECLARATIONS = """\
declare void @free(ptr)
declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
declare void @llvm.memmove.p0.p0.i32(ptr, ptr, i32, i1)
declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)"""


class Step(NamedTuple):
    op: str
    name: str | None = None
    # The type of the result, or of what is stored.
    type: str = "void"
    # Each is a name, a number, "null" or "poison". An access has its pointer first.
    operands: tuple = ()
    # An alignment, a flag, a predicate, a callee, or an alloca's size.
    detail: object = None


class Callee(NamedTuple):
    result: str
    # The type and the attributes of each.
    parameters: tuple[tuple[str, frozenset], ...]
    memory: str
    attributes: frozenset


class Program(NamedTuple):
    # The attributes of each pointer argument. `i8 %x` and `i1 %c` follow them.
    pointers: dict[str, frozenset]
    globals: list[str]
    callees: dict[str, Callee]
    steps: list[Step]

    def visible(self):
        """For each step, the types of the names that it may use."""
        names = dict.fromkeys([*self.pointers, *self.globals], "ptr") | {"%x": "i8", "%c": "i1"}
        for step in self.steps:
            yield dict(names)
            if step.op == "if":
                outside = dict(names)
            elif step.op in ("else", "phi"):
                names = dict(outside)
            if step.name:
                names[step.name] = step.type

    def is_valid(self):
        return all(
            operand in names
            for step, names in zip(self.steps, self.visible(), strict=True)
            for operand in step.operands
            if str(operand).startswith("%")
        )


class Generator:
    def __init__(self, random, types=("i8", "i8", "i16", "i32", "ptr", "ptr"), most_callees=2):
        self.random = random
        pointers = ["%p", "%q", "%r"][: random.choice([1, 2, 2, 2, 3])]
        callees = ["@one", "@two"][: min(random.choice([0, 1, 1, 2]), most_callees)]
        self.program = Program(
            {name: self.some(ARGUMENT_ATTRIBUTES, 0.14) for name in pointers},
            [name for name in GLOBALS if random.random() < 0.2],
            {name: self.callee() for name in callees},
            [],
        )
        # Few types and few pointers, so that accesses often meet.
        self.types = random.choices(types, k=2)

    def some(self, options, chance):
        return frozenset(option for option in options if self.random.random() < chance)

    def callee(self):
        random, parameters = self.random, []
        for type in random.choices(["ptr", "i8"], [3, 1], k=random.choice([0, 1, 1, 1, 2])):
            access = random.choice([[], [], [], ["readonly"], ["writeonly"]])
            attributes = self.some(PARAMETER_ATTRIBUTES, 0.25).union(access)
            parameters.append((type, attributes if type == "ptr" else attributes & {"noundef"}))
        return Callee(
            random.choice(["void", "i8", "i8", "ptr"]),
            tuple(parameters),
            random.choice(["", "", "", *EFFECTS]),
            self.some(["willreturn", "nounwind"], 0.65) | self.some(["nofree"], 0.4),
        )

    def operand(self, type, names):
        """Mostly a name, and rather a recent one."""
        random = self.random
        usable = [name for name in names if names[name] == type]
        if usable and random.random() < {"ptr": 0.97, "i1": 1}.get(type, 0.6):
            return random.choices(usable, range(2, len(usable) + 2))[0]
        if random.random() < 0.06:
            return "poison"
        return "null" if type == "ptr" else random.choice([0, 1, 2, -1])

    def step(self, name, names):
        """A step that may stand where `names` are visible."""
        random, type = self.random, self.random.choice(self.types)

        def pick(*types):
            return tuple(self.operand(each, names) for each in types)

        def length():
            return random.choice([0, 1, 2, 4, 4, 8, *(n for n in names if names[n] == "i32")])

        weights = {"load": 5, "store": 6, "gep": 3, "icmp": 1, "select": 1, "add": 0.5}
        weights |= {"memcpy": 0.7, "memmove": 0.3, "memset": 0.7, "free": 0.8}
        weights["call"] = 6 * bool(self.program.callees)
        align = random.choice([1, SIZES[type]])
        match op := random.choices(list(weights), weights.values())[0]:
            case "load":
                return Step(op, name, type, pick("ptr"), align)
            case "store":
                return Step(op, None, type, pick("ptr", type), align)
            case "gep":
                offset = random.choice([0, 1, 2, 4, 4, 8, -1, "%x"])
                flag = random.choice(["", "", "inbounds", "inbounds", "nuw"])
                return Step(op, name, "ptr", (*pick("ptr"), offset), flag)
            case "icmp":
                other = random.choice(["null", *pick("ptr", "ptr")])
                return Step(op, name, "i1", (*pick("ptr"), other), random.choice(["eq", "ult"]))
            case "select":
                type = random.choice([type, "ptr"])
                return Step(op, name, type, pick("i1", type, type))
            case "add":
                return Step(op, name, "i8", pick("i8", "i8"), random.choice(["", "nsw"]))
            case "free":
                return Step(op, operands=(random.choice(list(self.program.pointers)),))
            case "memset":
                return Step(op, operands=(*pick("ptr", "i8"), length()))
            case "memcpy" | "memmove":
                return Step(op, operands=(*pick("ptr", "ptr"), length()))
        symbol, callee = random.choice(list(self.program.callees.items()))
        arguments = pick(*(type for type, _ in callee.parameters))
        return Step(op, None if callee.result == "void" else name, callee.result, arguments, symbol)

    @property
    def names(self):
        """What is visible at the end."""
        return list(self.program._replace(steps=[*self.program.steps, Step("ret")]).visible())[-1]

    def extend(self, low, high):
        for _ in range(self.random.randint(low, high)):
            self.program.steps.append(self.step(f"%v{len(self.program.steps)}", self.names))

    def function(self):
        random, steps = self.random, self.program.steps
        for name in ["%a", "%b"][: random.choice([0, 0, 0, 1, 1, 2])]:
            steps.append(Step("alloca", name, "ptr", (), random.choice([4, 8, 16])))
            if random.random() < 0.8:
                steps.append(Step("memset", operands=(name, 0, steps[-1].detail)))
        self.extend(1, 3)
        if random.random() < 0.25:
            # "else" and "phi" each take what the arm before them hands to the phi.
            type = random.choice([*self.types, "ptr"])
            steps.append(Step("if", operands=(self.operand("i1", self.names),)))
            self.extend(1, 2)
            steps.append(Step("else", operands=(self.operand(type, self.names),)))
            self.extend(0, 1)
            steps.append(Step("phi", "%phi", type, (self.operand(type, self.names),)))
        self.extend(1, 2)
        computed = [(n, t) for n, t in self.names.items() if n.startswith(("%v", "%phi"))]
        name, type = random.choice(computed[-2:] or [(None, "void")])
        steps.append(Step("ret", None, type, (name,) if name else ()))
        return self.program


def write(program):
    lines = [
        f'{name} = {kind} [{size} x i8] c"{"abcdefgh"[:size]}", align {align}'
        for name, (kind, size, align) in GLOBALS.items()
        if name in program.globals
    ]
    for name, callee in program.callees.items():
        parameters = ", ".join(words(type, *sorted(each)) for type, each in callee.parameters)
        head = f"declare {callee.result} {name}({parameters})"
        lines.append(words(head, callee.memory, *sorted(callee.attributes)))
    pointers = [words("ptr", *sorted(each), name) for name, each in program.pointers.items()]
    lines.append(f"define {program.steps[-1].type} @f({', '.join(pointers)}, i8 %x, i1 %c) {{")
    lines += ["  " + instruction(step, program) for step in program.steps]
    return "\n".join([*lines, "}", DECLARATIONS, ""])


def words(*parts):
    return " ".join(filter(None, parts))


def instruction(step, program):
    op, name, type, operands, detail = step
    a, b, c = (*operands, None, None, None)[:3]
    match op:
        case "alloca":
            text = f"alloca [{detail} x i8], align {min(detail, 8)}"
        case "load":
            text = f"load {type}, ptr {a}, align {detail}"
        case "store":
            text = f"store {type} {b}, ptr {a}, align {detail}"
        case "gep":
            text = words("getelementptr", detail, f"i8, ptr {a}, i8 {b}")
        case "icmp":
            text = f"icmp {detail} ptr {a}, {b}"
        case "select":
            text = f"select i1 {a}, {type} {b}, {type} {c}"
        case "add":
            text = words("add", detail, f"{type} {a}, {b}")
        case "free":
            text = f"call void @free(ptr {a})"
        case "memset":
            text = f"call void @llvm.memset.p0.i32(ptr {a}, i8 {b}, i32 {c}, i1 false)"
        case "memcpy" | "memmove":
            text = f"call void @llvm.{op}.p0.p0.i32(ptr {a}, ptr {b}, i32 {c}, i1 false)"
        case "call":
            given = zip(program.callees[detail].parameters, operands, strict=True)
            text = f"call {type} {detail}({', '.join(f'{t} {v}' for (t, _), v in given)})"
        case "if":
            text = f"br i1 {a}, label %then, label %else\nthen:"
        case "else":
            text = "br label %join\nelse:"
        case "phi":
            (first,) = next(each.operands for each in program.steps if each.op == "else")
            return f"br label %join\njoin:\n  {name} = phi {type} [{first}, %then], [{a}, %else]"
        case "ret":
            text = words("ret", type, *map(str, operands))
    return f"{name} = {text}" if name else text
