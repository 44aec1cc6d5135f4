"""The instructions that SPIR-V 1.6 has, to tell what we do not model from what is misspelled."""

from __future__ import annotations

import re

_NAMES = """
    AccessChain All Any ArrayLength BitCount BitFieldInsert BitFieldSExtract BitFieldUExtract
    BitReverse Bitcast BitwiseAnd BitwiseOr BitwiseXor Branch BranchConditional BuildNDRange
    Capability CaptureEventProfilingInfo CommitReadPipe CommitWritePipe CompositeConstruct
    CompositeExtract CompositeInsert Constant ConstantComposite ConstantFalse ConstantNull
    ConstantPipeStorage ConstantSampler ConstantTrue ControlBarrier ConvertFToS ConvertFToU
    ConvertPtrToU ConvertSToF ConvertUToF ConvertUToPtr CopyLogical CopyMemory CopyMemorySized
    CopyObject CreatePipeFromPipeStorage CreateUserEvent DPdx DPdxCoarse DPdxFine DPdy DPdyCoarse
    DPdyFine Decorate DecorateId DecorateString DecorationGroup DemoteToHelperInvocation Dot
    EmitStreamVertex EmitVertex EndPrimitive EndStreamPrimitive EnqueueKernel EnqueueMarker
    EntryPoint ExecutionMode ExecutionModeId ExtInst ExtInstImport Extension FAdd FConvert FDiv FMod
    FMul FNegate FRem FSub Function FunctionCall FunctionEnd FunctionParameter Fwidth FwidthCoarse
    FwidthFine GenericCastToPtr GenericCastToPtrExplicit GenericPtrMemSemantics GetDefaultQueue
    GetMaxPipePackets GetNumPipePackets IAdd IAddCarry IEqual IMul INotEqual ISub ISubBorrow
    InBoundsAccessChain InBoundsPtrAccessChain IsFinite IsInf IsNan IsNormal IsValidEvent
    IsValidReserveId Kill Label LessOrGreater LifetimeStart LifetimeStop Line Load LogicalAnd
    LogicalEqual LogicalNot LogicalNotEqual LogicalOr LoopMerge MatrixTimesMatrix MatrixTimesScalar
    MatrixTimesVector MemberDecorate MemberDecorateString MemberName MemoryBarrier MemoryModel
    MemoryNamedBarrier ModuleProcessed Name NamedBarrierInitialize NoLine Nop Not Ordered
    OuterProduct Phi PtrAccessChain PtrCastToGeneric PtrDiff PtrEqual PtrNotEqual QuantizeToF16
    ReadPipe ReleaseEvent ReserveReadPipePackets ReserveWritePipePackets ReservedReadPipe
    ReservedWritePipe RetainEvent Return ReturnValue SConvert SDiv SDot SDotAccSat SGreaterThan
    SGreaterThanEqual SLessThan SLessThanEqual SMod SMulExtended SNegate SRem SUDot SUDotAccSat
    SampledImage SatConvertSToU SatConvertUToS Select SelectionMerge SetUserEventStatus
    ShiftLeftLogical ShiftRightArithmetic ShiftRightLogical SignBitSet SizeOf Source SourceContinued
    SourceExtension Store String Switch TerminateInvocation Transpose UConvert UDiv UDot UDotAccSat
    UGreaterThan UGreaterThanEqual ULessThan ULessThanEqual UMod UMulExtended Undef Unordered
    Unreachable Variable VectorExtractDynamic VectorInsertDynamic VectorShuffle VectorTimesMatrix
    VectorTimesScalar WritePipe
"""
INSTRUCTIONS = frozenset(_NAMES.split())
# Large families, and what extensions add, which ends in the name of a vendor.
_OTHERS = re.compile(
    r"(Image|Group|Atomic|Type|FOrd|FUnord|SpecConstant|GetKernel)\w*"
    r"|\w+(KHR|EXT|AMDX?|NV|INTEL|ALTERA|ARM|QCOM|GOOGLE)"
)


def is_instruction(name: str) -> bool:
    """`name` has no Op before it."""
    return name in INSTRUCTIONS or _OTHERS.fullmatch(name) is not None


def is_dialect_op(name: str) -> bool:
    """`name` has no `spirv.` before it. MLIR has a few ops of its own, and puts a vendor first."""
    return is_instruction(name) or "." in name or name in ("func", "module", "GlobalVariable")
