"""The words of LLVM 22, modeled or not. They let us tell a misspelling from a missing feature."""

from ukernel.syntax.tokens import word_set

OTHER_INSTRUCTIONS = word_set("""
    addrspacecast callbr catchpad catchret catchswitch cleanuppad cleanupret
    indirectbr invoke landingpad resume uselistorder uselistorder_bb va_arg
""")
OLD_INSTRUCTIONS = {
    "free": "call @free",
    "malloc": "call @malloc",
    "unwind": "it is called resume",
    "volatile": "volatile follows load or store",
}
OLD_CONSTANT_EXPRESSIONS = word_set("""
    and ashr extractvalue fadd fcmp fdiv fmul fneg fpext fptosi fptoui fptrunc frem fsub icmp
    insertvalue lshr mul or sdiv select sext shl sitofp srem udiv uitofp urem zext
""")
CONSTANT_EXPRESSIONS = word_set("""
    add addrspacecast bitcast extractelement insertelement inttoptr ptrtoaddr ptrtoint
    shufflevector sub trunc xor
""")
CODE_ADDRESSES = word_set("blockaddress dso_local_equivalent no_cfi ptrauth")
TAIL_MARKERS = word_set("musttail notail tail")
FAST_MATH_FLAGS = word_set("afn arcp contract fast ninf nnan nsz reassoc")
FLAGS = FAST_MATH_FLAGS | word_set("disjoint exact inbounds nneg nsw nusw nuw samesign")
FLOAT_PREDICATES = word_set("false oeq oge ogt ole olt one ord true ueq uge ugt ule ult une uno")
PREDICATES = word_set("eq ne sge sgt sle slt uge ugt ule ult")
DEBUG_RECORDS = word_set("#dbg_assign #dbg_declare #dbg_declare_value #dbg_label #dbg_value")

OTHER_TYPES = word_set("bfloat fp128 label metadata ppc_fp128 target token x86_amx x86_fp80")

LINKAGES = word_set("""
    appending available_externally common extern_weak external internal linkonce linkonce_odr
    private weak weak_odr
""")
PREEMPTIONS = word_set("dso_local dso_preemptable")
VISIBILITIES = word_set("default hidden protected")
STORAGE_CLASSES = word_set("dllexport dllimport")
UNNAMED_ADDRESSES = word_set("local_unnamed_addr unnamed_addr")
SANITIZER_HINTS = word_set("""
    no_sanitize_address no_sanitize_hwaddress sanitize_address_dyninit sanitize_memtag
""")
CALLING_CONVENTIONS = word_set("""
    aarch64_sme_preservemost_from_x0 aarch64_sme_preservemost_from_x1
    aarch64_sme_preservemost_from_x2 aarch64_sve_vector_pcs aarch64_vector_pcs amdgpu_cs
    amdgpu_cs_chain amdgpu_cs_chain_preserve amdgpu_es amdgpu_gfx amdgpu_gfx_whole_wave amdgpu_gs
    amdgpu_hs amdgpu_kernel amdgpu_ls amdgpu_ps amdgpu_vs anyregcc arm_aapcs_vfpcc arm_aapcscc
    arm_apcscc avr_intrcc avr_signalcc ccc cfguard_checkcc cheriot_compartmentcallcc
    cheriot_compartmentcalleecc cheriot_librarycallcc coldcc cxx_fast_tlscc fastcc ghccc graalcc
    hhvm_ccc hhvmcc intel_ocl_bicc m68k_rtdcc msp430_intrcc preserve_allcc preserve_mostcc
    preserve_nonecc ptx_device ptx_kernel riscv_vector_cc riscv_vls_cc spir_func spir_kernel
    swiftcc swifttailcc tailcc win64cc x86_64_sysvcc x86_fastcallcc x86_intrcc x86_regcallcc
    x86_stdcallcc x86_thiscallcc x86_vectorcallcc
""")

FUNCTION_ATTRIBUTES = word_set("""
    alignstack allockind allocsize alwaysinline argmemonly builtin cold convergent
    coro_elide_safe coro_only_destroy_when_complete disable_sanitizer_instrumentation
    fn_ret_thunk_extern hot hybrid_patchable inaccessiblemem_or_argmemonly inaccessiblememonly
    inlinehint jumptable memory minsize mustprogress naked nobuiltin nocallback nocf_check
    nocreateundeforpoison nodivergencesource noduplicate nofree noimplicitfloat noinline nomerge
    nonlazybind nooutline noprofile norecurse noredzone noreturn nosanitize_bounds
    nosanitize_coverage nosync nounwind null_pointer_is_valid optdebug optforfuzzing optnone
    optsize preallocated presplitcoroutine readnone readonly returns_twice safestack
    sanitize_address sanitize_alloc_token sanitize_hwaddress sanitize_memory sanitize_memtag
    sanitize_numerical_stability sanitize_realtime sanitize_realtime_blocking sanitize_thread
    sanitize_type shadowcallstack skipprofile speculatable speculative_load_hardening ssp sspreq
    sspstrong strictfp uwtable vscale_range willreturn writeonly
""")
RESULT_ATTRIBUTES = word_set("""
    align alignstack dereferenceable dereferenceable_or_null inreg noalias noext nofpclass nonnull
    noundef range signext zeroext
""")
ARGUMENT_ATTRIBUTES = RESULT_ATTRIBUTES | word_set("""
    allocalign allocptr byref byval captures dead_on_return dead_on_unwind elementtype immarg
    inalloca initializes nest nocapture nofree preallocated readnone readonly returned sret
    swiftasync swifterror swiftself writable writeonly
""")
ATTRIBUTES = FUNCTION_ATTRIBUTES | ARGUMENT_ATTRIBUTES
ATTRIBUTES_WITH_DETAIL = word_set("""
    alignstack allockind allocsize byref byval captures dereferenceable dereferenceable_or_null
    elementtype inalloca initializes memory nofpclass preallocated range sret vscale_range
""")
ATTRIBUTES_WITH_A_TYPE = word_set("byref byval elementtype inalloca preallocated sret")
# Besides these and nofpclass, an attribute of a value describes a pointer.
ANY_TYPE_ATTRIBUTES = word_set(
    "alignstack immarg inreg nofree noundef returned swiftasync swiftself"
)
INTEGER_ATTRIBUTES = word_set("allocalign noext range signext zeroext")
CAPTURED_PARTS = word_set("address address_is_null none provenance read_provenance")
FLOAT_CLASSES = word_set("""
    all inf nan ninf nnorm norm nsub nzero pinf pnorm psub pzero qnan snan sub zero
""")
MEMORY_ACCESSES = word_set("none read readwrite write")
MEMORY_LOCATIONS = word_set("argmem errnomem inaccessiblemem target_mem0 target_mem1")

# The metadata that a load or a store may promise something with.
PROMISING_METADATA = word_set("""
    !alias.scope !align !dereferenceable !dereferenceable_or_null !invariant.load !noalias
    !nofpclass !nonnull !noundef
""")

# A family is what follows "llvm." in the name of an intrinsic, up to the next dot. These are the
# families of which no intrinsic is modeled.
OTHER_INTRINSIC_FAMILIES = word_set("""
    aarch64 acos addressofreturnaddress adjust alloc allow arm asan asin atan atan2 bpf call
    callbr clear_cache clmul codeview convert coro cos cosh dbg debugtrap dx eh exp exp10 exp2
    experimental fake flt fptosi fptoui fptrunc frameaddress frexp gcread gcroot gcwrite get
    hexagon hwasan icall init instrprof invariant launder ldexp llrint llround localaddress
    localescape localrecover log log10 log2 loongarch loop lrint lround matrix mips modf objc
    pcmarker pow powi ppc preserve protected ptrauth public r600 read_register
    read_volatile_register readcyclecounter readsteadycounter reloc reset returnaddress riscv
    s390 sdiv seh set sin sincos sincospi sinh sponentry spv stackaddress stackguard
    stackprotector start stepvector strip swift tan tanh test thread threadlocal type ubsantrap
    udiv va_copy va_end va_start ve vp vscale wasm write_register x86 xcore xray
""")
