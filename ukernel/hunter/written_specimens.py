"""Specimens for the ops that need more than numbers: memory, vectors, tensors and shapes."""

from __future__ import annotations

import re

from ukernel.ir.registry import Definition, Language

_V, _P = "vector<2xi2>", "!llvm.ptr"

# A specimen takes as arguments those of these that it names.
_ARGUMENTS = {
    Language.MLIR: {
        "x": "i2",
        "i": "index",
        "c": "i1",
        "k": "i8",
        "word": "i32",
        "p": _P,
        "q": _P,
        "v": _V,
    },
    Language.LLVM: {"x": "i2", "k": "i8", "p": "ptr", "q": "ptr", "v": "<2 x i2>"},
}
_CONSTANTS = {f"c{number}": f"arith.constant {number} : index" for number in range(3)}

# A line for each specimen. Where a claim may rest on constants, there are some in and out of range.
_MLIR = f"""
gpu.lane_id
gpu.lane_id upper_bound 2
gpu.thread_id x
gpu.block_dim x
gpu.subgroup_size : index
gpu.subgroup_id : index
gpu.num_subgroups : index
gpu.subgroup_reduce add %x : (i2) -> i2
gpu.shuffle xor %x, %word, %word : i2
gpu.barrier
rocdl.ballot %c : i32
llvm.alloca %k x i8 : (i8) -> {_P}
llvm.load %p : {_P} -> i8
llvm.store %k, %p : i8, {_P}
llvm.getelementptr inbounds %p[%k] : ({_P}, i8) -> {_P}, i8
llvm.extractelement %v[%x : i2] : {_V}
llvm.insertelement %x, %v[%x : i2] : {_V}
llvm.shufflevector %v, %v [3, -1] : {_V}
"llvm.intr.memcpy"(%p, %q, %k) <{{isVolatile = false}}> : ({_P}, {_P}, i8) -> ()
"llvm.intr.memmove"(%p, %q, %k) <{{isVolatile = false}}> : ({_P}, {_P}, i8) -> ()
"llvm.intr.prefetch"(%p) <{{cache = 1 : i32, hint = 3 : i32, rw = 0 : i32}}> : ({_P}) -> ()
llvm.intr.expect.with.probability %k, %k, 0.5 : i8
"llvm.intr.memset"(%p, %k, %k) <{{isVolatile = false}}> : ({_P}, i8, i8) -> ()
"""
_LLVM = (
    """
alloca i8
load i8, ptr %p
store i8 %k, ptr %p
atomicrmw add ptr %p, i8 %k monotonic
cmpxchg ptr %p, i8 0, i8 %k monotonic monotonic
fence seq_cst
ptrtoaddr ptr %p to i64
call ptr @llvm.ptrmask.p0.i64(ptr %p, i64 -4)
call <2 x i8> @llvm.masked.load(ptr %p, <2 x i1> <i1 1, i1 0>, <2 x i8> poison)
call <1 x i8> @llvm.masked.gather(<1 x ptr> <ptr null>, <1 x i1> <i1 1>, <1 x i8> poison)
call void @llvm.masked.store(<2 x i8> zeroinitializer, ptr %p, <2 x i1> <i1 1, i1 0>)
call void @llvm.masked.scatter(<1 x i8> <i8 0>, <1 x ptr> <ptr null>, <1 x i1> <i1 1>)
getelementptr inbounds i8, ptr %p, i8 %k
extractelement <2 x i2> %v, i2 %x
insertelement <2 x i2> %v, i2 %x, i2 %x
shufflevector <2 x i2> %v, <2 x i2> %v, <2 x i32> <i32 3, i32 poison>
call void @llvm.memcpy.p0.p0.i8(ptr %p, ptr %q, i8 %k, i1 false)
call void @llvm.memmove.p0.p0.i8(ptr %p, ptr %q, i8 %k, i1 false)
call void @llvm.memset.p0.i8(ptr %p, i8 %k, i8 %k, i1 false)
call i32 @llvm.nvvm.read.ptx.sreg.laneid()
call i32 @llvm.nvvm.read.ptx.sreg.warpsize()
call i32 @llvm.nvvm.activemask()
call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
call i32 @llvm.amdgcn.wavefrontsize()
call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 0)
call i32 @llvm.amdgcn.ballot.i32(i1 true)
"""
    + "".join(
        f"call i2 @llvm.amdgcn.wave.reduce.{kind}.i2(i2 %x, i32 0)\n"
        for kind in ("add", "and", "or", "xor", "umin", "umax", "min", "max")
    )
    + "".join(
        f"call i32 @llvm.{register}.{dimension}()\n"
        for register in ("nvvm.read.ptx.sreg.tid", "nvvm.read.ptx.sreg.ntid", "amdgcn.workitem.id")
        for dimension in "xyz"
    )
)


# Each has two ops that look alike but give different results, and shows both results.
_TWINS = {
    "load": """
        %a = load i8, ptr %p
        store i8 0, ptr %p
        %b = load i8, ptr %p
        store i8 %b, ptr %p""",
}


def _function(language: Language, body: str) -> str:
    named = set(re.findall(r"%(\w+)", body))
    types = {name: type for name, type in _ARGUMENTS[language].items() if name in named}
    if language is Language.LLVM:
        arguments = ", ".join(f"{type} %{name}" for name, type in types.items())
        return f"define void @f({arguments}) {{\n{body}\nret void\n}}\n"
    arguments = ", ".join(f"%{name}: {type}" for name, type in types.items())
    constants = "".join(f"%{name} = {op}\n" for name, op in _CONSTANTS.items() if name in named)
    return f"func.func @f({arguments}) {{\n{constants}{body}\nreturn\n}}\n"


def _spelling_in(line: str) -> str:
    intrinsic = re.search(r"@(llvm\.[\w.]+?)(\.[ip]\d+)*\(", line)
    return intrinsic[1] if intrinsic else re.split('[ ("]', line.lstrip('"'))[0]


def written_specimens(definition: Definition) -> list[str]:
    lines = (_LLVM if definition.language is Language.LLVM else _MLIR).splitlines()
    own = [line for line in lines if _spelling_in(line) == definition.spelling]
    return [_function(definition.language, line) for line in own]


def written_twins(definition: Definition) -> str | None:
    """A function that goes wrong if a pass merges all that looks alike."""
    body = _TWINS.get(definition.spelling)
    return _function(definition.language, body) if body else None
