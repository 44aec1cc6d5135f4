"""The instructions of SPIR-V 1.6 that are no ops of ours, to tell them from what is misspelled."""

import re

from ukernel.ir.registry import Language, definitions

_NAMES = """
    ArrayLength BitFieldInsert BitFieldSExtract BitFieldUExtract BuildNDRange Capability
    CaptureEventProfilingInfo CommitReadPipe CommitWritePipe ConstantPipeStorage ConstantSampler
    ControlBarrier ConvertFToS ConvertFToU ConvertPtrToU ConvertSToF ConvertUToF ConvertUToPtr
    CopyLogical CopyMemory CopyMemorySized CreatePipeFromPipeStorage CreateUserEvent DPdx DPdxCoarse
    DPdxFine DPdy DPdyCoarse DPdyFine Decorate DecorateId DecorateString DecorationGroup
    DemoteToHelperInvocation Dot EmitStreamVertex EmitVertex EndPrimitive EndStreamPrimitive
    EnqueueKernel EnqueueMarker EntryPoint ExecutionMode ExecutionModeId ExtInst ExtInstImport
    Extension FAdd FConvert FDiv FMod FMul FNegate FRem FSub Function FunctionEnd FunctionParameter
    Fwidth FwidthCoarse FwidthFine GenericCastToPtr GenericCastToPtrExplicit GenericPtrMemSemantics
    GetDefaultQueue GetMaxPipePackets GetNumPipePackets InBoundsPtrAccessChain IsFinite IsInf IsNan
    IsNormal IsValidEvent IsValidReserveId Kill Label LessOrGreater LifetimeStart LifetimeStop Line
    LoopMerge MatrixTimesMatrix MatrixTimesScalar MatrixTimesVector MemberDecorate
    MemberDecorateString MemberName MemoryBarrier MemoryModel MemoryNamedBarrier ModuleProcessed
    Name NamedBarrierInitialize NoLine Nop Ordered OuterProduct Phi PtrAccessChain PtrCastToGeneric
    PtrDiff PtrEqual PtrNotEqual QuantizeToF16 ReadPipe ReleaseEvent ReserveReadPipePackets
    ReserveWritePipePackets ReservedReadPipe ReservedWritePipe RetainEvent SDot SDotAccSat SUDot
    SUDotAccSat SampledImage SatConvertSToU SatConvertUToS SelectionMerge SetUserEventStatus
    SignBitSet SizeOf Source SourceContinued SourceExtension String TerminateInvocation Transpose
    UDot UDotAccSat Unordered VectorTimesMatrix VectorTimesScalar WritePipe
"""
_INSTRUCTIONS = frozenset(_NAMES.split())
# Large families, and what extensions add, which ends in the name of a vendor.
_OTHERS = re.compile(
    r"(Image|Group|Atomic|Type|FOrd|FUnord|SpecConstant|GetKernel)\w*"
    r"|\w+(KHR|EXT|AMDX?|NV|INTEL|ALTERA|ARM|QCOM|GOOGLE)"
)


def is_instruction(name: str) -> bool:
    """`name` has no Op before it."""
    is_listed = name in _INSTRUCTIONS or _OTHERS.fullmatch(name) is not None
    return is_listed or f"Op{name}" in definitions(Language.SPIRV)


def known_instructions() -> list[str]:
    return [*definitions(Language.SPIRV), *(f"Op{name}" for name in _INSTRUCTIONS)]


def is_dialect_op(name: str) -> bool:
    """`name` has no `spirv.` before it. MLIR has a few ops of its own, and puts a vendor first."""
    return is_instruction(name) or "." in name or name in ("func", "module", "GlobalVariable")
