"""Loads and stores. They are those of memref and vector, at the indices that a map gives."""

from functools import partial

from ukernel.dialects.affine.operands import map_of, require_inputs
from ukernel.dialects.common.affine_maps import apply_map
from ukernel.ir.accesses import ShapedUse
from ukernel.ir.affine import AffineMap
from ukernel.ir.nodes import Op, Value
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.rules import require
from ukernel.ir.traits import PURE, READS_MEMORY, WRITES_MEMORY
from ukernel.ir.types import I32, INDEX, MemRefType, VectorType
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.memory.strided_views import View
from ukernel.syntax.mlir.affine import Subscripts, show_subscripts
from ukernel.syntax.mlir.directives import Boolean, Integer, Map, Output
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.form import TypeLimit
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.lexer import read_choice
from ukernel.syntax.mlir.reader import Reader

AFFINE = Dialect(Language.MLIR, "affine", __name__)


class _Subscripts(Map):
    """`[%i + 1, symbol(%n)]`, which stands for both the attribute `map` and its inputs."""

    def read(self, reader: Reader, draft: Draft) -> None:
        subscripts = Subscripts(reader.tokens, reader.use)
        results = reader.tokens.bracketed("[", subscripts.result)
        draft.attributes["map"], draft.named_uses["inputs"] = subscripts.map_of(results)

    def write(self, out: Output) -> None:
        names = list(map(out.printer.value, out.values["inputs"]))
        out.add(f"[{', '.join(show_subscripts(map_of(out.op), names))}]")


_PLACE = "$memref `` custom<map>($inputs)"
_format = partial(
    Format,
    map=_Subscripts(),
    inputs=INDEX,
    memref=TypeLimit("a memref", lambda type: isinstance(type, MemRefType)),
)
_A_VECTOR = TypeLimit("a vector", lambda type: isinstance(type, VectorType) and bool(type.shape))


def _require_subscripts(op: Op, at: int, vector: Value | None = None) -> None:
    """The memref is the operand `at`."""
    memref, *inputs = op.operands[at:]
    assert isinstance(memref.type, MemRefType)
    rank, given = len(memref.type.shape), len(map_of(op).results)
    message = (
        f"{op.spelling} needs an index for each dimension of {memref.type}: {rank}, not {given}."
    )
    require(given == rank, op, message)
    require_inputs(op, map_of(op), inputs, insists_on_symbols=False)
    if vector and isinstance(vector.type, VectorType):
        message = f"{memref.type} and {vector.type} must hold one type."
        require(vector.type.element == memref.type.element, op, message)
        if len(vector.type.shape) > rank:
            raise op.not_modeled("a vector with more dimensions than its memref is not modeled.")


@AFFINE.op(
    "affine.load",
    _format(
        "memref, inputs* -> result",
        f"{_PLACE} attr-dict `:` type($memref)",
        result=lambda memref: memref.element,
    ),
    READS_MEMORY,
    lambda op: _require_subscripts(op, 0),
    shaped=ShapedUse(takes_any_layout=True),
    specimens="affine.load %m[%i - 1] : memref<2xi2>",
)
def load(
    flow: Flow, memref: SymbolicValue, *inputs: SymbolicValue, map: AffineMap
) -> SymbolicValue:
    """The element at these indices. One that is out of bounds, or poison, is UB."""
    return View.of(flow, memref).load(apply_map(flow, map, inputs))


@AFFINE.op(
    "affine.store",
    _format(
        "element, memref, inputs* ->",
        f"$element `,` {_PLACE} attr-dict `:` type($memref)",
        element=lambda memref: memref.element,
    ),
    WRITES_MEMORY,
    lambda op: _require_subscripts(op, 1),
    shaped=ShapedUse(writes=1, takes_any_layout=True),
    specimens="affine.store %x, %m[1] : memref<2xi2>",
)
def store(
    flow: Flow,
    element: SymbolicValue,
    memref: SymbolicValue,
    *inputs: SymbolicValue,
    map: AffineMap,
) -> None:
    """Write one element. An index that is out of bounds, or poison, is UB."""
    View.of(flow, memref).store(element, apply_map(flow, map, inputs))


@AFFINE.op(
    "affine.vector_load",
    _format(
        "memref, inputs* -> result",
        f"{_PLACE} attr-dict `:` type($memref) `,` type($result)",
        result=_A_VECTOR,
    ),
    READS_MEMORY,
    lambda op: _require_subscripts(op, 0, op.result),
    specimens="affine.vector_load %m[%i] : memref<2xi2>, vector<2xi2>",
)
def vector_load(
    flow: Flow, memref: SymbolicValue, *inputs: SymbolicValue, map: AffineMap
) -> SymbolicValue:
    """The elements from these indices on, as vector.load gives them."""
    from ukernel.dialects.vector import loads  # Most affine programs use no vectors.

    vector: SymbolicValue = loads.load.function(flow, memref, *apply_map(flow, map, inputs))
    return vector


@AFFINE.op(
    "affine.vector_store",
    _format(
        "vector, memref, inputs* ->",
        f"$vector `,` {_PLACE} attr-dict `:` type($memref) `,` type($vector)",
        vector=_A_VECTOR,
    ),
    WRITES_MEMORY,
    lambda op: _require_subscripts(op, 1, op.operands[0]),
    shaped=ShapedUse(writes=1),
    specimens="affine.vector_store %v, %m[0] : memref<2xi2>, vector<2xi2>",
)
def vector_store(
    flow: Flow, vector: SymbolicValue, memref: SymbolicValue, *inputs: SymbolicValue, map: AffineMap
) -> None:
    """Write the lanes from these indices on. A lane that is out of bounds is UB."""
    from ukernel.dialects.vector import loads

    loads.store.function(flow, vector, memref, *apply_map(flow, map, inputs))


class _OneOfTwo(Boolean):
    """A bit that the custom form writes as a word."""

    def __init__(self, mlir_name: str, if_false: str, if_true: str) -> None:
        super().__init__(mlir_name)
        self.words = if_false, if_true

    def read(self, reader: Reader, draft: Draft) -> None:
        word = read_choice(reader.tokens, self.words, " or ".join(self.words))
        draft.attributes[self.name] = word == self.words[True]

    def write(self, out: Output) -> None:
        out.add(self.words[bool(out.op.attributes[self.name])])


def _prefetching(op: Op) -> None:
    _require_subscripts(op, 0)
    require(op.attributes["locality"] in range(4), op, "a locality must be from 0 to 3.")


@AFFINE.op(
    "affine.prefetch",
    _format(
        "memref, inputs* ->",
        f"{_PLACE} `,` $to_write `,` `locality` `` `<` `` $locality `` `>` `,` $is_data "
        "attr-dict `:` type($memref)",
        to_write=_OneOfTwo("isWrite", "read", "write"),
        locality=Integer("localityHint", type=I32),
        is_data=_OneOfTwo("isDataCache", "instr", "data"),
    ),
    PURE,
    _prefetching,
    specimens="affine.prefetch %m[%i], read, locality<3>, data : memref<2xi2>",
)
def prefetch(flow: Flow, *operands: SymbolicValue, **hints: object) -> None:
    """Nothing. It is a hint to a cache, and may be out of bounds."""


AFFINE.declared_in_mlir_22("opaque", "prefetch")
