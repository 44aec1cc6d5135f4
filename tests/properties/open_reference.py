"""A naive interpreter over bytes, which runs a function under one random caller and its callees.

A seed settles all that the environment chooses. What the compiler chooses (where a local lies,
what fresh memory holds) is settled one way in the target and is poison in the source, which so
allows at least what it should. Every fault that `fault` finds is therefore real.
"""

from collections import defaultdict
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from properties.open_programs import EFFECTS, GLOBALS, SIZES
from properties.plain_ops import POISON, on_numbers, signed

ADDRESSES = 1 << 64


class Ends(Exception):
    """A run ends without a return: with "ub", "hangs" or "throws"."""


class Unsettled(Exception):
    """The LangRef does not say, or this interpreter does not follow."""


class Pointer(NamedTuple):
    object: str | None
    offset: int
    # The argument that it is based on.
    base: str | None = None

    def plus(self, offset):
        return self._replace(offset=self.offset + offset)


NULL = Pointer(None, 0)


@dataclass
class Object:
    # "heap", "global", "constant" or "local".
    kind: str
    address: int
    # Each is a number, POISON, or a pointer and the index of one of its bytes.
    bytes: list
    alive: bool = True


def require(condition):
    if not condition:
        raise Ends("ub")


def as_bytes(value, size):
    if isinstance(value, Pointer):
        return [(value, index) for index in range(size)]
    return [POISON] * size if value == POISON else list(value.to_bytes(size, "little"))


def random_caller(random, pointers):
    """The objects, the arguments, and the pointers that callees have from before."""
    kinds = {name: kind for name, (kind, _, _) in GLOBALS.items()}
    objects, address = {}, 4096
    for name in random.sample([*GLOBALS, "A", "B", "C"], 6):
        kind = kinds.get(name) or random.choice(["heap"] * 9 + ["constant"])
        size = random.choice([1, 2, 4, 8, 16, 24, 24, 32, 32, 32, 32, 160])
        _, size, align = GLOBALS.get(name, (kind, size, random.choice([1, 4, 8, 8, 8, 8, 8, 8])))
        # Often one object begins just where another ends.
        address += random.choice([0, 0, 1, 40])
        address += -address % align
        alive = name in GLOBALS or random.random() > 0.04
        objects[name] = Object(kind, address, list(b"abcdefgh"[:size].ljust(size)), alive)
        address += size

    def pointer(name=None):
        name = name or random.choice([*"AAABBBCCC", *GLOBALS])
        size = len(objects[name].bytes)
        odd = random.choice([NULL, POISON, Pointer(name, size), Pointer(name, -1)])
        near = Pointer(name, random.choice([0, 0, 0, 0, 0, 0, 8, 8, 4, 2, 1]) % size)
        return odd if random.random() < 0.1 else near

    share = random.choice([0, 0.5, 1])
    for each in (objects[name] for name in objects if name != "@k"):
        for start in range(0, len(each.bytes), 8):
            word = [POISON if random.random() < 0.02 else byte for byte in random.randbytes(8)]
            word = as_bytes(pointer(), 8) if random.random() < share else word
            each.bytes[start : start + 8] = word[: len(each.bytes) - start]
    shared = random.choice([None, None, "A"])
    arguments = {name: pointer(shared) for name in pointers}
    arguments["%x"] = random.choice([0, 1, 2, 4, 8, 127, 255, POISON])
    arguments["%c"] = random.choice([0, 1] * 6 + [POISON])
    return objects, arguments, [pointer() for _ in range(2)] + [Pointer("@g", 0), Pointer("@h", 0)]


class Run:
    def __init__(self, program, seed, is_source):
        self.program, self.seed, self.is_source = program, seed, is_source
        self.objects, self.values, self.kept = random_caller(Random(seed), program.pointers)
        self.values |= {name: Pointer(name, 0) for name in GLOBALS}
        self.values |= {"null": NULL, POISON: POISON}
        # What the callees have printed, and a number that they keep where no module sees it.
        self.output, self.hidden = [], 0
        # For each byte, the base of each access to it, and whether that wrote.
        self.accesses = defaultdict(set)
        self.result = None
        try:
            self.enter()
            self.result, self.ending = self.execute(), "returns"
        except Ends as ending:
            (self.ending,) = ending.args

    def has(self, pointer, attribute):
        return isinstance(pointer, Pointer) and attribute in self.attributes(pointer.base)

    def attributes(self, argument):
        return self.program.pointers.get(argument, ())

    def perhaps_ub(self, condition):
        """Where it is unsettled whether something is UB, it may be in the source only."""
        require(not (condition and self.is_source))

    def chosen(self, value):
        return POISON if self.is_source else value

    def is_local(self, pointer):
        return pointer.object is not None and self.objects[pointer.object].kind == "local"

    def address(self, pointer):
        start = self.objects[pointer.object].address if pointer.object else 0
        return (start + pointer.offset) % ADDRESSES

    def seen_address(self, pointer):
        if pointer == POISON:
            return POISON
        self.perhaps_ub(self.has(pointer, "captures(none)"))
        address = self.address(pointer)
        return self.chosen(address) if self.is_local(pointer) else address

    def holds(self, pointer, size):
        """Whether `size` bytes from the pointer on lie in its object, alive or not."""
        found = pointer != POISON and self.objects.get(pointer.object)
        return bool(found) and 0 <= pointer.offset <= len(found.bytes) - size

    def is_live(self, pointer, size):
        return self.holds(pointer, size) and self.objects[pointer.object].alive

    def passed(self, value, attributes):
        if isinstance(value, Pointer):
            if "nonnull" in attributes and not self.address(value):
                value = POISON
            elif "nonnull" in attributes and self.is_local(value) and not self.holds(value, 0):
                value = self.chosen(value)
            elif "align 4" in attributes and self.address(value) % 4:
                value = POISON
        require("noundef" not in attributes or value != POISON)
        require("dereferenceable(8)" not in attributes or self.is_live(value, 8))
        return value

    def enter(self):
        for name, attributes in self.program.pointers.items():
            value = self.passed(self.values[name], attributes)
            self.values[name] = value if value == POISON else value._replace(base=name)

    def access(self, pointer, size, align, writes):
        """The places of the bytes, if they may be accessed."""
        require(self.is_live(pointer, size) and self.address(pointer) % align == 0)
        found = self.objects[pointer.object]
        require(found.kind != "local" or align <= min(len(found.bytes), 8))
        require(not writes or not (found.kind == "constant" or self.has(pointer, "readonly")))
        base = pointer.base if self.has(pointer, "noalias") else None
        for offset in range(pointer.offset, pointer.offset + size):
            earlier = self.accesses[pointer.object, offset]
            require(not any(other != base and (wrote or writes) for other, wrote in earlier))
            earlier.add((base, writes))
        return found.bytes, slice(pointer.offset, pointer.offset + size)

    def read(self, pointer, size, align=1):
        bytes, span = self.access(pointer, size, align, writes=False)
        return bytes[span]

    def write(self, pointer, new, align=1):
        bytes, span = self.access(pointer, len(new), align, writes=True)
        self.perhaps_ub(any(self.has(b[0], "captures(none)") for b in new if isinstance(b, tuple)))
        bytes[span] = new

    def number(self, byte):
        """A byte of a pointer, read as a number, is that byte of its address."""
        return as_bytes(self.seen_address(byte[0]), 8)[byte[1]] if isinstance(byte, tuple) else byte

    def load(self, pointer, type, align=1):
        bytes = self.read(pointer, SIZES[type], align)
        if type == "ptr" and isinstance(bytes[0], tuple) and bytes == as_bytes(bytes[0][0], 8):
            return bytes[0][0]
        numbers = list(map(self.number, bytes))
        if POISON in numbers:
            return POISON
        if type == "ptr" and any(numbers):
            raise Unsettled
        return NULL if type == "ptr" else int.from_bytes(numbers, "little")

    def free(self, pointer):
        """Free the object that the pointer is in."""
        require(self.is_live(pointer, 1) and self.objects[pointer.object].kind == "heap")
        for name, attributes in self.program.pointers.items():
            if self.values[name] != POISON and self.values[name].object == pointer.object:
                self.perhaps_ub(attributes & {"dereferenceable(8)", "noalias", "readonly"})
        self.objects[pointer.object].alive = False

    def gep(self, pointer, offset, flag):
        if POISON in (pointer, offset):
            return POISON
        offset = signed(offset % 256, 8)
        moved = pointer.plus(offset)
        if flag == "inbounds" and offset and not (self.holds(pointer, 0) and self.holds(moved, 0)):
            return POISON
        if flag == "nuw" and self.address(pointer) + offset % ADDRESSES >= ADDRESSES:
            return POISON
        if flag == "nuw" and offset and self.is_local(pointer):
            return moved if self.holds(pointer, 0) and self.holds(moved, 0) else self.chosen(moved)
        return moved

    def compare(self, a, b, predicate):
        if POISON in (a, b):
            return POISON
        self.perhaps_ub(self.has(a, "captures(none)") or self.has(b, "captures(none)"))
        result = on_numbers(predicate, (), 64, 1, (self.address(a), self.address(b)))
        inside = all(p[:2] == NULL[:2] or self.is_live(p, 1) for p in (a, b))
        is_settled = inside and (predicate == "eq" or a.object == b.object)
        has_local = self.is_local(a) or self.is_local(b)
        return self.chosen(result) if has_local and not is_settled else result

    def execute(self):
        skipping, handed = False, None
        for step in self.program.steps:
            if not skipping:
                operands = [self.operand(each, step) for each in step.operands]
            match step.op:
                case "if":
                    require(operands[0] != POISON)
                    skipping = not operands[0]
                case "else" | "phi":
                    handed = handed if skipping else operands[0]
                    self.values[step.name] = handed
                    skipping = step.op == "else" and not skipping
                case "ret":
                    require(not any(self.has(each, "captures(none)") for each in operands))
                    return operands[0] if operands else None
                case _ if not skipping:
                    self.values[step.name] = self.perform(step, operands)
        raise AssertionError("no ret")

    def operand(self, given, step):
        if isinstance(given, str):
            return self.values[given]
        # Any other step takes a negative number only as an i8.
        type = step.type if step.op in ("store", "select", "phi", "ret") else "i8"
        if step.op == "else":
            type = next(each.type for each in self.program.steps if each.op == "phi")
        return given % (1 << 8 * SIZES.get(type, 1))

    def perform(self, step, operands):
        match step.op, *operands:
            case ("alloca",):
                address = (1 << 20) + 64 * len(self.objects)
                self.objects[step.name] = Object("local", address, [self.chosen(90)] * step.detail)
                return Pointer(step.name, 0)
            case "load", pointer:
                return self.load(pointer, step.type, step.detail)
            case "store", pointer, value:
                self.write(pointer, as_bytes(value, SIZES[step.type]), step.detail)
            case "gep", pointer, offset:
                return self.gep(pointer, offset, step.detail)
            case "icmp", a, b:
                return self.compare(a, b, step.detail)
            case "select", condition, a, b:
                return POISON if condition == POISON else a if condition else b
            case "add", a, b:
                flags = step.detail.split()
                return POISON if POISON in (a, b) else on_numbers("add", flags, 8, 8, (a, b))
            case "free", pointer if pointer == POISON or pointer[:2] != NULL[:2]:
                require(pointer != POISON and pointer.offset == 0)
                self.free(pointer)
            case "call", *arguments:
                return self.call(step.detail, arguments)
            case op, to, given, length:
                require(length != POISON and (not length or self.is_live(to, length)))
                if length:
                    self.write(to, [given] * length if op == "memset" else self.read(given, length))
                if length and op == "memcpy" and to.object == given.object:
                    require(not 0 < abs(to.offset - given.offset) < length)
        return None

    def call(self, name, arguments):
        """A callee is a short program: it reads, perhaps prints, writes, frees and keeps, and ends.

        Its plan comes from the seed alone, so it learns of its inputs only as real code could.
        """
        callee, plan = self.program.callees[name], Random(f"{self.seed} {name}")
        argmem, hidden, other = EFFECTS[callee.memory]
        seen = [self.hidden] if "r" in hidden else []
        # Each pointer that it has, with what it may do through it: read, write, free, capture.
        reach = []
        for value, (type, attributes) in zip(arguments, callee.parameters, strict=True):
            value = self.passed(value, attributes)
            if type == "ptr":
                reach.append((value, powers(argmem, attributes)))
            else:
                seen.append(value)
        reach += [(Pointer(name, 0), powers(other, ())) for name in ("@g", "@h")]
        if "r" in hidden:
            reach += [(pointer, powers(other, ())) for pointer in self.kept]

        def some(power, chance):
            return [p for p, may in reach if plan.random() < chance and power in may]

        def near(pointer):
            return self.gep(pointer, plan.choice([0, 0, 0, 0, 0, 0, 1, 2, 3, 4]), "")

        reach += [(self.load(pointer, "ptr"), powers(other, ())) for pointer in some("r", 0.04)]
        seen += [self.load(near(pointer), "i8") for pointer in some("r", 0.45)]
        seen += map(self.seen_address, some("c", 0.15))
        salt = plan.random()
        digest = POISON if POISON in seen else hash((salt, *seen)) % 256
        answer = POISON if plan.random() < 0.05 else digest
        for pointer in some("w", 0.35):
            self.write(near(pointer), [answer])
        captured = some("c", 0.5)
        shown = captured[0] if captured else NULL
        for pointer in some("w", 0.04):
            self.write(pointer, as_bytes(shown, 8))
        for pointer in some("f", 0.06 * ("nofree" not in callee.attributes)):
            self.free(pointer)
        if "w" in hidden:
            self.output += [name, *seen]
            self.hidden = digest
            self.perhaps_ub(self.has(shown, "captures(none)"))
            self.kept[0] = shown if captured else self.kept[0]
        if plan.random() < 0.25:
            ending = plan.choice(["hangs", "throws", "ub"])
            if {"hangs": "willreturn", "throws": "nounwind"}.get(ending) not in callee.attributes:
                require(digest != POISON)
                if digest % 3:
                    raise Ends(ending)
        return {"void": None, "i8": answer, "ptr": shown}[callee.result]

    def allows(self, ours, theirs, target):
        """Whether a value or a byte of this run, the source, may become that of the target."""
        pointer = ours[0] if type(ours) is tuple else ours
        if ours == POISON or (isinstance(pointer, Pointer) and self.is_local(pointer)):
            return True
        if isinstance(ours, Pointer):
            return theirs != POISON and ours[:2] == theirs[:2]
        if isinstance(ours, tuple) and isinstance(theirs, tuple) and ours[1] == theirs[1]:
            return ours[0][:2] == theirs[0][:2]
        return self.number(ours) == target.number(theirs)

    @property
    def written(self):
        return {
            place
            for place, accesses in self.accesses.items()
            if self.objects[place[0]].kind != "local" and any(wrote for _, wrote in accesses)
        }


def powers(effects, attributes):
    may = set(effects + "c" + "f" * ("w" in effects))
    denied = {"readonly": "wf", "writeonly": "r", "nofree": "f", "captures(none)": "c"}
    return may.difference(*(denied.get(attribute, "") for attribute in attributes))


def fault(source, target, seed):
    """What the target does in this world that the source does not allow, or None."""
    try:
        ours = Run(source, seed, is_source=True)
        if ours.ending == "ub":
            return None
        theirs = Run(target, seed, is_source=False)
    except Unsettled:
        return None

    def allowed(a, b):
        return len(a) == len(b) and all(ours.allows(*v, theirs) for v in zip(a, b, strict=True))

    if ours.ending != theirs.ending:
        return f"the source {ours.ending}, the target {theirs.ending}"
    if not allowed([ours.result, *ours.output], [theirs.result, *theirs.output]):
        return f"{ours.result} after {ours.output} became {theirs.result} after {theirs.output}"
    if added := theirs.written - ours.written:
        return f"only the target writes {sorted(added)}"
    for name, found in ours.objects.items():
        if found.kind != "local" and found.alive and ours.ending != "hangs":
            other = theirs.objects[name]
            if not other.alive or not allowed(found.bytes, other.bytes):
                return f"the source {ours.ending} leaving {found}, the target leaving {other}"
    return None
