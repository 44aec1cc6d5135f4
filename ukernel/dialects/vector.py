"""MLIR's vector dialect."""

from __future__ import annotations

from ukernel.dialects import vector_elements as elements
from ukernel.dialects import vector_masks as masks
from ukernel.dialects import vector_memory as memory
from ukernel.dialects import vector_positions as positions
from ukernel.dialects import vector_reductions as reductions
from ukernel.dialects import vector_slices as slices
from ukernel.dialects.common import control, floats
from ukernel.dialects.common.fast_math import FAST_MATH
from ukernel.dialects.vector_forms import (
    Block,
    ConstantMask,
    FromNumbers,
    Mask,
    MultiReduction,
    Print,
    Reduction,
    Shuffle,
    ToElements,
    Transpose,
    Weaving,
)
from ukernel.dialects.vector_memory_forms import MaskedAccess, PlainAccess, Transfer
from ukernel.dialects.vector_position_forms import OlderPositioned, OlderSplat, Positioned
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.traits import (
    OPAQUE,
    PURE,
    READS_MEMORY,
    WRITES_MEMORY,
    Effects,
    Traits,
    on_memrefs,
)
from ukernel.ir.types import INDEX, FloatType, IntegerType, VectorType
from ukernel.syntax.mlir.control_forms import Handover
from ukernel.syntax.mlir.form import TypeLimit
from ukernel.syntax.mlir.forms import Cast, OnlyType, SameType

VECTOR = Dialect(Language.MLIR, "vector")
define = VECTOR.define

_BROADCAST = define("vector.broadcast", elements.broadcast, Cast(), PURE)
define("vector.from_elements", elements.from_elements, FromNumbers(), PURE)
define("vector.to_elements", elements.to_elements, ToElements(), PURE)
define("vector.step", elements.step, OnlyType(), PURE)
define("vector.shape_cast", elements.shape_cast, Cast(), PURE)
define("vector.transpose", elements.transpose, Transpose("permutation", "permutation"), PURE)
define("vector.shuffle", elements.shuffle, Shuffle("mask", "picks"), PURE)
_EXTRACT = define("vector.extract", positions.extract, Positioned(), PURE)
_INSERT = define("vector.insert", positions.insert, Positioned(inserts=True), PURE)
define("vector.interleave", slices.interleave, Weaving(), PURE)
define("vector.deinterleave", slices.deinterleave, Weaving(), PURE)
_TAKEN, _PUT = Block("to", ("offsets", "sizes", "strides")), Block("into", ("offsets", "strides"))
define("vector.extract_strided_slice", slices.extract_block, _TAKEN, PURE)
define("vector.insert_strided_slice", slices.insert_block, _PUT, PURE)
define("vector.bitcast", slices.bitcast, Cast(), PURE)

_ONLY_VECTORS = TypeLimit("only vectors", lambda type: isinstance(type, VectorType))
define("vector.fma", floats.fused_multiply_add, SameType(3, limit=_ONLY_VECTORS), PURE)
define("vector.reduction", reductions.reduction, Reduction(), PURE, FAST_MATH)
_ALONG_DIMS = MultiReduction("reduction_dims", "dims")
define("vector.multi_reduction", reductions.multi_reduction, _ALONG_DIMS, PURE)

define("vector.create_mask", masks.create_mask, FromNumbers(INDEX), PURE)
define("vector.constant_mask", masks.constant_mask, ConstantMask("mask_dim_sizes", "bounds"), PURE)
# MLIR 22 does not declare it isolated, so its CSE takes a masked op for the same op unmasked.
define("vector.mask", masks.mask, Mask(), Traits(Effects.NESTED, isolated=True))
define("vector.yield", masks.yield_values, Handover(), PURE)

define("vector.load", memory.load, PlainAccess(), READS_MEMORY)
define("vector.store", memory.store, PlainAccess(vector_first=True), WRITES_MEMORY)
define("vector.maskedload", memory.masked_load, MaskedAccess(loads=True), READS_MEMORY)
define("vector.maskedstore", memory.masked_store, MaskedAccess(), WRITES_MEMORY)
# MLIR 22 lets these two be speculated on tensors, though an index out of bounds is UB there too.
define("vector.transfer_read", memory.transfer_read, Transfer(), on_memrefs(READS_MEMORY))
_WRITE = Transfer(vector_first=True)
define("vector.transfer_write", memory.transfer_write, _WRITE, on_memrefs(WRITES_MEMORY))

_PRINTABLE = TypeLimit(
    "only numbers and vectors", lambda type: isinstance(type, IntegerType | FloatType | VectorType)
)
define("vector.print", control.print_value, Print(limit=_PRINTABLE), OPAQUE)

# MLIR 22 has dropped these, but older texts use them.
define("vector.splat", elements.broadcast, OlderSplat(successor=_BROADCAST), PURE)
define("vector.extractelement", positions.extract, OlderPositioned(successor=_EXTRACT), PURE)
_OLDER_INSERT = OlderPositioned(inserts=True, successor=_INSERT)
define("vector.insertelement", positions.insert, _OLDER_INSERT, PURE)
