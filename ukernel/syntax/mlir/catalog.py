"""The dialects and ops that MLIR 22 has, to tell what we do not model from what is misspelled.

A defined op is found before this catalog is asked, so defining one needs no change here.
"""

import re
from difflib import get_close_matches

from ukernel.ir.errors import InvalidProgram, NotModeled, Position, suggestion
from ukernel.ir.registry import Language, definitions, own_ops
from ukernel.syntax.spirv_catalog import is_dialect_op
from ukernel.syntax.tokens import word_set

DIALECTS = word_set("""
    acc affine amdgpu amx arith arm_neon arm_sme arm_sve async bufferization builtin cf complex dlti
    emitc func gpu index irdl linalg llvm math memref ml_program mpi nvgpu nvvm omp pdl pdl_interp
    ptr quant rocdl scf shape shard smt sparse_tensor spirv tensor test test_dyn tosa transform ub
    vector wasmssa x86vector xegpu xevm
""")

# Ops that stand beside functions and hold none.
GLOBALS = word_set("""
    llvm.comdat llvm.linker_options llvm.mlir.global llvm.mlir.global_ctors llvm.mlir.global_dtors
    llvm.module_flags memref.global ml_program.global spirv.EntryPoint spirv.ExecutionMode
    spirv.GlobalVariable spirv.SpecConstant spirv.SpecConstantComposite
""")

# For each dialect that we have, the rest of its ops.
_OTHER_OPS = {
    "affine": "dma_start dma_wait",
    "arith": "scaling_extf scaling_truncf",
    "builtin": "module",
    "cf": "",
    "func": "call_indirect constant func",
    "gpu": """all_reduce alloc binary block_id cluster_block_id cluster_dim cluster_dim_blocks
        cluster_id dealloc dynamic_shared_memory func global_id grid_dim host_register
        host_unregister launch launch_func memcpy memset module printf rotate
        set_default_device subgroup_broadcast terminator wait warp_execute_on_lane_0
        yield""",
    "index": "",
    "linalg": """abs add batch_matmul batch_matvec batch_mmt4d batch_reduce_matmul batch_vecmat ceil
        contract div div_unsigned elementwise erf exp fill_rng_2d floor log max min mmt4d mul negf
        pack powf quantized_batch_matmul quantized_matmul reciprocal round rsqrt select softmax sqrt
        square sub tanh unpack vecmat winograd_filter_transform winograd_input_transform
        winograd_output_transform""",
    "math": """acos acosh asin asinh atan atan2 atanh cbrt clampf cos cosh erf erfc exp exp2 expm1
        fpowi ipowi isfinite isinf isnan isnormal log log10 log1p log2 powf rsqrt sin sincos sinh
        tan tanh""",
    "memref": """alloca_scope alloca_scope.return assume_alignment atomic_rmw atomic_yield
        distinct_objects dma_start dma_wait extract_aligned_pointer_as_index generic_atomic_rmw
        get_global memory_space_cast prefetch reshape transpose view""",
    "scf": "",
    "shape": """add any broadcast concat const_size debug_print dim div from_extent_tensor
        from_extents func function_library get_extent index_to_size max meet min mul num_elements
        rank reduce return size_to_index split_at to_extent_tensor value_as_shape value_of
        with_shape yield""",
    "tensor": "bitcast gather reshape scatter",
    "ub": "",
    "vector": """compressstore contract expandload gather outerproduct scalable.extract
        scalable.insert scan scatter type_cast vscale""",
    "llvm": """addrspacecast atomicrmw blockaddress blocktag call_intrinsic cmpxchg
        comdat_selector dso_local_equivalent fence func indirectbr inline_asm invoke landingpad
        mlir.alias mlir.ifunc mlir.none resume va_arg""",
    "llvm.intr": """acos asin atan atan2 cos cosh debugtrap eh.typeid.for exp exp10 exp2 frexp
        get.active.lane.mask invariant.end invariant.start is.constant is.fpclass
        launder.invariant.group ldexp llrint llround log log10 log2 lrint lround memcpy.inline
        memset.inline pow powi ptrmask sin sincos sinh stackrestore stacksave stepvector
        strip.invariant.group tan tanh threadlocal.address ubsantrap vacopy vaend vastart vscale""",
}
_UNMODELED = GLOBALS | {
    f"{prefix}.{op}" for prefix in _OTHER_OPS for op in _OTHER_OPS[prefix].split()
}
_UNMODELED_FAMILIES = tuple(
    f"llvm.intr.{family}."
    for family in ("coro", "dbg", "experimental", "masked", "matrix", "vector", "vp")
) + tuple(f"linalg.{family}_" for family in ("conv", "depthwise_conv", "pooling"))
_UNMODELED_FAMILIES += tuple(
    f"gpu.{family}" for family in ("create_", "destroy_", "sddmm", "set_csr", "sp", "subgroup_mma_")
)

_NAMED_LINALG = "add batch_ conv depthwise_ div max min mul pooling_ select sub vecmat"
# The pass of mlir-opt that turns ops whose names begin so into ops that are modeled.
_LOWERINGS = {
    "--linalg-generalize-named-ops": tuple(f"linalg.{name}" for name in _NAMED_LINALG.split()),
    "--convert-shape-to-std": ("shape.broadcast", "shape.get_extent", "shape.rank"),
}


def is_real_op(spelling: str) -> bool:
    """Of a dialect that we do not have, any op is taken to exist."""
    dialect, _, name = spelling.partition(".")
    if dialect == "spirv":
        return is_dialect_op(name)
    if dialect not in _OTHER_OPS:
        return dialect in DIALECTS and bool(name)
    return (
        spelling in _UNMODELED
        or spelling in definitions(Language.MLIR)
        or spelling.startswith(_UNMODELED_FAMILIES)
    )


def is_unregistered(spelling: str) -> bool:
    """Whether it is an op of MLIR's test dialect, or of none that MLIR or the user has."""
    dialect = spelling.partition(".")[0]
    own = (each.partition(".")[0] for each in own_ops().defined)
    return dialect == "test" or (dialect not in DIALECTS and dialect not in own)


def has_unregistered(text: str) -> bool:
    """Whether it names an op, a type or an attribute that mlir-opt reads only on request."""
    names = re.findall(r'"([^".\s]+)[^"\s]*"\s*\(|[!#]([A-Za-z_]\w*)[.<]', text)
    return any((op or other) not in DIALECTS or op == "test" for op, other in names)


def is_foreign_op(spelling: str) -> bool:
    """Whether it is unregistered, and no misspelling such as `artih.addi`, in which the rest is
    right and the dialect is nearly so."""
    dialect, _, name = spelling.partition(".")
    if not name or not is_unregistered(spelling):
        return False
    owners = [each for each in _OTHER_OPS if is_real_op(f"{each}.{name}")]
    is_jumbled = any(sorted(each) == sorted(dialect.lower()) for each in owners)
    return not is_jumbled and not get_close_matches(dialect[:80], owners, cutoff=0.7)


def refusal(spelling: str, position: Position) -> InvalidProgram | NotModeled:
    """The error to raise for an op that has no definition."""
    if is_foreign_op(spelling):
        return _without_grammar(spelling, position)
    if spelling == "module" or is_real_op(spelling):
        passes = (name for name, starts in _LOWERINGS.items() if spelling.startswith(starts))
        advice = "".join(f" Lower it first, with mlir-opt {name}." for name in passes)
        return NotModeled(f"{spelling} is not modeled.{advice}", position)
    defined = definitions(Language.MLIR)
    if with_dialect := [known for known in defined if known.partition(".")[2] == spelling]:
        advice = f" Did you mean {min(with_dialect, key=lambda known: known.startswith('llvm'))}?"
    else:
        advice = suggestion(spelling[:80], [*defined, *_UNMODELED])
    return InvalidProgram(f"there is no op called {spelling[:80]}.{advice}", position)


def _without_grammar(spelling: str, position: Position) -> NotModeled:
    message = (
        f"{spelling[:80]} is an unknown op, so only its generic form can be read, as in "
        f'"{spelling[:80]}"(%x) : (i8) -> i8. If it is an op of your own, run the cell that '
        "defines it with ukernel.define_op."
    )
    return NotModeled(message, position)
