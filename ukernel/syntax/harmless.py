"""All that the readers pass over, since it cannot change what a program does.

Whatever is not listed here is modeled, or gives `unknown` by name. A * stands for any text. LLVM's
hints such as `noinline` are kept and printed back, and so are listed in attributes/coverage.py.
"""

import re
from fnmatch import fnmatchcase


class Names:
    def __init__(self, text: str) -> None:
        """The names are parted by spaces. In a name, ~ stands for a space."""
        self.patterns = [word.replace("~", " ") for word in text.split()]

    def __contains__(self, name: object) -> bool:
        wild = (each for each in self.patterns if "*" in each)
        return name in self.patterns or any(fnmatchcase(str(name), each) for each in wild)


# LLVM IR

# They speak to a code generator, to a linker or to diagnostics.
STRING_ATTRIBUTES = Names("""
    target-cpu target-features tune-cpu frame-pointer no-frame-pointer-elim* *-vector-width
    use-soft-float no-trapping-math no-jump-tables disable-tail-calls stack-protector-buffer-size
    probe-stack stack-probe-size no-stack-arg-probe stackrealign darwin-stkchk-strong-link
    warn-stack-size dontcall-* patchable-function* sign-return-address* branch-target-enforcement
    branch-protection-pauth-lr guarded-control-stack
    zero-call-used-regs no-inline-line-tables nooutline alloc-family alloc-variant-zeroed
    uniform-work-group-size correctly-rounded-divide-sqrt-fp-math *-section
""")
# They are harmless only while they are off.
FLOAT_MODES = Names("*-fp-math denormal-fp-math-f32 less-precise-fpmad")
_OFF = ("false", "ieee", "ieee,ieee")

# On an instruction, a function or a variable: debug info, profiles, and notes for tools.
METADATA = Names("""
    dbg DIAssignID srcloc heapallocsite annotation prof unpredictable irr_loop memprof callsite
    nontemporal make.implicit nosanitize func_sanitize kcfi_type type section_prefix kernel_arg_*
""")
# `parallel_accesses` is a promise only about accesses with an !llvm.access.group, which is refused.
LOOP_PROPERTIES = Names("llvm.loop.* llvm.licm.disable")
NAMED_METADATA = Names("""
    llvm.dbg.* llvm.ident llvm.commandline llvm.linker.options llvm.dependent-libraries
    llvm.errno.tbaa llvm.debugify opencl.*.version nvvmir.version
""")
MODULE_FLAGS = Names("""
    Dwarf~Version Debug~Info~Version CodeView debug-info-assignment-tracking PIC~Level PIE~Level
    Code~Model Large~Data~Threshold SDK~Version wchar_size min_enum_size uwtable frame-pointer
    RtLibUseGOT direct-access-external-data MaxTLSAlign NumRegisterParameters SmallDataLimit
    target-abi riscv-isa cf-protection-* sign-return-address* branch-target-enforcement
    branch-protection-pauth-lr guarded-control-stack stack-protector-guard* probe-stack ThinLTO
    EnableSplitLTOUnit ProfileSummary CG~Profile amdhsa_code_object_version
""")


def is_string_attribute(name: str, value: str) -> bool:
    return name in STRING_ATTRIBUTES or (name in FLOAT_MODES and value in _OFF)


def is_module_assembly(text: str) -> bool:
    """C++'s headers name a symbol in this way, so that the linker looks for it."""
    return bool(re.fullmatch(r"\s*(\.globl\s+\w+\s*)?", text))


# MLIR. Its `passthrough`, `llvm.module_flags` and `spirv.ExecutionMode` follow the other lists.

DEBUG_OPS = Names("llvm.intr.dbg.value llvm.intr.dbg.declare llvm.intr.dbg.label")
OF_OPS = Names("""
    branch_weights nontemporal doc library_call linalg.memoized_indexing_maps __inplace_*_attr__
    __*_alias_set_attr__ __equivalent_func_args__ bufferization.manual_deallocation
""")
# They tell bufferization what it may do with the buffer that a tensor is going to have.
OF_ARGUMENTS = Names("bufferization.writable bufferization.access bufferization.buffer_layout")
OF_LOOPS = Names("""
    disableNonforced distribute interleave isVectorized licm peeled pipeline unroll unrollAndJam
    unswitch vectorize startLoc endLoc
""")
OF_FUNCTIONS = Names("""
    alignment comdat section frame_pointer function_entry_count target_cpu target_features tune_cpu
    uwtable_kind vscale_range
""")
OF_GLOBALS = Names("comdat section dbg_exprs dso_local visibility_")
OF_MODULES = Names("""
    sym_visibility gpu.container_module spirv.target_env dlti.target_system_spec llvm.ident
    llvm.commandline llvm.dependent_libraries transform.with_named_sequence
""")
OF_LAYOUTS = Names("""
    dlti.mangling_mode dlti.legal_int_widths dlti.stack_alignment dlti.function_pointer_alignment
    dlti.alloca_memory_space dlti.global_memory_space dlti.program_memory_space
""")
# Of a gpu.module's target. Its `flags` can change what floats do.
OF_GPU_TARGETS = Names("O triple chip features abi link verifyTarget")

# SPIR-V assembly

# They say how to run or debug the module.
INSTRUCTIONS = Names("""
    OpCapability OpExtension OpExtInstImport OpMemoryModel OpSource* OpString OpMemberName
    OpModuleProcessed OpLine OpNoLine OpNop
""")
EXECUTION_MODES = Names("""
    LocalSize* SubgroupSize OriginUpperLeft OriginLowerLeft DepthReplacing EarlyFragmentTests
    VecTypeHint ContractionOff
""")
# A function's own variables have no layout that anyone could observe.
DECORATIONS = Names("Offset ArrayStride Block BufferBlock")
LINKAGES = Names("Export Import LinkOnceODR")
SELECTION_CONTROLS = Names("Flatten DontFlatten")
LOOP_CONTROLS = Names("Unroll DontUnroll")
