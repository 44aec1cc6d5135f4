"""Specimens for the ops that need more than numbers: memory, vectors, tensors and shapes."""

from __future__ import annotations

import re

from ukernel.ir.registry import Definition, Language

_T, _D, _DD, _Z = "tensor<2xi2>", "tensor<?xi2>", "tensor<?x?xi2>", "tensor<i2>"
_M, _N, _V, _B = "memref<2xi2>", "memref<?xi2>", "vector<2xi2>", "vector<2xi1>"
_TT, _VV, _P = "tensor<1x2xi2>", "vector<1x2xi2>", "!llvm.ptr"
_UNIT = "tensor<1x1xi2>"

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
        "m": _M,
        "n": _N,
        "t": _T,
        "d": _D,
        "e": _D,
        "z": _Z,
        "row": _TT,
        "unit": _UNIT,
        "matrix": _DD,
        "v": _V,
        "mask": _B,
        "vv": _VV,
        "floats": "vector<1xf16>",
        "s": "tensor<2xindex>",
        "w": "!shape.witness",
    },
    Language.LLVM: {"x": "i2", "k": "i8", "p": "ptr", "q": "ptr", "v": "<2 x i2>"},
}
_CONSTANTS = {f"c{number}": f"arith.constant {number} : index" for number in range(3)}

_YIELD = "(%a: i2, %b: i2) { linalg.yield %a : i2 }"
_SAME = "affine_map<(i) -> (i)>"
_LOOP = f'{{indexing_maps = [{_SAME}, {_SAME}], iterator_types = ["parallel"]}}'
_BODY = "{ ^body(%a: i2, %b: i2): linalg.yield %a : i2 }"
_SUB = "memref<1xi2, strided<[1], offset: ?>>"
_ONE_BY_ONE = "offset: [0], sizes: [1], strides: [1]"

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
tensor.empty() : {_T}
tensor.empty(%i) : {_D}
tensor.splat %x : {_T}
tensor.splat %x[%i] : {_D}
tensor.from_elements %x, %x : {_T}
tensor.extract %t[%i] : {_T}
tensor.extract %t[%c1] : {_T}
tensor.extract %t[%c2] : {_T}
tensor.insert %x into %t[%i] : {_T}
tensor.insert %x into %t[%c1] : {_T}
tensor.insert %x into %t[%c2] : {_T}
tensor.dim %d, %i : {_D}
tensor.dim %d, %c0 : {_D}
tensor.cast %d : {_D} to {_T}
tensor.cast %t : {_T} to {_D}
tensor.extract_slice %t[%i] [1] [1] : {_T} to tensor<1xi2>
tensor.extract_slice %t[1] [1] [1] : {_T} to tensor<1xi2>
tensor.insert_slice %z into %t[%i] [1] [1] : {_Z} into {_T}
tensor.insert_slice %z into %t[1] [1] [1] : {_Z} into {_T}
tensor.generate {{ ^body(%j: index): tensor.yield %x : i2 }} : {_T}
tensor.generate %i {{ ^body(%j: index): tensor.yield %x : i2 }} : {_D}
tensor.rank %d : {_D}
tensor.collapse_shape %matrix [[0, 1]] : {_DD} into {_D}
tensor.expand_shape %t [[0, 1]] output_shape [1, 2] : {_T} into {_TT}
tensor.expand_shape %d [[0, 1]] output_shape [%i, %i] : {_D} into {_DD}
tensor.pad %t low[%c1] high[0] {{ ^body(%j: index): tensor.yield %x : i2 }} : {_T} to {_D}
tensor.concat dim(0) %d, %t : ({_D}, {_T}) -> {_T}
memref.rank %n : {_N}
memref.extract_strided_metadata %m : {_M} -> memref<i2>, index, index, index
memref.collapse_shape %m [[0]] : {_M} into {_M}
memref.expand_shape %m [[0, 1]] output_shape [1, 2] : {_M} into memref<1x2xi2>
memref.expand_shape %n [[0, 1]] output_shape [%i, 2] : {_N} into memref<?x2xi2>
memref.alloc() : {_M}
memref.alloca() : {_M}
memref.realloc %m : {_M} to {_M}
memref.dealloc %m : {_M}
memref.load %m[%i] : {_M}
memref.store %x, %m[%c0] : {_M}
memref.copy %m, %n : {_M} to {_N}
memref.dim %n, %i : {_N}
memref.dim %n, %c0 : {_N}
memref.cast %n : {_N} to {_M}
memref.cast %m : {_M} to {_N}
memref.subview %m[%i] [1] [1] : {_M} to {_SUB}
memref.subview %m[%c1] [1] [1] : {_M} to {_SUB}
memref.reinterpret_cast %m to {_ONE_BY_ONE} : {_M} to memref<1xi2>
memref.reinterpret_cast %m to {_ONE_BY_ONE.replace("[0]", "[%i]")} : {_M} to {_SUB}
vector.broadcast %x : i2 to {_V}
vector.from_elements %x, %x : {_V}
vector.to_elements %v : {_V}
vector.step : vector<2xindex>
vector.shape_cast %v : {_V} to {_VV}
vector.transpose %vv, [1, 0] : {_VV} to vector<2x1xi2>
vector.shuffle %v, %v [3, -1] : {_V}, {_V}
vector.extract %v[%i] : i2 from {_V}
vector.insert %x, %v[%i] : i2 into {_V}
vector.interleave %v, %v : {_V} -> vector<4xi2>
vector.deinterleave %v : {_V} -> vector<1xi2>
vector.extract_strided_slice %v {{offsets = [0], sizes = [2], strides = [1]}} : {_V} to {_V}
vector.insert_strided_slice %v, %vv {{offsets = [0, 0], strides = [1]}} : {_V} into {_VV}
vector.bitcast %v : {_V} to vector<1xi4>
vector.fma %floats, %floats, %floats : vector<1xf16>
vector.reduction <add>, %v : {_V} into i2
vector.multi_reduction <add>, %v, %x [0] : {_V} to i2
vector.create_mask %i : {_B}
vector.constant_mask [1] : {_B}
vector.mask %mask {{ vector.reduction <add>, %v : {_V} into i2 }} : {_B} -> i2
vector.load %m[%i] : {_M}, {_V}
vector.store %v, %m[%c0] : {_M}, {_V}
vector.maskedload %m[%i], %mask, %v : {_M}, {_B}, {_V} into {_V}
vector.maskedstore %m[%c0], %mask, %v : {_M}, {_B}, {_V}
vector.transfer_read %t[%i], %x {{in_bounds = [true]}} : {_T}, {_V}
vector.transfer_read %m[%i], %x : {_M}, {_V}
vector.transfer_write %v, %t[%i] {{in_bounds = [true]}} : {_V}, {_T}
vector.transfer_write %v, %m[%c0] : {_V}, {_M}
linalg.generic {_LOOP} ins(%t : {_T}) outs(%t : {_T}) {_BODY} -> {_T}
linalg.generic {_LOOP} ins(%d : {_D}) outs(%t : {_T}) {_BODY} -> {_T}
linalg.generic {_LOOP} ins(%n : {_N}) outs(%m : {_M}) {_BODY}
linalg.map ins(%t : {_T}) outs(%t : {_T}) {_YIELD}
linalg.map ins(%d : {_D}) outs(%e : {_D}) {_YIELD}
linalg.reduce ins(%t : {_T}) outs(%z : {_Z}) dimensions = [0] {_YIELD}
linalg.reduce ins(%matrix : {_DD}) outs(%d : {_D}) dimensions = [0] {_YIELD}
linalg.matmul ins(%unit, %row : {_UNIT}, {_TT}) outs(%row : {_TT}) -> {_TT}
linalg.matmul ins(%unit, %matrix : {_UNIT}, {_DD}) outs(%unit : {_UNIT}) -> {_UNIT}
linalg.matvec ins(%matrix, %t : {_DD}, {_T}) outs(%t : {_T}) -> {_T}
linalg.dot ins(%t, %t : {_T}, {_T}) outs(%z : {_Z}) -> {_Z}
linalg.dot ins(%t, %d : {_T}, {_D}) outs(%z : {_Z}) -> {_Z}
linalg.fill ins(%x : i2) outs(%d : {_D}) -> {_D}
linalg.fill ins(%x : i2) outs(%m : {_M})
linalg.copy ins(%d : {_D}) outs(%t : {_T}) -> {_T}
linalg.transpose ins(%d : {_D}) outs(%e : {_D}) permutation = [0]
linalg.broadcast ins(%z : {_Z}) outs(%d : {_D}) dimensions = [0]
linalg.broadcast ins(%d : {_D}) outs(%matrix : {_DD}) dimensions = [0]
shape.const_shape [2] : !shape.shape
shape.shape_of %d : {_D} -> !shape.shape
shape.shape_of %n : {_N} -> !shape.shape
shape.shape_eq %s, %s : tensor<2xindex>, tensor<2xindex>
shape.is_broadcastable %s, %s : tensor<2xindex>, tensor<2xindex>
shape.cstr_eq %s, %s : tensor<2xindex>, tensor<2xindex>
shape.cstr_broadcastable %s, %s : tensor<2xindex>, tensor<2xindex>
shape.cstr_require %c, "failed"
shape.const_witness false
shape.assuming_all %w, %w
shape.assuming %w -> i2 {{ shape.assuming_yield %x : i2 }}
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


def _twice(op: str, between: str = "", use: str = "vector.print {} : i2") -> str:
    return "\n".join([f"%a = {op}", use.format("%a"), between, f"%b = {op}", use.format("%b")])


def _fresh_twice(op: str) -> str:
    stores = [f"memref.store {each}[%c0] : {_M}" for each in ("%x, %a", "%y, %b")]
    lines = [f"%a = {op}() : {_M}", f"%b = {op}() : {_M}", "%y = arith.constant 0 : i2", *stores]
    return "\n".join([*lines, f"%r = memref.load %a[%c0] : {_M}", "vector.print %r : i2"])


_SUM = f"vector.reduction <add>, %v : {_V} into i2"
# Each has two ops that look alike but give different results, and shows both results.
_TWINS = {
    "linalg.index": f"""
        linalg.map outs(%t : {_T}) (%a: i2) {{
          %outer = linalg.index 0 : index
          linalg.map outs(%t : {_T}) (%b: i2) {{
            %inner = linalg.index 0 : index
            vector.print %inner : index
            linalg.yield %b : i2
          }}
          linalg.yield %a : i2
        }}""",
    "vector.mask": f"""
        %a = {_SUM}
        %b = vector.mask %mask {{ {_SUM} }} : {_B} -> i2
        vector.print %b : i2""",
    "memref.alloc": _fresh_twice("memref.alloc"),
    "memref.alloca": _fresh_twice("memref.alloca"),
    "memref.load": _twice(f"memref.load %m[%c0] : {_M}", f"memref.store %x, %m[%c0] : {_M}"),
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
