"""Random programs on tensors and memrefs that have no UB, and print all that they make."""

import random
from dataclasses import dataclass, replace
from itertools import count, product
from math import prod

from ukernel.ir.slices import Slice, sliced_memref, sliced_tensor, without
from ukernel.ir.types import IntegerType, MemRefType, Strided, TensorType

I32 = IntegerType(32)


@dataclass
class Made:
    name: str
    type: TensorType | MemRefType
    sizes: tuple[int, ...]

    @property
    def dialect(self):
        return "tensor" if isinstance(self.type, TensorType) else "memref"


class Writer(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.lines, self.names = [], count()

    def op(self, text):
        name = f"%v{next(self.names)}"
        self.lines.append(f"{name} = {text}")
        return name

    def index(self, number):
        return self.op(f"arith.constant {number} : index")

    def element(self):
        return self.op(f"arith.constant {len(self.lines)} : i32")

    def place(self, made, indices):
        return f"{made.name}[{', '.join(map(self.index, indices))}] : {made.type}"

    def hide(self, numbers):
        return tuple(None if self.random() < 0.35 else number for number in numbers)

    def dynamic(self, shape, sizes):
        pairs = zip(shape, sizes, strict=True)
        return ", ".join(self.index(size) for known, size in pairs if known is None)

    def lists(self, slice, known):
        pairs = zip(sum(slice, ()), sum(known, ()), strict=True)
        operands = [self.index(number) for number, shown in pairs if shown is None]
        return [str(entries).replace("'", "") for entries in known.filled(operands)]

    def slice(self, made, strides):
        """A slice that fits, as its text, its type and its sizes."""
        # mlir-opt crashes where it must guess which dimensions a subview drops, so leave no doubt.
        axes, reduces = [], self.random() < 0.35
        for extent in made.sizes:
            offset, stride = self.randrange(extent), 1 if reduces else self.choice(strides)
            fitting = [n for n in range(1, 5) if 0 <= offset + (n - 1) * stride < extent]
            axes.append((offset, self.choice([*fitting, fitting[-1]]), stride))
        slice = Slice(*(tuple(axis[at] for axis in axes) for at in range(3)))
        known = Slice(*map(self.hide, slice))
        known = slice._replace(offsets=known.offsets) if reduces else known
        dropped = [axis for axis, size in enumerate(slice.sizes) if size == 1 and reduces]
        infer = sliced_tensor if made.dialect == "tensor" else sliced_memref
        text = made.name + " ".join(self.lists(slice, known))
        return text, infer(made.type, known, dropped), without(slice.sizes, dropped)

    def cast(self, made, shape):
        type = replace(made.type, shape=shape)
        if type == made.type:
            return made
        name = self.op(f"{made.dialect}.cast {made.name} : {made.type} to {type}")
        return Made(name, type, made.sizes)

    def tensor(self, sizes):
        type = TensorType(sizes, I32)
        if self.random() < 0.7:
            elements = ", ".join(self.element() for _ in range(prod(sizes)))
            return Made(self.op(f"tensor.from_elements {elements} : {type}"), type, sizes)
        type = TensorType(self.hide(sizes), I32)
        given = f"[{self.dynamic(type.shape, sizes)}]" if None in type.shape else ""
        return Made(self.op(f"tensor.splat {self.element()}{given} : {type}"), type, sizes)

    def memref(self, sizes, op="alloc"):
        type = MemRefType(self.hide(sizes), I32)
        made = Made(
            self.op(f"memref.{op}({self.dynamic(type.shape, sizes)}) : {type}"), type, sizes
        )
        for indices in product(*map(range, sizes)):
            self.store(made, indices)
        return made

    def store(self, made, indices):
        self.lines.append(f"memref.store {self.element()}, {self.place(made, indices)}")

    def from_tensor(self, old):
        match self.choice(["insert", "extract_slice", "insert_slice", "cast"]):
            case "insert":
                place = self.place(old, [self.randrange(size) for size in old.sizes])
                return replace(old, name=self.op(f"tensor.insert {self.element()} into {place}"))
            case "extract_slice":
                text, type, sizes = self.slice(old, [1, 1, 2, -1, 0])
                name = self.op(f"tensor.extract_slice {text} : {old.type} to {type}")
                return Made(name, type, sizes)
            case "insert_slice":
                text, type, sizes = self.slice(old, [1, 1, 2, -1])
                part = self.cast(self.tensor(sizes), type.shape)
                op = f"tensor.insert_slice {part.name} into {text} : {type} into {old.type}"
                return replace(old, name=self.op(op))
        return self.cast(old, self.hide(old.sizes))

    def from_memref(self, old):
        match self.choice(["store", "subview", "subview", "copy", "cast"]):
            case "store":
                self.store(old, [self.randrange(size) for size in old.sizes])
                return old
            case "subview":
                text, type, sizes = self.slice(old, [1, 1, 2, -1, 0])
                return Made(self.op(f"memref.subview {text} : {old.type} to {type}"), type, sizes)
            case "copy":
                pair = [old, self.memref(old.sizes, "alloca")]
                source, target = self.sample(pair, 2)
                types = f"{source.type} to {target.type}"
                self.lines.append(f"memref.copy {source.name}, {target.name} : {types}")
                return pair[1]
        return self.cast(old, self.hide(old.sizes))

    def reinterpreted(self, old):
        """Two rows of three that start in the first two of at least 8 elements."""
        slice = Slice((self.randrange(2),), (2, 3), (self.randrange(3), self.randrange(3)))
        known = Slice(*map(self.hide, slice))
        type = MemRefType(known.sizes, I32, Strided(known.strides, *known.offsets))
        lists = "offset: {}, sizes: {}, strides: {}".format(*self.lists(slice, known))
        name = self.op(f"memref.reinterpret_cast {old.name} to {lists} : {old.type} to {type}")
        return Made(name, type, slice.sizes)

    def grown(self, old):
        type = MemRefType(self.hide([8]), I32)
        size = "" if type.shape[0] else f"({self.index(8)})"
        made = Made(self.op(f"memref.realloc {old.name}{size} : {old.type} to {type}"), type, (8,))
        for index in range(old.sizes[0], 8):
            self.store(made, [index])
        return made

    def show(self, made):
        zero, one, indices = self.index(0), self.index(1), []
        for axis in range(len(made.sizes)):
            size = self.op(f"{made.dialect}.dim {made.name}, {self.index(axis)} : {made.type}")
            indices.append(f"%i{axis}")
            self.lines.append(f"scf.for %i{axis} = {zero} to {size} step {one} {{")
        read = "tensor.extract" if made.dialect == "tensor" else "memref.load"
        element = self.op(f"{read} {made.name}[{', '.join(indices)}] : {made.type}")
        self.lines.append(f"vector.print {element} : i32" + " }" * len(indices))


def program(kind, seed, name="main"):
    writer = Writer(seed)
    sizes = writer.choice([(4,), (3, 4), (2, 1, 3), (2, 3, 2)])
    if kind == "tensor":
        made, step = [writer.tensor(sizes)], writer.from_tensor
    elif seed % 3:
        made, step = [writer.memref(sizes)], writer.from_memref
    else:
        made, step = [writer.grown(writer.memref((writer.choice([5, 6]),)))], writer.from_memref
        made.append(writer.reinterpreted(made[0]))
    for _ in range(4):
        made.append(step(writer.choice(made[-2:])))
    for each in {each.name: each for each in made}.values():
        writer.show(each)
    if kind == "memref":
        writer.lines.append(f"memref.dealloc {made[0].name} : {made[0].type}")
    return f"func.func @{name}() {{\n" + "\n".join(writer.lines) + "\nreturn\n}\n"
