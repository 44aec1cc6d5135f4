"""What a function's attributes say of the GPU that runs it, and of the size of its block."""

import re
from math import prod

from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Function
from ukernel.ir.queries import module_of
from ukernel.records import record

# A block's extent along x, y and z.
Extents = tuple[int, int, int]

NVIDIA_WARPS, AMD_WAVES = (32,), (32, 64)

# LLVM's string attributes of this kind are kept whole, each as the name of a promise.
LLVM_ATTRIBUTE = re.compile(
    r'"(nvvm\.reqntid|nvvm\.maxntid|amdgpu-flat-work-group-size)"=".*"'
    r'|"target-features"=".*wavefrontsize.*"|"target-cpu"="gfx.*"'
)
# MLIR's are kept among the modifiers.
MLIR_ATTRIBUTES = ("known_block_size", "gpu.known_block_size")


@record
class BlockPromise:
    """The blocks in which a function may be run: one of these extents, or any of so many lanes."""

    attribute: str
    extents: Extents | None = None
    fewest: int = 1
    most: int = 1 << 32

    def allows(self, block: Extents) -> bool:
        return self.extents in (None, block) and self.fewest <= prod(block) <= self.most


def block_promises(function: Function) -> list[BlockPromise]:
    found = []
    for text in (*function.modifiers, *(promise.name for promise in function.promises.whole)):
        name, _, value = text.replace('"', "").replace(" ", "").partition("=")
        if name in (*MLIR_ATTRIBUTES, "nvvm.reqntid"):
            found.append(BlockPromise(name, _numbers(function, name, value)))
        elif name == "nvvm.maxntid":
            found.append(BlockPromise(name, most=prod(_numbers(function, name, value))))
        elif name == "amdgpu-flat-work-group-size":
            fewest, most, _ = _numbers(function, name, value)
            found.append(BlockPromise(name, fewest=fewest, most=most))
    return found


def _numbers(function: Function, name: str, value: str) -> Extents:
    listed = value.removeprefix("array<i32:").removesuffix(">")
    if not re.fullmatch(r"[1-9]\d{0,9}(,[1-9]\d{0,9}){0,2}", listed):
        message = f"{name} is not modeled unless it has one to three positive numbers."
        raise NotModeled(message, function.position)
    x, y, z, *_ = *map(int, listed.split(",")), 1, 1
    return x, y, z


def subgroup_sizes(function: Function) -> tuple[int, ...] | None:
    """The sizes that a subgroup can have on the function's GPU, if anything names that GPU."""
    triples = (text for text in module_of(function).other_text if text.startswith("target triple"))
    spellings = " ".join({op.spelling for op in function.body.walk()})
    names = (promise.name for promise in function.promises.whole)
    said = " ".join([*triples, function.container, spellings, *names])
    if re.search(r'"nvptx|nvvm\.', said):
        return NVIDIA_WARPS
    if features := re.findall(r"\+wavefrontsize(32|64)", said):
        return (int(features[-1]),)
    # Before the tenth generation, AMD's waves had one size.
    if re.search(r'"gfx[6-9]', said):
        return (64,)
    return AMD_WAVES if re.search(r'"amdgcn|llvm\.amdgcn\.|rocdl\.|"amdgpu-|"gfx', said) else None
